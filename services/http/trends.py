"""Routes for what is new and rising."""

from datetime import date
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Response

from shengci.core.errors import ShengciError
from shengci.services.http.wire import Existing, reply, shapes
from shengci.services.register.reporting import channel_products
from shengci.services.settings import Language
from shengci.services.tables import MEDIA_TYPES
from shengci.services.trends.digest import render_digest, render_trends
from shengci.services.trends.new_products import new_products
from shengci.services.trends.reporting import channel_report, trend_texts
from shengci.services.trends.rows import (
    DEFAULT_LIMIT,
    DEFAULT_PERIOD,
    LONGEST_FILTER,
    MOST_ROWS,
    Question,
    Report,
    TextPage,
)

router = APIRouter(prefix="/api/channels", tags=["trends"])

_DIGESTS = {"html": ("html", "text/html"), "markdown": ("md", "text/markdown")}


def _question(
    period: Annotated[str, Query(description="Whole days, as in 1d or 4w.")] = DEFAULT_PERIOD,
    end: Annotated[date | None, Query(description="By default, the day of the newest text.")] = None,
    types: Annotated[list[str] | None, Query(alias="type")] = None,
    containing: Annotated[str, Query(max_length=LONGEST_FILTER, description="Only texts that hold this.")] = "",
    limit: Annotated[int, Query(ge=1, le=MOST_ROWS, description="Of the new, and of the rising.")] = DEFAULT_LIMIT,
) -> Question:
    return Question.of(period, end, types or (), containing, limit)


Asked = Annotated[Question, Depends(_question)]


@router.get("/{channel}/trends", **shapes(Report))
def list_trends(served: Existing, question: Asked) -> Response:
    """The words that are new or rising, the most striking first; or a `notice` of why there can be no list."""
    return reply(channel_report(served.lexicon, question, served.runtime.settings.zone))


@router.get("/{channel}/trends/texts", **shapes(TextPage))
def list_trend_texts(
    served: Existing,
    question: Asked,
    term: Annotated[str, Query(min_length=1, max_length=LONGEST_FILTER)],
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> Response:
    """The texts that a word's row counts in the period, the newest first."""
    return reply(trend_texts(served.lexicon, question, term, offset=offset))


@router.get("/{channel}/digest", **shapes(bytes))
def download_digest(
    served: Existing,
    question: Asked,
    format: Literal["html", "markdown", "csv", "jsonl"] = "html",
    language: Language | None = None,
) -> Response:
    """The same as a file to pass on. `html` and `markdown` lead with the period's new products.

    Rows have no place for a `notice`, so with one they are refused.
    """
    lexicon, zone = served.lexicon, served.runtime.settings.zone
    report = channel_report(lexicon, question, zone)
    if format == "html" or format == "markdown":
        products = new_products(question, report, partial(channel_products, lexicon, zone=zone))
        body = render_digest(report, products, format, served.name, language or lexicon.channel.digest_language)
        suffix, media_type = _DIGESTS[format]
    elif report.notice:
        raise ShengciError(report.notice, code="no_report")
    else:
        body, suffix, media_type = b"".join(render_trends(report, format)), format, MEDIA_TYPES[format]
    name = f"{served.name}-{report.end or 'trends'}.{suffix}"
    return Response(body, 200, {"Content-Disposition": f'attachment; filename="{name}"'}, media_type)
