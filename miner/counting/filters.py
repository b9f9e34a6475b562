"""The paper's two filters, which MC and FPC share."""

from collections.abc import Iterable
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


def has_whole_ends(patterns: Patterns, items: Items) -> NDArray[np.bool_]:
    """Whether each pattern neither starts nor ends with a joiner."""
    firsts = patterns.first_places()
    ends = items.kinds[items.ids[np.stack([firsts, firsts + patterns.lengths - 1])]]
    return np.asarray((ends != JOINER).all(axis=0))


def filtered(levels: Iterable[Patterns], items: Items) -> Patterns:
    """The combinations that pass the ambiguity filter and then the maximum combination filter."""
    pair_supports = np.zeros(len(items.ids), np.int64)
    shorter = np.zeros(len(items.ids), np.int32)
    kept, steps = [], []
    for length, level in enumerate(levels, 1):
        sizes, firsts = np.diff(level.bounds), level.first_places()
        if length == 2:
            pair_supports[level.places] = np.repeat(level.supports, sizes)
        # Whatever crosses a combination holds the pair across one of its edges, and that pair has no less support.
        crossing = np.maximum(pair_supports[level.places - 1], pair_supports[level.places + (length - 1)])
        unambiguous = np.maximum.reduceat(crossing, level.bounds[:-1]) <= level.supports
        survivors = np.flatnonzero(unambiguous & has_whole_ends(level, items) & (length > 1))
        kept.append(level.take(survivors))
        steps.append(_Step(survivors, level.supports, shorter[firsts], shorter[firsts + 1]))
        shorter[level.places] = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)

    # The highest support of a surviving combination that contains each pattern, propagated from longer to shorter.
    containing = np.zeros(len(steps[-1].supports), np.int64)
    for index in reversed(range(1, len(steps))):
        survivors, supports, prefixes, suffixes = steps[index]
        kept[index] = kept[index].take(np.flatnonzero(containing[survivors] < supports[survivors]))
        containing[survivors] = supports[survivors]
        containing, of_longer = np.zeros(len(steps[index - 1].supports), np.int64), containing
        np.maximum.at(containing, prefixes, of_longer)
        np.maximum.at(containing, suffixes, of_longer)
    return Patterns.joined(kept)
