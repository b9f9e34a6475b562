"""When windows close, and which panes they cover."""

from itertools import takewhile
from pathlib import Path

from shengci.services.runtime import Runtime
from shengci.services.settings import Channel
from shengci.services.windows.keys import JOB_GROUP, StreamKeys
from shengci.services.windows.panes import Pane
from shengci.services.windows.progress import OpenPane, Progress, Source

_JUST_BEFORE = 0.0004


def has_passed(source: Source, pane: OpenPane, channel: Channel) -> bool:
    if source.watermark >= pane.end + channel.grace:
        return True
    # A burst reaches partitions one by one, so a quiet one must also have stayed quiet since the pane opened.
    quiet_since = max(source.heard, pane.opened)
    return source.lag == 0 and source.checked >= max(quiet_since + channel.idle, pane.end + channel.grace)


def due_panes(progress: Progress, channel: Channel) -> list[OpenPane]:
    def is_due(pane: OpenPane) -> bool:
        passed = all(has_passed(source, pane, channel) for source in progress.sources)
        return passed and pane.end + channel.grace <= progress.now

    return list(takewhile(is_due, progress.panes))


def merged(panes: list[OpenPane], channel: Channel) -> list[OpenPane]:
    """The last pane of each run that fits in one window."""
    lasts: list[OpenPane] = []
    first_end, size = 0.0, 0
    for pane in panes:
        if lasts and pane.end - first_end < channel.window and size + pane.size <= channel.window_cap:
            lasts[-1] = pane
            size += pane.size
        else:
            lasts.append(pane)
            first_end, size = pane.end, pane.size
    return lasts


def context_panes(earlier: list[Pane], *, through: float, room: int, channel: Channel) -> list[Pane]:
    """The newest of the earlier panes that lie in the window and fit in the room left under its cap."""
    kept = 0
    for pane in reversed(earlier):
        room -= pane.size
        if room < 0 or pane.end <= through - channel.window:
            break
        kept += 1
    return earlier[len(earlier) - kept :]


class WindowCloser:
    """Any number may run at once: sealing what is already sealed does nothing."""

    def __init__(self, runtime: Runtime, channel: Channel) -> None:
        self.runtime, self.channel = runtime, channel
        self.keys = StreamKeys(runtime.store, channel.name)
        self._seal_script = self.keys.script(Path(__file__).with_name("seal.lua"))

    def close_due(self) -> Progress:
        progress = Progress.read(self.keys)
        due = due_panes(progress, self.channel)
        room = max(self.channel.max_pending_jobs - progress.pending_jobs, 0)
        if len(due) > room and not self.runtime.settings.once:
            due = merged(due, self.channel)[:room]
        for pane in due:
            self._seal(pane, closed=pane.end)
        if not due:
            self._relieve(progress)
        return progress

    def close_all(self) -> None:
        """The input has ended. Time that is still to come stays open for later input."""
        progress = Progress.read(self.keys)
        for pane in progress.panes:
            self._seal(pane, closed=min(pane.end, progress.now))

    def _relieve(self, progress: Progress) -> None:
        """Mine the oldest panes early if they are what fills Redis: ingest would wait for them, and they for it."""
        size = sum(pane.size for pane in progress.panes)
        stuck = not progress.pending_jobs and (
            progress.backlog >= self.channel.backlog_cap or self.runtime.store.is_nearly_full()
        )
        limit = size // 2 if stuck else self.channel.backlog_cap // 4
        for pane in progress.panes:
            if size <= limit:
                break
            self._seal(pane, closed=min(pane.end - _JUST_BEFORE, progress.now))
            size -= pane.size

    def _seal(self, pane: OpenPane, *, closed: float) -> None:
        sealed = self._seal_script(f"{pane.end:.3f}", repr(closed), self.channel.window_cap, JOB_GROUP)
        self.runtime.metrics.windows.labels(self.channel.name, "merged").inc(max(sealed - 1, 0))
