"""What expires or leaves the archive, and what does not make it."""

import time

import pytest

from shengci.services.archive import loading
from shengci.services.ingest.dead_letters import DeadLetter
from shengci.services.records.decoder import Record
from tests.services.ingest.test_inbox import DAY, MONDAY
from tests.services.test_run import status
from tests.services.windows.test_tallying import facts
from tests.support import Service, eventually, printed_rows, shengci
from tests.texts import invented_brands, listings, posts

IN_2012 = 1_330_000_000


def days_of(start, days, word="岚朵薇", a_day=20):
    return [(f"{text}{day}", start + day * DAY) for day in range(days) for text in listings(word, a_day, seed=day)]


def flood(ts, count=3000):
    return [(f"第{number}条 {text}", ts) for number, text in enumerate(posts("显眼包", count))]


@pytest.mark.parametrize("way", ["file", "post", "one dated today", "a day's flood"])
def test_later_text_with_no_dates_or_of_one_day_expires_no_candidate_and_no_history(stream, jsonl, way):
    ours = stream(algorithm="ranked")
    rows = [(text, IN_2012 + day * DAY) for day, brand in enumerate(invented_brands(9)) for text in listings(brand, 9)]
    rows += [(f"{text[:5]}雾屿岛 {number}", IN_2012) for number, text in enumerate(["新款正品的"] * 3)]
    ours.read_and_mine(jsonl(rows))
    terms, archived = ours.terms(), ours.archived()
    assert any(stored.state == "candidate" for stored in terms.values())
    if way == "post":
        ours.post_and_mine(["随手贴的一行"], None)
    else:
        later = {"file": [("随手贴的一行", None)], "one dated today": [("一行", time.time() - 60)]}
        ours.read_and_mine(jsonl(later.get(way) or flood(time.time() - DAY, 300)))
    assert ours.terms().keys() >= terms.keys()
    assert ours.archived() > archived


@pytest.mark.parametrize("ts", [None, MONDAY + 14 * DAY], ids=["undated", "one day"])
def test_a_flood_over_the_cap_evicts_no_dated_history(stream, jsonl, monkeypatch, ts):
    monkeypatch.setattr("shengci.services.ingest.file_ingest._BATCH_ROWS", 50)
    monkeypatch.setattr("shengci.services.windows.archiving._CHARACTERS_AT_ONCE", 1)
    ours = stream(history_cap="60KB")
    ours.read_and_mine(jsonl(days_of(MONDAY, 14)))
    history = ours.archived()
    ours.read_and_mine(jsonl(flood(ts)))
    kept = ours.archived()
    assert kept > history
    assert ours.status()["dropped_texts"] == history.total() + 3000 - kept.total() > 2000
    loading._copies.clear()
    assert ours.archived() == kept


def test_every_drop_shows_in_the_log_the_status_and_a_metric(redis_url, jsonl, tmp_path):
    env = {"SHENGCI_HISTORY": "5d", "SHENGCI_MAX_CANDIDATES": "1", "SHENGCI_MAX_DEAD_LETTERS": "1"}
    env |= {"SHENGCI_MAX_FILE_ROWS": "100"}
    files = jsonl(days_of(MONDAY, 9)), jsonl([{"caption": number} for number in range(3)])
    log = shengci("run", "--once", *files, "--redis", redis_url, env=env).stderr
    row = status("--redis", redis_url)
    assert (row["dropped_texts"], row["dropped_dead_letters"], row["expiry_clock"]) == (40, 2, "2026-01-11")
    with Service(tmp_path, "--redis", redis_url, "--role", "ingest", "--role", "serve") as service:
        for kind, logged in [
            ("texts", "texts have left the archive"),
            ("candidates", "candidates have expired"),
            ("dead_letters", "dead letters were dropped"),
            ("file_rows", "rows of files are no longer known"),
        ]:
            assert row[f"dropped_{kind}"] > 0
            assert logged in log
            assert eventually(lambda kind=kind: service.metric("shengci_dropped", kind=kind)) == row[f"dropped_{kind}"]


UNSET = [0, "0", 0.0, -1, "1970-01-01 08:00:00", "0001-01-01T00:00:00Z", "0000-00-00 00:00:00", "9999-12-31", 20458]


@pytest.mark.parametrize("stray", [*UNSET, "2003-05-01", "2099-01-01"])
def test_a_zero_is_no_date_and_a_stray_time_marks_no_other_term(stream, jsonl, stray):
    ours = stream()
    ours.read_and_mine(jsonl([("岚朵薇有一条怪日期", stray), *days_of(MONDAY, 3)]))
    ours.read_and_mine(jsonl(days_of(MONDAY + 3 * DAY, 2, "珂缇娅")))
    assert facts(ours, "珂缇娅")[1:] == ("2026-01-08", "2026-01-09", False)
    assert facts(ours)[:2] == (61, stray if stray == "2003-05-01" else "2026-01-05")
    assert ours.progress.dead_letters == 0


@pytest.mark.parametrize("stray", ["2024-05-01", "2026-06-01", None])
def test_a_stray_time_does_not_move_the_period_of_a_report(stream, jsonl, redis_url, stray):
    ours = stream()
    ours.read_and_mine(jsonl([*days_of(MONDAY, 14), *days_of(MONDAY + 8 * DAY, 6, "珂缇娅", 3)]))

    def report():
        return {row["term"]: (row["trend"], row["series"]) for row in printed_rows("trends", "--redis", redis_url)}

    before = report()
    assert before["珂缇娅"] == ("new", [0, 18])
    ours.post_and_mine(
        ["一条怪日期"] if stray else posts("随手贴", 60), stray and time.mktime(time.strptime(stray, "%Y-%m-%d"))
    )
    assert report() == before


def test_undated_text_leaves_the_archive_when_it_was_read_long_ago(stream, monkeypatch):
    ours, then = stream(history="30d"), time.time() - 40 * DAY
    with monkeypatch.context() as patch:
        patch.setattr("shengci.services.ingest.inbox.time.time", lambda: then)
        ours.inbox.post([Record("上个月贴的")], "old")
    ours.post_and_mine(["今天贴的"], None)
    assert [text for text, _ in ours.archived()] == ["今天贴的"]


def test_a_text_a_minute_is_kept_in_few_chunks_and_counted_once(stream, store):
    ours, texts = stream(hop="1m", counting="messages"), [f"岚朵薇{number}号" for number in range(120)]
    ours.post_and_mine(listings("岚朵薇"), MONDAY)
    for minute, text in enumerate(texts):
        ours.post_and_mine([text], MONDAY + DAY - 3600 + 60 * minute)
    assert ours.keys.redis.hlen(store.key("product", "history:chunks")) <= 2 + 16
    assert int(ours.keys.redis.hget(store.key("product", "history:state"), "size")) < 150 * 60
    archived = ours.archived()
    loading._copies.clear()
    assert (ours.archived(), facts(ours)[0]) == (archived, 150)


def test_dead_letters_over_the_limit_are_counted(stream):
    ours = stream(max_dead_letters=3)
    ours.inbox.post([], "a", dead=[DeadLetter.of("here", "bad", b"x", is_message=True)] * 5)
    assert ours.status()["dropped_dead_letters"] == 2
