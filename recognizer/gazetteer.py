"""Feature columns from a model's training counts: a gazetteer of names, and the papers' word scores."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import inlined, kernel
from shengci.lexicon.folding import BOUNDARY, class_table
from shengci.lexicon.occurrences import find_all
from shengci.lexicon.prefixes import PrefixTable, slot_of
from shengci.recognizer.chain import LINE_FEED, Spans
from shengci.recognizer.columns import Column, Columns, Description, distance_bucket, place_in

# A name's value: its kind and share in the model's own conventions (9 bits), the same in borrowed ones (9 bits),
# its kind in the starter library (6 bits), and its kind as a cue (6 bits).
BORROWED_SHIFT, LIBRARY_SHIFT, CUE_SHIFT = 9, 18, 24
# A word's value: its share inside entities (3 bits), its share as their last word (3 bits), and its kind and share
# as a left rule and as a right rule (9 bits each).
CORE_SHIFT, LEFT_SHIFT, RIGHT_SHIFT = 3, 6, 15
_LEAST_CORE_BUCKET, _LEAST_COVERING_BUCKET = 3, 5
_LONGEST_CANDIDATE = 12
_CUES, _LIBRARY_NAMES = range(2)


class Gazetteer(NamedTuple):
    names: PrefixTable
    words: PrefixTable
    clusters: NDArray[np.uint8]
    """For the Basic Multilingual Plane, a class of characters that are used alike."""

    def fill(self, description: Description) -> None:
        codes, words, columns = description
        columns[Column.NAME_STARTS :] = 0
        _mark_names(columns, codes, find_all(self.names, codes), self.clusters)
        _mark_words(columns, codes, class_table(), words.edges, words.hashes, *self.words)


@kernel
def _mark_names(columns: Columns, codes: NDArray[np.uint32], found: Spans, clusters: NDArray[np.uint8]) -> None:
    longest, is_covered = np.zeros(len(codes), np.int64), np.zeros(len(codes), np.bool_)
    # For cues and for the library's names: the kind of the one that ends, and that starts, at each character.
    ends, starts = np.zeros((2, len(codes)), np.uint8), np.zeros((2, len(codes)), np.uint8)
    for match in range(len(found)):
        start, end, value = found[match, 0], found[match, 1], found[match, 2]
        name = value & (1 << CUE_SHIFT) - 1
        for which, kind in enumerate((value >> CUE_SHIFT, name >> LIBRARY_SHIFT)):
            if kind:
                starts[which, start], ends[which, end - 1] = kind, ends[which, end - 1] or kind
        if name:
            name = name * 8 + min(end - start, 5)
            columns[Column.NAME_STARTS.value, start + 1] = name
            columns[Column.NAME_ENDS.value, end] = columns[Column.NAME_ENDS.value, end] or name
            for position in range(start, end):
                is_covered[position] |= value & 7 >= _LEAST_COVERING_BUCKET
                if end - start >= longest[position]:
                    longest[position] = end - start
                    columns[Column.NAME.value, position + 1] = name * 4 + place_in(position, start, end)

    first = 0
    for stop in range(len(codes)):
        if codes[stop] != LINE_FEED:
            columns[Column.CLUSTER.value, stop + 1] = 1 + clusters[min(codes[stop], len(clusters) - 1)]
        else:
            _mark_nearest(columns, Column.CUE_BEFORE.value, ends, _CUES, first, stop, 1)
            _mark_nearest(columns, Column.CUE_AFTER.value, starts, _CUES, stop - 1, first - 1, -1)
            _mark_nearest(columns, Column.NAME_BEFORE.value, ends, _LIBRARY_NAMES, first, stop, 1)
            _mark_nearest(columns, Column.NAME_AFTER.value, starts, _LIBRARY_NAMES, stop - 1, first - 1, -1)
            cues, covered = 1, 0
            for position in range(first, stop):
                cues |= 1 << (ends[_CUES, position] & 31)
                covered += is_covered[position]
            columns[Column.COVERAGE.value, first + 1 : stop + 1] = 1 + 6 * covered // (stop - first + 4)
            columns[Column.CUES.value, first + 1 : stop + 1] = cues
            first = stop + 1


@inlined
def _mark_nearest(
    columns: Columns, column: int, kinds: NDArray[np.uint8], which: int, first: int, stop: int, step: int
) -> None:
    """The kind last passed, and how far back. All of a bracketed title is as far as its near end."""
    kind = distance = 0
    for position in range(first, stop, step):
        bracketed = columns[Column.BRACKET.value, position + 1] != 0
        columns[column, position + 1] = kind * 16 + distance_bucket(distance) if kind else 1
        if not bracketed:
            kind, distance = (kinds[which, position], 0) if kinds[which, position] else (kind, distance + 1)


@kernel
def _mark_words(
    columns: Columns,
    codes: NDArray[np.uint32],
    classes: NDArray[np.uint8],
    edges: NDArray[np.int64],
    hashes: NDArray[np.uint64],
    table_hashes: NDArray[np.uint64],
    table_values: NDArray[np.int32],
) -> None:
    values = np.zeros(len(hashes), np.int32)
    for word in range(len(hashes)):
        if codes[edges[word]] != LINE_FEED:
            values[word] = table_values[slot_of(table_hashes, hashes[word])]
    core, weakest = -1, 0
    for word in range(len(hashes) - 2, -1, -1):
        start, value = edges[word], values[word]
        if codes[start] == LINE_FEED:
            core = -1
            continue
        if core > word + _LONGEST_CANDIDATE or (classes[codes[start]] == BOUNDARY and value & 7 < 3):
            core = -1
        weakest = min(weakest, value & 7 or 4)
        for position in range(start + 1, edges[word + 1] + 1):
            columns[Column.SHARES.value, position] = 1 + (value & (1 << LEFT_SHIFT) - 1)
            columns[Column.LEFT_RULE.value, position] = values[word - 1] >> LEFT_SHIFT & 511
            columns[Column.RIGHT_RULE.value, position] = values[word + 1] >> RIGHT_SHIFT & 511
            if core >= 0:
                columns[Column.CORE_AHEAD.value, position] = hashes[core]
                core_bucket = values[core] >> CORE_SHIFT & 7
                columns[Column.CORE_SCORE.value, position] = (
                    distance_bucket(core - word - 1) * 8 + weakest
                ) * 8 + core_bucket
        if value >> CORE_SHIFT & 7 >= _LEAST_CORE_BUCKET:
            core, weakest = word, 7
