"""`shengci product`: reject and merge the rows of `shengci products`, and take that back."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from shengci.services.cli.options import By, Commands, RowFormat
from shengci.services.cli.place import Place
from shengci.services.cli.printing import print_chunks, report

if TYPE_CHECKING:
    from shengci.services.lexicon_store.curation import ProductAction

Names = Annotated[list[str], Argument(metavar="PRODUCT...", help="A name as a report shows it, or a row's key.")]

app = Commands(help="Reject and merge the rows of `shengci products`.", no_args_is_help=True)


@app.command("list")
def list_decided(
    place: Place,
    search: Annotated[str, Option(help="Any part of a name.", show_default=False)] = "",
    form: RowFormat = "table",
) -> None:
    """Show the products that are rejected or merged, the latest first."""
    from shengci.services.lexicon_store.decisions.products import ProductDecisions
    from shengci.services.lexicon_store.reports import DecidedProductRow, render_structs

    with place.open() as (lexicon, settings):
        rows = [DecidedProductRow.of(each, settings.zone) for each in ProductDecisions(lexicon).standing(search)]
        print_chunks(render_structs(DecidedProductRow, rows, form, in_terminal=-1))


@app.command("merge")
def merge(
    place: Place,
    names: Names,
    into: Annotated[str, Option(metavar="PRODUCT", help="The one whose name stays.", show_default=False)],
    by: By = None,
) -> None:
    """Count products as another one, in every period."""
    _decide(place, "merge", names, by, into)


def _decide(place: Place, action: "ProductAction", names: list[str], by: str | None, into: str | None = None) -> None:
    from shengci.services.products.naming import product_named

    with place.curator(by) as curator:
        lexicon, zone = curator.lexicon, place.settings().zone
        products = [product_named(lexicon, name, zone) for name in names]
        target = None if into is None else product_named(lexicon, into, zone)
        report(curator.decide_products(action, products, target), "no decision to undo", skipping_fails=True)


def _deciding(action: "ProductAction") -> Callable[..., None]:
    def decide(place: Place, names: Names, by: By = None) -> None:
        _decide(place, action, names, by)

    return decide


app.command("reject", help="Keep products out of every report and digest.")(_deciding("reject"))
app.command("reinstate", help="Take back a rejection or a merge, as a new decision.")(_deciding("reinstate"))
app.command("undo", help="Take back the last decision on a product.")(_deciding("undo"))
