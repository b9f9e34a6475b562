"""Every repair of kafka-python that relies on its private names or its log. Check each when raising its version."""

import logging
import time
from collections.abc import Iterator, Sequence
from functools import cached_property
from types import SimpleNamespace
from typing import Any

from kafka.consumer.fetcher import Fetcher
from kafka.producer.producer_batch import ProducerBatch
from kafka.record.default_records import DefaultRecord, DefaultRecordBatch
from kafka.record.memory_records import MemoryRecordsBuilder


class _BatchAsOneRecord(DefaultRecordBatch):  # type: ignore[misc]
    # The library would work these out again for each record.
    base_offset = cached_property(DefaultRecordBatch.base_offset.fget)
    first_timestamp = cached_property(DefaultRecordBatch.first_timestamp.fget)
    timestamp_type = cached_property(DefaultRecordBatch.timestamp_type.fget)
    is_control_batch = False

    def __iter__(self) -> Iterator[Any]:
        """One record, whose value is the list of the real ones. Its offset moves the position past none of them."""
        records = list(iter(super().__iter__().__next__, None))
        yield DefaultRecord(0, self.base_offset - 1, 0, 0, None, records, [])


class _FetchedRecords(Fetcher.PartitionRecords):  # type: ignore[misc]
    def _contains_abort_marker(self, batch: Any) -> bool:
        # Compaction can leave a transaction's marker as an empty batch (KAFKA-7467), on which the library fails.
        return bool(batch.records_count and super()._contains_abort_marker(batch))

    def _unpack_records(self, partition: Any, fetched: Any, *deserializers: Any) -> Iterator[Any]:
        """The library still checks each batch and skips aborted ones, but does not copy each record, which is slow."""

        def next_batch() -> Any:
            batch = fetched.next_batch()
            if type(batch) is DefaultRecordBatch and not batch.is_control_batch:
                return _BatchAsOneRecord(batch._buffer)
            return batch

        for whole in super()._unpack_records(partition, SimpleNamespace(next_batch=next_batch), *deserializers):
            # Messages in the formats before Kafka 0.11 come one by one.
            for record in whole.value if type(whole.value) is list else [whole]:
                self.next_fetch_offset = record.offset + 1
                yield record


def mend_fetching(consumer: Any) -> None:
    """The consumer's messages will have an offset, timestamp, key, value and headers, but no topic or partition."""
    consumer._fetcher.PartitionRecords = _FetchedRecords


def send_batch(
    producer: Any, partition: Any, records: Sequence[tuple[bytes, bytes]], start: int, size: int
) -> tuple[int, Any]:
    """Queue keys and values from `start` on as one batch: the first, and as many more as fit in `size` bytes.

    Gives where it stopped, and one future for them all. `send` is slower, since it needs a future and two
    locks for each record. The caller halves a batch that is too large, since the library needs those futures to do it.
    """
    producer._sender._can_split = lambda *_: False
    queue = producer._accumulator
    batch = ProducerBatch(partition, MemoryRecordsBuilder(queue.config["message_version"], 0, size))
    now, append = int(time.time() * 1000), batch.records.append
    future, stop = batch.try_append(now, *records[start], []), start + 1
    while stop < len(records) and append(now, *records[stop], ()):
        stop += 1
    with queue._tp_lock(partition):
        queue._batches[partition].append(batch)
        queue._incomplete.add(batch)
    return stop, future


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
