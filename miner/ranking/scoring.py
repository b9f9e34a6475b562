"""From a window's candidates to scored and typed terms, best first."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.memory import release_freed_memory
from shengci.core.mlp import Rows, probability
from shengci.miner.counting.items import Items
from shengci.miner.counting.mc import MC_ITEMS
from shengci.miner.counting.patterns import Patterns, Support
from shengci.miner.evidence import LowScore
from shengci.miner.parallel import in_chunks
from shengci.miner.promotion import Findings, Signs, has_free_edges, least_score, passed_over, promote_scored
from shengci.miner.ranking.contexts import Context, Side
from shengci.miner.ranking.features import CARRIED, Column, WindowFeatures, evidence_of, is_in_known_word
from shengci.miner.ranking.outputs import Output
from shengci.miner.ranking.placement import Placement, as_clause, is_chat_mark, placements
from shengci.miner.ranking.ranker import Ranker, Shortlist, score_candidates
from shengci.miner.ranking.spans import TYPES, verdicts_of
from shengci.miner.reporting import fresh_supports, is_new_term, keys_of, terms_of
from shengci.miner.settings import Keep, MiningSettings
from shengci.miner.texts import Texts

_EDGES = [
    CARRIED.index(column) for column in (Context.LEFT + Side.ENTROPY, Context.RIGHT + Side.ENTROPY, Context.CLEAN_EDGES)
]


class Scored(NamedTuple):
    """The candidates to report. It outlives their features, which are freed before terms are built."""

    texts: Texts
    items: Items
    support: Support
    patterns: Patterns
    logits: Rows
    """Of each Output."""
    shares: Rows
    """Of each of TYPES."""
    prose: Rows
    in_known_word: NDArray[np.bool_]
    evidence: dict[str, Rows]
    implausible: dict[str, LowScore]


def scored_candidates(features: WindowFeatures, ranker: Ranker, settings: MiningSettings, keep: Keep) -> Scored:
    window, shortlist = features.window, score_candidates(features, ranker.scorer, ranker.spans)
    logits = shortlist.all_logits.copy()
    rescored = in_chunks(
        lambda rows: ranker.rescorer.logits(shortlist.rows(rows)), len(shortlist.numbers), settings.threads
    )
    logits[shortlist.numbers] = np.concatenate(rescored)

    scores = probability(logits[features.unknown, Output.IS_TERM])
    chosen = features.as_found(features.unknown[scores >= least_score(keep, settings.threshold)])
    chosen = chosen[is_new_term(features.patterns.take(chosen), window.texts, window.items, settings.known)]
    shares, is_listed = np.zeros((len(chosen), len(TYPES)), np.float32), np.isin(chosen, shortlist.numbers)
    listed = np.searchsorted(shortlist.numbers, chosen[is_listed])
    typed = in_chunks(lambda rows: ranker.typer.logits(shortlist.rows(listed[rows])), len(listed), settings.threads)
    shares[is_listed] = probability(np.concatenate(typed))

    def describe(rows: Rows) -> tuple[Rows, NDArray[np.bool_], dict[str, Rows]]:
        return rows[:, Column.PROSE].copy(), is_in_known_word(rows), evidence_of(rows)

    prose, in_known_word, chunks = zip(*features.map_scorer_rows(describe, chosen), strict=True)
    return Scored(
        texts=window.texts,
        items=window.items,
        support=window.support,
        patterns=features.patterns.take(chosen),
        logits=logits[chosen],
        shares=shares,
        prose=np.concatenate(prose),
        in_known_word=np.concatenate(in_known_word),
        evidence={name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]},
        implausible=_implausible(features, shortlist, logits, settings) if keep == "plausible" else {},
    )


def _implausible(
    features: WindowFeatures, shortlist: Shortlist, logits: Rows, settings: MiningSettings
) -> dict[str, LowScore]:
    """The candidates with fresh support and free edges that score too low to be reported."""
    scores = probability(logits[shortlist.numbers, Output.IS_TERM])
    is_low = (scores < least_score("plausible", settings.threshold)) & has_free_edges(*shortlist.carried[:, _EDGES].T)
    window, patterns = features.window, features.patterns.take(shortlist.numbers[is_low])
    fresh = fresh_supports(patterns, window.texts, window.items, window.support)
    wanted = np.flatnonzero((fresh > 0) & is_new_term(patterns, window.texts, window.items, settings.known))
    lows = list(map(LowScore, scores[is_low][wanted].astype(np.float64).round(4).tolist(), fresh[wanted].tolist()))
    return dict(zip(keys_of(patterns.take(wanted), window.texts, window.items), lows, strict=True))


def ranked_terms(scored: Scored, settings: MiningSettings, keep: Keep, examples: int) -> Findings:
    release_freed_memory(len(scored.texts.batch.codes))
    terms = terms_of(scored.patterns, scored.texts, scored.items, scored.support, examples)
    scores, naming = probability(scored.logits).T.tolist()
    types, certainty = verdicts_of(scored.shares)
    placed = placements(scored.patterns, scored.texts, scored.items, settings.threads)
    wordings = np.minimum(scored.evidence["wordings"], placed[:, Placement.CLAUSES])
    measures = scored.evidence | {"wordings": wordings, "as_type": certainty}
    evidence = np.stack(list(measures.values()), axis=1).astype(np.float64).round(2).tolist()
    columns = (scores, types, scored.patterns.lengths.tolist(), evidence)
    for term, score, kind, length, row in zip(terms, *columns, strict=True):
        term.score, term.type, term.algorithm = round(score, 4), kind, "mc" if length <= MC_ITEMS else "fpc"
        term.evidence = dict(zip(measures, row, strict=True))
    of_uses = (
        scored.prose,
        scored.in_known_word,
        placed[:, Placement.OPENS_TEXT],
        as_clause(placed),
        is_chat_mark(placed),
    )
    signs = list(map(Signs, naming, *(column.tolist() for column in of_uses)))
    eligible = promote_scored(terms, signs, threshold=settings.threshold)
    order = np.argsort(-scored.logits[:, Output.IS_TERM], kind="stable").tolist()
    ineligible = passed_over(term for term, is_eligible in zip(terms, eligible, strict=True) if not is_eligible)
    if keep == "plausible":
        reported = [terms[index] for index in order if eligible[index] and terms[index].fresh_support > 0]
        return Findings(reported, scored.implausible | ineligible)
    return Findings([terms[index] for index in order if keep == "all" or terms[index].promoted], ineligible)
