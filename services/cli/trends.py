"""`shengci trends` and `shengci queries`."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from shengci.core.errors import ShengciError
from shengci.core.plurals import number_of
from shengci.services.cli import inputs
from shengci.services.cli.options import RowFormat
from shengci.services.cli.place import Place
from shengci.services.cli.printing import print_chunks, progress
from shengci.services.cli.products import products_of_rows

if TYPE_CHECKING:
    from shengci.miner.products.rows import ProductQuestion, ProductReport
    from shengci.services.records.record import Record, Run
    from shengci.services.settings import Settings
    from shengci.services.trends.failed_queries import Catalogue

TypingModels = Annotated[
    list[str] | None, Option("--model", help="A model that types the words.", show_default="by channel")
]
Known = Annotated[list[Path] | None, Option(metavar="DICT", help="A dictionary of words beside jieba's.")]

log = logging.getLogger("shengci")


def trends(
    place: Place,
    files: Annotated[
        list[Path] | None, Argument(help="Dated files, to read with no service.", show_default="the channel")
    ] = None,
    *,
    period: Annotated[str, Option(help="Whole days, compared with as many before.")] = "7d",
    end: Annotated[
        str | None, Option(metavar="DAY", help="The period's last day.", show_default="that of the newest text")
    ] = None,
    kind: Annotated[list[str] | None, Option("--type", help="Only this type, such as brand.")] = None,
    containing: Annotated[str, Option(metavar="WORD", help="Only texts that hold this.", show_default=False)] = "",
    limit: Annotated[int, Option(min=1, help="The most new words, and the most rising.")] = 30,
    format: Annotated[
        Literal["table", "tsv", "csv", "jsonl", "html", "markdown"], Option(help="Rows, or the digest to pass on.")
    ] = "table",
    language: Annotated[Literal["zh", "en"] | None, Option(help="Of the digest.", show_default="zh")] = None,
    counting: Annotated[Literal["texts", "messages"] | None, Option(help="For files: messages for query logs.")] = None,
    known: Known = None,
    model: TypingModels = None,
    field: inputs.TextField = None,
    ts_field: inputs.TimeField = None,
    year: inputs.Year = None,
    date_order: inputs.DayOrder = None,
    encoding: inputs.Encoding = None,
    skip_bad: inputs.SkipBad = False,
) -> None:
    """Show the words that are new or rising, known ones too, the most striking first."""
    from shengci.services.lexicon_store.lexicon import Lexicon
    from shengci.services.records.rows import corpus_of_records
    from shengci.services.register.reporting import channel_products
    from shengci.services.trends import reporting
    from shengci.services.trends.digest import render_digest, render_trends
    from shengci.services.trends.new_products import new_products
    from shengci.services.trends.rows import Question
    from shengci.services.trends.wording import omissions

    question = Question.of(period, end, kind or (), containing, limit)
    flags = {"known": known, "models": model, "text_field": inputs.joined(field), "encoding": encoding}
    dates = {"ts_field": ts_field, "year": year, "date_order": date_order}
    settings = place.settings(counting=counting, digest_language=language, **flags, **dates)
    options = settings.for_channel(settings.channel)
    name = ", ".join(path.name for path in files[:3]) if files else options.name
    with ExitStack() as stack:
        if files:
            reads, (mining, models) = _reads(files, settings, skip_bad), reporting.file_settings(settings)
            corpus = corpus_of_records(reads)
            report = reporting.corpus_report(corpus, question, mining, models, settings.zone, options.known)
        else:
            lexicon = Lexicon(stack.enter_context(place.open())[0].store, options)
            report = reporting.channel_report(lexicon, question, settings.zone)

        def ask(asked: "ProductQuestion") -> "ProductReport":
            if files:
                return products_of_rows(inputs.rows_of_reads(reads), asked, settings)
            return channel_products(lexicon, asked, settings.zone)

        if format == "html" or format == "markdown":
            products = new_products(question, report, ask)
            print_chunks([render_digest(report, products, format, name, options.digest_language)])
        elif not report.notice:
            print_chunks(render_trends(report, format))
    if report.notice:
        log.warning("%s", report.notice)
    elif format == "table" or not report.trends:
        of_type = f" of type {' or '.join(question.types)}" * bool(question.types)
        found = "" if report.trends else f" Nothing{of_type} is new or rising."
        now, before = report.texts[:-3:-1]
        log.info(
            "%s to %s: %s, against %s before.%s", report.start, report.end, number_of(now, "text"), f"{before:,}", found
        )
    if format not in ("html", "markdown") and (omitted := omissions(report, "en")):
        log.info(
            "%s.%s", "; ".join(omitted), " Raise --limit for more." * (len(report.trends) < sum(report.totals.values()))
        )


def queries(
    place: Place,
    files: Annotated[
        list[Path], Argument(help="Query logs, with a count and the hits of each query if they have them.")
    ],
    *,
    catalogue: Annotated[
        list[Path] | None, Option(metavar="FILE", help="The texts that were searched.", show_default="the channel's")
    ] = None,
    limit: Annotated[int, Option(min=1)] = 100,
    form: RowFormat = "table",
    known: Known = None,
    model: TypingModels = None,
    field: inputs.TextField = None,
    count_field: Annotated[str | None, Option(help="The column of each query's number of searches.")] = None,
    hits_field: Annotated[str | None, Option(help="The column of its number of results.")] = None,
    encoding: inputs.Encoding = None,
    skip_bad: inputs.SkipBad = False,
) -> None:
    """List the unknown words behind searches that found nothing, and tell misspellings from gaps."""
    from shengci.services.files.reader import expand, read_records
    from shengci.services.files.source import BadRow
    from shengci.services.lexicon_store.reports import render_structs
    from shengci.services.records.decoder import Record, RecordDecoder
    from shengci.services.records.fields import NO_FIELD
    from shengci.services.records.rows import corpus_of_records
    from shengci.services.trends import failed_queries, reporting

    settings = place.settings(known=known, models=model, encoding=encoding)
    options = settings.for_channel(settings.channel)
    # The channel's own field names are those of the catalogue, not of the log.
    decoder = RecordDecoder(
        text_field=inputs.joined(field),
        ts_field=NO_FIELD,
        id_field=hits_field,
        author_field=NO_FIELD,
        count_field=count_field,
        brand_field=NO_FIELD,
        category_field=NO_FIELD,
        zone=settings.zone,
        max_bytes=options.max_message,
    )
    decoder.reads_queries = True

    def records() -> Iterator[Record]:
        for path in expand(files):
            for row in read_records(path, decoder, encoding=settings.encoding):
                if isinstance(row, BadRow):
                    inputs.report_bad_row(path, row, skip=skip_bad)
                else:
                    yield row

    searched, mining = failed_queries.query_log(records()), reporting.file_settings(settings)[0]
    if not searched.has_hits:
        if hits_field not in (None, NO_FIELD):
            raise ShengciError(f"No row has a number under {hits_field!r}: check --hits-field.")
        log.info("The log gives no hits, so every search in it counts as failed; --hits-field names their column.")
    with ExitStack() as stack:
        held: Catalogue | None
        if catalogue:
            held = failed_queries.corpus_catalogue(
                corpus_of_records(_reads(catalogue, settings, skip_bad, dated=False)), mining, options.models
            )
        else:
            lexicon, _ = stack.enter_context(place.open(may_be_new=True))
            if not (held := failed_queries.channel_catalogue(lexicon)):
                log.warning("Channel %s keeps no text, so gaps are not told apart: add --catalogue FILE.", lexicon.name)
            elif held.is_partial:
                log.warning(
                    "Channel %s no longer keeps all its text, so some gaps are unknown: add --catalogue FILE.",
                    lexicon.name,
                )
        words = failed_queries.failed_words(searched, held, mining, options.models)
    print_chunks(render_structs(failed_queries.FailedWord, words[:limit], form))
    if not words:
        failed = number_of(searched.failed.total(), "failed search", "failed searches")
        log.info("No unknown word is behind the %s.", failed)


def _reads(files: list[Path], settings: "Settings", skip_bad: bool, *, dated: bool = True) -> list["Record | Run"]:
    """A pipe can be read only once, and a digest needs its records for words and for products."""
    from shengci.discovery import MAX_MEGABYTES
    from shengci.services.files.reader import expand
    from shengci.services.records.decoder import RecordDecoder
    from shengci.services.records.fields import NO_FIELD

    unread = {"id_field": NO_FIELD, "max_message": MAX_MEGABYTES * 10**6} | ({} if dated else {"ts_field": NO_FIELD})
    decoder = RecordDecoder.of(settings.for_channel(settings.channel).model_copy(update=unread), settings.zone)
    with progress() as show:
        return list(inputs.read_into_memory(expand(files), decoder, settings.encoding, skip_bad, show))
