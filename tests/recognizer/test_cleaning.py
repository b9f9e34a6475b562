import random

import pytest

from shengci import Entry, Recognizer
from shengci.recognizer.entities import SHIPPED_MODELS

TERMS = ["岚朵薇", "café", "和服", "服务器", "张学友", "微笑", "font", "ldquo"]


def tags(recognizer, text):
    return [(entity.text, entity.type) for entity in recognizer.tag(text)]


@pytest.mark.parametrize(
    "text",
    [
        '<font color="red">新品</font>',
        "<br/><a href='x'></A>",
        "很好&hellip;&hellip;&ldquo;&#8221;",
        "哈哈哈哈哈",
        "嘿嘿嘿😂呜呜呜呜",
        "[微笑][微笑]",
        "[雾屿岛_点赞][脱单doge]",
        "😍😍演唱会",
        "想听..........",
        "无语=_=||| ____",
        "周末啦[骑马dance]",
        "今天真开心[奥特曼]",
        "哦吼 完了",
        "www.muleqian8.com",
        "site:yun2qi.cn",
        "best+korean+drama",
    ],
)
def test_markup_and_chatter_are_no_entities(text):
    assert tags(Recognizer.load(*SHIPPED_MODELS, lexicon=TERMS), text) == []


def test_the_brackets_of_a_title_or_of_a_subject_hold_names():
    assert ("华为", "brand") in tags(Recognizer.load("commerce"), "新款5G手机[华为]官方旗舰店正品")
    assert ("周杰伦", "person") in tags(Recognizer.load("general"), "[周杰伦]新歌终于发布了")


def test_names_in_and_beside_markup_are_found():
    recognizer = Recognizer.load(lexicon=["岚朵薇", "哈哈哈哈哈"])
    for text in "<b>岚朵薇</b>", "[岚朵薇]", "<岚朵薇>", "a<b，岚朵薇，c>d", "😍岚朵薇[微笑]":
        assert tags(recognizer, text) == [("岚朵薇", "term")]
    assert tags(recognizer, "在看哈哈哈哈哈") == [("哈哈哈哈哈", "term")]


@pytest.mark.parametrize("models", [(), SHIPPED_MODELS])
def test_invisible_characters_and_loose_accents_change_nothing(models):
    rng, recognizer = random.Random(0), Recognizer.load(*models, lexicon=TERMS)
    plain = ["岚朵薇面膜补水", "在café见到了周杰伦", "记者从清华大学获悉", "Estée Lauder 眼霜"] * 25
    marked = ["".join(each + rng.choice(["", "", "\u200b", "\ufeff"]) for each in text) for text in plain]
    marked = [text.replace("é", "e\u0301") for text in marked]
    invisible = dict.fromkeys(map(ord, "\u200b\ufeff"))
    expected = [[(each.text, each.type) for each in found] for found in recognizer.tag_many(plain)]
    assert any(expected)
    for text, found, wanted in zip(marked, recognizer.tag_many(marked), expected, strict=True):
        assert all(each.text == text[each.start : each.end] for each in found)
        assert [(each.text.translate(invisible).replace("e\u0301", "é"), each.type) for each in found] == wanted


@pytest.mark.parametrize("by_person", [False, True])
@pytest.mark.parametrize(
    ("text", "expected"),
    [("产品和服务都不错", []), ("她穿着和服", ["和服"]), ("电脑和服务器", ["服务器"]), ("张学友好帅", ["张学友"])],
)
def test_a_term_across_a_word_needs_the_likelier_reading(text, expected, by_person):
    lexicon = [Entry(term, type="thing", typed_by_person=by_person) for term in TERMS]
    for models in (), ("org",):
        assert [entity.text for entity in Recognizer.load(*models, lexicon=lexicon).tag(text)] == expected


@pytest.mark.parametrize("stored", ["Lume\u0301a", "Luméa", "Lu\u200bméa"])
@pytest.mark.parametrize("written", ["Lume\u0301a", "Luméa"])
def test_a_term_matches_however_it_was_stored(stored, written):
    assert [entity.text for entity in Recognizer.load(lexicon=[stored]).tag(f"买了{written}的")] == [written]
