"""Reading a channel's topics as one member of a consumer group, from positions that someone else keeps."""

import logging
import math
import time
from abc import ABC, abstractmethod
from typing import Any

from kafka import ConsumerRebalanceListener, KafkaConsumer, errors
from kafka.structs import OffsetAndMetadata

from shengci.services.kafka import patches
from shengci.services.kafka.client import TIMEOUT_MS, Cluster, Partition, client_options, kafka_errors
from shengci.services.kafka.offline_partitions import OfflinePartitions
from shengci.services.monitoring.metrics import loss_total
from shengci.services.records.decoder import RecordDecoder
from shengci.services.runtime import KafkaOutageError, Runtime
from shengci.services.settings import Channel
from shengci.services.windows.keys import StreamKeys

_SURVEY_SECONDS = 1.0

log = logging.getLogger("shengci")


class _Membership(ConsumerRebalanceListener):  # type: ignore[misc]
    """Runs on kafka-python's IO thread, so it only pauses new partitions. The main loop then seeks and resumes them."""

    def __init__(self, consumer: Any) -> None:
        self.consumer = consumer
        self.joining = True
        self.generation = 0

    def on_partitions_revoked(self, _: object) -> None:
        self.joining = True
        patches.keep_rejoining(self.consumer)

    def on_partitions_assigned(self, assigned: list[Any]) -> None:
        for key in assigned:
            self.consumer.seek(key, 0)
            self.consumer.pause(key)
        self.generation += 1
        self.joining = False


class GroupReader(ABC):
    """Stored positions are the truth: after any doubt, the consumer is put back on them."""

    def __init__(self, runtime: Runtime, channel: Channel, cluster: Cluster, *, role: str, fetch_bytes: int) -> None:
        self.runtime, self.channel, self.cluster, self.role = runtime, channel, cluster, role
        self.group = f"{runtime.settings.kafka_group}-{role}-{channel.name}"
        self.decoder = RecordDecoder.of(channel, runtime.settings.zone)
        self.keys = StreamKeys(runtime.store, channel.name)
        self.done = False
        """Whether the group has read all that the topics held at the start."""
        self.consumer: Any = None
        self._fetch_bytes = fetch_bytes
        self._partitions: dict[Any, Partition] = {}
        self._first_ends: dict[tuple[Any, str], float] | None = None
        self._offline = OfflinePartitions(runtime, channel, role=role)
        self._positions: dict[Any, int] = {}
        self._positioned_in = 0
        """The generation of the group in which the consumer was last put on the stored positions; 0 if in doubt."""
        self._surveyed = -math.inf
        for counter in (runtime.metrics.lost_messages, runtime.metrics.source_resets):
            counter.labels(channel.name)

    @abstractmethod
    def survey(self) -> dict[Partition, int]:
        """Every partition with its stored position, moved into the range that Kafka still holds."""

    @abstractmethod
    def take(self, partition: Partition, messages: list[Any], start: int, stop: int) -> bool:
        """Deal with the messages from `start` to `stop`, and store `stop`. False to have them read again."""

    def has_room(self) -> bool:
        return True

    def step(self) -> None:
        try:
            with kafka_errors():
                self._step()
        except BaseException as error:
            self._surveyed = -math.inf
            if isinstance(error, KafkaOutageError):
                patches.forget_brokers(self.cluster.admin)
            raise

    def close(self) -> None:
        if self.consumer:
            self.consumer.close(timeout_ms=3000)
            self.consumer = None

    def commit(self, positions: dict[Any, int], *, wait: bool) -> None:
        offsets = {key: OffsetAndMetadata(position, "", -1) for key, position in positions.items()}
        if wait:
            self.consumer.commit(offsets, timeout_ms=TIMEOUT_MS)
        else:
            self.consumer.commit_async(offsets)

    def export_losses(self) -> None:
        totals = self.keys.redis.hgetall(self.keys["totals"])
        self.runtime.metrics.show_losses(self.channel.name, self.role, totals)

    def gap_totals(self, partition: Partition, position: int) -> dict[str, int]:
        """What a gap adds to the channel's totals in Redis."""
        if position < partition.begin:
            return {loss_total(self.role, "lost"): partition.begin - position}
        return {loss_total(self.role, "reset"): 1}

    def report_gap(self, partition: Partition, position: int) -> None:
        """Kafka no longer holds the offset where we stood."""
        if position < partition.begin:
            lost = partition.begin - position
            log.error("%s: Kafka deleted %d offsets before %s read them.", partition.name, lost, self.role)
            self.runtime.metrics.lost_messages.labels(self.channel.name).inc(lost)
        else:
            log.error("%s was cut back from offset %d to %d.", partition.name, position, partition.end)
            self.runtime.metrics.source_resets.labels(self.channel.name).inc()

    def _step(self) -> None:
        if self.consumer is None:
            self._join()
        if self._membership.joining:
            self._finish_joining()
            return
        if self._positioned_in != self._membership.generation or time.monotonic() - self._surveyed > _SURVEY_SECONDS:
            self._seek_to_stored()
            return
        try:
            polled = self.consumer.poll(timeout_ms=200)
        except (errors.OffsetOutOfRangeError, errors.LogTruncationError):
            self._positioned_in = 0
            return
        if self._membership.joining or self._positioned_in != self._membership.generation:
            return
        # Kafka's fetches name a topic, not its id: these might be from a new topic of the same name.
        if polled and self._recreated(self.cluster.topic_ids(self.channel.topics)):
            return
        for key, start in self._positions.items():
            # The position also moves past transaction markers, which bring no message.
            # Any timeout here would be spent waiting for the leader of a partition that is offline.
            stop = self.consumer.position(key, timeout_ms=0)
            if stop == start:
                continue
            if stop is None or not self.take(self._partitions[key], polled.get(key, []), start, stop):
                self._positioned_in = 0
                return
            self._positions[key] = stop

    def _join(self) -> None:
        self._survey()
        session_ms = round(self.runtime.settings.kafka_session_timeout * 1000)
        self.consumer = KafkaConsumer(
            **client_options(self.runtime.settings),
            group_id=self.group,
            enable_auto_commit=False,
            auto_offset_reset="none",
            isolation_level="read_committed",
            allow_auto_create_topics=False,
            metrics_enabled=False,
            max_poll_records=20_000,
            fetch_min_bytes=self._fetch_bytes,
            fetch_max_bytes=16 << 20,
            fetch_max_wait_ms=200,
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=min(session_ms // 4, 1000),
        )
        patches.mend_fetching(self.consumer)
        self._membership, self._positioned_in = _Membership(self.consumer), 0
        self.consumer.subscribe(self.channel.topics, listener=self._membership)

    def _finish_joining(self) -> None:
        # A join that ends between two polls is thrown away and repeated, so nothing comes between these.
        deadline = time.monotonic() + self.runtime.settings.kafka_session_timeout + TIMEOUT_MS / 1000
        while self._membership.joining and not self.runtime.stopping.is_set():
            self.consumer.poll(timeout_ms=300)
            if self._membership.joining and time.monotonic() > deadline:
                # This consumer would wait five minutes for a coordinator that has fallen silent.
                self.close()
                raise errors.KafkaTimeoutError(f"joining the group {self.group}")

    def _survey(self) -> dict[Any, int]:
        positions = self.survey()
        self._recreated({partition.key: partition.topic_id for partition in positions})
        self._partitions = {partition.key: partition for partition in positions}
        self._offline.note([partition.key for partition in positions if not partition.is_online])
        unread = self._unread(positions)
        self.done = not unread
        if unread and not any(partition.is_online for partition in unread):
            self._offline.end_single_run()
        lag = sum(max(partition.end - position, 0) for partition, position in positions.items())
        self.runtime.metrics.consumer_lag.labels(self.channel.name, self.role).set(lag)
        return {partition.key: position for partition, position in positions.items()}

    def _unread(self, positions: dict[Partition, int]) -> list[Partition]:
        """The partitions that may still hold some of what they held at the start, or when first seen online."""
        if self._first_ends is None:
            self._first_ends = {(partition.key, partition.topic_id): math.inf for partition in positions}
        unread = []
        for partition, position in positions.items():
            identity = partition.key, partition.topic_id
            if partition.is_online and identity in self._first_ends:
                self._first_ends[identity] = min(self._first_ends[identity], partition.end)
            if position < self._first_ends.get(identity, 0):
                unread.append(partition)
        return unread

    def _recreated(self, topic_ids: dict[Any, str]) -> bool:
        """If so, start afresh: the consumer may hold messages of the old topic."""
        if changed := any(topic_ids.get(key) != known.topic_id for key, known in self._partitions.items()):
            self.close()
        return changed

    def _seek_to_stored(self) -> None:
        in_doubt = self._positioned_in != self._membership.generation or self._surveyed == -math.inf
        stored = self._survey()
        if self.consumer is None:
            return
        assigned = self.consumer.assignment() & stored.keys()
        online = {key for key in assigned if self._partitions[key].is_online}
        for key in assigned:
            if in_doubt or stored[key] != self._positions.get(key):
                self.consumer.seek(key, stored[key])
        self._positions = {key: stored[key] for key in online}
        self.consumer.pause(*assigned - online)
        (self.consumer.resume if self.has_room() else self.consumer.pause)(*online)
        self._positioned_in, self._surveyed = self._membership.generation, time.monotonic()
