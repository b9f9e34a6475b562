"""One process of the service: starts its roles as threads, and stops them in order.

Each role's modules are imported only if it runs: ingest alone needs neither numba nor FastAPI.
"""

import logging
import signal
import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from shengci.core.errors import ShengciError
from shengci.core.memory import share_one_heap
from shengci.core.plurals import number_of
from shengci.services.http.guards import check_exposure
from shengci.services.lexicon_store.trials import Trials
from shengci.services.migration.migrating import open_to_write
from shengci.services.monitoring.drops import DropLog
from shengci.services.probes import listen, serve_probes
from shengci.services.runtime import KafkaOutageError, Runtime
from shengci.services.settings import Role, Settings
from shengci.services.store.client import RedisOutageError
from shengci.services.windows.keys import StreamKeys
from shengci.services.windows.progress import Progress
from shengci.services.windows.sealing import Sealer

if TYPE_CHECKING:
    from shengci.services.kafka.client import Cluster

_WATCH_SECONDS = 0.1

log = logging.getLogger("shengci")


class Reader(Protocol):
    done: bool

    def step(self) -> None: ...

    def close(self) -> None: ...


def roles_of(settings: Settings, files: Sequence[Path]) -> tuple[Role, ...]:
    has_topics = any(channel.topics for channel in settings.channels.values())
    if has_topics and not settings.kafka:
        raise ShengciError("A topic is set, but no broker: add --kafka HOST:PORT.")
    tagging: tuple[Role, ...] = ("tag",) if settings.kafka else ()
    roles = settings.roles or (("ingest", "mine") if settings.once else ("ingest", "mine", *tagging, "serve"))
    if not has_topics and ("tag" in roles or (settings.kafka and "ingest" in roles)):
        raise ShengciError("There is no topic to read: add --kafka HOST:PORT --topic CHANNEL=TOPIC.")
    if files and "ingest" not in roles:
        raise ShengciError("Only the ingest role reads files: add --role ingest, or leave the files out.")
    return roles


def run(
    settings: Settings, files: Sequence[Path], *, baseline: Sequence[Path] = (), report: Callable[[str], object]
) -> None:
    """Run until a signal comes or, with `once`, until the input is mined. `report` is told what is left to do."""
    roles = roles_of(settings, [*baseline, *files])
    if "serve" in roles:
        check_exposure(settings)
    if "mine" in roles:
        share_one_heap()
    with ExitStack() as stack:
        listener = stack.enter_context(listen(settings, serving="serve" in roles))
        store = stack.enter_context(open_to_write(settings, waits_for_ever=not settings.once))
        Supervisor(Runtime(settings, store), roles, files, stack, baseline).run(listener, report)


class Supervisor:
    def __init__(
        self,
        runtime: Runtime,
        roles: Sequence[Role],
        files: Sequence[Path],
        stack: ExitStack,
        baseline: Sequence[Path] = (),
    ) -> None:
        self.runtime, self.roles, self.files, self.stack = runtime, roles, files, stack
        self.baseline = baseline
        self.settings = settings = runtime.settings
        names = {*settings.channels, *([settings.channel] if files or baseline or not settings.channels else [])}
        self.channels = [settings.for_channel(name) for name in sorted(names)]
        self.topic_channels = [channel for channel in self.channels if channel.topics]
        self.readers: list[Reader] = []
        self.last_steps: list[Callable[[], None]] = []
        self.drops = DropLog(runtime.metrics)
        self.finished = False

    def run(self, listener: socket.socket, report: Callable[[str], object]) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._on_signal)
        try:
            self._start(listener)
            if self.settings.once:
                self._finish(report)
                if self.finished:
                    for step in self.last_steps:
                        step()
                    self._sum_up()
            else:
                # A signal that lands on another thread is handled only when this one next wakes.
                while not self.runtime.stopping.wait(_WATCH_SECONDS):
                    pass
        finally:
            self.runtime.stop()
        if self.settings.once and not self.finished:
            raise ShengciError("Stopped before the end of the input; the same command goes on from there.")

    def _on_signal(self, number: int, _: object) -> None:
        # A second signal ends the process at once, which loses nothing either.
        signal.signal(number, signal.SIG_DFL)
        # The interrupted thread may hold the event's lock.
        threading.Thread(target=self.runtime.stopping.set).start()

    def _start(self, listener: socket.socket) -> None:
        runtime = self.runtime
        runtime.troubles["process"] = "starting"
        if self.topic_channels and {"ingest", "tag"} & set(self.roles):
            self._check_kafka()
        runtime.store.warn_if_unsafe()
        runtime.repeat("redis", runtime.store.ping, pause=1.0)
        # Redis may be too full for a new name, and every write registers its channel anyway.
        with suppress(RedisOutageError):
            for channel in self.channels:
                runtime.store.register(channel.name)
        with suppress(RedisOutageError):
            self._note_drops()
        runtime.repeat("drops", self._note_drops, pause=1.0)
        runtime.repeat("trials", self._show_trials, pause=1.0)
        for role in self.roles:
            runtime.metrics.role.labels(role).set(1)
        if "serve" in self.roles:
            from shengci.services.http.server import serve

            runtime.troubles["serve"] = "starting"
            runtime.spawn("serve", partial(serve, runtime, listener))
        else:
            serve_probes(runtime, listener)
        for role, start in (("ingest", self._start_ingest), ("mine", self._start_mine), ("tag", self._start_tag)):
            if role in self.roles:
                start()
        del runtime.troubles["process"]
        if not self.settings.once:
            host, port = listener.getsockname()[:2]
            address = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
            log.info("Running %s at %s%s", ", ".join(self.roles), address, "" if "serve" in self.roles else "metrics")

    def _note_drops(self, *, is_last: bool = False) -> None:
        for name in (
            [channel.name for channel in self.channels] if self.settings.once else self.runtime.store.channels()
        ):
            keys = StreamKeys(self.runtime.store, name)
            self.drops.note(name, keys.redis.hgetall(keys["totals"]), is_last=is_last)

    def _show_trials(self) -> None:
        for name in self.runtime.store.channels():
            self.runtime.metrics.show_trials(name, Trials(self.runtime.store, name).all())

    @cached_property
    def _cluster(self) -> "Cluster":
        from shengci.services.kafka.client import Cluster

        return self.stack.enter_context(closing(Cluster(self.settings)))

    def _check_kafka(self) -> None:
        """A service waits for a topic that does not exist yet; a single run does not."""
        from shengci.services.kafka.client import kafka_errors

        try:
            with kafka_errors():
                self._cluster.topic_ids([topic for channel in self.topic_channels for topic in channel.topics])
        except KafkaOutageError as error:
            if self.settings.once:
                raise ShengciError(f"Kafka: {error}.") from None

    def _start_ingest(self) -> None:
        baseline = None
        if self.files or self.baseline:
            from shengci.services.ingest.file_ingest import FileIngest

            channel = self.settings.for_channel(self.settings.channel)
            if self.baseline:
                baseline = FileIngest(self.runtime, channel, self.baseline, is_baseline=True)
                self._read("ingest baseline", baseline, True)
            if self.files:
                self._read("ingest files", FileIngest(self.runtime, channel, self.files), True, after=baseline)
        for channel in self.topic_channels:
            from shengci.services.ingest.kafka_ingest import KafkaIngest

            reader, first = KafkaIngest(self.runtime, channel, self._cluster), channel.name == self.settings.channel
            self._read(f"ingest {channel.name}", reader, self.settings.once, after=baseline if first else None)

    def _start_mine(self) -> None:
        from shengci.services.windows.mine_worker import MineRole

        role = MineRole(self.runtime, self.channels)
        for miner in role.miners.values():
            miner.warm_up()
        self.runtime.repeat("windows", role.watch, pause=_WATCH_SECONDS)
        self.runtime.repeat("mine", role.mine)
        self.runtime.repeat("apply", role.apply)
        if self.settings.once:
            self.last_steps.append(role.finish)
        else:
            self.runtime.repeat("products", role.count_products, pause=1.0)
        for channel in self.channels:
            if channel.watch and not channel.webhook:
                log.warning("Channel %s has `watch` but no `webhook`, so no surge is posted.", channel.name)
        if self.settings.webhook or any(channel.webhook for channel in self.channels):
            from shengci.services.trends.webhook import Webhooks

            webhooks = Webhooks(self.runtime, role)
            if self.settings.once:
                self.last_steps.append(webhooks.finish)
            else:
                self.runtime.repeat("webhooks", webhooks.step, pause=1.0)

    def _start_tag(self) -> None:
        from shengci.services.tagging.tagger import KafkaTagger

        for channel in self.topic_channels:
            tagger = KafkaTagger(self.runtime, channel, self._cluster)
            self.runtime.repeat(f"follow {channel.name}", tagger.follow)
            self._read(f"tag {channel.name}", tagger, self.settings.once)

    def _read(self, name: str, reader: Reader, ends: bool, *, after: Reader | None = None) -> None:
        def work() -> None:
            # A change is judged by what is known of its item, so a baseline must be in first.
            while after and not after.done and not self.runtime.stopping.wait(_WATCH_SECONDS):
                pass
            with closing(reader):
                self.runtime.keep_going(name, reader.step, until=lambda: ends and reader.done)

        self.readers.append(reader)
        self.runtime.troubles[name] = "starting"
        self.runtime.spawn(name, work)

    def _finish(self, report: Callable[[str], object]) -> None:
        sealers = [Sealer(self.runtime, channel) for channel in self.channels]
        # A run over files leaves the stream's own windows alone.
        ours = [sealer for sealer in sealers if sealer.channel.topics or not (self.files or self.baseline)]
        parked, all_closed = 0, True

        def check() -> None:
            nonlocal parked, all_closed
            read = all(reader.done for reader in self.readers)
            if read and "ingest" in self.roles:
                all_closed = all([sealer.seal_live(sealer.channel.topics) for sealer in ours])  # noqa: C419
            states = [Progress.read(sealer.keys) for sealer in sealers]
            pending = sum(progress.pending_jobs for progress in states)
            backlog = sum(progress.backlog for progress in states)
            windows = number_of(pending, "window")
            report(f"{'Mining' if read else 'Reading'}: {backlog / 1e6:.1f} MB and {windows} to mine")
            parked = sum(progress.parked_jobs for progress in states)
            self.finished = read and not (pending and "mine" in self.roles)

        self.runtime.keep_going("run", check, pause=_WATCH_SECONDS, until=lambda: self.finished)
        if not all_closed:
            log.warning("Some windows stay open for topics that other workers read, and close when those pass them.")
        if parked:
            failed = number_of(parked, "window failed and is", "windows failed and are")
            raise ShengciError(f"{failed} parked: see `shengci jobs list`, then `jobs retry`.")

    def _sum_up(self) -> None:
        self._note_drops(is_last=True)
        if "mine" in self.roles:
            from shengci.services.lexicon_store.lexicon import Lexicon

            for channel in self.channels:
                sizes = Lexicon(self.runtime.store, channel).sizes()
                counts = number_of(sizes["active"], "active term"), number_of(sizes["candidate"], "candidate")
                log.info("%s has %s and %s.", channel.name, *counts)
