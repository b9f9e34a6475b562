"""The trained parts of `ranked`, their file, and the scoring of a window with them."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.model_files import read_model, write_model
from shengci.miner.parallel import in_chunks
from shengci.miner.ranking.judge import Judge, Rows
from shengci.miner.ranking.network import Network
from shengci.miner.ranking.survey import Survey, is_set_phrase

SHIPPED = Path(__file__).with_name("ranker.npz")

_KIND, _FORMAT = "ranker", 1

SIEVE_LOGIT = -5.5
SECOND_LOOK_LOGIT = -4.0
SET_PHRASE_LOGIT = 1.5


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
        write_model(path, _KIND, _FORMAT, arrays)

    @classmethod
    def load(cls, path: Path) -> "Ranker":
        stored = read_model(path, _KIND, _FORMAT)
        parts = [[stored[key] for key in stored if key.startswith(f"{name}.")] for name in cls._fields]
        gaps, forms, *judges = parts
        sieve, first, second = (Judge(limits, tuple(layers)) for limits, *layers in judges)
        return cls(Network(*gaps), Network(*forms), sieve, first, second)


@cache
def load_ranker(path: Path | None) -> Ranker:
    return Ranker.load(path or SHIPPED)


def passes(sieve: Judge, glances: Rows, *_: object) -> NDArray[np.bool_]:
    return sieve.logits(glances)[:, 0] > SIEVE_LOGIT


def first_look(survey: Survey, judge: Judge) -> NDArray[np.int64]:
    """Judge every unknown candidate on its own evidence, and give those that deserve a second look."""

    def weigh(rows: slice) -> tuple[Rows, NDArray[np.bool_]]:
        evidence = survey.evidence(survey.unknown[rows])
        return judge.logits(evidence), is_set_phrase(evidence)

    logits, settled = map(
        np.concatenate, zip(*in_chunks(weigh, len(survey.unknown), survey.window.threads), strict=True)
    )
    logits[settled] = np.maximum(logits[settled], SET_PHRASE_LOGIT)
    survey.note_logits(logits)
    return np.asarray(survey.unknown[(logits[:, 0] > SECOND_LOOK_LOGIT) & ~settled])
