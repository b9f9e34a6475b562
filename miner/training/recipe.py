"""The shipped ranker, from the corpora. Every random choice is seeded."""

from collections.abc import Callable

from shengci.miner.ranking.ranker import Ranker
from shengci.miner.training.networks import fit_forms, fit_gaps
from shengci.miner.training.scorers import NetworkSet, fit_scorers
from shengci.miner.training.spans import fit_spans
from shengci.miner.training.texts import TrainingTexts
from shengci.miner.training.windows import labelled_windows


def train_from_corpora(training: TrainingTexts, report: Callable[[str], object]) -> Ranker:
    report("Fitting the networks")
    networks = {
        half: NetworkSet(fit_gaps(training, half), fit_forms(training, half), fit_spans(training, half))
        for half in (0, 1, None)
    }
    return Ranker(*networks[None], *fit_scorers(list(labelled_windows(training)), networks, report))
