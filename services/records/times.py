"""Times as people and programs write them."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime, tzinfo
from functools import lru_cache

DATE_ORDERS = ("dmy", "mdy", "ymd")

_EARLIEST = 10**7
"""Late April 1970. An earlier time is a zero in some zone, a year, or a count of days."""
_YEAR_2200 = 7_258_118_400
_FIRST_MILLISECONDS = 10**11
_LONGEST = 64

_NUMBER = re.compile(r"\d+(\.\d+)?", re.ASCII)
# As written by Go, Java and .NET; MySQL; Excel; SQL Server; and anything that formats epoch second 0.
_UNSET = re.compile(
    r"\s*(?:(?:0+(?:\.0+)?|-1|-62135596800(?:000)?)\s*$"
    r"|(?:0001\D0?1\D0?1|0000\D00\D00|1899\D12\D3[01]|1900\D0?1\D0?[01]|1969\D12\D31|1970\D0?1\D0?1|9999\D12\D31)(?!\d))"
)
_COMPACT = re.compile(r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)(?:([0-2]\d)([0-5]\d)([0-5]\d)?)?")
_YEAR_FIRST = re.compile(
    r"""(\d{4})\ ?[-/.年]\ ?(\d\d?)\ ?[-/.月]\ ?(\d\d?)(?!\d)\ ?[日号]?[\ ,T]*(?:(?:星期|周).\ *)?
    (?:(?P<before>上午|下午)?\ *(\d\d?)[:时点](?:(\d\d?)(?:[:分](?:(\d\d?)(\.\d+)?秒?)?)?)?\ *(?P<after>[AP]M)?
    \ *(?:(?P<utc>Z|UTC|GMT)?(?:(?P<sign>[-+])(\d\d?):?(\d\d)?)?))?""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_NOT_YEAR_FIRST = re.compile(r"(\d\d?([-/.])\d\d?\2(?:\d{4}|\d\d))(?![\d:])(.*)", re.ASCII)
_WITHIN_HOUR = re.compile(r"([^:]*[ 日午]\d\d?):([0-5]\d)(?::([0-5]\d))?", re.ASCII)
_LATIN = re.compile("[A-Za-z]")
# As Weibo's API, HTTP and English write them. A zone's name is refused: CST is both China and Chicago.
_NAMED_MONTH = (
    "%a %b %d %H:%M:%S %z %Y",
    "%a, %d %b %Y %H:%M:%S %z",
    *(day + clock for day in ("%d %b %Y", "%d-%b-%Y", "%b %d, %Y") for clock in ("", " %H:%M", " %H:%M:%S")),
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


def year_first_readings(text: str) -> dict[str, str]:
    """For a time such as `5/1/2026 8:00`, the same with its year first, in each order that gives a date."""
    match = _NOT_YEAR_FIRST.fullmatch(text.strip())
    return {order: day + match[3] for order, day in _days(match[1])} if match else {}


@lru_cache(1 << 12)
def _days(written: str) -> list[tuple[str, str]]:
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
    if _NUMBER.fullmatch(text):
        return parse_time(float(text), zone)
    if _NOT_YEAR_FIRST.match(text):
        raise ValueError
    # Rows share their hours, so the slow reading is seldom needed.
    if match := _WITHIN_HOUR.fullmatch(text):
        hour, minute, second = match.groups("0")
        return _parse_written(hour + ":00", zone) + 60 * int(minute) + int(second)
    return _parse_written(text, zone)


@lru_cache(1 << 15)
def _parse_written(text: str, zone: tzinfo) -> float:
    if (plain := unicodedata.normalize("NFKC", text).strip()) != text:
        return _parse_text(plain, zone)
    if match := _YEAR_FIRST.fullmatch(text):
        year, month, day, before, hour, minute, second, fraction, after, utc, sign, hours, minutes = match.groups("")
        clock = int(hour or 0)
        if half := (before or after).upper():
            clock = clock % 12 + 12 * (half in ("下午", "PM")) if clock <= 12 else clock
        offset = f"{sign}{hours:0>2}:{minutes:0>2}" if sign else "Z" * bool(utc)
        text = f"{year}-{month:0>2}-{day:0>2}T{clock:02}:{minute:0>2}:{second:0>2}{fraction}{offset}"
    if text[:4].isdecimal():
        return _seconds(datetime.fromisoformat(text), zone)
    for form in _NAMED_MONTH if _LATIN.search(text) else ():
        with suppress(ValueError):
            return _seconds(datetime.strptime(text.replace("GMT", "+0000"), form), zone)  # noqa: DTZ007
    raise ValueError


def _seconds(moment: datetime, zone: tzinfo) -> float:
    return (moment if moment.tzinfo else datetime.combine(moment, moment.time(), zone)).timestamp()
