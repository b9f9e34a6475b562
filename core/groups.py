"""Arrays whose entries fall into groups."""

import numpy as np
from numpy.typing import NDArray


def ranks_within(groups: NDArray[np.int64], order: NDArray[np.int64] | None = None) -> NDArray[np.int64]:
    """Each entry's place among those of its group, from 0: as they stand, or as `order` sorts them."""
    order = np.argsort(groups, kind="stable") if order is None else order[np.argsort(groups[order], kind="stable")]
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks
