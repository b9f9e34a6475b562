"""A first-order chain of states and its Viterbi decoder, which every model uses.

A line feed ends a line. Lines are independent: each starts from state 0 and returns to it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import inlined, kernel

Spans = NDArray[np.int64]
"""Rows of (start, end, kind), in order. What a kind stands for is up to their source."""

LINE_FEED = 10
FIRST, MIDDLE, LAST, WHOLE = range(4)
IMPOSSIBLE = -1e9


class Chain(NamedTuple):
    """The allowed transitions. Those into state `s` are `offsets[s]` to `offsets[s + 1]`."""

    offsets: NDArray[np.uint32]
    sources: NDArray[np.uint32]
    scores: NDArray[np.float32]

    @classmethod
    def of(cls, transitions: NDArray[np.float32]) -> "Chain":
        """From a matrix of scores, indexed by source and then target."""
        targets, sources = np.nonzero(transitions.T > IMPOSSIBLE)
        offsets = np.searchsorted(targets, np.arange(len(transitions) + 1))
        return cls(offsets.astype(np.uint32), sources.astype(np.uint32), transitions[sources, targets])

    def decode(self, emissions: NDArray[np.float32], codes: NDArray[np.uint32]) -> NDArray[np.int32]:
        """The best state for each observation. `codes` marks the line feeds; `emissions` is overwritten."""
        return _viterbi(*self, emissions, codes)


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
    offsets: NDArray[np.uint32],
    sources: NDArray[np.uint32],
    scores: NDArray[np.float32],
    lattice: NDArray[np.float32],
    codes: NDArray[np.uint32],
) -> NDArray[np.int32]:
    states = len(offsets) - 1
    for position in range(len(codes)):
        if codes[position] == LINE_FEED:
            lattice[position] = IMPOSSIBLE
            lattice[position, 0] = 0
    # The last observation is a line feed, so it also serves as the one before the first.
    before = len(codes) - 1
    for position in range(len(codes)):
        if codes[position] != LINE_FEED:
            for state in range(states):
                best = np.float32(IMPOSSIBLE)
                for step in range(offsets[state], offsets[state + 1]):
                    best = max(best, lattice[before, sources[step]] + scores[step])
                lattice[position, state] += best
        before = position
    # Finding each step again on the way back is cheaper than noting one for every state.
    path = np.zeros(len(codes), np.int32)
    for position in range(len(codes) - 2, -1, -1):
        if codes[position] != LINE_FEED:
            best = np.float32(-np.inf)
            for step in range(offsets[path[position + 1]], offsets[path[position + 1] + 1]):
                score = lattice[position, sources[step]] + scores[step]
                if score > best:
                    best, path[position] = score, sources[step]
    return path
