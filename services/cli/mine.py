"""`shengci mine`: files in, terms out."""

import logging
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal
from zoneinfo import ZoneInfo

from typer import Option

from shengci.core.errors import ShengciError
from shengci.core.plurals import number_of
from shengci.miner.settings import THRESHOLD, Algorithm, Counting, MiningSettings
from shengci.services.cli import inputs
from shengci.services.cli.options import Config
from shengci.services.cli.printing import print_chunks, progress
from shengci.services.defaults import DEFAULT_ZONE, time_zone
from shengci.services.units import parse_size

if TYPE_CHECKING:
    from shengci.lexicon.terms import Term

MineFormat = Literal["table", "tsv", "csv", "jsonl", "jieba", "ik", "hanlp", "pkuseg", "lac"]

_FULL_FORMATS = ("csv", "jsonl")
_FULL_COLUMNS = "term type score support promoted algorithm spellings first_seen last_seen evidence examples"

log = logging.getLogger("shengci")


def mine(
    files: inputs.Files,
    *,
    algorithm: Annotated[
        Algorithm | None, Option(help="The ranker, or one of the two published methods.", show_default="ranked")
    ] = None,
    min_support: Annotated[
        int | None, Option(help="The fewest texts that a term must be in.", show_default="3")
    ] = None,
    every: Annotated[bool, Option("--all", help="Print every candidate, not only the terms worth promoting.")] = False,
    known: Annotated[list[Path] | None, Option(metavar="DICT", help="A dictionary of words that are not news.")] = None,
    format: Annotated[MineFormat, Option(help="A table, data, or another tool's dictionary.")] = "table",
    threshold: Annotated[
        float | None, Option(help="The score that promotes a term.", show_default=str(THRESHOLD))
    ] = None,
    counting: Annotated[
        Counting | None, Option(help="messages for query logs; occurrences for one long text.", show_default="texts")
    ] = None,
    ranker: Annotated[Path | None, Option(help="A ranker of your own, from `shengci train ranker`.")] = None,
    model: Annotated[
        list[str] | None, Option(help="A model that types the terms.", show_default="music, commerce, general")
    ] = None,
    threads: Annotated[int | None, Option(min=1, envvar="SHENGCI_THREADS", show_default="one a core")] = None,
    field: inputs.TextField = None,
    ts_field: inputs.TimeField = None,
    year: inputs.Year = None,
    date_order: inputs.DayOrder = None,
    author_field: Annotated[str | None, Option(help="The author's column, or none.")] = None,
    count_field: Annotated[str | None, Option(help="Likewise the count's.")] = None,
    zone: Annotated[
        str | None, Option(envvar="SHENGCI_ZONE", help="For times with no offset.", show_default=DEFAULT_ZONE)
    ] = None,
    encoding: inputs.Encoding = None,
    max_size: Annotated[str, Option(envvar="SHENGCI_MAX_SIZE", help="The most input to hold in memory.")] = "500MB",
    skip_bad: inputs.SkipBad = False,
    channel: inputs.FileChannel = None,
    config: Config = None,
) -> None:
    """Print the words in FILES that no dictionary has, best first."""
    from shengci.services.files.reader import expand
    from shengci.services.records.decoder import RecordDecoder
    from shengci.services.records.fields import NO_FIELD

    paths = expand(files)
    try:
        limit = parse_size(max_size)
    except ValueError as error:
        raise ShengciError(f"--max-size is {max_size!r}; {error}.") from None
    if sum(path.stat().st_size for path in paths if path.is_file()) > limit:
        raise inputs.too_large(limit)
    chosen = inputs.chosen_settings(
        config,
        channel,
        algorithm=algorithm,
        min_support=min_support,
        counting=counting,
        threshold=threshold,
        ranker=ranker,
        known=known,
        threads=threads,
        models=model,
        text_field=inputs.joined(field),
        ts_field=ts_field,
        year=year,
        date_order=date_order,
        author_field=author_field,
        count_field=count_field,
        zone=zone,
        encoding=encoding,
    )
    chosen["known"] = [entry.text for entry in inputs.dictionary_entries(chosen.get("known"))]
    settings = MiningSettings(
        **{each.name: chosen[each.name] for each in fields(MiningSettings) if each.name in chosen}
    )
    # A field that cannot change the result is not read, so it cannot stop the run either.
    decoder = RecordDecoder(
        text_field=chosen.get("text_field"),
        ts_field=chosen.get("ts_field"),
        year=chosen.get("year"),
        date_order=chosen.get("date_order"),
        brand_field=NO_FIELD,
        category_field=NO_FIELD,
        id_field=NO_FIELD,
        author_field=chosen.get("author_field"),
        count_field=chosen.get("count_field") if settings.counting == "messages" else NO_FIELD,
        zone=time_zone(str(chosen.get("zone", DEFAULT_ZONE))),
        max_bytes=limit,
    )
    decoder.reads_times &= format in _FULL_FORMATS
    with progress() as show:
        # In a list, so that it can be handed over and freed.
        read = [inputs.corpus_of_files(paths, decoder, encoding=chosen.get("encoding"), skip_bad=skip_bad, show=show)]
        texts = number_of(len(read[0].texts), "text")
        show(f"Mining {texts}")
        from shengci.discovery import DEFAULT_MODELS, discover

        models = chosen.get("models", DEFAULT_MODELS)
        terms = discover(read.pop(), settings, models=models, keep="all" if every else "promoted")
    print_chunks(_render(terms, format, decoder.zone))
    if not terms:
        hint = "" if every else " --all shows weaker candidates."
        least = settings.min_support
        log.info("No new terms in %s; a term must be in at least %d.%s", texts, least, hint)


def _render(terms: list["Term"], format: MineFormat, zone: ZoneInfo) -> Iterator[bytes]:
    from shengci.lexicon.formats import LeftOut, describe_left_out, dictionary_lines
    from shengci.lexicon.terms import Entry
    from shengci.services.tables import render, render_lines

    if format == "tsv":
        yield from render((), ((term.text, round(term.score, 4), term.support) for term in terms), format)
    elif format == "table":
        rows = ((term.text, term.type, term.score, term.support, term.examples[:1]) for term in terms)
        yield from render(("term", "type", "score", "support", "example"), rows, format)
    elif format == "csv" or format == "jsonl":
        yield from render(_FULL_COLUMNS.split(), (_full_row(term, zone) for term in terms), format)
    else:
        left_out: list[LeftOut] = []
        entries = (Entry(term.text, type=term.type, spellings=term.spellings) for term in terms)
        yield from render_lines(dictionary_lines(entries, format, left_out))
        if left_out:
            log.warning("%s", describe_left_out(left_out))


def _full_row(term: "Term", zone: ZoneInfo) -> tuple[object, ...]:
    from shengci.services.records.times import format_time

    return (
        *(term.text, term.type, round(term.score, 4), term.support, term.promoted, term.algorithm, term.spellings),
        *(format_time(term.first_seen, zone), format_time(term.last_seen, zone)),
        term.evidence,
        term.examples,
    )
