"""Users' dictionaries, in any form, as entries."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple, get_args

from msgspec.structs import replace

from shengci.core.columns import SURE_TERM_NAMES, TERM_NAMES, TYPE_NAMES, named, plain_name
from shengci.lexicon.formats import CELL_BREAK, FORMATS, LAC_MARK, ImportFormat, LineFormat
from shengci.lexicon.tags import is_known, type_of_tag
from shengci.lexicon.terms import Entry, State
from shengci.services.files import documents, grids, word_lists
from shengci.services.files.cells import NumberedRow, by_place
from shengci.services.files.row_states import OFF_WORDS, STATE_NAMES, is_off
from shengci.services.files.source import UNDECODED, BadRow, InputFile
from shengci.services.files.word_lists import LONGEST_ENTRY, holds_aliases, is_column_name, settle_format, why_not_words
from shengci.services.records.decoder import UnreadableError, is_missing, listed, parse_json
from shengci.services.records.fields import is_usual_name
from shengci.services.tables import FORMULA, LIST_SEPARATOR

MAX_DICTIONARY_BYTES = 100 * 10**6

_OTHER_COLUMNS = (TYPE_NAMES, STATE_NAMES, "spellings")
_SHORT_LINE = 40
_ROWS_SAMPLED = 40
_GAPS = "\t" + CELL_BREAK
_CELL_GAP = re.compile(rf"[\s,，;{CELL_BREAK}]+")
_NUMBER = re.compile(r"[\d.]*")
_STATES: dict[str, State] = {state: state for state in get_args(State)}
_ROW_NUMBER = re.compile(rf"\d+(?:[\t,、{CELL_BREAK}]|[.)] |\.(?=[^\x00-\x7f]))\s*(?=\S)(?![\d.]+$)")
_COMMA = re.compile("[,，;]")
_LONG_RUN = re.compile(r"\s{3,}|(?<=\d{65})\d+")
_THOUSANDS = re.compile(r"(?<=\d)[,\s](?=\d{3}\b)")
_COMMENT = re.compile(r"#(?:[\s#@]|[^\x00-\x7f]|$)|//")
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')
_NO_WORD = re.compile(r"[!-/:-@\[-`{-~\s]+$|.*(?:\ufffd|锟斤拷)")
_RIME = re.compile(r"# Rime |(?:#.*\n|\s*\n)*+(?:---\s*\n|(?:name|version): )")
_RIME_COLUMNS = re.compile(r"^columns:((?:[\s\[,-]*(?:text|code|weight|stem|#.*))+)", re.MULTILINE)

Line = tuple[int, str]


class SkippedLine(NamedTuple):
    number: int
    text: str
    reason: str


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

    def add(self, number: int, entry: Entry) -> None:
        self.entries.append(entry)
        self.numbers.append(number)


def read(source: InputFile, format: ImportFormat | None = None, column: str | None = None) -> list[Dictionary]:
    """A format or a column that is named is believed. Otherwise a file that is no dictionary is refused."""
    parts = _parts(source, format, column)
    for found in parts:
        if garbled := word_lists.garbled_words(found.entries):
            raise source.error(
                f"words such as {garbled[0][:30]!r} are UTF-8 that was once read in a wrong encoding; "
                "use the original file"
            )
    return parts


def check_file(source: InputFile) -> None:
    source.limit_size(MAX_DICTIONARY_BYTES, "the most for a dictionary; split it")
    if documents.is_page(source):
        raise source.error("this is a web page, not a dictionary; download the file itself", code="web_page")


def _parts(source: InputFile, format: ImportFormat | None, column: str | None) -> list[Dictionary]:
    check_file(source)
    if format in ("csv", "tsv"):
        source.suffix = f".{format}"
    elif format and format != "jsonl":
        tables = grids.tables(source, None) if format != "synonyms" or source.is_binary_table else None
        parts = (
            [(table.unit, _joined(source, table)) for table in tables] if tables else [("line", numbered_lines(source))]
        )
        return [_of_lines(source, unit, lines, format) for unit, lines in parts]
    if documents.is_json_document(source):
        return [_of_values(source, "item", enumerate(documents.json_values(source), 1), column)]
    if format == "jsonl" or source.head.lstrip().startswith('{"'):
        return [_of_values(source, "line", json_lines_of(source), column)]
    if _RIME.match(source.head) or source.suffix == ".yaml":
        return [_of_lines(source, "line", numbered_lines(source), "rime")]
    if _of_our_tsv(source.head.partition("\n")[0]):
        return [_of_tsv_export(source)]
    tables = grids.tables(source, grids.finder(_term_columns, column), is_table=(column or "").isdecimal())
    if tables is None and (table := grids.tab_separated(source)):
        source.suffix = ".tsv"
        return [_of_lines(source, "line", _joined(source, table), None, column)]
    if tables is None:
        return [_of_lines(source, "line", numbered_lines(source), None, column)]
    return [_of_table(source, table, column) for table in tables]


def numbered_lines(source: InputFile) -> list[Line]:
    """A line that cannot be decoded is a fault of the whole file, since the others are then in doubt too."""
    return [(number, text) for number, line in enumerate(source.sound_lines(), 1) if (text := line.strip())]


def checked_rows(source: InputFile, table: grids.Table) -> Iterator[NumberedRow]:
    for row in table.rows:
        if isinstance(row, BadRow):
            raise source.error(f"{row.position}: {row.reason}")
        yield row


def _joined(source: InputFile, table: grids.Table) -> list[Line]:
    """The rows of a table with no header, as lines."""
    margin = next((place for place, cells in enumerate(zip(*table.sample, strict=True)) if any(cells)), 0)
    rows = [(number, cells[margin:] or cells) for number, cells in checked_rows(source, table)]
    # Formats that end a word at CELL_BREAK end it at a comma too.
    gap = "\t" if source.suffix == ".tsv" or any(_COMMA.search(cells[0]) for _, cells in rows) else CELL_BREAK
    lines = (
        (number, gap.join([word, *(_THOUSANDS.sub("", cell) for cell in others if not is_missing(cell))]))
        for number, (word, *others) in rows
    )
    return [line for line in lines if line[1]]


def _of_lines(
    source: InputFile, unit: str, lines: list[Line], named_format: LineFormat | None, column: str | None = None
) -> Dictionary:
    found, is_declared = Dictionary(source.name, "", unit), bool(named_format)
    if named_format == "rime":
        lines = _rime_body(source, lines)
    elif not named_format:
        lines, is_declared = _without_trimmings(source, lines, found.skipped, column)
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
            found.skipped.append(SkippedLine(number, text[1:].replace(CELL_BREAK, ","), "no term"))
        elif not named_format and _NO_WORD.match(text):
            found.skipped.append(SkippedLine(number, text, "only signs, or characters lost to a wrong encoding"))
        elif entries := len(text) <= LONGEST_ENTRY and dialect.read(text):
            for entry in entries:
                kind = entry.type and type_of_tag(entry.type)
                found.add(number, replace(entry, text=entry.text.strip(), type=kind, typed_by_person=bool(kind)))
        else:
            reason = "too long" if len(text) > LONGEST_ENTRY else f"not in the file's format, {found.format}"
            found.skipped.append(SkippedLine(number, text.replace(CELL_BREAK, ","), reason))
    if len(found.skipped) - trimmed > max(len(lines) / 2, 1) or (lines and not found.entries):
        number, text, reason = found.skipped[-1]
        raise source.error(f"most lines hold no term, such as {unit} {number}, {text[:30]!r}: {reason}; check the file")
    if not named_format and word_lists.has_pinyin_for_types(found.entries):
        source.note("what follows the words reads as pinyin, so it is no type; `--format` would keep it")
        found.entries = [replace(entry, type=None, typed_by_person=False) for entry in found.entries]
    if not is_declared:
        _refuse_texts(source, found)
    return found


def _compacted(line: str) -> str:
    """Without long runs of blanks or digits, which mean nothing and make the patterns slow."""
    if not _SHORT_LINE < len(line) <= LONGEST_ENTRY:
        return line
    return _LONG_RUN.sub(lambda run: "\t" if "\t" in run[0] else "  " * run[0].isspace(), line)


def _without_trimmings(
    source: InputFile, lines: list[Line], skipped: list[SkippedLine], column: str | None
) -> tuple[list[Line], bool]:
    """Without comments, a heading, row numbers and a spreadsheet's quotes. Also whether the heading says `term`."""
    kept = []
    for number, text in lines:
        if text.startswith('"') and (quoted := _QUOTED.fullmatch(text)):
            text = quoted[1].replace('""', '"')
        if not text.startswith(("#", "/")) or not _COMMENT.match(text):
            kept.append((number, text))
        elif text[1:2].isalpha():
            skipped.append(SkippedLine(number, text, "a comment"))
    names, *below = [_CELL_GAP.split(text[:LONGEST_ENTRY]) for _, text in kept[:_ROWS_SAMPLED]] or [[]]
    is_heading = bool(_term_columns(names[:1], column)) and all(map(is_usual_name, names[1:3]))
    if below and (not column or _term_columns(names[:1], column)):
        is_heading = is_heading or _heads_words(names, below)
    if is_heading:
        skipped.append(SkippedLine(*kept.pop(0), "a heading"))
    elif column or sum(map(is_usual_name, names)) > max(len(names) / 2, 1) or _heads_columns(names, below):
        raise _no_term_column(source, names, column)
    _refuse_states(source, kept)
    if len(kept) > 2 and grids.is_total(re.split(f"[{_GAPS}]", kept[-1][1])):
        skipped.append(SkippedLine(*kept.pop(), "a total"))
    if len(kept) > 1 and all(_ROW_NUMBER.match(text) for _, text in kept):
        kept = [(number, _ROW_NUMBER.sub("", text, 1)) for number, text in kept]
    return kept, is_heading and len(names) == 1 and _is_sure(names[0], column)


def _heads_words(names: list[str], below: list[list[str]]) -> bool:
    """A column's name alone, or names above words and their counts."""
    if len(names) == 1:
        return is_column_name(names[0])
    has_counts = all(len(row) == len(names) and all(map(_NUMBER.fullmatch, row[1:])) for row in below)
    is_chinese = len(below) > 1 and all(name.isalpha() and not name.isascii() for name in names)
    return has_counts and all(is_usual_name(name) or (is_chinese and not is_known(name)) for name in names[1:])


def _heads_columns(names: list[str], below: list[list[str]]) -> bool:
    """Whether a row names several columns of words. A later cell that is a tag, or any that comes again, is a type."""
    if len(names) < 2 or 2 * sum(len(row) > 1 for row in below) <= len(below):
        return False
    first, *others = names
    if any(name in row for row in below if row != names for name in names) or not all(
        is_column_name(name) or not (name.isascii() or is_known(name)) for name in others
    ):
        return False
    return is_column_name(first) or any(
        is_column_name(name) and not (is_known(name) or _term_columns([name])) for name in others
    )


def _refuse_states(source: InputFile, lines: list[Line]) -> None:
    whole = "\n".join(map(itemgetter(1), lines))
    for word in filter(whole.__contains__, OFF_WORDS):
        for number, text in lines:
            if word in text and {word, f"已{word}"} & set(_CELL_GAP.split(text.partition(" # ")[0])[1:]):
                raise source.error(
                    f"line {number} says {word!r}, which may be its state; save the file as CSV with the columns "
                    "`term` and `state`, or name its format with `lexicon import --format`"
                )


def _is_left_out(source: InputFile, found: Dictionary, number: int, term: str, column: str, state: str) -> bool:
    """A row that is switched off is no rejection: the word may be sound, and only out of use."""
    if (off := is_off(column, state)) is None:
        raise source.error(
            f"{found.unit} {number} has 0 under {column!r}, which may mean on or off; "
            "call that column `enabled` or `disabled`"
        )
    if off:
        found.skipped.append(SkippedLine(number, term, f"switched off: {column} is {state}"))
    return off


def _rime_body(source: InputFile, lines: list[Line]) -> list[Line]:
    """The lines below the YAML header, if there is one, cut to the column that it calls `text`."""
    texts = [text for _, text in lines]
    if "..." not in texts:
        if source.suffix == ".yaml" or "---" in texts:
            raise source.error("this is YAML, but no line `...` ends its header as in a Rime dictionary; give a list")
        return lines
    end = texts.index("...")
    listing = _RIME_COLUMNS.search("\n".join(texts[:end]))
    columns = re.findall("[a-z]+", re.sub("#.*", "", listing[1])) if listing else []
    place = columns.index("text") if "text" in columns else 0
    body = [(number, text.split("\t")) for number, text in lines[end + 1 :] if not text.startswith("#")]
    if not body:
        raise source.error("this Rime file has no words of its own; import the tables that it lists")
    return [(number, cells[place].strip()) for number, cells in body if len(cells) > place]


def _refuse_texts(source: InputFile, found: Dictionary) -> None:
    if cause := why_not_words([entry.text for entry in found.entries], found.format):
        raise source.error(
            f"this is no dictionary: {cause}. If it is one, head its words with `term`, or name its format with "
            "`lexicon import --format`"
        )


def _term_columns(names: Sequence[str], column: str | None = None) -> list[str]:
    return named(names, [plain_name(column)] if column else TERM_NAMES.split())


def _is_sure(name: str, column: str | None) -> bool:
    """A column called `name` or `text` may hold whole titles."""
    return bool(column or named([name], SURE_TERM_NAMES.split()))


def _no_term_column(source: InputFile, names: Sequence[str], column: str | None) -> Exception:
    wanted = f"column {column!r}" if column else "term column"
    other = "; `shengci alias import` reads its aliases" * any(map(holds_aliases, names))
    return source.error(
        f"there is no {wanted} among {listed(names)}; call it `term`, or use `lexicon import --field`{other}"
    )


@lru_cache(64)
def _columns(names: tuple[str, ...], column: str | None) -> tuple[int, ...]:
    """Where the term, type, state and spellings are; -1 for one that is absent."""
    term = _term_columns(names, column)
    others = (named([name for name in names if name not in term[:1]], usual.split()) for usual in _OTHER_COLUMNS)
    return tuple(next(map(names.index, found), -1) for found in (term, *others))


def json_lines_of(source: InputFile) -> Iterator[tuple[int, Any]]:
    for number, line in numbered_lines(source):
        try:
            yield number, parse_json(line)
        except UnreadableError as error:
            raise source.error(f"line {number}: {error}") from None


def _of_values(source: InputFile, unit: str, values: Iterable[tuple[int, Any]], column: str | None) -> Dictionary:
    found, names = Dictionary(source.name, "JSON", unit), tuple[str, ...]()
    for number, value in values:
        row = value if isinstance(value, dict) else {column or "word": value}
        places = _columns(names := tuple(row), column)
        term, kind, state, spellings = itemgetter(*places)([*row.values(), None])
        if not isinstance(term, str):
            raise source.error(f"{unit} {number} has no term among {listed(names)}; call its field `term`")
        texts = [term, kind or "", *(spellings if isinstance(spellings, list) else [spellings or ""])]
        if not all(isinstance(text, str) and (text.isprintable() or not UNDECODED.search(text)) for text in texts):
            raise source.error(f"{unit} {number} has a term, type or spelling that is not text; mend it")
        if state is not None and _is_left_out(source, found, number, term, names[places[2]], str(state)):
            continue
        if term := term.strip():
            found.add(number, _entry(term, kind, str(state), spellings))
    found.has_aliases = any(map(holds_aliases, names))
    if names and not (isinstance(value, dict) and _is_sure(names[places[0]], column)):
        _refuse_texts(source, found)
    return found


def _of_table(source: InputFile, table: grids.Table, column: str | None) -> Dictionary:
    if not table.header and not (column or "").isdecimal():
        found = _of_lines(source, table.unit, _joined(source, table), None, column)
        found.format = f"a table with no header ({found.format})"
        return found
    names, column = table.names, table.column(column)
    places = _columns(tuple(names), column)
    if places[0] < 0:
        raise _no_term_column(source, names, column)
    found = Dictionary(source.name, f"a table with its terms under {names[places[0]]!r}", table.unit)
    found.has_aliases = any(map(holds_aliases, names))
    pick, state_name = itemgetter(*places), names[places[2]]
    for number, cells in checked_rows(source, table):
        term, kind, state, spellings = pick(by_place(cells))
        if len(cells) > len(names):
            raise source.error(f"{table.unit} {number} has more cells than the header; quote a term with a delimiter")
        # NULL and #N/A are no terms, but 无 may be, and so is anything in our own export.
        if not term or (term.isascii() and is_missing(term) and not spellings):
            found.skipped.append(SkippedLine(number, ",".join(cells), "no term"))
        elif not kind and grids.is_total(cells):
            found.skipped.append(SkippedLine(number, ",".join(cells), "a total"))
        elif cells != table.header and not (state and _is_left_out(source, found, number, term, state_name, state)):
            found.add(number, _entry(_unguarded(term), _unguarded(kind), state, _unguarded(spellings)))
    if not _is_sure(names[places[0]], column):
        _refuse_texts(source, found)
    return found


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
            found.skipped.append(SkippedLine(number, line, "not a row of shengci's TSV"))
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
