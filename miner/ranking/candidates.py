"""The frequent runs of the finest items, and a prefilter that drops unlikely ones before the costly features."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.core.lanes import prefetch
from shengci.core.memory import release_freed_memory
from shengci.core.mlp import Rows
from shengci.lexicon.dictionary import base_dictionary
from shengci.lexicon.prefixes import PrefixTable, hash_of, prefetch_slot, slot_of
from shengci.lexicon.snapshot import REJECTED, Snapshot
from shengci.miner.counting.fpc import item_order, longer_patterns
from shengci.miner.counting.items import BREAK, JOINER, Items
from shengci.miner.counting.mc import combinations
from shengci.miner.counting.patterns import Patterns, Support
from shengci.miner.parallel import in_chunks
from shengci.miner.ranking.annotation import ENDS_WORD, STARTS_WORD, Annotation, Gap
from shengci.miner.ranking.network import PROBABILITIES
from shengci.miner.texts import Texts


class Count(IntEnum):
    """The columns of `Candidates.counts`, all logarithms.

    PMI is the pointwise mutual information of two parts. Inseparability is the share of the rarer part's support that
    lies in the whole, at the cut where that share is least.
    """

    SUPPORT = 0
    PREFIX_SHARE = 1
    SUFFIX_SHARE = 2
    LEAST_PMI = 3
    GREATEST_PMI = 4
    FIRST_CUT_PMI = 5
    LAST_CUT_PMI = 6
    WINDOW_SIZE = 7
    INSEPARABILITY = 8


class PrefilterColumn(IntEnum):
    """The prefilter's inputs. Variety is the share of uses whose neighbour is a break or not the first use's."""

    SUPPORT = 0
    PREFIX_SHARE = 1
    SUFFIX_SHARE = 2
    LEFT_VARIETY = 3
    RIGHT_VARIETY = 4
    LEFT_WORD_CUT = 5
    RIGHT_WORD_CUT = 6
    LEFT_PHRASE_CUT = 7
    RIGHT_PHRASE_CUT = 8
    STARTS_WORD = 9
    ENDS_WORD = 10
    INNER_WORD_CUTS = 11
    INNER_PHRASE_CUTS = 12
    IN_NAME = 13
    LENGTH = 14
    INVERSE_LENGTH = 15


PMI_STEPS = 16
_PREFILTER_COLUMNS = len(PrefilterColumn)
_PREFILTER_USES = 8
_NO_TERM = -1
_AHEAD = 6


@dataclass(frozen=True)
class Window:
    """Texts, annotated and ready to be counted."""

    texts: Texts
    items: Items
    support: Support
    annotation: Annotation
    hidden: Snapshot
    threads: int | None


class Candidates(NamedTuple):
    """Runs of two or more items, shortest first: dictionary words, and the others that passed the prefilter."""

    words: NDArray[np.int32]
    """Numbers in the dictionary; 0 for the unknown."""
    counts: Rows
    pair_pmi: NDArray[np.uint8]
    """For the gap before each place, the PMI of its two items in PMI_STEPS; 0 if the pair is infrequent."""


class Level(NamedTuple):
    """Logarithms of all runs' supports, and where each run less its last or first item is in the level before."""

    supports: Rows
    prefixes: NDArray[np.int32]
    suffixes: NDArray[np.int32]


Prefilter = Callable[[Rows, NDArray[np.int32], int], NDArray[np.bool_]]
"""From some runs' cheap features, their first places and their length, to whether each is worth scoring."""


def find_candidates(window: Window, prefilter: Prefilter) -> tuple[Patterns, Candidates]:
    items = window.items
    size = np.float32(np.log(max(int(np.diff(window.texts.batch.starts) @ window.support.weights), 1)))
    at_place, pair_pmi = np.zeros(len(items.ids), np.int32), np.zeros(len(items.ids), np.uint8)
    levels: list[Level] = []
    kept = []
    for length, runs in enumerate(_frequent_runs(window), 1):
        firsts = runs.first_places()
        levels.append(Level(np.log(runs.supports).astype(np.float32), at_place[firsts], at_place[firsts + 1]))
        _write_at_places(at_place, runs.bounds, runs.places, np.arange(len(firsts), dtype=np.int32))
        if length == 1:
            continue
        if length == 2:
            pmi = _count_features(levels, np.arange(len(firsts)), size)[:, Count.LEAST_PMI]
            steps = np.clip((pmi + 3) * PMI_STEPS, 1, 255).astype(np.uint8)
            _write_at_places(pair_pmi[1:], runs.bounds, runs.places, steps)
        chunks = in_chunks(partial(_prefiltered, window, runs, levels, prefilter), len(firsts), window.threads)
        chosen, words = map(np.concatenate, zip(*chunks, strict=True))
        kept.append((runs.take(chosen), words, chosen))
        release_freed_memory(len(window.texts.batch.codes))
    # In a large window these two take hundreds of megabytes, so each is freed before more is allocated.
    del at_place
    patterns, all_words, by_length = zip(*kept, strict=True)
    counts = np.concatenate(
        [_count_features(levels[:length], chosen, size) for length, chosen in enumerate(by_length, 2)]
    )
    del levels
    return Patterns.joined(patterns), Candidates(np.concatenate(all_words), counts, pair_pmi)


def _frequent_runs(window: Window) -> Iterator[Patterns]:
    """MC finds the short runs, and FPC grows the long ones from MC's longest."""
    short = combinations(window.items, window.support, window.threads)
    runs = next(short)
    by_rank = item_order(runs, window.items)
    yield runs
    for runs in short:
        yield runs
    yield from longer_patterns(runs, by_rank, window.items, window.support, window.threads)


def _prefiltered(
    window: Window, runs: Patterns, levels: list[Level], prefilter: Prefilter, rows: slice
) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """Of some runs of the last level, the known words and those that pass the prefilter; and their word numbers."""
    chosen, runs, (shorter, level) = np.arange(rows.start, rows.stop), runs.sliced(rows), levels[-2:]
    items, annotation = window.items, window.annotation
    words = _dictionary_numbers(runs, window.texts.batch.codes, items, base_dictionary().table, window.hidden.table)
    features = _prefilter_features(runs, items.ids, annotation.shapes, annotation.gaps, PROBABILITIES)
    features[:, PrefilterColumn.SUPPORT] = supports = level.supports[chosen]
    features[:, PrefilterColumn.PREFIX_SHARE] = supports - shorter.supports[level.prefixes[chosen]]
    features[:, PrefilterColumn.SUFFIX_SHARE] = supports - shorter.supports[level.suffixes[chosen]]
    passed = (words > 0) | ((words == 0) & prefilter(features, runs.first_places(), len(levels)))
    return chosen[passed], words[passed]


def _count_features(levels: Sequence[Level], chosen: NDArray[np.int64], size: np.float32) -> Rows:
    own = levels[-1].supports[chosen]
    heads, tails = np.empty((2, len(levels) - 1, len(chosen)), np.float32)
    prefixes, suffixes = chosen.astype(np.int32), chosen.astype(np.int32)
    for index in reversed(range(len(levels) - 1)):
        prefixes, suffixes = levels[index + 1].prefixes[prefixes], levels[index + 1].suffixes[suffixes]
        heads[index], tails[index] = levels[index].supports[prefixes], levels[index].supports[suffixes]
    pmi = own + size - heads - tails[::-1]
    rows = np.empty((len(chosen), len(Count)), np.float32)
    rows[:, Count.SUPPORT], rows[:, Count.WINDOW_SIZE] = own, size
    rows[:, Count.PREFIX_SHARE], rows[:, Count.SUFFIX_SHARE] = own - heads[-1], own - tails[-1]
    rows[:, Count.LEAST_PMI], rows[:, Count.GREATEST_PMI] = pmi.min(0), pmi.max(0)
    rows[:, Count.FIRST_CUT_PMI], rows[:, Count.LAST_CUT_PMI] = pmi[0], pmi[-1]
    rows[:, Count.INSEPARABILITY] = own - np.minimum(heads, tails[::-1]).max(0)
    return rows


@kernel
def _write_at_places(
    at_place: NDArray[Any], bounds: NDArray[np.int64], places: NDArray[np.int32], values: NDArray[Any]
) -> None:
    for row, value in enumerate(values):
        for index in range(bounds[row], bounds[row + 1]):
            prefetch(at_place, places[min(index + 4 * _AHEAD, len(places) - 1)])
            at_place[places[index]] = value


@kernel
def _dictionary_numbers(
    runs: Patterns, codes: NDArray[np.uint32], items: Items, dictionary: PrefixTable, hidden: PrefixTable
) -> NDArray[np.int32]:
    """0 for an unknown run, and _NO_TERM for one that starts or ends with a joiner."""
    (lengths, _, bounds, places), (ids, _, offsets, kinds) = runs, items
    (hashes, numbers), (hidden_hashes, hidden_values) = dictionary, hidden
    words, states = np.zeros(len(lengths), np.int32), np.zeros(len(lengths), np.uint64)
    for row, length in enumerate(lengths):
        far, near = (
            places[bounds[min(row + 4 * _AHEAD, len(lengths) - 1)]],
            places[bounds[min(row + 2 * _AHEAD, len(lengths) - 1)]],
        )
        prefetch(ids, far)
        prefetch(offsets, far)
        prefetch(codes, offsets[near])
        place = places[bounds[row]]
        if kinds[ids[place]] == JOINER or kinds[ids[place + length - 1]] == JOINER:
            words[row] = _NO_TERM
            continue
        states[row] = hash_of(codes, offsets[place], offsets[place + length])
    for row, state in enumerate(states):
        prefetch_slot(hashes, numbers, states[min(row + 2 * _AHEAD, len(states) - 1)])
        if state and hidden_values[slot_of(hidden_hashes, state)] != REJECTED:
            words[row] = numbers[slot_of(hashes, state)]
    return words


@kernel
def _prefilter_features(
    runs: Patterns,
    ids: NDArray[np.int32],
    shapes: NDArray[np.uint16],
    gaps: NDArray[np.uint8],
    probabilities: NDArray[np.float32],
) -> Rows:
    """From each run's first few uses. The columns that come from supports are left at 0."""
    lengths, _, bounds, places = runs
    rows = np.zeros((len(lengths), _PREFILTER_COLUMNS), np.float32)
    for row, length in enumerate(lengths):
        soon = min(row + _AHEAD, len(lengths) - 1)
        for index in range(bounds[soon], min(bounds[soon + 1], bounds[soon] + _PREFILTER_USES)):
            prefetch(ids, places[index])
            prefetch(shapes, places[index])
            prefetch(gaps, places[index])
            prefetch(gaps, places[index] + length)
        uses, first = min(bounds[row + 1] - bounds[row], _PREFILTER_USES), places[bounds[row]]
        first_left, first_right = ids[first - 1], ids[first + length]
        for place in range(first + 1, first + length):
            rows[row, PrefilterColumn.INNER_WORD_CUTS] += probabilities[gaps[place, Gap.WORD_CUT]]
            rows[row, PrefilterColumn.INNER_PHRASE_CUTS] += probabilities[gaps[place, Gap.PHRASE_CUT]]
            rows[row, PrefilterColumn.IN_NAME] += probabilities[gaps[place, Gap.IN_NAME]] / (length - 1)
        rows[row, PrefilterColumn.LENGTH], rows[row, PrefilterColumn.INVERSE_LENGTH] = length, 1 / length
        share = np.float32(1 / uses)
        for index in range(bounds[row], bounds[row] + uses):
            start, end = places[index], places[index] + length
            left, right = ids[start - 1], ids[end]
            rows[row, PrefilterColumn.LEFT_VARIETY] += share * ((left == BREAK) | (left != first_left))
            rows[row, PrefilterColumn.RIGHT_VARIETY] += share * ((right == BREAK) | (right != first_right))
            rows[row, PrefilterColumn.LEFT_WORD_CUT] += share * probabilities[gaps[start, Gap.WORD_CUT]]
            rows[row, PrefilterColumn.RIGHT_WORD_CUT] += share * probabilities[gaps[end, Gap.WORD_CUT]]
            rows[row, PrefilterColumn.LEFT_PHRASE_CUT] += share * probabilities[gaps[start, Gap.PHRASE_CUT]]
            rows[row, PrefilterColumn.RIGHT_PHRASE_CUT] += share * probabilities[gaps[end, Gap.PHRASE_CUT]]
            rows[row, PrefilterColumn.STARTS_WORD] += share * (shapes[start] & STARTS_WORD != 0)
            rows[row, PrefilterColumn.ENDS_WORD] += share * (shapes[end - 1] & ENDS_WORD != 0)
    return rows
