"""The messages of a database's change feed, as Canal, Debezium and Maxwell write them."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import UTC
from typing import Any, Literal, NamedTuple

import msgspec

from shengci.services.records.times import parse_time

Operation = Literal["insert", "update", "delete", "snapshot"]
Fields = Mapping[str, Any]

_OPERATIONS: dict[str, Operation] = {
    **dict.fromkeys(("insert", "c"), "insert"),
    **dict.fromkeys(("update", "u"), "update"),
    **dict.fromkeys(("delete", "d"), "delete"),
    **dict.fromkeys(("init", "bootstrap-insert", "r"), "snapshot"),
}
_SHAPES = [
    frozenset(shape.split())
    for shape in (
        *("isDdl type", "table type data", "database type data", "database type sql", "database type ts"),
        *("op after", "op before", "op source", "__op", "__deleted", "schema payload", "payload"),
    )
]
# Debezium's schema changes and the ends of its transactions.
_MARKERS = [frozenset(shape.split()) for shape in ("source ddl", "source tableChanges", "status id event_count")]
_MAXWELL_MARKER = re.compile(r"(?:bootstrap|table|database)-\w+|heartbeat")
_ENVELOPE_PATH = re.compile(r"(?:payload\.)?(?:after\.|data\.(?:\d+\.)?)?")


class Carrier(NamedTuple):
    """What Kafka gives beside a message whose key is a JSON object."""

    topic: str
    key: Fields


NO_CARRIER = Carrier("", {})


class RowChange(NamedTuple):
    table: str
    """With its database, where the message names one."""
    operation: Operation
    row: Fields
    """Of a delete, as much as is known of the row that went."""
    former: Fields | None
    """The row before an update, if the message tells."""
    key: Fields
    """The primary key's columns, if the message tells."""
    at: float | None
    counts_wall_clock: bool = False
    """Whether a time in milliseconds or finer is what a clock showed, as in Debezium's DATETIME, and no epoch time."""
    plain_numbers: Collection[str] = ()
    """The columns of which a schema says that they are no such thing."""


def may_be_change(names: Collection[str]) -> bool:
    return any(shape.issubset(names) for shape in (*_SHAPES, *_MARKERS)) or _is_heartbeat(names)


def within_row(setting: str | None) -> str | None:
    """A field's setting may be a path through the envelope, such as `after.title`."""
    return setting and _ENVELOPE_PATH.sub("", setting, 1)


def unwrapped(message: Fields) -> Any:
    """What Kafka Connect has put under `payload`, with its schema beside it."""
    return message["payload"] if "payload" in message and message.keys() <= {"schema", "payload"} else message


def rows_in(message: Fields) -> list[Any]:
    """The objects in which an envelope keeps its rows, as they were and as they are."""
    if not isinstance(body := unwrapped(message), Mapping) or not may_be_change(message):
        return []
    parts = [body, *(body.get(name) for name in ("data", "old", "before", "after"))]
    return [row for part in parts for row in _list(part) or [part] if row is not message]


def changes_in(message: Fields, carrier: Carrier) -> list[RowChange] | None:
    """None if it is not of a feed. DDL, truncates, heartbeats and other markers hold no change."""
    schema, body = message.get("schema"), unwrapped(message)
    if body is None:
        return tombstone(carrier)
    if not isinstance(body, Mapping):
        return None
    if _is_heartbeat(body) or any(shape.issubset(body) for shape in _MARKERS):
        return []
    has_row = any(isinstance(body.get(name), Mapping) for name in ("after", "before"))
    if "op" in body and (has_row or _is_debezium_source(body.get("source"))):
        return _of_debezium(body, carrier, schema)
    has_table = "type" in body and ("isDdl" in body or "table" in body or "database" in body)
    if has_table and (changes := _of_canal_or_maxwell(body, carrier)) is not None:
        return changes
    is_named_row = isinstance(schema, Mapping) and str(schema.get("name")).endswith(".Value")
    # Debezium's topics are named PREFIX.DATABASE.TABLE.
    is_keyed_row = carrier.topic.count(".") >= 2 and carrier.key == {"id": body.get("id", ...)}
    if "__op" in body or "__deleted" in body or is_named_row or is_keyed_row:
        return _of_flattened(body, carrier, schema)
    return None


def tombstone(carrier: Carrier) -> list[RowChange]:
    """A message with no value. Where Debezium's messages are flattened, it may be the only sign of a delete."""
    return [RowChange(carrier.topic, "delete", {}, None, carrier.key, None)] if carrier.key else []


def _is_heartbeat(names: Collection[str]) -> bool:
    return len(names) == 1 and "ts_ms" in names


def _is_debezium_source(source: object) -> bool:
    return isinstance(source, Mapping) and not source.keys().isdisjoint(["ts_ms", "connector", "table"])


def _of_canal_or_maxwell(message: Fields, carrier: Carrier) -> list[RowChange] | None:
    operation, data, old = (
        _OPERATIONS.get(name := str(message["type"]).lower()),
        message.get("data"),
        message.get("old"),
    )
    if not (operation and isinstance(data, list | Mapping)):
        return [] if "isDdl" in message or _MAXWELL_MARKER.fullmatch(name) else None
    table, at = _table(message.get("database"), message.get("table")), _time(message, "es", "ts")
    rows, olds = (data, _list(old)) if isinstance(data, list) else ([data], [old])
    key_names = _list(message.get("pkNames") or message.get("primary_key_columns"))
    key_names = key_names or [name.removeprefix("pk.") for name in carrier.key if name.startswith("pk.")]
    changes = []
    for number, row in enumerate(rows):
        if isinstance(row, Mapping):
            was = olds[number] if operation == "update" and number < len(olds) else None
            former = {**row, **was} if isinstance(was, Mapping) else None
            key = {name: row.get(name) for name in map(str, key_names)} or _named(message.get("primary_key"), row)
            changes.append(RowChange(table, operation, row, former, key, at))
    return changes


def _named(values: object, row: Fields) -> Fields:
    """Maxwell's `primary_key` gives values with no names."""
    columns = ([name for name, cell in row.items() if cell == value] for value in _list(values))
    return {(name := "id" if "id" in names else names[0]): row[name] for names in columns if names}


def _of_debezium(message: Fields, carrier: Carrier, schema: object) -> list[RowChange] | None:
    operation, source = _OPERATIONS.get(str(message["op"])), message.get("source")
    if not operation:
        return [] if _is_debezium_source(source) or message["op"] in ("t", "m") else None
    source = source if isinstance(source, Mapping) else {}
    before, after = _document(message.get("before")), _document(message.get("after"))
    table = _table(source.get("db"), source.get("schema"), source.get("table") or source.get("collection"))
    row, former = (before, None) if operation == "delete" else (after, before)
    at = _time(source, "ts_ms") or _time(message, "ts_ms")
    of_row = next((field for field in _fields_of(schema) if field.get("field") == "after"), None)
    return [
        RowChange(table or carrier.topic, operation, row or {}, former, carrier.key, at, True, _plain_numbers(of_row))
    ]


def _of_flattened(row: Fields, carrier: Carrier, schema: object) -> list[RowChange]:
    """As ExtractNewRecordState leaves it. The topic names the table, since a tombstone has nothing else."""
    operation = "delete" if str(row.get("__deleted")).lower() == "true" else _OPERATIONS.get(str(row.get("__op", "u")))
    table = _table(row.get("__table") or row.get("__source_table"))
    table = carrier.topic if carrier.topic.endswith(table) else _table(carrier.topic, table)
    at = _time(row, "__source_ts_ms", "__ts_ms")
    return [RowChange(table, operation, row, None, carrier.key, at, True, _plain_numbers(schema))] if operation else []


def _document(value: object) -> Fields | None:
    """MongoDB's connector gives a document as a string of JSON."""
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        value = msgspec.json.decode(value) if isinstance(value, str) else value
    return value if isinstance(value, Mapping) else None


def _fields_of(schema: object) -> list[Fields]:
    fields = _list(schema.get("fields")) if isinstance(schema, Mapping) else []
    return [field for field in fields if isinstance(field, Mapping)]


def _plain_numbers(schema: object) -> list[str]:
    return [str(field.get("field")) for field in _fields_of(schema) if "name" not in field]


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _table(*names: object) -> str:
    return ".".join(name for name in names if name and isinstance(name, str))


def _time(fields: Fields, *names: str) -> float | None:
    for name in names:
        with suppress(ValueError, OverflowError):
            return parse_time(fields.get(name), UTC)
    return None
