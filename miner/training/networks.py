"""Examples for the two networks: gaps in labelled texts, and forms of listed and labelled strings."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from random import Random

import numpy as np
from msgspec.structs import astuple
from numpy.typing import NDArray

from shengci.lexicon.folding import Batch, fold
from shengci.miner.counting.items import BREAK, MAX_ITEMS, finest_items
from shengci.miner.ranking.annotation import Gap, gap_features
from shengci.miner.ranking.forms import Form, form_features
from shengci.miner.training.texts import (
    LISTINGS,
    SHOP,
    UNKNOWN,
    TrainingText,
    TrainingTexts,
    dictionary_entries,
    half_of,
)
from shengci.miner.training.variants import name_pools, variants

_COPIES = {SHOP: 4, "listings": 2, "written_listings": 4, "headlines": 2, "reviews": 1, "written": 4}
_COPIES |= {"daily_train": 2, "msra_train": 1, "cluener": 2, "weibo_ner": 3, "music_news": 3}
_NAMES = ("person", "place", "org", "title", "brand", "band")
_HAN_RUN = re.compile("[一-鿿]{2,}")


def gap_examples(training: TrainingTexts, unseen_half: int | None) -> tuple[NDArray[np.int32], NDArray[np.int8]]:
    """Feature slots and targets for the gap network, from all labelled texts but one half of them."""
    slots, targets = [], []
    for name, texts, hidden in variants(training, _COPIES, unseen_half, Random(0)):
        batch = Batch.of([text.text for text in texts])
        items = finest_items(batch)
        start, _, features = gap_features(batch, items, 0, len(texts), hidden)
        slots.append(features)
        targets.append(_gap_targets(name, texts, batch)[items.offsets[start : start + len(features)]])
    return np.concatenate(slots), np.concatenate(targets)


def form_examples(training: TrainingTexts, unseen_half: int | None) -> tuple[NDArray[np.int32], NDArray[np.int8]]:
    """For the form network. Random substrings of text are the negative examples of every kind."""
    pools, random = name_pools(training, unseen_half), Random(0)
    words = [word for word in dictionary_entries() if len(word) > 1 and half_of(word) != unseen_half]
    prose = [
        text.text
        for name in ("daily_train", "msra_train")
        for text in training.labelled(name)
        if text.half != unseen_half
    ] + training.corpora.texts("shop_reviews")
    queries = [query for query in training.corpora.texts("shop_queries") if half_of(query) != unseen_half]
    positives = {
        "word": random.sample(words, 150_000),
        **{kind: random.choices(pools[kind], k=60_000) for kind in ("person", "place", "brand", "product", "jargon")},
        "query": [run for query in queries for run in _HAN_RUN.findall(fold(query)) if len(run) <= 5],
    }
    known = dictionary_entries().keys() | {name for pool in pools.values() for name in pool}
    sources = [
        prose,
        [text.text for text in training.labelled("headlines")],
        training.corpora.texts("shop_titles"),
        queries,
    ]
    substrings = [
        [substring for substring in _substrings(source, 250_000, random) if substring not in known]
        for source in sources
    ]
    everyday = [substring for substring, times in Counter(_substrings(prose, 1_000_000, random)).items() if times > 2]
    positives["everyday"] = [substring for substring in everyday if substring not in known]

    slots, targets = [], []
    for kind, strings in [*positives.items(), *((None, strings) for strings in substrings)]:
        slots.append(_form_slots(strings))
        target = np.full((len(slots[-1]), len(Form)), UNKNOWN if kind else 0, np.int8)
        if kind:
            target[:, Form.EVERYDAY] = 0
            target[:, Form[kind.upper()]] = 1
        targets.append(target)
    return np.concatenate(slots), np.concatenate(targets)


def _gap_targets(name: str, texts: Sequence[TrainingText], batch: Batch) -> NDArray[np.int8]:
    """For the gap before each character, each head's target."""
    targets = np.zeros((len(batch.codes), len(Gap)), np.int8)
    targets[:, Gap.WORD_CUT] = 0 if texts[0].words else UNKNOWN
    targets[:, Gap.PHRASE_CUT] = UNKNOWN
    targets[:, Gap.PRODUCT_END] = 0 if name in LISTINGS else UNKNOWN
    for origin, (text, spans, words, _) in zip(batch.starts.tolist(), texts, strict=False):
        own = targets[origin : origin + len(text) + 1]
        if words:
            own[[0, *(word.end for word in words)], Gap.WORD_CUT] = 1
        for start, end, kind, _ in map(astuple, spans):
            if name in LISTINGS:
                own[start:end, Gap.PHRASE_CUT] = 0
                own[start, Gap.PHRASE_CUT] = own[end, Gap.PHRASE_CUT] = 1
            if kind in _NAMES:
                own[start, Gap.NAME_START] = own[end, Gap.NAME_END] = own[start + 1 : end, Gap.IN_NAME] = 1
            if kind == "person":
                own[start, Gap.PERSON_START] = own[end, Gap.PERSON_END] = 1
            if kind == "product":
                own[end, Gap.PRODUCT_END] = 1
            if not words and kind in ("person", "brand"):
                own[start:end, Gap.WORD_CUT] = 0
                own[start, Gap.WORD_CUT] = own[end, Gap.WORD_CUT] = 1
    return targets


def _substrings(texts: Sequence[str], count: int, random: Random) -> Iterator[str]:
    runs = _HAN_RUN.findall(fold("\n".join(texts)))
    sizes = random.choices([2, 3, 4, 5, 6, 7, 8], [5, 6, 5, 3, 1, 1, 1], k=count)
    for run, size in zip(random.choices(runs, list(map(len, runs)), k=count), sizes, strict=True):
        start = int(random.random() * (len(run) - size + 1))
        if size <= len(run):
            yield run[start : start + size]


def _form_slots(strings: Sequence[str]) -> NDArray[np.int32]:
    """The features of each line in the strings."""
    batch = Batch.of(strings)
    items = finest_items(batch)
    breaks = np.flatnonzero(items.ids == BREAK).astype(np.int32)
    lengths = np.diff(breaks) - 1
    usable = (lengths > 0) & (lengths <= MAX_ITEMS)
    return form_features(batch.codes, items, breaks[:-1][usable] + 1, lengths[usable])
