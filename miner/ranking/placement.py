"""Where a term's uses stand in their texts. That tells stock phrases and the marks of a chat from words."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import inlined, kernel
from shengci.lexicon.folding import BOUNDARY, class_table
from shengci.lexicon.personal import MASK
from shengci.lexicon.prefixes import hash_of
from shengci.miner.counting.items import Items
from shengci.miner.counting.owners import texts_at
from shengci.miner.counting.patterns import Patterns
from shengci.miner.parallel import in_chunks
from shengci.miner.ranking.annotation import prefetch_runs
from shengci.miner.ranking.contexts import SAMPLE
from shengci.miner.texts import BLANK, Texts


class Placement(IntEnum):
    """The columns of `placements`. All but the first are shares of a term's uses."""

    CLAUSES = 0  # How many different clauses hold it. One that holds little else is new each time.
    OPENS_TEXT = 1
    IS_CLAUSE = 2  # It is a whole clause, and not the whole text.
    IS_TEXT = 3
    AFTER_SLASH = 4  # As in /微笑, with no word right after it.
    AFTER_BARE_SLASH = 5  # And with no word before the slash, as there is in 猫粮/狗粮.
    AFTER_HANDLE = 6  # After a blanked or masked handle and a space, with no word right after it.


_COLUMNS = len(Placement)
_NEARLY_ALL = 0.75
_LINE_FEED, _SLASH, _SPACE, _MASK = map(ord, f"\n/ {MASK}")
_CLAUSE_ENDS = tuple(map(ord, "\n,。!?;"))
_LEAST_REST, _REACH = 3, 16
"""Characters of a clause beside the term: fewer say nothing of its wording, and more are not read."""


def placements(patterns: Patterns, texts: Texts, items: Items, threads: int | None) -> NDArray[np.float32]:
    sample, of_window = patterns.first_few(SAMPLE), (items, texts.batch.codes, texts.weights, class_table())
    chunks = in_chunks(lambda rows: _placements(sample.sliced(rows), *of_window), len(sample.lengths), threads)
    return np.concatenate(chunks)


def as_clause(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    """The share of uses that are a whole clause; 0 for a string that is mostly a whole text, as a query is."""
    in_texts, whole_texts = rows[:, Placement.IS_CLAUSE], rows[:, Placement.IS_TEXT]
    return np.asarray((in_texts + whole_texts) * (in_texts >= whole_texts))


def is_chat_mark(rows: NDArray[np.float32]) -> NDArray[np.bool_]:
    is_face = (rows[:, Placement.AFTER_SLASH] >= _NEARLY_ALL) & (rows[:, Placement.AFTER_BARE_SLASH] > 0)
    return np.asarray(is_face | (rows[:, Placement.AFTER_HANDLE] >= _NEARLY_ALL))


@inlined
def _code_at(codes: NDArray[np.uint32], position: int) -> int:
    return int(codes[position]) if position >= 0 else _LINE_FEED


@kernel
def _placements(
    sample: Patterns, items: Items, codes: NDArray[np.uint32], weights: NDArray[np.int64], classes: NDArray[np.uint8]
) -> NDArray[np.float32]:
    (lengths, _, bounds, places), offsets = sample, items.offsets
    owners = texts_at(items.texts, places)
    rows, clauses = np.zeros((len(lengths), _COLUMNS), np.float32), np.zeros(SAMPLE, np.uint64)
    for row, length in enumerate(lengths):
        uses = bounds[row + 1] - bounds[row]
        for use in range(uses):
            prefetch_runs(codes, items, places, bounds[row] + use)
            place = places[bounds[row] + use]
            first = start = int(offsets[place])
            stop = end = int(offsets[place + length])
            while start - first < _REACH and _code_at(codes, first - 1) not in _CLAUSE_ENDS:
                first -= 1
            while stop - end < _REACH and _code_at(codes, stop) not in _CLAUSE_ENDS:
                stop += 1
            rest, clauses[use] = start - first + stop - end, hash_of(codes, first, stop)
            is_new = clauses[use] not in clauses[:use]
            rows[row, Placement.CLAUSES] += weights[owners[bounds[row] + use]] if rest < _LEAST_REST else is_new
            before, before_that = _code_at(codes, start - 1), _code_at(codes, start - 2)
            is_text = before == _LINE_FEED and codes[end] == _LINE_FEED
            rows[row, Placement.OPENS_TEXT] += before == _LINE_FEED
            rows[row, Placement.IS_CLAUSE] += rest == 0 and not is_text
            rows[row, Placement.IS_TEXT] += is_text
            if classes[codes[end]] == BOUNDARY:
                rows[row, Placement.AFTER_SLASH] += before == _SLASH
                rows[row, Placement.AFTER_BARE_SLASH] += before == _SLASH and classes[before_that] == BOUNDARY
                rows[row, Placement.AFTER_HANDLE] += before == _SPACE and before_that in (BLANK, _MASK)
        rows[row, Placement.OPENS_TEXT :] /= uses
    return rows
