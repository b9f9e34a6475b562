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
    """The products that are new or rising, the surest first. Raises ShengciError if the past is too short.

    `source` is a server's address, with its `channel` and perhaps its `token`. Or it is records, to which
    `counting` and what follows it apply: a file, a DataFrame, dicts, pairs of a text and its time, or bare titles.
    `baseline` is a catalogue of what is already known, in any of those forms. The `period` is 7d unless it is given;
    with a baseline it is then all of `source`, which needs no dates.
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
