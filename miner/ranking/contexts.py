"""Evidence from a sample of each candidate's uses: its neighbours, its wordings, and how its edges and inside read."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import inlined, kernel
from shengci.lexicon.dictionary import base_dictionary
from shengci.lexicon.folding import DIGIT, HAN, LETTER
from shengci.miner.counting.items import BREAK, JOINER, Items
from shengci.miner.counting.patterns import MOST_REPEATS, Patterns
from shengci.miner.ranking.candidates import BOND_STEPS
from shengci.miner.ranking.judge import Rows
from shengci.miner.ranking.reading import (
    ENDS_WORD,
    IN_NAME,
    NAME_END,
    NAME_START,
    PERSON_END,
    PERSON_START,
    PHRASE_CUT,
    PRODUCT_END,
    RARITY_SHIFT,
    STARTS_WORD,
    TAG_SHIFT,
    WORD_CUT,
)

SAMPLE = 32

# jieba's parts of speech by their first letters: names, other nouns, verbs, qualities, amounts, places and times,
# and function words. Class 0 is all else.
_WORD_CLASSES = (("nr", "ns", "nt", "nz"), ("n", "vn", "j"), ("v",), ("a", "b", "z"), ("m", "q"), ("f", "s", "t"))
_FUNCTION_WORDS = ("u", "p", "c", "d", "r", "y", "e")
_CLASSES = 8

# Columns. The left side's come first, then the same for the right, then those of the whole.
ENTROPY, _TOP_SHARE, AT_BREAK, _BOND, _DICTIONARY_CUT, _WORD_CUT, _PHRASE_CUT, _FITTED_CUT = range(8)
_NAME_EDGE, _PERSON_EDGE, _OWN_RARITY, _OWN_IS_SINGLE, _NEXT_IS_SINGLE, OWN_KIND, _OWN_CLASS = *range(8, 14), 15
_NEXT_CLASS = _OWN_CLASS + _CLASSES
SIDE = _NEXT_CLASS + _CLASSES
WORDINGS, CLEAN_EDGES, _SAMPLED, _ALONE, _AS_WORD, _AS_PHRASE, _AS_NAME, _AS_PERSON = range(2 * SIDE, 2 * SIDE + 8)
_PRODUCT_END, _INNER_WORD_CUT, _INNER_PHRASE_CUT, _WORDS, _SINGLES, _COMMONEST, _INNER_FUNCTION, _JOINERS = range(
    2 * SIDE + 8, 2 * SIDE + 16
)
LENGTH = _JOINERS + 1
COLUMNS = LENGTH + 5

_SURROUNDINGS = 10
"""How many items on each side make up a wording."""
_LEAST_APART = 40
"""Uses in one text that are closer than this are one use."""


@cache
def word_classes() -> NDArray[np.uint8]:
    """The class of each tag in a shape."""
    classes = np.zeros(1 << (16 - TAG_SHIFT), np.uint8)
    for tag, name in enumerate(base_dictionary().tag_names):
        matches = (
            number for number, starts in enumerate([*_WORD_CLASSES, _FUNCTION_WORDS], 1) if name.startswith(starts)
        )
        classes[tag] = next(matches, 0)
    return classes


def prose_likeness(shapes: NDArray[np.uint16]) -> float:
    """From 0 for listings to 1 for running prose, by the share of characters in function words."""
    sample = shapes[:: len(shapes) // 100_000 + 1]
    return min(float(np.mean(word_classes()[sample >> TAG_SHIFT] == _CLASSES - 1)) / 0.12, 1)


@inlined
def _bits(value: np.uint64) -> int:
    count = 0
    while value:
        value &= value - np.uint64(1)
        count += 1
    return count


@inlined
def sample_uses(
    places: NDArray[np.int32],
    first: int,
    stop: int,
    support: int,
    texts: NDArray[np.int32],
    weights: NDArray[np.int64],
    sample: NDArray[np.int32],
) -> int:
    """Fill `sample` with some of a pattern's places, and return how many. A text that counts more is taken again."""
    taken, last = 0, -_LEAST_APART
    for index in range(first, stop, max(min(stop - first, support) // len(sample), 1)):
        place = places[index]
        if place - last >= _LEAST_APART or texts[place] != texts[last]:
            for _ in range(min(weights[texts[place]], MOST_REPEATS, len(sample) - taken)):
                sample[taken], taken, last = place, taken + 1, place
            if taken == len(sample):
                break
    return taken


@kernel
def context_evidence(
    chosen: NDArray[np.int64],
    patterns: Patterns,
    items: Items,
    weights: NDArray[np.int64],
    shapes: NDArray[np.uint16],
    gaps: NDArray[np.uint8],
    bonds: NDArray[np.uint8],
    cuts: NDArray[np.uint8],
    classes: NDArray[np.uint8],
    chances: NDArray[np.float32],
) -> Rows:
    (lengths, supports, bounds, places), (ids, texts, _, kinds) = patterns, items
    rows = np.zeros((len(chosen), COLUMNS), np.float32)
    sample, neighbours = np.empty(SAMPLE, np.int32), np.empty((2, SAMPLE), np.int32)
    wordings, sizes = np.empty(SAMPLE, np.uint64), np.empty(SAMPLE, np.int64)
    logarithms = np.log2(np.maximum(np.arange(SAMPLE + 1), 1))
    for row, pattern in enumerate(chosen):
        length, distinct = lengths[pattern], 0
        taken = sample_uses(places, bounds[pattern], bounds[pattern + 1], supports[pattern], texts, weights, sample)
        for use in range(taken):
            start, end = sample[use], sample[use] + length
            for side in range(2):
                gap, own, beside = (end, end - 1, end) if side else (start, start, start - 1)
                at, shape, next_shape = side * SIDE, shapes[own], shapes[beside]
                neighbours[side, use] = ids[beside] if kinds[ids[beside]] != JOINER else BREAK
                rows[row, at + AT_BREAK] += neighbours[side, use] == BREAK
                rows[row, at + _BOND] += bonds[gap] / np.float32(BOND_STEPS)
                rows[row, at + _DICTIONARY_CUT] += shapes[gap] & STARTS_WORD
                rows[row, at + _WORD_CUT] += chances[gaps[gap, WORD_CUT]]
                rows[row, at + _PHRASE_CUT] += chances[gaps[gap, PHRASE_CUT]]
                rows[row, at + _FITTED_CUT] += cuts[gap] / np.float32(255)
                rows[row, at + _NAME_EDGE] += chances[gaps[gap, NAME_START + side]]
                rows[row, at + _PERSON_EDGE] += chances[gaps[gap, PERSON_START + side]]
                rows[row, at + _OWN_RARITY] += shape >> RARITY_SHIFT & 15
                rows[row, at + _OWN_IS_SINGLE] += shape & 3 == STARTS_WORD + ENDS_WORD
                rows[row, at + _NEXT_IS_SINGLE] += next_shape & 3 == STARTS_WORD + ENDS_WORD and ids[beside] != BREAK
                rows[row, at + _OWN_CLASS + classes[shape >> TAG_SHIFT]] += 1
                rows[row, at + _NEXT_CLASS + classes[next_shape >> TAG_SHIFT]] += 1
            rows[row, CLEAN_EDGES] += shapes[start] & shapes[end] & STARTS_WORD
            rows[row, _ALONE] += ids[start - 1] == BREAK and ids[end] == BREAK
            rows[row, _PRODUCT_END] += chances[gaps[end, PRODUCT_END]]
            word_cut = phrase_cut = np.float32(0)
            in_name = np.float32(1)
            for gap in range(start + 1, end):
                word_cut = max(word_cut, chances[gaps[gap, WORD_CUT]])
                phrase_cut = max(phrase_cut, chances[gaps[gap, PHRASE_CUT]])
                in_name = min(in_name, chances[gaps[gap, IN_NAME]])
            rows[row, _INNER_WORD_CUT] += word_cut
            rows[row, _INNER_PHRASE_CUT] += phrase_cut
            rows[row, _AS_WORD] += chances[gaps[start, WORD_CUT]] * chances[gaps[end, WORD_CUT]] * (1 - word_cut)
            rows[row, _AS_PHRASE] += (
                chances[gaps[start, PHRASE_CUT]] * chances[gaps[end, PHRASE_CUT]] * (1 - phrase_cut)
            )
            rows[row, _AS_NAME] += min(chances[gaps[start, NAME_START]], chances[gaps[end, NAME_END]], in_name)
            rows[row, _AS_PERSON] += min(chances[gaps[start, PERSON_START]], chances[gaps[end, PERSON_END]], in_name)

            # The Han characters around, as a set of 64 bits. Two uses that share two thirds of them are one wording.
            around = np.uint64(0)
            for edge, step in ((start - 1, -1), (end + 0, 1)):
                for place in range(edge, min(max(edge + step * _SURROUNDINGS, 0), len(ids)), step):
                    if texts[place] != texts[start]:
                        break
                    bit = np.uint64(ids[place]) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(58)
                    around |= np.uint64(kinds[ids[place]] == HAN) << bit
            wordings[use], sizes[use], is_new = around, _bits(around), True
            for earlier in range(use if sizes[use] > 1 else 0):
                if 3 * _bits(around & wordings[earlier]) >= 2 * max(sizes[use], sizes[earlier]):
                    is_new = False
                    break
            distinct += is_new
        for column in range(COLUMNS):
            rows[row, column] /= np.float32(taken)

        for side in range(2):
            commonest, surprise = 1, 0.0
            for use in range(taken):
                alike = 0
                for other in range(taken):
                    alike += neighbours[side, other] == neighbours[side, use]
                alike = 1 if neighbours[side, use] == BREAK else alike
                commonest, surprise = max(commonest, alike), surprise + logarithms[taken] - logarithms[alike]
            rows[row, side * SIDE + ENTROPY], rows[row, side * SIDE + _TOP_SHARE] = surprise / taken, commonest / taken
            kind = kinds[ids[sample[0] + side * (length - 1)]]
            rows[row, side * SIDE + OWN_KIND], rows[row, side * SIDE + OWN_KIND + 1] = kind == LETTER, kind == DIGIT
        rows[row, WORDINGS], rows[row, _SAMPLED] = logarithms[distinct], logarithms[taken]
        for column in range(_AS_WORD, _PRODUCT_END):
            rows[row, column] = np.sqrt(rows[row, column])
        rows[row, LENGTH], rows[row, LENGTH + 1 + min(length, 5) - 2] = logarithms[length], 1
        for place in range(sample[0], sample[0] + length):
            shape, is_inner = shapes[place], sample[0] < place < sample[0] + length - 1
            rows[row, _WORDS] += shape & STARTS_WORD
            rows[row, _SINGLES] += (shape & 3 == STARTS_WORD + ENDS_WORD) / length
            rows[row, _COMMONEST] = max(rows[row, _COMMONEST], 15 - (shape >> RARITY_SHIFT & 15))
            rows[row, _INNER_FUNCTION] += is_inner and classes[shape >> TAG_SHIFT] == _CLASSES - 1
            rows[row, _JOINERS] += kinds[ids[place]] == JOINER
    return rows
