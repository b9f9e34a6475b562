import random

import pytest

from shengci import Entry, Snapshot
from shengci.miner.queries.corrector import Corrector, corrected
from shengci.miner.queries.titles import TitleIndex

TITLES = [
    "岚朵薇保湿面膜 补水 10片",
    "岚朵薇保湿面膜 男士",
    "岚朵薇洗面奶 氨基酸",
    "青禾不锈钢保温杯 500ml",
    "青禾儿童保温杯 带吸管",
    "澜川蓝牙耳机 降噪 Lumora X2",
    "澜川无线蓝牙耳机 Lumora 运动款",
    "雾屿羽绒服 女 加厚",
    "雾屿长款羽绒服 男",
    "折叠晾衣架 落地 Type-C 充电",
    "重庆火锅底料 牛油 麻辣",
    "Bao 牌 双肩背包",
]


def meant(query, titles=TITLES, terms=()):
    return corrected(query, Corrector(Snapshot(terms), TitleIndex(titles)).correct([query])[0])


@pytest.mark.parametrize(
    ("typed", "right"),
    [
        ("羽容服", "羽绒服"),
        ("保稳杯", "保温杯"),
        ("蓝芽耳机", "蓝牙耳机"),
        ("南牙耳机", "蓝牙耳机"),
        ("不锈钢保温怀", "不锈钢保温杯"),
        ("兰朵微保湿面膜", "岚朵薇保湿面膜"),
        ("青和 不秀钢保温杯", "青禾 不锈钢保温杯"),
        ("Lumroa 耳机", "lumora 耳机"),
        ("lumoraa", "lumora"),
        ("yurongfu", "羽绒服"),
        ("Yu Rong Fu", "羽绒服"),
        ("chongqinghuoguo", "重庆火锅"),
        ("landuowei面膜", "岚朵薇面膜"),
        ("保温bei", "保温杯"),
        ("双肩背bao", "双肩背包"),
        ("蓝ya耳机 X2", "蓝牙耳机 X2"),
        ("yrf", "羽绒服"),
    ],
)
def test_each_kind_of_slip_is_corrected(typed, right):
    assert meant(typed) == right


@pytest.mark.parametrize(
    "query",
    ["保温杯", "保溫杯", "女 羽绒服", "自行车", "bao", "typec", "lumorax", "yrf200", "hello world", "", "！", "🙂"],
)
def test_what_is_right_or_is_no_word_of_the_channel_is_left_alone(query):
    assert meant(query, [*TITLES, "lumora x"]) is None


@pytest.mark.parametrize(
    ("query", "title"),
    [
        ("兰朵薇保湿面膜", "兰朵薇护手霜"),
        ("兰朵薇保湿面膜", "新款 兰朵薇护手霜"),
        ("清禾保温杯", "清禾雨伞"),
        ("lumroa", "LUMROA 台灯"),
    ],
)
def test_a_new_brand_is_safe_from_its_first_title_or_as_a_term(query, title):
    assert meant(query)
    assert meant(query, [*TITLES, title]) is None
    assert meant(query, terms=[query.removesuffix("保湿面膜").removesuffix("保温杯")]) is None


@pytest.mark.parametrize(
    ("typed", "term"), [("兰朵薇", "岚朵薇"), ("landuowei", "岚朵薇"), ("ldw", "岚朵薇"), ("lumroa", "Lumora")]
)
def test_nothing_rejected_is_a_correction(typed, term):
    assert meant(typed, terms=[term]) == term.lower()
    assert meant(typed, terms=[Entry(term, "rejected")]) is None


def test_a_rejected_piece_of_a_word_does_not_bar_the_word():
    assert meant("羽容服", terms=[Entry("绒服", "rejected")]) == "羽绒服"


@pytest.mark.parametrize("typed", ["星遥蓝", "xingyaolan"])
def test_a_term_that_no_title_has_is_a_correction(typed):
    assert meant(typed) is None
    assert meant(typed, terms=["星遥岚"]) == "星遥岚"


def test_an_unrelated_character_is_mended_only_where_the_rest_of_the_query_tells():
    titles = [f"{brand}不锈钢真空保温杯 {size}ml" for brand in ("青禾", "雾屿", "北岭") for size in range(300, 900, 50)]
    titles += TITLES
    assert meant("青禾不锈钢真鸽保温杯", titles) == "青禾不锈钢真空保温杯"
    assert meant("真鸽", titles) is None


@pytest.mark.parametrize(
    ("query", "right"), [("狗粮 大型犬", None), ("狗粮大型犬", None), ("狗鸽大型犬", "狗中大型犬")]
)
def test_a_word_that_the_titles_lack_is_not_broken_for_an_unrelated_character(query, right):
    titles = [f"{brand}宠物狗 中大型犬 牵引绳{size}米" for brand in ("青禾", "雾屿", "北岭") for size in range(12)]
    assert meant(query, titles + TITLES) == right


def test_with_no_titles_nothing_is_corrected():
    assert meant("兰朵薇", [], ["岚朵薇"]) is None


def test_corrections_lie_in_order_within_any_query_and_do_not_depend_on_its_batch():
    chance, corrector = random.Random(3), Corrector(Snapshot(["岚朵薇"]), TitleIndex(TITLES))
    pieces = [*"羽容服保稳杯兰朵薇 '’é𠮷\n\ud800", "bao", "wen", "bei", "Lumroa", "yrf", "5", "ｆｕ", "a" * 30]
    queries = ["".join(chance.choices(pieces, k=chance.randint(0, 9))) for _ in range(1500)]
    together = corrector.correct(queries)
    assert sum(map(bool, together)) > 50
    assert together == [corrector.correct([query])[0] for query in queries]
    for query, corrections in zip(queries, together, strict=True):
        edges = [0, *(edge for start, end, _ in corrections for edge in (start, end)), len(query)]
        assert edges == sorted(edges)
        assert all(text and text != query[start:end] for start, end, text in corrections)
