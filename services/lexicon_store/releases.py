"""Named, unchanging copies of a lexicon's active items of every kind, to pin IK to, compare and go back to.

What was last delivered to IK, and what was delivered before that, are kept in the same way, without a name.
"""

import re
import secrets
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Literal

import msgspec

from shengci.core.errors import ShengciError
from shengci.lexicon.terms import Entry
from shengci.services.lexicon_store.checks import check_person
from shengci.services.lexicon_store.decisions.engine import Engine, Outcome
from shengci.services.lexicon_store.decisions.kind import Item, Kind
from shengci.services.lexicon_store.decisions.kinds import KINDS
from shengci.services.lexicon_store.decisions.terms import Terms
from shengci.services.lexicon_store.follower import ActiveEntries
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.stored import Release
from shengci.services.lexicon_store.writing import Turn, pack

NAME_PATTERN = r"[^\W_][\w.-]{0,63}"
MAX_RELEASES = 100

DifferenceKind = Literal["added", "removed", "retyped", "changed"]
Delivery = Literal["delivered", "delivered_before"]


class Difference(msgspec.Struct, gc=False):
    """`term` is a spelling; or for another `subject` than terms, an alias, a merge or a corrected text.

    `was` is the earlier type of what is `retyped`, and the earlier `term` of what has `changed` in another way.
    """

    term: str
    change: DifferenceKind
    type: str | None
    subject: str = Terms.name
    was: str | None = None


class ReleaseConflictError(ShengciError):
    """The request is sound, but the releases as they stand forbid it."""


_unpack_release = msgspec.msgpack.Decoder(Release).decode


class Releases:
    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon, self.redis = lexicon, lexicon.redis
        self._terms, self._kinds = Terms(lexicon), [kind(lexicon) for kind in KINDS]

    def all(self) -> list[Release]:
        """The oldest first."""
        return sorted(map(_unpack_release, self.redis.hvals(self.lexicon.key("releases"))), key=lambda each: each.at)

    def get(self, name: str) -> Release:
        if packed := self.redis.hget(self.lexicon.key("releases"), name.encode(errors="replace")):
            return _unpack_release(packed)
        raise self.lexicon.no_release(name)

    def pinned(self) -> Release | None:
        name = self.redis.hget(self.lexicon.key("meta"), "pinned")
        return self.get(name.decode()) if name else None

    def delivered(self, which: Delivery = "delivered") -> Release | None:
        packed = self.redis.hget(self.lexicon.key("meta"), which)
        return _unpack_release(packed) if packed else None

    def for_ik(self) -> Release | None:
        """What the IK file serves, unless the channel has `ik_live` and no pin."""
        return self.pinned() or self.delivered()

    def items(self, kind: Kind[Item, Any], name: str | None) -> Iterable[Item]:
        """A release's, or for None those that are active now."""
        return kind.active() if name is None else kind.released(self.get(name))

    def entries(self, name: str | None) -> Iterable[Entry]:
        return self.items(self._terms, name)

    def read(self, release: Release) -> Iterator[Entry]:
        return self._terms.released(release)

    def contents(self, name: str) -> dict[str, list[Any]]:
        """A release's items, by the name of their kind."""
        return {kind.name: list(self.items(kind, name)) for kind in self._kinds}

    def cut(self, name: str, *, by: str) -> Release:
        if not re.fullmatch(NAME_PATTERN, name):
            message = f"{name[:80]!r} is no release name: use up to 64 letters of any script, digits, '.', '-', '_'."
            raise ShengciError(message, code="release_name")
        check_person(by)
        self._check_room(name)
        active = ActiveEntries.of(self.lexicon)
        release = Release(name, active.version, len(active.by_key), by, time.time(), secrets.token_hex(8))
        # The terms must be those of the release's version, so they are not read again.
        contents = {kind.name: active.in_order() if isinstance(kind, Terms) else kind.active() for kind in self._kinds}
        self.save(release, contents)
        return release

    def save(self, release: Release, contents: Mapping[str, Sequence[Any]]) -> None:
        self.lexicon.store.register(self.lexicon.name)
        steps = [kind.prepare_release(release, contents.get(kind.name, [])) for kind in self._kinds]

        def fill(turn: Turn) -> None:
            self._check_room(release.name)
            turn.commands["HSET", "releases"] = [release.name, pack(release)]
            for step in steps:
                step(turn)

        self.lexicon.write(fill)

    def deliver(self, entries: Sequence[Entry], *, unless: Callable[[], bool] = lambda: False) -> None:
        """Make these what IK gets while no release is pinned. `unless` is asked with the lexicon standing still."""
        self.lexicon.store.register(self.lexicon.name)
        keep_terms = self._terms.prepare_release(release := _unnamed(len(entries)), entries)

        def fill(turn: Turn) -> None:
            keep_terms(turn)
            if unless():
                raise ReleaseConflictError(
                    "A person has pinned a release or paused deliveries meanwhile.", code="delivery_held"
                )
            self._make_delivered(release, turn)

        self.lexicon.write(fill)

    def delivered_entries(self) -> list[Entry]:
        """What IK was last given, apart from a pin."""
        if self._was_live():
            return self._terms.active()
        return list(self.read(release)) if (release := self.delivered()) else []

    def note_live_words(self) -> None:
        """IK has been given the live lexicon since the last delivery."""
        self.redis.hset(self.lexicon.key("meta"), "ik_live", 1)

    def keep_live_words(self) -> None:
        """Once `ik_live` is turned off, the live words count as delivered, since documents were indexed with them."""
        if self._was_live():
            with suppress(ReleaseConflictError):  # another server was first
                self.deliver(self.delivered_entries(), unless=lambda: not self._was_live())

    def is_paused(self) -> bool:
        return bool(self.redis.hexists(self.lexicon.key("meta"), "delivery_paused"))

    def pause(self) -> None:
        self.lexicon.write(lambda turn: turn.commands["HSET", "meta"].extend(["delivery_paused", 1]))

    def resume(self) -> None:
        self.lexicon.write(lambda turn: turn.commands["HDEL", "meta"].append("delivery_paused"))

    def roll_back_delivery(self) -> None:
        """Give IK what it had before the last delivery, and pause, lest the next one undo that."""

        def fill(turn: Turn) -> None:
            last, before = self.delivered(), self.delivered("delivered_before")
            if pinned := self.pinned():
                raise ReleaseConflictError(
                    f"IK is pinned to release {pinned.name}: pin an earlier one instead.",
                    code="ik_pinned",
                    values=(pinned.name,),
                )
            if not (last and before):
                message = "There is no delivery to take back: to go further back, pin a release."
                raise ReleaseConflictError(message, code="no_delivery")
            turn.commands["HSET", "meta"] = ["delivered", pack(before), "delivery_paused", 1]
            turn.commands["HDEL", "meta"] = ["delivered_before"]
            self._terms.delete_release(turn, last)

        self.lexicon.write(fill)

    def pin(self, name: str | None) -> None:
        """Make the IK file serve a release. Unpinning, with None, leaves the file as it is until the next delivery."""

        def fill(turn: Turn) -> None:
            turn.commands["HSET", "meta"] = ["pinned", "" if name is None else self.get(name).name]
            if name is None and (pinned := self.pinned()):
                copy = _unnamed(pinned.terms)
                turn.commands["COPY", f"release:{pinned.id}"] = [self.lexicon.key(f"release:{copy.id}")]
                self._make_delivered(copy, turn)

        self.lexicon.write(fill)

    def delete(self, name: str) -> None:
        def fill(turn: Turn) -> None:
            release = self.get(name)
            if release == self.pinned():
                raise ReleaseConflictError(
                    f"Release {name} is pinned: pin another, or unpin it, first.", code="release_pinned", values=(name,)
                )
            turn.commands["HDEL", "releases"] = [name]
            for kind in self._kinds:
                kind.delete_release(turn, release)

        self.lexicon.write(fill)

    def difference(self, old: str, new: str | None = None) -> list[Difference]:
        """All that a rollback would change, kind by kind."""
        rows = []
        for kind in self._kinds:
            before, after = ({kind.key(item): item for item in self.items(kind, name)} for name in (old, new))
            pairs = [(before.get(key), after.get(key)) for key in before | after if before.get(key) != after.get(key)]
            compare = _term_differences if isinstance(kind, Terms) else partial(_item_differences, kind)
            rows += sorted((row for pair in pairs for row in compare(*pair)), key=lambda row: row.term)
        return rows

    def roll_back(self, name: str, *, by: str) -> Outcome:
        return Engine(self.lexicon, by=by).roll_back(self.contents(name), released_at=self.get(name).at)

    def _was_live(self) -> bool:
        return bool(self.redis.hexists(self.lexicon.key("meta"), "ik_live"))

    def _make_delivered(self, release: Release, turn: Turn) -> None:
        turn.commands["HDEL", "meta"].append("ik_live")
        if oldest := self.delivered("delivered_before"):
            self._terms.delete_release(turn, oldest)
        before = self.delivered() or _unnamed(0)
        turn.commands["HSET", "meta"] += "delivered", pack(release), "delivered_before", pack(before)

    def _check_room(self, name: str) -> None:
        names = [release.name for release in self.all()]
        if name in names:
            message = f"Release {name} exists, and a release never changes: choose another name."
            raise ReleaseConflictError(message, code="release_exists", values=(name,))
        if len(names) >= MAX_RELEASES:
            message = f"A channel keeps at most {MAX_RELEASES} releases: delete an old one."
            raise ReleaseConflictError(message, code="releases_full", values=(MAX_RELEASES,))


def _unnamed(terms: int) -> Release:
    return Release("delivered", 0, terms, "shengci", time.time(), secrets.token_hex(8))


def _item_differences(kind: Kind[Item, Any], old: Item | None, new: Item | None) -> list[Difference]:
    was, now = (None if item is None else kind.described(item) for item in (old, new))
    if was and now:
        return [Difference(now, "changed", None, kind.name, was)]
    return [Difference(now or was or "", "added" if now else "removed", None, kind.name)]


def _term_differences(old: Entry | None, new: Entry | None) -> list[Difference]:
    """By spelling, since each is a word of its own to a search engine."""
    before, after = (dict.fromkeys(entry.spellings, entry.type) if entry else {} for entry in (old, new))
    rows = [Difference(term, "removed", kind) for term, kind in before.items() if term not in after]
    for term, kind in after.items():
        if term not in before:
            rows.append(Difference(term, "added", kind))
        elif before[term] != kind:
            rows.append(Difference(term, "retyped", kind, was=before[term]))
    if old and new and not rows:
        # Another spelling leads, or a person has settled the type that the miner gave it.
        return [Difference(new.text, "changed", new.type, was=old.text)]
    return rows
