"""The trained part of the corrector. docs/model-cards.md says what it learnt from."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import inlined
from shengci.core.model_files import read_shipped_model, write_model

SHIPPED = Path(__file__).with_name("speller.npz")
FIRST_HAN, AFTER_HAN = 0x4E00, 0xA000
COST_STEPS = 8

_KIND, _FORMAT = "speller", 1


class SpellingModel(NamedTuple):
    bounds: NDArray[np.int32]
    """The rows of `meant` and `costs` for each typed character, from FIRST_HAN on. The likeliest come first."""
    meant: NDArray[np.uint16]
    costs: NDArray[np.uint8]
    """-log P(typed | meant), in COST_STEPS to a nat."""
    usage: NDArray[np.uint8]
    """By its hash, about how many bits the count of a gram has in general text."""
    limits: NDArray[np.float32]
    hidden: NDArray[np.float32]
    output: NDArray[np.float32]
    """An `MLP` from an edit's features to the logit of its being right."""

    def save(self, path: Path) -> None:
        write_model(path, _KIND, _FORMAT, self._asdict())


@cache
def shipped_model() -> SpellingModel:
    return SpellingModel(**read_shipped_model(SHIPPED, _KIND, _FORMAT))


@inlined
def slips_of(bounds: NDArray[np.int32], typed: np.uint64) -> tuple[int, int]:
    """The rows of what a token may have been typed for."""
    if not FIRST_HAN <= typed < AFTER_HAN:
        return 0, 0
    return int(bounds[int(typed) - FIRST_HAN]) + 0, int(bounds[int(typed) - FIRST_HAN + 1]) + 0


@inlined
def usage_of(usage: NDArray[np.uint8], gram: np.uint64) -> np.uint8:
    return usage[gram & np.uint64(len(usage) - 1)]  # type: ignore[no-any-return]
