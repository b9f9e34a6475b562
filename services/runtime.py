"""What the roles of one process share, and how they ride out an outage."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from shengci.services.monitoring.metrics import Metrics
from shengci.services.settings import Settings
from shengci.services.store.connection import OUTAGES, Store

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

    def __post_init__(self) -> None:
        self.metrics.ready.set_function(lambda: not self.troubles)
        for dependency in ("redis", "kafka"):
            self.metrics.dependency_errors.labels(dependency)

    def keep_going(
        self, worker: str, step: Callable[[], object], *, pause: float = 0.0, until: Callable[[], bool] = lambda: False
    ) -> None:
        """Repeat a step until told, or the process stops. In an outage, report not ready and back off."""
        backoff = 0.1
        while not (self.stopping.is_set() or until()):
            try:
                step()
            except (*OUTAGES, KafkaOutageError) as error:
                dependency = "kafka" if isinstance(error, KafkaOutageError) else "redis"
                self.metrics.dependency_errors.labels(dependency).inc()
                if self.troubles.get(worker) != f"waiting for {dependency}":
                    log.warning("%s waits for %s: %s", worker, dependency, error)
                self.troubles[worker] = f"waiting for {dependency}"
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
        troubles = sorted(self.troubles.copy().items()) if path == "/readyz" else []
        body = "".join(f"{worker}: {trouble}\n" for worker, trouble in troubles) or "ok\n"
        return 503 if troubles else 200, "text/plain; charset=utf-8", body.encode()
