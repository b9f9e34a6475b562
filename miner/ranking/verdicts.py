"""From a window's texts to scored terms: which are promoted, and in what order they are listed."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from shengci.lexicon.folding import DIGIT, class_table, fold
from shengci.lexicon.terms import Term
from shengci.miner.counting.mc import MC_ITEMS
from shengci.miner.counting.patterns import Support
from shengci.miner.history import LEAST_WORDINGS, parts_of, stands_free
from shengci.miner.noise import is_count
from shengci.miner.parallel import in_chunks
from shengci.miner.ranking.judge import Rows, probability
from shengci.miner.ranking.ranker import Ranker, first_look, passes
from shengci.miner.ranking.survey import Survey, read_window, readable
from shengci.miner.reporting import fresh_supports, is_news, spans_of, terms_of
from shengci.miner.settings import Keep, MiningSettings
from shengci.miner.texts import Texts

PLAUSIBLE = 0.1
"""The score from which a stream keeps a candidate."""

_LEAST_NAMING_IN_PROSE = 0.1
"""Below it, a whole phrase of running text is an everyday one, like 见过 or 倒是."""
_WHOLLY_INSIDE = 0.9


def ranked_terms(
    texts: Texts, support: Support, ranker: Ranker, settings: MiningSettings, keep: Keep, examples: int
) -> list[Term]:
    window = read_window(texts, support, ranker.gaps, settings.threads)
    survey = Survey(window, partial(passes, ranker.sieve), ranker.forms)
    contested = first_look(survey, ranker.first)
    logits = survey.logits[:, 0].copy()
    logits[contested] = ranker.second.logits(survey.rivalry(contested))[:, 0]
    scores, naming = probability(logits), probability(survey.logits[:, 1])

    least = {"all": 0, "plausible": min(PLAUSIBLE, settings.threshold), "promoted": settings.threshold}[keep]
    chosen = survey.unknown[scores[survey.unknown] >= least]
    chosen = chosen[is_news(survey.patterns.take(chosen), window.items, texts, settings.known)]
    patterns = survey.patterns.take(chosen)
    order = np.argsort(-_priority(survey, chosen, logits[chosen], naming[chosen]), kind="stable")
    terms = terms_of(patterns, window.items, texts, support, examples)
    _add_evidence(terms, survey, chosen)

    everyday = naming[chosen] < _LEAST_NAMING_IN_PROSE * (survey.prose > 0.5)
    keys = [fold(term.text) for term in terms]
    fit = [not (is_everyday or is_count(key)) for key, is_everyday in zip(keys, everyday.tolist(), strict=True)]
    for term, score, length, is_fit in zip(terms, scores[chosen].tolist(), patterns.lengths.tolist(), fit, strict=True):
        term.score, term.algorithm = round(score, 4), "mc" if length <= MC_ITEMS else "fpc"
        term.promoted = is_fit and score >= settings.threshold and term.evidence["wordings"] >= LEAST_WORDINGS
    fragments = _fragments({key: term for key, term in zip(keys, terms, strict=True) if term.promoted})
    for index, key in enumerate(keys):
        if key in fragments:
            terms[index].promoted = fit[index] = False

    if keep == "plausible":
        order = order[(np.array(fit, np.bool_) & (fresh_supports(patterns, window.items, texts, support) > 0))[order]]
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


def _fragments(promoted: dict[str, Term]) -> set[str]:
    """Those that hardly occur outside a likelier term."""
    return {
        part
        for key, whole in promoted.items()
        if len(key) > 2
        for part in promoted.keys() & parts_of(key)
        if whole.support >= _WHOLLY_INSIDE * promoted[part].support and _is_likelier(whole, promoted[part])
    }


def longer_readings(terms: list[Term]) -> list[tuple[Term, Term]]:
    """Each plausible term that stands free but lost to a part of itself that hardly occurs elsewhere, and that part."""
    bound = {fold(term.text): term for term in terms if term.promoted and not stands_free(term)}
    return [
        (whole, bound[part])
        for whole in terms
        if not whole.promoted and whole.score >= PLAUSIBLE and stands_free(whole)
        for part in sorted(bound.keys() & parts_of(fold(whole.text)))
        if whole.support >= _WHOLLY_INSIDE * bound[part].support
    ]


def _is_likelier(whole: Term, part: Term) -> bool:
    """A part that has always the same neighbour on one side loses to a whole that stands free, whatever its score."""
    return whole.score > part.score or (stands_free(whole) and not stands_free(part))
