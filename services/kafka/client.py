"""Connecting to Kafka, asking what its topics hold, and what its errors mean to us."""

import ssl
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from kafka import KafkaAdminClient, TopicPartition, errors
from kafka.admin import ConfigResource
from kafka.protocol.consumer import IsolationLevel, OffsetSpec

from shengci.core.errors import ShengciError
from shengci.services.kafka.patches import BootstrapFailure
from shengci.services.runtime import KafkaOutageError
from shengci.services.settings import Settings
from shengci.services.tls import client_context

TIMEOUT_MS = 10_000
NO_ID = "None"
"""Stands for the id of a topic on Kafka before 2.8, which has none. Stored positions are named with it."""


class NoTopicError(KafkaOutageError):
    pass


def partition_name(key: Any) -> str:
    return f"{key.topic}:{key.partition}"


class Leader(NamedTuple):
    """The broker that serves a partition."""

    node: int
    topic_id: str
    """Changes only when a topic is deleted and made again, so it stays NO_ID when an upgrade gives the topic one."""
    reported_id: str
    """The id that Kafka last gave."""
    replicas: int

    @property
    def is_online(self) -> bool:
        return self.node >= 0


class Partition(NamedTuple):
    key: Any
    """kafka-python's TopicPartition."""
    topic_id: str
    reported_id: str
    """Both are as in Leader."""
    begin: int = 0
    end: int = 0
    is_online: bool = False
    """If not, its offsets are unknown."""

    @property
    def name(self) -> str:
        return partition_name(self.key)

    def nearest(self, position: int) -> int:
        """The position, moved into the range that Kafka still holds."""
        return max(self.begin, min(position, self.end)) if self.is_online else position


def _tls_context(settings: Settings) -> ssl.SSLContext:
    context = client_context(settings.kafka_ca_file, settings.kafka_cert_file, settings.kafka_key_file)
    context.check_hostname = settings.kafka_check_hostname
    return context


def client_options(settings: Settings) -> dict[str, Any]:
    protocol = "SSL" if settings.kafka_tls else "PLAINTEXT"
    if settings.kafka_sasl and not (settings.kafka_username and settings.kafka_password):
        raise ShengciError("kafka_sasl needs SHENGCI_KAFKA_USERNAME and SHENGCI_KAFKA_PASSWORD: set both.")
    if not (settings.kafka_check_hostname or settings.kafka_ca_file):
        raise ShengciError(
            "With kafka_check_hostname off, any certificate from a public authority would pass as the broker's: "
            "set kafka_ca_file to the brokers' own authority."
        )
    return {
        "bootstrap_servers": list(settings.kafka),
        "client_id": "shengci",
        "bootstrap_timeout_ms": 5000,
        "reconnect_backoff_max_ms": 2000,
        # A client hears of a broker that has come back only with the next metadata.
        "metadata_max_age_ms": 5000,
        "security_protocol": f"SASL_{protocol}" if settings.kafka_sasl else protocol,
        "ssl_context": _tls_context(settings) if protocol == "SSL" else None,
        "sasl_mechanism": settings.kafka_sasl,
        "sasl_plain_username": settings.kafka_username,
        "sasl_plain_password": settings.kafka_password and settings.kafka_password.get_secret_value(),
    }


@contextmanager
def kafka_errors() -> Iterator[None]:
    try:
        yield
    except errors.AuthorizationError as error:
        raise ShengciError(f"Kafka refuses access ({error}): grant it, or use another account.") from None
    except errors.KafkaError as error:
        raise KafkaOutageError(str(error)) from error


class Cluster:
    def __init__(self, settings: Settings) -> None:
        self._reported_ids: dict[str, str] = {}
        self._first_ids: dict[str, str] = {}
        """For the topics that were first seen without an id, the one that they then got."""
        failure = BootstrapFailure()
        try:
            self.admin = KafkaAdminClient(**client_options(settings), request_timeout_ms=TIMEOUT_MS)
        except (errors.KafkaError, OSError, ValueError) as error:
            # A broker may hang up on a wrong password before it has said why.
            login = " the user name, the password," * bool(settings.kafka_sasl)
            raise ShengciError(
                f"Cannot use Kafka at {','.join(settings.kafka)}: {failure.cause or error}. "
                f"Start it, or correct{login} --kafka or the kafka_* settings."
            ) from None

    def leaders(self, topics: Sequence[str]) -> dict[Any, Leader]:
        leaders = {}
        for topic in self.admin.describe_topics(list(topics)):
            if (failure := errors.for_code(topic["error_code"])) is errors.UnknownTopicOrPartitionError:
                raise NoTopicError(f"there is no topic {topic['name']}: create it, or correct --topic")
            if failure is not errors.NoError:
                raise failure(topic["name"])
            ids = self._ids(topic["name"], str(topic.get("topic_id") or NO_ID))
            for partition in topic["partitions"]:
                key = TopicPartition(topic["name"], partition["partition_index"])
                leaders[key] = Leader(partition["leader_id"], *ids, len(partition["replica_nodes"]))
        return leaders

    def _ids(self, topic: str, reported: str) -> tuple[str, str]:
        """Leader's `topic_id` and `reported_id`. During a rolling upgrade, some brokers give an id and some do not."""
        before = self._reported_ids.setdefault(topic, reported)
        if reported == NO_ID:
            reported = before
        else:
            if before == NO_ID:
                self._first_ids.setdefault(topic, reported)
            self._reported_ids[topic] = reported
        return NO_ID if reported == self._first_ids.get(topic) else reported, reported

    def topic_ids(self, topics: Sequence[str]) -> dict[Any, str]:
        return {key: leader.topic_id for key, leader in self.leaders(topics).items()}

    def survey(self, topics: Sequence[str]) -> list[Partition]:
        """Every partition, with the offsets between which it holds committed records."""
        leaders, led_by = self.leaders(topics), defaultdict(list)
        for key, leader in leaders.items():
            if leader.is_online:
                led_by[leader.node].append(key)
        partitions = {key: Partition(key, leader.topic_id, leader.reported_id) for key, leader in leaders.items()}
        for keys in led_by.values():
            # A dead broker is still called the leader until the cluster notices.
            with suppress(errors.RetriableError, errors.UnknownBrokerIdError):
                begins, ends = (
                    self.admin.list_partition_offsets(dict.fromkeys(keys, edge), IsolationLevel.READ_COMMITTED)
                    for edge in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
                )
                for key in keys:
                    partitions[key] = partitions[key]._replace(
                        begin=begins[key].offset, end=ends[key].offset, is_online=True
                    )
        if self.topic_ids(topics) != {key: leader.topic_id for key, leader in leaders.items()}:
            raise KafkaOutageError("a topic is changing")
        return list(partitions.values())

    def committed(self, group: str) -> dict[Any, int]:
        offsets = self.admin.list_group_offsets(group)[group]
        return {key: committed.offset for key, committed in offsets.items() if committed.offset >= 0}

    def ensure_topic(self, name: str, *, like: Sequence[str]) -> dict[Any, Leader]:
        """If it is missing, it is made with as many partitions as the topics in `like` have together."""
        with suppress(NoTopicError):
            return self.leaders([name])
        try:
            with suppress(errors.TopicAlreadyExistsError):
                self._create_topic(name, list(self.leaders(like).values()))
        except errors.AuthorizationError:
            raise NoTopicError(f"there is no topic {name}, and this account may not make it: create it") from None
        self.admin.wait_for_topics([name], TIMEOUT_MS)
        return self.leaders([name])

    def _create_topic(self, name: str, like: list[Leader]) -> None:
        try:
            self.admin.create_topics({name: {"num_partitions": len(like), "replication_factor": -1}})
        except errors.IncompatibleBrokerVersion:
            # Before 2.4, Kafka cannot be asked for its default number of replicas.
            replicas = max(leader.replicas for leader in like)
            self.admin.create_topics({name: {"num_partitions": len(like), "replication_factor": replicas}})

    def max_message_bytes(self, topic: str) -> int | None:
        """None if this account may not ask."""
        setting = "max.message.bytes"
        found = self.admin.describe_configs([ConfigResource("topic", topic, [setting])], config_filter="all")
        return int(limit["value"]) if (limit := found["topic"][topic].get(setting)) else None

    def close(self) -> None:
        self.admin.close()
