"""The `rising` order of a lexicon's listings: the last week's trends, as rows of terms."""

from collections.abc import Iterator
from datetime import datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from msgspec.structs import astuple

from shengci.lexicon.folding import fold
from shengci.services.lexicon_store.browsing import Query
from shengci.services.lexicon_store.lexicon import STATES, Lexicon
from shengci.services.lexicon_store.reports import Export, TermRow, is_dictionary
from shengci.services.lexicon_store.stored import StoredTerm
from shengci.services.tables import render
from shengci.services.trends.reporting import channel_report
from shengci.services.trends.rows import Question, Report, Trend

_IN_A_TERMINAL = ("term", "type", "state", "trend", "now", "before")


class RisingTerm(NamedTuple):
    trend: Trend
    stored: StoredTerm | None
    """None for a word that only a dictionary has."""

    def row(self, zone: ZoneInfo) -> TermRow:
        if self.stored:
            return TermRow.of(self.stored, zone)
        trend = self.trend
        return TermRow(
            term=trend.term,
            type=trend.type,
            state="known",
            score=0.0,
            support=trend.support,
            decided_by=None,
            decided_at=None,
            imported=False,
            first_seen=trend.first_seen,
            last_seen=trend.last_seen,
            spellings=(trend.term,),
            evidence={},
            examples=(trend.example,),
            on_or_before=trend.on_or_before,
        )


def rising_terms(lexicon: Lexicon, query: Query, zone: ZoneInfo) -> tuple[Report, list[RisingTerm]]:
    """A query for all states also gets the words that a dictionary knows."""
    report = channel_report(lexicon, Question(types=(query.type,) if query.type else (), limit=None), zone)
    trends = {
        key: trend
        for trend in report.trends
        if fold(query.search) in (key := fold(trend.term)) and (query.states == STATES or trend.state in query.states)
    }
    stored = lexicon.get(list(trends))
    return report, [RisingTerm(trend, stored.get(key)) for key, trend in trends.items()]


def points_of(trend: Trend, report: Report, zone: ZoneInfo) -> tuple[tuple[float, int], ...]:
    """The series, each count with the end of its period."""
    assert report.end
    end, series = datetime.combine(report.end + timedelta(1), time(), zone), trend.series
    return tuple(
        ((end - timedelta(report.days * (len(series) - 1 - at))).timestamp(), count) for at, count in enumerate(series)
    )


def export_rising(export: Export, terms: list[RisingTerm]) -> Iterator[bytes]:
    """Rows also have both counts. A dictionary leaves out the words that are known."""
    if is_dictionary(export.format):
        return export.chosen(term.stored for term in terms if term.stored)
    if export.format == "table":
        return render(
            _IN_A_TERMINAL, ([getattr(term.trend, name) for name in _IN_A_TERMINAL] for term in terms), "table"
        )
    rows = ((*astuple(term.row(export.zone)), term.trend.now, term.trend.before) for term in terms)
    return render((*TermRow.__struct_fields__, "now", "before"), rows, export.format)
