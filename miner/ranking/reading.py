"""How texts read before anything is counted: the dictionary's words, and a network's view of each gap between items."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import inlined, kernel
from shengci.lexicon.dictionary import base_dictionary
from shengci.lexicon.folding import DIGIT, LETTER, Batch
from shengci.lexicon.segmentation import INSIDE, cut
from shengci.lexicon.snapshot import Snapshot
from shengci.miner.counting.items import BREAK, Items
from shengci.miner.parallel import in_shares
from shengci.miner.ranking.network import HEADS, Network, feature

WORD_CUT, PHRASE_CUT, NAME_START, NAME_END, IN_NAME, PRODUCT_END, PERSON_START, PERSON_END = range(HEADS)
"""What the network says of the gap before a place."""

# A shape packs what the dictionary says of an item's word: from the low bits up, whether the item starts it,
# whether it ends it, the word's rarity (0 to 15) and its part of speech. Items that are no word have a tag by kind.
STARTS_WORD, ENDS_WORD, RARITY_SHIFT, TAG_SHIFT = 1, 2, 2, 6
_FIRST_KIND_TAG = 64
_GAP_FEATURES = 16
_PLACES_AT_ONCE = 8192
_FIRST_RUN_SYMBOL = 0x110000


class Reading(NamedTuple):
    shapes: NDArray[np.uint16]
    gaps: NDArray[np.uint8]


def read(batch: Batch, items: Items, network: Network, threads: int | None, hidden: Snapshot) -> Reading:
    """`hidden` rejects dictionary words, so that training can watch known words as if they were new."""
    reading = Reading(np.zeros(len(items.ids), np.uint16), np.zeros((len(items.ids), HEADS), np.uint8))

    def work(first: int, stop: int) -> None:
        steps = np.arange(batch.starts[first], batch.starts[stop], _PLACES_AT_ONCE)
        edges = np.unique(np.append(np.searchsorted(batch.starts, steps), stop)).tolist()
        for some, more in pairwise(edges):
            start, shapes, slots = gap_features(batch, items, some, more, hidden)
            reading.shapes[start : start + len(shapes)] = shapes
            reading.gaps[start : start + len(shapes)] = network.outputs(slots)

    in_shares(work, batch.starts, threads)
    return reading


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
    """An item as the networks know it: a character, a run of letters by its hash, a number by its length."""
    if kind == DIGIT:
        return _FIRST_RUN_SYMBOL + min(int(offsets[place + 1] - offsets[place]), 5)
    symbol = int(codes[offsets[place]])
    if kind == LETTER:
        for position in range(offsets[place] + 1, offsets[place + 1]):
            symbol = (symbol * 1_000_003 + codes[position]) & 0xFFFFFFFFFF
    return symbol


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
        rarity = min(max(int(-log_probabilities[number]) - 3, 0), 15)
        shapes[here] = starts * STARTS_WORD + ends * ENDS_WORD + (rarity << RARITY_SHIFT) + (tag << TAG_SHIFT)
        symbols[here] = symbol_at(codes, offsets, kind, place)
        breaks[here] = ids[place] == BREAK

    slots = np.empty((size, _GAP_FEATURES), np.int32)
    for row in range(size):
        here = row + pad
        # Nothing is seen beyond a break. Looking left, a break shows its last character: an opening bracket, say.
        near_left = not breaks[here - 1]
        far_left = near_left and not breaks[here - 2]
        near_right = not breaks[here]
        far_right = near_right and not breaks[here + 1]
        left = symbols[here - 1] if near_left else int(codes[offsets[start + row] - 1])
        left2, left3 = symbols[here - 2] * near_left * far_left, symbols[here - 3] * far_left * (not breaks[here - 3])
        right, right2, right3 = symbols[here], symbols[here + 1] * near_right, symbols[here + 2] * far_right
        left_shape, right_shape = shapes[here - 1] * near_left, shapes[here] * near_right
        far_left_shape, far_right_shape = shapes[here - 2] * far_left, shapes[here + 1] * far_right
        slots[row, 0] = feature(0, left3, 0)
        slots[row, 1] = feature(1, left2, 0)
        slots[row, 2] = feature(2, left, 0)
        slots[row, 3] = feature(3, right, 0)
        slots[row, 4] = feature(4, right2, 0)
        slots[row, 5] = feature(5, right3, 0)
        slots[row, 6] = feature(6, left2, left)
        slots[row, 7] = feature(7, left, right)
        slots[row, 8] = feature(8, right, right2)
        slots[row, 9] = feature(9, left_shape, 0)
        slots[row, 10] = feature(10, right_shape, 0)
        slots[row, 11] = feature(11, far_left_shape & 3, far_left_shape >> TAG_SHIFT)
        slots[row, 12] = feature(12, far_right_shape & 3, far_right_shape >> TAG_SHIFT)
        pattern = (left_shape & 3) + 4 * (right_shape & 3) + 16 * (far_left_shape & 3) + 64 * (far_right_shape & 3)
        pattern += 256 * (shapes[here + 2] & 3) * far_right
        slots[row, 13] = feature(13, pattern, (shapes[here - 3] & 3) * far_left)
        slots[row, 14] = feature(14, left, left_shape & 3)
        slots[row, 15] = feature(15, right, right_shape & 3)
    return shapes[pad : size + pad], slots
