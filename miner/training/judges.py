"""Fitting the sieve and the two judges to the lessons."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.miner.counting.patterns import Support
from shengci.miner.ranking.candidates import Window
from shengci.miner.ranking.judge import Judge, Rows
from shengci.miner.ranking.network import Network
from shengci.miner.ranking.ranker import first_look, passes
from shengci.miner.ranking.survey import Survey, read_window
from shengci.miner.settings import Corpus
from shengci.miner.texts import distinct_texts
from shengci.miner.training.corpora import hiding
from shengci.miner.training.dense import fit_judge
from shengci.miner.training.lessons import Lesson

Networks = Mapping[int | None, tuple[Network, Network]]
"""For each half of the labelled texts, the networks for gaps and forms that never saw it. None has seen both."""

_MOST_ROWS = 60_000
"""From one lesson."""


class Examples(NamedTuple):
    rows: Rows
    targets: Rows
    weights: Rows


def fit_judges(
    lessons: Sequence[Lesson], networks: Networks, report: Callable[[str], object]
) -> tuple[Judge, Judge, Judge]:
    random = np.random.default_rng(0)
    windows = [_window(lesson, networks[lesson.half][0]) for lesson in lessons]

    report("Fitting the sieve")
    glanced = [
        _glanced(lesson, window, networks, random)
        for lesson, window in zip(lessons, windows, strict=True)
        if not lesson.unlabelled
    ]
    sieve = fit_judge(*_joined(glanced), widths=[16], steps=4000, blur=0.25)
    surveys = [
        Survey(window, partial(passes, sieve), networks[lesson.half][1])
        for lesson, window in zip(lessons, windows, strict=True)
    ]

    def examples(lesson: Lesson, survey: Survey, among: NDArray[np.int64], rows: Callable[..., Rows]) -> Examples:
        patterns = survey.patterns
        firsts = patterns.places[patterns.bounds[among]]
        targets = lesson.targets(survey.window, firsts, patterns.lengths[among])
        targets[~lesson.labels_cover(survey.window, patterns.take(among))] = np.nan
        kept, weights = _sample(targets, lesson.weight, random)
        return Examples(rows(among[kept]), targets[kept], weights)

    report("Fitting the first judge")
    pairs = list(zip(lessons, surveys, strict=True))
    first = fit_judge(
        *_joined([examples(lesson, survey, survey.unknown, survey.evidence) for lesson, survey in pairs]),
        widths=[32],
        steps=3000,
        blur=0.5,
    )
    report("Fitting the second judge")
    contested = [examples(lesson, survey, first_look(survey, first), survey.rivalry) for lesson, survey in pairs]
    return sieve, first, fit_judge(*_joined(contested), widths=[8], steps=3000, blur=0.05)


def _window(lesson: Lesson, gaps: Network) -> Window:
    texts = distinct_texts(Corpus(lesson.texts), "texts")
    return read_window(texts, Support(texts.weights, 3, False), gaps, None, hiding(lesson.hidden))


def _glanced(lesson: Lesson, window: Window, networks: Networks, random: np.random.Generator) -> Examples:
    seen = []

    def note(glances: Rows, firsts: NDArray[np.int32], length: int) -> NDArray[np.bool_]:
        seen.append((glances, lesson.targets(window, firsts, length)[:, :1]))
        return np.zeros(len(firsts), np.bool_)

    Survey(window, note, networks[lesson.half][1])
    rows, targets = map(np.concatenate, zip(*seen, strict=True))
    kept, weights = _sample(targets, lesson.weight, random)
    return Examples(rows[kept], targets[kept], weights)


def _sample(targets: Rows, weight: float, random: np.random.Generator) -> tuple[NDArray[np.int64], Rows]:
    """Some of the rows that have an answer. A lesson's weight grows as the square root of their number."""
    answered = np.flatnonzero(~np.isnan(targets[:, 0]))
    kept = np.sort(random.permutation(answered)[:_MOST_ROWS])
    return kept, np.full(len(kept), weight * len(answered) ** 0.5 / max(len(kept), 1), np.float32)


def _joined(parts: Sequence[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))
