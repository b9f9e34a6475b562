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
from shengci.miner.queries.suggestions import Suggestion
from shengci.recognizer.entities import Entity
from shengci.services.http.ik import IkFile
from shengci.services.ingest.inbox import Inbox
from shengci.services.lexicon_store.decisions.aliases import Alias, Aliases
from shengci.services.lexicon_store.follower import WAIT_SECONDS, ServiceFollower
from shengci.services.lexicon_store.lexicon import Lexicon, LexiconLostError, NotFoundError
from shengci.services.lexicon_store.releases import Releases
from shengci.services.lexicon_store.stored import Release
from shengci.services.lexicon_store.went_live import WentLive
from shengci.services.runtime import Runtime
from shengci.services.search.delivery import Deliverer
from shengci.services.search.ik_words import marker_of, words_of
from shengci.services.search.reloads import Reloads
from shengci.services.search.rewriter import QueryRewriter
from shengci.services.search.title_follower import TitleFollower
from shengci.services.settings import Channel
from shengci.services.store.client import RedisOutageError
from shengci.services.suggesting import Suggester

MAX_CHANNELS = 64

_LOADING_PATIENCE = 20.0
_CATCH_UP_PATIENCE = 2.0
_POLL_SECONDS = 0.01
_TITLES_EVERY = 0.5


class NotLoadedError(ShengciError):
    """There is no good copy of the lexicon yet."""


class _Copies(QueryRewriter):
    """With `ik_live`, the IK file follows the same changes."""

    def __init__(self, channel: Channel, aliases: Iterable[Alias]) -> None:
        self.ik = IkFile() if channel.ik_live else None
        super().__init__(aliases=aliases, models=channel.models)

    def update(self, entries: Iterable[Entry]) -> None:  # type: ignore[override]
        super().update(entries := list(entries))
        if self.ik:
            self.ik.update(entries)


class _ChannelFollower(ServiceFollower[_Copies]):
    """Also keeps the aliases, and the release that the IK file serves."""

    def __init__(self, runtime: Runtime, lexicon: Lexicon) -> None:
        self._aliases: list[Alias] = []
        self.marks_file = bool(runtime.settings.search_url) and runtime.settings.channel == lexicon.name
        self.alias_revision, self._noted_version = b"", 0
        self.for_ik: tuple[Release | None, IkFile] = None, IkFile()
        super().__init__(
            lexicon, lambda: _Copies(lexicon.channel, self._aliases), metrics=runtime.metrics, role="serve"
        )

    def step(self, *, wait: float = WAIT_SECONDS) -> None:
        with suppress(NotFoundError):  # replaced and deleted while it was being read
            super().step(wait=wait)
        if self.copy.corrections.revision:
            # Asking starts the learning, before any request needs it. One that does will name a missing model.
            with suppress(ShengciError):
                self.note_trial(self.copy.corrections, self.copy.tagger.trial())
        # Noted after each change, since a server without `ik_live` may have taken the last note.
        live_version = self.copy.version if self.copy.ik and not self.for_ik[0] else 0
        if live_version != self._noted_version and not self.is_lost:
            # A full Redis must not stop reads, and the next step tries again.
            with suppress(RedisOutageError):
                if live_version:
                    Releases(self.lexicon).note_live_words()
                self._noted_version = live_version

    def wanted(self) -> tuple[Release | None, bytes]:
        releases = Releases(self.lexicon)
        release = releases.pinned() if self.lexicon.channel.ik_live else releases.for_ik()
        return release, Aliases(self.lexicon).revision()

    def before_step(self) -> None:
        """The release comes first: the live words must not be served even once in its place."""
        if not self.lexicon.channel.ik_live:
            Releases(self.lexicon).keep_live_words()
        release, revision = self.wanted()
        if release != self.for_ik[0]:
            self.check_lineage()
            entries = list(Releases(self.lexicon).read(release)) if release else []
            marker = [Entry(marker_of(words_of(entries)))] if release and self.marks_file else []
            self.for_ik = release, IkFile(entries + marker)
        if revision != self.alias_revision:
            aliases = Aliases(self.lexicon).active()
            self.check_lineage()
            self.copy.set_aliases(aliases)
            self._aliases, self.alias_revision = aliases, revision


class ServedChannel:
    def __init__(self, runtime: Runtime, name: str) -> None:
        self.runtime, self.name, self.worker = runtime, name, f"serve {name}"
        self.lexicon = Lexicon(runtime.store, runtime.settings.for_channel(name))

    @cached_property
    def follower(self) -> _ChannelFollower:
        return _ChannelFollower(self.runtime, self.lexicon)

    @cached_property
    def title_follower(self) -> TitleFollower:
        """It starts with the channel's first search, so one that is never searched takes no memory for its titles."""
        follower = TitleFollower(self.lexicon)

        def step() -> None:
            # A Redis that has lost the lexicon has lost the archive too, and the copies of both are kept.
            if not (self.follower.is_lost and follower.loaded):
                follower.step()
            self.rewriter.corrector.titles = follower.titles

        self.runtime.repeat(f"titles {self.name}", step, pause=_TITLES_EVERY)
        return follower

    @cached_property
    def suggester(self) -> Suggester:
        """Likewise, it starts with the first request for suggestions."""
        suggester = Suggester(self.lexicon, self.runtime.settings.zone)

        def step() -> None:
            if not (self.follower.is_lost and suggester.loaded):
                suggester.step()

        self.runtime.repeat(f"suggestions {self.name}", step, pause=_TITLES_EVERY)
        return suggester

    @cached_property
    def went_live(self) -> WentLive:
        return WentLive(self.lexicon)

    @cached_property
    def inbox(self) -> Inbox:
        return Inbox(self.runtime, self.lexicon.channel)

    @cached_property
    def reloads(self) -> Reloads:
        return Reloads(self.runtime.store, self.name)

    @property
    def ik(self) -> IkFile:
        release, file = self.follower.for_ik
        return file if release else self.follower.copy.ik or file

    @property
    def ik_words(self) -> int:
        """Without the marker, which is no word of the lexicon's."""
        return self.ik.words - bool(self.follower.marks_file and self.follower.for_ik[0])

    @property
    def rewriter(self) -> QueryRewriter:
        return self.follower.copy

    @property
    def snapshot(self) -> Snapshot:
        return self.rewriter.snapshot

    @property
    def version(self) -> int:
        return self.follower.copy.version

    def tag(self, texts: Sequence[str]) -> list[list[Entity]]:
        return self.rewriter.tagger.tag_many(texts)

    async def loaded(self) -> None:
        await self.wait_for(lambda: self.follower.loaded or self._in_outage(), _LOADING_PATIENCE)
        if not self.follower.loaded:
            if self.follower.is_lost:
                raise LexiconLostError(self.name)
            raise NotLoadedError(f"The lexicon of {self.name} is not loaded yet: try again.", code="not_loaded")

    async def searchable(self) -> None:
        """Only a channel's first searches wait here. If it has very many titles, they are answered without them."""
        if not (follower := self.title_follower).loaded:
            await self.wait_for(
                lambda: follower.loaded or follower.is_slow_to_load or self._in_outage(), _LOADING_PATIENCE
            )
        self.rewriter.corrector.titles = follower.titles

    async def suggest(self, typed: str, limit: int) -> list[Suggestion]:
        suggester = self.suggester
        await self.searchable()
        await self.wait_for(lambda: suggester.loaded or self._in_outage(), _LOADING_PATIENCE)
        if not suggester.loaded:
            raise NotLoadedError(f"The suggestions of {self.name} are not loaded yet: try again.", code="not_loaded")
        return suggester.suggest(typed, limit, self.snapshot, self.rewriter.titles)

    async def wait_for(self, condition: Callable[[], bool], seconds: float) -> None:
        """Holds no thread, so any number of requests can wait."""
        deadline = time.monotonic() + seconds
        while not (condition() or self.runtime.stopping.is_set()) and time.monotonic() < deadline:
            await asyncio.sleep(_POLL_SECONDS)

    def catch_up(self) -> None:
        """Give the copies a moment to show a write, so that its author's next request sees it."""
        version, follower = self.lexicon.version(), self.follower
        follower.follow_corrections(follower.copy)
        wanted, deadline = follower.wanted(), time.monotonic() + _CATCH_UP_PATIENCE
        while time.monotonic() < deadline:
            if self.version >= version and (follower.for_ik[0], follower.alias_revision) == wanted:
                return
            time.sleep(_POLL_SECONDS / 5)

    def _in_outage(self) -> bool:
        return self.follower.is_lost or self.runtime.troubles.get(self.worker, "").startswith("waiting")


class Channels:
    """Follows every channel in the store, each in a thread."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.served: dict[str, ServedChannel] = {}
        self.deliverer = Deliverer(runtime) if runtime.settings.search_url else None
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
            raise NotFoundError(
                f"There is no channel {name}; there is {', '.join(sorted(self.served)) or 'none'}.",
                code="no_channel",
                values=(name,),
            )
        return self.served[name]

    def to_write(self, name: str) -> ServedChannel:
        """A channel that is new comes to be with its first write, so a refused request leaves none behind."""
        if name in self.served:
            return self.served[name]
        if name not in (known := self.runtime.store.channels()) and len(known) >= MAX_CHANNELS:
            raise ShengciError(
                f"The API makes no more than {MAX_CHANNELS} channels: use one that exists.",
                code="channels_full",
                values=(MAX_CHANNELS,),
            )
        return ServedChannel(self.runtime, name)
