"""The training corpora, read into one form: texts with typed spans."""

import re
import zlib
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path
from random import Random
from typing import NamedTuple

from shengci.core.corpora import CorpusFolder, CorpusLine, Label
from shengci.lexicon.dictionary import read_entries
from shengci.lexicon.folding import fold
from shengci.lexicon.snapshot import Snapshot
from shengci.lexicon.terms import Entry

SHOP = "jd_train"

_KINDS = {
    **dict.fromkeys(["person", "name", "PER.NAM", "singer", "nr", "lishimingren"], "person"),
    **dict.fromkeys(["place", "address", "scene", "GPE.NAM", "LOC.NAM", "ns", "diming"], "place"),
    **dict.fromkeys(["org", "organization", "company", "government", "ORG.NAM", "nt", "band"], "org"),
    **dict.fromkeys(["game", "book", "movie", "song", "album", "nz"], "title"),
    **dict.fromkeys(["medical", "animal", "IT", "law", "food", "caijing", "car"], "jargon"),
    **dict.fromkeys(["n", "vn"], "noun"),
    **{kind: kind for kind in ["brand", "product", "model", "other"]},
}
_COMMONEST_HIDDEN = 2000
_HAN_NAME = re.compile("[一-鿿·]{2,10}")


class Span(NamedTuple):
    start: int
    end: int
    kind: str


class Labelled(NamedTuple):
    text: str
    spans: list[Span]
    """Names and shop phrases."""
    words: list[Span]


class Corpora(CorpusFolder):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._labelled: dict[str, list[Labelled]] = {}

    def labelled(self, name: str) -> list[Labelled]:
        if name not in self._labelled:
            self._labelled[name] = list(map(_labelled, {record.text: record for record in self.records(name)}.values()))
        return self._labelled[name]

    @cached_property
    def headlines(self) -> list[CorpusLine]:
        """Hot searches in time order, less every text with a term by which the stream is scored."""
        scored = re.compile(
            "|".join(map(re.escape, fold((self.folder / "emerging_terms.txt").read_text("utf-8")).split()))
        )
        return [record for record in self.records("hot_searches") if not scored.search(fold(record.text))]

    @cached_property
    def names(self) -> dict[str, list[str]]:
        """The name lists' Chinese names, by kind."""
        names: dict[str, list[str]] = {}
        for source in ["names_shop", "names_music", "names_thuocl"]:
            for record in self.records(source):
                name = fold(record.text.split("（")[0])
                if record.type in _KINDS and _HAN_NAME.fullmatch(name):
                    names.setdefault(_KINDS[record.type], []).append(name)
        return names


dictionary_entries = cache(read_entries)


@cache
def hidden_words(half: int, one_in: int) -> frozenset[str]:
    """Some of the dictionary's less common words, all from one half of it."""
    random = Random(half * 1000 + one_in)
    return frozenset(
        word
        for word, (frequency, _) in dictionary_entries().items()
        if len(word) > 1 and frequency <= _COMMONEST_HIDDEN and half_of(word) == half and random.random() * one_in < 2
    )


@cache
def hiding(words: frozenset[str]) -> Snapshot:
    return Snapshot(Entry(word, "rejected") for word in words)


def half_of(text: str) -> int:
    return zlib.crc32(text.encode()) >> 7 & 1


def _labelled(record: CorpusLine) -> Labelled:
    spans, words = _spans(map(record.unquoted, record.entities or ())), _spans(record.words())
    outer = [word for word in words if not any(start <= word.start < end for start, end, _ in spans)]
    spans += [word for word in outer if word.kind not in ("word", "noun")]
    return Labelled(record.text, sorted(spans), words)


def _spans(labels: Iterable[Label]) -> list[Span]:
    return [Span(label.start, label.end, _KINDS.get(label.type, "word")) for label in labels]
