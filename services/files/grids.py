"""CSV, TSV, Parquet and workbooks: their rows, and which row is the header."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from operator import itemgetter
from statistics import median_low
from typing import NamedTuple

from shengci.core.columns import Column, is_missing, judged
from shengci.core.errors import ShengciError
from shengci.services.files import parquet, workbooks
from shengci.services.files.cells import NumberedRow, trimmed, typed_rows
from shengci.services.files.dates import are_times, is_date
from shengci.services.files.layout import FileLayout
from shengci.services.files.problems import problem
from shengci.services.files.row_states import holds_states
from shengci.services.files.source import LONGEST_LINE, BadRow, InputFile
from shengci.services.records.fields import is_usual_name
from shengci.services.records.record import listed

MAX_COLUMNS = 16_384
"""As in Excel."""

_DELIMITERS = {".tsv": "\t,;|", ".csv": ",;\t|"}
_NO_DELIMITER = "\0"
ROWS_SAMPLED = 200
_ROWS_ABOVE_HEADER, _ROWS_BELOW_HEADER, _CELLS_JUDGED = 40, 20, 20_000
ROWS_SHOWN, _CHARACTERS_SHOWN, _COLUMNS_SHOWN = 5, 200, 200
_MOST_LINES_IN_ROW = 2000
_CHARACTERS_SAMPLED = 4 * 10**6
_LONGEST_NAME, _LONGEST_NAME_KEPT = 40, 255
_SENTENCE = re.compile("[，。！]|!$")
_TOTAL = re.compile(r"(?:(?:grand |sub)?total|[合总小共] *计|汇总)[:：]?", re.IGNORECASE)
_AMOUNT = re.compile(r"[-+¥￥$]?\d[\d,. ]*[%万亿]?")
_FOOTER = re.compile(
    rf"{_TOTAL.pattern}$|[-—=*#(（ ]*(?:完[)）]|以下空白|(?:[共合总]计?|以上共?) ?[:：]? ?\d+ ?[条个行项词]"
    r"|(?:数据)?(?:来源|说明|备?注|导出\w{0,2}|制表人?|统计\w{2}|更新\w{2}|source|notes?|total)[:：])",
    re.IGNORECASE,
)
_LABELLED = re.compile(r"[^\W\d]{1,6}[:：]")
_MARKDOWN_RULE = re.compile(r"[|: ]*+--[-|: ]*+")
_LATIN_NAME = re.compile(r"[a-z][A-Za-z_\d]+")

Rows = Iterator[NumberedRow | BadRow]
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
    rows: Rows
    """Those below the header."""

    @property
    def names(self) -> list[str]:
        """One for each column, and no two alike. With no header, they are numbers."""
        names: dict[str, None] = {}
        for number, name in enumerate(self.header or map(str, range(1, self.width + 1)), 1):
            name = name[:_LONGEST_NAME_KEPT]
            names[name if name and name not in names else f"{name or 'column'} {number}"] = None
        return list(names)

    def columns(self) -> list[Column]:
        return columns_of(self.names, [row for row in self.sample if not is_footer(row)] or self.sample)


def columns_of(names: Sequence[str], rows: Sequence[Sequence[str]]) -> list[Column]:
    rows = rows[: max(_CELLS_JUDGED // (len(names) or 1), 2)]
    return [judged(name, [row[at] for row in rows if at < len(row)], is_date) for at, name in enumerate(names)]


def shown_rows(rows: Iterable[Sequence[str]]) -> list[list[str]]:
    first = (row[:_COLUMNS_SHOWN] for row in islice(rows, ROWS_SHOWN))
    return [[cell[:_CHARACTERS_SHOWN].encode(errors="replace").decode() for cell in row] for row in first]


def is_footer(cells: Sequence[str]) -> bool:
    """A label such as 合计 and then only amounts, or a note such as 共 120 条 or 数据来源：生意参谋."""
    if not _FOOTER.match(first := cells[0] or next(filter(None, cells), "")):
        return False
    others = [cell for cell in cells if not is_missing(cell)][1:]
    if _TOTAL.fullmatch(first):
        return bool(others) and all(map(_AMOUNT.fullmatch, others))
    return not others or (first.endswith((":", "：")) and len(others) == 1) or all(map(_LABELLED.match, others))


def has_units_row(table: Table, text_place: int) -> bool:
    """Whether the first row carries on the header: it has no text, and words above a column of numbers."""
    if not table.header or len(table.sample) < 2:
        return False
    first, *below = table.sample
    is_textless = is_missing(first[text_place]) or is_usual_name(first[text_place])
    return is_textless and is_header(first, below[:_ROWS_BELOW_HEADER], lambda _: ())


def finder(candidates: Callable[[Sequence[str], str | None], list[str]], setting: str | None) -> FindColumn:
    """A setting such as 2 is a column's number. A cell that reads 2 does not make its row the header."""
    return lambda cells: candidates(cells, None if is_numbered(setting) else setting)


def is_numbered(setting: str | None) -> bool:
    return (setting or "").replace(",", "").isdecimal()


def is_header(cells: Sequence[str], below: Sequence[Sequence[str]], find_column: FindColumn) -> bool:
    """Whether a row names the columns below it: its cells are short words, and unlike theirs.

    Where the cells cannot tell, as above columns of short words, usual names do.
    """
    below, filled = [row for row in below if row != cells], list(filter(None, cells))
    usual = [name for name in filled if is_usual_name(name)]
    # pandas numbers the columns that have no names.
    if len(usual) > 1 or (len(cells) > 1 and filled == [*map(str, range(len(filled)))]):
        return True
    columns = [each for each in columns_of(cells, below) if each.name]
    # 新词 in `显眼包,新词` comes again in its column, and a name would not.
    repeated = [each.name for each in columns if each.name in each.cells]
    if set(find_column(cells)).difference(repeated):
        return True
    for name in filled:
        is_value = judged("", [name], is_date).holds in ("dates", "numbers", "links", "nothing")
        if is_value or name in repeated or len(name) > _LONGEST_NAME or _SENTENCE.search(name):
            return False
    return bool(usual) or (len(cells) > 1 and any(map(_is_unlike_its_name, columns)))


def _is_unlike_its_name(column: Column) -> bool:
    has_states = holds_states(column.cells) and not holds_states([column.name])
    is_chinese = len(column.cells) > 1 and not any(map(str.isascii, column.cells))
    has_values = column.holds in ("dates", "numbers", "links")
    return has_values or has_states or (is_chinese and bool(_LATIN_NAME.fullmatch(column.name)))


def _header(sample: list[NumberedRow], find_column: FindColumn) -> NumberedRow | None:
    """The first full row that is a header. Titles and notes may stand above it."""
    rows, widest = [cells for _, cells in sample], 0
    for index, cells in enumerate(rows[:_ROWS_ABOVE_HEADER]):
        below, is_apart = rows[index + 1 :][:_ROWS_BELOW_HEADER], sample[index][0] > sample[index - 1][0] + 1
        width = median_low(map(len, below)) if below else 1
        # Below rows that are as wide as the rest, a wider one has only a stray delimiter.
        is_full, is_first = len(cells) >= width, len(cells) > widest and not 1 < width <= widest
        # In a single column, a cell that reads 内容 is as likely to be a text, unless it is one of the first few.
        is_wanted = bool(find_column(cells)) and (len(cells) > 1 or (index < 4 and widest <= 1))
        is_well_named = sum(map(is_usual_name, cells)) > 1
        if is_wanted and len(cells) == 1:
            is_full = is_full or not any(is_header(row, below, find_column) for row in below[:3] if len(row) > 1)
        signs = is_full + (is_first or (is_apart and len(cells) > 1 and index < 10)) + is_well_named
        if signs + (is_wanted and (is_well_named or len(cells) == 1)) > 1 and is_header(cells, below, find_column):
            return sample[index]
        widest = max(widest, len(cells))
    return None


def tables(source: InputFile, find_column: FindColumn | None, *, is_table: bool = False) -> Iterable[Table] | None:
    """None if the file is no table. Unless it is named .csv or .tsv, only a header or a column of dates shows one.

    Without `find_column`, no row is a header. Each table must be read before the next is taken.
    """
    if source.is_parquet:
        return [_of_parquet(source)]
    if source.is_binary_table:
        return _sheets(source, find_column)
    if source.head.lstrip().startswith('{"'):
        return None
    lines = source.head.split("\n")[: 3 * ROWS_SAMPLED]
    delimiters = [each for each in _DELIMITERS.get(source.suffix, "\t,;|") if each in source.head] or [","]
    samples = {each: _sample(_split(lines, each, source)) for each in delimiters}
    headers = {each: find_column and _header(sample, find_column) for each, sample in samples.items()}

    def evidence(each: str) -> tuple[bool, int, int]:
        names = (headers[each] or (0, []))[1]
        is_named = bool(len(names) > 1 and find_column and find_column(names))
        is_named = is_named and (_usual_width(samples[each]) > 1 or sum(map(is_usual_name, names)) > 1)
        return is_named, _usual_width(samples[each]), _usual_width(samples[each][:1])

    delimiter = max(delimiters, key=evidence)
    sample, header = samples[delimiter], headers[delimiter]
    width = len(header[1]) if header else _usual_width(sample)
    if not (is_table or source.suffix in _DELIMITERS or evidence(delimiter)[0]):
        rows = [cells for _, cells in sample[:_ROWS_ABOVE_HEADER]]
        is_even = find_column and width > 1 and len(rows) > 1 and all(len(cells) == width for cells in rows)
        if not (is_even and (header == sample[0] or (delimiter == "\t" and _has_times(rows)))):
            return None
    # With one column, and no empty ones after it, a comma is part of the text.
    if width == 1 and not any(line.endswith(delimiter) for line in lines[: header[0] if header else 1]):
        delimiter = _NO_DELIMITER
    return [_below(source, "line", header, _rows(source, delimiter), sample)]


def _has_times(rows: list[list[str]]) -> bool:
    columns = columns_of(rows[0], rows)
    return any(each.holds == "dates" or (are_times(each.cells) and len(each.cells[0]) > 7) for each in columns)


def width_by_tabs(source: InputFile) -> int:
    return _usual_width(_sample(_split(source.head.split("\n"), "\t", source)))


def tab_separated(source: InputFile) -> Table:
    """A file as a table with no header, whatever its name."""
    return _below(source, "line", None, _rows(source, "\t"), _sample(_split(source.head.split("\n"), "\t", source)))


def _below(source: InputFile, unit: str, header: NumberedRow | None, rows: Rows, sample: list[NumberedRow]) -> Table:
    if not header and (title := _title_rows(sample)):
        source.note("rows_above", sample[title][0], title)
        return _table(source, unit, None, sample[title:], islice(rows, title, None))
    number, names = header or (0, None)
    for above, row in enumerate(rows if header else ()):
        if not isinstance(row, BadRow) and row[0] >= number:
            if above:
                source.note("rows_above", number, above)
            break
    return _table(source, unit, names, [row for row in sample if row[0] > number], rows)


def _title_rows(sample: list[NumberedRow]) -> int:
    """How many narrower rows stand apart above a table that has no header."""
    width = _usual_width(sample)
    first = next((index for index, (_, cells) in enumerate(sample) if len(cells) >= width), 0)
    is_apart = first and (sample[first][0] > sample[first - 1][0] + 1 or sample[0][1][0].startswith("sep="))
    return first if is_apart and all(len(cells) == width for _, cells in sample[first:_ROWS_ABOVE_HEADER]) else 0


def _table(source: InputFile, unit: str, header: list[str] | None, sample: list[NumberedRow], rows: Rows) -> Table:
    width = len(header) if header else _usual_width(sample)
    if width > MAX_COLUMNS:
        raise source.error("too_wide", width, MAX_COLUMNS)
    table = Table(unit, header, width, [(cells + [""] * width)[:width] for _, cells in sample if cells != header], rows)
    source.layout.format, source.layout.has_header = "table", bool(header)
    source.layout.rows = shown_rows(table.sample)
    return table


def _sample(rows: Iterable[NumberedRow | BadRow]) -> list[NumberedRow]:
    """Takes no more of `rows` than it needs."""
    sample, size = [], 0
    for row in islice(rows, ROWS_SAMPLED):
        if not isinstance(row, BadRow):
            sample.append(row)
            if (size := size + sum(map(len, row[1]))) > _CHARACTERS_SAMPLED:
                break
    return sample


def _usual_width(rows: Sequence[NumberedRow]) -> int:
    return median_low(len(cells) for _, cells in rows) if rows else 1


def _rows(source: InputFile, delimiter: str) -> Rows:
    """As `_split`, but a block of lines at once, for as long as each line is one sound row."""
    blocks, number = source.line_blocks(LONGEST_LINE), 1
    for lines in blocks:
        rows = []
        with suppress(csv.Error):
            rows = list(csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True))
        if len(rows) != len(lines) or delimiter == "|" or source.is_undecoded(lines):
            yield from _split(chain(lines, chain.from_iterable(blocks)), delimiter, source, number)
            return
        yield from filter(itemgetter(1), enumerate(map(trimmed, rows), number))
        number += len(lines)


def _split(lines: Iterable[str], delimiter: str, source: InputFile, number: int = 1) -> Rows:
    """Rows that are not blank. A stray quote costs at most its own line, never the rows after it."""
    unread = iter(lines)
    again: deque[str] = deque()
    taken: list[str] = []
    alone_before = 0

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
        if cells is None:
            yield BadRow.of(f"line {number}", problem("row_quote"), "\n".join(taken))
        elif source.is_undecoded(taken):
            yield BadRow.of(f"line {number}", problem("encoding_row", source.encoding), "\n".join(taken))
        elif (cells := trimmed(cells)) and not (delimiter == "|" and _MARKDOWN_RULE.fullmatch(taken[0])):
            yield number, cells
        number += len(taken)
        taken.clear()


def _of_parquet(source: InputFile) -> Table:
    unread = parquet.rows(source)
    names, rows = list(map(str, next(unread))), typed_rows(unread)
    sample = _sample(rows)
    return _table(source, "row", names, sample, chain(sample, rows))


def _sheets(source: InputFile, find_column: FindColumn | None) -> Iterator[Table]:
    """The sheets that have the wanted column; if none has, all that are not empty."""
    content = source.whole(workbooks.MAX_WORKBOOK_BYTES)
    try:
        sheets = workbooks.sheets(content)
    except ShengciError as error:
        raise source.error(str(error.code), *error.values) from None
    samples = {name: sample for name, rows in sheets.items() if (sample := _sample(rows))}
    headers = {name: find_column and _header(sample, find_column) for name, sample in samples.items()}
    wanted = [name for name, header in headers.items() if header and find_column and find_column(header[1])]
    if 0 < len(wanted) < len(samples):
        source.note("sheets_unread", listed([name for name in samples if name not in wanted]))
    for index, name in enumerate(wanted or samples):
        source.layouts += [FileLayout()] * bool(index)
        source.layout.sheet = name[:_LONGEST_NAME]
        rows = chain(samples[name], sheets[name])
        yield _below(source, f"sheet {source.layout.sheet!r} row", headers[name], rows, samples[name])
