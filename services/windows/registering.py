"""Reading sealed panes for products, and adding the lots to the channel's register. Each pane gets in once."""

from collections.abc import Sequence
from datetime import tzinfo

from shengci.miner.products.sightings import PAST, Column, Sightings
from shengci.services.archive.chunk_store import ChunkStore
from shengci.services.archive.loading import current_archive
from shengci.services.register.lot_store import Index, LotStore, StoredLot
from shengci.services.register.lots import in_place_of, lots_of_rows, sightings_of_archive, stored_lots
from shengci.services.register.trimming import ArchivedLines
from shengci.services.windows.jobs import Job
from shengci.services.windows.panes import PaneRows, rows_to_mine


def read_lots(lots: LotStore, job: Job, read: PaneRows, zone: tzinfo) -> list[StoredLot]:
    """Of those of a job's panes that no earlier job has covered."""
    found = []
    for first, last in lots.index().unread(max(job.first, job.previewed + 1), job.last):
        rows = rows_to_mine(read, [pane for pane in read if first <= pane.number <= last])
        found += lots_of_rows(rows, first, last, lots.channel, zone)
    return found


def wanted_lots(index: Index, job: Job, found: Sequence[StoredLot]) -> list[StoredLot] | None:
    """Those of a result that are not yet stored. None if some of the job's panes would still be unread."""
    wanted = [lot for lot in found if index.unread(lot.info.first, lot.info.last) == [lot.info[:2]]]
    after = Index(index.state, sorted([*index.lots, *(lot.info for lot in wanted)]))
    # The window that follows a preview answers for its panes.
    return wanted if job.preview or not after.unread(job.first, job.last) else None


def without_restored(found: list[StoredLot], archive: ChunkStore, zone: tzinfo) -> list[StoredLot]:
    """An older backup had no positions, so after its restore the texts that it held are read again."""
    if not (last_day := archive.state().restored_through_day):
        return found
    kept = []
    for stored in found:
        lot = Sightings.unpack(stored.packed)
        if (may_repeat := (lot.columns[Column.DAY] > PAST) & (lot.columns[Column.DAY] <= last_day)).any():
            with current_archive(archive.store, archive.channel) as (held, _):
                stored = in_place_of(stored.info, lot.where(~(may_repeat & ArchivedLines(held, zone).holds(lot))))
        kept.append(stored)
    return kept


def fill_from_archive(lots: LotStore, archive: ChunkStore, zone: tzinfo, epoch: int) -> None:
    """Start the register of a channel that has none with what an older release archived, which may be nothing."""
    archived, state = archive.state(), lots.state()
    if not (state.revision or archived.part):
        found = sightings_of_archive(archive, archived, zone)
        lots.write(epoch, state, added=stored_lots(found, 0, archived.pane, lots.channel))
