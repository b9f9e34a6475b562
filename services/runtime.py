"""What the roles of one process share, and how their threads run and ride out an outage."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from shengci.services.monitoring.metrics import Metrics
from shengci.services.settings import Settings
from shengci.services.store.client import RedisOutageError
from shengci.services.store.connection import Store

PROBE_PATHS = ("/healthz", "/readyz", "/metrics")

_LONGEST_BACKOFF = 5.0

log = logging.getLogger("shengci")


class KafkaOutageError(Exception):
    """Kafka failed in a way that may pass."""


@dataclass
class Runtime:
    settings: Settings
    store: Store
    metrics: Metrics = field(default_factory=Metrics)
    stopping: threading.Event = field(default_factory=threading.Event)
    troubles: dict[str, str] = field(default_factory=dict)
    """Why each worker that is not ready is not."""
    _threads: list[threading.Thread] = field(default_factory=list)
    _failures: list[Exception] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.metrics.ready.set_function(lambda: not self._all_troubles())
        for dependency in ("redis", "kafka"):
            self.metrics.dependency_errors.labels(dependency)

    def spawn(self, worker: str, work: Callable[[], object]) -> None:
        """Do some work in a thread. If it fails, the process stops."""

        def guarded() -> None:
            try:
                work()
            except Exception as error:
                self._failures.append(error)
                self.stopping.set()

        thread = threading.Thread(target=guarded, name=worker, daemon=True)
        thread.start()
        self._threads.append(thread)

    def repeat(self, worker: str, step: Callable[[], object], *, pause: float = 0.0) -> None:
        self.spawn(worker, lambda: self.keep_going(worker, step, pause=pause))

    def stop(self) -> None:
        """Wait for every thread to end, and raise the first one's failure."""
        self.stopping.set()
        self.troubles["process"] = "stopping"
        for thread in self._threads:
            thread.join()
        if self._failures:
            raise self._failures[0]

    def keep_going(
        self, worker: str, step: Callable[[], object], *, pause: float = 0.0, until: Callable[[], bool] = lambda: False
    ) -> None:
        """Repeat a step until told, or the process stops. In an outage, report not ready and back off."""
        backoff = 0.1
        while not (self.stopping.is_set() or until()):
            try:
                step()
            except (RedisOutageError, KafkaOutageError) as error:
                dependency = "kafka" if isinstance(error, KafkaOutageError) else "redis"
                self.metrics.dependency_errors.labels(dependency).inc()
                trouble = f"waiting for {dependency}: {self.store.cause(error) if dependency == 'redis' else error}"
                if not self.troubles.get(worker, "").startswith(f"waiting for {dependency}"):
                    log.warning("%s is %s", worker, trouble)
                self.troubles[worker] = trouble
                if not self.stopping.wait(backoff) and dependency == "redis":
                    self.store.revive()
                backoff = min(2 * backoff, _LONGEST_BACKOFF)
            else:
                if self.troubles.pop(worker, "").startswith("waiting"):
                    log.info("%s is ready", worker)
                backoff = 0.1
                self.stopping.wait(pause)

    def probe(self, path: str) -> tuple[int, str, bytes]:
        """The status, content type and body for one of PROBE_PATHS."""
        if path == "/metrics":
            return 200, CONTENT_TYPE_LATEST, generate_latest(self.metrics.registry)
        troubles = sorted(self._all_troubles().items()) if path == "/readyz" else []
        body = "".join(f"{worker}: {trouble}\n" for worker, trouble in troubles) or "ok\n"
        return 503 if troubles else 200, "text/plain; charset=utf-8", body.encode()

    def _all_troubles(self) -> dict[str, str]:
        return self.troubles | ({"redis": "waiting for redis: it does not answer"} if self.store.is_frozen() else {})
