"""A message or a row, as a record."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from copy import copy, deepcopy
from typing import TYPE_CHECKING, Any, Self
from zoneinfo import ZoneInfo

import msgspec

from shengci.core.columns import DateOrder, Role, is_missing, named, plain_name, text_candidates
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
from shengci.services.records.times import RELATIVE_TIME, is_unset, parse_time

if TYPE_CHECKING:
    from shengci.services.settings import ChannelOptions

__all__ = ["Decoded", "Layout", "Record", "RecordDecoder", "UnreadableError", "each"]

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
_OPENS_AS_JSON = re.compile(r'\n[ \t\f\v]*+([{\["].*)')
# Confluent's serializers put a zero byte and a four-byte schema id first.
_SCHEMA_FRAME = 5
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
# Texts do carry a stray control character, such as an input method's backspace, or a NUL at the end. Binary formats
# start with a tag or a length (protobuf's first tag is often a line feed), hold NULs, or hold several kinds.
_BINARY = re.compile(rb"\A\n?[\x00-\x07\x0e-\x1a\x1c-\x1f]|\x00[^\x00]")
_CLOCK = re.compile(r"\s*(上午|下午)?\s*\d\d?:")
# A range such as 1万~2万 counts as its lower end.
_AMOUNT = re.compile(r"[<>≤≥]? ?(\d+(?:\.\d*)?(?:e\+?\d\d?)?) ?([千万萬亿億kw]?)\+?[次人]? ?(?:[~～-] ?\d.*)?")
_UNITS = {"": 1, "千": 1e3, "k": 1e3, "万": 1e4, "萬": 1e4, "w": 1e4, "亿": 1e8, "億": 1e8}
_NUMBERS = re.compile(r"[\d\s.,/>-]*")
_decode_json = msgspec.json.Decoder().decode


class RecordDecoder:
    """Each field is a name, a dotted path, `none`, or unset to try the usual names. Raises only UnreadableError.

    The text may be several fields, and the time a day and a time of day, with commas between their names.
    """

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
        year: int | None = None,
        date_order: DateOrder | None = None,
        zone: ZoneInfo,
        max_bytes: int,
    ) -> None:
        self.text_field, self.zone, self.max_bytes = text_field, zone, max_bytes
        self.year, self.date_order = year, date_order
        roles: tuple[Role, ...] = ("time", "id", "author", "count", "brand", "category")
        given = ts_field, id_field, author_field, count_field, brand_field, category_field
        self.other_fields: Mapping[Role, str | None] = dict(zip(roles, given, strict=True))
        self.reads_baseline = False
        """Then each record is already known, and its id is that of an item."""
        self.keeps_fields = False
        self.keeps_places = False
        """A channel knows a file's rows by their places, so for it a row of units or totals is an empty text."""
        self.reads_times = ts_field != fields.NO_FIELD
        self.reads_queries = False
        """Then a record's `id` is its number of hits."""
        self.goes_by_names = False
        """Read a file's columns by their names alone, to find the rows that an earlier release stored."""
        self.file_time: Callable[[object], float | None] | None = None
        """In a file, this reads a time that is not plain by itself, and no row is refused for its time."""
        self._columns: Mapping[Role, Sequence[str]] = {}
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
            year=options.year,
            date_order=options.date_order,
            zone=zone,
            max_bytes=options.max_message,
        )
        decoder.keeps_places = True
        return decoder.for_baseline() if is_baseline else decoder

    def for_baseline(self) -> Self:
        decoder = self.with_columns(self._columns)
        decoder.reads_baseline = True
        return decoder

    def with_columns(self, columns: Mapping[Role, Sequence[str]]) -> Self:
        """Those that a file's cells have shown. A row that lacks them is read by the settings and the usual names."""
        decoder = copy(self)
        decoder._columns, decoder._layouts, decoder._feed = columns, {}, None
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
        # One search for the first characters is far quicker than a match for each line.
        return not any(map(_MEANT_AS_JSON.match, _OPENS_AS_JSON.findall("\n" + "\n".join(lines))))

    def value(self, value: Any, carrier: Carrier | None = None) -> Decoded:
        """Parsed JSON: a text, or an object."""
        return Record(self.checked_text(value)) if isinstance(value, str) else self.mapping(value, carrier)

    def mapping(self, row: Mapping[str, Any], carrier: Carrier | None = None) -> Decoded:
        if type(row) is not dict and not isinstance(row, Mapping):
            raise UnreadableError(
                f"a JSON {json_kind(row)} is no record; send one object with a text field", code="row_not_text"
            )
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
        text, ts, day, identity, author, count, brand, category, more_text = layout
        record = Record(self.checked_text(self._nested_text(row, text) if type(text) is tuple else row[text]))
        for place in more_text:
            more = self.checked_text(nested(row, place) if type(place) is tuple else row[place])
            # Crawlers copy the start of a post into its title.
            if more not in record.text:
                record.text = more if record.text in more else self.checked_text(f"{record.text}\n{more}")
        if ts is not None:
            moment = nested(row, ts) if type(ts) is tuple else row[ts]
            if day is not None:
                moment = _on_day(moment, nested(row, day) if type(day) is tuple else row[day])
            try:
                record.ts = parse_time(moment, self.zone)
            except (ValueError, OverflowError):
                record.ts = (self.file_time or _no_time)(moment)
                record.lacks_time = record.ts is None and self.file_time is not None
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
            rows = self.with_columns({})
            rows.text_field = within_row(self.text_field)
            rows.other_fields = {role: within_row(name) for role, name in self.other_fields.items()}
            self._feed = FeedReader(rows)
        return [record for change in changes for record in self._feed.records(change)]

    def checked_text(self, text: object) -> str:
        """A null, like an empty cell, is an empty text."""
        if not isinstance(text, str):
            if text is None:
                return ""
            raise UnreadableError(f"the text is a JSON {json_kind(text)}, not a string", code="row_not_text")
        try:
            if len(text.encode()) > self.max_bytes:
                raise self.too_long()
        except UnicodeEncodeError as error:
            raise UnreadableError(
                f"character {error.start} of the text is a lone surrogate", code="row_not_text"
            ) from None
        return text

    def too_long(self) -> UnreadableError:
        message = f"over the limit of {self.max_bytes} bytes; split it, or raise max_message"
        return UnreadableError(message, code="row_long", values=(self.max_bytes,))

    def layout(self, names: tuple[str, ...], text: str | None = None) -> Layout:
        """`text` stands in for `text_field`, in one table."""
        settings = self.other_fields

        def shown_in(role: Role) -> list[Place]:
            return [place for name in self._columns.get(role, ()) if (place := _place(names, name, ""))]

        def places(role: Role, usual: str) -> list[Place | None]:
            if fields.NO_FIELD in self._columns.get(role, ()):
                return [None]
            return [*shown_in(role)] or [_place(names, each, usual) for each in _parts(names, settings[role])]

        first, *more = shown_in("text") or self._text_places(names, text or self.text_field)
        usual_day = None if settings["time"] or self._columns.get("time") else _place(names, None, fields.DAY_NAMES)
        *_, day, ts = (usual_day, *places("time", fields.TIME_NAMES)) if self.reads_times else (None, None)
        others = (places(role, usual)[0] for role, usual in self.usual_names().items())
        layout = Layout._make([first, ts or day, day if ts else None, *others, tuple(more)])
        if len(self._layouts) >= _LAYOUTS_KEPT:
            self._layouts = {}
        if len(names) <= _MAX_FIELDS_KEPT and not text and not may_be_change(names):
            self._layouts[names] = layout
        return layout

    def usual_names(self) -> dict[Role, str]:
        """In the order of a `Layout`."""
        return fields.NAMES | ({"id": fields.BASELINE_ID_NAMES} if self.reads_baseline else {})

    def _text_places(self, names: Sequence[str], setting: str | None) -> list[Place]:
        found = text_candidates(names, setting)
        if len(found) > 1 and "," not in (setting or ""):
            message = f"each of {listed(found)} could be the text; choose with --field (text_field)"
            raise UnreadableError(message, code="field_row", values=(listed(found),))
        paths = (_place(names, each, "") for each in _parts(names, setting))
        if not (places := list[Place](found) or [path for path in paths if path]):
            raise self.no_text(names)
        return places

    def _nested_text(self, row: Mapping[str, Any], path: tuple[str, ...]) -> object:
        if (text := nested(row, path, missing=...)) is ...:
            raise self.no_text(tuple(row))
        return text

    def no_text(self, names: Sequence[str]) -> UnreadableError:
        wanted = f"field {self.text_field!r}" if self.text_field else "text field"
        message = f"no {wanted} among {listed(names)}; name it with --field (text_field)"
        return UnreadableError(message, code="field_row", values=(listed(names),))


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


def _no_time(value: object) -> None:
    """A message is refused, since its sender can mend it."""
    if is_missing(value) or is_unset(value) or (isinstance(value, str) and RELATIVE_TIME.match(value)):
        return
    raise UnreadableError(
        f"{shown(value)} is no time from 1970 to 2199; write the year first, as in 2026-01-05 08:00, "
        "or epoch seconds or milliseconds, or set ts_field (none reads no times)",
        code="row_time",
        values=(shown(value),),
    )


def parse_json(text: str | bytes) -> Any:
    try:
        try:
            return _decode_json(text)
        except msgspec.DecodeError:
            # Python's own writer emits NaN for a missing value, and half an emoji may be in a field that we ignore.
            return json.loads(text if isinstance(text, str) else text.decode(), strict=False)
    except RecursionError:
        raise UnreadableError("JSON nested too deeply", code="row_json") from None
    except UnicodeError:
        raise UnreadableError("JSON that is not UTF-8", code="row_json") from None
    except ValueError as error:
        raise UnreadableError(f"broken JSON ({error})", code="row_json") from None


def _parts(names: Sequence[str], setting: str | None) -> Sequence[str | None]:
    return setting.split(",") if setting and setting not in names else [setting]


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


def _count(value: object) -> int:
    """A report rounds rare searches down to 0, but a row stands for at least one."""
    if is_missing(value):
        return 1
    text = str(value)[:40].strip().lower()
    if amount := _AMOUNT.fullmatch(text if text.isdecimal() else re.sub(r"[,\s](?=\d{3}(?!\d))", "", text)):
        number = round(float(amount[1]) * _UNITS[amount[2]], 3)
        if number <= MAX_COUNT and number == int(number):
            return int(number) or 1
    message = f"the count {shown(value)} is no whole number from 0 to {MAX_COUNT}; see count_field"
    raise UnreadableError(message, code="row_count", values=(shown(value),))
