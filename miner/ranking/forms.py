"""What a candidate's characters alone suggest, wherever it stands."""

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.miner.counting.items import MAX_ITEMS, Items
from shengci.miner.ranking.network import feature
from shengci.miner.ranking.reading import symbol_at

FORMS = ("word", "person", "place", "brand", "product", "jargon", "query", "everyday")
"""The heads of the network that reads forms: how much a string looks like each."""

_FORM_FEATURES = 16


@kernel
def form_features(
    codes: NDArray[np.uint32], items: Items, places: NDArray[np.int32], lengths: NDArray[np.int32]
) -> NDArray[np.int32]:
    ids, _, offsets, kinds = items
    slots = np.empty((len(places), _FORM_FEATURES), np.int32)
    symbols = np.zeros(MAX_ITEMS + 1, np.int64)
    for row, place in enumerate(places):
        length, mixture = lengths[row], 0
        for index in range(length):
            kind = kinds[ids[place + index]]
            symbols[index], mixture = symbol_at(codes, offsets, kind, place + index), mixture * 5 + kind
        first, last, size = symbols[0], symbols[length - 1], min(length, 4)
        second, before_last = (symbols[1], symbols[length - 2]) if length > 2 else (0, 0)
        slots[row, 0] = feature(0, length, mixture)
        slots[row, 1] = feature(1, first, 0)
        slots[row, 2] = feature(2, last, 0)
        slots[row, 3] = feature(3, first, size)
        slots[row, 4] = feature(4, last, size)
        slots[row, 5] = feature(5, second, 0)
        slots[row, 6] = feature(6, before_last, 0)
        slots[row, 7] = feature(7, first, second)
        slots[row, 8] = feature(8, before_last, last)
        for inner in range(4):
            slots[row, 9 + inner] = feature(9, symbols[inner + 2] if inner + 4 < length else 0, 0)
        slots[row, 13] = feature(10, symbols[1], symbols[2]) if length > 3 else feature(10, 0, 0)
        slots[row, 14] = feature(11, symbols[length - 3], before_last) if length > 3 else feature(11, 0, 0)
        slots[row, 15] = feature(12, length, 0)
    return slots
