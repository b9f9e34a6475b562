"""Routes that change a lexicon: people's decisions, imports and releases."""

from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Annotated, Literal

import msgspec
from fastapi import APIRouter, Depends, Query, Request, Response

from shengci.core.errors import ShengciError
from shengci.lexicon.formats import ImportFormat
from shengci.services.files.reader import read_dictionaries
from shengci.services.http.channels import ServedChannel
from shengci.services.http.sessions import user_of
from shengci.services.http.uploads import ColumnName, Encoding, Layouts, layouts_of, uploaded
from shengci.services.http.wire import (
    MAX_BATCH,
    MAX_PAGE,
    AllChannels,
    ChannelName,
    Existing,
    json_body,
    raw_body,
    reply,
    shapes,
)
from shengci.services.lexicon_store.checks import check_person
from shengci.services.lexicon_store.curation import Curator, ProductAction
from shengci.services.lexicon_store.decisions.engine import Outcome
from shengci.services.lexicon_store.decisions.products import NamedProduct
from shengci.services.lexicon_store.importing import ImportReport, import_dictionaries
from shengci.services.lexicon_store.releases import Difference, DifferenceKind, Releases
from shengci.services.lexicon_store.reports import ReleaseRow, release_rows

MAX_PIECES = 32

Suffix = Annotated[str, Query(pattern="^[A-Za-z0-9]{1,8}$", description="The file's: csv, xlsx...")]
Format = Annotated[ImportFormat | None, Query(description="By default it is settled from the file.")]

router = APIRouter(prefix="/api/channels/{channel}", tags=["decisions"])


class Decide(msgspec.Struct, forbid_unknown_fields=True):
    """`undo` takes back each term's last decision; with `at`, only that action; with no terms, all of it.

    `mend` rejects one term and adds those of `into`. `seen` gives terms the `at` of the last decision that you know
    of, or 0: one that someone else has decided since is left alone, and listed under `conflicts`.
    """

    action: Literal["add", "approve", "reject", "retype", "mend", "undo"]
    terms: Annotated[list[str], msgspec.Meta(max_length=MAX_BATCH)] = []
    type: str | None = None
    at: float | None = None
    into: Annotated[list[str], msgspec.Meta(max_length=MAX_PIECES)] = []
    seen: Annotated[dict[str, float], msgspec.Meta(max_length=MAX_BATCH)] = {}


class DecideProducts(msgspec.Struct, forbid_unknown_fields=True):
    """`products` and `into` are rows of a report, of which only `key` and `name` are read. Only `merge` takes `into`.

    `reinstate` takes back a rejection or a merge. `seen` is as in `/decisions`, by key.
    """

    action: ProductAction
    products: Annotated[list[NamedProduct], msgspec.Meta(min_length=1, max_length=MAX_BATCH)]
    into: NamedProduct | None = None
    seen: Annotated[dict[str, float], msgspec.Meta(max_length=MAX_BATCH)] = {}


class NewRelease(msgspec.Struct, forbid_unknown_fields=True):
    name: str


class Pin(msgspec.Struct, forbid_unknown_fields=True):
    """Null unpins. The IK file then stays as it is until the next delivery, unless `ik_live` is set."""

    release: str | None


class DifferencePage(msgspec.Struct):
    """`counts` are of the whole comparison, whatever was asked for, and `subjects` has them for each kind."""

    differences: list[Difference]
    total: int
    counts: dict[DifferenceKind, int]
    subjects: dict[str, dict[DifferenceKind, int]]


async def _person(
    request: Request, by: Annotated[str, Query(description="Who decides, unless a name was given to sign in.")] = ""
) -> str:
    return check_person(user_of(request) or by or "api")


Person = Annotated[str, Depends(_person)]


def decided(served: ServedChannel, outcome: Outcome) -> Response:
    served.runtime.metrics.term_changes.labels(served.name, outcome.action).inc(len(outcome.changed))
    served.catch_up()
    return reply(outcome)


def _releases(served: ServedChannel) -> Response:
    return reply(release_rows(served.lexicon, served.runtime.settings.zone))


@router.post("/decisions", **shapes(Outcome, body=Decide))
def decide(
    channel: ChannelName, channels: AllChannels, by: Person, body: Annotated[Decide, json_body(Decide)]
) -> Response:
    """Add, approve, reject, retype, mend or undo. The reply's `at` names this action, for undoing it."""
    if not body.terms and (body.action != "undo" or body.at is None):
        raise ShengciError(
            "There is nothing to decide on: give `terms`, or to undo a whole action, its `at`.", code="request"
        )
    curator = Curator(channels.to_write(channel).lexicon, by=by, seen=body.seen)
    match body.action:
        case "add":
            outcome = curator.add(body.terms, kind=body.type)
        case "approve":
            outcome = curator.approve(body.terms, kind=body.type)
        case "reject":
            outcome = curator.reject(body.terms)
        case "retype":
            outcome = curator.retype(body.terms, kind=body.type)
        case "mend":
            outcome = curator.mend(body.terms, body.into, kind=body.type)
        case "undo":
            outcome = curator.undo(body.terms, at=body.at) if body.terms else curator.undo_action(body.at)
    return decided(channels.find(channel), outcome)


@router.post("/products/decisions", **shapes(Outcome, body=DecideProducts))
def decide_products(
    served: Existing, by: Person, body: Annotated[DecideProducts, json_body(DecideProducts)]
) -> Response:
    """Reject, merge, reinstate or undo. `/decisions` undoes the whole action by the reply's `at`."""
    outcome = Curator(served.lexicon, by=by, seen=body.seen).decide_products(body.action, body.products, body.into)
    served.catch_up()
    return reply(outcome)


@router.post("/import/layout", **shapes(Layouts, body=bytes))
def show_dictionary_layout(
    channel: ChannelName,
    body: Annotated[bytes, Depends(raw_body)],
    suffix: Suffix = "txt",
    format: Format = None,
    field: ColumnName = None,
    type_field: ColumnName = None,
    state_field: ColumnName = None,
    encoding: Encoding = None,
) -> Response:
    """How a dictionary's columns would be read, or which of them to choose among. Nothing changes."""
    with uploaded(body, suffix, command="shengci lexicon import") as path:
        read = partial(read_dictionaries, format=format, field=field, type_field=type_field, state_field=state_field)
        return reply(layouts_of(lambda layouts: read([path], encoding=encoding, layouts=layouts)))


@router.post("/import", **shapes(ImportReport, body=bytes))
def import_dictionary(
    channel: ChannelName,
    channels: AllChannels,
    by: Person,
    body: Annotated[bytes, Depends(raw_body)],
    suffix: Suffix = "txt",
    kind: Annotated[str | None, Query(alias="type", description="For new words that the file gives no type.")] = None,
    format: Format = None,
    field: ColumnName = None,
    type_field: ColumnName = None,
    state_field: ColumnName = None,
    encoding: Encoding = None,
    dry_run: Annotated[bool, Query(description="Give the same report, and change nothing.")] = False,
) -> Response:
    """The body is a file that `shengci lexicon import` reads. Its words become active, and are never news.

    The reply says what was read and skipped. Its `at` names the import, for undoing it as one action.
    """
    curator = Curator(channels.to_write(channel).lexicon, by=by, dry_run=dry_run)
    with uploaded(body, suffix, command="shengci lexicon import") as path:
        read = read_dictionaries(
            [path], encoding=encoding, format=format, field=field, type_field=type_field, state_field=state_field
        )
        dictionaries = [replace(each, name=path.name) for each in read]
    report = import_dictionaries(curator, dictionaries, kind=kind)
    return reply(report) if dry_run else decided(channels.find(channel), report)


@router.get("/releases", **shapes(list[ReleaseRow]))
def list_releases(served: Existing) -> Response:
    return _releases(served)


@router.post("/releases", **shapes(list[ReleaseRow], body=NewRelease))
def create_release(served: Existing, by: Person, body: Annotated[NewRelease, json_body(NewRelease)]) -> Response:
    """Keep the active terms as they are now, under a name."""
    Releases(served.lexicon).cut(body.name, by=by)
    return _releases(served)


@router.delete("/releases/{name}", **shapes(list[ReleaseRow]))
def delete_release(served: Existing, name: str) -> Response:
    Releases(served.lexicon).delete(name)
    return _releases(served)


@router.get("/releases/{name}/diff", **shapes(DifferencePage))
def compare_releases(
    served: Existing,
    name: str,
    to: Annotated[str | None, Query(description="By default, the live lexicon.")] = None,
    change: DifferenceKind | None = None,
    subject: Annotated[str | None, Query(description="terms, aliases, products or corrections.")] = None,
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = MAX_PAGE,
) -> Response:
    """The words, aliases, merges and corrections that differ from a release's: all that a rollback would change."""
    rows = Releases(served.lexicon).difference(name, to)
    wanted = [row for row in rows if change in (None, row.change) and subject in (None, row.subject)]
    subjects = {each: Counter(row.change for row in some) for each, some in groupby(rows, lambda row: row.subject)}
    counts = Counter(row.change for row in rows)
    return reply(DifferencePage(wanted[offset : offset + limit], len(wanted), counts, dict(subjects)))


@router.post("/releases/{name}/rollback", **shapes(Outcome))
def roll_back(served: Existing, name: str, by: Person) -> Response:
    """Make the live lexicon that of a release. Later terms become candidates."""
    return decided(served, Releases(served.lexicon).roll_back(name, by=by))


@router.put("/pin", **shapes(list[ReleaseRow], body=Pin))
def pin_release(served: Existing, body: Annotated[Pin, json_body(Pin)]) -> Response:
    """Choose what the IK file serves."""
    Releases(served.lexicon).pin(body.release)
    served.catch_up()
    return _releases(served)
