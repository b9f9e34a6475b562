"""The frequent runs of the finest items, and a sieve that lets only the hopeful ones through to costly evidence."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.lexicon.dictionary import base_dictionary
from shengci.lexicon.prefixes import PrefixTable, hash_of, slot_of
from shengci.lexicon.snapshot import REJECTED, Snapshot
from shengci.miner.counting.fpc import item_order, longer_patterns
from shengci.miner.counting.items import BREAK, JOINER, Items
from shengci.miner.counting.mc import combinations
from shengci.miner.counting.patterns import Patterns, Support
from shengci.miner.parallel import in_chunks
from shengci.miner.ranking.judge import Rows
from shengci.miner.ranking.network import PROBABILITIES
from shengci.miner.ranking.reading import ENDS_WORD, IN_NAME, PHRASE_CUT, STARTS_WORD, WORD_CUT, Reading
from shengci.miner.texts import Texts

COUNTS = (
    *("support", "prefix_share", "suffix_share", "weakest_bond", "strongest_bond", "head_bond", "tail_bond", "size"),
    "inseparability",
)
"""The columns of `Candidates.counts`, all logarithms.

A bond is the pointwise mutual information of two parts. Inseparability is the share of the rarer part's support that
lies in the whole, at the cut where that share is least.
"""

SET_PHRASE_ITEMS = 5
SET_PHRASE_INSEPARABILITY = np.log(0.7)

BOND_STEPS = 16
_GLANCE_COLUMNS = 16
_GLANCED_USES = 8
_NO_TERM = -1


@dataclass(frozen=True)
class Window:
    """Texts, read and ready to be counted."""

    texts: Texts
    items: Items
    support: Support
    reading: Reading
    hidden: Snapshot
    threads: int | None


class Candidates(NamedTuple):
    """Runs of two or more items, shortest first: dictionary words, and the others that passed the sieve."""

    patterns: Patterns
    words: NDArray[np.int32]
    """Numbers in the dictionary; 0 for the unknown."""
    counts: Rows
    bonds: NDArray[np.uint8]
    """For the gap before each place, the bond of its two items in BOND_STEPS; 0 if the pair is infrequent."""


class _Level(NamedTuple):
    """Logarithms of all runs' supports, and where each run less its last or first item is in the level before."""

    supports: Rows
    prefixes: NDArray[np.int32]
    suffixes: NDArray[np.int32]


Sieve = Callable[[Rows, NDArray[np.int32], int], NDArray[np.bool_]]
"""From glances at some runs, their first places and their length, to whether each is worth more evidence."""


def find_candidates(window: Window, sieve: Sieve) -> Candidates:
    items = window.items
    size = np.float32(np.log(np.maximum(np.diff(window.texts.batch.starts) @ window.support.weights, 1)))
    at_place, bonds = np.zeros(len(items.ids), np.int32), np.zeros(len(items.ids), np.uint8)
    levels: list[_Level] = []
    kept = []
    for length, runs in enumerate(_frequent_runs(window), 1):
        firsts = runs.first_places()
        levels.append(_Level(np.log(runs.supports).astype(np.float32), at_place[firsts], at_place[firsts + 1]))
        _spread(at_place, runs.bounds, runs.places, np.arange(len(firsts), dtype=np.int32))
        if length == 1:
            continue
        if length == 2:
            strengths = _counts(levels, np.arange(len(firsts)), size)[:, COUNTS.index("weakest_bond")]
            steps = np.clip((strengths + 3) * BOND_STEPS, 1, 255).astype(np.uint8)
            bonds[runs.places + 1] = np.repeat(steps, np.diff(runs.bounds))
        sifted = in_chunks(partial(_sift, window, runs, length, levels, sieve), len(firsts), window.threads)
        chosen, words = map(np.concatenate, zip(*sifted, strict=True))
        kept.append((runs.take(chosen), words, _counts(levels, chosen, size)))
    patterns, all_words, counts = zip(*kept, strict=True)
    return Candidates(Patterns.joined(patterns), np.concatenate(all_words), np.concatenate(counts), bonds)


def _frequent_runs(window: Window) -> Iterator[Patterns]:
    """MC finds the short runs, and FPC grows the long ones from MC's longest."""
    short = combinations(window.items, window.support, window.threads)
    runs = next(short)
    by_rank = item_order(runs, window.items)
    yield runs
    for runs in short:
        yield runs
    yield from longer_patterns(runs, by_rank, window.items, window.support, window.threads)


def _sift(
    window: Window, runs: Patterns, length: int, levels: list[_Level], sieve: Sieve, rows: slice
) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    shorter, level = levels[-2:]
    bounds = runs.bounds[rows.start : rows.stop + 1]
    firsts, tables = runs.places[bounds[:-1]], (base_dictionary().table, window.hidden.table)
    words = _look_up(firsts, length, window.texts.batch.codes, window.items, *tables)
    glances = _glances(bounds, runs.places, length, window.items.ids, *window.reading, PROBABILITIES)
    glances[:, 0] = level.supports[rows]
    glances[:, 1] = level.supports[rows] - shorter.supports[level.prefixes[rows]]
    glances[:, 2] = level.supports[rows] - shorter.supports[level.suffixes[rows]]
    hopeful = sieve(glances, firsts, length)
    if length >= SET_PHRASE_ITEMS:
        free = np.flatnonzero(~hopeful & (glances[:, 3:5].min(axis=1) > 0.7) & (np.diff(bounds) > 5))
        hopeful[free] = _counts(levels, free + rows.start, np.float32(0))[:, -1] >= SET_PHRASE_INSEPARABILITY
    passed = np.flatnonzero((words > 0) | ((words == 0) & hopeful))
    return passed + rows.start, words[passed]


def _counts(levels: list[_Level], chosen: NDArray[np.int64], size: np.float32) -> Rows:
    own = levels[-1].supports[chosen]
    heads, tails = np.empty((2, len(levels) - 1, len(chosen)), np.float32)
    prefixes, suffixes = chosen.astype(np.int32), chosen.astype(np.int32)
    for index in reversed(range(len(levels) - 1)):
        prefixes, suffixes = levels[index + 1].prefixes[prefixes], levels[index + 1].suffixes[suffixes]
        heads[index], tails[index] = levels[index].supports[prefixes], levels[index].supports[suffixes]
    bonds = own + size - heads - tails[::-1]
    columns = [own, own - heads[-1], own - tails[-1], bonds.min(0), bonds.max(0), bonds[0], bonds[-1]]
    return np.stack([*columns, np.full(len(own), size), own - np.minimum(heads, tails[::-1]).max(0)], axis=1)


@kernel
def _spread(
    at_place: NDArray[np.int32], bounds: NDArray[np.int64], places: NDArray[np.int32], values: NDArray[np.int32]
) -> None:
    for row, value in enumerate(values):
        for index in range(bounds[row], bounds[row + 1]):
            at_place[places[index]] = value


@kernel
def _look_up(
    firsts: NDArray[np.int32],
    length: int,
    codes: NDArray[np.uint32],
    items: Items,
    dictionary: PrefixTable,
    hidden: PrefixTable,
) -> NDArray[np.int32]:
    """Each run's number in the dictionary, or 0, or _NO_TERM if it starts or ends with a joiner."""
    ids, _, offsets, kinds = items
    (hashes, numbers), (hidden_hashes, hidden_values) = dictionary, hidden
    words = np.zeros(len(firsts), np.int32)
    for row, place in enumerate(firsts):
        if kinds[ids[place]] == JOINER or kinds[ids[place + length - 1]] == JOINER:
            words[row] = _NO_TERM
            continue
        state = hash_of(codes, offsets[place], offsets[place + length])
        if hidden_values[slot_of(hidden_hashes, state)] != REJECTED:
            words[row] = numbers[slot_of(hashes, state)]
    return words


@kernel
def _glances(
    bounds: NDArray[np.int64],
    places: NDArray[np.int32],
    length: int,
    ids: NDArray[np.int32],
    shapes: NDArray[np.uint16],
    gaps: NDArray[np.uint8],
    probabilities: NDArray[np.float32],
) -> Rows:
    """Cheap evidence from each run's first few uses. The first three columns are left to the caller."""
    rows = np.zeros((len(bounds) - 1, _GLANCE_COLUMNS), np.float32)
    for row in range(len(rows)):
        uses, first = min(bounds[row + 1] - bounds[row], _GLANCED_USES), places[bounds[row]]
        share = np.float32(1 / uses)
        for index in range(bounds[row], bounds[row] + uses):
            start, end = places[index], places[index] + length
            rows[row, 3] += share * (ids[start - 1] == BREAK or ids[start - 1] != ids[first - 1])
            rows[row, 4] += share * (ids[end] == BREAK or ids[end] != ids[first + length])
            rows[row, 5] += share * probabilities[gaps[start, WORD_CUT]]
            rows[row, 6] += share * probabilities[gaps[end, WORD_CUT]]
            rows[row, 7] += share * probabilities[gaps[start, PHRASE_CUT]]
            rows[row, 8] += share * probabilities[gaps[end, PHRASE_CUT]]
            rows[row, 9] += share * (shapes[start] & STARTS_WORD != 0)
            rows[row, 10] += share * (shapes[end - 1] & ENDS_WORD != 0)
        for place in range(first + 1, first + length):
            rows[row, 11] += probabilities[gaps[place, WORD_CUT]]
            rows[row, 12] += probabilities[gaps[place, PHRASE_CUT]]
            rows[row, 13] += probabilities[gaps[place, IN_NAME]] / (length - 1)
        rows[row, 14], rows[row, 15] = length, 1 / length
    return rows
