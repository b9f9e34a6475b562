"""The rescorer's features: the scores of the candidates that overlap this one's edges, and of those inside it."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.core.lanes import prefetch
from shengci.core.mlp import Rows
from shengci.miner.counting.items import MAX_ITEMS
from shengci.miner.counting.patterns import Patterns
from shengci.miner.ranking.outputs import Output
from shengci.miner.ranking.units import Link, Units


class Side(IntEnum):
    """The columns of one edge of a candidate. A part is a shorter candidate within it that shares that edge."""

    CROSSING = 0  # The mean best score of a candidate across the edge.
    ADJACENT = 1  # Likewise of one that meets it from outside.
    BEST_PART = 2
    PART_IS_NAME = 3
    PART_SHARE = 4


class Overlap(IntEnum):
    """The columns of `overlap_features`. LEFT and RIGHT each begin the columns of a Side."""

    LEFT = 0
    RIGHT = 5
    TWO_TERMS = 10
    TERM_AND_WORD = 11


class AtGap(IntEnum):
    """The columns of `best_scores_at_gaps`: how a candidate lies to the gap."""

    SPANS = 0
    ENDS = 1
    STARTS = 2


_NEGLIGIBLE = np.float64(0.05)
"""A candidate with no higher score is left out of `best_scores_at_gaps`."""

OVERLAP_COLUMNS = Overlap.TERM_AND_WORD + 1
_HEAD, _TAIL = range(2)
_SAMPLE, _AHEAD = 32, 16


def best_scores_at_gaps(patterns: Patterns, scores: Rows, size: int) -> NDArray[np.uint8]:
    """For the gap before each place, the best score (of 255) of a candidate that spans, ends at or starts at it."""
    best = np.zeros((size, len(AtGap)), np.uint8)
    _raise_to_scores(best, patterns, scores)
    return best


@kernel
def _raise_to_scores(best: NDArray[np.uint8], patterns: Patterns, scores: Rows) -> None:
    lengths, _, bounds, places = patterns
    for row, length in enumerate(lengths):
        if scores[row, Output.IS_TERM] <= _NEGLIGIBLE:
            continue
        scaled = np.uint8(255 * scores[row, Output.IS_TERM])
        for index in range(bounds[row], bounds[row + 1]):
            prefetch(best, places[min(index + _AHEAD, len(places) - 1)])
            start, end = places[index], places[index] + length
            best[end, AtGap.ENDS] = max(best[end, AtGap.ENDS], scaled)
            best[start, AtGap.STARTS] = max(best[start, AtGap.STARTS], scaled)
            for gap in range(start + 1, end):
                best[gap, AtGap.SPANS] = max(best[gap, AtGap.SPANS], scaled)


@kernel
def overlap_features(
    chosen: Patterns,
    numbers: NDArray[np.int64],
    all_supports: NDArray[np.int64],
    words: NDArray[np.int32],
    scores: Rows,
    at_gaps: NDArray[np.uint8],
    units: Units,
) -> Rows:
    (lengths, supports, bounds, places), (links, suffixes) = chosen, units
    singles = len(links) - len(words)
    rows = np.zeros((len(lengths), OVERLAP_COLUMNS), np.float32)
    # For each way to cut the candidate in two, the score of each part, and whether it is a dictionary word.
    halves, known = np.empty((2, MAX_ITEMS), np.float32), np.empty((2, MAX_ITEMS), np.bool_)
    for row, length in enumerate(lengths):
        first, stop = bounds[row], bounds[row + 1]
        sample = range(first, stop, (stop - first + _SAMPLE - 1) // _SAMPLE)
        for index in sample:
            for side in range(2):
                gap = places[index] + side * length
                rows[row, side * Overlap.RIGHT + Side.CROSSING] += at_gaps[gap, AtGap.SPANS] / (255 * len(sample))
                rows[row, side * Overlap.RIGHT + Side.ADJACENT] += at_gaps[gap, AtGap.ENDS + side] / (255 * len(sample))
        halves[:], known[:] = 0, False
        for side in range(2):
            whole = singles + numbers[row]
            unit = suffixes[whole] if side else links[whole, Link.PREFIX]
            while unit >= singles:
                size, part = links[unit, Link.LENGTH], unit - singles
                cut, at, score = length - size if side else size, side * Overlap.RIGHT, scores[part, Output.IS_TERM]
                halves[side, cut], known[side, cut] = score, words[part] > 0
                if score > rows[row, at + Side.BEST_PART]:
                    rows[row, at + Side.BEST_PART] = score
                    rows[row, at + Side.PART_IS_NAME] = score * scores[part, Output.IS_NAME]
                    rows[row, at + Side.PART_SHARE] = score * np.log(all_supports[part] / supports[row])
                unit = suffixes[unit] if side else links[unit, Link.PREFIX]
        for cut in range(2, length - 1):
            both = min(halves[_HEAD, cut], halves[_TAIL, cut])
            rows[row, Overlap.TWO_TERMS] = max(rows[row, Overlap.TWO_TERMS], both)
            with_word = max(halves[_HEAD, cut] * known[_TAIL, cut], halves[_TAIL, cut] * known[_HEAD, cut])
            rows[row, Overlap.TERM_AND_WORD] = max(rows[row, Overlap.TERM_AND_WORD], with_word)
    return rows
