"""Learning how far to believe a mined lexicon, on text that the model has not seen."""

from collections.abc import Callable, Iterable, Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from shengci.lexicon.folding import Batch
from shengci.lexicon.snapshot import Snapshot
from shengci.lexicon.terms import Entry, Term
from shengci.recognizer.chain import IMPOSSIBLE, as_spans, states_of
from shengci.recognizer.columns import Description
from shengci.recognizer.labelled import Labelled
from shengci.recognizer.lexicon_bias import Matches
from shengci.recognizer.model import Model
from shengci.recognizer.term_features import add_term_weights, feature_count, term_features
from shengci.recognizer.term_matching import find_terms
from shengci.recognizer.training.counts import gold_spans
from shengci.recognizer.training.crf import state_errors
from shengci.recognizer.voting import vote_types

Miner = Callable[[Sequence[str]], list[Term]]
"""Gives the terms that would be promoted from some texts, untyped, with their contexts."""

_EPOCHS, _RATE, _TEXTS_A_STEP = 5, 0.1, 50
_PRIOR_SQUARES = 4.0
"""Keeps the weights of rare features near where they start."""


def with_term_weights(model: Model, all_types: Sequence[str], texts: Sequence[Labelled], terms: list[Term]) -> Model:
    """`terms` were mined from `texts` and others like them. The model's own votes type them, as in the stream.

    Its other weights stay as they are, so it tags as before when the lexicon is empty.
    """
    lexicon = Snapshot(map(_entry, terms, vote_types(terms, [model])))
    unit, transitions = np.float32(model.arrays["unit"]), model.arrays["transitions"]
    sources, targets = (side.astype(np.uint32) for side in np.nonzero(transitions > IMPOSSIBLE))
    steps = np.stack([transitions[sources, targets] / unit, np.zeros(len(sources))])
    batches = []
    for some in _in_steps(texts):
        batch = Batch.of([text.text for text in some])
        description = Description.of(batch)
        matches = Matches(lexicon, find_terms(lexicon, batch, description.words))
        gold = states_of(gold_spans(some, batch, all_types), len(batch.codes))
        batches.append((model.emissions(description) / unit, term_features(matches.as_kinds_of(model)), gold, batch))

    weights, squares = np.zeros((2, feature_count(len(model.types)), len(transitions)), np.float32)
    weights += _prior(len(model.types), len(transitions), model.trust_in_votes)
    for emissions, features, gold, batch in batches * _EPOCHS:
        scores, errors = emissions.copy(), np.zeros_like(emissions)
        add_term_weights(scores, features, weights)
        for start, stop in zip(batch.starts[:-1], batch.starts[1:] - 1, strict=True):
            errors[start:stop] = state_errors(scores[start:stop], gold[start:stop], sources, targets, steps, 0.0)
        gradient = np.zeros_like(weights)
        np.add.at(gradient, features[:, 1], errors[features[:, 0]])
        squares += gradient**2
        weights -= _RATE * gradient / np.sqrt(squares + _PRIOR_SQUARES)
    return Model(model.arrays | {"term_weights": np.rint(weights * unit)})


def _prior(types: int, states: int, nats: float) -> NDArray[np.float32]:
    """Where learning starts: each character of a typed term favours that type's state for its place."""
    weights = np.zeros((feature_count(types), states), np.float32)
    for kind, length in product(range(types), range(2, 6)):
        term = as_spans([(0, length, kind)])
        weights[term_features(term)[1:-1, 1], states_of(term, length)] = nats
    return weights


def _entry(term: Term, kind: str | None) -> Entry:
    return Entry(term.text, type=kind)


def _in_steps(texts: Sequence[Labelled]) -> Iterable[Sequence[Labelled]]:
    return (texts[start : start + _TEXTS_A_STEP] for start in range(0, len(texts), _TEXTS_A_STEP))
