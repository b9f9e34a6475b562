"""A multilayer perceptron: a few dense layers that turn a row of features into logits."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.core.lanes import FLOATS, at_least, floats, store

Rows = NDArray[np.float32]


class MLP(NamedTuple):
    limits: Rows
    """The least and the most of each input in training. Inputs are clipped to them, so nothing is extrapolated."""
    layers: tuple[Rows, ...]
    """Each has a row of weights for each input, and a last row of biases."""

    def logits(self, rows: Rows) -> Rows:
        values = _clipped(np.ascontiguousarray(rows), *self.limits)
        for layer in self.layers:
            in_lanes = np.zeros((len(layer), layer.shape[1] + -layer.shape[1] % FLOATS), np.float32)
            in_lanes[:, : layer.shape[1]] = layer
            values = _dense_layer(values, in_lanes, np.float32(-np.inf if layer is self.layers[-1] else 0))
        return values[:, : self.layers[-1].shape[1]].copy()


def probability(logits: Rows) -> Rows:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))


@kernel
def _clipped(rows: Rows, least: Rows, most: Rows) -> Rows:
    clipped = np.empty_like(rows)
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            clipped[row, column] = min(max(rows[row, column], least[column]), most[column])
    return clipped


@kernel
def _dense_layer(values: Rows, layer: Rows, floor: np.float32) -> Rows:
    """Not BLAS, whose sums may depend on a row's place in the matrix."""
    inputs, width = len(layer) - 1, layer.shape[1]
    outputs = np.empty((len(values), width), np.float32)
    last = len(values) - 1
    # Each addition to a sum waits for the one before, so four rows are summed side by side.
    for a in range(0, len(values), 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        for unit in range(0, width, FLOATS):
            of_a = of_b = of_c = of_d = floats(layer, inputs, unit)
            for at in range(inputs):
                weights = floats(layer, at, unit)
                of_a += weights * values[a, at]
                of_b += weights * values[b, at]
                of_c += weights * values[c, at]
                of_d += weights * values[d, at]
            store(outputs, a, unit, at_least(of_a, floor))
            store(outputs, b, unit, at_least(of_b, floor))
            store(outputs, c, unit, at_least(of_c, floor))
            store(outputs, d, unit, at_least(of_d, floor))
    return outputs
