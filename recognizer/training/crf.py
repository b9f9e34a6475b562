"""The discriminative trainer: a conditional random field with a margin, fitted by AdaGrad with dropout."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.recognizer.chain import IMPOSSIBLE
from shengci.recognizer.features import Keys, row_of
from shengci.recognizer.learned import Learned

# A character whose error is smaller than this changes no weight, or brings in no new feature.
_LEAST_ERROR, _LEAST_ERROR_TO_ADMIT = 0.01, 0.1
# The rows of `steps`: each transition's score, and AdaGrad's sum of its squared gradients.
_SCORES, _SQUARES = range(2)


@dataclass(frozen=True, kw_only=True)
class Descent:
    """The settings of stochastic gradient descent."""

    epochs: int = 12
    rate: float = 0.1
    dropout: float = 0.3
    margin: float = 2.0
    most_features: int = 300_000
    miss: float = 0.0
    """A further margin against missing an entity."""


class Lines(NamedTuple):
    """What to learn from. Line `i` is positions `starts[i]` to `starts[i + 1] - 1`."""

    keys: Keys
    states: NDArray[np.int32]
    starts: NDArray[np.int64]
    conventions: NDArray[np.uint32]
    """A line labelled by other conventions than 0 also trains weights of their own, which are then dropped."""
    visits: NDArray[np.float64]
    """How often an epoch sees each line, on average."""


def fit(lines: Lines, allowed: NDArray[np.bool_], descent: Descent, progress: Callable[[], object]) -> Learned:
    random = np.random.default_rng(0)
    room = min(lines.keys.size + 2, 1 << 22)
    slots = np.zeros(1 << (4 * room - 1).bit_length(), np.uint32)
    keys, squares = np.zeros(room, np.uint32), np.zeros(room, np.float32)
    weights, total = np.zeros((2, room, len(allowed)), np.float32)
    sources, targets = (side.astype(np.uint32) for side in np.nonzero(allowed))
    steps = np.zeros((2, len(sources)))
    used, averaged = 1, (descent.epochs + 1) // 2
    for epoch in range(descent.epochs):
        visits = (lines.visits + random.random(len(lines.visits))).astype(np.int64)
        order = random.permutation(np.repeat(np.arange(len(visits)), visits))
        used = _epoch(
            *lines[:4], order, slots, keys, weights, squares, used, sources, targets, steps,
            descent.rate, descent.dropout, descent.margin, descent.miss, int(random.integers(1, 1 << 62)),
        )  # fmt: skip
        if epoch >= descent.epochs - averaged:
            total[:used] += weights[:used] / averaged
        progress()

    shared = np.flatnonzero(keys[:used])
    transitions = np.full(allowed.shape, IMPOSSIBLE, np.float32)
    transitions[sources, targets] = steps[_SCORES]
    return Learned(keys[shared], total[shared], squares[shared], transitions)


@kernel
def _epoch(
    line_keys: Keys,
    gold: NDArray[np.int32],
    starts: NDArray[np.int64],
    conventions: NDArray[np.uint32],
    order: NDArray[np.int64],
    slots: NDArray[np.uint32],
    keys: NDArray[np.uint32],
    weights: NDArray[np.float32],
    squares: NDArray[np.float32],
    used: int,
    sources: NDArray[np.uint32],
    targets: NDArray[np.uint32],
    steps: NDArray[np.float64],
    rate: float,
    dropout: float,
    margin: float,
    miss: float,
    random_state: int,
) -> int:
    templates, states = len(line_keys), weights.shape[1]
    mask = np.uint32(len(slots) - 1)
    for line in order:
        start, length = starts[line], starts[line + 1] - starts[line] - 1
        active = np.zeros((length, templates * (2 if conventions[line] else 1)), np.uint32)
        for template in range(templates):
            for position in range(length):
                random_state = random_state * 6364136223846793005 + 1442695040888963407
                key = line_keys[template, start + position] * ((random_state >> 40 & 0xFFFF) >= dropout * 0x10000)
                active[position, template] = key
                if conventions[line]:
                    active[position, templates + template] = key * (2 * conventions[line] * 0x632BE5AB + 1)
        rows = np.empty_like(active)
        for position in range(length):
            for feature in range(active.shape[1]):
                rows[position, feature] = row_of(slots, active[position, feature])
        scores = np.zeros((length, states), np.float32)
        for position in range(length):
            for row in rows[position]:
                if row:
                    for state in range(states):
                        scores[position, state] += weights[row, state]
            for state in range(states):
                scores[position, state] /= 1 - dropout
            scores[position, gold[start + position]] -= margin + (miss if gold[start + position] else 0)
        errors = state_errors(scores, gold[start : start + length], sources, targets, steps, rate)

        for position in range(length):
            size = np.float32(0)
            for state in range(states):
                size += errors[position, state] ** 2
            if size < _LEAST_ERROR**2:
                continue
            for feature in range(active.shape[1]):
                key = active[position, feature]
                if key and not slots[key & mask] and size > _LEAST_ERROR_TO_ADMIT**2 and used < len(keys):
                    slots[key & mask], keys[used] = key & ~mask | used, key if feature < templates else 0
                    used += 1
                row = row_of(slots, key)
                if row:
                    squares[row] += size
                    learning_rate = np.float32(rate / np.sqrt(squares[row] + 1))
                    for state in range(states):
                        weights[row, state] -= learning_rate * errors[position, state]
    return used


@kernel
def state_errors(
    scores: NDArray[np.float32],
    gold: NDArray[np.int32],
    sources: NDArray[np.uint32],
    targets: NDArray[np.uint32],
    steps: NDArray[np.float64],
    rate: float,
) -> NDArray[np.float32]:
    """Each state's probability less its truth, by forward-backward. Also updates the steps' scores and squares."""
    length, states = scores.shape
    odds = np.exp(steps[_SCORES])
    likelihoods, forward = np.zeros((length + 1, states)), np.zeros((length + 2, states))
    forward[0, 0] = likelihoods[length, 0] = 1
    for position in range(length + 1):
        if position < length:
            top = scores[position].max()
            for state in range(states):
                likelihoods[position, state] = np.exp(max(scores[position, state] - top, np.float32(-40)))
        for step in range(len(odds)):
            forward[position + 1, targets[step]] += forward[position, sources[step]] * odds[step]
        total = 0.0
        for state in range(states):
            total += forward[position + 1, state] * likelihoods[position, state]
        for state in range(states):
            likelihoods[position, state] /= total
            forward[position + 1, state] *= likelihoods[position, state]

    errors, step_errors = np.empty_like(scores), np.zeros(len(odds))
    backward, ahead = np.ones(states), np.empty(states)
    for position in range(length, -1, -1):
        source, target = gold[position - 1] if position else 0, gold[position] if position < length else 0
        for state in range(states):
            if position < length:
                errors[position, state] = forward[position + 1, state] * backward[state] - (state == target)
            ahead[state], backward[state] = backward[state] * likelihoods[position, state], 0
        for step in range(len(odds)):
            flow = odds[step] * ahead[targets[step]]
            backward[sources[step]] += flow
            taken = (sources[step] == source) & (targets[step] == target)
            step_errors[step] += forward[position, sources[step]] * flow - taken
    for step in range(len(odds)):
        steps[_SQUARES, step] += step_errors[step] ** 2
        steps[_SCORES, step] -= 2 * rate * step_errors[step] / np.sqrt(steps[_SQUARES, step] + 1)
    return errors
