"""The name under which a partition's position is stored: `kafka:TOPIC:PARTITION@ID`.

The topic's id is part of it, so that a topic that is deleted and made again is read from its start. Topics have ids
only since Kafka 2.8. One that gets its id in an upgrade is still the same topic, and keeps the name that it had.
"""

from collections.abc import Mapping

from shengci.services.kafka.client import NO_ID, Partition
from shengci.services.windows.keys import StreamKeys


def former_sources(partition: Partition, positions: Mapping[str, int]) -> list[str]:
    """Those stored for this partition of any topic of this name."""
    return [source for source in positions if source.startswith(_name(partition, ""))]


def source_of(partition: Partition, positions: Mapping[str, int], keys: StreamKeys) -> str:
    """`positions` must have been read before the partition's offsets."""
    own, without_id = _name(partition, partition.reported_id), _name(partition, NO_ID)
    if own in positions or len(former := former_sources(partition, positions)) != 1:
        return own
    if own == without_id:
        # The answer came from a broker that is not upgraded yet.
        return former[0]
    if former == [without_id] and _is_upgraded(partition, positions[without_id], keys):
        return without_id
    return own


def _name(partition: Partition, topic_id: str) -> str:
    return f"kafka:{partition.name}@{topic_id}"


def _is_upgraded(partition: Partition, position: int, keys: StreamKeys) -> bool:
    """Whether this is the topic that was read without an id. The first worker to see an id decides for all."""
    first_ids = keys["first_topic_ids"]
    if (first_id := keys.redis.hget(first_ids, partition.name)) is None:
        if not partition.is_online:
            return True
        # A log that ends before our position is another topic's.
        keys.redis.hsetnx(first_ids, partition.name, partition.reported_id if position <= partition.end else NO_ID)
        first_id = keys.redis.hget(first_ids, partition.name)
    return bool(first_id == partition.reported_id.encode())
