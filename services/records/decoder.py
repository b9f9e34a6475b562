"""A message or a row, as a record."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from copy import copy, deepcopy
from typing import TYPE_CHECKING, Any, Self
from zoneinfo import ZoneInfo

import msgspec

from shengci.core.columns import named, plain_name, text_candidates
from shengci.lexicon.stated_brands import brand_names
from shengci.services.records import fields
from shengci.services.records.changes import (
    NO_CARRIER,
    Carrier,
    RowChange,
    changes_in,
    may_be_change,
    rows_in,
    tombstone,
    unwrapped,
    within_row,
)
from shengci.services.records.feeds import FeedReader
from shengci.services.records.record import (
    Decoded,
    Layout,
    Place,
    Record,
    UnreadableError,
    each,
    json_kind,
    label_of,
    listed,
    nested,
    shown,
)
from shengci.services.records.times import is_unset, parse_time

if TYPE_CHECKING:
    from shengci.services.settings import ChannelOptions

__all__ = ["Decoded", "Layout", "Record", "RecordDecoder", "UnreadableError", "each", "listed"]

MAX_COUNT = 10**9

_MAX_CATEGORY = 100
_LAYOUTS_KEPT = 256
_MAX_FIELDS_KEPT = 512

# [哈哈]好用 and {新品}面膜 are texts. What matches this was meant as JSON, whether or not it parses.
# A text in quotes is taken for JSON only if it has escapes.
_MEANT_AS_JSON = re.compile(
    r"""\s*+(?: \{\s*+(?: ["'] | \}?\s*+$ | \w++\s*+:.*\}\s*+$ )
    | \[\s*+(?: \{\s*+" | (?:\[\s*+){3} | (?: ".*" | [\d.]++\s*+,[\d\s.,]*+ )?\s*+\]\s*+$ )
    | (?="[^\\]*+\\) "(?: [^"\\] | \\["\\/bfnrt] | \\u[0-9a-fA-F]{4} )*+"\s*+$ )""",
    re.VERBOSE | re.ASCII | re.DOTALL,
)
# Confluent's serializers put a zero byte and a four-byte schema id first.
_SCHEMA_FRAME = 5
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
# Texts do carry a stray control character, such as an input method's backspace, or a NUL at the end. Binary formats
# start with a tag or a length (protobuf's first tag is often a line feed), hold NULs, or hold several kinds.
_BINARY = re.compile(rb"\A\n?[\x00-\x07\x0e-\x1a\x1c-\x1f]|\x00[^\x00]")
_CLOCK = re.compile(r"\s*(上午|下午)?\s*\d\d?:")
# As pages show times. They were relative to a moment that the row does not give.
_RELATIVE_TIME = re.compile(r"\s*(?:刚刚|[今昨前]天|[\d半]{1,3} ?个?(?:秒|分钟|小时|天|周|月|年)前)")
_NO_VALUE = frozenset(["", "-", "--", "nan", "nat", "n/a", "#n/a", "na", "null", "none", "\\n", "无"])
_NUMBERS = re.compile(r"[\d\s.,/>-]*")
_decode_json = msgspec.json.Decoder().decode


class RecordDecoder:
    """Each field is a name, a dotted path, `none`, or unset to try the usual names. Raises only UnreadableError."""

    def __init__(
        self,
        *,
        text_field: str | None = None,
        ts_field: str | None = None,
        id_field: str | None = None,
        author_field: str | None = None,
        count_field: str | None = None,
        brand_field: str | None = None,
        category_field: str | None = None,
        zone: ZoneInfo,
        max_bytes: int,
    ) -> None:
        self.text_field, self.zone, self.max_bytes = text_field, zone, max_bytes
        self.other_fields: tuple[str | None, ...] = (ts_field, id_field, author_field, count_field)
        self.stated_fields: tuple[str | None, ...] = (brand_field, category_field)
        self.reads_baseline = False
        """Then each record is already known, and its id is that of an item."""
        self.keeps_fields = False
        self.keeps_places = False
        """A channel knows a file's rows by their places, so for it a row of units or totals is an empty text."""
        self.year_first: Callable[[str], str | None] = lambda _: None
        """Rewrites a date such as 05/01/2026. Only a file's reader can know its order."""
        self._layouts: dict[tuple[str, ...], Layout] = {}
        self._feed: FeedReader | None = None

    @classmethod
    def of(cls, options: "ChannelOptions", zone: ZoneInfo, *, is_baseline: bool = False) -> Self:
        decoder = cls(
            text_field=options.text_field,
            ts_field=options.ts_field,
            id_field=options.id_field,
            author_field=options.author_field,
            # Unless counts are used, a field called `count` may be the stock, and no reason to refuse a message.
            count_field=options.count_field if options.counting == "messages" else fields.NO_FIELD,
            brand_field=options.brand_field,
            category_field=options.category_field,
            zone=zone,
            max_bytes=options.max_message,
        )
        decoder.keeps_places = True
        return decoder.for_baseline() if is_baseline else decoder

    def for_baseline(self) -> Self:
        decoder = copy(self)
        decoder.reads_baseline, decoder._layouts, decoder._feed = True, {}, None
        return decoder

    def keyed_message(self, value: bytes | None, key: bytes | None, topic: str) -> Decoded:
        """As Kafka has it. Debezium and Maxwell put a row's primary key in the message's key."""
        carrier = Carrier(topic, _key_fields(key)) if key and key[0] in b"{\0" else None
        if value is None:
            return self._of_changes(tombstone(carrier)) if carrier else []
        return self.message(value, carrier)

    def message(self, value: bytes, carrier: Carrier | None = None) -> Decoded:
        """UTF-8 text, or a JSON object, which may be framed for a schema registry."""
        if len(value) > self.max_bytes:
            raise self.too_long()
        if value[:2] == b'{"':
            return self.mapping(parse_json(value), carrier)
        if schema_frame(value):
            return self.value(_framed_json(value), carrier)
        try:
            line = value.decode().removeprefix("\ufeff")
        except UnicodeDecodeError as error:
            raise UnreadableError(f"byte {error.start} is not UTF-8") from None
        if _CONTROL.search(value) and _is_binary(value) and not _MEANT_AS_JSON.match(line):
            raise UnreadableError("binary data, such as Avro or protobuf; send UTF-8 text or JSON")
        return self.line(line, carrier)

    def line(self, line: str, carrier: Carrier | None = None) -> Decoded:
        """A message that is known to be sound text within the limit."""
        return self.value(parse_json(line), carrier) if _MEANT_AS_JSON.match(line) else Record(line)

    def are_plain(self, lines: Iterable[str]) -> bool:
        """Whether `line` would take each as it stands."""
        return not any(map(_MEANT_AS_JSON.match, lines))

    def value(self, value: Any, carrier: Carrier | None = None) -> Decoded:
        """Parsed JSON: a text, or an object."""
        return Record(self.checked_text(value)) if isinstance(value, str) else self.mapping(value, carrier)

    def mapping(self, row: Mapping[str, Any], carrier: Carrier | None = None) -> Decoded:
        if type(row) is not dict and not isinstance(row, Mapping):
            raise UnreadableError(f"a JSON {json_kind(row)} is no record; send one object with a text field")
        names = tuple(row)
        layout = self._layouts.get(names)
        if carrier or not layout:
            if (changes := changes_in(row, carrier or NO_CARRIER)) is not None:
                return self._of_changes(changes)
            if isinstance(inner := unwrapped(row), dict) and inner is not row and "." not in (self.text_field or ""):
                row, names = inner, tuple(inner)
        record = self.record(row, layout or self.layout(names))
        if self.keeps_fields:
            record.fields = row
        return record

    def record(self, row: Any, layout: Layout) -> Record:
        # Every message passes through here, so a field that is not nested costs no call to find.
        text, ts, day, identity, author, count, brand, category = layout
        record = Record(self.checked_text(self._nested_text(row, text) if type(text) is tuple else row[text]))
        if ts is not None:
            moment = nested(row, ts) if type(ts) is tuple else row[ts]
            if day is not None:
                moment = _on_day(moment, row[day])
            try:
                record.ts = parse_time(moment, self.zone)
            except (ValueError, OverflowError):
                record.ts = self._unusual_time(moment)
        if identity is not None:
            record.id = label_of(nested(row, identity) if type(identity) is tuple else row[identity])
        if author is not None:
            record.author = label_of(nested(row, author) if type(author) is tuple else row[author])
        if count is not None:
            record.count = _count(nested(row, count) if type(count) is tuple else row[count])
        if brand is not None:
            record.brand = _brand(nested(row, brand) if type(brand) is tuple else row[brand])
        if category is not None:
            record.category = _category(nested(row, category) if type(category) is tuple else row[category])
        return record

    def _of_changes(self, changes: list[RowChange]) -> list[Record]:
        if not self._feed:
            rows = copy(self)
            rows.text_field, rows._layouts = within_row(self.text_field), {}
            rows.other_fields = tuple(map(within_row, self.other_fields))
            rows.stated_fields = tuple(map(within_row, self.stated_fields))
            self._feed = FeedReader(rows)
        return [record for change in changes for record in self._feed.records(change)]

    def _unusual_time(self, moment: object) -> float | None:
        if isinstance(moment, str) and (rewritten := self.year_first(moment)):
            with suppress(ValueError, OverflowError):
                return parse_time(rewritten, self.zone)
        if is_missing(moment) or is_unset(moment) or (isinstance(moment, str) and _RELATIVE_TIME.match(moment)):
            return None
        raise _no_time(moment)

    def checked_text(self, text: object) -> str:
        """A null, like an empty cell, is an empty text."""
        if not isinstance(text, str):
            if text is None:
                return ""
            raise UnreadableError(f"the text is a JSON {json_kind(text)}, not a string")
        try:
            if len(text.encode()) > self.max_bytes:
                raise self.too_long()
        except UnicodeEncodeError as error:
            raise UnreadableError(f"character {error.start} of the text is a lone surrogate") from None
        return text

    def too_long(self) -> UnreadableError:
        return UnreadableError(f"over the limit of {self.max_bytes} bytes; split it, or raise max_message")

    def layout(self, names: tuple[str, ...], text: str | None = None) -> Layout:
        """`text` stands in for `text_field`, in one table."""
        ts_field, id_field, author_field, count_field = self.other_fields
        ts = _place(names, ts_field, fields.TIME_NAMES)
        day = None if ts_field else _place(names, None, fields.DAY_NAMES)
        layout = Layout(
            self._text_place(names, text or self.text_field),
            ts or day,
            day if ts else None,
            _place(names, id_field, fields.BASELINE_ID_NAMES if self.reads_baseline else fields.ID_NAMES),
            _place(names, author_field, fields.AUTHOR_NAMES),
            _place(names, count_field, fields.COUNT_NAMES),
            _place(names, self.stated_fields[0], fields.BRAND_NAMES),
            _place(names, self.stated_fields[1], fields.CATEGORY_NAMES),
        )
        if len(self._layouts) >= _LAYOUTS_KEPT:
            self._layouts = {}
        if len(names) <= _MAX_FIELDS_KEPT and not text and not may_be_change(names):
            self._layouts[names] = layout
        return layout

    def _text_place(self, names: Sequence[str], setting: str | None) -> Place:
        found = text_candidates(names, setting)
        if len(found) == 1:
            return found[0]
        if found:
            raise UnreadableError(f"each of {listed(found)} could be the text; choose with --field (text_field)")
        if setting and "." in setting:
            return tuple(setting.split("."))
        raise self.no_text(names)

    def _nested_text(self, row: Mapping[str, Any], path: tuple[str, ...]) -> object:
        if (text := nested(row, path, missing=...)) is ...:
            raise self.no_text(tuple(row))
        return text

    def no_text(self, names: Sequence[str]) -> UnreadableError:
        wanted = f"field {self.text_field!r}" if self.text_field else "text field"
        return UnreadableError(f"no {wanted} among {listed(names)}; name it with --field (text_field)")


def schema_frame(message: bytes) -> bytes:
    """What a schema registry's serializer has put before a message, if anything."""
    return message[:_SCHEMA_FRAME] if message[:1] == b"\0" and len(message) >= _SCHEMA_FRAME else b""


def rename_author(value: Any, author_field: str | None, rename: Callable[[str], str]) -> Any:
    """A copy of parsed JSON in which the author, if it has one, goes by another name."""
    if not isinstance(value, dict):
        return value
    value = deepcopy(value)
    for row, setting in [(value, author_field), *((row, within_row(author_field)) for row in rows_in(value))]:
        place = _place(list(row), setting, fields.AUTHOR_NAMES) if isinstance(row, dict) else None
        path = place if isinstance(place, tuple) else (str(place),)
        if place is not None and (author := label_of(nested(row, path))):
            holder = nested(row, path[:-1])
            holder[int(path[-1]) if isinstance(holder, list) else path[-1]] = rename(author)
    return value


def _framed_json(value: bytes) -> Any:
    body = value[_SCHEMA_FRAME:]
    if body.startswith(b'{"'):
        return parse_json(body)
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        # A few bytes of Avro can pass for a JSON number.
        if isinstance(parsed := _decode_json(body), dict | list | str):
            return parsed
    schema = int.from_bytes(value[1:_SCHEMA_FRAME])
    raise UnreadableError(f"Avro or protobuf under schema {schema} of a schema registry; send JSON or UTF-8 text")


def _is_binary(value: bytes) -> bool:
    return bool(_BINARY.search(value)) or len(set(_CONTROL.findall(value))) > 1


def _on_day(moment: object, day: object) -> object:
    """For rows that keep the date and the time of day apart."""
    if day and isinstance(moment, str) and _CLOCK.match(moment):
        return f"{day} {moment}"
    return day if is_missing(moment) else moment


def _no_time(value: object) -> UnreadableError:
    return UnreadableError(
        f"{shown(value)} is no time from 1970 to 2199; write the year first, as in 2026-01-05 08:00, "
        "or epoch seconds or milliseconds, or set ts_field (none reads no times)"
    )


def is_missing(value: object) -> bool:
    """As databases, pandas and people write "no value"."""
    return value is None or (isinstance(value, str | float) and str(value).strip().lower() in _NO_VALUE)


def parse_json(text: str | bytes) -> Any:
    try:
        try:
            return _decode_json(text)
        except msgspec.DecodeError:
            # Python's own writer emits NaN for a missing value, and half an emoji may be in a field that we ignore.
            return json.loads(text if isinstance(text, str) else text.decode(), strict=False)
    except RecursionError:
        raise UnreadableError("JSON nested too deeply") from None
    except UnicodeError:
        raise UnreadableError("JSON that is not UTF-8") from None
    except ValueError as error:
        raise UnreadableError(f"broken JSON ({error})") from None


def _place(names: Sequence[str], setting: str | None, usual: str) -> Place | None:
    if setting == fields.NO_FIELD:
        return None
    if setting in names:
        return setting
    if found := named(names, [plain_name(setting)] if setting else usual.split()):
        return found[0]
    return tuple(setting.split(".")) if setting and "." in setting else None


def _stated(value: object) -> str:
    """A name, or an object that has one. A number is the id of a row in some other table."""
    value = value.get("name", value.get("title")) if isinstance(value, dict) else value
    return (label_of(value.strip()) or "") if isinstance(value, str) else ""


def _brand(value: object) -> str:
    return stated if brand_names(stated := _stated(value)) else ""


def _category(value: object) -> str:
    stated = "/".join(filter(None, map(_stated, value))) if isinstance(value, list) else _stated(value)
    return "" if is_missing(stated) or _NUMBERS.fullmatch(stated) else " ".join(stated.split())[:_MAX_CATEGORY]


def _key_fields(key: bytes) -> Mapping[str, Any]:
    with suppress(UnreadableError):
        parsed = parse_json(key[len(schema_frame(key)) :])
        if isinstance(parsed, dict) and isinstance(columns := unwrapped(parsed), dict):
            return columns
    return {}


def _count(value: Any) -> int:
    if is_missing(value):
        return 1
    try:
        number = float(re.sub(r"[,\s](?=\d{3}\b)", "", value)) if isinstance(value, str) else value
        if 1 <= number <= MAX_COUNT and number == int(number) and not isinstance(number, bool):
            return int(number)
    except (TypeError, ValueError):
        pass
    raise UnreadableError(f"the count {shown(value)} is no whole number from 1 to {MAX_COUNT}; see count_field")
