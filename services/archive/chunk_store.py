"""An archive's chunks in Redis, as bytes. docs/storage.md lists the keys."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from shengci.miner.trends.retention import ChunkInfo
from shengci.services.settings import Channel
from shengci.services.store.connection import Store

UNDATED = 0
"""Among the days that have lost text, it stands for all text with no date."""

_ENTRIES_AT_ONCE = 5000
_BYTES_AT_ONCE = 4 * 10**6


class ArchiveState(NamedTuple):
    serial: int
    """Of the last chunk that was added; 0 before the first."""
    size: int
    texts: int
    partial: int
    """1 once the channel has read text that the archive lacks, other than strays."""
    pane: int
    part: int
    """The last pane that is archived, and how many of the next one's batches are."""
    dropped_serial: int
    """The highest serial number of any chunk that was dropped."""
    restored_through_day: int
    """The last day of an older backup. That had no positions, so its texts may be read again as if they were new."""
    revision: int
    """Rises with every write."""
    edition: int
    """Differs once stored lines have been rewritten, so that copies must be loaded again."""


class StoredChunk(NamedTuple):
    info: ChunkInfo
    packed: bytes


class Cursor(msgspec.Struct):
    """Says that the added chunks hold a pane's batches from `start` to `stop`, which is 0 for its end."""

    pane: int
    pane_end: float
    pane_size: int
    after_pane: int
    start: int
    stop: int


class ChunkStore:
    def __init__(self, store: Store, channel: Channel) -> None:
        self.store, self.redis, self.channel = store, store.client(channel.name), channel
        self._base = store.key(channel.name, "history:")
        self._script = self.redis.script(Path(__file__).with_name("chunks.lua"), store.key(channel.name, ""))

    def state(self) -> ArchiveState:
        return ArchiveState(
            *(int(value or 0) for value in self.redis.hmget(self._base + "state", ArchiveState._fields))
        )

    def calendar(self) -> dict[int, int]:
        """How many dated texts the channel has read of each day, whether or not it still holds them."""
        return {int(day): int(texts) for day, texts in self.redis.hgetall(self._base + "calendar").items()}

    def cut_days(self) -> set[int]:
        """The days that have lost text to a limit, and perhaps UNDATED."""
        return set(map(int, self.redis.smembers(self._base + "cut")))

    def index(self, after: int = 0, through: float = math.inf) -> list[ChunkInfo]:
        """By serial number."""
        found: dict[bytes, None] = {}
        start: str | bytes = f"({after}"
        while True:
            entries = self.redis.zrangebyscore(self._base + "serials", start, through, 0, _ENTRIES_AT_ONCE)
            found.update(dict.fromkeys(entries))
            if len(entries) < _ENTRIES_AT_ONCE:
                return [ChunkInfo(*map(int, entry.split())) for entry in found]
            # Two chunks may share a serial number, so the next page starts with the last one again.
            start = entries[-1].split()[0]

    def read(self, infos: Sequence[ChunkInfo]) -> Iterator[list[StoredChunk]]:
        """Those that are still there, a few megabytes at a time."""
        start, size = 0, 0
        for stop, info in enumerate(infos, 1):
            size += info.size
            if size > _BYTES_AT_ONCE or stop - start == _ENTRIES_AT_ONCE or stop == len(infos):
                some, start, size = infos[start:stop], stop, 0
                values = self.redis.hmget(self._base + "chunks", list(map(_name, some)))
                yield [StoredChunk(info, packed) for info, packed in zip(some, values, strict=True) if packed]

    def write(
        self,
        epoch: int,
        *,
        removed: Sequence[ChunkInfo] = (),
        added: Sequence[StoredChunk] = (),
        cursor: Cursor | None = None,
        calendar: Mapping[int, int] = {},
        cut_days: Sequence[int] = (),
        totals: Mapping[str, int] = {},
        state: Mapping[str, int] = {},
    ) -> bool:
        """Make a change in one step. With a `cursor`, the added chunks get new serial numbers.

        False, with nothing changed, if the epoch has passed, a chunk to remove is gone, or the cursor has moved.
        """
        change = {
            "epoch": epoch,
            "removed": list(map(index_entry, removed)),
            "added": [index_entry(chunk.info) for chunk in added],
            "cursor": cursor or False,
            "calendar": {day: str(texts) for day, texts in calendar.items()},
            "cut_days": cut_days,
            "totals": totals,
            "state": {field: str(value) for field, value in state.items()},
        }
        return bool(self._script(msgspec.json.encode(change), *(chunk.packed for chunk in added)))


def new_edition() -> dict[str, int]:
    """For the `state` of a write that changes stored lines."""
    return {"edition": time.time_ns()}


def index_entry(info: Sequence[int]) -> str:
    return " ".join(map(str, info))


def _name(info: ChunkInfo) -> str:
    return str(info.serial) + "u" * (not info.is_dated)
