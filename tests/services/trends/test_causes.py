"""A report gives the true cause when it is empty, and says what it leaves out when it is not."""

from datetime import UTC, date

import pytest

from shengci.miner.products.rows import ProductReport
from shengci.miner.settings import Corpus, MiningSettings
from shengci.miner.trends.periods import Periods, TooLittleTextError
from shengci.services.records.times import parse_time
from shengci.services.trends.digest import render_digest
from shengci.services.trends.reporting import archive_of
from shengci.services.trends.rows import Report, Trend
from tests.services.trends.conftest import dated, usual_week
from tests.texts import listings

TWO_WEEKS = usual_week(0) + usual_week(1)


def periods(rows, days=7, end=None, containing=""):
    corpus = Corpus([text for text, _ in rows], times=[day and parse_time(day, UTC) for _, day in rows])
    archive, last = archive_of(corpus, MiningSettings(), UTC), end and date.fromisoformat(end)
    return Periods(archive, days=int(days), end=last, containing=containing, is_partial=False)


@pytest.mark.parametrize(
    ("rows", "asked", "code"),
    [
        ([(text, None) for text, _ in TWO_WEEKS], {}, "none_dated"),
        ([(text, "2026-01-05") for text, _ in TWO_WEEKS], {}, "one_day"),
        (TWO_WEEKS, {"end": "2026-01-25"}, "empty_period"),
        (TWO_WEEKS, {"end": "0001-01-01"}, "empty_period"),
        (usual_week(0)[:4], {"end": "2026-01-16"}, "empty_period"),
        (TWO_WEEKS, {"days": 28}, "short_past"),
        (usual_week(0) + usual_week(3), {}, "thin_past"),
        (TWO_WEEKS + dated(listings("岚朵薇"), 0), {"containing": "岚朵薇"}, "word_absent"),
        (TWO_WEEKS + dated(listings("岚朵薇"), 1), {"containing": "岚朵薇"}, "word_without_past"),
    ],
)
def test_each_cause_has_its_own_code_and_only_a_short_past_is_told_to_shorten_the_period(rows, asked, code):
    with pytest.raises(TooLittleTextError) as caught:
        periods(rows, **asked)
    error = caught.value
    assert (error.code, "shorten" in str(error).lower()) == (code, code == "short_past")
    if code == "short_past":
        assert periods(rows, days=error.values[2]).count == 2
    report = Report(days=7, notice=str(error), code=code, values=list(map(str, error.values)))
    said = render_digest(report, ProductReport(days=7), "markdown", "店", "zh").decode()
    assert not any(character.isascii() and character.isalpha() for character in said)


@pytest.mark.parametrize("format", ["html", "markdown"])
def test_a_digest_names_its_filter_and_what_it_leaves_out(format):
    row = Trend("岚朵薇", "rising", "brand", 9, 2, [2, 9], "岚朵薇面膜", [], 11, None, None, False, 3.0, "active")
    days = {"start": date(2026, 1, 12), "end": date(2026, 1, 18), "since": date(2026, 1, 5)}
    report = Report(days=7, **days, texts=[40, 50], types=("brand",), undated=1200, totals={"rising": 52}, trends=[row])
    for language, parts in {
        "en": ("Only these types: Brands", "Rising words: 1 of 52", "no date: 1,200"),
        "zh": ("只列出：品牌", "上升词共 52 个，列出 1 个", "1,200 条文本没有日期"),
    }.items():
        said = render_digest(report, ProductReport(days=7), format, "shop", language).decode()
        assert [part for part in parts if part not in said] == []
