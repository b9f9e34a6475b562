"""Texts cut into lines, and lines into numbered items."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import inlined, kernel
from shengci.lexicon.folding import BOUNDARY, DIGIT, HAN, LETTER, Batch, class_table, code_points
from shengci.lexicon.prefixes import EMPTY_PREFIX, extend, slot_of
from shengci.lexicon.segmentation import INSIDE
from shengci.lexicon.transliteration import SYLLABLES
from shengci.miner.counting.owners import Owners, owners_of

MAX_ITEMS = 16
BREAK = 0
JOINER = 4
"""The kind of a space or mark inside a term, beside the character classes."""

NAME_DOT, _DOT, _SPACE, _HYPHEN, _PLUS, _AMPERSAND = map(ord, "·. -+&")
APOSTROPHES = tuple(map(ord, "'’"))
_SYLLABLES = np.sort(code_points(SYLLABLES))
_CONTINUES = 5
_CODE_POINTS = 0x110000


class Items(NamedTuple):
    """A place is an index into these arrays. There is a BREAK before and after each line."""

    ids: NDArray[np.int32]
    """Equal items have equal ids, numbered by first appearance."""
    texts: Owners
    offsets: NDArray[np.int32]
    """The item at place `p` is `codes[offsets[p] : offsets[p + 1]]`."""
    kinds: NDArray[np.uint8]
    """By id: BOUNDARY, JOINER, or the class of the item's first character."""


def finest_items(batch: Batch) -> Items:
    """Han characters, katakana and Hangul; runs of other letters; and numbers."""
    return word_items(batch, np.empty(0, np.int32))


def word_items(batch: Batch, words: NDArray[np.int32]) -> Items:
    """The words of a segmentation, as `cut` returns it."""
    marks = np.empty(len(batch.codes), np.uint8)
    places, long_items = _mark(marks, batch.codes, class_table(), words)
    # These are read at random. numpy asks the system for huge pages, which makes that quicker, and numba does not.
    ids, offsets = np.zeros(places, np.int32), np.zeros(places + 1, np.int32)
    offsets[places] = len(batch.codes)
    kinds = _number(ids, offsets, batch.codes, marks, long_items)
    return Items(ids, owners_of(offsets, batch.starts), offsets, kinds)


@inlined
def _is_syllable(code: np.uint32) -> bool:
    return bool(_SYLLABLES[np.searchsorted(_SYLLABLES[:-1], code)] == code)


@inlined
def _is_katakana_or_hangul(code: np.uint32) -> bool:
    """Each is an item, since a term needs two, and a run of them in Chinese text is mostly a brand."""
    return bool(0x30A1 <= code <= 0x30FF or 0xAC00 <= code <= 0xD7A3)


@inlined
def _kind_of_mark(codes: NDArray[np.uint32], position: int, classes: NDArray[np.uint8]) -> int:
    code, left, right = codes[position], codes[position - 1], codes[position + 1]
    before, after = classes[left], classes[right]
    if before == BOUNDARY or after == BOUNDARY:
        return BOUNDARY
    if code == NAME_DOT:
        return BOUNDARY if DIGIT in (before, after) else JOINER
    if before == HAN and after == HAN:
        # People type these for a name's dot, but between other characters they part two phrases.
        return JOINER if code in (_DOT, _HYPHEN) and _is_syllable(left) and _is_syllable(right) else BOUNDARY
    if HAN in (before, after):
        return JOINER if code == _DOT and before == LETTER else BOUNDARY
    if code in APOSTROPHES:
        return JOINER if before == LETTER and after == LETTER else BOUNDARY
    if code == _DOT and before == DIGIT and after == DIGIT:
        return DIGIT
    return JOINER if code in (_SPACE, _HYPHEN, _DOT, _PLUS, _AMPERSAND) else BOUNDARY


@kernel
def _mark(
    marks: NDArray[np.uint8], codes: NDArray[np.uint32], classes: NDArray[np.uint8], words: NDArray[np.int32]
) -> tuple[int, int]:
    """Mark each item's start with its kind. Returns the number of places, and of items of several characters."""
    places, long_items, before = 1, 0, BOUNDARY
    for position in range(len(codes)):
        kind = int(classes[codes[position]])
        if kind == BOUNDARY and before != BOUNDARY and position + 1 < len(codes):
            kind = _kind_of_mark(codes, position, classes)
        continues = kind == before and kind != HAN and not (kind == LETTER and _is_katakana_or_hangul(codes[position]))
        if len(words) and BOUNDARY < kind < JOINER and BOUNDARY < before < JOINER:
            continues = continues or words[position] == INSIDE
        marks[position] = _CONTINUES if continues else kind
        places += not continues
        long_items += continues and kind != BOUNDARY and marks[position - 1] != _CONTINUES
        before = kind
    return places, long_items


@kernel
def _number(
    ids: NDArray[np.int32],
    offsets: NDArray[np.int32],
    codes: NDArray[np.uint32],
    marks: NDArray[np.uint8],
    long_items: int,
) -> NDArray[np.uint8]:
    """Fill in the places, and return the kinds."""
    kinds = np.empty(len(ids), np.uint8)
    kinds[BREAK] = BOUNDARY
    slots = 16
    while slots < 2 * long_items:
        slots *= 2
    hashes, numbers = np.zeros(slots, np.uint64), np.zeros(slots + _CODE_POINTS, np.int32)
    place = named = 0
    for position in range(len(codes)):
        if marks[position] == _CONTINUES:
            continue
        place += 1
        offsets[place] = position
        if marks[position] == BOUNDARY:
            continue
        slot = np.int64(slots + codes[position])
        if marks[position + 1] == _CONTINUES:
            state, end = extend(EMPTY_PREFIX, codes[position]), position + 1
            while marks[end] == _CONTINUES:
                state, end = extend(state, codes[end]), end + 1
            slot = np.int64(slot_of(hashes, state))
            hashes[slot] = state
        if numbers[slot] == 0:
            named += 1
            numbers[slot], kinds[named] = named, marks[position]
        ids[place] = numbers[slot]
    return kinds[: named + 1].copy()
