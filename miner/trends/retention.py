"""Which chunks leave an archive, and which are merged. Pure, and light to import."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import median
from typing import NamedTuple

from shengci.miner.trends.bulk import FLOOD_DAYS

_FLOOD_TIMES_USUAL, _RECENT_DAYS = 2, 7
_MERGED_BYTES, _MOST_UNMERGED = 256_000, 16


class ChunkInfo(NamedTuple):
    """What is known of a stored chunk without unpacking it."""

    serial: int
    """That of its newest lines. Serial numbers rise in the order of adding."""
    day: int
    size: int
    texts: int = 0
    first_serial: int = 0
    """That of its oldest lines, if it was merged from several chunks."""
    is_dated: int = 1
    """0 if its texts had no time of their own. Then `day` is when they were read."""


def past_horizon(chunks: Iterable[ChunkInfo], *, days: float, clock: int | None, today: int) -> list[ChunkInfo]:
    """Those that are `days` old: dated text by the channel's clock, and other text by the calendar."""
    return [chunk for chunk in chunks if not days or ((clock or 0) if chunk.is_dated else today) - chunk.day >= days]


def over_cap(chunks: Sequence[ChunkInfo], cap: float, spare: float = 0) -> list[ChunkInfo]:
    """Those that must go for the rest to fit. No dated text goes while there is any undated.

    A day that is cut short may still be growing, and would be cut again at every hop. So it gives up further chunks,
    as long as they leave no more than `spare` free.
    """
    excess, going = sum(chunk.size for chunk in chunks) - cap, list[ChunkInfo]()
    for is_dated in (0, 1):
        if excess <= 0:
            break
        for some, is_end_of_day in _in_order_of_going([chunk for chunk in chunks if chunk.is_dated == is_dated]):
            size = sum(chunk.size for chunk in some)
            if excess <= 0 and not (is_end_of_day and size - excess <= spare):
                break
            going += some
            excess -= size
    return going


def to_merge(chunks: Sequence[ChunkInfo]) -> Iterator[list[ChunkInfo]]:
    """Runs of one day's small chunks. The day that is still being written is merged only now and then."""
    open_day = max(chunks).day if chunks else None
    for is_dated in (0, 1):
        days = _by_day(chunk for chunk in chunks if chunk.is_dated == is_dated)
        for day, some in days.items():
            least = _MOST_UNMERGED if day == open_day else 2
            yield from (run for run in _runs(some) if len(run) >= least)


def _in_order_of_going(chunks: list[ChunkInfo]) -> Iterator[tuple[list[ChunkInfo], bool]]:
    """First the ends of days that are far larger than usual, so that they evict no history. Then the oldest days."""
    days = _by_day(chunks)
    sizes = {day: sum(chunk.size for chunk in some) for day, some in days.items()}
    busiest = heapq.nlargest(FLOOD_DAYS, sizes, key=sizes.__getitem__)
    others = [size for day, size in sizes.items() if day not in busiest] or [0]
    # The recent days count too, since a stream may have grown for good.
    allowed = _FLOOD_TIMES_USUAL * max(median(others), median(others[-_RECENT_DAYS:]))
    floods = {day: size for day, size in sizes.items() if size > allowed}
    while floods and floods[day := max(floods, key=floods.__getitem__)] > allowed:
        yield [last := days[day].pop()], True
        floods[day] -= last.size
    yield from ((some, False) for some in days.values())


def _by_day(chunks: Iterable[ChunkInfo]) -> dict[int, list[ChunkInfo]]:
    days = defaultdict(list)
    for chunk in sorted(chunks):
        days[chunk.day].append(chunk)
    return dict(sorted(days.items()))


def _runs(chunks: list[ChunkInfo]) -> Iterator[list[ChunkInfo]]:
    run, size = list[ChunkInfo](), 0
    for chunk in chunks:
        if size + chunk.size > _MERGED_BYTES:
            yield run
            run, size = [], 0
        run.append(chunk)
        size += chunk.size
    yield run
