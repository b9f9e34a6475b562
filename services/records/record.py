"""A record, where a row keeps its parts, and how one is refused."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import msgspec

from shengci.core.errors import ShengciError
from shengci.services.records.changes import Operation

_MAX_LABEL = 1024

Place = str | int | tuple[str, ...]
"""A field's name, a column's index, or the steps of a dotted path."""


class FeedChange(msgspec.Struct, gc=False):
    """What a change feed says of a record."""

    table: str
    operation: Operation
    at: float | None
    former_text: str = ""
    is_idle: bool = False
    """It is known to leave the text, the brand and the category as they were."""
    is_of_goods: bool = False
    """Its table's name says goods, and its columns do not show a table with no text, such as one of SKUs."""
    is_flagged: bool = False
    """A flag such as `is_deleted` is set in the row."""


class Record(msgspec.Struct, gc=False):
    text: str
    ts: float | None = None
    """Epoch seconds."""
    id: str | None = None
    author: str | None = None
    count: int = 1
    fields: Mapping[str, Any] | None = None
    """All of its row or object, if the decoder keeps that."""
    brand: str = ""
    """As stated, unless it is a filler or an id."""
    category: str = ""
    item: str = ""
    """A feed's primary key, or a baseline's id. `items.followed` makes it a key that is unique across tables."""
    is_deleted: bool = False
    is_baseline: bool = False
    version: int = 0
    change: FeedChange | None = None
    lacks_time: bool = False
    """Its file has a column of times, but this row's could not be read."""


class Run(NamedTuple):
    """Many rows at once that have no more than a text, an author and a time, so that none needs a Record."""

    texts: list[str]
    authors: list[str | None] | None = None
    times: list[float] | None = None

    def records(self) -> Iterator[Record]:
        return map(Record, self.texts, self.times or repeat(None), repeat(None), self.authors or repeat(None))


Decoded = Record | list[Record]
"""A change feed's message gives a list: a record for each of its rows, and perhaps none."""


def each(decoded: Decoded) -> list[Record]:
    return decoded if isinstance(decoded, list) else [decoded]


def as_baseline(record: Record) -> Record:
    """Marks it as already known. Its id is then that of an item."""
    record.is_baseline, record.item = True, record.item if record.change else record.id or ""
    return record


class UnreadableError(ShengciError):
    """One message or row cannot be read. The message is the reason."""


class Layout(NamedTuple):
    """Where rows with one set of field names keep each part of a record."""

    text: Place
    ts: Place | None
    day: Place | None
    id: Place | None
    author: Place | None
    repeats: Place | None
    brand: Place | None = None
    category: Place | None = None
    more_text: tuple[Place, ...] = ()
    """Such as the body that goes with a title."""

    def in_columns(self, names: Sequence[str]) -> "Layout":
        """The same for rows that are lists of cells."""
        places: list[Any] = [names.index(place) if place in names else None for place in self[:-1]]
        return Layout._make([*places, tuple(names.index(str(place)) for place in self.more_text)])


def listed(names: Sequence[object]) -> str:
    return ", ".join(map(shown, names[:12])) + ", ..." * (len(names) > 12) or "no fields"


def shown(value: object) -> str:
    text = f"a JSON {json_kind(value)}" if isinstance(value, list | dict) else repr(value)
    return text if len(text) <= 40 else text[:40] + "..."


def json_kind(value: object) -> str:
    kinds: dict[type, str] = {dict: "object", list: "array", str: "string", bool: "boolean", type(None): "null"}
    return kinds.get(type(value), "number")


def nested(row: Any, path: tuple[str, ...], missing: object = None) -> Any:
    for step in path:
        if isinstance(row, list) and step.isdecimal() and int(step) < len(row):
            row = row[int(step)]
        elif isinstance(row, dict) and step in row:
            row = row[step]
        else:
            return missing
    return row


def label_of(value: object) -> str | None:
    if isinstance(value, str):
        label = value[:_MAX_LABEL]
        return (label if label.isascii() else label.encode(errors="replace").decode()) or None
    if type(value) is int or (type(value) is float and value.is_integer()):
        return str(int(value))
    if isinstance(value, dict) and not isinstance(inner := value.get("id", value.get("name")), dict):
        return label_of(inner)
    return None
