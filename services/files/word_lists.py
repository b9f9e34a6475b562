"""Dictionaries with no header: which format all of a file's lines are in, and whether they are words at all."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from shengci.core.columns import plain_name
from shengci.core.regex import lazy_pattern
from shengci.lexicon.formats import CELL_BREAK, FORMATS, LAC_MARK, Dialect, LineFormat
from shengci.lexicon.tags import is_known
from shengci.lexicon.terms import Entry
from shengci.services.files.source import InputFile
from shengci.services.records.fields import is_usual_name

LONGEST_ENTRY = 1000
"""Characters in a line. The patterns are slow on far longer ones."""

_LINES_SAMPLED, _CHARACTERS_JUDGED = 500, 200
_MOST_TYPES = 32
_MARKED_SHARE = 0.9
_LINES_PER_TYPE = 20
_LONGEST_WORD, _LONGEST_SYNONYM = 10, 8

_SYLLABLE = lazy_pattern(r"[A-Za-z0-9]+|\w")
# Sentences, markup, program text, and the pinyin of an input method's export.
_NOT_IN_WORDS = lazy_pattern(
    r"[，。；]|..[了很吗呢吧啊]..|[\u4e00-\u9fff]\s+[\u4e00-\u9fff]|: |://|[<{}]|= |[a-z]'[a-z]+'[a-z]|^'[a-z]"
    r"|^[\[(]?['\"].*['\"]\]?$|^[\[(]['\"]|[0-9a-f]{32}|\s[BI]-\w+$|^[\u4e00-\u9fff]{2,}(?: [a-z]+)+$"
)
_ESCAPED = lazy_pattern(r"\\u[0-9a-fA-F]{4}|%E[4-9]%")
# Chinese in UTF-8 that was once read as Windows-1252, and the bytes of two characters that were read as GBK.
_READ_AS_1252 = lazy_pattern(r"[\xe4-\xe9][\x80-\xbf\u0152-\u02dc\u2013-\u2122]{2}")
_READ_AS_GBK = lazy_pattern(rb"(?:\xef\xbb\xbf)?[\0-\x7f]*(?:[\xe4-\xe9][\x80-\xbf]{2}){2}")
_PINYIN = (
    r"(?:(?:[zcs]h|[bpmfdtnlgkhjqxrzcsyw])(?:[iu]?(?:[aeo]ng|[ae][in]|ao|ou|[aeo])|ing?|u[in]|[iu])"
    r"|[nl]ve?|[ae]ng|[ae][in]|ao|ou|er|[aeo])[1-5]?[-_]?"
)
_HAN_WORD = lazy_pattern(rf"[\u4e00-\u9fff]{{1,{_LONGEST_WORD}}}")
_COLUMN_NAME = lazy_pattern(
    r"\w{0,6}(?:名称|名稱|名单|列表|清单|词表|词库|编号|编码)|[a-z]+_name|brands?|(?:品牌|药品|药物|商品|产品|公司|企业|机构"
    r"|店铺|疾病|城市|地区|歌手|作品)名?|[姓人地店药书歌]名|通用名|产地|厂[家商]|规格|型号|品类|单位|来源"
)
_ALIAS_COLUMN = lazy_pattern(
    r"(?:品牌|brand)?(?:(?:[别別][名称稱]|[同近][义義][词詞]|[简簡俗][称稱]|[缩縮][写寫]|曾用名|其他名称|[英外]文(?:品牌)?(?:名[称稱]?)?)(?:列表)?"
    r"|alias(?:es)?|aliasnames?|synonyms?|aka|(?:other|alt|alternate|alternative|short)names?|abbr(?:eviation)?"
    r"|en(?:glish)?(?:name)?|nameen)\d{0,2}"
)
_NAME_COLUMN = lazy_pattern(
    r"(?:品牌|brand)?(?:中文(?:品牌)?(?:名[称稱]?)?|名[称稱]?|全[称稱]|(?:标准|主|原)(?:词|名称?)|词[语条汇]?|关键词|术语"
    r"|terms?|words?|keyword|(?:full|standard|canonical)?name|canonical|(?:cn|zh|chinese)(?:name)?|name(?:cn|zh))?"
)
_LONG_NAME = lazy_pattern(r"(?:公司|集团|大学|学院|学校|[中小]学|银行|中心|[局厂院所会馆社]|法|条例|合伙[)）])$")
_DELIMITER = lazy_pattern(rf"[^\x00-\x7f].*[/|;、=:：]|[\t,{CELL_BREAK}]")
# Bullets, item numbers, a count or a weight that comes first, as from `uniq -c`, and the pinyin of Sogou's export.
_MARKER = lazy_pattern(
    r"^(?:[-*+]\s|[•●■◆]|[(（]?\d+[)）、]|\d+\.\s|\d+\.(?=[^\x00-\x7f])|[\d.]+\s(?=\s*[^\x00-\x7f])"
    r"|(?:'[a-z]+)+ )\s*"
)
_REMARK = lazy_pattern(r"\s(?:#|//)\s.*|、$")
_HEADING = lazy_pattern(r"\[.*\]|【.*】|.*[:：]")
_NOUN_TAG_AT_END = lazy_pattern(r"[\s/](n[a-z]*)(?:\s+\d+)?$")
_NO_FREQUENCY = lazy_pattern(r"\s(?:-\d|\d*\.\d+(?!\S))")


class _Fit(NamedTuple):
    rank: tuple[int, int]
    is_shown: bool


def settle_format(lines: Sequence[str], named: LineFormat | None = None) -> tuple[LineFormat, Dialect]:
    """Unless the format is named, its dialect reads past what people put around the words of a list."""
    sample = [line for line in _spread(lines) if len(line) <= LONGEST_ENTRY]
    items = [line for line in sample if not _is_heading(line)]
    is_marked = len(items) > 1 and sum(bool(_MARKER.match(line)) for line in items) >= _MARKED_SHARE * len(items)
    # Where most lines are in brackets, they are emoticons.
    has_headings = 2 * len(items) > len(sample)

    def bare(line: str) -> str:
        return _REMARK.sub("", _MARKER.sub("", line) if is_marked else line).strip()

    name, dialect = _best_fit(lines if named else [line if line.isalnum() else bare(line) for line in lines], named)
    # A frequency of 0 is a rejection, but a weight of 0 is not.
    has_weights = name == "weights" and bool(named or any(map(_NO_FREQUENCY.search, sample)))

    def read(line: str) -> list[Entry]:
        if named:
            entries = dialect.read(line)
        else:
            line = bare(line)
            entries = dialect.read(line) if line and not (has_headings and _is_heading(line)) else []
            if entries and _holds_tag(entries[0].text):
                return []
        return [replace(entry, state="active") for entry in entries] if has_weights else entries

    return name, dialect._replace(read=read)


def _is_heading(line: str) -> bool:
    return line.endswith(("]", "】", ":", "：")) and bool(_HEADING.fullmatch(line))


def _holds_tag(word: str) -> bool:
    """As jieba's reading of a HanLP line does."""
    if word.isalnum() or word.isascii():
        return False
    tag = _NOUN_TAG_AT_END.search(unicodedata.normalize("NFKC", word))
    return bool(tag and is_known(tag[1]))


def _best_fit(lines: Sequence[str], named: LineFormat | None) -> tuple[LineFormat, Dialect]:
    """The dialect that takes counts and tags off the most lines, if enough of them show it; else plain words."""
    annotated = [line for line in lines if not line.isalnum()]
    if not named and LAC_MARK in annotated:
        named = "lac"
    sample = [line for line in _spread(annotated) if len(line) <= LONGEST_ENTRY]
    lines_behind = len(lines) * len(sample) / (len(annotated) or 1)
    fits = [
        (_fit(dialect, sample, lines_behind), name, dialect)
        for name in ([named] if named else FORMATS)
        for dialect in FORMATS[name].dialects
    ]
    shown = [each for each in fits if named or each[0].is_shown] or fits[:1]
    return max(shown, key=lambda each: each[0].rank)[1:]


_Item = TypeVar("_Item")


def _spread(lines: Sequence[_Item]) -> Sequence[_Item]:
    # An odd step, so that both of two parts that take turns are seen.
    return lines[:: len(lines) // _LINES_SAMPLED + 1 | 1]


def _fit(dialect: Dialect, sample: Sequence[str], lines: float) -> _Fit:
    """`lines` counts the bare words that go with the sample too."""
    separator = re.compile(dialect.separator)
    readings = {line: dialect.read(line) for line in sample}
    separated = [line for line in sample if separator.search(line)]
    firsts = [(line, entry) for line in separated for entry in readings[line][:1]]
    ends_word = re.compile(f" *(?:{dialect.separator})").match
    split = _with_credible_tags(dialect, [(line, entry) for line, entry in firsts if ends_word(line, len(entry.text))])
    # `iPhone 15` and `AC/DC` may be whole terms, so they show nothing by themselves.
    telling = [
        entry.text for line, entry in split if not entry.text.isascii() or "\t" in line or is_known(entry.type or "")
    ]
    is_shown = 2 * len(split) + bool(telling) > lines or (
        dialect.allows_bare_words and 2 * len(telling) > len(separated)
    )
    # What jieba leaves of HanLP's `岚朵薇 nz 5` still holds a space.
    clean = sum(not separator.search(word) and word.isprintable() for word in telling)
    unread = sum(not readings[line] for line in sample)
    return _Fit((clean - 2 * unread, len(split)), is_shown)


def _with_credible_tags(dialect: Dialect, split: list[tuple[str, Entry]]) -> list[tuple[str, Entry]]:
    """Types are few, and most are known or come again. The HUAWEI of 华为/HUAWEI is neither."""
    tags = [entry.type for _, entry in split if entry.type]
    unknown = Counter(tag for tag in tags if not is_known(tag))
    if len(unknown) > max(_MOST_TYPES, len(tags) / _LINES_PER_TYPE):
        return [(line, entry) for line, entry in split if entry.type not in unknown]
    credible = [
        (line, entry)
        for line, entry in split
        if unknown[entry.type or ""] != 1 or re.search(dialect.evidently_tagged, line)
    ]
    # Many names hold a space, so there each tag must speak for itself.
    vouched_for = 3 * (len(split) - len(credible)) <= 2 * len(tags) and not re.match(dialect.separator, " ")
    return split if vouched_for else credible


def why_not_words(words: Sequence[str], format: str) -> tuple[str, str] | None:
    """For a file that does not say that it is a dictionary: a problem's code, and an example."""
    sample = [word[:_CHARACTERS_JUDGED] for word in _spread(words)]
    longest = _LONGEST_SYNONYM if format == "synonyms" else _LONGEST_WORD
    if 2 * len(delimited := list(filter(_DELIMITER.search, sample))) > len(sample) and format == "words":
        return "format_parts", _shown(delimited)
    if 2 * len(garbled := list(filter(_ESCAPED.search, sample))) > len(sample):
        return "format_escapes", _shown(garbled)
    if tags := _tags_for_words(sample, format):
        return "format_tags", _shown(tags)
    sizes = {word: len(_SYLLABLE.findall(word)) for word in sample if not _LONG_NAME.search(word)}
    long = [word for word in sample if sizes.get(word, 0) > longest]
    # A long name or two make no file of titles.
    texts = [word for word in long if len(long) > 2 or sizes[word] > 1.5 * _LONGEST_WORD]
    texts += filter(_NOT_IN_WORDS.search, sample)
    if 3 * len(set(texts)) > len(set(sample)):
        return "format_texts", _shown(texts)
    if 2 * len(numbers := [word for word in sample if not any(map(str.isalpha, word))]) > max(len(sample), 2):
        return "format_numbers", _shown(numbers)
    return None


def refuse_garbled(source: InputFile, words: Sequence[str], most_share: float = 0.1) -> None:
    """If there are too many for chance."""
    words = [word for word in _spread(words) if not word.isascii()]
    garbled = [
        word
        for word in words
        # Windows reads the byte 0x80 as €.
        if _READ_AS_1252.search(word)
        or _READ_AS_GBK.match(b"\x80".join(part.encode("gb18030", "replace") for part in word.split("€")))
    ]
    if len(garbled) > most_share * len(words):
        raise source.error("garbled", garbled[0][:30])


def has_pinyin_for_types(entries: Sequence[Entry]) -> bool:
    """Types come again. Pinyin seldom does, and has a syllable or an initial for each character."""
    typed = {entry.text: entry.type for entry in _spread(entries) if entry.type and _HAN_WORD.fullmatch(entry.text)}
    if 2 * len(set(typed.values())) <= len(typed):
        return False
    spelt = sum(_spells(tag, len(word)) for word, tag in typed.items() if not is_known(tag))
    return 3 * spelt > 2 * len(typed)


def _spells(tag: str, characters: int) -> bool:
    toneless = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", tag.lower()))
    return bool(re.fullmatch(f"(?:{_PINYIN}){{{characters}}}|[b-df-hj-np-tw-z]{{{characters}}}", toneless))


def is_column_name(name: str) -> bool:
    """Also names that say what kind of word is below them."""
    return is_usual_name(name) or bool(_COLUMN_NAME.fullmatch(name.lower()))


def holds_aliases(column: str) -> bool:
    """Such as 别名, 英文名 and `alias_2`."""
    return bool(_ALIAS_COLUMN.fullmatch(plain_name(column)))


def holds_names(column: str) -> bool:
    """A column of the names that aliases are for, such as 品牌 and `name_cn`."""
    return bool((name := plain_name(column)) and _NAME_COLUMN.fullmatch(name))


def _tags_for_words(sample: Sequence[str], format: str) -> list[str]:
    """Types are few and come again, so they show a word column that is empty or not the first."""
    counts = Counter(sample)
    if format not in ("words", "synonyms") and len(sample) > 2 and 3 * len(counts) <= len(sample):
        return list(counts)
    tags = list(filter(is_known, sample))
    # 品牌 and 产品 are words too.
    are_evident = format != "words" and any(tag.islower() or counts[tag] > 1 for tag in tags)
    return tags if are_evident and 5 * len(tags) > 2 * len(sample) else []


def _shown(examples: Sequence[str]) -> str:
    return examples[0][:30].replace(CELL_BREAK, ",")
