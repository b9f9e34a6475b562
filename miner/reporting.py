"""Patterns turned into terms, with their spellings, times and examples."""

import math
from collections.abc import Iterable, Sequence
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
from shengci.miner.noise import is_never_a_candidate
from shengci.miner.parts import Part
from shengci.miner.personal import masked

MAX_CHARACTERS = 48
"""Items are few, but one run of letters can be any length."""

_EXAMPLE_MARGIN = 16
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


def is_new_term(patterns: Patterns, parts: Iterable[Part], known: Sequence[str]) -> NDArray[np.bool_]:
    """Whether each pattern is unknown, and of a shape that a term can have."""
    firsts, known_keys = patterns.first_few(1), set(map(fold, known))
    is_new = np.zeros(len(firsts.lengths), np.bool_)
    for part in parts:
        rows, here = part.occurrences(firsts)
        is_new[rows] = _is_new(part.texts.batch.codes, *spans_of(here, part.items), known_keys)
    return is_new


def _is_new(
    codes: NDArray[np.uint32], starts: NDArray[np.int64], ends: NDArray[np.int64], known: set[str]
) -> NDArray[np.bool_]:
    keys = excerpts(codes, starts, np.minimum(ends, starts + MAX_CHARACTERS))
    is_new = (base_dictionary().table.get(keys) == 0) & (ends - starts > 1) & (ends - starts <= MAX_CHARACTERS)
    is_suspect = np.logical_or.reduceat(class_table()[keys.codes] == DIGIT, keys.starts[:-1]) | bool(known)
    suspects = np.flatnonzero(is_suspect & is_new)
    strings = strings_of(excerpts(codes, starts[suspects], ends[suspects]))
    is_new[suspects] = [key not in known and not is_never_a_candidate(key) for key in strings]
    return np.asarray(is_new)


def fresh_supports(patterns: Patterns, parts: Iterable[Part], support: Support) -> NDArray[np.int64]:
    fresh = patterns.supports.copy()
    for part in parts:
        if (counted_before := part.texts.weights - part.texts.fresh_weights).any():
            rows, here = part.occurrences(patterns)
            fresh[rows] -= _supports(here, part.items, support._replace(weights=counted_before))
    return fresh


def _supports(patterns: Patterns, items: Items, support: Support) -> NDArray[np.int64]:
    owners = items.texts[patterns.places]
    opens = np.ones(len(owners), np.bool_)
    opens[1:] = owners[1:] != owners[:-1]
    opens[patterns.bounds[:-1]] = True
    runs = np.flatnonzero(opens)
    weights = support.weights[owners[runs]]
    if support.by_occurrence:
        repeats = np.diff(runs, append=len(owners))
        weights *= repeats * (repeats >= support.least)
    return np.add.reduceat(weights, np.searchsorted(runs, patterns.bounds[:-1]))


def terms_of(patterns: Patterns, parts: Iterable[Part], support: Support, examples: int) -> list[Term]:
    """A term for each pattern, not yet scored."""
    supports = zip(patterns.supports.tolist(), fresh_supports(patterns, parts, support).tolist(), strict=True)
    terms = [Term(text="", support=total, fresh_support=fresh) for total, fresh in supports]
    spellings: list[dict[str, int]] = [{} for _ in terms]
    first_seen, last_seen = np.full((2, len(terms)), np.nan)
    tried = patterns.first_few(examples * _OCCURRENCES_TRIED_PER_EXAMPLE)
    surroundings = np.zeros((len(terms), examples), np.uint64)
    for part in parts:
        rows, here = part.occurrences(patterns)
        _count_spellings(spellings, rows, here, part)
        if not np.isnan(part.texts.first_seen).all():
            owners, firsts = part.items.texts[here.places], here.bounds[:-1]
            first_seen[rows] = np.fmin(first_seen[rows], np.fmin.reduceat(part.texts.first_seen[owners], firsts))
            last_seen[rows] = np.fmax(last_seen[rows], np.fmax.reduceat(part.texts.last_seen[owners], firsts))
        _add_examples(terms, surroundings, *part.occurrences(tried), part)
    for term, counts, first, last in zip(terms, spellings, first_seen.tolist(), last_seen.tolist(), strict=True):
        ranked = sorted(sorted(counts), key=counts.__getitem__, reverse=True) if len(counts) > 1 else list(counts)
        term.text, term.spellings = ranked[0], tuple(ranked[:MAX_SPELLINGS])
        if not math.isnan(first):
            term.first_seen, term.last_seen = first, last
    return terms


def _count_spellings(spellings: list[dict[str, int]], rows: NDArray[np.int64], here: Patterns, part: Part) -> None:
    texts, items, _ = part
    starts, ends = spans_of(here, items)
    sizes = ends - starts
    found, positions, counts = _spellings(
        here.bounds, here.places, sizes, items.offsets, items.texts, texts.weights, texts.spelled
    )
    written = strings_of(excerpts(texts.spelled, positions, positions + sizes[found]))
    for row, spelling, count in zip(rows[found].tolist(), written, counts.tolist(), strict=True):
        spellings[row][spelling] = spellings[row].get(spelling, 0) + count


def _add_examples(
    terms: list[Term], surroundings: NDArray[np.uint64], rows: NDArray[np.int64], here: Patterns, part: Part
) -> None:
    texts, items, _ = part
    starts, ends = spans_of(here, items)
    sizes = ends - starts
    found, positions = _varied_occurrences(
        surroundings, rows, here.bounds, here.places, sizes, items.offsets, texts.batch.codes
    )
    owners = np.searchsorted(texts.batch.starts, positions, side="right") - 1
    # Whole texts are masked, since an example may hold only part of a personal number.
    quoted, sources = np.unique(owners, return_inverse=True)
    whole, spans = (
        string_of(texts.spelled),
        (texts.batch.starts[quoted].tolist(), texts.batch.starts[quoted + 1].tolist()),
    )
    clean = masked([whole[start : stop - 1] for start, stop in zip(*spans, strict=True)])
    offsets = positions - texts.batch.starts[owners]
    lefts, rights = np.maximum(offsets - _EXAMPLE_MARGIN, 0), offsets + sizes[found] + _EXAMPLE_MARGIN
    cuts = zip(sources.tolist(), lefts.tolist(), rights.tolist(), strict=True)
    snippets = [clean[source][left:right] for source, left, right in cuts]
    bounds = bounds_of(np.bincount(found, minlength=len(rows))).tolist()
    for row, (first, stop) in zip(rows.tolist(), pairwise(bounds), strict=True):
        terms[row].examples += tuple(snippets[first:stop])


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
    surroundings: NDArray[np.uint64],
    rows: NDArray[np.int64],
    bounds: NDArray[np.int64],
    places: NDArray[np.int32],
    sizes: NDArray[np.int64],
    offsets: NDArray[np.int32],
    codes: NDArray[np.uint32],
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The pattern and position of occurrences that differ in the three characters on either side.

    A pattern's row of `surroundings` fills with the hashes of those taken so far. Once it is full, no more are taken.
    """
    found, positions = np.empty(len(places), np.int64), np.empty(len(places), np.int64)
    filled, most = 0, surroundings.shape[1]
    for pattern, row in enumerate(rows):
        for index in range(bounds[pattern], bounds[pattern + 1]):
            if surroundings[row, most - 1]:
                break
            start, state = offsets[places[index]], EMPTY_PREFIX
            for edge, step in ((start - 1, -1), (start + sizes[pattern], 1)):
                for position in range(edge, edge + 3 * step, step):
                    state = extend(state, codes[position])
                    if codes[position] == 10:
                        break
            number = 0
            while surroundings[row, number] and surroundings[row, number] != state:
                number += 1
            if not surroundings[row, number]:
                surroundings[row, number], found[filled], positions[filled] = state, pattern, start
                filled += 1
    return found[:filled], positions[:filled]
