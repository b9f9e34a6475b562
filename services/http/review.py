"""Routes for a curator at work: the queue, looking terms up, their own undo stack, and who did what."""

from typing import Annotated, Self
from zoneinfo import ZoneInfo

import msgspec
from fastapi import APIRouter, Query, Response

from shengci.lexicon.folding import fold
from shengci.lexicon.formats import is_written
from shengci.services.http.decisions import Person, decided
from shengci.services.http.search import ListedAlias
from shengci.services.http.terms import EntityType, Limit, ListedTerm, Offset, SearchText
from shengci.services.http.wire import MAX_PAGE, Existing, json_body, reply, shapes
from shengci.services.lexicon_store.decisions.activity import ActionPage, ActivityFilter, Who, action_page
from shengci.services.lexicon_store.decisions.aliases import Aliases
from shengci.services.lexicon_store.decisions.engine import Engine, LastDecision, Outcome, Step
from shengci.services.lexicon_store.decisions.products import ProductDecisions, StoredProduct
from shengci.services.lexicon_store.reports import DecidedProductRow
from shengci.services.lexicon_store.review_queue import review_queue
from shengci.services.lexicon_store.stored import Action

_TERMS_NAMED = 5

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
    """Each alias is "NAME = NAME", and each product a row's `key`."""

    terms: Names = []
    aliases: Names = []
    products: Names = []


class LookedUp(msgspec.Struct):
    term: ListedTerm | None
    fits_ik: bool


class Found(msgspec.Struct):
    terms: list[LookedUp]
    aliases: list[ListedAlias | None]
    products: list[DecidedProduct | None]


class Undoable(msgspec.Struct):
    last: Step | None


class Undo(msgspec.Struct, forbid_unknown_fields=True):
    at: Annotated[float, msgspec.Meta(ge=0, le=2**53)]


@router.get("/queue", **shapes(QueuePage))
def list_queue(served: Existing, kind: EntityType = None, offset: Offset = 0, limit: Limit = 50) -> Response:
    """The candidates that wait for review, the most useful first. A page runs on to the end of a family."""
    queue, zone = review_queue(served.lexicon, kind or None), served.runtime.settings.zone
    rows, start, stop = list[QueuedTerm](), 0, 0
    for family in queue.families:
        if start + len(family.terms) > offset and len(rows) < limit:
            rows += (msgspec.structs.replace(QueuedTerm.of(each, zone), family=family.stem) for each in family.terms)
            stop = start + len(family.terms)
        start += len(family.terms)
    return reply(QueuePage(rows, start if queue.is_whole else None, stop if 0 < stop < start else None))


@router.post("/lookup", **shapes(Found, body=LookUp))
def look_up(served: Existing, body: Annotated[LookUp, json_body(LookUp)]) -> Response:
    """How each of these stands, in order, and whether IK's dictionary could hold a term."""
    zone, keys = served.runtime.settings.zone, list(map(fold, body.terms))
    rows = {key: ListedTerm.of(stored, zone) for key, stored in served.lexicon.get(keys).items()}
    terms = [LookedUp(rows.get(key), is_written(text, "ik")) for key, text in zip(keys, body.terms, strict=True)]
    aliases = [ListedAlias.of(each, zone) if each else None for each in Aliases(served.lexicon).labelled(body.aliases)]
    stored = ProductDecisions(served.lexicon).get(body.products)
    products = [DecidedProduct.of(stored[key], zone) if key in stored else None for key in body.products]
    return reply(Found(terms, aliases, products))


@router.get("/products/decisions", **shapes(DecidedProductPage))
def list_decided_products(served: Existing, search: SearchText = "", offset: Offset = 0, limit: Limit = 50) -> Response:
    """The products that people have rejected or merged, the latest first."""
    found, zone = ProductDecisions(served.lexicon).standing(search.strip()), served.runtime.settings.zone
    return reply(DecidedProductPage([DecidedProduct.of(each, zone) for each in found[offset:][:limit]], len(found)))


@router.get("/undo", **shapes(Undoable))
def show_undoable(served: Existing, by: Person) -> Response:
    """This person's latest action that they have not taken back."""
    step = (engine := Engine(served.lexicon, by=by)).own_step()
    return reply(Undoable(step and engine.shown(step, _TERMS_NAMED)))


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
