"""A question about products, as a person writes it. Light to import: no kernels."""

from collections.abc import Iterable
from datetime import date

from shengci.core.errors import ShengciError
from shengci.miner.products.rows import ProductQuestion
from shengci.services.trends.rows import DEFAULT_PERIOD, Question

LONGEST_NAME = 300
"""Room for a row's key."""


def question_of(
    period: str | None,
    end: str | date | None,
    types: Iterable[str],
    containing: str,
    limit: int | None,
    *,
    brand: str = "",
    kind: str = "",
    category: str = "",
    search: str = "",
    offset: int = 0,
) -> ProductQuestion:
    """With no limit, it asks for every row."""
    asked = Question.of(DEFAULT_PERIOD if period is None else period, end, types, containing.strip(), 1)
    words = {"brand": brand.strip(), "kind": kind.strip(), "category": category.strip(), "search": search.strip()}
    for name, word in words.items():
        if len(word) > LONGEST_NAME:
            raise ShengciError(
                f"`{name}` is over {LONGEST_NAME} characters; give one name.",
                code="filter_too_long",
                values=(LONGEST_NAME,),
            )
    return ProductQuestion(
        days=asked.days,
        end=asked.end,
        types=asked.types,
        containing=asked.containing,
        limit=limit,
        offset=offset,
        **words,
    )
