"""From a window's candidates to scored terms, in the order in which they are listed."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.lexicon.folding import DIGIT, class_table, fold_table
from shengci.lexicon.terms import Term
from shengci.miner.counting.mc import MC_ITEMS
from shengci.miner.counting.patterns import Patterns, Support
from shengci.miner.parts import Part
from shengci.miner.promotion import least_score, promote_scored
from shengci.miner.ranking.features import CandidateFeatures, evidence_of
from shengci.miner.ranking.mlp import Output, Rows, probability
from shengci.miner.ranking.ranker import Ranker, score_candidates
from shengci.miner.reporting import is_new_term, terms_of
from shengci.miner.settings import Keep, MiningSettings


class Scored(NamedTuple):
    """The candidates to report. It outlives their features, so that those are freed before the terms are built."""

    parts: Iterable[Part]
    support: Support
    prose: float
    patterns: Patterns
    logits: Rows
    naming: Rows
    """The probability that each names something."""
    uses_as_unit: Rows
    evidence: dict[str, Rows]


def scored_candidates(features: CandidateFeatures, ranker: Ranker, settings: MiningSettings, keep: Keep) -> Scored:
    rescored = score_candidates(features, ranker.scorer)
    logits = features.logits[:, Output.IS_TERM].copy()
    logits[rescored] = ranker.rescorer.logits(features.rescorer_rows(rescored))[:, Output.IS_TERM]

    chosen = features.unknown[probability(logits)[features.unknown] >= least_score(keep, settings.threshold)]
    chosen = chosen[is_new_term(features.patterns_of(chosen), features.parts, settings.known)]
    chunks = features.map_scorer_rows(evidence_of, chosen)
    return Scored(
        parts=features.parts,
        support=features.support,
        prose=features.prose,
        patterns=features.patterns_of(chosen),
        logits=logits[chosen],
        naming=probability(features.logits[chosen, Output.IS_NAME]),
        uses_as_unit=features.uses_as_unit(chosen),
        evidence={name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]},
    )


def ranked_terms(scored: Scored, settings: MiningSettings, keep: Keep, examples: int) -> list[Term]:
    terms = terms_of(scored.patterns, scored.parts, scored.support, examples)
    scores, lengths = probability(scored.logits).tolist(), scored.patterns.lengths.tolist()
    evidence = np.stack(list(scored.evidence.values()), axis=1).astype(np.float64).round(2).tolist()
    for term, score, length, row in zip(terms, scores, lengths, evidence, strict=True):
        term.score, term.algorithm = round(score, 4), "mc" if length <= MC_ITEMS else "fpc"
        term.evidence = dict(zip(scored.evidence, row, strict=True))
    eligible = promote_scored(terms, scored.naming.tolist(), prose=scored.prose, threshold=settings.threshold)

    order = np.argsort(-_priority(terms, scored), kind="stable").tolist()
    if keep == "plausible":
        order = [index for index in order if eligible[index] and terms[index].fresh_support > 0]
    return [terms[index] for index in order if keep != "promoted" or terms[index].promoted]


def _priority(terms: list[Term], scored: Scored) -> NDArray[np.float64]:
    """The score, a little higher for names. In prose, short strings in frequent use also come first."""
    characters = np.array([len(term.text) for term in terms])
    is_amount = class_table()[fold_table()[[ord(term.text[0]) for term in terms]]] == DIGIT
    usage = 2 * np.log(scored.uses_as_unit / 3 + 0.1) - 4 * np.log(characters / 2) - 5 * is_amount
    return np.asarray(
        (0.9 + 0.1 * scored.naming) / (1 + np.exp(-scored.logits.astype(np.float64) - scored.prose * usage))
    )
