"""The days that a report is of, and whether there is enough text before them."""

from datetime import date
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.plurals import number_of
from shengci.miner.products.register import Register
from shengci.miner.products.rows import NoticeCode, ProductQuestion
from shengci.miner.products.sightings import PAST, Flag
from shengci.miner.trends.periods import LEAST_VOLUME_SHARE, span_of

ADD_PAST = "Add older text, or read the catalogue with --baseline"
_MOST_STRAYS = 0.01


class Period(NamedTuple):
    """Days are numbered as `date.toordinal` does it."""

    start: int
    end: int
    since: int
    texts: int
    has_baseline: bool

    @property
    def days(self) -> int:
        return self.end - self.start + 1

    @property
    def dates(self) -> tuple[date, date, date]:
        return date.fromordinal(self.start), date.fromordinal(self.end), date.fromordinal(self.since)


Notice = tuple[NoticeCode, str]


def period_of(
    register: Register, text_counts: NDArray[np.int64], question: ProductQuestion
) -> tuple[Period | None, Notice | None]:
    is_text = ~register.has(Flag.FURTHER | Flag.DELETED)
    days, weights = register["day"][is_text], text_counts[is_text]
    has_own_time, has_baseline = ~register.has(Flag.UNDATED)[is_text], bool(register.has(Flag.BASELINE).any())
    # Beside a baseline every dated listing is news, with a time of its own or not.
    if not (span := span_of(days[days != PAST], has_own_time[days != PAST] | has_baseline)):
        if has_baseline and register.has(Flag.BASELINE)[is_text].all():
            return None, ("no_text", "Nothing has been read since the baseline.")
        return None, (
            "undated",
            "There is no dated text: to tell what is new, each record needs a time, in `ts_field`. "
            "Or compare a whole file with a catalogue: `shengci products FILE --baseline FILE`, with no period.",
        )
    since, newest = _with_sparse_ends(days[days != PAST], *(day.toordinal() for day in span))
    end = question.end.toordinal() if question.end else newest
    start = max(end - question.days + 1, PAST + 1)
    now, past, undated = (
        int(np.dot(weights, some)) for some in ((days >= start) & (days <= end), days < start, days == PAST)
    )
    period = Period(start, end, since, now, has_baseline)
    first, last, oldest = period.dates
    if not now:
        return period, (
            "no_text",
            f"There is no text from {first} to {last}; the newest is of {date.fromordinal(newest)}.",
        )
    if has_baseline or undated >= now:
        return period, None
    if start - since < question.days:
        return period, (
            "short_past",
            f"The past is too short to tell what is new: the text starts on {oldest}, and a period of "
            f"{question.days}d to {last} needs as long again before it. {ADD_PAST}, or shorten the period.",
        )
    if past < LEAST_VOLUME_SHARE * now:
        problem = f"it has {number_of(past, 'text')} before {first}, against {now:,} since"
        return period, ("short_past", f"The past is too short to tell what is new: {problem}. {ADD_PAST}.")
    return period, None


def _with_sparse_ends(days: NDArray[np.int32], first: int, last: int) -> tuple[int, int]:
    """One listing can be news, so in a small catalogue a few that lie apart are not strays, as they are for trends."""
    most = _MOST_STRAYS * len(days)
    return (
        int(days.min()) if np.count_nonzero(days < first) > most else first,
        int(days.max()) if np.count_nonzero(days > last) > most else last,
    )
