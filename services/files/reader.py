"""The one reader behind every command: any file as records, as lines, or as a dictionary's entries."""

import logging
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shengci.core.errors import ShengciError
from shengci.core.plurals import number_of
from shengci.lexicon.formats import ImportFormat
from shengci.lexicon.terms import Entry
from shengci.services.files import texts
from shengci.services.files.dates import FileDates, ReadTime
from shengci.services.files.grids import ROWS_SHOWN, shown_rows
from shengci.services.files.layout import FileLayout, Notice
from shengci.services.files.source import STDIN, BadRow, InputFile, open_source
from shengci.services.files.texts import Read
from shengci.services.files.word_lists import LONGEST_ENTRY, refuse_garbled
from shengci.services.records.decoder import RecordDecoder
from shengci.services.records.record import Record, Run, as_baseline

if TYPE_CHECKING:
    from shengci.services.files.alias_lists import AliasList
    from shengci.services.files.dictionaries import Dictionary

_READ_IN_FOLDERS = re.compile(
    r"\.(te?xt|log|(nd)?json|jsonl|[ct]sv|xls[xm]?|ods|html?|dict?|parquet|ass|srt|vtt|gz|\d+)|", re.IGNORECASE
)
_BAD_ROWS_SHOWN = _TEXTS_CHECKED = 20

log = logging.getLogger("shengci")


def expand(paths: Iterable[Path]) -> list[Path]:
    """Each folder replaced by its files, in the order of their names."""
    files = []
    for path in paths:
        if path != STDIN and path.is_dir():
            files += _files_in(path)
        elif path == STDIN or path.exists():
            files.append(path)
        else:
            raise ShengciError(f"{path}: no such file or folder. Check the path.", code="request")
    return files


def _files_in(folder: Path) -> list[Path]:
    files: list[Path] = []
    others: list[Path] = []
    for path in sorted(folder.rglob("*")):
        parts = path.relative_to(folder).parts
        # Hidden files, Office's locks, Spark's markers, and what a browser saves beside a page.
        if path.is_file() and not any(part.startswith((".", "~$", "__MACOSX", "_SUCCESS")) for part in parts):
            beside_page = any(_holds_parts_of_page(folder / parent) for parent in Path(*parts).parents[:-1])
            readable = _READ_IN_FOLDERS.fullmatch(path.suffix) or path.name.endswith(".dict.yaml")
            (files if readable and not beside_page else others).append(path)
    if not files:
        raise ShengciError(
            f"{folder} has no text, JSON, CSV, Parquet, xlsx or HTML files. Name the files to read.", code="request"
        )
    if others:
        unread = number_of(len(others), "file of another kind", "files of other kinds")
        log.warning("%s: %s went unread, such as %r.", folder, unread, others[0].name)
    return files


def _holds_parts_of_page(folder: Path) -> bool:
    page = folder.name.removesuffix("_files")
    return page != folder.name and any(folder.with_name(page + suffix).exists() for suffix in (".html", ".htm"))


def read_records(path: Path, decoder: RecordDecoder, **options: Any) -> Iterator[Record | BadRow]:
    """Every row that is not blank, in order. The options are those of `read_in_bulk`."""
    for read in read_in_bulk(path, decoder, **options):
        if isinstance(read, Run):
            yield from read.records()
        else:
            yield read


def read_in_bulk(
    path: Path,
    decoder: RecordDecoder,
    *,
    encoding: str | None = None,
    on_wait: Callable[[], object] = lambda: None,
    layouts: list[FileLayout] | None = None,
) -> Iterator[Read]:
    """Plain rows may come many at once. A fault of the whole file raises ShengciError.

    `on_wait` is called before each read, which on a pipe may wait: the time to pass on what has come so far.
    How the file was read is logged at its end, or else put in `layouts`, if that is given.
    """

    def look_ahead(see_time: ReadTime) -> float:
        newest, ahead = 0.0, copy(decoder)
        ahead.file_time = see_time
        # A fault of the file is reported when the reading proper comes to it.
        with suppress(ShengciError), open_source(path, encoding, layouts=[]) as again:
            for read in texts.read(again, ahead):
                if isinstance(read, Record) and read.ts and newest < read.ts < time.time():
                    newest = read.ts
        return newest

    with open_source(path, encoding, on_wait, layouts) as source:
        decoder, dates = copy(decoder), FileDates(source, decoder, look_ahead if source.path else None)
        decoder.file_time = dates.read
        reads = _counted(source, texts.read(source, decoder))
        if not encoding:
            reads = _unless_garbled(source, reads)
        yield from _as_baseline(reads) if decoder.reads_baseline else reads
        for layout in source.layouts if layouts is None else ():
            log.info("%s: %s.", source.name_with(layout), layout.describe(reads_times=decoder.reads_times))
        dates.report()


def _counted(source: InputFile, reads: Iterable[Read]) -> Iterator[Read]:
    for read in reads:
        layout = source.layouts[-1]
        # Nearly every row takes the first branch.
        if type(read) is Record and read.text and layout.texts >= ROWS_SHOWN:
            layout.texts += 1
            if read.ts is None:
                layout.undated += 1
        elif isinstance(read, BadRow):
            layout.unreadable += 1
            if layout.unreadable <= _BAD_ROWS_SHOWN:
                detail = f"{read.position}: {read.reason}."
                layout.bad_rows.append(Notice(read.code, list(map(str, read.values)), detail))
        elif isinstance(read, Run) or read.text:
            run = read if isinstance(read, Run) else Run([read.text], times=[read.ts] if read.ts else None)
            if not layout.columns:
                layout.rows += shown_rows([text] for text in run.texts[: ROWS_SHOWN - len(layout.rows)])
            layout.texts += len(run.texts)
            layout.undated += 0 if run.times else len(run.texts)
        elif not (read.change or read is texts.PLACE_KEEPER):
            layout.empty += 1
        yield read


def _unless_garbled(source: InputFile, reads: Iterator[Read]) -> Iterator[Read]:
    """Garbled text recurs like any other, so it would be mined for terms. A few such rows stop no file."""
    sample: list[str] = []
    for read in reads:
        if not isinstance(read, BadRow):
            sample += read.texts[:_TEXTS_CHECKED] if isinstance(read, Run) else [read.text]
        yield read
        if len(sample) >= _TEXTS_CHECKED:
            break
    refuse_garbled(source, sample, most_share=0.5)
    yield from reads


def _as_baseline(reads: Iterator[Read]) -> Iterator[Record | BadRow]:
    for read in reads:
        for row in read.records() if isinstance(read, Run) else [read]:
            yield as_baseline(row) if isinstance(row, Record) and row is not texts.PLACE_KEEPER else row


def read_lines(path: Path, *, encoding: str | None = None) -> Iterator[str]:
    """Every line, blank ones too, with no line ends."""
    with open_source(path, encoding) as source:
        yield from source.sound_lines()


def read_dictionaries(
    paths: Iterable[Path],
    *,
    encoding: str | None = None,
    format: ImportFormat | None = None,
    field: str | None = None,
    type_field: str | None = None,
    state_field: str | None = None,
    layouts: list[FileLayout] | None = None,
) -> Iterator["Dictionary"]:
    """Word lists, other tools' dictionaries, tables of terms, or folders of these."""
    # A command that reads only texts would wait for this import, and for that of `alias_lists`.
    from shengci.services.files import dictionaries

    for file in expand(paths):
        with open_source(file, encoding, layouts=layouts) as source:
            yield from dictionaries.read(source, format, {"term": field, "type": type_field, "state": state_field})


def read_alias_lists(
    paths: Iterable[Path], *, encoding: str | None = None, columns: Sequence[str] = ()
) -> Iterator["AliasList"]:
    """Synonym files, tables of names, or folders of these."""
    from shengci.services.files import alias_lists

    for file in expand(paths):
        with open_source(file, encoding) as source:
            yield from alias_lists.read(source, columns)


def read_dictionary(path: Path, *, encoding: str | None = None) -> Iterator[Entry]:
    """Only the entries. Skipped lines are logged."""
    for found in read_dictionaries([path], encoding=encoding):
        if found.layout.columns:
            log.info("%s: %s.", found.name, found.layout.describe())
        for number, text, reason, _ in found.skipped:
            log.warning("Skipped %s, %s %d, %r: %s.", found.name, found.unit, number, text[:80], reason)
        for number, entry in zip(found.numbers, found.entries, strict=True):
            if len(entry.text) <= LONGEST_ENTRY:
                yield entry
            else:
                log.warning("Skipped %s, %s %d: over %d characters.", found.name, found.unit, number, LONGEST_ENTRY)
