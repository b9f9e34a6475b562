"""The operator's commands: `status`, `jobs` and `dead-letters`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from shengci.core.plurals import number_of
from shengci.services.cli.options import Commands, OneChannel, RecordFormat
from shengci.services.cli.place import Place
from shengci.services.cli.printing import print_record, print_records

if TYPE_CHECKING:
    from shengci.services.operations import Operations

jobs = Commands(help="List and retry the windows that kept failing.", no_args_is_help=True)
dead_letters = Commands(help="List and replay the messages that could not be read.", no_args_is_help=True)


@contextmanager
def _operations(place: Place, channel: str | None, *, writes: bool = False, **flags: object) -> Iterator["Operations"]:
    from shengci.services.operations import Operations
    from shengci.services.runtime import Runtime

    with place.connect(writes=writes, channel=channel, **flags) as (settings, store):
        yield Operations(Runtime(settings, store), [channel] if channel else store.channels())


def status(place: Place, channel: OneChannel = None, form: RecordFormat = "table") -> None:
    """Show each channel's lag, watermark, jobs and lexicon size."""
    with _operations(place, channel) as operations:
        for row in operations.status():
            print_record(row, form)


@jobs.command("list")
def list_jobs(place: Place, channel: OneChannel = None, form: RecordFormat = "table") -> None:
    """Show the parked windows, and why they failed."""
    with _operations(place, channel) as operations:
        print_records(operations.parked_jobs(), form)


@jobs.command("retry")
def retry_jobs(place: Place, channel: OneChannel = None) -> None:
    """Queue the parked windows again."""
    with _operations(place, channel, writes=True) as operations:
        print(f"Queued {number_of(operations.retry_jobs(), 'window')} again.", file=sys.stderr)


@dead_letters.command("list")
def list_dead_letters(place: Place, channel: OneChannel = None, form: RecordFormat = "table") -> None:
    """Show each dead letter's position and reason, oldest first."""
    with _operations(place, channel) as operations:
        print_records(operations.dead_letters(), form)


@dead_letters.command("replay")
def replay_dead_letters(
    place: Place,
    channel: OneChannel = None,
    field: Annotated[str | None, typer.Option(help="The text's field.")] = None,
) -> None:
    """Read dead letters again with the present settings. Those that still fail stay."""
    with _operations(place, channel, writes=True, text_field=field) as operations:
        stored, left = operations.replay_dead_letters()
        unreadable = number_of(left, "is", "are")
        print(f"Stored {number_of(stored, 'dead letter')}; {unreadable} still unreadable.", file=sys.stderr)
