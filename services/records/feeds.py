"""The records that a change to a database's row makes."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple, Protocol
from zoneinfo import ZoneInfo

from shengci.services.records import feed_tables
from shengci.services.records.changes import Fields, RowChange
from shengci.services.records.record import FeedChange, Layout, Place, Record, UnreadableError, label_of, nested

_TABLES_KEPT, _MAX_COLUMNS_KEPT = 2048, 512
# PostgreSQL leaves a long value out of an update that does not change it.
_UNAVAILABLE = "__debezium_unavailable_value"

log = logging.getLogger("shengci")


class RowDecoder(Protocol):
    """What reads a plain row, with settings that name the row's own columns."""

    text_field: str | None
    reads_times: bool
    zone: ZoneInfo
    keeps_fields: bool

    def layout(self, names: tuple[str, ...], text: str | None = None) -> Layout: ...

    def record(self, row: Any, layout: Layout) -> Record: ...

    def no_text(self, names: Sequence[str]) -> UnreadableError: ...


class _Table(NamedTuple):
    layout: Layout | None
    """None if it has no text. Its `ts` is unset, since a time here is never a reason to refuse a row."""
    ts: Place | None
    key: str | None
    deleted: str | None
    may_hold_labels: bool


class FeedReader:
    def __init__(self, decoder: RowDecoder) -> None:
        self._decoder, self._reads_times = decoder, decoder.reads_times
        self._tables: dict[tuple[str, ...], _Table] = {}

    def records(self, change: RowChange) -> list[Record]:
        """None for a row with no text; two where the primary key has changed, which deletes the old item."""
        if feed_tables.is_shadow(change.table):
            return []
        row, former, table = change.row, change.former, self._table(change)
        key_names = list(change.key) or ([table.key] if table.key else [])
        item, at = _item(change.key or row, key_names), change.at if self._reads_times else None
        record, was = self._record(row, table), self._record(former, table) if former else None
        # Many shops delete by setting a flag. Only its turning on is taken for that, since 1 may also mean "on sale".
        flags = [feed_tables.is_set(each.get(table.deleted or "")) for each in (former or row, row)]
        # A tombstone, which has no row, follows the deletes of every table.
        may_have_text = bool(table.layout or (row and row.keys() <= set(key_names)))
        is_of_goods = may_have_text and feed_tables.holds_goods(change.table)

        def deletion(item: str) -> Record:
            former_text = last.text if (last := was or record) else ""
            is_flagged = flags == [False, True]
            ending = FeedChange(change.table, "delete", at, former_text, is_of_goods=is_of_goods, is_flagged=is_flagged)
            return Record("", at, item=item, is_deleted=True, change=ending)

        if change.operation == "delete" or flags == [False, True]:
            return [deletion(item)]
        if not record:
            self._pass_over(change, table)
            return []
        former_item = _item(former, key_names) if former else ""
        gone = [deletion(former_item)] if former_item and former_item != item else []
        is_idle = bool(was and _content(was) == _content(record) and not gone and flags != [True, False])
        if self._reads_times:
            record.ts = feed_tables.listing_time(change, table.ts, _cell(row, table.ts), self._decoder.zone)
        if change.operation == "snapshot" and record.ts is None:
            # It was there before the feed began, and nothing says since when.
            record.ts, record.is_baseline = at, True
        record.id, record.item = record.id or item or None, item
        record.change = FeedChange(
            change.table, change.operation, at, was.text if was else "", is_idle, is_of_goods, flags[1]
        )
        record.fields = row if self._decoder.keeps_fields else None
        return [*gone, record]

    def _record(self, row: Fields, table: _Table) -> Record | None:
        """None if it has no text. An update may hold only some of the columns."""
        if not (layout := table.layout) or not isinstance(text := _cell(row, layout.text), str):
            return None
        if not text.strip() or text == _UNAVAILABLE or (table.may_hold_labels and feed_tables.is_label(text)):
            return None
        absent = {place: None for place in (*layout, *layout.more_text) if type(place) is str}
        return self._decoder.record(absent | dict(row), layout)

    def _pass_over(self, change: RowChange, table: _Table) -> None:
        """A row of goods whose text goes by an unusual name is kept as a dead letter, to be replayed."""
        changed = {name: cell for name, cell in change.row.items() if cell != (change.former or {}).get(name)}
        if table.layout or not feed_tables.holds_prose(changed) or feed_tables.holds_people(change.table):
            return
        error = self._decoder.no_text(tuple(change.row))
        if feed_tables.holds_goods(change.table) and not self._decoder.text_field:
            raise error
        _warn_once(f"The rows of the table {change.table[:200]!r} are passed over: {error}.")

    def _table(self, change: RowChange) -> _Table:
        names, setting = tuple(change.row), self._decoder.text_field
        if known := self._tables.get(key := (change.table, *names)):
            return known
        layout, of_goods = None, feed_tables.holds_goods(change.table)
        text = setting or feed_tables.text_column(names, of_goods=of_goods)
        if text and not (feed_tables.is_doubtful(text) and feed_tables.holds_people(change.table)):
            with suppress(UnreadableError):
                layout = self._decoder.layout(names, text)
        is_listing = of_goods or setting or (layout and (layout.brand or layout.category or "price" in names))
        table = _Table(
            layout and layout._replace(ts=None, day=None),
            (layout and (layout.day or layout.ts)) or feed_tables.time_column(names),
            feed_tables.key_column(change.table, names),
            feed_tables.deleted_column(names),
            not is_listing and feed_tables.is_doubtful(text or ""),
        )
        if len(self._tables) >= _TABLES_KEPT:
            self._tables = {}
        if len(names) <= _MAX_COLUMNS_KEPT:
            self._tables[key] = table
        return table


def _cell(row: Fields, place: Place | None) -> Any:
    return nested(row, place) if isinstance(place, tuple) else row.get(str(place))


def _content(record: Record) -> tuple[str, str, str]:
    return record.text.strip(), record.brand, record.category


def _item(row: Fields, key_names: Sequence[str]) -> str:
    """Canal writes the id 7 as "7", and so does a CSV file. A key of several columns has them in order of name."""
    values = [row.get(name) for name in sorted(key_names)]
    return "" if None in values else ",".join(label_of(value) or label_of(str(value)) or "" for value in values)


@lru_cache(_TABLES_KEPT)
def _warn_once(message: str) -> None:
    log.warning("%s", message)
