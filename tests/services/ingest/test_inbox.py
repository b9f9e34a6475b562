import random
import time
from collections import Counter

import pytest

from shengci.miner.rows import Row
from shengci.services.ingest.dead_letters import MAX_PAYLOAD, DeadLetter, read_dead_letters
from shengci.services.ingest.inbox import BacklogFullError, PositionRange
from shengci.services.ingest.masking import Pseudonyms
from shengci.services.records.decoder import Record
from shengci.services.windows.panes import pane_end, read_rows, sealed_panes

DAY = 86400
MONDAY = 1767542400.0  # 2026-01-05 in Shanghai


def test_a_batch_is_stored_only_from_where_its_source_stands(stream):
    inbox = (ours := stream()).inbox
    assert not inbox.advance(PositionRange("s", 3, 4), [Record("早", MONDAY)])
    assert inbox.advance(PositionRange("s", None, 1), [Record("一", MONDAY)])
    assert not inbox.advance(PositionRange("s", None, 1), [Record("一", MONDAY)])
    assert inbox.advance(PositionRange("s", 1, 2), [Record("二", MONDAY, author="甲", count=3)])
    assert inbox.positions() == {"s": 2}
    assert ours.rows() == [Row(MONDAY, "一"), Row(MONDAY, "二", Pseudonyms(ours.keys)["甲"], 3)]


def test_a_posted_batch_is_stored_once(stream):
    ours = stream()
    assert [ours.inbox.post([Record("一")], batch) for batch in ("a", "a", "b")] == [True, False, True]
    assert len(ours.rows()) == 2


@pytest.mark.parametrize("seed", range(3))
def test_racing_and_repeated_batches_store_each_record_once(stream, seed):
    rng, ours = random.Random(seed), stream()
    records = [Record(str(number), MONDAY + rng.uniform(0, 9 * DAY)) for number in range(300)]
    ours.inbox.advance(PositionRange("s", None, 0))
    seen = [0]
    while seen[-1] < len(records):
        start = rng.choice(seen[-3:])
        stop = min(start + rng.randint(1, 30), len(records))
        ours.inbox.advance(PositionRange("s", start, stop), records[start:stop])
        seen.append(ours.inbox.positions()["s"])
        if rng.random() < 0.2:
            ours.sealer.seal_live()
    assert Counter(row.text for row in ours.rows()) == Counter(record.text for record in records)


def test_each_record_goes_to_the_pane_of_its_own_time(stream):
    rng, ours = random.Random(0), stream(hop="6h", zone="America/New_York")
    times = [1772928000 + rng.uniform(-2 * DAY, 2 * DAY) for _ in range(2000)]  # the clocks change in here
    expected = Counter(pane_end(ts, 6 * 3600, ours.inbox.zone) for ts in times)
    ours.inbox.post([Record("一", ts) for ts in sorted(times, reverse=True)], "a")
    ours.sealer.seal_live()
    assert {pane.end: len(*read_rows(ours.keys, [pane])) for pane in sealed_panes(ours.keys)} == expected


def test_a_late_record_is_counted_in_the_next_window(stream):
    ours = stream()
    ours.inbox.post([Record("准时", MONDAY + 5 * DAY)], "a")
    ours.sealer.seal_live()
    ours.inbox.post([Record("迟到", MONDAY)], "b")
    assert [pane.end for pane in ours.progress.panes] == [MONDAY + 7 * DAY]
    assert ours.keys.redis.hget(ours.keys["totals"], "late") == b"1"


def test_a_record_from_the_future_is_dated_at_arrival_and_moves_no_watermark(stream):
    ours = stream()
    ours.inbox.post([Record("过去", MONDAY), Record("未来", time.time() + 400 * DAY)], "a")
    assert [source.watermark for source in ours.progress.sources] == [MONDAY]
    assert max(row.time for row in ours.rows()) <= time.time()


def test_a_full_backlog_refuses_the_batch_until_it_is_mined(stream):
    ours = stream(backlog_cap="1KB")
    ours.inbox.advance(PositionRange("s", None, 1), [Record("长" * 400, MONDAY)])
    assert not ours.inbox.has_room()
    with pytest.raises(BacklogFullError):
        ours.inbox.advance(PositionRange("s", 1, 2), [Record("等", MONDAY)])
    ours.sealer.seal_due()
    ours.mine_all()
    assert ours.inbox.advance(PositionRange("s", 1, 2), [Record("等", MONDAY)])


def test_dead_letters_are_bounded_in_number_and_size(stream):
    ours = stream(max_dead_letters=3)
    letters = [DeadLetter.of(f"t:0:{offset}", "bad", b"x" * 20_000, is_message=True) for offset in range(5)]
    ours.inbox.post([], "a", dead=letters)
    kept = [letter for _, letter in read_dead_letters(ours.keys)]
    assert [letter.position for letter in kept] == ["t:0:2", "t:0:3", "t:0:4"]
    assert (len(kept[0].payload), kept[0].size, kept[0].replayable) == (MAX_PAYLOAD, 20_000, False)
