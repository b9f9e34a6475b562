"""What `mine` and `tag` share: the options that say how to read files, and progress on a terminal."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from zoneinfo import ZoneInfo

from typer import Argument, Option

from shengci.lexicon.errors import ShengciError

if TYPE_CHECKING:
    from shengci.lexicon.terms import Entry
    from shengci.services.files.reader import BadRow

DEFAULT_ZONE = "Asia/Shanghai"

Files = Annotated[
    list[Path], Argument(help="Text, JSON Lines, JSON, CSV, TSV, xlsx or HTML files, gzipped or not; folders; or -.")
]
TextField = Annotated[
    str | None,
    Option("--field", envvar="SHENGCI_TEXT_FIELD", help="The text's column or JSON path, if it has no usual name."),
]
Encoding = Annotated[
    str | None, Option(envvar="SHENGCI_ENCODING", help="Of the files of text, if it is not UTF-8, GBK or UTF-16.")
]
SkipBad = Annotated[bool, Option("--skip-bad", help="Report a row that cannot be read and go on, instead of stopping.")]

log = logging.getLogger("shengci")


def time_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ShengciError(f"There is no time zone {name!r}; name one such as {DEFAULT_ZONE} or UTC.") from None


def dictionary_entries(paths: list[Path] | None) -> list["Entry"]:
    from shengci.services.files.reader import read_dictionary

    return [entry for path in paths or () for entry in read_dictionary(path)]


def report_bad_row(path: Path, row: "BadRow", *, skip: bool) -> None:
    from shengci.services.files.reader import name_of

    problem = f"{name_of(path)}, {row.position}: {row.reason}."
    if not skip:
        raise ShengciError(f"{problem} To go on without such rows, add --skip-bad.")
    log.warning("Skipped %s", problem)


@contextmanager
def progress(*, shown: bool = True) -> Iterator[Callable[[str], object]]:
    """Gives a function that says what is being done. Shows nothing unless standard error is a terminal."""
    if not (shown and sys.stderr.isatty()):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        task = display.add_task("Starting", total=None)
        yield lambda doing: display.update(task, description=doing)
