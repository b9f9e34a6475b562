"""A channel's lots of sightings in Redis, as bytes. docs/storage.md lists the keys. Light to import: no kernels."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from shengci.services.archive.chunk_store import index_entry
from shengci.services.settings import Channel
from shengci.services.store.connection import Store

_BYTES_AT_ONCE = 4 * 10**6


class LotInfo(NamedTuple):
    """What is known of a lot without unpacking it. Lots sort in the order of reading."""

    first: int
    last: int
    """The panes that it was read from. Pane 0 stands for an older release's archive, and for what is compacted."""
    part: int
    """Its place among the lots of the same panes."""
    sightings: int
    texts: int
    """The sightings that still have their text."""
    size: int
    checksum: int
    """A sum over its sightings, so that merging lots adds their checksums."""


class StoredLot(NamedTuple):
    info: LotInfo
    packed: bytes


class RegisterState(NamedTuple):
    revision: int
    """Differs after every write."""
    edition: int
    """Differs once stored sightings have been changed, so that copies must be loaded again."""
    dropped_texts: int
    """How many texts the archive had dropped when the lots last gave up the same."""
    compacted_size: int
    """The bytes of the sightings with no text, when they were last compacted."""


class Index(NamedTuple):
    state: RegisterState
    lots: list[LotInfo]

    def unread(self, first: int, last: int) -> list[tuple[int, int]]:
        """The runs of panes in a range that no lot was read from."""
        runs = []
        for lot in self.lots:
            if first < lot.first <= last:
                runs.append((first, lot.first - 1))
            if lot.first <= last:
                first = max(first, lot.last + 1)
        return [*runs, (first, last)] if first <= last else runs


class LotStore:
    def __init__(self, store: Store, channel: Channel) -> None:
        self.store, self.redis, self.channel = store, store.client(channel.name), channel
        self._base = store.key(channel.name, "register:")
        self._script = self.redis.script(Path(__file__).with_name("lots.lua"), store.key(channel.name, ""))

    def state(self) -> RegisterState:
        return _state(self.redis.hmget(self._base + "state", RegisterState._fields))

    def index(self) -> Index:
        reading = self.redis.pipeline(transaction=True).hmget(self._base + "state", RegisterState._fields)
        values, names = reading.hkeys(self._base + "lots").execute()
        return Index(_state(values), sorted(LotInfo(*map(int, name.split())) for name in names))

    def read(self, infos: Sequence[LotInfo]) -> Iterator[StoredLot]:
        """Those that are still there, a few megabytes at a time."""
        start, size = 0, 0
        for stop, info in enumerate(infos, 1):
            size += info.size
            if size > _BYTES_AT_ONCE or stop == len(infos):
                some, start, size = infos[start:stop], stop, 0
                values = self.redis.hmget(self._base + "lots", list(map(index_entry, some)))
                yield from (StoredLot(info, packed) for info, packed in zip(some, values, strict=True) if packed)

    def write(
        self,
        epoch: int,
        seen: RegisterState,
        *,
        removed: Sequence[LotInfo] = (),
        added: Sequence[StoredLot] = (),
        is_new_edition: bool = False,
        state: Mapping[str, int] = {},
        needs_key: str = "",
        totals: Mapping[str, int] = {},
    ) -> RegisterState | None:
        """Make a change in one step, and give the new state.

        None, with nothing changed, if the epoch has passed, the state is no longer as `seen`, or `needs_key` is gone.
        """
        change = {
            "epoch": epoch,
            "revision": str(seen.revision),
            "needs_key": needs_key,
            "removed": list(map(index_entry, removed)),
            "added": [index_entry(lot.info) for lot in added],
            "is_new_edition": is_new_edition,
            "totals": totals,
            "state": {field: str(value) for field, value in state.items()},
        }
        if not (revision := int(self._script(msgspec.json.encode(change), *(lot.packed for lot in added)))):
            return None
        return seen._replace(**state, revision=revision, edition=revision if is_new_edition else seen.edition)

    def counts(self) -> dict[str, int]:
        """As counting.py last noted them."""
        return {name.decode(): int(count) for name, count in self.redis.hgetall(self._base + "counts").items()}

    def note_counts(self, counts: Mapping[str, int]) -> None:
        self.redis.hset(self._base + "counts", mapping=counts)


def _state(values: list[bytes | None]) -> RegisterState:
    return RegisterState(*(int(value or 0) for value in values))
