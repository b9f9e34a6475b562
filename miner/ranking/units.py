"""Items and candidates as units, each linked to the next shorter unit that it starts or ends with.

The units that start at one place are all prefixes of the longest of them. So that one number for each place tells where
every candidate occurs, and their lists of places need not be held until they are scored.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.core.lanes import prefetch
from shengci.miner.counting.patterns import bounds_of, gathered

_AHEAD = 16


class Link(IntEnum):
    """The columns of `Units.links`."""

    LENGTH = 0
    PREFIX = 1  # The next shorter unit that is a prefix of this one, or BREAK.


class Units(NamedTuple):
    """They are numbered as items, then as candidates."""

    links: NDArray[np.int32]
    suffixes: NDArray[np.int32]
    """The next shorter unit that is a suffix of each, or BREAK."""


def link_units(
    shorter: NDArray[np.int32],
    parents: Sequence[NDArray[np.int32]],
    chosen: Sequence[NDArray[np.int32]],
    numbers: Sequence[NDArray[np.int32]],
) -> None:
    """Write into `shorter` the nearest unit among each candidate's ancestors.

    The others have an array for each length from 2. `parents` says where each frequent run's prefix (or its suffix) is
    among the runs one item shorter. The `chosen` runs are the candidates, which are the units of those `numbers`.
    `parents` is overwritten with each run's own number if it is a unit, and else with its nearest ancestor's.
    """
    for index, nearest in enumerate(parents):
        # The parent of a pair is an item, whose id is its number already.
        if index:
            nearest[:] = gathered(parents[index - 1], nearest)
        shorter[numbers[index]] = nearest[chosen[index]]
        nearest[chosen[index]] = numbers[index]


def places_of(
    longest: NDArray[np.int32], units: Units, sizes: NDArray[np.int32]
) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """The candidates' bounds and places. `sizes` has the number of each one's places, or 0 if they are not wanted."""
    bounds = bounds_of(sizes)
    places = np.empty(bounds[-1], np.int32)
    _list_places(places, bounds, longest, units.links)
    return bounds, places


@kernel
def _list_places(
    places: NDArray[np.int32], bounds: NDArray[np.int64], longest: NDArray[np.int32], links: NDArray[np.int32]
) -> None:
    singles = len(links) - len(bounds) + 1
    # By unit: where its next place goes, or -1; and the next shorter prefix that is wanted, or 0.
    cursors = np.zeros((len(links), 2), np.int64)
    for unit in range(singles, len(links)):
        first, stop, prefix = bounds[unit - singles], bounds[unit - singles + 1], links[unit, Link.PREFIX]
        cursors[unit, 0] = first if stop > first else -1
        cursors[unit, 1] = prefix if prefix >= singles and cursors[prefix, 0] >= 0 else cursors[prefix, 1]
    for place, unit in enumerate(longest):
        prefetch(cursors, longest[min(place + 2 * _AHEAD, len(longest) - 1)])
        near = longest[min(place + _AHEAD, len(longest) - 1)]
        prefetch(places, cursors[near, 0])
        prefetch(cursors, cursors[near, 1])
        at = unit if unit >= singles and cursors[unit, 0] >= 0 else cursors[unit, 1]
        while at:
            places[cursors[at, 0]] = place
            cursors[at, 0] += 1
            at = cursors[at, 1]
