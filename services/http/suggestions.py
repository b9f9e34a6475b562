"""The route that completes a search as it is typed."""

from typing import Annotated, Literal

import msgspec
from fastapi import APIRouter, Query, Response

from shengci.services.http.wire import Loaded, reply, shapes

MAX_PREFIX_CHARACTERS, MAX_SUGGESTIONS = 200, 50

router = APIRouter(prefix="/api/channels/{channel}", tags=["search"])


class SuggestionRow(msgspec.Struct, gc=False):
    """`texts` counts those that name it."""

    text: str
    source: Literal["term", "product"]
    type: str | None
    texts: int
    rising: bool


class Suggested(msgspec.Struct):
    suggestions: list[SuggestionRow]


@router.get("/suggest", **shapes(Suggested))
async def suggest(
    served: Loaded,
    q: Annotated[str, Query(max_length=MAX_PREFIX_CHARACTERS, description="Characters, pinyin or initials.")],
    limit: Annotated[int, Query(ge=1, le=MAX_SUGGESTIONS)] = 10,
) -> Response:
    """The terms and products that start with `q`, the most used and the rising first."""
    found = await served.suggest(q, limit)
    return reply(
        Suggested([SuggestionRow(each.text, each.source, each.type, each.texts, each.rising) for each in found])
    )
