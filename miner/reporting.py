"""Patterns turned into terms, with their spellings, times and examples."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.lexicon.dictionary import base_dictionary
from shengci.lexicon.folding import DIGIT, Batch, class_table, fold, string_of
from shengci.lexicon.prefixes import EMPTY_PREFIX, extend
from shengci.lexicon.terms import MAX_SPELLINGS, Term
from shengci.miner.counting.items import Items
from shengci.miner.counting.patterns import Patterns, Support, bounds_of
from shengci.miner.noise import is_never_a_candidate, mask_personal
from shengci.miner.texts import Texts

MAX_CHARACTERS = 48
"""Items are few, but one run of letters can be any length."""

_EXAMPLE_MARGIN = 16
# A personal number that the margin would cut short must still be recognised.
_MASKING_MARGIN = 100
_OCCURRENCES_TRIED_PER_EXAMPLE = 8


def spans_of(patterns: Patterns, items: Items) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Where each pattern's first occurrence starts and ends in the texts' codes."""
    firsts = patterns.first_places()
    return items.offsets[firsts].astype(np.int64), items.offsets[firsts + patterns.lengths].astype(np.int64)


def excerpts(codes: NDArray[np.uint32], starts: NDArray[np.int64], ends: NDArray[np.int64]) -> Batch:
    bounds = bounds_of(ends - starts + 1)
    taken = codes[np.arange(bounds[-1]) + np.repeat(starts - bounds[:-1], ends - starts + 1)]
    taken[bounds[1:] - 1] = ord("\n")
    return Batch(taken, bounds)


def strings_of(batch: Batch) -> list[str]:
    """Excerpts that hold no line feed, as strings."""
    return string_of(batch.codes).split("\n")[:-1]


def is_new_term(patterns: Patterns, items: Items, texts: Texts, known: Sequence[str]) -> NDArray[np.bool_]:
    """Whether each pattern is unknown, and of a shape that a term can have."""
    starts, ends = spans_of(patterns, items)
    keys = excerpts(texts.batch.codes, starts, np.minimum(ends, starts + MAX_CHARACTERS))
    is_new = (base_dictionary().table.get(keys) == 0) & (ends - starts > 1) & (ends - starts <= MAX_CHARACTERS)
    is_suspect = np.logical_or.reduceat(class_table()[keys.codes] == DIGIT, keys.starts[:-1]) | bool(known)
    suspects = np.flatnonzero(is_suspect & is_new)
    known_keys = set(map(fold, known))
    strings = strings_of(excerpts(texts.batch.codes, starts[suspects], ends[suspects]))
    is_new[suspects] = [key not in known_keys and not is_never_a_candidate(key) for key in strings]
    return np.asarray(is_new)


def fresh_supports(patterns: Patterns, items: Items, texts: Texts, support: Support) -> NDArray[np.int64]:
    if np.array_equal(texts.fresh_weights, texts.weights):
        return patterns.supports
    owners = items.texts[patterns.places]
    opens = np.ones(len(owners), np.bool_)
    opens[1:] = owners[1:] != owners[:-1]
    opens[patterns.bounds[:-1]] = True
    runs = np.flatnonzero(opens)
    weights = texts.fresh_weights[owners[runs]]
    if support.by_occurrence:
        repeats = np.diff(runs, append=len(owners))
        weights *= repeats * (repeats >= support.least)
    return np.add.reduceat(weights, np.searchsorted(runs, patterns.bounds[:-1]))


def terms_of(patterns: Patterns, items: Items, texts: Texts, support: Support, examples: int) -> list[Term]:
    """A term for each pattern, not yet scored."""
    starts, ends = spans_of(patterns, items)
    sizes = ends - starts
    rows, positions, counts = _spellings(
        patterns.bounds, patterns.places, sizes, items.offsets, items.texts, texts.weights, texts.spelled
    )
    written = strings_of(excerpts(texts.spelled, positions, positions + sizes[rows]))
    counted = counts.tolist()
    terms = []
    for (first, stop), total, fresh in zip(
        pairwise(bounds_of(np.bincount(rows, minlength=len(sizes))).tolist()),
        patterns.supports.tolist(),
        fresh_supports(patterns, items, texts, support).tolist(),
        strict=True,
    ):
        spellings: tuple[str, ...] = (written[first],)
        if stop - first > 1:
            ranked = sorted(range(first, stop), key=lambda index: (-counted[index], written[index]))
            spellings = tuple(written[index] for index in ranked[:MAX_SPELLINGS])
        terms.append(Term(text=spellings[0], spellings=spellings, support=total, fresh_support=fresh))
    if not np.isnan(texts.first_seen).all():
        _add_times(terms, patterns, items, texts)
    if examples:
        _add_examples(terms, patterns, items, texts, examples)
    return terms


def _add_times(terms: list[Term], patterns: Patterns, items: Items, texts: Texts) -> None:
    owners = items.texts[patterns.places]
    firsts = np.fmin.reduceat(texts.first_seen[owners], patterns.bounds[:-1])
    lasts = np.fmax.reduceat(texts.last_seen[owners], patterns.bounds[:-1])
    for term, timed, first, last in zip(terms, ~np.isnan(firsts), firsts.tolist(), lasts.tolist(), strict=True):
        if timed:
            term.first_seen, term.last_seen = first, last


def _add_examples(terms: list[Term], patterns: Patterns, items: Items, texts: Texts, most: int) -> None:
    starts, ends = spans_of(patterns, items)
    rows, positions = _varied_occurrences(
        patterns.bounds, patterns.places, ends - starts, items.offsets, texts.batch.codes, most
    )
    owners = np.searchsorted(texts.batch.starts, positions, side="right") - 1
    text_starts, text_ends = texts.batch.starts[owners], texts.batch.starts[owners + 1] - 1
    lefts = np.maximum(positions - _EXAMPLE_MARGIN, text_starts)
    rights = np.minimum(positions + (ends - starts)[rows] + _EXAMPLE_MARGIN, text_ends)
    whole = string_of(texts.spelled)
    snippets = [whole[left:right] for left, right in zip(lefts.tolist(), rights.tolist(), strict=True)]
    for index in np.flatnonzero(texts.noisy[owners]).tolist():
        left, right = lefts[index], rights[index]
        start, end = max(left - _MASKING_MARGIN, text_starts[index]), min(right + _MASKING_MARGIN, text_ends[index])
        snippets[index] = mask_personal(whole[start:end])[left - start : right - start]
    bounds = bounds_of(np.bincount(rows, minlength=len(terms))).tolist()
    for term, (first, stop) in zip(terms, pairwise(bounds), strict=True):
        term.examples = tuple(snippets[first:stop])


@kernel
def _spellings(
    bounds: NDArray[np.int64],
    places: NDArray[np.int32],
    sizes: NDArray[np.int64],
    offsets: NDArray[np.int32],
    owners: NDArray[np.int32],
    weights: NDArray[np.int64],
    spelled: NDArray[np.uint32],
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
    """Each spelling's pattern, one position of it, and its weighted count."""
    rows, positions = np.empty(len(places), np.int64), np.empty(len(places), np.int64)
    counts = np.empty(len(places), np.int64)
    seen = np.empty(16 * MAX_SPELLINGS, np.uint64)
    filled = 0
    for pattern, size in enumerate(sizes):
        distinct = 0
        for index in range(bounds[pattern], bounds[pattern + 1]):
            start, state = offsets[places[index]], EMPTY_PREFIX
            for position in range(start, start + size):
                state = extend(state, spelled[position])
            number = 0
            while number < distinct and seen[number] != state:
                number += 1
            if number == len(seen):
                continue
            if number == distinct:
                seen[number], distinct = state, distinct + 1
                rows[filled + number], positions[filled + number], counts[filled + number] = pattern, start, 0
            counts[filled + number] += weights[owners[places[index]]]
        filled += distinct
    return rows[:filled], positions[:filled], counts[:filled]


@kernel
def _varied_occurrences(
    bounds: NDArray[np.int64],
    places: NDArray[np.int32],
    sizes: NDArray[np.int64],
    offsets: NDArray[np.int32],
    codes: NDArray[np.uint32],
    most: int,
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Up to `most` occurrences of each pattern that differ in the three characters on either side."""
    rows, positions = np.empty(len(places), np.int64), np.empty(len(places), np.int64)
    seen = np.empty(most, np.uint64)
    filled = 0
    for pattern, size in enumerate(sizes):
        distinct, first = 0, bounds[pattern]
        for index in range(first, min(bounds[pattern + 1], first + most * _OCCURRENCES_TRIED_PER_EXAMPLE)):
            start, state = offsets[places[index]], EMPTY_PREFIX
            for edge, step in ((start - 1, -1), (start + size, 1)):
                for position in range(edge, edge + 3 * step, step):
                    state = extend(state, codes[position])
                    if codes[position] == 10:
                        break
            number = 0
            while number < distinct and seen[number] != state:
                number += 1
            if number == distinct:
                seen[number], rows[filled], positions[filled] = state, pattern, start
                distinct, filled = distinct + 1, filled + 1
                if distinct == most:
                    break
    return rows[:filled], positions[:filled]
