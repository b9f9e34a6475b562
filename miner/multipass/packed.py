"""A window's texts, packed in parts that are unpacked one at a time."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from shengci.lexicon.folding import Batch, code_points, string_of
from shengci.miner.counting.items import Items
from shengci.miner.floods import without_floods
from shengci.miner.parts import Part
from shengci.miner.reporting import excerpts
from shengci.miner.settings import Corpus, Counting
from shengci.miner.texts import Texts, distinct_texts, fingerprint_ranges, fingerprints

_SINGLE_PASS_BYTES = 60
"""About what mining in one pass needs for each place."""
_MOST_DIVISIONS = 8
"""With more, the window's compact data outweigh the working arrays, and further passes would only cost time."""
_PARTS_PER_DIVISION = 4

_Record = tuple[str, str | None, int, float | None]
_decode = msgspec.msgpack.Decoder(list[_Record]).decode
_NO_CODES = np.empty(0, np.uint32)


class _Packed(NamedTuple):
    bare: Texts
    """Without its code points."""
    folded: bytes

    @classmethod
    def of(cls, texts: Texts) -> "_Packed":
        return cls(replace(texts, batch=Batch(_NO_CODES, texts.batch.starts)), string_of(texts.batch.codes).encode())

    def unpacked(self) -> Texts:
        return replace(self.bare, batch=Batch(code_points(self.folded.decode()).copy(), self.bare.batch.starts))


class PackedWindow:
    """Iterating gives its parts. Texts, places and items are numbered just as they are in a single pass.

    Working arrays take about as much memory as a single pass over one of `divisions` equal shares would.
    """

    def __init__(
        self, chunks: Iterable[Corpus], divisions: int, counting: Counting, itemize: Callable[[Batch], Items]
    ) -> None:
        divisions = min(divisions, _MOST_DIVISIONS)
        self._itemize = itemize
        self._packed: list[_Packed] = []
        self.size, self.characters = 1, 0
        """Its places, and its characters times their texts' weights."""
        text_places, hashes, kinds = [], [], []
        corpora = _by_fingerprint(chunks, divisions * _PARTS_PER_DIVISION)
        with_floods = [_Packed.of(distinct_texts(corpus, counting)) for corpus in corpora]
        for texts in without_floods(lambda: map(_Packed.unpacked, with_floods), counting):
            items = itemize(texts.batch)
            self._packed.append(_Packed.of(texts))
            text_places.append(Part(texts, items).text_places(slice(-1)).astype(np.int32) + np.int32(self.size - 1))
            hashes.append(_item_hashes(texts, items))
            kinds.append(items.kinds)
            self.size += len(items.ids) - 1
            self.characters += int(np.diff(texts.batch.starts) @ texts.weights)
        self._text_places = np.concatenate(text_places)
        self.weights = np.concatenate([packed.bare.weights for packed in self._packed])
        _, firsts, distinct = np.unique(np.concatenate(hashes), return_index=True, return_inverse=True)
        self.kinds = np.concatenate(kinds)[np.sort(firsts)]
        by_first_appearance = np.argsort(np.argsort(firsts)).astype(np.int32)[distinct]
        self._item_ids = np.split(by_first_appearance, np.cumsum(list(map(len, hashes)))[:-1])
        self._working_bytes = _SINGLE_PASS_BYTES * self.size / divisions

    def __iter__(self) -> Iterator[Part]:
        origin = 0
        for packed, item_ids in zip(self._packed, self._item_ids, strict=True):
            texts = packed.unpacked()
            items = self._itemize(texts.batch)
            yield Part(texts, items._replace(ids=item_ids[items.ids], kinds=self.kinds), origin)
            origin += len(items.ids) - 1

    def ids(self) -> NDArray[np.int32]:
        """The item at each place."""
        ids = np.empty(self.size, np.int32)
        for _, items, origin in self:
            ids[origin : origin + len(items.ids)] = items.ids
        return ids

    def owners(self, places: NDArray[np.int32]) -> NDArray[np.int32]:
        """The text that holds each place."""
        return np.searchsorted(self._text_places, places, "right").astype(np.int32) - np.int32(1)

    def reserve(self, size: int) -> bool:
        """Take so many bytes out of the working memory, unless that would leave less than a third of it."""
        if fits := 3 * size <= 2 * self._working_bytes:
            self._working_bytes -= size
        return fits

    def batches(self, chosen: NDArray[np.int64], costs: NDArray[Any]) -> list[NDArray[np.int64]]:
        """One or more consecutive batches, each of which fits the working memory. `costs` are in bytes."""
        total = int(costs.sum())
        count = max(math.ceil(total / self._working_bytes), 1)
        return np.split(chosen, np.searchsorted(np.cumsum(costs), np.arange(1, count) * total // count))


def _by_fingerprint(chunks: Iterable[Corpus], count: int) -> Iterator[Corpus]:
    """The records, regrouped so that all copies of a text are in one corpus."""
    encoded: list[list[bytes]] = [[] for _ in range(count)]
    for chunk in chunks:
        texts, absent = [text.strip() for text in chunk.texts], [None] * len(chunk.texts)
        columns = (texts, chunk.authors or absent, chunk.counts or [1] * len(texts), chunk.times or absent)
        groups: dict[int, list[_Record]] = {}
        for group, record in zip(fingerprint_ranges(texts, count).tolist(), zip(*columns, strict=True), strict=True):
            groups.setdefault(group, []).append(record)
        for group, records in groups.items():
            encoded[group].append(msgspec.msgpack.encode(records))
    while encoded:
        records = [record for block in encoded.pop(0) for record in _decode(block)]
        texts, authors, counts, times = map(list, zip(*records, strict=True)) if records else ([], [], [], [])
        yield Corpus(texts, authors, counts, times)


def _item_hashes(texts: Texts, items: Items) -> NDArray[np.uint64]:
    """By id, a hash of the item's characters; 0 for BREAK."""
    firsts = np.unique(items.ids, return_index=True)[1][1:]
    starts, ends = items.offsets[firsts].astype(np.int64), items.offsets[firsts + 1].astype(np.int64)
    return np.append(np.uint64(0), fingerprints(*excerpts(texts.batch.codes, starts, ends)))
