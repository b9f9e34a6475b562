"""Users' dictionaries, in any form, as entries."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from operator import itemgetter
from typing import Any, Literal, NamedTuple, get_args

from msgspec.structs import replace

from shengci.core.columns import SURE_TERM_NAMES, TERM_NAMES, Column, Role, is_missing, named, plain_name
from shengci.lexicon.formats import CELL_BREAK, FORMATS, LAC_MARK, ImportFormat, LineFormat
from shengci.lexicon.tags import is_known, type_of_tag
from shengci.lexicon.terms import Entry, State
from shengci.services.files import documents, grids, roles, texts, word_lists
from shengci.services.files.cells import NumberedRow, by_place
from shengci.services.files.layout import FileLayout
from shengci.services.files.row_states import OFF_WORDS, is_off
from shengci.services.files.source import UNDECODED, BadRow, InputFile
from shengci.services.files.word_lists import LONGEST_ENTRY, holds_aliases, is_column_name, settle_format, why_not_words
from shengci.services.records.decoder import UnreadableError, parse_json
from shengci.services.records.fields import NO_FIELD
from shengci.services.records.record import listed
from shengci.services.tables import FORMULA, LIST_SEPARATOR

MAX_DICTIONARY_BYTES = 100 * 10**6

_SHORT_LINE = 40
_ROWS_SAMPLED = 40
_GAPS = "\t" + CELL_BREAK
_CELL_GAP = re.compile(rf"[\s,，;{CELL_BREAK}]+")
_NUMBER = re.compile(r"[\d.]*")
_STATES: dict[str, State] = {state: state for state in get_args(State)}
_ROW_NUMBER = re.compile(rf"\d+(?:[\t,、{CELL_BREAK}]|[.)] |\.(?=[^\x00-\x7f]))\s*(?=\S)(?![\d.]+$)")
_ROLES: tuple[Role, ...] = ("term", "type", "state")
_WORDED = ("names", "labels", "codes")
_KIND_OF_WORD = re.compile("[词詞][语汇典条]?$|.[语名称]$|大全$")
_COMMA = re.compile("[,，;]")
_LONG_RUN = re.compile(r"\s{3,}|(?<=\d{65})\d+")
_THOUSANDS = re.compile(r"(?<=\d)[,\s](?=\d{3}\b)")
_COMMENT = re.compile(r"#(?:[\s#@]|[^\x00-\x7f]|$)|//")
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')
_NO_WORD = re.compile(r"[!-/:-@\[-`{-~\s]+$|.*(?:\ufffd|锟斤拷)")
_RIME = re.compile(r"# Rime |(?:#.*\n|\s*\n)*+(?:---\s*\n|(?:name|version): )")
_RIME_COLUMNS = re.compile(r"^columns:((?:[\s\[,-]*(?:text|code|weight|stem|#.*))+)", re.MULTILINE)

Line = tuple[int, str]
Columns = Mapping[Role, str | None]
"""What the user has set for the term, the type and the state."""


SkipCode = Literal[
    "comment", "heading", "total", "no_term", "signs", "long", "format", "off", "candidate", "rejected", "term", "type"
]
_REASONS = {"comment": "a comment", "heading": "a heading", "total": "a total or a closing note", "no_term": "no term"}
_REASONS |= {"signs": "only signs, or characters lost to a wrong encoding", "long": "too long", "off": "switched off: "}


class SkippedLine(NamedTuple):
    number: int
    text: str
    reason: str
    code: SkipCode = "format"
    """The reason, for the page to word."""


@dataclass
class Dictionary:
    """What was read of a file, or of one sheet."""

    name: str
    format: str
    unit: str = "line"
    """What goes before a number in a message."""
    entries: list[Entry] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)
    """The line of each entry."""
    skipped: list[SkippedLine] = field(default_factory=list)
    has_aliases: bool = False
    """Whether it also says which words mean the same, as a synonym file does."""
    layout: FileLayout = field(default_factory=FileLayout)

    def add(self, number: int, entry: Entry) -> None:
        self.entries.append(entry)
        self.numbers.append(number)

    def skip(self, number: int, text: str, code: SkipCode, detail: str = "") -> None:
        self.skipped.append(SkippedLine(number, text.replace(CELL_BREAK, ","), _REASONS.get(code, "") + detail, code))


def read(source: InputFile, format: ImportFormat | None, columns: Columns) -> list[Dictionary]:
    """A format or a column that is named is believed. Otherwise a file that is no dictionary is refused."""
    parts = _parts(source, format, columns)
    for found, layout in zip(parts, source.layouts, strict=False):
        word_lists.refuse_garbled(source, [entry.text for entry in found.entries])
        found.layout, layout.texts = layout, len(found.entries)
        layout.rows = layout.rows or grids.shown_rows([entry.text] for entry in found.entries)
    return parts


def check_file(source: InputFile) -> None:
    source.limit_size(MAX_DICTIONARY_BYTES)
    if documents.is_page(source):
        raise source.error("web_page")


def _parts(source: InputFile, format: ImportFormat | None, columns: Columns) -> list[Dictionary]:
    check_file(source)
    if format in ("csv", "tsv"):
        source.suffix = f".{format}"
    elif format and format != "jsonl":
        tables = grids.tables(source, None) if format != "synonyms" or source.is_binary_table else None
        if tables is None:
            return [_of_lines(source, "line", numbered_lines(source), format, columns)]
        return [_of_lines(source, table.unit, _joined(source, table), format, columns) for table in tables]
    if values := numbered_values(source, is_json=format == "jsonl"):
        return [_of_values(source, *values, columns)]
    if _RIME.match(source.head) or source.suffix == ".yaml":
        return [_of_lines(source, "line", numbered_lines(source), "rime", columns)]
    if _of_our_tsv(source.head.partition("\n")[0]):
        return [_of_tsv_export(source)]
    tables = grids.tables(
        source, grids.finder(_term_columns, columns["term"]), is_table=grids.is_numbered(columns["term"])
    )
    if tables is None and grids.width_by_tabs(source) > 1:
        source.suffix = ".tsv"
        return [_of_lines(source, "line", _joined(source, grids.tab_separated(source)), None, columns)]
    if tables is None:
        return [_of_lines(source, "line", numbered_lines(source), None, columns)]
    return [_of_table(source, table, columns) for table in tables]


def numbered_lines(source: InputFile) -> list[Line]:
    """A line that cannot be decoded is a fault of the whole file, since the others are then in doubt too."""
    return [(number, text) for number, line in enumerate(source.sound_lines(), 1) if (text := line.strip())]


def checked_rows(source: InputFile, table: grids.Table) -> Iterator[NumberedRow]:
    for row in table.rows:
        if isinstance(row, BadRow):
            raise source.refusal(f"{row.position}: {row.reason}", code=row.code, values=row.values)
        yield row


def _joined(source: InputFile, table: grids.Table) -> list[Line]:
    """The rows of a table with no header as lines, from their first column of words on, without dates and links."""
    columns = table.columns()
    margin = next((at for at, each in enumerate(columns) if each.has_words or each.holds == "codes"), 0)
    idle = {at for at, each in enumerate(columns) if at > margin and each.holds in ("dates", "links")}
    roles.show(source, columns, {"term": [columns[margin].name]})
    rows = [
        (number, [cell for at, cell in enumerate(cells) if at >= margin and at not in idle] or cells)
        for number, cells in checked_rows(source, table)
    ]
    # Formats that end a word at CELL_BREAK end it at a comma too.
    gap = "\t" if source.suffix == ".tsv" or any(_COMMA.search(cells[0]) for _, cells in rows) else CELL_BREAK
    lines = (
        (number, gap.join([word, *(_THOUSANDS.sub("", cell) for cell in others if not is_missing(cell))]))
        for number, (word, *others) in rows
    )
    return [line for line in lines if line[1]]


def _of_lines(
    source: InputFile, unit: str, lines: list[Line], named_format: LineFormat | None, columns: Columns
) -> Dictionary:
    found, is_declared = Dictionary(source.name, "", unit), bool(named_format)
    if named_format == "rime":
        lines = _rime_body(source, lines)
    elif not named_format:
        lines, is_declared = _without_trimmings(source, lines, found, columns)
    comment, trimmed = FORMATS[named_format or "words"].comment, len(found.skipped)
    lines = [(number, _compacted(text)) for number, text in lines if not text.startswith(comment)]
    found.format, dialect = settle_format([text for _, text in lines if text[0] not in _GAPS], named_format)
    found.has_aliases = found.format == "synonyms" or any("=>" in text for _, text in lines)
    for number, text in lines:
        if text.isalnum():
            found.add(number, Entry(text))
        elif text == LAC_MARK and found.format == "lac":
            continue
        elif text[0] in _GAPS:
            found.skip(number, text[1:], "no_term")
        elif not named_format and _NO_WORD.match(text):
            found.skip(number, text, "signs")
        elif len(text) > LONGEST_ENTRY:
            found.skip(number, text, "long")
        elif entries := dialect.read(text):
            for entry in entries:
                kind = entry.type and type_of_tag(entry.type)
                found.add(number, replace(entry, text=entry.text.strip(), type=kind, typed_by_person=bool(kind)))
        else:
            found.skip(number, text, "format", f"not in the file's format, {found.format}")
    if len(found.skipped) - trimmed > max(len(lines) / 2, 1) or (lines and not found.entries):
        number, text, reason, _ = found.skipped[-1]
        raise source.error("format_mixed", number, text[:30], reason)
    if not named_format and word_lists.has_pinyin_for_types(found.entries):
        source.note("format_pinyin")
        found.entries = [replace(entry, type=None, typed_by_person=False) for entry in found.entries]
    if not is_declared:
        _refuse_texts(source, found)
    if not named_format and found.format in ("words", "synonyms"):
        _doubt_first_row(source, found)
    # With no header, it is the format that says what the later columns are.
    later = [each for each in source.layout.columns if not each.role and each.holds in _WORDED]
    if found.format == "synonyms" or any(entry.type for entry in found.entries):
        for column in later if found.format == "synonyms" else later[:1]:
            column.role = "term" if found.format == "synonyms" else "type"
    return found


def _doubt_first_row(source: InputFile, found: Dictionary) -> None:
    """Above words alone, a header reads like any other row. Most tables have one, and few lists do."""
    first, *others = [entry.text for entry in found.entries[:_ROWS_SAMPLED]] or [""]
    is_apart = any(shape(first) and not any(map(shape, others)) for shape in (str.isascii, _KIND_OF_WORD.search))
    if others and not source.layout.has_header and (is_apart or source.layout.format == "table"):
        source.note("field_first_row", first[:40])


def _compacted(line: str) -> str:
    """Without long runs of blanks or digits, which mean nothing and make the patterns slow."""
    if not _SHORT_LINE < len(line) <= LONGEST_ENTRY:
        return line
    return _LONG_RUN.sub(lambda run: "\t" if "\t" in run[0] else "  " * run[0].isspace(), line)


def _without_trimmings(
    source: InputFile, lines: list[Line], found: Dictionary, columns: Columns
) -> tuple[list[Line], bool]:
    """Without comments, a heading, row numbers and a spreadsheet's quotes. Also whether the heading says `term`."""
    kept = []
    for number, text in lines:
        if text.startswith('"') and (quoted := _QUOTED.fullmatch(text)):
            text = quoted[1].replace('""', '"')
        if not text.startswith(("#", "/")) or not _COMMENT.match(text):
            kept.append((number, text))
        elif text[1:2].isalpha():
            found.skip(number, text, "comment")
    while len(kept) > 2 and grids.is_footer(re.split(f"[{_GAPS}]", kept[-1][1])):
        found.skip(*kept.pop(), "total")
    names, *below = [_CELL_GAP.split(text[:LONGEST_ENTRY]) for _, text in kept[:_ROWS_SAMPLED]] or [[]]
    column = columns["term"]
    if is_heading := _is_heading(names, below, column):
        found.skip(*kept.pop(0), "heading")
        source.layout.has_header = True
        source.layout.rows = grids.shown_rows(below)
        own = roles.for_terms(source, grids.columns_of(names, below), columns) if len(names) > 1 else {}
        if at := names.index(own.get("term", names[0])):
            kept = [(number, cells[at]) for number, text in kept if len(cells := _CELL_GAP.split(text)) > at]
    elif column:
        raise source.error("field_absent", column[:80], listed(names))
    if columns["state"] != NO_FIELD:
        _refuse_states(source, kept)
    if len(kept) > 1 and all(_ROW_NUMBER.match(text) for _, text in kept):
        kept = [(number, _ROW_NUMBER.sub("", text, 1)) for number, text in kept]
    return kept, is_heading and len(names) == 1 and _is_sure(names[0], column)


def _is_heading(names: list[str], below: list[list[str]], column: str | None) -> bool:
    """In a list, a first word may be followed by its tag or by the rest of its name, and that makes no header."""

    def find_column(cells: Sequence[str]) -> list[str]:
        later = [name for name in cells[1:] if is_column_name(name) and not (is_known(name) or _term_columns([name]))]
        return _term_columns(cells, column) if column else [*filter(is_column_name, cells[:1]), *later]

    if len(names) < 2 or 2 * sum(len(row) > 1 for row in below) <= len(below):
        return len(names) == 1 and bool(find_column(names))
    is_tagged = any(map(is_known, names[1:])) and not is_column_name(names[0])
    could_head = not is_tagged and all(
        is_column_name(name) or name == column or not name.isascii() for name in names[1:]
    )
    return could_head and grids.is_header(names, below, find_column)


def _refuse_states(source: InputFile, lines: list[Line]) -> None:
    whole = "\n".join(map(itemgetter(1), lines))
    for word in filter(whole.__contains__, OFF_WORDS):
        for number, text in lines:
            if word in text and {word, f"已{word}"} & set(_CELL_GAP.split(text.partition(" # ")[0])[1:]):
                raise source.error("state_unheaded", number, word)


def _is_left_out(source: InputFile, found: Dictionary, number: int, term: str, column: str, state: str) -> bool:
    """A row that is switched off is no rejection: the word may be sound, and only out of use."""
    if (off := is_off(column, state)) is None:
        raise source.error("state_unclear", number, state[:40], column)
    if off:
        found.skip(number, term, "off", f"{column} is {state}")
    return off


def _rime_body(source: InputFile, lines: list[Line]) -> list[Line]:
    """The lines below the YAML header, if there is one, cut to the column that it calls `text`."""
    texts = [text for _, text in lines]
    if "..." not in texts:
        if source.suffix == ".yaml" or "---" in texts:
            raise source.error("rime_header")
        return lines
    end = texts.index("...")
    listing = _RIME_COLUMNS.search("\n".join(texts[:end]))
    columns = re.findall("[a-z]+", re.sub("#.*", "", listing[1])) if listing else []
    place = columns.index("text") if "text" in columns else 0
    body = [(number, text.split("\t")) for number, text in lines[end + 1 :] if not text.startswith("#")]
    if not body:
        raise source.error("rime_empty")
    return [(number, cells[place].strip()) for number, cells in body if len(cells) > place]


def _refuse_texts(source: InputFile, found: Dictionary) -> None:
    if cause := why_not_words([entry.text for entry in found.entries], found.format):
        raise source.error(*cause)


def _term_columns(names: Sequence[str], column: str | None = None) -> list[str]:
    return named(names, [plain_name(column)] if column else TERM_NAMES.split())


def _is_sure(name: str, column: str | None) -> bool:
    """A column called `name` or `text` may hold whole titles."""
    return bool(column or named([name], SURE_TERM_NAMES.split()))


def numbered_values(source: InputFile, *, is_json: bool = False) -> tuple[str, list[tuple[int, Any]]] | None:
    """A JSON file's items or lines, after the word for one. None for a file of another kind."""
    if documents.is_json_document(source):
        return "item", list(enumerate(documents.json_values(source), 1))
    if not (is_json or source.head.lstrip().startswith('{"')):
        return None
    values = []
    for number, line in numbered_lines(source):
        try:
            values.append((number, parse_json(line)))
        except UnreadableError as error:
            raise source.refusal(f"line {number}: {error}", code="row_json", values=(number,)) from None
    return "line", values


def _of_values(source: InputFile, unit: str, values: list[tuple[int, Any]], columns: Columns) -> Dictionary:
    """Objects that have the same fields are judged together, as a table's rows."""
    found, is_sure = Dictionary(source.name, "JSON", unit), False
    source.layout.format, source.layout.has_header = "json", True
    alike: dict[tuple[str, ...], list[dict[str, Any]]] = {}
    rows = [value if isinstance(value, dict) else {columns["term"] or "name": value} for _, value in values]
    for row in rows:
        alike.setdefault(tuple(row), []).append(row)
    chosen = {}
    for keys, some in reversed(alike.items()):
        names, cells = texts.as_table(some[: grids.ROWS_SAMPLED], depth=0)
        source.layout.rows = grids.shown_rows(cells)
        chosen[keys] = roles.for_terms(source, grids.columns_of(names, cells), columns)
    for (number, value), row in zip(values, rows, strict=True):
        own = chosen[tuple(row)]
        term, kind, state = (row.get(own.get(role, "")) for role in _ROLES)
        spellings = row.get("spellings")
        words = [term, kind or "", *(spellings if isinstance(spellings, list) else [spellings or ""])]
        if not all(isinstance(text, str) and (text.isprintable() or not UNDECODED.search(text)) for text in words):
            raise source.error("term_missing", number)
        is_sure = is_sure or (value is row and _is_sure(own["term"], columns["term"]))
        if (term := str(term).strip()) and not (
            state is not None and _is_left_out(source, found, number, term, own["state"], str(state))
        ):
            found.add(number, _entry(term, kind, str(state), spellings))
    found.has_aliases = any(holds_aliases(name) for keys in alike for name in keys)
    if not is_sure:
        _refuse_texts(source, found)
    return found


def _of_table(source: InputFile, table: grids.Table, columns: Columns) -> Dictionary:
    if not table.header and not grids.is_numbered(columns["term"]):
        lines = _joined(source, table)
        if not columns["term"] and any(map(_may_have_a_name, table.columns()[1:])):
            raise source.error("field_header", listed(table.sample[0]))
        found = _of_lines(source, table.unit, lines, None, columns)
        found.format = f"a table with no header ({found.format})"
        return found
    names, own = table.names, roles.for_terms(source, table.columns(), columns)
    found = Dictionary(source.name, f"a table with its terms under {own['term']!r}", table.unit)
    found.has_aliases = any(map(holds_aliases, names))
    wanted = own["term"], own.get("type"), own.get("state"), "spellings"
    pick = itemgetter(*(names.index(name) if name in names else -1 for name in wanted))
    for number, cells in checked_rows(source, table):
        term, kind, state, spellings = pick(by_place(cells))
        if len(cells) > len(names):
            message = f"{table.unit} {number} has more cells than the header; quote a term with a delimiter"
            raise source.refusal(message, code="row_cells", values=(number, len(cells), len(names)))
        # NULL and #N/A are no terms, but 无 may be, and so is anything in our own export.
        if not term or (term.isascii() and is_missing(term) and not spellings):
            found.skip(number, ",".join(cells), "no_term")
        elif not spellings and grids.is_footer(cells):
            found.skip(number, ",".join(cells), "total")
        elif cells != table.header and not (state and _is_left_out(source, found, number, term, own["state"], state)):
            found.add(number, _entry(_unguarded(term), _unguarded(kind), state, _unguarded(spellings)))
    if not _is_sure(own["term"], columns["term"]):
        _refuse_texts(source, found)
    _doubt_first_row(source, found)
    return found


def _may_have_a_name(column: Column) -> bool:
    """Its first cell never comes again, though the others do: 所在地 above cities, or else a rare type."""
    first, *others = column.cells or [""]
    is_repetitive = len(others) > 2 and 3 * len(set(others)) <= 2 * len(others) and column.holds != "numbers"
    return is_repetitive and first not in others and not is_known(first)


def _of_our_tsv(line: str) -> Entry | None:
    """Our own TSV has no header and no quotes. It has a term, a type, and a later cell that spells the term again."""
    term, kind, *rest = *line.split("\t"), ""
    if spellings := term and next(
        (cell for cell in rest if (cell + LIST_SEPARATOR).startswith(term + LIST_SEPARATOR)), ""
    ):
        return _entry(term, kind, rest[0], spellings)
    return None


def _of_tsv_export(source: InputFile) -> Dictionary:
    found = Dictionary(source.name, "tsv")
    for number, line in numbered_lines(source):
        if entry := _of_our_tsv(line):
            found.add(number, entry)
        else:
            found.skip(number, line, "format", "not a row of shengci's TSV")
    return found


def _unguarded(cell: str) -> str:
    """Our own CSV guards what a spreadsheet would take for a formula."""
    return cell[1:] if cell[:1] == "'" and FORMULA.match(cell, 1) else cell


def _entry(term: str, kind: str | None, state: str, spellings: str | list[str] | None) -> Entry:
    # Only our own exports have spellings, and their types come back as they left.
    kind = (kind if spellings else kind and _plain_type(kind)) or None
    if isinstance(spellings, str):
        spellings = [] if LIST_SEPARATOR in term else spellings.split(LIST_SEPARATOR)
    return Entry(term, _STATES.get(state.lower(), "active"), kind, bool(kind), tuple(filter(None, spellings or ())))


@lru_cache(256)
def _plain_type(kind: str) -> str | None:
    """`Brand` and `brand.` are one type. A number in its place is a count."""
    plain = re.sub(r"[^\w.-]+", "_", unicodedata.normalize("NFKC", kind).strip().rstrip(".。").lower()).strip("_-")
    return None if _NUMBER.fullmatch(plain) or is_missing(kind) else type_of_tag(plain)
