"""Counts over labelled text: where each word and name stands. The papers' scores are shares of these."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from shengci.core.corpora import Labelled
from shengci.lexicon.folding import Batch, fold
from shengci.lexicon.segmentation import INSIDE, cut
from shengci.recognizer.chain import Spans, as_spans


def gold_spans(texts: Sequence[Labelled], batch: Batch, types: Sequence[str]) -> Spans:
    kinds = {name: kind for kind, name in enumerate(types)}
    return as_spans(
        [
            (offset + label.start, offset + label.end, kinds[label.type])
            for offset, text in zip(batch.starts.tolist(), texts, strict=False)
            for label in text.entities
            if label.type in kinds
        ]
    )


class WordCounts(NamedTuple):
    """Of folded words. `left` and `right` count each word, with a kind, beside entities of that kind."""

    total: Counter[str]
    inside: Counter[str]
    last: Counter[str]
    left: Counter[tuple[str, int]]
    right: Counter[tuple[str, int]]

    @classmethod
    def of(cls, texts: Sequence[Labelled], types: Sequence[str]) -> "WordCounts":
        batch = Batch.of([text.text for text in texts])
        joined = fold("".join(text.text + "\n" for text in texts))
        edges = np.append(np.flatnonzero(cut(batch) != INSIDE), len(joined))
        words = [joined[start:end] for start, end in pairwise(edges.tolist())]
        spans = gold_spans(texts, batch, types)
        firsts, stops = np.searchsorted(edges, spans[:, 0], "right") - 1, np.searchsorted(edges, spans[:, 1])
        counts = cls(Counter(words), Counter(), Counter(), Counter(), Counter())
        for first, stop, kind in zip(firsts.tolist(), stops.tolist(), spans[:, 2].tolist(), strict=True):
            counts.inside.update(words[first:stop])
            counts.last[words[stop - 1]] += 1
            counts.left[words[first - 1], kind] += 1
            counts.right[words[stop], kind] += 1
        return counts
