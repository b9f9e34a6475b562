import multiprocessing

import jieba
import pytest

from shengci import LiveTokenizer
from shengci.services.lexicon_store.curation import Curator
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.settings import load_settings
from tests.support import eventually

SENTENCE = "他在北京大学买了岚朵薇"


@pytest.fixture
def curator(store):
    curator = Curator(Lexicon(store, load_settings().for_channel("product")), by="tester")
    curator.add(["air"])
    return curator


@pytest.fixture
def tokenizer(curator, redis_url):
    with LiveTokenizer(redis_url) as tokenizer:
        yield tokenizer


def test_it_follows_changes_and_leaves_jieba_alone(curator, tokenizer):
    plain = jieba.lcut(SENTENCE)
    assert tokenizer.lcut(SENTENCE) == plain
    curator.add(["买了岚朵"])
    curator.reject(["北京大学"])
    eventually(lambda: tokenizer.lcut(SENTENCE)[-4:] == ["北京", "大学", "买了岚朵", "薇"], 10)
    assert jieba.lcut(SENTENCE) == plain
    curator.undo(["买了岚朵", "北京大学"])
    eventually(lambda: tokenizer.lcut(SENTENCE) == plain, 10)


def test_a_term_does_not_cut_a_latin_word(tokenizer):
    assert tokenizer.lcut("买chair") == ["买", "chair"]


def test_a_forked_process_goes_on_following(curator, tokenizer):
    forking = multiprocessing.get_context("fork")
    child = forking.Process(target=eventually, args=(lambda: "买了岚朵" in tokenizer.lcut(SENTENCE), 20))
    child.start()
    curator.add(["买了岚朵"])
    child.join()
    assert child.exitcode == 0
