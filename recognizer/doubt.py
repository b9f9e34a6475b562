"""Which texts would teach most if a person corrected them: those of whose tags the recognizer is least sure."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from shengci.lexicon.folding import fold
from shengci.lexicon.visible import visible_form
from shengci.recognizer.adapting.descent import add_expectations
from shengci.recognizer.api import Recognizer, in_batches
from shengci.recognizer.chain import LINE_FEED
from shengci.recognizer.cleaning import Cleaned
from shengci.recognizer.columns import Description

_SOFTENING = 0.7
"""A chain that was trained with a margin is surer than it should be."""
_MOST_SHARED_PAIRS = 0.5


def most_doubtful(recognizer: Recognizer, texts: Sequence[str], limit: int) -> list[str]:
    """The most doubtful first. One that is mostly worded like those before it would teach little more."""
    if not (recognizer.models and texts):
        return []
    doubts = np.concatenate([_doubts(recognizer, some) for some in in_batches(texts)])
    chosen, seen = list[str](), set[tuple[str, str]]()
    for number in np.argsort(-doubts, kind="stable").tolist():
        pairs = set(pairwise(fold(texts[number])))
        if len(chosen) < limit and len(pairs & seen) < _MOST_SHARED_PAIRS * len(pairs):
            chosen.append(texts[number])
            seen |= pairs
    return chosen


def _doubts(recognizer: Recognizer, texts: list[str]) -> NDArray[np.float64]:
    """How many characters are expected to be wrong. A longer text takes longer to check, so it is marked down."""
    texts = [visible_form(text)[0] for text in texts]
    batch, adaptation = Cleaned.of(texts).for_models, recognizer.adaptation()
    model, description = recognizer.models[adaptation.model if adaptation else 0], Description.of(batch)
    keys = model.keys(description)
    emissions, transitions, nat = model.weights.emissions(keys), model.arrays["transitions"], model.nat
    if adaptation:
        found = None
        if len(recognizer.models) > 1:
            rows = recognizer.spans(texts)
            found = np.column_stack([rows[:, 1:3] + batch.starts[rows[:, :1]], rows[:, 3]])
        emissions = adaptation.emissions(description, keys, emissions, found)
        transitions, nat = adaptation.transitions, adaptation.nat
    scale = np.float32(_SOFTENING / nat)
    scores, odds = emissions * scale, np.exp(transitions * scale, dtype=np.float32)
    chances, steps = np.zeros_like(scores), np.zeros_like(odds)
    for start, stop in pairwise(np.append(0, np.flatnonzero(batch.codes == LINE_FEED) + 1).tolist()):
        add_expectations(scores[start : stop - 1], odds, np.float32(1), chances[start : stop - 1], steps)
    if adaptation:
        # A choice among types that no one corrects is no doubt.
        taught = chances[:, adaptation.states.taught]
        chances = np.column_stack([chances.sum(axis=1) - taught.sum(axis=1), taught])
    wrong = chances.sum(axis=1) - chances.max(axis=1)
    return np.asarray(np.add.reduceat(wrong, batch.starts[:-1]) / np.sqrt(np.diff(batch.starts)), np.float64)
