"""Tables whose columns have no usual names, and dates with the year last."""

import json
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shengci import ShengciError
from shengci.services.files.reader import read_records
from shengci.services.records.decoder import RecordDecoder
from shengci.services.settings import ChannelOptions
from tests.services.files.saving import workbook

ZONE = ZoneInfo("Asia/Shanghai")
TEXTS = ["青禾的杯子很保温", "刚收到晚棠台灯", "栖鹭发货有点慢", "朋友推荐了云杪", "第二次买青禾了"]


def records(path, content=None, **settings):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_records(path, RecordDecoder(**settings, zone=ZONE, max_bytes=10**6)))


def lines(header, row):
    return "\n".join([*filter(None, [header]), *(row.format(n=n, text=text) for n, text in enumerate(TEXTS))])


TABLES = {
    "numbered": lines("", "{n},{text}"),
    "unnamed": lines("", "家居日用,{text},5,2026年3月1日"),
    "labelled": lines("", "pos,{text}"),
    "english": lines("idx,remarks,time", "{n},{text},{n}天前"),
    "chinese": lines("买家,买家说了什么,星级", "用户{n},{text},5"),
    "only-words": lines("shop,said", "青禾旗舰店,{text}"),
    "from-pandas": lines(",0", "{n},{text}"),
    "titled": lines("三月导出,,\n,,\n序号,心得,星级", "{n},{text},5"),
    "titled-only": lines("三月导出,,\n,,", "{n},{text},5"),
    "comment-counts": lines("评论,文案", "{n},{text}"),
    "counts-and-comments": lines("评论,评论内容", "{n}万,{text}"),
    "units": lines("标题,销量,价格\n,件,元", "{text},{n},9.5"),
    "two-headers": lines("title,sales\n标题,销量", "{text},{n}"),
    "total": lines("标题,销量", "{text},{n}") + "\n合计,10",
    "totals": lines("日期,标题,销量", "2026-03-01,{text},{n}\n小计,,{n}") + "\nTotal:,-,10",
    "one-column": lines("comments", "{text}"),
}


@pytest.mark.parametrize("name", TABLES)
def test_the_only_column_of_prose_is_the_text(tmp_path, name):
    content = TABLES[name]
    saved = {
        "a.csv": content,
        "excel.csv": content.replace(",", ";").replace("\n", "\r\n").encode("gbk"),
        "a.tsv": content.replace(",", "\t").encode("utf-16"),
        "a.xlsx": workbook(line.split(",") for line in content.split("\n")),
    }
    if name in ("english", "chinese"):
        saved["unicode.txt"] = saved["a.tsv"]
    for file, each in saved.items():
        assert [record.text for record in records(tmp_path / file, each)] == TEXTS, file


@pytest.mark.parametrize("name", ["numbered", "unnamed", "english", "chinese"])
@pytest.mark.parametrize("file", ["a.csv", "a.txt"])
def test_a_number_names_a_column_and_no_header(tmp_path, name, file):
    assert [record.text for record in records(tmp_path / file, TABLES[name], text_field="2")] == TEXTS


def test_several_columns_of_prose_are_named(tmp_path):
    with pytest.raises(ShengciError, match=r"问 \('青禾的.*答 \('.*--field"):
        records(tmp_path / "a.csv", lines("序号,问,答", "{n},{text},{text}是吗"))
    with pytest.raises(ShengciError, match=r"columns 2 .*, 3 .*--field"):
        records(tmp_path / "a.csv", lines("", "{n},{text},{text}是吗"))


@pytest.mark.parametrize("name", ["name", "评价"])
def test_a_column_of_names_or_ratings_is_not_taken_beside_prose(tmp_path, name):
    assert [record.text for record in records(tmp_path / "a.csv", lines(f"{name},心得", "好{n},{text}"))] == TEXTS


def test_short_texts_that_look_like_units_or_totals_are_kept(tmp_path):
    read = records(tmp_path / "a.csv", "query,次数\n标题,3\n合计,5\n青禾,2\n总计,")
    assert [record.text for record in read] == ["标题", "合计", "青禾", "总计"]


def test_for_a_channel_units_and_totals_move_no_row_of_a_growing_file(tmp_path):
    rows = ["序号,标题,销量", ",,件", "1,青禾,3", "小计,,3", "2,晚棠,4", "合计,,7"]
    for size, texts in enumerate([[""], ["", "青禾"], ["", "青禾"], *[["", "青禾", "", "晚棠"]] * 2], 2):
        (path := tmp_path / "a.csv").write_text("\n".join(rows[:size]), "utf-8")
        assert [record.text for record in read_records(path, RecordDecoder.of(ChannelOptions(), ZONE))] == texts


def test_lines_of_text_with_commas_stay_lines(tmp_path):
    content = lines("", "{text},{n}分")
    for each in (content, lines("好,不错", "还行,{text}，下次还来")):
        assert [record.text for record in records(tmp_path / "a.txt", each)] == each.split("\n")


def test_a_text_that_opens_like_a_footer_is_kept(tmp_path):
    assert records(tmp_path / "a.csv", "内容,时间\n注：青禾很好用,2026-03-01")[0].text == "注：青禾很好用"


@pytest.mark.parametrize(
    "start", ["// 三月导出\n", "/* 三月\n导出 */\n", "// a\n// b\n\n"], ids=["line", "block", "several"]
)
@pytest.mark.parametrize("name", ["a.json", "a.txt"])
def test_json_may_start_with_a_comment(tmp_path, start, name):
    objects = [{"text": text} for text in TEXTS]
    for body in (json.dumps(objects), json.dumps({"data": objects}, indent=1), "\n".join(map(json.dumps, objects))):
        assert [record.text for record in records(tmp_path / name, start + body)] == TEXTS


def test_a_repost_is_no_comment(tmp_path):
    content = "//@青禾:好用\n[微笑]不错"
    assert [record.text for record in records(tmp_path / "a.txt", content)] == content.split("\n")


@pytest.mark.parametrize("day", ["2026-03-25", "2026年3月25日", "25/03/2026", "20260325"])
def test_with_no_header_the_only_column_of_dates_is_the_time(tmp_path, caplog, day):
    path, content = tmp_path / "a.csv", lines("", "177000000{n},{text},1.2.10," + day)
    assert {record.ts for record in records(path, content)} == {datetime(2026, 3, 25, tzinfo=ZONE).timestamp()}
    assert {record.ts for record in records(path, ts_field="none")} == {None}
    assert {record.ts for record in records(path, lines("", f"{day},{{text}},{day}"))} == {None}
    assert "columns 1, 3 could be the time" in caplog.text


def times(path, written):
    read = records(path, "text,date\n" + "".join(f"青禾,{each}\n" for each in written))
    return [each.ts and datetime.fromtimestamp(each.ts, ZONE).date() for each in read]


@given(
    st.lists(st.dates(date(2001, 1, 1), date(2030, 1, 1)), max_size=6),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y %H:%M", "%d.%m.%Y", "%d-%m-%Y 8:30 PM", "%m/%d/%y", "%d-%b-%Y"]),
)
def test_one_date_anywhere_settles_the_order_of_all(tmp_path_factory, days, form):
    days = [*days, date(2026, 3, 25)]
    assert times(tmp_path_factory.getbasetemp() / "dates.csv", [day.strftime(form) for day in days]) == days


def test_the_date_that_settles_the_order_may_be_far_down_a_json_file(tmp_path):
    rows = [{"text": "青禾", "date": "02/01/2026"}] * 5000 + [{"text": "青禾", "date": "13/01/2026"}]
    read = records(tmp_path / "a.jsonl", "\n".join(map(json.dumps, rows)))
    assert timedelta(seconds=read[-1].ts - read[0].ts).days == 11


def test_dates_that_the_file_leaves_open_are_not_guessed(tmp_path):
    path = tmp_path / "a.csv"
    assert times(path, ["01/05/2026", "05/05/2026"]) == [None, date(2026, 5, 5)]
    assert times(path, ["01/05/2026", "25/01/2026", "01/26/2026"]) == [None, date(2026, 1, 25), date(2026, 1, 26)]
    assert times(path, ["25/01/26", "31/31/2026"]) == [None, None]
