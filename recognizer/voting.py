"""A type for each discovered term, by the models' votes over a few of its contexts."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from shengci.lexicon.folding import Batch, fold
from shengci.lexicon.terms import Term
from shengci.recognizer.columns import Description
from shengci.recognizer.model import NO_KIND, Model
from shengci.recognizer.unigram import ACCEPTED, ORG

TERMS_AT_ONCE = 256

_LEAST_VOTES, _LEAST_SHARE = 2, 0.4
_WHOLENESS_BIAS = 30.0
_MARGIN = 7
"""Characters on each side of a term. Those further off cost time and seldom change a vote."""


def vote_types(terms: Sequence[Term], models: Sequence[Model]) -> list[str | None]:
    """Each term's examples are its contexts. No lexicon takes part, so that no guess feeds back into itself."""
    contexts = [
        (number, example[left : start + len(term.text) + _MARGIN], start - left, start - left + len(term.text))
        for number, term in enumerate(terms)
        for example in term.examples
        if (start := fold(example).find(fold(term.text))) >= 0
        for left in [max(start - _MARGIN, 0)]
    ]
    if not contexts:
        return [None] * len(terms)
    owners, texts, starts, ends = zip(*contexts, strict=True)
    batch = Batch.of(texts)
    held = np.stack([batch.starts[:-1] + starts, batch.starts[:-1] + ends, np.full(len(texts), NO_KIND)], axis=1)
    description = Description.of(batch)
    votes = [Counter[str]() for _ in terms]
    for model in models:
        found = model.decode(description, held, np.full(len(held), _WHOLENESS_BIAS, np.float32))
        rows = np.searchsorted(batch.starts, found[:, 0], "right") - 1
        exact = (found[:, :2] == held[rows, :2]).all(axis=1)
        for row, kind in zip(rows[exact].tolist(), found[exact, 2].tolist(), strict=True):
            votes[owners[row]][model.types[kind]] += 1
        if model.unigram:
            # It sees only the string, so its vote counts only beside a context's.
            likely = np.flatnonzero(model.unigram.probabilities(description.words, held) > ACCEPTED)
            for owner in {owners[row] for row in likely.tolist()}:
                votes[owner][ORG] += votes[owner][ORG] > 0
    return [_winner(counts, len(term.examples)) for counts, term in zip(votes, terms, strict=True)]


def _winner(votes: Counter[str], contexts: int) -> str | None:
    """Of equals, the type of the earlier model."""
    kind, count = max(votes.items(), key=lambda vote: vote[1], default=(None, 0))
    return kind if count >= max(_LEAST_VOTES, _LEAST_SHARE * contexts) else None
