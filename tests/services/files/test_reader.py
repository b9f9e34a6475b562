"""Files as people save them give the same records as a clean one."""

import csv
import gzip
import io
import json
import subprocess
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shengci import ShengciError
from shengci.services.files.reader import read_records
from shengci.services.files.source import BadRow
from shengci.services.records.decoder import RecordDecoder
from shengci.services.settings import load_settings
from tests.services.files.saving import workbook
from tests.support import SHENGCI, shengci
from tests.texts import invented_brands, listings

ZONE = ZoneInfo("Asia/Shanghai")
TEXTS = ["岚朵薇连衣裙,夏季新款", '冰丝阔腿裤 "垂感"', "显眼包抱枕;送礼"]
MORNING = datetime(2026, 1, 5, 8, tzinfo=ZONE).timestamp()
ROWS = [["编号", "商品名称", "时间"], *([number, text, "2026/1/5 8:00"] for number, text in enumerate(TEXTS))]
OBJECTS = [{"title": text, "ts": MORNING * 1000} for text in TEXTS]


def records(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_records(path, RecordDecoder.of(load_settings().for_channel("product"), ZONE)))


def table(rows, **dialect):
    csv.writer(written := io.StringIO(), **dialect).writerows(rows)
    return written.getvalue()


DATED = {
    "clean.csv": table(ROWS),
    "semicolons.csv": table(ROWS, delimiter=";"),
    "titled.csv": table([["一月商品导出"], [], ROWS[0], ROWS[1], ["", "", ""], *ROWS[2:]]),
    "gbk.csv": table(ROWS).encode("gbk"),
    "bom.csv": table(ROWS).encode("utf-8-sig"),
    "unicode-text.txt": table(ROWS, delimiter="\t").encode("utf-16"),
    "packed.csv.gz": gzip.compress(table(ROWS).encode()),
    "lines.jsonl": "\r\n\r\n".join(map(json.dumps, OBJECTS)),
    "array.json": json.dumps(OBJECTS, indent=2, ensure_ascii=False),
    "book.xlsx": workbook(
        [["一月"], ROWS[0], *([*row[:2], datetime.fromisoformat("2026-01-05T08:00")] for row in ROWS[1:])]
    ),
}


@pytest.mark.parametrize("name", DATED)
def test_tables_and_json(tmp_path, name):
    assert [(each.text, each.ts) for each in records(tmp_path / name, DATED[name])] == [(t, MORNING) for t in TEXTS]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\n\n"])
def test_plain_text(tmp_path, encoding, end):
    assert [each.text for each in records(tmp_path / "a.txt", end.join(TEXTS).encode(encoding))] == TEXTS


@pytest.mark.parametrize(
    "time", ["2026-01-05T00:00:00Z", "2026-01-05 08:00", "2026年1月5日 8:00", f"{MORNING:.0f}", f"{MORNING:.0f}000"]
)
def test_times(tmp_path, time):
    assert records(tmp_path / "a.csv", table([["text", "time"], ["岚朵薇", time]]))[0].ts == MORNING


@pytest.mark.parametrize(
    ("item", "text"),
    [
        (b'{"text": "a\tb\nc"}', "a\tb\nc"),
        (b'{"text": "a", "price": NaN}', "a"),
        (b'{"text": "a", "id": 18446744073709551615}', "a"),
        (rb'{"text": "cut \ud83d\u5c9a"}', None),
        (rb'{"text": "\ude00 cut"}', None),
    ],
    ids=["controls", "nan", "long id", "high surrogate", "low surrogate"],
)
def test_an_odd_item_of_a_json_array_is_read_or_is_the_only_one_lost(tmp_path, item, text):
    read = records(tmp_path / "a.json", b'[{"text": "first"}, %b, {"text": "last"},]' % item)
    assert [None if isinstance(each, BadRow) else each.text for each in read] == ["first", text, "last"]


def test_a_saved_page_gives_its_text_without_scripts_or_navigation(tmp_path):
    page = (
        "<meta charset=gbk><nav>首页</nav><script>var 变量</script><h1><b>岚朵薇</b>连衣裙</h1><p>冰丝&amp;阔腿裤</p>"
    )
    assert [each.text for each in records(tmp_path / "a.html", page.encode("gbk"))] == ["岚朵薇连衣裙", "冰丝&阔腿裤"]


@given(st.lists(st.text('岚朵a1,;"\t\n ', max_size=8).map("薇{}薇".format), min_size=1), st.sampled_from(",;\t"))
def test_any_cell_survives(tmp_path_factory, texts, delimiter):
    content = table([["id", "text"], *enumerate(texts)], delimiter=delimiter)
    assert [each.text for each in records(tmp_path_factory.getbasetemp() / "any.csv", content)] == texts


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("columns.csv", "甲,乙\n岚朵薇,连衣裙\n", "--field"),
        ("short.csv.gz", gzip.compress(table(ROWS).encode())[:-12], "gzip"),
        ("broken.json", '[\n{"text": "a"},\n{"text" "b"}\n]', "line 3"),
        ("broken.xlsx", workbook(ROWS)[:-200], "broken.xlsx"),
    ],
    ids=["columns", "gzip", "json", "xlsx"],
)
def test_a_file_that_cannot_be_read_gives_the_cause(tmp_path, name, content, cause):
    with pytest.raises(ShengciError, match=cause):
        records(tmp_path / name, content)


def test_a_bad_row_stops_mining_or_is_reported(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text("\n".join([*(json.dumps({"text": text}) for text in listings("岚朵薇")[:20]), '{"text": ']))
    stopped, skipped = shengci("mine", path, check=False), shengci("mine", path, "--skip-bad")
    assert (stopped.returncode, "line 21" in stopped.stderr) == (1, True)
    assert ("岚朵薇" in skipped.stdout, "line 21" in skipped.stderr) == (True, True)


def test_a_closed_pipe_ends_quietly(tmp_path):
    (tmp_path / "a.txt").write_text(
        "\n".join(text for brand in invented_brands(200) for text in listings(brand)), "utf-8"
    )
    command = [*SHENGCI, "tag", tmp_path, "--model", "commerce", "--format", "jsonl"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as tagging:
        assert json.loads(tagging.stdout.readline())["entities"]
        tagging.stdout.close()
        assert (
            tagging.stderr.read().replace(b"Compiling for this machine, once; later runs use the cached code.\n", b"")
            == b""
        )


def test_a_file_of_garbled_texts_is_refused_but_a_few_such_rows_are_not(tmp_path):
    clean = [text for brand in invented_brands(10) for text in listings(brand)]
    garbled = [text.encode().decode("gb18030", "ignore") for text in clean]

    def read(texts, **options):
        (path := tmp_path / "texts.txt").write_text("\n".join(texts), "utf-8")
        return list(read_records(path, RecordDecoder(zone=ZONE, max_bytes=10**6), **options))

    for texts in garbled, garbled[:3]:
        with pytest.raises(ShengciError, match="once read in a wrong encoding"):
            read(texts)
    assert len(read(garbled[:4] + clean)) == 4 + len(clean)
    assert len(read(garbled, encoding="utf-8")) == len(garbled)
