"""Routes for a curator at work: the queue, looking terms up, their own undo stack, and who did what."""

from datetime import date, datetime, time, timedelta
from typing import Annotated, Self
from zoneinfo import ZoneInfo

import msgspec
from fastapi import APIRouter, Query, Response

from shengci.lexicon.folding import fold
from shengci.lexicon.formats import is_written
from shengci.services.http.channels import ServedChannel
from shengci.services.http.corrections import ListedCorrection
from shengci.services.http.decisions import Person, decided
from shengci.services.http.search import ListedAlias
from shengci.services.http.terms import EntityType, Limit, ListedTerm, Offset, SearchText
from shengci.services.http.wire import MAX_BATCH, MAX_PAGE, Existing, json_body, reply, shapes
from shengci.services.lexicon_store.decisions.activity import ActionPage, ActivityFilter, Who, action_page
from shengci.services.lexicon_store.decisions.aliases import Aliases
from shengci.services.lexicon_store.decisions.corrections import CorrectedTexts
from shengci.services.lexicon_store.decisions.engine import Engine, LastDecision, Outcome, Step
from shengci.services.lexicon_store.decisions.products import ProductDecisions, StoredProduct
from shengci.services.lexicon_store.fresh_counts import with_fresh_counts
from shengci.services.lexicon_store.reports import DecidedProductRow
from shengci.services.lexicon_store.review_queue import Queue, review_queue
from shengci.services.lexicon_store.stored import Action
from shengci.services.records.times import format_time

_TERMS_NAMED, _STEPS_LISTED, _DAYS_LIVE = 5, 20, 7

router = APIRouter(prefix="/api/channels/{channel}", tags=["review"])

Names = Annotated[list[Annotated[str, msgspec.Meta(max_length=1000)]], msgspec.Meta(max_length=MAX_PAGE)]


class QueuedTerm(ListedTerm):
    """`family` is the word that it shares with its neighbours in the queue."""

    family: str | None = None


class QueuePage(msgspec.Struct):
    """`total` is null while more wait than are ranked."""

    terms: list[QueuedTerm]
    total: int | None
    next: int | None


class Skip(msgspec.Struct, forbid_unknown_fields=True):
    skip: Annotated[list[str], msgspec.Meta(max_length=MAX_BATCH)] = []


class RestOfQueue(QueuePage):
    """`waiting` names every ranked term, the skipped ones too, the best scored first."""

    waiting: list[str]


class LiveTerm(ListedTerm):
    went_live: str | None = None


class LivePage(msgspec.Struct):
    """`known_from` is set if the change log starts after `since`: what went live before it is left out."""

    terms: list[LiveTerm]
    total: int
    next: int | None
    since: date
    known_from: str | None


class DecidedProduct(DecidedProductRow):
    """The `at` of the last `decision` is what `seen` takes when deciding."""

    decision: LastDecision | None = None

    @classmethod
    def of(cls, stored: StoredProduct, zone: ZoneInfo) -> Self:
        return msgspec.structs.replace(super().of(stored, zone), decision=LastDecision.of(stored.decisions))


class DecidedProductPage(msgspec.Struct):
    products: list[DecidedProduct]
    total: int


class LookUp(msgspec.Struct, forbid_unknown_fields=True):
    """Each alias is "NAME = NAME", each product a row's `key`, and each correction an `id`."""

    terms: Names = []
    aliases: Names = []
    products: Names = []
    corrections: Names = []


class LookedUp(msgspec.Struct):
    term: ListedTerm | None
    fits_ik: bool


class Found(msgspec.Struct):
    terms: list[LookedUp]
    aliases: list[ListedAlias | None]
    products: list[DecidedProduct | None]
    corrections: list[ListedCorrection | None]


class Undoable(msgspec.Struct):
    """`earlier` are the actions before the `last`, the latest first."""

    last: Step | None
    earlier: list[Step]


class Undo(msgspec.Struct, forbid_unknown_fields=True):
    at: Annotated[float, msgspec.Meta(ge=0, le=2**53)]


@router.get("/queue", **shapes(QueuePage))
def list_queue(served: Existing, kind: EntityType = None, offset: Offset = 0, limit: Limit = 50) -> Response:
    """The candidates that wait for review, the most useful first. A page runs on to the end of a family."""
    return reply(_queue_page(served, review_queue(served.lexicon, kind or None), offset, limit))


@router.post("/queue", **shapes(RestOfQueue, body=Skip))
def list_rest_of_queue(
    served: Existing,
    body: Annotated[Skip, json_body(Skip)],
    kind: EntityType = None,
    offset: Offset = 0,
    limit: Limit = 50,
) -> Response:
    """The queue without the terms in `skip`. It changes nothing.

    Each decision regroups the families. To meet every term once while deciding, skip those that you have seen.
    """
    queue = review_queue(served.lexicon, kind or None, skip=body.skip)
    page = _queue_page(served, queue, offset, limit)
    return reply(RestOfQueue(page.terms, len(queue.waiting) if queue.is_whole else None, page.next, queue.waiting))


def _queue_page(served: ServedChannel, queue: Queue, offset: int, limit: int) -> QueuePage:
    zone = served.runtime.settings.zone
    rows, start, stop = list[QueuedTerm](), 0, 0
    for family in queue.families:
        if start + len(family.terms) > offset and len(rows) < limit:
            rows += (msgspec.structs.replace(QueuedTerm.of(each, zone), family=family.stem) for each in family.terms)
            stop = start + len(family.terms)
        start += len(family.terms)
    return QueuePage(rows, start if queue.is_whole else None, stop if 0 < stop < start else None)


@router.get("/went-live", **shapes(LivePage))
def list_went_live(
    served: Existing,
    since: Annotated[date | None, Query(description="By default, the first of the last 7 days.")] = None,
    kind: EntityType = None,
    offset: Offset = 0,
    limit: Limit = 50,
) -> Response:
    """The terms that became active on or after a day and still are, the latest first. Imports are left out."""
    zone, stop = served.runtime.settings.zone, offset + limit
    since = since or datetime.now(zone).date() - timedelta(_DAYS_LIVE - 1)
    found, known_from = served.went_live.since(datetime.combine(since, time(), zone).timestamp(), kind or None)
    times = {each.key: format_time(each.at, zone) for each in found[offset:stop]}
    stored = served.lexicon.get(list(times))
    rows = [msgspec.structs.replace(LiveTerm.of(each, zone), went_live=times[key]) for key, each in stored.items()]
    return reply(LivePage(rows, len(found), stop if stop < len(found) else None, since, format_time(known_from, zone)))


@router.post("/lookup", **shapes(Found, body=LookUp))
def look_up(served: Existing, body: Annotated[LookUp, json_body(LookUp)]) -> Response:
    """How each of these stands, in order, and whether IK's dictionary could hold a term."""
    zone, keys = served.runtime.settings.zone, list(map(fold, body.terms))
    known = served.lexicon.get(keys)
    counted = with_fresh_counts(served.lexicon, known.values())
    rows = {key: ListedTerm.of(each, zone) for key, each in zip(known, counted, strict=True)}
    terms = [LookedUp(rows.get(key), is_written(text, "ik")) for key, text in zip(keys, body.terms, strict=True)]
    aliases = [ListedAlias.of(each, zone) if each else None for each in Aliases(served.lexicon).labelled(body.aliases)]
    stored = ProductDecisions(served.lexicon).get(body.products)
    products = [DecidedProduct.of(stored[key], zone) if key in stored else None for key in body.products]
    texts = CorrectedTexts(served.lexicon).get([key for key in body.corrections if key.isascii()])
    corrections = [ListedCorrection.of(texts[key], zone) if key in texts else None for key in body.corrections]
    return reply(Found(terms, aliases, products, corrections))


@router.get("/products/decisions", **shapes(DecidedProductPage))
def list_decided_products(served: Existing, search: SearchText = "", offset: Offset = 0, limit: Limit = 50) -> Response:
    """The products that people have rejected or merged, the latest first."""
    found, zone = ProductDecisions(served.lexicon).standing(search.strip()), served.runtime.settings.zone
    return reply(DecidedProductPage([DecidedProduct.of(each, zone) for each in found[offset:][:limit]], len(found)))


@router.get("/undo", **shapes(Undoable))
def show_undoable(served: Existing, by: Person) -> Response:
    """This person's latest 20 actions that they have not taken back."""
    engine = Engine(served.lexicon, by=by)
    steps = [engine.shown(step, _TERMS_NAMED) for step in engine.own_steps(_STEPS_LISTED)]
    return reply(Undoable(steps[0] if steps else None, steps[1:]))


@router.post("/undo", **shapes(Outcome, body=Undo))
def undo_own_action(served: Existing, by: Person, body: Annotated[Undo, json_body(Undo)]) -> Response:
    """Take back the whole of one of this person's actions, but for what has been decided again since."""
    return decided(served, Engine(served.lexicon, by=by).undo_own(body.at))


@router.get("/actions", **shapes(ActionPage))
def list_actions(
    served: Existing,
    who: Who | None = None,
    by: SearchText = "",
    action: Action | None = None,
    search: SearchText = "",
    before: Annotated[int | None, Query(ge=1, le=2**53)] = None,
    limit: Annotated[int, Query(ge=1, le=100)] = 25,
) -> Response:
    """The change log, an action or a window to a row, the newest first. `by` and `search` match any part."""
    wanted = ActivityFilter(who=who, by=by.strip(), action=action, search=search.strip())
    return reply(action_page(served.lexicon, wanted, served.runtime.settings.zone, before=before, limit=limit))
