"""What commands print: rows on standard output, and the outcome of a decision on standard error."""

import logging
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING

from shengci.core.errors import ShengciError
from shengci.services.cli.options import RecordFormat

if TYPE_CHECKING:
    from shengci.services.lexicon_store.curation import Outcome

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


def report(outcome: "Outcome", why_skipped: str = "", *, skipping_fails: bool = False) -> None:
    same = f"; {outcome.unchanged} already so" * bool(outcome.unchanged)
    log.info("%s %d%s.", outcome.action.replace("_", " ").capitalize(), len(outcome.changed), same)
    if skipped := outcome.skipped:
        shown = ", ".join(repr(term[:80]) for term in skipped[:_SKIPPED_SHOWN])
        message = f"Skipped {len(skipped)} ({shown}{', ...' * (len(skipped) > _SKIPPED_SHOWN)}): {why_skipped}."
        if skipping_fails:
            raise ShengciError(message)
        log.warning("%s", message)
