"""A type for each discovered term, by the models' votes over a few of its contexts."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from shengci.lexicon.folding import Batch, fold
from shengci.lexicon.terms import Term
from shengci.recognizer.columns import Description
from shengci.recognizer.entities import BROADER_TYPES
from shengci.recognizer.model import NO_KIND, Model
from shengci.recognizer.unigram import ACCEPTED, ORG

CONTEXTS, TERMS_AT_ONCE = 5, 256

_LEAST_VOTES, _LEAST_SHARE = 2, 0.4
_GOODS = "product"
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
    readings: list[dict[tuple[int, str], None]] = [{} for _ in terms]
    beside_goods: set[int] = set()
    refining = any(model.is_general for model in models)
    for model in models:
        found = model.decode(description, held, np.full(len(held), _WHOLENESS_BIAS, np.float32))
        rows = np.searchsorted(batch.starts, found[:, 0], "right") - 1
        if _GOODS in model.types:
            beside_goods.update(owners[row] for row in rows[found[:, 2] == model.types.index(_GOODS)].tolist())
        exact = (found[:, :2] == held[rows, :2]).all(axis=1)
        for row, kind in zip(rows[exact].tolist(), found[exact, 2].tolist(), strict=True):
            name = model.types[kind]
            votes[owners[row]][name] += 1
            readings[owners[row]][row, name] = None
        if model.unigram and not refining:
            # It sees only the string, so its vote counts only beside a context's.
            likely = np.flatnonzero(model.unigram.probabilities(description.words, held) > ACCEPTED)
            for owner in {owners[row] for row in likely.tolist()}:
                votes[owner][ORG] += votes[owner][ORG] > 0
    sizes = (len(term.examples) for term in terms)
    if refining:
        return list(map(_refined_winner, readings, sizes, (number in beside_goods for number in range(len(terms)))))
    return list(map(_winner, votes, sizes))


def _refined_winner(readings: dict[tuple[int, str], None], contexts: int, beside_goods: bool) -> str | None:
    """First the broad type; then a narrower one, if that has votes enough. A context counts once for a type."""
    broad = dict.fromkeys((row, BROADER_TYPES.get(kind, kind)) for row, kind in readings)
    family, votes = _winner(Counter(kind for _, kind in broad), contexts), Counter(kind for _, kind in readings)
    if family is None:
        return None
    narrower = _winner(Counter({kind: votes[kind] for kind in votes if BROADER_TYPES.get(kind) == family}), contexts)
    # Every band is an organisation, but a firm and a brand are rival readings. A brand is seen beside goods.
    is_firm = votes[ORG] > votes["brand"] or (votes[ORG] >= _LEAST_VOTES and not beside_goods)
    return family if narrower is None or (narrower == "brand" and is_firm) else narrower


def _winner(votes: Counter[str], contexts: int) -> str | None:
    """Of equals, the type of the earlier model."""
    kind, count = max(votes.items(), key=lambda vote: vote[1], default=(None, 0))
    return kind if count >= max(_LEAST_VOTES, _LEAST_SHARE * contexts) else None
