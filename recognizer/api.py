"""Text and a snapshot in, entities out."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from shengci.core.errors import ShengciError
from shengci.core.frames import texts_of
from shengci.lexicon.names import MAX_NAME_CHARACTERS
from shengci.lexicon.snapshot import Snapshot
from shengci.lexicon.terms import Entry
from shengci.recognizer.chain import Spans
from shengci.recognizer.cleaning import Cleaned
from shengci.recognizer.columns import Description
from shengci.recognizer.entities import METHODS, STAGES, UNTYPED_TERM, Entity, Method, Stage
from shengci.recognizer.legal_names import with_legal_names
from shengci.recognizer.lexicon_bias import LexiconBias, Matches
from shengci.recognizer.matching import TextSpans, by_text, no_longer_than, unrejected, without_overlaps
from shengci.recognizer.model import Model, load_model
from shengci.recognizer.refining import Refiner
from shengci.recognizer.roles import Roles

CHARACTERS_AT_ONCE = 8000
"""Few enough for a batch's columns to stay in the processor's cache."""
MAX_PIECE_CHARACTERS = 50_000
"""A longer text is tagged in pieces, since a model needs several hundred bytes for each character that it reads."""

# Each matches up to the last place of its kind. The better places to cut come first.
_UP_TO_CUT = [re.compile(f".*{mark}", re.DOTALL) for mark in (r"\n", "[。！？!?；]", r"[，,、\s]")]

Finder = Callable[[Description, Matches], Spans]


class Recognizer:
    """Tags the entities of some models, and the terms of `lexicon`, which may be changed or replaced at any time."""

    def __init__(
        self,
        models: Iterable[Model],
        lexicon: Snapshot | None = None,
        method: Method = "best",
        without: Collection[Stage] = (),
        rules: Path | None = None,
    ) -> None:
        if method not in METHODS or not set(without) <= set(STAGES):
            raise ShengciError(f"The methods are {' and '.join(METHODS)}, and the stages are {', '.join(STAGES)}.")
        if method == "best" and (without or rules):
            raise ShengciError("Only the method `paper` has stages to leave out, or a file of rules.")
        self.lexicon = Snapshot() if lexicon is None else lexicon
        self.types: list[str] = []
        self._finders: list[tuple[Finder, Roles | None, int]] = []
        models = list(models)
        for model in models:
            self._finders.append((_finder(model, method, without, rules), model.roles, len(self.types)))
            self.types += model.types
        self.finds_fits = any(model.roles for model in models)
        self._refiner = Refiner(models)

    @classmethod
    def load(
        cls,
        *models: str | Path,
        method: Method = "best",
        lexicon: Snapshot | Iterable[Entry | str] | None = None,
        without: Collection[Stage] = (),
        rules: str | Path | None = None,
    ) -> "Recognizer":
        """`models` are `general`, `org`, `music`, `commerce` or files. With none, only the lexicon is tagged."""
        if isinstance(lexicon, str):
            raise ShengciError("lexicon is a single str; pass a list of terms.")
        snapshot = lexicon if isinstance(lexicon, Snapshot) else Snapshot(() if lexicon is None else lexicon)
        return cls(map(load_model, dict.fromkeys(models)), snapshot, method, without, Path(rules) if rules else None)

    def tag(self, text: str) -> list[Entity]:
        """The text's entities, in order. They never overlap."""
        return self.tag_many([text])[0]

    def tag_many(self, texts: Iterable[str]) -> list[list[Entity]]:
        """For each text, or each row of a pandas Series or DataFrame."""
        if isinstance(texts, str):
            raise ShengciError("texts is a single str; pass a list of strings, or use tag.")
        lexicon = self.lexicon
        entities: list[list[Entity]] = []
        for some in in_batches(texts_of(texts)):
            found, types = self._tag_batch(some, lexicon)
            own: list[list[Entity]] = [[] for _ in some]
            entities += own
            for owner, start, end, kind, fits in zip(*found.T.tolist(), strict=True):
                own[owner].append(Entity(start, end, types[kind], some[owner][start:end], fits == 1))
        return entities

    def spans(self, texts: Iterable[str]) -> TextSpans:
        """What `tag_many` finds with no lexicon, without the cost of an object for each entity."""
        found, first, lexicon = [np.zeros((0, 5), np.int64)], 0, Snapshot()
        for some in in_batches(texts):
            found.append(self._tag_batch(some, lexicon)[0] + np.array([first, 0, 0, 0, 0]))
            first += len(some)
        return np.concatenate(found)

    def _tag_batch(self, texts: list[str], lexicon: Snapshot) -> tuple[TextSpans, list[str]]:
        """With the types that its kinds stand for. Only the last text of a batch can be long."""
        if len(texts[-1]) <= MAX_PIECE_CHARACTERS:
            return self._tag(texts, lexicon)
        found = [self._tag(texts[:-1], lexicon)] if len(texts) > 1 else []
        for offset, piece in _pieces(texts[-1]):
            spans, types = self._tag([piece], lexicon)
            found.append((spans + np.array([len(texts) - 1, offset, offset, 0, 0]), types))
        # A lexicon's types only grow, so the longest list serves for all.
        return np.concatenate([spans for spans, _ in found]), max((types for _, types in found), key=len)

    def _tag(self, texts: list[str], lexicon: Snapshot) -> tuple[TextSpans, list[str]]:
        batch, for_models, origins = Cleaned.of(texts)
        description = Description.of(for_models) if self._finders else None
        matches = Matches.of(lexicon, batch, description.words if description else None)
        types, spans, fits = self.types, matches.spans, np.zeros(len(batch.codes), np.bool_)
        if description:
            found = []
            for find, roles, first in self._finders:
                own = no_longer_than(find(description, matches), MAX_NAME_CHARACTERS)
                found.append(_renumbered(roles.without_parts(description, own, fits) if roles else own, first))
            spans = found[0] if len(found) == 1 and not len(spans) else self._merged(found, matches, len(batch.codes))
            spans = unrejected(spans, batch.codes, *lexicon.table)
        if len(matches.spans):
            types = [*types, *map(self._type_of_term, lexicon.types, lexicon.by_person)]
        in_texts = by_text(spans, batch.starts, fits)
        for owner, origin in origins.items():
            for row in in_texts[slice(*np.searchsorted(in_texts[:, 0], [owner, owner + 1]))]:
                row[1], row[2] = origin[row[1]][0], origin[row[2] - 1][1]
        return in_texts, types

    def _merged(self, found: list[Spans], matches: Matches, length: int) -> Spans:
        """The longer span wins; of equals, a person's term, then the earlier model. Other terms fill the gaps."""
        terms, by_person = _renumbered(matches.spans.copy(), len(self.types)), matches.by_person()
        contested = np.concatenate([terms[by_person], *self._refiner.refined(found, length)])
        order = np.argsort(contested[:, 0] - contested[:, 1], kind="stable")
        return without_overlaps(np.concatenate([contested[order], terms[~by_person]]), length)

    def _type_of_term(self, kind: str | None, by_person: bool) -> str:
        """A voted type stands unless a model that knows the type has seen this context and said no."""
        return kind if kind and (by_person or kind not in self.types) else UNTYPED_TERM


def in_batches(texts: Iterable[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for text in texts:
        if not isinstance(text, str):
            raise ShengciError(f"A text is a {type(text).__name__}; every text must be a str.")
        batch.append(text)
        size += len(text) + 1
        if size >= CHARACTERS_AT_ONCE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _pieces(text: str) -> Iterator[tuple[int, str]]:
    """Each with its offset. A cut is in the second half of a piece, so no piece but the last is short."""
    start = 0
    while (limit := start + MAX_PIECE_CHARACTERS) < len(text):
        cuts = (pattern.match(text, limit - MAX_PIECE_CHARACTERS // 2, limit) for pattern in _UP_TO_CUT)
        end = next((cut.end() for cut in cuts if cut), limit)
        yield start, text[start:end]
        start = end
    yield start, text[start:]


def _finder(model: Model, method: Method, without: Collection[Stage], rules: Path | None) -> Finder:
    bias = LexiconBias(model)
    if method == "best":

        def find(description: Description, matches: Matches) -> Spans:
            found = model.decode(description, *bias.of(description, matches))
            return with_legal_names(found, description.codes) if "legal_names" in model.arrays else found

        return find
    if "hmm.emissions" in model.arrays:
        from shengci.recognizer.paper.music import MusicMethod

        return MusicMethod(model, without, rules).find
    if "thresholds" in model.arrays:
        from shengci.recognizer.paper.organisations import find_organisations

        return partial(find_organisations, model, bias, without)
    raise ShengciError(f"The model {model.name} has no published method; only org and music do. Use the method `best`.")


def _renumbered(spans: Spans, first_kind: int) -> NDArray[np.int64]:
    if first_kind:
        spans[:, 2] += first_kind
    return spans
