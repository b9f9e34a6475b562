"""Each candidate's expected uses as one unit, under unigram models fitted to the window by EM.

A unit is a single item or a candidate.
"""

from enum import IntEnum
from threading import Lock
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import inlined, kernel
from shengci.core.lanes import QUAD, prefetch, quad, rounded_down, store
from shengci.core.mlp import Rows
from shengci.lexicon.dictionary import base_dictionary
from shengci.miner.counting.items import BREAK, MAX_ITEMS
from shengci.miner.counting.owners import rank_at
from shengci.miner.counting.patterns import MOST_REPEATS
from shengci.miner.parallel import chunks, in_shares
from shengci.miner.ranking.annotation import ENDS_WORD, RARITY_MASK, RARITY_SHIFT, STARTS_WORD, Gap
from shengci.miner.ranking.candidates import Candidates, Window
from shengci.miner.ranking.network import LOGIT_STEPS
from shengci.miner.ranking.units import Link


class Unigram(IntEnum):
    """The models, fitted side by side: by counts alone, and weighted by the gap network's word or phrase cuts."""

    PLAIN = 0
    WORDS = 1
    PHRASES = 2


class _Edge(IntEnum):
    """An edge of the lattice. Its ends are distances from the segment's end."""

    UNIT = 0  # BREAK for a dictionary word too rare to be a unit.
    START = 1
    END = 2


MODELS = len(Unigram)
_EDGE_COLUMNS = len(_Edge)

_ROUNDS = 3
_DICTIONARY_WEIGHT = 0.2
# The models are computed in four lanes, of which the last repeats Unigram.PLAIN.
_UNKNOWN_PENALTIES = (np.array([0.15, 0.3, 0.3, 0.15]) ** np.arange(MAX_ITEMS)[:, None]).astype(np.float32)
"""By the number of items after an unknown unit's first."""
_CUT_ODDS = np.exp(0.8 * np.clip((np.arange(256) - 128) / LOGIT_STEPS, -6, 6))[:, None]
_WORD_CUT_ODDS = np.where(np.arange(QUAD) == Unigram.WORDS, _CUT_ODDS, 1)
_PHRASE_CUT_ODDS = np.where(np.arange(QUAD) == Unigram.PHRASES, _CUT_ODDS, 1)
_BY_RARITY = np.repeat(_DICTIONARY_WEIGHT * np.exp(-3.5 - np.arange(16))[:, None], QUAD, axis=1)
# Uses are summed as whole numbers, so that the sums do not depend on how threads share the texts.
# Times MOST_REPEATS, this is still exact as a float32.
_WHOLE_USE = 1 << 20
_LONGEST_SEGMENT = 256
_MOST_EDGES = _LONGEST_SEGMENT * (MAX_ITEMS + 1)
_EDGES_AT_ONCE = 1 << 15
_TINY = 1e-200
_AHEAD = 12
_UNITS_AT_ONCE = 1 << 15


class Usage(NamedTuple):
    uses: Rows
    """For each candidate and model, its expected uses as one unit."""
    occurrences: Rows
    cuts: NDArray[np.uint8]
    """For the gap before each place, the probability of a cut under Unigram.WORDS, out of 255."""


def fit_usage(window: Window, candidates: Candidates, longest: NDArray[np.int32]) -> Usage:
    """`longest` has the longest unit that starts at each place."""
    items, (shapes, gaps, _), starts = window.items, window.annotation, window.texts.batch.starts
    (blocks, texts), singles, words, links = items.texts, len(items.kinds), candidates.words, candidates.units.links
    # By rank. The last entry is for a window with no text.
    repeats = np.append(np.minimum(window.support.weights, MOST_REPEATS), 1).astype(np.uint8)[texts]
    occurrences = _occurrences(longest, links, blocks, repeats)
    unknown = np.concatenate([np.zeros(singles, np.bool_), words == 0])
    priors = np.full(len(links), 1e-7, np.float32)
    priors[singles:] = np.where(words > 0, np.exp(base_dictionary().log_probabilities[words]), 0)
    total, cuts = max(occurrences[:singles].sum(), 1), np.full(len(longest), 255, np.uint8)

    def turn_into_weights(uses: Rows) -> None:
        for rows in chunks(len(uses), _UNITS_AT_ONCE):
            leave_one_out = np.maximum(1 - 1 / np.maximum(occurrences[rows], 1), 0.1) / total
            penalties = _UNKNOWN_PENALTIES.take(unknown[rows] * (links[rows, Link.LENGTH] - 1), axis=0)
            uses[rows] *= penalties * leave_one_out[:, None]
            uses[rows] += _DICTIONARY_WEIGHT * priors[rows, None]

    def add_expected_uses(first_text: int, stop_text: int) -> None:
        start, end = np.searchsorted(items.offsets[1:], starts[[first_text, stop_text]].astype(np.int32)) + 1
        units, flows = np.empty(_EDGES_AT_ONCE, np.uint32), np.empty((_EDGES_AT_ONCE, QUAD), np.float32)
        inputs = longest, links, uses, blocks, repeats, shapes, gaps, _WORD_CUT_ODDS, _PHRASE_CUT_ODDS, _BY_RARITY
        while end > start:
            end, filled = _expected_uses(units, flows, start, end, *inputs, cuts)
            # The threads share the sums, which in a large window take 100 MB.
            with lock:
                _add_flows(sums, units[:filled], flows)

    uses = np.repeat((occurrences / np.where(links[:, Link.LENGTH] == 1, 4, 1)).astype(np.float32)[:, None], QUAD, 1)
    sums, lock = np.empty(uses.shape), Lock()
    for _ in range(_ROUNDS):
        turn_into_weights(uses)
        sums[:] = 0
        in_shares(add_expected_uses, starts, window.threads)
        uses[:] = sums
        uses /= _WHOLE_USE
    return Usage(uses[singles:, :MODELS], occurrences[singles:], cuts)


@kernel
def _occurrences(
    longest: NDArray[np.int32], links: NDArray[np.int32], blocks: NDArray[np.uint64], repeats: NDArray[np.uint8]
) -> Rows:
    """Of each unit, weighted. A unit occurs wherever a longer one that starts with it does."""
    occurrences = np.zeros(len(links), np.int64)
    for place, unit in enumerate(longest):
        prefetch(occurrences, longest[min(place + 2 * _AHEAD, len(longest) - 1)])
        occurrences[np.uint32(unit)] += np.int64(repeats[rank_at(blocks, place)])
    for unit in range(len(links) - 1, BREAK, -1):
        occurrences[links[unit, Link.PREFIX]] += occurrences[unit]
    occurrences[BREAK] = 0
    return occurrences.astype(np.float32)


@kernel
def _add_flows(sums: NDArray[np.float64], units: NDArray[np.uint32], flows: Rows) -> None:
    for edge, unit in enumerate(units):
        prefetch(sums, units[min(edge + 4 * _AHEAD, len(units) - 1)])
        store(sums, unit, 0, quad(sums, unit, 0) + quad(flows, edge, 0))


@kernel
def _expected_uses(
    units: NDArray[np.uint32],
    flows: Rows,
    first: int,
    stop: int,
    longest: NDArray[np.int32],
    links: NDArray[np.int32],
    weights: Rows,
    blocks: NDArray[np.uint64],
    repeats: NDArray[np.uint8],
    shapes: NDArray[np.uint16],
    gaps: NDArray[np.uint8],
    word_cut_odds: NDArray[np.float64],
    phrase_cut_odds: NDArray[np.float64],
    by_rarity: NDArray[np.float64],
    cuts: NDArray[np.uint8],
) -> tuple[int, int]:
    """Forward-backward over each segment: a line, or as much of one as floating point can hold.

    It goes back from `stop`, and writes each edge's unit and expected uses until there may be no room for more.
    Returns the place where it stopped, and the number of edges.
    """
    # By distance from the segment's end: the weight of all paths from a place on, with and without the odds of a cut
    # before it; and the probability of a cut.
    backward, sums, forward = np.ones((3, _LONGEST_SEGMENT + 1, QUAD))
    edges = np.empty((_MOST_EDGES, _EDGE_COLUMNS), np.uint32)
    paths, ones = np.empty((len(edges), QUAD)), quad(backward, 0, 0)
    end, written = stop, 0
    while end > first and written + _MOST_EDGES <= len(units):
        if longest[end - 1] == BREAK:
            end -= 1
            continue
        size = filled = word_end = 0
        while size < _LONGEST_SEGMENT and longest[end - size - 1] != BREAK:
            size += 1
            place = np.uint64(end - size)
            # A unit's prefix is known only once its own link has come.
            far, near = np.uint32(longest[max(end - size - 2 * _AHEAD, 0)]), longest[max(end - size - _AHEAD, 0)]
            for soon in (far, np.uint32(links[np.uint32(near), Link.PREFIX])):
                prefetch(links, soon)
                prefetch(weights, soon)
            unit, shape, weight = np.uint32(longest[place]), shapes[place], ones * 0
            store(forward, size - 1, 0, weight)
            word_end = size - 1 if shape & ENDS_WORD else word_end
            rare_word = shape & STARTS_WORD != 0 and size - word_end > 1
            while unit != BREAK:
                after = size - links[unit, Link.LENGTH]
                if after >= 0:
                    rare_word &= after != word_end
                    _put_edge(edges, np.uint64(filled), unit, size, after)
                    store(paths, filled, 0, quad(weights, unit, 0) * quad(backward, after, 0))
                    weight, filled = weight + quad(paths, filled, 0), filled + 1
                unit = np.uint32(links[unit, Link.PREFIX])
            if rare_word:
                _put_edge(edges, np.uint64(filled), BREAK, size, word_end)
                rare = quad(by_rarity, shape >> RARITY_SHIFT & RARITY_MASK, 0)
                store(paths, filled, 0, rare * quad(backward, word_end, 0))
                weight, filled = weight + quad(paths, filled, 0), filled + 1
            odds = quad(word_cut_odds, gaps[place, Gap.WORD_CUT], 0) * quad(
                phrase_cut_odds, gaps[place, Gap.PHRASE_CUT], 0
            )
            store(backward, size, 0, weight * odds)
            store(sums, size, 0, weight)
            plain, by_words, by_phrases = (
                sums[size, Unigram.PLAIN],
                sums[size, Unigram.WORDS],
                sums[size, Unigram.PHRASES],
            )
            if min(plain, by_words, by_phrases) < _TINY or max(by_words, by_phrases) > 1 / _TINY:
                break
        whole = _WHOLE_USE * np.int64(repeats[rank_at(blocks, end - 1)])
        store(forward, size, 0, ones)
        for edge in range(filled - 1, -1, -1):
            at = np.uint64(edge)
            unit, before, after = edges[at, _Edge.UNIT], edges[at, _Edge.START], edges[at, _Edge.END]
            flow = quad(forward, before, 0) * (quad(paths, edge, 0) / quad(sums, before, 0))
            store(forward, after, 0, quad(forward, after, 0) + flow)
            store(flows, written, 0, rounded_down(flow * whole))
            units[np.uint64(written)], written = unit, written + 1
        for before in range(1, size + 1):
            cuts[end - before] = np.uint8(255 * forward[before, Unigram.WORDS])
        end -= size
    return end, written


@inlined
def _put_edge(edges: NDArray[np.uint32], edge: np.uint64, unit: np.uint32 | int, start: int, end: int) -> None:
    edges[edge, _Edge.UNIT], edges[edge, _Edge.START], edges[edge, _Edge.END] = unit, start, end
