"""A table's rows, as cells of text. Light to import."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

NumberedRow = tuple[int, list[str]]
"""A line or row number, and cells: stripped, with no empty ones at the end."""


def trimmed(cells: Iterable[str]) -> list[str]:
    kept = list(map(str.strip, cells))
    while kept and not kept[-1]:
        kept.pop()
    return kept


def by_place(cells: list[str]) -> defaultdict[int, str]:
    """Any other place is empty. Padding each short row instead would cost the whole width of the table."""
    return defaultdict(str, enumerate(cells))


def typed_rows(rows: Iterable[Sequence[object]]) -> Iterator[NumberedRow]:
    """Those that are not blank."""
    for number, row in enumerate(rows, 1):
        if row.count("") < len(row) and (cells := trimmed(map(_text, row))):
            yield number, cells


def _text(cell: object) -> str:
    return str(int(cell) if type(cell) is float and cell.is_integer() else cell)
