"""Choosing among spans."""

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.lexicon.prefixes import hash_of, slot_of
from shengci.lexicon.snapshot import REJECTED
from shengci.recognizer.chain import Spans


@kernel
def without_overlaps(spans: Spans, length: int) -> Spans:
    """Keep each span that overlaps none kept before it. The result is in the order of the text."""
    owners = np.full(length, -1, np.int64)
    for span in range(len(spans)):
        free = True
        for position in range(spans[span, 0], spans[span, 1]):
            free &= owners[position] < 0
        if free:
            owners[spans[span, 0] : spans[span, 1]] = span
    kept = np.empty_like(spans)
    count = 0
    for position in range(length):
        if owners[position] >= 0 and spans[owners[position], 0] == position:
            for field in range(3):
                kept[count, field] = spans[owners[position], field]
            count += 1
    return kept[:count]


@kernel
def no_longer_than(spans: Spans, longest: int) -> Spans:
    return spans[spans[:, 1] - spans[:, 0] <= longest]


@kernel
def unrejected(spans: Spans, codes: NDArray[np.uint32], hashes: NDArray[np.uint64], values: NDArray[np.int32]) -> Spans:
    """Those whose text a snapshot's table has not rejected."""
    kept = np.empty(len(spans), np.bool_)
    for span in range(len(spans)):
        kept[span] = values[slot_of(hashes, hash_of(codes, spans[span, 0], spans[span, 1]))] != REJECTED
    return spans[kept]
