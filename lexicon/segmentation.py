"""jieba's most-probable-path segmentation, without its HMM, that also respects a snapshot."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from shengci.core.frames import texts_of
from shengci.core.kernels import kernel
from shengci.lexicon.dictionary import base_dictionary
from shengci.lexicon.folding import LETTER, Batch, class_table
from shengci.lexicon.prefixes import EMPTY_PREFIX, PrefixTable, extend, prefetch_prefixes, slot_of
from shengci.lexicon.snapshot import REJECTED, Match, Snapshot

INSIDE = -1

# A term is never cut, so this only decides between it and a longer dictionary word that holds it.
_TERM_LOG_PROBABILITY = -11.0
# jieba cuts off a lone character that is no word only where no word starts with it.
_LAST_RESORT = -1e4
_AHEAD = 10
_NO_TERMS = PrefixTable.with_room_for(0)


def cut(batch: Batch, snapshot: Snapshot | None = None, held: NDArray[np.int64] | None = None) -> NDArray[np.int32]:
    """For each position, INSIDE, or the dictionary number (0 if none) of the word that starts there.

    The spans in `held` stay whole. They are rows like `Snapshot.match`'s, and by default those.
    """
    if held is None:
        held = np.empty((0, 3), np.int64) if snapshot is None else snapshot.match(batch)
    dictionary = base_dictionary()
    terms = _NO_TERMS if snapshot is None else snapshot.table
    return _cut(*batch, class_table(), *dictionary.table, dictionary.log_probabilities, *terms, held)


def segment(texts: Iterable[str], snapshot: Snapshot | None = None) -> list[list[str]]:
    """Cut texts into words by jieba's dictionary, keeping your own terms whole.

    Args:
        texts: A list of strings, or a pandas Series or DataFrame.
        snapshot: Your terms, as a Snapshot or a LiveLexicon. By default, only jieba's dictionary is used.

    Returns:
        For each text, a list of its words, spelled as in the text.
    """
    texts = list(texts_of(texts))
    batch = Batch.of(texts)
    edges = np.flatnonzero(cut(batch, snapshot) != INSIDE)
    joined = "\n".join(texts)
    words = [joined[start:end] for start, end in pairwise(edges.tolist())]
    return [words[first : after - 1] for first, after in pairwise(np.searchsorted(edges, batch.starts).tolist())]


@kernel
def _cut(
    codes: NDArray[np.uint32],
    starts: NDArray[np.int64],
    classes: NDArray[np.uint8],
    hashes: NDArray[np.uint64],
    numbers: NDArray[np.int32],
    log_probabilities: NDArray[np.float64],
    term_hashes: NDArray[np.uint64],
    term_values: NDArray[np.int32],
    held: NDArray[np.int64],
) -> NDArray[np.int32]:
    words = np.zeros(len(codes), np.int32)
    longest = 1
    for text in range(len(starts) - 1):
        longest = max(longest, starts[text + 1] - starts[text])
    best = np.empty(longest, np.float64)
    lengths = np.empty(longest, np.int64)
    span = len(held) - 1
    for text in range(len(starts) - 2, -1, -1):
        first, stop = starts[text], starts[text + 1] - 1
        best[stop - first] = 0.0
        for start in range(stop - 1, first - 1, -1):
            here = start - first
            prefetch_prefixes(hashes, numbers, codes, max(start - _AHEAD, 0))
            while span >= 0 and held[span, Match.START] > start:
                span -= 1
            if span >= 0 and held[span, Match.START] < start < held[span, Match.END]:
                best[here] = -np.inf
                continue
            score, length, word = best[here + 1] + _LAST_RESORT, 1, 0
            any_word = False
            prefix = EMPTY_PREFIX
            for size in range(1, stop - start + 1):
                prefix = extend(prefix, codes[start + size - 1])
                slot = slot_of(hashes, prefix)
                if hashes[slot] == 0:
                    break
                number = numbers[slot]
                if number == 0 or best[here + size] == -np.inf:
                    continue
                if size > 1 and term_values[slot_of(term_hashes, prefix)] == REJECTED:
                    continue
                any_word = True
                if best[here + size] + log_probabilities[number] >= score:
                    score, length, word = best[here + size] + log_probabilities[number], size, number
            if not any_word:
                score = best[here + 1] + log_probabilities[0]
            if span >= 0 and held[span, Match.START] == start:
                size = held[span, Match.END] - start
                if best[here + size] + _TERM_LOG_PROBABILITY > score:
                    score, word = best[here + size] + _TERM_LOG_PROBABILITY, word if length == size else 0
                    length = size
            best[here], lengths[here], words[start] = score, length, word

        start, in_run = first, False
        while start < stop:
            length = lengths[start - first]
            joins_run = length == 1 and classes[codes[start]] >= LETTER
            words[start + (0 if in_run and joins_run else 1) : start + length] = INSIDE
            start, in_run = start + length, joins_run
    return words
