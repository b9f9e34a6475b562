"""What each release stored opens whole. Its folder here is made by write.py, and is never made again."""

import gzip
import json
import shutil
from pathlib import Path

import pytest

from tests.releases.questions import OWN_RANKING, SHIPPED_RANKING, SOCIAL_TERMS, STATUS, TERMS, answers, command_in
from tests.services.test_run import status
from tests.support import SHENGCI, json_lines, shengci

KEPT = sorted(path.parent for path in Path(__file__).parent.glob("*/printed.json.gz"))
STORED_COUNTS = ("channel", "stored", "late", "lost", "dead_letters", "pending_jobs", "parked_jobs")


@pytest.fixture(params=KEPT, ids=lambda kept: kept.name)
def ask(request, tmp_path):
    """Gives the rows that the release printed for each command, and those of today."""
    printed = json.loads(gzip.decompress((request.param / "printed.json.gz").read_bytes()))
    return lambda name: (printed[name], answers(SHENGCI, request.param, tmp_path, name))


def only(fields, rows):
    return [{field: row[field] for field in fields} for row in rows]


def as_then(now, then):
    """Without the fields that have been added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {field: as_then(now[field], value) for field, value in then.items() if field in now}
    return now


def assert_same_rows(command, then, now):
    if command == STATUS:
        then, now = only(STORED_COUNTS, then), only(STORED_COUNTS, now)
    elif "changes" in command:
        now = now[: len(then)]
    elif "term" in then[0]:
        then, now = (sorted(rows, key=lambda row: row["term"]) for rows in (then, now))
    assert len(now) == len(then), command
    assert list(map(as_then, now, then)) == then, command


@pytest.mark.parametrize("name", ["folder", "backup", "folder_undone", "backup_undone", "repeated", "recognizer"])
def test_everything_stored_is_there(ask, name):
    then, now = ask(name)
    assert then
    if name == "repeated":
        # The release refused one row for its time, and reading the file again now keeps that row's text.
        then[STATUS] = [row | {"stored": row["stored"] + (row["channel"] == "product")} for row in then[STATUS]]
    for command, rows in then.items():
        assert_same_rows(command, rows, now.get(command, []))
    if TERMS in then:
        assert {row["state"] for row in now[TERMS]} == {"active", "candidate", "rejected"}


def test_a_queued_job_and_open_panes_are_mined(ask):
    then, now = ask("resumed")
    assert_same_rows(STATUS, then[STATUS], now[STATUS])
    assert [row["open_panes"] for row in now[STATUS]] == [0] * len(then[STATUS])

    def facts(printed):
        rows = {row["term"]: row for row in printed[SOCIAL_TERMS]}
        queued, in_open_panes, approved = rows["显眼包"], rows["雾屿岛"], rows["锈鹿电波"]
        return only(("support", "first_seen", "last_seen"), [queued, in_open_panes]), approved["state"]

    assert facts(now) == facts(then)


def test_a_ranker_gives_its_own_scores(ask):
    """Later rules may drop some candidates or adjust their scores, so most must agree, not all."""
    then, now = ask("ranker")
    own, shipped, today = (
        {row["term"]: row["score"] for row in rows}
        for rows in (then[OWN_RANKING], then[SHIPPED_RANKING], now[OWN_RANKING])
    )
    retrained = [term for term in own if abs(own[term] - shipped.get(term, own[term])) > 0.3]
    valued = [term for place, term in enumerate(own) if own[term] > 0.2 or place < 10]
    for terms in retrained, valued:
        found = [term for term in terms if term in today]
        assert len(found) >= 10
        assert sum(abs(today[term] - own[term]) < 0.05 for term in found) >= 0.8 * len(found)


@pytest.mark.parametrize("kept", KEPT, ids=lambda kept: kept.name)
def test_a_stored_file_that_grew_adds_its_new_row_and_the_one_whose_time_was_unreadable(kept, tmp_path):
    shutil.unpack_archive(kept / "data.tar.gz", tmp_path, filter="data")
    where, grown = ["--data-dir", tmp_path / "shengci-data", "--channel", "product"], tmp_path / "grown.jsonl"
    grown.write_bytes((kept / "titles.jsonl").read_bytes() + '{"text": "新的一行"}\n'.encode())
    before = status(*where)["stored"]
    for ts_field, added in (("ts", 2), ("none", 2), ("none", 2)):
        shengci("run", "--once", "--role", "ingest", grown, *where, env={"SHENGCI_TS_FIELD": ts_field})
        assert status(*where)["stored"] == before + added


@pytest.mark.parametrize("kept", KEPT, ids=lambda kept: kept.name)
def test_a_stored_terms_history_goes_on_from_what_was_known(kept, tmp_path):
    shutil.copytree(kept, tmp_path, dirs_exist_ok=True)
    run = command_in(SHENGCI, tmp_path)

    def facts():
        [row] = [row for row in json_lines(run(TERMS)) if row["term"] == "云栖鹿"]
        return row["support"], row["first_seen"], row["last_seen"][:10], row["on_or_before"]

    run("restore backup.gz")
    support, first_seen, _, _ = facts()
    (tmp_path / "later.jsonl").write_text('{"text": "又见云栖鹿", "ts": "2026-06-01"}\n', "utf-8")
    run("run --once later.jsonl")
    later_support, *dates = facts()
    assert later_support >= support > 1
    assert dates == [first_seen, "2026-06-01", kept.name == "0.1.0"]
