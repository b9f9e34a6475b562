"""`shengci forget`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from shengci.core.errors import ShengciError
from shengci.core.plurals import number_of
from shengci.services.cli.options import OneChannel
from shengci.services.cli.place import Place

if TYPE_CHECKING:
    from shengci.services.forgetting import Forgotten

_TERMS_SHOWN = 20


def forget(
    place: Place,
    author: Annotated[str | None, typer.Option(help="Erase this author's texts.", show_default=False)] = None,
    containing: Annotated[
        str | None, typer.Option(metavar="WORD", help="Erase the texts that hold this.", show_default=False)
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    channel: OneChannel = None,
) -> None:
    """Erase texts for good, and count terms again without them. The service may keep running."""
    from shengci.services import forgetting
    from shengci.services.runtime import Runtime

    with place.connect(writes=True) as (settings, store):
        channels = [settings.for_channel(name) for name in store.channels() if channel in (None, name)]
        if not channels:
            raise ShengciError("There is no such channel here: check --channel, --redis and --data-dir.")

        def run(*, dry_run: bool) -> bool:
            asked = forgetting.Forget(author, containing, dry_run)
            found = [forgetting.forget(Runtime(settings, store), each, asked) for each in channels]
            for each in found:
                _show(each, dry_run=dry_run)
            return any(
                each.texts or each.dead_letters or each.terms or each.sightings or each.traces or each.corrections
                for each in found
            )

        if not yes:
            if not run(dry_run=True):
                return
            sys.stdout.flush()
            print("Erase these for good? (--yes does not ask.) [y/N] ", end="", file=sys.stderr, flush=True)
            if sys.stdin.readline().strip().lower() not in ("y", "yes", "是"):
                raise ShengciError("Nothing was erased.")
        run(dry_run=False)
        if store.erase_old_writes():
            print("Backups that were made earlier still hold them.")
        else:
            print("Redis's own files hold them until BGREWRITEAOF and BGSAVE have run, and so do earlier backups.")


def _show(found: "Forgotten", *, dry_run: bool) -> None:
    from shengci.services.tables import harmless

    erase, recount, retract = (
        ("To erase", "to recount", "To retract") if dry_run else ("Erased", "recounted", "Retracted")
    )
    texts, letters = number_of(found.texts, "text"), number_of(found.dead_letters, "dead letter")
    print(f"{found.channel}: {erase} {texts} and {letters}; {number_of(found.terms, 'term')} {recount}.")
    for text in found.some:
        print(f"  {harmless(text)}")
    if found.texts > len(found.some):
        print(f"  and {found.texts - len(found.some)} more")
    if found.sightings or found.traces:
        sightings, traces = number_of(found.sightings, "sighting"), number_of(found.traces, "trace")
        print(f"  From the register of products: {sightings} and {traces} of wording")
    if found.corrections:
        print(f"  Corrected texts, in the releases too: {found.corrections}")
    if found.retracted:
        shown = " ".join(found.retracted[:_TERMS_SHOWN]) + " ..." * (len(found.retracted) > _TERMS_SHOWN)
        print(f"  {retract}, with too few texts left: {shown}")
