"""Learning from a channel's corrections, under the guard. The same corrections and models give the same result."""

from collections.abc import Callable, Sequence
from itertools import accumulate, compress

import numpy as np

from shengci.core.corpora import Labelled
from shengci.core.trials import FOLDS, Trial, fold_of
from shengci.lexicon.corrections import CorrectedText
from shengci.recognizer.adapting.adaptation import Adaptation
from shengci.recognizer.adapting.fitting import Fitter, as_models_see, taught_types
from shengci.recognizer.entities import Entity
from shengci.recognizer.evaluation import ALL_TYPES, score_spans
from shengci.recognizer.model import Model

MAX_CHARACTERS = 750_000
"""Of the newest corrections, to learn from. It bounds the time and the memory of a fit."""

_ENOUGH_HELD_OUT = 300

Tagger = Callable[[list[str], Adaptation | None], list[list[Entity]]]
"""The merged output of the models, with no lexicon."""


def learn(models: Sequence[Model], tag: Tagger, corrected: Sequence[CorrectedText]) -> tuple[Adaptation | None, Trial]:
    """None if there is nothing to learn, or if it does worse on the corrections that were held out from it."""
    sizes = accumulate(len(each.text) for each in reversed(corrected))
    newest = compress(reversed(corrected), (size <= MAX_CHARACTERS for size in sizes))
    texts = [as_models_see(each) for each in sorted(newest, key=lambda each: each.text)]
    found = tag([each.text for each in texts], None)
    if not (models and (taught := taught_types(texts, found))):
        return None, Trial()
    fitter, folds = (
        Fitter(models, texts, found, taught, lambda some: tag(some, None)),
        np.array([fold_of(each.text) for each in texts]),
    )
    held_out, before, after = list[CorrectedText](), list[list[Entity]](), list[list[Entity]]()
    for fold in range(FOLDS):
        is_held = folds == fold
        if len(held_out) < _ENOUGH_HELD_OUT and 0 < is_held.sum() < len(texts):
            held_out += (some := list(compress(texts, is_held)))
            before += compress(found, is_held)
            after += tag([each.text for each in some], fitter.fit(~is_held))
    trial = Trial(len(texts), len(held_out), _f1(before, held_out), _f1(after, held_out))
    return fitter.fit(np.ones(len(texts), np.bool_)) if trial.passed else None, trial


def _f1(found: Sequence[Sequence[Entity]], texts: Sequence[CorrectedText]) -> float:
    """Each text counts only for the types that it is complete for. With no entity on either side, nothing is wrong."""
    pairs = list(zip(found, texts, strict=True))
    ours = [[each for each in entities if text.is_complete_for(each.type)] for entities, text in pairs]
    gold = [Labelled(text.text, [each for each in text.entities if text.is_complete_for(each.type)]) for text in texts]
    types = {each.type for entities in ours for each in entities} | {
        each.type for text in gold for each in text.entities
    }
    return score_spans(ours, gold, {kind: kind for kind in types})[ALL_TYPES]["f1"] if types else float(bool(texts))
