"""What corrections say of a string: which type it has in them, and how often.

A reading is one number. Up to UNLABELLED, it counts the uses of a string that the models tagged and people never did.
"""

from collections.abc import Iterator
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from shengci.lexicon.folding import string_of
from shengci.lexicon.occurrences import find_all, table_of
from shengci.lexicon.prefixes import PrefixTable
from shengci.recognizer.chain import Spans

UNLABELLED = 3

_SHARES = np.array([0.1, 0.3, 0.5, 0.7, 0.85])
_LEAST_TRUSTED_BUCKET = 3

Numbers = TypeVar("Numbers", int, NDArray[np.int64])


def trusted_readings(types: int) -> Iterator[tuple[int, int]]:
    """Those of the strings that are mostly labelled, each with the number of its type."""
    for kind in range(types):
        yield from ((_reading(kind, bucket), kind) for bucket in range(_LEAST_TRUSTED_BUCKET, len(_SHARES) + 1))


class NameUses:
    """Every use, in some texts, of the strings that people labelled there or that the models found."""

    def __init__(
        self,
        codes: NDArray[np.uint32],
        starts: NDArray[np.int64],
        labels: Spans,
        found: Spans,
        is_complete: NDArray[np.bool_],
    ) -> None:
        """Kinds are the columns of `is_complete`, which has a row for each text."""
        text, spans = string_of(codes), [*labels.tolist(), *found.tolist()]
        # A label's type comes last, and so outranks that which the models gave.
        kinds = {text[start:end]: kind for start, end, kind in reversed(spans) if end - start > 1}
        self._names, self._types = sorted(kinds), is_complete.shape[1]
        self._uses = find_all(table_of({name: number for number, name in enumerate(self._names, 1)}), codes)
        self._numbers, self._owners = self._uses[:, 2] - 1, np.searchsorted(starts, self._uses[:, 0], "right") - 1
        labelled, tagged = (
            {(start, end): kind + 1 for start, end, kind in labels.tolist()},
            {(start, end) for start, end, _ in spans},
        )
        places = list(map(tuple, self._uses[:, :2].tolist()))
        self._columns = np.array([labelled.get(place, 0) for place in places], np.int64)
        self._is_tagged = np.array([place in tagged for place in places], np.bool_)
        # That a use has no label says nothing in a text that was corrected for other types.
        kind_of_name = np.array([kinds[name] for name in self._names], np.int64)
        self._counts = (self._columns > 0) | is_complete[self._owners, kind_of_name[self._numbers]]

    def of(self, is_chosen: NDArray[np.bool_]) -> tuple[PrefixTable, Spans]:
        """The readings by the chosen texts; and each use, read by the other chosen texts, as a new text's will be."""
        counted, width = self._counts & is_chosen[self._owners], self._types + 2
        _, groups = np.unique(self._owners * len(self._names) + self._numbers, return_inverse=True)
        whole, own = np.zeros((len(self._names), width), np.int32), np.zeros((len(groups), width), np.int32)
        for counts, rows in (whole, self._numbers), (own, groups):
            np.add.at(counts, (rows[counted], self._columns[counted]), 1)
            np.add.at(counts[:, -1], rows[counted & self._is_tagged], 1)
        readings = zip(self._names, _readings(whole).tolist(), strict=True)
        uses = np.column_stack([self._uses[:, :2], _readings(whole[self._numbers] - own[groups])])
        return table_of({name: reading for name, reading in readings if reading}), np.ascontiguousarray(uses)


def _readings(counts: NDArray[np.int32]) -> NDArray[np.int64]:
    """From rows that count a string's uses with no label, those with each type, and those that anyone tagged."""
    uses, by_type = counts[:, :-1].sum(axis=1), counts[:, 1:-1]
    labelled = by_type.max(axis=1)
    typed = _reading(by_type.argmax(axis=1), np.searchsorted(_SHARES, (labelled + 0.1) / (uses + 1)))
    return np.asarray(np.where(labelled > 0, typed, np.minimum(uses, UNLABELLED) * (counts[:, -1] > 0)), np.int64)


def _reading(kind: Numbers, bucket: Numbers) -> Numbers:
    return UNLABELLED + 1 + kind * (len(_SHARES) + 1) + bucket
