"""Other tools' dictionaries: how a line of each is read and written, in one table."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from shengci.core.regex import lazy_pattern
from shengci.lexicon.tags import HANLP_TAGS, KNOWN_TAG
from shengci.lexicon.terms import Entry

DictionaryFormat = Literal["jieba", "ik", "hanlp", "pkuseg", "lac"]
"""Those that can be written too."""
LineFormat = Literal[DictionaryFormat, "words", "thuocl", "weights", "rime", "synonyms"]
ImportFormat = Literal[LineFormat, "csv", "tsv", "jsonl"]
DICTIONARY_FORMATS: tuple[DictionaryFormat, ...] = get_args(DictionaryFormat)

CELL_BREAK = "\x1f"
"""Between the cells of a table's row that is read as a line, since a cell may hold a comma."""
LAC_MARK = "/"
"""A line that LAC skips. It tells 茶小蔓/饮品, a word and its type, from 猫粮/狗粮, a word."""

# As common as jieba's 200th word: a term beats its own pieces, but 和服 does not break up 产品和服务.
JIEBA_FREQUENCY = 30_000
_HANLP_FREQUENCY = 1000  # what HanLP gives a user's word that has none
_LEFT_OUT_SHOWN = 10


class LeftOut(NamedTuple):
    text: str
    reason: str


class Dialect(NamedTuple):
    read: Callable[[str], list[Entry]]
    """A stripped line's entries, with the tag as written for a type. There are none if the line does not fit."""
    separator: str
    """What follows a word, as a pattern."""
    evidently_tagged: str = "(?!)"
    """Finds lines whose tag can be believed even if it is unknown and never comes again."""
    allows_bare_words: bool = True
    """If so, a few lines can show that a file is in this dialect. If not, most must."""


class Writer(NamedTuple):
    line: Callable[[str, str | None], str]
    """For a spelling and its type."""
    unmatchable: re.Pattern[str]
    """A character that ends a match in this tool, or that its file would read as something else."""
    cuts_latin_words: bool = True
    """The entry `air` would split `chair`. These tools keep a run of letters and digits whole with no entry."""
    respelled: Callable[[str], str] = str


class Format(NamedTuple):
    dialects: tuple[Dialect, ...]
    writer: Writer | None = None
    comment: str = "# "


def _matching(pattern: str) -> Callable[[str], list[Entry]]:
    """The pattern has the groups `word`, `tag` and `frequency`, or some of them."""
    compiled = lazy_pattern(pattern)

    def read(line: str) -> list[Entry]:
        if not (match := compiled.fullmatch(line)):
            return []
        parts = match.groupdict()
        # To jieba, a frequency of 0 means "never cut this whole".
        is_deleted = (frequency := parts.get("frequency")) and not frequency.strip("0")
        return [Entry(parts["word"], "rejected" if is_deleted else "active", parts.get("tag"))]

    return read


def _hanlp(gap: str, word: str) -> Callable[[str], list[Entry]]:
    """The first tag counts, unless the second refines it as our export's does."""
    refined = rf"(?:n[rstz]{gap}\d+{gap}(?=n[rstz]_))?"
    counts = rf"{gap}\d+(?:{gap}{_TAG}{gap}\d+)*"
    tag = rf"(?={_TAG}{counts}$|{KNOWN_TAG.pattern}$)(?P<tag>{_TAG})"
    return _matching(rf"(?P<word>{word})(?:{gap}{refined}{tag}(?:{counts})?)?")


def _delimited(gap: str) -> Callable[[str], list[Entry]]:
    """A word, then weights, a tag and remarks."""
    cells = rf"(?: *{gap} *(?:{_NUMBER})?(?= *(?:{gap}|$)))*+(?: *{gap} *(?P<tag>{_TAG}) *(?:{gap}.*)?)?"
    return _matching(rf"(?P<word>(?:(?!{gap}).)+?){cells}")


def _read_lac(line: str) -> list[Entry]:
    """A space says where to cut, so each part is a word."""
    parts = [part.rpartition("/") for part in line.split()]
    return [Entry(word, type=tag or None) if word else Entry(slash + tag) for word, slash, tag in parts]


def _read_synonyms(line: str) -> list[Entry]:
    """Solr's `a, b` and `a, b => c`, in which a backslash escapes."""
    words = _SYNONYM.findall(line)
    return [Entry(word) for written in words if (word := re.sub(r"\\(.)", r"\1", written).strip())]


@cache
def _commonest_in_jieba() -> dict[str, int]:
    from importlib.metadata import distribution

    listing = Path(str(distribution("jieba").locate_file("jieba/dict.txt"))).read_text("utf-8")
    return {word: int(frequency) for word, frequency in re.findall(r"\n(\S++) (\d{5,}) ", listing)}


def _write_jieba(word: str, kind: str | None) -> str:
    # The frequency replaces jieba's own, so it must not be lower.
    line = f"{word} {max(JIEBA_FREQUENCY, _commonest_in_jieba().get(word, 0))}"
    return f"{line} {kind}" if kind and _LOWER_CASE.fullmatch(kind) else line


def _write_hanlp(word: str, kind: str | None) -> str:
    """HanLP takes a tag that starts as `brand` or `org` does for a stop word's, so each tag starts as a noun's."""
    if not kind:
        return word
    tag = HANLP_TAGS.get(kind, "nz")
    return f"{word} {tag} {_HANLP_FREQUENCY}" + f" {tag}_{kind} 1" * (kind not in ("person", "place", "org"))


def _write_lac(word: str, kind: str | None) -> str:
    if not kind:
        return word + "/" * ("/" in word)
    is_evident = KNOWN_TAG.fullmatch(kind) or (_LOWER_CASE.fullmatch(kind) and not word.isascii())
    return f"{word}/{kind}" + f"\n{LAC_MARK}" * (not is_evident)


_TAG = r"(?![\d.]+(?![\w.-]))[\w.-]+"
# It never gives digits back: a row of numbers could otherwise be divided in exponentially many ways.
_NUMBER = r"[-+]?(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?\d++|%|[万萬亿億]\+?)?"
_COMMA = f"[,，;{CELL_BREAK}]"
_LOWER_CASE = lazy_pattern("[a-z]+")
_SYNONYM = lazy_pattern(rf"(?:=>)?+((?:\\.|(?!=>)[^\\,，\t{CELL_BREAK}])+)")
_BLANK = lazy_pattern(r"[\s\x00-\x1f\x7f-\x9f\ufeff]")
# IK narrows and lower-cases the text that it reads, but not a local dictionary.
AS_IK_READS = {code: ord(chr(code - 0xFEE0 * (code > 0x7F)).lower()) for code in (*range(128), *range(0xFF01, 0xFF5F))}
_NOT_IN_IK = lazy_pattern(
    r"[^a-z0-9\u1100-\u11ff\u3040-\u30ff\u3130-\u318f\u31f0-\u31ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff"
    r"\uff5f-\uffef\U00010000-\U0010ffff]"
)
_WORDS = (Dialect(lambda line: [Entry(line)], "(?!)"),)

FORMATS: dict[LineFormat, Format] = {
    # Of two formats that fit a file equally well, the earlier is taken.
    "words": Format(_WORDS),
    "ik": Format(_WORDS, Writer(lambda word, _: word, _NOT_IN_IK, respelled=lambda word: word.translate(AS_IK_READS))),
    "jieba": Format(
        (Dialect(_matching(r"(?P<word>.+?)(?: (?P<frequency>[0-9]+))?(?: (?P<tag>[a-z]+))?"), " ", ""),),
        Writer(_write_jieba, lazy_pattern(r"[^\u4e00-\u9fd5a-zA-Z0-9+#&._%-]")),
    ),
    "thuocl": Format((Dialect(_matching(r"(?P<word>[^\t]+?)(?: *\t\s*\d+)?"), "\t"),)),
    "pkuseg": Format(
        (Dialect(_matching(rf"(?P<word>[^\t]+?)(?: *\t *(?P<tag>{_TAG}))?"), "\t", ""),),
        Writer(lambda word, kind: f"{word}\t{kind}" if kind else word, _BLANK),
    ),
    "hanlp": Format(
        (
            Dialect(_hanlp(r"[ \t]+", r"\S+"), r"\s", r"\s(?:[a-z]\w*|[^\x00-\x7f]+)\s"),
            Dialect(_hanlp(_COMMA, f"(?:(?!{_COMMA}).)+"), _COMMA, f"{_COMMA}[a-z]"),
        ),
        Writer(_write_hanlp, _BLANK, cuts_latin_words=False),
    ),
    "weights": Format(
        (
            Dialect(
                _matching(
                    rf"(?P<word>.+?)(?:\s+(?:(?P<frequency>\d+)|{_NUMBER}))?"
                    rf"(?:\s+(?P<tag>[a-z]+|[A-Z_]+|[\u4e00-\u9fff]+|{KNOWN_TAG.pattern}))?"
                ),
                "[ \u3000]",
            ),
            Dialect(_matching(rf"(?=.*\d\.\d)(?P<word>\S+)(?: +{_NUMBER}){{2,}}"), " ", allows_bare_words=False),
            # Sogou's list: a word, its count, and parts of speech such as `N,ADJ,`.
            *(
                Dialect(
                    _matching(rf'(?P<word>[^{gap}]+)[{gap}]{_NUMBER}[{gap}]?"?(?:[A-Z]+,)*"?'),
                    f"[{gap}]",
                    allows_bare_words=False,
                )
                for gap in ("\t", f",;{CELL_BREAK}")
            ),
            Dialect(_delimited("\t"), "\t", r"\t(?![a-z]+\t)"),
            Dialect(_delimited(_COMMA), _COMMA, f"[^\x00-\x7f]{_COMMA} *[a-z]+$"),
            Dialect(_matching(rf"(?P<word>.+?)(?: *[:：] *{_NUMBER})?"), "[:：]", allows_bare_words=False),
        )
    ),
    "lac": Format((Dialect(_read_lac, "/", "[^\x00-\x7f].*/[a-z]+$"),), Writer(_write_lac, _BLANK)),
    "rime": Format(
        (Dialect(_matching(rf"(?P<word>[^\t]+)(?:\t[a-z\d ;']*(?:\t{_NUMBER})?(?:\t[a-z]*)?)?"), "\t"),), comment="#"
    ),
    "synonyms": Format((Dialect(_read_synonyms, f"[,{CELL_BREAK}]|=>", allows_bare_words=False),), comment="#"),
}


def dictionary_lines(entries: Iterable[Entry], format: DictionaryFormat, left_out: list[LeftOut]) -> Iterator[str]:
    """A line, with no line end, for each spelling. What the format cannot express is added to `left_out`."""
    writer = FORMATS[format].writer
    assert writer
    for entry in entries:
        written = {writer.respelled(spelling): spelling for spelling in (entry.text, *entry.spellings)}
        for word, spelling in written.items():
            if unmatchable := writer.unmatchable.search(word):
                left_out.append(LeftOut(spelling, f"{format} cannot match {unmatchable[0]!r}"))
            elif writer.cuts_latin_words and word.isascii() and word.isalnum():
                left_out.append(LeftOut(spelling, f"{format} keeps it whole already, and would cut longer words at it"))
            else:
                yield writer.line(word, entry.type)


def is_written(spelling: str, format: DictionaryFormat) -> bool:
    return any(dictionary_lines([Entry(spelling)], format, []))


def describe_left_out(left_out: Sequence[LeftOut]) -> str:
    """One line for a person."""
    shown = "; ".join(f"{text!r} ({reason})" for text, reason in left_out[:_LEFT_OUT_SHOWN])
    more = f"; and {len(left_out) - _LEFT_OUT_SHOWN} more" * (len(left_out) > _LEFT_OUT_SHOWN)
    return f"Left out {len(left_out)} that this format cannot express: {shown}{more}."
