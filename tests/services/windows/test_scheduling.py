"""The choice of preview or window, with no Redis."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shengci.services.windows.panes import Pane
from shengci.services.windows.scheduling import Choice, Event, Limits, Planner, Schedule, Unmined, choose

DAY, MB, NOW = 86400, 10**6, 1_800_000_000
LIMITS = Limits(7 * DAY, 32 * MB)


def after_a_window(*, size=10 * MB, new=1000, seconds=60, age=0, quiet=0):
    """`new` bytes have come in the `seconds` of event time since a window, and the last of them is `age` old."""
    end = NOW - age
    return Schedule(size, end - seconds, NOW - seconds, Unmined(5, 6, new, end, end, NOW - quiet))


@pytest.mark.parametrize(
    ("schedule", "event", "choice"),
    [
        pytest.param(Schedule(10 * MB, NOW, NOW), Event.ENDED, Choice.WAIT, id="nothing is new"),
        pytest.param(Schedule(unmined=Unmined(1, 1, MB, NOW, NOW, NOW)), Event.SEALED, Choice.WINDOW, id="the first"),
        pytest.param(after_a_window(), Event.SEALED, Choice.PREVIEW, id="a small hop"),
        pytest.param(after_a_window(size=150_000, seconds=1), Event.SEALED, Choice.WINDOW, id="a small window"),
        pytest.param(after_a_window(new=10 * MB), Event.SEALED, Choice.WINDOW, id="half the text is new"),
        pytest.param(after_a_window(seconds=199), Event.SEALED, Choice.PREVIEW, id="10 MB before 200 s"),
        pytest.param(after_a_window(seconds=201), Event.SEALED, Choice.WINDOW, id="10 MB after 200 s"),
        pytest.param(after_a_window(seconds=3 * DAY, age=DAY), Event.SEALED, Choice.PREVIEW, id="history"),
        pytest.param(after_a_window(seconds=4 * DAY, age=DAY), Event.SEALED, Choice.WINDOW, id="half the time is new"),
        pytest.param(after_a_window(new=MB), Event.ENDED, Choice.WINDOW, id="much at the end"),
        pytest.param(after_a_window(), Event.ENDED, Choice.WAIT, id="a little at the end"),
        pytest.param(after_a_window(), Event.LAST, Choice.WINDOW, id="a little at the end of a single run"),
        pytest.param(after_a_window(new=MB, quiet=59), Event.IDLE, Choice.WAIT, id="much, and not yet quiet"),
        pytest.param(after_a_window(new=MB, quiet=60), Event.IDLE, Choice.WINDOW, id="much, and quiet"),
        pytest.param(after_a_window(seconds=201), Event.IDLE, Choice.WINDOW, id="a little that has waited"),
    ],
)
def test_the_choice(schedule, event, choice):
    assert choose(schedule, event, NOW, LIMITS) is choice


@given(st.lists(st.tuples(st.integers(-9 * DAY, 9 * DAY), st.integers(1, 3 * MB)), min_size=1, max_size=30))
def test_every_pane_is_counted_by_one_window_and_leaves_the_backlog_once(hops):
    panes = [Pane(number, NOW + offset, size) for number, (offset, size) in enumerate(hops, 1)]
    schedule, jobs = Schedule(), []
    for pane in panes:
        (planner := Planner(schedule, NOW, LIMITS, lambda pane=pane: panes[: pane.number - 1])).add([pane], closed=NOW)
        schedule, jobs = planner.schedule, jobs + planner.jobs
    (planner := Planner(schedule, NOW + DAY, LIMITS, lambda: panes)).settle(Event.IDLE)
    windows = [job for job in jobs + planner.jobs if not job.preview]
    assert [number for job in windows for number in range(job.first, job.last + 1)] == [pane.number for pane in panes]
    assert sum(job.size for job in jobs + planner.jobs) == sum(pane.size for pane in panes)
