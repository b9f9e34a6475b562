"""Which strings of a window may be names: its words, what the model tags, and the runs of words that recur."""

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.lexicon.folding import BOUNDARY, DIGIT, class_table, string_of
from shengci.lexicon.prefixes import hash_of
from shengci.recognizer.chain import Spans
from shengci.recognizer.columns import Words

LEFT, RIGHT = range(2)

_MOST_WORDS, _LONGEST_RUN = 7, 14
_NAME_DOT = ord("·")


def possible_names(codes: NDArray[np.uint32], words: Words, tagged: Spans, fresh_end: int) -> list[str]:
    """Those that occur before `fresh_end`. The text after it only shows which runs recur."""
    runs, hashes = _runs_of_words(codes, class_table(), words.edges)
    _, firsts, numbers, counts = np.unique(hashes, return_index=True, return_inverse=True, return_counts=True)
    repeated = counts[numbers] > 1
    # A run that always has the same neighbour is a part of a longer one.
    is_bound = np.ones((len(firsts), 2), np.bool_)
    shares = same_neighbour_shares(codes, runs[repeated], numbers[repeated])
    is_bound[numbers[repeated]] = shares == 1
    chosen = runs[firsts[(runs[firsts, 2] == 1) | ~is_bound.any(axis=1)]]
    text, spans = string_of(codes), np.concatenate([chosen, tagged])
    return [text[start:end] for start, end in spans[:, :2].tolist() if start + 1 < end <= fresh_end]


def same_neighbour_shares(codes: NDArray[np.uint32], uses: Spans, numbers: NDArray[np.int64]) -> NDArray[np.float32]:
    """For each use, on its LEFT and RIGHT: the share of its string's other uses that have the same character there.

    `numbers` says which string each is a use of. A mark or the end of the text is the same as nothing else.
    """
    others = np.maximum(np.bincount(numbers)[numbers] - 1, 1)
    shares = np.empty((len(uses), 2), np.float32)
    for side, neighbours in (LEFT, codes[uses[:, 0] - 1]), (RIGHT, codes[uses[:, 1]]):
        _, pairs, counts = np.unique(numbers << 21 | neighbours, return_inverse=True, return_counts=True)
        shares[:, side] = (counts[pairs] - 1) / others * (class_table()[neighbours] != BOUNDARY)
    return shares


@kernel
def _runs_of_words(
    codes: NDArray[np.uint32], classes: NDArray[np.uint8], edges: NDArray[np.int64]
) -> tuple[Spans, NDArray[np.uint64]]:
    """Rows of (start, end, number of words), and each one's hash. No run holds a mark, or is only a number."""
    words = len(edges) - 1
    runs, hashes, count = np.empty((words * _MOST_WORDS, 3), np.int64), np.empty(words * _MOST_WORDS, np.uint64), 0
    for first in range(words):
        start, is_number = edges[first], True
        for last in range(first, min(first + _MOST_WORDS, words)):
            code, end = codes[edges[last]], edges[last + 1]
            if end - start > _LONGEST_RUN or (classes[code] == BOUNDARY and (code != _NAME_DOT or last == first)):
                break
            is_number &= classes[code] == DIGIT
            if end - start > 1 and code != _NAME_DOT and not is_number:
                runs[count, 0], runs[count, 1], runs[count, 2] = start, end, last - first + 1
                hashes[count] = hash_of(codes, start, end)
                count += 1
    return runs[:count], hashes[:count]
