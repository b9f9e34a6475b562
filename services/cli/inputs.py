"""What the commands that read files of text share: options, settings and reading."""

import logging
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from shengci.core.errors import ShengciError
from shengci.miner.settings import Corpus
from shengci.services.defaults import default_models, time_zone
from shengci.services.records.fields import NO_FIELD

if TYPE_CHECKING:
    from shengci.lexicon.terms import Entry
    from shengci.services.files.source import BadRow
    from shengci.services.records.decoder import RecordDecoder

Files = Annotated[
    list[Path], Argument(help="Text, JSON, CSV, TSV, Parquet, xlsx or HTML files, gzipped or not; folders; or -.")
]
TextField = Annotated[str | None, Option("--field", help="The text's column, by name or number, or its JSON path.")]
FileChannel = Annotated[str | None, Option(envvar="SHENGCI_CHANNEL", help="Use this channel's models and settings.")]
Encoding = Annotated[
    str | None, Option(envvar="SHENGCI_ENCODING", help="Of the files of text, if it is not UTF-8, GBK or UTF-16.")
]
SkipBad = Annotated[bool, Option("--skip-bad", help="Report a row that cannot be read and go on, instead of stopping.")]

log = logging.getLogger("shengci")


def chosen_settings(config: Path | None, channel: str | None, **flags: object) -> dict[str, Any]:
    """Each of the settings named in `flags` that has a value: its flag's, else its variable's, else the file's.

    The others are left to the command's defaults, though naming a channel chooses its models.
    """
    chosen: dict[str, Any] = {name: value for name, value in flags.items() if value is not None}
    sources = {f"SHENGCI_{name.upper()}" for name in ("config", "channels", *flags.keys() - chosen)}
    # Importing the settings model adds a sixth to a small job, so it waits until there is something to load.
    if config or any(name.upper().partition("__")[0] in sources for name in os.environ):
        from shengci.services.settings import load_settings

        chosen = load_settings(config, channel=channel).without_defaults() | chosen
        channel = chosen.get("channel")
    if channel:
        chosen.setdefault("models", default_models(channel))
    return {name: chosen[name] for name in flags if name in chosen}


def dictionary_entries(paths: Iterable[Path] | None) -> list["Entry"]:
    from shengci.services.files.reader import read_dictionary

    return [entry for path in paths or () for entry in read_dictionary(path)]


def text_decoder(chosen: dict[str, Any], *, max_bytes: int) -> "RecordDecoder":
    """Leaves out times, ids and counts, so that a bad value in one of them cannot stop the command."""
    from shengci.services.records.decoder import RecordDecoder

    read = {name: chosen.get(name) for name in ("text_field", "author_field")}
    unread = dict.fromkeys(("ts_field", "id_field", "count_field"), NO_FIELD)
    return RecordDecoder(**read, **unread, zone=time_zone("UTC"), max_bytes=max_bytes)


def report_bad_row(path: Path, row: "BadRow", *, skip: bool) -> None:
    from shengci.services.files.source import name_of

    problem = f"{name_of(path)}, {row.position}: {row.reason}."
    if not skip:
        raise ShengciError(f"{problem} To go on without such rows, add --skip-bad.")
    log.warning("Skipped %s", problem)


def too_large(limit: int) -> ShengciError:
    return ShengciError(
        f"The input is over {limit / 1e6:g} MB, the most that is held in memory. "
        "Stream it with `shengci run --once FILE...`, or raise `mine --max-size`."
    )


def corpus_of_files(
    paths: list[Path], decoder: "RecordDecoder", *, encoding: str | None, skip_bad: bool, show: Callable[[str], object]
) -> Corpus:
    from shengci.services.files.reader import read_in_bulk
    from shengci.services.files.source import BadRow

    texts: list[str] = []
    authors: list[str | None] = []
    counts: list[int] = []
    times: list[float | None] = []
    measured = size = 0

    def measure() -> None:
        """A pipe or a gzipped file shows its size only as it is read."""
        nonlocal measured, size
        size += len("\n".join(texts[measured:]).encode())
        measured = len(texts)
        if size > decoder.max_bytes:
            raise too_large(decoder.max_bytes)
        show(f"Reading: {measured:,} texts, {size / 1e6:,.0f} MB")

    for path in paths:
        for record in read_in_bulk(path, decoder, encoding=encoding, on_wait=measure):
            if isinstance(record, list):
                texts += record
                authors += [None] * len(record)
                counts += [1] * len(record)
                times += [None] * len(record)
            elif isinstance(record, BadRow):
                report_bad_row(path, record, skip=skip_bad)
            elif record.text:
                texts.append(record.text)
                authors.append(record.author)
                counts.append(record.count)
                times.append(record.ts)
    measure()
    return Corpus(
        texts,
        authors if any(authors) else None,
        counts if counts.count(1) < len(counts) else None,
        times if times.count(None) < len(times) else None,
    )


def read_texts(files: list[Path], chosen: dict[str, Any], *, skip_bad: bool, show: Callable[[str], object]) -> Corpus:
    """For training. `chosen` is from `chosen_settings`."""
    from shengci.discovery import MAX_MEGABYTES
    from shengci.services.files.reader import expand

    decoder = text_decoder(chosen, max_bytes=MAX_MEGABYTES * 10**6)
    return corpus_of_files(expand(files), decoder, encoding=chosen.get("encoding"), skip_bad=skip_bad, show=show)


def check_writable(output: Path) -> None:
    """Before work whose result would be lost."""
    if output.is_dir() or not os.access(output.parent, os.W_OK):
        raise ShengciError(f"Cannot write {output}. Name a file in a folder that exists and that you may write to.")
