"""Fitting the prefilter, the scorer, the rescorer and the typer to the training windows."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.adam import averaged, fit_mlp
from shengci.core.mlp import MLP, Rows
from shengci.miner.counting.patterns import Support
from shengci.miner.ranking.candidates import Window, find_candidates
from shengci.miner.ranking.features import WindowFeatures, annotated_window
from shengci.miner.ranking.network import Network
from shengci.miner.ranking.outputs import Output
from shengci.miner.ranking.ranker import passes_prefilter, score_candidates
from shengci.miner.settings import Corpus
from shengci.miner.texts import distinct_texts
from shengci.miner.training.texts import hiding
from shengci.miner.training.windows import TrainingWindow


class NetworkSet(NamedTuple):
    gaps: Network
    forms: Network
    spans: Network


Networks = Mapping[int | None, NetworkSet]
"""For each half of the labelled texts, the networks that were not trained on it. None: on both."""

_MOST_ROWS = 60_000
"""From one window."""
_NAME_BONUS = 0.12
"""A whole word that names nothing is worth so much less, which puts names first."""


class Examples(NamedTuple):
    rows: Rows
    targets: Rows
    weights: Rows


def fit_scorers(
    training_windows: Sequence[TrainingWindow], networks: Networks, report: Callable[[str], object]
) -> tuple[MLP, MLP, MLP, MLP]:
    random = np.random.default_rng(0)
    windows = [_window(training, networks[training.half].gaps) for training in training_windows]

    report("Fitting the prefilter")
    prefilter_examples = [
        _prefilter_examples(training, window, random)
        for training, window in zip(training_windows, windows, strict=True)
        if not training.unlabelled
    ]
    prefilter = fit_mlp(*_joined(prefilter_examples), widths=[16], steps=4000, noise=0.25)
    all_features = [
        WindowFeatures(window, partial(passes_prefilter, prefilter), networks[training.half].forms)
        for training, window in zip(training_windows, windows, strict=True)
    ]

    pairs = list(zip(training_windows, all_features, strict=True))

    report("Fitting the scorer")
    examples = []
    for training, features in pairs:
        targets = _targets(training, features, features.unknown)[:, : len(Output)]
        kept, weights = _sample(targets, training, random)
        examples.append(Examples(features.scorer_rows(features.unknown[kept]), targets[kept], weights))
    scorer = fit_mlp(*_joined(examples), widths=[32], steps=3000, noise=0.5)

    report("Fitting the rescorer and the typer")
    examples, typed = [], []
    for training, features in pairs:
        shortlist = score_candidates(features, scorer, networks[training.half].spans)
        numbers, rows = shortlist.numbers, shortlist.rows(slice(None))
        targets, shares = np.hsplit(_targets(training, features, numbers), [len(Output)])
        is_typed = (targets[:, :1] > 0.5) & ~np.isnan(shares[:, :1])
        kept, weights = _sample(np.where(is_typed, np.float32(0), np.nan), training, random)
        typed.append(Examples(rows[kept], shares[kept], weights))
        targets[:, Output.IS_TERM] *= 1 - _NAME_BONUS * (1 - np.nan_to_num(targets[:, Output.IS_NAME], nan=0.5))
        kept, weights = _sample(targets, training, random)
        examples.append(Examples(rows[kept], targets[kept], weights))
    # On kinds of text that it has not seen, one fit's scores vary much with its seed.
    joined = _joined(examples)
    rescorer = averaged([fit_mlp(*joined, widths=[48], steps=16_000, noise=0.2, seed=seed) for seed in range(3)])
    return prefilter, scorer, rescorer, fit_mlp(*_joined(typed), widths=[32], steps=6000, noise=0.3)


def _targets(training: TrainingWindow, features: WindowFeatures, among: NDArray[np.int64]) -> Rows:
    patterns = features.patterns.take(among)
    targets = training.targets(features.window, patterns.first_places(), patterns.lengths)
    targets[~training.labels_cover(features.window, patterns)] = np.nan
    return targets


def _window(training: TrainingWindow, gaps: Network) -> Window:
    texts = distinct_texts(Corpus(training.texts), "texts")
    return annotated_window(texts, Support(texts.weights, 3, False), gaps, None, hiding(training.hidden))


def _prefilter_examples(training: TrainingWindow, window: Window, random: np.random.Generator) -> Examples:
    seen = []

    def record(rows: Rows, firsts: NDArray[np.int32], length: int) -> NDArray[np.bool_]:
        seen.append((rows, training.targets(window, firsts, length)[:, [Output.IS_TERM]]))
        return np.zeros(len(firsts), np.bool_)

    find_candidates(window, record)
    rows, targets = map(np.concatenate, zip(*seen, strict=True))
    kept, weights = _sample(targets, training, random)
    return Examples(rows[kept], targets[kept], weights)


def _sample(targets: Rows, training: TrainingWindow, random: np.random.Generator) -> tuple[NDArray[np.int64], Rows]:
    """Some of the rows that have a target. A window's weight grows as the square root of their number."""
    labelled = np.flatnonzero(~np.isnan(targets[:, Output.IS_TERM]))
    kept = np.sort(random.permutation(labelled)[:_MOST_ROWS])
    weights = np.where(targets[kept, Output.IS_TERM] > 0.5, training.emphasis, 1) * training.weight
    return kept, (weights * len(labelled) ** 0.5 / max(len(kept), 1)).astype(np.float32)


def _joined(parts: Sequence[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))
