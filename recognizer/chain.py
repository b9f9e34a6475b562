"""A first-order chain of states and its Viterbi decoder, which every model uses.

A line feed ends a line. Lines are independent: each starts from state 0 and returns to it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import inlined, kernel
from shengci.core.lanes import FLOATS, at_least, floats, store

Spans = NDArray[np.int64]
"""Rows of (start, end, kind), in order. What a kind stands for is up to their source."""

LINE_FEED = 10
FIRST, MIDDLE, LAST, WHOLE = range(4)
IMPOSSIBLE = -1e9


class Chain(NamedTuple):
    """The transitions, arranged for the decoder.

    A *hub* is a state that many others may follow, such as an entity's last character. Few hubs can lie on the best
    path at one position, and the decoder skips the rest. So its time grows with the states, not with their square.
    """

    transitions: NDArray[np.float32]
    """Scores by source and then target. Rows are padded to whole lanes."""
    hubs: NDArray[np.uint32]
    leads: NDArray[np.float32]
    """For each pair of hubs, the most that the second can gain on the first in one step."""
    other_steps: NDArray[np.uint32]
    """The source and the target of each allowed step from a state that is no hub."""
    offsets: NDArray[np.uint32]
    sources: NDArray[np.uint32]
    """The states that may come before state `s` are those from `offsets[s]` to `offsets[s + 1]`."""

    @classmethod
    def of(cls, transitions: NDArray[np.float32]) -> "Chain":
        """From a matrix of scores, indexed by source and then target."""
        allowed = transitions > IMPOSSIBLE
        is_hub = (allowed.sum(axis=1) > 2) | (np.arange(len(allowed)) == 0)
        leads = (transitions[None, is_hub] - transitions[is_hub, None]).max(axis=2)
        targets, sources = np.nonzero(allowed.T)
        return cls(
            np.pad(transitions, ((0, 0), (0, -len(transitions) % FLOATS))),
            np.flatnonzero(is_hub).astype(np.uint32),
            np.ascontiguousarray(leads),
            np.argwhere(allowed & ~is_hub[:, None]).astype(np.uint32, order="C"),
            np.searchsorted(targets, np.arange(len(transitions) + 1)).astype(np.uint32),
            sources.astype(np.uint32),
        )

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
    transitions: NDArray[np.float32],
    hubs: NDArray[np.uint32],
    leads: NDArray[np.float32],
    other_steps: NDArray[np.uint32],
    offsets: NDArray[np.uint32],
    sources: NDArray[np.uint32],
    lattice: NDArray[np.float32],
    codes: NDArray[np.uint32],
) -> NDArray[np.int32]:
    for position in range(len(codes)):
        if codes[position] == LINE_FEED:
            lattice[position] = IMPOSSIBLE
            lattice[position, 0] = 0
    best, rivals = np.empty(transitions.shape[1], np.float32), np.empty(len(hubs) + 1, np.uint32)
    # The last observation is a line feed, so it also serves as the one before the first.
    before = np.uint64(len(codes) - 1)
    for position in range(len(codes)):
        if codes[position] != LINE_FEED:
            leader, top = np.uint64(0), lattice[before, 0]
            for hub in range(len(hubs)):
                score = lattice[before, hubs[hub]]
                leader, top = np.uint64(hub) if score > top else leader, max(top, score)
            count = np.uint64(0)
            for hub in range(len(hubs)):
                rivals[count] = hubs[hub]
                count += np.uint64(lattice[before, hubs[hub]] + leads[leader, hub] > top)
            for state in range(0, len(best), FLOATS):
                lanes = floats(transitions, hubs[leader], state) + top
                for rival in range(count):
                    lanes = at_least(lanes, floats(transitions, rivals[rival], state) + lattice[before, rivals[rival]])
                store(best, state, 0, lanes)
            for step in range(len(other_steps)):
                source, target = other_steps[step, 0], other_steps[step, 1]
                best[target] = max(best[target], lattice[before, source] + transitions[source, target])
            for state in range(len(transitions)):
                lattice[position, state] += best[state]
        before = np.uint64(position)
    # Finding each step again on the way back is cheaper than noting one for every state.
    path = np.zeros(len(codes), np.int32)
    for position in range(len(codes) - 2, -1, -1):
        if codes[position] != LINE_FEED:
            target, chosen, top = np.uint32(path[position + 1]), np.uint32(0), np.float32(-np.inf)
            for step in range(offsets[target], offsets[target + 1]):
                score = lattice[position, sources[step]] + transitions[sources[step], target]
                chosen, top = sources[step] if score > top else chosen, max(top, score)
            path[position] = chosen
    return path
