"""Features, each a hash of up to three columns near a character, and the table of their weights."""

import re
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import inlined, kernel
from shengci.core.lanes import INTEGERS, prefetch, shorts, store
from shengci.recognizer.columns import Column, Columns

Keys = NDArray[np.uint32]
"""A feature for each template and character; 0 where the template's first column has no value."""

_SLOTS_A_FEATURE = 6
_CHARACTERS_AT_ONCE, _CACHE_LINE = 16, 64


def parse_templates(templates: Sequence[str], columns: type[IntEnum] = Column) -> NDArray[np.int64]:
    """`char-1 char` is this character with the one before. A template becomes three pairs of (column, offset)."""
    parsed = np.zeros((len(templates), 3, 2), np.int64)
    for parts, template in zip(parsed, templates, strict=True):
        for index, (name, offset) in enumerate(re.findall(r"(\w+)([-+]1)?", template)):
            parts[index] = columns[name.upper()], int(offset or 0)
    return parsed


class Weights(NamedTuple):
    """A key's low bits pick a slot, which holds the key's high bits and a row. Row 0 is all zeros.

    Of two features that want one slot, only the stronger stays: so a lookup never branches.
    """

    slots: NDArray[np.uint32]
    rows: NDArray[np.int8]
    states: int

    @classmethod
    def of(cls, keys: NDArray[np.uint32], rows: NDArray[np.int8]) -> "Weights":
        """From features in order of falling strength."""
        slots = np.zeros(1 << (_SLOTS_A_FEATURE * len(keys) + 1).bit_length(), np.uint32)
        mask = np.uint32(len(slots) - 1)
        slots[keys[::-1] & mask] = keys[::-1] & ~mask | np.arange(len(keys), 0, -1, dtype=np.uint32)
        # A row that starts where a cache line does takes one fetch from memory, not two.
        shape = len(rows) + 1, rows.shape[1] + -rows.shape[1] % INTEGERS
        room = np.zeros(shape[0] * shape[1] + _CACHE_LINE, np.int8)
        padded = room[-room.ctypes.data % _CACHE_LINE :][: shape[0] * shape[1]].reshape(shape)
        padded[1:, : rows.shape[1]] = rows
        return cls(slots, padded, rows.shape[1])

    def emissions(self, keys: Keys) -> NDArray[np.float32]:
        return _sum_rows(*self, keys)


@kernel
def feature_keys(columns: Columns, templates: NDArray[np.int64]) -> Keys:
    length = columns.shape[1] - 2
    keys = np.empty((len(templates), length), np.uint32)
    for template in range(len(templates)):
        parts = templates[template]
        first = columns[parts[0, 0], 1 + parts[0, 1] :]
        second = columns[parts[1, 0], 1 + parts[1, 1] :]
        third = columns[parts[2, 0], 1 + parts[2, 1] :]
        seed = _mix(np.uint32(template + 1))
        row = keys[template]
        for position in range(length):
            key = _mix(np.uint32(_mix(np.uint32(_mix(first[position] ^ seed) + second[position])) + third[position]))
            row[position] = key if first[position] else 0
    return keys


@inlined
def _mix(value: np.uint32) -> np.uint32:
    product = np.uint32(np.uint32(value) * np.uint32(0x9E3779B1))
    return np.uint32(product ^ (product >> np.uint32(15)))


@inlined
def row_of(slots: NDArray[np.uint32], key: np.uint32) -> np.uint32:
    mask = np.uint32(len(slots) - 1)
    slot = slots[key & mask]
    return np.uint32((slot & mask) * np.uint32(slot ^ key <= mask))


@kernel
def _sum_rows(slots: NDArray[np.uint32], rows: NDArray[np.int8], states: int, keys: Keys) -> NDArray[np.float32]:
    (templates, length), width, weights = keys.shape, rows.shape[1], rows.reshape(-1)
    mask = np.uint32(len(slots) - 1)
    # Each row's spare lanes spill into the next, which is written later.
    emissions = np.empty(length * states + width, np.float32)
    offsets = np.empty((templates, _CHARACTERS_AT_ONCE), np.uint32)
    for first in range(0, length, _CHARACTERS_AT_ONCE):
        count = min(length - first, _CHARACTERS_AT_ONCE)
        # In a loop of their own, many lookups wait for memory at once.
        for template in range(templates):
            number = np.uint64(template)
            for position in range(first + count, min(first + 2 * count, length)):
                prefetch(slots, keys[number, np.uint64(position)] & mask)
            for position in range(count):
                offset = row_of(slots, keys[number, np.uint64(first + position)]) * np.uint32(width)
                offsets[number, np.uint64(position)] = offset
                prefetch(weights, offset)
        for position in range(count):
            for state in range(0, states, INTEGERS):
                sums = shorts(weights, 0, 0)
                for template in range(templates):
                    sums += shorts(weights, offsets[np.uint64(template), np.uint64(position)] + state, 0)
                store(emissions, (first + position) * states + state, 0, sums)
    return emissions[: length * states].reshape(length, states)
