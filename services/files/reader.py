"""The one reader behind every command: any file as records, as lines, or as a dictionary's entries."""

import json
import logging
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from datetime import UTC
from itertools import chain
from pathlib import Path
from typing import Any, cast

from shengci.core.columns import named, plain_name, text_candidates, text_columns
from shengci.core.errors import ShengciError
from shengci.lexicon.formats import ImportFormat
from shengci.lexicon.terms import Entry
from shengci.services.files import alias_lists, dictionaries, documents, grids
from shengci.services.files.cells import NumberedRow, by_place
from shengci.services.files.date_order import DateOrder
from shengci.services.files.dictionaries import Dictionary
from shengci.services.files.source import STDIN, BadRow, InputFile, open_source
from shengci.services.files.word_lists import LONGEST_ENTRY
from shengci.services.records.changes import may_be_change
from shengci.services.records.decoder import Record, RecordDecoder, UnreadableError, each, is_missing, listed
from shengci.services.records.fields import NO_FIELD
from shengci.services.records.record import as_baseline
from shengci.services.records.times import parse_time, year_first_readings

_READ_IN_FOLDERS = re.compile(
    r"\.(te?xt|log|(nd)?json|jsonl|[ct]sv|xls[xm]?|ods|html?|dict?|parquet|gz|\d+)|", re.IGNORECASE
)
# Other numbers that could be times are as often ids.
_WITH_YEAR = re.compile(r"20\d\d[01]\d[0-3]\d$|(?!\d+\.?\d*$).*\d{4}")
_MOST_BYTES_IN_CHARACTER = 4
_COLUMNS_SHOWN = 8

log = logging.getLogger("shengci")


class BadMessage(BadRow):
    """A bad row whose payload is a message, which other settings may be able to read."""


def expand(paths: Iterable[Path]) -> list[Path]:
    """Each folder replaced by its files, in the order of their names."""
    files = []
    for path in paths:
        if path != STDIN and path.is_dir():
            files += _files_in(path)
        elif path == STDIN or path.exists():
            files.append(path)
        else:
            raise ShengciError(f"{path}: no such file or folder. Check the path.")
    return files


def _files_in(folder: Path) -> list[Path]:
    files: list[Path] = []
    others: list[Path] = []
    for path in sorted(folder.rglob("*")):
        parts = path.relative_to(folder).parts
        # Hidden files, Office's locks, Spark's markers, and what a browser saves beside a page.
        if path.is_file() and not any(part.startswith((".", "~$", "__MACOSX", "_SUCCESS")) for part in parts):
            beside_page = any(_holds_parts_of_page(folder / parent) for parent in Path(*parts).parents[:-1])
            readable = _READ_IN_FOLDERS.fullmatch(path.suffix) or path.name.endswith(".dict.yaml")
            (files if readable and not beside_page else others).append(path)
    if not files:
        raise ShengciError(f"{folder} has no text, JSON, CSV, Parquet, xlsx or HTML files. Name the files to read.")
    if others:
        log.warning("%s: %d files of other kinds went unread, such as %r.", folder, len(others), others[0].name)
    return files


def _holds_parts_of_page(folder: Path) -> bool:
    page = folder.name.removesuffix("_files")
    return page != folder.name and any(folder.with_name(page + suffix).exists() for suffix in (".html", ".htm"))


def read_records(
    path: Path, decoder: RecordDecoder, *, encoding: str | None = None, on_wait: Callable[[], object] = lambda: None
) -> Iterator[Record | BadRow]:
    """Every row that is not blank, in order. A fault of the whole file raises ShengciError.

    `on_wait` is called before each read, which on a pipe may wait: the time to pass on what has come so far.
    """
    for read in read_in_bulk(path, decoder, encoding=encoding, on_wait=on_wait):
        if isinstance(read, list):
            yield from map(Record, read)
        else:
            yield read


def read_in_bulk(
    path: Path, decoder: RecordDecoder, *, encoding: str | None = None, on_wait: Callable[[], object] = lambda: None
) -> Iterator[Record | BadRow | list[str]]:
    """As `read_records`, but a run of plain lines may come as one list of texts."""

    def look_ahead(see_time: Callable[[str], str | None]) -> None:
        # A fault of the file is reported when the reading proper comes to it.
        with suppress(ShengciError), open_source(path, encoding) as again:
            again.is_quiet = True
            deque(_records(again, decoder, see_time), maxlen=0)

    with open_source(path, encoding, on_wait) as source:
        reads = _records(source, decoder, DateOrder(look_ahead if source.path else None).year_first)
        yield from _as_baseline(reads) if decoder.reads_baseline else reads


def _as_baseline(reads: Iterator[Record | BadRow | list[str]]) -> Iterator[Record | BadRow]:
    for read in reads:
        for row in map(Record, read) if isinstance(read, list) else [read]:
            yield as_baseline(row) if isinstance(row, Record) else row


def _records(
    source: InputFile, decoder: RecordDecoder, year_first: Callable[[str], str | None]
) -> Iterator[Record | BadRow | list[str]]:
    decoder = copy(decoder)
    decoder.year_first = year_first
    if documents.is_json_document(source):
        return _of_json(source, decoder)
    if documents.is_page(source):
        return _of_values(documents.page_texts(source), "block", decoder)
    find_text, is_numbered = grids.finder(text_candidates, decoder.text_field), (decoder.text_field or "").isdecimal()
    if (tables := grids.tables(source, find_text, is_table=is_numbered)) is not None:
        return chain.from_iterable(_of_table(source, table, decoder) for table in tables)
    return _of_lines(source, decoder)


def read_lines(path: Path, *, encoding: str | None = None) -> Iterator[str]:
    """Every line, blank ones too, with no line ends."""
    with open_source(path, encoding) as source:
        yield from source.sound_lines()


def read_dictionaries(
    paths: Iterable[Path], *, encoding: str | None = None, format: ImportFormat | None = None, field: str | None = None
) -> Iterator[Dictionary]:
    """Word lists, other tools' dictionaries, tables of terms, or folders of these."""
    for file in expand(paths):
        with open_source(file, encoding) as source:
            yield from dictionaries.read(source, format, field)


def read_alias_lists(
    paths: Iterable[Path], *, encoding: str | None = None, columns: Sequence[str] = ()
) -> Iterator[alias_lists.AliasList]:
    """Synonym files, tables of names, or folders of these."""
    for file in expand(paths):
        with open_source(file, encoding) as source:
            yield from alias_lists.read(source, columns)


def read_dictionary(path: Path, *, encoding: str | None = None) -> Iterator[Entry]:
    """Only the entries. Skipped lines are logged."""
    for found in read_dictionaries([path], encoding=encoding):
        for number, text, reason in found.skipped:
            log.warning("Skipped %s, %s %d, %r: %s.", found.name, found.unit, number, text[:80], reason)
        for number, entry in zip(found.numbers, found.entries, strict=True):
            if len(entry.text) <= LONGEST_ENTRY:
                yield entry
            else:
                log.warning("Skipped %s, %s %d: over %d characters.", found.name, found.unit, number, LONGEST_ENTRY)


def _of_lines(source: InputFile, decoder: RecordDecoder) -> Iterator[Record | BadRow | list[str]]:
    """Each line is a message."""
    lines_before = 0
    for lines in source.line_blocks(decoder.max_bytes):
        short = max(map(len, lines)) * _MOST_BYTES_IN_CHARACTER <= decoder.max_bytes
        sound = short and not source.is_undecoded("".join(lines))
        if is_plain := sound and decoder.are_plain(lines):
            yield list(filter(str.strip, lines))
        for number, line in enumerate(() if is_plain else lines, lines_before + 1):
            try:
                if not sound:
                    if source.is_undecoded(line):
                        raise UnreadableError(source.undecoded_reason)
                    decoder.checked_text(line)
                if line and not line.isspace():
                    yield from each(decoder.line(line))
            except UnreadableError as error:
                yield (BadRow if source.is_undecoded(line) else BadMessage).of(f"line {number}", error, line)
        lines_before += len(lines)


def _of_json(source: InputFile, decoder: RecordDecoder) -> Iterator[Record | BadRow]:
    def rows() -> Iterator[Any]:
        for index, value in enumerate(documents.json_values(source)):
            arrays = documents.wrapped_rows(value) if index == 0 and documents.json_start(source)[0] == "{" else []
            arrays = [array for array in arrays if _has_text(array[0], decoder) and not may_be_change(value)]
            if len(arrays) > 1:
                raise source.error("more than one of its arrays holds texts; save the one to read by itself")
            yield from arrays[0] if arrays and not ("text" in value or decoder.text_field in value) else [value]

    return _of_values(rows(), "item", decoder)


def _has_text(row: dict[str, Any], decoder: RecordDecoder) -> bool:
    return bool(text_candidates(list(row), decoder.text_field and decoder.text_field.split(".")[0]))


def _of_values(values: Iterable[Any], unit: str, decoder: RecordDecoder) -> Iterator[Record | BadRow]:
    for number, value in enumerate(values, 1):
        try:
            yield from each(decoder.value(value))
        except UnreadableError as error:
            yield BadMessage.of(f"{unit} {number}", error, json.dumps(value, ensure_ascii=False))


def _text_column(source: InputFile, table: grids.Table, setting: str | None) -> str | None:
    """None leaves it to the usual names."""
    if setting or not table.sample:
        return table.column(setting or (table.names[0] if table.width == 1 else None))
    names = table.names
    places = text_columns(names, list(zip(*table.sample, strict=True)))
    if len(places) > 1:
        columns = _first_few([f"{names[place][:40]} ({listed([table.sample[0][place]])})" for place in places])
        raise source.error(f"each of the columns {columns} could be the text; choose with --field (text_field)")
    return names[places[0]] if places else None


def _first_few(columns: list[str]) -> str:
    more = len(columns) - _COLUMNS_SHOWN
    return ", ".join(columns[:_COLUMNS_SHOWN]) + f" and {more:,} more" * (more > 0)


def _is_date(cell: str) -> bool:
    if not _WITH_YEAR.match(cell):
        return False
    try:
        parse_time(cell, UTC)
    except (ValueError, OverflowError):
        return bool(year_first_readings(cell))
    return True


def _date_column(source: InputFile, table: grids.Table) -> int | None:
    """In a table with no header, the only column that holds mostly dates."""
    columns = ([cell for cell in cells if not is_missing(cell)] for cells in zip(*table.sample, strict=True))
    places = [place for place, cells in enumerate(columns) if 2 * sum(map(_is_date, cells)) > len(cells)]
    if len(places) > 1:
        numbers = _first_few([str(place + 1) for place in places])
        source.note(f"each of the columns {numbers} could be the time, so none was read; choose with ts_field")
    return places[0] if len(places) == 1 else None


def _data_rows(source: InputFile, table: grids.Table, text_place: int) -> Iterator[NumberedRow | BadRow | None]:
    """Without a last total, and with None for units and earlier totals. An earlier 合计 as the text is a text."""

    def left_out(row: NumberedRow, what: str) -> None:
        source.note(f"{table.unit} {row[0]} holds {what}, so it went unread")

    has_units, total = grids.has_units_row(table, text_place), None
    for row in table.rows:
        if total:
            is_text = list(map(bool, total[1])).index(True) == text_place
            if not is_text:
                left_out(total, "a total")
            yield total if is_text else None
            total = None
        if isinstance(row, BadRow):
            yield row
        elif has_units:
            has_units = False
            left_out(row, "units or more names for the columns")
            yield None
        elif grids.is_total(row[1]):
            total = row
        else:
            yield row
    if total:
        left_out(total, "a total")


def _of_table(source: InputFile, table: grids.Table, decoder: RecordDecoder) -> Iterator[Record | BadRow]:
    names, text_column = table.names, _text_column(source, table, decoder.text_field)
    try:
        layout = decoder.layout(tuple(names), text_column).in_columns(names)
    except UnreadableError as error:
        numbers = "" if table.header else "; with no header, give the column's number, as in --field 2"
        raise source.error(f"{error}{numbers}") from None
    if has_no_time_name := not (table.header or decoder.other_fields[0]):
        layout = layout._replace(ts=_date_column(source, table))
    for field in (*decoder.other_fields, *decoder.stated_fields):
        if field and field != NO_FIELD and not named(names, [plain_name(field)]):
            source.note(f"there is no column {field!r}, so it went unread")
    blank, text_place = [""] * len(names), cast(int, layout.text)
    is_text_named = text_candidates(names, decoder.text_field) == [names[text_place]]
    for row in _data_rows(source, table, text_place):
        if row is None:
            yield from [Record("")] * decoder.keeps_places
            continue
        if isinstance(row, BadRow):
            yield row
            continue
        number, cells = row
        if len(cells) > len(names):
            reason = f"{len(cells)} cells under {len(names)} columns; quote a text with a delimiter"
            yield BadRow.of(f"{table.unit} {number}", reason, "\t".join(cells))
            continue
        try:
            if cells != table.header or len(cells) == 1:
                record = decoder.record(cells if len(cells) == len(names) else by_place(cells), layout)
                if decoder.keeps_fields:
                    record.fields = dict(zip(names, cells + blank, strict=False))
                yield record
        except UnreadableError as error:
            fields = dict(zip(names, cells, strict=False))
            fields |= {names[place]: "" for place in layout if isinstance(place, int) and place >= len(cells)}
            # A replay reads this message alone, with no column of prose to go by.
            if not is_text_named:
                fields[decoder.text_field or "text"] = fields.pop(names[text_place])
            if has_no_time_name and layout.ts not in (None, text_place):
                fields["ts"] = fields.pop(names[cast(int, layout.ts)])
            yield BadMessage.of(f"{table.unit} {number}", error, json.dumps(fields, ensure_ascii=False))
