"""Learning how far to believe a mined lexicon, on text that the model has not seen."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from math import ceil
from random import Random
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from shengci.core.corpora import Labelled
from shengci.lexicon.folding import Batch
from shengci.lexicon.names import CERTAINTIES, Names
from shengci.lexicon.snapshot import Snapshot
from shengci.lexicon.terms import Entry, Term
from shengci.recognizer.chain import IMPOSSIBLE, as_spans, states_of
from shengci.recognizer.columns import Description
from shengci.recognizer.lexicon_bias import LexiconBias
from shengci.recognizer.matches import Matches
from shengci.recognizer.model import Model
from shengci.recognizer.term_features import add_term_weights, feature_count, kind_of_name, term_features
from shengci.recognizer.training.counts import gold_spans
from shengci.recognizer.training.crf import state_errors
from shengci.recognizer.training.fitting import Recipe
from shengci.recognizer.training.usage_fitting import Stream
from shengci.recognizer.usage.judging import Judgement
from shengci.recognizer.voting import vote_types

Miner = Callable[[Sequence[str]], list[Term]]
"""Gives the terms that would be promoted from some texts, with the miner's types and their contexts."""


class Sample(NamedTuple):
    """Labelled texts that the model has not seen, and a lexicon that a channel had made of them and their like."""

    lexicon: Snapshot
    labelled: Sequence[Labelled]


_RATE, _TEXTS_A_STEP = 0.1, 50
_ENOUGH_STEPS, _MOST_EPOCHS = 200, 5
"""Few texts are read several times. On many, a second pass only learns the teacher's misses."""
_LATER_WINDOWS = (-1, 3, 0, 8)
"""By how many windows the names have run ahead of the texts that they help to tag."""
_WITHOUT_NAMES = 5
"""One sample in so many has no names, as a lexicon that is read from a file has none."""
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


def lexicon_of(terms: Iterable[Term]) -> Snapshot:
    return Snapshot(Entry(term.text, type=term.type, origin="mined") for term in terms)


def samples_along(stream: Stream, terms: Sequence[Term], judged: Sequence[Judgement]) -> Iterator[Sample]:
    """Each window's labelled texts, with the names as they were about then."""
    names, terms = [Names({})], list(map(replace, terms))
    for judgement in judged:
        names.append(names[-1].after(judgement.readings(), 0))
        judgement.retype(terms)
    lexicon = lexicon_of(terms)
    for number, (_, labelled) in enumerate(stream.windows()):
        for step, some in enumerate(_in_steps(labelled), number):
            own, later = copy(lexicon), _LATER_WINDOWS[step % len(_LATER_WINDOWS)]
            own.names = names[min(number + 1 + later, len(judged)) if step % _WITHOUT_NAMES else 0]
            yield Sample(own, some)


def learn_term_weights(model: Model, recipe: Recipe, samples: Iterable[Sample]) -> NDArray[np.float32]:
    """In nats, so that they also serve a like model that has learned from the samples' texts."""
    prior = _prior(model)
    model = with_term_weights(model, prior)
    unit, transitions = np.float32(model.arrays["unit"]), model.arrays["transitions"]
    sources, targets = (side.astype(np.uint32) for side in np.nonzero(transitions > IMPOSSIBLE))
    steps = np.stack([transitions[sources, targets] / unit, np.zeros(len(sources))])
    batches = []
    for lexicon, labelled in samples:
        for some in _in_steps(labelled):
            batch = Batch.of([text.text for text in some])
            description = Description.of(batch)
            matches = Matches.of(lexicon, batch, description.words)
            features = term_features(LexiconBias(model).of(description, matches).learned)
            gold = states_of(gold_spans(some, batch, recipe.all_types), len(batch.codes))
            batches.append((model.emissions(description) / unit, features, gold, batch))
    Random(0).shuffle(batches)

    weights, squares = prior.copy(), np.zeros_like(prior)
    for emissions, features, gold, batch in batches * min(ceil(_ENOUGH_STEPS / max(len(batches), 1)), _MOST_EPOCHS):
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


def pulls_of_names(model: Model, kind: str, nats_by_certainty: Sequence[float]) -> NDArray[np.float32]:
    """Term weights by which each character of a remembered name of this type favours that type."""
    number, types = model.types.index(kind), len(model.types)
    pulls = (
        _pulls(model, kind_of_name(number, certainty, types), number, nats)
        for certainty, nats in enumerate(nats_by_certainty)
    )
    return np.asarray(sum(pulls), np.float32)


def pulls_of_terms(model: Model, kind: str, nats: float) -> NDArray[np.float32]:
    """The same, for the mined terms of this type."""
    return _pulls(model, model.types.index(kind), model.types.index(kind), nats)


def _prior(model: Model) -> NDArray[np.float32]:
    """Where learning starts: each character of a typed term, and less so of a name, favours its type and place."""
    nats = model.trust_in_votes
    of_names = [nats * certainty / CERTAINTIES / 2 for certainty in range(CERTAINTIES)]
    pulls = (pulls_of_terms(model, kind, nats) + pulls_of_names(model, kind, of_names) for kind in model.types)
    return np.asarray(sum(pulls), np.float32)


def _pulls(model: Model, kind_of_term: int, kind: int, nats: float) -> NDArray[np.float32]:
    weights = np.zeros((feature_count(len(model.types)), len(model.arrays["transitions"])), np.float32)
    for length in range(2, 6):
        features = term_features(as_spans([(0, length, kind_of_term)]))[1:-1, 1]
        weights[features, states_of(as_spans([(0, length, kind)]), length)] = nats
    return weights


def _in_steps(texts: Sequence[Labelled]) -> Iterable[Sequence[Labelled]]:
    return (texts[start : start + _TEXTS_A_STEP] for start in range(0, len(texts), _TEXTS_A_STEP))
