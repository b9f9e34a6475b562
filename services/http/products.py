"""The routes for which products are new and rising."""

from dataclasses import replace
from datetime import date
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Response

from shengci.core.errors import ShengciError
from shengci.miner.products.rows import DEFAULT_LIMIT, Product, ProductQuestion, ProductReport
from shengci.services.http.wire import Existing, reply, shapes
from shengci.services.lexicon_store.reports import render_structs
from shengci.services.products.questions import LONGEST_NAME, question_of
from shengci.services.register.reporting import channel_products
from shengci.services.tables import MEDIA_TYPES
from shengci.services.trends.rows import DEFAULT_PERIOD, LONGEST_FILTER, MOST_ROWS

router = APIRouter(prefix="/api/channels", tags=["products"])

_Filter = Annotated[str, Query(max_length=LONGEST_NAME)]


def _question(
    period: Annotated[str, Query(description="Whole days, as in 1d or 4w.")] = DEFAULT_PERIOD,
    end: Annotated[date | None, Query(description="By default, the day of the newest text.")] = None,
    types: Annotated[list[str] | None, Query(alias="type", description="brand, product, kind or rising.")] = None,
    containing: Annotated[str, Query(max_length=LONGEST_FILTER)] = "",
    brand: _Filter = "",
    kind: _Filter = "",
    category: _Filter = "",
    search: Annotated[str, Query(max_length=LONGEST_NAME, description="Any known product, by its name.")] = "",
) -> ProductQuestion:
    return question_of(
        period, end, types or (), containing, None, brand=brand, kind=kind, category=category, search=search
    )


Asked = Annotated[ProductQuestion, Depends(_question)]


@router.get("/{channel}/products", **shapes(ProductReport))
def list_products(
    served: Existing,
    question: Asked,
    limit: Annotated[int, Query(ge=1, le=MOST_ROWS)] = DEFAULT_LIMIT,
    offset: Annotated[int, Query(ge=0)] = 0,
) -> Response:
    """The products that are new or rising, the surest first; or a `notice` of why there can be no list."""
    page = replace(question, limit=limit, offset=offset)
    return reply(channel_products(served.lexicon, page, served.runtime.settings.zone))


@router.get("/{channel}/products/export", **shapes(bytes))
def export_products(served: Existing, question: Asked, format: Literal["csv", "jsonl"] = "csv") -> Response:
    """Every row of the same, as a file. Rows have no place for a `notice`, so with one they are refused."""
    report = channel_products(served.lexicon, question, served.runtime.settings.zone)
    if report.notice:
        raise ShengciError(report.notice, code="no_report")
    headers = {"Content-Disposition": f'attachment; filename="{served.name}-products-{report.end or "all"}.{format}"'}
    return Response(b"".join(render_structs(Product, report.products, format)), 200, headers, MEDIA_TYPES[format])
