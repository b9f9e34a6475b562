"""What rewritten queries find in a real OpenSearch, and in what order. `test_engine.py` runs these on its engine."""

import gzip
import json
import random
import re
from pathlib import Path

import pytest

from shengci import QueryRewriter, ShengciError
from shengci.lexicon.synonyms import OneWay
from shengci.services.search.index_mode import index_mode
from shengci.services.search.mapping import index_body
from shengci.services.search.rewriter import MAX_QUERY_CHARACTERS
from shengci.services.settings import load_settings
from tests.manual import DOCS
from tests.support import shengci

RELEASED_MAPPING = Path(__file__).parents[2] / "releases/0.2.0/search-mapping.json.gz"

# Each query, and a title that it must find first.
IN_ANY_MAPPING = {
    "microusb转接头": "星澜Micro-USB转接头",
    "mini-dp转换器": "星澜MiniDP转换器",
    "oneil冲浪裤": "O'Neil冲浪裤",
    "星澜 t7 air plus": "星澜T7AirPlus保护套",
    "星澜t8ultramax": "星澜 T8 Ultra Max 钢化膜",
    "地垫50x80": "云栖地垫50*80cm",
    "相框20×30": "云栖相框20x30",
    "七号电池": "星澜7号电池",
    "床品4件套": "云栖床品四件套",
    "750毫升料酒": "云栖料酒750ml",
    "2.5公斤大米": "云栖大米5斤",
    "128gb内存卡": "星澜内存卡128G",
    "我想买蓝色的雨衣": "云栖蓝色雨衣",
    "Séraphé香水": "Séraphé淡香水",
    "サクラソープ": "日本 サクラソープ 香皂",
    "発酵黒酢": "日本 発酵黒酢",
}
IN_A_NEW_MAPPING = {
    "seraphe香水": "Séraphé淡香水",
    "Océlia唇膏": "OCELIA润唇膏",
    "サクラ": "日本 サクラソープ 香皂",
    "yuzu沐浴露": "YUZUゆず沐浴露",
    "하늘": "韩国 하늘비누 洁面皂",
    "发酵黑酢": "日本 発酵黒酢",
    "附着力底漆": "附著力強 底漆",
    "云栖的森林": "云栖の森林 香薰",
}
# Each query, its best title, and a shorter one that only looks the same.
AS_TYPED = [
    ("8米水管", "云栖加厚浇花水管 绿色 8米", "云栖1.8米水管"),
    ("5L电饭煲", "云栖智能电饭煲 家用 5L", "云栖2.5L电饭煲"),
    ("F#入门", "函数式 F# 语言从入门到实战", "F入门"),
    ("星澜R3 Max+", "星澜R3 Max+ 双频千兆路由器", "星澜R3 Max"),
    ("星澜R5 Max", "星澜R5 Max 双频千兆路由器", "星澜R5 Max+"),
    ("土豆", "云栖农家自种 新鲜黄心土豆 整箱", "马铃薯"),
]
CLOTHES = [
    "岚朵薇 红色 纯棉 连衣裙",
    "岚朵薇 蓝色 雪纺 连衣裙",
    "珂缇娅 黑色 真丝 连衣裙",
    "岚朵薇 黑色 真丝 围巾",
    "珂缇娅 加厚 防水 黑色 手套",
    "云栖 便携充电宝",
]
TELEVISIONS = [
    "电视挂架 通用电视壁挂支架",
    "电视遥控器 万能电视遥控器",
    "高清线 电脑连接电视 数据线",
    "回音壁音响 电视音箱 家用音响",
    "星澜 55英寸 4K超高清 全面屏 智能语音 液晶平板电视 黑色",
]
TITLES = list(
    dict.fromkeys(
        [
            *IN_ANY_MAPPING.values(),
            *IN_A_NEW_MAPPING.values(),
            *(title for _, *titles in AS_TYPED for title in titles),
            *CLOTHES,
            *TELEVISIONS,
            *(f"云栖 土豆 {number}号" for number in range(20, 26)),
        ]
    )
)
ALIASES = [("土豆", "马铃薯"), OneWay("披肩", "围巾")]
# Neither has the tokens of `search mapping`: one keeps T7AirPlus whole, and the other has only pairs of characters.
OWN_ANALYZERS = ["standard", "cjk"]


class Searches:
    @pytest.fixture(scope="class")
    @classmethod
    def search(cls, engine):
        engine.create("shop_new", index_body("title"), TITLES)
        engine.create("shop_released", json.loads(gzip.decompress(RELEASED_MAPPING.read_bytes())), TITLES)
        for name in OWN_ANALYZERS:
            engine.create(
                f"shop_{name}", {"mappings": {"properties": {"title": {"type": "text", "analyzer": name}}}}, TITLES
            )
        rewriters = {}

        def search(query, index="new", catalogue=TITLES, **options):
            if (key := tuple(catalogue)) not in rewriters:
                rewriters[key] = QueryRewriter(aliases=ALIASES, catalogue=catalogue)
            [rewritten] = rewriters[key].rewrite([query], **options)
            return [TITLES[hit] for hit in engine.hits(f"shop_{index}", [rewritten.dsl])[0]], rewritten

        return search

    @pytest.mark.parametrize("catalogue", [TITLES, TITLES[1::2], []], ids=["all", "half", "none"])
    def test_what_means_the_same_is_found_however_much_the_channel_has_read(self, search, catalogue):
        for query, title in (IN_ANY_MAPPING | IN_A_NEW_MAPPING).items():
            hits, rewritten = search(query, catalogue=catalogue)
            assert hits[:1] == [title], query
            if catalogue is TITLES:
                assert (hits, rewritten.corrected) == ([title], None), query
        for query, best, other in AS_TYPED:
            hits, _ = search(query, catalogue=catalogue)
            assert hits.index(best) < hits.index(other), query

    def test_an_index_made_by_the_last_release_goes_on_working(self, search):
        for query, title in IN_ANY_MAPPING.items():
            assert search(query, "released")[0] == [title], query
        for title in TITLES:
            for operator in "auto", "and", "or":
                assert title in search(title, "released", operator=operator)[0], title
        assert search("黑色羊毛连衣裙", "released")[0] == search("黑色羊毛连衣裙")[0] != []

    def test_a_query_is_relaxed_only_as_far_as_needed(self, search):
        hits, rewritten = search("岚朵薇红色连衣裙")
        assert (hits, rewritten.dropped) == (CLOTHES[:1], [])
        hits, rewritten = search("岚朵薇红色羊绒连衣裙")
        assert (hits, rewritten.dropped) == (CLOTHES[:1], ["羊绒"])
        assert search("岚朵薇红色羊绒连衣裙", operator="and")[0] == []
        assert search("挖掘机")[0] == []

    def test_the_product_word_and_the_brand_are_dropped_last(self, search):
        hits, rewritten = search("加厚防水黑色连衣裙")
        assert (hits[0], rewritten.dropped) == (CLOTHES[2], ["加厚", "防水"])
        assert all("连衣裙" in title for title in hits)
        hits, rewritten = search("岚朵薇真丝连衣裙")
        assert (set(hits), rewritten.dropped) == (set(CLOTHES[:2]), ["真丝"])

    def test_a_slip_is_corrected_and_what_was_typed_still_matches(self, search):
        hits, rewritten = search("便携冲电宝")
        assert (hits, rewritten.corrected, rewritten.dropped) == (CLOTHES[5:], "便携充电宝", [])
        assert "".join(rewritten.words) == "便携冲电宝"
        assert search("便携冲电宝", operator="and")[1].corrected is None
        assert search("便携冲电宝", catalogue=[])[1].corrected is None
        hits, rewritten = search("便携充电宝", catalogue=[f"便携冲电宝 {number}" for number in range(30)])
        assert (hits, rewritten.corrected) == (CLOTHES[5:], "便携冲电宝")

    def test_a_correction_costs_no_title_that_has_what_was_typed_in_another_order(self, engine):
        titles = [*(f"便携充电宝 {number}" for number in range(30)), "宝宝电动冲牙器 便携", "便携电热水壶"]
        engine.create("reordered", index_body("title"), titles)
        [rewritten] = QueryRewriter(catalogue=titles).rewrite(["便携冲电宝"])
        [hits] = engine.hits("reordered", [rewritten.dsl])
        assert (rewritten.corrected, sorted(hits)) == ("便携充电宝", list(range(31)))

    def test_a_slip_that_is_too_doubtful_to_correct_still_ranks(self, engine):
        titles = ["岚迅折叠支杆", "岚迅折叠支架 桌面", *(f"云栖 {word}" for word in ("支驾", "驾照套", "代驾马甲"))]
        engine.create("guessed", index_body("title"), titles)
        [rewritten] = QueryRewriter(catalogue=titles).rewrite(["折叠支驾"])
        assert (rewritten.corrected, engine.hits("guessed", [rewritten.dsl])[0][0]) == (None, 1)

    def test_an_index_of_words_finds_a_character_that_it_has_only_inside_a_word(self, engine):
        titles = ["雪纺 女士 衬衫", "雪纺 女款 衬衫", "雪纺 男士 衬衫", "T7AirPlus 保护套"]
        engine.create(
            "words", {"mappings": {"properties": {"title": {"type": "text", "analyzer": "whitespace"}}}}, titles
        )
        queries = QueryRewriter(catalogue=titles).rewrite(["衬衫女", "真丝衬衫男", "airplus保护套"], mode="existing")
        assert [sorted(hits) for hits in engine.hits("words", [each.dsl for each in queries])] == [[0, 1], [2], [3]]

    def test_an_alias_comes_after_every_title_with_the_word_and_may_go_one_way(self, search):
        assert search("土豆")[0][7:] == ["马铃薯"]
        assert search("真丝披肩")[0] == [CLOTHES[3]]
        assert search("真丝围巾")[1].aliases == {}

    @pytest.mark.parametrize(("index", "mode"), [("new", "shengci"), ("released", "shengci"), ("cjk", "existing")])
    def test_the_goods_come_before_what_fits_them(self, search, index, mode):
        hits, _ = search("电视", index, mode=mode)
        assert (hits[0], set(hits)) == (TELEVISIONS[-1], set(TELEVISIONS))
        assert search("电视挂架", index, mode=mode)[0] == TELEVISIONS[:1]

    @pytest.mark.parametrize("index", OWN_ANALYZERS)
    def test_an_existing_index_gets_corrections_relaxing_and_aliases(self, search, index):
        expected = {
            "便携冲电宝": CLOTHES[5],
            "岚朵薇红色羊绒连衣裙": CLOTHES[0],
            "真丝披肩": CLOTHES[3],
            **{query: IN_ANY_MAPPING[query] for query in ("我想买蓝色的雨衣", "750毫升料酒", "microusb转接头")},
        }
        for query, title in expected.items():
            assert search(query, index, mode="existing")[0] == [title], query
        for title in TITLES:
            for operator in "auto", "and", "or":
                assert title in search(title, index, mode="existing", operator=operator)[0], title

    @pytest.mark.parametrize("mode", ["shengci", "existing"])
    def test_words_may_be_in_several_fields_and_a_boost_ranks(self, engine, mode):
        index, others = f"fields_{mode}", [f"other{number}" for number in range(6)]
        engine.create(index, index_body("title", "brand", *others) if mode == "shengci" else {})
        documents = [{"title": "岚朵薇 面膜", "brand": "云栖"}, {"title": "云栖 面膜", "brand": "岚朵薇"}]
        for number, document in enumerate(documents):
            engine.http.put(f"/{index}/_doc/{number}?refresh=true", json=document | dict.fromkeys(others, "无"))
        rewriter = QueryRewriter(catalogue=["岚朵薇 面膜"])

        def hits(query, *fields, operator="auto"):
            [rewritten] = rewriter.rewrite([query], fields=fields, mode=mode, operator=operator)
            return engine.hits(index, [rewritten.dsl])[0]

        assert hits("岚朵薇面膜", "title") == [0]
        assert hits("岚朵薇面膜", "title", "brand", operator="and") != [0]
        assert (hits("岚朵薇", "title^5", "brand"), hits("岚朵薇", "title", "brand^5")) == ([0, 1], [1, 0])
        rare = "".join(map(chr, random.Random(0).sample(range(0x4E00, 0x9000), MAX_QUERY_CHARACTERS)))
        for longest in rare, "5kg ab-cdef " * 16:
            for operator in "auto", "and", "or":
                assert len(hits(longest, "title", "brand", *others, operator=operator)) <= 2

    @pytest.mark.parametrize("index", ["new", "released", *OWN_ANALYZERS])
    def test_the_manuals_query_to_fall_back_on_suits_every_index(self, search, engine, index):
        manual = (DOCS / "search.md").read_text("utf-8")
        [written] = re.findall(r"### When shengci is away.*?```json(.*?)```", manual, re.DOTALL)
        typed = json.loads(written)["bool"]["must"]["match"]["title"]["query"]
        queries = [json.loads(written.replace(typed, query)) for query in ("雪纺 连衣裙", "羊绒 连衣裙", "挖掘机")]
        whole, partial, none = ([TITLES[hit] for hit in hits] for hits in engine.hits(f"shop_{index}", queries))
        assert (whole[0], set(partial), none) == (CLOTHES[1], set(CLOTHES[:3]), [])

    def test_check_tells_which_mode_an_index_needs(self, search, engine, redis_url):
        def needed(index, **flags):
            return index_mode(load_settings(search_url=engine.url, search_index=index, **flags))

        modes = [needed(index).mode for index in ("shop_new", "shop_released", "shop_cjk", "shop_new,shop_cjk")]
        assert modes == ["shengci", "shengci", "existing", "existing"]
        assert ["A new index" in needed(index).advice for index in ("shop_new", "shop_released")] == [False, True]
        with pytest.raises(ShengciError, match="set search_field to one of title"):
            needed("shop_cjk", search_field="name")
        env = {"SHENGCI_REDIS": redis_url, "SHENGCI_SEARCH_URL": engine.url, "SHENGCI_SEARCH_INDEX": "shop_cjk"}
        assert '"mode": "existing"' in shengci("search", "check", env=env).stdout
