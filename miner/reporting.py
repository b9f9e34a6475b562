"""Patterns turned into terms, with their spellings, times and examples."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.core.lanes import prefetch
from shengci.lexicon.dictionary import base_dictionary
from shengci.lexicon.folding import DIGIT, Batch, class_table, fold, string_of
from shengci.lexicon.personal import masked
from shengci.lexicon.prefixes import EMPTY_PREFIX, extend
from shengci.lexicon.terms import MAX_SPELLINGS, Term
from shengci.miner.counting.items import Items
from shengci.miner.counting.patterns import Patterns, Support, bounds_of, stretches
from shengci.miner.noise import is_never_a_candidate
from shengci.miner.texts import Texts

MAX_CHARACTERS = 48
"""Items are few, but one run of letters can be any length."""

_EXAMPLE_MARGIN = 16
_OCCURRENCES_TRIED_PER_EXAMPLE = 8
_AHEAD = 8


def spans_of(patterns: Patterns, items: Items) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Where each pattern's first occurrence starts and ends in the texts' codes."""
    firsts = patterns.first_places()
    return items.offsets[firsts].astype(np.int64), items.offsets[firsts + patterns.lengths].astype(np.int64)


def excerpts(codes: NDArray[np.uint32], starts: NDArray[np.int64], ends: NDArray[np.int64]) -> Batch:
    bounds, taken = stretches(codes, starts, ends - starts + 1)
    taken[bounds[1:] - 1] = ord("\n")
    return Batch(taken, bounds)


def strings_of(batch: Batch) -> list[str]:
    """Excerpts that hold no line feed, as strings."""
    return string_of(batch.codes).split("\n")[:-1]


def keys_of(patterns: Patterns, texts: Texts, items: Items) -> list[str]:
    """Each pattern as a folded string."""
    return strings_of(excerpts(texts.batch.codes, *spans_of(patterns, items)))


def is_new_term(patterns: Patterns, texts: Texts, items: Items, known: Sequence[str]) -> NDArray[np.bool_]:
    """Whether each pattern is unknown, and of a shape that a term can have."""
    codes, (starts, ends), known_keys = texts.batch.codes, spans_of(patterns, items), set(map(fold, known))
    keys = excerpts(codes, starts, np.minimum(ends, starts + MAX_CHARACTERS))
    is_new = (base_dictionary().table.get(keys) == 0) & (ends - starts > 1) & (ends - starts <= MAX_CHARACTERS)
    is_suspect = np.logical_or.reduceat(class_table()[keys.codes] == DIGIT, keys.starts[:-1]) | bool(known)
    suspects = np.flatnonzero(is_suspect & is_new)
    strings = strings_of(excerpts(codes, starts[suspects], ends[suspects]))
    is_new[suspects] = [key not in known_keys and not is_never_a_candidate(key) for key in strings]
    return np.asarray(is_new)


def fresh_supports(patterns: Patterns, texts: Texts, items: Items, support: Support) -> NDArray[np.int64]:
    """The part of each pattern's support that no earlier window has counted."""
    if not (counted_before := texts.weights - texts.fresh_weights).any():
        return patterns.supports
    owners = items.texts.at(patterns.places)
    opens = np.ones(len(owners), np.bool_)
    opens[1:] = owners[1:] != owners[:-1]
    opens[patterns.bounds[:-1]] = True
    runs = np.flatnonzero(opens)
    weights = counted_before[owners[runs]]
    if support.by_occurrence:
        repeats = np.diff(runs, append=len(owners))
        weights *= repeats * (repeats >= support.least)
    return np.asarray(patterns.supports - np.add.reduceat(weights, np.searchsorted(runs, patterns.bounds[:-1])))


def terms_of(patterns: Patterns, texts: Texts, items: Items, support: Support, examples: int) -> list[Term]:
    """A term for each pattern, not yet scored."""
    columns = (
        _ranked_spellings(patterns, texts, items),
        patterns.supports.tolist(),
        fresh_supports(patterns, texts, items, support).tolist(),
        _examples(patterns, texts, items, examples),
    )
    terms = [
        Term(text=spellings[0], spellings=spellings, support=total, fresh_support=fresh, examples=snippets)
        for spellings, total, fresh, snippets in zip(*columns, strict=True)
    ]
    if not np.isnan(texts.first_seen).all():
        owners, firsts = items.texts.at(patterns.places), patterns.bounds[:-1]
        first_seen = np.fmin.reduceat(texts.first_seen[owners], firsts).tolist()
        last_seen = np.fmax.reduceat(texts.last_seen[owners], firsts).tolist()
        for term, first, last in zip(terms, first_seen, last_seen, strict=True):
            if not math.isnan(first):
                term.first_seen, term.last_seen = first, last
    return terms


def _ranked_spellings(patterns: Patterns, texts: Texts, items: Items) -> list[tuple[str, ...]]:
    """How each pattern is written, the commonest way first."""
    starts, ends = spans_of(patterns, items)
    sizes, owners = ends - starts, items.texts.at(patterns.places)
    rows, positions, counts = _spellings(
        patterns.bounds, patterns.places, sizes, items.offsets, owners, texts.weights, texts.spelled
    )
    written = strings_of(excerpts(texts.spelled, positions, positions + sizes[rows]))
    ranked = [spelling for _, _, spelling in sorted(zip(rows.tolist(), (-counts).tolist(), written, strict=True))]
    return [spellings[:MAX_SPELLINGS] for spellings in _by_pattern(ranked, rows, len(sizes))]


def _examples(patterns: Patterns, texts: Texts, items: Items, most: int) -> list[tuple[str, ...]]:
    starts, ends = spans_of(patterns, items)
    sizes, tried = ends - starts, patterns.first_few(most * _OCCURRENCES_TRIED_PER_EXAMPLE)
    rows, positions = _varied_occurrences(tried.bounds, tried.places, sizes, items.offsets, texts.batch.codes, most)
    owners = np.searchsorted(texts.batch.starts, positions, side="right") - 1
    # Whole texts are masked, since an example may hold only part of a personal number.
    quoted, sources = np.unique(owners, return_inverse=True)
    firsts = texts.batch.starts[quoted]
    bounds, codes = stretches(texts.spelled, firsts, texts.batch.starts[quoted + 1] - firsts)
    whole = string_of(codes)
    clean = masked([whole[start : stop - 1] for start, stop in pairwise(bounds.tolist())])
    offsets = positions - texts.batch.starts[owners]
    lefts, rights = np.maximum(offsets - _EXAMPLE_MARGIN, 0), offsets + sizes[rows] + _EXAMPLE_MARGIN
    cuts = zip(sources.tolist(), lefts.tolist(), rights.tolist(), strict=True)
    return _by_pattern([clean[source][left:right] for source, left, right in cuts], rows, len(sizes))


def _by_pattern(strings: list[str], rows: NDArray[np.int64], patterns: int) -> list[tuple[str, ...]]:
    """`rows` has the pattern of each string, ascending."""
    bounds = bounds_of(np.bincount(rows, minlength=patterns)).tolist()
    return [tuple(strings[first:stop]) for first, stop in pairwise(bounds)]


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
            far, near = places[min(index + 2 * _AHEAD, len(places) - 1)], places[min(index + _AHEAD, len(places) - 1)]
            prefetch(offsets, far)
            prefetch(spelled, offsets[near])
            prefetch(weights, owners[min(index + _AHEAD, len(places) - 1)])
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
            counts[filled + number] += weights[owners[index]]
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
    """The pattern and position of occurrences that differ in the three characters on either side, `most` of each."""
    found, positions = np.empty(len(places), np.int64), np.empty(len(places), np.int64)
    filled, surroundings = 0, np.empty(most, np.uint64)
    for pattern, size in enumerate(sizes):
        taken = 0
        for index in range(bounds[pattern], bounds[pattern + 1]):
            if taken == most:
                break
            start, state = offsets[places[index]], EMPTY_PREFIX
            for edge, step in ((start - 1, -1), (start + size, 1)):
                for position in range(edge, edge + 3 * step, step):
                    state = extend(state, codes[position])
                    if codes[position] == 10:
                        break
            if state not in surroundings[:taken]:
                surroundings[taken], found[filled], positions[filled] = state, pattern, start
                taken, filled = taken + 1, filled + 1
    return found[:filled], positions[:filled]
