"""Where a query's words and parts begin, counted in tokens."""

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.lexicon.segmentation import INSIDE

_LAST_ASCII = 0x7F


@kernel
def token_edges(
    codes: NDArray[np.uint32],
    starts: NDArray[np.int64],
    token_starts: NDArray[np.int64],
    plain_cut: NDArray[np.int32],
    own_cut: NDArray[np.int32],
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.bool_], NDArray[np.bool_]]:
    """The next token at each character; each query's first token; and whether each token starts a word, and a part.

    A word is as the dictionary and the lexicon cut it. A part also ends wherever the dictionary alone would cut.
    """
    token_at = np.searchsorted(token_starts, np.arange(len(codes) + 1))
    firsts = token_at[starts]
    is_plain_edge, is_word_edge = _word_starts(codes, plain_cut, token_at), _word_starts(codes, own_cut, token_at)
    for first in firsts:
        is_plain_edge[first] = is_word_edge[first] = True
    is_part_edge, start = is_plain_edge | is_word_edge, 0
    for end in np.flatnonzero(is_plain_edge):
        # A word of four characters is usually two words, which a title may write apart: 家用 and 电脑.
        if end - start == 4 and codes[token_starts[start]] > _LAST_ASCII:
            is_part_edge[start + 2] = True
        start = int(end)
    return token_at, firsts, is_word_edge, is_part_edge


@kernel
def _word_starts(codes: NDArray[np.uint32], cuts: NDArray[np.int32], token_at: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Whether a word starts at each token. A decimal such as 15.6 is one word."""
    starts_word, found = cuts != INSIDE, np.zeros(token_at[-1] + 1, np.bool_)
    for at in range(1, len(codes) - 1):
        if codes[at] == ord(".") and ord("0") <= codes[at - 1] <= ord("9") and ord("0") <= codes[at + 1] <= ord("9"):
            starts_word[at] = starts_word[at + 1] = False
    for start in np.flatnonzero(starts_word):
        found[token_at[start]] = True
    return found
