"""What the engine needs to know of a kind of thing, and how a kind is stored unless it says otherwise."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Generic, Protocol, Self, TypeVar

import msgspec
from msgspec.structs import replace

from shengci.lexicon.terms import Entry, State
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.stored import Change, Decision, Release
from shengci.services.lexicon_store.writing import TERMS_AT_ONCE, Turn, pack, rank_text


class Decidable(Protocol):
    """What is stored under a key: what was mined, if anything, and the decisions, of which the last is in force."""

    @property
    def decisions(self) -> tuple[Decision, ...]: ...
    @property
    def state(self) -> State: ...
    def decided(self, decisions: Any) -> Self | None:
        """A copy with these decisions, or None if nothing is left to store."""


Stored = TypeVar("Stored", bound=Decidable)
Item = TypeVar("Item")
"""What a person names in a request, and what a release holds."""


class Kind(ABC, Generic[Item, Stored]):
    """One channel's records of one kind. A subclass must give the attributes and the abstract methods."""

    name: str
    singular: str
    item_type: type[Item]
    record_type: type[Stored]
    decision_type: type[Decision] = Decision
    """A subclass of it, if a decision settles more than the state."""
    batch_size = TERMS_AT_ONCE
    replies_as_asked = True
    """Whether a reply spells what has changed as the request did, or as it is stored."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon, self.redis = lexicon, lexicon.redis
        self.index, self._log = f"decided:{self.name}", f"{self.singular}_changes"

    @abstractmethod
    def key(self, item: Item) -> str: ...

    @abstractmethod
    def labels(self, item: Item) -> list[str]:
        """The ways in which a request may name an item. Replies and the log use the first."""

    @abstractmethod
    def item(self, record: Stored) -> Item: ...

    @abstractmethod
    def new_record(self, item: Item) -> Stored: ...

    def activated(self, record: Stored, item: Item, draft: Any) -> Decision:
        """The rule that makes a record active, exactly as this item."""
        return replace(draft, state="active")  # type: ignore[no-any-return]

    def repeat_counts(self, record: Stored, decision: Any) -> bool:
        """Whether to record a decision that settles only what was settled already."""
        return False

    def shown(self, labels: Sequence[str]) -> list[str]:
        """What a person reads for labels from the log or an undo stack."""
        return list(labels)

    def described(self, item: Item) -> str:
        """A line for a person, with all that a release holds of an item."""
        return self.labels(item)[0]

    def check_room(self, new: int) -> None:
        """Raise if people may not add this many records."""

    def get(self, keys: Sequence[str]) -> dict[str, Stored]:
        return self.lexicon.records(self.name, self.record_type, keys)

    def scan(self) -> Iterator[tuple[str, Stored]]:
        return self.lexicon.scan(self.name, self.record_type)

    def all(self) -> dict[str, Stored]:
        return dict(sorted(dict(self.scan()).items()))

    def active(self) -> list[Item]:
        return [self.item(record) for record in self.all().values() if record.state == "active"]

    def revision(self) -> bytes:
        """Differs once the active items do, so that readers know when to load them again."""
        return self.redis.hget(self.lexicon.key("meta"), f"{self.singular}_revision") or b""

    def write(self, turn: Turn, old: Mapping[str, Stored], new: Mapping[str, Stored | None]) -> None:
        """None deletes a record. The index sorts the keys by the `at` of their last decision."""
        for key, record in new.items():
            if record == (before := old.get(key)):
                continue
            self.put(turn, key, before, record)
            if record and record.decisions:
                turn.commands["ZADD", self.index] += rank_text(record.decisions[-1].at), key
            elif before and before.decisions:
                turn.commands["ZREM", self.index].append(key)

    def put(self, turn: Turn, key: str, old: Stored | None, new: Stored | None) -> None:
        turn.commands["HSET" if new else "HDEL", self.name] += (key, pack(new)) if new else (key,)
        before, after = (self.item(each) if each and each.state == "active" else None for each in (old, new))
        if before != after:
            self.revise(turn)

    def revise(self, turn: Turn) -> None:
        turn.commands["HSET", "meta"] = [f"{self.singular}_revision", secrets.token_hex(8)]

    def decided_at(self, at: float) -> list[Item]:
        """The items whose last decision is of this action."""
        keys = self.redis.zrangebyscore(self.lexicon.key(self.index), at, at)
        return list(map(self.item, self.get(list(map(bytes.decode, keys))).values()))

    def latest_at(self) -> float:
        """That of the latest action that still stands, or 0."""
        last = self.redis.zrange(self.lexicon.key(self.index), -1, -1, withscores=True)
        return last[0][1] if last else 0.0

    def log_entry(self, record: Stored) -> Entry:
        return Entry(self.labels(self.item(record))[0], record.state)

    def log(self, turn: Turn, changes: Mapping[str, Change]) -> None:
        """Each kind has a log of its own. Their versions follow one clock, so that they can be merged."""
        now = self.lexicon.store.version_now(self.lexicon.name)
        last = max(now, self.lexicon.version(), *(change.version for change in self.latest_changes(1)))
        for version, change in enumerate(changes.values(), last + 1):
            turn.commands["ZADD", self._log] += version, pack(replace(change, version=version))
        turn.commands["ZREMRANGEBYRANK", self._log] = [0, -self.lexicon.channel.max_changes - 1]

    def latest_changes(self, limit: int, *, before: int | None = None) -> list[Change]:
        """The newest first."""
        packed = self.redis.zrevrangebyscore(self.lexicon.key(self._log), f"({before or '+inf'}", "-inf", 0, limit)
        return [msgspec.msgpack.decode(each, type=Change) for each in packed]

    def log_size(self) -> int:
        return int(self.redis.zcard(self.lexicon.key(self._log)))

    def prepare_release(self, release: Release, items: Sequence[Item]) -> Callable[[Turn], None]:
        """Gives the step that adds the items to the turn in which the release comes to be."""
        return lambda turn: turn.commands["HSET", f"release_{self.name}"].extend([release.id, pack(items)])

    def released(self, release: Release) -> Iterable[Item]:
        packed = self.redis.hget(self.lexicon.key(f"release_{self.name}"), release.id)
        return [msgspec.convert(item, self.item_type) for item in msgspec.msgpack.decode(packed)] if packed else []

    def delete_release(self, turn: Turn, release: Release) -> None:
        turn.commands["HDEL", f"release_{self.name}"] = [release.id]
