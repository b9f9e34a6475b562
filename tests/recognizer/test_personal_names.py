from random import Random

import pytest

from shengci import Recognizer
from shengci.core.corpora import Label, Labelled
from shengci.recognizer.training.personal_names import about_uncommon_names
from shengci.services.defaults import default_models


def test_an_uncommon_name_takes_the_place_of_a_whole_name_and_not_of_a_surname():
    texts = [Labelled("记者采访了邵予棠。", [Label(5, 8, "person")]), Labelled("邵先生来了", [Label(0, 1, "person")])]
    made = about_uncommon_names(texts, 50, Random(0))
    names = [each.entities[0].of(each.text) for each in made]
    assert [each.text for each in made] == [f"记者采访了{name}。" for name in names]
    assert len(set(names)) > 30
    assert any("·" in name for name in names)


@pytest.mark.parametrize("name", ["扎西顿珠", "古丽娜尔·艾山", "斯琴巴特尔", "山本美雪", "玛丽．霍普金"])
def test_an_uncommon_name_is_tagged_whole(name):
    found = Recognizer.load(*default_models("social")).tag(f"记者昨天采访了{name}和他的同事。")
    assert [(each.text, each.type) for each in found] == [(name, "person")]
