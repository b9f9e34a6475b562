"""Each place's annotation, before any counting: its dictionary word, and the gap network's outputs."""

from enum import IntEnum
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import inlined, kernel
from shengci.core.lanes import prefetch
from shengci.lexicon.dictionary import base_dictionary
from shengci.lexicon.folding import DIGIT, LETTER, Batch
from shengci.lexicon.segmentation import INSIDE, cut
from shengci.lexicon.snapshot import Snapshot
from shengci.miner.counting.items import APOSTROPHES, BREAK, JOINER, NAME_DOT, Items
from shengci.miner.parallel import in_shares
from shengci.miner.ranking.network import Network, feature


class Gap(IntEnum):
    """The heads of the gap network: each gives a probability for the gap before a place."""

    WORD_CUT = 0
    PHRASE_CUT = 1
    NAME_START = 2
    NAME_END = 3
    IN_NAME = 4
    PRODUCT_END = 5
    PERSON_START = 6
    PERSON_END = 7


# A shape packs an item's dictionary word: from the low bits up, whether the item starts it,
# whether it ends it, the word's rarity (0 to 15) and its part of speech. Items that are no word have a tag by kind.
STARTS_WORD, ENDS_WORD, RARITY_SHIFT, TAG_SHIFT = 1, 2, 2, 6
WORD_EDGES, RARITY_MASK = STARTS_WORD | ENDS_WORD, 15
_FIRST_KIND_TAG = 64
_PLACES_AT_ONCE, _AHEAD = 16384, 4
_FIRST_RUN_SYMBOL, _FIRST_HAN, _DOT = 0x110000, 0x3400, ord(".")

# jieba's parts of speech by their first letters: names, other nouns, verbs, qualities, amounts, places and times,
# and function words. Class 0 is all else.
_WORD_CLASSES = (("nr", "ns", "nt", "nz"), ("n", "vn", "j"), ("v",), ("a", "b", "z"), ("m", "q"), ("f", "s", "t"))
_FUNCTION_WORDS = ("u", "p", "c", "d", "r", "y", "e")
CLASSES = 8
_FUNCTION_WORDS_IN_PROSE = 0.12


class _Template(IntEnum):
    """The gap network's features. Each has a column of slots."""

    LEFT_3 = 0
    LEFT_2 = 1
    LEFT = 2
    RIGHT = 3
    RIGHT_2 = 4
    RIGHT_3 = 5
    LEFT_PAIR = 6
    MIDDLE_PAIR = 7
    RIGHT_PAIR = 8
    LEFT_SHAPE = 9
    RIGHT_SHAPE = 10
    LEFT_2_SHAPE = 11
    RIGHT_2_SHAPE = 12
    WORD_EDGE_PATTERN = 13
    LEFT_AND_EDGES = 14
    RIGHT_AND_EDGES = 15


_GAP_FEATURES = len(_Template)


class Annotation(NamedTuple):
    shapes: NDArray[np.uint16]
    gaps: NDArray[np.uint8]
    prose: NDArray[np.float32]
    """For each text, its share of function words: near 0 in a listing, and from 1 to 2 in running prose."""


def annotate(batch: Batch, items: Items, network: Network, threads: int | None, hidden: Snapshot) -> Annotation:
    """`hidden` rejects dictionary words, so that training can treat known words as unknown."""
    size, prose = len(items.ids), np.zeros(len(batch.starts) - 1, np.float32)
    annotation = Annotation(np.zeros(size, np.uint16), np.zeros((size, len(Gap)), np.uint8), prose)

    def work(first: int, stop: int) -> None:
        steps = np.arange(batch.starts[first], batch.starts[stop], _PLACES_AT_ONCE)
        edges = np.unique(np.append(np.searchsorted(batch.starts, steps), stop)).tolist()
        for some, more in pairwise(edges):
            start, shapes, slots = gap_features(batch, items, some, more, hidden)
            annotation.shapes[start : start + len(shapes)] = shapes
            annotation.gaps[start : start + len(shapes)] = network.outputs(slots)
            owners = items.texts.at(np.arange(start, start + len(shapes), dtype=np.int32))
            _count_function_words(prose, owners, shapes, word_classes())

    in_shares(work, batch.starts, threads)
    np.minimum(prose / np.diff(batch.starts) / _FUNCTION_WORDS_IN_PROSE, 2, out=prose)
    return annotation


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


@kernel
def _count_function_words(
    counts: NDArray[np.float32], texts: NDArray[np.int32], shapes: NDArray[np.uint16], classes: NDArray[np.uint8]
) -> None:
    for place, shape in enumerate(shapes):
        counts[np.uint32(texts[place])] += classes[shape >> TAG_SHIFT] == CLASSES - 1


def gap_features(
    batch: Batch, items: Items, first: int, stop: int, hidden: Snapshot | None
) -> tuple[int, NDArray[np.uint16], NDArray[np.int32]]:
    """For some consecutive texts: their first place, and each place's shape and feature slots."""
    origin, end = batch.starts[first], batch.starts[stop]
    words = cut(Batch(batch.codes[origin:end], batch.starts[first : stop + 1] - origin), hidden, _NOTHING_HELD)
    start, after = np.searchsorted(items.offsets[1:-1], np.array([origin, end], np.int32)) + 1
    dictionary = base_dictionary()
    return int(start), *_gap_features(
        batch.codes, items, start, after, words, origin, dictionary.tags, dictionary.log_probabilities
    )


_NOTHING_HELD = np.empty((0, 3), np.int64)


@inlined
def symbol_at(codes: NDArray[np.uint32], offsets: NDArray[np.int32], kind: int, place: int) -> int:
    """An item as the networks' input: a character, a run of letters by its hash, a number by its length.

    Whatever joins two parts of a name is read as the mark that the networks have met most often there.
    """
    if kind == DIGIT:
        return _FIRST_RUN_SYMBOL + min(int(offsets[place + 1] - offsets[place]), 5)
    symbol = int(codes[offsets[place]])
    if kind == JOINER and min(codes[offsets[place] - 1], codes[offsets[place] + 1]) >= _FIRST_HAN:
        return NAME_DOT
    if kind == JOINER and symbol in APOSTROPHES:
        return _DOT
    if kind == LETTER:
        for position in range(offsets[place] + 1, offsets[place + 1]):
            symbol = (symbol * 1_000_003 + codes[position]) & 0xFFFFFFFFFF
    return symbol


@inlined
def prefetch_runs(codes: NDArray[np.uint32], items: Items, places: NDArray[np.int32], row: int) -> int:
    """For `symbol_at`, in a loop over places. Returns the place that it has begun to fetch."""
    far, near = places[min(row + 2 * _AHEAD, len(places) - 1)], places[min(row + _AHEAD, len(places) - 1)]
    for edge in (-3, 6):
        prefetch(items.ids, far + edge)
        prefetch(items.offsets, far + edge)
        prefetch(codes, items.offsets[near] + edge)
    return int(far)


@kernel
def _gap_features(
    codes: NDArray[np.uint32],
    items: Items,
    start: int,
    stop: int,
    words: NDArray[np.int32],
    origin: int,
    tags: NDArray[np.uint8],
    log_probabilities: NDArray[np.float64],
) -> tuple[NDArray[np.uint16], NDArray[np.int32]]:
    ids, _, offsets, kinds = items
    size, pad = stop - start, 3
    symbols = np.zeros(size + 2 * pad, np.int64)
    shapes, breaks = np.zeros(size + 2 * pad, np.uint16), np.ones(size + 2 * pad, np.bool_)
    number = 0
    for place in range(start, stop):
        here, kind = place - start + pad, kinds[ids[place]]
        starts = words[offsets[place] - origin] != INSIDE
        if starts:
            number = words[offsets[place] - origin]
        ends = ids[place] == BREAK or words[offsets[place + 1] - origin] != INSIDE
        tag = tags[number] if number else _FIRST_KIND_TAG + kind
        rarity = min(max(int(-log_probabilities[number]) - 3, 0), RARITY_MASK)
        shapes[here] = starts * STARTS_WORD + ends * ENDS_WORD + (rarity << RARITY_SHIFT) + (tag << TAG_SHIFT)
        symbols[here] = symbol_at(codes, offsets, kind, place)
        breaks[here] = ids[place] == BREAK

    slots = np.empty((size, _GAP_FEATURES), np.int32)
    for row in range(size):
        here = row + pad
        # Features stop at a break. A break on the left gives its last character, such as an opening bracket.
        near_left = not breaks[here - 1]
        far_left = near_left and not breaks[here - 2]
        near_right = not breaks[here]
        far_right = near_right and not breaks[here + 1]
        left = symbols[here - 1] if near_left else int(codes[offsets[start + row] - 1])
        left2, left3 = symbols[here - 2] * near_left * far_left, symbols[here - 3] * far_left * (not breaks[here - 3])
        right, right2, right3 = symbols[here], symbols[here + 1] * near_right, symbols[here + 2] * far_right
        left_shape, right_shape = shapes[here - 1] * near_left, shapes[here] * near_right
        far_left_shape, far_right_shape = shapes[here - 2] * far_left, shapes[here + 1] * far_right
        # A break may lie before these texts, where no shape is known, so all breaks count as whole words.
        left3_edges = WORD_EDGES if breaks[here - 3] else shapes[here - 3] & WORD_EDGES
        slots[row, _Template.LEFT_3] = feature(_Template.LEFT_3, left3, 0)
        slots[row, _Template.LEFT_2] = feature(_Template.LEFT_2, left2, 0)
        slots[row, _Template.LEFT] = feature(_Template.LEFT, left, 0)
        slots[row, _Template.RIGHT] = feature(_Template.RIGHT, right, 0)
        slots[row, _Template.RIGHT_2] = feature(_Template.RIGHT_2, right2, 0)
        slots[row, _Template.RIGHT_3] = feature(_Template.RIGHT_3, right3, 0)
        slots[row, _Template.LEFT_PAIR] = feature(_Template.LEFT_PAIR, left2, left)
        slots[row, _Template.MIDDLE_PAIR] = feature(_Template.MIDDLE_PAIR, left, right)
        slots[row, _Template.RIGHT_PAIR] = feature(_Template.RIGHT_PAIR, right, right2)
        slots[row, _Template.LEFT_SHAPE] = feature(_Template.LEFT_SHAPE, left_shape, 0)
        slots[row, _Template.RIGHT_SHAPE] = feature(_Template.RIGHT_SHAPE, right_shape, 0)
        slots[row, _Template.LEFT_2_SHAPE] = feature(
            _Template.LEFT_2_SHAPE, far_left_shape & WORD_EDGES, far_left_shape >> TAG_SHIFT
        )
        slots[row, _Template.RIGHT_2_SHAPE] = feature(
            _Template.RIGHT_2_SHAPE, far_right_shape & WORD_EDGES, far_right_shape >> TAG_SHIFT
        )
        pattern = (
            (left_shape & WORD_EDGES)
            + 4 * (right_shape & WORD_EDGES)
            + 16 * (far_left_shape & WORD_EDGES)
            + 64 * (far_right_shape & WORD_EDGES)
        )
        pattern += 256 * (shapes[here + 2] & WORD_EDGES) * far_right
        slots[row, _Template.WORD_EDGE_PATTERN] = feature(_Template.WORD_EDGE_PATTERN, pattern, left3_edges * far_left)
        slots[row, _Template.LEFT_AND_EDGES] = feature(_Template.LEFT_AND_EDGES, left, left_shape & WORD_EDGES)
        slots[row, _Template.RIGHT_AND_EDGES] = feature(_Template.RIGHT_AND_EDGES, right, right_shape & WORD_EDGES)
    return shapes[pad : size + pad], slots
