"""A ranker adapted to one kind of text by its users' approvals and rejections."""

from collections.abc import Collection

import numpy as np

from shengci.core.adam import fit_mlp
from shengci.core.errors import ShengciError
from shengci.core.mlp import MLP, Rows, probability
from shengci.lexicon.folding import fold
from shengci.miner.counting.patterns import Support
from shengci.miner.ranking.outputs import Output
from shengci.miner.ranking.ranker import Ranker, score_candidates, window_features
from shengci.miner.reporting import keys_of
from shengci.miner.settings import Corpus
from shengci.miner.texts import distinct_texts

LEAST_DECISIONS = 20

_MOST_UNDECIDED = 100_000
_EQUAL_TO_THE_RANKER = 100
"""So many decisions weigh as much as all the ranker's own scores."""


def tuned(ranker: Ranker, corpus: Corpus, approved: Collection[str], rejected: Collection[str]) -> Ranker:
    """Refit the scorer and the rescorer to the decisions, and to their own scores for the rest. No term is stored."""
    texts = distinct_texts(corpus, "texts")
    features = window_features(texts, Support(texts.weights, 3, False), ranker)
    keys = keys_of(features.patterns.take(features.unknown), texts, features.window.items)
    decisions = dict.fromkeys(map(fold, approved), 1.0) | dict.fromkeys(map(fold, rejected), 0.0)
    labels = np.array([decisions.get(key, np.nan) for key in keys], np.float32)
    decided = np.flatnonzero(~np.isnan(labels))
    if len(decided) < LEAST_DECISIONS:
        raise ShengciError(
            f"Only {len(decided)} of the {len(decisions)} decided terms are candidates in these texts, and training "
            f"needs {LEAST_DECISIONS}. Give the texts in which the terms were found."
        )
    undecided = np.random.default_rng(0).permutation(np.flatnonzero(np.isnan(labels)))[:_MOST_UNDECIDED]
    drawn = np.concatenate([decided, undecided])
    scorer = _refitted(ranker.scorer, features.scorer_rows(features.unknown[drawn]), labels[drawn], noise=0.3)
    shortlist = score_candidates(features, scorer, ranker.spans)
    rows, labels = shortlist.rows(slice(None)), labels[np.searchsorted(features.unknown, shortlist.numbers)]
    rescorer = _refitted(ranker.rescorer, rows, labels, noise=0.15) if len(rows) else ranker.rescorer
    return ranker._replace(scorer=scorer, rescorer=rescorer)


def _refitted(mlp: MLP, rows: Rows, labels: Rows, *, noise: float) -> MLP:
    """`labels` is NaN for the undecided."""
    targets, is_decided = probability(mlp.logits(rows)), ~np.isnan(labels)
    targets[is_decided, Output.IS_TERM] = labels[is_decided]
    weights = np.where(is_decided, 1 / _EQUAL_TO_THE_RANKER, 1 / max((~is_decided).sum(), 1)).astype(np.float32)
    return fit_mlp(rows, targets, weights, widths=[32], steps=3000, noise=noise)
