"""Examples for the two networks: gaps in labelled texts, and forms of listed and labelled strings."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from random import Random

import numpy as np
from numpy.typing import NDArray

from shengci.lexicon.folding import Batch, fold
from shengci.miner.counting.items import BREAK, MAX_ITEMS, finest_items
from shengci.miner.ranking.annotation import Gap, gap_features
from shengci.miner.ranking.forms import Form, form_features
from shengci.miner.ranking.network import HEADS, Network
from shengci.miner.training.corpora import (
    SHOP,
    Corpora,
    Labelled,
    Span,
    dictionary_entries,
    half_of,
    hidden_words,
    hiding,
)
from shengci.miner.training.sgd import UNKNOWN, fit_network

# The copies of each corpus. In all but the first, names are swapped for others from the lists.
_COPIES = {SHOP: 5, "daily_train": 2, "msra_train": 1, "cluener": 2, "weibo_ner": 3, "music_news": 3}
_SWAP_PROBABILITIES = {"person": 0.5, "place": 0.3, "brand": 0.8, "product": 0.2, "noun": 0.2}
_NAMES = ("person", "place", "org", "title", "brand")
_HAN_RUN = re.compile("[一-鿿]{2,}")


def fit_gaps(corpora: Corpora, unseen_half: int | None) -> Network:
    """The gap network, trained on all labelled texts but one half of them."""
    random = Random(0)
    pools = _pools(corpora, unseen_half)
    hidden = [hiding(hidden_words(half, 4)) for half in (0, 1)]
    slots, targets = [], []
    for name, copies in _COPIES.items():
        texts = [text for text in corpora.labelled(name) if half_of(text.text) != unseen_half]
        for copy in range(copies):
            variants = [_swapped(text, pools, random) for text in texts] if copy else texts
            batch = Batch.of([text.text for text in variants])
            items = finest_items(batch)
            start, _, features = gap_features(
                batch, items, 0, len(variants), hidden[copy // 2 % 2] if copy % 2 or copies == 1 else None
            )
            slots.append(features)
            targets.append(_gap_targets(name, variants, batch)[items.offsets[start : start + len(features)]])
    return fit_network(np.concatenate(slots), np.concatenate(targets), epochs=2)


def fit_forms(corpora: Corpora, unseen_half: int | None) -> Network:
    """The form network. Random substrings of text are the negative examples of every kind."""
    pools, random = _pools(corpora, unseen_half), Random(0)
    words = [word for word in dictionary_entries() if len(word) > 1 and half_of(word) != unseen_half]
    prose = [
        text.text
        for name in ("daily_train", "msra_train")
        for text in corpora.labelled(name)
        if half_of(text.text) != unseen_half
    ] + corpora.texts("shop_reviews")
    queries = [query for query in corpora.texts("shop_queries") if half_of(query) != unseen_half]
    positives = {
        "word": random.sample(words, 150_000),
        **{kind: random.choices(pools[kind], k=60_000) for kind in ("person", "place", "brand", "product", "jargon")},
        "query": [run for query in queries for run in _HAN_RUN.findall(fold(query)) if len(run) <= 5],
    }
    known = dictionary_entries().keys() | {name for pool in pools.values() for name in pool}
    sources = [prose, [record.text for record in corpora.headlines], corpora.texts("shop_titles"), queries]
    substrings = [
        [substring for substring in _substrings(source, 250_000, random) if substring not in known]
        for source in sources
    ]
    everyday = [substring for substring, times in Counter(_substrings(prose, 1_000_000, random)).items() if times > 2]
    positives["everyday"] = [substring for substring in everyday if substring not in known]

    slots, targets = [], []
    for kind, strings in [*positives.items(), *((None, strings) for strings in substrings)]:
        slots.append(_form_slots(strings))
        target = np.full((len(slots[-1]), HEADS), UNKNOWN if kind else 0, np.int8)
        if kind:
            target[:, Form.EVERYDAY] = 0
            target[:, Form[kind.upper()]] = 1
        targets.append(target)
    return fit_network(np.concatenate(slots), np.concatenate(targets), epochs=3)


def _pools(corpora: Corpora, unseen_half: int | None) -> dict[str, list[str]]:
    """Names and words by kind, from the lists, the dictionary and the labelled texts."""
    pools = {kind: set(names) for kind, names in corpora.names.items()}
    for name in _COPIES:
        for text, spans, _ in corpora.labelled(name):
            if half_of(text) != unseen_half:
                for start, end, kind in spans:
                    pools.setdefault(kind, set()).add(fold(text[start:end]))
    nouns = [word for word, (_, tag) in dictionary_entries().items() if tag == "n" and 1 < len(word) < 4]
    pools["noun"] = {word for word in nouns if half_of(word) != unseen_half}
    pools["noun"] |= {term for term in pools["jargon"] | pools["product"] if len(term) <= 5}
    return {kind: sorted(name for name in pool if len(name) > 1) for kind, pool in pools.items()}


def _swapped(labelled: Labelled, pools: dict[str, list[str]], random: Random) -> Labelled:
    text, spans, words = labelled
    pieces, moved, taken, shift = [], np.arange(len(text) + 1), 0, 0
    for start, end, kind in words or spans:
        if start >= taken and end - start > 1 and random.random() < _SWAP_PROBABILITIES.get(kind, 0):
            pieces += [text[taken:start], random.choice(pools[kind])]
            shift, taken = len(pieces[-1]) - (end - start), end
            moved[end:] += shift
    to = moved.tolist()

    def shifted(old: list[Span]) -> list[Span]:
        return [Span(to[start], to[end], kind) for start, end, kind in old]

    return Labelled("".join([*pieces, text[taken:]]), shifted(spans), shifted(words))


def _gap_targets(name: str, texts: Sequence[Labelled], batch: Batch) -> NDArray[np.int8]:
    """For the gap before each character, each head's target."""
    targets = np.zeros((len(batch.codes), HEADS), np.int8)
    targets[:, Gap.WORD_CUT] = 0 if texts[0].words else UNKNOWN
    targets[:, Gap.PHRASE_CUT] = UNKNOWN
    targets[:, Gap.PRODUCT_END] = 0 if name == SHOP else UNKNOWN
    for origin, (text, spans, words) in zip(batch.starts.tolist(), texts, strict=False):
        own = targets[origin : origin + len(text) + 1]
        if words:
            own[[0, *(end for _, end, _ in words)], Gap.WORD_CUT] = 1
        for start, end, kind in spans:
            if name == SHOP:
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
