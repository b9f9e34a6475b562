"""A second broker beside the test broker, for taking single partitions offline."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from kafka import KafkaAdminClient, TopicPartition
from kafka.errors import KafkaError

from deploy.test_broker.broker import Broker, Node, free_port


def _wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        with suppress(KafkaError):
            if condition():
                return
        time.sleep(0.2)
    raise RuntimeError("The brokers did not settle in two minutes.")


class SecondBroker(Node):
    """Joins a running broker, to hold partitions that have no other replica and so go offline when it stops.

    Kafka spreads a topic that is made while both run over both, until `hold` says otherwise.
    """

    NODE_ID = 2

    def __init__(self, first: Broker) -> None:
        self.first, folder, port = first, first.folder / "second", free_port()
        folder.mkdir()
        with self._admin() as admin:
            # Asking for a group makes the topic of groups' offsets now, so that it lies on the first broker.
            _wait_until(lambda: admin.list_group_offsets("any"))
        listener = f"PLAINTEXT://127.0.0.1:{port}"
        own = {"process.roles": "broker", "node.id": self.NODE_ID, "log.dirs": folder / "data"}
        own |= {"listeners": listener, "advertised.listeners": listener}
        super().__init__(folder, port, first.cluster_id, {**first.settings, **own}, [])

    def hold(self, topic: str, *partitions: int) -> None:
        """Move these partitions here, with their messages, and the topic's others to the first broker."""

        def moved() -> bool:
            replicas = {each["partition_index"]: each["replica_nodes"] for each in self._partitions([topic])}
            wanted = {index: [self.NODE_ID if index in partitions else 1] for index in replicas}
            with self._admin() as admin:
                admin.alter_partition_reassignments({TopicPartition(topic, index): wanted[index] for index in wanted})
            return bool(replicas) and replicas == wanted

        _wait_until(moved)

    def take_offline(self) -> None:
        """Shut down in good order, which Kafka notices at once; `kill` takes it nine seconds."""
        self.process.terminate()
        self.process.wait()
        _wait_until(lambda: all(each["leader_id"] != self.NODE_ID for each in self._partitions()))

    def bring_back(self) -> None:
        self.start()
        _wait_until(lambda: all(each["leader_id"] >= 0 for each in self._partitions()))

    def _partitions(self, topics: list[str] | None = None) -> list[dict[str, Any]]:
        with self._admin() as admin:
            return [each for topic in admin.describe_topics(topics) for each in topic["partitions"]]

    def _admin(self) -> Any:
        return KafkaAdminClient(bootstrap_servers=self.first.address)
