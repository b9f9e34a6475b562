"""Times as people and programs write them."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime, tzinfo
from functools import lru_cache

from shengci.core.columns import DateOrder
from shengci.core.regex import lazy_pattern

DATE_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
RELATIVE_TIME = lazy_pattern(
    r"\s*(?:[编发][辑布表]于 ?)?(?:刚刚|[今昨前]天|[\d半]{1,3} ?个?(?:秒|分钟|小时|天|周|月|年)前)"
)
"""As pages show times. They were relative to a moment that the row does not give."""

_EARLIEST = 10**7
"""Late April 1970. An earlier time is a zero in some zone, a year, or a count of days."""
_YEAR_2200 = 7_258_118_400
_FIRST_MILLISECONDS = 10**11
_LONGEST = 64

_NUMBER = lazy_pattern(r"\d+(\.\d+)?", re.ASCII)
# As written by Go, Java and .NET; MySQL; Excel; SQL Server; and anything that formats epoch second 0.
_UNSET = lazy_pattern(
    r"\s*(?:(?:0+(?:\.0+)?|-1|-62135596800(?:000)?)\s*$"
    r"|(?:0001\D0?1\D0?1|0000\D00\D00|1899\D12\D3[01]|1900\D0?1\D0?[01]|1969\D12\D31|1970\D0?1\D0?1|9999\D12\D31)(?!\d))"
)
_COMPACT = lazy_pattern(r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)(?:([0-2]\d)([0-5]\d)([0-5]\d)?)?")
_NOT_YEAR_FIRST = lazy_pattern(r"(\d\d?([-/.])\d\d?\2(?:\d{4}|\d\d))(?![\d:])(.*)", re.ASCII)
_CLOCK = lazy_pattern(
    r"(凌晨|上午|下午|晚上)? ?(?<![\d:+-])(\d\d?)[:时点](?:(\d\d?)(?:[:分](?:(\d\d?)([.,]\d+)?秒?)?)?)? ?([AP]M)?",
    re.IGNORECASE,
)
# What pages put around a date: 发布于, a weekday, a province, 来自 and a phone. dateutil would read GMT+8 as -8.
_AROUND_DATE = lazy_pattern(
    r"^[\u4e00-\u9fff]{2,5}:?|(?:星期|周).|\(.*\)$| 来自.*| [\u4e00-\u9fff]{2,8}$|(?:GMT|UTC)(?=[-+])|(?<=\d) ?[日号]"
)
_WHOLE_DATE = lazy_pattern(
    r" *(?:\d{4}[-/.]\d\d?[-/.]\d|\d{8}T|.*\b(?i:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec))"
)


def parse_time(value: object, zone: tzinfo) -> float:
    """Epoch seconds. A time with no offset is in `zone`. Raises ValueError for all that is not plainly a time."""
    if type(value) is int or type(value) is float:
        seconds = value if 10**9 <= value < _YEAR_2200 else _parse_number(value, zone)
    elif isinstance(value, str) and len(value) <= _LONGEST:
        seconds = _parse_text(value, zone)
    else:
        raise ValueError
    if not _EARLIEST <= seconds < _YEAR_2200:
        raise ValueError
    return float(seconds)


def is_unset(value: object) -> bool:
    """Whether it is what a program writes for "no time": a zero, or the first or last date of its type."""
    if type(value) is int or type(value) is float:
        return value < _EARLIEST
    return isinstance(value, str) and bool(_UNSET.match(value))


def year_first_readings(text: str) -> dict[DateOrder, str]:
    """For a time such as `5/1/2026 8:00`, the same with its year first, in each order that gives a date."""
    match = _NOT_YEAR_FIRST.fullmatch(text.strip())
    return {order: day + match[3] for order, day in _days(match[1])} if match else {}


@lru_cache(1 << 12)
def _days(written: str) -> list[tuple[DateOrder, str]]:
    days = []
    for order in DATE_ORDERS:
        year, month, day = map(dict(zip(order, re.split(r"\D", written), strict=True)).__getitem__, "ymd")
        if len(year) > 1:
            with suppress(ValueError):
                days.append((order, str(date(int(year) + 2000 * (len(year) == 2), int(month), int(day)))))
    return days


def format_time(seconds: float | None, zone: tzinfo) -> str | None:
    """ISO 8601 with an offset."""
    return None if seconds is None else datetime.fromtimestamp(seconds, zone).isoformat(timespec="seconds")


def _parse_number(number: float, zone: tzinfo) -> float:
    if not 0 <= number < 10**14:
        raise ValueError
    if 10**12 <= number < 10**13:
        return number / 1000
    # 20260105 and 20260105080000 are dates. As epoch times they would fall in 1970 and 2612.
    if compact := _COMPACT.fullmatch(str(int(number))):
        year, month, day, hour, minute, second = map(int, compact.groups("0"))
        return datetime(year, month, day, hour, minute, second, tzinfo=zone).timestamp()
    return number / 1000 if number >= _FIRST_MILLISECONDS else number


def _parse_text(text: str, zone: tzinfo) -> float:
    if text[4:5] == "-":
        try:
            return _seconds(datetime.fromisoformat(text), zone)
        except ValueError:
            pass
    if _NUMBER.fullmatch(text := text.replace("：", ":").strip()):
        return parse_time(float(text), zone)
    if _NOT_YEAR_FIRST.match(text):
        raise ValueError
    if not (clock := _CLOCK.search(text)):
        return _seconds(_parse_day(text, zone), zone)
    # Rows share their days, so the slow reading is seldom needed.
    day = _parse_day(f"{text[: clock.start()]} 00:00 {text[clock.end() :]}", zone)
    before, hour, minute, second, fraction, after = clock.groups("")
    hours = int(hour)
    if (before or after) and hours <= 12:
        hours = hours % 12 + 12 * ((before or after.upper()) in ("下午", "晚上", "PM"))
    return day.replace(hour=hours, minute=int(minute or 0), second=int(second or 0)).timestamp() + (
        float("0." + fraction[1:]) if fraction else 0
    )


@lru_cache(1 << 14)
def _parse_day(text: str, zone: tzinfo) -> datetime:
    text = re.sub(" ?[年月] ?", "-", _AROUND_DATE.sub(" ", unicodedata.normalize("NFKC", text).strip()))
    if not (text.isascii() and _WHOLE_DATE.match(text)):
        raise ValueError
    from dateutil.parser import parse

    def zone_of(name: str | None, offset: int | None) -> tzinfo | int:
        """CST is both China and Chicago, so a name is believed only if it is that of the zone that is set."""
        if offset is None and name not in (None, *(datetime(2020, month, 1, tzinfo=zone).tzname() for month in (1, 7))):
            raise ValueError
        return zone if offset is None else offset

    # dateutil fills in what is missing, so a text with no year or no day gives two answers.
    one, other = (parse(text, default=datetime(2000 + n, n, n), tzinfos=zone_of) for n in (1, 3))  # noqa: DTZ001
    if one != other:
        raise ValueError
    moment: datetime = one.replace(tzinfo=one.tzinfo or zone)
    return moment


def _seconds(moment: datetime, zone: tzinfo) -> float:
    return (moment if moment.tzinfo else datetime.combine(moment, moment.time(), zone)).timestamp()
