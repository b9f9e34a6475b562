from collections import Counter

import pytest

import shengci
from shengci.discovery import DEFAULT_MODELS
from shengci.lexicon.terms import Term
from shengci.recognizer.voting import TypeChooser
from shengci.services.defaults import default_models
from tests import support
from tests.texts import QUALITIES, in_clear_contexts, invented_names


@pytest.mark.parametrize("kind", ["band", "org", "brand"])
def test_discovered_names_get_their_type(kind):
    types = Counter()
    for name in invented_names(kind, 50):
        found = shengci.mine(in_clear_contexts(name, kind), all=True)
        types.update(term.type for term in found if term.text == name)
    assert types[kind] >= 40, types
    assert kind == "org" or types["org"] <= 2, types


def test_a_band_whose_name_ends_in_a_known_word_is_reported_whole():
    assert [(term.text, term.type) for term in shengci.mine(in_clear_contexts("锈鹿电波", "band"))] == [
        ("锈鹿电波", "band")
    ]


@pytest.mark.parametrize("format", ["tsv", "ik", "jieba"])
def test_the_format_does_not_change_the_terms(format):
    printed = support.shengci("mine", "-", "--format", format, stdin="\n".join(in_clear_contexts("锈鹿电波", "band")))
    assert [line.split()[0] for line in printed.stdout.splitlines()] == ["锈鹿电波"]


def types_of(name, contexts, verdict, models):
    """By a verdict of which the miner is sure, and by votes alone."""
    term = Term(text=name, type=verdict, evidence={"as_type": 1.0}, examples=tuple(c.format(name) for c in contexts))
    return [TypeChooser(models, has_verdicts=ranked).types([term])[0] for ranked in (True, False)]


@pytest.mark.parametrize("models", [["commerce"], DEFAULT_MODELS])
@pytest.mark.parametrize(
    ("name", "kind", "goods"),
    [("雾霾蓝色", "colour", "卫衣"), ("青柠味", "flavour", "薯片"), ("防泼水", "function", "外套")],
)
def test_a_word_that_describes_goods_is_typed_as_an_attribute(name, kind, goods, models):
    contexts = [f"{before} {{}} {goods} {after}" for before, after in zip(QUALITIES[:5], QUALITIES[5:], strict=False)]
    assert types_of(name, contexts, None, models) == [kind, kind]


@pytest.mark.parametrize("models", [["commerce"], DEFAULT_MODELS, default_models("social")])
@pytest.mark.parametrize("verdict", ["work", "org", "person", "brand"])
def test_a_brand_with_its_model_is_the_name_of_a_product(verdict, models):
    contexts = ["{}正式发布", "{}售价曝光", "{}今日开售", "{}真机上手", "如何评价{}的续航"]
    assert set(types_of("华为Z90", contexts, verdict, models)) <= {"model", "series"}


@pytest.mark.parametrize("models", [DEFAULT_MODELS, default_models("social")])
def test_an_odd_name_in_headlines_is_no_brand(models):
    contexts = ["台风{}正在增强", "{}已远离广东", "{}或将登陆福建", "台风{}路径", "{}减弱为热带风暴"]
    for name in "玛卡莎", "奥拉迪", "杜娜芙", "格拉姆", "塔莉娅":
        assert "brand" not in types_of(name, contexts, "brand", models), name


def test_a_name_in_unclear_contexts_is_not_called_a_band():
    texts = [f"{opening}锈鹿电波{ending}" for opening, ending in zip("说是和就像", "吧吗呢啊了", strict=True)]
    [kind] = [term.type for term in shengci.mine(texts, all=True) if term.text == "锈鹿电波"]
    assert kind in (None, "work")
