"""Apache Kafka's own broker, in KRaft mode on loopback. Run this file to keep one up until Ctrl-C."""

import base64
import contextlib
import fcntl
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path

HERE = Path(__file__).parent
LIBRARIES = HERE.parents[1] / ".build" / "kafka"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def wait_for_port(port: int, process: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
            return
        time.sleep(0.05)
    process.kill()
    raise RuntimeError(f"The server did not start:\n{log.read_text()[-3000:]}")


def can_run() -> bool:
    return bool(shutil.which("java") and (LIBRARIES.exists() or shutil.which("mvn")))


def fetch_libraries(folder: Path = LIBRARIES, pom: str = "pom.xml", *options: str) -> None:
    folder.parent.mkdir(exist_ok=True)
    with Path(f"{folder}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            draft = Path(f"{folder}.draft")
            goal = ["dependency:copy-dependencies", "-DincludeScope=runtime", f"-DoutputDirectory={draft}"]
            subprocess.run(["mvn", "-q", "-B", "-f", HERE / pom, *options, *goal], check=True)
            draft.rename(folder)


def java(*arguments: str, libraries: Path = LIBRARIES) -> list[str]:
    return ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", f"{libraries}/*", *arguments]


class Node:
    """One Kafka process with its own folder, which can be killed and started again."""

    def __init__(
        self, folder: Path, port: int, cluster_id: str, settings: Mapping[str, object], format_options: Sequence[str]
    ) -> None:
        fetch_libraries()
        self.folder, self.port, self.cluster_id, self.settings = folder, port, cluster_id, settings
        self.address = f"127.0.0.1:{port}"
        self.config = folder / "server.properties"
        self.config.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        arguments = ["format", f"--cluster-id={cluster_id}", "-c", str(self.config), *format_options]
        subprocess.run(java("kafka.tools.StorageTool", *arguments), check=True, stdout=subprocess.DEVNULL)

    def start(self) -> None:
        log = self.folder / "broker.log"
        with log.open("a") as output:
            self.process = subprocess.Popen(java("kafka.Kafka", str(self.config)), stdout=output, stderr=output)
        wait_for_port(self.port, self.process, log)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def __enter__(self) -> "Node":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()


class Broker(Node):
    """`listeners` maps more listeners' protocols to their ports."""

    def __init__(
        self,
        folder: Path,
        *,
        port: int | None = None,
        listeners: Mapping[str, int] = {},
        properties: Mapping[str, object] = {},
        format_options: Sequence[str] = (),
    ) -> None:
        port = port or free_port()
        controller = f"127.0.0.1:{free_port()}"
        clients = ",".join(f"{name}://127.0.0.1:{at}" for name, at in {"PLAINTEXT": port, **listeners}.items())
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.bootstrap.servers": controller,
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{clients},CONTROLLER://{controller}",
            "advertised.listeners": f"{clients},CONTROLLER://{controller}",
            "listener.security.protocol.map": ",".join(
                ["CONTROLLER:PLAINTEXT", *(f"{name}:{name}" for name in ["PLAINTEXT", *listeners])]
            ),
            "log.dirs": folder / "data",
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "share.coordinator.state.topic.replication.factor": 1,
            "share.coordinator.state.topic.min.isr": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "log.retention.ms": -1,
            "message.max.bytes": 8 << 20,
            **properties,
        }
        cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        super().__init__(folder, port, cluster_id, settings, ["--standalone", *format_options])


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as scratch,
        Broker(Path(scratch), port=9092, properties={"auto.create.topics.enable": "true"}) as running,
        contextlib.suppress(KeyboardInterrupt),
    ):
        print(f"Kafka is listening on {running.address}. Ctrl-C stops it and deletes its data.", file=sys.stderr)
        running.process.wait()
