"""Examples for the span network: labelled words and names, and the runs that are most easily taken for them."""

from collections import Counter
from collections.abc import Sequence
from random import Random

import numpy as np
from numpy.typing import NDArray

from shengci.lexicon.folding import Batch
from shengci.lexicon.snapshot import Snapshot
from shengci.miner.counting.items import BREAK, MAX_ITEMS, finest_items
from shengci.miner.ranking.annotation import ENDS_WORD, STARTS_WORD, gap_features
from shengci.miner.ranking.spans import SpanHead, span_features
from shengci.miner.training.texts import LISTINGS, TYPE_OF_KIND, UNKNOWN, TrainingText, TrainingTexts
from shengci.miner.training.variants import variants

_COPIES = {"jd_train": 3, "listings": 2, "written_listings": 6, "headlines": 2, "reviews": 1, "written": 6}
_COPIES |= {"daily_train": 1, "cluener": 2, "weibo_ner": 2}
_HEADS = {kind: SpanHead[name.upper()] for kind, name in TYPE_OF_KIND.items()}
_UNLABELLED_HEADS = {"daily_train": [SpanHead.WORK], "weibo_ner": [SpanHead.WORK]}
_ORDINARY, _NO_UNIT = len(SpanHead), -1
_KNOWN_WORDS_KEPT = 0.15
_AMPLE_USES = 8
"""A string that is labelled more often is drawn less often, so that rare names count."""

Keys = NDArray[np.int64]
"""Runs, each as its first place times _KEY_BASE plus its length."""
_KEY_BASE = 64


def span_examples(training: TrainingTexts, unseen_half: int | None) -> tuple[NDArray[np.int32], NDArray[np.int8]]:
    random = np.random.default_rng(0)
    examples = [_examples(*variant, random) for variant in variants(training, _COPIES, unseen_half, Random(0))]
    slots, targets = map(np.concatenate, zip(*examples, strict=True))
    return slots, targets


def _examples(
    name: str, texts: Sequence[TrainingText], hidden: Snapshot | None, random: np.random.Generator
) -> tuple[NDArray[np.int32], NDArray[np.int8]]:
    batch = Batch.of([text.text for text in texts])
    items = finest_items(batch)
    shapes = np.append(np.uint16(0), gap_features(batch, items, 0, len(texts), hidden)[1])
    labelled = [
        (origin + span.start, origin + span.end, _HEADS.get(span.type, _ORDINARY), span.of(text.text))
        for origin, text in zip(batch.starts.tolist(), texts, strict=False)
        for span in dict.fromkeys([*text.spans, *text.words])
    ]
    *edges, kinds, strings = zip(*labelled, strict=True)
    starts, ends = (np.searchsorted(items.offsets[1:-2], np.array(side)) + 1 for side in edges)
    uses = Counter[str](strings)
    kept = np.sqrt(_AMPLE_USES / np.array([uses[string] for string in strings]))

    word_starts = np.cumsum(shapes & STARTS_WORD)
    last = np.maximum(ends - 1, starts)
    is_known = (word_starts[last] == word_starts[starts]) & (shapes[starts] & STARTS_WORD > 0)
    is_known &= shapes[last] & ENDS_WORD > 0
    is_plain = (np.array(kinds) == _ORDINARY) & is_known
    drawn = random.random(len(kept)) < kept * np.where(is_plain, _KNOWN_WORDS_KEPT, 1)
    cuts = np.unique(np.concatenate([starts, ends]) if texts[0].words else np.flatnonzero(shapes & STARTS_WORD))
    firsts, stops = _with_lookalikes(starts[drawn], ends[drawn], cuts, random)
    breaks = np.cumsum(items.ids == BREAK)
    usable = (stops - firsts >= 2) & (stops - firsts <= MAX_ITEMS) & (firsts > 0) & (stops < len(items.ids))
    firsts, stops = firsts[usable], stops[usable]
    usable = breaks[stops - 1] == breaks[firsts - 1]
    firsts, stops = firsts[usable], stops[usable]

    # Of two labels on one run, the first is a name's.
    keys, places = np.unique(starts * _KEY_BASE + np.minimum(ends - starts, _KEY_BASE - 1), return_index=True)
    wanted = firsts * _KEY_BASE + stops - firsts
    found = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    found_kinds = np.where(keys[found] == wanted, np.array(kinds)[places[found]], _NO_UNIT)
    slots = span_features(batch.codes, items, shapes, firsts.astype(np.int32), (stops - firsts).astype(np.int32))
    return slots, _targets(name, bool(texts[0].words), found_kinds)


def _with_lookalikes(
    starts: NDArray[np.int64], ends: NDArray[np.int64], cuts: NDArray[np.int64], random: np.random.Generator
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """These runs; each with an edge moved by an item or by a word; and runs of whole words anywhere."""
    count, moves_end = len(starts), random.random((2, len(starts))) < 0.55
    by_items = random.choice([-2, -1, 1, 2], count, p=[0.1, 0.4, 0.4, 0.1])
    word_before = cuts[np.maximum(np.searchsorted(cuts, starts) - 1, 0)]
    word_after = cuts[np.minimum(np.searchsorted(cuts, ends, "right"), len(cuts) - 1)]
    anywhere = random.integers(len(cuts) - 3, size=count)
    firsts = [starts, starts + by_items * ~moves_end[0], np.where(moves_end[1], starts, word_before), cuts[anywhere]]
    stops = [ends, ends + by_items * moves_end[0], np.where(moves_end[1], word_after, ends)]
    stops.append(cuts[anywhere + random.choice([2, 3], count, p=[0.75, 0.25])])
    return np.concatenate(firsts), np.concatenate(stops)


def _targets(name: str, has_words: bool, kinds: NDArray[np.int64]) -> NDArray[np.int8]:
    targets, is_unit = (kinds[:, None] == np.arange(len(SpanHead))).astype(np.int8), kinds != _NO_UNIT
    targets[:, SpanHead.PHRASE] = is_unit if name in LISTINGS else UNKNOWN
    targets[:, SpanHead.WORD] = UNKNOWN if name in LISTINGS else np.where(is_unit, 1, 0 if has_words else UNKNOWN)
    targets[:, _UNLABELLED_HEADS.get(name, [])] = UNKNOWN
    return np.asarray(targets)
