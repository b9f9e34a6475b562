"""The route for which products are new and rising."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, Query, Response

from shengci.miner.products.rows import DEFAULT_LIMIT, ProductReport
from shengci.services.http.wire import Existing, reply, shapes
from shengci.services.products.questions import question_of
from shengci.services.register.reporting import channel_products
from shengci.services.trends.rows import DEFAULT_PERIOD, LONGEST_FILTER, MOST_ROWS

router = APIRouter(prefix="/api/channels", tags=["products"])

_Filter = Annotated[str, Query(max_length=LONGEST_FILTER)]


@router.get("/{channel}/products", **shapes(ProductReport))
def list_products(
    served: Existing,
    period: Annotated[str, Query(description="Whole days, as in 1d or 4w.")] = DEFAULT_PERIOD,
    end: Annotated[date | None, Query(description="By default, the day of the newest text.")] = None,
    types: Annotated[list[str] | None, Query(alias="type", description="brand, product, kind or rising.")] = None,
    containing: _Filter = "",
    brand: _Filter = "",
    kind: _Filter = "",
    category: _Filter = "",
    search: Annotated[str, Query(max_length=LONGEST_FILTER, description="Any known product, by its name.")] = "",
    limit: Annotated[int, Query(ge=1, le=MOST_ROWS)] = DEFAULT_LIMIT,
    offset: Annotated[int, Query(ge=0)] = 0,
) -> Response:
    """The products that are new or rising, the most striking first; or a `notice` of why there can be no list."""
    filters = {"brand": brand, "kind": kind, "category": category, "search": search}
    question = question_of(period, end, types or (), containing, limit, offset=offset, **filters)
    return reply(channel_products(served.lexicon, question, served.runtime.settings.zone))
