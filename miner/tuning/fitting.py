"""Fitting a tuning to people's decisions. "Decisions tune the ranker" in docs/algorithms.md gives the method."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.mlp import probability
from shengci.core.trials import FOLDS, Trial, fold_of
from shengci.lexicon.folding import fold
from shengci.miner.evidence import MinedTerm
from shengci.miner.promotion import is_liftable
from shengci.miner.tuning.model import Classifier, Tuning
from shengci.miner.tuning.traits import SLOTS, Traits, traits_of

LEAST_DECISIONS = 20
"""That overrule the ranker in one direction."""

_MOST_EXAMPLES = 5000
_STEPS, _RATE, _PENALTY = 80, 0.5, 3.0
_BAR = 0.65
"""Of people's reach. See `_bar`."""
_USUAL_REACH, _REACH_OF_MENDING, _REACH_OF_MANY = 0.25, 0.75, 0.07
_MANY_DECISIONS, _ONE_KIND = (150, 300), 10
"""From the first number to the second, decisions that are ten times as common in one kind of term are believed more."""
_DOUBTED = 0.4
"""The overruled terms' mean percentile of certainty within their types. For a taste it is a half."""
_OUTLIERS = 0.03
"""The share of decisions that may lie beyond where a person stopped in a list."""
_OVERLOOKED, _UNDECIDED = 0.5, 0.3
"""The weight of an undecided term that is like the overruled ones; and of any, if people decide both ways."""

Floats = NDArray[np.float64]


class Precedent(NamedTuple):
    """A mined term, with what people have made of it."""

    term: MinedTerm
    wanted: bool | None
    """None if nobody has decided it."""
    found: float = 0.0
    """When it was first mined."""


class _Outcome(NamedTuple):
    """Of one classifier. The last three are sums of the held-out examples' weights."""

    classifier: Classifier
    decisions: int
    total: float
    right_before: float
    right_after: float


def fit_tuning(precedents: Sequence[Precedent], threshold: float) -> tuple[Tuning, Trial]:
    """The tuning is empty unless the trial is passed. The order of the precedents has no effect."""
    ordered = sorted(precedents, key=lambda each: (sampling_order(fold(each.term.text)), each.term.text))
    # What scores enough waits in the review queue, so to reject it is to overrule the ranker too.
    offered = [
        each for each in ordered if each.term.promoted or (each.wanted is False and each.term.score >= threshold)
    ]
    outcomes = (
        _fit(offered, overruling=False),
        _fit([each for each in ordered if is_liftable(each.term)], overruling=True),
    )
    passed = [each if each and each.right_after >= each.right_before else None for each in outcomes]
    if not (scored := list(filter(None, passed if any(passed) else outcomes))):
        return Tuning(), Trial()
    decisions, total, before, after = (sum(column) for column in zip(*(each[1:] for each in scored), strict=True))
    trial = Trial(decisions, decisions, before / total, after / total)
    return Tuning(*(each.classifier if each and trial.passed else None for each in passed)), trial


def sampling_order(key: str) -> int:
    """It has nothing to do with a term's fold, so the first terms by it are a fair sample."""
    return zlib.crc32(key[::-1].encode(errors="replace"))


def _fit(precedents: list[Precedent], *, overruling: bool) -> _Outcome | None:
    """`overruling` is the value of `wanted` that goes against the ranker for these terms."""
    if sum(each.wanted is overruling for each in precedents) < LEAST_DECISIONS:
        return None
    examples, weights = _sampled(_within_reach(precedents))
    traits, folds = traits_of([each.term for each in examples]), [fold_of(fold(each.term.text)) for each in examples]
    is_overruled = np.array([each.wanted is overruling for each in examples])
    is_decided = np.array([each.wanted is not None for each in examples])
    if is_overruled.all():
        return None
    # People who also confirm the ranker where it is right have simply not come to the terms that they leave.
    confirming = min(weights[is_decided & ~is_overruled].sum() / weights[is_overruled].sum(), 1)
    discount = 1 - confirming * (1 - _UNDECIDED)
    weights[~is_decided] *= discount

    held_out = np.zeros(len(examples))
    for is_held_out in np.equal.outer(range(FOLDS), folds):
        slopes, bias = _regression(traits, is_overruled, weights * ~is_held_out)
        held_out[is_held_out] = (traits.times(slopes) + bias)[is_held_out]
    bar = _bar(held_out, is_overruled, weights, discount, mending=_mend_errors(examples, is_overruled))
    odds = bar / (1 - bar)
    # An undecided term counts for less than a decision, since people may just not have come to it.
    worth = weights * np.where(is_decided, 1, min(odds, 1))
    is_right = (held_out > np.log(odds)) == is_overruled
    # Else the last fit would learn by heart that each of these is wanted.
    is_overlooked = ~is_decided & ~is_right
    slopes, bias = _regression(traits, is_overruled, weights * np.where(is_overlooked, _OVERLOOKED, 1))
    classifier = Classifier(slopes.astype("<f4").tobytes(), float(bias - np.log(odds)))
    sums = (float(worth[chosen].sum()) for chosen in (slice(None), ~is_overruled, is_right))
    return _Outcome(classifier, int(is_decided.sum()), *sums)


def _within_reach(precedents: list[Precedent]) -> list[Precedent]:
    """People work down a list, by score, support or date. The terms below where they stopped say nothing."""
    ranks = np.array([(each.term.score, each.term.weight, each.found) for each in precedents])
    is_decided = np.array([each.wanted is not None for each in precedents])
    is_reached = (ranks >= np.quantile(ranks[is_decided], _OUTLIERS, axis=0, method="lower")).all(axis=1)
    return [each for each, kept in zip(precedents, is_decided | is_reached, strict=True) if kept]


def _sampled(precedents: list[Precedent]) -> tuple[list[Precedent], Floats]:
    """Each example weighs as much as the precedents that it stands for."""
    examples, weights = list[Precedent](), list[float]()
    for wanted in (True, False, None):
        if group := [each for each in precedents if each.wanted is wanted]:
            examples += (taken := group[:_MOST_EXAMPLES])
            weights += [len(group) / len(taken)] * len(taken)
    return examples, np.array(weights)


def _bar(logits: Floats, is_overruled: NDArray[np.bool_], weights: Floats, discount: float, *, mending: bool) -> float:
    """The share of like terms that must have been overruled, for the next one to be.

    People seldom get to every term of a kind. Their reach shows in the share that they overruled among the terms most
    like the overruled ones. But a low share may also mean a few wrong terms among many right ones. So a least reach is
    assumed, which depends on whether the decisions look like a taste or like the mending of errors.
    """
    order, count = np.argsort(-logits, kind="stable"), int(is_overruled.sum())
    likest, others = order[: count // 2], order[-(len(order) - count) // 2 :]
    most, least = (np.average(is_overruled[some], weights=weights[some]) for some in (likest, others))
    if mending:
        reach = _REACH_OF_MENDING
    elif least * _ONE_KIND < most:
        reach = float(np.interp(weights[is_overruled].sum(), _MANY_DECISIONS, (_USUAL_REACH, _REACH_OF_MANY)))
    else:
        reach = _USUAL_REACH
    # Where undecided terms weigh less, the same reach is a greater share of the weight.
    reach /= reach + discount * (1 - reach)
    return float(min(least + _BAR * max(most - least, reach), 0.99))


def _mend_errors(examples: list[Precedent], is_overruled: NDArray[np.bool_]) -> bool:
    """Whether, within each type, people mostly overruled the terms of which the ranker was least sure."""
    types = np.array([each.term.type or "" for each in examples])
    certainties = np.array([each.term.score if each.term.promoted else -each.term.score for each in examples])
    percentiles = np.zeros(len(examples))
    for is_of_type in np.unique(types)[:, None] == types:
        own = certainties[is_of_type]
        percentiles[is_of_type] = sum(np.sort(own).searchsorted(own, side) for side in ("left", "right")) / 2 / len(own)
    return bool(percentiles[is_overruled].mean() < _DOUBTED)


def _regression(traits: Traits, labels: NDArray[np.bool_], weights: Floats) -> tuple[Floats, float]:
    """A logistic regression's slope for each slot, and its bias, by AdaGrad with momentum over all the examples."""
    used, slots = np.unique(traits.slots, return_inverse=True)
    compact, (fitted, momentum, squares) = traits._replace(slots=slots), np.zeros((3, len(used) + 1))
    for _ in range(_STEPS):
        errors = weights * (probability(compact.times(fitted) + fitted[-1]) - labels)
        of_slopes = np.bincount(slots, traits.values * errors[traits.rows], len(used)) + _PENALTY * fitted[:-1]
        gradient = np.append(of_slopes, errors.sum())
        momentum += 0.2 * (gradient - momentum)
        squares += gradient**2
        fitted -= _RATE * momentum / (np.sqrt(squares) + 1e-8)
    slopes = np.zeros(SLOTS)
    slopes[used] = fitted[:-1]
    return slopes, float(fitted[-1])
