"""The shipped ranker, from the corpora. Every random choice is seeded."""

from collections.abc import Callable

from shengci.core.errors import ShengciError
from shengci.miner.ranking.ranker import Ranker
from shengci.miner.training.networks import form_examples, gap_examples
from shengci.miner.training.scorers import NetworkSet, fit_scorers
from shengci.miner.training.spans import span_examples
from shengci.miner.training.texts import TrainingTexts
from shengci.miner.training.windows import labelled_windows


def train_from_corpora(training: TrainingTexts, report: Callable[[str], object]) -> Ranker:
    try:
        from shengci.miner.training.network_fitting import fit_network
    except ModuleNotFoundError as error:
        raise ShengciError(f"--data needs {error.name}. Install shengci with its `training` extra.") from error
    report("Fitting the networks")
    networks = {
        half: NetworkSet(
            fit_network(*gap_examples(training, half), epochs=2),
            fit_network(*form_examples(training, half), epochs=3),
            fit_network(*span_examples(training, half), epochs=2, width=64, most_rows=160_000),
        )
        for half in (0, 1, None)
    }
    return Ranker(*networks[None], *fit_scorers(list(labelled_windows(training)), networks, report))
