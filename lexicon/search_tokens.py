"""What a search index folds and cuts beyond `folding`. Like that, it maps one code point to one.

Terms are not keyed so: 著名 and 着名 are the same to a search, but only the first is a word.
"""

import re
import unicodedata
from functools import cache

import numpy as np
from numpy.typing import NDArray

from shengci.core.cache import Arrays, cached_arrays
from shengci.lexicon.folding import HAN, LETTER, class_table, fold, fold_table

_ACCENTED = re.compile(r"LATIN SMALL LETTER ([A-Z]) WITH ")
_SYLLABARIES = ("HIRAGANA", "KATAKANA", "HANGUL")
_REGIONAL_FORMS = ("jp2t", "tw2t", "hk2t")
# Taiwan writes 穿著 for 穿着, and shops write の for 的. OpenCC changes the first only within a word.
_SAME_IN_USE = {"著": "着", "の": "的"}
_PLANE = 0x10000


def _is_in_everyday_use(character: str) -> bool:
    """Japan writes 芸 for 艺, but in China it is a character of its own."""
    return bool(character.encode("gb2312", "ignore"))


def _build_tables() -> Arrays:
    from opencc import OpenCC

    converters, classes = [OpenCC(name).convert for name in _REGIONAL_FORMS], class_table()[:_PLANE]
    plain, syllables = dict(_SAME_IN_USE), []
    for character in map(chr, np.flatnonzero(classes == LETTER).tolist()):
        name = unicodedata.name(character, "")
        if accented := _ACCENTED.match(name):
            plain[character] = accented[1].lower()
        elif name.startswith(_SYLLABARIES):
            syllables.append(ord(character))
    for character in map(chr, np.flatnonzero(classes == HAN).tolist()):
        if fold(character) == character and not _is_in_everyday_use(character):
            forms = (fold(convert(character)) for convert in converters)
            if form := next(filter(_is_in_everyday_use, forms), None):
                plain[character] = form
    changed, targets = (np.array(list(map(ord, each))) for each in (plain, plain.values()))
    return {"changed": changed, "plain": targets, "syllables": np.array(syllables)}


@cache
def _tables() -> Arrays:
    return cached_arrays("search_characters", 1, _build_tables)


@cache
def token_table() -> NDArray[np.uint32]:
    """As `fold_table`, and also without accents (é), and with China's form of a regional character (桜, 黒)."""
    table = np.arange(len(fold_table()), dtype=np.uint32)
    table[_tables()["changed"]] = _tables()["plain"]
    return table[fold_table()]


def token_codes(codes: NDArray[np.uint32]) -> NDArray[np.uint32]:
    return token_table()[codes]


@cache
def token_classes() -> NDArray[np.uint8]:
    """As `class_table`, but kana and Hangul count as HAN: each is a token, since their words have no spaces between."""
    classes = class_table().copy()
    classes[_tables()["syllables"]] = HAN
    return classes


@cache
def _translation() -> dict[int, int]:
    return dict(zip(_tables()["changed"].tolist(), _tables()["plain"].tolist(), strict=True))


def token_form(folded: str) -> str:
    return folded.translate(_translation())
