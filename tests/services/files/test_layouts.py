"""Exports are read by what their columns hold, and the layout says what was read and what was not."""

import json
import re
from datetime import datetime
from importlib.resources import files

import pytest

from shengci.services.files.layout import FileLayout
from shengci.services.files.problems import MESSAGES
from shengci.services.files.reader import read_in_bulk, read_records
from shengci.services.records.decoder import RecordDecoder
from shengci.services.records.record import Run
from shengci.services.trends.failed_queries import query_log
from tests.services.files.test_tables import TEXTS, ZONE, lines, records

GOODS = "青禾{n}号不锈钢保温杯大容量便携户外水壶"
MORNING = datetime(2026, 3, 2, 9, 30, tzinfo=ZONE)


def layout_of(path, content, **settings) -> FileLayout:
    path.write_text(content, "utf-8")
    decoder, layouts = RecordDecoder(**settings, zone=ZONE, max_bytes=10**6), []
    list(read_records(path, decoder, layouts=layouts))
    return layouts[0]


EXPORTS = {
    "notes.csv": (
        lines("链接,笔记标题,笔记详情,发于,采集时间", "https://a.example/{n},第{n}篇,{text},2026.03.1{n},2026-04-01"),
        "text: 笔记标题 and 笔记详情; time: 发于; not read: 链接 and 采集时间",
    ),
    "reviews.csv": (
        lines("商品名称,会员,初评,初评日", "青禾不锈钢保温杯大容量,会员{n},{text},4608{n}"),
        "text: 初评; time: 初评日; not read: 商品名称 and 会员",
    ),
    "goods.csv": (
        lines("宝贝,店铺,付款", GOODS + ",晚棠{n}旗舰店,{n}万+人付款"),
        "text: 宝贝; not read: 店铺 and 付款; no time",
    ),
    "catalogue.csv": (
        lines("title,description,price", GOODS + ",{text},{n}"),
        "text: title; not read: description and price; no time",
    ),
    "bare.txt": (
        lines("", "500000000{n}\t{text}\t177241500{n}"),
        "text: column 2; time: column 3; not read: column 1",
    ),
    "clock.csv": (lines("", "2026/3/2,09:3{n},{text}"), "text: column 3; time: column 1 and 2"),
    "gaps.csv": (
        lines("时间,正文", "2026-03-02,{text}") + "\n昨天 12:30,好\n待定,也好\n2026-03-02,\n导出时间：2026-03-03",
        "text: 正文; time: 时间; 2 rows have no date; 1 row has no text",
    ),
    "posts.jsonl": (
        lines("", '{{"title": "第{n}篇", "desc": "{text}", "at": 177241500{n}000, "uid": {n}}}'),
        "text: title and desc; time: at; author: uid",
    ),
    "nested.json": (
        json.dumps({"data": [{"c": {"said": text}, "on": "Mar 2, 2026"} for text in TEXTS]}, indent=1),
        "text: c.said; time: on",
    ),
    "videos.csv": (
        lines("title,nickname", "{text},爱吃鱼的猫是我{n}"),
        "text: title; not read: nickname; no time",
    ),
    "cards.jsonl": (
        lines("", '{{"site": "热搜", "card": {{"said": "{text}"}}}}'),
        "text: card.said; not read: site; no time",
    ),
    "stray.csv": (
        "青禾保温杯,7\n晚棠台灯,护眼,学生\n" + lines("", GOODS + ",{n}").strip(),
        "text: column 1; not read: column 2; no time; 1 could not be read",
    ),
    "canal.jsonl": (
        lines("", '{{"type": "INSERT", "isDdl": false, "es": 177241500{n}000, "data": [{{"title": "{text}"}}]}}'),
        "text: each row of a change feed",
    ),
    "film.srt": ("1\n00:00:01,000 --> 00:00:02,000\n<i>青禾</i>\n\n2\n", "text: each subtitle; no time"),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_the_layout_in_a_line(tmp_path, name):
    content, expected = EXPORTS[name]
    assert layout_of(tmp_path / name, content).describe(reads_times=True) == expected


def test_a_title_and_its_body_are_one_text_and_a_copied_title_counts_once(tmp_path):
    content = "title,content\n周末,青禾的杯子很保温\n晚棠台灯,晚棠台灯到了\n,栖鹭发货了"
    expected = ["周末\n青禾的杯子很保温", "晚棠台灯到了", "栖鹭发货了"]
    assert [each.text for each in records(tmp_path / "a.csv", content)] == expected
    assert [each.text for each in records(tmp_path / "a.csv", text_field="1,content")] == expected
    assert [each.text for each in records(tmp_path / "a.csv", text_field="title")] == ["周末", "晚棠台灯", ""]


def test_lines_with_tabs_that_are_read_whole_are_pointed_out(tmp_path):
    assert [each.code for each in layout_of(tmp_path / "a.txt", lines("", "体育\t{text}")).notices] == ["field_tabs"]


def test_subtitles_give_what_is_said(tmp_path):
    content = "[Script Info]\n[Events]\nDialogue: 0,0:00:10.00,0:00:11.00,Default,,0,0,0,,{\\fs9}青禾,你好\\NHello"
    assert [each.text for each in records(tmp_path / "a.ass", content.encode("utf-16"))] == ["青禾,你好 Hello"]


@pytest.mark.parametrize(
    "written",
    [
        *("Mon Mar  2 09:30:00 2026", "Mon Mar 02 09:30:00 CST 2026", "Mon, 02 Mar 2026 01:30:00 GMT"),
        *("Mon Mar 02 2026 09:30:00 GMT+0800 (中国标准时间)", "March 2nd, 2026 9:30 AM", "2026.3.2 上午9:30"),
        *("2026年3月2日 星期一 9时30分", "发布于 2026-03-02 09:30 浙江", "２０２６／３／２ ９：３０"),
        *("46083.395833333", "1772415000000000"),
    ],
)
def test_uncommon_times(tmp_path, written):
    assert records(tmp_path / "a.tsv", f"text\ttime\n青禾\t{written}")[0].ts == MORNING.timestamp()


@pytest.mark.parametrize("written", ["Mar 2026", "Mar 2 09:30", "Mon Mar 02 09:30:00 PST 2026", "2026-13-45"])
def test_a_time_is_never_filled_in(tmp_path, written):
    layout = layout_of(tmp_path / "a.tsv", f"text\ttime\n青禾\t{written}")
    assert (layout.texts, layout.undated) == (1, 1)
    assert [(each.code, each.values) for each in layout.notices] == [("time_unread", ["1", written])]


def test_a_missing_year_follows_the_last_that_is_spelt_out_or_is_asked_for(tmp_path):
    path, content = tmp_path / "a.csv", "time,text\n03月02日 09:30,青禾\n"
    assert [each.code for each in layout_of(path, content).notices] == ["year_unknown"]
    assert records(path, year=2026)[0].ts == MORNING.timestamp()
    assert layout_of(path, content + "2019-12-30,晚棠\n2018-01-01,栖鹭").year == 2020
    now = datetime.now(ZONE)
    assert layout_of(path, f"time,text\n{now:%m月%d日},青禾\n{now.year}-01-01,晚棠").year == now.year


@pytest.mark.parametrize(
    ("content", "searches", "failed"),
    [
        ("排名,搜索词,搜索人气,点击率\n1,青禾,1.2万,8%\n2,晚棠,0,6%", {"青禾": 12_000, "晚棠": 1}, ["青禾", "晚棠"]),
        ("查询词,热度,返回条数\n青禾,2500 ~ 5000,0\n晚棠,7,3", {"青禾": 2500, "晚棠": 7}, ["青禾"]),
        ("青禾\t30\ncafe\u0301\t4\ncafé\t5", {"青禾": 30, "café": 9}, ["青禾", "café"]),
    ],
)
def test_a_query_logs_counts_and_hits(tmp_path, content, searches, failed):
    (path := tmp_path / "log.txt").write_text(content, "utf-8")
    decoder = RecordDecoder(zone=ZONE, max_bytes=10**6)
    decoder.reads_queries = True
    log = query_log(read_records(path, decoder))
    assert (log.searches, list(log.failed)) == (searches, failed)


@pytest.mark.parametrize("odd", ['{"text": "云杪", "uid": 7}', '{"text": "云杪", "uid": 7, "x": 1}', "云杪"])
def test_json_lines_in_bulk_are_those_read_one_by_one(tmp_path, odd):
    (path := tmp_path / "a.jsonl").write_text(lines("", '{{"text": "{text}", "uid": {n}}}') + f"\n{odd}\n", "utf-8")
    reads = list(read_in_bulk(path, RecordDecoder(zone=ZONE, max_bytes=10**6)))
    assert isinstance(reads[0], Run) == odd.endswith("7}")
    expected = [*zip(TEXTS, "01234", strict=True), ("云杪", "7" if "7" in odd else None)]
    assert [(each.text, each.author) for each in records(path)] == expected


def test_the_page_can_word_every_problem():
    package = files("shengci.services")
    phrases = "".join(each.read_text("utf-8") for each in (package / "http/page/phrases").iterdir())
    worded = set(re.findall(r'"error (\w+)"', phrases))
    sources = [*(package / "files").iterdir(), package / "records/decoder.py", package / "http/uploads.py"]
    texts = [source.read_text("utf-8") for source in sources if source.name.endswith(".py")]
    used = set(re.findall(r'(?:\.error\(|\.note\(|problem\(|code=)\s*"(\w+)"', "".join(texts)))
    assert used | set(MESSAGES) <= worded
