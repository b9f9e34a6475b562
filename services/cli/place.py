"""For commands that work on a stored lexicon: opening it, and printing what came of it."""

import getpass
import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

from typer import Option

from shengci.core.errors import ShengciError
from shengci.lexicon.formats import DictionaryFormat, describe_left_out

if TYPE_CHECKING:
    from shengci.services.lexicon_store.curation import Curator, Outcome
    from shengci.services.lexicon_store.lexicon import Lexicon
    from shengci.services.lexicon_store.releases import Releases
    from shengci.services.lexicon_store.reports import Export
    from shengci.services.settings import Settings
    from shengci.services.store.connection import Store

AnyFormat = Annotated[Literal["table", "tsv", "csv", "jsonl", DictionaryFormat], Option("--format")]

_SKIPPED_SHOWN = 10

log = logging.getLogger("shengci")


def person(by: str | None) -> str:
    try:
        return by or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "cli"


@contextmanager
def connected(config: Path | None, *, writes: bool = False, **flags: object) -> Iterator[tuple["Settings", "Store"]]:
    """Only a command that `writes` migrates older data."""
    from shengci.services.migration.migrating import open_to_write
    from shengci.services.settings import load_settings
    from shengci.services.store.connection import open_store

    settings = load_settings(config, **flags)
    with (open_to_write if writes else open_store)(settings) as store:
        yield settings, store


class Place(NamedTuple):
    """The options that say which lexicon is meant."""

    channel: str | None
    redis: str | None
    data_dir: Path | None
    config: Path | None

    @contextmanager
    def open(self, *, may_be_new: bool = False, writes: bool = False) -> Iterator[tuple["Lexicon", "Settings"]]:
        from shengci.services.lexicon_store.lexicon import Lexicon

        with connected(self.config, writes=writes, channel=self.channel, redis=self.redis, data_dir=self.data_dir) as (
            settings,
            store,
        ):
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
    def export(self, form: AnyFormat) -> Iterator["Export"]:
        from shengci.services.lexicon_store.reports import Export

        with self.open() as (lexicon, settings):
            export = Export(lexicon, form, settings.zone)
            yield export
        if export.left_out:
            log.warning("%s", describe_left_out(export.left_out))


def print_chunks(chunks: Iterable[bytes]) -> None:
    sys.stdout.buffer.writelines(chunks)
    sys.stdout.buffer.flush()


def report(outcome: "Outcome", why_skipped: str = "", *, skipping_fails: bool = False) -> None:
    same = f"; {outcome.unchanged} already so" * bool(outcome.unchanged)
    log.info("%s %d%s.", outcome.action.replace("_", " ").capitalize(), len(outcome.changed), same)
    if skipped := outcome.skipped:
        shown = ", ".join(repr(term[:80]) for term in skipped[:_SKIPPED_SHOWN])
        message = f"Skipped {len(skipped)} ({shown}{', ...' * (len(skipped) > _SKIPPED_SHOWN)}): {why_skipped}."
        if skipping_fails:
            raise ShengciError(message)
        log.warning("%s", message)
