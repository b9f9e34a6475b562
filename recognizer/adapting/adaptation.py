"""What corrections have taught: more weights for one model's features, and more states for its chain."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.lexicon.occurrences import find_all
from shengci.lexicon.prefixes import PrefixTable
from shengci.recognizer.adapting.columns import added_keys
from shengci.recognizer.chain import Chain, Spans, spans_of, states_of
from shengci.recognizer.columns import Description
from shengci.recognizer.features import Keys, Weights
from shengci.recognizer.matching import without_overlaps

HIDDEN = -1


class States(NamedTuple):
    """Those of the adapted chain: the model's own, and then four for each taught type that the model lacks."""

    sources: NDArray[np.int64]
    """The model's state from which each takes its score."""
    handicaps: NDArray[np.float32]
    """What each loses against that state, in nats a character."""
    taught: NDArray[np.int64]
    """The states of the taught types, which have the columns from 1 in a row of weights. The others share column 0."""


@dataclass(frozen=True, kw_only=True)
class Adaptation:
    """Kinds index `types`: those of all the recognizer's models, and then the new ones."""

    model: int
    """Which of the recognizer's models it adapts."""
    types: list[str]
    kinds: NDArray[np.int64]
    """For each type of the chain, its kind, or HIDDEN."""
    is_taught: NDArray[np.bool_]
    broader: NDArray[np.int64]
    """For a kind such as `singer` that no correction has called by its broader type: that type's kind. Else -1."""
    keeps_parts: bool
    """Whether people tag the names of parts and gifts, which the model leaves out."""
    names: PrefixTable
    states: States
    weights: Weights
    weight_scale: float
    """From `weights` to the model's emissions."""
    nat: float
    """One nat in emissions and in `transitions`."""
    transitions: NDArray[np.float32]
    chain: Chain

    def emissions(
        self, description: Description, keys: Keys, of_model: NDArray[np.float32], found: Spans | None
    ) -> NDArray[np.float32]:
        """`found` is the merged output of the recognizer's models, if it has several. `of_model` may be overwritten."""
        found_states = None
        if found is not None:
            # Two models may have one type.
            first_kinds = np.array(list(map(self.types.index, self.types)))
            found_states = states_of(np.column_stack([found[:, :2], first_kinds[found[:, 2]]]), len(description.codes))
        added = added_keys(description.columns, find_all(self.names, description.codes), found_states)
        learned = self.weights.emissions(np.concatenate([keys, added]))
        return _adapted(of_model, learned, *self.states, np.float32(self.weight_scale), np.float32(self.nat))

    def decode(self, emissions: NDArray[np.float32], codes: NDArray[np.uint32]) -> Spans:
        """Kinds index `kinds`, so the model's own keep their numbers."""
        spans = spans_of(self.chain.decode(emissions, codes), len(self.kinds))
        return np.asarray(spans[self.kinds[spans[:, 2]] != HIDDEN])

    def merged(self, own: Spans, found: Spans, length: int) -> Spans:
        """The taught types come from the adapted chain, and the others from `found` where there is room."""
        own, others = own[self.is_taught[own[:, 2]]], found[~self.is_taught[found[:, 2]]]
        if len(own):
            beside = own[np.minimum(np.searchsorted(own[:, 0], others[:, 0]), len(own) - 1)]
            refines = (beside[:, :2] == others[:, :2]).all(axis=1) & (beside[:, 2] == self.broader[others[:, 2]])
            own = np.concatenate([others[refines], own])
        return without_overlaps(np.concatenate([own, others]), length)


@kernel
def _adapted(
    of_model: NDArray[np.float32],
    learned: NDArray[np.float32],
    sources: NDArray[np.int64],
    handicaps: NDArray[np.float32],
    taught: NDArray[np.int64],
    scale: np.float32,
    nat: np.float32,
) -> NDArray[np.float32]:
    length, own = of_model.shape
    emissions = np.empty((length, len(sources)), np.float32) if len(sources) > own else of_model
    borrowed, losses = sources[own:].astype(np.uint64), handicaps[own:] * nat
    # A run of neighbouring states is added several at a time, which single states could not be.
    runs = np.append(np.append(0, np.flatnonzero(np.diff(taught) != 1) + 1), len(taught))
    for position in range(length):
        given, scores, row = of_model[position], emissions[position], learned[position]
        if len(borrowed):
            for state in range(own):
                scores[state] = given[state]
            added = scores[own:]
            for state in range(len(borrowed)):
                added[state] = given[borrowed[state]] - losses[state]
        rest = row[0]
        for run in range(len(runs) - 1):
            states, weights = scores[taught[runs[run]] :], row[1 + runs[run] : 1 + runs[run + 1]]
            for state in range(len(weights)):
                states[state] += (weights[state] - rest) * scale
    return emissions
