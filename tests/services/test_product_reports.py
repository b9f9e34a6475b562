"""`shengci products FILE` and `shengci.products`, with the shipped model."""

import csv
import io
from pathlib import Path

import pytest

import shengci
from tests.support import shengci as command

OLD = [
    "小米 Xiaomi 15 5G手机 12GB+256GB 黑色",
    "Midea 美的 电饭煲 4L 家用",
    "鲁花 5S压榨一级花生油 5L",
    "格兰仕 微波炉 20L 家用",
]
NEW = [
    "小米17 Pro Max 5G手机 16GB+512GB",
    "Xiaomi 17ProMax 手机 白色",
    "今日必买：小米17promax 手机 黑色",
    "小米17 5G手机 12GB+256GB",
    "岚朵薇 保湿面膜 20片",
    "鲁花 花生油 6.18L",
]


def listings():
    return [(text, "2026-03-01") for text in OLD] + [(text, "2026-03-20") for text in NEW]


def test_a_file_gives_whole_names_and_nothing_old():
    rows = shengci.products(listings())
    assert sorted((row.name.lower().replace(" ", ""), row.new, row.now) for row in rows) == [
        ("小米17", "product", 1),
        ("小米17promax", "product", 3),
        ("岚朵薇面膜", "brand", 1),
    ]
    assert "brand" not in [row.new for row in shengci.products(listings(), known=["岚朵薇"])]


def test_with_no_past_it_raises_and_a_baseline_is_one():
    fresh = listings()[len(OLD) :]
    with pytest.raises(shengci.ShengciError, match="past is too short"):
        shengci.products(fresh)
    assert [row.brand for row in shengci.products(fresh, baseline=OLD, types=["brand"])] == ["岚朵薇"]


def test_all_of_a_list_is_compared_with_a_baseline_unless_a_period_is_given():
    spread = list(zip(NEW, ["2026-03-20", None, "2026-01-05", "2025-11-11", "2026-02-01", None], strict=True))
    expected = sorted((row.name, row.new, row.now) for row in shengci.products(listings()))
    for source in NEW, spread:
        assert sorted((row.name, row.new, row.now) for row in shengci.products(source, baseline=OLD)) == expected
    assert [row.brand for row in shengci.products(spread, baseline=OLD, period="1d", end="2026-02-01")] == ["岚朵薇"]


def test_the_samples_show_each_type_of_news():
    samples = Path(__file__).parents[2] / "samples"
    rows = shengci.products(samples / "arrivals.csv", baseline=samples / "catalogue.csv")
    assert sorted((row.brand, row.new, row.now) for row in rows) == sorted(
        [("沐果仕", "brand", 1), ("诺维岚", "product", 2), ("澜拓", "product", 2), ("岚朵薇", "kind", 1)]
    )


def test_headlines_need_no_flag():
    old = ["今天全国大部降温", "小米回应汽车交付", "这届年轻人不爱换工作了", "春运抢票攻略"]
    new = ["小米19Pro正式发布", "台风海燕登陆", "小米19Pro售价4999元起", "航班MU5101备降", "周末去哪儿"]
    rows = shengci.products([(text, "2026-03-01") for text in old] + [(text, "2026-03-20") for text in new])
    assert [(row.name, row.new, row.now) for row in rows] == [("小米 19Pro", "product", 2)]


def test_a_launch_is_found_anywhere_in_a_long_post():
    chat = "今天起得很早，出门的时候还在下雨，路上堵了好一会儿，到了才发现忘了带伞。" * 2
    new = [f"{chat}小米19Pro正式发布！{chat}", f"{chat}\n小米19Pro售价4999元起", chat, chat]
    rows = shengci.products([(chat, "2026-03-01")] + [(text, "2026-03-20") for text in new], models=["general"])
    assert [(row.name, row.now) for row in rows] == [("小米 19Pro", 2)]


def test_the_command_reads_stated_fields_against_a_baseline(tmp_path):
    (tmp_path / "old.csv").write_text("商品名称,品牌\n" + "".join(f"{title},\n" for title in OLD))
    (tmp_path / "new.csv").write_text("商品名称,品牌,类目\n=1+1 秋季新款单鞋,Josiny/卓诗尼,女鞋\n")
    printed = command("products", tmp_path / "new.csv", "--baseline", tmp_path / "old.csv", "--format", "csv")
    [row] = csv.DictReader(io.StringIO(printed.stdout.lstrip("\ufeff")))
    assert (row["brand"], row["category"], row["new"], row["example"]) == (
        "卓诗尼",
        "女鞋",
        "brand",
        "'=1+1 秋季新款单鞋",
    )


def test_odd_texts_and_fields_are_read():
    odd = [
        "",
        " ",
        "：",
        "正品",
        "【",
        "3.0",
        "\x00\r小米\x0b17\x85手机",
        "Pro " * 3000,
        "小米17 " * 3000,
        "a." * 20_000,
    ]
    rows = [{"text": text, "ts": "2026-03-20", "brand": "岚\t朵\n薇", "category": "美妆\t>\n面膜"} for text in odd]
    found = shengci.products([*rows, *({"text": text, "ts": day} for text, day in listings())], brand="岚朵薇")
    assert ("面膜", "美妆 > 面膜") in [(row.kind, row.category) for row in found]
    assert max(len(text or "") for row in found for text in (row.name, row.example, row.key)) <= 300
