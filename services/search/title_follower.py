"""Keeping an index of a channel's titles as current as its archive."""

from itertools import compress

from shengci.miner.queries.titles import Items, TitleIndex
from shengci.miner.trends.chunks import Chunk, Column
from shengci.services.archive.chunk_store import ArchiveState, ChunkStore
from shengci.services.archive.loading import in_loading_order
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.windows.pausing import Pause

_MOST_DROPPED_SHARE = 0.25
_QUICK_TO_LOAD = 16 * 10**6
"""Bytes of archive. So many take about three seconds."""


class TitleFollower:
    """`titles` grows in place, and is replaced only by a fully loaded index.

    It reads the chunks itself, since the process's copy of the archive is locked while a report or a commit uses it.
    """

    def __init__(self, lexicon: Lexicon) -> None:
        self._chunks, self._pause = ChunkStore(lexicon.store, lexicon.channel), Pause(lexicon.store, lexicon.name)
        self.titles, self.loaded, self.is_slow_to_load = TitleIndex(), False, False
        self._serial = self._lines = self._edition = self._epoch = 0

    def step(self) -> TitleIndex:
        epoch, state = self._pause.epoch_unless_paused(), self._chunks.state()
        self.is_slow_to_load = state.size > _QUICK_TO_LOAD
        if self.loaded and epoch is None:
            return self.titles
        if not self.loaded or self._is_outdated(state, epoch):
            titles = TitleIndex()
            self.titles, self._lines = titles, self._read(titles, 0, state.serial)
        elif self._serial < state.serial:
            self._lines += self._read(self.titles, self._serial, state.serial)
        self._serial, self._edition, self._epoch, self.loaded = state.serial, state.edition, epoch or 0, True
        return self.titles

    def _is_outdated(self, state: ArchiveState, epoch: int | None) -> bool:
        """An erasure changes the edition only if the archive still had the text, but it always changes the epoch."""
        has_outlasted_text = epoch != self._epoch and state.dropped_serial > 0
        is_another = state.edition != self._edition or state.serial < self._serial
        return is_another or has_outlasted_text or self._lines > (1 + _MOST_DROPPED_SHARE) * state.texts

    def _read(self, titles: TitleIndex, after: int, through: int) -> int:
        """Returns the number of lines. A merged chunk may also hold some that were read before."""
        lines = 0
        for infos in in_loading_order(self._chunks.index(after, through)):
            if stored := [each for some in self._chunks.read(infos) for each in some]:
                whole = Chunk.merged([each.info.serial for each in stored], [Chunk.unpack(e.packed) for e in stored])
                is_new = whole.columns[Column.SERIAL] > after
                items = Items(*whole.columns[[Column.ITEM, Column.VERSION, Column.IS_DELETED]].compress(is_new, 1))
                titles.add(list(compress(whole.texts, is_new.tolist())), items)
                lines += len(items.numbers)
        return lines
