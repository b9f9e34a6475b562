"""When each term became active, by the server's clock. It is worked out from the change log, and stored nowhere."""

import threading
from typing import NamedTuple

from shengci.lexicon.folding import fold
from shengci.services.lexicon_store.lexicon import Lexicon, VersionGoneError
from shengci.services.lexicon_store.stored import Action, Change

_VERSIONS_A_SECOND = 1e6
_NO_NEWS: tuple[Action, ...] = ("imported", "restored", "retyped", "respelled")


class Activation(NamedTuple):
    key: str
    at: float
    type: str | None


class Activations(NamedTuple):
    latest_first: list[Activation]
    known_from: float | None
    """Set if the log starts later than the time that was asked for."""


class WentLive:
    """Each call reads only the changes since the one before."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon, self._lock = lexicon, threading.Lock()
        self._reset()

    def since(self, start: float, kind: str | None = None) -> Activations:
        """The terms that became active at or after `start` and still are, except those from an import."""
        with self._lock:
            try:
                self._catch_up()
            except VersionGoneError:
                self._reset()
                self._catch_up()
            found = [each for each in reversed(self._active.values()) if each and each.at >= start]
            known_from = self._known_from if self._known_from > start else None
        return Activations([each for each in found if kind in (None, each.type)], known_from)

    def _reset(self) -> None:
        self._version: int | None = None
        self._known_from, self._changes_read = 0.0, 0
        # In the order in which they became active. None stands for a term that is active but is no news.
        self._active: dict[str, Activation | None] = {}

    def _catch_up(self) -> None:
        # Starting again from what the log still holds keeps the memory bounded.
        if self._changes_read > 2 * self.lexicon.channel.max_changes:
            self._reset()
        for change in self.lexicon.changes(self._version):
            if self._version is None and change.version > self.lexicon.lineage().first_version:
                self._known_from = change.version / _VERSIONS_A_SECOND
            self._apply(change)
            self._version, self._changes_read = change.version, self._changes_read + 1

    def _apply(self, change: Change) -> None:
        key, kind = fold(change.entry.text), change.entry.type
        if change.entry.state != "active":
            self._active.pop(key, None)
        elif key not in self._active:
            is_news = change.action not in _NO_NEWS
            self._active[key] = Activation(key, change.version / _VERSIONS_A_SECOND, kind) if is_news else None
        elif earlier := self._active[key]:
            self._active[key] = earlier._replace(type=kind)
