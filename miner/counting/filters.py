"""The paper's two filters, which MC and FPC share."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from shengci.miner.counting.items import JOINER, Items
from shengci.miner.counting.patterns import Patterns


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
        rivals = np.maximum(pair_supports[level.places - 1], pair_supports[level.places + (length - 1)])
        unambiguous = np.maximum.reduceat(rivals, level.bounds[:-1]) <= level.supports
        survivors = np.flatnonzero(unambiguous & has_whole_ends(level, items) & (length > 1))
        kept.append(level.take(survivors))
        steps.append((survivors, level.supports, shorter[firsts], shorter[firsts + 1]))
        shorter[level.places] = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)

    # The highest support of a surviving combination around each pattern, handed down from longer to shorter.
    around = np.zeros(len(steps[-1][1]), np.int64)
    for index in reversed(range(1, len(steps))):
        survivors, supports, prefixes, suffixes = steps[index]
        kept[index] = kept[index].take(np.flatnonzero(around[survivors] < supports[survivors]))
        around[survivors] = supports[survivors]
        around, handed = np.zeros(len(steps[index - 1][1]), np.int64), around
        np.maximum.at(around, prefixes, handed)
        np.maximum.at(around, suffixes, handed)
    return Patterns.joined(kept)
