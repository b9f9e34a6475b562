"""What the commands that read files of text share: options, settings and reading."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from shengci.core.columns import DateOrder
from shengci.core.errors import ShengciError
from shengci.miner.settings import Corpus
from shengci.services.defaults import default_models, time_zone
from shengci.services.records.fields import NO_FIELD

if TYPE_CHECKING:
    from shengci.lexicon.terms import Entry
    from shengci.miner.rows import Row
    from shengci.services.files.source import BadRow
    from shengci.services.records.decoder import RecordDecoder
    from shengci.services.records.record import Record, Run

Files = Annotated[
    list[Path], Argument(help="Text, JSON, CSV, TSV, Parquet, xlsx or HTML files, gzipped or not; folders; or -.")
]
TextField = Annotated[
    list[str] | None,
    Option("--field", metavar="COLUMN", help="The text's column, by name, number or JSON path. Repeat it for several."),
]
TimeField = Annotated[str | None, Option(help="The time's column, or none.")]
Year = Annotated[int | None, Option(min=1971, max=2199, help="For dates with no year, such as 03月02日.")]
DayOrder = Annotated[DateOrder | None, Option(help="For dates such as 01/05/2026.")]
BrandField = Annotated[str | None, Option(help="The brand's field or column, or none.")]
CategoryField = Annotated[str | None, Option(help="Likewise the category's.")]
FileChannel = Annotated[str | None, Option(envvar="SHENGCI_CHANNEL", help="Use this channel's models and settings.")]
Encoding = Annotated[
    str | None, Option(envvar="SHENGCI_ENCODING", help="Of the files of text, if it is not UTF-8, GBK or UTF-16.")
]
SkipBad = Annotated[bool, Option("--skip-bad", help="Report a row that cannot be read and go on, instead of stopping.")]

_TEXTS_MEASURED = 50

log = logging.getLogger("shengci")


def joined(columns: Sequence[str] | None) -> str | None:
    """A repeated --field, as the one setting `text_field`."""
    return ",".join(columns or ()) or None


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
    from msgspec.structs import replace

    from shengci.services.files.reader import read_dictionary

    return [replace(entry, origin="listed") for path in paths or () for entry in read_dictionary(path)]


def text_decoder(chosen: dict[str, Any], *, max_bytes: int) -> "RecordDecoder":
    """Leaves out times, ids and counts, so that a bad value in one of them cannot stop the command."""
    from shengci.services.records.decoder import RecordDecoder

    read = {name: chosen.get(name) for name in ("text_field", "author_field", "brand_field")}
    unread: dict[str, Any] = dict.fromkeys(("ts_field", "id_field", "count_field"), NO_FIELD)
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


def read_into_memory(
    paths: list[Path], decoder: "RecordDecoder", encoding: str | None, skip_bad: bool, show: Callable[[str], object]
) -> Iterator["Record | Run"]:
    """As `read_in_bulk`, within the decoder's limit. A pipe or a gzipped file shows its size only as it is read."""
    from shengci.services.files.reader import read_in_bulk
    from shengci.services.files.source import BadRow
    from shengci.services.records.record import Run

    unmeasured: list[str] = []
    count = size = 0

    def measure() -> None:
        nonlocal count, size
        # Encoding it all would take a fifth of the reading, so a few texts give the bytes for each character.
        some = "\n".join(unmeasured[:: len(unmeasured) // _TEXTS_MEASURED + 1]) or " "
        count += len(unmeasured)
        size += (sum(map(len, unmeasured)) + len(unmeasured)) * len(some.encode()) // len(some)
        unmeasured.clear()
        if size > decoder.max_bytes:
            raise too_large(decoder.max_bytes)
        show(f"Reading: {count:,} texts, {size / 1e6:,.0f} MB")

    for path in paths:
        for read in read_in_bulk(path, decoder, encoding=encoding, on_wait=measure):
            if isinstance(read, BadRow):
                report_bad_row(path, read, skip=skip_bad)
            elif isinstance(read, Run):
                unmeasured += read.texts
                yield read
            elif read.text or read.is_deleted:
                unmeasured.append(read.text)
                yield read
    measure()


def rows_of_files(
    paths: list[Path],
    decoder: "RecordDecoder",
    *,
    encoding: str | None,
    skip_bad: bool,
    show: Callable[[str], object],
    baseline: Sequence[Path] = (),
) -> list["Row"]:
    """As a channel would store them, after it has read the `baseline`."""
    known = read_into_memory(list(baseline), decoder.for_baseline(), encoding, skip_bad, show)
    return rows_of_reads(chain(known, read_into_memory(paths, decoder, encoding, skip_bad, show)))


def rows_of_reads(reads: Iterable["Record | Run"]) -> list["Row"]:
    from shengci.services.records.record import Run
    from shengci.services.records.rows import rows_of

    return rows_of(each for read in reads for each in (read.records() if isinstance(read, Run) else [read]))


def corpus_of_files(
    paths: list[Path], decoder: "RecordDecoder", *, encoding: str | None, skip_bad: bool, show: Callable[[str], object]
) -> Corpus:
    from shengci.services.records.rows import corpus_of_records

    return corpus_of_records(read_into_memory(paths, decoder, encoding, skip_bad, show))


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
