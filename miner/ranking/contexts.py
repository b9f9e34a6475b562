"""Features from a sample of each candidate's uses: its neighbours, its wordings, and the probabilities of cuts."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.core.lanes import prefetch
from shengci.core.mlp import Rows
from shengci.lexicon.folding import DIGIT, HAN, LETTER
from shengci.miner.bit_sets import popcount
from shengci.miner.counting.items import BREAK, JOINER, Items
from shengci.miner.counting.owners import BLOCK, rank_at
from shengci.miner.counting.patterns import MOST_REPEATS, Patterns, gathered
from shengci.miner.near_duplicates import NO_GROUP
from shengci.miner.ranking.annotation import (
    CLASSES,
    RARITY_MASK,
    RARITY_SHIFT,
    STARTS_WORD,
    TAG_SHIFT,
    WORD_EDGES,
    Gap,
    word_classes,
)
from shengci.miner.ranking.candidates import PMI_STEPS, Window
from shengci.miner.ranking.network import PROBABILITIES

SAMPLE = 32


class Side(IntEnum):
    """The columns of one edge of a candidate. OWN is its item at that edge, and NEXT the item beyond."""

    ENTROPY = 0
    TOP_NEIGHBOUR_SHARE = 1
    AT_BREAK = 2
    PAIR_PMI = 3
    DICTIONARY_CUT = 4
    WORD_CUT = 5
    PHRASE_CUT = 6
    UNIGRAM_CUT = 7
    NAME_EDGE = 8
    PERSON_EDGE = 9
    OWN_RARITY = 10
    OWN_IS_SINGLE = 11
    NEXT_IS_SINGLE = 12
    OWN_IS_LETTER = 13
    OWN_IS_DIGIT = 14
    OWN_CLASS = 15  # A column for each word class.
    NEXT_CLASS = OWN_CLASS + CLASSES


class Context(IntEnum):
    """The columns of `context_features`. LEFT and RIGHT each begin the columns of a Side."""

    LEFT = 0
    RIGHT = 31
    WORDINGS = 62
    CLEAN_EDGES = 63
    SAMPLE_SIZE = 64
    WHOLE_LINE = 65
    AS_WORD = 66
    AS_PHRASE = 67
    AS_NAME = 68
    AS_PERSON = 69
    PRODUCT_END = 70
    INNER_WORD_CUT = 71
    INNER_PHRASE_CUT = 72
    WORDS = 73
    SINGLE_SHARE = 74
    COMMONEST_WORD = 75
    INNER_FUNCTION_WORDS = 76
    JOINERS = 77
    LENGTH = 78
    LENGTH_CLASS = 79  # A column each for 2, 3, 4 and more items.
    PROSE = 83


COLUMNS = Context.PROSE + 1

_OF_FIRST_USE = (
    *(edge + kind for edge in (Context.LEFT, Context.RIGHT) for kind in (Side.OWN_IS_LETTER, Side.OWN_IS_DIGIT)),
    *(Context.WORDS, Context.SINGLE_SHARE, Context.COMMONEST_WORD, Context.INNER_FUNCTION_WORDS, Context.JOINERS),
)
_IS_MEAN = ~np.isin(np.arange(COLUMNS), _OF_FIRST_USE)

_AHEAD = 8
_SURROUNDINGS = 10
"""How many items on each side make up a wording."""
_LEAST_APART = 40
"""Uses in one text that are closer than this are one use."""


def sample_uses(patterns: Patterns, window: Window, most: int) -> Patterns:
    """With up to `most` places each. A text that counts more than once is taken again."""
    owners, weights = window.items.texts.at(patterns.places), window.support.weights
    return Patterns(patterns.lengths, patterns.supports, *_sample_uses(patterns, owners, weights, most))


def context_features(sample: Patterns, window: Window, pair_pmi: NDArray[np.uint8], cuts: NDArray[np.uint8]) -> Rows:
    rows = np.zeros((len(sample.lengths), COLUMNS), np.float32)
    neighbours, wordings = np.empty((2, len(sample.places)), np.int32), np.empty(len(sample.places), np.uint64)
    owners = window.items.texts.at(sample.places)
    tables = word_classes(), PROBABILITIES, _bits_of(window.items.kinds)
    of_window = window.items, *window.annotation, pair_pmi, cuts
    _add_uses(rows, neighbours, wordings, owners, sample, *of_window, *tables)
    _summarize(rows, neighbours, wordings, gathered(window.texts.groups, owners), sample, _IS_MEAN)
    return rows


def _bits_of(kinds: NDArray[np.uint8]) -> NDArray[np.uint64]:
    """By id, one of 64 bits for a Han character, and none for any other item."""
    hashes = np.arange(len(kinds), dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return np.asarray((kinds == HAN).astype(np.uint64) << (hashes >> np.uint64(58)))


@kernel
def _sample_uses(
    patterns: Patterns, owners: NDArray[np.int32], weights: NDArray[np.int64], most: int
) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    _, supports, bounds, places = patterns
    new_bounds, sample = np.zeros(len(bounds), np.int64), np.empty(len(supports) * most, np.int32)
    filled = 0
    for row, support in enumerate(supports):
        first, stop, full = bounds[row], bounds[row + 1], filled + most
        last = first
        for index in range(first, stop, max(min(stop - first, support) // most, 1)):
            prefetch(weights, owners[min(index + 2 * _AHEAD, len(owners) - 1)])
            if index == first or places[index] - places[last] >= _LEAST_APART or owners[index] != owners[last]:
                for _ in range(min(weights[owners[index]], MOST_REPEATS, full - filled)):
                    sample[filled], filled, last = places[index], filled + 1, index
                if filled == full:
                    break
        new_bounds[row + 1] = filled
    return new_bounds, sample[:filled].copy()


@kernel
def _add_uses(
    rows: Rows,
    neighbours: NDArray[np.int32],
    wordings: NDArray[np.uint64],
    owners: NDArray[np.int32],
    sample: Patterns,
    items: Items,
    shapes: NDArray[np.uint16],
    gaps: NDArray[np.uint8],
    prose: NDArray[np.float32],
    pair_pmi: NDArray[np.uint8],
    cuts: NDArray[np.uint8],
    classes: NDArray[np.uint8],
    probabilities: NDArray[np.float32],
    bits: NDArray[np.uint64],
) -> None:
    """Add the sampled uses to the sums in `rows`, and note their neighbours and wordings."""
    (lengths, _, bounds, places), (ids, (blocks, _), _, kinds) = sample, items
    for row, length in enumerate(lengths):
        for use in range(bounds[row], bounds[row + 1]):
            soon = places[min(use + _AHEAD, len(places) - 1)]
            for edge in (soon - _SURROUNDINGS, soon + length + _SURROUNDINGS - 1):
                prefetch(ids, edge)
            prefetch(ids, soon)
            prefetch(shapes, soon)
            prefetch(gaps, soon)
            prefetch(gaps, soon + length)
            prefetch(pair_pmi, soon)
            prefetch(cuts, soon)
            prefetch(blocks, soon // BLOCK)
            prefetch(prose, owners[min(use + _AHEAD, len(places) - 1)])
            start, end = places[use], places[use] + length
            for side in range(2):
                gap = np.uint64(end if side else start)
                own, beside = np.uint64(gap - np.uint64(side)), np.uint64(gap - np.uint64(1 - side))
                at, shape, next_shape = side * Context.RIGHT, shapes[own], shapes[beside]
                neighbours[side, use] = ids[beside] * (kinds[ids[beside]] != JOINER)
                rows[row, at + Side.AT_BREAK] += neighbours[side, use] == BREAK
                rows[row, at + Side.PAIR_PMI] += pair_pmi[gap] * np.float32(1 / PMI_STEPS)
                rows[row, at + Side.DICTIONARY_CUT] += np.float32(shapes[gap] & STARTS_WORD)
                rows[row, at + Side.WORD_CUT] += probabilities[gaps[gap, Gap.WORD_CUT]]
                rows[row, at + Side.PHRASE_CUT] += probabilities[gaps[gap, Gap.PHRASE_CUT]]
                rows[row, at + Side.UNIGRAM_CUT] += cuts[gap] * np.float32(1 / 255)
                rows[row, at + Side.NAME_EDGE] += probabilities[gaps[gap, Gap.NAME_START + side]]
                rows[row, at + Side.PERSON_EDGE] += probabilities[gaps[gap, Gap.PERSON_START + side]]
                rows[row, at + Side.OWN_RARITY] += np.float32(shape >> RARITY_SHIFT & RARITY_MASK)
                rows[row, at + Side.OWN_IS_SINGLE] += shape & WORD_EDGES == WORD_EDGES
                rows[row, at + Side.NEXT_IS_SINGLE] += (next_shape & WORD_EDGES == WORD_EDGES) & (ids[beside] != BREAK)
                rows[row, at + Side.OWN_CLASS + classes[shape >> TAG_SHIFT]] += 1
                rows[row, at + Side.NEXT_CLASS + classes[next_shape >> TAG_SHIFT]] += 1
            rows[row, Context.CLEAN_EDGES] += shapes[start] & shapes[end] & STARTS_WORD
            rows[row, Context.WHOLE_LINE] += (ids[start - 1] == BREAK) & (ids[end] == BREAK)
            rows[row, Context.PRODUCT_END] += probabilities[gaps[end, Gap.PRODUCT_END]]
            word_cut = phrase_cut = np.float32(0)
            in_name = np.float32(1)
            for inner in range(start + 1, end):
                word_cut = max(word_cut, probabilities[gaps[inner, Gap.WORD_CUT]])
                phrase_cut = max(phrase_cut, probabilities[gaps[inner, Gap.PHRASE_CUT]])
                in_name = min(in_name, probabilities[gaps[inner, Gap.IN_NAME]])
            rows[row, Context.INNER_WORD_CUT] += word_cut
            rows[row, Context.INNER_PHRASE_CUT] += phrase_cut
            rows[row, Context.AS_WORD] += (
                probabilities[gaps[start, Gap.WORD_CUT]] * probabilities[gaps[end, Gap.WORD_CUT]] * (1 - word_cut)
            )
            rows[row, Context.AS_PHRASE] += (
                probabilities[gaps[start, Gap.PHRASE_CUT]] * probabilities[gaps[end, Gap.PHRASE_CUT]] * (1 - phrase_cut)
            )
            rows[row, Context.AS_NAME] += min(
                probabilities[gaps[start, Gap.NAME_START]], probabilities[gaps[end, Gap.NAME_END]], in_name
            )
            rows[row, Context.AS_PERSON] += min(
                probabilities[gaps[start, Gap.PERSON_START]], probabilities[gaps[end, Gap.PERSON_END]], in_name
            )

            # The Han characters around, as a set of 64 bits.
            around, text = np.uint64(0), rank_at(blocks, start)
            for distance in range(_SURROUNDINGS):
                left, right = np.uint64(max(start - 1 - distance, 0)), np.uint64(min(end + distance, len(ids) - 1))
                around |= bits[np.uint32(ids[left])] * np.uint64(rank_at(blocks, left) == text)
                around |= bits[np.uint32(ids[right])] * np.uint64(rank_at(blocks, right) == text)
            wordings[use] = around
            rows[row, Context.PROSE] += prose[owners[use]]

        first = places[bounds[row]]
        for side in range(2):
            kind, at = kinds[ids[first + side * (length - 1)]], side * Context.RIGHT
            rows[row, at + Side.OWN_IS_LETTER], rows[row, at + Side.OWN_IS_DIGIT] = kind == LETTER, kind == DIGIT
        for place in range(first, first + length):
            shape, is_inner = shapes[place], first < place < first + length - 1
            commonness = RARITY_MASK - (shape >> RARITY_SHIFT & RARITY_MASK)
            rows[row, Context.WORDS] += shape & STARTS_WORD
            rows[row, Context.SINGLE_SHARE] += (shape & WORD_EDGES == WORD_EDGES) / length
            rows[row, Context.COMMONEST_WORD] = max(rows[row, Context.COMMONEST_WORD], commonness)
            rows[row, Context.INNER_FUNCTION_WORDS] += is_inner and classes[shape >> TAG_SHIFT] == CLASSES - 1
            rows[row, Context.JOINERS] += kinds[ids[place]] == JOINER


@kernel
def _summarize(
    rows: Rows,
    neighbours: NDArray[np.int32],
    wordings: NDArray[np.uint64],
    groups: NDArray[np.int32],
    sample: Patterns,
    is_mean: NDArray[np.bool_],
) -> None:
    """Turn the sums into means, and fill in the columns that compare one use with another."""
    lengths, _, bounds, _ = sample
    sizes, logarithms = np.empty(SAMPLE, np.int64), np.log2(np.maximum(np.arange(SAMPLE + 1), 1))
    for row, length in enumerate(lengths):
        first, taken = bounds[row], bounds[row + 1] - bounds[row]
        for column in range(COLUMNS):
            rows[row, column] /= np.float32(taken if is_mean[column] else 1)
        for column in (Context.AS_WORD, Context.AS_PHRASE, Context.AS_NAME, Context.AS_PERSON):
            rows[row, column] = np.sqrt(rows[row, column])

        # Two uses that share two thirds of the characters around them are one wording, and so are near-duplicates.
        distinct = 0
        for use in range(taken):
            around, is_new = wordings[first + use], True
            sizes[use] = popcount(around)
            for earlier in range(use if sizes[use] > 1 else 0):
                if 3 * popcount(around & wordings[first + earlier]) >= 2 * max(sizes[use], sizes[earlier]):
                    is_new = False
                    break
            for earlier in range(use if groups[first + use] != NO_GROUP else 0):
                is_new &= groups[first + earlier] != groups[first + use]
            distinct += is_new
        for side in range(2):
            commonest, surprisal, at = 1, 0.0, side * Context.RIGHT
            beside = neighbours[side, first : first + taken]
            for use in range(taken):
                alike = 0
                for other in range(taken):
                    alike += beside[other] == beside[use]
                alike = 1 if beside[use] == BREAK else alike
                commonest, surprisal = max(commonest, alike), surprisal + logarithms[taken] - logarithms[alike]
            rows[row, at + Side.ENTROPY], rows[row, at + Side.TOP_NEIGHBOUR_SHARE] = (
                surprisal / taken,
                commonest / taken,
            )
        rows[row, Context.WORDINGS], rows[row, Context.SAMPLE_SIZE] = logarithms[distinct], logarithms[taken]
        rows[row, Context.LENGTH], rows[row, Context.LENGTH_CLASS + min(length, 5) - 2] = logarithms[length], 1
