"""Ingest from Kafka. Redis holds the positions; Kafka's commits follow them, for the sake of lag tools."""

import logging
from typing import Any

from shengci.services.ingest.dead_letters import DeadLetter
from shengci.services.ingest.inbox import BacklogFullError, Inbox, PositionRange
from shengci.services.ingest.kafka_sources import former_sources, source_of
from shengci.services.kafka.client import Cluster, Partition
from shengci.services.kafka.group_reader import GroupReader
from shengci.services.records.decoder import Record, UnreadableError
from shengci.services.records.times import is_unset
from shengci.services.runtime import Runtime
from shengci.services.settings import Channel
from shengci.services.windows.progress import note_ends, redis_time

log = logging.getLogger("shengci")


def _sent_at(message: Any) -> float | None:
    seconds = (message.timestamp or 0) / 1000
    return None if is_unset(seconds) else seconds


def _dated(record: Record, sent_at: float | None) -> Record:
    """A flattened change may have no time but Kafka's."""
    if record.change and record.change.at is None:
        record.change.at = sent_at
    record.ts = record.ts or sent_at
    return record


class KafkaIngest(GroupReader):
    def __init__(self, runtime: Runtime, channel: Channel, cluster: Cluster) -> None:
        super().__init__(runtime, channel, cluster, role="ingest", fetch_bytes=1 << 16)
        self.inbox = Inbox(runtime, channel)
        self._offline_since: dict[str, float] = {}
        self._sources: dict[Any, str] = {}

    def has_room(self) -> bool:
        return self.inbox.has_room()

    def take(self, partition: Partition, messages: list[Any], start: int, stop: int) -> bool:
        records, dead, topic = list[Record](), [], partition.key.topic
        decode, decode_keyed = self.decoder.message, self.decoder.keyed_message
        totals = {"tombstone": 0, "passed_over": 0}
        for message in messages:
            try:
                value, key = message.value, message.key
                read = decode(value) if value and not key else decode_keyed(value, key, topic)
            except UnreadableError as error:
                position = f"{partition.name}:{message.offset}"
                dead.append(DeadLetter.of(position, str(error), value, is_message=True, ts=_sent_at(message)))
                continue
            if isinstance(read, list):
                totals["tombstone" if value is None else "passed_over"] += value is None or not read
                records += (_dated(record, _sent_at(message)) for record in read)
                continue
            if read.ts is None:
                read.ts = _sent_at(message)
            records.append(read)
        try:
            stored = self.inbox.advance(
                PositionRange(self._source(partition), start, stop), records, dead=dead, totals=totals
            )
        except BacklogFullError:
            return False
        if stored:
            self.commit({partition.key: stop}, wait=False)
        return stored

    def survey(self) -> dict[Partition, int]:
        # Positions are read before the offsets, so one beyond the end means a log cut back, not a quick neighbour.
        checked, before = redis_time(self.keys), self.inbox.positions()
        partitions = self.cluster.survey(self.channel.topics)
        self._sources = {partition.key: source_of(partition, before, self.keys) for partition in partitions}
        online = [partition for partition in partitions if partition.is_online]
        self._hold_windows([partition for partition in partitions if not partition.is_online], before, checked)
        if online:
            note_ends(self.keys, {self._source(partition): partition.end for partition in online}, checked=checked)
        for partition in online:
            position = before.get(self._source(partition))
            if position is None:
                self._adopt(partition, before)
            elif (nearest := partition.nearest(position)) != position:
                gap = PositionRange(self._source(partition), position, nearest)
                if self.inbox.advance(gap, totals=self.gap_totals(partition, position)):
                    self.report_gap(partition, position)
        self.export_losses()
        after = self.inbox.positions()
        return {partition: after.get(self._source(partition), partition.begin) for partition in partitions}

    def _source(self, partition: Partition) -> str:
        return self._sources[partition.key]

    def _hold_windows(self, offline: list[Partition], positions: dict[str, int], now: float) -> None:
        """An offline partition may hold more, so it counts as lagging. It is dated from the start of its outage,
        so that it is given up in the end like any source that is not heard of."""
        self._offline_since = {source: self._offline_since.get(source, now) for source in map(self._source, offline)}
        for source, since in self._offline_since.items():
            note_ends(self.keys, {source: positions.get(source, 0) + 1}, checked=since)

    def _adopt(self, partition: Partition, positions: dict[str, int]) -> None:
        former = former_sources(partition, positions)
        if former:
            self.keys.redis.hdel(self.keys["ends"], *former)
        adopted = self.inbox.advance(
            PositionRange(self._source(partition), None, partition.begin), totals={"reset": len(former[:1])}
        )
        if adopted and former:
            log.error("%s belongs to a new topic of that name; what the old one held unread is gone.", partition.name)
            self.runtime.metrics.source_resets.labels(self.channel.name).inc()
