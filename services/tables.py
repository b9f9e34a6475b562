"""Rows as a terminal table, TSV, CSV or JSON Lines. Users' text stays text in each."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Literal

import msgspec
from rich.cells import get_character_cell_size

TableFormat = Literal["table", "tsv", "csv", "jsonl"]
Cells = Sequence[object]

MEDIA_TYPES: dict[TableFormat, str] = {
    "table": "text/plain; charset=utf-8",
    "tsv": "text/tab-separated-values; charset=utf-8",
    "csv": "text/csv; charset=utf-8",
    "jsonl": "application/x-ndjson",
}
LIST_SEPARATOR = " | "
FORMULA = re.compile(r"['\s]*[-=+@＝＋－＠]|[\t\r\n]")
"""A CSV cell that starts like this gets a `'` in front."""

_ROWS_AT_ONCE = 2000
_WIDEST_COLUMN = 40
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")
# Two searches that each start with a fixed byte take a ninth of the time of one for either.
_CONTROLS_IN_JSON = re.compile(rb"\xc2[\x80-\x9f]"), re.compile(rb"\xe2\x80[\xa8\xa9]")
_encoder = msgspec.json.Encoder()


def render(columns: Sequence[str], rows: Iterable[Cells], format: TableFormat) -> Iterator[bytes]:
    """UTF-8 in chunks. A cell is None, a string, a number, or a list or dict of these."""
    remaining = iter(rows)
    chunks = iter(lambda: list(islice(remaining, _ROWS_AT_ONCE)), [])
    if format == "jsonl":
        return (json_lines([dict(zip(columns, row, strict=True)) for row in chunk]) for chunk in chunks)
    if format == "tsv":
        return (_joined("\t".join([harmless(_plain(cell)) for cell in row]) for row in chunk) for chunk in chunks)
    return _csv(columns, chunks) if format == "csv" else map(TerminalTable(columns).render, chunks)


def render_lines(lines: Iterable[str]) -> Iterator[bytes]:
    """Ready-made lines, such as a dictionary's, as UTF-8 in chunks."""
    remaining = iter(lines)
    return iter(lambda: _joined(islice(remaining, _ROWS_AT_ONCE)), b"")


def json_lines(objects: Iterable[object]) -> bytes:
    # JSON allows these controls unescaped, but terminals obey some and `splitlines` breaks at others.
    lines = _encoder.encode_lines(objects)
    for control in _CONTROLS_IN_JSON:
        lines = control.sub(lambda match: b"\\u%04x" % ord(match[0].decode()), lines)
    return lines


def harmless(text: str) -> str:
    """Control characters, line ends and changes of direction spelled out, as in `\\x1b`."""
    return text if text.isprintable() else _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def _joined(lines: Iterable[str]) -> bytes:
    return "\n".join([*lines, ""]).encode(errors="replace")


def _plain(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, list | tuple):
        return LIST_SEPARATOR.join(map(_plain, cell))
    if isinstance(cell, dict):
        return LIST_SEPARATOR.join(f"{name}: {value}" for name, value in cell.items())
    return "" if cell is None else str(cell)


def _csv(columns: Sequence[str], chunks: Iterable[list[Cells]]) -> Iterator[bytes]:
    # Without the mark, Excel reads the file in the machine's own encoding.
    names = (name if name.isidentifier() else '"{}"'.format(str(_inert(name)).replace('"', '""')) for name in columns)
    yield ("\ufeff" + ",".join(names) + "\r\n").encode(errors="replace")
    for chunk in chunks:
        buffer = io.StringIO()
        # With every text quoted, a spreadsheet that splits at ';' cannot start a cell in the middle of one.
        csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC).writerows([map(_inert, row) for row in chunk])
        yield buffer.getvalue().encode(errors="replace")


def _inert(cell: object) -> object:
    if isinstance(cell, int | float):
        return cell
    text = harmless(_plain(cell))
    return "'" + text if FORMULA.match(text) else text


class TerminalTable:
    """The first rows set the widths, so that any number can follow."""

    def __init__(self, columns: Sequence[str]) -> None:
        self._columns = columns
        self._widths: list[int] = []
        self._numeric: list[bool] = []

    def render(self, rows: Sequence[Cells]) -> bytes:
        cells = [[f"{cell:.2f}" if type(cell) is float else harmless(_plain(cell)) for cell in row] for row in rows]
        if rows and not self._widths:
            cells.insert(0, list(map(harmless, self._columns)))
            self._widths = [min(max(map(_width, column)), _WIDEST_COLUMN) for column in zip(*cells, strict=True)]
            self._widths[-1] *= isinstance(rows[0][-1], int | float)
            self._numeric = [isinstance(cell, int | float) for cell in rows[0]]
        return _joined("  ".join(map(_padded, row, self._widths, self._numeric)).rstrip() for row in cells)


def _padded(text: str, width: int, to_the_right: bool) -> str:
    padding = " " * (width and width - _width(text))
    return padding + text if to_the_right else text + padding


def _width(text: str) -> int:
    # rich's `cell_len` slows `tag` measurably, and its `Table` is a hundred times slower than this and holds all rows.
    return len(text) if text.isascii() else sum(map(get_character_cell_size, text))
