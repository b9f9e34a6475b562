"""The tag role: each message's entities go to the channel's entities topic, at least once."""

from collections import Counter
from contextlib import suppress
from typing import Any

from kafka import errors

from shengci.lexicon.snapshot import Snapshot
from shengci.recognizer.api import Recognizer
from shengci.services.kafka.client import Cluster, Partition
from shengci.services.kafka.group_reader import GroupReader
from shengci.services.lexicon_store.follower import ServiceFollower
from shengci.services.lexicon_store.lexicon import Lexicon, LexiconLostError
from shengci.services.monitoring.metrics import start_at_zero
from shengci.services.records.decoder import UnreadableError
from shengci.services.runtime import Runtime
from shengci.services.settings import Channel
from shengci.services.store.client import RedisOutageError
from shengci.services.tagging.entities_topic import EntitiesTopic
from shengci.services.tagging.results import Origin, TaggedMessage
from shengci.services.tagging.stated import with_stated_brand

_TEXTS_AT_ONCE = 1000


class KafkaTagger(GroupReader):
    """Needs Redis only to follow the lexicon and to note losses, so it goes on through an outage."""

    def __init__(self, runtime: Runtime, channel: Channel, cluster: Cluster) -> None:
        super().__init__(runtime, channel, cluster, role="tag", fetch_bytes=1)
        self.live = ServiceFollower(Lexicon(runtime.store, channel), Snapshot, metrics=runtime.metrics, role="tag")
        self.live.step()
        self.recognizer = Recognizer.load(*channel.models, lexicon=self.live.copy)
        self.recognizer.tag("生词")
        self.output = EntitiesTopic(runtime, channel, cluster)
        self._uncommitted: dict[tuple[Any, str], range] = {}
        """Offsets whose results `output` has had, so that reading them again does not write them again."""
        self._unstored_losses: Counter[str] = Counter()
        start_at_zero(runtime.metrics.tagged, channel.name, ["tagged", "unreadable", "too_large"])
        self.export_losses()

    def follow(self) -> None:
        self.live.step()
        self.recognizer.lexicon = snapshot = self.live.copy
        self.live.note_trial(snapshot.corrections, self.recognizer.trial())

    def step(self) -> None:
        # Results without the lexicon would never be written again.
        if not self.live.loaded:
            lost = LexiconLostError(self.channel.name)
            raise lost if self.runtime.settings.once else RedisOutageError(str(lost))
        super().step()

    def survey(self) -> dict[Partition, int]:
        committed = self.cluster.committed(self.group)
        partitions = self.cluster.survey(self.channel.topics)
        self.output.prepare()
        self.output.deliver()
        positions = {}
        for partition in partitions:
            position = committed.get(partition.key, partition.begin)
            positions[partition] = partition.nearest(position)
            if positions[partition] != position and self.consumer and partition.key in self.consumer.assignment():
                self.commit({partition.key: positions[partition]}, wait=True)
                self._uncommitted.pop((partition.key, partition.topic_id), None)
                self.report_gap(partition, position)
                self._unstored_losses.update(self.gap_totals(partition, position))
        self._store_losses()
        return positions

    def take(self, partition: Partition, messages: list[Any], start: int, stop: int) -> bool:
        identity = partition.key, partition.topic_id
        if tagged := self._uncommitted.get(identity):
            messages = [message for message in messages if message.offset not in tagged]
        for first in range(0, len(messages), _TEXTS_AT_ONCE):
            self.output.add(self._tag(partition, messages[first : first + _TEXTS_AT_ONCE]))
        self._uncommitted[identity] = range(start, max(stop, tagged.stop) if tagged and stop in tagged else stop)
        self.output.deliver()
        try:
            self.commit({partition.key: stop}, wait=True)
        except (errors.CommitFailedError, errors.RebalanceInProgressError):
            return False
        if self._uncommitted[identity].stop == stop:
            del self._uncommitted[identity]
        return True

    def close(self) -> None:
        super().close()
        self.output.close()

    def _store_losses(self) -> None:
        with suppress(RedisOutageError):
            for total, count in list(self._unstored_losses.items()):
                self.keys.redis.hincrby(self.keys["totals"], total, count)
                del self._unstored_losses[total]
                self.export_losses()

    def _tag(self, partition: Partition, messages: list[Any]) -> list[TaggedMessage]:
        metrics, channel = self.runtime.metrics, self.channel.name
        (topic, number), readable = partition.key, []
        for message in messages:
            try:
                read = self.decoder.keyed_message(message.value, message.key, topic)
            except UnreadableError:
                metrics.tagged.labels(channel, "unreadable").inc()
                continue
            if isinstance(read, list):
                listed = enumerate(record for record in read if not record.is_deleted)
                readable += [(Origin(topic, number, message.offset, row), record) for row, record in listed]
            else:
                readable.append((Origin(topic, number, message.offset), read))
        self.recognizer.lexicon = snapshot = self.live.copy
        version = snapshot.version
        with metrics.tag_seconds.labels(channel).time():
            found = self.recognizer.tag_many([record.text for _, record in readable])
            for place, (_, record) in enumerate(readable):
                if record.brand:
                    found[place] = with_stated_brand(found[place], record.text, record.brand)
        metrics.tagged.labels(channel, "tagged").inc(len(readable))
        for kind, count in Counter(entity.type for entities in found for entity in entities).items():
            metrics.entities.labels(channel, kind).inc(count)
        return [
            TaggedMessage(origin, record.id, record.text, entities, version)
            for (origin, record), entities in zip(readable, found, strict=True)
        ]
