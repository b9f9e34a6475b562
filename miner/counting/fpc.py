"""FPC: FP-growth whose items carry their positions, so that patterns only ever grow by adjacent items.

Stretches of frequent items are the transactions. A pattern belongs to its least frequent item, at that item's first
position in it, and grows from that item's conditional tree: the nodes above its own. Asking for adjacency at each step
replaces the paper's enumeration of every subset of a path.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.core.lanes import prefetch
from shengci.core.memory import release_freed_memory
from shengci.lexicon.prefixes import EMPTY_PREFIX, extend, slot_of
from shengci.miner.counting.items import BREAK, MAX_ITEMS, Items
from shengci.miner.counting.mc import frequent_items
from shengci.miner.counting.patterns import Patterns, Support, gathered, split
from shengci.miner.parallel import in_chunks, in_shares

_ROOT = 0
_AHEAD = 24
_RUNS_AT_ONCE = 1 << 16


def frequent_patterns(items: Items, support: Support, threads: int | None = None) -> Iterator[Patterns]:
    """The frequent runs of one item, of two, and so on to MAX_ITEMS."""
    # The header table: each frequent item's same-name links, held as the places that its nodes carry.
    header = frequent_items(items, support)
    yield header
    yield from longer_patterns(header, item_order(header, items), items, support, threads)


def item_order(header: Patterns, items: Items) -> NDArray[np.int32]:
    """The frequent items by falling support, then by first appearance."""
    named = items.ids[header.first_places()]
    return np.asarray(named[np.lexsort((named, -header.supports))])


def longer_patterns(
    level: Patterns, by_rank: NDArray[np.int32], items: Items, support: Support, threads: int | None
) -> Iterator[Patterns]:
    """The levels after `level`. The transactions are the stretches that it covers, as no others hold a longer run."""
    if not len(level.lengths):
        return
    nodes = _nodes(level, by_rank, items, threads)
    leads = np.concatenate(in_chunks(partial(_leads, level, nodes), len(level.lengths), threads, _RUNS_AT_ONCE))
    release_freed_memory(len(level.places))
    while len(level.lengths) and level.lengths[0] < MAX_ITEMS:
        level, leads = _grown(level, leads, nodes, items, support, threads)
        yield level


def _nodes(level: Patterns, by_rank: NDArray[np.int32], items: Items, threads: int | None) -> NDArray[np.int32]:
    """The node of an FP-tree that carries each place; the root for a place that `level` does not cover.

    A node is numbered after its parent, so of two nodes on one path the lower number is the ancestor. Only nodes of one
    path are ever compared, so each share of the lines has a tree of its own, which is small enough for the cache.
    """
    ranks, nodes = np.full(len(items.kinds), -1, np.int32), np.zeros(len(items.ids), np.int32)
    ranks[by_rank] = np.arange(len(by_rank))
    covered, lines = np.zeros(len(items.ids), np.bool_), np.flatnonzero(items.ids == BREAK) + 1
    _cover(covered, level.places, int(level.lengths[0]))

    def build(first: int, stop: int) -> None:
        own = slice(lines[first], lines[stop])
        _build_tree(nodes[own], items.ids[own], covered[own], ranks, by_rank)

    in_shares(build, lines, threads)
    return nodes


def _leads(level: Patterns, nodes: NDArray[np.int32], rows: slice) -> NDArray[np.int8]:
    """How many items each of some patterns has before the one that it belongs to."""
    firsts = level.sliced(rows).first_places()
    own = [gathered(nodes[index:], firsts) for index in range(level.lengths[0])]
    return np.asarray(np.argmax(own, axis=0), np.int8)


def _grown(
    level: Patterns,
    leads: NDArray[np.int8],
    nodes: NDArray[np.int32],
    items: Items,
    support: Support,
    threads: int | None,
) -> tuple[Patterns, NDArray[np.int8]]:
    """The patterns one item longer, and their leads."""
    length = int(level.lengths[0])

    def grow(first: int, stop: int) -> list[tuple[Patterns, NDArray[np.int8]]]:
        bounds, sides = level.bounds[first : stop + 1], []
        for leftwards in (False, True):
            beside = _conditional_neighbours(
                bounds, level.places, leads[first:stop], length, leftwards, nodes, items.ids
            )
            groups, supports, new_bounds, places = split(*beside, items.texts, len(items.kinds), support)
            lengths = np.full(len(supports), length + 1, np.int32)
            grown = Patterns(lengths, supports, new_bounds, places - np.int32(leftwards))
            sides.append((grown, leads[first + groups] + leftwards))
        return sides

    parts = [part for side in zip(*in_shares(grow, level.bounds, threads), strict=True) for part in side]
    return Patterns.joined([grown for grown, _ in parts]), np.concatenate([new_leads for _, new_leads in parts])


@kernel
def _cover(covered: NDArray[np.bool_], places: NDArray[np.int32], length: int) -> None:
    for number, place in enumerate(places):
        prefetch(covered, places[min(number + _AHEAD, len(places) - 1)])
        for index in range(length):
            covered[np.uint32(place + index)] = True


@kernel
def _build_tree(
    nodes: NDArray[np.int32],
    ids: NDArray[np.int32],
    covered: NDArray[np.bool_],
    ranks: NDArray[np.int32],
    by_rank: NDArray[np.int32],
) -> None:
    """Insert the items of each covered stretch, commonest first."""
    node_items = np.zeros(len(ids) + 1, np.int32)
    # A node's first child is numbered next after it. Only further children need the table: one a stretch at most.
    slots, stretches = 16, 0
    for place in range(1, len(ids)):
        stretches += covered[place - 1] and not covered[place]
    while slots < 2 * stretches:
        slots *= 2
    branches, children = np.zeros(slots, np.uint64), np.zeros(slots, np.int32)
    parents = np.zeros(len(ids) + 2, np.int32)
    path, line_nodes = np.empty(len(by_rank), np.int32), np.zeros(len(by_rank), np.int32)
    newest = start = depth = 0
    for end in range(len(ids)):
        if covered[end]:
            rank = ranks[ids[end]]
            if line_nodes[rank] != -1:
                line_nodes[rank], index = -1, depth
                while index and path[index - 1] > rank:
                    path[index], index = path[index - 1], index - 1
                path[index], depth = rank, depth + 1
            continue
        node = _ROOT
        for step in range(depth):
            item = by_rank[path[step]]
            if node == newest or (parents[node + 1] == node and node_items[node + 1] == item):
                child = node + 1
            else:
                branch = extend(extend(EMPTY_PREFIX, np.uint32(node)), np.uint32(item))
                slot = slot_of(branches, branch)
                if branches[slot] == 0:
                    branches[slot], children[slot] = branch, newest + 1
                child = children[slot]
            if child > newest:
                newest, parents[child], node_items[child] = child, node, item
            node = line_nodes[path[step]] = child
        for place in range(start, end):
            nodes[place] = line_nodes[ranks[ids[place]]]
        start, depth = end + 1, 0


@kernel
def _conditional_neighbours(
    bounds: NDArray[np.int64],
    places: NDArray[np.int32],
    leads: NDArray[np.int8],
    length: int,
    leftwards: bool,
    nodes: NDArray[np.int32],
    ids: NDArray[np.int32],
) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.int32]]:
    """The bounds and places of the occurrences whose adjacent item is in the conditional tree; and those items.

    A pattern grows rightwards and then leftwards, and its own item recurs only to the right, so it is reached once.
    """
    new_bounds, (kept, neighbours) = np.zeros(len(bounds), np.int64), np.empty((2, bounds[-1] - bounds[0]), np.int32)
    step, filled = -1 if leftwards else length, 0
    for pattern, lead in enumerate(leads):
        if leftwards or lead == 0:
            for index in range(bounds[pattern], bounds[pattern + 1]):
                soon = places[min(index + _AHEAD, len(places) - 1)]
                prefetch(nodes, soon + length // 2)
                prefetch(nodes, soon + step)
                prefetch(ids, soon + step)
                own, beside = nodes[np.uint32(places[index] + lead)], np.uint32(places[index] + step)
                kept[np.uint64(filled)], neighbours[np.uint64(filled)] = places[index], ids[beside]
                filled += (nodes[beside] != _ROOT) & (nodes[beside] + leftwards <= own)
        new_bounds[pattern + 1] = filled
    return new_bounds, kept[:filled], neighbours[:filled]
