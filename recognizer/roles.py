"""Whether a name in a title is that of the goods, of what they fit, or of a part or a gift.

That depends on the whole title: 华为 is the maker in 华为手机, but not in 华为手机壳. So a second chain runs over the
entities that the first has found, with features that reach across the line.
"""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from shengci.core.cache import Arrays
from shengci.core.kernels import inlined, kernel
from shengci.lexicon.folding import HAN
from shengci.lexicon.prefixes import hash_of
from shengci.recognizer.chain import LINE_FEED, Chain, Spans
from shengci.recognizer.columns import Column, Columns, Description, distance_bucket
from shengci.recognizer.entities import COMMERCE_TYPES
from shengci.recognizer.features import Keys, Weights, feature_keys, parse_templates

ROLES = ("main", "fits", "part")
MAIN, FITS, PART = range(3)

_BRAND, _PRODUCT, _SPEC = map(COMMERCE_TYPES.index, ("brand", "product", "spec"))


class EntityColumn(IntEnum):
    """As `Column`, with a value for each entity instead of each character."""

    NOTHING = 0
    TYPE = 1
    TEXT = 2
    START = 3
    """Its first two characters."""
    ENDING = 4
    """Its last character. In a kind of goods that is the head noun: 壳 in 手机壳."""
    BEFORE = 5
    AFTER = 6
    PAIR_AFTER = 7
    FROM_START = 8
    GAP = 9
    """How far it is from the entity before it."""
    CUE = 10
    """The last two Han characters before it that are in no entity, such as 适用."""
    CUE_DISTANCE = 11
    BRACKET = 12
    BRANDS_BEFORE = 13
    SAME_TYPE = 14
    """How many of the line's entities have its type."""
    SAME_ENDING = 15
    NEXT_PRODUCT = 16
    NEXT_ENDING = 17
    LAST_PRODUCT = 18
    USUAL_PRODUCT = 19
    """The line's first kind of goods with the commonest ending."""
    USUAL_ENDING = 20


_COLUMNS = len(EntityColumn)


class Roles:
    def __init__(self, arrays: Arrays) -> None:
        self._templates = parse_templates(arrays["roles.templates"].tolist(), EntityColumn)
        self._weights = Weights.of(arrays["roles.keys"], arrays["roles.rows"])
        self._chain = Chain.of(arrays["roles.transitions"])

    def without_parts(self, description: Description, spans: Spans, fits: NDArray[np.bool_]) -> Spans:
        """Leaves out the names of parts and gifts, and sets `fits` at the start of each entity that the goods fit."""
        keys, codes, rows = entity_features(description, spans, self._templates)
        return _apply_roles(spans, self._chain.decode(self._weights.emissions(keys), codes), rows, fits)


def entity_features(
    description: Description, spans: Spans, templates: NDArray[np.int64]
) -> tuple[Keys, NDArray[np.uint32], NDArray[np.int64]]:
    """The observations of the second chain: their features, the codes that end its lines, and their rows in `spans`.

    Only names and specs have roles. The row of a line's end is -1.
    """
    columns, rows = _describe(description.codes, description.columns, spans)
    return feature_keys(columns, templates), columns[EntityColumn.TYPE, 1:-1], rows


@kernel
def _apply_roles(spans: Spans, roles: NDArray[np.int32], rows: NDArray[np.int64], fits: NDArray[np.bool_]) -> Spans:
    kept = np.ones(len(spans), np.bool_)
    for number in range(len(rows)):
        row = rows[number]
        if row >= 0:
            fits[spans[row, 0]] = roles[number] == FITS
            kept[row] = (roles[number] != PART) | (spans[row, 2] == _SPEC)
    return spans[kept]


@kernel
def _describe(codes: NDArray[np.uint32], of_characters: Columns, spans: Spans) -> tuple[Columns, NDArray[np.int64]]:
    room = 2 * len(spans) + 1
    columns, rows = np.zeros((room + 2, _COLUMNS), np.uint32), np.full(room, -1)
    columns[:, EntityColumn.TYPE.value] = LINE_FEED
    endings = np.zeros(1024, np.int32)
    count = first = span = position = line_start = last_end = 0
    cue, cue_end = np.uint32(1), 0
    while position < len(codes):
        if span < len(spans) and spans[span, 0] == position:
            end, kind = spans[span, 1], spans[span, 2]
            if kind <= _SPEC:
                own = columns[count + 1]
                own[EntityColumn.TYPE.value] = 1 + kind
                own[EntityColumn.TEXT.value] = hash_of(codes, position, end)
                own[EntityColumn.START.value] = hash_of(codes, position, min(position + 2, end))
                own[EntityColumn.ENDING.value] = of_characters[Column.CHAR.value, end]
                own[EntityColumn.BEFORE.value] = of_characters[Column.CHAR.value, position]
                own[EntityColumn.AFTER.value] = of_characters[Column.CHAR.value, end + 1]
                own[EntityColumn.PAIR_AFTER.value] = hash_of(codes, end, end + 1 + (codes[end] != LINE_FEED))
                own[EntityColumn.FROM_START.value] = distance_bucket(position - line_start)
                own[EntityColumn.GAP.value] = distance_bucket(position - last_end)
                own[EntityColumn.CUE.value] = cue
                own[EntityColumn.CUE_DISTANCE.value] = distance_bucket(position - cue_end)
                own[EntityColumn.BRACKET.value] = 1 + of_characters[Column.BRACKET.value, position + 1] // 4
                rows[count], last_end = span, end
                count += 1
            span, position = span + 1, end
            continue
        if codes[position] == LINE_FEED:
            if count > first:
                _describe_line(columns[first + 1 : count + 1], endings)
                first = count = count + 1
            line_start = last_end = cue_end = position + 1
            cue = np.uint32(1)
        elif of_characters[Column.CLASS.value, position + 1] == HAN:
            cue = np.uint32((cue << 16) * (cue_end == position) + codes[position])
            cue_end = position + 1
        position += 1
    count = max(count, 1)
    return np.ascontiguousarray(columns[: count + 2].T), rows[:count]


@inlined
def _describe_line(line: NDArray[np.uint32], endings: NDArray[np.int32]) -> None:
    """`endings` is room to count in, and is left empty."""
    of_type = np.zeros(_SPEC + 2, np.int64)
    usual = last = -1
    for entity in range(len(line)):
        line[entity, EntityColumn.BRANDS_BEFORE.value] = 1 + min(of_type[1 + _BRAND], 3)
        of_type[line[entity, EntityColumn.TYPE.value]] += 1
        if line[entity, EntityColumn.TYPE.value] == 1 + _PRODUCT:
            endings[line[entity, EntityColumn.ENDING.value] & 1023] += 1
            last = entity
    following, most = -1, 0
    for entity in range(len(line) - 1, -1, -1):
        same = endings[line[entity, EntityColumn.ENDING.value] & 1023]
        line[entity, EntityColumn.SAME_ENDING.value] = 1 + min(same, 4)
        line[entity, EntityColumn.SAME_TYPE.value] = distance_bucket(of_type[line[entity, EntityColumn.TYPE.value]])
        line[entity, EntityColumn.NEXT_PRODUCT.value] = _value(line, following, EntityColumn.TEXT.value)
        line[entity, EntityColumn.NEXT_ENDING.value] = _value(line, following, EntityColumn.ENDING.value)
        if line[entity, EntityColumn.TYPE.value] == 1 + _PRODUCT:
            following = entity
            if same >= most:
                usual, most = entity, same
    for entity in range(len(line)):
        endings[line[entity, EntityColumn.ENDING.value] & 1023] = 0
        line[entity, EntityColumn.LAST_PRODUCT.value] = _value(line, last, EntityColumn.TEXT.value)
        line[entity, EntityColumn.USUAL_PRODUCT.value] = _value(line, usual, EntityColumn.TEXT.value)
        line[entity, EntityColumn.USUAL_ENDING.value] = _value(line, usual, EntityColumn.ENDING.value)


@inlined
def _value(line: NDArray[np.uint32], entity: int, column: int) -> np.uint32:
    """That there is no such entity is a value too."""
    return np.uint32(line[entity, column] if entity >= 0 else 1)
