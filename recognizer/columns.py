"""The feature columns that all models share: for each named column, a value for each character.

Column `c` of character `i` is `columns[c, i + 1]`, with a margin at both ends. 0 means no value.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import inlined, kernel
from shengci.lexicon.dictionary import base_dictionary
from shengci.lexicon.folding import BOUNDARY, DIGIT, HAN, LETTER, Batch, class_table
from shengci.lexicon.prefixes import EMPTY_PREFIX, extend
from shengci.lexicon.segmentation import INSIDE, cut
from shengci.recognizer.chain import FIRST, LAST, LINE_FEED, MIDDLE, WHOLE

Columns = NDArray[np.uint32]


class Column(IntEnum):
    NOTHING = 0
    CHAR = 1
    CHAR_2_BEFORE = 2
    CHAR_2_AFTER = 3
    CLASS = 4
    FROM_START = 5
    TO_END = 6
    REPEATS = 7
    PLACE = 8
    WORD = 9
    WORD_BEFORE = 10
    WORD_AFTER = 11
    WORD_2_BEFORE = 12
    WORD_2_AFTER = 13
    TAG = 14
    TAG_BEFORE = 15
    TAG_AFTER = 16
    TAG_2_BEFORE = 17
    TAG_2_AFTER = 18
    SUFFIX = 19
    SHAPE = 20
    BRACKET = 21
    BRACKET_BEFORE = 22
    BRACKET_AFTER = 23
    PHRASE = 24
    """Its place in the text between two spaces, that text's length, and its number since the last colon."""
    # The rest differ from model to model: see gazetteer.py.
    NAME_STARTS = 25
    NAME_ENDS = 26
    NAME = 27
    NAME_BEFORE = 28
    NAME_AFTER = 29
    CUE_BEFORE = 30
    CUE_AFTER = 31
    CUES = 32
    SHARES = 33
    LEFT_RULE = 34
    RIGHT_RULE = 35
    CORE_AHEAD = 36
    CORE_SCORE = 37
    CLUSTER = 38
    COVERAGE = 39
    """How much of its line lies in strings that are mostly entities. That tells a shop's title from prose."""


_COLUMNS = len(Column)
_OPENERS = tuple(map(ord, '《〈“「(【["<'))
_CLOSERS = tuple(map(ord, '》〉”」)】]">'))
_LONGEST_BRACKETED = 40
_SPACE, _COLON = map(ord, " :")


class Words(NamedTuple):
    """A batch's words. Word `w` runs from `edges[w]` to `edges[w + 1]`; its hash is its key in a PrefixTable."""

    edges: NDArray[np.int64]
    hashes: NDArray[np.uint64]
    tags: NDArray[np.uint8]

    @classmethod
    def of(cls, codes: NDArray[np.uint32], numbers: NDArray[np.int32]) -> "Words":
        """From the result of `cut`."""
        return cls(*_list_words(codes, numbers, base_dictionary().tags))


class Description(NamedTuple):
    codes: NDArray[np.uint32]
    words: Words
    columns: Columns

    @classmethod
    def of(cls, batch: Batch) -> "Description":
        words = Words.of(batch.codes, cut(batch))
        return cls(batch.codes, words, _describe(batch.codes, class_table(), *words))


@inlined
def place_in(position: int, start: int, end: int) -> int:
    if position == start:
        return WHOLE if end - start == 1 else FIRST
    return LAST if position == end - 1 else MIDDLE


@inlined
def distance_bucket(distance: int) -> int:
    """1 to 8, on a scale that is exact only for short distances."""
    return 1 + min(distance, 3) + (distance > 4) + (distance > 7) + (distance > 12) + (distance > 24)


@kernel
def _list_words(
    codes: NDArray[np.uint32], numbers: NDArray[np.int32], dictionary_tags: NDArray[np.uint8]
) -> tuple[NDArray[np.int64], NDArray[np.uint64], NDArray[np.uint8]]:
    edges = np.empty(len(codes) + 1, np.int64)
    hashes = np.empty(len(codes), np.uint64)
    tags = np.empty(len(codes), np.uint8)
    count = 0
    for position in range(len(codes)):
        if numbers[position] != INSIDE:
            edges[count], hashes[count], tags[count] = position, EMPTY_PREFIX, dictionary_tags[numbers[position]]
            count += 1
        hashes[count - 1] = extend(hashes[count - 1], codes[position])
    edges[count] = len(codes)
    return edges[: count + 1], hashes[:count], tags[:count]


@kernel
def _describe(
    codes: NDArray[np.uint32],
    classes: NDArray[np.uint8],
    edges: NDArray[np.int64],
    hashes: NDArray[np.uint64],
    tags: NDArray[np.uint8],
) -> Columns:
    columns = np.zeros((_COLUMNS, len(codes) + 2), np.uint32)
    columns[Column.CHAR.value] = columns[Column.CLASS.value] = LINE_FEED
    counts = np.zeros(4096, np.int32)
    first = 0
    for word in range(len(hashes)):
        if codes[edges[word]] == LINE_FEED:
            _describe_characters(columns, codes, classes, edges[first], edges[word], counts)
            _describe_words(columns, codes, classes, edges, hashes, tags, first, word)
            _describe_brackets(columns, codes, edges[first], edges[word])
            _describe_phrases(columns, codes, edges[first], edges[word])
            first = word + 1
    return columns


@inlined
def _describe_characters(
    columns: Columns,
    codes: NDArray[np.uint32],
    classes: NDArray[np.uint8],
    start: int,
    end: int,
    counts: NDArray[np.int32],
) -> None:
    for position in range(start, end):
        code, kind = codes[position], classes[codes[position]]
        columns[Column.CHAR.value, position + 1] = ord("0") if kind == DIGIT else code
        columns[Column.CLASS.value, position + 1] = code if kind == BOUNDARY else kind
        columns[Column.FROM_START.value, position + 1] = distance_bucket(position - start)
        columns[Column.TO_END.value, position + 1] = distance_bucket(end - 1 - position)
        counts[code & 4095] += kind == HAN
    for position in range(start, end):
        columns[Column.CHAR_2_BEFORE.value, position + 1] = columns[Column.CHAR.value, max(position - 1, start)]
        columns[Column.CHAR_2_AFTER.value, position + 1] = columns[Column.CHAR.value, min(position + 3, end + 1)]
        columns[Column.REPEATS.value, position + 1] = 1 + min(counts[codes[position] & 4095], 4)
    for position in range(start, end):
        counts[codes[position] & 4095] = 0


@inlined
def _describe_words(
    columns: Columns,
    codes: NDArray[np.uint32],
    classes: NDArray[np.uint8],
    edges: NDArray[np.int64],
    hashes: NDArray[np.uint64],
    tags: NDArray[np.uint8],
    first: int,
    stop: int,
) -> None:
    for word in range(first, stop):
        start, end = edges[word], edges[word + 1]
        shape = previous = 0
        if classes[codes[start]] >= LETTER:
            for position in range(start, min(end, start + 12)):
                kind = classes[codes[position]]
                shape, previous = shape * 4 + kind if kind != previous else shape, kind
            shape = shape * 8 + distance_bucket(end - start - 1)
        # The line feed at `stop` stands for every word beyond either end.
        before, after = word - 1 if word > first else stop, word + 1
        far_before, far_after = word - 2 if word > first + 1 else stop, min(word + 2, stop)
        tag, tag_before = _tag(codes, classes, edges, tags, word), _tag(codes, classes, edges, tags, before)
        tag_after = _tag(codes, classes, edges, tags, after)
        far_tag_before = _tag(codes, classes, edges, tags, far_before)
        far_tag_after = _tag(codes, classes, edges, tags, far_after)
        for position in range(start, end):
            here = position + 1
            columns[Column.PLACE.value, here] = min(end - start, 5) * 4 + place_in(position, start, end)
            columns[Column.WORD.value, here] = hashes[word]
            columns[Column.WORD_BEFORE.value, here] = hashes[before]
            columns[Column.WORD_AFTER.value, here] = hashes[after]
            columns[Column.WORD_2_BEFORE.value, here] = hashes[far_before]
            columns[Column.WORD_2_AFTER.value, here] = hashes[far_after]
            columns[Column.TAG.value, here] = tag
            columns[Column.TAG_BEFORE.value, here] = tag_before
            columns[Column.TAG_AFTER.value, here] = tag_after
            columns[Column.TAG_2_BEFORE.value, here] = far_tag_before
            columns[Column.TAG_2_AFTER.value, here] = far_tag_after
            columns[Column.SUFFIX.value, here] = columns[Column.CHAR.value, end]
            columns[Column.SHAPE.value, here] = shape


@inlined
def _tag(
    codes: NDArray[np.uint32], classes: NDArray[np.uint8], edges: NDArray[np.int64], tags: NDArray[np.uint8], word: int
) -> int:
    """The part of speech of a Han word; the class of a Latin word or number; a mark itself."""
    code = codes[edges[word]]
    kind = classes[code]
    return int(1 + tags[word] if kind == HAN else 256 + (code if kind == BOUNDARY else kind))


@inlined
def _describe_phrases(columns: Columns, codes: NDArray[np.uint32], start: int, end: int) -> None:
    """A title's brand tends to be its first phrase, after any promotion that ends with a colon."""
    number = 0
    for stop in range(start, end + 1):
        if codes[stop] <= _SPACE or codes[stop] == _COLON:
            size = min(number, 3) * 8 + min(stop - start, 7)
            for position in range(start, stop):
                columns[Column.PHRASE.value, position + 1] = (size * 4 + min(position - start, 3)) * 4 + min(
                    stop - position, 3
                )
            number = 0 if codes[stop] == _COLON else number + (stop > start)
            start = stop + 1


@inlined
def _describe_brackets(columns: Columns, codes: NDArray[np.uint32], start: int, end: int) -> None:
    """Bracketed text takes the words around its brackets, or around the whole of a list: 《a》、《b》和《c》."""
    list_start = list_end = -3
    position = start
    while position < end:
        close = _closing_bracket(columns, codes, position, end)
        if close > position:
            if position > list_end + 2 or codes[position] != codes[list_start]:
                _describe_list(columns, list_start, list_end)
                list_start = position
            for inner in range(position + 1, close):
                columns[Column.BRACKET.value, inner + 1] = codes[position] * 4 + place_in(inner, position + 1, close)
            position = list_end = close
        position += 1
    _describe_list(columns, list_start, list_end)


@inlined
def _closing_bracket(columns: Columns, codes: NDArray[np.uint32], position: int, end: int) -> int:
    if columns[Column.CLASS.value, position + 1] > DIGIT:
        for pair in range(len(_OPENERS)):
            if codes[position] == _OPENERS[pair]:
                for close in range(position + 1, min(end, position + _LONGEST_BRACKETED)):
                    if codes[close] == _CLOSERS[pair]:
                        return close
    return position


@inlined
def _describe_list(columns: Columns, opening: int, closing: int) -> None:
    for position in range(opening + 1, closing):
        if columns[Column.BRACKET.value, position + 1]:
            columns[Column.BRACKET_BEFORE.value, position + 1] = columns[Column.WORD_BEFORE.value, opening + 1]
            columns[Column.BRACKET_AFTER.value, position + 1] = columns[Column.WORD_AFTER.value, closing + 1]
