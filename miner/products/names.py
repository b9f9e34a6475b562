"""The parts of a product's name, and the keys under which their spellings pool."""

from enum import IntEnum
from functools import cache
from importlib.metadata import version
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.cache import Arrays, cached_arrays
from shengci.core.hashes import Hashes, Places
from shengci.core.kernels import inlined, kernel
from shengci.lexicon.folding import code_points
from shengci.miner.products.words import (
    CHINESE,
    INSIDE,
    IS_CHINESE,
    LETTERS,
    NUMBER,
    SPACE,
    Codes,
    Marks,
    Words,
    field_bounds,
    span_key,
)


class NameField(IntEnum):
    """Of a line of names. Each is as it was written, and any may be empty."""

    BRAND = 0
    OTHER_BRAND = 1
    """A second one: the same brand in another script, or a brand within it, as Redmi is within 小米."""
    MODEL = 2
    """With its series."""
    KIND = 3
    CATEGORY = 4


class Key(IntEnum):
    """The first are those of the parts."""

    BRAND = 0
    OTHER_BRAND = 1
    MODEL = 2
    KIND = 3
    CATEGORY = 4
    LEAD = 5
    """The word that opens the model, if it could be a name of its own, as iPhone could and the CP of CP13 could not."""
    REST = 6
    """The model without its lead."""
    PINYIN = 7
    """Of a Chinese brand."""


_SERIES = tuple(map(ord, "系列"))
_NETWORKS, _G = tuple(map(ord, "45")), ord("g")
_VOWELS = tuple(map(ord, "aeiouy"))
_SHORTEST_LEAD, _SHORTEST_CHINESE_LEAD, _SHORTEST_CODE = 4, 2, 6
_SHORTEST_CORE = 3
_LONGEST_SYLLABLE, _LAST_CHARACTER = 6, 0x9FFF


class ParsedNames(NamedTuple):
    """Lines of names, taken apart."""

    words: Words
    bounds: NDArray[np.int64]
    keys: Hashes
    """A row for each Key."""
    model_starts: Places
    lead_stops: Places
    model_stops: Places
    """Of what tells a model from others: without a closing 系列 or 5G, or a Chinese series before a long code."""

    @classmethod
    def of(cls, lines: str) -> "ParsedNames":
        words = Words.of(code_points(lines))
        bounds = field_bounds(words.codes, len(NameField))
        keys, places = _keys(*words, bounds, _syllables())
        return cls(words, bounds, keys, *places)

    def span(self, part: NameField) -> tuple[Places, Places]:
        return self.bounds[:, part].copy(), self.bounds[:, part + 1] - 1


def cores(names: ParsedNames) -> tuple[Places, Places]:
    """The span of what a seller keeps of a model in any wording: its longest number, if that is long enough to be rare.

    Of a series with no number it is all but the closing 系列. It is empty for any other model.
    """
    return _cores(names.words.marks, names.model_starts, names.model_stops)


@kernel
def _cores(marks: Marks, starts: Places, stops: Places) -> tuple[Places, Places]:
    firsts, ends = starts.copy(), stops.copy()
    for line in range(len(starts)):
        longest = 0
        for at in range(starts[line], stops[line]):
            if marks[at] == NUMBER:
                end = at + 1
                while marks[end] == INSIDE:
                    end += 1
                if end - at > longest:
                    longest, firsts[line], ends[line] = end - at, at, end if end - at >= _SHORTEST_CORE else at
    return firsts, ends


@cache
def _syllables() -> NDArray[np.uint8]:
    """The commonest reading of each character, so that no process but the first has to load pypinyin."""

    def build() -> Arrays:
        from pypinyin import lazy_pinyin

        readings = [lazy_pinyin(chr(code), errors="ignore") for code in range(ord("一"), _LAST_CHARACTER + 1)]
        spelled = [b""] * ord("一") + ["".join(each).encode("ascii", "ignore") for each in readings]
        return {"letters": np.array(spelled, f"S{_LONGEST_SYLLABLE}").view(np.uint8).reshape(len(spelled), -1)}

    return cached_arrays("syllables", version("pypinyin"), build)["letters"]


@kernel
def _keys(codes: Codes, marks: Marks, bounds: Places, syllables: NDArray[np.uint8]) -> tuple[Hashes, Places]:
    keys, places = np.zeros((Key.PINYIN.value + 1, len(bounds)), np.uint64), np.zeros((3, len(bounds)), np.int64)
    for line in range(len(bounds)):
        for part in range(bounds.shape[1] - 1):
            keys[part, line] = span_key(codes, marks, bounds[line, part], bounds[line, part + 1] - 1)
        start, stop = bounds[line, NameField.MODEL.value], bounds[line, NameField.MODEL.value + 1] - 1
        if stop - start > 2 and (codes[stop - 2], codes[stop - 1]) == _SERIES:
            stop -= 2
        if stop - start > 3 and codes[stop - 3] == SPACE and codes[stop - 2] in _NETWORKS and codes[stop - 1] == _G:
            stop -= 3
        if keys[Key.BRAND.value, line]:
            start = _code_start(marks, start, stop)
        lead = _lead_stop(codes, marks, start, stop)
        places[0, line], places[1, line], places[2, line] = start, lead, stop
        keys[Key.MODEL.value, line] = span_key(codes, marks, start, stop)
        keys[Key.LEAD.value, line] = span_key(codes, marks, start, lead)
        keys[Key.REST.value, line] = span_key(codes, marks, lead, stop)
        if keys[Key.BRAND.value, line] & IS_CHINESE:
            keys[Key.PINYIN.value, line] = _pinyin_key(codes, marks, bounds[line, 0], bounds[line, 1], syllables)
    return keys, places


@inlined
def _code_start(marks: Marks, start: int, stop: int) -> int:
    """Where MB-RE529 starts in 鲜呼吸 MB-RE529, since sellers leave out the series of such a code at will."""
    first = start
    for at in range(start, stop - 1):
        if marks[at] == CHINESE and marks[stop - 1] != CHINESE:
            first = at
    while first < stop and marks[first] <= CHINESE:
        first += 1
    size = numbers = 0
    for at in range(first, stop):
        size += marks[at] >= LETTERS
        numbers += marks[at] == NUMBER
    return first if size >= _SHORTEST_CODE and numbers and marks[first] == LETTERS else start


@inlined
def _lead_stop(codes: Codes, marks: Marks, start: int, stop: int) -> int:
    """`start` if it has no lead."""
    at, vowels = start, 0
    if marks[start] == CHINESE:
        while at < stop and marks[at] == CHINESE:
            at += 1
        return at if at - start >= _SHORTEST_CHINESE_LEAD else start
    while at < stop and marks[at] == (LETTERS if at == start else INSIDE):
        vowels += codes[at] in _VOWELS
        at += 1
    return at if at - start >= _SHORTEST_LEAD and vowels else start


@kernel
def _pinyin_key(codes: Codes, marks: Marks, start: int, stop: int, syllables: NDArray[np.uint8]) -> np.uint64:
    letters = np.zeros((stop - start, _LONGEST_SYLLABLE), np.uint32)
    for at in range(start, stop):
        if marks[at] == CHINESE and codes[at] < len(syllables):
            for letter in range(_LONGEST_SYLLABLE):
                letters[at - start, letter] = syllables[codes[at], letter]
        elif marks[at]:
            letters[at - start, 0] = codes[at]
    spelled = letters.ravel()
    return span_key(spelled, (spelled > 0) * np.uint8(INSIDE), 0, len(spelled))
