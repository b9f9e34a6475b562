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
from shengci.miner.counting.items import BREAK, JOINER, MAX_ITEMS, Items
from shengci.miner.counting.mc import combinations
from shengci.miner.counting.patterns import Patterns, Support, gathered
from shengci.miner.parallel import in_chunks, in_shares
from shengci.miner.ranking.annotation import ENDS_WORD, STARTS_WORD, Annotation, Gap
from shengci.miner.ranking.network import PROBABILITIES
from shengci.miner.ranking.units import Link, Units, link_units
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
_COUNTED_AT_ONCE, _PLACES_AT_ONCE = 1 << 14, 1 << 18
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
    """Runs of two or more items: dictionary words, and the others that passed the prefilter.

    They are in the order of their first places, so that those which share their uses are read together, from the cache.
    A run comes after its prefixes.
    """

    words: NDArray[np.int32]
    """Numbers in the dictionary; 0 for the unknown."""
    supports: NDArray[np.int64]
    sizes: NDArray[np.int32]
    """How many places each has."""
    units: Units
    counts: Rows
    pair_pmi: NDArray[np.uint8]
    """For the gap before each place, the PMI of its two items in PMI_STEPS; 0 if the pair is infrequent."""
    ranks: NDArray[np.int32]
    """The order in which they were found, shortest first. It decides between equal scores."""


class Level(NamedTuple):
    """Logarithms of all runs' supports, and where each run less its last or first item is in the level before.

    The first level has the items, by id.
    """

    supports: Rows
    prefixes: NDArray[np.int32]
    suffixes: NDArray[np.int32]


class _Kept(NamedTuple):
    """The candidates among the runs of one level."""

    chosen: NDArray[np.int32]
    firsts: NDArray[np.int32]
    words: NDArray[np.int32]
    supports: NDArray[np.int64]
    sizes: NDArray[np.int32]


Prefilter = Callable[[Rows, NDArray[np.int32], int], NDArray[np.bool_]]
"""From some runs' cheap features, their first places and their length, to whether each is worth scoring."""


def find_candidates(window: Window, prefilter: Prefilter) -> tuple[Candidates, NDArray[np.int32]]:
    """The candidates, and the longest unit that starts at each place."""
    size = np.float32(np.log(max(int(np.diff(window.texts.batch.starts) @ window.support.weights), 1)))
    levels, kept, longest, pair_pmi = _count_levels(window, prefilter, size)
    chosen, firsts, *columns = zip(*kept, strict=True)
    singles, found = len(window.items.kinds), list(map(len, chosen))
    lengths = np.repeat(np.arange(2, len(found) + 2, dtype=np.int8), found)
    ranks = np.argsort(np.concatenate(firsts, dtype=np.int64) * (MAX_ITEMS + 1) + lengths).astype(np.int32)
    words, supports, sizes = (np.concatenate(column)[ranks] for column in columns)
    # In a large window each of these takes tens of megabytes or more, so it is freed before more is allocated.
    del kept, firsts, columns
    as_units = np.empty(len(ranks), np.int32)
    as_units[ranks] = np.arange(singles, singles + len(ranks), dtype=np.int32)
    numbers = np.split(as_units, np.cumsum(found)[:-1])

    counts = np.empty((len(ranks), len(Count)), np.float32)
    for index, own in enumerate(numbers):
        describe = partial(_write_count_features, counts, own - singles, levels[: index + 2], chosen[index], size)
        in_chunks(describe, len(own), window.threads, _COUNTED_AT_ONCE)
    _, prefixes, suffixes = zip(*levels[1:], strict=True)
    del levels, describe, _

    links = np.zeros((singles + len(ranks), len(Link)), np.int32)
    links[:singles, Link.LENGTH], links[singles:, Link.LENGTH] = 1, lengths[ranks]
    units = Units(links, np.zeros(len(links), np.int32))
    link_units(units.suffixes, suffixes, chosen, numbers)
    link_units(links[:, Link.PREFIX], prefixes, chosen, numbers)
    del suffixes
    unit_of_run = np.concatenate([np.arange(singles, dtype=np.int32), *prefixes])

    def renumber(places: slice) -> None:
        longest[places] = gathered(unit_of_run, longest[places])

    in_chunks(renumber, len(longest), window.threads, _PLACES_AT_ONCE)
    return Candidates(words, supports, sizes, units, counts, pair_pmi, ranks), longest


def _count_levels(
    window: Window, prefilter: Prefilter, size: np.float32
) -> tuple[list[Level], list[_Kept], NDArray[np.int32], NDArray[np.uint8]]:
    """Count the runs of each length, and prefilter them.

    Returns the levels, their candidates, the longest run that starts at each place, and `Candidates.pair_pmi`. The runs
    are numbered from one level on into the next.
    """
    items, by_length = window.items, _frequent_runs(window)
    runs, supports = next(by_length), np.zeros(len(items.kinds), np.float32)
    supports[items.ids[runs.first_places()]] = np.log(runs.supports)
    levels, kept = [Level(supports, np.empty(0, np.int32), np.empty(0, np.int32))], []
    longest, pair_pmi = items.ids.copy(), np.zeros(len(items.ids), np.uint8)
    starts_word, first_number = np.ones(len(items.kinds), np.bool_), 0
    for runs in by_length:
        firsts = runs.first_places()
        prefixes, suffixes = (gathered(longest[skipped:], firsts) - first_number for skipped in (0, 1))
        first_number += len(levels[-1].supports)
        levels.append(Level(np.log(runs.supports).astype(np.float32), prefixes, suffixes))
        numbers = np.arange(first_number, first_number + len(firsts), dtype=np.int32)
        _write_at_places(longest, runs, numbers, window.threads)
        if len(levels) == 2:
            pmi = _count_features(levels, np.arange(len(firsts), dtype=np.int32), size)[:, Count.LEAST_PMI]
            steps = np.clip((pmi + 3) * PMI_STEPS, 1, 255).astype(np.uint8)
            _write_at_places(pair_pmi[1:], runs, steps, window.threads)
        work = partial(_prefiltered, window, runs, levels, starts_word, prefilter)
        chunks = in_chunks(work, len(firsts), window.threads)
        chosen, words, starts_word = map(np.concatenate, zip(*chunks, strict=True))
        sizes = (runs.bounds[chosen + 1] - runs.bounds[chosen]).astype(np.int32)
        kept.append(_Kept(chosen, firsts[chosen], words, runs.supports[chosen], sizes))
        del chunks, work, firsts, numbers
        release_freed_memory(len(runs.places))
    return levels, kept, longest, pair_pmi


def _frequent_runs(window: Window) -> Iterator[Patterns]:
    """MC finds the short runs, and FPC grows the long ones from MC's longest."""
    short = combinations(window.items, window.support, window.threads)
    runs = next(short)
    by_rank = item_order(runs, window.items)
    yield runs
    for runs in short:
        yield runs
    longer = longer_patterns(runs, by_rank, window.items, window.support, window.threads)
    del runs
    yield from longer


def _prefiltered(
    window: Window,
    runs: Patterns,
    levels: list[Level],
    shorter_starts_word: NDArray[np.bool_],
    prefilter: Prefilter,
    rows: slice,
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.bool_]]:
    """Of some runs of the last level, the known words and those that pass the prefilter; and their word numbers.

    Also whether a word of the dictionary starts with each run. If none does, its longer runs need no lookup.
    """
    chosen, runs, (shorter, level) = np.arange(rows.start, rows.stop, dtype=np.int32), runs.sliced(rows), levels[-2:]
    items, annotation = window.items, window.annotation
    starts_word, tables = shorter_starts_word[level.prefixes[rows]], (base_dictionary().table, window.hidden.table)
    features, has_loose_joiner = _prefilter_features(runs, items, annotation.shapes, annotation.gaps, PROBABILITIES)
    words = _dictionary_numbers(runs, starts_word, window.texts.batch.codes, items.offsets, *tables)
    features[:, PrefilterColumn.SUPPORT] = supports = level.supports[rows]
    features[:, PrefilterColumn.PREFIX_SHARE] = supports - shorter.supports[level.prefixes[rows]]
    features[:, PrefilterColumn.SUFFIX_SHARE] = supports - shorter.supports[level.suffixes[rows]]
    passed = ~has_loose_joiner & ((words > 0) | prefilter(features, runs.first_places(), len(levels)))
    return chosen[passed], words[passed], starts_word


def _write_count_features(
    counts: Rows,
    at: NDArray[np.int32],
    levels: Sequence[Level],
    chosen: NDArray[np.int32],
    size: np.float32,
    rows: slice,
) -> None:
    counts[at[rows]] = _count_features(levels, chosen[rows], size)


def _count_features(levels: Sequence[Level], chosen: NDArray[np.int32], size: np.float32) -> Rows:
    own = levels[-1].supports[chosen]
    heads, tails = np.empty((2, len(levels) - 1, len(chosen)), np.float32)
    prefixes, suffixes = chosen, chosen
    for index in reversed(range(len(levels) - 1)):
        prefixes, suffixes = levels[index + 1].prefixes.take(prefixes), levels[index + 1].suffixes.take(suffixes)
        heads[index], tails[index] = levels[index].supports.take(prefixes), levels[index].supports.take(suffixes)
    pmi = own + size - heads - tails[::-1]
    rows = np.empty((len(chosen), len(Count)), np.float32)
    rows[:, Count.SUPPORT], rows[:, Count.WINDOW_SIZE] = own, size
    rows[:, Count.PREFIX_SHARE], rows[:, Count.SUFFIX_SHARE] = own - heads[-1], own - tails[-1]
    rows[:, Count.LEAST_PMI], rows[:, Count.GREATEST_PMI] = pmi.min(0), pmi.max(0)
    rows[:, Count.FIRST_CUT_PMI], rows[:, Count.LAST_CUT_PMI] = pmi[0], pmi[-1]
    rows[:, Count.INSEPARABILITY] = own - np.minimum(heads, tails[::-1]).max(0)
    return rows


def _write_at_places(at_place: NDArray[Any], runs: Patterns, values: NDArray[Any], threads: int | None) -> None:
    """Runs of one length never share a place, so threads do not write to the same one."""

    def write(first: int, stop: int) -> None:
        _scatter(at_place, runs.bounds[first:], runs.places, values[first:stop])

    in_shares(write, runs.bounds, threads)


@kernel
def _scatter(
    at_place: NDArray[Any], bounds: NDArray[np.int64], places: NDArray[np.int32], values: NDArray[Any]
) -> None:
    for row, value in enumerate(values):
        for index in range(bounds[row], bounds[row + 1]):
            prefetch(at_place, places[min(index + 4 * _AHEAD, len(places) - 1)])
            at_place[places[index]] = value


@kernel
def _dictionary_numbers(
    runs: Patterns,
    starts_word: NDArray[np.bool_],
    codes: NDArray[np.uint32],
    offsets: NDArray[np.int32],
    dictionary: PrefixTable,
    hidden: PrefixTable,
) -> NDArray[np.int32]:
    """0 for an unknown run. Only those with `starts_word` are looked up, and it is cleared if no word starts so."""
    (lengths, _, bounds, places), (hashes, numbers), (hidden_hashes, hidden_values) = runs, dictionary, hidden
    rows = np.flatnonzero(starts_word)
    words, states, last = np.zeros(len(lengths), np.int32), np.zeros(len(rows), np.uint64), len(rows) - 1
    for index, row in enumerate(rows):
        prefetch(offsets, places[bounds[rows[min(index + 4 * _AHEAD, last)]]])
        prefetch(codes, offsets[places[bounds[rows[min(index + 2 * _AHEAD, last)]]]])
        place = places[bounds[row]]
        states[index] = hash_of(codes, offsets[place], offsets[place + lengths[row]])
    for index, row in enumerate(rows):
        prefetch_slot(hashes, numbers, states[min(index + 2 * _AHEAD, last)])
        slot = slot_of(hashes, states[index])
        starts_word[row] = hashes[slot] != 0
        if hidden_values[slot_of(hidden_hashes, states[index])] != REJECTED:
            words[row] = numbers[slot]
    return words


@kernel
def _prefilter_features(
    runs: Patterns,
    items: Items,
    shapes: NDArray[np.uint16],
    gaps: NDArray[np.uint8],
    probabilities: NDArray[np.float32],
) -> tuple[Rows, NDArray[np.bool_]]:
    """From each run's first few uses; and whether it starts or ends with a joiner, as no term does.

    The columns that come from supports are left at 0.
    """
    (lengths, _, bounds, places), (ids, _, _, kinds) = runs, items
    rows, has_loose_joiner = np.zeros((len(lengths), _PREFILTER_COLUMNS), np.float32), np.empty(len(lengths), np.bool_)
    for row, length in enumerate(lengths):
        soon = min(row + _AHEAD, len(lengths) - 1)
        for index in range(bounds[soon], min(bounds[soon + 1], bounds[soon] + _PREFILTER_USES)):
            start, end = places[index], places[index] + length
            for edge in range(2):
                prefetch(ids, end if edge else start - 1)
                prefetch(shapes, end - 1 if edge else start)
                prefetch(gaps, end if edge else start)
        uses, first = min(bounds[row + 1] - bounds[row], _PREFILTER_USES), places[bounds[row]]
        first_left, first_right = ids[first - 1], ids[first + length]
        has_loose_joiner[row] = (kinds[ids[first]] == JOINER) | (kinds[ids[first + length - 1]] == JOINER)
        word_cuts = phrase_cuts = in_name = np.float32(0)
        for place in range(np.uint32(first + 1), np.uint32(first + length)):
            word_cuts += probabilities[gaps[place, Gap.WORD_CUT]]
            phrase_cuts += probabilities[gaps[place, Gap.PHRASE_CUT]]
            in_name = np.float32(in_name + probabilities[gaps[place, Gap.IN_NAME]] / (length - 1))
        rows[row, PrefilterColumn.INNER_WORD_CUTS], rows[row, PrefilterColumn.IN_NAME] = word_cuts, in_name
        rows[row, PrefilterColumn.INNER_PHRASE_CUTS] = phrase_cuts
        rows[row, PrefilterColumn.LENGTH], rows[row, PrefilterColumn.INVERSE_LENGTH] = length, 1 / length
        share = np.float32(1 / uses)
        for index in range(bounds[row], bounds[row] + uses):
            start, end = np.uint32(places[index]), np.uint32(places[index] + length)
            left, right = ids[np.uint32(start - 1)], ids[end]
            rows[row, PrefilterColumn.LEFT_VARIETY] += share * ((left == BREAK) | (left != first_left))
            rows[row, PrefilterColumn.RIGHT_VARIETY] += share * ((right == BREAK) | (right != first_right))
            rows[row, PrefilterColumn.LEFT_WORD_CUT] += share * probabilities[gaps[start, Gap.WORD_CUT]]
            rows[row, PrefilterColumn.RIGHT_WORD_CUT] += share * probabilities[gaps[end, Gap.WORD_CUT]]
            rows[row, PrefilterColumn.LEFT_PHRASE_CUT] += share * probabilities[gaps[start, Gap.PHRASE_CUT]]
            rows[row, PrefilterColumn.RIGHT_PHRASE_CUT] += share * probabilities[gaps[end, Gap.PHRASE_CUT]]
            rows[row, PrefilterColumn.STARTS_WORD] += share * (shapes[start] & STARTS_WORD != 0)
            rows[row, PrefilterColumn.ENDS_WORD] += share * (shapes[np.uint32(end - 1)] & ENDS_WORD != 0)
    return rows, has_loose_joiner
