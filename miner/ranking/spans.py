"""The span network: what a run of items is where it stands, by its own characters and those around it."""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.core.lanes import prefetch
from shengci.core.mlp import Rows
from shengci.lexicon.folding import DIGIT
from shengci.miner.counting.items import BREAK, MAX_ITEMS, Items
from shengci.miner.counting.patterns import Patterns
from shengci.miner.parallel import chunks
from shengci.miner.ranking.annotation import STARTS_WORD, TAG_SHIFT, WORD_EDGES, prefetch_runs, symbol_at
from shengci.miner.ranking.candidates import Window
from shengci.miner.ranking.network import PROBABILITIES, Network, feature


class SpanHead(IntEnum):
    """The heads of the span network. WORD is a word or name of running text, and PHRASE a unit of a shop's title."""

    WORD = 0
    PHRASE = 1
    PERSON = 2
    PLACE = 3
    ORG = 4
    WORK = 5
    BRAND = 6
    PRODUCT = 7
    MODEL = 8


TYPES = tuple(head.name.lower() for head in SpanHead if head >= SpanHead.PERSON)
USES = 12
"""Of a candidate, that are read."""

_FEATURES, _REACH, _INNER = 37, 3, 3
_LEAST_SHARE = 0.3
_PATTERNS_AT_ONCE = 1024
_CERTAIN = 1 << 12
# numba's int() keeps a number's width.
_wide: Any = np.int64
# Summed as integers, so that every machine gets the same sums.
_SHARES = np.rint(PROBABILITIES * _CERTAIN).astype(np.int32)


def span_shares(sample: Patterns, window: Window, network: Network) -> Rows:
    """For each pattern and head, the mean probability over the pattern's places."""
    uses = np.diff(sample.bounds)
    sums = np.zeros((len(uses), len(SpanHead)), np.int32)
    for rows in chunks(len(uses), _PATTERNS_AT_ONCE):
        lengths, _, bounds, places = sample.sliced(rows)
        lengths = np.repeat(lengths, uses[rows])
        slots = span_features(window.texts.batch.codes, window.items, window.annotation.shapes, places, lengths)
        sums[rows] = np.add.reduceat(_SHARES[network.outputs(slots)], bounds[:-1])
    return np.asarray(sums / (_CERTAIN * uses[:, None]), np.float32)


def verdicts_of(shares: Rows) -> tuple[list[str | None], Rows]:
    """For the typer's shares, the likeliest type (None for an ordinary word) and its share. A brand is a firm too."""
    shares, (org, brand) = shares.copy(), map(TYPES.index, ("org", "brand"))
    likelier = np.where(shares[:, org] > shares[:, brand], org, brand)
    shares[np.arange(len(shares)), likelier] = np.minimum(shares[:, org] + shares[:, brand], 1)
    best = np.where(shares.max(axis=1) >= _LEAST_SHARE, shares.argmax(axis=1), len(TYPES))
    return [(*TYPES, None)[number] for number in best.tolist()], shares.max(axis=1)


@kernel
def span_features(
    codes: NDArray[np.uint32],
    items: Items,
    shapes: NDArray[np.uint16],
    places: NDArray[np.int32],
    lengths: NDArray[np.int32],
) -> NDArray[np.int32]:
    """A feature's template is its column, but for the inner items and pairs, whose order does not count."""
    ids, _, offsets, kinds = items
    slots = np.empty((len(places), _FEATURES), np.int32)
    own, beside = np.zeros(MAX_ITEMS + _INNER + 2, np.int64), np.zeros((2, _REACH), np.int64)
    for row, start in enumerate(places):
        prefetch(shapes, prefetch_runs(codes, items, places, row))
        length = _wide(lengths[row])
        end, own[:], beside[:] = start + length, 0, 0
        mixture = cuts = tags = number = 0
        for index in range(length):
            kind, shape = kinds[ids[start + index]], _wide(shapes[start + index])
            own[index], mixture = symbol_at(codes, offsets, kind, start + index), mixture * 5 + kind
            for position in range(offsets[start + index], offsets[start + index + 1] if kind == DIGIT else 0):
                number = (number * 31 + _wide(codes[position])) & 0xFFFFFFFF
            cuts = cuts * 2 + (shape & STARTS_WORD)
            tags = (tags * 128 + (shape >> TAG_SHIFT) + 1) & 0xFFFFFFFFF if shape & STARTS_WORD or not index else tags
        # Features stop at a break, of which only the nearest character is read.
        for side in range(2):
            for distance in range(_REACH):
                place = end + distance if side else start - 1 - distance
                if ids[place] == BREAK:
                    beside[side, distance] = codes[offsets[place] if side else offsets[place + 1] - 1]
                    break
                beside[side, distance] = symbol_at(codes, offsets, kinds[ids[place]], place)
        first, last, size = own[0], own[length - 1], min(length, 5)
        second, before_last = own[1] * (length > 2), own[length - 2] * (length > 2)
        third, third_last = own[2] * (length > 3), own[length - 3] * (length > 3)
        left, right = beside[0, 0], beside[1, 0]
        first_shape, last_shape = _wide(shapes[start]), _wide(shapes[end - 1])
        left_shape = _wide(shapes[start - 1]) * (ids[start - 1] != BREAK)
        right_shape = _wide(shapes[end]) * (ids[end] != BREAK)
        edges = (first_shape & WORD_EDGES) * 4 + (last_shape & WORD_EDGES)
        pairs = (
            (length, mixture),
            (number, last * (number > 0)),
            (length, cuts * 16 + edges),
            (tags, size * 16 + edges),
            (first, 0),
            (last, 0),
            (first, size),
            (last, size),
            (second, 0),
            (before_last, 0),
            (first, own[1]),
            (own[length - 2], last),
            (second * (length > 3), third),
            (third_last, before_last * (length > 3)),
            (first_shape, size),
            (last_shape, size),
            (_wide(shapes[start + 1]), size),
            (_wide(shapes[end - 2]), size),
            (left, 0),
            (right, 0),
            (beside[0, 1], 0),
            (beside[1, 1], 0),
            (beside[0, 2], 0),
            (beside[1, 2], 0),
            (beside[0, 1], left),
            (right, beside[1, 1]),
            (left, first),
            (last, right),
            (left_shape, 0),
            (right_shape, 0),
            (left_shape >> TAG_SHIFT, right_shape >> TAG_SHIFT),
        )
        for column, (one, other) in enumerate(pairs):
            slots[row, column] = feature(column, one, other)
        for index in range(_INNER):
            inner, next_inner = own[index + 2] * (length > index + 4), own[index + 3] * (length > index + 4)
            slots[row, len(pairs) + index] = feature(len(pairs), inner, 0)
            slots[row, len(pairs) + _INNER + index] = feature(len(pairs) + 1, inner, next_inner)
    return slots
