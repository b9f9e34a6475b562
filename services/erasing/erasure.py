"""Erasing texts from a channel's panes, archive and register."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import tzinfo

import numpy as np

from shengci.miner.products.sightings import Sightings
from shengci.miner.rows import Row
from shengci.miner.trends.archive import Archive
from shengci.miner.trends.chunks import Chunk, Column, chunks_of
from shengci.miner.trends.retention import ChunkInfo
from shengci.services.archive.chunk_store import ChunkStore, StoredChunk, new_edition
from shengci.services.archive.loading import in_loading_order
from shengci.services.archive.trimming import calendar_of, stored_chunk
from shengci.services.erasing.recounting import Recount, Recounted
from shengci.services.erasing.selections import Selection
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.register.lot_store import LotInfo, LotStore, StoredLot
from shengci.services.register.lots import in_place_of, row_numbers
from shengci.services.runtime import Runtime
from shengci.services.settings import Channel
from shengci.services.windows.committing import Committer
from shengci.services.windows.keys import StreamKeys
from shengci.services.windows.panes import pack, pane_names, read_batches, unpack


@dataclass
class Erased:
    texts: list[str] = field(default_factory=list)
    """Each distinct text once, as the archive writes it."""
    recounted: Recounted = field(default_factory=Recounted)
    sightings: int = 0
    traces: int = 0


@dataclass
class _ChunkEdit:
    info: ChunkInfo
    left: list[StoredChunk]
    calendar: Counter[int]
    """What the erased lines had added to it."""


def erase(
    runtime: Runtime,
    channel: Channel,
    selection: Selection,
    *,
    dry_run: bool = False,
    also: Callable[[list[str]], None] = lambda _: None,
) -> Erased:
    """Workers may keep running. `also` is given the texts, to erase their other copies.

    The texts themselves go last, so an erasure that is cut short finds them again when it is repeated.
    """
    erasure = _Erasure(runtime, channel, selection)
    if dry_run:
        erasure.search_panes()
        return erasure.recount(dry_run=True)
    committer = Committer(runtime, channel)
    with committer.pause.of_mining() as epoch:
        # Results that wait for their turn may quote the texts.
        committer.commit_ready(epoch)
        committer.queue.discard_results()
        # Ingest may go on: it only adds to the ends of open panes, and what it adds now came after the request.
        erasure.search_panes()
        erased = erasure.recount(dry_run=False)
        also(erased.texts)
        erasure.rewrite(epoch)
    return erased


class _Erasure:
    def __init__(self, runtime: Runtime, channel: Channel, selection: Selection) -> None:
        self.channel, self.selection = channel, selection
        self.zone: tzinfo = runtime.settings.zone
        self.lexicon, self.chunks = Lexicon(runtime.store, channel), ChunkStore(runtime.store, channel)
        self.keys = StreamKeys(runtime.store, channel.name)
        self._rows: list[Row] = []
        self._pane_edits: list[tuple[str, int, bytes]] = []
        self._chunk_edits: list[_ChunkEdit] = []
        self._archived: list[Chunk] = []
        self.lots = LotStore(runtime.store, channel)
        self._lot_edits: list[tuple[LotInfo, StoredLot]] = []

    def search_panes(self) -> None:
        for name, place, batch in read_batches(self.keys, pane_names(self.keys)):
            rows, kept = unpack(batch), list[Row]()
            for row in rows:
                (self._rows if self.selection.has_row(row) else kept).append(row)
            if len(kept) < len(rows):
                self._pane_edits.append((name, place, pack(kept)))

    def recount(self, *, dry_run: bool) -> Erased:
        kept, gone = Archive(self.channel.counting), Archive(self.channel.counting)
        for serials, chunks in self._search_archive():
            kept.extend(serials, chunks)
        kept.serial = self.chunks.state().serial
        # A row of a sealed pane is mostly in the archive too.
        chunks = list(self.selection.known) or self._archived + self._unarchived(chunks_of(self._rows, self.zone))
        gone.extend([1] * len(chunks), chunks)
        texts = list(dict.fromkeys(text for chunk in chunks for text in chunk.texts))
        lacks_text = bool(self.chunks.state().partial or self.chunks.cut_days())
        recount = Recount(self.lexicon, self.selection, kept, gone, lacks_text=lacks_text, dry_run=dry_run)
        return Erased(texts, recount.everything([*texts, *(row.text for row in self._rows)]), *self._search_lots())

    def rewrite(self, epoch: int) -> None:
        if self._lot_edits:
            # In one step: a corrected run that found only some of its rows gone would erase other copies of them.
            removed, added = zip(*self._lot_edits, strict=True)
            self.lots.write(epoch, self.lots.state(), removed=removed, added=added, is_new_edition=True)
        for edit in self._chunk_edits:
            calendar = {day: -texts for day, texts in edit.calendar.items()}
            self.chunks.write(epoch, removed=[edit.info], added=edit.left, calendar=calendar, state=new_edition())
        for name, place, batch in self._pane_edits:
            self.keys.redis.lset(self.keys[name], place, batch)

    def _search_archive(self) -> Iterator[tuple[list[int], list[Chunk]]]:
        """Gives the chunks as they will be."""
        for infos in in_loading_order(self.chunks.index()):
            serials, chunks = [], []
            for info, packed in (stored for some in self.chunks.read(infos) for stored in some):
                chunk = Chunk.unpack(packed)
                if (copies := self.selection.copies_in(chunk)).any():
                    self._archived.append(gone := chunk.with_counts(copies))
                    chunk = chunk.with_counts(chunk.columns[Column.COUNT] - copies)
                    left = [stored_chunk(chunk, info.serial)] if len(chunk) else []
                    self._chunk_edits.append(_ChunkEdit(info, left, calendar_of([gone])))
                serials.append(info.serial)
                chunks.append(chunk)
            yield serials, chunks

    def _search_lots(self) -> tuple[int, int]:
        """Gives how many sightings and traces go."""
        sightings = trace_bytes = 0
        for info, packed in self.lots.read(self.lots.index().lots):
            lot = Sightings.unpack(packed)
            rows = row_numbers(lot)
            is_erased = np.isin(rows, rows[self.selection.sightings_in(lot)])
            left = self.selection.without_traces(lot.where(~is_erased) if is_erased.any() else lot)
            if left != lot:
                self._lot_edits.append((info, in_place_of(info, left)))
                sightings += len(lot) - len(left)
                trace_bytes += len(lot.traces) - len(left.traces)
        return sightings, trace_bytes // 8

    def _unarchived(self, chunks: list[Chunk]) -> list[Chunk]:
        (archived := Archive(self.channel.counting)).extend([1] * len(self._archived), self._archived)
        return archived.lacking(chunks)
