"""Identity and news, whatever a tagger makes of a text. Entities are marked by hand, as in [b小米][m17][k手机]."""

import random
import re
from datetime import UTC, date, datetime
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shengci.miner.products import traces
from shengci.miner.products.knowledge import Knowledge
from shengci.miner.products.picking import NameRole
from shengci.miner.products.register import Register
from shengci.miner.products.report import product_report
from shengci.miner.products.rows import ProductQuestion
from shengci.miner.products.rulings import Rulings
from shengci.miner.products.sightings import Sightings
from shengci.miner.rows import Row
from shengci.product_reading import sightings_of

ROLES = {"b": NameRole.BRAND, "m": NameRole.MODEL, "k": NameRole.KIND, "o": NameRole.NONE, "f": NameRole.FITTED}
MARK = re.compile(r"\[([bmkof])([^]]+)]")
PAST, NOW = 1, 20


def lot(*listed):
    """Each is a day of March 2026, a marked text, and perhaps more fields of its row."""
    rows, entities = [], []
    for number, (day, marked, *fields) in enumerate(listed):
        for count, mark in enumerate(MARK.finditer(marked)):
            start = mark.start() - 3 * count
            entities.append((number, start, start + len(mark[2]), ROLES[mark[1]]))
        ts = day and datetime(2026, 3, day, 12, tzinfo=UTC).timestamp()
        rows.append(Row(ts, MARK.sub(r"\2", marked), from_file=True, **dict(*fields)))
    return sightings_of(rows, [row.text for row in rows], np.array(entities, np.int64).reshape(-1, 4), UTC)


def shop(*old):
    return lot(*((PAST, text) for text in ("[b鲁花] [k花生油] 5L", "[b伊利] [k纯牛奶] 整箱", *old)))


def now(*texts):
    return lot(*((NOW, text) for text in texts))


def report(*lots, knowledge=None, **asked):
    register = Register()
    for each in lots:
        register.add(each)
    return product_report(register, ProductQuestion(**asked), knowledge or Knowledge(), UTC)


def news(*lots, **asked):
    found = report(*lots, **asked)
    assert not found.notice
    return {row.name: row.new for row in found.products}


def everything(sightings):
    return np.ones(len(sightings), np.bool_)


@pytest.mark.parametrize("keeps_texts", [True, False])
def test_a_case_that_is_listed_first_does_not_hide_its_phone(keeps_texts):
    past = shop("[b华为] [mP60] [k手机]", "[b岚朵] 适用[f华为][fMate 90 Pro][k手机壳]", "[b华为] [fPura 99] [k保护膜]")
    past = past if keeps_texts else past.without_texts(everything(past))
    launches = now("[b华为] [mMate 90 Pro] [k手机]", "[b华为] [mPura 99] [k手机]", "[b岚朵] [k手机壳]")
    assert news(past, launches) == {"华为 Mate 90 Pro": "product", "华为 Pura 99": "product"}


def test_spellings_of_a_product_are_one_and_its_variant_is_another():
    spellings = "[b小米][m17 Pro Max] [k手机]", "[bXiaomi] [m17ProMax][k手机]", "[b小米][m17]promax [k手机]"
    rows = report(shop("[b小米] [m15] [k手机]"), now(*spellings, "[b小米][m17] [k手机]")).products
    assert sorted((row.brand, row.new, row.now, len(row.spellings)) for row in rows) == [
        ("小米", "product", 1, 1),
        ("小米", "product", 3, 3),
    ]


@pytest.mark.parametrize(
    "texts",
    [
        ["[bApple] [b苹果] [miPhone 17] [k手机]", "[miPhone] [m17] [k手机]", "[b苹果][miphone17][k手机]"],
        ["[b苹果] [miPhone 17] [k手机]", "[biPhone] [m17] [k手机]", "[b苹果] [biPhone] [m17][k手机]"],
        ["[bMidea美的] [m鲜呼吸] [mMB-RE529] [k电饭煲]", "[b美的] [k电饭煲] [mMBRE529]", "[bMidea] [mmb re529][k饭煲]"],
        ["[b小米] [bRedmi] [mK90] [k手机]", "[b小米] [mREDMI K90][k手机]", "[bRedmi] [mK90系列] [k手机]"],
    ],
)
def test_how_a_name_was_split_has_no_effect(texts):
    past = shop("[b小米] [bXiaomi] [m15] [k手机]", "[b小米] [bXiaomi] [k电饭煲]", "[b小米] [bXiaomi] [k台灯]")
    assert [row.now for row in report(past, now(*texts)).products] == [3]


def test_of_equally_common_spellings_the_tidiest_is_shown():
    assert list(news(shop(), now("[b鲁花] [mx30pro] [k花生油]", "[b鲁花] [mX30 Pro]"))) == ["鲁花 X30 Pro"]


def test_a_seller_beside_a_brand_is_not_that_brand():
    past = shop(*(f"[bvivo] [mX{number}0] [k手机]" for number in range(5, 10)))
    assert news(past, now("[b欣岚斯] [bvivo] [k手机壳]", "[bvivo] [mX300] [k手机]"))["vivo X300"] == "product"


def test_news_is_of_the_brand_the_kind_or_the_product():
    fresh = now("[b岚朵薇] [k纯牛奶]", "[b伊利] [k奶皮子]", "[b鲁花] [k纯牛奶]", "[b鲁花] [k花生油] 4L")
    assert news(shop(), fresh) == {"岚朵薇 纯牛奶": "brand", "伊利 奶皮子": "kind", "鲁花 纯牛奶": "product"}
    assert list(news(shop(), fresh, types=("kind",))) == ["伊利 奶皮子"]


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ("[b岚朵] 15 [o典藏版]", "岚朵 15 典藏版"),
        ("[b岚朵]云游 50", "岚朵 云游 50"),
        ("[b岚朵][k手环] 9 [oNFC版]", "岚朵 手环 9 NFC版"),
        ("[b岚朵] [mSlate] (第 [m5 代])", "岚朵 Slate (第 5 代)"),
        ("[b岚朵] [mV7 Pro] [o5G] ", "岚朵 V7 Pro 5G"),
        ("[b岚朵] [mV7] [o256GB]", "岚朵 V7"),
        ("[b岚朵] [mV7] 到手就能用", "岚朵 V7"),
        ("[b岚朵] [mV7] [o5G] [k纯牛奶]", "岚朵 V7"),
        ("[b岚朵] [k纯牛奶] 250ml", "岚朵 纯牛奶"),
        ("[b岚朵] [o黑色] XL", "岚朵"),
    ],
)
def test_a_title_that_is_only_a_name_is_taken_whole(title, name):
    assert list(news(shop(), now(title))) == [name]


def test_a_brand_that_looks_like_a_code_is_no_model():
    titles = "[mK2] 收腰[k连衣裙] [mKD20931]", "[mK2] 宽松[k连衣裙] [mKD20932]"
    stated = lot(*((NOW, title.removesuffix("]") + "] 新款", {"brand": "K2"}) for title in titles))
    assert set(news(shop(), now(*titles))) == set(news(shop(), stated)) == {"K2 KD20931", "K2 KD20932"}


def test_a_line_that_was_tagged_as_a_brand_stays_in_the_name():
    past = shop("[b岚朵] [bLando] [k纯牛奶]")
    fresh = now("[b云栖] [bTrailer] [m265] [k纯牛奶]", "[b岚朵] [bLando] [m400] [k纯牛奶]")
    assert set(news(past, fresh)) == {"云栖 Trailer 265", "岚朵 400"}


def test_a_filler_in_a_title_is_no_new_brand():
    assert not news(shop(), now("[b其他] [k纯牛奶]", "[b无品牌] [k纯牛奶]", "[bOEM] [k花生油]"))


@pytest.mark.parametrize(
    ("doubtful", "sure"),
    [
        ("[b鲁花] [mFX990 m2] [k纯牛奶]", "[b鲁花] [mFX870] [k纯牛奶]"),
        ("[b鲁花] [m金装醇香系列] [k纯牛奶]", "[b鲁花] [m云熊系列] [k纯牛奶]"),
        ("[b鲁花] [mT16] Max2 [k纯牛奶]", "[b鲁花] [mT18] [k纯牛奶]"),
        ("[b伊利] [mNova 300] [k纯牛奶]", "[b伊利] [mNova 500] [k纯牛奶]"),
        ("[b鲁花岚栖] [k纯牛奶]", "[b沐果岚栖] [k纯牛奶]"),
        ("[bCorporal] [bLadder] [k纯牛奶]", "[bCorporal] [k花生油]"),
    ],
)
def test_what_may_be_cut_short_or_an_old_name_respelt_ranks_lower(doubtful, sure):
    past = shop("[b鲁花] [mFX990] [k纯牛奶]", "[b鲁花] [m醇香系列] [k纯牛奶]", "[b云栖] [mNova 300] [k花生油]")
    # With two listings, it would otherwise lead.
    rows = report(past, now(doubtful, f"{doubtful} 整箱", sure)).products
    assert [row.now for row in rows] == [1, 2]


def test_a_new_kind_leads_only_once_and_not_if_it_is_a_sort_of_an_old_one():
    past = shop(*(f"[b云栖] [k电话卡] {number}元" for number in range(3)))
    fresh = (
        "[b云栖] [k暖春卡]",
        "[b鲁花] [k冬枣]",
        "[b伊利] [k冬枣]",
        *(f"[b新{n}牌] [k纯牛奶]" for n in "甲乙丙丁戊己庚辛壬癸" for n in (n, n * 2)),
    )
    kinds = [row.kind for row in report(past, now(*fresh)).products]
    assert (kinds[:-2].count("冬枣"), set(kinds[-2:])) == (1, {"冬枣", "暖春卡"})


def test_in_posts_a_model_has_one_row_whoever_speaks_of_it_and_however_it_is_cut():
    past = lot(*((PAST, text) for text in ["今天下雨", "周末去哪", *(f"[b岚朵][mSlate {n}]很好用" for n in range(4))]))
    posts = "[b岚朵][bSlate] [mN3]发布了", "[b岚朵][mSlateN3]评测", "[b李雷怒赞][mSlate N3]的屏幕"
    assert [(row.brand, row.now) for row in report(past, now(*posts)).products] == [("岚朵", 3)]


def test_a_bare_number_in_an_old_post_makes_no_product_old():
    past = lot(*((PAST, text) for text in ["今天下雨", "周末去哪", "我的人生[m3.0]"]))
    assert news(past, now("[b岚朵][m3.0]发布了", "[b岚朵][m3.0]的售价")) == {"岚朵 3.0": "brand"}


def test_a_title_with_no_brand_is_never_a_bare_code():
    assert list(news(shop(), now("[mCP13] [k充电宝]", "便携[k充电宝][mPB200]", "[mKindle 12] [k阅读器]"))) == [
        "Kindle 12"
    ]


@pytest.mark.parametrize("keeps_text", [True, False])
def test_what_a_tagger_missed_before_is_not_new(keeps_text):
    past = shop(
        "格兰仕微波炉家用", "[b伊利] 臻浓[k牛奶] 奶酪棒", "[b绿联] [k耳机] 黑色HiTune S3", "[b小米][m17] Pro[k手机]"
    )
    if not keeps_text:
        past = Sightings.unpack(past.without_texts(everything(past)).compacted(date(2026, 3, 9).toordinal()).pack())
        assert not any(past.texts)
    fresh = "[b伊利] [m臻浓] [k牛奶]", "[b伊利] [k奶酪棒]", "[b绿联] [mHiTune S3] [k耳机]", "[b小米][m17] [k手机]"
    assert news(past, now(*fresh, "[b格兰仕] [k纯牛奶]", "[b鲁花] [k微波炉]")) == {
        "小米 17": "product",
        "格兰仕 纯牛奶": "product",
        "鲁花 微波炉": "product",
    }


@pytest.mark.parametrize(
    ("before", "model"),
    [
        ("山岚3.0冲锋衣", "山岚3.0"),
        ("山岚3冲锋衣", "山岚3.0"),
        ("65Q7 Pro 电视", "65Q7-PRO"),
        ("JQ31-16FU1", "K7系列 JQ31-16FU1"),
    ],
)
def test_a_model_that_was_written_a_little_otherwise_is_not_new(before, model):
    assert news(shop(f"[b伊利] {before}"), now(f"[b伊利] [m{model}] [k纯牛奶]", "[b伊利] [m山岚3.5] [k纯牛奶]")) == {
        "伊利 山岚3.5": "product"
    }


def test_stated_fields_outrank_the_tagger():
    stated = {"brand": "Josiny/卓诗尼", "category": "女鞋 > 单鞋"}
    fresh = lot((NOW, "[b秋季]新款[k纯牛奶]", stated), (NOW, "[bJOSINY] [k纯牛奶]"))
    [row] = report(shop(), fresh, category="单鞋", brand="josiny").products
    assert (row.name, row.brand, row.category, row.new, row.now) == (
        "卓诗尼 纯牛奶",
        "卓诗尼",
        "女鞋 > 单鞋",
        "brand",
        2,
    )


def test_an_item_counts_once_and_a_deleted_one_not_at_all():
    edits = [
        (NOW - 2 + each, f"[b鲁花] [m金选{each // 2}号] [k花生油]", {"item": "a", "version": each}) for each in range(4)
    ]
    gone = (NOW, "[b岚朵薇] [k面膜]", {"item": "b"}), (NOW, "", {"item": "b", "version": 1, "is_deleted": True})
    for order in (1, -1):
        rows = report(shop(), lot(*[*edits, *gone][::order])).products
        assert [(row.name, row.now) for row in rows] == [("鲁花 金选1号", 1)]


def test_a_product_that_only_rises_is_not_new():
    steady = [(day, f"[b伊利] [k纯牛奶] {day}盒装{each}") for day in range(1, 21) for each in range(3)]
    [row] = report(shop(), lot(*steady), now(*(f"[b鲁花] [k花生油] {size}L" for size in range(8)))).products
    assert (row.name, row.new, row.now, row.before, row.first_seen) == (
        "鲁花 花生油",
        None,
        8,
        0,
        "2026-03-01T12:00:00+00:00",
    )


def test_too_little_past_is_said_but_a_baseline_is_enough():
    fresh = now("[b岚朵薇] [k面膜]", "[b鲁花] [k花生油]")
    assert report(lot((NOW - 8, "[b鲁花] [k花生油]")), fresh).code == "short_past"
    assert report(lot((None, "[b鲁花] [k花生油]"))).code == report().code == "undated"
    catalogue = lot((None, "[b鲁花] [k花生油]", {"is_baseline": True}))
    assert (report(catalogue).code, report(catalogue, lot((None, "[k面膜]"))).code) == ("no_text", "undated")
    assert report(shop(), fresh, end=date(2026, 4, 30)).code == "no_text"
    assert news(lot((NOW, "[b鲁花] [k花生油]", {"is_baseline": True})), fresh) == {"岚朵薇 面膜": "brand"}


def test_a_past_that_shows_few_of_the_brands_is_too_short():
    assert (
        report(shop(*["[k面膜]"] * 20), now(*(f"[bBrand{number}x] [k面膜]" for number in range(120)))).code
        == "short_past"
    )


def test_after_a_thin_past_a_household_name_ranks_low():
    old, fresh = ([f"[b{name}{number}x] [k纯牛奶]" for number in range(60)] for name in ("Old", "New"))
    rows = report(shop(*old), now(*old, *fresh, "[b松下] [k纯牛奶] 1L", "[b松下] [k纯牛奶] 2L")).products
    assert [row.brand for row in rows if row.new].index("松下") == 60


def test_what_is_learned_later_reaches_earlier_sightings():
    lots = shop("[bPhilips] [mS5000] [k剃须刀]"), now("[b飞利浦] [mS5000] [k剃须刀]", "[b岚朵薇] [k纯牛奶]")
    assert news(*lots) == {"飞利浦 S5000": "brand", "岚朵薇 纯牛奶": "brand"}
    assert list(news(*lots, knowledge=Knowledge(aliases=[("Philips", "飞利浦")]))) == ["岚朵薇 纯牛奶"]
    assert news(*lots, knowledge=Knowledge(known={"岚朵薇"}.intersection))["岚朵薇 纯牛奶"] == "product"
    assert list(news(*lots, knowledge=Knowledge(rejected={"岚朵薇"}.intersection))) == ["飞利浦 S5000"]


def test_decisions_hold_after_an_alias_is_learned():
    lots = (
        shop(),
        now("[bPhilips] [mS7] [k剃须刀]", "[b飞利浦] [mS7] [k剃须刀]", "[b鲁花] [k菜油]", "[b鲁花] [k菜籽油]"),
    )
    keys = {row.name: row.key for row in report(*lots).products}
    rulings = Rulings([keys["Philips S7"]], [(keys["鲁花 菜油"], keys["鲁花 菜籽油"])])
    [row] = report(*lots, knowledge=Knowledge(aliases=[("Philips", "飞利浦")], rulings=rulings)).products
    assert (row.name, row.key, row.now, len(row.spellings)) == ("鲁花 菜籽油", keys["鲁花 菜籽油"], 2, 2)


def test_posts_name_several_products_and_only_by_their_models():
    past = lot(*((PAST, text) for text in ["今天下雨", "[b小米]回应", "[b苹果]回应[miPhone 16]发热", "问界M9交付"]))
    posts = (
        "[b小米][m17]对比[miPhone17]价格",
        "[b周深][mMoon]舞台",
        "[b小米]的[k电饭煲]好用",
        "航班[mMU5735]",
        "[b问界][mM9]降价",
        "周末 去哪",
    )
    assert news(past, now(*posts)) == {"小米 17": "product", "苹果 iPhone17": "product"}


def test_posts_stay_posts_beside_a_larger_catalogue():
    stated = {"is_baseline": True, "brand": "岚朵薇"}
    catalogue = lot(*((None, f"[b岚朵薇] [mL{number}] [k风筒]", stated) for number in range(60)))
    posts = (
        "[b岚朵薇][mL1]降价",
        "[b岚朵薇][mL2]评测",
        "[b岚朵薇][mL80]发布",
        "[b岚朵薇][mL90]来袭",
        "[b周深][mMoon]舞台",
    )
    chat = "[b小米]的[k电饭煲]好用", "今天下雨", "周末去哪"
    assert news(catalogue, now(*posts, *chat)) == {"岚朵薇 L80": "product", "岚朵薇 L90": "product"}
    assert news(catalogue, now("[b沐果仕]云酪冻")) == {"沐果仕": "brand"}


def test_a_known_name_may_have_the_brand_that_a_report_shows():
    lots = shop("[bBOSCH] [b博世] [k角磨机]"), now("[bBOSCH] [mGSB185] [k角磨机]", "[bBOSCH] [k纯牛奶]")
    assert set(news(*lots)) == {"博世 GSB185", "博世 纯牛奶"}
    assert not news(*lots, knowledge=Knowledge(known={"博世 gsb185", "博世纯牛奶"}.intersection))


def test_filters_take_names_as_a_person_has_them():
    lots = shop("[bBOSCH] [b博世] [k角磨机]"), now("[b博世] [mGSB 185LI] [k角磨机]", "[b鲁花] [k纯牛奶]")
    for asked in (
        {"brand": "BOSCH/博世"},
        {"brand": "博世（BOSCH）"},
        {"search": "gsb-185-li"},
        {"containing": "185-LI"},
    ):
        assert list(news(*lots, **asked)) == ["博世 GSB 185LI"]


def test_filters_and_search():
    lots = (
        shop("[b小米] [bXiaomi] [m15 Pro] [k手机]", "[b小米] [m15] [k手机]"),
        now("[b小米] [m17] [k折叠手机] 国补", "[b鲁花] [k手机壳]"),
    )
    for asked in {"kind": "手机"}, {"brand": "XIAOMI"}, {"containing": "国补"}:
        assert list(news(*lots, **asked)) == ["小米 17"]
    found = report(*lots, search="xiaomi15").products
    assert [(row.name, row.new) for row in found] == [("小米 15", None), ("小米 15 Pro", None)]
    assert report(*lots, search=found[1].key).products == found[1:]


def test_each_type_is_near_the_top_of_a_long_report():
    old = [f"[bOld{number}x] [k纯牛奶]" for number in range(200)]
    fresh = [f"[bNew{number}x] [k纯牛奶]" for number in range(100)] + [text.replace("纯牛奶", "花生油") for text in old]
    found = report(shop(*old), now(*fresh, "[b伊利] [k云酪冻]"), limit=10)
    assert {row.new for row in found.products} == {"brand", "product", "kind"}
    assert (found.total, found.counts) == (301, {"brand": 100, "product": 200, "kind": 1, "rising": 0})


@pytest.mark.parametrize("seed", range(4))
def test_lots_and_their_order_have_no_effect(seed):
    rng = random.Random(seed)
    pieces = [
        "[b小米]",
        "[bXiaomi] ",
        "[b岚朵薇] ",
        "[m17]",
        "[miPhone 9]",
        "[m云 系列]",
        " Pro",
        "[k手机]",
        "[k面膜]",
        "：",
        "\t",
        "𠀀",
        "+",
    ]
    listed = [(rng.randint(1, 20), "".join(rng.choices(pieces, k=rng.randint(0, 9)))) for _ in range(150)]
    whole = report(lot(*listed), limit=None)
    assert whole.products
    lots = [lot(*listed[start : start + 7]) for start in range(0, len(listed), 7)]
    assert report(*lots, limit=None) == report(Sightings.merged(lots), limit=None) == whole
    bare = Sightings.merged([each.without_texts(everything(each)) for each in lots]).compacted(0)
    counts = [
        {(row.now, row.before, row.new, row.first_seen) for row in each.products} for each in (report(bare), whole)
    ]
    assert counts[0] == counts[1]


@given(st.lists(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 9)))))
def test_gathered_traces_are_the_first_of_all_the_lots(lots):
    arrays = [traces.earliest(np.array([each << 20 | day for each, day in lot], np.uint64)) for lot in lots]
    gatherer = traces.TraceGatherer()
    with mock.patch.object(traces, "_MOST_TRACES", 5):
        for array in arrays:
            gatherer.add(array.tobytes())
        assert gatherer.packed() == traces.earliest(np.concatenate([np.zeros(0, np.uint64), *arrays]))[:5].tobytes()


def test_a_text_that_is_sent_again_and_again_counts_once_in_its_period():
    again = now(*["[b九阳] [k豆浆机]"] * 100, "[b松下] [k电吹风]")
    found = report(shop(), again)
    assert (found.texts, found.notice) == (2, None)
    assert report(shop(), again.without_texts(everything(again)).compacted(0)).texts == 2
