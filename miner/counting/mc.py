"""MC, the maximum combination algorithm: count every run of up to five adjacent items."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from shengci.miner.counting.items import Items
from shengci.miner.counting.patterns import Patterns, Support, split
from shengci.miner.parallel import in_shares

MC_ITEMS = 5


def frequent_items(items: Items, support: Support) -> Patterns:
    places = np.arange(len(items.ids), dtype=np.int32)
    everywhere = Patterns(np.zeros(1, np.int32), np.zeros(1, np.int64), np.array([0, len(places)]), places)
    return _extended(everywhere, 0, items, support, 0, 1)


def combinations(items: Items, support: Support, threads: int | None = None) -> Iterator[Patterns]:
    """The frequent runs of one item, of two, and so on to five. Only a frequent run is worth extending."""
    yield (level := frequent_items(items, support))
    for length in range(1, MC_ITEMS):
        level = Patterns.joined(in_shares(partial(_extended, level, length, items, support), level.bounds, threads))
        yield level


def _extended(level: Patterns, length: int, items: Items, support: Support, first: int, stop: int) -> Patterns:
    bounds = level.bounds[first : stop + 1]
    following = items.ids[length:][level.places[bounds[0] : bounds[-1]]]
    _, supports, bounds, places = split(bounds, level.places, following, items.texts, len(items.kinds), support)
    return Patterns(np.full(len(supports), length + 1, np.int32), supports, bounds, places)
