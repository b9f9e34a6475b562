"""Texts in, terms out: the functions behind `shengci mine`, the Python API and each window of a stream."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from shengci.lexicon.folding import Batch
from shengci.lexicon.segmentation import cut
from shengci.lexicon.terms import Term
from shengci.miner.counting.filters import filtered
from shengci.miner.counting.fpc import frequent_patterns
from shengci.miner.counting.items import MAX_ITEMS, Items, finest_items, word_items
from shengci.miner.counting.mc import MC_ITEMS, combinations
from shengci.miner.counting.patterns import Patterns, Support
from shengci.miner.floods import without_floods
from shengci.miner.multipass.features import MultipassFeatures
from shengci.miner.multipass.packed import PackedWindow
from shengci.miner.multipass.runs import filtered_runs
from shengci.miner.parts import Part
from shengci.miner.promotion import Findings, promote_counted
from shengci.miner.ranking.ranker import load_ranker, window_features
from shengci.miner.ranking.scoring import ranked_terms, scored_candidates
from shengci.miner.reporting import fresh_supports, is_new_term, terms_of
from shengci.miner.settings import Corpus, Keep, MiningSettings
from shengci.miner.texts import Texts, distinct_texts


def mine(corpus: Corpus, settings: MiningSettings, *, keep: Keep = "promoted", examples: int = 3) -> list[Term]:
    """The corpus's unknown terms, best first. Neither the order of the texts nor the number of threads matters."""
    return mine_texts(prepared_texts(corpus, settings), settings, keep=keep, examples=examples).terms


def prepared_texts(corpus: Corpus, settings: MiningSettings) -> Texts:
    texts = distinct_texts(replace(corpus, texts=list(map(str.strip, corpus.texts))), settings.counting)
    return next(without_floods(lambda: [texts], settings.counting))


def mine_texts(texts: Texts, settings: MiningSettings, *, keep: Keep, examples: int) -> Findings:
    support = _support(texts.weights, settings)
    if settings.algorithm == "ranked":
        ranker = load_ranker(settings.ranker)
        scored = scored_candidates(window_features(texts, support, ranker, settings.threads), ranker, settings, keep)
        return ranked_terms(scored, settings, keep, examples)
    items = _segmented_items(texts.batch)
    find = combinations if settings.algorithm == "mc" else frequent_patterns
    patterns = filtered(find(items, support, settings.threads), items)
    return _counted_terms(patterns, [Part(texts, items)], support, settings, keep, examples)


def mine_in_parts(
    chunks: Iterable[Corpus], parts: int, settings: MiningSettings, *, keep: Keep = "promoted", examples: int = 3
) -> Findings:
    """What `mine` finds in all the chunks as one fresh corpus, with the working memory of one of `parts` shares."""
    is_ranked = settings.algorithm == "ranked"
    window = PackedWindow(chunks, parts, settings.counting, finest_items if is_ranked else _segmented_items)
    support = _support(window.weights, settings)
    if is_ranked:
        ranker = load_ranker(settings.ranker)
        scored = scored_candidates(MultipassFeatures(window, support, ranker, settings.threads), ranker, settings, keep)
        return ranked_terms(scored, settings, keep, examples)
    patterns = filtered_runs(window, support, MC_ITEMS if settings.algorithm == "mc" else MAX_ITEMS)
    return _counted_terms(patterns, window, support, settings, keep, examples)


def _support(weights: NDArray[np.int64], settings: MiningSettings) -> Support:
    return Support(weights, settings.min_support, settings.counting == "occurrences")


def _segmented_items(batch: Batch) -> Items:
    return word_items(batch, cut(batch))


def _counted_terms(
    patterns: Patterns, parts: Iterable[Part], support: Support, settings: MiningSettings, keep: Keep, examples: int
) -> Findings:
    wanted = is_new_term(patterns, parts, settings.known)
    if keep == "plausible":
        wanted &= fresh_supports(patterns, parts, support) > 0
    terms = terms_of(patterns.take(np.flatnonzero(wanted)), parts, support, examples)
    for term in terms:
        term.algorithm = settings.algorithm
    promote_counted(terms)
    terms.sort(key=lambda term: (-term.support, term.text))
    return Findings(terms, {})
