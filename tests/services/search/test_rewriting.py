import pytest
from hypothesis import given
from hypothesis import strategies as st

from shengci import Entry, QueryRewriter, Recognizer, ShengciError
from shengci.lexicon.corrections import CorrectedText, Corrections
from shengci.lexicon.folding import code_points, fold
from shengci.lexicon.names import Names, Reading
from shengci.lexicon.snapshot import Snapshot
from shengci.services.search.compounds import Compounds
from shengci.services.search.mapping import token_places, tokens_of
from shengci.services.search.quantities import quantities_in
from shengci.services.search.reading import AliasTable, read_queries
from shengci.services.search.rewriter import MAX_QUERY_CHARACTERS

REWRITER = QueryRewriter(["岚朵薇", "手机壳"], aliases=[("岚朵薇", "aB")], catalogue=["岚朵薇手机壳", "手机 5米 aB"])


def test_words_and_entities_are_as_written():
    [query] = QueryRewriter([Entry("岚朵薇", type="brand", typed_by_person=True)]).rewrite(["嵐朵薇 15.6寸连衣裙"])
    assert query.words == ["嵐朵薇", "15.6", "寸", "连衣裙"]
    assert {(each.text, each.type) for each in query.entities} >= {("嵐朵薇", "brand"), ("连衣裙", "product")}
    assert QueryRewriter().rewrite(["Ⅲ号 10㎡"])[0].words == ["Ⅲ", "号", "10", "㎡"]


@given(
    st.lists(st.text("岚兰朵薇手机壳的五米aB1.+x| \n\u200b\u0301😀<>Ⅲ㎡モé", max_size=12), max_size=5),
    st.sampled_from(["auto", "and", "or"]),
    st.sampled_from(["shengci", "existing"]),
)
def test_a_query_is_rewritten_the_same_in_any_batch(queries, operator, mode):
    alone = [REWRITER.rewrite([query], operator=operator, mode=mode)[0] for query in queries]
    assert REWRITER.rewrite(queries, operator=operator, mode=mode) == alone


@pytest.mark.parametrize("source", ["term", "rejection", "name", "correction", "nothing"])
def test_a_query_is_tagged_again_only_if_the_lexicon_bears_on_it(source):
    query, lexicon = "云栖鹿真丝连衣裙", Snapshot(["手机壳"])
    if source in ("term", "rejection"):
        lexicon.update([Entry("云栖鹿", "active" if source == "term" else "rejected")])
    elif source == "name":
        lexicon.names = Names({"云栖鹿": Reading("brand", 0)})
    elif source == "correction":
        lexicon.corrections = Corrections([CorrectedText(query, types=("brand",))])
    finds_nothing = Recognizer.load()
    [read] = read_queries([query], Recognizer.load("commerce", lexicon=lexicon), finds_nothing, AliasTable())
    assert read.typed
    assert read.names == (read.typed if source == "nothing" else [])


@given(st.text("岚朵aB1２ .Ⅲ㎡①😀𠮷🄂é"))
def test_each_token_has_its_place(text):
    folded = fold(text)
    pieces = [folded[start:end] for start, end in dict.fromkeys(zip(*token_places(code_points(folded)), strict=True))]
    assert [token for piece in pieces for token in tokens_of(piece)] == tokens_of(folded)
    assert len(token_places(code_points(folded))[0]) == len(tokens_of(folded))


@given(
    st.lists(st.lists(st.tuples(st.text("琦芙缇", min_size=2, max_size=4), st.booleans()), max_size=150), max_size=3)
)
def test_compounds_follow_a_lexicon(updates):
    compounds, active = Compounds(), {}
    for changes in updates:
        compounds.update(Entry(term, "active" if kept else "rejected") for term, kept in changes)
        active |= dict(changes)
        longer = [term for term, kept in active.items() if kept and len(term) > 2]
        before, after = compounds.grams("琦芙")
        assert set(before) == {f"{term[-3]} 琦 芙" for term in longer if term.endswith("琦芙")}
        assert set(after) == {f"琦 芙 {term[2]}" for term in longer if term.startswith("琦芙")}


@pytest.mark.parametrize(
    ("text", "some_others"),
    [
        ("二百五十克", {"250g", "250克", "0.5斤"}),
        ("一百五十毫升", {"150ml", "0.15升"}),
        ("一千二瓦", {"1200w", "1.2kw"}),
        ("一百零八片", {"108片"}),
        ("半斤", {"250g"}),
        ("2件", {"两件", "二件"}),
        ("12寸", {"12英寸", "十二寸"}),
        ("1.50m", {"1.5米", "150cm"}),
        ("256g", {"256gb", "256克"}),
    ],
)
def test_a_quantity_has_other_forms(text, some_others):
    [quantity] = quantities_in(f"新款{text}装")
    assert (quantity.start, quantity.end) == (2, 2 + len(text))
    assert some_others <= set(quantity.others)


@pytest.mark.parametrize(
    ("query", "title", "dropped"),
    [
        ("一匹半 空调", "空调 1.5匹", []),
        ("1.5匹空调", "一匹半 空调", []),
        ("两斤半 大米", "大米 1.25kg", []),
        ("8公斤半自动洗衣机", "半自动洗衣机 8kg", []),
        ("一匹半 空调", "空调 1匹", ["一匹半"]),
    ],
)
def test_a_half_may_follow_the_unit(query, title, dropped):
    [rewritten] = QueryRewriter(catalogue=[title]).rewrite([query])
    assert "".join(rewritten.dropped) == "".join(dropped)


@pytest.fixture(scope="module")
def shop():
    """Its modifiers are much rarer than its brands and goods."""
    common = ["小米手机 全网通", "格力空调 变频", "海尔冰箱 双门", "纯棉毛巾", "不锈钢保温杯"]
    rare = ["老人代步车 手推 电机", "便宜 便携 冰袋 收纳箱", "奥克斯空调 1.5匹 静音", "奥克斯 3匹 柜机"]
    return QueryRewriter(catalogue=[f"{title} 款{number}" for title in common for number in range(100, 1000)] + rare)


@pytest.mark.parametrize(
    ("query", "dropped"),
    [
        ("老人手机", "老人"),
        ("便携冰箱", "便携"),
        ("便宜冰箱", "便宜"),
        ("格力 一匹半 空调", "一匹半"),
        ("格力 1.5匹 静音 空调", "1.5匹静音"),
        ("格力 3匹", "3匹"),
    ],
)
def test_a_modifier_is_dropped_before_the_brand_and_the_product_word(shop, query, dropped):
    assert "".join(shop.rewrite([query])[0].dropped) == dropped


def test_a_syllable_with_an_alias_is_still_pinyin_among_others():
    rewriter = QueryRewriter(aliases=[("小蚁", "YI")], catalogue=["青禾洗衣机", "雾屿洗衣机 滚筒", "YI小蚁摄像机"])
    assert [each.corrected for each in rewriter.rewrite(["xi yi ji", "yi 摄像机"])] == ["洗衣机", None]


def test_names_that_differ_in_a_sign_have_their_own_aliases():
    rewriter = QueryRewriter(aliases=[("C#", "csharp"), ("C++", "cpp"), ("华为", "Huawei")])
    found = [each.aliases for each in rewriter.rewrite(["c#教程", "C＋＋ 教程", "维生素c", "csharp", "华为+手机壳"])]
    assert found == [{"C#": ["csharp"]}, {"C++": ["cpp"]}, {}, {"csharp": ["C#"]}, {"华为": ["Huawei"]}]


def test_what_only_looks_like_a_quantity_is_none():
    assert not list(quantities_in("三星 小米 百度 千层饼 8max 3gp"))


@pytest.mark.parametrize(
    ("query", "dropped"),
    [
        ("我要买一个黑色的保温杯", ["我要买一个", "的"]),
        ("有没有适合老人的手机", ["有没有", "适合", "的"]),
        ("美的电饭煲多少钱", ["多少钱"]),
        ("的确良衬衫", []),
        ("酒吧椅", []),
        ("的", []),
    ],
)
def test_words_that_say_nothing_of_the_goods_are_dropped(query, dropped):
    assert QueryRewriter().rewrite([query])[0].dropped == dropped
    assert QueryRewriter().rewrite([query], operator="and")[0].dropped == []


@pytest.mark.parametrize(
    ("queries", "options"),
    [
        ("手机", {}),
        (["机" * (MAX_QUERY_CHARACTERS + 1)], {}),
        (["手机"], {"operator": "xor"}),
        (["手机"], {"field": "title^2"}),
        (["手机"], {"mode": "ik"}),
        (["手机"], {"field": "title", "fields": ["brand"]}),
        *((["手机"], {"fields": fields}) for fields in ("title", [], ["title^"], ["title^-1"], ["a"] * 9, ["ti*"])),
        ([None], {}),
    ],
)
def test_bad_input_is_refused(queries, options):
    with pytest.raises(ShengciError):
        QueryRewriter().rewrite(queries, **options)
