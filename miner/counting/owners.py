"""Which text each place is in. An array of their numbers would take eight times the memory."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import inlined, kernel
from shengci.core.lanes import prefetch
from shengci.miner.bit_sets import popcount

BLOCK = 32
_AHEAD = 32


class Owners(NamedTuple):
    """A text's rank is its index among the texts that have a place. One of punctuation alone has none."""

    blocks: NDArray[np.uint64]
    """For each BLOCK places, a bit for each that starts a text; and above those, the rank before the block."""
    numbers: NDArray[np.int32]
    """By rank, the number of the text."""

    def at(self, places: NDArray[np.int32]) -> NDArray[np.int32]:
        return texts_at(self, places)


@inlined
def rank_at(blocks: NDArray[np.uint64], place: int | np.uint64) -> np.uint64:
    block, within = blocks[np.uint64(place) // np.uint64(BLOCK)], np.uint64(place) % np.uint64(BLOCK)
    return np.uint64((block >> np.uint64(BLOCK)) + np.uint64(popcount(block << (np.uint64(63) - within))))


@kernel
def owners_of(offsets: NDArray[np.int32], starts: NDArray[np.int64]) -> Owners:
    """From where each place and each text starts in the codes."""
    blocks, numbers = np.zeros(len(offsets) // BLOCK + 1, np.uint64), np.zeros(len(starts), np.int32)
    rank = text = 0
    for place in range(1, len(offsets)):
        if place % BLOCK == 0:
            blocks[place // BLOCK] = rank << BLOCK
        if offsets[place] < starts[-1] and offsets[place] >= starts[text + 1]:
            while offsets[place] >= starts[text + 1]:
                text += 1
            rank += 1
            numbers[rank] = text
            blocks[place // BLOCK] |= np.uint64(1 << place % BLOCK)
    return Owners(blocks, numbers)


@kernel
def texts_at(owners: Owners, places: NDArray[np.int32]) -> NDArray[np.int32]:
    (blocks, numbers), texts = owners, np.empty(len(places), np.int32)
    for index, place in enumerate(places):
        prefetch(blocks, places[min(index + _AHEAD, len(places) - 1)] // BLOCK)
        texts[index] = rank_at(blocks, place)
    for index, rank in enumerate(texts):
        prefetch(numbers, texts[min(index + _AHEAD, len(texts) - 1)])
        texts[index] = numbers[np.uint32(rank)]
    return texts
