"""A Kafka 2.x broker with its ZooKeeper, on loopback, which can be upgraded in place."""

import subprocess
from contextlib import ExitStack
from pathlib import Path

from deploy.test_broker.broker import LIBRARIES, fetch_libraries, free_port, java, wait_for_port


class OldBroker(ExitStack):
    def __init__(self, folder: Path, version: str) -> None:
        super().__init__()
        self.folder, self.version = folder, version
        self.port, self._zookeeper_port = free_port(), free_port()
        self.address = f"127.0.0.1:{self.port}"

    def __enter__(self) -> "OldBroker":
        settings = {
            "dataDir": self.folder / "zookeeper",
            "clientPortAddress": "127.0.0.1",
            "clientPort": self._zookeeper_port,
            "admin.enableServer": "false",
            "forceSync": "no",
        }
        try:
            self._start("org.apache.zookeeper.server.ZooKeeperServerMain", self._zookeeper_port, settings)
            self._start_broker()
        except BaseException:
            self.close()
            raise
        return self

    def upgrade(self, version: str) -> None:
        """Stop in good order, and start this version on the same data and port."""
        self.version = version
        self._libraries()
        self._broker.terminate()
        self._broker.wait()
        self._start_broker()

    def _libraries(self) -> Path:
        folder = LIBRARIES.with_name(f"kafka-{self.version}")
        fetch_libraries(folder, "old_broker.xml", f"-Dkafka.version={self.version}")
        return folder

    def _start_broker(self) -> None:
        settings = {
            "broker.id": 1,
            "zookeeper.connect": f"127.0.0.1:{self._zookeeper_port}",
            "zookeeper.connection.timeout.ms": 60_000,
            "listeners": f"PLAINTEXT://{self.address}",
            "log.dirs": self.folder / "data",
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "log.cleaner.enable": "false",
        }
        self._broker = self._start("kafka.Kafka", self.port, settings)

    def _start(self, main_class: str, port: int, settings: dict[str, object]) -> subprocess.Popen[bytes]:
        config, log = self.folder / f"{main_class}.properties", self.folder / f"{main_class}.log"
        config.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        with log.open("a") as output:
            command = java(main_class, str(config), libraries=self._libraries())
            process = subprocess.Popen(command, stdout=output, stderr=output)
        self.callback(process.wait)
        self.callback(process.kill)
        wait_for_port(port, process, log)
        return process
