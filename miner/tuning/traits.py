"""What a tuning knows of a term: its type, characters and words, and the texts around it. Only hashes are kept."""

import zlib
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.lexicon.dictionary import base_dictionary
from shengci.lexicon.folding import Batch, class_table, fold
from shengci.lexicon.segmentation import segment
from shengci.miner.evidence import MinedTerm

SLOTS = 1 << 17

_EXAMPLES = 3
_TYPE, _SHAPE, _SPELLING, _NEIGHBOUR, _TOPIC = 3.0, 0.7, 1.0, 0.35, 0.25
"""The value of each sort of trait. One with a greater value is learned from fewer decisions."""


class Traits(NamedTuple):
    """A sparse matrix with a row for each term, as the row, the slot and the value of each entry."""

    terms: int
    rows: NDArray[np.intp]
    slots: NDArray[np.intp]
    values: NDArray[np.float64]

    def times(self, weights: NDArray[np.floating]) -> NDArray[np.float64]:
        """For each term, the weighted sum of its traits."""
        return np.bincount(self.rows, self.values * weights[self.slots], self.terms).astype(np.float64)


def traits_of(terms: Sequence[MinedTerm]) -> Traits:
    keys, dictionary = [fold(term.text) for term in terms], base_dictionary()
    words = segment(keys)
    tags = iter(dictionary.tags[dictionary.table.get(Batch.of([word for some in words for word in some]))].tolist())
    entries = [
        (row, zlib.crc32(name.encode(errors="replace")) % SLOTS, value)
        for row, (term, key, own) in enumerate(zip(terms, keys, words, strict=True))
        for name, value in dict(_traits(term, key, own, [next(tags) for _ in own])).items()
    ]
    rows, slots, values = np.array(entries, np.float64).reshape(-1, 3).T
    return Traits(len(terms), rows.astype(np.intp), slots.astype(np.intp), values.copy())


def _traits(term: MinedTerm, key: str, words: list[str], tags: list[int]) -> Iterator[tuple[str, float]]:
    measures, classes = term.measures, class_table()
    yield f"type {term.type}", _TYPE
    shape = {
        "sure of type": (term.type, round(2 * measures.get("as_type", 0))),
        "length": min(len(key), 8),
        "length of type": (term.type, min(len(key), 5)),
        "scripts": [int(kind) for kind, _ in groupby(classes[ord(character)] for character in key)],
        "words": list(map(len, words)),
        "tags": tags,
        "first tag": tags[0],
        "last tag": tags[-1],
    }
    yield from ((f"{name} {value}", _SHAPE) for name, value in shape.items())
    spelling = [*key, *map("".join, pairwise(f"^{key}$"))]
    yield from ((f"own {part}", _SPELLING / 2) for part in spelling)
    yield from ((name, _SPELLING) for name in (f"first {words[0]}", f"last {words[-1]}"))
    for example in map(fold, term.examples[:_EXAMPLES]):
        before, _, after = example.partition(key)
        beside = f"left {before[-1:]}", f"left {before[-2:]}", f"right {after[:1]}", f"right {after[:2]}"
        yield from ((name, _NEIGHBOUR) for name in beside)
        yield from ((one + other, _TOPIC) for side in (before, after) for one, other in pairwise(side))
