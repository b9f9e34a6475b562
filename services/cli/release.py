"""`shengci lexicon release`."""

import logging
from typing import Annotated

from typer import Argument

from shengci.core.plurals import number_of
from shengci.services.cli.options import By, Commands, RowFormat
from shengci.services.cli.place import Place, person
from shengci.services.cli.printing import print_chunks, report

Name = Annotated[str, Argument(help="The release's name.")]

app = Commands(help="Named, unchanging copies of the active terms.", no_args_is_help=True)

log = logging.getLogger("shengci")


@app.command("create")
def create_release(place: Place, name: Name, by: By = None) -> None:
    """Keep the active terms as they are now, under a name."""
    with place.releases() as releases:
        log.info("Release %s has %s.", name, number_of(releases.cut(name, by=person(by)).terms, "term"))


@app.command("list")
def list_releases(place: Place, form: RowFormat = "table") -> None:
    """Show the releases, the oldest first."""
    from shengci.services.lexicon_store.reports import ReleaseRow, release_rows, render_structs

    with place.open() as (lexicon, settings):
        print_chunks(render_structs(ReleaseRow, release_rows(lexicon, settings.zone), form))


@app.command()
def diff(
    place: Place,
    old: Name,
    new: Annotated[str | None, Argument(help="Another release.", show_default="the live lexicon")] = None,
    form: RowFormat = "table",
) -> None:
    """Show the words, aliases, merges and corrections that differ from a release's."""
    from shengci.services.lexicon_store.releases import Difference
    from shengci.services.lexicon_store.reports import render_structs

    with place.releases(writes=False) as releases:
        print_chunks(render_structs(Difference, releases.difference(old, new), form))


@app.command()
def pin(place: Place, name: Name) -> None:
    """Make the IK file serve a release."""
    with place.releases() as releases:
        releases.pin(name)
    log.info("The IK file serves %s.", name)


@app.command()
def unpin(place: Place) -> None:
    """Let deliveries change the IK file again; with `ik_live`, let it follow the lexicon."""
    with place.releases() as releases:
        releases.pin(None)
    log.info("No release is pinned.")


@app.command()
def rollback(place: Place, name: Name, by: By = None) -> None:
    """Make the live lexicon that of a release. Later terms become candidates; `undo` brings them back."""
    with place.releases() as releases:
        report(releases.roll_back(name, by=person(by)))


@app.command()
def delete(place: Place, name: Name) -> None:
    """Delete a release that is not pinned."""
    with place.releases() as releases:
        releases.delete(name)
    log.info("Deleted release %s.", name)
