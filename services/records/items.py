"""Following a catalogue's items through their changes, so that each is listed once. Pure: states in, states out."""

import hashlib
import time
from collections.abc import Iterable, Iterator, MutableMapping
from typing import NamedTuple

from msgspec.structs import replace

from shengci.services.records.record import FeedChange, Record

_DISORDER_SECONDS = 60
"""A binlog's times are those at which statements began, so a later change may bear a slightly earlier time."""


class ItemState(NamedTuple):
    """What is remembered of an item. It quotes no text."""

    text: int
    stated: int
    """Digests of its text, and of its brand and category. Both are 0 once it is deleted."""
    version: int = 0
    changed: int = 0
    """The time of its last change, in epoch seconds."""
    table: int = 0
    """A digest. It is 0 for a baseline's item until a feed's row is found to be the same item."""
    is_flagged: bool = False
    """A message need not give the row before an update, and only a flag's turning on is a delete."""


States = MutableMapping[str, ItemState]


def keys_of(record: Record) -> tuple[str, ...]:
    """Those under which its item may be remembered: by its id alone as a baseline has it, then with its table."""
    if not record.item:
        return ()
    scopes = ("", record.change.table + "\n") if record.change else ("",)
    return tuple(f"{_digest(scope + record.item):016x}" for scope in scopes)


def followed(records: Iterable[Record], states: States) -> Iterator[Record]:
    """The records that add something, each with its item's key and version. `states` is brought up to date.

    Each record is judged by those before it alone, so how they are batched has no effect.
    """
    for record in records:
        if not (change := record.change):
            if new := _of_baseline(record, states) if record.item else record:
                yield new
        elif change.is_idle:
            continue
        elif not record.item:
            yield from [record] * (not record.is_deleted)
        elif new := _of_feed(record, change, states):
            yield new


def _of_baseline(record: Record, states: States) -> Record | None:
    """It replaces nothing: its id may be a row number that another file has too, or the feed may have moved on."""
    [key] = keys_of(record)
    if states.get(key) == (state := ItemState(*_digests(record))):
        return None
    if key in states or not record.text:
        return replace(record, item="")
    states[key] = state
    return replace(record, item=key)


def _of_feed(record: Record, change: FeedChange, states: States) -> Record | None:
    (bare, key), table = keys_of(record), _digest(change.table)
    text, stated = (0, 0) if record.is_deleted else _digests(record)
    listed = None if key in states else states.get(bare)
    if listed and (listed.table == table or (not listed.table and _is_same_item(listed, text, change))):
        key = bare
    # A snapshot's time is when it was taken, and changes made meanwhile come after it.
    at = 0 if change.operation == "snapshot" else int(min(change.at or 0, time.time()))
    if not (state := states.get(key)):
        if record.is_deleted:
            return None
        states[key] = ItemState(text, stated, 0, at, table, change.is_flagged)
        return replace(record, item=key)
    if change.at and change.at < state.changed - _DISORDER_SECONDS:
        return None
    if change.is_flagged and state.table and not (state.is_flagged and state.text):
        record, text, stated = Record("", record.ts, is_deleted=True, change=change), 0, 0
    # An export and its table seldom state the same fields.
    if text == state.text and (stated == state.stated or not state.table):
        states[key] = state._replace(stated=stated, table=table, is_flagged=change.is_flagged)
        return None
    states[key] = ItemState(text, stated, state.version + 1, max(at, state.changed), table, change.is_flagged)
    return replace(record, item=key, version=state.version + 1, ts=change.at or record.ts)


def _is_same_item(listed: ItemState, text: int, change: FeedChange) -> bool:
    """Whether a row is the baseline's item of that id. A review, a user or a SKU may have the id too."""
    if listed.text in (text, _digest(change.former_text.strip())):
        return True
    return change.operation in ("update", "delete") and change.is_of_goods and not change.former_text


def _digests(record: Record) -> tuple[int, int]:
    return _digest(record.text.strip()), _digest(f"{record.brand}\n{record.category}")


def _digest(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest())
