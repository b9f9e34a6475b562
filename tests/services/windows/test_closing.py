import json
import math
import time

import pytest

from shengci.services.ingest.file_ingest import FileIngest
from shengci.services.ingest.inbox import PositionRange, RowMarks
from shengci.services.records.decoder import Record
from shengci.services.settings import load_settings
from shengci.services.windows.closing import due_panes
from shengci.services.windows.job_panes import context_panes
from shengci.services.windows.keys import DIRECT_PANES, KAFKA_PANES
from shengci.services.windows.panes import Pane, sealed_panes
from shengci.services.windows.progress import ABANDONED_SECONDS, OpenPane, Progress, Source, note_ends
from shengci.services.windows.scheduling import Planner
from tests.services.ingest.test_inbox import DAY, MONDAY

CHANNEL = load_settings(window="300s", hop="100s", grace="10s", idle="5s").for_channel("product")
PANES = [OpenPane(100, 1, opened=900), OpenPane(200, 1, opened=900), OpenPane(1100, 1, opened=900)]


def source(*, lag=0, checked=1000, watermark=-math.inf, heard=900, gained=None):
    return Source("s", 10, 10 + lag, checked, watermark, heard, heard if gained is None else gained)


@pytest.mark.parametrize(
    ("sources", "due"),
    [
        pytest.param([source(lag=1, watermark=215), source(lag=1, watermark=110)], [100], id="the slowest decides"),
        pytest.param([source(lag=1, watermark=109)], [], id="grace"),
        pytest.param([source(lag=1, watermark=215), source(lag=1)], [], id="a stalled worker is not idle"),
        pytest.param([source(lag=1, watermark=115), source()], [100], id="an idle partition holds nothing"),
        pytest.param([source(), source()], [100, 200], id="a silent stream closes by the clock"),
        pytest.param([source(heard=998)], [], id="caught up, but only just"),
        pytest.param([source(lag=1, watermark=215), source(heard=0, checked=902)], [], id="idle before the burst"),
        pytest.param([source(watermark=990), source(watermark=50, heard=999, gained=900)], [100, 200], id="trailing"),
        pytest.param([source(watermark=990), source(watermark=50, heard=999)], [], id="catching up"),
        pytest.param([source(watermark=150, heard=999, gained=900)], [100], id="alone, it trails nobody"),
        pytest.param([source(lag=1, watermark=5000)], [100, 200], id="nothing closes before its time"),
    ],
)
def test_when_windows_close(sources, due):
    assert [pane.end for pane in due_panes(Progress(now=1000, panes=PANES, sources=sources), CHANNEL)] == due


@pytest.mark.parametrize(("room", "numbers"), [(1000, [3, 4]), (15, [4]), (-5, [])])
def test_a_window_leaves_out_older_panes_first(room, numbers):
    earlier = [Pane(number, 100 * number, 10) for number in range(1, 5)]
    assert [pane.number for pane in context_panes(earlier, through=500, room=room, channel=CHANNEL)] == numbers


def nine_days(ours):
    ours.inbox.advance(PositionRange("s", None, 9), [Record("字", MONDAY + day * DAY + 60) for day in range(9)])
    note_ends(ours.keys, {"s": 99}, checked=time.time())


@pytest.mark.parametrize(("once", "jobs"), [(False, 3), (True, 8)])
def test_live_mining_that_is_behind_merges_windows_and_a_single_run_does_not(stream, once, jobs):
    ours = stream(max_pending_jobs=4, once=once)
    nine_days(ours)
    ours.sealer.seal_due()
    assert (ours.progress.pending_jobs, len(ours.progress.panes)) == (jobs, 1)


def test_a_source_that_nobody_reads_any_more_stops_holding_windows(stream):
    ours = stream()
    nine_days(ours)
    note_ends(ours.keys, {"other": 5}, checked=time.time())
    ours.sealer.seal_due()
    assert ours.progress.pending_jobs == 0
    note_ends(ours.keys, {"other": 5}, checked=time.time() - ABANDONED_SECONDS - 1)
    ours.sealer.seal_due()
    assert ours.progress.pending_jobs == 8


def test_a_pane_that_grows_while_it_is_being_sealed_is_sealed_whole(stream, monkeypatch):
    (ours := stream()).inbox.post([Record("早", MONDAY)], "first")
    add = Planner.add

    def add_as_more_comes(*arguments, **options):
        ours.inbox.post([Record("晚" * 99, MONDAY)], str(time.time()))
        add(*arguments, **options)

    monkeypatch.setattr(Planner, "add", add_as_more_comes)
    assert len(ours.rows()) == 2
    assert [pane.size for pane in sealed_panes(ours.keys)] == [ours.progress.backlog]
    ours.mine_all()
    assert ours.progress.backlog == 0


def test_a_file_neither_seals_nor_holds_a_streams_windows(stream, tmp_path):
    ours, path = stream(), tmp_path / "new.jsonl"
    path.write_text(json.dumps({"text": "文件", "ts": MONDAY + 30 * DAY}))
    ours.inbox.advance(PositionRange("s", None, 1), [Record("先", MONDAY)])
    note_ends(ours.keys, {"s": 99}, checked=time.time())
    ingest = FileIngest(ours.runtime, ours.channel, [path])
    for _ in range(2):
        ingest.step()
    ours.inbox.advance(PositionRange("s", 1, 2), [Record("中", MONDAY + 2 * DAY)])
    ours.sealer.seal_due()
    assert [pane.end for pane in sealed_panes(ours.keys)] == [MONDAY + DAY]
    while not ingest.done:
        ingest.step()
    ours.inbox.advance(PositionRange("s", 2, 3), [Record("后", MONDAY + 2 * DAY)])
    assert [pane.end for pane in sealed_panes(ours.keys)] == [MONDAY + DAY, MONDAY + 31 * DAY]
    assert ours.keys.redis.hgetall(ours.keys["totals"]) == {b"stored": b"4"}


def test_a_post_neither_seals_nor_waits_for_a_topic_that_is_steadily_delayed(stream):
    ours = stream(hop="1s", grace="0s", idle="0s")
    for position in range(3):
        delayed = [Record("迟", time.time() - 1200)]
        ours.inbox.advance(PositionRange("s", position or None, position + 1), delayed)
        ours.inbox.post([Record("今", time.time() - 1)], str(position))
        note_ends(ours.keys, {"s": position + 1 + (position == 0)}, checked=time.time())
        ours.sealer.seal_due()
        assert ours.progress.only(DIRECT_PANES).panes == []
        time.sleep(1)
    assert ours.keys.redis.hgetall(ours.keys["totals"]) == {b"stored": b"6"}


def test_the_end_of_one_topic_leaves_open_what_another_has_not_passed(stream):
    ours = stream()
    for topic, day in (("ended", 5), ("lagging", 2)):
        records = [Record("字", MONDAY + each * DAY + 60) for each in range(day + 1)]
        ours.inbox.advance(PositionRange(f"kafka:{topic}:0@id", None, 1), records)
    note_ends(ours.keys, {"kafka:ended:0@id": 1, "kafka:lagging:0@id": 99}, checked=time.time())
    assert not ours.sealer.seal_live(["ended"])
    assert ours.progress.closed == {KAFKA_PANES: MONDAY + 2 * DAY}


def test_the_panes_of_a_file_that_nobody_finished_are_mined_in_the_end(stream):
    ours = stream()
    ours.inbox.advance_files(PositionRange("files", None, 1), [Record("字", MONDAY)], [], RowMarks())
    assert ours.sealer.seal_due().panes == ours.progress.panes != []
    ours.keys.redis.hset(ours.keys["state"], "files:heard", time.time() - ABANDONED_SECONDS - 1)
    ours.sealer.seal_due()
    assert ours.progress.pending_jobs == 1


def test_ending_one_input_does_not_make_the_next_late(stream):
    ours = stream(window="3650d", hop="3650d")
    for batch in "abc":
        ours.inbox.post([Record("现在")], batch)
        ours.sealer.seal_live()
    assert ours.progress.closed[DIRECT_PANES] <= time.time()
    assert ours.keys.redis.hgetall(ours.keys["totals"]) == {b"stored": b"3"}
