"""Named, unchanging copies of a lexicon's active terms, to pin a search engine to, compare and go back to."""

import re
import secrets
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

import msgspec

from shengci.core.errors import ShengciError
from shengci.lexicon.folding import fold
from shengci.lexicon.terms import Entry
from shengci.services.lexicon_store.curation import Curator, Outcome, check_person
from shengci.services.lexicon_store.follower import ActiveEntries
from shengci.services.lexicon_store.lexicon import Lexicon, NotFoundError
from shengci.services.lexicon_store.writing import TERMS_AT_ONCE, Turn, pack
from shengci.services.store.client import RedisOutageError

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"
MAX_RELEASES = 100

_UNFINISHED_SECONDS = 3600


class Release(msgspec.Struct, frozen=True):
    name: str
    version: int
    terms: int
    by: str
    at: float
    id: str
    """Differs between two releases that had one name."""


class Difference(msgspec.Struct, gc=False):
    term: str
    change: Literal["added", "removed", "retyped"]
    type: str | None


class ReleaseConflictError(ShengciError):
    """The request is sound, but the releases as they stand forbid it."""


_unpack_release = msgspec.msgpack.Decoder(Release).decode
_unpack_entries = msgspec.msgpack.Decoder(list[Entry]).decode


class Releases:
    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon, self.redis = lexicon, lexicon.redis

    def all(self) -> list[Release]:
        """The oldest first."""
        return sorted(map(_unpack_release, self.redis.hvals(self.lexicon.key("releases"))), key=lambda each: each.at)

    def get(self, name: str) -> Release:
        if packed := self.redis.hget(self.lexicon.key("releases"), name.encode(errors="replace")):
            return _unpack_release(packed)
        raise self._unknown(name)

    def pinned(self) -> Release | None:
        name = self.redis.hget(self.lexicon.key("meta"), "pinned")
        return self.get(name.decode()) if name else None

    def entries(self, name: str | None) -> Iterator[Entry]:
        """A release's terms, or for None those that are active now."""
        return iter(ActiveEntries.of(self.lexicon).in_order()) if name is None else self.read(self.get(name))

    def read(self, release: Release) -> Iterator[Entry]:
        for part in range(-(-release.terms // TERMS_AT_ONCE)):
            if not (packed := self.redis.lindex(self.lexicon.key(f"release:{release.id}"), part)):
                raise self._unknown(release.name)
            yield from _unpack_entries(packed)

    def cut(self, name: str, *, by: str) -> Release:
        if not re.fullmatch(NAME_PATTERN, name):
            raise ShengciError(f"{name[:80]!r} is no release name: use up to 64 ASCII letters, digits, '.', '-', '_'.")
        check_person(by)
        self._check_room(name)
        active = ActiveEntries.of(self.lexicon)
        release = Release(name, active.version, len(active.by_key), by, time.time(), secrets.token_hex(8))
        self.save(release, active.in_order())
        return release

    def save(self, release: Release, entries: Sequence[Entry]) -> None:
        self.lexicon.store.register(self.lexicon.channel.name)
        parts = self.lexicon.key(f"release:{release.id}")
        self.redis.unlink(parts)
        for start in range(0, len(entries), TERMS_AT_ONCE):
            pipeline = self.redis.pipeline(transaction=True).rpush(parts, pack(entries[start : start + TERMS_AT_ONCE]))
            pipeline.expire(parts, _UNFINISHED_SECONDS).execute()

        def finish(turn: Turn) -> None:
            self._check_room(release.name)
            if self.redis.llen(parts) != -(-len(entries) // TERMS_AT_ONCE):
                raise RedisOutageError("it lost a part of the release in a failover")
            turn.commands["HSET", "releases"] = [release.name, pack(release)]
            turn.commands["PERSIST", f"release:{release.id}"] = []

        self.lexicon.write(finish)

    def pin(self, name: str | None) -> None:
        """Make the IK file serve a release, or for None the live lexicon."""

        def fill(turn: Turn) -> None:
            turn.commands["HSET", "meta"] = ["pinned", "" if name is None else self.get(name).name]

        self.lexicon.write(fill)

    def delete(self, name: str) -> None:
        def fill(turn: Turn) -> None:
            release = self.get(name)
            if release == self.pinned():
                raise ReleaseConflictError(f"Release {name} is pinned: pin another, or unpin it, first.")
            turn.commands["HDEL", "releases"] = [name]
            turn.commands["UNLINK", f"release:{release.id}"] = []

        self.lexicon.write(fill)

    def difference(self, old: str, new: str | None = None) -> list[Difference]:
        """By spelling, since each is a word of its own to a search engine."""
        before, after = _types(self.entries(old)), _types(self.entries(new))
        rows = [Difference(term, "removed", kind) for term, kind in before.items() if term not in after]
        for term, kind in after.items():
            if term not in before or before[term] != kind:
                rows.append(Difference(term, "retyped" if term in before else "added", kind))
        return sorted(rows, key=lambda row: row.term)

    def roll_back(self, name: str, *, by: str) -> Outcome:
        """Make the active terms exactly those of a release. Later ones wait for review, whatever their score."""
        wanted = {fold(entry.text): entry for entry in self.entries(name)}
        active = ActiveEntries.of(self.lexicon).by_key
        later = [Entry(entry.text, "candidate") for key, entry in active.items() if key not in wanted]
        changed = [entry for key, entry in wanted.items() if active.get(key) != entry]
        return Curator(self.lexicon, by=by).roll_back(later + changed)

    def _check_room(self, name: str) -> None:
        names = [release.name for release in self.all()]
        if name in names:
            raise ReleaseConflictError(f"Release {name} exists, and a release never changes: choose another name.")
        if len(names) >= MAX_RELEASES:
            raise ReleaseConflictError(f"A channel keeps at most {MAX_RELEASES} releases: delete an old one.")

    def _unknown(self, name: str) -> NotFoundError:
        channel = self.lexicon.channel.name
        return NotFoundError(f"Channel {channel} has no release {name[:80]!r}: see `shengci lexicon release list`.")


def _types(entries: Iterable[Entry]) -> dict[str, str | None]:
    return {spelling: entry.type for entry in entries for spelling in entry.spellings}
