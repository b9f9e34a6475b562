"""Folding of width, case and traditional forms, and the class of each character.

One code point always folds to one code point, so an offset into folded text is an offset into the original.
"""

import sys
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.cache import Arrays, cached_arrays

BOUNDARY, HAN, LETTER, DIGIT = range(4)

_LAST_LETTER = 0x33FFF
_NAME_DOTS = "・‧•"


def _character_class(character: str) -> int:
    if character.isdecimal():
        return DIGIT
    if character == "〇" or unicodedata.name(character, "").startswith(("CJK UNIFIED", "CJK COMPATIBILITY IDEO")):
        return HAN
    return LETTER if character.isalpha() else BOUNDARY


def _build_tables() -> Arrays:
    from opencc import OpenCC

    simplify = OpenCC("t2s").convert
    folded = np.arange(sys.maxunicode + 1, dtype=np.uint32)
    classes = np.zeros(sys.maxunicode + 1, np.uint8)
    for code in range(_LAST_LETTER + 1):
        character = chr(code)
        classes[code] = _character_class(character)
        plain = simplify(character) if classes[code] == HAN else character
        plain = unicodedata.normalize("NFKC", plain).lower()
        # ① and ² are marks in running text: folded to digits they would join their neighbours.
        if len(plain) == 1 and unicodedata.category(character) != "No":
            folded[code] = ord("·" if plain in _NAME_DOTS else plain)
    while not np.array_equal(twice := folded[folded], folded):
        folded = twice
    changed = np.flatnonzero(folded != np.arange(len(folded)))
    return {"changed": changed, "folded": folded[changed], "classes": classes}


@cache
def _tables() -> Arrays:
    return cached_arrays("characters", 1, _build_tables)


@cache
def _translation() -> dict[int, int]:
    return dict(zip(_tables()["changed"].tolist(), _tables()["folded"].tolist(), strict=True))


@cache
def fold_table() -> NDArray[np.uint32]:
    """The folded form of each code point."""
    table = np.arange(sys.maxunicode + 1, dtype=np.uint32)
    table[_tables()["changed"]] = _tables()["folded"]
    return table


def class_table() -> NDArray[np.uint8]:
    """BOUNDARY, HAN, LETTER or DIGIT for each code point."""
    return _tables()["classes"]


def fold(text: str) -> str:
    """The form under which the spellings of a term pool: its key."""
    return text.translate(_translation())


def code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def joined_code_points(texts: Sequence[str]) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """The texts as they are written, each with a line feed after it; and where each starts."""
    starts = np.zeros(len(texts) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)) + 1, out=starts[1:])
    return code_points("\n".join([*texts, ""])), starts


def string_of(codes: NDArray[np.uint32]) -> str:
    return str(codes.data, "utf-32-le", "surrogatepass")


class Batch(NamedTuple):
    """Folded texts in one array. Text `i` is `codes[starts[i] : starts[i + 1] - 1]`; a line feed follows it."""

    codes: NDArray[np.uint32]
    starts: NDArray[np.int64]

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Batch":
        codes, starts = joined_code_points(texts)
        return cls(fold_table()[codes], starts)
