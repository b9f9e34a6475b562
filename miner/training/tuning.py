"""A ranker adapted to one kind of text by its users' approvals and rejections."""

from collections.abc import Collection
from functools import partial

import numpy as np

from shengci.core.errors import ShengciError
from shengci.lexicon.folding import fold
from shengci.miner.counting.patterns import Support
from shengci.miner.ranking.judge import probability
from shengci.miner.ranking.ranker import Ranker, passes
from shengci.miner.ranking.survey import Survey, read_window
from shengci.miner.reporting import excerpts, spans_of, strings_of
from shengci.miner.settings import Corpus
from shengci.miner.texts import distinct_texts
from shengci.miner.training.dense import fit_judge

LEAST_DECISIONS = 20

_MOST_UNDECIDED = 100_000
_EQUAL_TO_THE_RANKER = 100
"""So many decisions weigh as much as all the ranker's own verdicts."""


def tuned(ranker: Ranker, corpus: Corpus, approved: Collection[str], rejected: Collection[str]) -> Ranker:
    """Refit the first judge to the decisions, and to its own verdicts on the other candidates. No term is stored."""
    texts = distinct_texts(corpus, "texts")
    window = read_window(texts, Support(texts.weights, 3, False), ranker.gaps, None)
    survey = Survey(window, partial(passes, ranker.sieve), ranker.forms)
    keys = strings_of(excerpts(texts.batch.codes, *spans_of(survey.patterns.take(survey.unknown), window.items)))
    verdicts = dict.fromkeys(map(fold, approved), 1.0) | dict.fromkeys(map(fold, rejected), 0.0)
    answers = np.array([verdicts.get(key, np.nan) for key in keys], np.float32)
    decided = np.flatnonzero(~np.isnan(answers))
    if len(decided) < LEAST_DECISIONS:
        raise ShengciError(
            f"Only {len(decided)} of the {len(verdicts)} decided terms are candidates in these texts, and training "
            f"needs {LEAST_DECISIONS}. Give the texts in which the terms were found."
        )
    undecided = np.random.default_rng(0).permutation(np.flatnonzero(np.isnan(answers)))[:_MOST_UNDECIDED]
    rows = survey.evidence(survey.unknown[np.concatenate([decided, undecided])])
    targets = probability(ranker.first.logits(rows))
    targets[: len(decided), 0] = answers[decided]
    weights = np.full(len(rows), 1 / max(len(undecided), 1), np.float32)
    weights[: len(decided)] = 1 / _EQUAL_TO_THE_RANKER
    return ranker._replace(first=fit_judge(rows, targets, weights, widths=[32], steps=3000, blur=0.3))
