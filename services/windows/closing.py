"""When windows close. The rules take the progress of one set of panes."""

from collections.abc import Collection
from pathlib import Path

from shengci.services.runtime import Runtime
from shengci.services.settings import Channel
from shengci.services.windows.keys import (
    DIRECT_PANES,
    FILE_PANES,
    JOB_GROUP,
    KAFKA_PANES,
    LIVE_PANE_SETS,
    PaneSet,
    StreamKeys,
)
from shengci.services.windows.panes import LIVE_SECONDS
from shengci.services.windows.progress import ABANDONED_SECONDS, OpenPane, Progress, Source
from shengci.services.windows.selection import PREVIEW_BYTES

_JUST_BEFORE = 0.0004
_PAUSE_SECONDS = 0.1


def trails(source: Source, progress: Progress, channel: Channel) -> bool:
    return source.watermark + channel.grace + channel.hop < progress.newest


def has_passed(source: Source, pane: OpenPane, progress: Progress, channel: Channel) -> bool:
    if source.watermark >= pane.end + channel.grace:
        return True
    # One that trails the others is waited for only while it gains on them.
    active = source.gained if trails(source, progress, channel) else source.heard
    # A burst reaches partitions one by one, so a quiet one must also have stayed quiet since the pane opened.
    quiet_since = max(active, pane.opened)
    return source.lag == 0 and source.checked >= max(quiet_since + channel.idle, pane.end + channel.grace)


def sources_behind(progress: Progress, channel: Channel) -> dict[str, float]:
    """Of every set, the sources that go on sending times that are sealed, each with its seconds behind the clock."""
    return {
        source.label: progress.now - source.watermark
        for live in map(progress.only, LIVE_PANE_SETS)
        for source in live.sources
        if trails(source, live, channel)
        and source.sent > max(source.gained + channel.idle, progress.now - ABANDONED_SECONDS)
        and source.watermark + channel.grace + channel.hop < source.sent
    }


def passed_panes(progress: Progress, sources: list[Source], channel: Channel) -> list[OpenPane]:
    """Up to the last that every source has passed. One that trails keeps opening new panes before it."""
    panes = list(progress.panes)
    while panes and not all(has_passed(source, panes[-1], progress, channel) for source in sources):
        panes.pop()
    return panes


def due_panes(progress: Progress, channel: Channel) -> list[OpenPane]:
    passed = passed_panes(progress, progress.sources, channel)
    return [pane for pane in passed if pane.end + channel.grace <= progress.now]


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


class WindowCloser:
    """Any number may run at once: sealing what is already sealed does nothing."""

    def __init__(self, runtime: Runtime, channel: Channel) -> None:
        self.runtime, self.channel = runtime, channel
        self.keys = StreamKeys(runtime.store, channel.name)
        self._script = self.keys.script(Path(__file__).with_name("seal.lua"))

    def close_due(self) -> Progress:
        progress = Progress.read(self.keys)
        due = [due_panes(progress.only(pane_set), self.channel) for pane_set in LIVE_PANE_SETS]
        room = max(self.channel.max_pending_jobs - progress.pending_jobs, 0)
        for panes in due:
            is_behind = len(panes) > room and not self.runtime.settings.once
            for pane in merged(panes, self.channel)[:room] if is_behind else panes:
                self._seal(pane, closed=pane.end)
        if progress.now - progress.files_heard > ABANDONED_SECONDS:
            self._flush(progress.only(FILE_PANES).panes, progress)
        if not (any(due) and (room or self.runtime.settings.once)):
            self._relieve(progress)
        if not (progress.panes or progress.pending_jobs or self.runtime.settings.once):
            self._step("settle", 0)
        return progress

    def flush(self, pane_set: PaneSet) -> None:
        """The set's input has ended."""
        progress = Progress.read(self.keys)
        self._flush(progress.only(pane_set).panes, progress)
        self._step("settle", 1, waits=True)

    def close_live(self, ended_topics: Collection[str] = ()) -> bool:
        """Our input has ended. False if some panes stay open for topics that others are still reading."""
        progress = Progress.read(self.keys)
        self._flush(progress.only(DIRECT_PANES).panes, progress)
        kafka = progress.only(KAFKA_PANES)
        others = [source for source in kafka.sources if source.topic and source.topic not in ended_topics]
        self._flush(passed := passed_panes(kafka, others, self.channel), kafka)
        if all_closed := passed == kafka.panes:
            self._step("settle", 1, waits=True)
        return all_closed

    def _flush(self, panes: list[OpenPane], progress: Progress) -> None:
        """Time that is still to come stays open for later input."""
        for pane in panes:
            self._seal(pane, closed=min(pane.end, progress.now), replicated=pane is panes[-1], waits=True)

    def _relieve(self, progress: Progress) -> None:
        """Mine the oldest panes early if they are what fills Redis: ingest would wait for them, and they for it."""
        size = sum(pane.size for pane in progress.panes)
        stuck = not progress.pending_jobs and (
            progress.backlog >= self.channel.backlog_cap or self.keys.redis.is_nearly_full()
        )
        limit = size // 2 if stuck else self.channel.backlog_cap // 4
        for pane in progress.panes:
            if size <= limit:
                break
            self._seal(pane, closed=min(pane.end - _JUST_BEFORE, progress.now))
            size -= pane.size

    def _seal(self, pane: OpenPane, *, closed: float, **how: bool) -> None:
        sealed = self._step("seal", pane.pane_set, f"{pane.end:.3f}", repr(closed), **how)
        self.runtime.metrics.windows.labels(self.channel.name, "merged").inc(max(sealed - 1, 0))

    def _step(self, name: str, *arguments: object, replicated: bool = False, waits: bool = False) -> int:
        """While the channel is paused, a step is left for the next round, unless it `waits`."""
        limits = self.channel.window, self.channel.window_cap, PREVIEW_BYTES, LIVE_SECONDS
        while (sealed := int(self._script(name, JOB_GROUP, *limits, *arguments, replicated=replicated))) < 0:
            if not waits or self.runtime.stopping.wait(_PAUSE_SECONDS):
                return 0
        return sealed
