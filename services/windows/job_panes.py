"""Which sealed panes a window covers, and which no later window needs."""

from typing import NamedTuple

from shengci.services.settings import Channel
from shengci.services.windows.jobs import Job
from shengci.services.windows.panes import Pane
from shengci.services.windows.scheduling import PREVIEW_BYTES


class JobPanes(NamedTuple):
    fresh: list[Pane]
    context: list[Pane]
    unneeded: list[Pane]


def select_panes(sealed: list[Pane], job: Job, channel: Channel) -> JobPanes:
    fresh = [pane for pane in sealed if job.first <= pane.number <= job.last]
    earlier = [pane for pane in sealed if pane.number < job.first]
    room = min(channel.window_cap, PREVIEW_BYTES) if job.preview else channel.window_cap
    room -= sum(pane.size for pane in fresh)
    context = context_panes(earlier, through=job.through, room=room, channel=channel)
    if job.preview:
        return JobPanes(fresh, context, [])
    needed, newest = set(context), max([job.through, *(pane.end for pane in earlier)])
    if newest > job.through:
        # A file's old text comes between live windows, and must not take their context away.
        needed.update(context_panes(earlier, through=newest, room=channel.window_cap, channel=channel))
    # What is over the cap may be all that keeps Redis full, and then no later window would come to free it.
    needed.update(
        context_panes(fresh, through=job.through, room=channel.window_cap, channel=channel) if room < 0 else fresh
    )
    unneeded = [pane for pane in [*earlier, *fresh] if pane not in needed and pane.end <= newest - channel.retention]
    return JobPanes(fresh, context, unneeded)


def context_panes(earlier: list[Pane], *, through: float, room: int, channel: Channel) -> list[Pane]:
    """The last sealed of the earlier panes that lie within a window of `through` and fit in the room under its cap."""
    kept = []
    for pane in reversed(earlier):
        if abs(pane.end - through) < channel.window:
            if (room := room - pane.size) < 0:
                break
            kept.append(pane)
    return kept[::-1]
