"""CSV, TSV and workbooks: their rows, and which row is the header."""

import csv
import io
import zipfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from statistics import median_low
from typing import NamedTuple

from shengci.services.files.source import LONGEST_LINE, BadRow, InputFile
from shengci.services.records.fields import is_usual_name

MAX_WORKBOOK_BYTES = 1000 * 10**6
"""Unpacked."""

_DELIMITERS = {".tsv": "\t,;|", ".csv": ",;\t|"}
_NO_DELIMITER = "\0"
_ROWS_SAMPLED = 40
_MOST_LINES_IN_ROW = 2000

Row = tuple[int, list[str]]
"""A line or row number, and cells: stripped, with no empty ones at the end."""
FindColumn = Callable[[Sequence[str]], Sequence[str]]
"""Those of a row's cells that name the wanted column."""

csv.field_size_limit(LONGEST_LINE)


class Table(NamedTuple):
    unit: str
    """What goes before a row's number in a message."""
    header: list[str] | None
    first_row: list[str]
    width: int
    rows: Iterator[Row | BadRow]
    """Those below the header."""


def tables(source: InputFile, find_column: FindColumn) -> list[Table] | None:
    """None if the file is no table. Unless it is named .csv or .tsv, only a header shows that it is one."""
    if source.is_workbook:
        return _sheets(source, find_column)
    if source.head.lstrip().startswith('{"'):
        return None
    lines = source.head.split("\n")[: 10 * _ROWS_SAMPLED]
    samples = {each: _sample(_split(lines, each, source)) for each in _DELIMITERS.get(source.suffix, "\t,;|")}
    delimiter = next((each for each, sample in samples.items() if _wide_header(sample, find_column)), None)
    if delimiter is None:
        if source.suffix not in _DELIMITERS:
            return None
        delimiter = max(samples, key=lambda each: (_usual_width(samples[each]), _usual_width(samples[each][:1])))
    sample = samples[delimiter]
    header = _header(sample, find_column)
    width = len(header[1]) if header else _usual_width(sample)
    # With one column, and no empty ones after it, a comma is part of the text.
    if width == 1 and not any(line.endswith(delimiter) for line in lines[: header[0] if header else 1]):
        delimiter = _NO_DELIMITER
    return [_table(source, "line", sample, header, _split(source.lines(), delimiter, source))]


def _table(source: InputFile, unit: str, sample: list[Row], header: Row | None, rows: Iterator[Row | BadRow]) -> Table:
    if header is None:
        width = _usual_width(sample)
        return Table(unit, None, next((cells for _, cells in sample if len(cells) >= width), []), width, rows)
    number, names = header
    for above, row in enumerate(rows):
        if not isinstance(row, BadRow) and row[0] >= number:
            if above:
                source.note(f"the header is {unit} {number}, so the {above} above it went unread")
            break
    return Table(unit, names, names, len(names), rows)


def _sample(rows: Iterable[Row | BadRow]) -> list[Row]:
    return [row for row in islice(rows, _ROWS_SAMPLED) if not isinstance(row, BadRow)]


def _usual_width(rows: Sequence[Row]) -> int:
    return median_low(len(cells) for _, cells in rows) if rows else 1


def _wide_header(sample: list[Row], find_column: FindColumn) -> Row | None:
    for index, (_, cells) in enumerate(sample):
        if len(cells) > 1 and find_column(cells):
            # A line of text may begin 内容, too: one sign of a header is not enough.
            well_named = sum(map(is_usual_name, cells)) > 1
            first_of_its_width = all(len(above) < len(cells) for _, above in sample[:index])
            heads_columns = 1 < _usual_width(sample[index + 1 :]) <= len(cells)
            if well_named + first_of_its_width + heads_columns > 1:
                return sample[index]
    return None


def _header(sample: list[Row], find_column: FindColumn) -> Row | None:
    # In a single column, a later cell that reads 内容 is as likely to be a text.
    narrow = (row for row in sample[:4] if find_column(row[1]))
    return _wide_header(sample, find_column) or next(narrow, None)


def _trimmed(cells: Iterable[str]) -> list[str]:
    kept = list(map(str.strip, cells))
    while kept and not kept[-1]:
        kept.pop()
    return kept


def _split(lines: Iterable[str], delimiter: str, source: InputFile) -> Iterator[Row | BadRow]:
    """Rows that are not blank. A stray quote costs at most its own line, never the rows after it."""
    unread = iter(lines)
    again: deque[str] = deque()
    taken: list[str] = []
    number = 1

    def feed() -> Iterator[str]:
        while len(taken) < _MOST_LINES_IN_ROW:
            if (line := again.popleft() if again else next(unread, None)) is None:
                return
            taken.append(line)
            yield line + "\n"

    def rows() -> Iterator[list[str] | None]:
        while True:
            try:
                yield from csv.reader(feed(), delimiter=delimiter, strict=True, skipinitialspace=True)
                return
            except csv.Error:
                again.extendleft(reversed(taken[1:]))
                del taken[1:]
                # TSV is often written with no quoting at all.
                yield None if taken[0].count('"') % 2 and delimiter != "\t" else taken[0].split(delimiter)

    for cells in rows():
        written = "\n".join(taken)
        if cells is None:
            yield BadRow.of(f"line {number}", "a quote is opened and never closed; close it", written)
        elif source.is_undecoded(written):
            yield BadRow.of(f"line {number}", source.undecoded_reason, written)
        elif cells := _trimmed(cells):
            yield number, cells
        number += len(taken)
        taken.clear()


def _sheets(source: InputFile, find_column: FindColumn) -> list[Table]:
    """The sheets that have the wanted column; if none has, all that are not empty."""
    from python_calamine import CalamineError, CalamineWorkbook

    content = io.BytesIO(source.whole(MAX_WORKBOOK_BYTES))
    found = {}
    try:
        if zipfile.is_zipfile(content):
            unpacked = sum(member.file_size for member in zipfile.ZipFile(content).infolist())
            if unpacked > MAX_WORKBOOK_BYTES:
                raise source.error(f"over {MAX_WORKBOOK_BYTES // 10**6} MB when unpacked; save it as CSV")
        content.seek(0)
        workbook = CalamineWorkbook.from_filelike(content)
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name)
            rows = _sheet_rows(sheet.iter_rows() if sheet.height else [])
            if sample := _sample(rows):
                header = _header(sample, find_column)
                found[name] = _table(source, f"sheet {name!r} row", sample, header, chain(sample, rows))
    except (CalamineError, zipfile.BadZipFile) as error:
        raise source.error(f"this is no workbook that can be read ({error}); unpack it, or save it as CSV") from None
    unread = [name for name, table in found.items() if not table.header]
    if 0 < len(unread) < len(found):
        source.note(f"these sheets lack the column and went unread: {', '.join(map(repr, unread))}")
        return [table for table in found.values() if table.header]
    return list(found.values())


def _sheet_rows(rows: Iterable[Sequence[object]]) -> Iterator[Row]:
    for number, row in enumerate(rows, 1):
        if cells := _trimmed(str(int(cell) if type(cell) is float and cell.is_integer() else cell) for cell in row):
            yield number, cells
