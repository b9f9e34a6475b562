"""What the serve role holds in memory of each channel. It answers from this while Redis is away."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property

from shengci.core.errors import ShengciError
from shengci.lexicon.snapshot import Snapshot
from shengci.lexicon.terms import Entry
from shengci.recognizer.api import Recognizer
from shengci.recognizer.entities import Entity
from shengci.services.http.ik import IkFile
from shengci.services.ingest.inbox import Inbox
from shengci.services.lexicon_store.follower import Follower
from shengci.services.lexicon_store.lexicon import Lexicon, NotFoundError
from shengci.services.lexicon_store.releases import Release, Releases
from shengci.services.runtime import Runtime

MAX_CHANNELS = 64

_LOADING_PATIENCE = 20.0
_CATCH_UP_PATIENCE = 2.0
_POLL_SECONDS = 0.01


class NotLoadedError(ShengciError):
    """There is no good copy of the lexicon yet."""


class _Copies:
    def __init__(self) -> None:
        self.version = 0
        self.snapshot, self.ik = Snapshot(), IkFile()

    def update(self, entries: Iterable[Entry]) -> None:
        entries = list(entries)
        self.snapshot.update(entries)
        self.ik.update(entries)


class ServedChannel:
    def __init__(self, runtime: Runtime, name: str) -> None:
        self.runtime, self.name, self.worker = runtime, name, f"serve {name}"
        self.lexicon = Lexicon(runtime.store, runtime.settings.for_channel(name))
        self.follower = Follower(self.lexicon, _Copies)
        self._pinned: tuple[Release, IkFile] | None = None
        self._tagging = threading.Lock()

    def step(self) -> None:
        # The pin comes first: the live words must not be served even once in its place.
        releases = Releases(self.lexicon)
        with suppress(NotFoundError):  # unpinned and deleted while it was being read
            if (release := releases.pinned()) != self.pinned:
                self._pinned = (release, IkFile(releases.read(release))) if release else None
            self.follower.step()

    @cached_property
    def inbox(self) -> Inbox:
        return Inbox(self.runtime, self.lexicon.channel)

    @property
    def pinned(self) -> Release | None:
        return pinned[0] if (pinned := self._pinned) else None

    @property
    def ik(self) -> IkFile:
        return pinned[1] if (pinned := self._pinned) else self.follower.replica.ik

    @property
    def snapshot(self) -> Snapshot:
        return self.follower.replica.snapshot

    @property
    def version(self) -> int:
        return self.follower.replica.version

    def tag(self, texts: Sequence[str]) -> list[list[Entity]]:
        with self._tagging:
            self._recognizer.lexicon = self.snapshot
            return self._recognizer.tag_many(texts)

    @cached_property
    def _recognizer(self) -> Recognizer:
        return Recognizer.load(*self.lexicon.channel.models, lexicon=self.snapshot)

    async def loaded(self) -> None:
        await self.wait_for(lambda: self.follower.loaded or self._in_outage(), _LOADING_PATIENCE)
        if not self.follower.loaded:
            raise NotLoadedError(f"The lexicon of {self.name} is not loaded yet: try again.")

    async def wait_for(self, condition: Callable[[], bool], seconds: float) -> None:
        """Holds no thread, so any number of requests can wait."""
        deadline = time.monotonic() + seconds
        while not (condition() or self.runtime.stopping.is_set()) and time.monotonic() < deadline:
            await asyncio.sleep(_POLL_SECONDS)

    def catch_up(self) -> None:
        """Give the copies a moment to show a write, so that its author's next request sees it."""
        version, pinned = self.lexicon.version(), Releases(self.lexicon).pinned()
        deadline = time.monotonic() + _CATCH_UP_PATIENCE
        while (self.version < version or self.pinned != pinned) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS / 5)

    def _in_outage(self) -> bool:
        return self.runtime.troubles.get(self.worker, "").startswith("waiting")


class Channels:
    """Follows every channel in the store, each in a thread."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.served: dict[str, ServedChannel] = {}
        self._threads: list[threading.Thread] = []
        self._failures: list[Exception] = []
        self._adding = threading.Lock()

    def __enter__(self) -> "Channels":
        self._repeat("serve", self.discover, pause=1.0)
        return self

    def __exit__(self, *_: object) -> None:
        self.runtime.stopping.set()
        for thread in self._threads:
            thread.join()
        if self._failures:
            raise self._failures[0]

    def discover(self) -> None:
        for name in self.runtime.store.channels():
            with self._adding:
                if name not in self.served:
                    channel = ServedChannel(self.runtime, name)
                    self.runtime.metrics.reader_lag.labels(name, "serve").set_function(channel.follower.lag)
                    self._repeat(channel.worker, channel.step, holds_readiness=self._is_starting())
                    self.served = self.served | {name: channel}

    def find(self, name: str) -> ServedChannel:
        if name not in self.served:
            self.discover()
        if name not in self.served:
            raise NotFoundError(f"There is no channel {name}; there is {', '.join(sorted(self.served)) or 'none'}.")
        return self.served[name]

    def to_write(self, name: str) -> ServedChannel:
        """A channel that is new comes to be with its first write, so a refused request leaves none behind."""
        if name in self.served:
            return self.served[name]
        if name not in (known := self.runtime.store.channels()) and len(known) >= MAX_CHANNELS:
            raise ShengciError(f"The API makes no more than {MAX_CHANNELS} channels: use one that exists.")
        return ServedChannel(self.runtime, name)

    def _is_starting(self) -> bool:
        """A channel that appears later must not take a working server out of its load balancer."""
        return self.runtime.troubles.get("serve") == "starting"

    def _repeat(self, name: str, step: Callable[[], None], *, pause: float = 0, holds_readiness: bool = True) -> None:
        def work() -> None:
            try:
                self.runtime.keep_going(name, step, pause=pause)
            except Exception as error:
                self._failures.append(error)
                self.runtime.stopping.set()

        if holds_readiness:
            self.runtime.troubles[name] = "starting"
        thread = threading.Thread(target=work, name=name, daemon=True)
        thread.start()
        self._threads.append(thread)
