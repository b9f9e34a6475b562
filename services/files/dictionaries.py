"""Users' dictionaries, in any form, as entries."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, get_args

from shengci.lexicon.formats import parse_dictionary
from shengci.lexicon.terms import Entry, State
from shengci.services.fields import TERM_NAMES, TYPE_NAMES, named
from shengci.services.files import documents, grids
from shengci.services.files.source import UNDECODED, BadRow, Source
from shengci.services.records import UnreadableError, listed, parse_json
from shengci.services.tables import FORMULA, LIST_SEPARATOR

_NUMBER = re.compile(r"[\d.]*")


def entries(source: Source) -> Iterator[Entry]:
    """A row that cannot be read is a fault of the whole file, since half a dictionary is of no use."""
    if documents.is_json_document(source):
        for number, value in enumerate(documents.json_values(source), 1):
            yield from _of_value(source, f"item {number}", value)
    elif source.head.lstrip().startswith('{"'):
        for number, line in enumerate(source.sound_lines(), 1):
            try:
                yield from _of_value(source, f"line {number}", parse_json(line) if line.strip() else "")
            except UnreadableError as error:
                raise source.error(f"line {number}: {error}") from None
    elif (tables := grids.tables(source, _term_columns)) is not None:
        for table in tables:
            yield from _of_table(source, table)
    else:
        yield from parse_dictionary(source.sound_lines())


def _term_columns(names: Sequence[str]) -> list[str]:
    return named(names, TERM_NAMES.split())


@lru_cache(64)
def _columns(names: tuple[str, ...]) -> tuple[str | None, ...]:
    wanted = (TERM_NAMES, TYPE_NAMES, "state", "spellings")
    return tuple(next(iter(named(names, usual.split())), None) for usual in wanted)


def _of_value(source: Source, position: str, value: Any) -> Iterator[Entry]:
    row = value if isinstance(value, dict) else {"term": value}
    term, kind, state, spellings = (name and row[name] for name in _columns(tuple(row)))
    if not isinstance(term, str):
        raise source.error(f"{position} has no term among {listed(list(row))}; call its field `term`")
    spellings = spellings.split(LIST_SEPARATOR) if isinstance(spellings, str) else spellings or []
    texts = [term, kind or "", *spellings] if isinstance(spellings, list) else [spellings]
    if not all(isinstance(text, str) and (text.isprintable() or not UNDECODED.search(text)) for text in texts):
        raise source.error(f"{position} has a term, type or spelling that is not text; mend it")
    if term := term.strip():
        state = state if state in get_args(State) else "active"
        yield Entry(term, state, kind or None, bool(kind), tuple(filter(None, spellings)))


def _of_table(source: Source, table: grids.Table) -> Iterator[Entry]:
    names = table.header or ["term", "type"]
    if not table.header and table.width > 1 and (_NUMBER.fullmatch(table.first_row[0]) or _has_names(table)):
        raise source.error(f"there is no term column among {listed(table.first_row)}; call it `term`")
    for row in table.rows:
        if isinstance(row, BadRow):
            raise source.error(f"{row.position}: {row.reason}")
        number, cells = row
        if cells == table.header:
            continue
        if table.header and len(cells) > len(names):
            raise source.error(f"{table.unit} {number} has more cells than the header; quote a term with a delimiter")
        # Our own CSV guards what a spreadsheet would take for a formula.
        cells = [cell[1:] if cell[:1] == "'" and FORMULA.match(cell, 1) else cell for cell in cells]
        if not table.header and len(cells) > 1 and _NUMBER.fullmatch(cells[1]):
            del cells[1:]
        row_by_name = dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))
        yield from _of_value(source, f"{table.unit} {number}", row_by_name)


def _has_names(table: grids.Table) -> bool:
    return bool(named(table.first_row, [*TYPE_NAMES.split(), "id"]))
