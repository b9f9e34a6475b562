"""AdaGrad on a chain whose labels are partial, and whose scores start from a model's.

It must finish while a person waits. So unlike `training/crf.py`, it drops the states that are all but ruled out.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.recognizer.adapting.adaptation import States
from shengci.recognizer.chain import IMPOSSIBLE
from shengci.recognizer.features import Keys, row_of
from shengci.recognizer.learned import Learned

_DROPOUT = 0.4
_LEAST_ERROR, _LEAST_ERROR_TO_ADMIT, _LEAST_STEP_ERROR = 0.01, 0.1, 0.001
_BEAM, _LEAST_PROBABILITY = 14.0, 1e-6
_MOST_FEATURES, _MOST_WEIGHTS = 1 << 19, 1 << 24


class Pace(NamedTuple):
    rate: float
    transition_rate: float
    margin: float
    """In nats a character: by how much the labels should win."""
    miss: float
    """And by how much more inside an entity."""


class PartialLines(NamedTuple):
    """Line `i` is positions `starts[i]` to `starts[i + 1] - 1`."""

    keys: Keys
    added_keys: Keys
    of_model: NDArray[np.int16]
    """The model's emissions."""
    states: NDArray[np.int32]
    """The state of each character in a label of a taught type, and 0 elsewhere."""
    starts: NDArray[np.int64]
    is_open: NDArray[np.bool_]
    """For each line, the states that its other characters may have."""


def descend(
    lines: PartialLines, chosen: NDArray[np.int64], states: States, nat: float, start: Learned, pace: Pace, epochs: int
) -> Learned:
    """From the `chosen` lines. `nat` is one nat in the model's emissions. Rows are the mean of the later epochs."""
    width, random = len(states.taught) + 1, np.random.default_rng(0)
    room = len(start.keys) + 2 + min(lines.keys.size + lines.added_keys.size, _MOST_FEATURES, _MOST_WEIGHTS // width)
    slots = np.zeros(1 << (4 * room - 1).bit_length(), np.uint32)
    keys, squares, used = np.zeros(room, np.uint32), np.zeros(room, np.float32), len(start.keys) + 1
    weights, total = np.zeros((2, room, width), np.float32)
    mask = np.uint32(len(slots) - 1)
    keys[1:used], weights[1:used], squares[1:used] = start.keys, start.rows, start.squares
    slots[start.keys & mask] = start.keys & ~mask | np.arange(1, used, dtype=np.uint32)
    columns = np.zeros(len(states.sources), np.uint64)
    columns[states.taught] = np.arange(1, width)
    transitions, transition_squares = start.transitions.copy(), np.zeros_like(start.transitions)
    averaged = (epochs + 1) // 2
    for epoch in range(epochs):
        used = _epoch(
            *lines, random.permutation(chosen), states.sources, states.handicaps, columns, np.float32(1 / nat),
            slots, keys, weights, squares, used, transitions, transition_squares, *pace,
            int(random.integers(1, 1 << 62)),
        )  # fmt: skip
        if epoch >= epochs - averaged:
            total[:used] += weights[:used] / averaged
    return Learned(keys[1:used], total[1:used], squares[1:used], transitions)


@kernel
def _epoch(
    model_keys: Keys,
    added_keys: Keys,
    of_model: NDArray[np.int16],
    labels: NDArray[np.int32],
    starts: NDArray[np.int64],
    is_open: NDArray[np.bool_],
    order: NDArray[np.int64],
    sources: NDArray[np.int64],
    handicaps: NDArray[np.float32],
    columns: NDArray[np.uint64],
    to_nats: np.float32,
    slots: NDArray[np.uint32],
    keys: NDArray[np.uint32],
    weights: NDArray[np.float32],
    squares: NDArray[np.float32],
    used: int,
    transitions: NDArray[np.float32],
    transition_squares: NDArray[np.float32],
    rate: float,
    transition_rate: float,
    margin: float,
    miss: float,
    random_state: int,
) -> int:
    states, width, templates = len(sources), weights.shape[1], len(model_keys) + len(added_keys)
    mask, sums, odds = np.uint32(len(slots) - 1), np.zeros(width, np.float32), np.exp(transitions)
    for line in order:
        start, length = starts[line], starts[line + 1] - starts[line] - 1
        active, rows = np.zeros((length, templates), np.uint32), np.zeros((length, templates), np.uint32)
        for template in range(templates):
            own = model_keys[template] if template < len(model_keys) else added_keys[template - len(model_keys)]
            for position in range(length):
                random_state = random_state * 6364136223846793005 + 1442695040888963407
                key = np.uint32(own[start + position] * ((random_state >> 40 & 0xFFFF) >= _DROPOUT * 0x10000))
                active[position, template], rows[position, template] = key, row_of(slots, key)

        # The gradient is what the chain expects when it is free, less what it expects when it must fit the labels.
        free, fitting = np.zeros((length, states), np.float32), np.zeros((length, states), np.float32)
        for position in range(length):
            sums[:] = 0
            for template in range(templates):
                row = rows[position, template]
                if row:
                    for column in range(width):
                        sums[column] += weights[row, column]
            label = labels[start + position]
            for state in range(states):
                score = of_model[start + position, np.uint64(sources[state])] * to_nats - handicaps[state]
                score += sums[columns[state]] * np.float32(1 / (1 - _DROPOUT))
                fits = state == label if label else is_open[line, state]
                fitting[position, state] = score if fits else IMPOSSIBLE
                free[position, state] = score if fits else score + margin + miss * (label > 0)
        errors, step_errors = np.zeros((length, states), np.float32), np.zeros((states, states), np.float32)
        if not (
            add_expectations(free, odds, np.float32(1), errors, step_errors)
            and add_expectations(fitting, odds, np.float32(-1), errors, step_errors)
        ):
            continue

        for source in range(states):
            for target in range(states):
                error = step_errors[source, target]
                # The steps among types that no one has corrected stay the model's.
                if abs(error) > _LEAST_STEP_ERROR and (columns[source] or columns[target]):
                    transition_squares[source, target] += error * error
                    transitions[source, target] -= (
                        transition_rate * error / np.sqrt(transition_squares[source, target] + 1)
                    )
                    odds[source, target] = np.exp(transitions[source, target])
        for position in range(length):
            sums[:] = 0
            for state in range(states):
                sums[columns[state]] += errors[position, state]
            size = np.float32(0)
            for column in range(width):
                size += sums[column] * sums[column]
            if size < _LEAST_ERROR**2:
                continue
            for template in range(templates):
                key = active[position, template]
                if key and not slots[key & mask] and size > _LEAST_ERROR_TO_ADMIT**2 and used < len(keys):
                    slots[key & mask], keys[used] = key & ~mask | used, key
                    used += 1
                row = row_of(slots, key)
                if row:
                    squares[row] += size
                    step = np.float32(rate / np.sqrt(squares[row] + 1))
                    for column in range(width):
                        weights[row, column] -= step * sums[column]
    return used


@kernel
def add_expectations(
    scores: NDArray[np.float32],
    odds: NDArray[np.float32],
    sign: np.float32,
    of_states: NDArray[np.float32],
    of_steps: NDArray[np.float32],
) -> bool:
    """Forward-backward over one line: adds each state's probability at each character, and each step's in all.

    False, with nothing added, if no path is left within the beam. State 0 always stays in it, so that is rare.
    """
    length, states = scores.shape
    forward, likelihoods = np.zeros((length + 1, states), np.float32), np.zeros((length, states), np.float32)
    forward[0, 0] = 1
    for position in range(length):
        for source in range(states):
            reached = forward[position, source]
            if reached > 0:
                for target in range(states):
                    forward[position + 1, target] += reached * odds[source, target]
        top, total = np.float32(IMPOSSIBLE), np.float32(0)
        for state in range(states):
            if forward[position + 1, state] > 0:
                top = max(top, scores[position, state])
        for state in range(states):
            score = scores[position, state]
            if forward[position + 1, state] > 0 and score > IMPOSSIBLE and (score > top - _BEAM or state == 0):
                likelihoods[position, state] = np.exp(max(score - top, np.float32(-_BEAM)))
                total += forward[position + 1, state] * likelihoods[position, state]
        if not total > _LEAST_PROBABILITY**5:
            return False
        for state in range(states):
            likelihoods[position, state] /= total
            forward[position + 1, state] *= likelihoods[position, state]
            if state and forward[position + 1, state] < _LEAST_PROBABILITY:
                forward[position + 1, state] = likelihoods[position, state] = 0

    total = np.float32(0)
    for state in range(states):
        total += forward[length, state] * odds[state, 0]
    if not total > _LEAST_PROBABILITY**5:
        return False
    backward, ahead = np.zeros(states, np.float32), np.zeros(states, np.float32)
    sources = np.zeros(states, np.int64)
    for state in range(states):
        backward[state] = odds[state, 0] / total
    for position in range(length - 1, -1, -1):
        count = 0
        for state in range(states):
            of_states[position, state] += sign * forward[position + 1, state] * backward[state]
            ahead[state], backward[state] = backward[state] * likelihoods[position, state], 0
            sources[count] = state
            count += int(forward[position, state] > 0)
        for target in range(states):
            if ahead[target] > 0:
                for number in range(count):
                    source = sources[number]
                    flow = odds[source, target] * ahead[target]
                    backward[source] += flow
                    of_steps[source, target] += sign * flow * forward[position, source]
    return True
