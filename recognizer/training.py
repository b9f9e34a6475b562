"""Training the `best` method."""

from bisect import bisect
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from shengci.lexicon.folding import Batch, fold
from shengci.lexicon.snapshot import Snapshot
from shengci.lexicon.terms import Entry
from shengci.recognizer import crf
from shengci.recognizer.chain import allowed_steps, states_of
from shengci.recognizer.columns import Description
from shengci.recognizer.counts import WordCounts, gold_spans
from shengci.recognizer.evidence import *
from shengci.recognizer.features import feature_keys, parse_templates
from shengci.recognizer.labelled import Labelled
from shengci.recognizer.matching import find_all, table_of

_FOLDS = 8
_GRADES = (0.01, 0.05, 0.15, 0.35, 0.6, 0.8)


@dataclass(frozen=True)
class Source:
    texts: Sequence[Labelled]
    visits: float = 1.0
    borrowed: bool = False
    counted: bool = True


@dataclass(frozen=True, kw_only=True)
class Recipe:
    types: Sequence[str]
    hidden_types: Sequence[str] = ()
    templates: Sequence[str]
    library: Mapping[str, str] = field(default_factory=dict)
    clusters: NDArray[np.uint8] = field(default_factory=lambda: np.zeros(1, np.uint8))
    schedule: crf.Schedule = crf.Schedule()


def _grade(part: int, whole: int) -> int:
    """A share as 1 to 7. It takes several occurrences to reach either end."""
    return 1 + bisect(_GRADES, (part + 0.1) / (whole + 1))


def _strongest(counts: Counter[tuple[str, int]], totals: Counter[str]) -> dict[str, int]:
    """For each string, its commonest kind and that kind's share, in 9 bits."""
    return {key: (kind + 1) * 8 + _grade(count, totals[key]) for (key, kind), count in reversed(counts.most_common())}


def _fold_of(source: Source, number: int) -> Sequence[Labelled]:
    return source.texts[len(source.texts) * number // _FOLDS : len(source.texts) * (number + 1) // _FOLDS]


class _Tallies:
    def __init__(self, sources: Sequence[Source], recipe: Recipe) -> None:
        self.recipe = recipe
        kinds = {name: kind for kind, name in enumerate([*recipe.types, *recipe.hidden_types])}
        parts = [
            [
                [text for source in sources if source.counted and source.borrowed == borrowed for text in _fold_of(source, number)]
                for number in range(_FOLDS)
            ]
            for borrowed in (False, True)
        ]
        self.words = [WordCounts.of(own + borrowed, recipe.types) for own, borrowed in zip(*parts, strict=True)]
        self.labelled = [
            [
                Counter((fold(t.text[l.start : l.end]), kinds[l.type]) for t in part for l in t.entities if l.type in kinds and l.end - l.start > 1)
                for part in side
            ]
            for side in parts
        ]
        names = list({name: 0 for side in self.labelled for counts in side for name, _ in counts})
        table = table_of({name: number for number, name in enumerate(names, 1)})
        self.seen = [
            [Counter(names[n - 1] for n in find_all(table, Batch.of([t.text for t in part]).codes)[:, 2].tolist()) for part in side]
            for side in parts
        ]

    def evidence(self, without: int | None) -> Evidence:
        def add_up(parts):
            whole = Counter()
            for number, part in enumerate(parts):
                if number != without:
                    whole.update(part)
            return whole

        seen = [add_up(side) for side in self.seen]
        own, borrowed = (_strongest(add_up(side), totals) for side, totals in zip(self.labelled, seen, strict=True))
        names = Counter(own)
        for name, value in borrowed.items():
            names[name] = value << BORROWED_SHIFT | own.get(name, min(seen[0][name], 2))
        types = list(self.recipe.types)
        cues = sorted(set(self.recipe.library.values()) - set(types))
        for name, kind in self.recipe.library.items():
            names[fold(name)] |= types.index(kind) + 1 << LIBRARY_SHIFT if kind in types else cues.index(kind) + 1 << CUE_SHIFT
        counts = WordCounts.sum([part for number, part in enumerate(self.words) if number != without])
        left, right = _strongest(counts.left, counts.total), _strongest(counts.right, counts.total)
        words = {
            word: _grade(counts.inside[word], total) | _grade(counts.last[word], total) << CORE_SHIFT | left.get(word, 0) << LEFT_SHIFT | right.get(word, 0) << RIGHT_SHIFT
            for word, total in counts.total.items()
            if total > 2 or word in counts.inside
        }
        return Evidence(table_of(names), table_of(words), self.recipe.clusters)
