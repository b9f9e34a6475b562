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
from shengci.services.lexicon_store.follower import WAIT_SECONDS, ServiceFollower
from shengci.services.lexicon_store.lexicon import Lexicon, LexiconLostError, NotFoundError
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


class _PinFollower(ServiceFollower[_Copies]):
    pinned: tuple[Release, IkFile] | None = None

    def step(self, *, wait: float = WAIT_SECONDS) -> None:
        with suppress(NotFoundError):  # unpinned and deleted while it was being read
            super().step(wait=wait)

    def before_step(self) -> None:
        """The pin comes first: the live words must not be served even once in its place."""
        releases = Releases(self.lexicon)
        if (release := releases.pinned()) != (self.pinned and self.pinned[0]):
            self.check_lineage()
            self.pinned = (release, IkFile(releases.read(release))) if release else None


class ServedChannel:
    def __init__(self, runtime: Runtime, name: str) -> None:
        self.runtime, self.name, self.worker = runtime, name, f"serve {name}"
        self.lexicon = Lexicon(runtime.store, runtime.settings.for_channel(name))

    @cached_property
    def follower(self) -> _PinFollower:
        return _PinFollower(self.lexicon, _Copies, metrics=self.runtime.metrics, role="serve")

    @cached_property
    def inbox(self) -> Inbox:
        return Inbox(self.runtime, self.lexicon.channel)

    @property
    def pinned(self) -> Release | None:
        return pinned[0] if (pinned := self.follower.pinned) else None

    @property
    def ik(self) -> IkFile:
        return pinned[1] if (pinned := self.follower.pinned) else self.follower.replica.ik

    @property
    def snapshot(self) -> Snapshot:
        return self.follower.replica.snapshot

    @property
    def version(self) -> int:
        return self.follower.replica.version

    def tag(self, texts: Sequence[str]) -> list[list[Entity]]:
        self._recognizer.lexicon = self.snapshot
        return self._recognizer.tag_many(texts)

    @cached_property
    def _recognizer(self) -> Recognizer:
        return Recognizer.load(*self.lexicon.channel.models, lexicon=self.snapshot)

    async def loaded(self) -> None:
        await self.wait_for(lambda: self.follower.loaded or self._in_outage(), _LOADING_PATIENCE)
        if not self.follower.loaded:
            if self.follower.is_lost:
                raise LexiconLostError(self.name)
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
        return self.follower.is_lost or self.runtime.troubles.get(self.worker, "").startswith("waiting")


class Channels:
    """Follows every channel in the store, each in a thread."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.served: dict[str, ServedChannel] = {}
        self._adding = threading.Lock()

    def discover(self) -> None:
        for name in self.runtime.store.channels():
            with self._adding:
                if name not in self.served:
                    channel = ServedChannel(self.runtime, name)
                    # A channel that appears later must not take a working server out of its load balancer.
                    if self.runtime.troubles.get("serve") == "starting":
                        self.runtime.troubles[channel.worker] = "starting"
                    self.runtime.repeat(channel.worker, channel.follower.step)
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
