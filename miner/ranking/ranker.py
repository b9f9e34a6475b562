"""The trained parts of `ranked`, their file, and the scoring of a window with them."""

from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.model_files import read_model, write_model
from shengci.miner.counting.patterns import Support
from shengci.miner.ranking.features import CandidateFeatures, WindowFeatures, annotated_window, is_set_phrase
from shengci.miner.ranking.mlp import MLP, Output, Rows
from shengci.miner.ranking.network import Network
from shengci.miner.texts import Texts

SHIPPED = Path(__file__).with_name("ranker.npz")

_KIND, _FORMAT = "ranker", 1

_NETWORKS = ("gaps", "forms")
# The names under which format 1 stores each MLP.
_STORED_MLPS = {"prefilter": "sieve", "scorer": "first", "rescorer": "second"}

PREFILTER_LOGIT = -5.5
RESCORING_LOGIT = -4.0
SET_PHRASE_LOGIT = 1.5


class Ranker(NamedTuple):
    gaps: Network
    forms: Network
    prefilter: MLP
    scorer: MLP
    rescorer: MLP
    """Its inputs are the scorer's outputs for a candidate and for those that overlap it."""

    def save(self, path: Path) -> None:
        arrays: dict[str, NDArray[Any]] = {}
        for name in _NETWORKS:
            arrays |= {f"{name}.{field}": array for field, array in getattr(self, name)._asdict().items()}
        for name, stored in _STORED_MLPS.items():
            limits, layers = getattr(self, name)
            arrays |= {f"{stored}.{index}": array for index, array in enumerate([limits, *layers])}
        write_model(path, _KIND, _FORMAT, arrays)

    @classmethod
    def load(cls, path: Path) -> "Ranker":
        arrays = read_model(path, _KIND, _FORMAT)

        def arrays_of(stored: str) -> list[NDArray[Any]]:
            return [array for key, array in arrays.items() if key.startswith(f"{stored}.")]

        gaps, forms = (Network(*arrays_of(name)) for name in _NETWORKS)
        mlps = (MLP(limits, tuple(layers)) for limits, *layers in map(arrays_of, _STORED_MLPS.values()))
        return cls(gaps, forms, *mlps)


@cache
def load_ranker(path: Path | None) -> Ranker:
    return Ranker.load(path or SHIPPED)


def passes_prefilter(prefilter: MLP, rows: Rows, *_: object) -> NDArray[np.bool_]:
    return prefilter.logits(rows)[:, Output.IS_TERM] > PREFILTER_LOGIT


def window_features(texts: Texts, support: Support, ranker: Ranker, threads: int | None = None) -> WindowFeatures:
    window = annotated_window(texts, support, ranker.gaps, threads)
    return WindowFeatures(window, partial(passes_prefilter, ranker.prefilter), ranker.forms)


def score_candidates(features: CandidateFeatures, scorer: MLP) -> NDArray[np.int64]:
    """Score every unknown candidate on its own features, and return those worth rescoring."""
    chunks = features.map_scorer_rows(lambda rows: (scorer.logits(rows), is_set_phrase(rows)), features.unknown)
    logits, set_phrases = map(np.concatenate, zip(*chunks, strict=True))
    logits[set_phrases] = np.maximum(logits[set_phrases], SET_PHRASE_LOGIT)
    features.set_logits(logits)
    return np.asarray(features.unknown[(logits[:, Output.IS_TERM] > RESCORING_LOGIT) & ~set_phrases])
