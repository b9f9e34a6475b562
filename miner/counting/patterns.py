"""Frequent runs of items with the places where they occur, and the counting of support."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.core.lanes import prefetch
from shengci.miner.counting.items import BREAK
from shengci.miner.counting.owners import Owners, texts_at

MOST_REPEATS = 8
"""In features, though not in support, one text counts so many times at most."""


class Patterns(NamedTuple):
    """Pattern `i` is `lengths[i]` items long and starts at each of `places[bounds[i] : bounds[i + 1]]`, ascending."""

    lengths: NDArray[np.int32]
    supports: NDArray[np.int64]
    bounds: NDArray[np.int64]
    places: NDArray[np.int32]

    @classmethod
    def joined(cls, parts: Sequence["Patterns"]) -> "Patterns":
        if len(parts) == 1:
            return parts[0]
        return cls(
            np.concatenate([part.lengths for part in parts]),
            np.concatenate([part.supports for part in parts]),
            bounds_of(np.concatenate([np.diff(part.bounds) for part in parts])),
            np.concatenate([part.places for part in parts]),
        )

    def take(self, chosen: NDArray[np.int64]) -> "Patterns":
        firsts = self.bounds[chosen]
        bounds, places = stretches(self.places, firsts, self.bounds[chosen + 1] - firsts)
        return Patterns(self.lengths[chosen], self.supports[chosen], bounds, places)

    def sliced(self, rows: slice) -> "Patterns":
        bounds = self.bounds[rows.start : rows.stop + 1]
        return Patterns(
            self.lengths[rows], self.supports[rows], bounds - bounds[0], self.places[bounds[0] : bounds[-1]]
        )

    def first_few(self, most: int) -> "Patterns":
        """With no more than the first `most` places of each."""
        bounds, places = stretches(self.places, self.bounds[:-1], np.minimum(np.diff(self.bounds), most))
        return Patterns(self.lengths, self.supports, bounds, places)

    def first_places(self) -> NDArray[np.int32]:
        return self.places[self.bounds[:-1]]


class Support(NamedTuple):
    """How support is counted: a text adds its weight once, or once for each occurrence if it has `least` of them."""

    weights: NDArray[np.int64]
    least: int
    by_occurrence: bool


def bounds_of(sizes: NDArray[Any]) -> NDArray[np.int64]:
    bounds = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=bounds[1:])
    return bounds


def stretches(
    values: NDArray[Any], firsts: NDArray[np.int64], sizes: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[Any]]:
    """Some stretches of an array of 32-bit values, end to end, with their bounds."""
    bounds = bounds_of(sizes)
    taken = np.empty(bounds[-1], values.dtype)
    _copy_stretches(taken.view(np.int32), bounds, values.view(np.int32), firsts)
    return bounds, taken


_SIZE, _SUPPORT, _LAST_TEXT, _REPEATS = range(4)
_AHEAD = 32


@kernel
def split(
    bounds: NDArray[np.int64],
    places: NDArray[np.int32],
    neighbours: NDArray[np.int32],
    texts: Owners,
    item_count: int,
    support: Support,
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64], NDArray[np.int32]]:
    """Split each group of places by the item given beside each place, and keep the frequent parts.

    Returns each part's group, its support, and the parts' bounds and places. BREAK is no item.
    """
    weights, least, by_occurrence = support
    own, total = places[bounds[0] : bounds[-1]], bounds[-1] - bounds[0]
    groups, supports = np.empty(total + 1, np.int64), np.empty(total + 1, np.int64)
    new_bounds, new_places = np.empty(total + 1, np.int64), np.empty(total + 1, np.int32)
    owners = texts_at(texts, own)
    tally, met = np.zeros((item_count, 4), np.int64), np.empty(item_count + 1, np.uint32)
    parts = filled = 0
    # Most groups are small and their items unforeseeable, so these loops do not branch on them.
    for group in range(len(bounds) - 1):
        indexes, distinct = range(np.uint64(bounds[group] - bounds[0]), np.uint64(bounds[group + 1] - bounds[0])), 0
        for index in indexes:
            prefetch(weights, owners[min(np.int64(index) + _AHEAD, total - 1)])
            item, text = np.uint32(neighbours[index]), owners[index] + 1
            met[np.uint64(distinct)] = item
            distinct += tally[item, _SIZE] == 0
            repeats = tally[item, _REPEATS] * (tally[item, _LAST_TEXT] == text) + 1
            tally[item, _SIZE] += 1
            tally[item, _LAST_TEXT], tally[item, _REPEATS] = text, repeats
            counts = (repeats == least) * least + (repeats > least) if by_occurrence else int(repeats == 1)
            tally[item, _SUPPORT] += weights[np.uint32(text - 1)] * counts
        # From here _SIZE is where the part's next place goes, and _REPEATS whether it is kept.
        filled_before = filled
        for number in range(distinct):
            item, part = met[number], np.uint64(parts)
            size, is_kept = tally[item, _SIZE], (tally[item, _SUPPORT] >= least) & (item != BREAK)
            groups[part], supports[part], new_bounds[part] = group, tally[item, _SUPPORT], filled
            tally[item, _SIZE], tally[item, _REPEATS] = filled if is_kept else total, is_kept
            parts, filled = parts + is_kept, filled + size * is_kept
        if filled > filled_before:
            for index in indexes:
                item = np.uint32(neighbours[index])
                new_places[np.uint64(tally[item, _SIZE])] = own[index]
                tally[item, _SIZE] += tally[item, _REPEATS]
        for number in range(distinct):
            item = met[number]
            tally[item, _SIZE] = tally[item, _SUPPORT] = tally[item, _LAST_TEXT] = 0
    new_bounds[parts] = filled
    return groups[:parts].copy(), supports[:parts].copy(), new_bounds[: parts + 1].copy(), new_places[:filled]


@kernel
def gathered(values: NDArray[np.int32], places: NDArray[np.int32]) -> NDArray[np.int32]:
    """`values[places]`, for places all over a large array."""
    found = np.empty(len(places), np.int32)
    for index in range(len(places)):
        prefetch(values, places[min(index + _AHEAD, len(places) - 1)])
        found[index] = values[np.uint32(places[index])]
    return found


@kernel
def _copy_stretches(
    taken: NDArray[np.int32], bounds: NDArray[np.int64], values: NDArray[np.int32], firsts: NDArray[np.int64]
) -> None:
    for row, first in enumerate(firsts):
        prefetch(values, firsts[min(row + _AHEAD // 4, len(firsts) - 1)])
        for index in range(bounds[row + 1] - bounds[row]):
            taken[np.uint64(bounds[row] + index)] = values[np.uint64(first + index)]
