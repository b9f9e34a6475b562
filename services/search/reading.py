"""How queries are read: their tokens, words, names and aliases."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import msgspec
import numpy as np
from numpy.typing import NDArray

from shengci.lexicon.folding import Batch, fold, string_of
from shengci.lexicon.segmentation import INSIDE, cut
from shengci.lexicon.snapshot import Snapshot
from shengci.lexicon.synonyms import OneWay
from shengci.lexicon.visible import IRREGULAR, visible_form
from shengci.recognizer.api import Recognizer
from shengci.recognizer.entities import Entity
from shengci.services.search.mapping import Tokens, token_places, tokens_of

MAX_ALIASES_OF_A_NAME = 8
MAX_ALIASED_NAMES = 8
PRODUCT, BRAND = "product", "brand"

TokenRange = tuple[int, int]
"""The numbers of a query's first token in the range, and of the one after its last."""


class ParsedQuery(msgspec.Struct, gc=False):
    text: str
    """As it looks."""
    folded: str
    tokens: Tokens
    starts: list[int]
    ends: list[int]
    """Where each token is in the text."""
    part_edges: list[int]
    """Wherever the dictionary, a model or the lexicon cuts, so the lexicon can only add hits."""
    names: list[tuple[TokenRange, str]]
    """The entities that the models find without the lexicon, with their types."""
    word_edges: list[int]
    words: list[str]
    """By the dictionary and the lexicon, and folded."""
    typed: list[tuple[TokenRange, str]]
    """The entities that the models find with the lexicon."""
    aliased: list[tuple[TokenRange, list[Tokens]]]
    written_words: list[str]
    entities: list[Entity]

    def written(self, start: int, end: int) -> str:
        return self.text[self.starts[start] : self.ends[end - 1]]

    def folded_at(self, start: int, end: int) -> str:
        return self.folded[self.starts[start] : self.ends[end - 1]]

    def span_of(self, start: int, end: int) -> TokenRange:
        """The tokens that a stretch of the text touches."""
        return bisect_right(self.ends, start), bisect_left(self.starts, end)

    def head(self) -> TokenRange | None:
        """The last product word, which says what is wanted: 手机壳 in 华为手机的手机壳."""
        for span, kind in reversed(self.typed):
            if kind == PRODUCT:
                return span
        return None


def overlap(one: TokenRange, other: TokenRange) -> bool:
    return one[0] < other[1] and other[0] < one[1]


class AliasTable:
    """Each name's other names. They are not chained: two brands may share one Latin name."""

    def __init__(self, groups: Iterable[Sequence[str] | OneWay] = ()) -> None:
        self.spellings: dict[Tokens, str] = {}
        self._others: defaultdict[Tokens, list[Tokens]] = defaultdict(list)
        self._longest: dict[str, int] = {}
        for names in groups:
            spelled = {key: name for name in names if (key := _key(name))}
            self.spellings |= spelled
            for key in [_key(names.typed)] if isinstance(names, OneWay) else spelled:
                if not key:
                    continue
                known = self._others[key]
                known += [other for other in spelled if other != key and other not in known]
                del known[MAX_ALIASES_OF_A_NAME:]
                self._longest[key[0]] = max(len(key), self._longest.get(key[0], 0))

    def find(self, tokens: Tokens, edges: list[int]) -> list[tuple[TokenRange, list[Tokens]]]:
        """Leftmost and longest, among the names that start and end at an edge."""
        if self._longest.keys().isdisjoint(tokens):
            return []
        found, reached = [], 0
        for start in edges[:-1]:
            if start >= reached and (longest := self._longest.get(tokens[start])):
                for end in range(min(start + longest, len(tokens)), start, -1):
                    if (others := self._others.get(tokens[start:end])) and end in edges:
                        found.append(((start, end), others))
                        reached = end
                        break
        return found[:MAX_ALIASED_NAMES]


def read_queries(
    queries: list[str], tagger: Recognizer, plain_tagger: Recognizer, aliases: AliasTable
) -> Iterator[ParsedQuery]:
    """`plain_tagger` has no lexicon."""
    entities = tagger.tag_many(queries)
    visible = list(map(_visible, queries)) if IRREGULAR.search("".join(queries)) else queries
    typed, names = entities if visible is queries else tagger.tag_many(visible), plain_tagger.tag_many(visible)
    batch = Batch.of(visible)
    written, folded = "\n".join(visible), string_of(batch.codes)
    all_tokens, (token_starts, token_ends) = tuple(tokens_of(folded)), token_places(batch.codes)
    # For each character, the number of the first token that starts there or later.
    token_at = np.searchsorted(token_starts, np.arange(len(folded) + 1))
    firsts, numbers = token_at[batch.starts], token_at.tolist()
    plain_starts, word_starts = (_word_starts(batch, lexicon, token_at) for lexicon in (None, tagger.lexicon))
    word_starts[firsts] = plain_starts[firsts] = True
    all_word_edges = np.flatnonzero(word_starts)
    at_edge = word_starts | plain_starts
    # A word of four characters is usually two words, which a title may write apart: 家用 and 电脑.
    plain_edges = np.flatnonzero(plain_starts)
    at_edge[[at + 2 for at in plain_edges[:-1][np.diff(plain_edges) == 4] if not all_tokens[at].isascii()]] = True
    places = token_starts[all_word_edges[:-1]].tolist(), token_ends[all_word_edges[1:] - 1].tolist()
    all_words, all_written = ([text[a:b] for a, b in zip(*places, strict=True)] for text in (folded, written))
    offsets = np.repeat(batch.starts[:-1], np.diff(firsts))
    starts, ends = (token_starts - offsets).tolist(), (token_ends - offsets).tolist()
    by_query = zip(
        batch.starts.tolist(),
        pairwise(firsts.tolist()),
        pairwise(np.searchsorted(all_word_edges, firsts).tolist()),
        _edges_of_each(word_starts, firsts),
        _edges_of_each(at_edge, firsts),
        strict=False,
    )

    def spans(found: list[Entity], start: int, first: int) -> list[tuple[TokenRange, str]]:
        named = []
        for each in found:
            if (a := numbers[start + each.start]) < (b := numbers[start + each.end]):
                named.append(((a - first, b - first), each.type))
        return named

    for number, (start, (first, after), (first_word, after_words), word_edges, edges) in enumerate(by_query):
        tokens, named = all_tokens[first:after], spans(names[number], start, first)
        for (a, b), _ in named:
            if a not in edges or b not in edges:
                edges = sorted({*edges, a, b})
        yield ParsedQuery(
            visible[number],
            folded[start : start + len(visible[number])],
            tokens,
            starts[first:after],
            ends[first:after],
            edges,
            named,
            word_edges,
            all_words[first_word:after_words],
            named if typed[number] == names[number] else spans(typed[number], start, first),
            aliases.find(tokens, edges),
            all_written[first_word:after_words],
            entities[number],
        )


def _edges_of_each(at_edge: NDArray[np.bool_], firsts: NDArray[np.int64]) -> list[list[int]]:
    """Each query's edges, counted from its first token. The last is its end."""
    edges = np.flatnonzero(at_edge)
    bounds = np.searchsorted(edges, firsts)
    own = (edges[:-1] - np.repeat(firsts[:-1], np.diff(bounds))).tolist()
    return [[*own[a:b], size] for (a, b), size in zip(pairwise(bounds.tolist()), np.diff(firsts).tolist(), strict=True)]


def _word_starts(batch: Batch, lexicon: Snapshot | None, token_at: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Whether a word starts at each token. A decimal such as 15.6 is one word."""
    starts_word = cut(batch, lexicon) != INSIDE
    is_digit = (batch.codes >= ord("0")) & (batch.codes <= ord("9"))
    points = np.flatnonzero((batch.codes[1:-1] == ord(".")) & is_digit[:-2] & is_digit[2:]) + 1
    starts_word[points] = starts_word[points + 1] = False
    found = np.zeros(token_at[-1] + 1, np.bool_)
    found[token_at[np.flatnonzero(starts_word)]] = True
    return found


def _key(name: str) -> Tokens:
    return tuple(tokens_of(fold(_visible(name))))


def _visible(text: str) -> str:
    return visible_form(text)[0] if IRREGULAR.search(text) else text
