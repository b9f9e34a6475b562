"""Every metric of every role. No label ever holds a term or a text."""

import math
from collections.abc import Mapping, Sequence
from functools import partial

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from shengci.core.trials import Trial

_SECONDS = (0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120)


class Metrics:
    """Counters are a process's own, to be summed. Gauges of stored state repeat in each worker: take the max."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        counter = partial(Counter, namespace="shengci", registry=self.registry)
        gauge = partial(Gauge, namespace="shengci", registry=self.registry)
        histogram = partial(Histogram, namespace="shengci", registry=self.registry, buckets=_SECONDS)

        self.role = gauge("role_up", "1 for each role of this process.", ["role"])
        self.ready = gauge("ready", "1 when this process can reach all that it depends on.")
        self.dependency_errors = counter("dependency_errors", "Failed calls to redis or kafka.", ["dependency"])

        self.messages = counter(
            "messages",
            "Messages ingested: stored, late, dead_letter, tombstone or passed_over.",
            ["channel", "outcome"],
        )
        self.future_timestamps = counter("future_timestamps", "Records dated in the future.", ["channel"])
        self.lost_messages = counter("lost_messages", "Offsets that Kafka deleted unread.", ["channel"])
        self.source_resets = counter("source_resets", "Partitions found recreated or truncated.", ["channel"])
        self.losses = gauge(
            "losses", "The totals in Redis of lost offsets and of resets, over all time.", ["channel", "role", "kind"]
        )
        self.dropped = gauge(
            "dropped", "The totals in Redis of what limits have dropped, over all time.", ["channel", "kind"]
        )
        self.partition_offline = gauge(
            "partition_offline",
            "1 for each Kafka partition that is offline.",
            ["channel", "role", "topic", "partition"],
        )
        self.paused = gauge("ingest_paused", "1 while ingest waits for mining or for memory.", ["channel"])
        self.consumer_lag = gauge("consumer_lag_messages", "Messages that the group has not read.", ["channel", "role"])

        self.watermark_delay = gauge("watermark_delay_seconds", "How far event time is behind.", ["channel"])
        self.source_behind = gauge(
            "source_behind_seconds",
            "For each source whose times keep trailing the clock, by how much.",
            ["channel", "source"],
        )
        self.jobs = gauge("jobs", "Window jobs that are pending or parked.", ["channel", "state"])
        self.backlog = gauge("backlog_bytes", "Text that is stored and not yet mined.", ["channel"])
        self.dead_letters = gauge("dead_letters", "Dead letters kept.", ["channel"])
        self.windows = counter(
            "windows", "Windows: mined, previewed, merged, failed or parked.", ["channel", "outcome"]
        )
        self.window_span = gauge("window_span_seconds", "Time that the last window covered.", ["channel"])
        self.mining_seconds = histogram("mining_seconds", "A job's stages, from load to tally.", ["channel", "stage"])

        self.webhook_posts = counter("webhook_posts", "Digests and surges: sent or failed.", ["channel", "outcome"])

        self.term_changes = counter("term_changes", "Changes to a lexicon, by action.", ["channel", "action"])
        self.lexicon_terms = gauge("lexicon_terms", "Terms in a lexicon, by state.", ["channel", "state"])
        self.products = gauge("products", "Products that a channel knows.", ["channel"])
        self.new_products = gauge(
            "new_products", "Products of the last seven days of text, by what was new in them.", ["channel", "new"]
        )
        self.lexicon_lost = gauge(
            "lexicon_lost", "1 while Redis has lost a lexicon that this process still holds.", ["channel"]
        )
        self.reader_lag = gauge(
            "reader_lag_seconds", "How long a reader has been behind the lexicon's version.", ["channel", "reader"]
        )

        self.held_out_score = gauge(
            "held_out_score",
            "The score on examples held out, before and after learning from people.",
            ["channel", "learner", "stage"],
        )
        self.learned_in_use = gauge(
            "learned_in_use", "1 while what was learned does no worse, and so is used.", ["channel", "learner"]
        )

        self.delivery_stalled = gauge(
            "delivery_stalled_seconds", "How long a delivery to IK has been failing, or waiting for nodes.", ["channel"]
        )
        self.delivery_words = gauge("delivery_words", "Words delivered to IK, or held back.", ["channel", "state"])
        self.reindexed = counter("reindexed_documents", "Documents reindexed for a delivery.", ["channel"])

        self.tagged = counter(
            "tagged_messages",
            "Messages tagged or unreadable; results too_large to write whole.",
            ["channel", "outcome"],
        )
        self.entities = counter("entities", "Entities found, by type.", ["channel", "type"])
        self.tag_seconds = histogram("tag_seconds", "Time to tag one batch.", ["channel"])
        self.http_seconds = histogram("http_request_seconds", "HTTP requests.", ["route", "method", "status"])

    def show_losses(self, channel: str, role: str, totals: Mapping[bytes, bytes]) -> None:
        """From a channel's totals in Redis, which outlive the process that found the loss."""
        for kind in ("lost", "reset"):
            self.losses.labels(channel, role, kind).set(int(totals.get(loss_total(role, kind).encode(), 0)))

    def show_trials(self, channel: str, trials: Mapping[str, Trial]) -> None:
        for learner, trial in trials.items():
            # With nothing to score, a 0 would read as a collapse. NaN leaves a gap in a graph.
            for stage, score in ("before", trial.before), ("after", trial.after):
                self.held_out_score.labels(channel, learner, stage).set(score if trial.held_out else math.nan)
            self.learned_in_use.labels(channel, learner).set(trial.passed if trial.examples else math.nan)


def loss_total(role: str, kind: str) -> str:
    """The field of a channel's totals that counts what a role found `lost` or `reset`."""
    return kind if role == "ingest" else f"{role}_{kind}"


def start_at_zero(counter: Counter, channel: str, values: Sequence[str]) -> None:
    """Prometheus sees no increase in a series that is born above zero."""
    for value in values:
        counter.labels(channel, value)
