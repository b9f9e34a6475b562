"""The features that corrections add to a model's own: the names in them, and what all the models found together."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.recognizer.chain import Spans
from shengci.recognizer.columns import Column, Columns, place_in
from shengci.recognizer.features import Keys, feature_keys, parse_templates

LENGTHS = 5


class AddedColumn(IntEnum):
    NOTHING = 0
    NAME = 1
    """What the corrections say of the longest of their names that covers the character."""
    NAME_STARTS = 2
    NAME_ENDS = 3
    FOUND = 4
    """The character's state in the merged output of several models."""
    PLACE = 5
    SUFFIX = 6
    TAG = 7


_COLUMNS = len(AddedColumn)
_OF_NAMES = ("name", "name place", "name name_ends-1 name_starts+1")
_OF_FOUND = ("found", "found suffix", "found tag")
_TEMPLATES = parse_templates([*_OF_NAMES, *_OF_FOUND], AddedColumn)
# Keys are seeded by their template's number, so values must differ from those in the model's first templates.
_APART = 1 << 24


def added_keys(of_model: Columns, names: Spans, found_states: NDArray[np.int32] | None) -> Keys:
    """The kind of each of `names` is any number but 0 that stands for what is known of it."""
    columns = np.zeros((_COLUMNS, of_model.shape[1]), np.uint32)
    columns[AddedColumn.PLACE] = of_model[Column.PLACE]
    _mark_names(columns, names)
    if found_states is None:
        return feature_keys(columns, _TEMPLATES[: len(_OF_NAMES)])
    columns[AddedColumn.FOUND, 1:-1] = found_states + _APART
    columns[AddedColumn.SUFFIX], columns[AddedColumn.TAG] = of_model[Column.SUFFIX], of_model[Column.TAG]
    return feature_keys(columns, _TEMPLATES)


def name_keys(kind: int) -> Keys:
    """Those of the template `name` for names of this kind, by length and then by place."""
    return _keys_of(AddedColumn.NAME, np.arange(LENGTHS * 4) + kind * LENGTHS * 4, 0).reshape(LENGTHS, 4)


def found_keys(states: int) -> Keys:
    """Those of the template `found`, by state."""
    return _keys_of(AddedColumn.FOUND, np.arange(states), len(_OF_NAMES))


def _keys_of(column: AddedColumn, values: NDArray[np.int64], template: int) -> Keys:
    columns = np.zeros((_COLUMNS, len(values) + 2), np.uint32)
    columns[column, 1:-1] = values + _APART
    return np.asarray(feature_keys(columns, _TEMPLATES)[template])


@kernel
def _mark_names(columns: Columns, names: Spans) -> None:
    longest = np.zeros(columns.shape[1], np.int64)
    for name in range(len(names)):
        start, end, kind = names[name, 0], names[name, 1], names[name, 2]
        if kind:
            value = (kind * LENGTHS + min(end - start, LENGTHS) - 1) * 4 + _APART
            columns[AddedColumn.NAME_STARTS.value, start + 1] = value
            columns[AddedColumn.NAME_ENDS.value, end] = columns[AddedColumn.NAME_ENDS.value, end] or value
            for position in range(start, end):
                if end - start >= longest[position]:
                    longest[position] = end - start
                    columns[AddedColumn.NAME.value, position + 1] = value + place_in(position, start, end)
