"""`shengci products`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from shengci.core.errors import ShengciError
from shengci.miner.products.rows import DEFAULT_LIMIT
from shengci.services.cli import inputs
from shengci.services.cli.place import Place
from shengci.services.cli.printing import print_chunks, progress

if TYPE_CHECKING:
    from shengci.miner.products.rows import ProductQuestion, ProductReport
    from shengci.miner.rows import Row
    from shengci.services.settings import Settings

log = logging.getLogger("shengci")


def products(
    place: Place,
    files: Annotated[
        list[Path] | None, Argument(help="Listings or posts, to read with no service.", show_default="the channel")
    ] = None,
    *,
    period: Annotated[
        str | None,
        Option(help="Whole days. What was never seen before them is new.", show_default="7d; all with --baseline"),
    ] = None,
    end: Annotated[
        str | None, Option(metavar="DAY", help="The period's last day.", show_default="that of the newest text")
    ] = None,
    types: Annotated[
        list[str] | None, Option("--type", help="Only what is new as a brand, product or kind; or only rising.")
    ] = None,
    brand: Annotated[str, Option(help="Only this brand, under any of its names.", show_default=False)] = "",
    kind: Annotated[str, Option(help="Only this kind of goods, such as 手机.", show_default=False)] = "",
    category: Annotated[str, Option(help="Only stated categories that hold this.", show_default=False)] = "",
    containing: Annotated[str, Option(metavar="WORD", help="Only if a text holds this.", show_default=False)] = "",
    search: Annotated[str, Option(metavar="NAME", help="Find any known product, new or not.", show_default=False)] = "",
    limit: Annotated[
        int | None, Option(min=1, help="The most rows.", show_default=f"{DEFAULT_LIMIT}; all in tsv, csv and jsonl")
    ] = None,
    format: Annotated[
        Literal["table", "tsv", "csv", "jsonl", "html", "markdown"], Option(help="Rows, or the digest to pass on.")
    ] = "table",
    language: Annotated[Literal["zh", "en"] | None, Option(help="Of the digest.", show_default="zh")] = None,
    counting: Annotated[Literal["texts", "messages"] | None, Option(help="For files: messages for query logs.")] = None,
    baseline: Annotated[
        list[Path] | None, Option(metavar="FILE", help="For files: a catalogue of what is already known.")
    ] = None,
    known: Annotated[list[Path] | None, Option(metavar="DICT", help="Names that are never news.")] = None,
    model: Annotated[
        list[str] | None, Option("--model", help="For files: a model of brands and goods.", show_default="commerce")
    ] = None,
    field: inputs.TextField = None,
    ts_field: inputs.TimeField = None,
    year: inputs.Year = None,
    date_order: inputs.DayOrder = None,
    brand_field: inputs.BrandField = None,
    category_field: inputs.CategoryField = None,
    encoding: inputs.Encoding = None,
    skip_bad: inputs.SkipBad = False,
) -> None:
    """Show the brands, products and kinds of goods that are new, and the products that rise; the surest first."""
    from shengci.services.products.printing import render_products, summary
    from shengci.services.products.questions import question_of

    if baseline and not files:
        raise ShengciError("--baseline goes with files here. A channel reads one with `shengci run --baseline FILE`.")
    limit = limit or (None if format in ("tsv", "csv", "jsonl") else DEFAULT_LIMIT)
    question = question_of(
        period, end, types or (), containing, limit, brand=brand, kind=kind, category=category, search=search
    )
    fields = {"text_field": inputs.joined(field), "brand_field": brand_field, "category_field": category_field}
    dates = {"ts_field": ts_field, "year": year, "date_order": date_order}
    settings = place.settings(
        counting=counting, digest_language=language, known=known, models=model, encoding=encoding, **fields, **dates
    )
    options = settings.for_channel(settings.channel)
    if files:
        rows = _rows_of(files, baseline or [], settings, skip_bad=skip_bad)
        report = products_of_rows(rows, question, settings, as_one_period=bool(baseline) and period is None)
    else:
        from shengci.services.lexicon_store.lexicon import Lexicon
        from shengci.services.register.reporting import channel_products

        with place.open() as (lexicon, _):
            report = channel_products(Lexicon(lexicon.store, options), question, settings.zone)
    name = ", ".join(path.name for path in files[:3]) if files else options.name
    print_chunks(render_products(report, format, name, options.digest_language))
    if report.notice:
        log.warning("%s", report.notice)
    elif format == "table" or not report.products:
        log.info("%s", summary(report, question))


def _rows_of(files: list[Path], baseline: list[Path], settings: "Settings", *, skip_bad: bool) -> "list[Row]":
    from shengci.discovery import MAX_MEGABYTES
    from shengci.services.files.reader import expand
    from shengci.services.records.decoder import RecordDecoder

    options = settings.for_channel(settings.channel)
    decoder = RecordDecoder.of(options.model_copy(update={"max_message": MAX_MEGABYTES * 10**6}), settings.zone)
    with progress() as show:
        return inputs.rows_of_files(
            expand(files), decoder, encoding=settings.encoding, skip_bad=skip_bad, show=show, baseline=expand(baseline)
        )


def products_of_rows(
    rows: "list[Row]", question: "ProductQuestion", settings: "Settings", *, as_one_period: bool = False
) -> "ProductReport":
    from shengci.services.products.reporting import rows_products

    options = settings.for_channel(settings.channel)
    known = [entry.text for entry in inputs.dictionary_entries(options.known)]
    return rows_products(
        rows,
        question,
        options.models,
        settings.zone,
        counting=options.counting,
        known=known,
        as_one_period=as_one_period,
    )
