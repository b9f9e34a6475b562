"""A list is evidence, and a mined phrase is no entity."""

from random import Random

import pytest

import shengci
from shengci import Entry
from shengci.services.lexicon_store.stored import StatedBrand, StoredTerm, TermDecision

EVERYDAY = {
    "简约": "北欧简约实木书桌",
    "夏季": "夏季薄款纯棉短袖",
    "柠檬": "四川安岳新鲜柠檬5斤",
    "mini": "便携mini小风扇",
}


def listed(*words, kind="brand"):
    return [Entry(word, type=kind, typed_by_person=True, origin="listed") for word in words]


def tags(lexicon, text, model="commerce"):
    return [(entity.text, entity.type) for entity in shengci.Recognizer.load(model, lexicon=lexicon).tag(text)]


@pytest.mark.parametrize("word", EVERYDAY)
def test_a_listed_everyday_word_needs_its_context_but_one_that_is_given_singly_wins(word):
    assert tags(listed(*EVERYDAY), EVERYDAY[word]) == tags([], EVERYDAY[word])
    assert (word, "brand") in tags([Entry(word, type="brand", typed_by_person=True)], EVERYDAY[word])


def test_a_listed_word_that_can_mean_nothing_else_wins_however_long_the_list():
    random = Random(0)
    others = ["".join(chr(0x4E00 + random.randrange(5000)) for _ in range(4)) for _ in range(20_000)]
    text = "今天聊聊鹿汀屿和别的"
    assert ("鹿汀屿", "brand") not in tags([], text)
    assert ("鹿汀屿", "brand") in tags(listed("鹿汀屿", *others), text)


def test_a_listed_type_that_no_model_knows_stands():
    assert ("柠檬", "fruit") in tags(listed("柠檬", kind="fruit"), EVERYDAY["柠檬"])


@pytest.mark.parametrize(
    ("actions", "stated", "origin"),
    [
        ([], False, "mined"),
        ([], True, "listed"),
        ([("imported", "brand")], False, "listed"),
        ([("imported", "brand"), ("added", "brand")], False, "given"),
        ([("retyped", "brand"), ("imported", "brand")], True, "given"),
        ([("retyped", "org"), ("imported", "brand")], False, "listed"),
        ([("imported", "brand"), ("rolled_back", "brand")], False, "listed"),
        ([("approved", None)], False, "given"),
    ],
)
def test_where_a_term_is_from(actions, stated, origin):
    imported = any(action == "imported" for action, _ in actions)
    decisions = tuple(TermDecision(action, "li", 1, "active", kind, ("柠檬",), imported) for action, kind in actions)
    assert StoredTerm(decisions=decisions, stated=StatedBrand("柠檬") if stated else None).origin == origin


@pytest.mark.parametrize("phrase", ["两个人", "同学们", "非常赞", "收到货", "好听的"])
def test_a_mined_everyday_phrase_is_not_tagged(phrase):
    text = f"说到底，{phrase}，显眼包"
    mined = [Entry(term, origin="mined") for term in (phrase, "显眼包")]
    assert tags(mined, text, "org") == [("显眼包", "term")]
    assert tags([phrase], text, "org") == [(phrase, "term")]
