"""Keeping a recognizer's adaptation up with the corrections, in a thread, so that tagging goes on meanwhile."""

import logging
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

from shengci.core.trials import Trial
from shengci.lexicon.corrections import CorrectedText, Corrections
from shengci.recognizer.adapting.adaptation import Adaptation

log = logging.getLogger("shengci")


class Lesson(NamedTuple):
    """What came of some corrections."""

    corrections: Corrections
    adaptation: Adaptation | None = None
    trial: Trial = Trial()


Learn = Callable[[Sequence[CorrectedText]], tuple[Adaptation | None, Trial]]


class Learner:
    """Corrections that come during a fit wait for its end, and are then learned together."""

    def __init__(self) -> None:
        self._wanted = Corrections()
        self._lesson: Lesson | None = None
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()

    def start(self, corrections: Corrections, learn: Learn) -> None:
        """Does nothing if they are learned, or being learned."""
        self._wanted = corrections
        if self.of(corrections):
            return
        with self._lock:
            # A forked process has none of its parent's threads.
            if self._thread and self._thread.is_alive():
                return
            if not corrections.texts:
                self._lesson = Lesson(corrections)
                return
            self._thread = threading.Thread(target=self._work, args=[learn], name="shengci corrections", daemon=True)
            self._thread.start()

    def of(self, corrections: Corrections) -> Lesson | None:
        """None while they are still to be learned."""
        return lesson if (lesson := self._lesson) and lesson.corrections is corrections else None

    def latest(self, *, wait: bool = False) -> Lesson:
        """It always waits for the first, so that a reader that has just started tags as the others do."""
        if (wait or not self._lesson) and (thread := self._thread):
            thread.join()
        return self._lesson or Lesson(self._wanted)

    def _work(self, learn: Learn) -> None:
        while True:
            with self._lock:
                if self.of(wanted := self._wanted):
                    self._thread = None
                    return
            if self._lesson and self._lesson.corrections.texts == wanted.texts:
                self._lesson = self._lesson._replace(corrections=wanted)
                continue
            try:
                self._lesson = Lesson(wanted, *learn(wanted.texts))
            except Exception:
                # Or each call to tag would start the same fit again.
                log.exception("Learning from %d corrections failed, so the models tag alone.", len(wanted.texts))
                self._lesson = Lesson(wanted)
