"""Every repair of kafka-python that relies on its private names or its log. Check each when raising its version."""

import logging
from typing import Any

from kafka.consumer.fetcher import Fetcher


class _FetchedRecords(Fetcher.PartitionRecords):  # type: ignore[misc]
    def _contains_abort_marker(self, batch: Any) -> bool:
        return bool(batch.records_count and super()._contains_abort_marker(batch))


def accept_empty_batches(consumer: Any) -> None:
    """Compaction can leave a transaction's marker as an empty batch (KAFKA-7467), on which the consumer fails."""
    consumer._fetcher.PartitionRecords = _FetchedRecords


def keep_rejoining(consumer: Any) -> None:
    """To be called when partitions are revoked.

    When a group's leader rejoins because of new metadata, it forgets halfway that it has to. If a poll timed out just
    then, the join would never be finished.
    """
    consumer._coordinator.request_rejoin()


def forget_brokers(admin: Any) -> None:
    """The admin client keeps asking the coordinator and the controller that it first found, even if they are gone."""
    admin._manager.cluster._coordinators.clear()
    admin._controller_id = None


class BootstrapFailure(logging.Handler):
    """Takes over the library's log, which has a line for each retry. Only that log says why a start failed."""

    def __init__(self) -> None:
        super().__init__()
        self.cause = ""
        library_log = logging.getLogger("kafka")
        library_log.handlers, library_log.propagate = [self], False

    def emit(self, record: logging.LogRecord) -> None:
        if record.getMessage().startswith("Bootstrap connection"):
            self.cause = record.getMessage().split("failed: ")[-1].split(" (backoff")[0]
