"""The corpora that the shipped models learn from, as labelled text."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from random import Random

import numpy as np
from numpy.typing import NDArray

from shengci.core.corpora import CorpusFolder, CorpusLine, Label
from shengci.lexicon.folding import fold
from shengci.recognizer.labelled import Labelled
from shengci.recognizer.training.clusters import character_clusters

_UNLABELLED = ("hot_searches", "shop_titles", "shop_queries", "shop_reviews", "msra_train", "cluener")
_SCORED = ("daily_test", "jd_test", "alibaba_titles", "music_news", "music_commands_test")
_HELD_OUT_YEAR = 2023
_SHARED_RUN = 16
"""Texts that share so many characters in a row count as the same."""
_HERE = Path(__file__).parent

Fills = Mapping[str, Sequence[tuple[str, Sequence[str]]]]


class Sources(CorpusFolder):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._unscored: dict[str, list[str]] = {}

    def labelled(self, name: str, renamed: Mapping[str, str] | None = None) -> list[Labelled]:
        """With `renamed`, only its types, and People's Daily's names of people and places."""
        if renamed is None:
            return [Labelled(record.text, record.entities or []) for record in self.records(name)]
        return [Labelled(record.text, list(_relabelled(record, renamed))) for record in self.records(name)]

    def bare(self, name: str, count: int, unless: str = "(?!)") -> list[Labelled]:
        """Some texts that are taken to hold no entity."""
        texts = [text for text in self.unscored(name) if not re.search(unless, text)]
        return list(map(Labelled, texts[:count]))

    def names(self, name: str, kind: str) -> list[str]:
        return [record.text for record in self.records(name) if record.type == kind]

    def held_out(self, name: str) -> list[str]:
        """The texts of a corpus that are kept for scoring."""
        if name == "hot_searches":
            return [record.text for record in self.records(name) if record.ts and record.ts.year >= _HELD_OUT_YEAR]
        texts = [record.text for record in self.records(name)]
        return texts[len(texts) * 9 // 10 :] if name == "msra_train" else texts

    def is_scored(self, text: str) -> bool:
        """The corpora overlap: one shop's titles, or one day's news, may be in two of them."""
        return not self._scored_runs.isdisjoint(_runs(text))

    def unscored(self, name: str) -> list[str]:
        """A corpus's distinct texts that may be trained on, shuffled."""
        if name not in self._unscored:
            self._unscored[name] = [text for text in self.texts(name) if not self.is_scored(text)]
            Random(0).shuffle(self._unscored[name])
        return self._unscored[name]

    @cached_property
    def _scored_runs(self) -> set[str]:
        names = (*_SCORED, "msra_train", "hot_searches")
        return {run for name in names for text in self.held_out(name) for run in _runs(text)}

    @cached_property
    def brands(self) -> list[str]:
        parts = (part for name in self.names("names_shop", "brand") for part in re.split("[（）]", name))
        return [part for part in parts if 1 < len(part) < 12]

    @cached_property
    def clusters(self) -> NDArray[np.uint8]:
        return character_clusters([text for name in _UNLABELLED for text in self.unscored(name)])


def _runs(text: str) -> list[str]:
    plain = fold(text).replace(" ", "")
    return [plain[start : start + _SHARED_RUN] for start in range(max(len(plain) - _SHARED_RUN, 0) + 1)]


def _relabelled(record: CorpusLine, renamed: Mapping[str, str]) -> Iterator[Label]:
    entities = record.entities or []
    words = [word for word in record.words() if not any(each.start <= word.start < each.end for each in entities)]
    for label in map(record.unquoted, sorted([*entities, *words])):
        if label.type in renamed:
            yield Label(label.start, label.end, renamed[label.type])


def strings_of(texts: Sequence[Labelled], kind: str) -> list[str]:
    return sorted({text.text[each.start : each.end] for text in texts for each in text.entities if each.type == kind})


def written_lines(name: str) -> list[list[str]]:
    """One of the files beside this one, as the words of each line."""
    lines = (_HERE / name).read_text("utf-8").splitlines()
    return [[word.replace("_", " ") for word in line.split()] for line in lines if not line.startswith("#")]


def invented(name: str, fills: Fills, count: int, random: Random, most_clauses: int = 3) -> list[Labelled]:
    """Sentences of clauses from a file beside this one."""
    clauses = [clause for line in written_lines(name) for clause in line]
    sentences = (
        "，".join(random.sample(clauses, random.randint(1, most_clauses)))
        + random.choice(["。"[: most_clauses - 1], ""])
        for _ in range(count)
    )
    return [filled(sentence, fills, random) for sentence in sentences]


def filled(template: str, fills: Fills, random: Random) -> Labelled:
    """Each {X} becomes a string from one of its pools, with that pool's type if it has one."""
    text, labels = "", []
    for index, piece in enumerate(re.split("[{}]", template)):
        if index % 2:
            kind, pool = random.choice(fills[piece])
            piece = random.choice(pool)
            if kind:
                labels.append(Label(len(text), len(text) + len(piece), kind))
        text += piece
    return Labelled(text, labels)


def with_names_swapped(text: Labelled, pools: Mapping[str, Sequence[str]], random: Random) -> Labelled:
    """The same sentence about other entities of the same types."""
    swapped, labels, end = "", [], 0
    for label in text.entities:
        swapped += text.text[end : label.start]
        name = random.choice(pools[label.type]) if label.type in pools else text.text[label.start : label.end]
        labels.append(Label(len(swapped), len(swapped) + len(name), label.type))
        swapped, end = swapped + name, label.end
    return Labelled(swapped + text.text[end:], labels)


def retyped(texts: Iterable[Labelled], names: Mapping[str, str]) -> list[Labelled]:
    """With only the types in `names`, called as it says."""
    return [
        Labelled(
            text.text, [Label(each.start, each.end, names[each.type]) for each in text.entities if each.type in names]
        )
        for text in texts
    ]


def without_marks(text: Labelled, marks: str) -> Labelled:
    """The text without these characters, wherever they are outside its entities."""
    inside = {position for label in text.entities for position in range(label.start, label.end)}
    kept = [position for position, mark in enumerate(text.text) if mark not in marks or position in inside]
    labels = [Label(bisect_left(kept, each.start), bisect_left(kept, each.end), each.type) for each in text.entities]
    return Labelled("".join(text.text[position] for position in kept), labels)
