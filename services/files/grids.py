"""CSV, TSV, Parquet and workbooks: their rows, and which row is the header."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from statistics import median_low
from typing import NamedTuple

from shengci.core.errors import ShengciError
from shengci.services.files import parquet, workbooks
from shengci.services.files.cells import NumberedRow, trimmed, typed_rows
from shengci.services.files.source import LONGEST_LINE, BadRow, InputFile
from shengci.services.records.decoder import is_missing, listed
from shengci.services.records.fields import is_usual_name

MAX_COLUMNS = 16_384
"""As in Excel."""

_DELIMITERS = {".tsv": "\t,;|", ".csv": ",;\t|"}
_NO_DELIMITER = "\0"
_ROWS_SAMPLED = 40
_MOST_LINES_IN_ROW = 2000
_CHARACTERS_SAMPLED = 4 * 10**6
_LONGEST_NAME, _LONGEST_NAME_KEPT = 40, 255
_SENTENCE = re.compile("[，。！]")
_VALUE = re.compile(r"[-+¥￥$]?\d[\d\s.,:/%+TZ年月日-]*")
_TOTAL = re.compile(r"(?:(?:grand |sub)?total|[合总小共] *计|汇总)[:：]?", re.IGNORECASE)
_AMOUNT = re.compile(r"[-+¥￥$]?\d[\d,. ]*%?")
_MARKDOWN_RULE = re.compile(r"[|: ]*+--[-|: ]*+")
_LATIN_NAME = re.compile(r"[a-z][a-z_\d]+")

FindColumn = Callable[[Sequence[str]], Sequence[str]]
"""Those of a row's cells that name the wanted column."""

csv.field_size_limit(LONGEST_LINE)


class Table(NamedTuple):
    unit: str
    """What goes before a row's number in a message."""
    header: list[str] | None
    width: int
    sample: list[list[str]]
    """The first of `rows`, each as wide as the table."""
    rows: Iterator[NumberedRow | BadRow]
    """Those below the header."""

    @property
    def names(self) -> list[str]:
        """One for each column, and no two alike. With no header, they are numbers."""
        names: dict[str, None] = {}
        for number, name in enumerate(self.header or map(str, range(1, self.width + 1)), 1):
            name = name[:_LONGEST_NAME_KEPT]
            names[name if name and name not in names else f"{name or 'column'} {number}"] = None
        return list(names)

    def column(self, setting: str | None) -> str | None:
        """The name that a setting stands for: itself, or that of the column with its number."""
        if setting and setting.isdecimal() and setting not in self.names and 0 < int(setting) <= self.width:
            return self.names[int(setting) - 1]
        return setting


def is_total(cells: Sequence[str]) -> bool:
    """A label such as 合计, and then only amounts."""
    if not _TOTAL.fullmatch(next(filter(None, cells), "")):
        return False
    amounts = [cell for cell in cells if not is_missing(cell)][1:]
    return bool(amounts) and all(map(_AMOUNT.fullmatch, amounts))


def has_units_row(table: Table, text_place: int) -> bool:
    """Whether the first row carries on the header: it has no text, and words above a column of amounts."""
    if not table.header or len(table.sample) < 2:
        return False
    first, *below = table.sample
    if any(map(_VALUE.fullmatch, first)) or not (is_missing(first[text_place]) or is_usual_name(first[text_place])):
        return False
    columns = ([cell for cell in cells if not is_missing(cell)] for cells in zip(*below, strict=True))
    return any(
        cells and not is_missing(unit) and all(map(_AMOUNT.fullmatch, cells))
        for unit, cells in zip(first, columns, strict=True)
    )


def finder(candidates: Callable[[Sequence[str], str | None], list[str]], setting: str | None) -> FindColumn:
    """A setting such as 2 is a column's number. A cell that reads 2 does not make its row the header."""
    return lambda cells: candidates(cells, None if (setting or "").isdecimal() else setting)


def tables(source: InputFile, find_column: FindColumn | None, *, is_table: bool = False) -> list[Table] | None:
    """None if the file is no table. Unless it is named .csv or .tsv, only a header shows that it is one.

    Without `find_column`, no row is a header.
    """
    if source.is_parquet:
        return [_of_parquet(source)]
    if source.is_binary_table:
        return _sheets(source, find_column)
    if source.head.lstrip().startswith('{"'):
        return None
    lines = source.head.split("\n")[: 10 * _ROWS_SAMPLED]
    samples = {each: _sample(_split(lines, each, source)) for each in _DELIMITERS.get(source.suffix, "\t,;|")}
    delimiter = next((each for each, sample in samples.items() if _wide_header(sample, find_column)), None)
    if delimiter is None:
        delimiter = max(samples, key=lambda each: (_usual_width(samples[each]), _usual_width(samples[each][:1])))
        if not (is_table or source.suffix in _DELIMITERS or (find_column and _is_evident(samples[delimiter]))):
            return None
    sample = samples[delimiter]
    header = _header(sample, find_column)
    width = len(header[1]) if header else _usual_width(sample)
    # With one column, and no empty ones after it, a comma is part of the text.
    if width == 1 and not any(line.endswith(delimiter) for line in lines[: header[0] if header else 1]):
        delimiter = _NO_DELIMITER
    return [_below(source, "line", header, _split(source.lines(), delimiter, source), sample)]


def tab_separated(source: InputFile) -> Table | None:
    """A file whose lines have tabs as a table with no header, whatever its name."""
    sample = _sample(_split(source.head.split("\n"), "\t", source))
    if _usual_width(sample) == 1:
        return None
    return _below(source, "line", None, _split(source.lines(), "\t", source), sample)


def _below(
    source: InputFile,
    unit: str,
    header: NumberedRow | None,
    rows: Iterator[NumberedRow | BadRow],
    sample: list[NumberedRow],
) -> Table:
    if not header and (title := _title_rows(sample)):
        source.note(f"the table starts at {unit} {sample[title][0]}, so the {title} above it went unread")
        return _table(source, unit, None, sample[title:], islice(rows, title, None))
    number, names = header or (0, None)
    for above, row in enumerate(rows if header else ()):
        if not isinstance(row, BadRow) and row[0] >= number:
            if above:
                source.note(f"the header is {unit} {number}, so the {above} above it went unread")
            break
    return _table(source, unit, names, [row for row in sample if row[0] > number], rows)


def _title_rows(sample: list[NumberedRow]) -> int:
    """How many narrower rows stand apart above a table that has no header."""
    width = _usual_width(sample)
    first = next((index for index, (_, cells) in enumerate(sample) if len(cells) >= width), 0)
    is_apart = first and (sample[first][0] > sample[first - 1][0] + 1 or sample[0][1][0].startswith("sep="))
    return first if is_apart and all(len(cells) == width for _, cells in sample[first:]) else 0


def _table(
    source: InputFile,
    unit: str,
    header: list[str] | None,
    sample: list[NumberedRow],
    rows: Iterator[NumberedRow | BadRow],
) -> Table:
    width = len(header) if header else _usual_width(sample)
    if width > MAX_COLUMNS:
        raise source.error(f"it has {width:,} columns, and a table may have {MAX_COLUMNS:,}; keep only those to read")
    return Table(unit, header, width, [(cells + [""] * width)[:width] for _, cells in sample], rows)


def _sample(rows: Iterable[NumberedRow | BadRow]) -> list[NumberedRow]:
    """Takes no more of `rows` than it needs."""
    sample, size = [], 0
    for row in islice(rows, _ROWS_SAMPLED):
        if not isinstance(row, BadRow):
            sample.append(row)
            if (size := size + sum(map(len, row[1]))) > _CHARACTERS_SAMPLED:
                break
    return sample


def _usual_width(rows: Sequence[NumberedRow]) -> int:
    return median_low(len(cells) for _, cells in rows) if rows else 1


def _is_label(cells: list[str], name: str, sample: list[NumberedRow]) -> bool:
    """Whether other rows have it in the same column, as 新词 in `显眼包,新词`. A whole header may come again."""
    place = cells.index(name)
    return any(other[place : place + 1] == [name] and other != cells for _, other in sample)


def _wide_header(sample: list[NumberedRow], find_column: FindColumn | None) -> NumberedRow | None:
    for index, (_, cells) in enumerate(sample):
        if len(cells) > 1 and find_column and (found := find_column(cells)):
            # A line of text may begin 内容, too: one sign of a header is not enough.
            well_named = sum(map(is_usual_name, cells)) > 1
            first_of_its_width = all(len(above) < len(cells) for _, above in sample[:index])
            heads_columns = 1 < _usual_width(sample[index + 1 :]) <= len(cells)
            if well_named + first_of_its_width + heads_columns > 1 and (
                well_named or not _is_label(cells, found[0], sample)
            ):
                return sample[index]
    return None


def _header(sample: list[NumberedRow], find_column: FindColumn | None) -> NumberedRow | None:
    if not find_column:
        return None
    # In a single column, a later cell that reads 内容 is as likely to be a text.
    narrow = (
        (number, cells)
        for index, (number, cells) in enumerate(sample[:4])
        if (found := find_column(cells))
        and all(len(above) == 1 for _, above in sample[:index])
        and (len(cells) == 1 or not _is_label(cells, found[0], sample))
    )
    return _wide_header(sample, find_column) or next(narrow, None) or _unknown_header(sample)


def _unknown_header(sample: list[NumberedRow]) -> NumberedRow | None:
    """The first full row, if it has a usual name, or names a column of numbers or of Chinese in other characters."""
    width = _usual_width(sample)
    index = next((index for index, (_, cells) in enumerate(sample) if len(cells) >= width), 0)
    if not sample or any(len(cell) > _LONGEST_NAME or _SENTENCE.search(cell) for cell in sample[index][1]):
        return None
    cells, below = sample[index][1], [cells for _, cells in sample[index + 1 :] if cells != sample[index][1]]
    columns = [[row[place] for row in below if row[place : place + 1] not in ([], [""])] for place in range(len(cells))]
    is_counted = width > 1 and [cell for cell in cells if cell] == [*map(str, range(sum(map(bool, cells))))]
    has_value = any(_VALUE.fullmatch(name) or (name and is_missing(name)) or name.endswith("!") for name in cells)
    others = [other for _, other in sample if other != cells]
    has_label = any(name and name == cell for other in others for name, cell in zip(cells, other, strict=False))
    signs = (
        is_usual_name(name)
        or (column and width > 1 and all(map(_VALUE.fullmatch, column)) and (name or not place))
        or (len(column) > 1 and _LATIN_NAME.fullmatch(name) and not any(map(str.isascii, column)) and width > 1)
        for place, (name, column) in enumerate(zip(cells, columns, strict=True))
    )
    return sample[index] if is_counted or (not (has_value or has_label) and any(signs)) else None


def _is_evident(sample: list[NumberedRow]) -> bool:
    """Whether even rows under a header show a table, in a file that is not named as one."""
    header = _unknown_header(sample)
    width = len(header[1]) if header else 0
    return width > 1 and len(sample) > 1 and header == sample[0] and all(len(cells) == width for _, cells in sample)


def _split(lines: Iterable[str], delimiter: str, source: InputFile) -> Iterator[NumberedRow | BadRow]:
    """Rows that are not blank. A stray quote costs at most its own line, never the rows after it."""
    unread = iter(lines)
    again: deque[str] = deque()
    taken: list[str] = []
    number, alone_before = 1, 0

    def feed() -> Iterator[str]:
        while len(taken) < (1 if number < alone_before else _MOST_LINES_IN_ROW):
            if (line := again.popleft() if again else next(unread, None)) is None:
                return
            taken.append(line)
            yield line + "\n"

    def rows() -> Iterator[list[str] | None]:
        nonlocal alone_before
        while True:
            try:
                yield from csv.reader(feed(), delimiter=delimiter, strict=True, skipinitialspace=True)
                return
            except csv.Error:
                # A quote left open on one of the lines in between would run into the same fault, so each stands alone.
                alone_before = max(alone_before, number + len(taken) - 1)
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
        elif (cells := trimmed(cells)) and not (delimiter == "|" and _MARKDOWN_RULE.fullmatch(written)):
            yield number, cells
        number += len(taken)
        taken.clear()


def _of_parquet(source: InputFile) -> Table:
    unread = parquet.rows(source)
    names, rows = list(map(str, next(unread))), typed_rows(unread)
    sample = _sample(rows)
    return _table(source, "row", names, sample, chain(sample, rows))


def _sheets(source: InputFile, find_column: FindColumn | None) -> list[Table]:
    """The sheets that have the wanted column; if none has, all that are not empty."""
    content, found = source.whole(workbooks.MAX_WORKBOOK_BYTES), {}
    try:
        sheets = workbooks.sheets(content)
    except ShengciError as error:
        raise source.error(error) from None
    for name, rows in sheets.items():
        if sample := _sample(rows):
            header = _header(sample, find_column)
            found[name] = _below(source, f"sheet {name[:_LONGEST_NAME]!r} row", header, chain(sample, rows), sample)
    wanted = {name: table for name, table in found.items() if find_column and find_column(table.header or [])}
    if 0 < len(wanted) < len(found):
        unread = [name for name in found if name not in wanted]
        source.note(f"these sheets lack the column and went unread: {listed(unread)}")
    return list((wanted or found).values())
