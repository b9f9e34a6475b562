"""True history: sealed panes go into the archive, and each term's tally follows the archive.

Every step may be repeated, by any worker: the archive has a cursor in the panes, and each tally one in the archive.
"""

import math
from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from datetime import date, datetime, time
from functools import partial
from itertools import islice
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from shengci.lexicon.folding import fold
from shengci.lexicon.snapshot import Snapshot
from shengci.lexicon.terms import Term
from shengci.miner.rows import Row
from shengci.miner.trends.bulk import clock_day
from shengci.miner.trends.chunks import Chunk, chunks_of
from shengci.miner.trends.tally import Tally, added, of_partial_past
from shengci.services.history.chunk_store import ArchiveState, ChunkStore, Cursor
from shengci.services.history.follower import current_archive
from shengci.services.history.trimming import calendar_of, stored_chunk, trim
from shengci.services.lexicon_store.follower import Follower
from shengci.services.lexicon_store.lexicon import Lexicon, VersionGoneError
from shengci.services.lexicon_store.stored import Change, StoredTerm
from shengci.services.lexicon_store.writing import TERMS_AT_ONCE, Turn
from shengci.services.windows.jobs import Job
from shengci.services.windows.keys import StreamKeys
from shengci.services.windows.panes import Pane, read_rows

_CHARACTERS_AT_ONCE = 500_000
_MOST_UNTALLIED_BYTES = 4 * 10**6


def tallies_of(lexicon: Lexicon, terms: Mapping[str, StoredTerm], followed: Container[str]) -> dict[str, Tally | None]:
    """Each term's tally with all that the archive holds; None for one that no text has mentioned.

    The `followed` keys have been active, and so were counted in each chunk before it could be dropped.
    Call it within the turn that stores them, so that they count no chunk that a failover has lost.
    """
    pasts = [stored.tally for stored in terms.values()]
    with current_archive(lexicon.store, lexicon.channel) as (archive, is_partial):
        counted = archive.tallies(list(terms), [past.through if past else 0 for past in pasts])
    dropped = ChunkStore(lexicon.store, lexicon.channel).state().dropped_serial if is_partial else 0
    tallies: dict[str, Tally | None] = {}
    for (key, stored), past, more in zip(terms.items(), pasts, counted, strict=True):
        if past:
            more = added(past, more)
        if is_partial and (not past or (past.through < dropped and key not in followed)):
            more = of_partial_past(more, stored.history.term if stored.history else None)
        tallies[key] = more if more.support else None
    return tallies


def _may_have_activated(change: Change) -> bool:
    return bool(change.by) and change.entry.state == "active" and change.action != "retyped"


class _ActiveTerms(Follower[Snapshot]):
    def check_lineage(self, *versions: int) -> None:
        """Mining goes on with whatever Redis has."""

    def _follow_names(self, replica: Snapshot) -> None:
        """It tags nothing."""

    def current(self) -> Snapshot:
        self.step(wait=0)
        while self.replica.version < self.source.version():
            self.step(wait=0)
        return self.replica


class HistoryKeeper:
    def __init__(self, lexicon: Lexicon, keys: StreamKeys, zone: ZoneInfo) -> None:
        self.lexicon, self.keys, self.zone = lexicon, keys, zone
        self.chunks = ChunkStore(lexicon.store, lexicon.channel)
        self._active = _ActiveTerms(lexicon, Snapshot)
        self._untallied_bytes = 0

    def archive(self, through: int, epoch: int) -> bool:
        """Add the sealed panes up to a number that the archive lacks. False if a write was refused."""
        while True:
            state = self.chunks.state()
            entries = self.keys.redis.zrangebyscore(self.keys["sealed"], state.pane + 1, through, 0, 1)
            if not entries:
                return True
            pane, after_pane, start = Pane.of(entries[0]), state.pane, state.part
            for stop, rows in self._stretches(pane, start):
                chunks, cursor = self._chunks_of(rows, state), Cursor(*pane, after_pane, start, stop)
                added = list(map(stored_chunk, chunks))
                if not self.chunks.write(epoch, added=added, cursor=cursor, calendar=calendar_of(chunks)):
                    return False
                after_pane, start = pane.number - 1, stop

    def finish(self, job: Job, terms: Iterable[Term], epoch: int) -> None:
        """Once a job's terms are applied, and so tallied: tally the other active terms, and trim the archive.

        Small hops that queue up share one tally, since each would write most of the same terms again.
        """
        self._untallied_bytes += job.size
        is_last = int(self.keys.redis.hget(self.keys["state"], "queued") or 0) <= job.number
        if is_last or self._untallied_bytes > _MOST_UNTALLIED_BYTES:
            self.catch_up([fold(term.text) for term in terms], job.last)
            self.trim(epoch)
            self._untallied_bytes = 0

    def trim(self, epoch: int) -> None:
        """A chunk may go only once the active terms have been counted in it."""
        tallied = int(self.lexicon.redis.hget(self.lexicon.key("meta"), "tallied_serial") or 0)
        trim(self.chunks, epoch, through=tallied, zone=self.zone)

    def clock(self) -> float:
        """The time from which candidates' lives are reckoned."""
        day = clock_day(self.chunks.calendar())
        return datetime.combine(date.fromordinal(day), time(), self.zone).timestamp() if day else -math.inf

    def catch_up(self, tallied: Collection[str] = (), through: int = 0) -> None:
        """Tally the active terms that new text holds, and those that people have made active.

        The keys in `tallied` have been counted up to the pane `through`.
        """
        meta, version = self.lexicon.key("meta"), self.lexicon.version()
        done = [int(value or 0) for value in self.lexicon.redis.hmget(meta, "tallied_serial", "tallied_version")]
        state = self.chunks.state()
        if not state.serial or done == [state.serial, version]:
            return
        after, decided = done[0], []
        try:
            changes = self.lexicon.changes(done[1]) if after else ()
            decided = [fold(change.entry.text) for change in changes if _may_have_activated(change)]
        except VersionGoneError:
            after = 0
        snapshot = self._active.current()
        with current_archive(self.lexicon.store, self.lexicon.channel) as (archive, _):
            keys = archive.terms_after(after, snapshot)
        if (state.pane, state.part) == (through, 0):
            keys.difference_update(tallied)
        ordered, followed, witness = sorted(keys.union(decided)), keys.difference(decided), dict[str, Tally]()
        for start in range(0, len(ordered) or 1, TERMS_AT_ONCE):
            is_last = start + TERMS_AT_ONCE >= len(ordered)
            marks = ["tallied_serial", state.serial, "tallied_version", version] * is_last
            fill = partial(self._tally, ordered[start : start + TERMS_AT_ONCE], followed, witness, marks)
            if (written := self.lexicon.write(fill, replicated=False)) is None:
                return
            witness = written or witness

    def _tally(
        self, keys: list[str], followed: set[str], witness: dict[str, Tally], marks: list[object], turn: Turn
    ) -> dict[str, Tally] | None:
        """Gives a tally that it wrote, as the next turn's witness; None if a failover has undone the last turn."""
        for key, stored in self.lexicon.get(list(witness)).items():
            if not stored.tally or stored.tally.through < witness[key].through:
                return None
        terms, written = self.lexicon.get(keys), {}
        for key, tally in tallies_of(self.lexicon, terms, followed).items():
            if tally and tally != terms[key].tally:
                turn.put(key, terms[key], replace(terms[key], tally=tally))
                written = {key: tally}
        if marks:
            turn.commands["HSET", "meta"] = marks
        return written

    def _chunks_of(self, rows: list[Row], state: ArchiveState) -> list[Chunk]:
        """Without the texts that the archive holds already, among those that it may hold."""
        new = chunks_of([row for row in rows if not row.is_returning], self.zone)
        again = chunks_of([row for row in rows if row.is_returning], self.zone)
        if state.restored_through_day:
            again += (chunk for chunk in new if chunk.day <= state.restored_through_day)
            new = [chunk for chunk in new if chunk.day > state.restored_through_day]
        if not again:
            return new
        with current_archive(self.lexicon.store, self.lexicon.channel) as (archive, _):
            return new + archive.lacking(again)

    def _stretches(self, pane: Pane, start: int) -> Iterator[tuple[int, list[Row]]]:
        """The pane's rows from a batch on, each lot with the number of the batch after it, or 0 at the end."""
        rows: list[Row] = []
        size = 0
        for number, batch in enumerate(islice(read_rows(self.keys, [pane]), start, None), start):
            if size > _CHARACTERS_AT_ONCE:
                yield number, rows
                rows, size = [], 0
            rows += batch
            size += sum([len(row.text) for row in batch])
        yield 0, rows
