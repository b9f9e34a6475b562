"""Committing the results of mining to a channel, one job after another."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from shengci.miner.promotion import Findings
from shengci.services.lexicon_store.decisions.aliases import Aliases
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.runtime import Runtime
from shengci.services.settings import Channel
from shengci.services.windows.applying import WindowApplier
from shengci.services.windows.jobs import Job, JobQueue
from shengci.services.windows.keys import StreamKeys
from shengci.services.windows.pausing import Pause
from shengci.services.windows.tallying import HistoryKeeper


class _OvertakenError(Exception):
    """The channel was paused, or another worker has committed this job."""


class Committer:
    """Any number of workers may commit at once, and any may die: each step is made once, or is safe to repeat.

    Not for two threads.
    """

    def __init__(self, runtime: Runtime, channel: Channel) -> None:
        keys = StreamKeys(runtime.store, channel.name)
        self.channel, self.metrics = channel, runtime.metrics
        self.queue, self.pause = JobQueue(keys), Pause(runtime.store, channel.name)
        self.lexicon = Lexicon(runtime.store, channel, before_writing=self._check_not_overtaken)
        self.history = HistoryKeeper(self.lexicon, keys, runtime.settings.zone)
        self._stage = partial(self.metrics.mining_seconds.labels, channel.name)
        self._epoch = 0
        self._job: Job | None = None

    def commit_ready(self, epoch: int | None = None) -> None:
        """Commit each job whose turn it is. While the channel is paused, only the pause's own `epoch` may."""
        while (job := self.queue.next_to_apply()) and (now := epoch or self.pause.epoch_unless_paused()) is not None:
            with self._working(now, job):
                self._commit(job, now)

    def tidy(self, *, trims: bool) -> None:
        """While no job is pending: tally the terms that people have added, and perhaps trim the archive."""
        if (epoch := self.pause.epoch_unless_paused()) is not None:
            with self._working(epoch):
                self.history.catch_up()
                if trims:
                    self.history.trim(epoch)

    def _commit(self, job: Job, epoch: int) -> None:
        # 1. Archive the job's panes, so that its terms are counted in them.
        with self._stage("archive").time():
            while not self.history.archive(job.last, epoch):
                self._check_not_overtaken()
        result = self.queue.result(job)
        if result is not None:
            with self._stage("apply").time():
                # 2. Aliases and names. Writing them twice changes nothing.
                Aliases(self.lexicon).observe(result.aliases)
                if result.names:
                    self.lexicon.write(lambda _: self.lexicon.names.remember(result.names), replicated=False)
                # 3. Terms. The last of these writes deletes the result, so they are applied once.
                applier = WindowApplier(self.lexicon, self.queue, job, self.history.clock())
                changes = applier.apply(Findings(result.terms, result.implausible))
            for action, count in (changes or {}).items():
                self.metrics.term_changes.labels(self.channel.name, action).inc(count)
        # 4. Count the other active terms in the new text, and only then let old text go.
        with self._stage("tally").time():
            self.history.finish(job, result.terms if result and not job.preview else (), epoch)
        # 5. Let the next job in, and free the panes that no window needs.
        self.queue.retire(job, epoch)

    @contextmanager
    def _working(self, epoch: int, job: Job | None = None) -> Iterator[None]:
        self._epoch, self._job = epoch, job
        with suppress(_OvertakenError):
            yield

    def _check_not_overtaken(self) -> None:
        # After a failover, too, another job may be next.
        if self.pause.epoch() != self._epoch or (self._job and self._job != self.queue.next_to_apply()):
            raise _OvertakenError
