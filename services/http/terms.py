"""Routes that read a lexicon."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Annotated, Literal, NamedTuple, Self
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

import msgspec
from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from shengci.lexicon.folding import Batch
from shengci.lexicon.formats import DictionaryFormat
from shengci.lexicon.segmentation import segment
from shengci.lexicon.snapshot import Snapshot
from shengci.lexicon.terms import State
from shengci.miner.measures import describe
from shengci.services.http.sessions import user_of
from shengci.services.http.wire import MAX_PAGE, AllChannels, Existing, reply, shapes
from shengci.services.lexicon_store import browsing
from shengci.services.lexicon_store.checks import MAX_TERM_CHARACTERS, check_type
from shengci.services.lexicon_store.decisions.engine import LastDecision
from shengci.services.lexicon_store.fresh_counts import with_fresh_counts
from shengci.services.lexicon_store.lexicon import Lineage
from shengci.services.lexicon_store.names import NamePage
from shengci.services.lexicon_store.releases import Releases
from shengci.services.lexicon_store.reports import (
    ChangePage,
    ChangeRow,
    DecisionRow,
    EntryPage,
    EntryRow,
    Export,
    TermRow,
    decision_rows,
    is_dictionary,
)
from shengci.services.lexicon_store.stored import StoredTerm
from shengci.services.lexicon_store.writing import TERMS_AT_ONCE
from shengci.services.tables import MEDIA_TYPES
from shengci.services.trends.rising_terms import RisingTerm, export_rising, points_of, rising_terms
from shengci.services.trends.rows import Report

MAX_WAIT_SECONDS = 25

router = APIRouter(prefix="/api/channels", tags=["terms"])

Limit = Annotated[int, Query(ge=1, le=MAX_PAGE)]
Offset = Annotated[int, Query(ge=0)]
EntityType = Annotated[str | None, Query(alias="type")]
SearchText = Annotated[str, Query(max_length=MAX_TERM_CHARACTERS, description="Any part of a term or a name.")]
ReleaseName = Annotated[str | None, Query(description="A release instead of the live lexicon.")]


class ChannelList(msgspec.Struct):
    channels: list[str]
    default: str
    user: str
    """The name given when signing in."""
    can_sign_out: bool


class Summary(msgspec.Struct):
    """`revision` differs after every write, also one that touches only candidates."""

    version: int
    revision: str
    review: bool
    sizes: dict[State, int]
    types: dict[str, int]
    pinned: str | None
    ik_path: str
    lineage: Lineage


class ListedTerm(TermRow):
    """`trend` pairs the ends of recent windows, in epoch seconds, with the support that was new in each.

    In the order `rising` it is by week, `now` and `before` are its last two counts, and `rising` is the rise in
    standard deviations. The `at` of the last `decision` is what `seen` takes when deciding.
    """

    trend: tuple[tuple[float, int], ...] = ()
    rising: float = 0.0
    now: int | None = None
    before: int | None = None
    decision: LastDecision | None = None

    @classmethod
    def of(cls, stored: StoredTerm, zone: ZoneInfo) -> Self:
        row = super().of(stored, zone)
        row.decision = LastDecision.of(stored.decisions)
        if stored.evidence:
            row.trend = tuple(stored.evidence.points)
        return row

    @classmethod
    def of_rising(cls, term: RisingTerm, report: Report, zone: ZoneInfo) -> Self:
        trend, fields = term.trend, msgspec.structs.asdict(term.row(zone))
        return cls(
            **fields, trend=points_of(trend, report, zone), rising=trend.score, now=trend.now, before=trend.before
        )


class TermPage(msgspec.Struct):
    """`next` is the offset of the next page. A search has no `total`. A `notice` says why nothing can be rising."""

    terms: list[ListedTerm]
    total: int | None
    next: int | None
    notice: str | None = None
    code: str | None = None
    values: list[str] = []


class Example(msgspec.Struct):
    """`spans` hold the term, in code points. `before` is cut by jieba's dictionary, `after` also by the term."""

    text: str
    spans: list[tuple[int, int]]
    before: list[str]
    after: list[str]


class TermDetail(msgspec.Struct):
    term: ListedTerm
    reasons: list[str]
    examples: list[Example]
    decisions: list[DecisionRow]


class Omission(msgspec.Struct):
    term: str
    reason: str


class Omissions(msgspec.Struct):
    left_out: list[Omission]
    total: int


@router.get("", **shapes(ChannelList))
def list_channels(request: Request, channels: AllChannels) -> Response:
    channels.discover()
    usual, has_session = channels.runtime.settings.channel, bool(request.state.session_user)
    return reply(ChannelList(sorted(channels.served), usual, user_of(request), has_session))


@router.get("/{channel}", **shapes(Summary))
def summarize(request: Request, served: Existing) -> Response:
    lexicon, key = served.lexicon, request.app.state.guard.ik_key
    ik_path = f"/lexicons/{served.name}/ik.txt" + f"?{urlencode({'key': key})}" * bool(key)
    version, revision, pinned = lexicon.version(), lexicon.revision().decode(), Releases(lexicon).pinned()
    pin = pinned.name if pinned else None
    review, sizes, types = lexicon.channel.review, lexicon.sizes(), lexicon.types()
    return reply(Summary(version, revision, review, sizes, types, pin, ik_path, lexicon.lineage()))


@router.get("/{channel}/sizes", **shapes(dict[State, int]))
def count_terms(served: Existing, kind: EntityType = None) -> Response:
    """How many terms of a type are in each state."""
    if kind:
        check_type(kind)
    return reply(served.lexicon.sizes(kind))


class _Listing(NamedTuple):
    query: browsing.Query
    is_rising: bool

    def chunks(self, export: Export, release: str | None) -> Iterator[bytes]:
        if release or not self.is_rising or export.format == "synonyms":
            return export.terms(self.query, release=release)
        return export_rising(export, rising_terms(export.lexicon, self.query, export.zone)[1])


async def _query(
    state: Literal["active", "candidate", "rejected", "all"] = "active",
    order: Literal["score", "newest", "rising"] = "score",
    kind: EntityType = None,
    search: SearchText = "",
) -> _Listing:
    query = browsing.Query(states=browsing.states_named(state), type=kind or None, search=search.strip())
    return _Listing(query, True) if order == "rising" else _Listing(replace(query, order=order), False)


TermQuery = Annotated[_Listing, Depends(_query)]


@router.get("/{channel}/terms", **shapes(TermPage))
def list_terms(
    served: Existing, listing: TermQuery, offset: Annotated[int, Query(ge=0, le=10**9)] = 0, limit: Limit = 50
) -> Response:
    """A page of terms, the best first."""
    zone = served.runtime.settings.zone
    if listing.is_rising:
        report, terms = rising_terms(served.lexicon, listing.query, zone)
        rows, stop = [ListedTerm.of_rising(term, report, zone) for term in terms[offset:][:limit]], offset + limit
        following = stop if stop < len(terms) else None
        return reply(TermPage(rows, len(terms), following, report.notice, report.code, report.values))
    found = browsing.page(served.lexicon, listing.query, offset=offset, limit=limit)
    rows = [ListedTerm.of(stored, zone) for stored in with_fresh_counts(served.lexicon, found.terms)]
    return reply(TermPage(rows, found.total, found.next))


@router.get("/{channel}/term", **shapes(TermDetail))
def show_term(served: Existing, text: str, language: Literal["en", "zh"] = "en") -> Response:
    """One term's evidence, examples and decisions, by any of its spellings."""
    (stored,), zone = with_fresh_counts(served.lexicon, [served.lexicon.term(text)]), served.runtime.settings.zone
    row = ListedTerm.of(stored, zone)
    texts, alone = row.examples, Snapshot([row.term])
    spans = [[(start, end) for start, end, _ in alone.match(Batch.of([text])).tolist()] for text in texts]
    examples = list(map(Example, texts, spans, segment(texts), segment(texts, alone)))
    return reply(TermDetail(row, describe(row.evidence, language), examples, decision_rows(stored, zone)))


@router.get("/{channel}/changes", **shapes(ChangePage))
async def list_changes(
    served: Existing,
    since: Annotated[int | None, Query(ge=0, le=2**53, description="By default, the oldest change kept.")] = None,
    limit: Annotated[int, Query(ge=1, le=TERMS_AT_ONCE)] = TERMS_AT_ONCE,
    wait: Annotated[float, Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to wait for a change.")] = 0,
) -> Response:
    """The changes after a version, the oldest first. 410 if the log no longer reaches back to it."""
    changes = await run_in_threadpool(served.lexicon.changes_after, since, limit=limit)
    if wait and not changes:
        await served.wait_for(lambda: served.version > (since or 0), wait)
        changes = await run_in_threadpool(served.lexicon.changes_after, since, limit=limit)
    rows = [ChangeRow.of(change, served.runtime.settings.zone) for change in changes]
    return reply(ChangePage(rows, rows[-1].version if rows else since or 0))


@router.get("/{channel}/activity", **shapes(list[ChangeRow]))
def latest_changes(served: Existing, limit: Limit = 50) -> Response:
    """The latest changes, the newest first."""
    return reply(
        [ChangeRow.of(change, served.runtime.settings.zone) for change in served.lexicon.latest_changes(limit)]
    )


@router.get("/{channel}/entries", **shapes(EntryPage))
def scan_entries(served: Existing, cursor: Annotated[int, Query(ge=0, le=2**53)] = 0) -> Response:
    """The active and rejected terms, in no order. To keep a copy, note the version, scan, then follow the changes."""
    cursor, entries = served.lexicon.entries(cursor)
    served.follower.check_lineage()
    return reply(EntryPage(list(map(EntryRow.of, entries)), cursor))


@router.get("/{channel}/names", **shapes(NamePage))
def list_names(served: Existing, since: Annotated[int, Query(ge=0, le=2**53)] = 0) -> Response:
    """The names that the recognizers keep finding. `since` is the `revision` of an earlier reply."""
    return reply(served.lexicon.names_after(since))


@router.get("/{channel}/export", **shapes(bytes))
def export_terms(
    served: Existing,
    listing: TermQuery,
    format: Literal[DictionaryFormat, "synonyms", "csv", "tsv", "jsonl"] = "jieba",
    release: ReleaseName = None,
) -> Response:
    """A file for another tool. For a dictionary, the header X-Left-Out counts the words that it cannot express."""
    served.follower.check_lineage()
    export = Export(served.lexicon, format, served.runtime.settings.zone)
    chunks = listing.chunks(export, release)
    name = f"{served.name}.{format}" if format in MEDIA_TYPES else f"{served.name}-{format}.txt"
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    if is_dictionary(format):
        body = b"".join(chunks)
        return Response(body, 200, headers | {"X-Left-Out": str(len(export.left_out))}, "text/plain")
    # Read now, so that an outage is a status and not a short file.
    first = next(chunks, b"")
    return StreamingResponse(chain([first], chunks), 200, headers, MEDIA_TYPES[format])


@router.get("/{channel}/left-out", **shapes(Omissions))
def list_left_out(
    served: Existing,
    listing: TermQuery,
    format: Literal[DictionaryFormat, "synonyms"] = "jieba",
    release: ReleaseName = None,
    limit: Limit = 100,
) -> Response:
    """The words that the same export leaves out, and why."""
    export = Export(served.lexicon, format, served.runtime.settings.zone)
    for _ in listing.chunks(export, release):
        pass
    return reply(Omissions([Omission(*each) for each in export.left_out[:limit]], len(export.left_out)))
