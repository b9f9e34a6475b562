"""One channel's lexicon in Redis. docs/storage.md lists its keys."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import msgspec

from shengci.core.errors import ShengciError
from shengci.lexicon.folding import fold
from shengci.lexicon.terms import Entry, State
from shengci.services.lexicon_store import indexes
from shengci.services.lexicon_store.corrections import CorrectionSet, StoredCorrection
from shengci.services.lexicon_store.names import NamePage, NameStore
from shengci.services.lexicon_store.stored import Change, StoredTerm
from shengci.services.lexicon_store.writing import TERMS_AT_ONCE, Turn, Writer
from shengci.services.settings import Channel
from shengci.services.store.connection import Store

STATES: tuple[State, ...] = ("active", "candidate", "rejected")

Stored = TypeVar("Stored")

_unpack_entry = msgspec.msgpack.Decoder(Entry).decode
_unpack_change = msgspec.msgpack.Decoder(Change).decode


class VersionGoneError(ShengciError):
    """The change log has been trimmed past a version, or Redis has lost it."""


class NotFoundError(ShengciError):
    """There is no such channel, term or release."""


class LexiconLostError(ShengciError):
    def __init__(self, channel: str) -> None:
        super().__init__(
            f"Redis has lost the lexicon of {channel}; readers that hold it keep it. Run `shengci restore FILE "
            f"--replace`, or `shengci lexicon accept-loss --channel {channel}` to go on with what Redis has now.",
            code="lexicon_lost",
        )


class Lineage(msgspec.Struct, frozen=True):
    """What tells a reader whether the lexicon in Redis is still the one that it loaded. All are versions, or 0."""

    registered_version: int = 0
    """When the channel came to be, which outlasts a failover that drops its first terms."""
    first_version: int = 0
    lost_version: int = 0
    """The last that a reader held when it found the lexicon gone."""
    accepted_version: int = 0
    """A person has replaced, or given up, all up to this."""

    def is_lost(self, held: int = 0) -> bool:
        """For a reader that holds a version, or for one that holds none."""
        is_ours = 0 < self.registered_version <= held or 0 < self.first_version <= held
        return max(self.lost_version, 0 if is_ours else held) > self.accepted_version


class Lexicon:
    def __init__(self, store: Store, channel: Channel, *, before_writing: Callable[[], None] = lambda: None) -> None:
        """`before_writing` is called at the start of each turn to write, and may raise to give it up."""
        self.store, self.redis, self.channel = store, store.client(channel.name), channel
        self.name = channel.name
        self._prefix = store.key(channel.name, "lexicon:")
        self.write = Writer(
            self.redis,
            self._prefix,
            totals_key=store.key(channel.name, "stream:totals"),
            max_changes=channel.max_changes,
            before_writing=before_writing,
        ).write
        self.names = NameStore(self.redis, self._prefix)

    def key(self, name: str) -> str:
        return self._prefix + name

    def version(self) -> int:
        """That of the last change; 0 before the first."""
        return int(self.redis.hget(self.key("meta"), "version") or 0)

    def revision(self) -> bytes:
        """Differs after every write, also one that changes only candidates or counts."""
        return self.redis.hget(self.key("meta"), "revision") or b""

    def lineage(self) -> Lineage:
        return Lineage(*(int(value or 0) for value in self.redis.hmget(self.key("meta"), Lineage.__struct_fields__)))

    def is_being_restored(self) -> bool:
        return bool(self.redis.hexists(self.key("meta"), "restoring"))

    def report_loss(self, held: int) -> None:
        """Tell `status`, and readers that start later, which have no copy to tell by."""
        self.store.register(self.channel.name)
        if held > self.lineage().lost_version:
            self.redis.hset(self.key("meta"), "lost_version", held)

    def accept_loss(self) -> None:
        """Let every reader load what Redis has now."""

        def fill(turn: Turn) -> None:
            version = max(self.store.version_now(self.channel.name), self.lineage().lost_version)
            turn.commands["HSET", "meta"] = ["accepted_version", version]

        self.store.register(self.channel.name)
        self.write(fill)

    def sizes(self, kind: str | None = None) -> dict[State, int]:
        pipeline = self.redis.pipeline()
        for state in STATES:
            pipeline.zcard(self.key(indexes.listing("score", state, kind)))
        return dict(zip(STATES, pipeline.execute(), strict=True))

    def types(self) -> dict[str, int]:
        """How many terms have each type."""
        counts = sorted(self.redis.hgetall(self.key("types")).items())
        return {kind.decode(): int(count) for kind, count in counts if int(count)}

    def records(self, name: str, stored_as: type[Stored], keys: Sequence[str]) -> dict[str, Stored]:
        """What a hash holds under these keys, in the same order."""
        found, unpack = dict[str, Stored](), msgspec.msgpack.Decoder(stored_as).decode
        for start in range(0, len(keys), TERMS_AT_ONCE):
            packed = self.redis.hmget(self.key(name), some := keys[start : start + TERMS_AT_ONCE])
            found |= {key: unpack(value) for key, value in zip(some, packed, strict=True) if value}
        return found

    def scan(self, name: str, stored_as: type[Stored]) -> Iterator[tuple[str, Stored]]:
        """Every key and record of a hash, in no order. One may come twice if the lexicon is changing."""
        unpack = msgspec.msgpack.Decoder(stored_as).decode
        for key, value in self.redis.hscan_iter(self.key(name), count=TERMS_AT_ONCE):
            yield key.decode(), unpack(value)

    def get(self, keys: Sequence[str]) -> dict[str, StoredTerm]:
        return self.records("terms", StoredTerm, keys)

    def terms(self) -> Iterator[tuple[str, StoredTerm]]:
        return self.scan("terms", StoredTerm)

    def term(self, text: str) -> StoredTerm:
        """By any of its spellings."""
        if packed := self.redis.hget(self.key("terms"), fold(text).encode(errors="replace")):
            return msgspec.msgpack.decode(packed, type=StoredTerm)
        raise NotFoundError(
            f"Channel {self.channel.name} has no term {text[:80]!r}: search for a part of it.",
            code="no_term",
            values=(text[:80],),
        )

    def no_release(self, name: str) -> NotFoundError:
        return NotFoundError(
            f"Channel {self.name} has no release {name[:80]!r}: see `shengci lexicon release list`.",
            code="no_release",
            values=(name[:80],),
        )

    def entries(self, cursor: int = 0) -> tuple[int, list[Entry]]:
        """Some active and rejected terms, and the cursor for more: 0 at the end."""
        cursor, packed = self.redis.hscan(self.key("entries"), cursor, count=TERMS_AT_ONCE)
        return cursor, list(map(_unpack_entry, packed.values()))

    def names_after(self, revision: int) -> NamePage:
        return self.names.after(revision)

    def corrections_unless(self, revision: str) -> CorrectionSet:
        """The revision is read first, so a reader that meets a change halfway fetches them again."""
        if (latest := (self.redis.hget(self.key("meta"), "correction_revision") or b"").decode()) == revision:
            return CorrectionSet(latest)
        active = [each for each in dict(self.scan("corrections", StoredCorrection)).values() if each.state == "active"]
        active.sort(key=lambda each: (each.decisions[-1].at, each.text))
        return CorrectionSet(latest, [each.corrected for each in active])

    def changes_after(self, version: int | None, *, limit: int = TERMS_AT_ONCE, wait: float = 0.0) -> list[Change]:
        """The changes that follow a version without a gap; for None, the oldest that are kept."""
        log = self.key("changes")
        read = self.redis.xread({log: f"{version or 0}-0"}, count=limit, block=int(wait * 1000) or None)
        # Asked afterwards, since the log may be trimmed at any time up to the read.
        if version is not None and not self._log_reaches(version):
            raise VersionGoneError(
                f"Version {version} is not in the change log: load the whole lexicon again.", code="request"
            )
        return _changes(read[0][1]) if read else []

    def changes(self, since: int | None = None) -> Iterator[Change]:
        while some := self.changes_after(since):
            yield from some
            since = some[-1].version

    def latest_changes(self, limit: int, *, before: int | None = None) -> list[Change]:
        """The newest first."""
        return _changes(self.redis.xrevrange(self.key("changes"), "+" if before is None else before - 1, count=limit))

    def _log_reaches(self, version: int) -> bool:
        first = version or int(self.redis.hget(self.key("meta"), "first_version") or 0)
        return not first or bool(self.redis.xrange(self.key("changes"), first, first))


def _changes(rows: Any) -> list[Change]:
    changes = []
    for stream_id, fields in rows:
        change = _unpack_change(fields[b"change"])
        change.version = int(stream_id[:-2])
        changes.append(change)
    return changes
