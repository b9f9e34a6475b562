"""Evidence from a first verdict on the other candidates: those that overlap this one's edges, and those inside it."""

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.miner.counting.items import BREAK, MAX_ITEMS
from shengci.miner.counting.patterns import Patterns
from shengci.miner.ranking.judge import Rows
from shengci.miner.ranking.lattice import Lattice

_OVERLAPPED, _TOUCHED, _BEST_PART, _PART_IS_NAME, _PART_SHARE, _SIDE = range(6)
_TWO_TERMS, _TERM_AND_WORD = 2 * _SIDE, 2 * _SIDE + 1
_SAMPLE = 32
_NEGLIGIBLE = 0.05


@kernel
def claims(patterns: Patterns, verdicts: Rows, size: int) -> NDArray[np.uint8]:
    """For the gap before each place, the best verdict (of 255) of a candidate that spans, ends at or starts at it."""
    lengths, _, bounds, places = patterns
    best = np.zeros((size, 3), np.uint8)
    for row, length in enumerate(lengths):
        if verdicts[row, 0] > _NEGLIGIBLE:
            verdict = np.uint8(255 * verdicts[row, 0])
            for index in range(bounds[row], bounds[row + 1]):
                start, end = places[index], places[index] + length
                best[end, 1], best[start, 2] = max(best[end, 1], verdict), max(best[start, 2], verdict)
                for gap in range(start + 1, end):
                    best[gap, 0] = max(best[gap, 0], verdict)
    return best


@kernel
def rival_evidence(
    chosen: NDArray[np.int64],
    patterns: Patterns,
    words: NDArray[np.int32],
    verdicts: Rows,
    claimed: NDArray[np.uint8],
    lattice: Lattice,
) -> Rows:
    (lengths, supports, bounds, places), (longest, links) = patterns, lattice
    singles = len(links) - len(lengths)
    rows = np.zeros((len(chosen), _TERM_AND_WORD + 1), np.float32)
    # For each way to cut the candidate in two, the verdict on each part, and whether it is a dictionary word.
    halves, known = np.empty((2, MAX_ITEMS), np.float32), np.empty((2, MAX_ITEMS), np.bool_)
    for row, pattern in enumerate(chosen):
        length, first, stop = lengths[pattern], bounds[pattern], bounds[pattern + 1]
        sample = range(first, stop, (stop - first + _SAMPLE - 1) // _SAMPLE)
        for index in sample:
            for side in range(2):
                gap = places[index] + side * length
                rows[row, side * _SIDE + _OVERLAPPED] += claimed[gap, 0] / (255 * len(sample))
                rows[row, side * _SIDE + _TOUCHED] += claimed[gap, 1 + side] / (255 * len(sample))
        halves[:], known[:] = 0, False
        for skipped in range(length - 1):
            unit, side = longest[places[first] + skipped], min(skipped, 1)
            while unit != BREAK:
                size, part = links[unit, 0], unit - singles
                if part >= 0 and (skipped + size == length if side else size < length):
                    cut, at = skipped if side else size, side * _SIDE
                    halves[side, cut], known[side, cut] = verdicts[part, 0], words[part] > 0
                    if verdicts[part, 0] > rows[row, at + _BEST_PART]:
                        rows[row, at + _BEST_PART] = verdicts[part, 0]
                        rows[row, at + _PART_IS_NAME] = verdicts[part, 0] * verdicts[part, 1]
                        rows[row, at + _PART_SHARE] = verdicts[part, 0] * np.log(supports[part] / supports[pattern])
                unit = links[unit, 1]
        for cut in range(2, length - 1):
            rows[row, _TWO_TERMS] = max(rows[row, _TWO_TERMS], min(halves[0, cut], halves[1, cut]))
            with_word = max(halves[0, cut] * known[1, cut], halves[1, cut] * known[0, cut])
            rows[row, _TERM_AND_WORD] = max(rows[row, _TERM_AND_WORD], with_word)
    return rows
