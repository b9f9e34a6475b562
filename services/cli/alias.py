"""`shengci alias`: see and curate the names that stand for one thing."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from shengci.services.cli.options import By, Commands, RowFormat, States
from shengci.services.cli.place import Place
from shengci.services.cli.printing import print_chunks, report

if TYPE_CHECKING:
    from shengci.services.lexicon_store.curation import AliasAction

app = Commands(help="See and curate aliases: the names of one thing.", no_args_is_help=True)

log = logging.getLogger("shengci")


@app.command("list")
def list_aliases(
    place: Place,
    state: States = "active",
    search: Annotated[str, Option(help="Any part of a name.", show_default=False)] = "",
    form: RowFormat = "table",
) -> None:
    """Show aliases, those in the most texts first."""
    from msgspec.structs import replace

    from shengci.services.lexicon_store.browsing import matching_aliases, states_named
    from shengci.services.lexicon_store.reports import AliasRow, render_structs

    with place.open() as (lexicon, settings):
        rows = [AliasRow.of(each, settings.zone) for each in matching_aliases(lexicon, states_named(state), search)]
        if form == "table":
            rows = [replace(row, names=(" => ".join(row.names),)) if row.one_way else row for row in rows]
        print_chunks(render_structs(AliasRow, rows, form, in_terminal=-3))


@app.command("import")
def import_aliases(
    place: Place,
    files: Annotated[list[Path], Argument(help="Synonym files, or tables of names; - is standard input.")],
    field: Annotated[
        list[str] | None, Option(help="A column of names, by its heading or its number; repeat it for each.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Report what would be imported, and change nothing.")] = False,
    encoding: Annotated[str | None, Option(help="If it is not UTF-8, GBK or UTF-16.")] = None,
    by: By = None,
) -> None:
    """Make the synonyms of a file aliases. `a => b` lets a search for a find b, but not the other way round."""
    from shengci.services.files.reader import read_alias_lists
    from shengci.services.lexicon_store import alias_importing

    lists = list(read_alias_lists(files, encoding=place.settings(encoding=encoding).encoding, columns=field or ()))
    with place.curator(by, dry_run=dry_run) as curator:
        log.info("%s", "\n".join(alias_importing.import_aliases(curator, lists)))


def _deciding(action: "AliasAction") -> Callable[..., None]:
    def decide(
        place: Place,
        names: Annotated[list[str], Argument(metavar="NAME NAME...", help="Two or more names.")],
        by: By = None,
    ) -> None:
        with place.curator(by) as curator:
            report(curator.decide_aliases(action, [names]), "no decision to undo", skipping_fails=True)

    return decide


app.command("add", help="Make names aliases of each other.")(_deciding("add"))
app.command("approve", help="Make a mined alias active, whatever its evidence.")(_deciding("approve"))
app.command("reject", help="Keep names apart, whatever later texts say.")(_deciding("reject"))
app.command("undo", help="Take back the last decision on an alias.")(_deciding("undo"))
