"""Routes for search engines: rewriting queries, aliases, and delivery to IK."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

import msgspec
from fastapi import APIRouter, Query, Response

from shengci.services.http.decisions import Person
from shengci.services.http.scheduling import in_turns
from shengci.services.http.terms import Limit, Offset, ReleaseName, SearchText
from shengci.services.http.wire import MAX_BATCH, AllChannels, ChannelName, Existing, Loaded, json_body, reply, shapes
from shengci.services.lexicon_store.browsing import matching_aliases, states_named
from shengci.services.lexicon_store.curation import MAX_GROUP, AliasAction, Curator
from shengci.services.lexicon_store.decisions.aliases import StoredAlias
from shengci.services.lexicon_store.decisions.engine import LastDecision, Outcome
from shengci.services.lexicon_store.releases import Releases
from shengci.services.lexicon_store.reports import AliasRow
from shengci.services.search.dsl import Mode, Operator
from shengci.services.search.fields import MAX_FIELDS, boosts_of
from shengci.services.search.reports import (
    DeliveryStatus,
    DryRun,
    HeldRow,
    WordChange,
    delivery_status,
    dry_run,
    held_rows,
    word_change,
)
from shengci.services.search.rewriter import MAX_QUERY_CHARACTERS, NO_CATALOGUE
from shengci.services.search.rewriting import RewrittenQuery

router = APIRouter(prefix="/api/channels/{channel}", tags=["search"])

NoticeCode = Literal["no_catalogue", "catalogue_loading"]

_NOTICES: dict[NoticeCode, str] = {
    "no_catalogue": NO_CATALOGUE,
    "catalogue_loading": "The catalogue is still loading, so `auto` corrects nothing yet.",
}


class Queries(msgspec.Struct, forbid_unknown_fields=True):
    """Give one `field` (by default `title`), or `fields` with boosts, as in ["title^3", "brand"].

    The mode `existing` is for an index that `shengci search mapping` did not make.
    """

    queries: Annotated[
        list[Annotated[str, msgspec.Meta(max_length=MAX_QUERY_CHARACTERS)]], msgspec.Meta(max_length=MAX_BATCH)
    ]
    field: str | None = None
    fields: Annotated[list[str], msgspec.Meta(min_length=1, max_length=MAX_FIELDS)] | None = None
    operator: Operator = "auto"
    mode: Mode = "shengci"


class Rewritten(msgspec.Struct):
    """`catalogue` is the number of titles that `auto` went by. If there were none, `notice` and its `code` say why."""

    version: int
    catalogue: int
    notice: str | None
    code: NoticeCode | None
    queries: list[RewrittenQuery]


class ListedAlias(AliasRow):
    """The `at` of the last `decision` is what `seen` takes when deciding."""

    decision: LastDecision | None = None

    @classmethod
    def of(cls, alias: StoredAlias, zone: ZoneInfo) -> Self:
        return msgspec.structs.replace(super().of(alias, zone), decision=LastDecision.of(alias.decisions))


class AliasPage(msgspec.Struct):
    aliases: list[ListedAlias]
    total: int


class DecideAliases(msgspec.Struct, forbid_unknown_fields=True):
    """Each of `aliases` is a group of names for one thing. The action applies to every pair within it.

    `seen` is as in `/decisions`, by "NAME = NAME".
    """

    action: AliasAction
    aliases: Annotated[
        list[Annotated[list[str], msgspec.Meta(max_length=MAX_GROUP)]], msgspec.Meta(min_length=1, max_length=MAX_BATCH)
    ]
    seen: Annotated[dict[str, float], msgspec.Meta(max_length=MAX_BATCH)] = {}


class HeldPage(msgspec.Struct):
    held: list[HeldRow]
    total: int


@router.post("/query", **shapes(Rewritten, body=Queries))
async def rewrite_queries(
    served: Loaded,
    channels: AllChannels,
    body: Annotated[Queries, json_body(Queries)],
    trial: Annotated[bool, Query(description="No customer asked this, so deliveries need not protect it.")] = False,
) -> Response:
    """Each query as `dsl` for OpenSearch or Elasticsearch, with how it was read."""
    await served.searchable()
    boosts_of(body.field, body.fields)  # refused even with no query
    rewriter, titles = served.rewriter, len(served.rewriter.titles)
    rewrite = partial(rewriter.rewrite, field=body.field, fields=body.fields, operator=body.operator, mode=body.mode)
    rewritten = await in_turns(f"query {served.name}", body.queries, rewrite)
    if channels.deliverer and not trial:
        channels.deliverer.rewritten.extend(body.queries)
    code: NoticeCode | None = None
    if body.operator == "auto" and not titles:
        code = "no_catalogue" if served.title_follower.loaded else "catalogue_loading"
    notice = {"notice": code and _NOTICES[code], "code": code}
    return reply({"version": served.version, "catalogue": titles, **notice, "queries": rewritten})


@router.get("/aliases", **shapes(AliasPage))
def list_aliases(
    served: Existing,
    state: Literal["active", "candidate", "rejected", "all"] = "active",
    search: SearchText = "",
    offset: Offset = 0,
    limit: Limit = 50,
) -> Response:
    """Pairs of names for one thing, those in the most texts first."""
    found, zone = matching_aliases(served.lexicon, states_named(state), search.strip()), served.runtime.settings.zone
    return reply(AliasPage([ListedAlias.of(alias, zone) for alias in found[offset : offset + limit]], len(found)))


@router.post("/aliases", **shapes(Outcome, body=DecideAliases))
def decide_aliases(
    channel: ChannelName, channels: AllChannels, by: Person, body: Annotated[DecideAliases, json_body(DecideAliases)]
) -> Response:
    """Add, approve, reject or undo. `/decisions` undoes the whole action by the reply's `at`."""
    curator = Curator(channels.to_write(channel).lexicon, by=by, seen=body.seen)
    outcome = curator.decide_aliases(body.action, body.aliases)
    channels.find(channel).catch_up()
    return reply(outcome)


@router.get("/delivery", **shapes(DeliveryStatus))
def show_delivery(served: Loaded) -> Response:
    """What the IK file serves, and how far a delivery has come."""
    return reply(delivery_status(served.lexicon, served.runtime.settings, served.ik_words))


@router.get("/delivery/held", **shapes(HeldPage))
def list_held(served: Existing, search: SearchText = "", offset: Offset = 0, limit: Limit = 50) -> Response:
    """The words that are kept out of IK or in it, and why. The worst come first."""
    rows = held_rows(served.lexicon, search.strip())
    return reply(HeldPage(rows[offset : offset + limit], len(rows)))


@router.get("/delivery/check", **shapes(DryRun))
def check_release(served: Existing, release: ReleaseName = None, limit: Limit = 100) -> Response:
    """What giving IK a whole release would do. It reads the whole index; `limit` cuts the two lists.

    It is refused with 409 while the nodes are loading a delivery.
    """
    report = dry_run(served.lexicon, served.runtime.settings, release)
    return reply(msgspec.structs.replace(report, queries=report.queries[:limit], harmful=report.harmful[:limit]))


@router.get("/delivery/change", **shapes(WordChange))
def count_word_change(
    served: Existing,
    release: Annotated[str | None, Query(description="By default, what IK had before the last delivery.")] = None,
) -> Response:
    """What pinning a release, or taking back the last delivery, would do to the IK file. It needs no engine."""
    return reply(word_change(served.lexicon, release))


@router.post("/delivery/{action}", **shapes(DeliveryStatus))
def steer_delivery(served: Loaded, action: Literal["rollback", "pause", "resume"]) -> Response:
    """`rollback` gives IK what it had before the last delivery, and pauses."""
    actions: dict[str, Callable[[Releases], None]] = {
        "rollback": Releases.roll_back_delivery,
        "pause": Releases.pause,
        "resume": Releases.resume,
    }
    actions[action](Releases(served.lexicon))
    served.catch_up()
    return show_delivery(served)
