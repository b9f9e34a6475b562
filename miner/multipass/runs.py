"""The frequent runs of a packed window, as a trie. One number for each place stands for all their occurrences."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.miner.counting.filters import Step, has_whole_ends, is_unambiguous, maximal
from shengci.miner.counting.items import BREAK
from shengci.miner.counting.patterns import Patterns, Support, bounds_of, split
from shengci.miner.multipass.packed import PackedWindow

_BYTES_PER_OCCURRENCE = 64


class Runs(NamedTuple):
    """The trie's nodes, shortest first. Node `i` for each item id `i` is a root, of length 0, frequent or not."""

    longest: NDArray[np.int32]
    """For each place, the deepest node that starts there."""
    lengths: NDArray[np.int32]
    supports: NDArray[np.int64]
    occurrences: NDArray[np.int32]
    prefixes: NDArray[np.int32]
    """Each node's parent; BREAK for a root."""

    def patterns(self, chosen: NDArray[np.int64]) -> Patterns:
        """Some nodes with their places, found in one scan of the window."""
        bounds, rows = bounds_of(self.occurrences[chosen]), np.full(len(self.lengths), -1, np.int32)
        rows[chosen] = np.arange(len(chosen))
        places = _places(self.longest, self.prefixes, rows, int(chosen.min(initial=len(rows))), bounds)
        return Patterns(self.lengths[chosen], self.supports[chosen], bounds, places)

    def batches(self, chosen: NDArray[np.int64], window: PackedWindow) -> list[NDArray[np.int64]]:
        """Batches of nodes whose places fit the working memory. None is empty."""
        costs = self.occurrences[chosen] * np.int64(_BYTES_PER_OCCURRENCE)
        return [batch for batch in window.batches(chosen, costs) if len(batch)]

    def of_length(self, length: int) -> NDArray[np.int64]:
        return np.flatnonzero(self.lengths == length)

    def at_pairs(self, values: NDArray[Any], window: PackedWindow) -> NDArray[Any]:
        """For each place, the value of the frequent pair that starts there, or 0. `values` follows `of_length(2)`."""
        pairs, at_places = self.of_length(2), np.zeros(window.size, values.dtype)
        for batch in self.batches(pairs, window):
            patterns = self.patterns(batch)
            at_places[patterns.places] = np.repeat(values[batch - pairs[0]], np.diff(patterns.bounds))
        return at_places

    def with_children(
        self, parents: NDArray[np.int64], supports: NDArray[np.int64], occurrences: NDArray[np.int64]
    ) -> "Runs":
        return self._replace(
            lengths=np.concatenate([self.lengths, self.lengths[parents] + 1]),
            supports=np.concatenate([self.supports, supports]),
            occurrences=np.concatenate([self.occurrences, occurrences], dtype=np.int32),
            prefixes=np.concatenate([self.prefixes, parents], dtype=np.int32),
        )

    def pruned(self, kept: NDArray[np.int64]) -> "Runs":
        """The roots and the `kept` nodes, renumbered in that order. It takes over `longest`."""
        nodes = np.concatenate([self.of_length(0), kept])
        numbers = np.full(len(self.lengths), -1, np.int32)
        numbers[nodes] = np.arange(len(nodes))
        for length in range(1, self.lengths[-1] + 1):
            dropped = np.flatnonzero((self.lengths == length) & (numbers < 0))
            numbers[dropped] = numbers[self.prefixes[dropped]]
        _renumber(self.longest, numbers)
        columns = (self.lengths[nodes], self.supports[nodes], self.occurrences[nodes])
        return Runs(self.longest, *columns, numbers[self.prefixes[nodes]])


def frequent_runs(window: PackedWindow, support: Support, most_items: int) -> tuple[Runs, NDArray[np.int32]]:
    """The runs that MC and FPC find, extended one item at a time; and for each, the run without its first item."""
    ids, roots = window.ids(), len(window.kinds)
    zeros, occurrences = np.zeros(roots, np.int32), np.zeros(roots, np.int32)
    np.add.at(occurrences, ids, np.int32(1))
    runs, suffixes = Runs(ids.copy(), zeros, np.zeros(roots, np.int64), occurrences, zeros), [zeros]
    for length in range(most_items):
        level = runs.of_length(length)
        for batch in runs.batches(level[level != BREAK], window):
            shorter = runs.patterns(batch)
            following, owners = ids[length:][shorter.places], window.owners(shorter.places)
            indexes = np.arange(len(owners), dtype=np.int32)
            parents, supports, bounds, indexes = split(shorter.bounds, indexes, following, owners, roots, support)
            places, sizes = shorter.places[indexes], np.diff(bounds)
            runs.longest[places] = np.repeat(np.arange(len(sizes), dtype=np.int32) + len(runs.lengths), sizes)
            runs = runs.with_children(batch[parents], supports, sizes)
            after = runs.longest[places[bounds[:-1]] + 1]
            suffixes.append(np.where(runs.lengths[after] > length, runs.prefixes[after], after))
    return runs, np.concatenate(suffixes)


def filtered_runs(window: PackedWindow, support: Support, most_items: int) -> Patterns:
    """The combinations that pass the paper's two filters."""
    runs, suffixes = frequent_runs(window, support, most_items)
    ids, pair_supports = window.ids(), runs.at_pairs(runs.supports[runs.of_length(2)], window)
    passed = np.zeros(len(runs.lengths), np.bool_)
    for batch in runs.batches(np.flatnonzero(runs.lengths > 1), window):
        patterns = runs.patterns(batch)
        passed[batch] = is_unambiguous(patterns, pair_supports) & has_whole_ends(patterns, ids, window.kinds)
    by_length = (np.flatnonzero(passed & (runs.lengths == length)) for length in range(1, most_items + 1))
    steps = [Step(survivors, runs.supports, runs.prefixes, suffixes) for survivors in by_length]
    return runs.patterns(
        np.concatenate([step.survivors[kept] for step, kept in zip(steps, maximal(steps), strict=True)])
    )


@kernel
def _places(
    longest: NDArray[np.int32],
    prefixes: NDArray[np.int32],
    rows: NDArray[np.int32],
    lowest: int,
    bounds: NDArray[np.int64],
) -> NDArray[np.int32]:
    places, ends = np.empty(bounds[-1], np.int32), bounds[:-1].copy()
    for place in range(len(longest)):
        node = longest[place]
        while node >= lowest:
            if rows[node] >= 0:
                places[ends[rows[node]]] = place
                ends[rows[node]] += 1
            node = prefixes[node]
    return places


@kernel
def _renumber(nodes: NDArray[np.int32], numbers: NDArray[np.int32]) -> None:
    for index in range(len(nodes)):
        nodes[index] = numbers[nodes[index]]
