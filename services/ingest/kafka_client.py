"""Connecting to Kafka, asking what its topics hold, and what its errors mean to us."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from kafka import KafkaAdminClient, TopicPartition, errors
from kafka.protocol.consumer import IsolationLevel, OffsetSpec

from shengci.core.errors import ShengciError
from shengci.services.runtime import KafkaOutageError
from shengci.services.settings import Settings

TIMEOUT_MS = 10_000


class Partition(NamedTuple):
    key: Any
    """kafka-python's TopicPartition."""
    topic_id: str
    begin: int
    end: int

    @property
    def name(self) -> str:
        return f"{self.key.topic}:{self.key.partition}"


class _LastComplaint(logging.Handler):
    """kafka-python logs each retry, and the cause of a failed start appears only there."""

    message = ""

    def emit(self, record: logging.LogRecord) -> None:
        if record.getMessage().startswith("Bootstrap connection"):
            self.message = record.getMessage().split("failed: ")[-1].split(" (backoff")[0]


def client_options(settings: Settings) -> dict[str, Any]:
    protocol = "SSL" if settings.kafka_tls else "PLAINTEXT"
    if settings.kafka_sasl and not (settings.kafka_username and settings.kafka_password):
        raise ShengciError("kafka_sasl needs SHENGCI_KAFKA_USERNAME and SHENGCI_KAFKA_PASSWORD: set both.")
    return {
        "bootstrap_servers": list(settings.kafka),
        "client_id": "shengci",
        "bootstrap_timeout_ms": 5000,
        "reconnect_backoff_max_ms": 2000,
        "security_protocol": f"SASL_{protocol}" if settings.kafka_sasl else protocol,
        "ssl_cafile": settings.kafka_ca_file,
        "ssl_certfile": settings.kafka_cert_file,
        "ssl_keyfile": settings.kafka_key_file,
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
        complaint, library_log = _LastComplaint(), logging.getLogger("kafka")
        library_log.handlers, library_log.propagate = [complaint], False
        try:
            self.admin = KafkaAdminClient(**client_options(settings), request_timeout_ms=TIMEOUT_MS)
        except (errors.KafkaError, OSError, ValueError) as error:
            # A broker may hang up on a wrong password before it has said why.
            login = " the user name, the password," * bool(settings.kafka_sasl)
            raise ShengciError(
                f"Cannot use Kafka at {','.join(settings.kafka)}: {complaint.message or error}. "
                f"Start it, or correct{login} --kafka or the kafka_* settings."
            ) from None

    def topic_ids(self, topics: Sequence[str]) -> dict[Any, str]:
        """Each partition's topic id, which changes when a topic is deleted and made again."""
        ids = {}
        for topic in self.admin.describe_topics(list(topics)):
            if (failure := errors.for_code(topic["error_code"])) is errors.UnknownTopicOrPartitionError:
                raise KafkaOutageError(f"there is no topic {topic['name']}: create it, or correct --topic")
            if failure is not errors.NoError:
                raise failure(topic["name"])
            for partition in topic["partitions"]:
                ids[TopicPartition(topic["name"], partition["partition_index"])] = str(topic.get("topic_id"))
        return ids

    def survey(self, topics: Sequence[str]) -> list[Partition]:
        """Every partition, with the offsets between which it holds committed records."""
        ids = self.topic_ids(topics)
        begins, ends = (
            self.admin.list_partition_offsets(dict.fromkeys(ids, edge), IsolationLevel.READ_COMMITTED)
            for edge in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
        )
        if self.topic_ids(topics) != ids:
            raise KafkaOutageError("a topic is changing")
        return [Partition(key, topic_id, begins[key].offset, ends[key].offset) for key, topic_id in ids.items()]

    def committed(self, group: str) -> dict[Any, int]:
        offsets = self.admin.list_group_offsets(group)[group]
        return {key: committed.offset for key, committed in offsets.items() if committed.offset >= 0}

    def ensure_topic(self, name: str, partitions: int) -> None:
        if name not in self.admin.list_topics():
            self.admin.create_topics(
                {name: {"num_partitions": partitions, "replication_factor": -1}}, raise_errors=False
            )
            self.topic_ids([name])

    def close(self) -> None:
        self.admin.close()
