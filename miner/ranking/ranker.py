"""The trained parts of `ranked`, their file, and the scoring of a window with them."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.miner.parallel import in_chunks
from shengci.miner.ranking.judge import Judge, Rows, probability
from shengci.miner.ranking.network import Network
from shengci.miner.ranking.survey import Survey

SHIPPED = Path(__file__).with_name("ranker.npz")

SIEVE_LOGIT = -5.5
SECOND_LOOK = 0.02
"""The first verdict that earns a candidate a second."""


class Ranker(NamedTuple):
    gaps: Network
    forms: Network
    sieve: Judge
    first: Judge
    second: Judge
    """It also knows the first judge's verdicts on a candidate's rivals."""

    def save(self, path: Path) -> None:
        arrays = {
            f"{name}.{field}": getattr(getattr(self, name), field)
            for name in ("gaps", "forms")
            for field in Network._fields
        }
        for name in ("sieve", "first", "second"):
            judge = getattr(self, name)
            arrays |= {f"{name}.{index}": part for index, part in enumerate([judge.limits, *judge.layers])}
        np.savez_compressed(path, allow_pickle=False, **arrays)

    @classmethod
    def load(cls, path: Path) -> "Ranker":
        with np.load(path) as stored:
            parts = [[stored[key] for key in stored if key.startswith(f"{name}.")] for name in cls._fields]
        gaps, forms, *judges = parts
        sieve, first, second = (Judge(limits, tuple(layers)) for limits, *layers in judges)
        return cls(Network(*gaps), Network(*forms), sieve, first, second)


@cache
def shipped_ranker() -> Ranker:
    return Ranker.load(SHIPPED)


def passes(sieve: Judge, glances: Rows, *_: object) -> NDArray[np.bool_]:
    return sieve.logits(glances)[:, 0] > SIEVE_LOGIT


def first_verdicts(survey: Survey, judge: Judge) -> Rows:
    """For each unknown candidate, the probabilities that it is a whole term and that, if so, it names something."""

    def weigh(rows: slice) -> Rows:
        return probability(judge.logits(survey.evidence(survey.unknown[rows])))

    verdicts = np.concatenate(in_chunks(weigh, len(survey.unknown), survey.window.threads))
    survey.note_verdicts(verdicts)
    return verdicts


def second_look(survey: Survey, verdicts: Rows) -> NDArray[np.int64]:
    return survey.unknown[verdicts[:, 0] >= SECOND_LOOK]
