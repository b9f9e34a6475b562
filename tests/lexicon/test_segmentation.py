import random

import jieba
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shengci.lexicon.dictionary import base_dictionary, read_entries
from shengci.lexicon.folding import Batch, fold
from shengci.lexicon.segmentation import segment
from shengci.lexicon.snapshot import Snapshot
from shengci.lexicon.terms import Entry


def matched(snapshot, text):
    return [(text[start:end], snapshot.types[kind]) for start, end, kind in snapshot.match(Batch.of([text]))]


@pytest.mark.parametrize(
    ("text", "key"), [("ＳＵ７", "su7"), ("顯眼包", "显眼包"), ("迈克・柯尔", "迈克·柯尔"), ("①İ™😄", "①İ™😄")]
)
def test_folding(text, key):
    assert fold(text) == key


@given(st.text(st.characters()))
def test_folding_keeps_offsets_and_is_idempotent(text):
    assert len(fold(text)) == len(text)
    assert fold(fold(text)) == fold(text)
    assert "".join(map(chr, Batch.of([text]).codes)) == fold(text) + "\n"


def test_known_words_are_found_in_any_spelling():
    assert base_dictionary().knows(["手机", "手機", "t恤", "显眼包", ""]).tolist() == [True, True, True, False, False]


def test_agrees_with_jieba_without_its_hmm():
    rng = random.Random(1)
    common = [word for word, (frequency, _) in read_entries().items() if frequency > 2000]
    texts = ["".join(rng.choices([*common, *["，", "usb3", " "] * 50], k=12)) for _ in range(1000)]
    reference = jieba.Tokenizer()
    same = [ours == reference.lcut(text, HMM=False) for text, ours in zip(texts, segment(texts), strict=True)]
    # Folding merges a few of jieba's entries, and equal scores may round either way.
    assert sum(same) >= 995


@given(st.lists(st.text("冰丝裤子a1 \n😄", max_size=12)), st.lists(st.text("冰丝裤a1 ", min_size=1, max_size=4)))
def test_words_cover_the_text_and_never_cut_a_term(texts, terms):
    snapshot = Snapshot(terms)
    for text, words in zip(texts, segment(texts, snapshot), strict=True):
        assert "".join(words) == text
        cuts = {len("".join(words[:count])) for count in range(len(words))}
        assert not any(start < cut < end for start, end, _ in snapshot.match(Batch.of([text])) for cut in cuts)


def test_terms_come_and_go():
    snapshot = Snapshot()
    assert segment(["新款冰丝阔腿裤"], snapshot) != [["新款", "冰丝阔腿裤"]]
    snapshot.update([Entry("冰丝阔腿裤", type="product")])
    assert segment(["新款冰絲闊腿褲"], snapshot) == [["新款", "冰絲闊腿褲"]]
    assert matched(snapshot, "😄冰丝阔腿裤") == [("冰丝阔腿裤", "product")]
    snapshot.update([Entry("冰丝阔腿裤", "candidate")])
    assert matched(snapshot, "冰丝阔腿裤") == []


def test_a_rejected_word_is_not_cut_whole():
    assert segment(["手机"], Snapshot([Entry("手机", "rejected")])) == [["手", "机"]]


def test_a_latin_term_does_not_match_inside_a_word():
    snapshot = Snapshot(["air", "iPhone 15"])
    assert matched(snapshot, "chair Air IPHONE 15 iphone 150") == [("Air", None), ("IPHONE 15", None)]
    assert segment(["chair"], snapshot) == [["chair"]]


def test_updates_equal_a_fresh_snapshot():
    rng = random.Random(2)
    words = ["".join(rng.choices("甲乙丙丁戊己庚辛", k=rng.randint(2, 6))) for _ in range(3000)]
    snapshot, states = Snapshot(), {}
    for _ in range(60):
        changes = [Entry(rng.choice(words), rng.choice(["active", "candidate", "rejected"])) for _ in range(100)]
        snapshot.update(changes)
        states.update({entry.text: entry.state for entry in changes})
    assert {word for word in words if word in snapshot} == {word for word in states if states[word] == "active"}
