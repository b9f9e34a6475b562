"""When to mine: whether newly sealed panes get a preview or a whole window. Pure: state and time in, a choice out.

Mining a whole window at every hop would cost too much. So a hop gets a preview, which reads only the newest text,
until a window is due. That depends on sizes and event times, so a replay gives the same windows however it is
interrupted.
"""

from collections.abc import Callable, Sequence
from enum import Enum
from typing import NamedTuple

import msgspec
from msgspec import field
from msgspec.structs import replace

from shengci.services.windows.jobs import Job
from shengci.services.windows.panes import LIVE_SECONDS, Pane

PREVIEW_BYTES = 200_000
"""A preview reads back from its own panes until it has this much. A window that is no larger is always mined."""

_LIVE_BYTES_A_SECOND = 50_000
"""A window of 10 MB is mined again after 200 seconds, which takes about 1% of a core."""
_HISTORY_BYTES_A_SECOND = 1_000_000 / 86400
"""Old text goes by far faster than the clock, so there a window of 10 MB is mined again after ten days of text."""
_QUIET_SECONDS = 60
_SHARE_THAT_MAY_WAIT = 0.01


class Choice(Enum):
    WAIT = "wait"
    PREVIEW = "preview"
    WINDOW = "window"


class Event(Enum):
    SEALED = "panes were just sealed"
    IDLE = "no pane is open, and no job is pending"
    ENDED = "a file or a pipe has ended, and the service goes on"
    LAST = "a single run has read all of its input"


class Limits(NamedTuple):
    window_seconds: float
    window_bytes: int


class Unmined(msgspec.Struct, frozen=True):
    """The panes that have been sealed since the last window. They have had only previews."""

    first: int
    last: int
    size: int
    end: float = field(name="through")
    """That of the last pane, in event time."""
    closed: float = field(name="ts")
    """The same, or the time of sealing if that came first."""
    sealed_at: float = field(name="at")


class Schedule(msgspec.Struct, frozen=True, omit_defaults=True):
    """The last window, and what has come since."""

    size: float = 0
    end: float | None = field(name="through", default=None)
    queued_at: float = field(name="at", default=0)
    unmined: Unmined | None = None


def choose(schedule: Schedule, event: Event, now: float, limits: Limits) -> Choice:
    if not (unmined := schedule.unmined):
        return Choice.WAIT
    elapsed, size = _next_window(schedule, unmined, limits)
    if event is Event.SEALED:
        is_half_new = elapsed >= limits.window_seconds / 2 or size <= 2 * unmined.size
        rate = _LIVE_BYTES_A_SECOND if _is_live(unmined, now) else _HISTORY_BYTES_A_SECOND
        return Choice.WINDOW if is_half_new or size <= max(PREVIEW_BYTES, rate * elapsed) else Choice.PREVIEW
    if event is Event.LAST:
        # Nothing else would check what the last previews promoted.
        return Choice.WINDOW
    # No more text is in sight. If much is waiting it gets its window soon, and a little waits for the clock.
    is_over = event is Event.ENDED or now - unmined.sealed_at >= _QUIET_SECONDS
    is_much = unmined.size >= _SHARE_THAT_MAY_WAIT * size
    has_waited = size <= _LIVE_BYTES_A_SECOND * (now - schedule.queued_at)
    return Choice.WINDOW if (is_over and is_much) or has_waited else Choice.WAIT


class Planner:
    """Turns choices into jobs, which are not yet numbered. `sealed` gives the panes that were sealed before."""

    def __init__(self, schedule: Schedule, now: float, limits: Limits, sealed: Callable[[], list[Pane]]) -> None:
        self.schedule, self.jobs = schedule, list[Job]()
        self._now, self._limits, self._sealed = now, limits, sealed

    def add(self, panes: Sequence[Pane], *, closed: float) -> None:
        """Plan for panes that are being sealed."""
        end, size, waiting = panes[-1].end, sum(pane.size for pane in panes), self.schedule.unmined
        if waiting and abs(end - waiting.end) >= self._limits.window_seconds / 2:
            # Text from another time would not share a window with what waits.
            self._queue_window(waiting)
            waiting = None
        new = Unmined(panes[0].number, panes[-1].number, size, end, closed, self._now)
        unmined = replace(new, first=waiting.first, size=waiting.size + size) if waiting else new
        self.schedule = replace(self.schedule, unmined=unmined)
        if choose(self.schedule, Event.SEALED, self._now, self._limits) is Choice.WINDOW:
            self._queue_window(unmined, panes)
        else:
            self.jobs.append(_job(new, backlog=size, preview=True))

    def settle(self, event: Event) -> None:
        """Plan for when no panes are being sealed."""
        if (unmined := self.schedule.unmined) and choose(
            self.schedule, event, self._now, self._limits
        ) is Choice.WINDOW:
            self._queue_window(unmined)

    def _queue_window(self, unmined: Unmined, just_sealed: Sequence[Pane] = ()) -> None:
        # The previews of the other panes have taken those off the backlog.
        job = _job(unmined, backlog=sum(pane.size for pane in just_sealed))
        self.jobs.append(replace(job, previewed=unmined.last - len(just_sealed)))
        elapsed, size = _next_window(self.schedule, unmined, self._limits)
        # After an upgrade, or a window of another time, the estimate knows nothing of the earlier panes. They are
        # counted only for live text, since a replay may have sealed very many ahead.
        if elapsed >= self._limits.window_seconds and _is_live(unmined, self._now):
            near = (
                p for p in [*self._sealed(), *just_sealed] if abs(p.end - unmined.end) < self._limits.window_seconds
            )
            size = min(sum(pane.size for pane in near), self._limits.window_bytes)
        self.schedule = Schedule(size, unmined.end, self._now)


def _next_window(schedule: Schedule, unmined: Unmined, limits: Limits) -> tuple[float, float]:
    """How many of its seconds are new, and its size if the last window's text was spread evenly in time."""
    span = limits.window_seconds
    elapsed = span if schedule.end is None else min(abs(unmined.end - schedule.end), span)
    return elapsed, min(schedule.size * (1 - elapsed / span) + unmined.size, limits.window_bytes)


def _is_live(unmined: Unmined, now: float) -> bool:
    return now - unmined.end < LIVE_SECONDS


def _job(panes: Unmined, *, backlog: int, preview: bool = False) -> Job:
    return Job(first=panes.first, last=panes.last, size=backlog, through=panes.end, ts=panes.closed, preview=preview)
