"""The new products that a digest leads with, and the words that are left to list below them."""

import re
from collections.abc import Callable
from typing import get_args

from msgspec.structs import replace

from shengci.lexicon.folding import fold
from shengci.miner.products.rows import News, Product, ProductQuestion, ProductReport
from shengci.services.trends.rows import Question, Report, Trend

_NEWS_OF_TYPE = {
    "brand": ["brand"],
    "org": ["brand"],
    "product": ["product", "kind"],
    "series": ["product"],
    "model": ["product"],
}
"""Which products a digest has when it is narrowed to a type of word."""


def new_products(question: Question, report: Report, ask: Callable[[ProductQuestion], ProductReport]) -> ProductReport:
    """Those of the report's period, under its filters."""
    wanted = [news for kind in question.types for news in _NEWS_OF_TYPE.get(kind, [])]
    if question.types and not wanted:
        return ProductReport(days=question.days)
    return ask(
        ProductQuestion(
            days=question.days,
            end=report.end or question.end,
            types=tuple(wanted) or get_args(News),
            containing=report.containing,
            limit=question.limit,
        )
    )


def without_repeats(report: Report, products: ProductReport) -> Report:
    """A brand or a kind keeps its row unless it is what is new about a product, since its count is another."""
    names = "\n".join(fold(name) for row in products.products for name in (row.name, *row.spellings))
    news = {plain_name(name) for row in products.products for name in _news_of(row)}
    groups = {plain_name(name) for row in products.products for name in (row.brand, row.kind) if name}

    def is_repeat(trend: Trend) -> bool:
        term = plain_name(trend.term)
        is_part = trend.trend == "new" and term not in groups and bool(re.search(_as_a_word(term), names))
        return term in news or is_part

    return replace(report, trends=[trend for trend in report.trends if not is_repeat(trend)])


def plain_name(name: str) -> str:
    """Folded, and without spaces."""
    return "".join(fold(name).split())


def _news_of(product: Product) -> list[str]:
    part = {"brand": product.brand, "kind": product.kind}.get(product.new or "")
    return [product.name, *product.spellings, *filter(None, [part])]


def _as_a_word(term: str) -> str:
    """A pattern that finds 17promax in 17 pro max, but not x3 in x300."""
    before, after = (end.isascii() and end.isalnum() for end in (term[0], term[-1]))
    return "(?<![a-z0-9])" * before + " ?".join(map(re.escape, term)) + "(?![a-z0-9])" * after
