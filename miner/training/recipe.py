"""The shipped ranker, from the corpora. Every random choice is seeded."""

from collections.abc import Callable

from shengci.lexicon.folding import fold
from shengci.miner.counting.patterns import Support
from shengci.miner.ranking.ranker import Ranker, window_features
from shengci.miner.ranking.scoring import ranked_terms, scored_candidates
from shengci.miner.settings import Corpus, MiningSettings
from shengci.miner.texts import distinct_texts
from shengci.miner.training.corpora import Corpora
from shengci.miner.training.networks import fit_forms, fit_gaps
from shengci.miner.training.scorers import NetworkPair, Networks, fit_scorers
from shengci.miner.training.windows import headline_windows, labelled_windows


def train_from_corpora(corpora: Corpora, report: Callable[[str], object]) -> Ranker:
    report("Fitting the networks")
    networks = {half: NetworkPair(fit_gaps(corpora, half), fit_forms(corpora, half)) for half in (0, 1, None)}
    return with_scorers(corpora, networks, report)


def with_scorers(corpora: Corpora, networks: Networks, report: Callable[[str], object]) -> Ranker:
    """Self-training: a teacher fitted to labelled texts scores all headlines at once, to label their small windows."""
    labelled = list(labelled_windows(corpora))
    teacher = Ranker(*networks[None], *fit_scorers(labelled, networks, report))
    texts = distinct_texts(Corpus([record.text for record in corpora.headlines]), "texts")
    features = window_features(texts, Support(texts.weights, 3, False), teacher)
    terms = ranked_terms(
        scored_candidates(features, teacher, MiningSettings(), "all"), MiningSettings(), "all", examples=0
    )
    headlines = headline_windows(corpora, {fold(term.text): term.score for term in terms})
    return Ranker(*networks[None], *fit_scorers([*labelled, *headlines], networks, report))
