"""Listing and searching a lexicon."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from shengci.lexicon.folding import fold
from shengci.lexicon.terms import State
from shengci.services.lexicon_store import indexes
from shengci.services.lexicon_store.checks import check_type
from shengci.services.lexicon_store.decisions.aliases import Aliases, StoredAlias
from shengci.services.lexicon_store.indexes import Order
from shengci.services.lexicon_store.lexicon import STATES, Lexicon
from shengci.services.lexicon_store.stored import StoredTerm
from shengci.services.lexicon_store.writing import TERMS_AT_ONCE

_MOST_HITS_READ = 5000


@dataclass(frozen=True, kw_only=True)
class Query:
    states: tuple[State, ...] = STATES
    """Listed one after the other."""
    order: Order = "score"
    type: str | None = None
    search: str = ""
    """Any part of a term. Hits come in the order of their text from that part on."""

    def __post_init__(self) -> None:
        if self.type is not None:
            check_type(self.type)


def states_named(name: State | Literal["all"]) -> tuple[State, ...]:
    return STATES if name == "all" else (name,)


class Page(NamedTuple):
    terms: list[StoredTerm]
    total: int | None
    """None for a search, whose hits are not counted."""
    next: int | None
    """The offset of the next page."""


class _Range(NamedTuple):
    key: str
    first: int
    size: int


def page(lexicon: Lexicon, query: Query, *, offset: int = 0, limit: int) -> Page:
    ranges = [_range(lexicon, query, state) for state in query.states]
    total = sum(size for _, _, size in ranges)
    terms: list[StoredTerm] = []
    stop = min(total, offset + max(limit, _MOST_HITS_READ))
    while offset < stop and len(terms) < limit:
        count = limit if query.search else limit - len(terms)
        keys = _keys(lexicon, query, ranges, offset, count)
        found = lexicon.get([key for key in keys if key])
        for key in keys:
            offset += 1
            if (stored := found.get(key)) and _fits(stored, query):
                terms.append(stored)
                if len(terms) == limit:
                    break
        if not keys:
            offset = total
    return Page(terms, None if query.search else total, offset if offset < total else None)


def every_term(lexicon: Lexicon, query: Query) -> Iterator[StoredTerm]:
    """All of a listing. Unlike a run of pages, it misses no term whose rank changes meanwhile."""
    part = fold(query.search)
    for state in query.states:
        index = lexicon.key(indexes.listing(query.order, state, query.type))
        ranks = {key.decode(): rank for key, rank in lexicon.redis.zscan_iter(index, count=TERMS_AT_ONCE)}
        keys = sorted((key for key in ranks if part in key), reverse=True)
        keys.sort(key=ranks.__getitem__, reverse=True)
        for start in range(0, len(keys), TERMS_AT_ONCE):
            found = lexicon.get(keys[start : start + TERMS_AT_ONCE]).values()
            yield from (stored for stored in found if stored.state == state)


def matching_aliases(lexicon: Lexicon, states: tuple[State, ...], search: str) -> list[StoredAlias]:
    """Those in the most texts first."""
    part = fold(search)
    found = [alias for key, alias in Aliases(lexicon).all().items() if alias.state in states and part in key]
    return sorted(found, key=lambda alias: -alias.texts)


def _fits(stored: StoredTerm, query: Query) -> bool:
    return stored.state in query.states and query.type in (None, stored.type)


def _range(lexicon: Lexicon, query: Query, state: State) -> _Range:
    if not query.search:
        index = lexicon.key(indexes.listing(query.order, state, query.type))
        return _Range(index, 0, lexicon.redis.zcard(index))
    index, part = lexicon.key(indexes.endings(state)), fold(query.search).encode(errors="replace")
    pipeline = lexicon.redis.pipeline()
    pipeline.zlexcount(index, "-", b"(" + part)
    pipeline.zlexcount(index, b"[" + part, b"(" + part + b"\xff")
    return _Range(index, *pipeline.execute())


def _keys(lexicon: Lexicon, query: Query, ranges: list[_Range], offset: int, count: int) -> list[str]:
    """The keys at an offset, from one range. A term that holds the search twice is blank the second time."""
    for index, first, size in ranges:
        if offset < size:
            last = first + min(offset + count, size) - 1
            members = [each.decode() for each in lexicon.redis.zrange(index, first + offset, last, not query.search)]
            if not query.search:
                return members
            part = fold(query.search)
            hits = [member.partition(indexes.SEAM) for member in members]
            return [head + tail if (head + tail).find(part) == len(head) else "" for tail, _, head in hits]
        offset -= size
    return []
