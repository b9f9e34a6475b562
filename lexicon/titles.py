"""Where a shop's title starts, after a promotion such as 今日必买： or 【现货】."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.lexicon.folding import Batch

LONGEST_PROMOTION = 40

_SPACE, _COLON, _OPENS, _CLOSES, _ZERO, _NINE = map(ord, " :【】09")


def promotion_sizes(texts: Sequence[str]) -> list[int]:
    """How many characters of each text come before its title."""
    batch = Batch.of([text[: LONGEST_PROMOTION + 1] for text in texts])
    return list((title_starts(batch) - batch.starts[:-1]).tolist())


def title_starts(batch: Batch) -> NDArray[np.int64]:
    return _title_starts(*batch)


@kernel
def title_start(codes: NDArray[np.uint32], start: int, stop: int) -> int:
    """In folded text. A colon after a blank, as in 保温杯 颜色：白, ends no promotion, and nor does that of 16:9."""
    opening = start
    for at in range(start, min(start + LONGEST_PROMOTION, stop - 1)):
        if codes[at] <= _SPACE and at > opening and codes[opening] != _OPENS:
            break
        is_ratio = at > start and _ZERO <= codes[at - 1] <= _NINE and _ZERO <= codes[at + 1] <= _NINE
        is_end = codes[at] == _CLOSES if codes[opening] == _OPENS else codes[at] == _COLON and not is_ratio
        if is_end or (codes[at] <= _SPACE and at == opening):
            opening = at + 1
    return opening


@kernel
def _title_starts(codes: NDArray[np.uint32], starts: NDArray[np.int64]) -> NDArray[np.int64]:
    openings = np.empty(len(starts) - 1, np.int64)
    for text in range(len(openings)):
        openings[text] = title_start(codes, starts[text], starts[text + 1] - 1)
    return openings
