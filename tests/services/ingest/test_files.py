"""Each record of a channel's files counts once."""

import json
import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shengci.services.files.dates import FileDates
from shengci.services.ingest import file_ingest, file_rows
from shengci.services.ingest.fingerprints import FingerprintCounter
from shengci.services.ingest.inbox import Inbox
from shengci.services.ingest.replay import replay
from shengci.services.records.record import UnreadableError
from shengci.services.windows.panes import sealed_panes
from tests.services.ingest.test_inbox import DAY, MONDAY
from tests.services.test_run import BRANDS, TEXTS, status, supports
from tests.support import json_lines, shengci


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(file_ingest, "_BATCH_ROWS", 7)


@pytest.fixture
def export(tmp_path):
    """Writes rows of (text, time) as a new file. A table numbers its rows afresh."""
    numbers = iter(range(10**6))

    def write(rows, suffix="jsonl"):
        lines = [json.dumps({"text": text, "ts": ts}) for text, ts in rows]
        if suffix == "csv":
            lines = ["编号,时间,标题", *(f"{number},{ts or ''},{text}" for number, (text, ts) in enumerate(rows))]
        (path := tmp_path / f"export-{next(numbers)}.{suffix}").write_text("\n".join(lines) + "\n", "utf-8")
        return path

    return write


def stored(ours):
    return Counter(row.text for row in ours.rows())


def test_a_file_that_grew_adds_only_its_new_rows(export, redis_url):
    rows = [(text, MONDAY + number * 3000) for number, text in enumerate(TEXTS)]
    path, where = export(rows), ["--redis", redis_url]
    shengci("run", "--once", path, *where)
    before = supports(*where)
    with path.open("a") as file:
        print(json.dumps({"text": f"又买了{BRANDS[0]}水壶", "ts": rows[0][1]}), file=file)
    assert "90 of its 91 rows were already stored" in shengci("run", "--once", path, *where).stderr
    assert supports(*where) == before | {BRANDS[0]: before[BRANDS[0]] + 1}


@pytest.mark.parametrize("seed", range(4))
def test_overlapping_exports_in_any_order_and_format_hold_each_record_once(stream, export, small_batches, seed):
    rng, ours = random.Random(seed), stream()
    # Records that are alike share a time, so an export by time has all of them or none.
    records = [(f"第{rng.randrange(9)}句", MONDAY + rng.randrange(12) * DAY) for _ in range(200)]
    covered = set()
    for _ in range(6):
        start = rng.randrange(12)
        days = {MONDAY + day * DAY for day in range(start, start + rng.randint(1, 6))}
        if rows := [row for row in records if row[1] in days]:
            ours.read(export(rng.sample(rows, len(rows)), rng.choice(["jsonl", "csv"])))
        covered |= days
    assert Counter((row.text, row.ts) for row in ours.rows()) == Counter(row for row in records if row[1] in covered)


def test_undated_texts_count_once_and_undated_queries_once_for_each_log(stream, export, store):
    monday, tuesday = [(text, None) for text in ("甲", "乙", "乙")], [(text, None) for text in ("丙", "乙")]
    logs = [export(monday), export([*monday, ("丁", None)]), export(tuesday)]
    (texts := stream()).read(*logs)
    assert stored(texts) == {"甲": 1, "乙": 2, "丙": 1, "丁": 1}
    texts.keys.redis.flushall()
    (queries := stream(counting="messages")).read(*logs)
    assert stored(queries) == {"甲": 1, "乙": 3, "丙": 1, "丁": 1}


def test_two_logs_of_one_day_count_apart_and_overlapping_exports_of_one_log_once(stream, export):
    app = [(text, MONDAY + day * DAY) for day in range(3) for text in ("甲", "乙")]
    web = [(text, MONDAY) for text in ("丙", "乙")]
    (ours := stream(counting="messages")).read(export(app[:4]), export(app[2:]), export(web))
    assert stored(ours) == {"甲": 3, "乙": 4, "丙": 1}


@pytest.mark.parametrize("last_line_end", [True, False])
def test_a_file_that_grew_is_known_under_other_settings_too(stream, export, last_line_end):
    rows = [(f"第{number}句", MONDAY if number % 3 else "下周") for number in range(30)]
    first = export(rows[:20], "csv")
    first.write_bytes(first.read_bytes()[: None if last_line_end else -1])
    stream().read(first)
    (ours := stream(ts_field="none")).read(export(rows, "csv"))
    assert stored(ours) == Counter(text for text, _ in rows)


def test_an_export_that_is_piped_to_a_single_run_counts_once_too(export, redis_url):
    rows, where = [(f"第{number}句", MONDAY) for number in range(30)], ["--redis", redis_url]
    for some in (rows[:20], rows[10:]):
        shengci("run", "--once", "--role", "ingest", "-", *where, stdin=export(some).read_text())
    assert status(*where)["stored"] == 30


def test_two_runs_at_once_store_their_common_rows_once(stream, export, small_batches):
    rows, ours = [(f"第{number}句", MONDAY) for number in range(90)], stream()
    paths = [export(rows[:60]), export(rows[:29:-1])]
    runs = [file_ingest.FileIngest(ours.runtime, ours.channel, [path]) for path in paths]
    while not all(run.done for run in runs):
        for run in runs:
            run.step()
    assert stored(ours) == Counter(text for text, _ in rows)


def test_what_is_remembered_is_bounded_and_a_growing_export_stays_in_it(stream, export, monkeypatch):
    monkeypatch.setattr(file_rows, "MAX_FILES", 5)
    ours, growing = stream(max_file_rows=200), []
    for day in range(40):
        growing.append((f"累计{day}", MONDAY))
        ours.read(export(growing), export([(f"其他{day}-{number}", MONDAY) for number in range(20)]))
    assert set(stored(ours).values()) == {1}
    redis, keys = ours.keys.redis, ours.keys
    assert sum(len(fields[b"fingerprints"]) for _, fields in redis.xrange(keys["files:rows"])) <= 200 * 8
    assert [redis.hlen(keys[name]) for name in ("positions", "heard", "ends")] == [1, 0, 0]
    assert len(redis.keys("*:file:*")) == 5


def test_a_large_undated_file_is_cut_into_bounded_hops_with_no_mine_role_running(stream, export, small_batches):
    (ours := stream(backlog_cap="50KB")).read(export([(f"{number:090}", None) for number in range(400)]))
    assert stored(ours).total() == 400
    assert max(pane.size for pane in sealed_panes(ours.keys)) < 15_000


def test_the_same_file_adds_nothing_even_when_its_records_are_forgotten(stream, export, small_batches):
    ours, path = stream(max_file_rows=10), export([(f"第{number}句", MONDAY) for number in range(100)])
    ours.read(path)
    ours.read(path)
    assert stored(ours).total() == 100


@pytest.mark.parametrize(
    ("written", "advice"), [("01/05/2026", {"date_order": "mdy"}), ("01月05日", {"year": 2026}), ("第二周", {})]
)
def test_a_bad_time_costs_no_text_and_following_the_advice_dates_it(stream, export, written, advice):
    path = export([(text, written) for text in ("甲", "乙", "乙")], "csv")
    (ours := stream()).read_and_mine(path)
    assert (ours.archived(), ours.status()["dead_letters"]) == ({("甲", None): 1, ("乙", None): 2}, 0)
    stream(**advice).read_and_mine(path)
    assert {bool(day) for _, day in ours.archived()} == {bool(advice)}
    assert ours.archived().total() == ours.status()["stored"] == 3


@pytest.mark.parametrize("counting", ["texts", "messages"])
def test_dates_that_are_mended_in_the_file_replace_the_undated_rows(stream, jsonl, small_batches, counting):
    ours, texts = stream(counting=counting), [*"甲乙丙乙丁戊己乙庚辛"]
    for bad in ({1, 2, 7, 9}, {7}, set()):
        rows = [(text, "昨天 12:30" if at in bad else MONDAY + at) for at, text in enumerate(texts)]
        ours.read_and_mine(jsonl(rows))
        assert ours.archived().total() == ours.status()["stored"] == len(texts)
        assert sum(not day for _, day in ours.archived().elements()) == len(bad)


def test_a_dated_text_does_not_replace_one_from_a_file_with_no_times(stream, export, tmp_path):
    (titles := tmp_path / "titles.txt").write_text("甲\n", "utf-8")
    (ours := stream()).read(titles, export([("乙", "昨天")]), export([("甲", MONDAY)]))
    assert stored(ours) == {"甲": 2, "乙": 1}


@pytest.mark.parametrize("replay_first", [True, False])
@pytest.mark.parametrize("mended", ["2026-01-05", "2026-05-01", "01/05/2026"])
def test_dates_that_an_earlier_release_refused_are_mended_and_also_replayed_and_count_once(
    stream, export, monkeypatch, mended, replay_first
):
    def refuse(_, moment):
        raise UnreadableError(f"{moment} is no time")

    texts, ours, undated = ["甲", "乙", "乙"], stream(), stream(ts_field="none")
    with monkeypatch.context() as earlier:
        earlier.setattr(FileDates, "read", refuse)
        ours.read(export([(text, "01/05/2026") for text in [*texts, "丙"]], "csv"))
    later = export([*((text, mended) for text in texts), ("丙", "25/05/2026")], "csv")
    remedies = [lambda: ours.read(later), lambda: replay(Inbox(undated.runtime, undated.channel))]
    for remedy in remedies[:: -1 if replay_first else 1]:
        remedy()
    assert stored(ours) == {"甲": 1, "乙": 2, "丙": 2}


def test_a_file_is_known_by_its_start_only_where_a_row_ends(stream, tmp_path):
    ours, path = stream(), tmp_path / "titles.txt"
    for content in ("甲\n乙", "甲\n乙丙\n"):
        path.write_text(content, "utf-8")
        ours.read(path)
    assert stored(ours) == {"甲": 1, "乙": 1, "乙丙": 1}


@pytest.mark.parametrize("suffix", ["jsonl", "json"])
def test_a_json_files_dead_letters_replay(tmp_path, redis_url, suffix):
    rows = [{"text": "好的"}, {"caption": "冰丝阔腿裤"}]
    (path := tmp_path / f"posts.{suffix}").write_text(
        json.dumps(rows, indent=1) if suffix == "json" else "\n".join(map(json.dumps, rows))
    )
    shengci("run", "--once", "--role", "ingest", path, "--redis", redis_url)
    assert "Stored 1 " in shengci("dead-letters", "replay", "--field", "caption", "--redis", redis_url).stderr
    assert json_lines(shengci("dead-letters", "list", "--format", "jsonl", "--redis", redis_url).stdout) == []


@given(st.lists(st.lists(st.integers(0, 9))))
def test_the_counter_agrees_with_pythons(batches):
    ours, expected = FingerprintCounter(), Counter()
    for batch in batches:
        ours.add(np.array(batch, np.uint64))
        expected.update(batch)
    assert ours.counts(np.arange(10, dtype=np.uint64)).tolist() == [expected[value] for value in range(10)]
