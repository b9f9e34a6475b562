"""Slips that are too doubtful to correct, but likely enough to rank by: 话费 for the 画费 of a query."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.lexicon.prefixes import EMPTY_PREFIX
from shengci.miner.queries.grams import may_adjoin
from shengci.miner.queries.spelling_model import COST_STEPS, slips_of
from shengci.miner.queries.titles import Titles, place_of, titles_with
from shengci.miner.queries.words import with_token

_SLIPS_TRIED, _MOST_COST, _MOST_GUESSES = 20, 9 * COST_STEPS, 6


@kernel
def guess_pairs(
    characters: NDArray[np.uint64],
    by_word: list[Titles],
    weights: NDArray[np.int64],
    scores: NDArray[np.uint16],
    best: int,
    pairs: NDArray[np.uint8],
    bounds: NDArray[np.int32],
    meant: NDArray[np.uint16],
    costs: NDArray[np.uint8],
    hashes: NDArray[np.uint64],
    numbers: NDArray[np.int32],
    lists: NDArray[Any],
    pool: NDArray[np.int32],
) -> NDArray[np.int64]:
    """A row for each: the number of the doubtful character, and the pair's two characters.

    A pair is one of the query's characters beside what its neighbour may have been typed for. It is a guess if some
    title that has it would score as much as the `best`, had the neighbour been typed so.
    """
    guesses, count = np.empty((_MOST_GUESSES, 3), np.int64), 0
    for at, typed in enumerate(characters):
        first, after = slips_of(bounds, typed)
        for row in range(first, min(after, first + _SLIPS_TRIED)):
            for beside in at - 1, at + 1:
                if count == _MOST_GUESSES or costs[row] > _MOST_COST or not 0 <= beside < len(characters):
                    continue
                kept, other = characters[beside], np.uint64(meant[row])
                if not may_adjoin(pairs, 0 if beside < at else 1, kept, other):
                    continue
                left, right = (kept, other) if beside < at else (other, kept)
                holding = titles_with(with_token(with_token(EMPTY_PREFIX, left), right), hashes, numbers, lists, pool)
                if _any_reaches(holding, by_word[at], scores, best - weights[at]):
                    guesses[count, 0], guesses[count, 1], guesses[count, 2] = at, left, right
                    count += 1
    return guesses[:count]


@kernel
def _any_reaches(titles: Titles, left_out: Titles, scores: NDArray[np.uint16], least: int) -> bool:
    at = 0
    for title in titles:
        if title < len(scores) and scores[title] >= least:
            at = place_of(left_out, title, at)
            if at == len(left_out) or left_out[at] != title:
                return True
    return False
