"""Committing the results of mining to a channel, one job after another."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime, time
from functools import partial

from shengci.core.memory import release_freed_memory
from shengci.miner.promotion import Findings
from shengci.miner.trends.bulk import clock_day
from shengci.services.archive.chunk_store import ChunkStore
from shengci.services.archive.trimming import trim
from shengci.services.lexicon_store.decisions.aliases import Aliases
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.register.lot_store import LotStore
from shengci.services.register.trimming import trim_lots
from shengci.services.runtime import Runtime
from shengci.services.settings import Channel
from shengci.services.windows.applying import WindowApplier
from shengci.services.windows.archiving import archive_panes
from shengci.services.windows.jobs import Job, JobQueue, PackedPart, Result
from shengci.services.windows.keys import StreamKeys
from shengci.services.windows.naming import judge_names
from shengci.services.windows.pausing import Pause
from shengci.services.windows.registering import fill_from_archive, wanted_lots, without_restored
from shengci.services.windows.stating import note_stated_brands
from shengci.services.windows.tallying import Tallier
from shengci.services.windows.tuning import Tuner

_MOST_UNTALLIED_BYTES = 4 * 10**6


class _OvertakenError(Exception):
    """The channel was paused, or another worker has committed this job."""


class Committer:
    """Any number of workers may commit at once, and any may die: each step is made once, or is safe to repeat.

    Not for two threads.
    """

    def __init__(self, runtime: Runtime, channel: Channel) -> None:
        self.channel, self.metrics, self.zone = channel, runtime.metrics, runtime.settings.zone
        self.keys, self.chunks = StreamKeys(runtime.store, channel.name), ChunkStore(runtime.store, channel)
        self.queue, self.pause = JobQueue(self.keys), Pause(runtime.store, channel.name)
        self.lexicon = Lexicon(runtime.store, channel, before_writing=self._check_not_overtaken)
        self.tallier, self.lots = Tallier(self.lexicon), LotStore(runtime.store, channel)
        self.tuner = Tuner(self.lexicon)
        self._stage = partial(self.metrics.mining_seconds.labels, channel.name)
        self._epoch = self._untallied_bytes = 0
        self._job: Job | None = None

    def commit_ready(self, epoch: int | None = None) -> None:
        """Commit each job whose turn it is. While the channel is paused, only the pause's own `epoch` may."""
        while (job := self.queue.next_to_commit()) and (now := epoch or self.pause.epoch_unless_paused()) is not None:
            with self._working(now, job):
                self._commit(job)
            release_freed_memory(job.size)

    def tidy(self, *, trims: bool) -> None:
        """While no job is pending: count the terms that people added, tune the ranker, and perhaps trim the archive."""
        if (epoch := self.pause.epoch_unless_paused()) is not None:
            with self._working(epoch):
                self.fill_register()
                self.tallier.catch_up(self.chunks.state().serial)
                self.tuner.refresh()
                if trims:
                    self._trim()

    def fill_register(self) -> None:
        """From an older release's archive, while no job is pending. Any thread may call it."""
        if (epoch := self.pause.epoch_unless_paused()) is not None and self.chunks.state().serial:
            fill_from_archive(self.lots, self.chunks, self.zone, epoch)

    def _commit(self, job: Job) -> None:
        if not (result := self.queue.result(job)):
            # It is parked or its terms are applied, unless another worker has just sent it back.
            self._check_not_overtaken()
        # 1. Add the sightings of products to the register. If a preview failed to read some, the window must.
        with self._stage("register").time():
            self._start_register(job, result)
            if result and not self._register(job, result):
                self.queue.mine_again(job)
                return
        # 2. Archive the job's panes, so that its terms can be counted in them.
        with self._stage("archive").time():
            self._archive(through=job.last, packed=result.parts if result else ())
        counted_through: dict[str, int] = {}
        if result:
            with self._stage("apply").time():
                # Before anything of this job is in the lexicon, which the tuning learns from.
                tuning = self.tuner.current()
                # 3. Aliases and names. Writing them twice changes nothing.
                Aliases(self.lexicon).observe(result.aliases)
                note_stated_brands(self.lexicon, result.stated, job.ts)
                judge_names(self.lexicon, job, result)
                # 4. Terms: add the evidence, promote, retract and expire. The last write deletes the result.
                applier = WindowApplier(self.lexicon, self.queue, job, self._expiry_clock(), tuning)
                for action, count in applier.apply(Findings(result.terms, result.implausible)).items():
                    self.metrics.term_changes.labels(self.channel.name, action).inc(count)
                counted_through = applier.counted_through
        with self._stage("tally").time():
            if self._is_tally_due(job):
                # 5. Count the other active terms in the new text.
                serial = self.chunks.state().serial
                self.tallier.catch_up(serial, [key for key, through in counted_through.items() if through >= serial])
                # 6. Only now may old text leave the archive, and then the register.
                self._trim()
        # 7. Let the next job in, and free the panes that no window needs.
        self.queue.retire(job, self._epoch)

    def _start_register(self, job: Job, result: Result | None) -> None:
        """A channel's first job starts it, with all that an older release has mined."""
        while not self.lots.state().revision:
            self._check_not_overtaken()
            is_older = (result and not result.lots) or self.chunks.state().part
            self._archive(through=job.last if is_older else job.first - 1)
            fill_from_archive(self.lots, self.chunks, self.zone, self._epoch)

    def _register(self, job: Job, result: Result) -> bool:
        """False, with nothing stored, if the result lacks some of the job's panes."""
        while wanted := wanted_lots(index := self.lots.index(), job, result.lots):
            added = without_restored(wanted, self.chunks, self.zone)
            # The archive may have dropped a parked job's texts long ago.
            state = {"dropped_texts": 0} if job.retried else {}
            if self.lots.write(
                self._epoch, index.state, added=added, state=state, needs_key=self.queue.result_key(job)
            ):
                break
            self._check_not_overtaken()
        return wanted is not None

    def _archive(self, *, through: int, packed: Sequence[PackedPart] = ()) -> None:
        while not archive_panes(self.chunks, self.keys, self.zone, through=through, epoch=self._epoch, packed=packed):
            self._check_not_overtaken()

    def _expiry_clock(self) -> float:
        day = clock_day(self.chunks.calendar())
        return datetime.combine(date.fromordinal(day), time(), self.zone).timestamp() if day else -math.inf

    def _is_tally_due(self, job: Job) -> bool:
        """Small hops that queue up share one tally, since each would write most of the same terms again."""
        self._untallied_bytes += job.size
        if is_due := self.queue.is_last(job) or self._untallied_bytes > _MOST_UNTALLIED_BYTES:
            self._untallied_bytes = 0
        return is_due

    def _trim(self) -> None:
        if self.lots.state().revision:
            trim(self.chunks, self._epoch, through=self.tallier.tallied_serial(), zone=self.zone)
            trim_lots(self.lots, self._epoch, self.zone)

    @contextmanager
    def _working(self, epoch: int, job: Job | None = None) -> Iterator[None]:
        self._epoch, self._job = epoch, job
        with suppress(_OvertakenError):
            yield

    def _check_not_overtaken(self) -> None:
        # After a failover, too, another job may be next.
        if self.pause.epoch() != self._epoch or (self._job and self._job != self.queue.next_to_commit()):
            raise _OvertakenError
