"""The lexicon's features: for each character in or beside a term or name, its type, its length and the place in it."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.lexicon.names import CERTAINTIES
from shengci.recognizer.chain import Spans
from shengci.recognizer.columns import place_in

_BEFORE, _AFTER, _PLACES = 4, 5, 6
_LENGTHS = 4

Numbers = TypeVar("Numbers", int, NDArray[np.int64])


def feature_count(types: int) -> int:
    """A term has one of the model's types, or none. A remembered name has one of them, and a certainty."""
    return (1 + types + types * CERTAINTIES) * _LENGTHS * _PLACES


def rows_of_kind(kind: int) -> slice:
    """The features of the terms of one type."""
    return slice((kind + 1) * _LENGTHS * _PLACES, (kind + 2) * _LENGTHS * _PLACES)


def kind_of_name(kind: Numbers, certainty: Numbers, types: int) -> Numbers:
    """What stands for a remembered name among the kinds of terms."""
    return types + kind * CERTAINTIES + certainty


@kernel
def term_features(terms: Spans) -> NDArray[np.int64]:
    """Rows of (position, feature). The position before the first is -1: the last line feed."""
    count = 0
    for term in range(len(terms)):
        count += terms[term, 1] - terms[term, 0] + 2
    features, count = np.empty((count, 2), np.int64), 0
    for term in range(len(terms)):
        start, end = terms[term, 0], terms[term, 1]
        first = ((terms[term, 2] + 1) * _LENGTHS + min(max(end - start - 2, 0), _LENGTHS - 1)) * _PLACES
        for position in range(start - 1, end + 1):
            place = _BEFORE if position < start else _AFTER if position == end else place_in(position, start, end)
            features[count, 0], features[count, 1] = position, first + place
            count += 1
    return features


@kernel
def add_term_weights(emissions: NDArray[np.float32], features: NDArray[np.int64], weights: NDArray[np.float32]) -> None:
    for row in range(len(features)):
        for state in range(emissions.shape[1]):
            emissions[features[row, 0], state] += weights[features[row, 1], state]
