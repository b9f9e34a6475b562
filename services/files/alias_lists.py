"""Users' synonym files and brand tables, as rules for aliases."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from shengci.core.columns import is_missing, named, plain_name
from shengci.lexicon.formats import FORMATS
from shengci.lexicon.stated_brands import brand_names
from shengci.services.files import grids, roles, word_lists
from shengci.services.files.dictionaries import SkippedLine, check_file, checked_rows, numbered_lines, numbered_values
from shengci.services.files.row_states import STATE_NAMES, is_off
from shengci.services.files.source import InputFile
from shengci.services.files.word_lists import LONGEST_ENTRY, holds_aliases, holds_names, is_column_name
from shengci.services.records.record import listed

_HAN = "\u3400-\u9fff"
_ARROW = re.compile(r"(?<!\\)(?:=>|＝＞|->|→)")
_COMMENT = re.compile(r"#|//")
_REMARK = re.compile(r"\s(?:#|//)\s.*")
# A slash or a space parts two names only beside a Chinese one: AC/DC and The North Face are one each.
_BETWEEN_NAMES = re.compile(rf"[;；、|=\n]|(?<=[{_HAN}]) ?/|/(?= ?[{_HAN}])")
_BETWEEN_IN_A_CELL = re.compile(rf"[,，](?! ?(?i:ltd|inc|llc|limited)\b)|{_BETWEEN_NAMES.pattern}")
_MARK_BY_CHINESE = re.compile(rf"(?<=[{_HAN}]) ?[:：;；、|=]")
_SPACE_BY_CHINESE = re.compile(rf"(?<=[{_HAN}])\s+|\s+(?=[{_HAN}])")
_CELL_GAP = re.compile("[,，;\t|]")
_NUMBER = re.compile(r"[\d.,%]+")
_DIGIT = re.compile(r"\d")
# A line of the thesaurus Cilin opens with a code. Only after = are its words synonyms.
_CILIN = re.compile(r"[A-L][a-z]\d\d[A-Z]\d\d([=#@])(.*)")
_BRAND_COLUMN = re.compile("品牌|brand")
_BRAND_NAMES = ("品牌", "品牌名", "品牌名称", "brand", "brandname")
_GOODS_NAMES = ("名称", "name", "关键词", "keyword")
_FROM_NAMES = ("from", "source", "原词", "搜索词", "错词", "错误词")
_TO_NAMES = ("to", "target", "目标词", "改写词", "替换词", "正确词", "纠正词")
_ONE_WAY = re.compile("单向|單向|one[ _-]?way", re.IGNORECASE)
_HEADER_LINES = 10
_MOST_GROUPS_OF_A_NAME = 4


class AliasRule(NamedTuple):
    """With no `finds`, the names are aliases of each other. Else a search for any of them also accepts those."""

    number: int
    names: list[str]
    finds: list[str]


@dataclass
class AliasList:
    """What was read of a file, or of one sheet."""

    name: str
    format: str
    unit: str = "line"
    rules: list[AliasRule] = field(default_factory=list)
    skipped: list[SkippedLine] = field(default_factory=list)
    title_like: list[str] = field(default_factory=list)
    """Lines that only spaces cut, into three or more parts of which some have digits: a brand, goods and a size."""

    def add(self, number: int, names: list[str], finds: Sequence[str] = ()) -> None:
        if names and len({*names, *finds}) > 1:
            self.rules.append(AliasRule(number, names, list(finds)))
        else:
            self.skipped.append(SkippedLine(number, ", ".join([*names, *finds]), "fewer than two names"))

    def add_line(self, number: int, line: str) -> None:
        if len(line) > LONGEST_ENTRY:
            self.skipped.append(SkippedLine(number, line, "too long"))
        elif cilin := _CILIN.match(line):
            if cilin[1] == "=":
                self.add(number, cilin[2].split())
            else:
                self.skipped.append(SkippedLine(number, line, "no synonyms, by its mark"))
        elif not _COMMENT.match(line):
            left, *right = map(_names_in_line, _ARROW.split(_REMARK.sub("", line)))
            if len(right) > 1 or not all(right):
                self.skipped.append(SkippedLine(number, line, "not a rule such as `a => b`"))
            elif right:
                self.add(number, left, right[0])
            elif len(left) != 1:
                self.add(number, left)
            else:
                self.add(number, names := _both_names(left[0]) or _SPACE_BY_CHINESE.split(left[0]))
                if len(names) > 2 and len({bool(_DIGIT.search(name)) for name in names}) > 1:
                    self.title_like.append(line)


def read(source: InputFile, columns: Sequence[str] = ()) -> list[AliasList]:
    """`columns` names those of a table that hold names, if they have no usual headings."""
    check_file(source)
    parts = list(_parts(source, columns))
    for found in parts:
        word_lists.refuse_garbled(source, [name for rule in found.rules for name in rule.names + rule.finds])
    if not any(found.rules for found in parts):
        raise source.refusal("no line has two names; write them as `番茄,西红柿` or `蕃茄 => 番茄`")
    return parts


def _parts(source: InputFile, columns: Sequence[str]) -> Iterator[AliasList]:
    def name_columns(names: Sequence[str]) -> list[str]:
        if columns:
            return found if len(found := named(names, list(map(plain_name, columns)))) >= len(columns) else []
        # Beside a brand, `name` may be that of its goods.
        if named(names, _BRAND_NAMES) and named(names, _GOODS_NAMES):
            return []
        found = _from_and_to(names) or [name for name in names if holds_aliases(name) or holds_names(name)]
        return found if len(found) > 1 else []

    if values := numbered_values(source):
        yield _of_values(source, *values, name_columns)
        return
    first_lines = source.head.split("\n")[:_HEADER_LINES]
    has_header = any(name_columns([cell.strip('" ') for cell in _CELL_GAP.split(line)]) for line in first_lines)
    is_grid = source.suffix in (".csv", ".tsv") and not _ARROW.search("".join(first_lines))
    if source.is_binary_table or has_header or is_grid or columns:
        for table in grids.tables(source, name_columns, is_table=True) or ():
            yield _of_table(source, table, name_columns(table.names), columns)
    else:
        found = AliasList(source.name, "synonyms")
        for number, line in numbered_lines(source):
            found.add_line(number, line)
        yield _if_synonyms(source, found)


def _from_and_to(columns: Sequence[str]) -> list[str]:
    """The two columns of a table of one-way rules, if it is one."""
    found = named(columns, _FROM_NAMES)[:1] + named(columns, _TO_NAMES)[:1]
    return found if len(found) == 2 else []


def _names_in_line(line: str) -> list[str]:
    """Solr parts them by commas. People also use other marks, which beside commas count only after Chinese."""
    names = [entry.text for entry in FORMATS["synonyms"].dialects[0].read(line)]
    names = names if len(names) != 1 else _names_in_cell(names[0], _BETWEEN_NAMES)
    return [name for each in names for part in _MARK_BY_CHINESE.split(each) if (name := part.strip())]


def _names_in_cell(cell: str, gap: re.Pattern[str] = _BETWEEN_IN_A_CELL) -> list[str]:
    return [name for part in gap.split(cell) if not is_missing(name := part.strip())]


def _both_names(brand: str) -> list[str]:
    """As 华为（HUAWEI） has; or none."""
    return list(both) if len(both := brand_names(brand)) > 1 else []


def _names_of(column: str, cell: str) -> list[str]:
    if holds_names(column):
        return _both_names(cell) or ([] if is_missing(cell) else [cell.strip()])
    return _names_in_cell(cell)


def _of_table(source: InputFile, table: grids.Table, name_columns: list[str], asked: Sequence[str]) -> AliasList:
    if asked and all(column.isdecimal() for column in asked):
        name_columns = roles.columns_set(None, table.names, ",".join(asked))
    if not name_columns and (asked or any(map(is_column_name, table.header or ()))):
        raise _no_name_columns(source, table.names)
    unread = [name for name in table.names if name not in name_columns]
    rest = f" (not read: {listed(unread)})" * bool(unread)
    found = AliasList(source.name, f"a table with names under {listed(name_columns)}{rest}", table.unit)
    if not name_columns:
        # What looked like a header, such as `iphone,apple`, is then the first group.
        found.format, first = "a table with no header", [(1, table.header)] if table.header else []
        for number, cells in (*first, *checked_rows(source, table)):
            if len(filled := [cell for cell in cells if not is_missing(cell)]) == 1:
                found.add_line(number, filled[0])
            elif not _COMMENT.match(cells[0]):
                found.add(number, [name for cell in filled for name in _names_in_cell(cell)])
        return _if_synonyms(source, found)
    for number, cells in checked_rows(source, table):
        if cells != table.header and not grids.is_footer(cells):
            row = dict(zip(table.names, cells, strict=False))
            # Aliases in the last column that have commas between them, and no quotes around them.
            if len(cells) > table.width and table.names[-1] in name_columns:
                row[table.names[-1]] = ",".join(cells[table.width - 1 :])
            elif len(cells) > table.width:
                cause = f"{table.unit} {number} has more cells than the header; quote those with a delimiter"
                raise source.refusal(cause)
            _add_row(found, number, row, name_columns)
    return found


def _add_row(found: AliasList, number: int, row: dict[str, str], name_columns: list[str]) -> None:
    cells = {column: _names_of(column, row.get(column, "")) for column in name_columns}
    names = list(dict.fromkeys(name for own in cells.values() for name in own))
    if any(_BRAND_COLUMN.match(plain_name(column)) for column in name_columns):
        # 其他 and 0 fill a form's field, but 360 is a brand.
        names = [name for name in names if brand_names(name) or (name.isdecimal() and name.strip("0"))]
    is_marked = any(_ONE_WAY.match(cell) for column, cell in row.items() if column not in cells)
    if off := [name for name in named(row, STATE_NAMES.split()) if row[name] and is_off(name, row[name]) is not False]:
        found.skipped.append(SkippedLine(number, ", ".join(names), f"switched off: {off[0]} is {row[off[0]]}"))
    elif is_marked or _from_and_to(name_columns):
        typed = cells[next(iter(_from_and_to(name_columns) or filter(holds_names, name_columns)), name_columns[0])]
        finds = [name for name in names if name not in typed]
        found.add(number, typed if finds else typed[:1], finds)
    else:
        found.add(number, names)


def _of_values(
    source: InputFile, unit: str, values: Iterable[tuple[int, Any]], name_columns: grids.FindColumn
) -> AliasList:
    """Each is a line of a synonym file, a list of names, a row of a table, or a map from names to their aliases."""
    found = AliasList(source.name, "JSON", unit)
    for number, value in values:
        if lines := [value] if isinstance(value, str) else list(_engine_rules(value, name_columns)):
            for line in lines:
                found.add_line(number, line)
        elif isinstance(value, list):
            found.add(number, [name for name in value if isinstance(name, str) and not is_missing(name)])
        elif isinstance(value, dict) and (columns := name_columns(list(value))):
            _add_row(found, number, {name: _cell_of(cell) for name, cell in value.items()}, list(columns))
        elif isinstance(value, dict) and not any(map(is_column_name, value)):
            for name, others in value.items():
                found.add(number, [name, *_names_in_cell(_cell_of(others))])
        else:
            names = list(value) if isinstance(value, dict) else []
            found.skipped.append(SkippedLine(number, ", ".join(names), "fewer than two fields with names; use --field"))
    return found


def _engine_rules(value: object, name_columns: grids.FindColumn) -> Iterator[str]:
    """Solr's rules under `synonyms` at any depth, as in an index's settings or a synonym set of Elasticsearch."""
    pending = [value]
    for each in pending:
        if isinstance(each, list):
            pending += each
        elif isinstance(each, dict) and not name_columns(list(each)):
            rules = each.get("synonyms") or []
            yield from map(_cell_of, rules if isinstance(rules, list) else [rules])
            pending += each.values()


def _cell_of(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(each for each in value if isinstance(each, str))
    return str(value) if isinstance(value, str | int) else ""


def _if_synonyms(source: InputFile, found: AliasList) -> AliasList:
    """A list of words with counts or types, or of sentences, also has several parts to a line."""
    groups = [rule.names for rule in found.rules if not rule.finds]
    uses = Counter(name for names in groups for name in set(names))
    doubts = [
        [names for names in groups if any(_NUMBER.fullmatch(name.split()[0]) for name in names)],
        [names for names in groups if max(map(uses.__getitem__, names)) > _MOST_GROUPS_OF_A_NAME],
    ]
    if groups and 2 * sum(map(is_column_name, groups[0])) > len(groups[0]):
        raise _no_name_columns(source, groups[0])
    for doubted, kind in zip(doubts, ("numbers", "types or categories"), strict=True):
        if 2 * len(doubted) > len(found.rules) > 1:
            raise source.refusal(
                f"lines such as {','.join(doubted[0])[:40]!r} seem to hold {kind}, not only names; "
                "head the columns of names with `name` and `alias`, or give their numbers with --field"
            )
    if 4 * len(found.title_like) > len(found.rules) > 2:
        raise source.refusal(
            f"lines such as {found.title_like[0][:40]!r} seem to be titles of goods; "
            "if they are names for one thing, put commas between them"
        )
    if groups and (cause := word_lists.why_not_words(list(uses), "words")):
        raise source.refusal(f"this is no list of synonyms: it holds texts such as {cause[1]!r}, not names")
    return found


def _no_name_columns(source: InputFile, names: Sequence[str]) -> Exception:
    return source.refusal(
        f"it is unclear which of {listed(names)} hold names for one thing; name each such column with --field"
    )
