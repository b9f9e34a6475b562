"""Where a lexicon's terms are in text, leaving out the strings that only look like one."""

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import inlined, kernel
from shengci.lexicon.dictionary import base_dictionary
from shengci.lexicon.folding import Batch
from shengci.lexicon.occurrences import find_all
from shengci.lexicon.prefixes import PrefixTable, hash_of, slot_of
from shengci.lexicon.segmentation import cut
from shengci.lexicon.snapshot import ABSENT
from shengci.recognizer.chain import Spans
from shengci.recognizer.columns import Words

_TERM_LOG_PROBABILITY = -11.0


def find_terms(table: PrefixTable, batch: Batch, words: Words | None) -> Spans:
    """Leftmost and longest, with the value in `table` as the kind. `words` saves cutting the batch again.

    A term that cuts into a word stands only if that reading is the more probable: 和服 is not in 产品和服务.
    """
    found = find_all(table, batch.codes)
    if not len(found):
        return found
    edges, dictionary = (words or Words.of(batch.codes, cut(batch))).edges, base_dictionary()
    return _choose(found, batch.codes, edges, *dictionary.table, dictionary.log_probabilities)


def words_at_edges(words: Words, spans: Spans) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The numbers of the words that hold each span's first and last character."""
    return np.searchsorted(words.edges, spans[:, 0], "right") - 1, np.searchsorted(words.edges, spans[:, 1]) - 1


def log_chances(words: Words, spans: Spans) -> NDArray[np.float64]:
    """The log of the probability, by jieba's dictionary, that the words which each span touches meet by chance."""
    return _log_chances(
        words.hashes, *words_at_edges(words, spans), *base_dictionary().table, base_dictionary().log_probabilities
    )


@kernel
def _log_chances(
    word_hashes: NDArray[np.uint64],
    firsts: NDArray[np.int64],
    lasts: NDArray[np.int64],
    hashes: NDArray[np.uint64],
    numbers: NDArray[np.int32],
    log_probabilities: NDArray[np.float64],
) -> NDArray[np.float64]:
    sums = np.zeros(len(firsts))
    for span in range(len(firsts)):
        for word in range(firsts[span], lasts[span] + 1):
            sums[span] += log_probabilities[numbers[slot_of(hashes, word_hashes[word])]]
    return sums


@kernel
def _choose(
    found: Spans,
    codes: NDArray[np.uint32],
    edges: NDArray[np.int64],
    hashes: NDArray[np.uint64],
    numbers: NDArray[np.int32],
    log_probabilities: NDArray[np.float64],
) -> Spans:
    """`found` is in order of start, then of end."""
    chosen, count, first = np.empty_like(found), 0, 0
    for match in range(len(found)):
        start, end = found[match, 0], found[match, 1]
        extends_last = count > 0 and start == chosen[count - 1, 0]
        if found[match, 2] <= ABSENT or (count > 0 and start < chosen[count - 1, 1] and not extends_last):
            continue
        while edges[first + 1] <= start:
            first += 1
        stop = first + 1
        while edges[stop] < end:
            stop += 1
        if stop > first + 1 and (edges[first] < start or end < edges[stop]):
            odds = _TERM_LOG_PROBABILITY
            odds += _log_probability(codes, edges[first], start, hashes, numbers, log_probabilities)
            odds += _log_probability(codes, end, edges[stop], hashes, numbers, log_probabilities)
            for word in range(first, stop):
                odds -= _log_probability(codes, edges[word], edges[word + 1], hashes, numbers, log_probabilities)
            if odds < 0:
                continue
        count += not extends_last
        chosen[count - 1, 0], chosen[count - 1, 1], chosen[count - 1, 2] = start, end, found[match, 2]
    return chosen[:count]


@inlined
def _log_probability(
    codes: NDArray[np.uint32],
    start: int,
    end: int,
    hashes: NDArray[np.uint64],
    numbers: NDArray[np.int32],
    log_probabilities: NDArray[np.float64],
) -> float:
    """Of a string as one word; 0 for the empty string."""
    return float(log_probabilities[numbers[slot_of(hashes, hash_of(codes, start, end))]]) if start < end else 0.0
