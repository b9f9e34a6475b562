"""JSON documents, saved web pages and subtitles."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from shengci.core.errors import ShengciError
from shengci.services.files import pages
from shengci.services.files.source import UNDECODED, InputFile

MAX_JSON_VALUE = 100 * 10**6
"""Characters in one value. The items of a top-level array are read one at a time, so it may be of any size."""

_ONE_VALUE_A_LINE = re.compile(r"\s*+[\[{].*[\]}][ \t]*+\n\s*+[^\s,\]]")
_DOCUMENT = re.compile(
    r"""\s*+(?: \{[ \t]*+\n\s*+" | \[\s*+(?: \{\s*+" | "[^"]*+"\s*+(?:,\s*+"|\]\s*+$) ) )""", re.VERBOSE
)
_COMMENT = r"//.*\n|/\*(?s:.*?)\*/"
_LEADING_COMMENTS = re.compile(rf"(?:\s|{_COMMENT})*+")
_BETWEEN_VALUES = re.compile(rf"(?:[\s,\ufeff]+|{_COMMENT})*+")

_PAGE = re.compile(r"(?:\s|<\?xml[^>]*+>|<!--.*?-->)*+<(?:!doctype html|html|head|body)\b", re.IGNORECASE | re.DOTALL)
_SUBTITLES = re.compile(r"\s*+(?:\[Script Info\]|WEBVTT|\d+\s+\d\d?:\d\d:\d\d[,.]\d+ -->)")
_STYLE = re.compile(r"\{[^{}]*\}|<[^<>]*>")
_FIELDS_BEFORE_SPEECH = 9


def json_start(source: InputFile) -> str:
    """The head, from where JSON would start: editors and configuration files put comments above it."""
    return _LEADING_COMMENTS.sub("", source.head, 1)


def is_json_document(source: InputFile) -> bool:
    start = json_start(source)
    if _ONE_VALUE_A_LINE.match(start):
        # Read line by line, a comment would be a text.
        return start != source.head.lstrip() and start.startswith('{"')
    return bool(_DOCUMENT.match(start)) or (source.suffix == ".json" and start[:1] in ("[", "{"))


def json_values(source: InputFile) -> Iterator[Any]:
    """The items of a top-level array, or else each top-level value.

    Not ijson: it fails a whole file for one NaN, raw tab or 20-digit id, and changes a text with half an emoji.
    """
    decode = json.JSONDecoder(strict=False).raw_decode
    blocks = source.blocks()
    text, at, lines_before, in_array = "", 0, 0, False
    while True:
        at = _BETWEEN_VALUES.match(text, at).end()  # type: ignore[union-attr]
        if text.startswith("]" if in_array else "[", at):
            in_array, at = not in_array, at + 1
            continue
        try:
            value, at = decode(text, at)
        except RecursionError:
            raise source.error(
                "json_size", lines_before + text.count("\n", 0, at) + 1, MAX_JSON_VALUE // 10**6
            ) from None
        except ValueError as error:
            # The value may only be cut short. Doubling what is held keeps the retries linear.
            lines_before += text.count("\n", 0, at)
            rest = text[at:]
            if len(rest) <= MAX_JSON_VALUE and (more := _at_least(len(rest) + 1, blocks)):
                text, at = rest + more, 0
                continue
            if not rest and not in_array:
                return
            line = lines_before + text.count("\n", at, getattr(error, "pos", at)) + 1
            code = "json_size" if len(rest) > MAX_JSON_VALUE else "json_broken"
            raise source.error(code, line, MAX_JSON_VALUE // 10**6) from None
        yield value


def _at_least(characters: int, blocks: Iterator[str]) -> str:
    taken = []
    for block in blocks:
        taken.append(block)
        if (characters := characters - len(block)) <= 0:
            break
    return "".join(taken)


def wrapped_rows(value: Any, depth: int = 3) -> list[list[Any]]:
    """The arrays of objects in a wrapper such as `{"code": 0, "data": {"items": [...]}}`."""
    if isinstance(value, list):
        return [value] if value and isinstance(value[0], dict) else []
    if isinstance(value, dict) and depth:
        return list(chain.from_iterable(wrapped_rows(inner, depth - 1) for inner in value.values()))
    return []


def is_page(source: InputFile) -> bool:
    return source.suffix in (".html", ".htm") or bool(_PAGE.match(source.head))


def page_texts(source: InputFile) -> list[str]:
    markup = _at_least(pages.MAX_CHARACTERS + 1, source.blocks()).lstrip("\ufeff")
    if damage := UNDECODED.search(markup):
        raise source.error("encoding_bytes", markup.count("\n", 0, damage.start()) + 1, source.encoding)
    try:
        return pages.texts(markup)
    except ShengciError as error:
        raise source.error("page_unreadable", error) from None


def is_subtitles(source: InputFile) -> bool:
    return bool(_SUBTITLES.match(source.head))


def subtitle_texts(source: InputFile) -> Iterator[str]:
    """What is said in an ASS, SRT or WebVTT file, without times and styles."""
    is_said = False
    for line in source.sound_lines():
        said = line.split(",", _FIELDS_BEFORE_SPEECH)[-1] if line.startswith("Dialogue:") else line * is_said
        is_said = "-->" in line or (is_said and bool(line.strip()))
        if said := " ".join(_STYLE.sub("", said.replace("\\N", " ").replace("\\n", " ")).split()):
            yield said
