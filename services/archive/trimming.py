"""Keeping an archive within `history` and `history_cap`, in few chunks."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime, tzinfo
from itertools import groupby

import redis

from shengci.miner.trends.bulk import bulk_span, clock_day
from shengci.miner.trends.chunks import Chunk, Column
from shengci.miner.trends.retention import ChunkInfo, over_cap, past_horizon, to_merge
from shengci.services.archive.chunk_store import UNDATED, ChunkStore, StoredChunk

_MEMORY_SHARE = 0.25
"""Of `maxmemory`. Ingest pauses while Redis is nearly full, so the archive must not be what fills it."""
_SPARE_SHARE = 1 / 32
"""Of the cap. Each time that text is dropped, the whole register is searched for it and then loaded again."""


def stored_chunk(chunk: Chunk, serial: int = 0) -> StoredChunk:
    first_serial = int(chunk.columns[Column.SERIAL].min())
    return StoredChunk(
        ChunkInfo(serial, chunk.day, chunk.size, len(chunk), first_serial, int(chunk.is_dated)), chunk.pack()
    )


def calendar_of(chunks: Iterable[Chunk]) -> Counter[int]:
    """What the chunks add to the count of dated texts of each day."""
    texts: Counter[int] = Counter()
    for chunk in chunks:
        if chunk.is_dated:
            is_first = (chunk.columns[Column.IS_RETURNING] == 0) & (chunk.columns[Column.IS_DELETED] == 0)
            texts[chunk.day] += int(chunk.columns[Column.COUNT, is_first].sum())
    return texts


def trim(chunks: ChunkStore, epoch: int, *, through: int, zone: tzinfo) -> None:
    """Drop and merge among the chunks up to a serial number. It gives way to another worker that does the same."""
    infos, calendar = chunks.index(through=through), chunks.calendar()
    days, today = chunks.channel.history / 86400, datetime.now(zone).toordinal()
    going = past_horizon(infos, days=days, clock=clock_day(calendar), today=today)
    cap = _cap(chunks)
    going += over_cap(sorted(set(infos).difference(going)), cap, _SPARE_SHARE * cap)
    first_day = bulk_span(calendar)[0] if calendar else 0
    for day, of_day in groupby(going, lambda info: info.day if info.is_dated else UNDATED):
        if not _drop(chunks, epoch, list(of_day), day, is_stray=UNDATED < day < first_day):
            return
    merge_small_chunks(chunks, epoch, sorted(set(infos).difference(going)))


def merge_small_chunks(chunks: ChunkStore, epoch: int, infos: Sequence[ChunkInfo]) -> None:
    for run in to_merge(infos):
        stored = [each for some in chunks.read(run) for each in some]
        if len(stored) == len(run):
            merged = Chunk.merged([info.serial for info in run], [Chunk.unpack(each.packed) for each in stored])
            chunks.write(epoch, removed=run, added=[stored_chunk(merged, run[-1].serial)])


def _drop(chunks: ChunkStore, epoch: int, infos: list[ChunkInfo], day: int, *, is_stray: bool) -> bool:
    """A stray date says nothing of what else the channel may have missed, so dropping it marks no term."""
    highest = max(chunks.state().dropped_serial, *(info.serial for info in infos))
    return chunks.write(
        epoch,
        removed=infos,
        cut_days=[day],
        totals={"dropped_texts": sum(info.texts for info in infos)},
        state={} if is_stray else {"partial": 1, "dropped_serial": highest},
    )


def _cap(chunks: ChunkStore) -> float:
    cap = float(chunks.channel.history_cap)
    with suppress(redis.ResponseError):
        cap = min(cap, _MEMORY_SHARE * chunks.redis.info("memory").get("maxmemory", 0) or cap)
    return cap
