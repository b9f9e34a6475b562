"""The type of each discovered term, among those of a channel's models: by the miner's verdict, and by their votes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from shengci.lexicon.folding import Batch, fold
from shengci.lexicon.terms import Term
from shengci.recognizer.chain import Spans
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


@dataclass
class _Ballot:
    """How some models read a term's contexts."""

    contexts: int
    readings: dict[tuple[int, str], None] = field(default_factory=dict)
    """Each context's number, with each type that it was given there."""
    after_brand: list[str] = field(default_factory=list)
    """`model` or `series`, for each context in which the term is a name that ends in one."""
    tagged_share: float = 0.0
    """Of the characters around the term, the share that `commerce` tags."""

    @property
    def in_listings(self) -> bool:
        return self.tagged_share >= _LEAST_TAGGED_IN_LISTINGS

    def winner(self) -> str | None:
        """First the broad type; then a narrower one, if that has votes enough. A context counts once for a type."""
        broad = dict.fromkeys((row, BROADER_TYPES.get(kind, kind)) for row, kind in self.readings)
        if (family := self._most(Counter(kind for _, kind in broad))) is None:
            return None
        votes = self.votes()
        narrower = self._most(Counter({kind: votes[kind] for kind in votes if BROADER_TYPES.get(kind) == family}))
        # Every band is an organisation, but a firm and a brand are rival readings.
        if narrower and not (narrower == "brand" and votes[ORG] > votes[narrower]):
            return narrower
        return family if family in votes else None

    def votes(self) -> Counter[str]:
        return Counter(kind for _, kind in self.readings)

    def is_clear(self, kind: str | None) -> bool:
        return self.votes()[kind or ""] >= max(_LEAST_VOTES, _CLEAR_SHARE * self.contexts)

    def product_name(self) -> str | None:
        """`model` or `series`, if the term is a brand with one."""
        return Counter(self.after_brand).most_common(1)[0][0] if self._is_enough(len(self.after_brand)) else None

    def _most(self, votes: Counter[str]) -> str | None:
        """Of equals, the type of the earlier model."""
        kind, count = max(votes.items(), key=lambda vote: vote[1], default=(None, 0))
        return kind if self._is_enough(count) else None

    def _is_enough(self, votes: int) -> bool:
        return votes >= max(_LEAST_VOTES, _LEAST_SHARE * self.contexts)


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
        return [voted or judged for voted, judged in zip(vote_types(terms, self._voters), types, strict=True)]

    def _is_listed(self, ballot: _Ballot) -> bool:
        """With no model of running text, `commerce` is believed wherever it finds other goods' words too."""
        return ballot.in_listings or (not self._judges and ballot.tagged_share > 0)

    def _allowed(self, verdict: str | None) -> str | None:
        """To a channel that knows no brands, a brand is an organisation."""
        return next((kind for kind in (verdict, BROADER_TYPES.get(verdict or "")) if kind in self._judged_types), None)


def _type_in_listings(ballot: _Ballot, verdict: str | None, share: float) -> str | None:
    """The ranker is the better judge of its own types, but calls a series or an attribute by the nearest of them."""
    voted, is_own = ballot.winner(), verdict in RANKER_SHOP_TYPES
    if name := ballot.product_name():
        return name
    is_finer = voted not in RANKER_SHOP_TYPES and (ballot.is_clear(voted) or verdict == "model")
    if is_own and not (voted and (is_finer or share < (_SURE if voted in RANKER_SHOP_TYPES else _LIKELY))):
        return verdict if share >= _LIKELY or verdict in ballot.votes() else None
    return voted


def _type_in_prose(ballot: _Ballot, named: str | None, verdict: str | None, share: float) -> str | None:
    """`named` is what a model of running text calls the term, and `ballot` is that of `commerce`.

    That takes many an odd name for a brand, such as a typhoon's or a gamer's. So another must agree on a brand.
    """
    voted = ballot.winner()
    if name := ballot.product_name():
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
        return [ballot.product_name() or ballot.winner() for ballot in _ballots(terms, models)]
    types = []
    for ballot, named in zip(_ballots(terms, shops), vote_types(terms, others), strict=True):
        listed = _type_in_listings(ballot, None, 0) if ballot.in_listings else None
        types.append(listed or _type_in_prose(ballot, named, "brand" if ballot.is_clear("brand") else None, 0))
    return types


def _is_commerce(model: Model) -> bool:
    return tuple(model.types) == COMMERCE_TYPES


def _ballots(terms: Sequence[Term], models: Sequence[Model]) -> list[_Ballot]:
    ballots = [_Ballot(len(term.examples)) for term in terms]
    if not (contexts := list(_contexts(terms)) if models else []):
        return ballots
    owners, texts, starts, ends = zip(*contexts, strict=True)
    batch = Batch.of(texts)
    held = np.stack([batch.starts[:-1] + starts, batch.starts[:-1] + ends, np.full(len(texts), NO_KIND)], axis=1)
    description = Description.of(batch)
    for model in models:
        bias = _WHOLENESS_BIAS_IN_SHOPS if _is_commerce(model) else _WHOLENESS_BIAS
        found = model.decode(description, Bias(held, np.full(len(held), bias, np.float32)))
        rows = np.searchsorted(batch.starts, found[:, 0], "right") - 1
        opens, closes = (found[:, :2] == held[rows, :2]).T
        exact = opens & closes
        for row, kind in zip(rows[exact].tolist(), found[exact, 2].tolist(), strict=True):
            ballots[owners[row]].readings[row, model.types[kind]] = None
        if _is_commerce(model):
            firsts = dict(zip(rows[opens & ~exact].tolist(), found[opens & ~exact, 2].tolist(), strict=True))
            for row, kind in zip(rows[closes & ~exact].tolist(), found[closes & ~exact, 2].tolist(), strict=True):
                if row in firsts:
                    _count_compound(ballots[owners[row]], row, model.types[firsts[row]], model.types[kind])
            for ballot, share in zip(ballots, _tagged_shares(found, held, batch, owners).tolist(), strict=False):
                ballot.tagged_share = share
    return ballots


def _count_compound(ballot: _Ballot, row: int, first: str, last: str) -> None:
    """The last word of a compound says what it is: 纯棉毛巾 is a kind of goods, and 问界M9 a model."""
    if last in _PRODUCT_NAMES and first in NAMING_TYPES:
        ballot.after_brand.append(last)
    if last in ("product", first) or first not in NAMING_TYPES:
        ballot.readings[row, last] = None


def _tagged_shares(found: Spans, held: Spans, batch: Batch, owners: Sequence[int]) -> NDArray[np.float64]:
    """For each term, the share of the characters around it that are in entities."""
    rows = np.searchsorted(batch.starts, found[:, 0], "right") - 1
    is_beside = (found[:, 1] <= held[rows, 0]) | (found[:, 0] >= held[rows, 1])
    around = np.bincount(owners, np.diff(batch.starts) - 1 - (held[:, 1] - held[:, 0]))
    tagged = np.bincount(np.array(owners)[rows], (found[:, 1] - found[:, 0]) * is_beside, len(around))
    return np.asarray(tagged / np.maximum(around, 1), np.float64)


def _contexts(terms: Sequence[Term]) -> Iterator[tuple[int, str, int, int]]:
    """A term's number, the part of an example around it, and its span there."""
    for number, term in enumerate(terms):
        size = len(term.text)
        for example in term.examples:
            if (start := example.find(term.text)) >= 0 or (start := fold(example).find(fold(term.text))) >= 0:
                margin = min(start, _MARGIN)
                yield number, example[start - margin : start + size + _MARGIN], margin, margin + size
