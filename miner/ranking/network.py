"""A small network over hashed features: their vectors are summed, rectified, and fed to a few logistic heads."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import inlined, kernel
from shengci.core.lanes import INTEGERS, at_least, ints, prefetch, shorts, store, total

SLOT_BITS = 20
LOGIT_STEPS = 12
"""A head's output is its logit in steps of 1/12, offset by 128 to fit a byte."""

_EXAMPLES_AT_ONCE = 64

PROBABILITIES = (1 / (1 + np.exp((128 - np.arange(256)) / LOGIT_STEPS))).astype(np.float32)


class Network(NamedTuple):
    rows: NDArray[np.uint16 | np.uint32]
    """For each slot, its row in `vectors`. Row 0 is all zeros, for features too rare to learn."""
    vectors: NDArray[np.int8]
    heads: NDArray[np.int32]
    """For each head, its weights and a bias, in 1/65536 of a logit step. Integers give one answer on any machine."""

    def outputs(self, slots: NDArray[np.int32]) -> NDArray[np.uint8]:
        """Each head's output for each row of feature slots."""
        return _outputs(slots, *self)


@inlined
def feature(template: int, first: int, second: int) -> np.int32:
    """The slot of a pair of values under one template."""
    mixed = (np.uint64(first) * np.uint64(64) + np.uint64(template)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(29)) ^ np.uint64(second)) * np.uint64(0xD6E8FEB86659FD93)
    return np.int32(mixed >> np.uint64(64 - SLOT_BITS))


@kernel
def _outputs(
    slots: NDArray[np.int32], rows: NDArray[np.uint16 | np.uint32], vectors: NDArray[np.int8], heads: NDArray[np.int32]
) -> NDArray[np.uint8]:
    width, columns = vectors.shape[1], slots.shape[1]
    outputs, hidden = np.empty((len(slots), len(heads)), np.uint8), np.empty((_EXAMPLES_AT_ONCE, width), np.int16)
    found, flat = np.empty(_EXAMPLES_AT_ONCE * columns, np.uint32), slots.ravel()
    # Each step has a loop of its own, so that the processor can work on many examples at once.
    for first in range(0, len(slots), _EXAMPLES_AT_ONCE):
        examples = min(_EXAMPLES_AT_ONCE, len(slots) - first)
        for index in range(examples * columns):
            found[index] = rows[np.uint32(flat[np.uint64(first * columns + index)])]
            prefetch(vectors, found[index])
        for example in range(examples):
            for unit in range(0, width, INTEGERS):
                sums = shorts(vectors, found[np.uint64(example * columns)], unit)
                for column in range(1, columns):
                    sums += shorts(vectors, found[np.uint64(example * columns + column)], unit)
                store(hidden, example, unit, at_least(sums, 0))
        for head in range(len(heads)):
            for example in range(examples):
                products = ints(hidden, example, 0) * ints(heads, head, 0)
                for unit in range(INTEGERS, width, INTEGERS):
                    products += ints(hidden, example, unit) * ints(heads, head, unit)
                logit = int(np.int32(total(products) + heads[head, width]) >> 16)
                outputs[np.uint64(first + example), head] = min(max(logit + 128, 0), 255)
    return outputs
