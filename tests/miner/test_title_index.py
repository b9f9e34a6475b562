import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from shengci.miner.queries.titles import Items, TitleIndex

TITLES = st.lists(st.text("琦芙缇澜", min_size=1, max_size=6), max_size=40)
SPELLINGS = st.lists(st.text("琦芙缇澜", min_size=1, max_size=2), min_size=1, max_size=3)


@given(st.lists(TITLES, max_size=3), st.lists(SPELLINGS, min_size=1, max_size=3))
def test_the_titles_that_hold_words_are_those_of_a_plain_search(batches, words):
    index = TitleIndex()
    for batch in batches:
        index.add(batch)
    distinct = dict.fromkeys(title for batch in batches for title in batch)
    expected = [title for title in distinct if all(any(each in title for each in word) for word in words)]
    assert [index.texts[title] for title in index.holding(["|".join(word) for word in words])] == expected


def test_only_the_last_version_of_an_item_is_held():
    index = TitleIndex()
    index.add(["红色雨伞", "蓝色雨伞", "黑色雨伞", ""], Items(*np.array([[1, 1, 2, 2], [1, 2, 1, 2], [0, 0, 0, 1]])))
    assert [index.texts[title] for title in index.holding(["雨伞"])] == ["蓝色雨伞"]


def test_a_title_is_folded_as_a_search_index_folds_it():
    assert TitleIndex(["Crème 発酵 サクラソープ"]).count(["creme", "发酵", "サクラ"]) == 1
