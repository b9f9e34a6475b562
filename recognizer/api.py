"""Text and a snapshot in, entities out."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from shengci.core.errors import ShengciError
from shengci.core.frames import texts_of
from shengci.core.trials import Trial
from shengci.lexicon.corrections import CorrectedText
from shengci.lexicon.names import MAX_NAME_CHARACTERS
from shengci.lexicon.snapshot import Snapshot
from shengci.lexicon.terms import Entry, Origin
from shengci.recognizer.adapting.adaptation import Adaptation
from shengci.recognizer.adapting.learner import Learner
from shengci.recognizer.adapting.learning import learn
from shengci.recognizer.chain import Spans, spans_of
from shengci.recognizer.cleaning import Cleaned
from shengci.recognizer.columns import Description
from shengci.recognizer.entities import METHODS, STAGES, UNTYPED_TERM, Entity, Method, Stage
from shengci.recognizer.legal_names import with_legal_names
from shengci.recognizer.lexicon_bias import LexiconBias
from shengci.recognizer.matches import Matches, known_types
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
    """Finds the entities in texts, by some models and a lexicon. Make one with `Recognizer.load`.

    You may change or replace its `lexicon` at any time. It learns from the lexicon's corrections in a background
    thread.

    Args:
        models: Models that are already loaded. `load` takes their names or paths.
        lexicon: The terms to tag too. By default, none.
        method: As for `load`.
        without: As for `load`.
        rules: As for `load`.
    """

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
        self.types: list[str] = []
        self._finders: list[tuple[Finder, Roles | None, int]] = []
        self.models = models = list(models)
        self._biases = list(map(LexiconBias, models))
        for model, bias in zip(models, self._biases, strict=True):
            self._finders.append((_finder(model, bias, method, without, rules), model.roles, len(self.types)))
            self.types += model.types
        self._known_types = known_types(models)
        self.finds_fits = any(model.roles for model in models)
        self._refiner = Refiner(models)
        self._method, self._learner = method, Learner()
        self.lexicon = Snapshot() if lexicon is None else lexicon

    @property
    def lexicon(self) -> Snapshot:
        return self._lexicon

    @lexicon.setter
    def lexicon(self, lexicon: Snapshot) -> None:
        self._lexicon = lexicon
        lexicon.watch_corrections(self._start_learning)
        self._start_learning()

    def trial(self, *, wait: bool = False) -> Trial | None:
        """Say how well the lexicon's corrections have been learned.

        Args:
            wait: Whether to wait until it has learned from the latest corrections.

        Returns:
            The scores on held-out corrections, before learning and after it. None while it is still learning.
        """
        if wait:
            self.adaptation(wait=True)
        lesson = self._learner.of(self._lexicon.corrections)
        return lesson.trial if lesson else None

    def adaptation(self, *, wait: bool = False) -> Adaptation | None:
        """Give the weights that it has learned from the lexicon's corrections.

        Args:
            wait: Whether to wait until it has learned from the latest corrections.

        Returns:
            The latest weights, or None if there are none that passed their trial.
        """
        self._start_learning()
        return self._learner.latest(wait=wait).adaptation

    @classmethod
    def load(
        cls,
        *models: str | Path,
        method: Method = "best",
        lexicon: Snapshot | Iterable[Entry | str] | None = None,
        without: Collection[Stage] = (),
        rules: str | Path | None = None,
    ) -> "Recognizer":
        """Load some models, as in `Recognizer.load("commerce", lexicon=["岚朵薇"])`.

        Args:
            *models: "general", "org", "music", "commerce", or the path of a model that you have trained. With no
                model, only the lexicon's terms are tagged.
            lexicon: Terms to tag too: strings, Entry objects, a pandas Series or DataFrame, a Snapshot or a
                LiveLexicon.
            method: "best" is the most accurate. "paper" is the published method, which only "org" and "music" have.
            without: For the method "paper", the stages to leave out: "rules", "correction" or "unigram".
            rules: For the method "paper" of "music", the path of your own copy of music_rules.tsv.

        Returns:
            A Recognizer that is ready to tag.
        """
        if isinstance(lexicon, str):
            raise ShengciError("lexicon is a single str; pass a list of terms.")
        snapshot = lexicon if isinstance(lexicon, Snapshot) else Snapshot(() if lexicon is None else lexicon)
        return cls(map(load_model, dict.fromkeys(models)), snapshot, method, without, Path(rules) if rules else None)

    def tag(self, text: str) -> list[Entity]:
        """Find the entities in one text. For many texts, `tag_many` is faster.

        Args:
            text: The text, of any length.

        Returns:
            Its entities, from left to right. They never overlap.
        """
        return self.tag_many([text])[0]

    def tag_many(self, texts: Iterable[str]) -> list[list[Entity]]:
        """Find the entities in many texts.

        Args:
            texts: A list of strings, or a pandas Series or DataFrame.

        Returns:
            For each text, in order, the list that `tag` would give.
        """
        if isinstance(texts, str):
            raise ShengciError("texts is a single str; pass a list of strings, or use tag.")
        return self._entities(texts_of(texts), self._lexicon, self.adaptation())

    def _entities(self, texts: Iterable[str], lexicon: Snapshot, adaptation: Adaptation | None) -> list[list[Entity]]:
        entities: list[list[Entity]] = []
        for some in in_batches(texts):
            found, types = self._tag_batch(some, lexicon, adaptation)
            own: list[list[Entity]] = [[] for _ in some]
            for owner, start, end, kind, fits in zip(*found.T.tolist(), strict=True):
                own[owner].append(Entity(start, end, types[kind], some[owner][start:end], fits == 1))
            for owner, corrected in lexicon.corrections.among(some):
                own[owner] = _as_corrected(some[owner], own[owner], corrected)
            entities += own
        return entities

    def spans(self, texts: Iterable[str]) -> TextSpans:
        """Find what `tag_many` finds with no lexicon, without the cost of an object for each entity.

        Args:
            texts: A list of strings.

        Returns:
            An array with a row for each entity: the number of its text, its start, its end, the index of its type in
            `types`, and 1 if it `fits`.
        """
        found, first, lexicon = [np.zeros((0, 5), np.int64)], 0, Snapshot()
        for some in in_batches(texts):
            found.append(self._tag_batch(some, lexicon, None)[0] + np.array([first, 0, 0, 0, 0]))
            first += len(some)
        return np.concatenate(found)

    def _start_learning(self) -> None:
        self._learner.start(self._lexicon.corrections, self._learn)

    def _learn(self, corrected: Sequence[CorrectedText]) -> tuple[Adaptation | None, Trial]:
        """With no terms, so that the result is the same whenever it is learned. `paper` learns nothing."""
        models, no_terms = self.models if self._method == "best" else [], Snapshot()
        return learn(models, lambda texts, adaptation: self._entities(texts, no_terms, adaptation), corrected)

    def _tag_batch(
        self, texts: list[str], lexicon: Snapshot, adaptation: Adaptation | None
    ) -> tuple[TextSpans, list[str]]:
        """With the types that its kinds stand for. Only the last text of a batch can be long."""
        if len(texts[-1]) <= MAX_PIECE_CHARACTERS:
            return self._tag(texts, lexicon, adaptation)
        found = [self._tag(texts[:-1], lexicon, adaptation)] if len(texts) > 1 else []
        for offset, piece in _pieces(texts[-1]):
            spans, types = self._tag([piece], lexicon, adaptation)
            found.append((spans + np.array([len(texts) - 1, offset, offset, 0, 0]), types))
        # A lexicon's types only grow, so the longest list serves for all.
        return np.concatenate([spans for spans, _ in found]), max((types for _, types in found), key=len)

    def _tag(self, texts: list[str], lexicon: Snapshot, adaptation: Adaptation | None) -> tuple[TextSpans, list[str]]:
        batch, for_models, origins = Cleaned.of(texts)
        description = Description.of(for_models) if self._finders else None
        matches = Matches.of(lexicon, batch, description.words if description else None, self._known_types)
        types = adaptation.types if adaptation else self.types
        spans, fits = matches.spans, np.zeros(len(batch.codes), np.bool_)
        if description:
            if adaptation:
                found = [self._adapted(adaptation, description, matches, fits)]
            else:
                found = self._found(description, matches, fits)
            is_settled = len(found) == 1 and not len(spans)
            spans = found[0] if is_settled else self._merged(found, matches, len(types), len(batch.codes))
            spans = unrejected(spans, batch.codes, *lexicon.table)
        if len(matches.spans):
            types = [*types, *map(self._type_of_term, lexicon.types, lexicon.by_person, lexicon.origins)]
        in_texts = by_text(spans, batch.starts, fits)
        for owner, origin in origins.items():
            for row in in_texts[slice(*np.searchsorted(in_texts[:, 0], [owner, owner + 1]))]:
                row[1], row[2] = origin[row[1]][0], origin[row[2] - 1][1]
        return in_texts, types

    def _found(
        self, description: Description, matches: Matches, fits: NDArray[np.bool_], ready: dict[int, Spans] | None = None
    ) -> list[Spans]:
        """The spans of all the models. They may overlap, if there are several. Some models' may be `ready`."""
        found = []
        for number, (find, roles, first) in enumerate(self._finders):
            own = ready[number] if ready and number in ready else find(description, matches)
            own = no_longer_than(own, MAX_NAME_CHARACTERS)
            found.append(_renumbered(roles.without_parts(description, own, fits) if roles else own, first))
        return found if len(found) == 1 else self._refiner.refined(found, len(description.codes))

    def _adapted(
        self, adaptation: Adaptation, description: Description, matches: Matches, fits: NDArray[np.bool_]
    ) -> Spans:
        """The adapted chain takes the place of a single model's. Where there are several, it reads what they found."""
        model, codes, found = self.models[adaptation.model], description.codes, None
        keys = model.keys(description)
        emissions = model.biased_emissions(keys, self._biases[adaptation.model].of(description, matches))
        if len(self.models) > 1:
            plain = _completed(model, spans_of(model.chain.decode(emissions, codes), len(model.types)), description)
            found = np.concatenate(self._found(description, matches, fits, {adaptation.model: plain}))
            found = without_overlaps(_longest_first(found), len(codes))
        own = adaptation.decode(adaptation.emissions(description, keys, emissions, found), codes)
        own = no_longer_than(_completed(model, own, description), MAX_NAME_CHARACTERS)
        if model.roles:
            whole = model.roles.without_parts(description, own, fits)
            if adaptation.keeps_parts:
                parts = own[adaptation.is_taught[adaptation.kinds[own[:, 2]]]]
                whole = without_overlaps(np.concatenate([whole, parts]), len(codes))
            own = whole
        own[:, 2] = adaptation.kinds[own[:, 2]]
        return own if found is None else adaptation.merged(own, found, len(codes))

    def _merged(self, found: list[Spans], matches: Matches, first_term_kind: int, length: int) -> Spans:
        """The longer span wins; of equals, a person's term, then the earlier model. Other terms fill the gaps."""
        terms = _renumbered(matches.spans.copy(), first_term_kind)
        contested = _longest_first(np.concatenate([terms[matches.binds], *found]))
        return without_overlaps(np.concatenate([contested, terms[matches.stands_alone & ~matches.binds]]), length)

    def _type_of_term(self, kind: str | None, by_person: bool, origin: Origin) -> str:
        """A voted type stands unless a model that knows the type has seen this context and said no."""
        return kind if kind and (by_person or origin == "listed" or kind not in self.types) else UNTYPED_TERM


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


def _as_corrected(text: str, found: list[Entity], corrected: CorrectedText) -> list[Entity]:
    fitted = {entity.start for entity in found if entity.fits}
    given = [
        Entity(each.start, each.end, each.type, each.of(text), each.start in fitted) for each in corrected.entities
    ]
    kept = [entity for entity in found if corrected.leaves(entity.start, entity.end, entity.type)]
    return sorted(given + kept, key=lambda entity: entity.start)


def _longest_first(spans: Spans) -> Spans:
    return spans[np.argsort(spans[:, 0] - spans[:, 1], kind="stable")]


def _completed(model: Model, found: Spans, description: Description) -> Spans:
    return with_legal_names(found, description.codes) if "legal_names" in model.arrays else found


def _finder(model: Model, bias: LexiconBias, method: Method, without: Collection[Stage], rules: Path | None) -> Finder:
    if method == "best":

        def find(description: Description, matches: Matches) -> Spans:
            return _completed(model, model.decode(description, bias.of(description, matches)), description)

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
