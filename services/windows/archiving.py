"""Copying sealed panes into the archive. The archive has a cursor in the panes, so any worker may repeat this."""

from collections.abc import Iterator
from itertools import islice
from zoneinfo import ZoneInfo

from shengci.miner.rows import Row
from shengci.miner.trends.chunks import Chunk, chunks_of
from shengci.services.archive.chunk_store import ArchiveState, ChunkStore, Cursor
from shengci.services.archive.loading import current_archive
from shengci.services.archive.trimming import calendar_of, stored_chunk
from shengci.services.windows.keys import StreamKeys
from shengci.services.windows.panes import Pane, read_rows

_CHARACTERS_AT_ONCE = 500_000


def archive_panes(chunks: ChunkStore, keys: StreamKeys, zone: ZoneInfo, *, through: int, epoch: int) -> bool:
    """Add the sealed panes up to a number that the archive lacks. False if a write was refused."""
    while True:
        state = chunks.state()
        entries = keys.redis.zrangebyscore(keys["sealed"], state.pane + 1, through, 0, 1)
        if not entries:
            return True
        pane, after_pane, start = Pane.of(entries[0]), state.pane, state.part
        for stop, rows in _lots_of_rows(keys, pane, start):
            wanted, cursor = _wanted_chunks(chunks, rows, zone, state), Cursor(*pane, after_pane, start, stop)
            added = list(map(stored_chunk, wanted))
            if not chunks.write(epoch, added=added, cursor=cursor, calendar=calendar_of(wanted)):
                return False
            after_pane, start = pane.number - 1, stop


def _wanted_chunks(chunks: ChunkStore, rows: list[Row], zone: ZoneInfo, state: ArchiveState) -> list[Chunk]:
    """Rows that may have been archived before are wanted only if the archive lacks them."""
    new = chunks_of([row for row in rows if not row.is_returning], zone)
    again = chunks_of([row for row in rows if row.is_returning], zone)
    again += (chunk for chunk in new if chunk.day <= state.restored_through_day)
    new = [chunk for chunk in new if chunk.day > state.restored_through_day]
    if not again:
        return new
    with current_archive(chunks.store, chunks.channel) as (archive, _):
        return new + archive.lacking(again)


def _lots_of_rows(keys: StreamKeys, pane: Pane, start: int) -> Iterator[tuple[int, list[Row]]]:
    """The pane's rows from a batch on, each lot with the number of the batch after it, or 0 at the end."""
    rows: list[Row] = []
    size = 0
    for number, batch in enumerate(islice(read_rows(keys, [pane]), start, None), start):
        if size > _CHARACTERS_AT_ONCE:
            yield number, rows
            rows, size = [], 0
        rows += batch
        size += sum([len(row.text) for row in batch])
    yield 0, rows
