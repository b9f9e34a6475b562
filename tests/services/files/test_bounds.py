"""A file below the limits costs no more than its size, and one past them is refused in a few words."""

import random
import subprocess
import sys
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest
from pyarrow.parquet import write_table

from shengci import ShengciError
from shengci.services.files.labelled import read_labelled
from shengci.services.files.reader import read_dictionaries, read_dictionary, read_records
from shengci.services.records.decoder import RecordDecoder
from tests.caps import cpu_cap
from tests.services.files.saving import workbook
from tests.support import shengci

STARTS = [
    "",
    "",
    "text,ts\n",
    "term,type\n",
    "term,type\n好,",
    "好 ",
    "好 1.5 ",
    "好\t",
    '{"text":"',
    "[",
    "---\n",
    "好 O\n",
]
PIECES = [*'",\t a1.好[{]}:#-|<\\(/;%，。', "词语", "/*", "//", "<!--", "=>", "nz", "合计", "1" * 30, "\ufeff", "\x1f"]
ENDS = ["", "\n", "x\n", '"}\n', "\t!\n好好,1\n"]


def records(path):
    return list(read_records(path, RecordDecoder(zone=ZoneInfo("UTC"), max_bytes=10**6)))


def dictionaries(path):
    return list(read_dictionaries([path]))


def saved(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def refusal(read, path):
    """None if the file is read."""
    try:
        read(path)
    except ShengciError as error:
        return str(error).replace(str(path), "")
    return None


@pytest.mark.parametrize("read", [records, dictionaries, read_labelled])
def test_random_repetitive_files_are_read_or_refused_quickly(tmp_path, read):
    rng = random.Random(20)
    for _ in range(100):
        start, unit, end = rng.choice(STARTS), "".join(rng.choices(PIECES, k=rng.randint(1, 4))), rng.choice(ENDS)
        # One long line, or several that are just short enough to be a dictionary's.
        size, lines = rng.choice([(50_000, 1), (900, 5)])
        name = "a." + rng.choice(["txt", "csv", "tsv", "json"])
        print(name, repr(start), repr(unit), repr(end), size)
        path = saved(tmp_path / name, (start + unit * (size // len(unit)) + end) * lines)
        with cpu_cap(5):
            assert len(refusal(read, path) or "") < 1000


@pytest.mark.parametrize(
    "content",
    ["青禾 3 nt\n晚棠 1.5 " + "2026 " * 40 + "!\n", "text,ts\n" + "词语" * 100_000],
    ids=["many numbers", "one long cell"],
)
def test_a_dictionary_that_made_a_pattern_backtrack(tmp_path, content):
    with cpu_cap(5):
        assert len(refusal(dictionaries, saved(tmp_path / "a.txt", content)) or "") < 1000


def test_a_term_that_is_far_too_long_is_not_searched_for(tmp_path, caplog):
    path = saved(tmp_path / "a.csv", "term,type\n青禾,brand\n" + "a." * 5000 + ",brand\n")
    assert [entry.text for entry in read_dictionary(path)] == ["青禾"]
    assert "line 3: over 1000 characters" in caplog.text


def test_each_line_may_leave_a_quote_open(tmp_path):
    path = saved(tmp_path / "a.csv", "text,size\n" + '青禾12","3\n' * 30_000 + "晚棠,4\n")
    with cpu_cap(5):
        read = records(path)
    assert (len(read), read[-1].text) == (30_001, "晚棠")


def test_short_rows_under_a_wide_header(tmp_path):
    names = ",".join(f"c{number}" for number in range(16_000))
    path = saved(tmp_path / "a.csv", f"text,ts,{names}\n" + "青禾,2026-01-05\n晚棠\n茶馆,1.2.3\n" * 3000)
    with cpu_cap(10):
        read = records(path)
    assert [(each.text, bool(each.ts)) for each in read[-3:]] == [("青禾", True), ("晚棠", False), ("茶馆", False)]


@pytest.mark.parametrize(
    ("cell", "columns", "words"),
    [("青禾杯", 4000, "(+3,992) could be the text"), ("1", 20_000, "a table may have 16,384")],
)
def test_a_wide_table_gets_a_short_refusal(tmp_path, cell, columns, words):
    with cpu_cap(5):
        message = refusal(records, saved(tmp_path / "a.csv", ",".join([cell] * columns)))
    assert words in message
    assert len(message) < 500


def test_one_long_labelled_sentence(tmp_path):
    path = saved(tmp_path / "a.conll", ("青" * 200 + " O\n") * 30_000 + "禾 B-brand\n")
    with cpu_cap(5):
        (sentence,) = read_labelled(path)
    assert [label.start for label in sentence.entities] == [6_000_000]


def test_a_page_may_leave_many_blocks_open_but_not_too_many(tmp_path):
    assert [each.text for each in records(saved(tmp_path / "a.html", "<div>青禾" * 3000))] == ["青禾"] * 3000
    assert len(records(saved(tmp_path / "a.html", "<div>青禾</DIV>" * 20_000))) == 20_000
    assert "a page may have 10,000" in refusal(records, saved(tmp_path / "a.html", "</ul><div>青禾" * 30_000))


def test_a_page_whose_parser_would_copy_its_tags_without_end(tmp_path):
    # HTML's rules open each of the bold tags again in each paragraph.
    markup = "<p>" + "".join(f"<b id={number}>" for number in range(2000)) + "<p>青禾" * 2000
    assert "MB of memory" in refusal(records, saved(tmp_path / "a.html", markup))


def test_a_workbook_with_a_stray_cell_nearby_is_read(tmp_path):
    path = saved(tmp_path / "a.xlsx", workbook([["text"], *[["青禾"]] * 2000, {"AZ": "备注"}]))
    assert [getattr(each, "text", None) for each in records(path)] == ["青禾"] * 2000 + [None]


@pytest.fixture
def long_rows(tmp_path):
    """A few hundred bytes that stand for 800 MB."""
    column = pa.DictionaryArray.from_arrays([0] * 2048, ["青禾" * 65_000])
    write_table(pa.table({"text": column}), tmp_path / "a.parquet", compression="zstd", store_schema=False)
    return tmp_path / "a.parquet"


def test_long_rows_of_parquet_are_held_a_few_at_a_time(long_rows):
    program = """if True:
        import pathlib, sys, zoneinfo, pyarrow
        from shengci.services.files.reader import read_records
        from shengci.services.records.decoder import RecordDecoder
        decoder = RecordDecoder(zone=zoneinfo.ZoneInfo("UTC"), max_bytes=10**6)
        print(sum(len(each.text) for each in read_records(pathlib.Path(sys.argv[1]), decoder)))
        print(pyarrow.default_memory_pool().max_memory())
    """
    characters, peak = map(int, subprocess.check_output([sys.executable, "-c", program, long_rows]).split())
    assert characters == 2048 * 130_000
    assert peak < 100 * 10**6


def test_a_reader_of_parquet_can_pass_rows_on_as_it_goes(long_rows):
    held, most = [], [0]

    def pass_on():
        most[0] = max(most[0], len(held))
        held.clear()

    decoder = RecordDecoder(zone=ZoneInfo("UTC"), max_bytes=10**6)
    for record in read_records(long_rows, decoder, on_wait=pass_on):
        held.append(len(record.text))
    assert 0 < most[0] < 100
    assert "over 10 MB" in shengci("mine", long_rows, "--max-size", "10MB", check=False).stderr


def test_parquet_with_a_damaged_footer_is_read_or_refused(tmp_path):
    path = tmp_path / "a.parquet"
    write_table(pa.table({"text": ["青禾", "晚棠"], "sizes": [[1, 2], []]}), path, store_schema=False)
    whole = path.read_bytes()
    for place in range(len(whole) - 8 - int.from_bytes(whole[-8:-4], "little"), len(whole)):
        for byte in b"\0", b"\x7f":
            with cpu_cap(5):
                assert len(refusal(records, saved(path, whole[:place] + byte + whole[place + 1 :])) or "") < 500
