"""Copying sealed panes into the archive. The archive has a cursor in the panes, so any worker may repeat this.

Packing a pane's rows is the slow half. It needs no order, so the worker that mines a job does it.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from zoneinfo import ZoneInfo

from shengci.miner.rows import Row
from shengci.miner.trends.chunks import Chunk, chunks_of
from shengci.services.archive.chunk_store import ArchiveState, ChunkStore, Cursor, StoredChunk
from shengci.services.archive.loading import current_archive
from shengci.services.archive.trimming import calendar_of, stored_chunk
from shengci.services.windows.jobs import PackedPart
from shengci.services.windows.keys import StreamKeys
from shengci.services.windows.panes import Pane, read_rows

_CHARACTERS_AT_ONCE = 500_000


def packed_parts(pane: Pane, batches: Iterable[list[Row]], zone: ZoneInfo, start: int = 0) -> Iterator[PackedPart]:
    """The pane's batches from one on, in parts that are small enough to write at once."""
    rows: list[Row] = []
    size = 0
    for number, batch in enumerate(islice(batches, start, None), start):
        if size > _CHARACTERS_AT_ONCE:
            yield _packed(pane, start, number, rows, zone)
            rows, size, start = [], 0, number
        rows += batch
        size += sum([len(row.text) for row in batch])
    yield _packed(pane, start, 0, rows, zone)


def archive_panes(
    chunks: ChunkStore, keys: StreamKeys, zone: ZoneInfo, *, through: int, epoch: int, packed: Sequence[PackedPart] = ()
) -> bool:
    """Add the sealed panes up to a number that the archive lacks. False if a write was refused.

    A pane that is not among the `packed` is read now.
    """
    ready = {(part.pane, part.start): part for part in packed}
    while True:
        state = chunks.state()
        entries = keys.redis.zrangebyscore(keys["sealed"], state.pane + 1, through, 0, 1)
        if not entries:
            return True
        pane, after_pane = Pane.of(entries[0]), state.pane
        part = ready.get((pane, state.part))
        for each in [part] if part else packed_parts(pane, read_rows(keys, [pane]), zone, state.part):
            added, calendar = _wanted_chunks(chunks, each, state)
            cursor = Cursor(*pane, after_pane, each.start, each.stop)
            if not chunks.write(epoch, added=added, cursor=cursor, calendar=calendar):
                return False
            after_pane = pane.number - 1


def _packed(pane: Pane, start: int, stop: int, rows: list[Row], zone: ZoneInfo) -> PackedPart:
    new = chunks_of([row for row in rows if not row.is_returning], zone)
    returning = chunks_of([row for row in rows if row.is_returning], zone)
    stored = list(map(stored_chunk, new)), list(map(stored_chunk, returning))
    return PackedPart(pane, start, stop, *stored, calendar_of(new))


def _wanted_chunks(
    chunks: ChunkStore, part: PackedPart, state: ArchiveState
) -> tuple[list[StoredChunk], dict[int, int]]:
    """The part's chunks that are to be stored, and what they add to the calendar.

    Rows that may have been archived before are wanted only if the archive lacks them.
    """
    again = part.returning + [each for each in part.new if each.info.day <= state.restored_through_day]
    if not again:
        return part.new, part.calendar
    wanted = [Chunk.unpack(each.packed) for each in part.new if each.info.day > state.restored_through_day]
    with current_archive(chunks.store, chunks.channel) as (archive, _):
        wanted += archive.lacking([Chunk.unpack(each.packed) for each in again])
    return list(map(stored_chunk, wanted)), calendar_of(wanted)
