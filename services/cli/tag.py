"""`shengci tag`: files in, entities out."""

import logging
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, cast

from typer import Option

from shengci.core.errors import ShengciError
from shengci.recognizer.entities import Method
from shengci.services.cli import inputs
from shengci.services.cli.options import Config
from shengci.services.cli.printing import progress
from shengci.services.records.fields import NO_FIELD

if TYPE_CHECKING:
    from shengci.lexicon.snapshot import Snapshot
    from shengci.lexicon.terms import Entry
    from shengci.recognizer.api import Recognizer
    from shengci.recognizer.entities import Stage
    from shengci.services.settings import Settings

Format = Literal["table", "jsonl", "csv", "tsv"]

Models = Annotated[
    list[str] | None,
    Option(help="general, org, music, commerce, or a file from `shengci train recognizer`. Repeatable."),
]
MethodName = Annotated[Method, Option(help="The most accurate, or the published one.")]
Without = Annotated[list[str] | None, Option(help="A stage of `paper` to leave out: rules, correction or unigram.")]
RulesFile = Annotated[Path | None, Option(help="For `paper`, your own copy of music_rules.tsv.")]
Dictionaries = Annotated[list[Path] | None, Option(metavar="DICT", help="A dictionary of terms to tag too.")]

_TEXTS_AT_ONCE = 5000
_RETRY_SECONDS = 60

log = logging.getLogger("shengci")


def tag(
    files: inputs.Files,
    *,
    model: Models = None,
    method: MethodName = "best",
    without: Without = None,
    rules: RulesFile = None,
    lexicon: Dictionaries = None,
    live: Annotated[bool, Option("--live", help="Use the channel's lexicon, from where the settings keep it.")] = False,
    data_dir: Annotated[Path | None, Option(help="Use the channel's lexicon in this data folder.")] = None,
    redis: Annotated[str | None, Option(metavar="URL", help="Likewise in this Redis.")] = None,
    server: Annotated[str | None, Option(metavar="URL", help="Likewise from this shengci server.")] = None,
    format: Annotated[Format, Option(help="A row for each entity; jsonl has a line for each text.")] = "table",
    keep: Annotated[list[str] | None, Option(metavar="COLUMN", help="Print this column too. Repeatable.")] = None,
    keep_all: Annotated[bool, Option("--keep-all", help="Print every column of the row too.")] = False,
    field: inputs.TextField = None,
    brand_field: inputs.BrandField = None,
    encoding: inputs.Encoding = None,
    skip_bad: inputs.SkipBad = False,
    channel: inputs.FileChannel = None,
    config: Config = None,
) -> None:
    """Print the entities in each text of FILES."""
    from shengci.services.cli.tag_output import Printer
    from shengci.services.files.reader import expand, read_records
    from shengci.services.files.source import LONGEST_LINE, BadRow
    from shengci.services.records.decoder import Record
    from shengci.services.tagging.stated import with_stated_brand

    paths, printer = expand(files), Printer(format, keep or (), keep_all=keep_all)
    settings = _live_settings(config, channel, data_dir, redis, server) if live or data_dir or redis or server else None
    channel = settings.channel if settings else channel
    chosen = inputs.chosen_settings(
        config, channel, models=model, text_field=inputs.joined(field), brand_field=brand_field, encoding=encoding
    )
    decoder = inputs.text_decoder(chosen | {"author_field": NO_FIELD}, max_bytes=LONGEST_LINE)
    decoder.keeps_fields = printer.keeps
    if not (chosen.get("models") or lexicon or settings):
        raise nothing_to_tag_with()
    entries = inputs.dictionary_entries(lexicon)
    records: list[Record] = []

    with ExitStack() as stack:
        latest = stack.enter_context(_followed(settings, server, entries)) if settings else None
        recognizer = load_recognizer(chosen.get("models"), method, without, rules, [] if latest else entries)
        printer.shows_fits = recognizer.finds_fits
        # Results that scroll by on the terminal are progress enough.
        show = stack.enter_context(progress(shown=not sys.stdout.isatty()))

        def flush() -> None:
            if records:
                if latest:
                    recognizer.lexicon = latest()
                    recognizer.adaptation(wait=True)
                found = zip(recognizer.tag_many([record.text for record in records]), records, strict=True)
                printer.print(records, [with_stated_brand(each, record.text, record.brand) for each, record in found])
                records.clear()
                show(f"Tagging: {printer.printed:,} texts")

        for path in paths:
            for record in read_records(path, decoder, encoding=chosen.get("encoding"), on_wait=flush):
                if isinstance(record, BadRow):
                    flush()
                    inputs.report_bad_row(path, record, skip=skip_bad)
                    printer.print_gap(record.reason)
                    continue
                if not record.is_deleted:
                    records.append(record)
                if len(records) == _TEXTS_AT_ONCE:
                    flush()
        flush()


def nothing_to_tag_with() -> ShengciError:
    return ShengciError("Nothing to tag with; add --model general, org, music or commerce, or --lexicon DICT.")


def load_recognizer(
    models: Sequence[str] | None, method: Method, without: list[str] | None, rules: Path | None, entries: list["Entry"]
) -> "Recognizer":
    from shengci.recognizer.api import Recognizer

    stages = cast("list[Stage]", without or [])
    return Recognizer.load(*models or (), method=method, lexicon=entries, without=stages, rules=rules)


def _live_settings(
    config: Path | None, channel: str | None, data_dir: Path | None, redis: str | None, server: str | None
) -> "Settings":
    from shengci.services.settings import load_settings

    if sum(map(bool, (data_dir, redis, server))) > 1:
        raise ShengciError("A lexicon is in one place: give only one of --data-dir, --redis and --server.")
    settings = load_settings(config, channel=channel, data_dir=data_dir, redis=redis)
    return settings.model_copy(update={"redis": None}) if data_dir else settings


@contextmanager
def _followed(settings: "Settings", server: str | None, entries: list["Entry"]) -> Iterator[Callable[[], "Snapshot"]]:
    """Gives a function that brings the channel's lexicon up to date. Its decisions outrank `entries`."""
    from shengci.lexicon.snapshot import Snapshot
    from shengci.services.client.live_client import FAILURES, UNREACHABLE, loaded
    from shengci.services.client.remote import HttpLexicon, with_data_folder
    from shengci.services.lexicon_store.follower import LexiconSource
    from shengci.services.lexicon_store.lexicon import Lexicon
    from shengci.services.store.connection import open_store

    with ExitStack() as stack:
        source: LexiconSource
        if server:
            token = settings.token.get_secret_value() if settings.token else None
            source = HttpLexicon(server, settings.channel, token)
        else:
            store = stack.enter_context(open_store(with_data_folder(settings)))
            if settings.channel not in (channels := store.channels()):
                others = ", ".join(channels) or "none"
                raise ShengciError(f"There is no channel {settings.channel}; name one with --channel ({others}).")
            source = Lexicon(store, settings.for_channel(settings.channel))
        follower = loaded(source, lambda: Snapshot(entries))
        next_try = 0.0

        def latest() -> Snapshot:
            nonlocal next_try
            try:
                if time.monotonic() > next_try:
                    follower.step(wait=0)
            except FAILURES as error:
                log.warning(UNREACHABLE, error)
                next_try = time.monotonic() + _RETRY_SECONDS
            return follower.copy

        yield latest
