"""Entries as the lines of other tools' dictionaries, and back."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, get_args

from shengci.lexicon.terms import Entry

DictionaryFormat = Literal["jieba", "ik", "hanlp", "pkuseg", "lac"]
DICTIONARY_FORMATS: tuple[DictionaryFormat, ...] = get_args(DictionaryFormat)

_HANLP_FREQUENCY = 1000  # what HanLP gives a user's word that has none
_LEFT_OUT_SHOWN = 10


class LeftOut(NamedTuple):
    text: str
    reason: str


class _Target(NamedTuple):
    unmatchable: re.Pattern[str]
    """A character that ends a match in this tool, or that its file would read as something else."""
    tag: re.Pattern[str]
    tagged: Callable[[str, str], str]
    cuts_latin_words: bool = True
    """The entry `air` would split `chair`. These tools keep a run of letters and digits whole with no entry."""


_BLANK = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ufeff]")
_TAG = re.compile(r"[\w-]+")
_TARGETS: dict[DictionaryFormat, _Target] = {
    "jieba": _Target(re.compile(r"[^\u4e00-\u9fd5a-zA-Z0-9+#&._%-]"), re.compile("[a-z]+"), "{} {}".format),
    "ik": _Target(
        re.compile(r"[^\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\u3040-\u30ff\uac00-\ud7afa-zA-Z0-9]"),
        re.compile("(?!)"),
        "{}".format,
    ),
    "hanlp": _Target(_BLANK, _TAG, f"{{}} {{}} {_HANLP_FREQUENCY}".format, cuts_latin_words=False),
    "pkuseg": _Target(_BLANK, _TAG, "{}\t{}".format),
    "lac": _Target(_BLANK, _TAG, "{}/{}".format),
}


def dictionary_lines(entries: Iterable[Entry], format: DictionaryFormat, left_out: list[LeftOut]) -> Iterator[str]:
    """A line, with no line end, for each spelling. What the format cannot express is added to `left_out`.

    A type that is no valid tag there is omitted. Counts are never written: jieba would take them for its own.
    """
    target = _TARGETS[format]
    for entry in entries:
        tag = entry.type if entry.type and target.tag.fullmatch(entry.type) else None
        for spelling in _spellings(entry, format):
            if unmatchable := target.unmatchable.search(spelling):
                left_out.append(LeftOut(spelling, f"{format} cannot match {unmatchable[0]!r}"))
            elif target.cuts_latin_words and spelling.isascii() and spelling.isalnum():
                left_out.append(LeftOut(spelling, f"{format} keeps it whole already, and would cut longer words at it"))
            elif tag:
                yield target.tagged(spelling, tag)
            elif format == "lac" and "/" in spelling:
                left_out.append(LeftOut(spelling, "lac would read what follows '/' as a tag"))
            else:
                yield spelling


def _spellings(entry: Entry, format: DictionaryFormat) -> Iterable[str]:
    spellings = (entry.text, *entry.spellings)
    if format != "ik":
        return dict.fromkeys(spellings)
    # IK folds the width and case of the text that it reads, but only the case of its dictionary.
    distinct: dict[str, str] = {}
    for spelling in spellings:
        narrow = unicodedata.normalize("NFKC", spelling)
        distinct.setdefault(narrow.lower(), narrow)
    return distinct.values()


def describe_left_out(left_out: Sequence[LeftOut]) -> str:
    """One line for a person."""
    shown = "; ".join(f"{text!r} ({reason})" for text, reason in left_out[:_LEFT_OUT_SHOWN])
    more = f"; and {len(left_out) - _LEFT_OUT_SHOWN} more" * (len(left_out) > _LEFT_OUT_SHOWN)
    return f"Left out {len(left_out)} that this format cannot express: {shown}{more}."


_TAIL = re.compile(
    r"""(?: \ (?P<tag>[A-Za-z][\w-]*)\ \d+(?:\ [A-Za-z][\w-]*\ \d+)*   # HanLP
          | \ (?P<frequency>\d+)(?:\ (?P<tag_after>[A-Za-z][\w-]*))?    # jieba
          | \ (?P<tag_alone>[a-z]+)                                     # jieba
          | /(?P<lac>[A-Za-z][\w-]*) )$                                 # LAC""",
    re.VERBOSE,
)
_PART_OF_SPEECH = re.compile("[a-z]{1,2}|n[a-z]{2}|nrfg|eng")
_TYPES_OF_TAGS = {"nt": "org", "ORG": "org", "nr": "person", "PER": "person", "ns": "place", "LOC": "place"}


def parse_dictionary(lines: Iterable[str]) -> Iterator[Entry]:
    """Entries from plain words, or from lines for any of the tools above, or from TSV with no header."""
    kept = [line for line in map(str.strip, lines) if line and not line.startswith("# ")]
    tails = [_tail(line) for line in kept]
    # `iPhone 15` and `AC/DC` are whole terms, unless the file's Chinese words show that it gives counts or tags.
    chinese = [tail is not None for line, tail in zip(kept, tails, strict=True) if not line.isascii()]
    annotated = 2 * sum(chinese) > len(chinese)
    for line, tail in zip(kept, tails, strict=True):
        if "\t" in line:
            text, *rest = (cell.strip() for cell in line.split("\t", 3))
            tag = next((cell for cell in rest[: 1 + rest[0].isdecimal()] if cell[:1].isalpha()), None)
            yield _entry(text, tag)
        elif tail and (annotated or tail["tag_after"] or not tail.string[: tail.start()].isascii()):
            tag = tail["tag"] or tail["tag_after"] or tail["tag_alone"] or tail["lac"]
            # To jieba, a frequency of 0 means "never cut this whole".
            yield _entry(tail.string[: tail.start()], tag, rejected=tail["frequency"] == "0")
        else:
            yield Entry(line)


def _tail(line: str) -> re.Match[str] | None:
    return _TAIL.search(" ".join(line.split()), 1) if not line.isalnum() and len(line) < 1000 else None


def _entry(text: str, tag: str | None, *, rejected: bool = False) -> Entry:
    kind = tag and _TYPES_OF_TAGS.get(tag, None if _PART_OF_SPEECH.fullmatch(tag) else tag)
    return Entry(text, "rejected" if rejected else "active", kind, typed_by_person=bool(kind))
