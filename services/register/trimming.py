"""Keeping a channel's lots few and small, and free of the texts that its archive has dropped."""

from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from shengci.miner.products.sightings import Column, Flag, Sightings
from shengci.miner.products.traces import TraceGatherer
from shengci.miner.trends.archive import Archive
from shengci.miner.trends.bulk import clock_day
from shengci.miner.trends.chunks import days_of
from shengci.services.archive.chunk_store import UNDATED, ChunkStore
from shengci.services.archive.loading import current_archive
from shengci.services.register.lot_store import LotInfo, LotStore
from shengci.services.register.lots import ROWS_AT_ONCE, in_place_of, stored_lot

_MERGED_BYTES, _MOST_UNMERGED = 256_000, 16
_LEAST_COMPACTED_BYTES = 2 * 10**6
_MOST_DAYS_COUNTED, _FEWEST_DAYS_COUNTED, _MOST_DAILY_COUNTS = 2 * 366, 14, 10**6
"""Compacted sightings keep a count for each day of two periods of a year, or of fewer days if there are too many."""


class ArchivedLines:
    """Tells which sightings' texts an archive holds: by the same author, and of the same day if they are dated."""

    def __init__(self, archive: Archive, zone: tzinfo) -> None:
        lines, self._zone = archive.lines, zone
        self._held = np.sort((lines["identity"].view(np.int64) + lines["day"] * lines["has_own_time"])[lines["kept"]])

    def days(self, lot: Sightings) -> NDArray[np.int64]:
        return np.where(lot.has(Flag.UNDATED), UNDATED, days_of(lot.columns[Column.TIME], self._zone))

    def holds(self, lot: Sightings) -> NDArray[np.bool_]:
        wanted = (lot.columns[Column.LINE] ^ (lot.columns[Column.AUTHOR] >> 32)) + self.days(lot)
        # Searches in order stay in the processor's cache.
        order, is_held = np.argsort(wanted), np.zeros(len(wanted), np.bool_)
        wanted = wanted[order]
        is_held[order] = np.searchsorted(self._held, wanted) < np.searchsorted(self._held, wanted, "right")
        return is_held


def trim_lots(lots: LotStore, epoch: int, zone: tzinfo) -> None:
    """It gives way to another worker that does the same."""
    _drop_texts(lots, epoch, zone)
    _compact(lots, epoch, zone)
    _merge_small_lots(lots, epoch)


def _drop_texts(lots: LotStore, epoch: int, zone: tzinfo) -> None:
    archive, (state, infos) = ChunkStore(lots.store, lots.channel), lots.index()
    dropped = int(lots.redis.hget(lots.store.key(lots.channel.name, "stream:totals"), "dropped_texts") or 0)
    if dropped == state.dropped_texts or not (quoting := [info for info in infos if info.texts]):
        return
    archived_through, cut_days = archive.state().pane, list(archive.cut_days())
    if quoting[-1].last > archived_through:
        # Another worker is between the first steps of a commit, and will come here afterwards.
        return
    with current_archive(lots.store, lots.channel) as (held, _):
        lines = ArchivedLines(held, zone)
    for info, packed in lots.read(quoting):
        lot = Sightings.unpack(packed)
        if (is_gone := np.isin(lines.days(lot), cut_days) & ~lines.holds(lot)).any():
            new = in_place_of(info, lot.without_texts(is_gone))
            if new.info.texts < info.texts:
                if not (written := lots.write(epoch, state, removed=[info], added=[new], is_new_edition=True)):
                    return
                state = written
    lots.write(epoch, state, state={"dropped_texts": dropped})


def _compact(lots: LotStore, epoch: int, zone: tzinfo) -> None:
    """Once the sightings with no text have doubled, gather and fold them. Their lots stay, to say what was read."""
    state, infos = lots.index()
    old = [info for info in infos if 2 * info.texts <= info.sightings]
    if sum(info.size for info in old) < max(2 * state.compacted_size, _LEAST_COMPACTED_BYTES):
        return
    bare, left, gatherer = [], [], TraceGatherer()
    for info, packed in lots.read(old):
        lot = Sightings.unpack(packed)
        has_text = np.array(list(map(bool, lot.texts)), np.bool_)
        gatherer.add(lot.traces)
        lot.traces = b""
        bare.append(lot.where(~has_text))
        left.append(in_place_of(info, lot.where(has_text)))
    clock = clock_day(ChunkStore(lots.store, lots.channel).calendar()) or datetime.now(zone).toordinal()
    whole = Sightings.merged(bare)
    del bare
    whole, forgotten = whole.with_most_names(lots.channel.max_products)
    parts = [Sightings(traces=gatherer.packed()), *_folded(whole, clock).in_lots_of(ROWS_AT_ONCE)]
    added = [stored_lot(part, 0, 0, number) for number, part in enumerate(parts)]
    size = {"compacted_size": sum(lot.info.size for lot in added)}
    totals = {"dropped_products": forgotten} if forgotten else {}
    lots.write(epoch, state, removed=old, added=left + added, is_new_edition=True, state=size, totals=totals)


def _folded(bare: Sightings, clock: int) -> Sightings:
    whole = bare.compacted(clock - _MOST_DAYS_COUNTED)
    days = np.sort(whole.columns[Column.DAY, whole.columns[Column.ITEM] == 0])
    if len(days) > _MOST_DAILY_COUNTS:
        whole = whole.compacted(int(min(days[-_MOST_DAILY_COUNTS], days[-1] - _FEWEST_DAYS_COUNTED)))
    # Forgetting one author must not take the counts of the others.
    columns = whole.columns.copy()
    columns[Column.AUTHOR, columns[Column.TEXTS] > 1] = 0
    return replace(whole, numbers=columns.tobytes())


def _merge_small_lots(lots: LotStore, epoch: int) -> None:
    state, infos = lots.index()
    for run in _runs(infos, _MERGED_BYTES):
        # The last run is still growing, so it is merged only now and then.
        if len(run) >= (_MOST_UNMERGED if run[-1] == infos[-1] else 2):
            merged = Sightings.merged([Sightings.unpack(packed) for _, packed in lots.read(run)])
            added = stored_lot(merged, run[0].first, max(info.last for info in run), run[0].part)
            if not (written := lots.write(epoch, state, removed=run, added=[added])):
                return
            state = written


def _runs(infos: Sequence[LotInfo], most_bytes: float) -> Iterator[list[LotInfo]]:
    """None spans the panes of a parked job, whose lots may still come."""
    run, size = list[LotInfo](), 0
    for info in infos:
        if run and (size + info.size > most_bytes or info.first > run[-1].last + 1):
            yield run
            run, size = [], 0
        run.append(info)
        size += info.size
    if run:
        yield run
