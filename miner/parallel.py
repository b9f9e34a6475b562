"""Kernels run side by side in threads. No result may depend on how the work is shared out."""

import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Returned = TypeVar("Returned")

# With less work than this a thread costs more than it saves.
LEAST_SHARE = 100_000
_MOST_SHARE = 500_000
_ROWS_AT_ONCE = 4096


def in_shares(
    work: Callable[[int, int], Returned], bounds: NDArray[Any], threads: int | None, most: float = _MOST_SHARE
) -> list[Returned]:
    """`work(first, stop)` for consecutive shares of some rows. Row `i` costs `bounds[i + 1] - bounds[i]`.

    A share costs about `most` or less, so that its working arrays stay small.
    """
    rows, cost = len(bounds) - 1, int(bounds[-1] - bounds[0])
    workers = min(threads or _cores(), cost // LEAST_SHARE)
    if (shares := max(workers, math.ceil(cost / most))) <= 1:
        return [work(0, rows)]
    inner = np.searchsorted(bounds, np.linspace(bounds[0], bounds[-1], shares + 1)[1:-1].astype(bounds.dtype))
    return _mapped(lambda share: work(*share), list(pairwise([0, *inner.tolist(), rows])), workers)


def chunks(rows: int, at_once: int) -> list[slice]:
    """One or more slices that cover so many rows."""
    return [slice(start, min(start + at_once, rows)) for start in range(0, max(rows, 1), at_once)]


def in_chunks(
    work: Callable[[slice], Returned], rows: int, threads: int | None, at_once: int = _ROWS_AT_ONCE
) -> list[Returned]:
    """`work` for each chunk of some costly rows, so that what it makes of them stays small. Never empty."""
    slices = chunks(rows, at_once)
    return _mapped(work, slices, min(threads or _cores(), len(slices) // 2))


def _mapped(work: Callable[[Any], Returned], pieces: Sequence[Any], workers: int) -> list[Returned]:
    if workers <= 1:
        return list(map(work, pieces))
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(work, pieces))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
