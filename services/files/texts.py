"""A file's lines, objects or rows, as records."""

import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, repeat
from operator import attrgetter
from typing import Any, cast

import msgspec

from shengci.core.columns import text_candidates, text_columns
from shengci.core.errors import ShengciError
from shengci.services.files import documents, grids, roles
from shengci.services.files.cells import NumberedRow, by_place
from shengci.services.files.problems import problem
from shengci.services.files.source import BadRow, InputFile
from shengci.services.records.changes import may_be_change, unwrapped
from shengci.services.records.decoder import RecordDecoder, parse_json
from shengci.services.records.record import Record, Run, UnreadableError, each, label_of
from shengci.services.records.times import parse_time

Read = Record | BadRow | Run

PLACE_KEEPER = Record("")
"""A channel knows a file's rows by their places, so for it this stands in for a row of units or a total."""

_MOST_BYTES_IN_CHARACTER = 4


class BadMessage(BadRow):
    """A bad row whose payload is a message, which other settings may be able to read."""


def read(source: InputFile, decoder: RecordDecoder) -> Iterator[Read]:
    if documents.is_subtitles(source):
        source.layout.format = "subtitles"
        return _of_values(documents.subtitle_texts(source), "subtitle", decoder)
    if documents.is_json_document(source):
        values = _json_rows(source, decoder)
        sample = list(islice(values, grids.ROWS_SAMPLED if source.path else 1))
        return _of_values(chain(sample, values), "item", _for_objects(source, sample, decoder))
    if documents.is_page(source):
        source.layout.format = "page"
        return _of_values(documents.page_texts(source), "block", decoder)
    tables = grids.tables(
        source, grids.finder(text_candidates, decoder.text_field), is_table=grids.is_numbered(decoder.text_field)
    )
    if tables is None and (width := grids.width_by_tabs(source)) > 1:
        if decoder.reads_queries:
            tables = [grids.tab_separated(source)]
        else:
            source.note("field_tabs", width)
    if tables is not None:
        return chain.from_iterable(_of_table(source, table, decoder) for table in tables)
    return _of_lines(source, decoder)


def _of_lines(source: InputFile, decoder: RecordDecoder) -> Iterator[Read]:
    """Each line is a message."""
    first = source.head.split("\n")[: grids.ROWS_SAMPLED] if source.head.lstrip().startswith("{") else []
    sample, lines_before = list(map(_value_of, filter(str.strip, first))), 0
    decoder = _for_objects(source, sample, decoder)
    read_objects = _object_reader(sample[0], decoder) if source.layout.columns else None
    for lines in source.line_blocks(decoder.max_bytes):
        short = max(map(len, lines)) * _MOST_BYTES_IN_CHARACTER <= decoder.max_bytes
        sound = short and not source.is_undecoded(lines)
        run = read_objects(lines) if sound and read_objects else None
        if run or (sound and source.layout.format == "lines" and decoder.are_plain(lines)):
            yield run or Run(list(filter(str.strip, lines)))
        else:
            for number, line in enumerate(lines, lines_before + 1):
                try:
                    if not sound and source.is_undecoded([line]):
                        yield BadRow.of(f"line {number}", problem("encoding_row", source.encoding), line)
                    elif line and not line.isspace():
                        yield from each(decoder.line(line if sound else decoder.checked_text(line)))
                except UnreadableError as error:
                    yield BadMessage.of(f"line {number}", error, line)
        lines_before += len(lines)


def _value_of(line: str) -> Any:
    with suppress(UnreadableError):
        return parse_json(line)
    return line


def _object_reader(first: Any, decoder: RecordDecoder) -> Callable[[list[str]], Run | None] | None:
    """Decodes many lines at once, if a Run can hold all that is read, and each has just the fields of the first."""
    try:
        layout = decoder.layout(tuple(first))
        read = {layout.text: "text", layout.author: "author", layout.ts: "ts"}
        names = {read.get(name, f"unread{at}"): name for at, name in enumerate(first)}
        fields = [
            (name, str if name == "text" else msgspec.Raw if name.startswith("unread") else Any) for name in names
        ]
        shape = msgspec.defstruct("Line", fields, rename=names, forbid_unknown_fields=True, gc=False)
    except (UnreadableError, TypeError, ValueError):
        return None
    is_flat = "text" in names and read.keys() - {None} <= set(first)
    if not is_flat or decoder.keeps_fields or any(layout._replace(text="", author=None, ts=None)):
        return None
    decode = msgspec.json.Decoder(shape).decode

    def read_objects(lines: list[str]) -> Run | None:
        with suppress(msgspec.DecodeError, RecursionError, ValueError, OverflowError):
            # Given a string, msgspec has Python keep a copy in UTF-8 beside it, which is slower.
            rows = list(map(decode, map(str.encode, lines)))
            texts = list(map(attrgetter("text"), rows))
            authors = list(map(label_of, map(attrgetter("author"), rows))) if "author" in names else None
            times = list(map(parse_time, map(attrgetter("ts"), rows), repeat(decoder.zone))) if "ts" in names else None
            return Run(texts, authors, times) if all(texts) else None
        return None

    return read_objects


def _for_objects(source: InputFile, sample: Sequence[Any], decoder: RecordDecoder) -> RecordDecoder:
    """JSON objects are judged as the rows of a table. A change feed's messages are not: each names its own table."""
    objects = [row for value in sample if isinstance(value, dict) and isinstance(row := unwrapped(value), dict)]
    if not objects or 2 * len(objects) < len(sample):
        return decoder
    source.layout.format, source.layout.has_header = "json", True
    if any(map(may_be_change, objects)):
        return decoder
    names, rows = as_table(objects, depth=0)
    # Beside an inner object that holds the text, there may be short names such as that of the site.
    flat = [each for each in grids.columns_of(names, rows) if each.size]
    has_text = any(each.holds == "prose" or text_candidates([each.name], decoder.text_field) for each in flat)
    if "." in (decoder.text_field or "") or not has_text:
        names, rows = as_table(objects, depth=3)
    source.layout.rows = grids.shown_rows(rows)
    try:
        return roles.for_texts(source, grids.columns_of(names, rows), decoder)
    except ShengciError as error:
        # Later objects may have a text, and a pipe has shown only its first. Those that have none are bad rows.
        if source.path and error.code != "field":
            raise
        source.layout.ask(error)
    return decoder


def as_table(objects: Sequence[dict[str, Any]], *, depth: int) -> tuple[list[str], list[list[str]]]:
    """Down to `depth`, an inner object's members are columns such as item.title."""

    def cells(value: dict[str, Any], path: str, depth: int) -> Iterator[tuple[str, str]]:
        for name, cell in islice(value.items(), grids.MAX_COLUMNS):
            if isinstance(cell, dict) and depth:
                yield from cells(cell, f"{path}{name}.", depth - 1)
            else:
                column = (path + name).encode(errors="replace").decode()
                yield column, "" if isinstance(cell, dict) else label_of(cell) or ""

    rows = [dict(cells(value, "", depth)) for value in objects]
    names = list(dict.fromkeys(chain.from_iterable(rows)))[: grids.MAX_COLUMNS]
    return names, [[row.get(name, "") for name in names] for row in rows]


def _json_rows(source: InputFile, decoder: RecordDecoder) -> Iterator[Any]:
    """The values of a document. Of a wrapper such as `{"code": 0, "data": [...]}`, those of its array of texts."""

    def is_named(row: dict[str, Any]) -> bool:
        return bool(text_candidates(list(row), decoder.text_field and decoder.text_field.split(".")[0]))

    def has_prose(array: list[Any]) -> bool:
        objects = [row for row in array[: grids.ROWS_SAMPLED] if isinstance(row, dict)]
        return any(each.holds == "prose" for each in text_columns(grids.columns_of(*as_table(objects, depth=3)))[0])

    for index, value in enumerate(documents.json_values(source)):
        is_wrapper = index == 0 and documents.json_start(source)[0] == "{" and not may_be_change(value)
        arrays = (
            documents.wrapped_rows(value) if is_wrapper and not ("text" in value or decoder.text_field in value) else []
        )
        arrays = [array for array in arrays if is_named(array[0])] or list(filter(has_prose, arrays))
        if len(arrays := list(filter(has_prose, arrays)) or arrays) > 1:
            raise source.error("json_arrays")
        yield from arrays[0] if arrays else [value]


def _of_values(values: Iterable[Any], unit: str, decoder: RecordDecoder) -> Iterator[Record | BadRow]:
    for number, value in enumerate(values, 1):
        try:
            yield from each(decoder.value(value))
        except UnreadableError as error:
            yield BadMessage.of(f"{unit} {number}", error, json.dumps(value, ensure_ascii=False))


def _data_rows(source: InputFile, table: grids.Table, text_place: int) -> Iterator[NumberedRow | BadRow | None]:
    """Without the footer, and with None for units and earlier totals. An earlier 合计 as the text is a text."""
    is_wide, is_footer = table.width > 1, grids.is_footer
    has_units, held = grids.has_units_row(table, text_place), deque[NumberedRow]()
    for row in table.rows:
        if not isinstance(row, BadRow) and is_wide and is_footer(row[1]):
            held.append(row)
            continue
        while held:
            number, cells = held.popleft()
            if not (is_text := list(map(bool, cells)).index(True) == text_place):
                source.note("row_footer", number, " ".join(cells).strip()[:40])
            yield (number, cells) if is_text else None
        if has_units and not isinstance(row, BadRow):
            has_units = False
            source.note("row_units", row[0])
            yield None
        else:
            yield row
    for number, cells in held:
        source.note("row_footer", number, " ".join(cells).strip()[:40])


def _of_table(source: InputFile, table: grids.Table, decoder: RecordDecoder) -> Iterator[Record | BadRow]:
    names, blank = table.names, [""] * table.width
    decoder = roles.for_texts(source, table.columns(), decoder)
    layout = decoder.layout(tuple(names)).in_columns(names)
    for row in _data_rows(source, table, cast(int, layout.text)):
        if row is None or isinstance(row, BadRow):
            yield from [row] if row else [PLACE_KEEPER] * decoder.keeps_places
            continue
        number, cells = row
        if len(cells) > len(names):
            yield BadRow.of(f"{table.unit} {number}", problem("row_cells", len(cells), len(names)), "\t".join(cells))
        elif cells != table.header or len(cells) == 1:
            try:
                record = decoder.record(cells if len(cells) == len(names) else by_place(cells), layout)
                if decoder.keeps_fields:
                    record.fields = dict(zip(names, cells + blank, strict=False))
                yield record
            except UnreadableError as error:
                # A replay reads this message alone, so its text and its time get names that need no judging.
                fields = dict(zip(names, cells, strict=False))
                for name, setting in (("text", decoder.text_field), ("ts", decoder.other_fields["time"])):
                    parts = [fields.get(each, "") for each in source.layout.names("text" if name == "text" else "time")]
                    fields[setting or name] = ("\n" if name == "text" else " ").join(filter(None, parts))
                yield BadMessage.of(f"{table.unit} {number}", error, json.dumps(fields, ensure_ascii=False))
