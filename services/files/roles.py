"""Which column is the text, the time, the count or the term. Its cells must fit the role; names break ties."""

import re
from collections.abc import Mapping, Sequence

from shengci.core.columns import (
    SURE_TERM_NAMES,
    TERM_NAMES,
    TYPE_NAMES,
    Column,
    Role,
    named,
    plain_name,
    text_candidates,
    text_columns,
)
from shengci.services.files.dates import are_times
from shengci.services.files.layout import ShownColumn
from shengci.services.files.row_states import STATE_NAMES, holds_states
from shengci.services.files.source import InputFile
from shengci.services.files.word_lists import holds_aliases
from shengci.services.records import fields
from shengci.services.records.decoder import RecordDecoder
from shengci.services.records.fields import NO_FIELD
from shengci.services.records.record import listed

_COLUMNS_SHOWN, _COLUMNS_NAMED = 200, 8
_CLOCK = re.compile(r"(?:上午|下午)? ?\d\d?:\d\d(?::\d\d)?(?: ?[AP]M)?")
_TIME = re.compile("time|date|day|^ts$|at$|时间|時間|日")
_WRITTEN = re.compile("pub|post|creat|发布|發佈|发表|发帖|创建|上架|评论|评价|初评")
_HANDLED = re.compile(
    "updat|modif|crawl|scrap|fetch|regist|birth|expir|更新|修改|[抓爬]取|采集|导出|注册|生日|追评|回复"
)
_NUMBERING = re.compile("id$|^no$|index|rank|code|^column|号|码|排[名行序]|名次")
_COUNT = re.compile("^(?:count|cnt|pv|uv|freq|frequency|次数|频次)$|search|(?:搜索|查询).*[数量气度]")
_NO_COUNT = re.compile(r"[%:]|\.\d*[1-9]0*$|\d \d\d?$|\d{10}")
_HITS = re.compile("hit|result|found|结果|命中|召回|返回|商品数")
_PROFILE = re.compile("nick|sign|昵称|签名")
_QUERY = re.compile("query|keyword|搜索词|查询|关键[词字]")


def for_texts(source: InputFile, columns: Sequence[Column], decoder: RecordDecoder) -> RecordDecoder:
    """A decoder for rows with these columns. What the user has set is believed."""
    show(source, columns, {})
    roles = _texts(source, columns, decoder)
    names, left = [each.name for each in columns], [each for each in columns if each.name not in roles["text"]]
    for role, setting in decoder.other_fields.items():
        if found := columns_set(source, names, setting) if setting else _judge(source, role, left, decoder):
            roles[role] = found
    show(source, columns, {"hits" if role == "id" and decoder.reads_queries else role: roles[role] for role in roles})
    return decoder.with_columns(roles)


def for_terms(source: InputFile, columns: Sequence[Column], settings: Mapping[Role, str | None]) -> dict[Role, str]:
    """The columns of a dictionary: its term, and its type and state if it has them."""
    show(source, columns, {})
    names = [each.name for each in columns]
    worded = [each for each in columns if each.has_words or each.holds == "codes"]
    if setting := settings["term"]:
        terms = columns_set(None, names, setting)
    else:
        short = [each for each in worded if each.holds in ("names", "codes") and not holds_states(each.cells)]
        short = [each for each in short if each.size] or [each for each in short if not each.is_called(_NUMBERING)]
        terms = _usual(worded, TERM_NAMES) or _usual(columns, SURE_TERM_NAMES) or [each.name for each in short]
    if len(terms) != 1 or (not setting and text_candidates(terms, None) and not named(terms, TERM_NAMES.split())):
        if setting:
            raise source.error("field_absent", setting, listed(names))
        aliases = "; `shengci alias import` reads its aliases" * any(map(holds_aliases, names))
        raise source.error("field_term", listed(names), aliases)
    left = [each for each in columns if each.name != terms[0]]
    states = _usual(left, STATE_NAMES) or [each.name for each in left if holds_states(each.cells)]
    types = _usual([each for each in left if each.holds not in ("numbers", "dates", "links")], TYPE_NAMES)
    roles: dict[Role, list[str]] = {"term": terms, "type": types, "state": states[:1]}
    roles |= {role: columns_set(source, names, given) for role, given in settings.items() if given}
    show(source, columns, roles)
    return {role: found[0] for role, found in roles.items() if found and found[0] != NO_FIELD}


def show(source: InputFile, columns: Sequence[Column], roles: Mapping[Role, Sequence[str]]) -> None:
    role_of = {name: role for role, names in reversed(list(roles.items())) for name in names}
    shown = [ShownColumn(each.name, each.holds, role_of.get(each.name)) for each in columns]
    source.layout.columns = shown[:_COLUMNS_SHOWN] + [each for each in shown[_COLUMNS_SHOWN:] if each.role]


def _usual(columns: Sequence[Column], names: str) -> list[str]:
    return named([each.name for each in columns], names.split())[:1]


def columns_set(source: InputFile | None, names: list[str], setting: str) -> list[str]:
    """A setting has names or numbers, with commas between them. `source` is told of one that is absent."""
    found: list[str] = []
    for part in [setting] if named(names, [plain_name(setting)]) else setting.split(","):
        numbered = names[int(part) - 1 : int(part)] if part.isdecimal() and len(part) < 6 else []
        is_as_given = part in names or part == NO_FIELD
        found += [part] if is_as_given else named(names, [plain_name(part)])[:1] or numbered or [""]
        if not found[-1]:
            if source and "." not in part:
                source.note("column_absent", part[:40])
            return []
    return found


def _texts(source: InputFile, columns: Sequence[Column], decoder: RecordDecoder) -> dict[Role, list[str]]:
    names = [each.name for each in columns]
    if setting := decoder.text_field:
        # A later object of a JSON file may have a field that the first ones lack.
        if not (chosen := columns_set(None, names, setting)) and source.layout.format != "json":
            raise source.error("field_absent", setting[:80], listed(names))
        return {"text": chosen}
    found, is_sure = text_columns(columns)
    if decoder.reads_queries and (queries := [each for each in columns if each.is_called(_QUERY) and each.size]):
        found, is_sure = queries[:1], True
    if decoder.goes_by_names and len(usual := text_candidates(names, None)) == 1:
        return {"text": usual}
    if not found or (source.layout.format == "json" and found[0].holds == "numbers"):
        raise source.error("field", listed(names))
    if not is_sure:
        raise source.error("field_choice", _few([f"{each.name[:40]} ({listed(each.cells[:1])})" for each in found]))
    unread = [each.name for each in columns if each.has_sentences and not (each in found or each.is_called(_PROFILE))]
    if unread:
        source.note("field_unread", listed(unread))
    return {"text": [each.name for each in found]}


def _judge(source: InputFile, role: Role, columns: Sequence[Column], decoder: RecordDecoder) -> list[str]:
    """Nothing if no column has the role, and `none` if one has its name but not its cells."""
    if decoder.goes_by_names and source.layout.has_header:
        return []
    if role == "time":
        return _time(source, columns, is_needed=decoder.reads_times)
    numbers = [each for each in columns if each.holds == "numbers" and not any(map(_NO_COUNT.search, each.cells))]
    if role == "id" and decoder.reads_queries:
        hits = [each.name for each in numbers if each.is_called(_HITS)]
        return _usual(columns, fields.HITS_NAMES) or hits[:1] or [NO_FIELD]
    if role == "count":
        numbers = [each for each in numbers if not (each.is_called(_HITS) or each.is_called(_NUMBERING))]
        found = _usual([each for each in columns if not each.has_words], fields.COUNT_NAMES)
        found = found or [each.name for each in numbers if each.is_called(_COUNT)][:1]
        # Elsewhere a column of numbers is as often a price or likes.
        if not found and decoder.reads_queries:
            hits_field = decoder.other_fields["id"]
            found = [each.name for each in numbers if _could_count(source, each) and each.name != hits_field]
        return _only(source, "count_choice", found) or [NO_FIELD] * bool(_usual(columns, fields.COUNT_NAMES))
    usual = decoder.usual_names()[role]
    fitting = [each for each in columns if each.holds != "dates" and not each.has_sentences]
    return _usual(fitting, usual) or [NO_FIELD] * bool(_usual(columns, usual))


def _could_count(source: InputFile, column: Column) -> bool:
    """Row numbers do not, and with no header to go by, a zero shows a number of hits."""
    is_numbering = len(column.cells) > 1 and column.cells == [str(number + 1) for number in range(len(column.cells))]
    return not (is_numbering or ("0" in column.cells and not source.layout.has_header))


def _time(source: InputFile, columns: Sequence[Column], *, is_needed: bool) -> list[str]:
    """One column, or one of days and one of times of day."""
    clocks = [each for each in columns if each.cells and all(map(_CLOCK.fullmatch, each.cells))]
    numbered = [each for each in columns if each.holds == "numbers" and not each.is_called(_NUMBERING)]
    numbered = [each for each in numbered if are_times(each.cells)]
    # An id can pass for an epoch time, but hardly for a date such as 20260305.
    surer = [each for each in numbered if each.is_called(_TIME) or each.cells[0].startswith("20")]
    dated = [each for each in columns if each.holds == "dates" or each in surer] or numbered
    clock, day = _usual(columns, fields.TIME_NAMES), _usual(columns, fields.DAY_NAMES)
    if day and clock:
        return day + clock
    written = [each for each in dated if not each.is_called(_HANDLED)]
    # A usual name whose cells are no dates is still taken before the time of a crawl, so that they are reported.
    found = _usual(dated, f"{fields.TIME_NAMES} {fields.DAY_NAMES}") or ([] if written else clock or day)
    if not found:
        dated = written or dated
        dated = [each for each in dated if each.is_called(_WRITTEN)] or dated
        found = [each.name for each in [each for each in dated if len(set(each.cells)) > 1] or dated]
    if len(found) == 1 and len(clocks) == 1 and (clocks[0].is_called(_TIME) or not source.layout.has_header):
        return list(dict.fromkeys([*found, clocks[0].name]))
    return _only(source, "time_choice", found) if is_needed or len(found) < 2 else []


def _few(columns: list[str]) -> str:
    more = len(columns) - _COLUMNS_NAMED
    return ", ".join(columns[:_COLUMNS_NAMED]) + f" (+{more:,})" * (more > 0)


def _only(source: InputFile, question: str, names: list[str]) -> list[str]:
    if len(names) > 1:
        source.note(question, _few([name[:40] for name in names]))
    return names if len(names) < 2 else [NO_FIELD]
