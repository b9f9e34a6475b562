"""The mine role: close windows, mine their jobs, and apply the results to the lexicon in order."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial
from queue import Empty, Full, Queue

import redis

from shengci.alias_discovery import find_aliases
from shengci.discovery import discover_in_window, usage_in
from shengci.miner.pipeline import prepared_texts
from shengci.miner.promotion import Findings
from shengci.miner.rows import Row
from shengci.miner.settings import Corpus, Keep, MiningSettings
from shengci.miner.texts import Texts
from shengci.services.files.reader import read_dictionary
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.monitoring.metrics import start_at_zero
from shengci.services.register.counting import ProductCounter
from shengci.services.register.lots import lots_of_rows
from shengci.services.runtime import Runtime
from shengci.services.settings import Channel
from shengci.services.store.client import RedisOutageError
from shengci.services.windows.archiving import packed_parts
from shengci.services.windows.closing import sources_behind
from shengci.services.windows.committing import Committer
from shengci.services.windows.job_panes import select_panes
from shengci.services.windows.jobs import Job, JobQueue, Result
from shengci.services.windows.keys import LIVE_PANE_SETS
from shengci.services.windows.panes import PaneRows, read_panes, sealed_panes, window_corpus
from shengci.services.windows.progress import Progress
from shengci.services.windows.registering import read_lots
from shengci.services.windows.sealing import Sealer
from shengci.services.windows.stating import read_stated_brands

_IDLE_TALLY_SECONDS, _IDLE_TRIM_SECONDS, _POLL_SECONDS = 1.0, 600.0, 0.05
_WARM_UP = Corpus([f"{before}云栖鹿{after}" for before in ("新款", "正品", "我买了") for after in ("面膜", "好用", "")])

log = logging.getLogger("shengci")


def mining_settings(channel: Channel, threads: int | None) -> MiningSettings:
    return MiningSettings(
        algorithm=channel.algorithm,
        min_support=channel.min_support,
        counting=channel.counting,
        threshold=channel.threshold,
        ranker=channel.ranker,
        known=[entry.text for path in channel.known for entry in read_dictionary(path)],
        threads=threads,
    )


def _not_previewed(read: PaneRows, job: Job) -> PaneRows:
    """Those of the job's fresh panes that no preview has covered."""
    return {pane: rows for pane, rows in read.items() if pane.number >= job.first and pane.number > job.previewed}


class ChannelMiner:
    def __init__(self, runtime: Runtime, channel: Channel) -> None:
        self.settings, self.metrics, self.channel = runtime.settings, runtime.metrics, channel
        self.sealer = Sealer(runtime, channel)
        self.queue = JobQueue(self.sealer.keys)
        self.lexicon = Lexicon(runtime.store, channel)
        self.committer = Committer(runtime, channel)
        self.products = ProductCounter(self.lexicon, self.settings.zone)
        self._stage = partial(self.metrics.mining_seconds.labels, channel.name)
        self._tally_due = self._trim_due = 0.0
        self.mining = mining_settings(channel, self.settings.threads)
        self._behind: set[str] = set()
        start_at_zero(self.metrics.windows, channel.name, ["mined", "previewed", "merged", "failed", "parked"])
        start_at_zero(self.metrics.term_changes, channel.name, ["promoted", "retracted"])

    def warm_up(self) -> None:
        """Load kernels and models now, so that a bad file stops the start and parks no job."""
        texts = prepared_texts(_WARM_UP, self.mining)
        usage_in(texts, self._discover(texts).terms, self.channel.models)
        lots_of_rows([Row(None, text) for text in _WARM_UP.texts], 0, 0, self.channel, self.settings.zone)

    def count_products(self) -> None:
        counts = self.products.counts(may_lag=True)
        self.metrics.products.labels(self.channel.name).set(counts.pop("known"))
        for news, count in counts.items():
            self.metrics.new_products.labels(self.channel.name, news).set(count)

    def watch(self) -> None:
        """Close the windows that are due, and report where the channel stands."""
        progress, name = self.sealer.seal_due(), self.channel.name
        live = [pane for pane in progress.panes if pane.pane_set in LIVE_PANE_SETS]
        self.metrics.watermark_delay.labels(name).set(max(progress.now - live[0].end, 0) if live else 0)
        self._report_behind(sources_behind(progress, self.channel))
        self.metrics.jobs.labels(name, "pending").set(progress.pending_jobs)
        self.metrics.jobs.labels(name, "parked").set(progress.parked_jobs)
        self.metrics.backlog.labels(name).set(progress.backlog)
        self.metrics.dead_letters.labels(name).set(progress.dead_letters)
        # A single run that found a loss was gone before it could be scraped.
        totals = self.queue.redis.hgetall(self.queue.keys["totals"])
        for role in ("ingest", "tag"):
            self.metrics.show_losses(name, role, totals)
        for state, size in self.lexicon.sizes().items():
            self.metrics.lexicon_terms.labels(name, state).set(size)

    def mine_next(self) -> bool:
        """False if there was no job."""
        if taken := self.queue.take(self.settings.job_timeout):
            self._attempt(*taken)
        return taken is not None

    def commit_ready(self) -> None:
        self.committer.commit_ready()
        if (now := time.monotonic()) > self._tally_due:
            self._tally_due = now + _IDLE_TALLY_SECONDS
            if not Progress.read(self.queue.keys).pending_jobs:
                # Undated text grows old by the calendar, also while nothing is read.
                self.committer.tidy(trims=(trims := now > self._trim_due))
                self._trim_due = now + _IDLE_TRIM_SECONDS if trims else self._trim_due

    def mine(self, job: Job) -> Result:
        """It writes nothing to Redis, but notes in the job which panes no later window needs."""
        keys = self.queue.keys
        fresh, context, unneeded = select_panes(sealed_panes(keys, job.last), job, self.channel)
        job.unneeded = [pane.number for pane in unneeded]
        with self._stage("load").time():
            read = read_panes(keys, [*context, *fresh])
            corpus = window_corpus(read, context, fresh)
            texts = prepared_texts(corpus, self.mining)
        result = self._first_reading(job, _not_previewed(read, job))
        del read
        if not job.preview:
            with self._stage("aliases").time():
                result.aliases = find_aliases(corpus.texts[corpus.fresh_from :], self.channel.models)
        # Rows and strings take several times the memory of their text, so they are freed before it is mined.
        del corpus
        if job.preview:
            with self._stage("preview").time():
                result.terms = self._discover(texts, "promoted").terms
            return result
        oldest_end = min([job.through, *(pane.end for pane in (*context, *fresh))])
        self.metrics.window_span.labels(self.channel.name).set(job.through - oldest_end + self.channel.hop)
        with self._stage("mine").time():
            result.terms, result.implausible = self._discover(texts)
        with self._stage("names").time():
            result.usage = usage_in(texts, result.terms, self.channel.models)
        return result

    def _first_reading(self, job: Job, read: PaneRows) -> Result:
        """What only the first job that covers a pane does with its rows."""
        zone = self.settings.zone
        with self._stage("products").time():
            lots, stated = read_lots(self.committer.lots, job, read, zone), read_stated_brands(read)
        with self._stage("pack").time():
            parts = [part for pane, batches in read.items() for part in packed_parts(pane, batches, zone)]
        return Result(lots=lots, stated=stated, parts=parts)

    def _report_behind(self, behind: dict[str, float]) -> None:
        for source in self._behind - behind.keys():
            self.metrics.source_behind.remove(self.channel.name, source)
        for source, seconds in behind.items():
            self.metrics.source_behind.labels(self.channel.name, source).set(seconds)
            if source not in self._behind:
                log.warning(
                    "%s keeps sending times that are %s behind, so its records count as late: "
                    "check its clock, `zone` and `ts_field`.",
                    source,
                    timedelta(seconds=round(seconds)),
                )
        self._behind = set(behind)

    def _discover(self, texts: Texts, keep: Keep = "plausible") -> Findings:
        return discover_in_window(texts, self.mining, models=self.channel.models, keep=keep)

    def _attempt(self, job: Job, attempt: int) -> None:
        if attempt > self.settings.job_attempts:
            self._park(job, "its workers kept dying, perhaps for lack of memory")
            return
        try:
            with self._holding(job):
                result = self.mine(job)
        except RedisOutageError:
            raise
        except Exception as error:
            log.exception("Window %d of %s failed on attempt %d", job.number, self.channel.name, attempt)
            self._count("failed")
            if attempt == self.settings.job_attempts:
                self._park(job, f"{type(error).__name__}: {error}")
            else:
                self.queue.hold(job, idle=2 * self.settings.job_timeout)
        else:
            if self.queue.finish(job, result):
                self._count("previewed" if job.preview else "mined")

    def _park(self, job: Job, failure: str) -> None:
        if job.preview:
            # Nothing is lost, since a window will mine the same panes.
            self.queue.finish(job)
            return
        job.failure = failure[:1000].encode(errors="replace").decode()
        if self.queue.finish(job):
            log.error("Window %d of %s is parked: %s. See `shengci jobs`.", job.number, self.channel.name, failure)
            self._count("parked")

    def _count(self, outcome: str) -> None:
        self.metrics.windows.labels(self.channel.name, outcome).inc()

    @contextmanager
    def _holding(self, job: Job) -> Iterator[None]:
        finished = threading.Event()

        def beat() -> None:
            while not finished.wait(self.settings.job_timeout / 4):
                with suppress(redis.RedisError):
                    self.queue.hold(job)

        threading.Thread(target=beat, daemon=True).start()
        try:
            yield
        finally:
            finished.set()


class MineRole:
    """Serves every channel in the store; with `--once`, only those of its own input."""

    def __init__(self, runtime: Runtime, channels: list[Channel]) -> None:
        self.runtime = runtime
        self.miners = {channel.name: ChannelMiner(runtime, channel) for channel in channels}
        self._mined: Queue[None] = Queue(1)
        """Wakes the thread that applies, and keeps mining from piling up results ahead of it."""

    def watch(self) -> None:
        if not self.runtime.settings.once:
            for name in set(self.runtime.store.channels()) - self.miners.keys():
                # A new dict, since the other threads may be walking the old one.
                self.miners = self.miners | {name: ChannelMiner(self.runtime, self.runtime.settings.for_channel(name))}
        for miner in self.miners.values():
            miner.watch()

    def mine(self) -> None:
        if not sum(miner.mine_next() for miner in self.miners.values()):
            self.runtime.stopping.wait(_POLL_SECONDS)
            return
        while not self.runtime.stopping.is_set():
            with suppress(Full):
                self._mined.put(None, timeout=_POLL_SECONDS)
                return

    def count_products(self) -> None:
        # The other threads report an outage, and a Redis too full for the counts still lets mining go on.
        with suppress(RedisOutageError):
            for miner in self.miners.values():
                miner.count_products()

    def finish(self) -> None:
        """A single run has mined all its input, and leaves the counts that `status` shows."""
        with suppress(RedisOutageError):
            for miner in self.miners.values():
                miner.committer.fill_register()
                miner.products.counts()

    def apply(self) -> None:
        """In a thread of its own: it mostly waits for Redis or runs Python, while mining's kernels use the cores."""
        with suppress(Empty):
            self._mined.get(timeout=_POLL_SECONDS)
        for miner in self.miners.values():
            miner.commit_ready()
