"""How much of a query a title must cover to be a hit, judged by how much the catalogue's best titles cover."""

from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import inlined, kernel
from shengci.lexicon.search_tokens import token_classes
from shengci.miner.queries.guesses import guess_pairs
from shengci.miner.queries.spelling_model import AFTER_HAN, FIRST_HAN, shipped_model
from shengci.miner.queries.titles import TitleIndex, Titles, place_of, titles_of_words, token_batch

UNITS_PER_NAT = 4
"""Weights are whole numbers, so that the engine's sums are exactly ours."""

# A hit covers this share of what the best title does. And it lacks at most three times what that title lacks, not
# counting words that no title has. So the closer the best title comes, the closer the others must.
_SHARE_OF_BEST, _TIMES_LACKING = 0.45, 3
_MOST_HITS = 120
"""Unless more titles are equal to the best."""
_LEAST_SHARE = 0.25
"""Of the query. A title that covers less, and does not name the goods, shares a character by chance."""
_SHARE_IF_UNKNOWN = 0.6
# In a catalogue of a few hundred titles, a word's count says little about it.
_PRIOR_TITLES, _PRIOR_IDF = 3000, 5.0
_HEAVIEST = 150


class Preference(NamedTuple):
    """That every hit hold one of the words from `start` to `end`. It is kept if the best title with `word` is good."""

    word: int
    start: int
    end: int
    share_of_others: float
    """That title must cover this share of what the best title with none of those words does."""
    share_of_query: float
    """And this share of the words that any title has."""


class Coverage(NamedTuple):
    """The first three lists have a value for each word."""

    weights: list[int]
    titles: list[int]
    """How many hold the word."""
    is_held: list[int]
    """Whether the best title holds it."""
    kept: list[Preference]
    least: int
    """What the words that a hit holds must weigh."""
    best_titles: int
    """How many are as good as the best, or 0 if no title comes near the query."""
    hits: Titles
    scores: NDArray[np.uint16]
    """Of the hits, with the longer words."""
    guesses: dict[int, list[str]]
    """For each token that may be a slip, the pairs of characters that titles have in its place."""


def coverage(
    index: TitleIndex, words: Sequence[str], tokens: int, factors: Sequence[float], preferences: Sequence[Preference]
) -> Coverage:
    """A word weighs its factor times its idf. Earlier preferences outrank later ones.

    The first so many words are the query's `tokens`, in order, and decide what is a hit. The others are longer, and
    help only to tell which hit is the best.
    """
    (codes, starts), grams, model = token_batch(words), index.grams, shipped_model()
    scales = np.array(factors, np.float64)
    table = np.array(preferences, np.float64).reshape(-1, len(Preference._fields))
    known = len(index), grams.pairs, model.bounds, model.meant, model.costs, *index.postings
    rows, is_kept, least, best_titles, hits, scores, pairs = _coverage(
        codes, starts, token_classes(), grams.slots, tokens, scales, table, *known
    )
    guesses: dict[int, list[str]] = {}
    for token, left, right in pairs.tolist():
        guesses.setdefault(token, []).append(chr(left) + chr(right))
    weights, titles, is_held = rows.tolist()
    kept = list(compress(preferences, is_kept.tolist()))
    return Coverage(weights, titles, is_held, kept, least, best_titles, hits, scores, guesses)


@kernel
def _coverage(
    codes: NDArray[np.uint32],
    starts: NDArray[np.int64],
    classes: NDArray[np.uint8],
    slots: NDArray[np.uint64],
    tokens: int,
    factors: NDArray[np.float64],
    preferences: NDArray[np.float64],
    live: int,
    pairs: NDArray[np.uint8],
    bounds: NDArray[np.int32],
    meant: NDArray[np.uint16],
    costs: NDArray[np.uint8],
    hashes: NDArray[np.uint64],
    numbers: NDArray[np.int32],
    lists: NDArray[Any],
    pool: NDArray[np.int32],
    titles: NDArray[Any],
) -> tuple[NDArray[np.int64], NDArray[np.bool_], int, int, Titles, NDArray[np.uint16], NDArray[np.int64]]:
    by_word = titles_of_words(codes, starts, classes, slots, hashes, numbers, lists, pool)
    rows, is_kept = np.zeros((3, len(by_word)), np.int64), np.zeros(len(preferences), np.bool_)
    weights, sizes, is_held, scores = rows[0], rows[1], rows[2], np.zeros(len(titles), np.uint16)
    total = attainable = 0
    for word, own in enumerate(by_word):
        idf = (live * np.log((max(live, len(own)) + 1) / (len(own) + 1)) + _PRIOR_TITLES * _PRIOR_IDF) / (
            live + _PRIOR_TITLES
        )
        weight = min(int(np.ceil(UNITS_PER_NAT * factors[word] * idf)), _HEAVIEST)
        weights[word], sizes[word] = weight, len(own)
        if word < tokens:
            total, attainable = total + weight, attainable + weight * (len(own) > 0)
            _add_weight(scores, own, weight)
    best, characters = _greatest(scores), codes[starts[:tokens]].astype(np.uint64)
    characters[(characters < FIRST_HAN) | (characters >= AFTER_HAN)] = 0
    guesses = guess_pairs(
        characters, by_word, weights, scores, best, pairs, bounds, meant, costs, hashes, numbers, lists, pool
    )
    found = _titles_over(scores, max(int(_LEAST_SHARE * best), 1), titles)
    for number, (word, start, end, share_of_others, share_of_query) in enumerate(preferences):
        with_word = _best_of_both(scores, found, by_word[int(word)])
        if with_word >= max(share_of_query * attainable, 1):
            meeting, others = _divided(found, by_word[int(start) : int(end)], len(scores))
            if with_word >= share_of_others * _best_of_both(scores, others, others):
                found, is_kept[number] = meeting, True
    own_scores = scores[found]
    if not len(found) or (_greatest(own_scores) < _LEAST_SHARE * total and not is_kept.any()):
        return rows, is_kept, int(_SHARE_IF_UNKNOWN * total), 0, found[:0], own_scores[:0], guesses
    titles_by_score = np.bincount(own_scores)
    least = _least_score(titles_by_score, attainable)
    hits = found[own_scores >= least]
    for word in range(tokens, len(by_word)):
        _add_weight(scores, by_word[word], weights[word])
    best_title = hits[scores[hits].argmax()]
    for word, own in enumerate(by_word):
        at = place_of(own, best_title, 0)
        is_held[word] = at < len(own) and own[at] == best_title
    return rows, is_kept, least, titles_by_score[-1], hits, scores[hits], guesses


@inlined
def _greatest(scores: NDArray[np.uint16]) -> int:
    """Unlike numba's `max` of an array, this loop is compiled to vector instructions."""
    greatest = np.uint16(0)
    for at in range(len(scores)):
        greatest = max(greatest, scores[at])
    return int(greatest) + 0


@kernel
def _add_weight(scores: NDArray[np.uint16], titles: Titles, weight: int) -> None:
    # A title that another thread adds meanwhile has no score.
    for title in titles[: place_of(titles, len(scores), 0)]:
        scores[np.uint32(title)] += np.uint16(weight)


@kernel
def _least_score(titles_by_score: NDArray[np.int64], attainable: int) -> int:
    best = len(titles_by_score) - 1
    least = max(int(np.ceil(_SHARE_OF_BEST * best)), attainable - _TIMES_LACKING * (attainable - best))
    hits = titles_by_score[best]
    for score in range(best - 1, least - 1, -1):
        hits += titles_by_score[score]
        if hits > _MOST_HITS:
            return score + 1
    return least


@kernel
def _titles_over(scores: NDArray[np.uint16], least: int, titles: NDArray[Any]) -> Titles:
    found, size = np.empty(len(scores), np.int32), 0
    for title in range(len(scores)):
        # With no branch, which the processor would often guess wrong.
        found[np.uint64(size)] = title
        size += scores[title] >= least
    live = 0
    for title in found[:size]:
        found[np.uint64(live)] = title
        live += titles[np.uint32(title)].is_live
    return found[:live]


@kernel
def _divided(found: Titles, by_word: list[Titles], titles: int) -> tuple[Titles, Titles]:
    """Those that hold any of the words, and the others."""
    holds = np.zeros(titles, np.bool_)
    for own in by_word:
        for title in own[: place_of(own, titles, 0)]:
            holds[np.uint32(title)] = True
    holding, others, size = np.empty_like(found), np.empty_like(found), 0
    for at, title in enumerate(found):
        holding[np.uint64(size)] = others[np.uint64(at - size)] = title
        size += holds[np.uint32(title)]
    return holding[:size], others[: len(found) - size]


@kernel
def _best_of_both(scores: NDArray[np.uint16], one: Titles, other: Titles) -> int:
    few, many = (one, other) if len(one) < len(other) else (other, one)
    best = at = 0
    for title in few:
        if title < len(scores) and scores[title] > best:
            at = place_of(many, title, at)
            if at < len(many) and many[at] == title:
                best = int(scores[title])
    return best
