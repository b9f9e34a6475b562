"""The type of each discovered term, among those of a channel's models: by the miner's verdict, and by their votes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress
from pathlib import Path

import numpy as np

from shengci.lexicon.folding import Batch, fold
from shengci.lexicon.terms import Term
from shengci.recognizer.columns import Description
from shengci.recognizer.entities import BROADER_TYPES, GENERAL_TYPES, RANKER_SHOP_TYPES
from shengci.recognizer.model import NO_KIND, Model, load_model
from shengci.recognizer.unigram import ORG

CONTEXTS, TERMS_AT_ONCE = 5, 256

_LEAST_VOTES, _LEAST_SHARE = 2, 0.4
_WHOLENESS_BIAS = 3.0
_MARGIN = 7
"""Characters on each side of a term. Those further off cost time and seldom change a vote."""
_TYPES_THE_MINER_KNOWS: dict[str | Path, Sequence[str]] = {
    "general": GENERAL_TYPES,
    "org": (ORG,),
    "commerce": RANKER_SHOP_TYPES,
}
_MUSIC, _REFINED = "music", set(BROADER_TYPES.values())
_SURE, _SURE_OF_PERSON, _LIKELY = 0.8, 0.99, 0.5
"""Of a term's uses, the share that the miner reads as its type. Below the last, a verdict needs votes to stand."""


class TypeChooser:
    """Chooses each term's type. It uses no lexicon, so that an earlier guess cannot confirm itself."""

    def __init__(self, models: Sequence[str | Path], *, has_verdicts: bool) -> None:
        """`has_verdicts` is true for `ranked`, which gives each term a type of its own; `mc` and `fpc` give none.

        The models whose types the ranker knows then vote only on the terms that it is unsure of.
        """
        names = list(dict.fromkeys(models))
        judged = [name for name in names if has_verdicts and name in _TYPES_THE_MINER_KNOWS]
        refining = [name for name in names if has_verdicts and name == _MUSIC]
        self._judged_types = {kind for name in judged for kind in _TYPES_THE_MINER_KNOWS[name]}
        self._foreign_types = {*GENERAL_TYPES, *RANKER_SHOP_TYPES} - self._judged_types
        # These are loaded only if they are asked, which is after mining has freed its memory.
        self._judges, self._refiners = judged, refining
        self._voters = [load_model(name) for name in names if name not in judged + refining]
        self.votes = bool(self._judges or self._refiners or self._voters)

    def types(self, terms: Sequence[Term]) -> list[str | None]:
        """A term's `type` is the miner's verdict, and its examples are its contexts."""
        verdicts = [term.type for term in terms]
        # In posts, what reads like a brand is as often a nickname; in a shop, what reads like a person is a brand.
        doubted = [bool(term.type) and (term.type in self._foreign_types or not _is_sure(term)) for term in terms]
        for number, kind in _votes_on(terms, doubted, self._judges):
            verdicts[number] = kind or (verdicts[number] if _share(terms[number]) >= _LIKELY else None)
        types = list(map(self._allowed, verdicts))
        for number, kind in _votes_on(terms, [kind in _REFINED for kind in verdicts], self._refiners):
            if kind and BROADER_TYPES[kind] == verdicts[number]:
                types[number] = kind
        return [voted or judged for voted, judged in zip(vote_types(terms, self._voters), types, strict=True)]

    def _allowed(self, verdict: str | None) -> str | None:
        """To a channel that knows no brands, a brand is an organisation."""
        return next((kind for kind in (verdict, BROADER_TYPES.get(verdict or "")) if kind in self._judged_types), None)


def _is_sure(term: Term) -> bool:
    """Three characters look like a person's name, and that sways the miner even where the contexts say a firm."""
    return _share(term) >= (_SURE_OF_PERSON if term.type == "person" else _SURE)


def _share(term: Term) -> float:
    return term.evidence.get("as_type", 0)


def _votes_on(
    terms: Sequence[Term], asked: Sequence[bool], names: Sequence[str | Path]
) -> Iterator[tuple[int, str | None]]:
    """The number and the voted type of each term that is asked about."""
    numbers = list(compress(range(len(terms)), asked))
    models = list(map(load_model, names)) if numbers else []
    return zip(numbers, vote_types([terms[number] for number in numbers], models), strict=True)


def vote_types(terms: Sequence[Term], models: Sequence[Model]) -> list[str | None]:
    """Each term's examples are its contexts."""
    contexts = list(_contexts(terms)) if models else []
    if not contexts:
        return [None] * len(terms)
    owners, texts, starts, ends = zip(*contexts, strict=True)
    batch = Batch.of(texts)
    held = np.stack([batch.starts[:-1] + starts, batch.starts[:-1] + ends, np.full(len(texts), NO_KIND)], axis=1)
    description = Description.of(batch)
    readings: list[dict[tuple[int, str], None]] = [{} for _ in terms]
    for model in models:
        found = model.decode(description, held, np.full(len(held), _WHOLENESS_BIAS, np.float32))
        rows = np.searchsorted(batch.starts, found[:, 0], "right") - 1
        exact = (found[:, :2] == held[rows, :2]).all(axis=1)
        for row, kind in zip(rows[exact].tolist(), found[exact, 2].tolist(), strict=True):
            readings[owners[row]][row, model.types[kind]] = None
    return list(map(_refined_winner, readings, (len(term.examples) for term in terms)))


def _contexts(terms: Sequence[Term]) -> Iterator[tuple[int, str, int, int]]:
    """A term's number, the part of an example around it, and its span there."""
    for number, term in enumerate(terms):
        size = len(term.text)
        for example in term.examples:
            if (start := example.find(term.text)) >= 0 or (start := fold(example).find(fold(term.text))) >= 0:
                margin = min(start, _MARGIN)
                yield number, example[start - margin : start + size + _MARGIN], margin, margin + size


def _refined_winner(readings: dict[tuple[int, str], None], contexts: int) -> str | None:
    """First the broad type; then a narrower one, if that has votes enough. A context counts once for a type."""
    broad = dict.fromkeys((row, BROADER_TYPES.get(kind, kind)) for row, kind in readings)
    family, votes = _winner(Counter(kind for _, kind in broad), contexts), Counter(kind for _, kind in readings)
    if family is None:
        return None
    narrower = _winner(Counter({kind: votes[kind] for kind in votes if BROADER_TYPES.get(kind) == family}), contexts)
    # Every band is an organisation, but a firm and a brand are rival readings.
    if narrower and not (narrower == "brand" and votes[ORG] > votes[narrower]):
        return narrower
    return family if family in votes else None


def _winner(votes: Counter[str], contexts: int) -> str | None:
    """Of equals, the type of the earlier model."""
    kind, count = max(votes.items(), key=lambda vote: vote[1], default=(None, 0))
    return kind if count >= max(_LEAST_VOTES, _LEAST_SHARE * contexts) else None
