"""Learning how far to believe a mined lexicon, on text that the model has not seen."""

from collections.abc import Callable, Iterable, Sequence
from itertools import product
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.corpora import Labelled
from shengci.lexicon.folding import Batch
from shengci.lexicon.names import AGREEMENTS, Names
from shengci.lexicon.snapshot import Snapshot
from shengci.lexicon.terms import Entry, Term
from shengci.recognizer.chain import IMPOSSIBLE, as_spans, states_of
from shengci.recognizer.columns import Description
from shengci.recognizer.lexicon_bias import LexiconBias, Matches
from shengci.recognizer.model import Model
from shengci.recognizer.name_finding import find_names
from shengci.recognizer.term_features import add_term_weights, feature_count, kind_of_name, term_features
from shengci.recognizer.training.counts import gold_spans
from shengci.recognizer.training.crf import state_errors
from shengci.recognizer.training.fitting import Recipe
from shengci.recognizer.voting import vote_types

Miner = Callable[[Sequence[str]], list[Term]]
"""Gives the terms that would be promoted from some texts, with the miner's types and their contexts."""


class Stream(NamedTuple):
    """Text that the model has not seen, the terms mined from it, and some of it labelled."""

    texts: Sequence[str]
    terms: Sequence[Term]
    labelled: Sequence[Labelled]


_EPOCHS, _RATE, _TEXTS_A_STEP = 5, 0.1, 50
_STEPS_WITH_NAMES = 4
_PRIOR_SQUARES = 4.0
"""Keeps the weights of rare features near where they start."""


def with_term_weights(model: Model, nats: NDArray[np.float32]) -> Model:
    """Its other weights stay as they are, so it tags as before when the lexicon is empty."""
    return Model(model.arrays | {"term_weights": np.rint(nats * np.float32(model.arrays["unit"]))})


def with_voted_types(terms: list[Term], model: Model) -> list[Term]:
    """The terms as a channel would hold them: one with no type of this model's gets the type that the model reads."""
    for term, kind in zip(terms, vote_types(terms, [model]), strict=True):
        term.type = term.type if term.type in model.types else kind
    return terms


def learn_term_weights(model: Model, recipe: Recipe, streams: Sequence[Stream]) -> NDArray[np.float32]:
    """In nats, so that they also serve a like model that has learned from the streams' labelled texts."""
    prior = _prior(len(model.types), len(model.arrays["transitions"]), model.trust_in_votes)
    model = with_term_weights(model, prior)
    unit, transitions = np.float32(model.arrays["unit"]), model.arrays["transitions"]
    sources, targets = (side.astype(np.uint32) for side in np.nonzero(transitions > IMPOSSIBLE))
    steps = np.stack([transitions[sources, targets] / unit, np.zeros(len(sources))])
    batches = []
    for texts, terms, labelled in streams:
        lexicon = Snapshot(Entry(term.text, type=term.type) for term in terms)
        with_names = Snapshot(Entry(term.text, type=term.type) for term in terms)
        with_names.names = Names(find_names(texts, (), [model]))
        for step, some in enumerate(_in_steps(labelled)):
            batch = Batch.of([text.text for text in some])
            description = Description.of(batch)
            # A lexicon that is read from a file has no names.
            matches = Matches.of(with_names if step % _STEPS_WITH_NAMES else lexicon, batch, description.words)
            features = term_features(LexiconBias(model).of(description, matches)[0])
            gold = states_of(gold_spans(some, batch, recipe.all_types), len(batch.codes))
            batches.append((model.emissions(description) / unit, features, gold, batch))
    Random(0).shuffle(batches)

    weights, squares = prior.copy(), np.zeros_like(prior)
    for emissions, features, gold, batch in batches * _EPOCHS:
        scores, errors = emissions.copy(), np.zeros_like(emissions)
        add_term_weights(scores, features, weights)
        # Without the model's own margin, the weights would learn to undo its boldness and cost it recall.
        scores[np.arange(len(gold)), gold] -= recipe.descent.margin
        for start, stop in zip(batch.starts[:-1], batch.starts[1:] - 1, strict=True):
            errors[start:stop] = state_errors(scores[start:stop], gold[start:stop], sources, targets, steps, 0.0)
        gradient = np.zeros_like(weights)
        np.add.at(gradient, features[:, 1], errors[features[:, 0]])
        squares += gradient**2
        weights -= _RATE * gradient / np.sqrt(squares + _PRIOR_SQUARES)
    return weights


def _prior(types: int, states: int, nats: float) -> NDArray[np.float32]:
    """Where learning starts: each character of a typed term, and less so of a name, favours its type and place."""
    weights = np.zeros((feature_count(types), states), np.float32)
    for kind, length in product(range(types), range(2, 6)):
        term = as_spans([(0, length, kind)])
        weights[term_features(term)[1:-1, 1], states_of(term, length)] = nats
        for agreement in range(AGREEMENTS):
            name = as_spans([(0, length, kind_of_name(kind, agreement, types))])
            weights[term_features(name)[1:-1, 1], states_of(term, length)] = nats * agreement / AGREEMENTS / 2
    return weights


def _in_steps(texts: Sequence[Labelled]) -> Iterable[Sequence[Labelled]]:
    return (texts[start : start + _TEXTS_A_STEP] for start in range(0, len(texts), _TEXTS_A_STEP))
