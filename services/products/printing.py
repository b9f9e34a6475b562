"""A report on products as a table or a file."""

from collections.abc import Iterator
from typing import Literal

from shengci.core.plurals import number_of
from shengci.miner.products.rows import RISING_TYPE, Product, ProductQuestion, ProductReport
from shengci.services.lexicon_store.reports import render_structs
from shengci.services.settings import Language
from shengci.services.tables import TableFormat, render
from shengci.services.trends.digest import render_digest
from shengci.services.trends.rows import Report

_IN_TERMINAL = ("name", "new", "kind", "first_seen", "now", "before", "example")
_COUNTS = {
    "brand": ("of a new brand", "of new brands"),
    "product": ("new product", "new products"),
    "kind": ("of a new kind", "of new kinds"),
    RISING_TYPE: ("rising", "rising"),
}


def render_products(
    report: ProductReport, format: TableFormat | Literal["html", "markdown"], name: str, language: Language
) -> Iterator[bytes]:
    if format == "table":
        return render(_IN_TERMINAL, map(_terminal_cells, report.products), format)
    if format == "html" or format == "markdown":
        return iter([render_digest(Report(days=report.days), report, format, name, language)])
    return iter(()) if report.notice else render_structs(Product, report.products, format)


def summary(report: ProductReport, question: ProductQuestion) -> str:
    """What stands under a table."""
    shown = f"{len(report.products):,} of {number_of(report.total, 'row')}"
    more = " Raise --limit for more." * (len(report.products) < report.total)
    if question.search:
        return f"{shown}.{more}" if report.total else f"None of the {report.known:,} known products has that name."
    period = f"{report.start} to {report.end}, {number_of(report.texts, 'text')}"
    if not report.total:
        is_narrowed = any((question.types, question.containing, question.brand, question.kind, question.category))
        return f"{period}: nothing {'that matches ' * is_narrowed}is new or rising."
    counts = (
        number_of(report.counts[kind], *words) for kind, words in _COUNTS.items() if kind in (question.types or _COUNTS)
    )
    return f"{period}: {shown} ({', '.join(counts)}).{more}"


def _terminal_cells(row: Product) -> tuple[object, ...]:
    return row.name, row.new, row.kind, (row.first_seen or "")[:10], row.now, row.before, row.example
