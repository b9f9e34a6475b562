"""`shengci search`: an index and queries for a search engine, and delivery to IK."""

import logging
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from shengci.core.plurals import number_of
from shengci.services.cli.options import Commands, RecordFormat, RowFormat
from shengci.services.cli.place import Place
from shengci.services.cli.printing import print_chunks, print_record

_QUERIES_SHOWN = 20

app = Commands(help="Use the lexicon in OpenSearch or Elasticsearch.", no_args_is_help=True)

log = logging.getLogger("shengci")


@app.command()
def mapping(
    field: Annotated[list[str] | None, Option(help="A text field; repeat it for more.", show_default="title")] = None,
) -> None:
    """Print the JSON body that creates an index for rewritten queries."""
    from shengci.services.search.mapping import index_body
    from shengci.services.tables import json_lines

    print_chunks([json_lines([index_body(*field or ["title"])])])


@app.command()
def query(
    place: Place,
    queries: Annotated[list[str] | None, Argument(metavar="[QUERY]...", show_default="each line of input")] = None,
    field: Annotated[
        list[str] | None,
        Option(
            help="A field to search, with a boost if you like, as in title^3; repeat it for more.", show_default="title"
        ),
    ] = None,
    operator: Annotated[
        Literal["auto", "and", "or"],
        Option(help="`and` needs every word, and `or` any. `auto` corrects slips, and drops words only if it must."),
    ] = "auto",
    mode: Annotated[
        Literal["shengci", "existing"], Option(help="`existing` is for an index that `search mapping` did not make.")
    ] = "shengci",
) -> None:
    """Print a line of JSON for each query: its `dsl`, and how it was read."""
    from shengci.services.files.reader import read_lines
    from shengci.services.lexicon_store.decisions.aliases import Aliases
    from shengci.services.lexicon_store.follower import Follower
    from shengci.services.search.rewriter import NO_CATALOGUE, QueryRewriter
    from shengci.services.search.title_follower import TitleFollower
    from shengci.services.tables import json_lines

    with place.open() as (lexicon, _):
        aliases, titles, models = Aliases(lexicon).active(), TitleFollower(lexicon).step(), lexicon.channel.models
        follower = Follower(lexicon, lambda: QueryRewriter(aliases=aliases, catalogue=titles, models=models))
        follower.step()
    if operator == "auto" and not len(titles):
        log.info(NO_CATALOGUE)
    texts = queries or read_lines(Path("-"))
    print_chunks([json_lines(follower.copy.rewrite(texts, fields=field, operator=operator, mode=mode))])


@app.command()
def status(place: Place, form: RecordFormat = "table") -> None:
    """Show what the IK file serves, and how far a delivery has come."""
    from msgspec.structs import asdict

    from shengci.services.search.reports import delivery_status

    with place.open() as (lexicon, settings):
        record = asdict(delivery_status(lexicon, settings))
    if form == "table":
        # These only repeat `error`, for programs.
        del record["code"], record["values"]
    print_record(record, form)


@app.command()
def held(
    place: Place,
    search: Annotated[str, Option(help="Any part of a word.", show_default=False)] = "",
    form: RowFormat = "table",
) -> None:
    """Show the words that are kept out of IK or in it, and why."""
    from shengci.services.lexicon_store.reports import render_structs
    from shengci.services.search.reports import HeldRow, held_rows

    with place.open() as (lexicon, _):
        print_chunks(render_structs(HeldRow, held_rows(lexicon, search), form, in_terminal=2))


@app.command()
def check(
    place: Place,
    release: Annotated[str | None, Argument(help="A release.", show_default="the live lexicon")] = None,
    queries: Annotated[list[Path] | None, Option(help="A file of more queries to try, one a line.")] = None,
    form: RecordFormat = "table",
) -> None:
    """Show which mode of query the index needs, and what giving IK a whole release would do. Nothing changes."""
    from msgspec import to_builtins

    from shengci.services.files.reader import read_lines
    from shengci.services.lexicon_store.reports import render_structs
    from shengci.services.search.check import QueryEffect
    from shengci.services.search.index_mode import index_mode
    from shengci.services.search.reports import dry_run
    from shengci.services.tables import json_lines

    with place.open(writes=True) as (lexicon, settings):
        more = [line for path in queries or [] for line in read_lines(path, encoding=settings.encoding)]
        needed = index_mode(settings)
        if form != "jsonl":
            print(needed.advice, flush=True)
        found = dry_run(lexicon, settings, release, more) if needed.uses_ik or release or more else None
    if form == "jsonl":
        print_chunks([json_lines([to_builtins(needed) | to_builtins(found or {})])])
    if form == "jsonl" or not found:
        return
    print(
        f"{number_of(found.added, 'word')} would be added and {found.removed} removed, "
        f"and {found.reindexed} of {number_of(found.documents, 'document')} reindexed.\n"
        f"Of {number_of(found.queries_checked, 'query', 'queries')}, {found.queries_gaining} would gain hits, "
        f"{found.queries_losing} lose some, and {found.queries_losing_all} lose all. "
        f"A delivery would hold back {number_of(len(found.harmful), 'word')}.",
        flush=True,
    )
    worst, others = found.queries[:_QUERIES_SHOWN], found.queries[_QUERIES_SHOWN:]
    print_chunks(render_structs(QueryEffect, worst + others[-_QUERIES_SHOWN:], form))


@app.command()
def rollback(place: Place) -> None:
    """Give IK what it had before the last delivery, and pause."""
    with place.releases() as releases:
        releases.roll_back_delivery()
    log.info("The IK file is as it was before the last delivery. Deliveries wait for `shengci search resume`.")


@app.command()
def pause(place: Place) -> None:
    """Start no new delivery. One that is under way is finished."""
    with place.releases() as releases:
        releases.pause()
    log.info("Deliveries wait for `shengci search resume`.")


@app.command()
def resume(place: Place) -> None:
    """Deliver new words again."""
    with place.releases() as releases:
        releases.resume()
    log.info("Deliveries go on.")
