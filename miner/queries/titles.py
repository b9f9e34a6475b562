"""What a catalogue holds: an inverted index of its titles, and the counts of their grams.

Each token and each pair of tokens has a sorted list of titles. A longer word counts as held by the titles that hold all
its pairs. A list that outgrows its place moves to the end of the pool, so adding a title touches no older one.
"""

from collections.abc import Iterable, Sequence
from itertools import compress, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import inlined, kernel
from shengci.lexicon.folding import Batch, joined_code_points
from shengci.lexicon.prefixes import PrefixTable, hash_of, slot_of
from shengci.lexicon.search_tokens import token_classes, token_codes
from shengci.miner.queries.grams import (
    END,
    GRAMS_PER_TOKEN,
    LONGEST_GRAM,
    START,
    Grams,
    Tokens,
    gram_of,
    occurrences,
    tokenize,
)

LONGEST_TITLE = 200
"""Only so many characters of a text are read."""

Titles = NDArray[np.int32]
"""Their numbers, in order."""

_TEXTS_AT_ONCE = 4000
_EITHER = ord("|")
_LIST = np.dtype([("start", "i8"), ("size", "i4"), ("room", "i4"), ("coming", "i4"), ("last", "i4")])
_TITLE = np.dtype([("version", "i4"), ("is_live", "?")], align=True)


class Items(NamedTuple):
    """For each text, its item's number (0 for none), its version, and whether that version is a delete."""

    numbers: NDArray[np.int64]
    versions: NDArray[np.int64]
    is_deleted: NDArray[np.int64]


class Postings(NamedTuple):
    hashes: NDArray[np.uint64]
    numbers: NDArray[np.int32]
    """A `PrefixTable` from a gram to the number of its list. List 0 is empty."""
    lists: NDArray[Any]
    pool: NDArray[np.int32]
    titles: NDArray[Any]
    """Title 0 stands for none."""


class TitleIndex:
    """One thread may `add` while others read. Copies of a text count once, and so do the versions of an item."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self.grams, self.tokens = Grams.empty(), 0
        self.postings = Postings(
            *PrefixTable.with_room_for(0), np.zeros(1, _LIST), np.zeros(0, np.int32), np.zeros(1, _TITLE)
        )
        self.texts = [""]
        """Each title's text, by its number."""
        self._identities = PrefixTable.with_room_for(0)
        self._live = self._grams_filled = self._pool_filled = 0
        self._titles = self._lists = 1
        remaining = iter(texts)
        while some := list(islice(remaining, _TEXTS_AT_ONCE)):
            self.add(some)

    def __len__(self) -> int:
        return self._live

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in (*self.grams, *self.postings, *self._identities))

    def add(self, texts: Sequence[str], items: Items | None = None) -> None:
        items = items or Items(*np.zeros((3, len(texts)), np.int64))
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            some = slice(start, start + _TEXTS_AT_ONCE)
            self._add([text[:LONGEST_TITLE] for text in texts[some]], Items(*(each[some] for each in items)))

    def count(self, words: Sequence[str]) -> int:
        """The titles that hold every word. In a word, "|" parts spellings of which any will do."""
        return len(self.holding(words))

    def holding(self, words: Sequence[str]) -> Titles:
        """The numbers of the titles that `count` counts."""
        (codes, starts), slots = token_batch(words), self.grams.slots
        return _holding_all(codes, starts, token_classes(), slots, *self.postings)

    def _add(self, texts: list[str], items: Items) -> None:
        first, most = self._titles, self._titles + len(items.numbers)
        self._identities = self._identities.grown(most)
        self.postings = self.postings._replace(titles=_with_room(self.postings.titles, most))
        tokens, admitted, gained = _admit(
            *token_batch(texts), *items, token_classes(), *self._identities, self.postings.titles, first
        )
        self.texts += compress(texts, admitted.tolist())
        self._titles = len(self.texts)
        self.grams = self.grams.grown(self._grams_filled + GRAMS_PER_TOKEN * len(tokens))
        self._grams_filled += self.grams.add(tokens)
        self._post(tokens, first)
        self.tokens, self._live = self.tokens + len(tokens), self._live + gained

    def _post(self, tokens: Tokens, first_title: int) -> None:
        old, most = self.postings, self._lists + 2 * len(tokens)
        table, lists, pool = PrefixTable(old.hashes, old.numbers).grown(most), _with_room(old.lists, most), old.pool
        entries, self._lists, needed = _plan(tokens, first_title, *table, lists, self._lists)
        if self._pool_filled + needed > len(pool):
            # Readers go on with the old lists and the old pool, which belong together.
            lists = lists.copy()
            pool, self._pool_filled = _repacked(lists[: self._lists], pool)
        self._pool_filled = _fill(entries, lists, pool, self._pool_filled)
        self.postings = Postings(*table, lists, pool, old.titles)


def token_batch(texts: Sequence[str]) -> Batch:
    """Folded as a search index folds."""
    codes, starts = joined_code_points(texts)
    return Batch(token_codes(codes), starts)


def _with_room(array: NDArray[Any], needed: int) -> NDArray[Any]:
    if needed <= len(array):
        return array
    larger = np.zeros(needed + needed // 2, array.dtype)
    larger[: len(array)] = array
    return larger


@kernel
def _admit(
    codes: NDArray[np.uint32],
    starts: NDArray[np.int64],
    items: NDArray[np.int64],
    versions: NDArray[np.int64],
    is_deleted: NDArray[np.int64],
    classes: NDArray[np.uint8],
    identities: NDArray[np.uint64],
    numbers: NDArray[np.int32],
    titles: NDArray[Any],
    count: int,
) -> tuple[Tokens, NDArray[np.bool_], int]:
    """The tokens of the titles that are new, which texts those are, and how many more titles are live."""
    admitted = np.zeros(len(items), np.bool_)
    tokens, places = np.empty(len(codes) + len(items), np.uint64), np.empty(LONGEST_TITLE + 2, np.int64)
    filled = gained = 0
    for text in range(len(items)):
        start, stop = starts[text], starts[text + 1] - 1
        identity = np.uint64(items[text]) if items[text] else hash_of(codes, start, stop)
        slot = slot_of(identities, identity)
        earlier = titles[numbers[slot]]
        if numbers[slot] and earlier.version >= versions[text]:
            continue
        gained += (0 if is_deleted[text] else 1) - (1 if earlier.is_live else 0)
        earlier.is_live, titles[count].is_live, titles[count].version = False, not is_deleted[text], versions[text]
        identities[slot], numbers[slot] = identity, count
        count, admitted[text] = count + 1, True
        filled += tokenize(codes, start, start if is_deleted[text] else stop, classes, tokens[filled:], places)
    return tokens[:filled], admitted, gained


@inlined
def _room_for(titles: int) -> int:
    return titles + titles // 4


@kernel
def _plan(
    tokens: Tokens, title: int, hashes: NDArray[np.uint64], numbers: NDArray[np.int32], lists: NDArray[Any], count: int
) -> tuple[NDArray[np.int32], int, int]:
    """Rows of a list and a title to add to it, the new number of lists, and the room that growing lists need."""
    entries, size = np.empty((2 * len(tokens), 2), np.int32), 0
    needed = 0
    for start in range(len(tokens)):
        title += 1 if tokens[start] == END else 0
        for stop in range(start + 1, start + 3):
            if tokens[stop - 1] == START or tokens[stop - 1] == END:
                break
            gram = gram_of(tokens, start, stop)
            slot = slot_of(hashes, gram)
            if hashes[slot] == 0:
                numbers[slot], hashes[slot] = count, gram
                count += 1
            own = lists[numbers[slot]]
            if own.last != title:
                if own.size + own.coming > own.room:
                    needed -= _room_for(own.size + own.coming)
                own.last = title
                own.coming += 1
                if own.size + own.coming > own.room:
                    needed += _room_for(own.size + own.coming)
                entries[size, 0], entries[size, 1] = numbers[slot], title
                size += 1
    return entries[:size], count, needed


@kernel
def _repacked(lists: NDArray[Any], pool: NDArray[np.int32]) -> tuple[NDArray[np.int32], int]:
    """A pool without the places that lists have left, and with room for what is coming."""
    total = 0
    for own in lists:
        own.room = _room_for(own.size + own.coming)
        total += own.room
    packed, filled = np.empty(total + total // 2, np.int32), 0
    for own in lists:
        for at in range(own.size):
            packed[filled + at] = pool[own.start + at]
        own.start = filled
        filled += own.room
    return packed, filled


@kernel
def _fill(entries: NDArray[np.int32], lists: NDArray[Any], pool: NDArray[np.int32], filled: int) -> int:
    for entry in range(len(entries)):
        own = lists[entries[entry, 0]]
        if own.size + own.coming > own.room:
            for at in range(own.size):
                pool[filled + at] = pool[own.start + at]
            own.start, own.room = filled, _room_for(own.size + own.coming)
            filled += own.room
        pool[own.start + own.size] = entries[entry, 1]
        own.size += 1
        own.coming -= 1
    return filled


@inlined
def titles_with(
    gram: np.uint64,
    hashes: NDArray[np.uint64],
    numbers: NDArray[np.int32],
    lists: NDArray[Any],
    pool: NDArray[np.int32],
) -> NDArray[np.int32]:
    """Of a token or a pair, in order."""
    slot = slot_of(hashes, gram)
    number = numbers[slot] if hashes[slot] == gram and numbers[slot] < len(lists) else 0
    # The size is read first, since a list is moved before it grows.
    size = lists[number].size
    return pool[lists[number].start : lists[number].start + size]


@inlined
def place_of(titles: NDArray[np.int32], title: int, low: int) -> int:
    """The first place from `low` on whose title is no less. It gallops, so a near one is found at once."""
    step = 1
    while low + step < len(titles) and titles[low + step] < title:
        low, step = low + step, 2 * step
    high = min(low + step, len(titles))
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if titles[middle] < title else (low, middle)
    return low


@kernel
def _titles_holding(
    tokens: Tokens,
    slots: NDArray[np.uint64],
    hashes: NDArray[np.uint64],
    numbers: NDArray[np.int32],
    lists: NDArray[Any],
    pool: NDArray[np.int32],
) -> NDArray[np.int32]:
    size = min(len(tokens), LONGEST_GRAM)
    for start in range(len(tokens) - size + 1):
        if not size or not occurrences(slots, gram_of(tokens, start, start + size)):
            return pool[:0]
    found = titles_with(gram_of(tokens, 0, min(size, 2)), hashes, numbers, lists, pool)
    for start in range(1, len(tokens) - 1):
        found = _in_both(found, titles_with(gram_of(tokens, start, start + 2), hashes, numbers, lists, pool))
    return found


@kernel
def _in_both(one: Titles, other: Titles) -> Titles:
    few, many = (one, other) if len(one) < len(other) else (other, one)
    found, kept, at = np.empty(len(few), np.int32), 0, 0
    for title in few:
        at = place_of(many, title, at)
        if at < len(many) and many[at] == title:
            found[kept] = title
            kept += 1
    return found[:kept]


@kernel
def _in_either(one: Titles, other: Titles) -> Titles:
    if not (len(one) and len(other)):
        return one if len(one) else other
    found, kept, at = np.empty(len(one) + len(other), np.int32), 0, 0
    for title in one:
        while at < len(other) and other[at] <= title:
            found[kept] = other[at]
            kept += other[at] != title
            at += 1
        found[kept] = title
        kept += 1
    for title in other[at:]:
        found[kept] = title
        kept += 1
    return found[:kept]


@kernel
def titles_of_words(
    codes: NDArray[np.uint32],
    starts: NDArray[np.int64],
    classes: NDArray[np.uint8],
    slots: NDArray[np.uint64],
    hashes: NDArray[np.uint64],
    numbers: NDArray[np.int32],
    lists: NDArray[Any],
    pool: NDArray[np.int32],
) -> list[Titles]:
    """For each word, those that hold one of its spellings, be they live or not."""
    tokens, places = np.empty(len(codes) + 2, np.uint64), np.empty(len(codes) + 2, np.int64)
    found = [pool[:0]][:0]
    for word in range(len(starts) - 1):
        start, own = starts[word], pool[:0]
        for stop in range(starts[word], starts[word + 1]):
            if codes[stop] == _EITHER or stop == starts[word + 1] - 1:
                size = tokenize(codes, start, stop, classes, tokens, places)
                own = _in_either(own, _titles_holding(tokens[1 : size - 1], slots, hashes, numbers, lists, pool))
                start = stop + 1
        found.append(own)
    return found


@kernel
def _holding_all(
    codes: NDArray[np.uint32],
    starts: NDArray[np.int64],
    classes: NDArray[np.uint8],
    slots: NDArray[np.uint64],
    hashes: NDArray[np.uint64],
    numbers: NDArray[np.int32],
    lists: NDArray[Any],
    pool: NDArray[np.int32],
    titles: NDArray[Any],
) -> Titles:
    by_word = titles_of_words(codes, starts, classes, slots, hashes, numbers, lists, pool)
    found = by_word[0] if by_word else pool[:0]
    for own in by_word:
        found = own if len(own) < len(found) else found
    for own in by_word:
        found = _in_both(found, own)
    kept = 0
    for title in found:
        found[kept] = title
        kept += title < len(titles) and titles[title].is_live
    return found[:kept]
