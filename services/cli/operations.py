"""The operator's commands: `status`, `jobs` and `dead-letters`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from shengci.services.cli.options import ChannelName, Config, DataDir, RedisUrl
from shengci.services.cli.place import connected

if TYPE_CHECKING:
    from shengci.services.operations import Operations

Format = Annotated[Literal["table", "jsonl"], typer.Option("--format")]

jobs = typer.Typer(help="List and retry the windows that kept failing.", no_args_is_help=True)
dead_letters = typer.Typer(help="List and replay the messages that could not be read.", no_args_is_help=True)


@contextmanager
def _operations(
    config: Path | None, channel: str | None, *, writes: bool = False, **flags: object
) -> Iterator["Operations"]:
    from shengci.services.operations import Operations
    from shengci.services.runtime import Runtime

    with connected(config, writes=writes, channel=channel, **flags) as (settings, store):
        yield Operations(Runtime(settings, store), [channel] if channel else store.channels())


def _print(rows: Iterator[dict[str, object]], form: Format) -> None:
    from itertools import chain

    from shengci.services.tables import render

    if first := next(rows, None):
        sys.stdout.buffer.writelines(render(list(first), (list(row.values()) for row in chain([first], rows)), form))


def print_record(row: dict[str, object], form: Format) -> None:
    if form == "jsonl":
        _print(iter([row]), form)
    else:
        width = max(map(len, row)) + 1
        print(*(f"{name:<{width}}{'-' if value is None else value}" for name, value in row.items()), "", sep="\n")


def status(
    channel: ChannelName = None,
    form: Format = "table",
    redis: RedisUrl = None,
    data_dir: DataDir = None,
    config: Config = None,
) -> None:
    """Show each channel's lag, watermark, jobs and lexicon size."""
    with _operations(config, channel, redis=redis, data_dir=data_dir) as operations:
        for row in operations.status():
            print_record(row, form)


@jobs.command("list")
def list_jobs(
    channel: ChannelName = None,
    form: Format = "table",
    redis: RedisUrl = None,
    data_dir: DataDir = None,
    config: Config = None,
) -> None:
    """Show the parked windows, and why they failed."""
    with _operations(config, channel, redis=redis, data_dir=data_dir) as operations:
        _print(operations.parked_jobs(), form)


@jobs.command("retry")
def retry_jobs(
    channel: ChannelName = None, redis: RedisUrl = None, data_dir: DataDir = None, config: Config = None
) -> None:
    """Queue the parked windows again."""
    with _operations(config, channel, writes=True, redis=redis, data_dir=data_dir) as operations:
        print(f"Queued {operations.retry_jobs()} windows again.", file=sys.stderr)


@dead_letters.command("list")
def list_dead_letters(
    channel: ChannelName = None,
    form: Format = "table",
    redis: RedisUrl = None,
    data_dir: DataDir = None,
    config: Config = None,
) -> None:
    """Show each dead letter's position and reason, oldest first."""
    with _operations(config, channel, redis=redis, data_dir=data_dir) as operations:
        _print(operations.dead_letters(), form)


@dead_letters.command("replay")
def replay_dead_letters(
    channel: ChannelName = None,
    field: Annotated[str | None, typer.Option(help="The text's field.")] = None,
    redis: RedisUrl = None,
    data_dir: DataDir = None,
    config: Config = None,
) -> None:
    """Read dead letters again with the present settings. Those that still fail stay."""
    with _operations(config, channel, writes=True, redis=redis, data_dir=data_dir, text_field=field) as operations:
        stored, left = operations.replay_dead_letters()
        print(f"Stored {stored} dead letters; {left} are still unreadable.", file=sys.stderr)
