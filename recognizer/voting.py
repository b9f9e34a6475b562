"""The type of each discovered term, among those of a channel's models: by the miner's verdict, and by their votes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.groups import ranks_within
from shengci.core.kernels import kernel
from shengci.lexicon.folding import Batch
from shengci.lexicon.terms import Term
from shengci.recognizer.chain import LINE_FEED, Spans
from shengci.recognizer.columns import Description
from shengci.recognizer.entities import BROADER_TYPES, COMMERCE_TYPES, GENERAL_TYPES, NAMING_TYPES, RANKER_SHOP_TYPES
from shengci.recognizer.model import NO_KIND, Bias, Model, load_model
from shengci.recognizer.unigram import ORG

CONTEXTS, TERMS_AT_ONCE = 5, 256

_LEAST_VOTES, _LEAST_SHARE, _CLEAR_SHARE = 2, 0.4, 0.8
_WHOLENESS_BIAS, _WHOLENESS_BIAS_IN_SHOPS = 3.0, 1.0
"""The second is weaker, so that a brand and its model are still read as two."""
_MARGIN = 7
"""Characters on each side of a term. Those further off cost time and seldom change a vote."""
_LEAST_TAGGED_IN_LISTINGS = 0.25
"""In running text `commerce` tags few characters."""
_TYPES_THE_MINER_KNOWS: dict[str | Path, Sequence[str]] = {"general": GENERAL_TYPES, "org": (ORG,)}
_COMMERCE, _MUSIC = "commerce", "music"
_REFINEMENTS = {*BROADER_TYPES.items(), ("band", "place")}
"""Each narrower type with a verdict that it may replace. Many bands are named like places."""
_PRODUCT_NAMES = ("model", "series")
_SURE, _SURE_OF_PERSON, _LIKELY = 0.8, 0.99, 0.5
"""Of a term's uses, the share that the miner reads as its type. Below the last, a verdict needs votes to stand."""


Readings = tuple[tuple[int, str], ...]
"""Each context's number, with each type that it was given there."""


class _Outcome(NamedTuple):
    winner: str | None
    votes: Counter[str]
    product_name: str | None
    """`model` or `series`, if the term is a brand with one."""


@dataclass(slots=True)
class _Ballot:
    """How some models read a term's contexts."""

    contexts: int
    outcome: _Outcome
    tagged_share: float = 0.0
    """Of the characters around the term, the share that `commerce` tags."""

    @property
    def in_listings(self) -> bool:
        return self.tagged_share >= _LEAST_TAGGED_IN_LISTINGS

    def is_clear(self, kind: str | None) -> bool:
        return self.outcome.votes.get(kind or "", 0) >= max(_LEAST_VOTES, _CLEAR_SHARE * self.contexts)


@lru_cache(maxsize=4096)
def _outcome(contexts: int, readings: Readings, after_brand: tuple[str, ...]) -> _Outcome:
    """Most terms are read in one of a few ways, so this is cached.

    The winner is first a broad type; then a narrower one, if that has votes enough. A context counts once for a type.
    `after_brand` has `model` or `series` for each context in which the term is a name that ends in one.
    """
    least = max(_LEAST_VOTES, _LEAST_SHARE * contexts)

    def most(votes: Counter[str]) -> str | None:
        """Of equals, the type of the earlier model."""
        return next((kind for kind, count in votes.most_common(1) if count >= least), None)

    votes = Counter(kind for _, kind in dict.fromkeys(readings))
    broad = dict.fromkeys((context, BROADER_TYPES.get(kind, kind)) for context, kind in readings)
    family = most(Counter(kind for _, kind in broad))
    narrower = most(Counter({kind: votes[kind] for kind in votes if family and BROADER_TYPES.get(kind) == family}))
    # Every band is an organisation, but a firm and a brand are rival readings.
    if narrower == "brand" and votes[ORG] > votes[narrower]:
        narrower = None
    name = Counter(after_brand).most_common(1)[0][0] if len(after_brand) >= least else None
    return _Outcome(narrower or (family if family in votes else None), votes, name)


class TypeChooser:
    """Chooses each term's type. It uses no lexicon, so that an earlier guess cannot confirm itself."""

    def __init__(self, models: Sequence[str | Path], *, has_verdicts: bool) -> None:
        """`has_verdicts` is true for `ranked`, which gives each term a type of its own; `mc` and `fpc` give none.

        `general` and `org`, whose types the ranker knows, then vote only on the terms that it is unsure of.
        """
        names = list(dict.fromkeys(models))
        # These are loaded only if they are asked, which is after mining has freed its memory.
        self._judges, self._shop, self._refiners = (
            [name for name in names if has_verdicts and name in some]
            for some in (_TYPES_THE_MINER_KNOWS, [_COMMERCE], [_MUSIC])
        )
        self._judged_types = {kind for name in self._judges for kind in _TYPES_THE_MINER_KNOWS[name]}
        self._voters = [load_model(name) for name in names if name not in self._judges + self._shop + self._refiners]
        self.votes = bool(names)

    def types(self, terms: Sequence[Term]) -> list[str | None]:
        """A term's `type` is the miner's verdict, and its examples are its contexts."""
        in_shops = _ballots(terms, list(map(load_model, self._shop)))
        types: list[str | None] = [
            _type_in_listings(ballot, term.type, _share(term)) if self._shop and self._is_listed(ballot) else None
            for term, ballot in zip(terms, in_shops, strict=True)
        ]
        verdicts: dict[int, str | None] = {n: term.type for n, term in enumerate(terms) if term.type and not types[n]}
        # In posts, what reads like a brand is as often a nickname.
        doubted = [n for n, kind in verdicts.items() if kind not in self._judged_types or not _is_sure(terms[n])]
        for number, kind in _votes_on(terms, doubted, self._judges):
            stands = _share(terms[number]) >= _LIKELY and not (self._shop and verdicts[number] in RANKER_SHOP_TYPES)
            verdicts[number] = kind or (verdicts[number] if stands else None)
        for number, (term, ballot) in enumerate(zip(terms, in_shops, strict=True)):
            if not types[number]:
                named = self._allowed(verdicts.get(number))
                types[number] = _type_in_prose(ballot, named, term.type, _share(term)) if self._shop else named
        asked = [
            number for number, kind in verdicts.items() if kind in GENERAL_TYPES and types[number] not in NAMING_TYPES
        ]
        for number, kind in _votes_on(terms, asked, self._refiners):
            if (kind, verdicts[number]) in _REFINEMENTS:
                types[number] = kind
        for number, kind in enumerate(vote_types(terms, self._voters) if self._voters else ()):
            types[number] = kind or types[number]
        return types

    def _is_listed(self, ballot: _Ballot) -> bool:
        """With no model of running text, `commerce` is believed wherever it finds other goods' words too."""
        return ballot.in_listings or (not self._judges and ballot.tagged_share > 0)

    def _allowed(self, verdict: str | None) -> str | None:
        """To a channel that knows no brands, a brand is an organisation."""
        return next((kind for kind in (verdict, BROADER_TYPES.get(verdict or "")) if kind in self._judged_types), None)


def _type_in_listings(ballot: _Ballot, verdict: str | None, share: float) -> str | None:
    """The ranker is the better judge of its own types, but calls a series or an attribute by the nearest of them."""
    voted, is_own = ballot.outcome.winner, verdict in RANKER_SHOP_TYPES
    if name := ballot.outcome.product_name:
        return name
    is_finer = voted not in RANKER_SHOP_TYPES and (ballot.is_clear(voted) or verdict == "model")
    if is_own and not (voted and (is_finer or share < (_SURE if voted in RANKER_SHOP_TYPES else _LIKELY))):
        return verdict if share >= _LIKELY or verdict in ballot.outcome.votes else None
    return voted


def _type_in_prose(ballot: _Ballot, named: str | None, verdict: str | None, share: float) -> str | None:
    """`named` is what a model of running text calls the term, and `ballot` is that of `commerce`.

    That takes many an odd name for a brand, such as a typhoon's or a gamer's. So another must agree on a brand.
    """
    voted = ballot.outcome.winner
    if name := ballot.outcome.product_name:
        return name
    if voted == "model" and (ballot.is_clear(voted) or named not in (ORG, "work")):
        return voted
    if verdict == "brand" and ballot.is_clear(verdict) and (named == ORG or (not named and share >= _SURE)):
        return verdict
    if named:
        return named
    is_goods = (voted == "product" or share >= _SURE) if verdict == "product" else ballot.is_clear("product")
    return "product" if is_goods else None


def _is_sure(term: Term) -> bool:
    """Three characters look like a person's name, and that sways the miner even where the contexts say a firm."""
    return _share(term) >= (_SURE_OF_PERSON if term.type == "person" else _SURE)


def _share(term: Term) -> float:
    return term.evidence.get("as_type", 0)


def _votes_on(
    terms: Sequence[Term], asked: Sequence[int], names: Sequence[str | Path]
) -> Iterator[tuple[int, str | None]]:
    """The number and the voted type of each term that is asked about."""
    models = list(map(load_model, names)) if asked else []
    return zip(asked, vote_types([terms[number] for number in asked], models), strict=True)


def vote_types(terms: Sequence[Term], models: Sequence[Model]) -> list[str | None]:
    """By the models' votes alone. Each term's examples are its contexts."""
    shops, others = ([model for model in models if _is_commerce(model) == wanted] for wanted in (True, False))
    if not (shops and any(ORG in model.types for model in others)):
        return [ballot.outcome.product_name or ballot.outcome.winner for ballot in _ballots(terms, models)]
    types = []
    for ballot, named in zip(_ballots(terms, shops), vote_types(terms, others), strict=True):
        listed = _type_in_listings(ballot, None, 0) if ballot.in_listings else None
        types.append(listed or _type_in_prose(ballot, named, "brand" if ballot.is_clear("brand") else None, 0))
    return types


def _is_commerce(model: Model) -> bool:
    return tuple(model.types) == COMMERCE_TYPES


def _ballots(terms: Sequence[Term], models: Sequence[Model]) -> list[_Ballot]:
    readings: defaultdict[int, Readings] = defaultdict(tuple)
    after_brand: defaultdict[int, tuple[str, ...]] = defaultdict(tuple)
    shares = np.zeros(len(terms))
    batch, held, owners = _contexts(terms if models else [])
    description, places = Description.of(batch), np.column_stack([owners, ranks_within(owners)])
    for model in models if len(owners) else ():
        bias = _WHOLENESS_BIAS_IN_SHOPS if _is_commerce(model) else _WHOLENESS_BIAS
        found = model.decode(description, Bias(held, np.full(len(held), bias, np.float32)))
        rows, kinds = np.searchsorted(batch.starts, found[:, 0], "right") - 1, found[:, 2]
        opens, closes = (found[:, :2] == held[rows, :2]).T
        exact = opens & closes
        for owner, context, kind in zip(*places[rows[exact]].T.tolist(), kinds[exact].tolist(), strict=True):
            readings[owner] += ((context, model.types[kind]),)
        if not _is_commerce(model):
            continue
        firsts = np.full(len(held), NO_KIND)
        firsts[rows[opens & ~exact]] = kinds[opens & ~exact]
        ends_compound = closes & ~exact & (firsts[rows] != NO_KIND)
        for owner, context, *both in np.column_stack([places[rows], firsts[rows], kinds])[ends_compound].tolist():
            # The last word of a compound says what it is: 纯棉毛巾 is a kind of goods, and 问界M9 a model.
            first, last = map(model.types.__getitem__, both)
            if last in _PRODUCT_NAMES and first in NAMING_TYPES:
                after_brand[owner] += (last,)
            if last in ("product", first) or first not in NAMING_TYPES:
                readings[owner] += ((context, last),)
        shares = _tagged_shares(found, rows, held, batch, owners, len(terms))
    return [
        _Ballot(contexts := len(term.examples), _outcome(contexts, readings[number], after_brand[number]), share)
        for number, (term, share) in enumerate(zip(terms, shares.tolist(), strict=True))
    ]


def _tagged_shares(
    found: Spans, rows: NDArray[np.int64], held: Spans, batch: Batch, owners: NDArray[np.int64], terms: int
) -> NDArray[np.float64]:
    """For each term, the share of the characters around it that are in entities. `rows` are the entities' contexts."""
    is_beside = (found[:, 1] <= held[rows, 0]) | (found[:, 0] >= held[rows, 1])
    around = np.bincount(owners, np.diff(batch.starts) - 1 - (held[:, 1] - held[:, 0]), terms)
    tagged = np.bincount(owners[rows], (found[:, 1] - found[:, 0]) * is_beside, terms)
    return np.asarray(tagged / np.maximum(around, 1), np.float64)


def _contexts(terms: Sequence[Term]) -> tuple[Batch, Spans, NDArray[np.int64]]:
    """The part of each example around its term; the term's span in that batch; and the term's number."""
    examples, keys = Batch.of([each for term in terms for each in term.examples]), Batch.of([t.text for t in terms])
    owners = np.repeat(np.arange(len(terms)), np.array([len(term.examples) for term in terms], np.int64))
    codes, starts, held, owners = _around_keys(*examples, *keys, owners)
    return Batch(codes, starts), held, owners


@kernel
def _around_keys(
    examples: NDArray[np.uint32],
    example_starts: NDArray[np.int64],
    keys: NDArray[np.uint32],
    key_starts: NDArray[np.int64],
    owners: NDArray[np.int64],
) -> tuple[NDArray[np.uint32], NDArray[np.int64], Spans, NDArray[np.int64]]:
    """An example that lacks its key, because that was masked, is left out."""
    codes, starts = np.empty(len(examples), np.uint32), np.zeros(len(owners) + 1, np.int64)
    held, kept, count = np.full((len(owners), 3), NO_KIND), np.empty(len(owners), np.int64), 0
    for example, owner in enumerate(owners):
        first, stop = example_starts[example], example_starts[example + 1] - 1
        key, size = key_starts[owner], key_starts[owner + 1] - 1 - key_starts[owner]
        for start in range(first, stop - size + 1):
            matched = 0
            while matched < size and examples[start + matched] == keys[key + matched]:
                matched += 1
            if matched == size:
                left, right, at = max(start - _MARGIN, first), min(start + size + _MARGIN, stop), starts[count]
                for position in range(left, right):
                    codes[at + position - left] = examples[position]
                codes[at + right - left], starts[count + 1] = LINE_FEED, at + right - left + 1
                held[count, 0], held[count, 1], kept[count] = at + start - left, at + start - left + size, owner
                count += 1
                break
    return codes[: starts[count]], starts[: count + 1], held[:count], kept[:count]
