"""A delivery's progress, its held-back words, and a dry run: the same for the command line and the API."""

from collections.abc import Iterable
from contextlib import closing
from typing import Literal

import msgspec

from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.releases import ReleaseConflictError, Releases
from shengci.services.records.times import format_time
from shengci.services.search.check import Check, Harm, QueryEffect
from shengci.services.search.delivery_store import DeliveryProgress, DeliveryStore, Phase
from shengci.services.search.engine import SearchEngine
from shengci.services.search.ik_tokens import ik_form
from shengci.services.search.ik_words import marker_of, words_in, words_of
from shengci.services.search.layout import IndexLayout, read_layout
from shengci.services.search.reindexing import nodes_ready
from shengci.services.search.seen_queries import SeenQueries
from shengci.services.settings import Settings


class DeliveryStatus(msgspec.Struct):
    """`source` says what the IK file serves, and `terms` counts its words. `phase` is null unless an engine is set.

    `code` and `values` say the same as `error`.
    """

    source: Literal["pinned", "live", "delivered", "nothing"]
    pinned: str | None
    terms: int
    held: int
    paused: bool
    can_roll_back: bool
    phase: Phase | None
    error: str | None
    stalled_since: str | None
    nodes: int
    nodes_ready: int
    reindexed: int
    share_done: float
    finished_at: str | None
    code: str | None
    values: list[str]


class WordChange(msgspec.Struct):
    """The words that the IK file would gain and lose."""

    added: int
    removed: int


class HeldRow(msgspec.Struct):
    """`stays` marks a word that has left the lexicon and is kept in IK. The others are kept out of it."""

    word: str
    reason: str
    query: str
    hits: int
    lost: int
    document: str
    stays: bool


class DryRun(msgspec.Struct):
    """Of giving IK every word. `harmful` are those that a delivery would hold back."""

    added: int
    removed: int
    documents: int
    reindexed: int
    queries_checked: int
    queries_gaining: int
    queries_losing: int
    queries_losing_all: int
    queries: list[QueryEffect]
    harmful: list[HeldRow]


def delivery_status(lexicon: Lexicon, settings: Settings, words: int | None = None) -> DeliveryStatus:
    """A server that holds the IK file gives the number of its `words`, which saves reading them all."""
    releases, store = Releases(lexicon), DeliveryStore(lexicon.store, lexicon.name)
    pinned, served = releases.pinned(), releases.for_ik()
    # Another server may have the engine. With none, the stored progress is of one that has been taken away.
    has_engine = (settings.search_url and settings.channel == lexicon.name) or store.lease.is_held()
    progress = store.progress() if has_engine else DeliveryProgress()
    is_live = lexicon.channel.ik_live and not pinned
    return DeliveryStatus(
        "pinned" if pinned else "live" if is_live else "delivered" if served else "nothing",
        pinned.name if pinned else None,
        len(served_words(releases)) if words is None else words,
        store.count_held(),
        releases.is_paused(),
        not (pinned or is_live) and releases.delivered("delivered_before") is not None,
        progress.phase if has_engine else None,
        progress.error,
        format_time(progress.stalled_since, settings.zone),
        progress.nodes,
        progress.nodes_ready,
        progress.documents,
        progress.share_done,
        format_time(progress.finished_at, settings.zone),
        progress.error_code if progress.error else None,
        progress.error_values if progress.error else [],
    )


def served_words(releases: Releases) -> set[str]:
    if releases.lexicon.channel.ik_live and not releases.pinned():
        return words_of(releases.entries(None))
    return words_in(releases, releases.for_ik())


def word_change(lexicon: Lexicon, release: str | None) -> WordChange:
    """If IK were given a release; or for None, what it had before the last delivery."""
    releases = Releases(lexicon)
    wanted = words_in(releases, releases.get(release) if release else releases.delivered("delivered_before"))
    current = served_words(releases)
    return WordChange(len(wanted - current), len(current - wanted))


def held_rows(lexicon: Lexicon, search: str = "") -> list[HeldRow]:
    held = DeliveryStore(lexicon.store, lexicon.name).held()
    return _rows(harm for word, harm in held.items() if ik_form(search) in word)


def dry_run(lexicon: Lexicon, settings: Settings, release: str | None, queries: Iterable[str] = ()) -> DryRun:
    """From what the IK file serves now to a release, or for None to the live lexicon. The engine is only read."""
    releases, seen = Releases(lexicon), SeenQueries(lexicon.store, lexicon.name)
    wanted, pinned = words_of(releases.entries(release)), releases.pinned()
    current = words_of(releases.read(pinned) if pinned else releases.delivered_entries())
    # Only the file of a server that delivers has a marker.
    is_marked = releases.for_ik() and DeliveryStore(lexicon.store, lexicon.name).lease.is_held()
    marker = marker_of(current) if is_marked else ""
    with closing(SearchEngine(settings)) as engine, engine.reading_replies():
        layout = read_layout(engine)
        _require_loaded(engine, layout, marker)
        seen.read_stream()
        added, removed = wanted - current, current - wanted
        check = Check(engine, layout, added=added, removed=removed, queries=[*queries, *seen.all(), *wanted, *current])
        effects, harms = check.effects(), check.harms()
        _require_loaded(engine, layout, marker)
    return DryRun(
        len(added),
        len(removed),
        check.documents,
        check.touched,
        len(check.queries),
        sum(row.gained > 0 for row in effects),
        sum(row.lost > 0 for row in effects),
        sum(row.after == 0 for row in effects),
        effects,
        _rows(harms.values()),
    )


def _require_loaded(engine: SearchEngine, layout: IndexLayout, marker: str) -> None:
    """A check starts from the tokens that the nodes give, so they must have the file's words throughout."""
    if not all(nodes_ready(engine, layout, marker)):
        raise ReleaseConflictError(
            "IK is loading other words, so the figures would be wrong: "
            "check again once `shengci search status` shows every node ready.",
            code="ik_loading",
        )


def _rows(harms: Iterable[Harm]) -> list[HeldRow]:
    """The worst first."""
    ordered = sorted(harms, key=lambda harm: (-harm.lost / harm.hits, -harm.lost, harm.word))
    return [
        HeldRow(each.word, each.reason, each.query, each.hits, each.lost, each.document, each.stays) for each in ordered
    ]
