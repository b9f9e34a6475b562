"""Fitting an MLP with Adam. It is in numpy, so that tuning a ranker from decisions needs no PyTorch."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from shengci.core.mlp import MLP, Rows, probability

_BATCH = 512
_RATE = 3e-3
_DECAY = 0.05


def averaged(mlps: Sequence[MLP]) -> MLP:
    """One MLP that gives the mean logits of several, each with one hidden layer and the same limits."""
    hidden, outputs = zip(*(mlp.layers for mlp in mlps), strict=True)
    output = np.vstack([*(layer[:-1] for layer in outputs), sum(layer[-1:] for layer in outputs)])
    return MLP(mlps[0].limits, (np.hstack(hidden), output / np.float32(len(mlps))))


def fit_mlp(
    rows: Rows, targets: Rows, weights: Rows, widths: Sequence[int], steps: int, noise: float, seed: int = 0
) -> MLP:
    """`targets` holds a probability for each row and head, or NaN. Rows are drawn in proportion to their weights.

    Gaussian input noise, of `noise` standard deviations, limits overfitting.
    """
    random = np.random.default_rng(seed)
    mean, deviation = rows.mean(axis=0, dtype=np.float64), np.maximum(rows.std(axis=0, dtype=np.float64), 0.1)
    mean, deviation = mean.astype(np.float32), deviation.astype(np.float32)
    sizes = [rows.shape[1], *widths, targets.shape[1]]
    layers = [random.normal(0, (1 / ins) ** 0.5, (ins + 1, outs)).astype(np.float32) for ins, outs in pairwise(sizes)]
    means, squares = [np.zeros_like(layer) for layer in layers], [np.zeros_like(layer) for layer in layers]
    drawn = random.choice(len(rows), (steps, _BATCH), p=weights / weights.sum(dtype=np.float64))
    offsets = noise * random.standard_normal((64 * _BATCH, rows.shape[1]), np.float32)
    for step, batch in enumerate(drawn, 1):
        first = random.integers(len(offsets) - _BATCH)
        values = [(rows[batch] - mean) / deviation + offsets[first : first + _BATCH]]
        for layer in layers[:-1]:
            values.append(np.maximum(values[-1] @ layer[:-1] + layer[-1], 0))
        delta = np.nan_to_num(probability(values[-1] @ layers[-1][:-1] + layers[-1][-1]) - targets[batch]) / _BATCH
        rate = _RATE * min(step / 100, 1) * (1 - step / steps)
        for index in reversed(range(len(layers))):
            gradient = np.vstack([values[index].T @ delta, delta.sum(axis=0)])
            if index:
                delta = delta @ layers[index][:-1].T * (values[index] > 0)
            means[index] += 0.1 * (gradient - means[index])
            squares[index] += 0.01 * (gradient**2 - squares[index])
            layers[index] -= rate * (means[index] / (np.sqrt(squares[index]) + 1e-8) + _DECAY * layers[index])
    layers[0][:-1] /= deviation[:, None]
    layers[0][-1] -= mean @ layers[0][:-1]
    return MLP(np.stack([rows.min(axis=0), rows.max(axis=0)]), tuple(layers))
