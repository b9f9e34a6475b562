"""Texts in, terms out: the functions behind `shengci mine`, the Python API and each window of a stream."""

from dataclasses import replace

import numpy as np

from shengci.core.memory import release_freed_memory
from shengci.lexicon.segmentation import cut
from shengci.lexicon.terms import Term
from shengci.miner.counting.filters import filtered
from shengci.miner.counting.fpc import frequent_patterns
from shengci.miner.counting.items import word_items
from shengci.miner.counting.mc import combinations
from shengci.miner.counting.patterns import Support
from shengci.miner.floods import without_floods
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
    stripped = replace(corpus, texts=list(map(str.strip, corpus.texts)))
    texts = distinct_texts(stripped, settings.counting, settings.threads)
    return without_floods(texts, settings.counting)


def mine_texts(texts: Texts, settings: MiningSettings, *, keep: Keep, examples: int) -> Findings:
    release_freed_memory(len(texts.batch.codes))
    findings = _findings(texts, settings, keep, examples)
    release_freed_memory(len(texts.batch.codes))
    return findings


def _findings(texts: Texts, settings: MiningSettings, keep: Keep, examples: int) -> Findings:
    support = Support(texts.weights, settings.min_support, settings.counting == "occurrences")
    if settings.algorithm == "ranked":
        ranker = load_ranker(settings.ranker)
        scored = scored_candidates(window_features(texts, support, ranker, settings.threads), ranker, settings, keep)
        return ranked_terms(scored, settings, keep, examples)
    items = word_items(texts.batch, cut(texts.batch))
    find = combinations if settings.algorithm == "mc" else frequent_patterns
    patterns = filtered(find(items, support, settings.threads), items)
    wanted = is_new_term(patterns, texts, items, settings.known)
    if keep == "plausible":
        wanted &= fresh_supports(patterns, texts, items, support) > 0
    terms = terms_of(patterns.take(np.flatnonzero(wanted)), texts, items, support, examples)
    for term in terms:
        term.algorithm = settings.algorithm
    promote_counted(terms)
    terms.sort(key=lambda term: (-term.support, term.text))
    return Findings(terms, {})
