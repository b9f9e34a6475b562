from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shengci.services.windows.panes import pane_end

ZONES = [ZoneInfo(name) for name in ("Asia/Shanghai", "UTC", "America/New_York", "Asia/Kolkata")]


@pytest.mark.parametrize(
    ("time", "hop", "zone", "end"),
    [
        ("2026-01-05T23:59:59+08:00", 86400, "Asia/Shanghai", "2026-01-06T00:00:00+08:00"),
        ("2026-01-06T00:00:00+08:00", 86400, "Asia/Shanghai", "2026-01-07T00:00:00+08:00"),
        ("2026-01-06T10:07:00+08:00", 900, "Asia/Shanghai", "2026-01-06T10:15:00+08:00"),
        ("2026-03-08T00:30:00-05:00", 86400, "America/New_York", "2026-03-09T00:00:00-04:00"),
        ("2026-11-01T00:30:00-04:00", 86400, "America/New_York", "2026-11-02T00:00:00-05:00"),
    ],
)
def test_panes_are_half_open_and_follow_the_zone(time, hop, zone, end):
    assert (
        pane_end(datetime.fromisoformat(time).timestamp(), hop, ZoneInfo(zone))
        == datetime.fromisoformat(end).timestamp()
    )


@given(st.floats(0, 4e9), st.sampled_from([0.5, 1.1, 900, 3600, 86400, 302400]), st.sampled_from(ZONES))
def test_a_pane_ends_after_its_records_and_the_next_ends_later(time, hop, zone):
    end = pane_end(time, hop, zone)
    assert time < end <= time + hop + 3600
    assert pane_end(end, hop, zone) > end
