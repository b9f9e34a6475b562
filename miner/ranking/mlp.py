"""A multilayer perceptron: a few dense layers that turn a row of features into logits."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel

Rows = NDArray[np.float32]


class Output(IntEnum):
    """The logits of the scorer and the rescorer. The prefilter has only the first."""

    IS_TERM = 0  # A whole word or name.
    IS_NAME = 1  # If whole, it names something.


class MLP(NamedTuple):
    limits: Rows
    """The least and the most of each input in training. Inputs are clipped to them, so nothing is extrapolated."""
    layers: tuple[Rows, ...]
    """Each has a row of weights for each input, and a last row of biases."""

    def logits(self, rows: Rows) -> Rows:
        values = np.clip(rows, *self.limits)
        for layer in self.layers[:-1]:
            values = _dense_layer(values, layer, np.float32(0))
        return _dense_layer(values, self.layers[-1], np.float32(-np.inf))


def probability(logits: Rows) -> Rows:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))


@kernel
def _dense_layer(values: Rows, layer: Rows, floor: np.float32) -> Rows:
    """Not BLAS, whose sums may depend on a row's place in the matrix."""
    inputs, width = values.shape[1], layer.shape[1]
    outputs = np.empty((len(values), width), np.float32)
    for row in range(len(values)):
        for unit in range(width):
            outputs[row, unit] = layer[inputs, unit]
        for at in range(0, inputs - 3, 4):
            a, b, c, d = values[row, at], values[row, at + 1], values[row, at + 2], values[row, at + 3]
            for unit in range(width):
                first_two = a * layer[at, unit] + b * layer[at + 1, unit]
                outputs[row, unit] += first_two + (c * layer[at + 2, unit] + d * layer[at + 3, unit])
        for at in range(inputs - inputs % 4, inputs):
            a = values[row, at]
            for unit in range(width):
                outputs[row, unit] += a * layer[at, unit]
        for unit in range(width):
            outputs[row, unit] = max(outputs[row, unit], floor)
    return outputs
