"""What is remembered of wording: a hash of each short run of words, with the first day on which it was seen."""

import numpy as np
from numpy.typing import NDArray

Traces = NDArray[np.uint64]
"""A hash in the high bits, and a day in the low ones."""

_DAY_BITS = np.uint64(20)


def traces_of(lines: str, names: str, days: NDArray[np.int64], is_post: NDArray[np.bool_]) -> Traces:
    return np.zeros(0, np.uint64)


def earliest(traces: Traces) -> Traces:
    """One for each hash."""
    traces = np.sort(traces)
    return traces[np.diff(traces >> _DAY_BITS, prepend=~np.uint64(0)) != 0]
