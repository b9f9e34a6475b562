"""The words of a product's name, found so that blanks and punctuation between them have no effect.

A word is a Chinese character, a run of letters, or a number with the letters after it. A variant such as Pro belongs to
the word before it, so 17 Pro Max and 17promax are the same one word, and neither holds the word 17.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.hashes import Hashes
from shengci.core.kernels import inlined, kernel
from shengci.lexicon.folding import BOUNDARY, DIGIT, HAN, LETTER, class_table, code_points, fold_table
from shengci.lexicon.prefixes import hash_of

Codes = NDArray[np.uint32]
Marks = NDArray[np.uint8]

SKIPPED, CHINESE, LETTERS, NUMBER, INSIDE = range(5)
"""A character is in no word, opens one of three sorts, or goes on with the word before it."""
TAB, LINE_FEED, SPACE, HYPHEN = map(ord, "\t\n -")
IS_CHINESE = np.uint64(1)
"""This bit is set in the key of a name that has a Chinese character."""

_VARIANTS = ("pro", "max", "promax", "plus", "proplus", "ultra", "mini", "air", "lite", "se", "fe", "ti", "turbo")
_BASE, _SIZE_SHIFT, _TOTAL = np.uint64(0x9E3779B97F4A7C15), np.uint64(57), np.uint64((1 << 57) - 2)
_POWERS = _BASE ** np.arange(1 << 7, dtype=np.uint64)
_PLUS, _POINT, _ZERO = map(ord, "+.0")


class Words(NamedTuple):
    """Folded text that ends with a line feed, and a mark for each character."""

    codes: Codes
    marks: Marks

    @classmethod
    def of(cls, written: Codes) -> "Words":
        codes = fold_table()[written]
        return cls(codes, _marks(codes, class_table(), _variants()))


def keys_of(names: list[str]) -> Hashes:
    """The hash that the spellings of each name share; 0 for one with no word."""
    words = Words.of(code_points("\n".join([*(name.replace("\n", " ") for name in names), ""])))
    return _keys(*words, np.flatnonzero(words.codes == LINE_FEED))


def joined(first: Hashes, second: Hashes) -> Hashes:
    """The key of each two names written as one."""
    sizes = second >> _SIZE_SHIFT
    total = (first & _TOTAL) * _POWERS[sizes] + (second & _TOTAL)
    return np.asarray((first >> _SIZE_SHIFT) + sizes << _SIZE_SHIFT | total & _TOTAL | (first | second) & IS_CHINESE)


def field_bounds(codes: Codes, fields: int) -> NDArray[np.int64]:
    """Of lines of fields with tabs between them. A field starts at its bound, and stops just before the next."""
    bounds = np.concatenate([[0], np.flatnonzero((codes == TAB) | (codes == LINE_FEED)) + 1])
    return np.column_stack([bounds[:-1].reshape(-1, fields), bounds[fields::fields]])


@cache
def _variants() -> Hashes:
    return np.array([_hash(code_points(word).copy()) for word in _VARIANTS], np.uint64)


@kernel
def _hash(codes: Codes) -> np.uint64:
    return hash_of(codes, 0, len(codes))


@kernel
def _marks(codes: Codes, classes: Marks, variants: Hashes) -> Marks:
    marks, last, zero = np.zeros(len(codes), np.uint8), BOUNDARY, -1
    for at in range(len(codes) - 1):
        own, after = classes[codes[at]], classes[codes[at + 1]]
        if at == zero:
            continue
        if own == HAN:
            marks[at] = CHINESE
        elif own == DIGIT:
            marks[at] = INSIDE if last == DIGIT else NUMBER
        elif own == LETTER and last >= LETTER:
            marks[at] = INSIDE
        elif own == LETTER:
            marks[at] = LETTERS
            if at > 1 and codes[at - 1] in (SPACE, HYPHEN) and (marks[at - 2] >= LETTERS or at - 2 == zero):
                stop = at
                while classes[codes[stop]] == LETTER:
                    stop += 1
                word = hash_of(codes, at, stop)
                for variant in variants:
                    if word == variant:
                        marks[at] = INSIDE
        elif codes[at] == _POINT and last == DIGIT and after == DIGIT:
            # 3.0 is 3.
            is_whole = codes[at + 1] == _ZERO and classes[codes[at + 2]] != DIGIT and codes[at + 2] != _POINT
            marks[at], own, zero = SKIPPED if is_whole else INSIDE, DIGIT, at + 1 if is_whole else zero
        elif codes[at] == _PLUS and last >= LETTER and after < LETTER:
            marks[at] = INSIDE
        last = own
    return marks


@inlined
def span_key(codes: Codes, marks: Marks, start: int, stop: int) -> np.uint64:
    """From the high bits down: the number of its characters, a polynomial of them, and IS_CHINESE."""
    size = total = is_chinese = np.uint64(0)
    for at in range(start, stop):
        if marks[at]:
            size, total = size + np.uint64(1), total * _BASE + np.uint64(codes[at])
            is_chinese |= np.uint64(marks[at] == CHINESE)
    return size << _SIZE_SHIFT | total << np.uint64(1) & _TOTAL | is_chinese


@kernel
def _keys(codes: Codes, marks: Marks, stops: NDArray[np.int64]) -> Hashes:
    keys = np.zeros(len(stops), np.uint64)
    for name in range(len(stops)):
        keys[name] = span_key(codes, marks, stops[name - 1] + 1 if name else 0, stops[name])
    return keys
