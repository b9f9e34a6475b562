"""Fitting the prefilter, the scorer and the rescorer to the training windows."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.miner.counting.patterns import Support
from shengci.miner.ranking.candidates import Window
from shengci.miner.ranking.features import WindowFeatures, annotated_window
from shengci.miner.ranking.mlp import MLP, Output, Rows
from shengci.miner.ranking.network import Network
from shengci.miner.ranking.ranker import passes_prefilter, score_candidates
from shengci.miner.settings import Corpus
from shengci.miner.texts import distinct_texts
from shengci.miner.training.adam import fit_mlp
from shengci.miner.training.corpora import hiding
from shengci.miner.training.windows import TrainingWindow


class NetworkPair(NamedTuple):
    gaps: Network
    forms: Network


Networks = Mapping[int | None, NetworkPair]
"""For each half of the labelled texts, the networks for gaps and forms that were not trained on it. None: on both."""

_MOST_ROWS = 60_000
"""From one window."""


class Examples(NamedTuple):
    rows: Rows
    targets: Rows
    weights: Rows


def fit_scorers(
    training_windows: Sequence[TrainingWindow], networks: Networks, report: Callable[[str], object]
) -> tuple[MLP, MLP, MLP]:
    random = np.random.default_rng(0)
    windows = [_window(training, networks[training.half].gaps) for training in training_windows]

    report("Fitting the prefilter")
    prefilter_examples = [
        _prefilter_examples(training, window, networks, random)
        for training, window in zip(training_windows, windows, strict=True)
        if not training.unlabelled
    ]
    prefilter = fit_mlp(*_joined(prefilter_examples), widths=[16], steps=4000, noise=0.25)
    all_features = [
        WindowFeatures(window, partial(passes_prefilter, prefilter), networks[training.half].forms)
        for training, window in zip(training_windows, windows, strict=True)
    ]

    def examples(
        training: TrainingWindow, features: WindowFeatures, among: NDArray[np.int64], rows: Callable[..., Rows]
    ) -> Examples:
        patterns = features.patterns
        firsts = patterns.places[patterns.bounds[among]]
        targets = training.targets(features.window, firsts, patterns.lengths[among])
        targets[~training.labels_cover(features.window, patterns.take(among))] = np.nan
        kept, weights = _sample(targets, training.weight, random)
        return Examples(rows(among[kept]), targets[kept], weights)

    report("Fitting the scorer")
    pairs = list(zip(training_windows, all_features, strict=True))
    scorer = fit_mlp(
        *_joined(
            [examples(training, features, features.unknown, features.scorer_rows) for training, features in pairs]
        ),
        widths=[32],
        steps=3000,
        noise=0.5,
    )
    report("Fitting the rescorer")
    rescored = [
        examples(training, features, score_candidates(features, scorer), features.rescorer_rows)
        for training, features in pairs
    ]
    return prefilter, scorer, fit_mlp(*_joined(rescored), widths=[8], steps=3000, noise=0.05)


def _window(training: TrainingWindow, gaps: Network) -> Window:
    texts = distinct_texts(Corpus(training.texts), "texts")
    return annotated_window(texts, Support(texts.weights, 3, False), gaps, None, hiding(training.hidden))


def _prefilter_examples(
    training: TrainingWindow, window: Window, networks: Networks, random: np.random.Generator
) -> Examples:
    seen = []

    def record(rows: Rows, firsts: NDArray[np.int32], length: int) -> NDArray[np.bool_]:
        seen.append((rows, training.targets(window, firsts, length)[:, [Output.IS_TERM]]))
        return np.zeros(len(firsts), np.bool_)

    WindowFeatures(window, record, networks[training.half].forms)
    rows, targets = map(np.concatenate, zip(*seen, strict=True))
    kept, weights = _sample(targets, training.weight, random)
    return Examples(rows[kept], targets[kept], weights)


def _sample(targets: Rows, weight: float, random: np.random.Generator) -> tuple[NDArray[np.int64], Rows]:
    """Some of the rows that have a target. A window's weight grows as the square root of their number."""
    labelled = np.flatnonzero(~np.isnan(targets[:, Output.IS_TERM]))
    kept = np.sort(random.permutation(labelled)[:_MOST_ROWS])
    return kept, np.full(len(kept), weight * len(labelled) ** 0.5 / max(len(kept), 1), np.float32)


def _joined(parts: Sequence[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))
