from itertools import count

from hypothesis import given
from hypothesis import strategies as st

from shengci.miner.trends.bulk import bulk_span, clock_day
from shengci.miner.trends.retention import ChunkInfo, over_cap, past_horizon, to_merge

steady = st.lists(st.integers(50, 150), min_size=4, max_size=30).map(lambda sizes: dict(enumerate(sizes, 1000)))


def chunks(sizes_by_day, *, is_dated=1, serials=None):
    serials = serials or count(1)
    return [ChunkInfo(next(serials), day, size, is_dated=is_dated) for day, sizes in sizes_by_day for size in sizes]


@given(steady, st.lists(st.one_of(st.integers(1, 900), st.integers(1100, 9000)), max_size=5))
def test_stray_dates_move_neither_the_clock_nor_the_span_out_of_the_bulk(days, strays):
    with_strays = days | dict.fromkeys(strays, 1)
    assert max(days) - 3 <= clock_day(with_strays) <= max(days)
    assert bulk_span(with_strays) == (min(days), max(days))


@given(steady, st.integers(1, 10**7))
def test_a_flood_of_any_size_over_one_midnight_does_not_move_the_clock_past_the_bulk(days, flood):
    assert (clock_day(days | {5000: flood, 5001: flood}) or 0) <= max(days)


def test_the_clock_follows_a_stream_that_starts_again_and_one_that_is_slow():
    assert clock_day({1000: 100, 1001: 100, 5000: 60, 5001: 60, 5002: 60}) == 5000
    assert clock_day(dict.fromkeys(range(1000, 1100), 1)) == 1088


def test_dated_text_ages_by_the_clock_and_undated_text_by_the_calendar():
    dated, undated = chunks([(100, [1]), (196, [1])]), chunks([(100, [1]), (896, [1])], is_dated=0)
    assert past_horizon(dated + undated, days=5, clock=200, today=900) == [dated[0], undated[0]]
    assert past_horizon(dated, days=5, clock=None, today=900) == []
    assert past_horizon(dated + undated, days=0, clock=None, today=900) == dated + undated


def test_over_the_cap_undated_text_goes_first_then_a_floods_end_then_the_oldest_days():
    serials = count(1)
    history = chunks([(day, [10]) for day in range(14)], serials=serials)
    flood, undated = chunks([(14, [10] * 9)], serials=serials), chunks([(99, [10] * 3)], is_dated=0, serials=serials)
    going = [over_cap(history + flood + undated, cap) for cap in (260, 240, 200, 140)]
    assert going[:3] == [[], undated[:0:-1], undated[::-1] + flood[:5:-1]]
    assert going[3] == undated[::-1] + flood[:1:-1] + history[:2]


def test_only_a_day_that_is_cut_short_gives_up_room_to_spare():
    history, flood = chunks([(day, [10]) for day in range(14)]), chunks([(14, [10] * 9)], serials=count(100))
    assert over_cap(history + flood, 230, spare=20) == []
    assert over_cap(history + flood, 229, spare=20) == flood[:6:-1]
    assert over_cap(large_and_small := chunks([(1, [99, 10])]), 100, spare=20) == large_and_small[1:]
    assert over_cap(history, 139, spare=20) == history[:1]


def test_a_flood_that_runs_past_midnight_evicts_no_history():
    stored = chunks([*((day, [1]) for day in range(14)), (14, [10] * 13), (15, [10] * 13)])
    assert {chunk.day for chunk in over_cap(stored, 128)} == {14, 15}


def test_a_stream_that_has_grown_for_good_keeps_its_recent_days_whole():
    stored = chunks([*((day, [1]) for day in range(100)), *((day, [25] * 4) for day in range(100, 106))])
    assert over_cap(stored, 650) == stored[:50]


def test_a_past_days_chunks_are_merged_and_todays_only_once_there_are_many():
    stored = chunks([(1, [100] * 3), (2, [200_000] * 2), (3, [100] * 15)])
    assert list(to_merge(stored)) == [stored[:3]]
    stored.append(ChunkInfo(99, 3, 100))
    assert list(to_merge(stored)) == [stored[:3], stored[5:]]
