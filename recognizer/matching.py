"""Choosing among spans."""

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.lexicon.prefixes import hash_of, slot_of
from shengci.lexicon.snapshot import REJECTED
from shengci.recognizer.chain import Spans

TextSpans = NDArray[np.int64]
"""Rows of (the text's number, start, end, kind, 1 if the goods only fit it), in order. Offsets are within the text."""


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


@kernel
def by_text(spans: Spans, starts: NDArray[np.int64], fits: NDArray[np.bool_]) -> TextSpans:
    """From spans over a whole batch, whose texts begin at `starts`."""
    rows, owner = np.empty((len(spans), 5), np.int64), 0
    for span in range(len(spans)):
        start = spans[span, 0]
        while start >= starts[owner + 1]:
            owner += 1
        rows[span, 0], rows[span, 1], rows[span, 2] = owner, start - starts[owner], spans[span, 1] - starts[owner]
        rows[span, 3], rows[span, 4] = spans[span, 2], fits[start]
    return rows
