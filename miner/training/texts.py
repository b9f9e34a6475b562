"""The texts that the ranker learns from, with their labels renamed to one set of kinds."""

import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from random import Random
from typing import NamedTuple

from shengci.core.corpora import Corpora, CorpusLine, Example, Label
from shengci.lexicon.dictionary import read_entries
from shengci.lexicon.folding import fold
from shengci.lexicon.snapshot import Snapshot
from shengci.lexicon.terms import Entry
from shengci.miner.ranking.spans import TYPES

UNKNOWN = -1
"""A network's target where the labels cannot tell."""
ODD_BRAND = "brand with digits or marks"
SHOP = "jd_train"
LISTINGS = (SHOP, "listings", "written_listings")
"""The corpora whose spans are all the phrases of a title or query."""

_NAME_KINDS = {
    **dict.fromkeys(["person", "name", "PER.NAM", "singer", "nr", "lishimingren"], "person"),
    **dict.fromkeys(["place", "address", "scene", "GPE.NAM", "LOC.NAM", "ns", "diming"], "place"),
    **dict.fromkeys(["org", "organization", "company", "government", "ORG.NAM", "nt"], "org"),
    **dict.fromkeys(["work", "game", "book", "movie", "song", "album"], "title"),
    **dict.fromkeys(["medical", "animal", "IT", "law", "food", "caijing", "car"], "jargon"),
    **{kind: kind for kind in ["band", "brand", "product", "model", "other"]},
}
_KINDS = _NAME_KINDS | dict.fromkeys(["n", "vn", "nz"], "noun")
_COMMONEST_HIDDEN = 2000
_HAN_NAME = re.compile("[一-鿿·]{2,10}")
_ODD_NAME = re.compile(r"\d+[a-z一-鿿]{1,4}|[一-鿿]{1,3}\d+|[a-z]{1,5}[-&.'][a-z]{1,6}|[a-z]{1,4}\.[一-鿿]{1,3}")
TYPE_OF_KIND = {kind: kind for kind in TYPES} | {"title": "work", "band": "org"}


class TrainingText(NamedTuple):
    text: str
    spans: list[Label]
    """Names and shop phrases."""
    words: list[Label]
    half: int
    """Networks that learn from one half give the features on which the scorers learn from the other."""


class TrainingTexts:
    def __init__(self, corpora: Corpora, taught: Mapping[str, Sequence[Example]]) -> None:
        """`taught` has the model-labelled corpora."""
        self.corpora = corpora
        # The stream is scored by how early it finds these terms.
        emerging = fold((corpora.folder / "emerging_terms.txt").read_text("utf-8")).split()
        scored = re.compile("|".join(map(re.escape, emerging)))
        self._labelled = {
            name: [
                _taught(example, half_of(example.text)) for example in examples if not scored.search(fold(example.text))
            ]
            for name, examples in taught.items()
        }
        # Halved by time, so that one half's names are as new to the other as next year's will be.
        headlines = self._labelled["headlines"]
        headlines[:] = [text._replace(half=2 * number // len(headlines)) for number, text in enumerate(headlines)]

    def labelled(self, name: str) -> list[TrainingText]:
        if name not in self._labelled:
            distinct = {record.text: record for record in self.corpora.records(name)}
            self._labelled[name] = list(map(_labelled, distinct.values()))
        return self._labelled[name]

    @cached_property
    def names(self) -> dict[str, list[str]]:
        """The name lists' Chinese names, by kind."""
        names: dict[str, list[str]] = {}
        for source in ["names_shop", "names_music", "names_thuocl"]:
            for record in self.corpora.records(source):
                name = fold(record.text.split("（")[0])
                if record.type in _KINDS and _HAN_NAME.fullmatch(name):
                    names.setdefault(_KINDS[record.type], []).append(name)
                elif record.type == "brand" and _ODD_NAME.fullmatch(name):
                    names.setdefault(ODD_BRAND, []).append(name)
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


def _labelled(record: CorpusLine) -> TrainingText:
    types = {entity.type: "word" for entity in record.entities or ()} | _NAME_KINDS
    spans, words = record.labels(types), _spans(record.words())
    return TrainingText(record.text, sorted(spans), words, half_of(record.text))


def _taught(example: Example, half: int) -> TrainingText:
    """Where there are words, a name is one of them, and a modifier is no more than that."""
    words, spans = _spans(example.labels.get("words", ())), list[Label]()
    for span in _spans([*example.labels.get("general", ()), *example.labels.get("commerce", ())]):
        if not (words and span.type == "other") and _is_apart(span, spans):
            spans.append(span)
    plain = [_as_jargon(word, example.text) for word in words if _is_apart(word, spans)]
    words = words and sorted([*spans, *plain])
    return TrainingText(example.text, sorted(spans), words, half)


def _as_jargon(word: Label, text: str) -> Label:
    """A long word that the dictionary lacks is mostly a noun of some trade."""
    spelled = word.of(text)
    is_jargon = len(spelled) > 2 and _HAN_NAME.fullmatch(spelled) and spelled not in dictionary_entries()
    return Label(word.start, word.end, "noun") if is_jargon else word


def _is_apart(span: Label, others: Iterable[Label]) -> bool:
    return all(span.end <= other.start or other.end <= span.start for other in others)


def _spans(labels: Iterable[Label]) -> list[Label]:
    return [Label(label.start, label.end, _KINDS.get(label.type, "word")) for label in labels]
