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
from shengci.miner.ranking.judge import Rows, probability
from shengci.miner.ranking.ranker import Ranker, first_look, passes
from shengci.miner.ranking.survey import Survey, read_window, readable
from shengci.miner.reporting import fresh_supports, is_news, spans_of, terms_of
from shengci.miner.settings import Keep, MiningSettings
from shengci.miner.texts import Texts


def ranked_terms(
    texts: Texts, support: Support, ranker: Ranker, settings: MiningSettings, keep: Keep, examples: int
) -> list[Term]:
    window = read_window(texts, support, ranker.gaps, settings.threads)
    survey = Survey(window, partial(passes, ranker.sieve), ranker.forms)
    contested = first_look(survey, ranker.first)
    logits = survey.logits[:, 0].copy()
    logits[contested] = ranker.second.logits(survey.rivalry(contested))[:, 0]
    scores, naming = probability(logits), probability(survey.logits[:, 1])

    chosen = survey.unknown[scores[survey.unknown] >= least_score(keep, settings.threshold)]
    chosen = chosen[is_news(survey.patterns.take(chosen), window.items, texts, settings.known)]
    patterns = survey.patterns.take(chosen)
    order = np.argsort(-_priority(survey, chosen, logits[chosen], naming[chosen]), kind="stable")
    terms = terms_of(patterns, window.items, texts, support, examples)
    _add_evidence(terms, survey, chosen)

    for term, score, length in zip(terms, scores[chosen].tolist(), patterns.lengths.tolist(), strict=True):
        term.score, term.algorithm = round(score, 4), "mc" if length <= MC_ITEMS else "fpc"
    eligible = promote_scored(terms, naming[chosen].tolist(), in_prose=survey.prose > 0.5, threshold=settings.threshold)

    if keep == "plausible":
        is_fresh = fresh_supports(patterns, window.items, texts, support) > 0
        order = order[(np.array(eligible, np.bool_) & is_fresh)[order]]
    return [terms[index] for index in order.tolist() if keep != "promoted" or terms[index].promoted]


def _priority(survey: Survey, chosen: NDArray[np.int64], logits: Rows, naming: Rows) -> NDArray[np.float64]:
    """The score, a little higher for names. In prose, short strings in frequent use also come first."""
    texts = survey.window.texts
    starts, ends = spans_of(survey.patterns.take(chosen), survey.window.items)
    is_amount = class_table()[texts.batch.codes[starts]] == DIGIT
    usage = 2 * np.log(survey.uses_as_unit(chosen) / 3 + 0.1) - 4 * np.log((ends - starts) / 2) - 5 * is_amount
    return np.asarray((0.9 + 0.1 * naming) / (1 + np.exp(-logits.astype(np.float64) - survey.prose * usage)))


def _add_evidence(terms: list[Term], survey: Survey, chosen: NDArray[np.int64]) -> None:
    parts = in_chunks(lambda rows: readable(survey.evidence(chosen[rows])), len(chosen), survey.window.threads)
    names = list(parts[0])
    rows = np.concatenate([np.stack(list(part.values()), axis=1) for part in parts]).astype(np.float64).round(2)
    for term, row in zip(terms, rows.tolist(), strict=True):
        term.evidence = dict(zip(names, row, strict=True))
