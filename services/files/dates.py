"""Times that only a whole file can settle, such as 05/01/2026 and 03月02日. One that stays unread costs no text."""

import re
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from shengci.core.columns import is_missing
from shengci.services.files.source import InputFile
from shengci.services.records.decoder import RecordDecoder
from shengci.services.records.times import DATE_ORDERS, RELATIVE_TIME, is_unset, parse_time, year_first_readings

# 4/5 and 1-2 are more often a rating and a size.
_NO_YEAR = re.compile(
    r"(?:[编发][辑布表]于 ?)?(?=\d\d?月\d\d?[日号]|\d\d-\d\d(?: |$)|\d\d?[-/.]\d\d? \d\d?:)(\d\d?)\D(\d\d?)[日号]?(.*)"
)
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_EXCEL_EPOCH, _EXCEL_DAYS = datetime(1899, 12, 30), range(36_526, 55_000)  # noqa: DTZ001
_LEAP_YEAR, _YEAR_2005, _DAY = 2024, 1_104_537_600, 86400
_LONGEST_RELATIVE = 16

ReadTime = Callable[[object], float | None]


def is_date(cell: str) -> bool:
    """Whether it is written as one. A bare number is not, though a column of them may be: see `are_times`."""
    if _NUMBER.fullmatch(cell) or not any(map(str.isdigit, cell[:_LONGEST_RELATIVE])):
        return cell in ("刚刚", "今天", "昨天", "前天")
    if relative := RELATIVE_TIME.match(cell):
        return len(cell) <= _LONGEST_RELATIVE and not cell[relative.end() : relative.end() + 1].isalpha()
    # 1.2.10 is more often a version.
    return bool(
        (("/" in cell or len(cell) > 7) and year_first_readings(cell)) or _parsed(_in_year(cell, _LEAP_YEAR) or cell)
    )


def are_times(numbers: list[str]) -> bool:
    """Ids and prices can look like epoch times or Excel's days, but not all of them within the last twenty years."""
    times = [len(each) < 16 and _parsed(_of_number(each) or each) for each in numbers if not is_unset(each)]
    return bool(times) and all(each and _YEAR_2005 < each < time.time() + _DAY for each in times)


def _parsed(text: str) -> float | None:
    with suppress(ValueError, OverflowError):
        return parse_time(text, UTC)
    return None


def _in_year(text: str, year: int) -> str | None:
    return f"{year}-{match[1]:0>2}-{match[2]:0>2}{match[3]}" if (match := _NO_YEAR.fullmatch(text)) else None


def _of_number(text: str) -> str | None:
    """Excel's count of days, or epoch microseconds or nanoseconds."""
    if not _NUMBER.fullmatch(text):
        return None
    if len(text) in (16, 19) and text.isdecimal():
        return text[:13]
    seconds = round(min(float(text), _EXCEL_DAYS.stop) * _DAY)
    return str(_EXCEL_EPOCH + timedelta(seconds=seconds)) if seconds // _DAY in _EXCEL_DAYS else None


class FileDates:
    """`look_ahead` reads the file again, passes each unusual time to the function that it is given, and returns the
    newest of the usual ones. A pipe has no `look_ahead`, and only its earlier rows to go by.
    """

    def __init__(self, source: InputFile, decoder: RecordDecoder, look_ahead: Callable[[ReadTime], float] | None):
        self._source, self._zone, self._look_ahead = source, decoder.zone, look_ahead
        self._year, self._given_order = decoder.year, decoder.date_order
        self._orders, self._last_day = set(DATE_ORDERS), ""
        self._unread, self._examples = Counter[str](), dict[str, str]()

    def read(self, moment: object) -> float | None:
        """For a time that `parse_time` has refused."""
        text, cause = str(moment).strip()[:100], "time_unread"
        rewritten = _of_number(text)
        if readings := year_first_readings(text):
            self._see(text)
            if len(set(readings.values())) > 1 and not self._given_order:
                self._settle()
            # Where a file's dates contradict each other, each must speak for itself.
            orders = {self._given_order} & readings.keys() or self._orders or readings.keys()
            cause, remaining = "date_order", {readings[order] for order in orders if order}
            rewritten = remaining.pop() if len(remaining) == 1 else None
            self._source.layout.date_order = next(iter(orders)) if len(orders) == 1 else None
        elif _NO_YEAR.fullmatch(text):
            if not self._year:
                self._settle()
            cause, self._source.layout.year = "year_unknown", self._year
            rewritten = (self._year and _in_year(text, self._year)) or None
        with suppress(ValueError, OverflowError):
            return parse_time(rewritten, self._zone)
        if not (is_missing(moment) or is_unset(moment)):
            self._unread[cause := "time_relative" if RELATIVE_TIME.match(text) else cause] += 1
            self._examples.setdefault(cause, text[:40])
        return None

    def report(self) -> None:
        for cause, count in self._unread.items():
            self._source.note(cause, count, self._examples[cause])

    def _see(self, moment: object) -> None:
        self._orders &= year_first_readings(text := str(moment).strip()).keys() or self._orders
        self._last_day = max(self._last_day, (_in_year(text, _LEAP_YEAR) or "")[5:10])

    def _settle(self) -> None:
        look_ahead, self._look_ahead = self._look_ahead, None
        if look_ahead and (newest := look_ahead(self._see)) and self._last_day and not self._year:
            # A site leaves out only the present year, so that comes after the last one that it spells out.
            stated = datetime.fromtimestamp(newest, self._zone).year
            self._year = stated + (f"{stated + 1}-{self._last_day}" <= str(datetime.now(self._zone).date()))
            self._source.note("year_assumed", self._year, stated)
