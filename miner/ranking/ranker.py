"""The trained parts of `ranked`, their file, and the scoring of a window with them."""

from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from shengci.core.cache import Arrays
from shengci.core.mlp import MLP, Rows
from shengci.core.model_files import read_model, read_shipped_model, write_model
from shengci.miner.counting.patterns import Support
from shengci.miner.ranking.features import CARRIED, WindowFeatures, annotated_window
from shengci.miner.ranking.network import Network
from shengci.miner.ranking.outputs import Output
from shengci.miner.texts import Texts
from shengci.miner.tuning.model import Tuning

SHIPPED = Path(__file__).with_name("ranker.npz")

_KIND, _FORMAT = "ranker", 3

_NETWORKS = ("gaps", "forms", "spans")
# The names under which the file stores each MLP.
_STORED_MLPS = {"prefilter": "sieve", "scorer": "first", "rescorer": "second", "typer": "typer"}

PREFILTER_LOGIT = -4.25
RESCORING_LOGIT = -3.75


class Ranker(NamedTuple):
    gaps: Network
    forms: Network
    spans: Network
    prefilter: MLP
    scorer: MLP
    rescorer: MLP
    """Its inputs are the scorer's outputs for a candidate and for those that overlap it, and the span network's."""
    typer: MLP
    """From the same inputs, the share of a term's uses that are of each of TYPES."""
    tuning: Tuning = Tuning()
    """From `shengci train ranker FILES`. It acts on the terms once they are typed."""

    def save(self, path: Path) -> None:
        arrays: dict[str, NDArray[Any]] = {"tuning": np.frombuffer(msgspec.msgpack.encode(self.tuning), np.uint8)}
        for name in _NETWORKS:
            arrays |= {f"{name}.{field}": array for field, array in getattr(self, name)._asdict().items()}
        for name, stored in _STORED_MLPS.items():
            mlp = getattr(self, name)
            arrays |= {f"{stored}.{index}": array for index, array in enumerate([mlp.limits, *mlp.layers])}
        write_model(path, _KIND, _FORMAT, arrays)

    @classmethod
    def load(cls, path: Path) -> "Ranker":
        arrays = (read_shipped_model if path == SHIPPED else read_model)(path, _KIND, _FORMAT)
        if "typer.0" not in arrays:
            arrays = _from_format_1(arrays)

        def arrays_of(stored: str) -> list[NDArray[Any]]:
            return [array for key, array in arrays.items() if key.startswith(f"{stored}.")]

        gaps, forms, spans = (Network(*arrays_of(name)) for name in _NETWORKS)
        stored = map(arrays_of, _STORED_MLPS.values())
        prefilter, scorer, rescorer, typer = (MLP(limits, tuple(layers)) for limits, *layers in stored)
        ranker = cls(gaps, forms, spans, prefilter, scorer, rescorer, typer)
        if "tuning" in arrays:
            return ranker._replace(tuning=msgspec.msgpack.decode(arrays["tuning"].tobytes(), type=Tuning))
        return ranker


def _from_format_1(arrays: Arrays) -> Arrays:
    """Format 1 has no span network and no typer, so it takes the shipped ones.

    Its rescorer read only the overlaps. The later inputs get weights of 0, so every score stays the same.
    """
    shipped = read_shipped_model(SHIPPED, _KIND, _FORMAT)
    limits, layer = arrays["second.0"], arrays["second.1"]
    added = shipped["second.0"].shape[1] - limits.shape[1]
    borrowed = {key: array for key, array in shipped.items() if key.startswith(("spans.", "typer."))}
    wider_layer = np.vstack([layer[:-1], np.zeros((added, layer.shape[1]), np.float32), layer[-1:]])
    return arrays | borrowed | {"second.0": np.pad(limits, ((0, 0), (0, added))), "second.1": wider_layer}


@cache
def load_ranker(path: Path | None) -> Ranker:
    return Ranker.load(path or SHIPPED)


def passes_prefilter(prefilter: MLP, rows: Rows, *_: object) -> NDArray[np.bool_]:
    return prefilter.logits(rows)[:, Output.IS_TERM] > PREFILTER_LOGIT


def window_features(texts: Texts, support: Support, ranker: Ranker, threads: int | None = None) -> WindowFeatures:
    window = annotated_window(texts, support, ranker.gaps, threads)
    return WindowFeatures(window, partial(passes_prefilter, ranker.prefilter), ranker.forms)


class Shortlist(NamedTuple):
    """The candidates that are worth rescoring."""

    numbers: NDArray[np.int64]
    overlaps: Rows
    carried: Rows
    shares: Rows
    all_logits: Rows
    """The scorer's, for every candidate of the window. A known word has minus infinity."""

    def rows(self, chosen: NDArray[np.int64] | slice) -> Rows:
        """The rescorer's inputs for some of them."""
        shares = self.shares[chosen]
        return np.hstack([self.overlaps[chosen], self.carried[chosen], shares, np.log(shares + np.float32(0.01))])


def score_candidates(features: WindowFeatures, scorer: MLP, spans: Network) -> Shortlist:
    """Score every unknown candidate on its own features, and look more closely at the likelier ones."""

    def score(rows: Rows) -> tuple[Rows, NDArray[np.bool_], Rows]:
        logits = scorer.logits(rows)
        likely = logits[:, Output.IS_TERM] > RESCORING_LOGIT
        return logits, likely, rows[likely][:, CARRIED]

    own, likely, carried = map(np.concatenate, zip(*features.map_scorer_rows(score, features.unknown), strict=True))
    logits = np.full((len(features.patterns.lengths), len(Output)), -np.inf, np.float32)
    logits[features.unknown], numbers = own, features.unknown[likely]
    del own
    return Shortlist(
        numbers, features.overlap_rows(numbers, logits), carried, features.span_rows(numbers, spans), logits
    )
