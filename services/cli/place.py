"""For commands that work on a stored lexicon: the options that say where it is, and opening it."""

import getpass
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

from typer import Option

from shengci.lexicon.formats import DictionaryFormat, describe_left_out
from shengci.services.cli.options import ChannelName, Config

if TYPE_CHECKING:
    from shengci.services.lexicon_store.curation import Curator
    from shengci.services.lexicon_store.lexicon import Lexicon
    from shengci.services.lexicon_store.releases import Releases
    from shengci.services.lexicon_store.reports import Export, ExportFormat
    from shengci.services.settings import Settings
    from shengci.services.store.connection import Store

AnyFormat = Annotated[Literal["table", "tsv", "csv", "jsonl", DictionaryFormat], Option("--format")]

log = logging.getLogger("shengci")


def person(by: str | None) -> str:
    try:
        return by or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "cli"


class Place(NamedTuple):
    """Which lexicon is meant. A command that takes `place: Place` gets these four options; see `Commands`."""

    channel: ChannelName = None
    redis: Annotated[str | None, Option(metavar="URL", help="Your Redis; else the embedded server.")] = None
    data_dir: Annotated[Path | None, Option(help="The embedded server's folder.", show_default="shengci-data")] = None
    config: Config = None

    def settings(self, **flags: Any) -> "Settings":
        from shengci.services.settings import load_settings

        return load_settings(**self._asdict() | flags)

    @contextmanager
    def connect(self, *, writes: bool = False, **flags: object) -> Iterator[tuple["Settings", "Store"]]:
        """Only a command that `writes` migrates older data."""
        from shengci.services.migration.migrating import open_to_write
        from shengci.services.store.connection import open_store

        settings = self.settings(**flags)
        with (open_to_write if writes else open_store)(settings) as store:
            yield settings, store

    @contextmanager
    def open(self, *, may_be_new: bool = False, writes: bool = False) -> Iterator[tuple["Lexicon", "Settings"]]:
        from shengci.services.lexicon_store.lexicon import Lexicon

        with self.connect(writes=writes) as (settings, store):
            if not may_be_new and settings.channel not in (channels := store.channels()):
                where, others = store.address if settings.redis else settings.data_dir, ", ".join(channels) or "none"
                log.warning("%s has no channel %s; it has %s.", where, settings.channel, others)
            yield Lexicon(store, settings.for_channel(settings.channel)), settings

    @contextmanager
    def curator(self, by: str | None, *, dry_run: bool = False) -> Iterator["Curator"]:
        from shengci.services.lexicon_store.curation import Curator

        with self.open(may_be_new=True, writes=not dry_run) as (lexicon, _):
            yield Curator(lexicon, by=person(by), dry_run=dry_run)

    @contextmanager
    def releases(self, *, writes: bool = True) -> Iterator["Releases"]:
        from shengci.services.lexicon_store.releases import Releases

        with self.open(writes=writes) as (lexicon, _):
            yield Releases(lexicon)

    @contextmanager
    def export(self, form: "ExportFormat") -> Iterator["Export"]:
        from shengci.services.lexicon_store.reports import Export

        with self.open() as (lexicon, settings):
            export = Export(lexicon, form, settings.zone)
            yield export
        if export.left_out:
            log.warning("%s", describe_left_out(export.left_out))
