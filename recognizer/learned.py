"""A chain's weights as they are learned, and as they are made small for tagging."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.recognizer.chain import IMPOSSIBLE


class Fitted(NamedTuple):
    """Features in order of falling strength. Weights and transitions are on one scale, `unit` to a nat."""

    keys: NDArray[np.uint32]
    rows: NDArray[np.int8]
    transitions: NDArray[np.float32]
    unit: float


class Learned(NamedTuple):
    """A chain as it is learned: in nats, and with all of its features."""

    keys: NDArray[np.uint32]
    rows: NDArray[np.float32]
    squares: NDArray[np.float32]
    """For each feature, the sum of its squared errors, which grows with its use."""
    transitions: NDArray[np.float32]

    def averaged_with(self, coarse: "Learned", coarse_states: NDArray[np.int32]) -> "Learned":
        """The mean of two chains over the same features. `coarse_states` gives the other's state for each of these."""
        keys, numbers = np.unique(np.concatenate([self.keys, coarse.keys]), return_inverse=True)
        rows, squares = np.zeros((len(keys), len(coarse_states)), np.float32), np.zeros(len(keys), np.float32)
        own, other = np.split(numbers, [len(self.keys)])
        rows[own], squares[own] = self.rows / 2, self.squares
        rows[other] += coarse.rows[:, coarse_states] / 2
        squares[other] += coarse.squares
        mean = (self.transitions + coarse.transitions[np.ix_(coarse_states, coarse_states)]) / 2
        return Learned(keys, rows, squares, np.where(self.transitions > IMPOSSIBLE, mean, self.transitions))

    def quantised(self, most_features: int) -> Fitted:
        rows = self.rows - np.median(self.rows, axis=1, keepdims=True)
        strongest = np.argsort(-np.abs(rows).sum(axis=1) * self.squares**0.25, kind="stable")[:most_features]
        unit = 127 / max(float(np.abs(rows).max(initial=0)), 0.1)
        transitions = np.where(self.transitions > IMPOSSIBLE, np.rint(self.transitions * unit), self.transitions)
        weights = np.rint(rows[strongest] * unit).clip(-127, 127).astype(np.int8)
        return Fitted(self.keys[strongest], weights, transitions, unit)
