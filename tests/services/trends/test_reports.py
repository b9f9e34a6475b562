import csv
import io
import json
from datetime import UTC, date, datetime

import pandas as pd
import pytest
from selectolax.lexbor import LexborHTMLParser

import shengci
from shengci.miner.products.rows import Product, ProductReport
from shengci.miner.settings import Corpus, MiningSettings
from shengci.miner.trends import repeats
from shengci.services.lexicon_store.browsing import Query
from shengci.services.lexicon_store.curation import Curator
from shengci.services.lexicon_store.lexicon import STATES
from shengci.services.trends.digest import as_html, as_markdown
from shengci.services.trends.reporting import channel_report, corpus_report
from shengci.services.trends.rising_terms import rising_terms
from shengci.services.trends.rows import Question, Report, Trend
from tests import support
from tests.services.ingest.test_inbox import MONDAY
from tests.services.trends.conftest import STEADY, dated, usual_week
from tests.texts import listings, posts


def trends(rows, **options):
    return {row.term: row for row in shengci.trends(rows, **{"models": ["commerce"]} | options)}


def write(path, rows):
    path.write_text("\n".join(json.dumps({"text": text, "ts": day}) for text, day in rows))
    return path


def plain_series(rows, word):
    weeks = [(date.fromisoformat(day) - date(2026, 1, 5)).days // 7 for text, day in set(rows) if word in text]
    return [weeks.count(week) for week in range(3)]


def test_new_and_rising_words_have_the_counts_of_the_text(three_weeks):
    found = trends(three_weeks)
    assert {term: row.trend for term, row in found.items()} == {"岚朵薇": "new", "琦芙栖": "rising", "月饼": "rising"}
    for term, row in found.items():
        assert row.series == plain_series(three_weeks, term) == [row.series[0], row.before, row.now]
        assert term in row.example
    assert (found["岚朵薇"].first_seen[:10], found["月饼"].state) == ("2026-01-05", "known")


def test_a_period_may_end_earlier_and_be_filtered(three_weeks):
    assert trends(three_weeks, end="2026/1/18") == {}
    brands = trends(three_weeks, types=["brand"])
    assert "琦芙栖" in brands
    assert {row.type for row in brands.values()} == {"brand"}
    coats = [f"{text}羽绒服" for text in listings("沐莱茜", 12, seed=7)]
    rows = [*three_weeks, *dated([f"{text}羽绒服" for text in listings("珂缇娅", 30)], 1), *dated(coats, 2)]
    assert "沐莱茜" not in trends(rows)
    assert [(row.term, row.now) for row in trends(rows, containing="羽绒服").values()] == [("沐莱茜", 12)]


def test_python_takes_a_file_a_frame_or_dicts(three_weeks, tmp_path):
    frame = pd.DataFrame([*three_weeks, (None, None)], columns=["标题", "日期"]).astype({"日期": "datetime64[s]"})
    dicts = [{"item": {"name": text}, "day": date.fromisoformat(day)} for text, day in three_weeks]
    expected = trends(three_weeks)
    assert trends(write(tmp_path / "weeks.jsonl", three_weeks)) == trends(frame) == expected
    assert trends(dicts, text_field="item.name", ts_field="day") == expected


def test_an_undated_mention_makes_a_date_on_or_before(three_weeks):
    found = trends([*three_weeks, ("岚朵薇的旧款", None)])
    assert (found["岚朵薇"].on_or_before, found["月饼"].on_or_before) == (True, False)


def test_a_channel_that_keeps_no_text_says_that(stream):
    ours = stream(history="0s")
    ours.post_and_mine(listings("岚朵薇"), MONDAY)
    assert "`history`" in channel_report(ours.miner.lexicon, Question(), ours.inbox.zone).notice


def test_a_period_too_large_to_search_whole_keeps_its_new_terms_and_true_counts(
    stream, three_weeks, tmp_path, monkeypatch
):
    ours = stream(window="7d", hop="7d", algorithm="ranked", models=["commerce"])
    ours.read(write(tmp_path / "weeks.jsonl", rows := [*three_weeks, *dated(listings("薇芙岚", 8), 2)]))
    ours.mine_all()
    monkeypatch.setattr(repeats, "_MOST_CHARACTERS", 1500)
    found = {row.term: row.series for row in channel_report(ours.miner.lexicon, Question(), ours.inbox.zone).trends}
    assert {"薇芙岚", "琦芙栖"} <= found.keys()
    assert found == {term: plain_series(rows, term) for term in found}


def test_a_busy_week_raises_nothing():
    assert trends([*usual_week(0), *usual_week(1), *usual_week(2, copies=4)]) == {}


def test_an_advert_wave_neither_rises_nor_hides_what_does(three_weeks):
    wave = dated([f"加入会员领取大额优惠券，名额有限 {number}" for number in range(3000)], 2)
    assert trends([*three_weeks, *wave]).keys() == trends(three_weeks).keys()


def test_a_standing_banner_is_no_trend_but_a_brand_written_in_its_place_is(three_weeks):
    def bannered(at, text, day):
        return f"秒杀：{text}" if at % (2 if day > "2026-01-18" else 20) == 0 else text, day

    rows = [bannered(at, *row) for at, row in enumerate(three_weeks)]
    assert trends(rows, known=["秒杀"]).keys() == trends(three_weeks).keys()
    rows = [("琦芙栖：" + text.replace("琦芙栖", "") if "琦芙栖" in text else text, day) for text, day in three_weeks]
    assert "琦芙栖" in trends([row for row in rows if "岚朵薇" not in row[0]])


def test_the_words_of_one_story_appear_once(three_weeks):
    story = [f"{text}，{other}" for text, other in zip(posts("火山", 20), posts("冰岛", 20), strict=True)]
    [row] = [row for row in trends([*three_weeks, *dated(story, 2)]).values() if row.term in ("火山", "冰岛")]
    assert {"火山", "冰岛"} <= {row.term, *row.related}


def test_a_word_is_not_counted_out_of_the_pieces_of_others(three_weeks):
    assert "和服" not in trends([*three_weeks, *dated(posts("产品和服务", 30), 2)])


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ([(text, None) for text in listings("岚朵薇")], {}, "no dated text"),
        (usual_week(0), {}, "past is too short"),
        ([*dated(["很久以前"], 0), *usual_week(4)], {}, "past is too short"),
        ([*usual_week(0), *usual_week(1)], {"end": "2027-01-01"}, "no text from 2026-12-26"),
        (usual_week(0), {"period": "12h"}, "whole days"),
        (usual_week(0), {"end": "Monday"}, "write a day"),
        (usual_week(0), {"end": "2026-01-188"}, "write a day"),
        (usual_week(0), {"limit": 0}, "from 1 to 1000"),
        (usual_week(0), {"zone": "Beijing"}, "no time zone"),
        ([*usual_week(0), *usual_week(1)], {"containing": "雾屿岛"}, "No text .* holds '雾屿岛'"),
        (
            [*usual_week(0), *usual_week(1), *dated(["雾屿岛"], 1)],
            {"containing": "雾屿岛"},
            "no text before 2026-01-12",
        ),
        (["只有文本"], {}, "pair of a text and its time"),
        ([("岚朵薇", "上周")], {}, "Record 0 .* is no time"),
        ("redis://127.0.0.1/0", {}, "http://HOST"),
        ("absent.csv", {}, "no such file"),
    ],
)
def test_with_nothing_to_compare_it_says_why(rows, options, cause):
    with pytest.raises(shengci.ShengciError, match=cause):
        trends(rows, **options)


def test_a_channel_agrees_with_the_file_and_heeds_people_and_old_text(stream, three_weeks, tmp_path, redis_url):
    ours = stream(window="7d", hop="7d", algorithm="ranked", models=["commerce"])

    def read(name, rows):
        ours.read(write(tmp_path / name, rows))
        ours.mine_all()
        report = channel_report(ours.miner.lexicon, Question(), ours.inbox.zone)
        return report.notice or {row.term: (row.trend, row.before, row.now) for row in report.trends}

    assert "no dated text" in read("undated.jsonl", [(text, None) for text in listings(STEADY[0])])
    expected = {term: (row.trend, row.before, row.now) for term, row in trends(three_weeks).items()}
    assert read("weeks.jsonl", three_weeks) == expected
    Curator(ours.miner.lexicon, by="甲").reject(["琦芙栖"])
    old = [(text, "2020-03-01") for text in listings("薇芙岚", 40) + listings("岚朵薇", 5, seed=3)]
    assert read("old.jsonl", old) == {"岚朵薇": ("rising", 0, 14), "月饼": expected["月饼"]}

    listed = support.shengci("lexicon", "list", "--order", "rising", "--format", "jsonl", "--redis", redis_url).stdout
    rows = {(row["term"], row["state"], row["before"], row["now"]) for row in support.json_lines(listed)}
    assert rows == {("岚朵薇", "active", 0, 14), ("月饼", "known", *expected["月饼"][1:])}


def test_a_known_word_may_rise_but_is_never_new_under_either_of_its_names(three_weeks):
    assert trends(three_weeks, known=["嵐朵薇"])["岚朵薇"].trend == "rising"
    rows = [*three_weeks, *dated([f"LANDOVI {text}" for text in listings("薇芙岚", 14)], 2)]
    for known, trend in ([], "new"), (["薇芙岚"], "rising"), (["Landovi"], "rising"):
        found = trends(rows, known=known)
        assert [found[name].trend for name in ("薇芙岚", "LANDOVI") if name in found] == [trend]


def test_what_a_channel_has_imported_or_knows_is_never_new(stream, three_weeks, tmp_path):
    (known := tmp_path / "known.txt").write_text("薇芙岚\n")
    ours = stream(window="7d", hop="7d", algorithm="ranked", models=["commerce"], known=[known])
    ours.read(write(tmp_path / "weeks.jsonl", [*three_weeks, *dated(listings("薇芙岚", 12), 2)]))
    ours.mine_all()
    lexicon, curator = ours.miner.lexicon, Curator(ours.miner.lexicon, by="甲")

    def directions():
        found = {term.trend.term: term.trend.trend for term in rising_terms(lexicon, Query(states=STATES), zone)[1]}
        return found["岚朵薇"], found["薇芙岚"]

    zone = ours.inbox.zone
    assert directions() == ("new", "rising")
    curator.import_entries([shengci.Entry("岚朵薇", type="brand")])
    assert directions() == ("rising", "rising")
    curator.undo_action()
    assert directions() == ("new", "rising")


def test_a_latin_brand_counts_though_it_is_never_mined(three_weeks):
    kinds = ["显示器 27英寸", "无线鼠标 黑色", "机械键盘 87键", "笔记本电脑 16G", "双肩包 防水", "扩展坞 六合一"]
    rows = [*three_weeks, *dated([f"DELL {kind} {more}" for kind in kinds for more in ("包邮", "新款")], 2)]
    row = trends(rows, types=["brand"])["DELL"]
    assert (row.trend, row.now, row.state) == ("new", 12, "known")


def test_an_attribute_must_rise_further_than_a_name_unless_it_is_asked_for(three_weeks, tmp_path):
    rows = [*three_weeks, *dated(listings("雾屿绒", 5), 2)]
    corpus = Corpus([text for text, _ in rows], times=[datetime.fromisoformat(day).timestamp() for _, day in rows])

    def is_listed(kind, *types):
        (known := tmp_path / f"{kind}.csv").write_text(f"term,type\n雾屿绒,{kind}\n")
        report = corpus_report(
            corpus, Question(types=types), MiningSettings(known=["雾屿绒"]), ["commerce"], UTC, (known,)
        )
        return "雾屿绒" in [row.term for row in report.trends]

    assert [is_listed("brand"), is_listed("material"), is_listed("material", "material")] == [True, False, True]


def test_the_command_reads_a_file_with_no_service(three_weeks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = support.shengci("trends", write(tmp_path / "weeks.jsonl", three_weeks), "--format", "csv")
    rows = {row["term"]: row for row in csv.DictReader(io.StringIO(done.stdout.removeprefix("\ufeff")))}
    assert (rows["岚朵薇"]["trend"], rows["岚朵薇"]["series"]) == ("new", "1 | 0 | 14")
    assert [path.name for path in tmp_path.iterdir()] == ["weeks.jsonl"]


def test_users_text_stays_text_in_a_digest():
    text = "<script>alert(1)</script>|[点我](http://x)\x1b"
    row = Trend(text, "new", text, 3, 0, [0, 3], f"看{text}", [text], 3, None, None, False, 3.0, "active")
    day = date(2026, 1, 5)
    report = Report(days=1, start=day, end=day, since=day, texts=[9, 9], containing=text, trends=[row] * 9)
    product = Product(text, [f"{text}2"], text, f"{text}3", text, "brand", str(day), 1, 0, text, text)
    products = ProductReport(days=1, total=1, products=[product])
    page = LexborHTMLParser(as_html(report, products, text, "zh"))
    assert page.css("script, link, img, a, [src], [href]") == []
    assert page.css_first("li mark").text() == text.replace("\x1b", "\\x1b")
    assert len(page.css("li svg rect")) == 18
    markdown = as_markdown(report, products, text, "en")
    assert [piece for piece in ("<script>", "[点我]", ">|", "\x1b") if piece in markdown] == []
