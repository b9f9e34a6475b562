"""From a window's texts to scored terms, in the order in which they are listed."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from shengci.lexicon.folding import DIGIT, class_table
from shengci.lexicon.terms import Term
from shengci.miner.counting.mc import MC_ITEMS
from shengci.miner.counting.patterns import Support
from shengci.miner.parallel import in_chunks
from shengci.miner.promotion import least_score, promote_scored
from shengci.miner.ranking.features import CandidateFeatures, annotated_window, evidence_of
from shengci.miner.ranking.mlp import Output, Rows, probability
from shengci.miner.ranking.ranker import Ranker, passes_prefilter, score_candidates
from shengci.miner.reporting import fresh_supports, is_new_term, spans_of, terms_of
from shengci.miner.settings import Keep, MiningSettings
from shengci.miner.texts import Texts


def ranked_terms(
    texts: Texts, support: Support, ranker: Ranker, settings: MiningSettings, keep: Keep, examples: int
) -> list[Term]:
    window = annotated_window(texts, support, ranker.gaps, settings.threads)
    features = CandidateFeatures(window, partial(passes_prefilter, ranker.prefilter), ranker.forms)
    rescored = score_candidates(features, ranker.scorer)
    logits = features.logits[:, Output.IS_TERM].copy()
    logits[rescored] = ranker.rescorer.logits(features.rescorer_rows(rescored))[:, Output.IS_TERM]
    scores, naming = probability(logits), probability(features.logits[:, Output.IS_NAME])

    chosen = features.unknown[scores[features.unknown] >= least_score(keep, settings.threshold)]
    chosen = chosen[is_new_term(features.patterns.take(chosen), window.items, texts, settings.known)]
    patterns = features.patterns.take(chosen)
    order = np.argsort(-_priority(features, chosen, logits[chosen], naming[chosen]), kind="stable")
    terms = terms_of(patterns, window.items, texts, support, examples)
    _add_evidence(terms, features, chosen)

    for term, score, length in zip(terms, scores[chosen].tolist(), patterns.lengths.tolist(), strict=True):
        term.score, term.algorithm = round(score, 4), "mc" if length <= MC_ITEMS else "fpc"
    eligible = promote_scored(
        terms, naming[chosen].tolist(), in_prose=features.prose > 0.5, threshold=settings.threshold
    )

    if keep == "plausible":
        is_fresh = fresh_supports(patterns, window.items, texts, support) > 0
        order = order[(np.array(eligible, np.bool_) & is_fresh)[order]]
    return [terms[index] for index in order.tolist() if keep != "promoted" or terms[index].promoted]


def _priority(
    features: CandidateFeatures, chosen: NDArray[np.int64], logits: Rows, naming: Rows
) -> NDArray[np.float64]:
    """The score, a little higher for names. In prose, short strings in frequent use also come first."""
    texts = features.window.texts
    starts, ends = spans_of(features.patterns.take(chosen), features.window.items)
    is_amount = class_table()[texts.batch.codes[starts]] == DIGIT
    usage = 2 * np.log(features.uses_as_unit(chosen) / 3 + 0.1) - 4 * np.log((ends - starts) / 2) - 5 * is_amount
    return np.asarray((0.9 + 0.1 * naming) / (1 + np.exp(-logits.astype(np.float64) - features.prose * usage)))


def _add_evidence(terms: list[Term], features: CandidateFeatures, chosen: NDArray[np.int64]) -> None:
    parts = in_chunks(
        lambda rows: evidence_of(features.scorer_rows(chosen[rows])), len(chosen), features.window.threads
    )
    names = list(parts[0])
    rows = np.concatenate([np.stack(list(part.values()), axis=1) for part in parts]).astype(np.float64).round(2)
    for term, row in zip(terms, rows.tolist(), strict=True):
        term.evidence = dict(zip(names, row, strict=True))
