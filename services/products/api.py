"""`shengci.products`."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import chain
from pathlib import Path

from shengci.core.errors import ShengciError
from shengci.core.frames import terms_of
from shengci.miner.products.rows import Product, ProductQuestion, ProductReport
from shengci.miner.settings import Counting
from shengci.services.client.remote import HttpLexicon
from shengci.services.defaults import DEFAULT_ZONE
from shengci.services.products.questions import question_of
from shengci.services.products.reporting import rows_products
from shengci.services.records.decoder import Record, RecordDecoder
from shengci.services.records.record import as_baseline
from shengci.services.records.rows import rows_of
from shengci.services.trends.api import DatedTexts, check_lists, dated_decoder, records_of
from shengci.services.trends.rows import MOST_ROWS


class _Server(HttpLexicon):
    def report(self, question: ProductQuestion) -> ProductReport:
        """A page at a time."""
        asked = {name: getattr(question, name) for name in ("end", "containing", "brand", "kind", "category", "search")}
        asked |= {"period": f"{question.days}d", "type": ",".join(question.types)}
        asked, rows = {name: value for name, value in asked.items() if value}, list[Product]()
        while True:
            limit = min(question.limit - len(rows), MOST_ROWS) if question.limit else MOST_ROWS
            report = self._get("/products", ProductReport, **asked, limit=limit, offset=len(rows))
            rows += report.products
            if not report.products or len(rows) >= min(report.total, question.limit or report.total):
                report.products = rows
                return report


def products(
    source: DatedTexts | Iterable[str],
    *,
    period: str | None = None,
    end: date | str | None = None,
    types: Sequence[str] = (),
    containing: str = "",
    brand: str = "",
    kind: str = "",
    category: str = "",
    search: str = "",
    limit: int | None = None,
    channel: str = "product",
    token: str | None = None,
    counting: Counting = "texts",
    baseline: DatedTexts | Iterable[str] | None = None,
    known: Iterable[str] = (),
    models: Sequence[str | Path] = (),
    text_field: str | None = None,
    ts_field: str | None = None,
    brand_field: str | None = None,
    category_field: str | None = None,
    zone: str = DEFAULT_ZONE,
) -> list[Product]:
    """Find the brands, products and kinds of goods that are new, and the products that are rising.

    `counting` and the arguments after it are for records. A server uses its channel's settings, and refuses a
    `baseline`.

    Args:
        source: A server's address, such as "http://127.0.0.1:8470". Or records of listings or posts: the path of a
            file, a DataFrame, dicts, pairs of a text and its time, or plain titles.
        period: The whole days that the report is about, such as "30d". By default it is "7d". With a `baseline` it is
            by default all of `source`, which then needs no dates.
        end: The last day of the period, such as "2026-01-05". By default, the day of the newest text.
        types: Keep only these sorts of row: "brand", "product", "kind" or "rising". By default, all.
        containing: Keep only products with this word in their name, or in one of their texts.
        brand: Keep only this brand, under any of its names.
        kind: Keep only kinds of goods that end with this word. 手机 keeps 折叠屏手机, but not 手机壳.
        category: Keep only products whose category contains this word.
        search: List any known product with this in its name, whether or not it is new.
        limit: The most rows to give. By default, all.
        channel: For a server, the channel to ask.
        token: For a server, its token, if it has one.
        counting: "texts" counts a repeated text once a day. "messages" counts every repeat, which suits a search log.
        baseline: A catalogue of what is already known, as records in any form that `source` takes.
        known: Names that are never reported as new.
        models: Recognizers, by name or path. The first that knows brands and goods is used, or else "commerce". Put
            "general" first to have every text read as a post.
        text_field: The column or key that holds the text. By default it is found by its name or its content.
        ts_field: The column or key that holds the time. By default it is found by its name.
        brand_field: The column or key that holds the brand. By default it is found by its name.
        category_field: The column or key that holds the category. By default it is found by its name.
        zone: The time zone in which days are counted, and of times that name no zone.

    Returns:
        A Product for each row of the report, the surest first.

    Raises:
        ShengciError: There is too little earlier text to tell what is new. The message says what is missing.
    """
    check_lists(types=types, known=known, models=models)
    question = question_of(
        period, end, types, containing, limit, brand=brand, kind=kind, category=category, search=search
    )
    if isinstance(source, str) and "://" in source:
        if baseline is not None:
            raise ShengciError("`baseline` goes with records. A channel reads one with `shengci run --baseline FILE`.")
        report = _Server(source, channel, token).report(question)
    else:
        fields = {
            "text_field": text_field,
            "ts_field": ts_field,
            "brand_field": brand_field,
            "category_field": category_field,
        }
        decoder = dated_decoder(counting, zone, **fields)
        listed = _records(() if baseline is None else baseline, decoder.for_baseline())
        rows = rows_of(chain(listed, _records(source, decoder)))
        report = rows_products(
            rows,
            question,
            models,
            decoder.zone,
            counting=counting,
            known=terms_of(known),
            as_one_period=baseline is not None and period is None,
        )
    if report.notice:
        raise ShengciError(report.notice)
    return report.products


def _records(source: DatedTexts | Iterable[str], decoder: RecordDecoder) -> Iterator[Record]:
    if isinstance(source, str | Path):
        return records_of(source, decoder)
    rows = (
        source if hasattr(source, "columns") else ((each, None) if isinstance(each, str) else each for each in source)
    )
    records = records_of(rows, decoder)
    return map(as_baseline, records) if decoder.reads_baseline else records
