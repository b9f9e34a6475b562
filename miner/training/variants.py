"""Copies of the labelled texts with other names in them, so that the networks learn contexts as well as names."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise
from random import Random

import numpy as np
from msgspec.structs import astuple

from shengci.core.corpora import Label
from shengci.lexicon.folding import fold
from shengci.lexicon.snapshot import Snapshot
from shengci.miner.noise import looks_like_count
from shengci.miner.training.texts import (
    LISTINGS,
    ODD_BRAND,
    TrainingText,
    TrainingTexts,
    dictionary_entries,
    half_of,
    hidden_words,
    hiding,
)

_NAMED_IN = (*LISTINGS, "daily_train", "msra_train", "cluener", "headlines", "written", "works")
_SWAP_PROBABILITIES = {"person": 0.5, "place": 0.3, "brand": 0.8, "product": 0.2, "noun": 0.2, "title": 0.6}
_SWAP_PROBABILITIES |= {"org": 0.3, "band": 0.8}
BRAND_AND_MODEL = "brand and model"
_LIKE_A_COUNT = "brand that looks like a count"
RARE_BRANDS = ((ODD_BRAND, "brand"), (_LIKE_A_COUNT, "brand"), (BRAND_AND_MODEL, "model"))
"""Pools, with their kinds, that are otherwise too rare to be told from amounts and from pairs of words."""
_RARE_SHARE = 0.1
_USES_OF_A_NAME = 8
_REACHES = (1, 2, 4, 20)
"""How many words of a context are kept."""
_KATAKANA = [*map(chr, range(0x30A2, 0x30F4)), *"ーーーン"]
_HANGUL = list(map(chr, range(0xAC00, 0xD7A4, 28)))
"""The syllables with no final consonant."""
_HAN_AND_LATIN = re.compile("[一-鿿]{2,4}[a-z][a-z0-9]{1,5}")


def variants(
    training: TrainingTexts, copies: Mapping[str, int], unseen_half: int | None, random: Random
) -> Iterator[tuple[str, list[TrainingText], Snapshot | None]]:
    """Each copy of each corpus, with the dictionary words to hide in it. The first copy keeps its names."""
    pools, hidden = name_pools(training, unseen_half), [hiding(hidden_words(half, 4)) for half in (0, 1)]
    for name, count in copies.items():
        texts = [text for text in training.labelled(name) if text.half != unseen_half]
        for copy in range(count):
            swapped = [_swapped(text, pools, random) for text in texts] if copy else texts
            yield name, swapped, hidden[copy // 2 % 2] if copy % 2 or count == 1 else None


def with_recurring_names(
    texts: Sequence[TrainingText], pools: dict[str, list[str]], random: Random
) -> list[TrainingText]:
    """A few new names take the others' places, as in a stream: some often, and most seldom."""
    uses, few = Counter(span.type for text in texts for span in text.words or text.spans), {}
    for kind, pool in pools.items():
        count = max(round(uses[kind] * _SWAP_PROBABILITIES.get(kind, 0) / _USES_OF_A_NAME), 2)
        # Long names are the hard ones.
        names = random.choices(pool, [min(len(name), 8) for name in pool], k=count)
        few[kind] = [name for rank, name in enumerate(names, 1) for _ in range(round((count / rank) ** 0.7))]
    return [_swapped(text, few, random) for text in texts]


def about_one_name(
    texts: Sequence[TrainingText], kind: str, name: tuple[str, str], count: int, random: Random
) -> list[TrainingText]:
    """A name and its kind, between what precedes a span of `kind` in one text and what follows it in another."""
    reach, lefts, rights = random.choice(_REACHES), [], []
    for text in texts:
        named = next(span for span in text.spans if span.type == kind)
        edges = sorted(
            {0, len(text.text), *(edge for span in text.words or text.spans for edge in (span.start, span.end))}
        )
        lefts.append(_excerpt(text, [edge for edge in edges if edge <= named.start][-reach - 1 :][0], named.start))
        rights.append(_excerpt(text, named.end, [edge for edge in edges if edge >= named.end][: reach + 2][-1]))
    whole = [Label(0, len(name[0]), name[1])]
    middle = TrainingText(name[0], whole, whole if texts[0].words else [], texts[0].half)
    return [_joined([random.choice(lefts), middle, random.choice(rights)]) for _ in range(count)]


def _excerpt(labelled: TrainingText, start: int, end: int) -> TrainingText:
    spans, words = (
        [_moved(span, -start) for span in some if start <= span.start and span.end <= end]
        for some in (labelled.spans, labelled.words)
    )
    return TrainingText(labelled.text[start:end], spans, words, labelled.half)


def _moved(span: Label, distance: int) -> Label:
    return Label(span.start + distance, span.end + distance, span.type)


def _joined(parts: Sequence[TrainingText]) -> TrainingText:
    text, spans, words = "", list[Label](), list[Label]()
    for part in parts:
        for whole, some in (spans, part.spans), (words, part.words):
            whole += [_moved(span, len(text)) for span in some]
        text += part.text
    return TrainingText(text, spans, words, parts[0].half)


def branded_models(text: str, spans: Sequence[Label]) -> list[str]:
    """Each Chinese brand with the model that follows it at once."""
    pairs = (fold(text[a.start : b.end]) for a, b in pairwise(spans) if (a.type, b.type) == ("brand", "model"))
    return list(filter(_HAN_AND_LATIN.fullmatch, pairs))


@cache
def name_pools(training: TrainingTexts, unseen_half: int | None) -> dict[str, list[str]]:
    """Names and words by kind, from the lists, the dictionary and the labelled texts."""
    pools = {kind: set(names) for kind, names in training.names.items()}
    for name in _NAMED_IN:
        for text, spans, _, half in training.labelled(name):
            if half != unseen_half:
                for span in spans:
                    pools.setdefault(span.type, set()).add(fold(span.of(text)))
                pools.setdefault(BRAND_AND_MODEL, set()).update(branded_models(text, spans))
    # With other numbers too, so that it learns that amounts are round and names need not be.
    counts, random = sorted(filter(looks_like_count, pools[ODD_BRAND])), Random(0)
    pools[_LIKE_A_COUNT] = {*counts, *(re.sub(r"^\d+", str(random.randrange(100, 1000)), name) for name in counts * 5)}
    for script in _KATAKANA, _HANGUL:
        pools[ODD_BRAND].update("".join(random.choices(script, k=random.randint(3, 5))) for _ in range(80))
    nouns = [word for word, (_, tag) in dictionary_entries().items() if tag == "n" and 1 < len(word) < 4]
    pools["noun"] = {word for word in nouns if half_of(word) != unseen_half}
    pools["noun"] |= {term for term in pools["jargon"] | pools["product"] if len(term) <= 5}
    return {kind: sorted(name for name in pool if len(name) > 1) for kind, pool in pools.items()}


def _swapped(labelled: TrainingText, pools: dict[str, list[str]], random: Random) -> TrainingText:
    text, spans, words, half = labelled
    pieces, moved, taken = list[str](), np.arange(len(text) + 1), 0
    inside, kinds = set[int](), {}
    for start, end, kind, _ in map(astuple, words or spans):
        if start >= taken and end - start > 1 and random.random() < _SWAP_PROBABILITIES.get(kind, 0):
            is_rare = kind == "brand" and random.random() < _RARE_SHARE
            pool, kinds[start, end] = random.choice(RARE_BRANDS) if is_rare else (kind, kind)
            pieces, taken = [*pieces, text[taken:start], random.choice(pools[pool])], end
            moved[end:] += len(pieces[-1]) - (end - start)
            inside.update(range(start + 1, end))
    to = moved.tolist()

    def shifted(old: list[Label]) -> list[Label]:
        kept = (astuple(span) for span in old if inside.isdisjoint((span.start, span.end)))
        return [Label(to[start], to[end], kinds.get((start, end), kind)) for start, end, kind, _ in kept]

    return TrainingText("".join([*pieces, text[taken:]]), shifted(spans), shifted(words), half)
