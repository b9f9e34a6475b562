"""`shengci lexicon`: see and curate a channel's terms."""

import logging
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from shengci.core.plurals import number_of
from shengci.lexicon.formats import DictionaryFormat, ImportFormat
from shengci.services.cli import release
from shengci.services.cli.options import By, Commands, RowFormat, StateName
from shengci.services.cli.place import AnyFormat, Place
from shengci.services.cli.printing import print_chunks, report

Terms = Annotated[list[str], Argument(metavar="TERM...")]
EntityType = Annotated[str | None, Option("--type", help="An entity type, such as brand.")]

app = Commands(help="See, curate, export and release a channel's terms.", no_args_is_help=True)
app.add_typer(release.app, name="release")

log = logging.getLogger("shengci")


@app.command("list")
def list_terms(
    place: Place,
    state: Annotated[StateName | None, Option(show_default="active; for --order rising, all words")] = None,
    kind: EntityType = None,
    search: Annotated[str, Option(help="Any part of a term.", show_default=False)] = "",
    order: Literal["score", "newest", "rising"] = "score",
    limit: Annotated[int | None, Option(min=1, max=10**9, show_default="all")] = None,
    form: AnyFormat = "table",
) -> None:
    """Show terms, the best first."""
    from shengci.services.lexicon_store.browsing import Query, states_named

    with place.export(form) as export:
        if order != "rising":
            query = Query(states=states_named(state or "active"), order=order, type=kind, search=search)
            print_chunks(export.terms(query, limit=limit))
            return
        from shengci.services.trends.rising_terms import export_rising, rising_terms

        query = Query(states=states_named(state or "all"), type=kind, search=search)
        report, terms = rising_terms(export.lexicon, query, export.zone)
        print_chunks(export_rising(export, terms[:limit]))
        if report.notice:
            log.warning("%s", report.notice)


@app.command()
def show(place: Place, term: str) -> None:
    """Show one term's evidence, examples and decisions."""
    from shengci.services.lexicon_store.fresh_counts import with_fresh_counts
    from shengci.services.lexicon_store.reports import describe_term
    from shengci.services.tables import harmless

    with place.open() as (lexicon, settings):
        (stored,) = with_fresh_counts(lexicon, [lexicon.term(term)])
        print(*map(harmless, describe_term(stored, settings.zone)), sep="\n")


@app.command()
def add(place: Place, terms: Terms, kind: EntityType = None, by: By = None) -> None:
    """Make terms active, spelled as given."""
    with place.curator(by) as curator:
        report(curator.add(terms, kind=kind))


@app.command()
def approve(place: Place, terms: Terms, kind: EntityType = None, by: By = None) -> None:
    """Make mined terms active, whatever their score."""
    with place.curator(by) as curator:
        report(curator.approve(terms, kind=kind))


@app.command()
def reject(place: Place, terms: Terms, by: By = None) -> None:
    """Keep terms out of the lexicon, whatever later windows say."""
    with place.curator(by) as curator:
        report(curator.reject(terms))


@app.command()
def retype(
    place: Place,
    terms: Terms,
    kind: Annotated[str, Option("--type", help="The new type; '' leaves it to the recognizers again.")],
    by: By = None,
) -> None:
    """Set the type of terms."""
    with place.curator(by) as curator:
        report(curator.retype(terms, kind=kind or None), "not in the lexicon; use `add --type`", skipping_fails=True)


@app.command()
def undo(
    place: Place,
    terms: Annotated[list[str] | None, Argument(metavar="[TERM]...")] = None,
    at: Annotated[float | None, Option(help="Only the action with this time, which an import reports.")] = None,
    by: By = None,
) -> None:
    """Take back the last decision on each term; with no term, the whole of the latest action."""
    with place.curator(by) as curator:
        outcome = curator.undo(terms, at=at) if terms else curator.undo_action(at)
        report(outcome, "no decision to undo", skipping_fails=True)


@app.command("import")
def import_terms(
    place: Place,
    files: Annotated[list[Path], Argument(help="Word lists, dictionaries, tables or JSON; - is standard input.")],
    form: Annotated[
        ImportFormat | None, Option("--format", help="Read the files as this.", show_default="settled for each file")
    ] = None,
    field: Annotated[str | None, Option(help="The terms' column, by name or number.")] = None,
    type_field: Annotated[str | None, Option(help="The column of their types, or none.")] = None,
    state_field: Annotated[str | None, Option(help="The column that switches rows off, or none.")] = None,
    kind: Annotated[str | None, Option("--type", help="For new words that the file gives no type.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Report what would be imported, and change nothing.")] = False,
    encoding: Annotated[str | None, Option(help="If it is not UTF-8, GBK or UTF-16.")] = None,
    by: By = None,
) -> None:
    """Make your own dictionary active. Its words are never announced as new."""
    from shengci.services.files.reader import read_dictionaries
    from shengci.services.lexicon_store.importing import describe_import, import_dictionaries

    encoding = place.settings(encoding=encoding).encoding
    columns = {"field": field, "type_field": type_field, "state_field": state_field}
    dictionaries = list(read_dictionaries(files, encoding=encoding, format=form, layouts=None, **columns))
    with place.curator(by, dry_run=dry_run) as curator:
        log.info("%s", "\n".join(describe_import(import_dictionaries(curator, dictionaries, kind=kind))))


@app.command("export")
def export_terms(
    place: Place,
    form: Annotated[
        Literal["table", "tsv", "csv", "jsonl", DictionaryFormat, "synonyms"], Option("--format")
    ] = "jieba",
    kind: EntityType = None,
    name: Annotated[str | None, Option("--release", help="A release instead of the live lexicon.")] = None,
) -> None:
    """Write the active terms for another tool; or, as `synonyms`, the aliases."""
    from shengci.services.lexicon_store.browsing import Query

    with place.export(form) as export:
        print_chunks(export.terms(Query(states=("active",), type=kind), release=name))


@app.command()
def changes(
    place: Place,
    since: Annotated[int | None, Option(min=0, max=2**53, help="Only those after this version.")] = None,
    form: RowFormat = "table",
) -> None:
    """Show the change log, the oldest first."""
    from shengci.services.lexicon_store.reports import render_changes

    with place.open() as (lexicon, settings):
        print_chunks(render_changes(lexicon.changes(since), form, settings.zone))


@app.command("accept-loss")
def accept_loss(place: Place) -> None:
    """After Redis has lost a lexicon, let readers give up their copies for what it has now."""
    with place.open(writes=True) as (lexicon, _):
        lexicon.accept_loss()
        active = number_of(lexicon.sizes()["active"], "active term")
        log.info("Readers of %s now load the %s in Redis.", lexicon.name, active)
