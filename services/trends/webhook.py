"""Posting a channel's digest on its schedule, and surges of its watched words, from any number of workers.

A worker sends only while it holds the lease, and only what Redis does not have as sent. After a failure the lease is
left to run out, which is how every worker backs off.
"""

import hashlib
import logging
from bisect import bisect_left
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple, get_args

import msgspec

from shengci.lexicon.folding import fold
from shengci.miner.products.rows import News, Product, ProductReport
from shengci.miner.trends.periods import dated_span
from shengci.miner.trends.surges import DAY, Surge, surges_of
from shengci.services.archive.chunk_store import ChunkStore
from shengci.services.archive.loading import current_archive
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.monitoring.metrics import start_at_zero
from shengci.services.records.times import format_time
from shengci.services.register.reporting import channel_products
from shengci.services.runtime import Runtime
from shengci.services.settings import Channel
from shengci.services.store.lease import Lease
from shengci.services.trends.new_products import new_products, without_repeats
from shengci.services.trends.posting import TIMEOUT_SECONDS, Message, WebhookError, fits, post
from shengci.services.trends.reporting import channel_report
from shengci.services.trends.rows import Question, Report, Trend
from shengci.services.trends.wording import product_count, say, sections, summary
from shengci.services.windows.keys import FILE_PANES, StreamKeys
from shengci.services.windows.mine_worker import MineRole
from shengci.services.windows.progress import Progress

_LEASE_SECONDS = 6 * TIMEOUT_SECONDS
_LONGEST_BACKOFF = 900
_LAST_ATTEMPTS = 3
_FRESH_SECONDS = 3600
"""A surge whose newest text is older than this is posted with its time, not as that of the last 24 hours."""
_FAILURES, _SLOT, _END, _DIGEST_WORD = "failures", "digest_slot", "digest_end", "digest_word:"

log = logging.getLogger("shengci")

Marks = dict[str, int]
"""What has been sent: the day and the end of the last digest, the rows so far of a digest that takes several
messages, and when each word last surged. Saving a mark of 0 removes it."""


class _Due(NamedTuple):
    message: Message
    marks: Marks


class Webhook:
    def __init__(self, runtime: Runtime, channel: Channel) -> None:
        self.runtime, self.channel, self.zone = runtime, channel, runtime.settings.zone
        self.lexicon, self.keys = Lexicon(runtime.store, channel), StreamKeys(runtime.store, channel.name)
        self.redis, self.chunks = self.keys.redis, ChunkStore(runtime.store, channel)
        prefix = runtime.store.key(channel.name, "webhook:")
        self._marks_key, self._lease = prefix + "sent", Lease(self.redis, prefix, "lease", seconds=_LEASE_SECONDS)
        self._unsaved: Marks = {}
        self._settled: tuple[int, int] | None = None
        start_at_zero(runtime.metrics.webhook_posts, channel.name, ["sent", "failed"])

    def step(self) -> bool:
        """Send what is due. False if something is left for later."""
        self._save()
        progress = Progress.read(self.keys)
        now = datetime.fromtimestamp(progress.now, self.zone)
        state = self.chunks.state().serial, self._slot(now)
        if state == self._settled or not self._has_caught_up(progress, now):
            return True
        if self._lease.is_held():
            return False
        for due_by in (self._surges, self._digest):
            while due := due_by(marks := self._marks(), now):
                if not self._send(due, marks):
                    return False
        self._settled = state
        return True

    def finish(self) -> None:
        """At the end of a single run. What is still unsent goes with the next."""
        for attempt in range(_LAST_ATTEMPTS):
            if self.step() or (attempt < _LAST_ATTEMPTS - 1 and self.runtime.stopping.wait(2**attempt + 0.1)):
                return

    def _has_caught_up(self, progress: Progress, now: datetime) -> bool:
        """While history is being read, the newest text so far is no news. A busy live stream always has jobs."""
        if any(pane.pane_set == FILE_PANES or pane.end < progress.now - DAY for pane in progress.panes):
            return False
        if not progress.pending_jobs:
            return True
        with current_archive(self.runtime.store, self.channel) as (archive, _):
            last = archive.lines[-1]
            return bool(last["dated"] and last["day"] == now.toordinal())

    def _slot(self, now: datetime) -> int:
        """The day when the last digest fell due. Day 1 is a Monday."""
        day = now.toordinal() - (now.time() < self.channel.digest_at)
        return day - (day - 1) % (self.channel.digest_days or 1)

    def _digest(self, marks: Marks, now: datetime) -> _Due | None:
        if not self.channel.digest_days or (slot := self._slot(now)) <= marks.get(_SLOT, 0):
            return None
        with current_archive(self.runtime.store, self.channel) as (archive, _):
            if not (span := dated_span(archive)):
                return None
        # Today is not over, and would count as a thin day.
        end = min(span[1], now.date() - timedelta(1))
        if end.toordinal() <= marks.get(_END, 0):
            return None
        question = Question(days=self.channel.digest_days, end=end)
        report = channel_report(self.lexicon, question, self.zone)
        products = new_products(question, report, partial(channel_products, self.lexicon, zone=self.zone))
        if report.notice and not products.total:
            log.info("No digest of %s yet. %s", self.channel.name, report.notice)
            return None
        rows: dict[str, Product | Trend] = {f"{_DIGEST_WORD}product:{row.key}": row for row in products.products}
        rows |= {_DIGEST_WORD + row.term: row for row in without_repeats(report, products).trends}
        unsent = [mark for mark in rows if marks.get(mark) != slot]
        sent_before = len(rows) - len(unsent)
        name = self._id("digest", (slot, sent_before) if sent_before else slot)

        def first(count: int) -> _Due:
            message = self._digest_message(name, report, products, [rows[mark] for mark in unsent[:count]])
            if count < len(unsent):
                return _Due(message, dict.fromkeys(unsent[:count], slot))
            cleared = {mark: 0 for mark in marks if mark.startswith(_DIGEST_WORD)}
            return _Due(message, cleared | {_SLOT: slot, _END: end.toordinal()})

        return self._most_that_fit(first, len(unsent))

    def _digest_message(
        self, name: str, report: Report, products: ProductReport, rows: list[Product | Trend]
    ) -> Message:
        """Its text lists only these `rows`."""
        language = self.channel.digest_language
        lines, listed = summary(report, products, language), [row for row in rows if isinstance(row, Product)]
        lines += [f"{say(language, 'new products')} ({product_count(products, language)})"] * bool(listed)
        for news in get_args(News):
            if names := [row.name for row in listed if row.new == news]:
                lines.append(f"【{say(language, f'new {news}').capitalize()}】{say(language, 'comma').join(names)}")
        part = msgspec.structs.replace(report, trends=[row for row in rows if isinstance(row, Trend)])
        for title, trends in sections(part, language):
            words = (
                f"{row.term} ({say(language, 'new')} {row.now})"
                if row.trend == "new"
                else f"{row.term} ({row.before}→{row.now})"
                for row in trends
            )
            lines.append(f"【{title}】{say(language, 'comma').join(words)}")
        fields = {"event": "digest", "channel": self.channel.name, "report": report, "products": products}
        return Message(name, say(language, "title", self.channel.name), lines, fields)

    def _surges(self, marks: Marks, now: datetime) -> _Due | None:
        if not self.channel.watch:
            return None
        with current_archive(self.runtime.store, self.channel) as (archive, _partial):
            found = {f"surge:{fold(surge.term)}": surge for surge in surges_of(archive, self.channel.watch)}
        # A surge ends at the channel's newest text. If that is over a day old, it is history and no news.
        earliest = now.timestamp() - DAY
        surges = [(name, surge) for name, surge in found.items() if surge.at >= max(marks.get(name, 0) + DAY, earliest)]
        if not surges:
            return None
        return self._most_that_fit(lambda count: self._surge_message(dict(surges[:count]), marks, now), len(surges))

    def _surge_message(self, surges: dict[str, Surge], marks: Marks, now: datetime) -> _Due:
        language, lines = self.channel.digest_language, list[str]()
        for row in surges.values():
            phrase = "surge" if now.timestamp() - row.at <= _FRESH_SECONDS else "earlier surge"
            end = f"{datetime.fromtimestamp(row.at, self.zone):%Y-%m-%d %H:%M}"
            lines += say(language, phrase, row.term, row.now, row.before, end), f"“{row.example}”"
        listed = [row._asdict() | {"at": format_time(row.at, self.zone)} for row in surges.values()]
        fields = {"event": "surge", "channel": self.channel.name, "surges": listed}
        # By what was last sent, since the counts may move between attempts.
        name = self._id("surge", sorted((name, marks.get(name)) for name in surges))
        message = Message(name, say(language, "surge title", self.channel.name), lines, fields)
        return _Due(message, {name: surge.at for name, surge in surges.items()})

    def _most_that_fit(self, first: Callable[[int], _Due], words: int) -> _Due:
        """The message with as many of the first words as the service takes, and at least one. The rest go next."""
        assert self.channel.webhook
        address, format = self.channel.webhook.get_secret_value(), self.channel.webhook_format
        more = bisect_left(range(2, words + 1), True, key=lambda count: not fits(address, format, first(count).message))
        return first(1 + more)

    def _id(self, event: str, what: object) -> str:
        named = repr((self.runtime.store.prefix, self.channel.name, what))
        return f"{event}-{hashlib.sha256(named.encode()).hexdigest()[:24]}"

    def _marks(self) -> Marks:
        return {name.decode(): int(value) for name, value in self.redis.hgetall(self._marks_key).items()}

    def _send(self, due: _Due, marks: Marks) -> bool:
        channel, outcomes = self.channel, self.runtime.metrics.webhook_posts
        assert channel.webhook
        if not self._lease.take(replicated=True):
            return False
        if self._marks() != marks:
            self._lease.release()
            return False
        # Counted before the attempt, so that nothing is posted while Redis is too full to record it.
        failures = self.redis.hincrby(self._marks_key, _FAILURES)
        try:
            secret = channel.webhook_secret and channel.webhook_secret.get_secret_value()
            post(channel.webhook.get_secret_value(), channel.webhook_format, secret or None, due.message)
        except WebhookError as error:
            backoff = min(2 ** min(failures - 1, 16), _LONGEST_BACKOFF)
            self._lease.take(backoff)
            outcomes.labels(channel.name, "failed").inc()
            log.warning(
                "The webhook of %s failed: %s. It is tried again in %d s or more.", channel.name, error, backoff
            )
            return False
        outcomes.labels(channel.name, "sent").inc()
        self._unsaved = due.marks | {_FAILURES: 0}
        self._save()
        return True

    def _save(self) -> None:
        """Kept until Redis has it, so that an outage just after a post does not repeat the post."""
        if self._unsaved:
            self.redis.run_replicated(
                "HSET", self._marks_key, *(part for pair in self._unsaved.items() for part in pair)
            )
            self.redis.hdel(self._marks_key, *(name for name, value in self._unsaved.items() if not value))
            self._unsaved = {}
            self._lease.release()


class Webhooks:
    """Those of the channels that a mine role serves, which may become more."""

    def __init__(self, runtime: Runtime, role: MineRole) -> None:
        self.runtime, self.role = runtime, role
        self._webhooks: dict[str, Webhook] = {}

    def step(self) -> None:
        for webhook in self._all():
            webhook.step()

    def finish(self) -> None:
        for webhook in self._all():
            webhook.finish()

    def _all(self) -> list[Webhook]:
        for name, miner in self.role.miners.items():
            if miner.channel.webhook and name not in self._webhooks:
                self._webhooks[name] = Webhook(self.runtime, miner.channel)
        return list(self._webhooks.values())
