"""What commands print: rows on standard output, and progress and the outcome of a decision on standard error."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import TYPE_CHECKING

from shengci.core.errors import ShengciError
from shengci.services.cli.options import RecordFormat

if TYPE_CHECKING:
    from shengci.services.lexicon_store.decisions.engine import Outcome

_SKIPPED_SHOWN = 10

log = logging.getLogger("shengci")


def print_chunks(chunks: Iterable[bytes]) -> None:
    sys.stdout.buffer.writelines(chunks)
    sys.stdout.buffer.flush()


def print_records(records: Iterator[dict[str, object]], form: RecordFormat) -> None:
    from shengci.services.tables import render

    if first := next(records, None):
        print_chunks(render(list(first), (list(record.values()) for record in chain([first], records)), form))


def print_record(record: dict[str, object], form: RecordFormat) -> None:
    """As a table, it has a line for each field."""
    if form == "jsonl":
        print_records(iter([record]), form)
    else:
        width = max(map(len, record)) + 1
        print(*(f"{name:<{width}}{'-' if value is None else value}" for name, value in record.items()), "", sep="\n")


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


def report(outcome: "Outcome", why_skipped: str = "", *, skipping_fails: bool = False) -> None:
    same = f"; {outcome.unchanged} already so" * bool(outcome.unchanged)
    log.info("%s %d%s.", outcome.action.replace("_", " ").capitalize(), len(outcome.changed), same)
    if skipped := outcome.skipped:
        shown = ", ".join(repr(term[:80]) for term in skipped[:_SKIPPED_SHOWN])
        message = f"Skipped {len(skipped)} ({shown}{', ...' * (len(skipped) > _SKIPPED_SHOWN)}): {why_skipped}."
        if skipping_fails:
            raise ShengciError(message)
        log.warning("%s", message)
