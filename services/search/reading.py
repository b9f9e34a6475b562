"""How queries are read: their tokens, words, names and aliases."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, count, pairwise

import msgspec

from shengci.lexicon.folding import Batch, fold, string_of
from shengci.lexicon.segmentation import cut
from shengci.lexicon.synonyms import OneWay
from shengci.lexicon.visible import IRREGULAR, visible_form
from shengci.miner.queries.edges import token_edges
from shengci.recognizer.api import Recognizer
from shengci.recognizer.entities import Entity
from shengci.recognizer.matches import may_bear_on
from shengci.services.search.mapping import Tokens, token_places, tokens_of

MAX_ALIASES_OF_A_NAME = 8
MAX_ALIASED_NAMES = 8
PRODUCT, BRAND = "product", "brand"
_SIGNS = "+#"

TokenRange = tuple[int, int]
"""The numbers of a query's first token in the range, and of the one after its last."""


class Alias(msgspec.Struct, gc=False):
    name: str
    others: dict[Tokens, str]
    """Each other name, as it is written."""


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
    aliased: list[tuple[TokenRange, Alias]]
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
        self._aliases: dict[tuple[Tokens, str], Alias] = {}
        """By a name's tokens and the signs that end it, since C, C# and C++ have the same tokens."""
        self._longest: dict[str, int] = {}
        for names in groups:
            keys = {name: _key(name) for name in names}
            for name in [names.typed] if isinstance(names, OneWay) else keys:
                if not (own := keys[name][0]):
                    continue
                others = self._aliases.setdefault(keys[name], Alias(name, {})).others
                for other, (tokens, _) in keys.items():
                    if tokens and tokens != own and len(others) < MAX_ALIASES_OF_A_NAME:
                        others.setdefault(tokens, other)
                self._longest[own[0]] = max(len(own), self._longest.get(own[0], 0))

    def find(self, folded: str, tokens: Tokens, ends: list[int], edges: list[int]) -> list[tuple[TokenRange, Alias]]:
        """Leftmost and longest, among the names that start and end at an edge."""
        if self._longest.keys().isdisjoint(tokens):
            return []
        found, reached = [], 0
        for start in edges[:-1]:
            if start >= reached and (longest := self._longest.get(tokens[start])):
                for end in range(min(start + longest, len(tokens)), start, -1):
                    if end in edges and (alias := self._alias_of(tokens[start:end], folded[ends[end - 1] :])):
                        found.append(((start, end), alias))
                        reached = end
                        break
        return found[:MAX_ALIASED_NAMES]

    def _alias_of(self, tokens: Tokens, after: str) -> Alias | None:
        alias = self._aliases.get((tokens, _leading_signs(after)))
        # After anything but a lone letter, a sign may only part two words: 华为+手机壳.
        if not alias and not (len(tokens) == len(tokens[0]) == 1 and tokens[0].isascii()):
            alias = self._aliases.get((tokens, ""))
        return alias if alias and alias.others else None


def read_queries(
    queries: list[str], tagger: Recognizer, plain_tagger: Recognizer, aliases: AliasTable
) -> Iterator[ParsedQuery]:
    """`plain_tagger` has no lexicon."""
    entities = tagger.tag_many(queries)
    visible = list(map(_visible, queries)) if IRREGULAR.search("".join(queries)) else queries
    typed, batch = entities if visible is queries else tagger.tag_many(visible), Batch.of(visible)
    # Tagging is the dearest part of reading a query.
    names = plain_tagger.tag_many(visible) if may_bear_on(tagger.lexicon, batch) else typed
    all_folded = string_of(batch.codes)
    all_tokens = tuple(tokens_of(all_folded))
    firsts, rows = token_edges(*batch, token_places(batch.codes), cut(batch), cut(batch, tagger.lexicon))
    (all_starts, all_ends, at_word, at_part), offset = rows.tolist(), 0
    for number, (first, after) in enumerate(pairwise(firsts.tolist())):
        text, tokens = visible[number], all_tokens[first:after]
        folded, offset = all_folded[offset : offset + len(text)], offset + len(text) + 1
        starts, ends = all_starts[first:after], all_ends[first:after]
        word_edges = list(compress(count(), at_word[first : after + 1]))
        edges, named = list(compress(count(), at_part[first : after + 1])), _spans(names[number], starts)
        for (a, b), _ in named:
            if a not in edges or b not in edges:
                edges = sorted({*edges, a, b})
        written = [text[starts[a] : ends[b - 1]] for a, b in pairwise(word_edges)]
        yield ParsedQuery(
            text,
            folded,
            tokens,
            starts,
            ends,
            edges,
            named,
            word_edges,
            written if folded == text else list(map(fold, written)),
            named if typed[number] == names[number] else _spans(typed[number], starts),
            aliases.find(folded, tokens, ends, edges),
            written,
            entities[number],
        )


def _spans(entities: list[Entity], starts: list[int]) -> list[tuple[TokenRange, str]]:
    named = []
    for each in entities:
        if (first := bisect_left(starts, each.start)) < (after := bisect_left(starts, each.end)):
            named.append(((first, after), each.type))
    return named


def _key(name: str) -> tuple[Tokens, str]:
    folded = fold(_visible(name)).rstrip()
    bare = folded.rstrip(_SIGNS)
    # Only after a letter or a digit does a sign make another name.
    return tuple(tokens_of(folded)), folded[len(bare) :] if bare[-1:].isalnum() else ""


def _leading_signs(text: str) -> str:
    return text[: len(text) - len(text.lstrip(_SIGNS))]


def _visible(text: str) -> str:
    return visible_form(text)[0] if IRREGULAR.search(text) else text
