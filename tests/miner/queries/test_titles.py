import random
import re

import numpy as np

from shengci.miner.queries.titles import Items, TitleIndex


def test_counts_agree_with_a_search_of_every_title_as_the_index_grows():
    chance, index, titles = random.Random(1), TitleIndex(), set()
    pieces = [*"手机壳膜男女", " ab ", " cd ", " 12 ", "，"]

    def tokens(text):
        return " " + " ".join(re.findall("[a-z]+|[0-9]+|[一-鿿]", text)) + " "

    for size in (1, 3, 200, 2, 50, 700, 1):
        more = ["".join(chance.choices(pieces, k=chance.randint(1, 8))) for _ in range(size)]
        index.add(more)
        titles.update(more)
        for _ in range(10):
            words = [["".join(chance.choices(pieces[:-1], k=chance.randint(1, 2))) for _ in "ab"] for _ in "ab"]
            holding = [t for t in titles if all(any(tokens(each) in tokens(t) for each in word) for word in words)]
            assert index.count(["|".join(word) for word in words]) == len(holding)


def test_a_word_is_held_in_any_case_and_script_but_not_in_pieces():
    index = TitleIndex(["Apple 手機殼", "手机 机壳", "pineapple 果干"])
    assert index.count(["apple", "手机壳"]) == index.count(["APPLE"]) == 1
    assert index.count(["机壳手机"]) == index.count(["，"]) == 0


def test_an_item_counts_as_its_last_version_whatever_the_order():
    index = TitleIndex()
    rows = [
        ("红色围巾", 7, 0, 0),
        ("蓝色围巾", 7, 2, 0),
        ("绿色围巾", 7, 1, 0),
        ("羊毛手套", 8, 0, 0),
        ("羊毛手套", 8, 1, 1),
    ]
    index.add([row[0] for row in rows], Items(*np.array([row[1:] for row in rows]).T.copy()))
    assert len(index) == 1
    assert [index.count([word]) for word in ("围巾", "蓝色", "红色", "绿色", "手套")] == [1, 1, 0, 0, 0]
