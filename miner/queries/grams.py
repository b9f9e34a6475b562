"""The tokens of a text, and how often each run of up to four of them occurs. Kernels may read while one thread adds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import inlined, kernel
from shengci.core.lanes import prefetch
from shengci.lexicon.folding import BOUNDARY, HAN
from shengci.lexicon.prefixes import EMPTY_PREFIX, hash_of
from shengci.miner.queries.spelling_model import AFTER_HAN, FIRST_HAN
from shengci.miner.queries.words import Tokens as Tokens
from shengci.miner.queries.words import Words, dictionary_words, possible_words, with_token

LONGEST_GRAM = 4
GRAMS_PER_TOKEN = LONGEST_GRAM + 2
"""At most, with the counts of whole pairs and triples."""
START, END = np.uint64(2), np.uint64(3)
"""The tokens before and after each text."""

_WHOLE = np.uint64(4)
_COUNT_BITS = np.uint64(26)
_MOST = np.uint64(2**26 - 1)
_PAIR_ROWS = 8192
_FULLEST = 0.7


class Grams(NamedTuple):
    slots: NDArray[np.uint64]
    """Open addressing. Each holds the low 38 bits of a gram's hash, and below them its count."""
    pairs: NDArray[np.uint8]
    """For each token, a row of bits for those that follow it, and one for those that precede it."""

    @classmethod
    def empty(cls) -> "Grams":
        # Pages that are never written take no memory.
        return cls(np.zeros(64, np.uint64), np.zeros((2, _PAIR_ROWS, _PAIR_ROWS // 8), np.uint8))

    def grown(self, grams: int) -> "Grams":
        """These if they have room for so many grams in all, else a larger copy."""
        if grams < _FULLEST * len(self.slots):
            return self
        larger = np.zeros(1 << int(grams / _FULLEST).bit_length(), np.uint64)
        _copy(self.slots, larger)
        return Grams(larger, self.pairs)

    def add(self, tokens: Tokens) -> int:
        """Count whole texts, and return how many slots that filled. There must be room."""
        return _add(self.slots, self.pairs, tokens) + _add_whole(self.slots, dictionary_words(), tokens)


@inlined
def tokenize(
    codes: NDArray[np.uint32],
    start: int,
    stop: int,
    classes: NDArray[np.uint8],
    tokens: Tokens,
    places: NDArray[np.int64],
) -> int:
    """Write a text's tokens, from START to END, and where each begins. Returns their number."""
    tokens[0], places[0], size = START, start, 1
    while start < stop:
        kind, after = classes[codes[start]], start + 1
        if kind != BOUNDARY:
            while kind != HAN and after < stop and classes[codes[after]] == kind:
                after += 1
            tokens[size] = np.uint64(codes[start]) if kind == HAN else hash_of(codes, start, after)
            places[size] = start
            size += 1
        start = after
    tokens[size], places[size] = END, stop
    return size + 1


@inlined
def _slot_of(slots: NDArray[np.uint64], mark: np.uint64) -> np.uint64:
    mask = np.uint64(len(slots) - 1)
    slot = (mark >> _COUNT_BITS) & mask
    while slots[slot] != 0 and slots[slot] & ~_MOST != mark:
        slot = (slot + np.uint64(1)) & mask
    return slot


@inlined
def occurrences(slots: NDArray[np.uint64], gram: np.uint64) -> int:
    """Of the gram with this hash."""
    mark = gram << _COUNT_BITS
    found = slots[_slot_of(slots, mark)]
    # Another thread may just have given the empty slot to another gram.
    return np.int64(found & _MOST) * np.int64(found & ~_MOST == mark)  # type: ignore[return-value]


@inlined
def whole_occurrences(slots: NDArray[np.uint64], gram: np.uint64) -> int:
    """Of two or three tokens, where they open a text or are among its `possible_words`."""
    return occurrences(slots, as_whole(gram))


@inlined
def prefetch_gram(slots: NDArray[np.uint64], gram: np.uint64) -> None:
    """For `occurrences` soon after. Most of its time is spent waiting for memory, and several waits can overlap."""
    prefetch(slots, (gram << _COUNT_BITS >> _COUNT_BITS) & np.uint64(len(slots) - 1))


@inlined
def as_whole(gram: np.uint64) -> np.uint64:
    return with_token(gram, _WHOLE)


@inlined
def gram_of(tokens: Tokens, start: int, stop: int) -> np.uint64:
    gram = EMPTY_PREFIX
    for at in range(start, stop):
        gram = with_token(gram, tokens[at])
    return gram


@inlined
def may_adjoin(pairs: NDArray[np.uint8], side: int, token: np.uint64, other: np.uint64) -> bool:
    """False only if `other` never follows (side 0) or precedes (side 1) the token. Quicker than `occurrences`."""
    mask = np.uint64(_PAIR_ROWS - 1)
    return bool(pairs[side, token & mask, (other & mask) >> np.uint64(3)] >> (other & np.uint64(7)) & 1)


@kernel
def characters_between(pairs: NDArray[np.uint8], left: np.uint64, right: np.uint64, found: Tokens) -> int:
    """Write the Han characters that may both follow one token and precede another. Returns their number."""
    mask, count = np.uint64(_PAIR_ROWS - 1), 0
    following, preceding = pairs[0, left & mask], pairs[1, right & mask]
    for byte in range(_PAIR_ROWS // 8):
        both = following[byte] & preceding[byte]
        for bit in range(8 if both else 0):
            first = FIRST_HAN + (8 * byte + bit - FIRST_HAN) % _PAIR_ROWS
            for code in range(first, AFTER_HAN if both >> bit & 1 else 0, _PAIR_ROWS):
                if count < len(found):
                    found[count] = code
                    count += 1
    return count


@inlined
def _note_pair(pairs: NDArray[np.uint8], side: int, token: np.uint64, other: np.uint64) -> None:
    mask = np.uint64(_PAIR_ROWS - 1)
    pairs[side, token & mask, (other & mask) >> np.uint64(3)] |= np.uint8(np.uint64(1) << (other & np.uint64(7)))


@inlined
def _count(slots: NDArray[np.uint64], gram: np.uint64) -> bool:
    """One more occurrence. Returns whether it is the first."""
    slot = _slot_of(slots, gram << _COUNT_BITS)
    earlier = slots[slot] & _MOST
    slots[slot] = (gram << _COUNT_BITS) | min(earlier + np.uint64(1), _MOST)
    return bool(earlier == 0)


@kernel
def _add_whole(slots: NDArray[np.uint64], words: Words, tokens: Tokens) -> int:
    filled = 0
    for start, stop in possible_words(words, tokens, True):
        if tokens[start - 1] != START and tokens[start:stop].min() > END:
            filled += _count(slots, as_whole(gram_of(tokens, start, stop)))
    for start in range(1, len(tokens)):
        for stop in range(start + 2, start + 4 if tokens[start - 1] == START else 0):
            if stop <= len(tokens) and tokens[start:stop].min() > END:
                filled += _count(slots, as_whole(gram_of(tokens, start, stop)))
    return filled


@kernel
def _add(slots: NDArray[np.uint64], pairs: NDArray[np.uint8], tokens: Tokens) -> int:
    filled = 0
    for start in range(len(tokens)):
        gram = EMPTY_PREFIX
        for at in range(start, start + LONGEST_GRAM):
            gram = with_token(gram, tokens[at])
            if _count(slots, gram):
                filled += 1
                if at == start + 1:
                    _note_pair(pairs, 0, tokens[start], tokens[at])
                    _note_pair(pairs, 1, tokens[at], tokens[start])
            if tokens[at] == END:
                break
    return filled


@kernel
def _copy(slots: NDArray[np.uint64], larger: NDArray[np.uint64]) -> None:
    for each in slots:
        if each != 0:
            larger[_slot_of(larger, each & ~_MOST)] = each
