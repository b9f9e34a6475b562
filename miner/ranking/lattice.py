"""How often each candidate reads best as one unit, under unigram models fitted to the window by EM.

Three models are fitted side by side: one from counts alone, one that also heeds the network's word cuts, and one that
heeds its phrase cuts. A unit is a single item or a candidate.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.lexicon.dictionary import base_dictionary
from shengci.miner.counting.items import BREAK, MAX_ITEMS
from shengci.miner.counting.patterns import MOST_REPEATS, Patterns
from shengci.miner.parallel import in_shares
from shengci.miner.ranking.candidates import Candidates, Window
from shengci.miner.ranking.judge import Rows
from shengci.miner.ranking.network import LOGIT_STEPS
from shengci.miner.ranking.reading import ENDS_WORD, PHRASE_CUT, RARITY_SHIFT, STARTS_WORD, WORD_CUT

MODELS = 3

_ROUNDS = 3
_DICTIONARY_WEIGHT = 0.2
_UNKNOWN_PENALTY = np.array([0.15, 0.3, 0.3])
"""For each item after an unknown unit's first."""
_CUT_ODDS = np.exp(0.8 * np.clip((np.arange(256) - 128) / LOGIT_STEPS, -6, 6))
_BY_RARITY = _DICTIONARY_WEIGHT * np.exp(-3.5 - np.arange(16))
# Uses are summed as integers, so that the sums do not depend on how threads share the texts.
_WHOLE_USE = 1 << 20
_LONGEST_STRETCH = 256
_TINY = 1e-200


class Lattice(NamedTuple):
    """Units are numbered as items, then as candidates. Those that start at one place are prefixes of each other."""

    longest: NDArray[np.int32]
    """The longest unit that starts at each place."""
    links: NDArray[np.int32]
    """For each unit, its length and the next shorter unit that is its prefix, or BREAK."""


class Usage(NamedTuple):
    lattice: Lattice
    uses: Rows
    """For each candidate and model, its expected uses as one unit."""
    occurrences: Rows
    cuts: NDArray[np.uint8]
    """For the gap before each place, the chance of a cut under the second model, out of 255."""


def fit_usage(window: Window, candidates: Candidates) -> Usage:
    items, patterns, singles = window.items, candidates.patterns, len(window.items.kinds)
    repeats = np.minimum(window.support.weights, MOST_REPEATS)
    longest, links, occurrences = _link(items.ids, items.texts, repeats, singles, patterns)
    unknown = np.concatenate([np.zeros(singles, np.bool_), candidates.words == 0])
    penalties = _UNKNOWN_PENALTY ** (unknown * (links[:, 0] - 1))[:, None]
    known = np.where(candidates.words > 0, np.exp(base_dictionary().log_probabilities[candidates.words]), 0)
    priors = _DICTIONARY_WEIGHT * np.concatenate([np.full(singles, 1e-7), known])[:, None]
    total, cuts = max(occurrences[:singles].sum(), 1), np.full(len(items.ids), 255, np.uint8)
    text_places = np.searchsorted(items.offsets[1:], window.texts.batch.starts.astype(np.int32)) + 1
    # Each use is judged by the others, or any rare run would explain itself.
    others = (np.maximum(1 - 1 / np.maximum(occurrences, 1), 0.1) / total)[:, None]

    def expect(weights: Rows, first: int, stop: int) -> NDArray[np.int64]:
        span = (text_places[first], text_places[stop])
        tables = (_CUT_ODDS, _BY_RARITY)
        return _expect(*span, longest, links, weights, items.texts, repeats, *window.reading, *tables, cuts)

    uses = np.repeat(occurrences[:, None] / np.where(links[:, :1] == 1, 4, 1), MODELS, axis=1)
    for _ in range(_ROUNDS):
        weights = (uses * others * penalties + priors).astype(np.float32)
        uses = np.sum(in_shares(partial(expect, weights), text_places, window.threads), axis=0) / _WHOLE_USE
    return Usage(Lattice(longest, links), uses[singles:].astype(np.float32), occurrences[singles:], cuts)


@kernel
def _link(
    ids: NDArray[np.int32], texts: NDArray[np.int32], repeats: NDArray[np.int64], singles: int, patterns: Patterns
) -> tuple[NDArray[np.int32], NDArray[np.int32], Rows]:
    lengths, _, bounds, places = patterns
    longest, links = ids.copy(), np.zeros((singles + len(lengths), 2), np.int32)
    occurrences, plain = np.zeros(len(links), np.int64), (repeats == 1).all()
    links[:singles, 0] = 1
    for place, item in enumerate(ids):
        if item != BREAK:
            occurrences[item] += repeats[texts[place]]
    for row, length in enumerate(lengths):
        unit = singles + row
        links[unit, 0], links[unit, 1] = length, longest[places[bounds[row]]]
        for index in range(bounds[row], bounds[row + 1]):
            longest[places[index]] = unit
            occurrences[unit] += 1 if plain else repeats[texts[places[index]]]
    return longest, links, occurrences.astype(np.float32)


@kernel
def _expect(
    first: int,
    stop: int,
    longest: NDArray[np.int32],
    links: NDArray[np.int32],
    weights: Rows,
    texts: NDArray[np.int32],
    repeats: NDArray[np.int64],
    shapes: NDArray[np.uint16],
    gaps: NDArray[np.uint8],
    cut_odds: NDArray[np.float64],
    by_rarity: NDArray[np.float64],
    cuts: NDArray[np.uint8],
) -> NDArray[np.int64]:
    """Forward-backward over each stretch: a line, or as much of one as floating point can hold."""
    uses = np.zeros((len(links), MODELS), np.int64)
    # Both by distance from the stretch's end: the weight of all readings from a place on, and the chance of a cut.
    onward, reached = np.empty((2, _LONGEST_STRETCH + 1, MODELS))
    # The edges that leave each place: a unit (BREAK for a dictionary word too rare to be one), its end, its chance.
    edges = np.empty((_LONGEST_STRETCH * (MAX_ITEMS + 1), 3), np.int32)
    chances = np.empty((len(edges), MODELS), np.float32)
    end = stop
    while end > first:
        if longest[end - 1] == BREAK:
            end -= 1
            continue
        onward[0, 0] = onward[0, 1] = onward[0, 2] = 1.0
        size = filled = word_end = 0
        while size < _LONGEST_STRETCH and longest[end - size - 1] != BREAK:
            size += 1
            place, own_first = end - size, filled
            unit, shape = longest[place], shapes[place]
            word_end = size - 1 if shape & ENDS_WORD else word_end
            rare_word = shape & STARTS_WORD != 0 and size - word_end > 1
            plain = by_words = by_phrases = 0.0
            while unit != BREAK:
                after = size - links[unit, 0]
                if after >= 0:
                    rare_word &= after != word_end
                    plain += weights[unit, 0] * onward[after, 0]
                    by_words += weights[unit, 1] * onward[after, 1]
                    by_phrases += weights[unit, 2] * onward[after, 2]
                    edges[filled, 0], edges[filled, 1], edges[filled, 2] = unit, size, after
                    filled += 1
                unit = links[unit, 1]
            rare = by_rarity[shape >> RARITY_SHIFT & 15]
            if rare_word:
                plain += rare * onward[word_end, 0]
                by_words += rare * onward[word_end, 1]
                by_phrases += rare * onward[word_end, 2]
                edges[filled, 0], edges[filled, 1], edges[filled, 2] = BREAK, size, word_end
                filled += 1
            inverses = (1 / plain, 1 / by_words, 1 / by_phrases)
            for edge in range(own_first, filled):
                unit, after = edges[edge, 0], edges[edge, 2]
                for model in range(MODELS):
                    weight = rare if unit == BREAK else weights[unit, model]
                    chances[edge, model] = weight * onward[after, model] * inverses[model]
            onward[size, 0] = plain
            onward[size, 1] = by_words * cut_odds[gaps[place, WORD_CUT]]
            onward[size, 2] = by_phrases * cut_odds[gaps[place, PHRASE_CUT]]
            reached[size - 1, 0] = reached[size - 1, 1] = reached[size - 1, 2] = 0.0
            if min(plain, by_words, by_phrases) < _TINY or max(by_words, by_phrases) > 1 / _TINY:
                break
        whole = _WHOLE_USE * repeats[texts[end - 1]]
        reached[size, 0] = reached[size, 1] = reached[size, 2] = 1.0
        for edge in range(filled - 1, -1, -1):
            unit, before, after = edges[edge, 0], edges[edge, 1], edges[edge, 2]
            cuts[end - before] = np.uint8(255 * reached[before, 1])
            for model in range(MODELS):
                flow = reached[before, model] * chances[edge, model]
                reached[after, model] += flow
                uses[unit, model] += np.int64(flow * whole)
        end -= size
    return uses
