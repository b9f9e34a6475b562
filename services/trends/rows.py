"""What is asked of a trend report, and what it holds. Light to import: no kernels."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Literal, Self

import msgspec

from shengci.core.errors import ShengciError
from shengci.lexicon.terms import State
from shengci.services.records.times import parse_time
from shengci.services.units import parse_duration

DEFAULT_PERIOD, DEFAULT_LIMIT = "7d", 30
MOST_ROWS, LONGEST_FILTER = 1000, 64

_DAY, _MOST_DAYS = 86400, 3660


class Trend(msgspec.Struct, gc=False):
    """One row of a report on new and rising words.

    Attributes:
        term: The word itself.
        trend: "new" if at most one earlier text has it, or "rising" if its count has at least doubled.
        type: Its type, such as "brand", or None if it has none.
        now: The number of texts that contain it in the period.
        before: That number in the period before.
        series: That number in each of the last periods, up to eight. It ends with `before` and `now`.
        example: One use of the word.
        related: Other words of the same phrase or story.
        support: The number of texts that contain it in all the text that is kept, up to the period's end.
        first_seen: The time of the first of those texts.
        last_seen: The time of the last of them.
        on_or_before: Whether it may be older than `first_seen`, because some text is undated or was dropped.
        score: How far it has risen, in standard deviations.
        state: Its state in the lexicon, or "known" if it is not there.
    """

    term: str
    trend: Literal["new", "rising"]
    type: str | None
    now: int
    before: int
    series: list[int]
    example: str
    related: list[str]
    support: int
    first_seen: str | None
    last_seen: str | None
    on_or_before: bool
    score: float
    state: State | Literal["known"]


class Report(msgspec.Struct, kw_only=True):
    """With a `notice`, there was too little dated text to compare. Its `code` and `values` say the same."""

    days: int
    start: date | None = None
    end: date | None = None
    since: date | None = None
    """The day of the oldest text that is kept."""
    texts: list[int] = []
    """The number of texts in each period of a series."""
    containing: str = ""
    types: tuple[str, ...] = ()
    undated: int = 0
    """The texts that are kept and have no date, and so are in no period."""
    totals: dict[str, int] = {}
    """The rows that are `new` and `rising`, whatever the limit."""
    trends: list[Trend] = []
    notice: str | None = None
    code: str | None = None
    values: list[str] = []


class CountedText(msgspec.Struct, gc=False):
    """`count` is over 1 only in a channel that counts messages. A long text is cut around the word."""

    text: str
    day: date
    count: int


class TextPage(msgspec.Struct):
    """The counts of all the `total` texts add up to `now`, as in the word's row."""

    texts: list[CountedText]
    total: int
    now: int


@dataclass(frozen=True, kw_only=True)
class Question:
    days: int = 7
    end: date | None = None
    types: tuple[str, ...] = ()
    containing: str = ""
    limit: int | None = DEFAULT_LIMIT
    """Of the new, and of the rising."""

    @classmethod
    def of(cls, period: str, end: str | date | None, types: Iterable[str], containing: str, limit: int) -> Self:
        """As a person writes it: a period such as 7d, and types that may have commas between them."""
        kinds = tuple(kind.strip() for each in types for kind in re.split("[,，、]", each) if kind.strip())
        return cls(days=_days_in(period), end=_day_of(end), types=kinds, containing=containing, limit=limit)

    def __post_init__(self) -> None:
        if self.limit is not None and not 1 <= self.limit <= MOST_ROWS:
            raise ShengciError(f"The limit is {self.limit}; set it from 1 to {MOST_ROWS}.", code="address")
        if len(self.containing) > LONGEST_FILTER:
            raise ShengciError(
                f"`containing` is over {LONGEST_FILTER} characters; give one word.",
                code="filter_too_long",
                values=(LONGEST_FILTER,),
            )


def _days_in(period: object) -> int:
    try:
        days = parse_duration(period) / _DAY
    except ValueError:
        days = 0
    if days != int(days) or not 1 <= days <= _MOST_DAYS:
        raise ShengciError(
            f"The period is {str(period)[:40]!r}; write 1 to {_MOST_DAYS} whole days, as in 1d, 7d or 4w.",
            code="period",
            values=(_MOST_DAYS,),
        )
    return int(days)


def _day_of(text: str | date | None) -> date | None:
    """Written in any way that a file's times may be."""
    if isinstance(text, date):
        return date(text.year, text.month, text.day)
    try:
        return (
            datetime.fromtimestamp(parse_time(re.split("[ T]", str(text).strip())[0], UTC), UTC).date()
            if text
            else None
        )
    except (ValueError, OverflowError):
        raise ShengciError(f"The end is {str(text)[:40]!r}; write a day, as in 2026-01-05.", code="address") from None
