"""Dictionary words and terms among tokens, for kernels that weigh one spelling of a query against another."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.lexicon.dictionary import base_dictionary
from shengci.lexicon.prefixes import EMPTY_PREFIX, extend, slot_of
from shengci.lexicon.snapshot import ABSENT, REJECTED

Tokens = NDArray[np.uint64]
"""A Han character is its code point, and a run of letters or of digits is its hash."""

LONGEST_WORD = 8

with_token = cast(Callable[[np.uint64, np.unsignedinteger[Any]], np.uint64], extend)
"""A gram is hashed as a word is, so the dictionary and the lexicon can be asked about a gram of characters."""

_FUNCTION_WORD = -5.25
"""Only ten words have a higher log probability in jieba's dictionary, such as 的, 了, 是, 在 and 和."""


class Words(NamedTuple):
    """jieba's dictionary, as kernels take it."""

    hashes: NDArray[np.uint64]
    numbers: NDArray[np.int32]
    log_probabilities: NDArray[np.float64]


@cache
def dictionary_words() -> Words:
    return Words(*base_dictionary().table, base_dictionary().log_probabilities)


@kernel
def likeliest_words(
    words: Words, tokens: Tokens, start: int, stop: int, scores: NDArray[np.float64], sizes: NDArray[np.int64]
) -> None:
    """For each place, the log probability of the best cut from there to `stop`, and the size of its first word."""
    hashes, numbers, log_probabilities = words
    scores[stop] = 0.0
    for at in range(stop - 1, start - 1, -1):
        scores[at], sizes[at], prefix = log_probabilities[0] + scores[at + 1], 1, EMPTY_PREFIX
        for end in range(at + 1, min(stop, at + LONGEST_WORD) + 1):
            prefix = with_token(prefix, tokens[end - 1])
            slot = slot_of(hashes, prefix)
            if hashes[slot] == 0:
                break
            if numbers[slot] and log_probabilities[numbers[slot]] + scores[end] > scores[at]:
                scores[at], sizes[at] = log_probabilities[numbers[slot]] + scores[end], end - at


@kernel
def possible_words(words: Words, tokens: Tokens, is_strict: bool) -> list[tuple[int, int]]:
    """The stretches of two or three tokens that cut no word, and so may be a name. If strict, none holds 的 or 和."""
    scores, sizes = np.empty(len(tokens) + 1), np.empty(len(tokens) + 1, np.int64)
    likeliest_words(words, tokens, 1, len(tokens), scores, sizes)
    found, start = [(0, 0)][:0], 1
    while start < len(tokens) - 1:
        stop = start
        while stop < len(tokens) - 1 and stop + sizes[stop] <= start + 3:
            if is_strict and sizes[stop] == 1 and scores[stop] - scores[stop + 1] > _FUNCTION_WORD:
                break
            stop += sizes[stop]
            if stop - start > 1:
                found.append((start, stop))
        start += sizes[start]
    return found


@kernel
def longest_over(hashes: NDArray[np.uint64], values: NDArray[np.int32], tokens: Tokens, place: int) -> tuple[int, int]:
    """The sizes of the longest word of a table, and of the longest rejected one, that lie over a place."""
    longest = rejected = 0
    for start in range(max(place - LONGEST_WORD + 1, 0), place + 1):
        prefix = EMPTY_PREFIX
        for end in range(start + 1, len(tokens) + 1):
            prefix = with_token(prefix, tokens[end - 1])
            slot = slot_of(hashes, prefix)
            if hashes[slot] == 0:
                break
            if end > place and values[slot] > ABSENT:
                longest = max(longest, end - start)
            elif end > place and values[slot] == REJECTED:
                rejected = max(rejected, end - start)
    return longest, rejected


@kernel
def is_rejected(
    words: Words, hashes: NDArray[np.uint64], values: NDArray[np.int32], tokens: Tokens, start: int, stop: int
) -> bool:
    """Whether a stretch is part of a rejected term of a table, unless that is only a piece of a longer word."""
    for place in range(start, stop):
        term, rejected = longest_over(hashes, values, tokens, place)
        if rejected > term and rejected >= longest_over(words.hashes, words.numbers, tokens, place)[0]:
            return True
    return False
