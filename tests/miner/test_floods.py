"""Copies of an advert with small changes, in mining, the stream, trends and surges."""

import random
import string
from datetime import UTC

import pytest

import shengci
from shengci.miner.pipeline import mine
from shengci.miner.settings import Corpus, MiningSettings
from shengci.miner.trends.surges import DAY, surges_of
from shengci.services.trends.reporting import archive_of
from tests.services.trends.conftest import dated, weeks_of_listings
from tests.texts import AFTER, BEFORE, in_clear_contexts, invented_brands, invented_names, listings, posts

BACKGROUND = [line for brand in invented_brands(8) for line in listings(brand, 20)]
SHORT, LONG = "蔻薇娅福利社", "加薇领红苞，刷箪日结秒到账，宝玛学笙都能做，名额有限先到先得"
ADVERTS = [SHORT, "鑫澜贷秒批放款", "找茜璐姐领内部券", LONG]
WEEKS = weeks_of_listings()


def stray(rng):
    return chr(rng.randrange(0x4E00, 0x9FA6))


def with_inside(text, rng, extra):
    for _ in range(2):
        at = rng.randrange(1, len(text))
        text = text[:at] + extra(rng) + text[at:]
    return text


CHANGES = {
    "counter": lambda text, rng: f"{text}{rng.randrange(10**6)}",
    "code": lambda text, rng: f"{text} {''.join(rng.choices(string.ascii_letters + string.digits, k=5))}",
    "emoji": lambda text, rng: with_inside(text, rng, lambda rng: chr(rng.randrange(0x1F600, 0x1F640))),
    "start": lambda text, rng: stray(rng) + stray(rng) + text,
    "end": lambda text, rng: text + stray(rng) + stray(rng),
    "both ends": lambda text, rng: stray(rng) + text + stray(rng),
    "inside": lambda text, rng: with_inside(text, rng, stray),
    "particles": lambda text, rng: text + "".join(rng.choices("哦啦呀呢哟嘛", k=2)) + rng.choice("！~。"),
}


def flood(adverts, change, count):
    rng = random.Random(count)
    return [CHANGES[change](advert, rng) for advert in adverts for _ in range(count)]


def signed(texts):
    return [f"user{number}" for number in range(len(texts))]


def mined(texts, has_authors=False, keep="promoted", **settings):
    texts = [*BACKGROUND, *texts]
    corpus = Corpus(texts, signed(texts) if has_authors else None)
    return {term.text: term for term in mine(corpus, MiningSettings(**settings), keep=keep)}


def trends(texts, has_authors=True, **options):
    rows = [*WEEKS, *dated(texts, 2)]
    authors = [""] * len(WEEKS) + (signed(texts) if has_authors else [""] * len(texts))
    records = [{"text": text, "ts": day, "author": by} for (text, day), by in zip(rows, authors, strict=True)]
    return {row.term: row for row in shengci.trends(records, models=["commerce"], **options)}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize(("count", "has_authors"), [(50, False), (600, True)])
def test_several_floods_count_as_a_few_texts_each_and_promote_nothing(change, count, has_authors):
    terms = mined(flood(ADVERTS, change, count), has_authors, keep="all")
    assert {text for text, term in terms.items() if term.promoted} <= mined([], keep="plausible").keys()
    assert all(term.support <= 3 for text, term in terms.items() if any(text in advert for advert in ADVERTS))


def test_no_copy_of_a_large_flood_is_missed():
    texts = flood([SHORT], "inside", 100_000)
    terms = mine(Corpus([*texts, *listings("岚朵福", 10)]), MiningSettings(), keep="all")
    assert max(terms, key=lambda term: term.support).support == 10


def test_the_first_few_copies_are_one_wording():
    assert SHORT not in mined(flood([SHORT], "counter", 12))


def test_an_advert_of_four_characters_and_a_number_is_not_promoted():
    assert "加薇领苞" not in mined(flood(["加薇领苞"], "counter", 50))


def test_the_order_of_a_flood_has_no_effect():
    texts = flood(ADVERTS, "inside", 80) + flood(ADVERTS, "counter", 20)
    assert mined(texts, keep="all", threads=1) == mined(texts[::-1], keep="all", threads=3)


def test_later_copies_bring_no_fresh_support():
    texts = flood([LONG], "end", 100)
    terms = mine(Corpus([*BACKGROUND, *texts], fresh_from=len(BACKGROUND) + 40), MiningSettings(), keep="all")
    assert {(term.support, term.fresh_support) for term in terms if term.text in LONG} == {(3, 0)}


def test_spellings_and_dates_outlast_the_copies_that_go():
    texts = [*listings("ＳＵ７"), *flood([f"ＶＩＰ{LONG}"], "counter", 200)]
    terms = mine(Corpus(texts, times=list(map(float, range(230)))), MiningSettings(), keep="all")
    assert [(term.support, term.last_seen) for term in terms if term.text == "ＳＵ７"] == [(30, 29)]
    assert {(term.first_seen, term.last_seen) for term in terms if term.text in LONG} == {(30, 229)}


def test_every_message_of_a_query_log_counts():
    assert mined([f"{SHORT}{number}" for number in range(100)], counting="messages")[SHORT].support == 100
    assert trends([f"月饼礼盒装{number}" for number in range(100)], counting="messages")["月饼"].now == 128


def test_a_long_query_of_many_authors_is_found_among_its_variants():
    name = "等不到天亮的人"
    assert mined([name] * 60 + [f"{name}{number}" for number in range(40)], has_authors=True)[name].support == 63


def test_a_brand_in_many_colours_and_sizes_is_still_a_candidate():
    template = [f"岚朵薇夏季新款宽松连衣裙 {colour}色 {size}码" for colour in "红黄蓝绿黑白" for size in range(30, 45)]
    assert not mined(template, keep="plausible")["岚朵薇"].promoted
    assert "岚朵薇" in mined([*template, *listings("岚朵薇", 4)])


def test_names_that_fill_the_same_templates_keep_their_texts():
    names = invented_names("org", 60)
    terms = mined([text for name in names for text in in_clear_contexts(name, "org")], keep="all")
    assert {terms[name].support for name in names} == {8}


@pytest.mark.parametrize("change", CHANGES)
def test_floods_are_no_trends_and_hide_none(change):
    assert trends(flood(ADVERTS, change, 600), has_authors=change != "start").keys() == {"岚朵薇", "琦芙栖", "月饼"}


def test_a_flood_that_dwarfs_the_past_adds_a_few_texts_to_a_word():
    assert trends(flood(["扫码免费领月饼礼盒"], "end", 10_000))["月饼"].now == trends([])["月饼"].now + 3


def test_a_story_that_many_word_alike_trends_with_all_its_texts():
    story = [f"{before}冰岛火山突然喷发航班全部取消{after}" for before in BEFORE for after in AFTER]
    [row] = [row for row in trends(story).values() if "冰岛" in row.term]
    assert row.now == len(story)


@pytest.mark.parametrize("endings", [[""] * 6, ["", "！", "！！", "😱", "。", "~"]])
def test_a_story_that_many_repeat_in_a_few_wordings_trends(endings):
    wordings = ["冰岛火山突然喷发航班取消", "刚看到冰岛出事了太吓人", "冰岛当地居民紧急撤离", "听说冰岛又有险情了"]
    assert "冰岛" in trends([text + ending for text in wordings for ending in endings] * 20)


def test_a_flood_and_a_chance_mention_are_no_trend():
    assert "冰岛" not in trends([*flood(["冰岛代购加薇领红苞"], "end", 100), "下个月想去冰岛看极光"])


def surges(last_day):
    usual = [(text, day * DAY + at) for day in range(8) for at, text in enumerate(listings("珂缇娅", 60, day))]
    texts, times = zip(*usual, *((text, 7 * DAY + 100) for text in last_day), strict=True)
    archive = archive_of(Corpus(texts, signed(texts), None, [1.7e9 + at for at in times]), MiningSettings(), UTC)
    return [(surge.term, surge.now) for surge in surges_of(archive, ["漏水", "红苞"])]


@pytest.mark.parametrize("count", [50, 20_000])
def test_a_flood_is_no_surge_and_hides_none(count):
    complaints = sorted(set(posts("漏水", 14)))
    assert surges([*flood([LONG], "end", count), *complaints]) == [("漏水", len(complaints))]
