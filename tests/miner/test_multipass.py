"""Mining in parts against its oracle, mining whole."""

import random
import tracemalloc

import pytest

from shengci.discovery import discover, discover_in_parts, discover_in_window
from shengci.miner.settings import Corpus, MiningSettings
from tests.texts import in_clear_contexts, invented_brands, invented_names, listings, posts

BRANDS = invented_brands(60)
ODD_TEXTS = ["", " ", "！？", "好物" * 200, "好物，好物，好物", "（a.b）1.5 x-y\n岚朵薇😄", "\t嵐朵薇 13812345678 新款"]


def records(seed):
    """Text, author, count and time."""
    rng = random.Random(seed)
    texts = [line for brand in BRANDS for line in listings(brand, rng.choice([2, 3, 3, 5, 12, 90]), seed)]
    texts += [line for term in ["SU7", "su7", "ＳＵ７", "岚朵薇", "@小岚 岚朵薇"] for line in listings(term, 6, seed)]
    texts += [line for phrase in ["去有风的地方", "搭子", "显眼包显眼包显眼包"] for line in posts(phrase, 50, seed)]
    texts += [line for name in invented_names("band", 3, seed) for line in in_clear_contexts(name, "band")]
    texts += [f"加薇领红苞秒到账{rng.choice(BRANDS)[:1]}{number}" for number in range(100)]
    texts += ODD_TEXTS + rng.choices(texts, k=300)
    return [(text, rng.choice([None, "甲", "乙", "丙"]), rng.randint(1, 3), rng.random() * 60) for text in texts]


def corpus_of(rows):
    return Corpus(*zip(*rows, strict=True))


def in_chunks(rows, size=50):
    return (corpus_of(rows[first : first + size]) for first in range(0, len(rows), size))


def by_text(terms):
    return sorted(terms, key=lambda term: (term.text, term.support))


@pytest.mark.parametrize("algorithm", ["ranked", "mc", "fpc"])
@pytest.mark.parametrize(("counting", "parts"), [("texts", 2), ("texts", 40), ("messages", 5), ("occurrences", 3)])
def test_parts_give_the_terms_of_the_whole(algorithm, counting, parts):
    rows, settings = records(parts), MiningSettings(algorithm=algorithm, counting=counting, known=BRANDS[:5])
    whole = discover(corpus_of(rows), settings, models=(), keep="all")
    assert whole
    assert by_text(discover_in_parts(in_chunks(rows), parts, settings, models=(), keep="all").terms) == by_text(whole)


@pytest.mark.parametrize("keep", ["plausible", "promoted"])
def test_terms_are_typed_and_listed_as_in_the_whole(keep):
    rows = records(0)
    whole = discover_in_window(corpus_of(rows), MiningSettings(), keep=keep)
    assert {"band", "brand"} <= {term.type for term in whole.terms}
    assert discover_in_parts(in_chunks(rows), 4, MiningSettings(), keep=keep) == whole


def test_terms_with_three_texts_survive_and_supports_equal_a_plain_count():
    texts = [line for brand in BRANDS for line in listings(brand, 3)]
    terms = discover_in_parts((Corpus([text]) for text in texts * 2), 16, MiningSettings(), keep="plausible").terms
    assert len({term.text for term in terms} & set(BRANDS)) >= 0.9 * len(set(BRANDS))
    for term in terms:
        assert term.support == term.fresh_support == sum(term.text in text for text in set(texts))


def test_the_order_and_size_of_chunks_have_no_effect():
    rows = records(1)
    shuffled = random.Random(0).sample(rows, len(rows))
    first, second = (
        discover_in_parts(chunks, 5, MiningSettings(), models=()).terms
        for chunks in [in_chunks(rows), in_chunks(shuffled, 7)]
    )
    assert first == second != []


@pytest.mark.parametrize("algorithm", ["ranked", "mc", "fpc"])
@pytest.mark.parametrize("texts", [[], [""], ["！"], ["岚朵薇"], ["甲", "甲乙", "丙甲"]])
def test_a_hop_with_nothing_frequent_has_no_terms(algorithm, texts):
    assert discover_in_parts([Corpus(texts)], 2, MiningSettings(algorithm=algorithm)).terms == []


def test_parts_bound_the_memory():
    lines = [line for brand in invented_brands(100) for line in listings(brand, 600)]
    texts = ["，".join(lines[first::6000]) for first in range(6000)]
    settings = MiningSettings(threads=1)

    def peak(mine):
        mine(texts[:500])
        tracemalloc.start()
        try:
            mine(texts)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    def in_parts(some):
        chunks = (Corpus(some[first : first + 500]) for first in range(0, len(some), 500))
        return discover_in_parts(chunks, 8, settings, models=())

    assert peak(in_parts) < 0.5 * peak(lambda some: discover(Corpus(some), settings, models=()))
