"""Where a query's tokens are, and at which of them its words and parts begin."""

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import inlined, kernel
from shengci.lexicon.folding import LETTER
from shengci.lexicon.segmentation import INSIDE

_LAST_ASCII = 0x7F
_START, _END, _IS_WORD_EDGE, _IS_PART_EDGE = range(4)


@kernel
def places_of_tokens(
    codes: NDArray[np.uint32], classes: NDArray[np.uint8], counts: NDArray[np.uint8]
) -> NDArray[np.int64]:
    """A row of starts and one of ends. `counts` has the number of tokens that each character stands for."""
    most = 0
    for code in codes:
        most += counts[code]
    places, size, start = np.empty((2, most), np.int64), 0, 0
    for end in range(1, len(codes) + 1):
        kind = classes[codes[start]]
        if end == len(codes) or kind < LETTER or classes[codes[end]] != kind:
            for _ in range(counts[codes[start]]):
                places[_START, size], places[_END, size] = start, end
                size += 1
            start = end
    return places[:, :size]


@kernel
def token_edges(
    codes: NDArray[np.uint32],
    starts: NDArray[np.int64],
    places: NDArray[np.int64],
    plain_cut: NDArray[np.int32],
    own_cut: NDArray[np.int32],
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each query's first token; and rows for a token's start and end in its query, and if it opens a word or a part.

    A word is as the dictionary and the lexicon cut it. A part also ends wherever the dictionary alone would cut.
    """
    size = places.shape[1]
    firsts, rows, token = np.zeros(len(starts), np.int64), np.zeros((4, size + 1), np.int64), 0
    for query in range(len(starts) - 1):
        for at in range(starts[query], starts[query + 1]):
            if not _is_in_a_decimal(codes, at):
                rows[_IS_WORD_EDGE, token] |= own_cut[at] != INSIDE
                rows[_IS_PART_EDGE, token] |= plain_cut[at] != INSIDE
            while token < size and places[_START, token] == at:
                rows[_START, token], rows[_END, token] = at - starts[query], places[_END, token] - starts[query]
                token += 1
        firsts[query + 1] = token
    for first in firsts:
        rows[_IS_WORD_EDGE, first] = rows[_IS_PART_EDGE, first] = 1
    start = 0
    for end in range(size + 1):
        if rows[_IS_PART_EDGE, end]:
            # A word of four characters is usually two words, which a title may write apart: 家用 and 电脑.
            if end - start == 4 and codes[places[_START, start]] > _LAST_ASCII:
                rows[_IS_PART_EDGE, start + 2] = 1
            start = end
        rows[_IS_PART_EDGE, end] |= rows[_IS_WORD_EDGE, end]
    return firsts, rows


@inlined
def _is_in_a_decimal(codes: NDArray[np.uint32], at: int) -> bool:
    """Whether it is the point or the digit after it. A decimal such as 15.6 is one word."""
    point = at if codes[at] == ord(".") else at - 1
    if not 0 < point < len(codes) - 1 or codes[point] != ord("."):
        return False
    return bool(ord("0") <= codes[point - 1] <= ord("9") and ord("0") <= codes[point + 1] <= ord("9"))
