"""Learning from a channel's corrections, under the guard. The same corrections and models give the same result."""

from collections.abc import Callable, Sequence
from itertools import accumulate, compress
from typing import NamedTuple, Self

import numpy as np

from shengci.core.trials import FOLDS, Trial, fold_of
from shengci.lexicon.corrections import CorrectedText
from shengci.recognizer.adapting.adaptation import Adaptation
from shengci.recognizer.adapting.fitting import Fitter, as_models_see
from shengci.recognizer.adapting.mistakes import Mistakes
from shengci.recognizer.entities import Entity
from shengci.recognizer.model import Model

MAX_CHARACTERS = 750_000
"""Of the newest corrections, to learn from. It bounds the time and the memory of a fit."""
MAX_TAUGHT_TYPES = 40

_ENOUGH_HELD_OUT = 300

Tagger = Callable[[list[str], Adaptation | None], list[list[Entity]]]
"""The merged output of the models, with no lexicon."""


def learn(models: Sequence[Model], tag: Tagger, corrected: Sequence[CorrectedText]) -> tuple[Adaptation | None, Trial]:
    """None if there is nothing to learn, or if it does worse on the corrections that were held out from it."""
    sizes = accumulate(len(each.text) for each in reversed(corrected))
    newest = compress(reversed(corrected), (size <= MAX_CHARACTERS for size in sizes))
    texts = [as_models_see(each) for each in sorted(newest, key=lambda each: each.text)]
    found = tag([each.text for each in texts], None)
    mistakes = Mistakes.of(found, texts)
    if not models:
        return None, Trial()
    if not (taught := mistakes.wrong_types()[:MAX_TAUGHT_TYPES]):
        return None, Trial(len(texts))
    attempt = _Attempt.of(models, tag, texts, found, taught)
    scores = (attempt.before.f1, attempt.after.f1) if attempt.held_out else ()
    trial = Trial(len(texts), attempt.held_out, *scores)
    if not trial.passed:
        # People leave the tags of some types much as they find them. There the models are right by definition, and any
        # change counts as a loss. That must not block the types that gained, so those are tried and scored alone.
        kept = [kind for kind in taught if attempt.after.wrong[kind] < attempt.before.wrong[kind]]
        if kept and kept != taught:
            attempt = _Attempt.of(models, tag, texts, found, kept)
        before, after = attempt.before.only(kept), attempt.after.only(kept)
        # F1 alone would let a type that the models never find take over the others' entities.
        if after.f1 >= before.f1 and after.wrong.total() < before.wrong.total():
            trial = Trial(len(texts), attempt.held_out, before.f1, after.f1)
    return attempt.fitter.fit(np.ones(len(texts), np.bool_)) if trial.passed else None, trial


class _Attempt(NamedTuple):
    """How teaching some types does on corrections that it has not seen."""

    fitter: Fitter
    held_out: int
    before: Mistakes
    after: Mistakes

    @classmethod
    def of(
        cls,
        models: Sequence[Model],
        tag: Tagger,
        texts: list[CorrectedText],
        found: list[list[Entity]],
        taught: list[str],
    ) -> Self:
        fitter = Fitter(models, texts, found, taught, lambda some: tag(some, None))
        folds = np.array([fold_of(each.text) for each in texts])
        held_out, before, after = list[CorrectedText](), list[list[Entity]](), list[list[Entity]]()
        for fold in range(FOLDS):
            is_held = folds == fold
            if len(held_out) < _ENOUGH_HELD_OUT and 0 < is_held.sum() < len(texts):
                held_out += (some := list(compress(texts, is_held)))
                before += compress(found, is_held)
                after += tag([each.text for each in some], fitter.fit(~is_held))
        return cls(fitter, len(held_out), Mistakes.of(before, held_out), Mistakes.of(after, held_out))
