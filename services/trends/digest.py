"""A trend report as rows; or, led by new products, as one HTML page or as Markdown. Users' text stays text."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from html import escape
from pathlib import Path
from typing import Literal

from shengci.lexicon.folding import fold
from shengci.miner.products.rows import Product, ProductReport
from shengci.services.lexicon_store.reports import render_structs
from shengci.services.settings import Language
from shengci.services.tables import TableFormat, harmless, render
from shengci.services.trends.new_products import without_repeats
from shengci.services.trends.rows import Report, Trend
from shengci.services.trends.wording import (
    leaders,
    method,
    news_of,
    product_count,
    products_title,
    say,
    sections,
    summary,
)

_CHART_WIDTH, _CHART_HEIGHT, _BAR_PITCH = 96, 26, 12
_MOST_SPELLINGS = 3
_BLOCKS = "▁▂▃▄▅▆▇█"
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|~&#!$]")


def render_digest(
    report: Report, products: ProductReport, format: Literal["html", "markdown"], name: str, language: Language
) -> bytes:
    """With a `report` that has nothing but its question, the digest is of products alone."""
    write = as_html if format == "html" else as_markdown
    return write(without_repeats(report, products), products, name, language).encode(errors="replace")


def render_trends(report: Report, format: TableFormat) -> Iterator[bytes]:
    if format != "table":
        return render_structs(Trend, report.trends, format)
    rows = (
        (row.term, row.trend, row.type, row.now, row.before, sparkline(row.series), row.example)
        for row in sorted(report.trends, key=lambda row: row.trend)
    )
    return render(Trend.__struct_fields__[:7], rows, format)


def sparkline(series: list[int]) -> str:
    return "".join(_BLOCKS[-(-count * (len(_BLOCKS) - 1) // max(*series, 1))] for count in series)


def as_markdown(report: Report, products: ProductReport, name: str, language: Language) -> str:
    def plain(text: str) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", harmless(text))

    lines = [f"# {plain(say(language, 'title', name))}", ""]
    lines.append(" · ".join(map(plain, summary(report, products, language))))
    if products.total:
        header = [
            products_title(products, language),
            "",
            *(say(language, each) for each in ("first seen", "count", "example")),
        ]
        lines += "", f"## {products_title(products, language)} ({product_count(products, language)})", ""
        lines += f"| {' | '.join(header)} |", "|---|---|---|--:|---|"
    for row in products.products:
        about, news = _about(row, language), news_of(row, language)
        product = f"**{plain(row.name)}**" + f" ({plain(about)})" * bool(about)
        lines.append(f"| {product} | {news} | {_first_day(row)} | {row.now:,} | {plain(row.example or '')} |")
    if words := [f"**{plain(trend.term)}** {trend.before:,} → {trend.now:,}" for trend in leaders(report)]:
        lines += "", say(language, "leaders", say(language, "comma").join(words))
    for title, trends in sections(report, language):
        header = [say(language, "term"), "", say(language, "series", len(report.texts))]
        header += say(language, "counts"), say(language, "example")
        lines += "", f"## {plain(title)}", "", f"| {' | '.join(header)} |", "|---|---|---|--:|---|"
        for trend in trends:
            term = f"**{plain(trend.term)}**" + f" ({plain(_related(trend, language))})" * bool(trend.related)
            cells = term, say(language, trend.trend), sparkline(trend.series), f"{trend.before:,} → {trend.now:,}"
            lines.append(f"| {' | '.join(cells)} | {plain(trend.example)} |")
    if footer := method(report, products, language):
        lines += "", footer
    return "\n".join([*lines, ""])


def as_html(report: Report, products: ProductReport, name: str, language: Language) -> str:
    title, counts = _text(say(language, "title", name)), Counter(trend.trend for trend in report.trends)
    facts, footer = summary(report, products, language), method(report, products, language)
    facts += [
        say(language, f"{kind} words", count)
        for kind, count in sorted(counts.items())
        if count >= report.totals.get(kind, 0)
    ]
    return "\n".join(
        [
            f'<!doctype html><html lang="{language}"><head><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">""",
            f"<title>{title} {report.end or products.end or ''}</title>",
            f"<style>{Path(__file__).with_name('digest.css').read_text('utf-8')}</style></head><body>",
            f"<header><h1>{title}</h1><p>{''.join(f'<span>{_text(fact)}</span>' for fact in facts)}</p></header>",
            *(_product_section(products, language) if products.total else ()),
            _cards(report),
            *(line for section in sections(report, language) for line in _section(*section, report, language)),
            footer and f"<footer>{footer}</footer>",
            "</body></html>\n",
        ]
    )


def _text(text: str) -> str:
    return escape(harmless(text))


def _related(trend: Trend, language: Language) -> str:
    return say(language, "related", say(language, "comma").join(trend.related))


def _about(product: Product, language: Language) -> str:
    """Its kind and its other spellings, where they add to its name."""
    others = say(language, "comma").join([each for each in product.spellings if each != product.name][:_MOST_SPELLINGS])
    kind = product.kind if product.kind and product.kind not in product.name else ""
    return " · ".join(filter(None, [kind, others and say(language, "also written", others)]))


def _first_day(product: Product) -> str:
    return (product.first_seen or "")[:10]


def _product_section(products: ProductReport, language: Language) -> Iterator[str]:
    yield (
        f'<section class="products"><div class="legend"><h2>{products_title(products, language)}'
        f"<small>{product_count(products, language)}</small></h2>"
        f'<div>{say(language, "first seen")}</div><div class="counts">{say(language, "count")}</div>'
        f'<div class="example">{say(language, "example")}</div></div><ol>'
    )
    for row in products.products:
        yield (
            f'<li class="{"new" if row.new else "rising"}"><div class="term"><b>{_text(row.name)}</b>'
            f"<i>{news_of(row, language)}</i>"
            f"<small>{_text(_about(row, language))}</small></div><time>{_first_day(row)}</time>"
            f'<div class="counts"><b>{row.now:,}</b></div><div class="example">{_text(row.example or "")}</div></li>'
        )
    yield "</ol></section>"


def _cards(report: Report) -> str:
    cards = "".join(
        f'<div class="{trend.trend}"><strong>{_text(trend.term)}</strong>'
        f"{_counts(trend)}{_chart(trend.series, report)}</div>"
        for trend in leaders(report)
    )
    return cards and f"<aside>{cards}</aside>"


def _counts(trend: Trend) -> str:
    return f'<div class="counts"><span>{trend.before:,} →</span> <b>{trend.now:,}</b></div>'


def _section(title: str, trends: list[Trend], report: Report, language: Language) -> Iterator[str]:
    yield (
        f'<section><div class="legend"><h2>{_text(title)}<small>{len(trends)}</small></h2>'
        f'<div class="series">{say(language, "series", len(report.texts))}</div>'
        f'<div class="counts">{say(language, "counts")}</div>'
        f'<div class="example">{say(language, "example")}</div></div><ol>'
    )
    for trend in trends:
        related = f"<small>{_text(_related(trend, language))}</small>" * bool(trend.related)
        yield (
            f'<li class="{trend.trend}"><div class="term"><b>{_text(trend.term)}</b>'
            f"<i>{say(language, trend.trend)}</i>{related}</div>{_chart(trend.series, report)}"
            f'{_counts(trend)}<div class="example">{_marked(trend.example, trend.term)}</div></li>'
        )
    yield "</ol></section>"


def _chart(series: list[int], report: Report) -> str:
    assert report.start
    bars = []
    for back, count in enumerate(reversed(series)):
        height = max(round(_CHART_HEIGHT * count / max(series)), 2) if count else 1
        bars.append(
            f'<rect x="{_CHART_WIDTH - _BAR_PITCH * (back + 1)}" y="{_CHART_HEIGHT - height}" width="9" '
            f'height="{height}" rx="1"><title>{report.start - timedelta(report.days * back)}: {count}</title></rect>'
        )
    return (
        f'<svg viewBox="0 0 {_CHART_WIDTH} {_CHART_HEIGHT}" width="{_CHART_WIDTH}" height="{_CHART_HEIGHT}" '
        f'role="img" aria-label="{", ".join(map(str, series))}">{"".join(reversed(bars))}</svg>'
    )


def _marked(example: str, term: str) -> str:
    if (start := fold(example).find(fold(term))) < 0:
        return _text(example)
    stop = start + len(term)
    return f"{_text(example[:start])}<mark>{_text(example[start:stop])}</mark>{_text(example[stop:])}"
