"""Saying which Kafka partitions are offline, in the log and as a metric."""

import logging
import time
from collections.abc import Sequence
from typing import Any

from shengci.core.errors import ShengciError
from shengci.services.kafka.client import partition_name
from shengci.services.runtime import Runtime
from shengci.services.settings import Channel

log = logging.getLogger("shengci")


class OfflinePartitions:
    def __init__(self, runtime: Runtime, channel: Channel, *, role: str) -> None:
        self.runtime, self.channel, self.role = runtime, channel, role
        self._since: dict[Any, float] = {}

    def note(self, offline: Sequence[Any]) -> None:
        """These are offline now, and no others."""
        gauge = self.runtime.metrics.partition_offline
        for key in self._since.keys() - offline:
            log.info("%s is online again for %s.", partition_name(key), self.role)
            gauge.remove(self.channel.name, self.role, key.topic, key.partition)
        for key in offline - self._since.keys():
            log.warning("%s is offline; %s goes on with the other partitions.", partition_name(key), self.role)
            gauge.labels(self.channel.name, self.role, key.topic, key.partition).set(1)
        self._since = {key: self._since.get(key, time.monotonic()) for key in offline}

    def end_single_run(self) -> None:
        """For when only offline partitions are left. A service waits; `--once` fails after `kafka_session_timeout`."""
        settings = self.runtime.settings
        if settings.once and time.monotonic() - min(self._since.values()) > settings.kafka_session_timeout:
            names = ", ".join(sorted(map(partition_name, self._since)))
            raise ShengciError(f"Kafka has {names} offline: bring it back; the same command goes on from there.")
