"""Completing what someone has begun to type, in characters, pinyin, its initials, or a mix of them."""

import re
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from shengci.lexicon.folding import fold
from shengci.lexicon.search_tokens import token_form
from shengci.miner.queries.pinyin import other_readings, usual_readings

MOST_SUGGESTIONS = 200_000
"""Those that are kept. The least used give way."""

_KEY_BYTES = 30
_MOST_TRIED = 2000
_POLYPHONES = 2
"""Of a name's characters with two readings, so many are found by either."""
_SEPARATORS = re.compile(r"[\W_]+")
_HAN = re.compile("[一-鿿]")
_HAN_FIRST = re.compile("[一-鿿]*")


class Suggestion(msgspec.Struct, gc=False):
    text: str
    source: Literal["term", "product"]
    type: str | None
    texts: int
    """Those that name it."""
    rising: bool = False
    parts: tuple[str, ...] = ()
    """The words of a product's name."""


class _Keys:
    """Sorted, so that those with one prefix lie side by side. Each has the rank of its suggestion."""

    def __init__(self, ranked: Iterable[tuple[str, int]]) -> None:
        both = np.array([(key.encode()[:_KEY_BYTES], rank) for key, rank in ranked], f"S{_KEY_BYTES + 1},i4")
        order = np.argsort(both["f0"])
        self._keys, self._ranks = both["f0"][order], both["f1"][order]

    def starting_with(self, prefix: str) -> NDArray[np.int32]:
        first = prefix.encode()[:_KEY_BYTES]
        start, stop = np.searchsorted(self._keys, np.array([first, first + b"\xff"], self._keys.dtype))
        ranks = self._ranks[start:stop]
        return ranks if len(ranks) <= _MOST_TRIED else np.partition(ranks, _MOST_TRIED)[:_MOST_TRIED]


class Suggestions:
    """It never changes, so any thread may read it."""

    def __init__(self, weighted: Iterable[tuple[float, Suggestion]] = ()) -> None:
        """Of several with one wording, the first is kept, at the highest of their weights."""
        best: dict[str, tuple[float, Suggestion]] = {}
        for weight, each in weighted:
            if key := _key(each.text):
                earlier, first = best.get(key, (weight, each))
                first.rising, first.texts = first.rising or each.rising, max(first.texts, each.texts)
                best[key] = max(weight, earlier), first
        keys = sorted(best, key=lambda key: (-best[key][0], len(key), key))[:MOST_SUGGESTIONS]
        self._ranked = [best[key][1] for key in keys]
        self._written = _Keys((key, rank) for rank, key in enumerate(keys))
        self._spoken = _Keys((each, rank) for rank, key in enumerate(keys) for each in _spoken(key))

    def completing(self, typed: str) -> Iterator[Suggestion]:
        """The best first. Only if nothing starts with the characters that were typed do their homophones count."""
        key = _key(typed)
        # Marks are passed over, but nothing starts with marks alone.
        if typed.strip() and not key:
            return
        written = self._written.starting_with(key)
        if len(written) and _HAN_FIRST.fullmatch(key):
            yield from (each for each in self._at([written]) if _key(each.text).startswith(key))
            return
        spoken = _spoken(key)
        # Initials stand for characters only beside letters: 充db is 充电宝, but 充电 is not 床单.
        spoken = {each for each in spoken if not _HAN_FIRST.fullmatch(key) or len(each) > len(key) > 1}
        lead, fits = _HAN_FIRST.match(key), re.compile(".*".join(_HAN.findall(key)))
        first = lead[0] if lead and lead[0] != key else ""
        is_long = len(key) > _KEY_BYTES // 6
        for each in self._at([written, *map(self._spoken.starting_with, spoken)]):
            own = _key(each.text)
            has_characters = lead and (lead[0] == key or (own.startswith(first) and fits.search(own)))
            if has_characters and (not is_long or any(k.startswith((key, *spoken)) for k in {own, *_spoken(own)})):
                yield each

    def _at(self, ranks: list[NDArray[np.int32]]) -> Iterator[Suggestion]:
        return map(self._ranked.__getitem__, np.unique(np.concatenate(ranks))[:_MOST_TRIED].tolist())


def _key(text: str) -> str:
    return _SEPARATORS.sub("", token_form(fold(text)))


def _spoken(key: str) -> set[str]:
    """In full and as initials. Letters and digits stay as they are."""
    usual, others = usual_readings(), other_readings()
    syllables, found = [usual.get(character, character) for character in key], set()
    places = [at for at, character in enumerate(key) if character in others][:_POLYPHONES]
    for chosen in product(*((syllables[at], others[key[at]]) for at in places)):
        for at, syllable in zip(places, chosen, strict=True):
            syllables[at] = syllable
        found |= {"".join(syllables), "".join([syllable[0] for syllable in syllables])}
    return found
