"""Writing results to a channel's entities topic, whatever its size limit and whichever partitions are online."""

import logging
import math
import time
import zlib
from collections import defaultdict
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
from kafka import KafkaProducer, TopicPartition, errors

from shengci.core.errors import ShengciError
from shengci.services.kafka.client import TIMEOUT_MS, Cluster, client_options
from shengci.services.kafka.offline_partitions import OfflinePartitions
from shengci.services.kafka.patches import send_batch
from shengci.services.runtime import KafkaOutageError, Runtime
from shengci.services.settings import Channel
from shengci.services.tagging.results import KeyValue, TaggedMessage, fitted, size_of

_MAX_REQUEST_BYTES = 1 << 20
_MAX_BATCH_BYTES = 1 << 18
_FRAMING_BYTES = 100
"""A batch's header and one record's, which count towards a topic's limit."""

_DELIVERY_MS = TIMEOUT_MS + 2000
_LIMIT_SECONDS = 5.0
_AVOID_SECONDS = 60.0
_TOO_LARGE = (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError)

log = logging.getLogger("shengci")


class _Write(msgspec.Struct, gc=False):
    """One part on its way. A result's other parts wait for the first, so that a refusal leaves no half of a form."""

    result: TaggedMessage
    part: KeyValue | None = None
    """None for the first part, which is made anew for each attempt."""


class _Fitted(msgspec.Struct, gc=False):
    write: _Write
    parts: list[KeyValue]
    """The first of them is sent."""
    reduced: bool


class _SentBatch(NamedTuple):
    partition: int
    writes: list[_Fitted]
    future: Any


class EntitiesTopic:
    """Keeps each result until Kafka has acknowledged it, and sends again only what it has not."""

    def __init__(self, runtime: Runtime, channel: Channel, cluster: Cluster) -> None:
        self.runtime, self.channel, self.cluster, self.name = runtime, channel, cluster, channel.entities_topic
        self._offline = OfflinePartitions(runtime, channel, role="tag")
        self._routes: list[int] = []
        """For each partition, itself, or a stand-in while it cannot be written to. A key's CRC-32 picks one."""
        self._producer: Any = None
        self._unsent: list[_Write] = []
        self._topic_id: str | None = None
        self._failed_at: dict[int, float] = {}
        self._limit_read = -math.inf
        self._room = self._batch_bytes = 0
        """The most bytes for one message, and for a batch of several. A refusal lowers them until the next reading."""

    def prepare(self) -> None:
        """Make the topic if it is missing, and find out what it takes now."""
        leaders = self.cluster.ensure_topic(self.name, like=self.channel.topics)
        topic_id = next(iter(leaders.values())).topic_id
        if topic_id != self._topic_id:
            if self._topic_id:
                log.warning("%s was deleted, with the results it held. Writing goes on in a new one.", self.name)
            self.close()
            self._topic_id, self._failed_at, self._limit_read = topic_id, {}, -math.inf
        now = time.monotonic()
        if now - self._limit_read > _LIMIT_SECONDS:
            self._read_limit()
        self._offline.note([key for key, leader in leaders.items() if not leader.is_online])
        online = sorted(key.partition for key, leader in leaders.items() if leader.is_online)
        if not online:
            self._offline.end_single_run()
            raise KafkaOutageError(f"every partition of {self.name} is offline")
        sound = [index for index in online if now - self._failed_at.get(index, -math.inf) > _AVOID_SECONDS]
        usable = sound or online
        self._routes = [index if index in usable else usable[index % len(usable)] for index in range(len(leaders))]

    def add(self, results: list[TaggedMessage]) -> None:
        self._unsent += map(_Write, results)

    def deliver(self) -> None:
        """Returns once all that was added is in the topic. After an error, `prepare` and call it again."""
        while self._unsent:
            self._attempt()

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer:
            with suppress(errors.KafkaError):
                producer.close(timeout=3)

    def _read_limit(self) -> None:
        limit = min(self.cluster.max_message_bytes(self.name) or _MAX_REQUEST_BYTES, _MAX_REQUEST_BYTES)
        self._limit_read = time.monotonic()
        self._room, self._batch_bytes = limit - _FRAMING_BYTES, min(limit, _MAX_BATCH_BYTES)

    def _connect(self) -> Any:
        # An idempotent producer is dead for good after one refusal. This one has no state to lose, and one
        # request at a time keeps the order, except for a batch that `_attempt` has to send again.
        return KafkaProducer(
            **client_options(self.runtime.settings),
            enable_idempotence=False,
            acks="all",
            max_in_flight_requests_per_connection=1,
            allow_auto_create_topics=False,
            max_request_size=_MAX_REQUEST_BYTES,
            max_block_ms=TIMEOUT_MS,
            request_timeout_ms=TIMEOUT_MS,
            delivery_timeout_ms=_DELIVERY_MS,
            metrics_enabled=False,
        )

    def _attempt(self) -> None:
        """Send all that is unsent, and keep what did not arrive."""
        room, failure = self._room, None
        batches = self._send(room)
        self._await([batch.future for batch in batches])
        again: list[_Write] = []
        refused: dict[str, _Write] = {}
        for partition, sent, future in batches:
            if future.succeeded():
                again += (_Write(each.write.result, part) for each in sent for part in each.parts[1:])
                self._report_reduced([each.write.result for each in sent if each.reduced])
            elif not isinstance(future.exception, _TOO_LARGE):
                again += (each.write for each in sent)
                self._failed_at[partition] = time.monotonic()
                failure = future.exception or errors.KafkaTimeoutError(f"writing to {self.name}")
            elif len(sent) > 1:
                again += (each.write for each in sent)
                self._batch_bytes = min(self._batch_bytes, sum(size_of(each.parts[0]) for each in sent) // 2)
            else:
                write, size = sent[0].write, size_of(sent[0].parts[0])
                refused[str(write.result.source)] = _Write(write.result)
                self._room, self._limit_read = min(self._room, size - 1), -math.inf
                if size > room and not write.part:
                    failure = self._no_room(write.result)
        self._unsent = [*refused.values(), *(write for write in again if str(write.result.source) not in refused)]
        if failure:
            raise failure

    def _send(self, room: int) -> list[_SentBatch]:
        self._producer = self._producer or self._connect()
        self._producer.partitions_for(self.name)
        routed: defaultdict[int, list[_Fitted]] = defaultdict(list)
        for write in self._unsent:
            parts, reduced = ([write.part], False) if write.part else fitted(write.result, room)
            routed[self._routes[zlib.crc32(parts[0][0]) % len(self._routes)]].append(_Fitted(write, parts, reduced))
        batches = []
        for partition, writes in routed.items():
            records, start, key = [each.parts[0] for each in writes], 0, TopicPartition(self.name, partition)
            while start < len(records):
                stop, future = send_batch(self._producer, key, records, start, self._batch_bytes)
                batches.append(_SentBatch(partition, writes[start:stop], future))
                start = stop
        return batches

    def _await(self, futures: list[Any]) -> None:
        deadline = time.monotonic() + 2 * _DELIVERY_MS / 1000
        while not all(future.is_done for future in futures):
            if time.monotonic() > deadline:
                self.close()
                return
            with suppress(errors.KafkaError):
                self._producer.flush(timeout=1)

    def _report_reduced(self, results: list[TaggedMessage]) -> None:
        if results:
            message = "Results too large for %s were reduced to fit: %d, the first for %s."
            log.warning(message, self.name, len(results), results[0].source)
            self.runtime.metrics.tagged.labels(self.channel.name, "too_large").inc(len(results))

    def _no_room(self, result: TaggedMessage) -> Exception:
        cause = f"{self.name} refuses even the smallest form of the result for {result.source}"
        kind = ShengciError if self.runtime.settings.once else KafkaOutageError
        return kind(f"{cause}: raise its max.message.bytes.")
