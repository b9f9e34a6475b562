import pandas as pd
import pytest

import shengci
from shengci import Recognizer, ShengciError, Snapshot, to_frame
from tests.texts import listings

TEXTS = ["青禾的杯子很保温", None, "刚收到晚棠和青禾", float("nan"), 404, pd.NA]


@pytest.fixture
def recognizer():
    return Recognizer.load(lexicon=pd.DataFrame({"词语": ["青禾", None, "晚棠"], "类型": ["brand", "x", None]}))


def test_mine_takes_a_series_or_a_frame_and_gives_a_frame():
    texts = listings("岚朵薇") + listings("芙翎瑟")
    terms = shengci.mine(texts, known=["芙翎瑟"], models=())
    gappy = pd.Series([None, *texts, None], dtype="string")
    for given in (gappy, pd.DataFrame({"n": range(len(gappy)), "店": "青禾旗舰店", "x": gappy})):
        assert shengci.mine(given, known=pd.Series(["芙翎瑟", None]), models=()) == terms
    frame = to_frame(terms)
    assert list(zip(frame["term"], frame["support"], strict=True)) == [(term.text, term.support) for term in terms]
    assert "岚朵薇" in set(frame["term"])
    assert list(to_frame([])) == list(frame)


def test_entities_join_back_to_their_rows(recognizer):
    rows = pd.DataFrame({"type": list("abcdef"), "title": TEXTS}, index=[7, 7, 3, 2, 1, 0])
    found = recognizer.tag_many(rows)
    assert found == recognizer.tag_many(rows["title"]) == recognizer.tag_many([TEXTS[0], "", TEXTS[2], "", "404", ""])
    assert list(to_frame(found, rows)[["type", "entity", "type_found"]].itertuples(name=None)) == [
        (7, "a", "青禾", "brand"),
        (3, "c", "晚棠", "term"),
        (3, "c", "青禾", "brand"),
    ]
    assert list(to_frame(found).index) == [0, 2, 2]
    assert list(to_frame(recognizer.tag(TEXTS[0]))["entity"]) == ["青禾"]
    assert list(to_frame([[]], rows[:1])) == ["type", "title", "start", "end", "type_found", "entity", "fits"]


def test_a_frame_of_terms_keeps_its_rejections_and_gives_tags_as_types():
    terms = pd.DataFrame({"term": ["青禾", "晚棠", "栖鹭"], "词性": ["nt", "n", "n"], "state": [None, "", "rejected"]})
    found = Recognizer.load(lexicon=terms).tag_many(pd.DataFrame({"评论": [3], "文案": ["青禾和晚棠和栖鹭"]}))
    assert [(each.text, each.type) for each in found[0]] == [("青禾", "org"), ("晚棠", "term")]


def test_segment_takes_a_series():
    texts = pd.Series(["青禾杯子", None], index=["a", "b"], dtype="category", name="title")
    words = shengci.segment(texts, Snapshot(pd.Series(["青禾"])))
    assert words == [["青禾", "杯子"], []]
    assert to_frame(words, texts)["word"].to_dict() == {"a": "杯子"}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (pd.DataFrame({"问": ["青禾的杯子保温吗"], "答": ["青禾的杯子很保温"]}), "'问', '答'"),
        (pd.DataFrame({"a": [1], "b": [2]}), "none with text"),
        (pd.Series([1.5, 2.5]), "not text"),
        (pd.Series([["青禾"]]), "not text"),
    ],
)
def test_what_holds_no_one_column_of_text_is_refused(recognizer, given, cause):
    with pytest.raises(ShengciError, match=cause):
        recognizer.tag_many(given)
