"""Users' dictionaries, in any form, as entries."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any, get_args

from shengci.lexicon.formats import parse_dictionary
from shengci.lexicon.terms import Entry, State
from shengci.services.files import documents, grids
from shengci.services.files.source import UNDECODED, BadRow, InputFile
from shengci.services.records.decoder import UnreadableError, listed, parse_json
from shengci.services.records.fields import TERM_NAMES, TYPE_NAMES, named
from shengci.services.tables import FORMULA, LIST_SEPARATOR

_NUMBER = re.compile(r"[\d.]*")
_STATES: dict[str, State] = {state: state for state in get_args(State)}


def entries(source: InputFile) -> Iterator[Entry]:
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
def _columns(names: tuple[str, ...]) -> tuple[int, ...]:
    """Where the term, type, state and spellings are; -1 for one that is absent."""
    wanted = (TERM_NAMES, TYPE_NAMES, "state", "spellings")
    return tuple(next(map(names.index, named(names, usual.split())), -1) for usual in wanted)


def _of_value(source: InputFile, position: str, value: Any) -> Iterator[Entry]:
    row = value if isinstance(value, dict) else {"term": value}
    term, kind, state, spellings = itemgetter(*_columns(tuple(row)))([*row.values(), None])
    if not isinstance(term, str):
        raise source.error(f"{position} has no term among {listed(list(row))}; call its field `term`")
    texts = [term, kind or "", *(spellings if isinstance(spellings, list) else [spellings or ""])]
    if not all(isinstance(text, str) and (text.isprintable() or not UNDECODED.search(text)) for text in texts):
        raise source.error(f"{position} has a term, type or spelling that is not text; mend it")
    if term := term.strip():
        yield _entry(term, kind, str(state), spellings)


def _of_table(source: InputFile, table: grids.Table) -> Iterator[Entry]:
    names = table.header or ["term", "type"]
    numbered = table.width > 1 and _NUMBER.fullmatch(table.first_row[0])
    if not table.header and (numbered or named(table.first_row, [*TYPE_NAMES.split(), "id"])):
        raise source.error(f"there is no term column among {listed(table.first_row)}; call it `term`")
    pick, blank = itemgetter(*_columns(tuple(names))), [""] * (len(names) + 1)
    for row in table.rows:
        if isinstance(row, BadRow):
            raise source.error(f"{row.position}: {row.reason}")
        number, cells = row
        if table.header and len(cells) > len(names):
            raise source.error(f"{table.unit} {number} has more cells than the header; quote a term with a delimiter")
        term, kind, state, spellings = pick(cells + blank)
        if term and cells != table.header:
            yield _entry(_unguarded(term), _unguarded(kind), state, _unguarded(spellings))


def _unguarded(cell: str) -> str:
    """Our own CSV guards what a spreadsheet would take for a formula."""
    return cell[1:] if cell[:1] == "'" and FORMULA.match(cell, 1) else cell


def _entry(term: str, kind: str | None, state: str, spellings: str | list[str] | None) -> Entry:
    kind = _plain_type(kind) if kind else None
    listing = spellings.split(LIST_SEPARATOR) if isinstance(spellings, str) else spellings or ()
    return Entry(term, _STATES.get(state.lower(), "active"), kind, bool(kind), tuple(filter(None, listing)))


@lru_cache(256)
def _plain_type(kind: str) -> str | None:
    """`Brand` and `brand.` are one type. A number in its place is a count."""
    plain = unicodedata.normalize("NFKC", kind).strip().rstrip(".。").lower()
    return None if _NUMBER.fullmatch(plain) else plain
