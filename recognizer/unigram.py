"""Liu Jie's unigram model: how much a string's words are words of organisation names."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.lexicon.folding import Batch
from shengci.lexicon.prefixes import PrefixTable, slot_of
from shengci.lexicon.segmentation import cut
from shengci.recognizer.chain import Spans
from shengci.recognizer.columns import Words

ORG = "org"
ACCEPTED = 0.2
TOTAL, INSIDE, AS_LAST = range(3)

_UNSEEN = 0.05
"""The paper gives an unseen word 1, which makes every new brand an organisation."""
_ADDED_WEIGHT = 5
"""A name that a person types counts as so many occurrences."""


class Unigram(NamedTuple):
    table: PrefixTable
    """Each word's row in `counts`. Row 0 is for unseen words."""
    counts: NDArray[np.int32]
    added_words: NDArray[np.uint64] = np.zeros(1, np.uint64)
    """The sorted hashes of the words in names that people typed."""
    added_counts: NDArray[np.int64] = np.zeros(1, np.int64)

    def with_names(self, names: Iterable[str]) -> "Unigram":
        batch = Batch.of(list(names))
        hashes = Words.of(batch.codes, cut(batch)).hashes
        added_words, added_counts = np.unique(np.append(hashes, np.uint64(0)), return_counts=True)
        return self._replace(added_words=added_words, added_counts=added_counts * _ADDED_WEIGHT)

    def counts_of(self, words: Words) -> NDArray[np.int32]:
        return self.counts[rows_of(self.table, words.hashes)]

    def probabilities(self, words: Words, spans: Spans) -> NDArray[np.float64]:
        """P(O|W) for each span: the product, over the words that it touches, of F(O,w) / F(w)."""
        counts = self.counts_of(words)
        places = np.searchsorted(self.added_words, words.hashes, "right") - 1
        added_counts = self.added_counts[places] * (self.added_words[places] == words.hashes)
        shares = (counts[:, INSIDE] + added_counts + _UNSEEN) / (counts[:, TOTAL] + added_counts + 1)
        sums = np.append(0, np.cumsum(np.log(shares)))
        firsts, stops = (
            np.searchsorted(words.edges, spans[:, 0], "right") - 1,
            np.searchsorted(words.edges, spans[:, 1]),
        )
        return np.asarray(np.exp(sums[stops] - sums[firsts]))


@kernel
def rows_of(table: PrefixTable, hashes: NDArray[np.uint64]) -> NDArray[np.int32]:
    rows = np.empty(len(hashes), np.int32)
    for index, key in enumerate(hashes):
        rows[index] = table.values[slot_of(table.hashes, key)]
    return rows
