"""The longer words that a word begins or ends: 手机 begins 手机壳, and ends 智能手机."""

import threading
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache, partial
from itertools import groupby, islice
from operator import itemgetter

from shengci.core.cache import Arrays, cached_arrays
from shengci.lexicon.dictionary import read_entries
from shengci.lexicon.folding import code_points, fold, string_of
from shengci.lexicon.search_tokens import token_form
from shengci.lexicon.terms import Entry
from shengci.services.search.mapping import LONGEST_GRAM, spelled_out, token_pattern

MAX_NEIGHBOURS = 200

_CACHED_WORDS = 50_000
_AFTER_ALL = "\U0010ffff"

Words = tuple[str, ...]
"""Not a list, which the garbage collector would keep walking."""
Buckets = dict[str, Words]
"""Sorted words by their first character, so that a look-up or a change touches few."""


class Compounds:
    """Of a lexicon's active terms and jieba's dictionary. One thread may `update` it while others read."""

    def __init__(self) -> None:
        self._forwards: Buckets = {}
        self._backwards: Buckets = {}
        self._pending: dict[str, bool] = {}
        self._lock = threading.Lock()
        self._cached = lru_cache(_CACHED_WORDS)(partial(_look_up, self._forwards, self._backwards))

    def update(self, entries: Iterable[Entry]) -> None:
        with self._lock:
            self._pending.update((_indexed(fold(entry.text)), entry.state == "active") for entry in entries)

    def grams(self, word: str) -> tuple[Words, Words]:
        """Those that span a folded word's start in the longer words, and those that span its end."""
        if self._pending:
            self.apply_updates()
        return self._cached(word)

    def apply_updates(self) -> None:
        """Put off until now, so that loading a lexicon in parts sorts it only once."""
        with self._lock:
            if self._pending:
                self._forwards = _changed(self._forwards, self._pending)
                self._backwards = _changed(self._backwards, {key[::-1]: kept for key, kept in self._pending.items()})
                self._cached = lru_cache(_CACHED_WORDS)(partial(_look_up, self._forwards, self._backwards))
                self._pending = {}


def _look_up(own_forwards: Buckets, own_backwards: Buckets, word: str) -> tuple[Words, Words]:
    word, (forwards, backwards) = _indexed(word), _dictionary()
    before = _distinct(_next_tokens(word[::-1], own_backwards, backwards))
    after = _distinct(_next_tokens(word, own_forwards, forwards))
    if not (before or after):
        return (), ()
    tokens = token_pattern().findall(word)
    first, last = " ".join(tokens[: LONGEST_GRAM - 1]), " ".join(tokens[1 - LONGEST_GRAM :])
    return tuple([f"{token[::-1]} {first}" for token in before]), tuple([f"{last} {token}" for token in after])


def _indexed(folded: str) -> str:
    return spelled_out(token_form(folded))


def _changed(buckets: Buckets, changes: dict[str, bool]) -> Buckets:
    by_first, changed = defaultdict(list), buckets.copy()
    for key in changes:
        by_first[key[:1]].append(key)
    for first, keys in by_first.items():
        unchanged = [word for word in buckets.get(first, ()) if word not in changes]
        changed[first] = tuple(sorted(unchanged + [key for key in keys if changes[key]]))
    return changed


def _next_tokens(word: str, *sources: Buckets) -> Iterator[str]:
    pattern, size = token_pattern(), len(word)
    for source in sources:
        words = source.get(word[0], ())
        at = bisect_left(words, word + "\0")
        while at < len(words) and (longer := words[at]).startswith(word):
            at += 1
            if "\u4e00" <= longer[size] <= "\u9fff":
                yield longer[size]
                if at < len(words) and words[at].startswith(same := longer[: size + 1]):
                    at = bisect_left(words, same + _AFTER_ALL, at)
            elif token := pattern.search(longer, size):
                last = pattern.match(longer, size - 1)
                if not (last and last.end() > size):
                    yield token[0]


def _distinct(tokens: Iterator[str]) -> Words:
    return tuple(dict.fromkeys(islice(tokens, MAX_NEIGHBOURS)))


def _build_dictionary() -> Arrays:
    words = {token_form(word) for word in read_entries() if len(word) > 2}
    orders = {"forwards": list(words), "backwards": [word[::-1] for word in words]}
    return {name: code_points("\n".join(sorted(each))) for name, each in orders.items()}


@cache
def _dictionary() -> list[Buckets]:
    arrays = cached_arrays("compounds_in_tokens", 1, _build_dictionary)
    orders = (string_of(arrays[name]).split("\n") for name in ("forwards", "backwards"))
    return [{first: tuple(words) for first, words in groupby(order, itemgetter(0))} for order in orders]
