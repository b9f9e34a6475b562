"""The tag role: each message's entities go to the channel's entities topic, at least once."""

import logging
from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec
from kafka import KafkaProducer, errors

from shengci.lexicon.snapshot import Snapshot
from shengci.recognizer.api import Recognizer
from shengci.recognizer.entities import Entity
from shengci.services.ingest.group_reader import GroupReader
from shengci.services.ingest.kafka_client import Cluster, Partition, client_options
from shengci.services.lexicon_store.follower import ServiceFollower
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.monitoring.metrics import start_at_zero
from shengci.services.records.decoder import Record, UnreadableError
from shengci.services.runtime import Runtime
from shengci.services.settings import Channel

# Together these keep a result under a broker's default limit of 1 MB.
MAX_ECHOED_CHARACTERS = 50_000
MAX_ENTITIES = 4000

_TEXTS_AT_ONCE = 1000

log = logging.getLogger("shengci")


class Origin(msgspec.Struct):
    topic: str
    partition: int
    offset: int


class Tagged(msgspec.Struct):
    source: Origin
    id: str | None
    text: str | None
    entities: list[Entity]
    lexicon_version: int
    part: int
    parts: int


def results(message: Any, record: Record, entities: list[Entity], version: int) -> Iterator[tuple[bytes, bytes]]:
    """Keys and values. The key is the same however often the message is tagged."""
    origin = Origin(message.topic, message.partition, message.offset)
    text = record.text if len(record.text) <= MAX_ECHOED_CHARACTERS else None
    starts = range(0, len(entities) or 1, MAX_ENTITIES)
    for part, start in enumerate(starts):
        key = f"{origin.topic}:{origin.partition}:{origin.offset}" + (f":{part}" if part else "")
        tagged = Tagged(origin, record.id, text, entities[start : start + MAX_ENTITIES], version, part, len(starts))
        yield key.encode(), msgspec.json.encode(tagged)


class KafkaTagger(GroupReader):
    """Needs Redis only to follow the lexicon, so it goes on through an outage with the terms it has."""

    def __init__(self, runtime: Runtime, channel: Channel, cluster: Cluster) -> None:
        super().__init__(runtime, channel, cluster, role="tag", fetch_bytes=1)
        self.live = ServiceFollower(Lexicon(runtime.store, channel), Snapshot, metrics=runtime.metrics, role="tag")
        self.live.step()
        self.recognizer = Recognizer.load(*channel.models, lexicon=self.live.replica)
        self.recognizer.tag("生词")
        self.producer: Any = None
        start_at_zero(runtime.metrics.tagged, channel.name, ["tagged", "unreadable", "too_large"])

    def survey(self) -> dict[Partition, int]:
        committed = self.cluster.committed(self.group)
        partitions = self.cluster.survey(self.channel.topics)
        if self.producer is None:
            self.cluster.ensure_topic(self.channel.entities_topic, len(partitions))
            self.producer = KafkaProducer(
                **client_options(self.runtime.settings), linger_ms=50, batch_size=1 << 18, metrics_enabled=False
            )
        standing = {}
        for partition in partitions:
            position = committed.get(partition.key, partition.begin)
            standing[partition] = max(partition.begin, min(position, partition.end))
            if standing[partition] != position and self.consumer and partition.key in self.consumer.assignment():
                self.commit({partition.key: standing[partition]}, wait=True)
                self.report_gap(partition, position)
        return standing

    def take(self, partition: Partition, messages: list[Any], start: int, stop: int) -> bool:
        sent = []
        for first in range(0, len(messages), _TEXTS_AT_ONCE):
            sent += self._tag_and_send(messages[first : first + _TEXTS_AT_ONCE])
        self.producer.flush(timeout=30)
        for future in sent:
            if isinstance(future.exception, errors.MessageSizeTooLargeError):
                self._too_large(partition.name)
            elif not future.succeeded():
                raise future.exception or errors.KafkaTimeoutError("writing entities")
        try:
            self.commit({partition.key: stop}, wait=True)
        except (errors.CommitFailedError, errors.RebalanceInProgressError):
            return False
        return True

    def close(self) -> None:
        super().close()
        if self.producer:
            self.producer.close(timeout=3)
            self.producer = None

    def _tag_and_send(self, messages: list[Any]) -> list[Any]:
        metrics, channel = self.runtime.metrics, self.channel.name
        readable = []
        for message in messages:
            try:
                if message.value is not None:
                    readable.append((message, self.decoder.message(message.value)))
            except UnreadableError:
                metrics.tagged.labels(channel, "unreadable").inc()
        self.recognizer.lexicon = snapshot = self.live.replica
        version = snapshot.version
        with metrics.tag_seconds.labels(channel).time():
            found = self.recognizer.tag_many([record.text for _, record in readable])
        sent = []
        for (message, record), entities in zip(readable, found, strict=True):
            for key, value in results(message, record, entities, version):
                try:
                    sent.append(self.producer.send(self.channel.entities_topic, value, key=key))
                except errors.MessageSizeTooLargeError:
                    self._too_large(key.decode())
        metrics.tagged.labels(channel, "tagged").inc(len(readable))
        for kind, count in Counter(entity.type for entities in found for entity in entities).items():
            metrics.entities.labels(channel, kind).inc(count)
        return sent

    def _too_large(self, position: str) -> None:
        log.error("A result for %s is too large for %s, and is left out.", position, self.channel.entities_topic)
        self.runtime.metrics.tagged.labels(self.channel.name, "too_large").inc()
