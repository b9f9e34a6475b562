"""The paper's two filters, which MC and FPC share."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.miner.counting.items import JOINER, Items
from shengci.miner.counting.patterns import Patterns


class _Step(NamedTuple):
    """The patterns of one length, and where each less its last or first item is among those one item shorter."""

    survivors: NDArray[np.int64]
    supports: NDArray[np.int64]
    prefixes: NDArray[np.int32]
    suffixes: NDArray[np.int32]


def _has_whole_ends(patterns: Patterns, ids: NDArray[np.int32], kinds: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Whether each pattern neither starts nor ends with a joiner."""
    firsts = patterns.first_places()
    ends = kinds[ids[np.stack([firsts, firsts + patterns.lengths - 1])]]
    return np.asarray((ends != JOINER).all(axis=0))


def _is_unambiguous(patterns: Patterns, pair_supports: NDArray[np.int64]) -> NDArray[np.bool_]:
    """The ambiguity filter. `pair_supports` is the support of the pair that starts at each place."""
    lasts = patterns.places + np.repeat(patterns.lengths - 1, np.diff(patterns.bounds))
    # Whatever crosses a combination holds the pair across one of its edges, and that pair has no less support.
    crossing = np.maximum(pair_supports[patterns.places - 1], pair_supports[lasts])
    return np.asarray(np.maximum.reduceat(crossing, patterns.bounds[:-1]) <= patterns.supports)


def _maximal(steps: Sequence[_Step]) -> list[NDArray[np.bool_]]:
    """The maximum combination filter: whether each survivor has more support than any survivor that contains it."""
    kept = [np.ones(len(step.survivors), np.bool_) for step in steps]
    # The highest support of a survivor that contains each pattern, propagated from longer to shorter.
    containing = np.zeros(len(steps[-1].supports), np.int64)
    for index in reversed(range(1, len(steps))):
        survivors, supports, prefixes, suffixes = steps[index]
        kept[index] = containing[survivors] < supports[survivors]
        containing[survivors] = supports[survivors]
        containing, of_longer = np.zeros(len(steps[index - 1].supports), np.int64), containing
        np.maximum.at(containing, prefixes, of_longer)
        np.maximum.at(containing, suffixes, of_longer)
    return kept


def filtered(levels: Iterable[Patterns], items: Items) -> Patterns:
    """The combinations that pass the ambiguity filter and then the maximum combination filter."""
    pair_supports = np.zeros(len(items.ids), np.int64)
    shorter = np.zeros(len(items.ids), np.int32)
    passed, steps = [], []
    for length, level in enumerate(levels, 1):
        sizes, firsts = np.diff(level.bounds), level.first_places()
        if length == 2:
            pair_supports[level.places] = np.repeat(level.supports, sizes)
        whole = _has_whole_ends(level, items.ids, items.kinds)
        survivors = np.flatnonzero(_is_unambiguous(level, pair_supports) & whole & (length > 1))
        passed.append(level.take(survivors))
        steps.append(_Step(survivors, level.supports, shorter[firsts], shorter[firsts + 1]))
        shorter[level.places] = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    return Patterns.joined(
        [level.take(np.flatnonzero(kept)) for level, kept in zip(passed, _maximal(steps), strict=True)]
    )
