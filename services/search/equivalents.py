"""What else a title may say for a stretch of a query: an alias, another unit, or Latin words joined or apart."""

import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from functools import cache
from itertools import pairwise
from typing import Literal

import msgspec

from shengci.services.search.mapping import Tokens, first_mapping_tokens, sign_table, tokens_of
from shengci.services.search.quantities import quantities_in
from shengci.services.search.reading import ParsedQuery, TokenRange

MAX_EQUIVALENTS = 24

_SHORTEST_JOINED, _LONGEST_JOINED = 4, 24
_MOST_WORDS_JOINED = 3
_DIMENSIONS = re.compile(r"(?<![0-9.])[0-9.]+(?:[cm]?m)?(?: ?[x*×] ?[0-9][0-9.]*)+")
_TIMES = re.compile(" ?[x*×] ?")
_LATIN = re.compile("[a-z]")

Reason = Literal["alias", "quantity", "joined", "split", "first mapping", "typed", "guess"]


class Equivalent(msgspec.Struct, gc=False):
    span: TokenRange
    reason: Reason
    forms: dict[Tokens, str]
    """Each with its text, for an index that cuts text in its own way."""


def equivalents_of(query: ParsedQuery) -> list[Equivalent]:
    found = [Equivalent(span, "alias", dict(alias.others)) for span, alias in query.aliased]
    word_ends = [query.ends[edge - 1] for edge in query.part_edges[1:]] if "半" in query.folded else ()
    for start, end, others in quantities_in(query.folded, word_ends):
        found.append(Equivalent(query.span_of(start, end), "quantity", _forms(others)))
    for size in _DIMENSIONS.finditer(query.folded):
        other = _TIMES.sub("*" if "x" in size[0] else "x", size[0])
        found.append(Equivalent(query.span_of(*size.span()), "joined", _forms([other])))
    if first_mapping_tokens(query.folded) != query.tokens:
        found += _in_first_mapping(query)
    if _LATIN.search(query.folded):
        found += _joined_and_split(query.tokens)
    return found[:MAX_EQUIVALENTS]


def as_typed(typed: ParsedQuery, meant: ParsedQuery) -> list[Equivalent]:
    """What was typed, for each run of the corrected query's parts that differs from it."""
    same = {0: 0, len(meant.tokens): len(typed.tokens)}
    for ours, theirs, size in SequenceMatcher(None, meant.tokens, typed.tokens, False).get_matching_blocks():
        same = {ours + step: theirs + step for step in range(size + 1)} | same
    found = []
    for start, end in pairwise(edge for edge in meant.part_edges if edge in same):
        if (tokens := typed.tokens[same[start] : same[end]]) and tokens != meant.tokens[start:end]:
            found.append(Equivalent((start, end), "typed", {tokens: typed.written(same[start], same[end])}))
    return found


def may_be_joined(token: str) -> bool:
    """Whether it may be two Latin words. Splitting the words that signs stand for would give too many clauses."""
    return _SHORTEST_JOINED <= len(token) <= _LONGEST_JOINED and token.isalpha() and token not in _spelled_signs()


def _joined_and_split(tokens: Tokens) -> Iterator[Equivalent]:
    """Type-C and typec, L'Oréal and loreal, `pro max` and ProMax."""
    for start, token in enumerate(tokens):
        if _is_latin(token):
            for end in range(start + 2, min(start + _MOST_WORDS_JOINED, len(tokens)) + 1):
                if not _is_latin(tokens[end - 1]):
                    break
                joined = "".join(tokens[start:end])
                yield Equivalent((start, end), "joined", {(joined,): joined})
            if may_be_joined(token):
                halves = [(token[:at], token[at:]) for at in range(1, len(token))]
                yield Equivalent((start, start + 1), "split", {pair: " ".join(pair) for pair in halves})


def _in_first_mapping(query: ParsedQuery) -> Iterator[Equivalent]:
    for start, end in dict.fromkeys([*pairwise(query.part_edges), *pairwise(query.word_edges)]):
        folded = query.folded_at(start, end)
        if (tokens := first_mapping_tokens(folded)) != tuple(tokens_of(folded)):
            yield Equivalent((start, end), "first mapping", {tokens: folded})


def _forms(texts: Iterable[str]) -> dict[Tokens, str]:
    return {tuple(tokens_of(text)): text for text in texts}


def _is_latin(token: str) -> bool:
    return token.isascii() and token.isalpha()


@cache
def _spelled_signs() -> frozenset[str]:
    return frozenset("".join(sign_table().values()).split())
