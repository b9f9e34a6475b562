import random
from itertools import pairwise, product

import numpy as np
import pytest

from shengci import Entry, Recognizer, ShengciError, Snapshot
from shengci.recognizer.chain import IMPOSSIBLE, LINE_FEED, Chain, allowed_steps
from shengci.recognizer.model import SHIPPED
from shengci.recognizer.paper.music import STATES

ORG_TEXT = "记者从清华大学获悉，该项目由国家电网公司资助。"
MUSIC_TEXT = "歌手周杰伦演唱的《晴天》收录在专辑《叶惠美》中。"
RECOGNIZERS = [(("general", "org", "music", "commerce"), "best"), (("org", "music"), "paper")]


def tags(recognizer, text):
    return [(entity.text, entity.type) for entity in recognizer.tag(text)]


@pytest.mark.parametrize("seed", range(20))
def test_viterbi_finds_the_best_of_all_paths(seed):
    rng = np.random.default_rng(seed)
    steps, emissions = rng.normal(size=(3, 3)).astype(np.float32), rng.normal(size=(6, 3)).astype(np.float32)
    steps[1, 2] = IMPOSSIBLE

    def score(path):
        return sum(steps[step] for step in pairwise((0, *path, 0))) + emissions[range(5), path].sum()

    decoded = Chain.of(steps).decode(emissions.copy(), np.array([1, 1, 1, 1, 1, 10], np.uint32))
    assert tuple(decoded[:5]) == max(product(range(3), repeat=5), key=score)


@pytest.mark.parametrize("types", [1, 4, 14, 32])
def test_viterbi_skips_only_states_that_cannot_win(types):
    rng, allowed = np.random.default_rng(types), allowed_steps(types)
    steps = np.where(allowed, rng.integers(-30, 30, allowed.shape), IMPOSSIBLE).astype(np.float32)
    emissions = rng.integers(-20, 20, (400, len(steps))).astype(np.float32)
    codes = np.append(rng.choice([1, LINE_FEED], 399, p=[0.9, 0.1]), LINE_FEED).astype(np.uint32)
    path = Chain.of(steps).decode(emissions, codes)
    for before, end in pairwise([-1, *np.flatnonzero(codes == LINE_FEED)]):
        best = steps[0]
        for row in emissions[before + 1 : end]:
            best = ((best + row)[:, None] + steps).max(axis=0)
        line = path[before + 1 : end]
        assert (
            sum(steps[step] for step in pairwise((0, *line, 0))) + emissions[range(before + 1, end), line].sum()
            == best[0]
        )


@pytest.mark.parametrize("method", ["best", "paper"])
def test_shipped_models_work_at_once(method):
    assert ("清华大学", "org") in tags(Recognizer.load("org", method=method), ORG_TEXT)
    expected = [("周杰伦", "singer"), ("晴天", "song"), ("叶惠美", "album")]
    assert tags(Recognizer.load("music", method=method), MUSIC_TEXT) == expected


def test_commerce():
    assert {("华为", "brand"), ("手机", "product")} <= set(
        tags(Recognizer.load("commerce"), "华为 Mate60 全网通手机 黑色")
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("我最近在读余华的《活着》。", [("余华", "person"), ("活着", "work")]),
        ("雷军回应涨价", [("雷军", "person")]),
        ("迪丽热巴现身上海", [("迪丽热巴", "person"), ("上海", "place")]),
        ("岚朵传奇大结局", [("岚朵传奇", "work")]),
        (MUSIC_TEXT, [("周杰伦", "singer"), ("晴天", "song"), ("叶惠美", "album")]),
    ],
)
def test_org_and_music_only_refine_the_general_model(text, expected):
    for models in ("general", "org", "music"), ("music", "org", "general"):
        assert tags(Recognizer.load(*models), text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("双汇 火腿肠 整箱", [("双汇", "brand"), ("火腿肠", "product"), ("整箱", "form")]),
        ("纯棉T恤男", [("纯棉", "material"), ("T恤", "product"), ("男", "audience")]),
        ("这瓶酱油味道不错", [("酱油", "product")]),
    ],
)
def test_commerce_knows_other_goods_queries_and_reviews(text, expected):
    assert tags(Recognizer.load("commerce"), text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("昊泽创业投资合伙企业（有限合伙）完成了募集。", ["昊泽创业投资合伙企业（有限合伙）"]),
        ("锦沃科技有限公司（以下简称“锦沃”）成立了，大家都看好锦沃。\n锦沃", ["锦沃科技有限公司", "锦沃", "锦沃"]),
        (
            "深圳市岚川九合资产管理有限公司（以下简称“岚川九合”）签了协议。",
            ["深圳市岚川九合资产管理有限公司", "岚川九合"],
        ),
        ("锦沃科技有限公司（以下简称“公司”）成立了，公司很小。", ["锦沃科技有限公司"]),
        ("祝你幸福健康平安快乐", []),
    ],
)
def test_the_edges_of_organisations(text, expected):
    assert [entity.text for entity in Recognizer.load("org").tag(text)] == expected


@pytest.mark.parametrize("model", ["general", "commerce"])
def test_a_person_outranks_learned_lexicon_weights(model):
    lexicon = [Entry("华为", type="snack", typed_by_person=True), Entry("手机", type="place", typed_by_person=True)]
    assert tags(Recognizer.load(model, lexicon=lexicon), "华为发布手机") == [("华为", "snack"), ("手机", "place")]


def test_the_published_hmm_has_29_states():
    assert len(set(STATES)) == len(np.load(SHIPPED / "music.npz")["hmm.transitions"]) == 29


def test_traditional_text_and_emoji_keep_their_offsets():
    [entity] = Recognizer.load("org").tag("😄𠮷記者從清華大學獲悉。")
    assert (entity.start, entity.end, entity.text) == (5, 9, "清華大學")


@pytest.mark.parametrize(("models", "method"), RECOGNIZERS)
def test_any_text_gives_ordered_spans_whatever_its_batch(models, method):
    rng = random.Random(0)
    pieces = [
        *"《》“”，。\n\r\0 😄\ud800İß",
        "",
        "SU7",
        "ａｂ",
        "清华大学",
        "周杰伦",
        "演唱",
        "公司",
        "晴天",
        "岚朵",
        "手机",
    ]
    texts = ["".join(rng.choices(pieces, k=rng.randrange(12))) for _ in range(300)] + ["", "only latin"]
    recognizer = Recognizer.load(*models, method=method, lexicon=["岚朵", Entry("晴天", type="song")])
    for text, entities in zip(texts, recognizer.tag_many(texts), strict=True):
        assert entities == recognizer.tag(text)
        assert all(entity.text == text[entity.start : entity.end] != "" for entity in entities)
        assert all(earlier.end <= later.start for earlier, later in pairwise(entities))


@pytest.mark.parametrize(("models", "method"), RECOGNIZERS)
def test_a_megabyte_on_one_line(models, method):
    text = ORG_TEXT * 15_000
    starts = [entity.start for entity in Recognizer.load(*models, method=method).tag(text) if entity.text == "清华大学"]
    assert starts == list(range(3, len(text), len(ORG_TEXT)))


def test_a_change_to_the_lexicon_shows_at_once():
    lexicon, text = Snapshot(), "周末和朋友聊起锈鹿电波，大家都很开心。"
    recognizer = Recognizer.load("org", "music", lexicon=lexicon)
    for entry, expected in [
        (Entry("锈鹿电波"), [("锈鹿电波", "term")]),
        (Entry("锈鹿电波", type="band"), [("锈鹿电波", "band")]),
        (Entry("锈鹿电波", type="snack", typed_by_person=True), [("锈鹿电波", "snack")]),
        (Entry("锈鹿电波", "candidate"), []),
    ]:
        lexicon.update([entry])
        assert tags(recognizer, text) == expected


def test_a_person_outranks_the_model():
    for entry, expected in [
        (Entry("周杰伦", type="host", typed_by_person=True), [("周杰伦", "host")]),
        (Entry("周杰伦", "rejected"), []),
    ]:
        assert tags(Recognizer.load("music", lexicon=[entry]), "歌手周杰伦来了") == expected


@pytest.mark.parametrize("method", ["best", "paper"])
def test_names_that_people_type_teach_the_unigram_model(method):
    lexicon, text = Snapshot(["昊驰"]), "他后来去了昊驰。"
    recognizer = Recognizer.load("org", method=method, lexicon=lexicon)
    assert tags(recognizer, text) == [("昊驰", "term")]
    lexicon.update(
        Entry(name, type="org", typed_by_person=True) for name in ["昊远", "昊泽", "昊拓", "骏驰", "锦驰", "晟驰"]
    )
    assert tags(recognizer, text) == [("昊驰", "org")]


def test_rules_can_be_edited(tmp_path):
    rules, text = tmp_path / "rules.tsv", "他的力作《岚朵薇》来了"
    for kind in ("song", "album"):
        rules.write_text(f"\ufeff{kind}\tleft\t力作《\t0.9\r\n\r\n{kind} right 》 0.9\r\n", "utf-8")
        assert tags(Recognizer.load("music", method="paper", rules=rules), text) == [("岚朵薇", kind)]
    rules.write_text("band\tabove\t力荐\t0.9\n", "utf-8")
    with pytest.raises(ShengciError, match=r"rules\.tsv, line 1"):
        Recognizer.load("music", method="paper", rules=rules)


def test_what_cannot_be_loaded_is_named(tmp_path):
    damaged = tmp_path / "damaged.npz"
    damaged.write_bytes((SHIPPED / "music.npz").read_bytes().replace(b"\x00\x01", b"\x01\x00"))
    for name, options, message in [
        (damaged, {}, r"damaged\.npz is damaged"),
        ("musik", {}, "no model 'musik'"),
        ("commerce", {"method": "paper"}, "no published method"),
        ("org", {"without": ["unigram"]}, "Only the method `paper`"),
    ]:
        with pytest.raises(ShengciError, match=message):
            Recognizer.load(name, **options)
