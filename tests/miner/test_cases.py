"""Inputs that trip up word discovery, under default settings."""

import random

import pytest

import shengci
from shengci.miner.measures import describe
from shengci.miner.pipeline import mine
from shengci.miner.settings import Corpus, MiningSettings
from tests.texts import GOODS, QUALITIES, invented_brands, listings, posts

BACKGROUND = [line for brand in invented_brands(8) for line in listings(brand, 20)]


def found(texts, background=BACKGROUND, **options):
    return {term.text: term for term in shengci.mine([*background, *texts], models=(), **options)}


def test_random_characters_promote_next_to_nothing():
    rng = random.Random(7)
    alphabet = [chr(code) for code in rng.sample(range(0x4E00, 0x9FA6), 500)]
    assert len(found(["".join(rng.choices(alphabet, k=30)) for _ in range(20_000)], [])) <= 5


def test_symbols_and_emoji_are_boundaries():
    texts = [f"{quality}面膜(补水)_正品 好用😄回购{goods}" for quality, goods in zip(QUALITIES, GOODS, strict=True)]
    assert not [text for text in found(texts, all=True) if "膜补" in text or "水正" in text or "用回" in text]


def test_a_word_is_found_and_its_fragments_are_not():
    terms = found([*listings("玻尿酸"), *listings("玻尿酸精华", 8)])
    assert "玻尿酸" in terms
    assert not {"玻尿", "尿酸精", "玻尿酸精"} & terms.keys()


def test_a_word_is_found_without_its_function_words():
    texts = [line for phrase in ["我的搭子", "你的搭子", "找搭子", "搭子", "一个搭子"] for line in posts(phrase, 8)]
    assert [text for text in found(texts, []) if "搭子" in text] == ["搭子"]


def test_a_word_survives_among_others_with_its_first_character():
    others = [
        line for word in ["小朋友", "小时", "小心", "小区", "小说", "小吃", "小狗", "小姐"] for line in posts(word)
    ]
    assert "小红书" in found([*others, *posts("小红书")], [])


def test_a_whole_query_of_many_authors_is_found():
    queries = [*["冰丝裤"] * 20, *BACKGROUND]
    corpus = Corpus(queries, authors=[f"user{number}" for number in range(len(queries))])
    assert "冰丝裤" in [term.text for term in mine(corpus, MiningSettings())]


@pytest.mark.parametrize("name", ["披荆斩棘的哥哥", "去有风的地方", "等不到天亮的人", "我在南方有片海"])
def test_a_long_name_is_one_term(name):
    assert [text for text in found(posts(name, 40), []) if text in name] == [name]


def test_repeats_within_one_post_count_once():
    assert "好物" not in found(["好物" * 200, "好物，" * 200], all=True)


def test_an_advert_with_small_changes_is_not_promoted():
    rng = random.Random(0)
    advert = "加薇领红苞，刷箪日结秒到账，宝玛学笙都能做，名额有限先到先得"
    texts = [advert + rng.choice(["", "！", "哦", "啦", "呀"]) + str(rng.randrange(999)) for _ in range(500)]
    assert not [text for text in found(texts) if text in advert]


def test_a_brand_in_one_template_waits_for_other_wording():
    template = [f"岚朵薇夏季新款宽松连衣裙 {colour}色 {size}码" for colour in "红黄蓝绿黑白" for size in "SMLXA"]
    assert "岚朵薇" not in found(template)
    waiting = mine(Corpus([*BACKGROUND, *template]), MiningSettings(), keep="plausible")
    assert "岚朵薇" in [term.text for term in waiting]
    assert "岚朵薇" in found([*template, *listings("岚朵薇", 4)])


@pytest.mark.parametrize("term", ["维C", "A字裙", "小米SU7", "SK-II", "迈克·柯尔", "iPhone 15"])
def test_mixed_terms_are_found(term):
    assert term in found(listings(term))


@pytest.mark.parametrize("spellings", [("SU7", "ＳＵ７", "su7"), ("显眼包", "顯眼包")])
def test_spellings_pool_under_the_commonest(spellings):
    texts = [line for index, spelling in enumerate(spellings) for line in listings(spelling, 20 - 5 * index)]
    term = found(texts)[spellings[0]]
    assert (term.spellings, term.support) == (spellings, len(set(texts)))


@pytest.mark.parametrize(
    "noise",
    [
        "13812345678",
        "11010519491231002X",
        "https://t.cn/A6xyz",
        "ab@example.com",
        "@小岚朵 ",
        "[哈哈]",
        "99元",
        "500ml",
    ],
)
def test_noise_is_never_a_term(noise):
    assert not [text for text in found(listings(f" {noise} "), [], all=True) if text.strip() in noise]


def test_personal_numbers_are_masked_in_examples():
    term = found([line.replace("岚朵薇", "13812345678 岚朵薇") for line in listings("岚朵薇")])["岚朵薇"]
    assert term.examples
    assert all("*****" in example and "5678" not in example for example in term.examples)


def test_a_term_explains_itself():
    texts = listings("岚朵薇")
    terms = mine(Corpus(texts, times=[100.0 + number for number in range(30)]), MiningSettings())
    term = next(term for term in terms if term.text == "岚朵薇")
    assert (term.support, term.first_seen, term.last_seen, term.algorithm) == (30, 100, 129, "mc")
    assert 0.75 <= term.score <= 1
    assert len(term.examples) == 3
    assert any("different wordings" in phrase for phrase in describe(term.evidence))


def test_known_words_are_not_reported():
    assert "岚朵薇" not in found(listings("岚朵薇"), known=["嵐朵薇"])


def test_neither_order_nor_threads_matter():
    texts = [line for brand in invented_brands(400, seed=3) for line in listings(brand)]
    assert shengci.mine(texts, all=True, threads=1) == shengci.mine(texts[::-1], all=True, threads=3)


def test_scores_do_not_depend_on_where_threads_divide_the_texts():
    texts = [line for brand in invented_brands(1000, seed=4) for line in listings(brand)]
    assert shengci.mine(texts, all=True, models=(), threads=1) == shengci.mine(texts, all=True, models=(), threads=3)


def test_spaces_around_texts_change_nothing():
    texts = listings("岚朵薇")
    assert shengci.mine([f" {text}\u3000" for text in texts] + texts) == shengci.mine(texts) != []


@pytest.mark.parametrize("name", ["索菲．拉维尔", "马库斯.贝伦特", "伊万•多罗夫", "卡洛斯-门德萨"])
def test_a_foreign_name_is_whole_whatever_its_dot(name):
    assert [text for text in found(posts(name, 8)) if text in name] == [name]


def test_a_dot_between_two_phrases_joins_nothing():
    assert not [text for text in found(posts("好用.推荐"), all=True) if "." in text]


@pytest.mark.parametrize("brand", ["Mr.橙", "Miss.薇", "L'Amière", "O’Lanne"])
def test_a_brand_may_hold_a_dot_or_an_apostrophe(brand):
    assert brand in found(listings(brand, 8))


@pytest.mark.parametrize("brand", ["ハダラボン", "ミネラ"])
def test_a_brand_in_katakana_is_found_whole(brand):
    assert [text for text in found(listings(brand, 12)) if text in brand] == [brand]


def test_clauses_that_recur_are_no_terms():
    openings = ["楼下的理发店关门装修", "邻居的小狗跑丢过两回", "阳台的衣服忘记收回来", "公司的打印机卡纸严重"]
    endings = ["", "，回头再说吧", "，实在受不了了", "，过两天再问问"]
    texts = [opening + ending for opening in openings for ending in endings]
    assert list(found([*texts, *posts("沐莱茜", 6)], [])) == ["沐莱茜"]


@pytest.mark.parametrize("laughter", ["哈哈哈哈哈", "嘿嘿嘿嘿"])
def test_laughter_is_no_term(laughter):
    assert not [text for text in found(posts(laughter), []) if laughter[0] in text]


@pytest.mark.parametrize("mark", ["/", "@晚棠 ", "*** "])
def test_a_face_and_the_rest_of_a_nickname_are_no_terms(mark):
    chat = ["{} 开饭了", "明天几点出发{}", "{} 别忘了钥匙", "太厉害了 {} 佩服", "已经收到{}", "{} 在路上吗"]
    assert "汪呜熊" in found([line.format("汪呜熊") for line in chat], [])
    assert not found([line.format(mark + "汪呜熊") for line in chat], [])


def test_a_brand_after_its_latin_name_and_a_slash_is_a_term():
    assert "沐莱茜" in found([f"Mulesy/沐莱茜 {line}" for line in listings("", 8)])


@pytest.mark.parametrize("brand", ["100度", "1928度", "21克"])
def test_a_number_that_opens_many_titles_is_a_term(brand):
    rng = random.Random(brand)
    assert brand in found([brand + "".join(rng.sample(QUALITIES, 3)) + goods for goods in GOODS * 2])
