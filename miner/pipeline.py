"""Texts in, terms out: the one function behind `shengci mine`, the Python API and each window of a stream."""

from dataclasses import replace

import numpy as np

from shengci.lexicon.segmentation import cut
from shengci.lexicon.terms import Term
from shengci.miner.counting.filters import filtered
from shengci.miner.counting.fpc import frequent_patterns
from shengci.miner.counting.items import word_items
from shengci.miner.counting.mc import combinations
from shengci.miner.counting.patterns import Support
from shengci.miner.promotion import promote_counted
from shengci.miner.ranking.ranker import load_ranker
from shengci.miner.ranking.scoring import ranked_terms
from shengci.miner.reporting import fresh_supports, is_new_term, terms_of
from shengci.miner.settings import Corpus, Keep, MiningSettings
from shengci.miner.texts import distinct_texts


def mine(corpus: Corpus, settings: MiningSettings, *, keep: Keep = "promoted", examples: int = 3) -> list[Term]:
    """The corpus's unknown terms, best first. Neither the order of the texts nor the number of threads matters."""
    texts = distinct_texts(replace(corpus, texts=[text.strip() for text in corpus.texts]), settings.counting)
    support = Support(texts.weights, settings.min_support, settings.counting == "occurrences")
    if settings.algorithm == "ranked":
        return ranked_terms(texts, support, load_ranker(settings.ranker), settings, keep, examples)
    items = word_items(texts.batch, cut(texts.batch))
    find = combinations if settings.algorithm == "mc" else frequent_patterns
    patterns = filtered(find(items, support, settings.threads), items)
    wanted = is_new_term(patterns, items, texts, settings.known)
    if keep == "plausible":
        wanted &= fresh_supports(patterns, items, texts, support) > 0
    terms = terms_of(patterns.take(np.flatnonzero(wanted)), items, texts, support, examples)
    for term in terms:
        term.algorithm = settings.algorithm
    promote_counted(terms)
    terms.sort(key=lambda term: (-term.support, term.text))
    return terms
