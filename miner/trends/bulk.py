"""Where the bulk of a channel's dated text lies, so that a few stray dates change nothing. Light to import."""

from collections.abc import Iterable, Mapping
from itertools import accumulate

TextsByDay = Mapping[int, int]
"""Days are numbered as `date.toordinal` does it."""

FLOOD_DAYS = 2
"""A flood of under 24 hours may run past midnight."""

_FEWEST_TEXTS, _MOST_TEXTS = 10, 1000
LONGEST_GAP_DAYS = 7


def clock_day(texts: TextsByDay) -> int | None:
    """The day from which expiry is reckoned; None while there is too little text to tell.

    It is the latest day such that enough text is of that day or later, not counting the two busiest of those days.
    So neither strays nor a flood move it, and in a steady stream it is two or three days behind.
    """
    enough, total, busiest = _enough(texts), 0, list[int]()
    for day in sorted(texts, reverse=True):
        total, busiest = total + texts[day], sorted([*busiest, texts[day]])[-FLOOD_DAYS:]
        if total - sum(busiest) >= enough:
            return day
    return None


def bulk_span(texts: TextsByDay) -> tuple[int, int]:
    """The first and the last day, leaving out strays: a few texts that lie over a week from the rest."""
    days = sorted(texts)
    return _edge(days, texts), _edge(days[::-1], texts)


def _edge(inwards: list[int], texts: TextsByDay) -> int:
    enough = _enough(texts)
    place = _first_to_reach(enough, (texts[day] for day in inwards))
    while place and abs(inwards[place] - inwards[place - 1]) <= LONGEST_GAP_DAYS:
        place -= 1
    return inwards[place]


def _enough(texts: TextsByDay) -> float:
    """Half of a usual day's texts, within limits. The usual day is that of the median text."""
    sizes = sorted(texts.values()) or [0]
    usual = sizes[_first_to_reach(sum(sizes) / 2, sizes)]
    return min(max(usual / 2, _FEWEST_TEXTS), _MOST_TEXTS)


def _first_to_reach(total: float, counts: Iterable[int]) -> int:
    """Where the running sum reaches a total; 0 if it never does."""
    return next((place for place, reached in enumerate(accumulate(counts)) if reached >= total), 0)
