"""Ingest from Kafka. Redis holds the positions; Kafka's commits follow them, for the sake of lag tools."""

import logging
from typing import Any

from shengci.services.ingest.dead_letters import DeadLetter
from shengci.services.ingest.group_reader import GroupReader
from shengci.services.ingest.inbox import BacklogFullError, Inbox, Span
from shengci.services.ingest.kafka_client import Cluster, Partition
from shengci.services.records.decoder import UnreadableError
from shengci.services.runtime import Runtime
from shengci.services.settings import Channel
from shengci.services.windows.progress import note_ends, redis_time

log = logging.getLogger("shengci")


def _source(partition: Partition) -> str:
    return f"kafka:{partition.name}@{partition.topic_id}"


class KafkaIngest(GroupReader):
    def __init__(self, runtime: Runtime, channel: Channel, cluster: Cluster) -> None:
        super().__init__(runtime, channel, cluster, role="ingest", fetch_bytes=1 << 16)
        self.inbox = Inbox(runtime, channel)

    def has_room(self) -> bool:
        return self.inbox.has_room()

    def take(self, partition: Partition, messages: list[Any], start: int, stop: int) -> bool:
        records, dead, decode = [], [], self.decoder.message
        for message in messages:
            if message.value is None:
                continue
            sent = message.timestamp / 1000 if message.timestamp > 0 else None
            try:
                record = decode(message.value)
            except UnreadableError as error:
                position = f"{partition.name}:{message.offset}"
                dead.append(DeadLetter.of(position, str(error), message.value, is_message=True, ts=sent))
                continue
            if record.ts is None:
                record.ts = sent
            records.append(record)
        totals = {"tombstone": len(messages) - len(records) - len(dead)}
        try:
            stored = self.inbox.advance(Span(_source(partition), start, stop), records, dead=dead, totals=totals)
        except BacklogFullError:
            return False
        if stored:
            self.commit({partition.key: stop}, wait=False)
        return stored

    def survey(self) -> dict[Partition, int]:
        # Positions are read before the offsets, so one beyond the end means a log cut back, not a quick neighbour.
        checked, before = redis_time(self.inbox.keys), self.inbox.positions()
        partitions = self.cluster.survey(self.channel.topics)
        note_ends(self.inbox.keys, {_source(partition): partition.end for partition in partitions}, checked=checked)
        for partition in partitions:
            position = before.get(_source(partition))
            if position is None:
                self._adopt(partition, before)
            elif not partition.begin <= position <= partition.end:
                span = Span(_source(partition), position, max(partition.begin, min(position, partition.end)))
                totals = {"lost": span.stop - position} if span.stop > position else {"reset": 1}
                if self.inbox.advance(span, totals=totals):
                    self.report_gap(partition, position)
        after = self.inbox.positions()
        return {partition: after.get(_source(partition), partition.begin) for partition in partitions}

    def _adopt(self, partition: Partition, positions: dict[str, int]) -> None:
        former = [source for source in positions if source.startswith(f"kafka:{partition.name}@")]
        if former:
            self.inbox.redis.hdel(self.inbox.keys["ends"], *former)
        adopted = self.inbox.advance(Span(_source(partition), None, partition.begin), totals={"reset": len(former[:1])})
        if adopted and former:
            log.error("%s belongs to a new topic of that name; what the old one held unread is gone.", partition.name)
            self.runtime.metrics.source_resets.labels(self.channel.name).inc()
