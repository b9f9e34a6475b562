import pytest

from shengci.discovery import discover
from shengci.miner.settings import Corpus, MiningSettings
from tests.texts import invented_brands, listings

BRANDS = invented_brands(60)


def test_terms_with_three_texts_survive_and_supports_equal_a_plain_count():
    texts = [line for brand in BRANDS for line in listings(brand, 3)]
    terms = discover(Corpus(texts * 2), MiningSettings(), keep="plausible")
    assert len({term.text for term in terms} & set(BRANDS)) >= 0.9 * len(set(BRANDS))
    for term in terms:
        assert term.support == term.fresh_support == sum(term.text in text for text in set(texts))


@pytest.mark.parametrize("algorithm", ["ranked", "mc", "fpc"])
@pytest.mark.parametrize("texts", [[], [""], ["！"], ["岚朵薇"], ["甲", "甲乙", "丙甲"]])
def test_a_hop_with_nothing_frequent_has_no_terms(algorithm, texts):
    assert discover(Corpus(texts), MiningSettings(algorithm=algorithm)) == []
