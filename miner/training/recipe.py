"""The shipped ranker, from the corpora. Every random choice is seeded."""

from collections.abc import Callable

from shengci.lexicon.folding import fold
from shengci.miner.counting.patterns import Support
from shengci.miner.ranking.ranker import Ranker
from shengci.miner.ranking.scoring import ranked_terms
from shengci.miner.settings import Corpus, MiningSettings
from shengci.miner.texts import distinct_texts
from shengci.miner.training.corpora import Corpora
from shengci.miner.training.judges import Networks, fit_judges
from shengci.miner.training.lessons import headline_lessons, lessons
from shengci.miner.training.networks import fit_forms, fit_gaps


def train_from_corpora(corpora: Corpora, report: Callable[[str], object]) -> Ranker:
    report("Fitting the networks")
    networks = {half: (fit_gaps(corpora, half), fit_forms(corpora, half)) for half in (0, 1, None)}
    return with_judges(corpora, networks, report)


def with_judges(corpora: Corpora, networks: Networks, report: Callable[[str], object]) -> Ranker:
    """A ranker taught by labelled texts reads all the headlines at once, and so teaches another their small windows."""
    labelled = list(lessons(corpora))
    teacher = Ranker(*networks[None], *fit_judges(labelled, networks, report))
    texts = distinct_texts(Corpus([record.text for record in corpora.headlines]), "texts")
    terms = ranked_terms(texts, Support(texts.weights, 3, False), teacher, MiningSettings(), "all", examples=0)
    headlines = headline_lessons(corpora, {fold(term.text): term.score for term in terms})
    return Ranker(*networks[None], *fit_judges([*labelled, *headlines], networks, report))
