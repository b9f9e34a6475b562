"""Keeping a copy of a lexicon current: load it, follow its change log, and load it again after a gap."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Generic, Protocol, TypeVar

from shengci.lexicon.folding import fold
from shengci.lexicon.terms import Entry
from shengci.services.lexicon_store.lexicon import VersionGoneError
from shengci.services.lexicon_store.stored import Change
from shengci.services.lexicon_store.writing import TERMS_AT_ONCE

if TYPE_CHECKING:
    from shengci.lexicon.snapshot import Snapshot

WAIT_SECONDS = 0.5


class Followable(Protocol):
    """A `Lexicon`, or one that is reached over HTTP."""

    def version(self) -> int: ...
    def entries(self, cursor: int) -> tuple[int, list[Entry]]: ...
    def changes_after(self, version: int, *, wait: float) -> list[Change]: ...


class Replica(Protocol):
    version: int

    def update(self, entries: Iterable[Entry]) -> None: ...


Copy = TypeVar("Copy", bound=Replica)


class Follower(Generic[Copy]):
    """`replica` is changed in place by `step`, and replaced only by one that is fully loaded."""

    def __init__(self, source: Followable, empty: Callable[[], Copy]) -> None:
        self.source, self._empty = source, empty
        self.replica = empty()
        self.loaded = False
        self._current_at = time.monotonic()

    def step(self, *, wait: float = WAIT_SECONDS) -> None:
        """Load on the first call; after that, wait a moment for changes and apply them."""
        if self.loaded:
            with suppress(VersionGoneError):
                self._follow(self.replica, wait)
                return
        self.replica, self.loaded = self._load(), True

    def lag(self) -> float:
        """For how long it may have been behind, in seconds. This grows in an outage."""
        return max(time.monotonic() - self._current_at - 2 * WAIT_SECONDS, 0)

    def _load(self) -> Copy:
        while True:
            replica = self._empty()
            replica.version = self.source.version()
            cursor = None
            while cursor != 0:
                cursor, entries = self.source.entries(cursor or 0)
                replica.update(entries)
            # The scan saw some of the changes made during it. Replaying them all gives the state at one version.
            scanned_until = self.source.version()
            with suppress(VersionGoneError):
                while replica.version < scanned_until and self._follow(replica, 0):
                    pass
                return replica

    def _follow(self, replica: Copy, wait: float) -> bool:
        if changes := self.source.changes_after(replica.version, wait=wait):
            replica.update(change.entry for change in changes)
            replica.version = changes[-1].version
        if len(changes) < TERMS_AT_ONCE:
            self._current_at = time.monotonic()
        return bool(changes)


class LiveSnapshot(Follower["Snapshot"]):
    def __init__(self, lexicon: Followable) -> None:
        # Imported here so that followers without kernels never load numba.
        from shengci.lexicon.snapshot import Snapshot

        super().__init__(lexicon, Snapshot)

    @property
    def snapshot(self) -> "Snapshot":
        return self.replica


class ActiveEntries:
    """The plainest replica."""

    def __init__(self) -> None:
        self.version = 0
        self.by_key: dict[str, Entry] = {}

    @classmethod
    def of(cls, source: Followable) -> "ActiveEntries":
        """A lexicon's active terms at one version, even while it changes."""
        follower = Follower(source, cls)
        follower.step()
        return follower.replica

    def update(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            if entry.state == "active":
                self.by_key[fold(entry.text)] = entry
            else:
                self.by_key.pop(fold(entry.text), None)

    def in_order(self) -> list[Entry]:
        return [self.by_key[key] for key in sorted(self.by_key)]
