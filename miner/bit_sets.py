"""Sets of up to 64 things, each held in one number."""

import numpy as np

from shengci.core.kernels import inlined


@inlined
def popcount(value: np.uint64) -> int:
    """How many of its bits are set. The compiler turns this loop into one instruction."""
    count = 0
    while value:
        value &= value - np.uint64(1)
        count += 1
    return count
