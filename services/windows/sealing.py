"""Sealing the panes that closing.py finds complete, and queueing the jobs that scheduling.py plans for them."""

from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from shengci.services.runtime import Runtime
from shengci.services.settings import Channel
from shengci.services.windows.closing import due_panes, merged, passed_panes
from shengci.services.windows.keys import (
    DIRECT_PANES,
    FILE_PANES,
    JOB_GROUP,
    KAFKA_PANES,
    LIVE_PANE_SETS,
    PaneSet,
    StreamKeys,
)
from shengci.services.windows.panes import Pane, sealed_panes
from shengci.services.windows.progress import ABANDONED_SECONDS, OpenPane, Progress
from shengci.services.windows.scheduling import Event, Limits, Planner, Schedule

_JUST_BEFORE = 0.0004
_PAUSE_SECONDS = 0.1
_MOST_OPEN_SHARE = 0.2
"""Of `backlog_cap`. It bounds a hop, which is mined whole, and so the memory of a mine worker."""


class Sealer:
    """Any number may run at once: sealing what is already sealed does nothing."""

    def __init__(self, runtime: Runtime, channel: Channel) -> None:
        self.runtime, self.channel = runtime, channel
        self.keys = StreamKeys(runtime.store, channel.name)
        self._script = self.keys.script(Path(__file__).with_name("seal.lua"))

    def seal_due(self) -> Progress:
        progress, is_single_run = Progress.read(self.keys), self.runtime.settings.once
        due = [due_panes(progress.only(pane_set), self.channel) for pane_set in LIVE_PANE_SETS]
        room = max(self.channel.max_pending_jobs - progress.pending_jobs, 0)
        for panes in due:
            is_behind = len(panes) > room and not is_single_run
            for pane in merged(panes, self.channel)[:room] if is_behind else panes:
                self._step(Event.SEALED, pane, closed=pane.end)
        if progress.now - progress.files_heard > ABANDONED_SECONDS:
            self._flush(progress.only(FILE_PANES).panes, progress)
        if not (any(due) and (room or is_single_run)):
            self.seal_if_too_large(progress)
        if not (progress.panes or progress.pending_jobs or is_single_run):
            self._step(Event.IDLE)
        return progress

    def flush(self, pane_set: PaneSet) -> None:
        """The set's input has ended."""
        progress = Progress.read(self.keys)
        self._flush(progress.only(pane_set).panes, progress)
        self._step(Event.LAST if self.runtime.settings.once else Event.ENDED, waits=True)

    def seal_live(self, ended_topics: Collection[str] = ()) -> bool:
        """A single run's input has ended. False if some panes stay open for topics that others are still reading."""
        progress = Progress.read(self.keys)
        self._flush(progress.only(DIRECT_PANES).panes, progress)
        kafka = progress.only(KAFKA_PANES)
        others = [source for source in kafka.sources if source.topic and source.topic not in ended_topics]
        self._flush(passed := passed_panes(kafka, others, self.channel), kafka)
        if all_closed := passed == kafka.panes:
            self._step(Event.LAST, waits=True)
        return all_closed

    def _flush(self, panes: list[OpenPane], progress: Progress) -> None:
        for pane in panes:
            # Time that is still to come stays open for later input.
            closed = min(pane.end, progress.now)
            self._step(Event.SEALED, pane, closed=closed, replicated=pane is panes[-1], waits=True)

    def seal_if_too_large(self, progress: Progress) -> None:
        """Seal the oldest panes early if they fill Redis. Else ingest would wait for room, and they for more text."""
        size = sum(pane.size for pane in progress.panes)
        stuck = not progress.pending_jobs and (
            progress.backlog >= self.channel.backlog_cap or self.keys.redis.is_nearly_full()
        )
        limit = size // 2 if stuck else self.channel.backlog_cap * _MOST_OPEN_SHARE
        for pane in progress.panes:
            if size <= limit:
                break
            self._step(Event.SEALED, pane, closed=min(pane.end - _JUST_BEFORE, progress.now))
            size -= pane.size

    def _step(
        self,
        event: Event,
        last: OpenPane | None = None,
        *,
        closed: float = 0,
        replicated: bool = False,
        waits: bool = False,
    ) -> None:
        """Seal the open panes up to `last`, if any, and queue their jobs. A pause ends it, unless it `waits`."""
        while plan := self._plan(event, last, closed):
            outcome = self._script(msgspec.json.encode(plan), replicated=replicated)
            if outcome == b"sealed":
                self.runtime.metrics.windows.labels(self.channel.name, "merged").inc(max(len(plan["panes"]) - 1, 0))
                return
            if outcome == b"paused" and (not waits or self.runtime.stopping.wait(_PAUSE_SECONDS)):
                return

    def _plan(self, event: Event, last: OpenPane | None, closed: float) -> dict[str, Any] | None:
        """What seal.lua is to compare and commit; None if there is nothing to do."""
        keys, pane_set = self.keys, last.pane_set if last else KAFKA_PANES
        reading = keys.redis.pipeline().time().get(keys["mined"]).hget(keys["state"], "panes")
        reading.zrangebyscore(keys[f"{pane_set}open"], "-inf", f"{last.end:.3f}" if last else "-inf")
        (now, _), stored, count, ends = reading.execute()
        sizes = keys.redis.hmget(keys[f"{pane_set}sizes"], ends) if ends else []
        # A pane with no size has just been sealed by another worker, and then the script refuses the plan.
        numbered = enumerate(zip(ends, sizes, strict=True), int(count or 0) + 1)
        panes = [Pane(number, float(end), int(size or 0)) for number, (end, size) in numbered]

        schedule = msgspec.json.decode(stored, type=Schedule) if stored else Schedule()
        limits = Limits(self.channel.window, self.channel.window_cap)
        planner = Planner(schedule, now, limits, partial(sealed_panes, keys))
        if panes:
            planner.add(panes, closed=round(closed, 3))
        elif event is not Event.SEALED:
            planner.settle(event)
        if not planner.jobs:
            return None
        return {
            "pane_set": pane_set,
            "panes": [{"pane_end": f"{pane.end:.3f}", "size": pane.size} for pane in panes],
            "panes_before": int(count or 0),
            "closed": bool(panes) and f"{closed:.4f}",
            "old_schedule": (stored or b"").decode(),
            "new_schedule": msgspec.json.encode(planner.schedule).decode(),
            "group": JOB_GROUP,
            "jobs": planner.jobs,
        }
