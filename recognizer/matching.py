"""Finding the strings of a table in text, overlaps included, and resolving overlaps."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.lexicon.folding import Batch, class_table
from shengci.lexicon.prefixes import EMPTY_PREFIX, PrefixTable, extend, hash_of, slot_of
from shengci.lexicon.snapshot import REJECTED, splits_run
from shengci.recognizer.chain import Spans


def table_of(values: Mapping[str, int]) -> PrefixTable:
    words = Batch.of(list(values))
    table = PrefixTable.with_room_for(len(words.codes) - len(values))
    table.put(words, np.fromiter(values.values(), np.int32, len(values)))
    return table


def find_all(table: PrefixTable, codes: NDArray[np.uint32]) -> Spans:
    """Every occurrence that leaves runs of letters and digits whole, with its value as the kind."""
    classes = class_table()
    found = np.empty((len(codes), 3), np.int64)
    count = _find_all(*table, codes, classes, found)
    if count > len(found):
        found = np.empty((count, 3), np.int64)
        _find_all(*table, codes, classes, found)
    return found[:count]


@kernel
def _find_all(
    hashes: NDArray[np.uint64],
    values: NDArray[np.int32],
    codes: NDArray[np.uint32],
    classes: NDArray[np.uint8],
    found: Spans,
) -> int:
    count = 0
    for start in range(len(codes)):
        if splits_run(codes, classes, start):
            continue
        prefix = EMPTY_PREFIX
        for position in range(start, len(codes) - 1):
            prefix = extend(prefix, codes[position])
            slot = slot_of(hashes, prefix)
            if hashes[slot] == 0:
                break
            if values[slot] != 0 and not splits_run(codes, classes, position + 1):
                if count < len(found):
                    found[count, 0], found[count, 1], found[count, 2] = start, position + 1, values[slot]
                count += 1
    return count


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
def unrejected(spans: Spans, codes: NDArray[np.uint32], hashes: NDArray[np.uint64], values: NDArray[np.int32]) -> Spans:
    """Those whose text a snapshot's table has not rejected."""
    kept = np.empty(len(spans), np.bool_)
    for span in range(len(spans)):
        kept[span] = values[slot_of(hashes, hash_of(codes, spans[span, 0], spans[span, 1]))] != REJECTED
    return spans[kept]
