"""`shengci backup` and `shengci restore`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from shengci.core.errors import ShengciError
from shengci.core.plurals import number_of
from shengci.services.cli.options import By, OneChannel
from shengci.services.cli.place import Place, person

log = logging.getLogger("shengci")


def backup(
    place: Place, file: Annotated[Path, Argument(help="Where to write it.")], channel: OneChannel = None
) -> None:
    """Save each channel's lexicon, texts and positions to one file. The service may keep running."""
    from shengci.services.backup.saving import write_backup
    from shengci.services.lexicon_store.lexicon import Lexicon

    with place.connect() as (settings, store):
        names = [name for name in store.channels() if channel in (None, name)]
        if not names:
            # An empty backup would replace a good one.
            raise ShengciError("There is no lexicon to back up here: check --channel, --redis and --data-dir.")
        counts = write_backup([Lexicon(store, settings.for_channel(name)) for name in names], file)
    for name, count in counts.items():
        log.info("Saved %s of %s.", number_of(count, "term"), name)


def restore(
    place: Place,
    file: Annotated[Path, Argument(help="A file from `shengci backup`.")],
    replace: Annotated[bool, Option("--replace", help="Give up what the channels hold now.")] = False,
    channel: OneChannel = None,
    by: By = None,
) -> None:
    """Make each channel in a backup what it was then. Running readers follow."""
    from shengci.services.backup.restoring import restore_backup

    with place.connect(writes=True) as (settings, store):
        counts = restore_backup(file, store, settings, only=channel, replace=replace, by=person(by))
    for name, count in counts.items():
        log.info("Restored %s of %s.", number_of(count, "term"), name)
