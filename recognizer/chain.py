"""A first-order chain of states and its Viterbi decoder, which every model uses.

A line feed ends a line. Lines are independent: each starts from state 0 and returns to it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from shengci.core.kernels import inlined, kernel
from shengci.core.lanes import FLOATS, at_least, floats, greatest, reaching, store

Spans = NDArray[np.int64]
"""Rows of (start, end, kind), in order. What a kind stands for is up to their source."""

LINE_FEED = 10
FIRST, MIDDLE, LAST, WHOLE = range(4)
IMPOSSIBLE = -1e9


class Chain(NamedTuple):
    """The transitions, arranged for the decoder. Rows are padded to whole lanes.

    A *hub* is a state that many others may follow, such as an entity's last character. Few hubs can lie on the best
    path at one position, and the decoder skips the rest. So its time grows with the states, not with their square.
    """

    leaving: NDArray[np.float32]
    """Scores by source and then target."""
    entering: NDArray[np.float32]
    """Scores by target and then source."""
    hubs: NDArray[np.float32]
    """One row, with 0 for each hub and IMPOSSIBLE for the other states."""
    gains: NDArray[np.float32]
    """For each state and each other hub, the most that the hub can gain on that state in one step."""
    shifts: NDArray[np.int64]
    diagonals: NDArray[np.float32]
    """The steps from states that are no hubs. Row `d` scores the step into each state from `shifts[d]` before it."""

    @classmethod
    def of(cls, transitions: NDArray[np.float32]) -> "Chain":
        """From a matrix of scores, indexed by source and then target."""
        allowed, states = transitions > IMPOSSIBLE, np.arange(len(transitions))
        is_hub = (allowed.sum(axis=1) > 2) | (states == 0)
        gains = (transitions[None] - transitions[:, None]).max(axis=2)
        sources, targets = np.nonzero(allowed & ~is_hub[:, None])
        shifts, numbers = np.unique(targets - sources, return_inverse=True)
        diagonals = np.full((len(shifts), len(states)), IMPOSSIBLE)
        diagonals[numbers, targets] = transitions[sources, targets]
        return cls(
            _padded(transitions),
            _padded(transitions.T),
            _padded(np.where(is_hub[None], 0, IMPOSSIBLE)),
            _padded(np.where(is_hub & (states != states[:, None]), gains, IMPOSSIBLE)),
            shifts,
            _padded(diagonals),
        )

    def decode(self, emissions: NDArray[np.float32], codes: NDArray[np.uint32]) -> NDArray[np.int32]:
        """The best state for each observation. `codes` marks the line feeds, and ends with one."""
        return _viterbi(*self, emissions, codes)


def _padded(rows: NDArray[np.floating]) -> NDArray[np.float32]:
    padding = (0, 0), (0, -rows.shape[1] % FLOATS)
    return np.ascontiguousarray(np.pad(rows, padding, constant_values=IMPOSSIBLE), np.float32)


@inlined
def state_of(kind: int, place: int) -> int:
    """In a chain over characters, state 0 is outside any entity and each type has a state for each place."""
    return 1 + 4 * kind + place


def allowed_steps(types: int) -> NDArray[np.bool_]:
    kinds, places = np.divmod(np.arange(-1, 4 * types), 4)
    closes, opens = places >= LAST, (places == FIRST) | (places == WHOLE)
    return np.asarray(np.outer(closes, opens) | np.outer(~closes, ~opens) & np.equal.outer(kinds, kinds))


@kernel
def states_of(spans: Spans, length: int) -> NDArray[np.int32]:
    states = np.zeros(length, np.int32)
    for start, end, kind in spans:
        states[start:end] = state_of(kind, MIDDLE)
        states[start] = state_of(kind, FIRST)
        states[end - 1] = state_of(kind, LAST if end - start > 1 else WHOLE)
    return states


def as_spans(rows: Sequence[Sequence[int]]) -> Spans:
    return np.array(rows, np.int64).reshape(-1, 3)


@kernel
def spans_of(states: NDArray[np.int32], kinds: int) -> Spans:
    """The entities in a path over characters, for the first so many types."""
    spans = np.empty((len(states), 3), np.int64)
    count = start = 0
    for position in range(len(states)):
        kind, place = divmod(states[position] - 1, 4)
        if place in (FIRST, WHOLE):
            start = position
        if place >= LAST and 0 <= kind < kinds:
            spans[count, 0], spans[count, 1], spans[count, 2] = start, position + 1, kind
            count += 1
    return spans[:count]


@kernel
def _viterbi(
    leaving: NDArray[np.float32],
    entering: NDArray[np.float32],
    hubs: NDArray[np.float32],
    gains: NDArray[np.float32],
    shifts: NDArray[np.int64],
    diagonals: NDArray[np.float32],
    emissions: NDArray[np.float32],
    codes: NDArray[np.uint32],
) -> NDArray[np.int32]:
    ends, (states, width) = np.flatnonzero(codes == LINE_FEED), leaving.shape
    longest = max(ends[0], (ends[1:] - ends[:-1]).max() if len(ends) > 1 else 0)
    # One line at a time. Row 1 is what comes before it, and row 0 a margin for the shifted reads.
    lattice = np.full((longest + 3, width), IMPOSSIBLE, np.float32)
    lattice[1, 0] = 0
    path = np.zeros(len(codes), np.int32)
    rivals, start = np.empty(width, np.int64), 0
    for line in range(len(ends)):
        end = int(ends[line])
        for position in range(end - start):
            for state in range(states):
                lattice[np.uint64(position + 2), np.uint64(state)] = emissions[np.uint64(start + position), state]
        for row in range(1, end - start + 1):
            leader, top = _best_sum(lattice, row, hubs, 0)
            count = 0
            for first in range(0, width, FLOATS):
                bits = reaching(floats(lattice, row, first) + floats(gains, leader, first), top)
                while bits:
                    rivals[count] = first + trailing_zeros(bits)
                    count, bits = count + 1, bits & bits - 1
            for first in range(0, width, FLOATS):
                best = floats(leaving, leader, first) + top
                for rival in range(count):
                    best = at_least(best, floats(leaving, rivals[rival], first) + lattice[row, rivals[rival]])
                for number in range(len(shifts)):
                    best = at_least(
                        best, floats(lattice, row, first - shifts[number]) + floats(diagonals, number, first)
                    )
                store(lattice, row + 1, first, best + floats(lattice, row + 1, first))
        # Finding each step again on the way back is cheaper than noting one for every state.
        state = 0
        for position in range(end - start - 1, -1, -1):
            state, _ = _best_sum(lattice, position + 2, entering, state)
            path[start + position] = state
        start = end + 1
    return path


@inlined
def _best_sum(
    lattice: NDArray[np.float32], row: int, scores: NDArray[np.float32], scores_row: int
) -> tuple[int, np.float32]:
    """The first state for which a row of each has the greatest sum, and that sum."""
    sums = floats(lattice, row, 0) + floats(scores, scores_row, 0)
    for first in range(FLOATS, scores.shape[1], FLOATS):
        sums = at_least(sums, floats(lattice, row, first) + floats(scores, scores_row, first))
    top, state = greatest(sums), 0
    for first in range(scores.shape[1] - FLOATS, -1, -FLOATS):
        bits = reaching(floats(lattice, row, first) + floats(scores, scores_row, first), top)
        state = first + trailing_zeros(bits) if bits else state
    return state, top
