"""Training the `best` method."""

from bisect import bisect
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from shengci.core.corpora import Labelled
from shengci.lexicon.folding import Batch, fold
from shengci.lexicon.occurrences import find_all, table_of
from shengci.recognizer.chain import LINE_FEED, allowed_steps, states_of
from shengci.recognizer.columns import Description
from shengci.recognizer.features import feature_keys, parse_templates
from shengci.recognizer.gazetteer import (
    BORROWED_SHIFT,
    CORE_SHIFT,
    CUE_SHIFT,
    LEFT_SHIFT,
    LIBRARY_SHIFT,
    RIGHT_SHIFT,
    Gazetteer,
)
from shengci.recognizer.model import Model, table_arrays
from shengci.recognizer.training import crf
from shengci.recognizer.training.counts import WordCounts, gold_spans

MAX_TYPES = 32

TEMPLATES = (
    *("class", "char", "char-1", "char+1", "char_2_before", "char_2_after", "char-1 char", "char char+1"),
    *("char-1 char+1", "char_2_before char-1", "char+1 char_2_after", "class-1 class class+1"),
    *("word place", "word_before place", "word_after place", "tag place suffix", "tag_before tag place"),
    *("tag tag_after place", "cluster-1 cluster", "cluster cluster+1", "shape place"),
    *("name", "name_starts", "name_ends", "name-1 name name+1", "shares place", "left_rule place", "right_rule place"),
)
"""Features that serve any kind of entity. columns.py says what each column holds."""

_FOLDS = 8
_SHARE_BUCKETS = (0.01, 0.05, 0.15, 0.35, 0.6, 0.8)

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class TrainingSet:
    texts: Sequence[Labelled]
    visits: float = 1.0
    """How often an epoch sees each text, on average."""
    convention: int = 0
    """Other than 0 for text that was labelled by other rules than the model is to follow."""
    counted: bool = True
    """Whether its names and words go into the gazetteer. Those of invented text should not."""


@dataclass(frozen=True, kw_only=True)
class Recipe:
    types: Sequence[str]
    hidden_types: Sequence[str] = ()
    """Learned, because they mark the others' edges, but never reported."""
    main_types: int = 0
    """If set, the model is averaged with one that takes all but so many first types for one, and finds those better."""
    templates: Sequence[str] = TEMPLATES
    library: Mapping[str, str] = field(default_factory=dict)
    """Strings with their types. One whose type the model lacks is a cue, as 专辑 is."""
    clusters: NDArray[np.uint8] = field(default_factory=lambda: np.zeros(1, np.uint8))
    trust_in_votes: float = 3.0
    """How far a term's voted type outweighs its context, in nats for each character."""
    descent: crf.Descent = field(default_factory=crf.Descent)

    @property
    def all_types(self) -> list[str]:
        return [*self.types, *self.hidden_types]


def fit_model(sources: Sequence[TrainingSet], recipe: Recipe, progress: Callable[[], object] = lambda: None) -> Model:
    """Cross-fitted: a text's count features come from the other folds, as an unseen text's will."""
    fold_counts, templates = _FoldCounts(sources, recipe), parse_templates(recipe.templates)
    keys, states, lengths, conventions, visits = [], [], [], [], []
    for number in range(_FOLDS):
        gazetteer = fold_counts.gazetteer(without=number)
        for source in sources:
            if texts := _fold_of(source, number):
                batch = Batch.of([text.text for text in texts])
                description = Description.of(batch)
                gazetteer.fill(description)
                keys.append(feature_keys(description.columns, templates))
                states.append(states_of(gold_spans(texts, batch, recipe.all_types), len(batch.codes)))
                lengths.append(np.diff(np.flatnonzero(batch.codes == LINE_FEED), prepend=-1))
                conventions.append(np.full(len(lengths[-1]), source.convention, np.uint32))
                visits.append(np.full(len(lengths[-1]), source.visits, np.float64))
    starts = np.append(0, np.cumsum(np.concatenate(lengths)))
    lines = crf.Lines(np.hstack(keys), np.hstack(states), starts, np.hstack(conventions), np.hstack(visits))
    keys.clear()
    learned = crf.fit(lines, allowed_steps(len(recipe.all_types)), recipe.descent, progress)
    if recipe.main_types:
        kinds, places = np.divmod(np.arange(4 * len(recipe.all_types), dtype=np.int32), 4)
        merged = np.append(np.int32(0), 1 + 4 * np.minimum(kinds, recipe.main_types) + places)
        coarse_lines, allowed = lines._replace(states=merged[lines.states]), allowed_steps(recipe.main_types + 1)
        learned = learned.averaged_with(crf.fit(coarse_lines, allowed, recipe.descent, progress), merged)
    fitted = learned.quantised(recipe.descent.most_features)
    gazetteer = fold_counts.gazetteer(without=None)
    about = {"types": recipe.types, "templates": recipe.templates, "clusters": recipe.clusters, **fitted._asdict()}
    about["trust_in_votes"] = recipe.trust_in_votes
    tables = table_arrays("names", gazetteer.names) | table_arrays("words", gazetteer.words)
    return Model({name: np.asarray(value) for name, value in about.items()} | tables)


def _fold_of(source: TrainingSet, number: int) -> Sequence[Labelled]:
    """Consecutive texts, because neighbours share their names."""
    return source.texts[len(source.texts) * number // _FOLDS : len(source.texts) * (number + 1) // _FOLDS]


class _FoldCounts:
    """For each fold: its words, and its names as labelled and as seen, in own conventions and in borrowed ones."""

    def __init__(self, sources: Sequence[TrainingSet], recipe: Recipe) -> None:
        self._recipe = recipe
        own = [source for source in sources if source.counted and not source.convention]
        borrowed = [source for source in sources if source.counted and source.convention]
        sides = [
            [[text for source in side for text in _fold_of(source, number)] for number in range(_FOLDS)]
            for side in (own, borrowed)
        ]
        self._words = [WordCounts.of(ours + theirs, recipe.types) for ours, theirs in zip(*sides, strict=True)]
        self._labelled = [[Counter(self._names_in(texts)) for texts in side] for side in sides]
        names = list(dict.fromkeys(name for side in self._labelled for counts in side for name, _ in counts))
        table = table_of({name: number for number, name in enumerate(names, 1)})

        def seen_in(texts: Sequence[Labelled]) -> Counter[str]:
            numbers = find_all(table, Batch.of([text.text for text in texts]).codes)[:, 2]
            return Counter(names[number - 1] for number in numbers.tolist())

        self._seen = [list(map(seen_in, side)) for side in sides]

    def _names_in(self, texts: Sequence[Labelled]) -> Iterable[tuple[str, int]]:
        kinds = {name: kind for kind, name in enumerate(self._recipe.all_types)}
        for text in texts:
            for label in text.entities:
                if label.type in kinds and label.end - label.start > 1:
                    yield fold(text.text[label.start : label.end]), kinds[label.type]

    def gazetteer(self, without: int | None) -> Gazetteer:
        seen = [_sum(side, without) for side in self._seen]
        own, borrowed = map(_commonest_kinds, [_sum(side, without) for side in self._labelled], seen)
        names = Counter(own)
        for name, value in borrowed.items():
            # 1 or 2: our own texts hold it, and did not label it.
            names[name] = value << BORROWED_SHIFT | own.get(name, min(seen[0][name], 2))
        types, library = list(self._recipe.types), self._recipe.library
        cues = sorted(set(library.values()) - set(types))
        for name, kind in library.items():
            is_name = kind in types
            names[fold(name)] |= (
                types.index(kind) + 1 << LIBRARY_SHIFT if is_name else cues.index(kind) + 1 << CUE_SHIFT
            )
        counts = WordCounts(*(_sum(of_folds, without) for of_folds in zip(*self._words, strict=True)))
        left, right = _commonest_kinds(counts.left, counts.total), _commonest_kinds(counts.right, counts.total)
        words = {
            word: _share_bucket(counts.inside[word], total)
            | _share_bucket(counts.last[word], total) << CORE_SHIFT
            | left.get(word, 0) << LEFT_SHIFT
            | right.get(word, 0) << RIGHT_SHIFT
            for word, total in counts.total.items()
            if total > 2 or word in counts.inside
        }
        return Gazetteer(table_of(names), table_of(words), self._recipe.clusters)


def _sum(parts: Sequence[Counter[Key]], without: int | None) -> Counter[Key]:
    whole: Counter[Key] = Counter()
    for number, part in enumerate(parts):
        if number != without:
            whole.update(part)
    return whole


def _share_bucket(part: int, whole: int) -> int:
    """A share as 1 to 7. It takes several occurrences to reach either end."""
    return 1 + bisect(_SHARE_BUCKETS, (part + 0.1) / (whole + 1))


def _commonest_kinds(counts: Counter[tuple[str, int]], totals: Counter[str]) -> dict[str, int]:
    """For each string, its commonest kind and that kind's share, in 9 bits."""
    return {
        key: (kind + 1) * 8 + _share_bucket(count, totals[key]) for (key, kind), count in reversed(counts.most_common())
    }
