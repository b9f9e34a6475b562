"""Grouping and looking up columns of 64-bit hashes, in linear time."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import inlined, kernel
from shengci.core.lanes import prefetch

Hashes = NDArray[np.uint64]
Places = NDArray[np.int64]

_AHEAD = 16
_ODD, _OTHER_ODD = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93)


def paired(first: Hashes, second: Hashes) -> Hashes:
    """A hash of each pair, in its order."""
    mixed = first * _ODD
    return np.asarray(((mixed >> np.uint64(32)) ^ mixed ^ second) * _OTHER_ODD)


@kernel
def numbered(hashes: Hashes) -> tuple[Places, Places]:
    """A number for each hash, from 0 in the order of first appearance; and where each number first appears."""
    slots, shift = _slots_for(len(hashes))
    numbers, firsts, count = np.empty(len(hashes), np.int64), np.empty(len(hashes), np.int64), 0
    distinct = np.empty(len(hashes), np.uint64)
    for place, each in enumerate(hashes):
        prefetch(slots, np.int64(hashes[min(place + _AHEAD, len(hashes) - 1)] * _ODD >> shift))
        slot = _slot_of(slots, shift, distinct, each)
        if not slots[slot]:
            distinct[count], firsts[count] = each, place
            count += 1
            slots[slot] = count
        numbers[place] = slots[slot] - 1
    return numbers, firsts[:count].copy()


@kernel
def _places(keys: Hashes, asked: Hashes) -> Places:
    """-1 for one that is not there, and for 0."""
    slots, shift = _slots_for(len(keys))
    for place, each in enumerate(keys):
        slot = _slot_of(slots, shift, keys, each)
        slots[slot] = place + 1
    places = np.full(len(asked), -1)
    for place, each in enumerate(asked):
        if each:
            slot = _slot_of(slots, shift, keys, each)
            places[place] = slots[slot] - 1
    return places


@kernel
def _slots_for(size: int) -> tuple[NDArray[np.int32], np.uint64]:
    """Empty, and at most half full later; and the shift that takes a mixed hash to a slot."""
    bits = 4
    while 1 << bits < 2 * size:
        bits += 1
    return np.zeros(1 << bits, np.int32), np.uint64(64 - bits)


@inlined
def _slot_of(slots: NDArray[np.int32], shift: np.uint64, keys: Hashes, key: np.uint64) -> np.int64:
    slot = np.int64(key * _ODD >> shift)
    while slots[slot] and keys[slots[slot] - 1] != key:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


class Table(NamedTuple):
    """A value for each of some distinct hashes."""

    keys: Hashes
    values: NDArray[Any]

    def get(self, asked: Hashes, default: Any = 0) -> NDArray[Any]:
        """`default` is one value, or one for each that is asked."""
        places = _places(np.ascontiguousarray(self.keys), np.ascontiguousarray(asked))
        found = np.append(self.values, np.zeros(1, self.values.dtype))[places]
        np.copyto(found, default, "unsafe", places < 0)
        return found


def counted(hashes: Hashes) -> Table:
    numbers, firsts = numbered(hashes)
    return Table(hashes[firsts], np.bincount(numbers, minlength=len(firsts)))


def least(numbers: Places, values: NDArray[Any], size: int) -> Places:
    """The least value of each number."""
    found = np.full(size, np.iinfo(np.int64).max)
    np.minimum.at(found, numbers, values.astype(np.int64, copy=False))
    return found


def best(numbers: Places, scores: NDArray[Any], size: int) -> Places:
    """Where each number has its highest score; the first such place. Each number under `size` must be there."""
    highest = np.full(size, -np.inf)
    np.maximum.at(highest, numbers, scores.astype(np.float64, copy=False))
    places = np.flatnonzero(scores == highest[numbers])
    return least(numbers[places], places, size)


def tiebreak(hashes: Hashes) -> NDArray[np.float64]:
    """Under a half, to add to whole scores, so that the order of reading settles nothing."""
    return np.asarray(hashes * _ODD / 2.0**65)


def commonest(keys: Hashes, values: Hashes) -> tuple[Places, NDArray[Any]]:
    """For each distinct key, the first place of its commonest value, and how often it has that value."""
    pairs, firsts = numbered(paired(keys, values))
    totals = np.bincount(pairs)
    numbers, distinct = numbered(keys[firsts])
    chosen = best(numbers, totals + tiebreak(values[firsts]), len(distinct))
    return firsts[chosen], totals[chosen]
