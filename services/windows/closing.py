"""Which open panes are complete, by how far their sources have come. Pure; the rules take one set of panes."""

from shengci.services.settings import Channel
from shengci.services.windows.keys import LIVE_PANE_SETS
from shengci.services.windows.progress import ABANDONED_SECONDS, OpenPane, Progress, Source


def trails(source: Source, progress: Progress, channel: Channel) -> bool:
    return source.watermark + channel.grace + channel.hop < progress.newest


def has_passed(source: Source, pane: OpenPane, progress: Progress, channel: Channel) -> bool:
    if source.watermark >= pane.end + channel.grace:
        return True
    # One that trails the others is waited for only while its timestamps are catching up with the present.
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
