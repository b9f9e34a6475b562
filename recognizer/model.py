"""A trained recognizer and its file."""

from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.cache import Arrays, cached_arrays
from shengci.core.errors import ShengciError
from shengci.core.kernels import kernel
from shengci.core.mlp import MLP
from shengci.core.model_files import checksum_of, read_model, read_shipped_model, write_model
from shengci.lexicon.prefixes import PrefixTable
from shengci.recognizer.chain import FIRST, LAST, MIDDLE, WHOLE, Chain, Spans, as_spans, spans_of, state_of
from shengci.recognizer.columns import Description
from shengci.recognizer.entities import GENERAL_TYPES, SHIPPED_MODELS
from shengci.recognizer.features import Keys, Weights, feature_keys, parse_templates
from shengci.recognizer.gazetteer import Gazetteer
from shengci.recognizer.roles import Roles
from shengci.recognizer.term_features import add_term_weights, term_features
from shengci.recognizer.unigram import Unigram

SHIPPED = Path(__file__).with_name("models")
NO_KIND = -1
CUE_STEPS = 24
"""To a nat, in a model's file."""

_KIND, _FORMAT = "recognizer", 1
_OUTSIDE_PENALTY = 4.0
"""In nats a character. Whichever type fits the context, a typed term is seldom outside any entity."""


class Bias(NamedTuple):
    """How the terms and names in a batch bear on a model."""

    pulled: Spans
    nats: NDArray[np.float32]
    """How hard each character of each is pulled towards its kind, or with NO_KIND towards staying whole."""
    hinted: Spans = as_spans([])
    hints: NDArray[np.float32] = np.zeros(0, np.float32)
    """The nats that each gains as an entity of its kind with just these edges."""
    learned: Spans = as_spans([])
    """The model's `term_weights` decide on these."""


class Model:
    """`arrays` is all that the file holds. docs/storage.md lists them."""

    def __init__(self, arrays: Arrays, name: str = "", weights: Weights | None = None) -> None:
        self.arrays, self.name = arrays, name
        self.types: list[str] = arrays["types"].tolist()
        self._templates = parse_templates(arrays["templates"].tolist())
        self.weights = weights or Weights.of(arrays["keys"], arrays["rows"])
        self.chain = Chain.of(arrays["transitions"])
        self.trust_in_votes = float(arrays["trust_in_votes"])
        self.term_weights = arrays.get("term_weights")
        self.is_general = tuple(self.types) == GENERAL_TYPES
        self.nat = float(arrays["unit"])
        self.roles = Roles(arrays) if "roles.keys" in arrays else None
        self.gazetteer = Gazetteer(self.table("names"), self.table("words"), arrays["clusters"])

    def table(self, name: str) -> PrefixTable:
        return PrefixTable(self.arrays[f"{name}.hashes"], self.arrays[f"{name}.values"])

    @cached_property
    def unigram(self) -> Unigram | None:
        """Only a model of organisations has one."""
        return Unigram(self.table("counted"), self.arrays["counts"]) if "counts" in self.arrays else None

    @cached_property
    def cue_logits(self) -> NDArray[np.float32]:
        """Only the general model has these and a `judge`. See usage/."""
        return np.divide(self.arrays["usage.cues"], CUE_STEPS, dtype=np.float32)

    @cached_property
    def judge(self) -> MLP:
        return MLP(self.arrays["usage.limits"], (self.arrays["usage.hidden"], self.arrays["usage.output"]))

    def save(self, path: Path) -> None:
        write_model(path, _KIND, _FORMAT, self.arrays)

    def keys(self, description: Description) -> Keys:
        self.gazetteer.fill(description)
        return feature_keys(description.columns, self._templates)

    def emissions(self, description: Description) -> NDArray[np.float32]:
        return self.weights.emissions(self.keys(description))

    def decode(self, description: Description, bias: Bias) -> Spans:
        emissions = self.biased_emissions(self.keys(description), bias)
        return spans_of(self.chain.decode(emissions, description.codes), len(self.types))

    def biased_emissions(self, keys: Keys, bias: Bias) -> NDArray[np.float32]:
        emissions = self.weights.emissions(keys)
        if len(bias.learned) and self.term_weights is not None:
            add_term_weights(emissions, term_features(bias.learned), self.term_weights)
        if len(bias.pulled):
            _add_pulls(emissions, bias.pulled, bias.nats, self.nat)
        if len(bias.hinted):
            _add_hints(emissions, bias.hinted, bias.hints * np.float32(self.nat))
        return emissions


def table_arrays(name: str, table: PrefixTable) -> Arrays:
    return {f"{name}.hashes": table.hashes, f"{name}.values": table.values}


def load_model(name: str | Path) -> Model:
    path = SHIPPED / f"{name}.npz" if name in SHIPPED_MODELS else Path(name)
    if not path.exists():
        raise ShengciError(
            f"There is no model {str(name)!r}. Name {', '.join(SHIPPED_MODELS)}, or a file of your own.", code="model"
        )
    return _load(path, path.stat().st_mtime_ns)


@cache
def _load(path: Path, _modified: int) -> Model:
    if path.parent == SHIPPED:
        arrays = read_shipped_model(path, _KIND, _FORMAT)
        return Model(arrays, path.stem, _cached_weights(path, arrays))
    try:
        return Model(read_model(path, _KIND, _FORMAT), path.stem)
    except KeyError as error:
        raise ShengciError(f"{path} is damaged: it lacks {error}. Train it again.", code="model") from error


def _cached_weights(path: Path, arrays: Arrays) -> Weights:
    """Laying them out would take each process 25 ms and a second copy of the rows."""

    def lay_out() -> Arrays:
        weights = Weights.of(arrays["keys"], arrays["rows"])
        return {"slots": weights.slots, "rows": weights.rows}

    stored = cached_arrays(f"{path.stem}_weights", f"1-{checksum_of(path)}", lay_out)
    return Weights(stored["slots"], stored["rows"], arrays["rows"].shape[1])


@kernel
def _add_pulls(emissions: NDArray[np.float32], terms: Spans, nats: NDArray[np.float32], nat: float) -> None:
    kinds = emissions.shape[1] // 4
    for term in range(len(terms)):
        start, end, kind, bonus = terms[term, 0], terms[term, 1], terms[term, 2], nats[term] * nat
        if kind == NO_KIND:
            for position in range(start, end):
                for other in range(kinds):
                    emissions[position, state_of(other, FIRST)] -= bonus * (position > start)
                    emissions[position, state_of(other, LAST)] -= bonus * (position < end - 1)
                    emissions[position, state_of(other, WHOLE)] -= bonus * (end - start > 1)
            continue
        for position in range(start, end):
            emissions[position, 0] -= _OUTSIDE_PENALTY * nat
        if end - start == 1:
            emissions[start, state_of(kind, WHOLE)] += bonus
        else:
            # A term may also be part of a longer entity of its kind, as 北大 is of 北大附中.
            emissions[start, state_of(kind, FIRST)] += bonus
            emissions[end - 1, state_of(kind, LAST)] += bonus
            for position in range(start, end):
                emissions[position, state_of(kind, MIDDLE)] += bonus if start < position < end - 1 else bonus / 2


@kernel
def _add_hints(emissions: NDArray[np.float32], terms: Spans, bonuses: NDArray[np.float32]) -> None:
    """The bonus is given where the term starts, and taken back from an entity that ends anywhere but with it."""
    for term in range(len(terms)):
        start, end, kind, bonus = terms[term, 0], terms[term, 1], terms[term, 2], bonuses[term]
        emissions[start, state_of(kind, FIRST if end - start > 1 else WHOLE)] += bonus
        for position in range(start + 1, end):
            emissions[position, state_of(kind, LAST if position < end - 1 else MIDDLE)] -= bonus
