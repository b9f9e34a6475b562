"""Keeping an index in step with the IK file: wait until every node has its words, then reindex what they touch.

A marker that is missing, or a node that has restarted, means that documents may have been indexed without the words.
So does an index that is new under the name: it may have been built, or restored, from before the last delivery.
"""

import logging
import time
from collections.abc import Callable

from msgspec.structs import replace

from shengci.core.plurals import number_of
from shengci.services.search.check import is_touched
from shengci.services.search.delivery_store import DeliveryProgress, DeliveryStore, IndexState, Reindexing, Sequences
from shengci.services.search.engine import Document, RefusedDocument, SearchEngine, Shard
from shengci.services.search.ik_tokens import WordFinder
from shengci.services.search.layout import IndexLayout, read_layout
from shengci.services.search.trial_write import require_whole_copies

_WRITES_IN_FLIGHT_SECONDS = 1.0
_MAX_REFUSED = 100
"""Of a shard. Past so many refused documents, reindexing waits for them to be corrected."""

log = logging.getLogger("shengci")


def nodes_ready(engine: SearchEngine, layout: IndexLayout, marker: str) -> list[bool]:
    """Whether each node has loaded the marker, if there is one. It is asked through one of its shards."""
    shards = {node: shard for shard in layout.shards.values() for node in shard.nodes}
    return [not marker or engine.has_word(shard, node, marker) for node, shard in shards.items()]


class IndexKeeper:
    """`wait` pauses for some seconds, and raises if the work must stop. `count` is told of reindexed documents."""

    def __init__(
        self,
        engine: SearchEngine,
        store: DeliveryStore,
        progress: DeliveryProgress,
        *,
        rate: int,
        wait: Callable[[float], None],
        count: Callable[[int], None],
    ) -> None:
        self._engine, self._store, self._progress = engine, store, progress
        self._rate, self._wait, self._count = rate, wait, count

    def settle(self, layout: IndexLayout, words: set[str], marker: str) -> bool:
        """False while some node lacks the words. `marker` is empty if IK has never been given any."""
        state = self._store.state()
        if state is None or state.index != self._engine.index:
            self._engine.refresh()
            # What these documents were indexed with is unknown, so all that hold a word are taken to need it.
            state = IndexState(self._engine.index, "", layout.processes, self._last_sequences(layout))
            self._store.save(state, indexed=(), passing=())
        last, flushed = self._last_sequences(layout), self._flushed_sequences(layout)
        is_ready = self._is_ready(layout, marker)
        is_known = layout.shards.keys() <= state.verified.keys()
        if is_ready and is_known and state.settled and (state.marker, state.processes) == (marker, layout.processes):
            if (last, flushed) != (state.verified, state.flushed):
                self._store.save(replace(state, verified=last, flushed=flushed))
            return True
        if state.settled:
            self._progress.documents, self._progress.share_done = 0, 0.0
        if (state.marker, state.processes) != (marker, layout.processes) or state.settled or state.reindexing:
            resumes = is_ready and (state.marker, state.processes) == (marker, layout.processes)
            reindexing = state.reindexing if resumes else None
            if state.processes != layout.processes:
                state.verified = {key: min(at, state.flushed.get(key, -1)) for key, at in state.verified.items()}
            state = replace(state, marker=marker, processes=layout.processes, settled=False, reindexing=reindexing)
            self._store.save(state, passing=self._store.words("passing") | (words - self._store.words("indexed")))
        return is_ready and self._reindex(layout, state, words)

    def _reindex(self, layout: IndexLayout, state: IndexState, words: set[str]) -> bool:
        self._progress.phase = "reindexing"
        if state.reindexing is None or state.reindexing.through.keys() != layout.shards.keys():
            self._wait(_WRITES_IN_FLIGHT_SECONDS)
            self._engine.refresh()
            state.reindexing = Reindexing(self._last_sequences(layout))
        indexed, through, done = self._store.words("indexed"), state.reindexing.through, state.reindexing.done
        changed, every = words ^ indexed, indexed | self._store.words("passing")
        if every:
            require_whole_copies(self._engine, layout)
        in_verified, in_later = WordFinder(changed), WordFinder(every)
        for key, shard in layout.shards.items() if every else ():
            verified = state.verified.get(key, -1)
            for page in self._engine.documents(shard, done.get(key, -1 if changed else verified), through[key]):
                started = time.monotonic()
                stale = [
                    each for each in page if is_touched(each, in_later if each.sequence > verified else in_verified)
                ]
                for start in range(0, len(stale), self._rate):
                    some = stale[start : start + self._rate]
                    refusals = self._write(shard, some)
                    if len(refused := state.reindexing.refused.get(key, []) + list(refusals)) > _MAX_REFUSED:
                        raise self._engine.document_error(shard, next(iter(refusals.values())))
                    state.reindexing.refused[key] = refused
                    done[key] = some[-1].sequence
                    self._store.save(state)
                    self._progress.clear_error()
                    self._wait(started + (start + len(some)) / self._rate - time.monotonic())
                done[key] = page[-1].sequence
                self._progress.share_done = round(sum(done.values()) / max(sum(through.values()), 1), 3)
                self._store.save(state)
                self._progress.clear_error()
                self._wait(0)
        self._retry_refused(layout, state.reindexing)
        self._engine.flush()
        self._engine.refresh()
        last, flushed = self._last_sequences(layout), self._flushed_sequences(layout)
        if not self._is_ready(layout, state.marker) or read_layout(self._engine).processes != layout.processes:
            return False
        state = replace(state, verified=last, flushed=flushed, settled=True, reindexing=None)
        self._store.save(state, indexed=words, passing=())
        self._progress.share_done, self._progress.finished_at = 1.0, time.time()
        documents = number_of(self._progress.documents, "document was", "documents were")
        log.info("IK has %s on every node; %s reindexed.", number_of(len(words), "word"), documents)
        return True

    def _write(self, shard: Shard, documents: list[Document]) -> dict[int, RefusedDocument]:
        """The refusals, by `_seq_no`."""
        refusals = {refusal.id: refusal for refusal in self._engine.reindex(shard, documents)}
        self._count(len(documents) - len(refusals))
        self._progress.documents += len(documents) - len(refusals)
        return {each.sequence: refusals[each.id] for each in documents if each.id in refusals}

    def _retry_refused(self, layout: IndexLayout, reindexing: Reindexing) -> None:
        """Last, so that one bad document keeps no other from being found. One that was written since is not met."""
        for key, shard in layout.shards.items():
            for sequence in reindexing.refused.get(key, ()):
                for page in self._engine.documents(shard, sequence - 1, sequence):
                    for refusal in self._write(shard, page).values():
                        raise self._engine.document_error(shard, refusal)

    def _is_ready(self, layout: IndexLayout, marker: str) -> bool:
        ready = nodes_ready(self._engine, layout, marker)
        self._progress.nodes, self._progress.nodes_ready = len(ready), sum(ready)
        return all(ready)

    def _last_sequences(self, layout: IndexLayout) -> Sequences:
        return {key: self._engine.last_sequence(shard) for key, shard in layout.shards.items()}

    def _flushed_sequences(self, layout: IndexLayout) -> Sequences:
        flushed = self._engine.last_flushed()
        return {key: flushed.get((shard.index, shard.number), -1) for key, shard in layout.shards.items()}
