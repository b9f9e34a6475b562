"""Our way of unpacking a fetch, with the library's own as the oracle."""

import random
import struct

import pytest
from kafka import TopicPartition
from kafka.consumer.fetcher import Fetcher
from kafka.errors import CorruptRecordError
from kafka.record.memory_records import MemoryRecords, MemoryRecordsBuilder

from shengci.services.kafka.patches import _FetchedRecords


def batch(rng, offsets, magic):
    builder = MemoryRecordsBuilder(magic, compression_type=rng.randrange(2) if magic == 2 else 0, batch_size=1 << 20)
    for _ in offsets:
        builder.append(rng.randrange(1 << 40), None, rng.choice([None, b"", rng.randbytes(200)]))
    builder.close()
    return struct.pack(">q", offsets[0]) + bytes(builder.buffer())[8:]


def polls(unpacker, data, start, size):
    fetched = unpacker(start, TopicPartition("posts", 0), MemoryRecords(data))
    while fetched:
        yield [(each.offset, each.timestamp, each.value) for each in fetched.take(size)], fetched.next_fetch_offset


@pytest.mark.parametrize("seed", range(20))
def test_each_poll_gives_the_librarys_messages_and_position(seed):
    rng = random.Random(seed)
    data = b"".join(
        batch(rng, [first], 1) if rng.random() < 0.2 else batch(rng, range(first, first + rng.randint(1, 10)), 2)
        for first in range(0, 80, 10)
    )
    start, size = rng.randrange(20), rng.randint(1, 15)
    ours = list(polls(_FetchedRecords, data, start, size))
    assert ours[0][0]
    assert ours == list(polls(Fetcher.PartitionRecords, data, start, size))


def test_the_position_stops_before_a_damaged_batch():
    rng = random.Random(0)
    data = batch(rng, range(5), 2) + batch(rng, range(5, 9), 2)
    taken = polls(_FetchedRecords, data[:-1] + bytes([data[-1] ^ 1]), 0, 100)
    assert next(taken)[1] == 5
    with pytest.raises(CorruptRecordError):
        next(taken)
