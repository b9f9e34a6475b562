"""Keeping a copy of a lexicon current: load it, follow its change log, and load it again after a gap."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Generic, Protocol, TypeVar, runtime_checkable

from shengci.core.trials import Trial
from shengci.lexicon.corrections import Corrections
from shengci.lexicon.folding import fold
from shengci.lexicon.names import Names
from shengci.lexicon.terms import Entry
from shengci.services.lexicon_store.corrections import CorrectionSet
from shengci.services.lexicon_store.lexicon import Lexicon, LexiconLostError, Lineage, VersionGoneError
from shengci.services.lexicon_store.names import NamePage
from shengci.services.lexicon_store.stored import Change
from shengci.services.lexicon_store.trials import Trials
from shengci.services.lexicon_store.writing import TERMS_AT_ONCE
from shengci.services.monitoring.metrics import Metrics
from shengci.services.store.client import RedisOutageError

WAIT_SECONDS = 0.5

log = logging.getLogger("shengci")


class LexiconSource(Protocol):
    """A `Lexicon`, or one that is reached over HTTP."""

    name: str

    def version(self) -> int: ...
    def lineage(self) -> Lineage: ...
    def entries(self, cursor: int) -> tuple[int, list[Entry]]: ...
    def changes_after(self, version: int, *, wait: float) -> list[Change]: ...
    def names_after(self, revision: int) -> NamePage: ...
    def corrections_unless(self, revision: str) -> CorrectionSet: ...


class LexiconCopy(Protocol):
    version: int

    def update(self, entries: Iterable[Entry]) -> None: ...


@runtime_checkable
class TaggingCopy(Protocol):
    """One that also follows the names that the channel remembers, and its corrections."""

    names: Names
    corrections: Corrections


Copy = TypeVar("Copy", bound=LexiconCopy)


class LogFollower(Generic[Copy]):
    """Follows whatever terms the source has. `copy` is changed in place, and replaced only by a fully loaded one."""

    def __init__(self, source: LexiconSource, empty: Callable[[], Copy]) -> None:
        self.source, self._empty = source, empty
        self.copy = empty()
        self.loaded = False
        self._current_at = time.monotonic()

    def step(self, *, wait: float = WAIT_SECONDS) -> None:
        """Load on the first call; after that, wait a moment for changes and apply them."""
        if self.loaded:
            with suppress(VersionGoneError):
                self._follow(self.copy, wait)
                return
        self.copy, self.loaded = self._load(), True

    def current(self) -> Copy:
        """The copy, with every change so far."""
        self.step(wait=0)
        while self.copy.version < self.source.version():
            self.step(wait=0)
        return self.copy

    def lag(self) -> float:
        """For how long it may have been behind, in seconds. This grows in an outage."""
        return max(time.monotonic() - self._current_at - 2 * WAIT_SECONDS, 0)

    def _load(self) -> Copy:
        while True:
            copy = self._empty()
            copy.version = self.source.version()
            cursor = None
            while cursor != 0:
                cursor, entries = self.source.entries(cursor or 0)
                copy.update(entries)
            # The scan saw some of the changes made during it. Replaying them all gives the state at one version.
            scanned_until = self.source.version()
            with suppress(VersionGoneError):
                while copy.version < scanned_until and self._follow(copy, 0):
                    pass
                return copy

    def _follow(self, copy: Copy, wait: float) -> bool:
        if changes := self.source.changes_after(copy.version, wait=wait):
            copy.update(change.entry for change in changes)
            copy.version = changes[-1].version
        if len(changes) < TERMS_AT_ONCE:
            self._current_at = time.monotonic()
        return bool(changes)


class Follower(LogFollower[Copy]):
    """A reader's. It also follows names and corrections.

    While the lexicon is lost, it keeps its copy and raises LexiconLostError.
    """

    def step(self, *, wait: float = WAIT_SECONDS) -> None:
        earlier = self.copy
        super().step(wait=wait)
        if self.copy is earlier:
            self._follow_names(self.copy)
            self.follow_corrections(self.copy)

    def follow_corrections(self, copy: Copy) -> None:
        if isinstance(copy, TaggingCopy):
            found = self.source.corrections_unless(copy.corrections.revision)
            # Only a loss takes the revision away. A channel may have had no term, and so no version to tell it by.
            if found.texts is not None and (found.revision or self.source.lineage().accepted_version):
                copy.corrections = Corrections(found.texts, found.revision)

    def check_lineage(self, *versions: int) -> None:
        if any(map(self.source.lineage().is_lost, (self.copy.version, *versions))):
            raise LexiconLostError(self.source.name)

    def _load(self) -> Copy:
        self.check_lineage()
        copy = super()._load()
        self.check_lineage(copy.version)
        self._follow_names(copy)
        self.follow_corrections(copy)
        return copy

    def _follow_names(self, copy: Copy) -> None:
        if isinstance(copy, TaggingCopy) and (page := self.source.names_after(copy.names.revision)).verdicts:
            copy.names = copy.names.after(page.verdicts, page.revision)


class ServiceFollower(Follower[Copy]):
    """A role's follower. It goes on with its copy when Redis has lost the lexicon, and makes the loss known."""

    def __init__(self, lexicon: Lexicon, empty: Callable[[], Copy], *, metrics: Metrics, role: str) -> None:
        super().__init__(lexicon, empty)
        self.lexicon, self.is_lost = lexicon, False
        metrics.reader_lag.labels(lexicon.name, role).set_function(self.lag)
        self._lost_gauge = metrics.lexicon_lost.labels(lexicon.name)
        self._noted_trial: tuple[Corrections, Trial] | None = None
        self._following_corrections = threading.Lock()

    def step(self, *, wait: float = WAIT_SECONDS) -> None:
        try:
            self.before_step()
            super().step(wait=wait)
        except LexiconLostError as error:
            if not self.is_lost:
                log.error("%s", error)
            self.is_lost = True
            self._lost_gauge.set(1)
            self.lexicon.report_loss(self.copy.version)
            time.sleep(wait)
        else:
            if self.is_lost:
                self._lost_gauge.set(0)
            self.is_lost = False

    def follow_corrections(self, copy: Copy) -> None:
        """A server's request may call it too, so that its author sees a correction at once."""
        with self._following_corrections:
            super().follow_corrections(copy)

    def note_trial(self, corrections: Corrections, trial: Trial | None) -> None:
        """Store the score of what the role has learned from them, once it has."""
        if trial and corrections.revision and (corrections, trial) != self._noted_trial:
            # A full Redis must not stop reads, and the next step tries again.
            with suppress(RedisOutageError):
                Trials(self.lexicon.store, self.lexicon.name).record("corrections", trial)
                self._noted_trial = corrections, trial

    def before_step(self) -> None:
        """For what else a role keeps of the lexicon."""


class ActiveEntries:
    """The plainest copy."""

    def __init__(self) -> None:
        self.version = 0
        self.by_key: dict[str, Entry] = {}

    @classmethod
    def of(cls, source: LexiconSource) -> "ActiveEntries":
        """A lexicon's active terms at one version, even while it changes."""
        follower = Follower(source, cls)
        follower.step()
        return follower.copy

    def update(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            if entry.state == "active":
                self.by_key[fold(entry.text)] = entry
            else:
                self.by_key.pop(fold(entry.text), None)

    def in_order(self) -> list[Entry]:
        return [self.by_key[key] for key in sorted(self.by_key)]
