"""The logs of every kind as actions: all that one person did at once, or one window, is one row."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal
from zoneinfo import ZoneInfo

import msgspec

from shengci.lexicon.folding import fold
from shengci.services.lexicon_store.decisions.kind import Kind
from shengci.services.lexicon_store.decisions.kinds import KINDS
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.stored import Action, Change
from shengci.services.lexicon_store.writing import TERMS_AT_ONCE
from shengci.services.records.times import format_time

MAX_LABELS = 200

Who = Literal["people", "miner"]


@dataclass(frozen=True, kw_only=True)
class ActivityFilter:
    who: Who | None = None
    by: str = ""
    """Any part of a person's name."""
    action: Action | None = None
    search: str = ""
    """Any part of a label."""


class ActionPart(msgspec.Struct):
    """`terms` are the labels of the last 200 of `count`, and `subject` is their kind."""

    action: Action
    subject: str
    count: int
    terms: list[str]


class ActionRow(msgspec.Struct):
    """`by` is null for a window, whose `ts` is its end. `version` is that of its last change."""

    by: str | None
    ts: str | None
    version: int
    parts: list[ActionPart]


class ActionPage(msgspec.Struct):
    """`next` is the `before` of the next page.

    `kept` is set once a log is full: only that many changes are kept, so the oldest actions are cut short or gone.
    """

    actions: list[ActionRow]
    next: int | None
    kept: int | None


def action_page(
    lexicon: Lexicon, wanted: ActivityFilter, zone: ZoneInfo, *, before: int | None, limit: int
) -> ActionPage:
    """The newest first."""
    rows: list[ActionRow] = []
    kinds = {kind.name: kind(lexicon) for kind in KINDS}
    most = lexicon.channel.max_changes
    kept = most if any(kind.log_size() >= most for kind in kinds.values()) else None
    logs = [_matching(kind, wanted, before) for kind in kinds.values()]
    merged = heapq.merge(*logs, key=lambda logged: -logged[0].version)
    for (by, ts), changes in groupby(merged, lambda logged: (logged[0].by, logged[0].ts)):
        parts: dict[tuple[Action, str], ActionPart] = {}
        for change, subject in changes:
            if not parts:
                if len(rows) == limit:
                    return ActionPage(rows, change.version + 1, kept)
                rows.append(ActionRow(by, format_time(ts, zone), change.version, []))
            key = change.action, subject
            part = parts.get(key) or parts.setdefault(key, ActionPart(*key, 0, []))
            part.count += 1
            if part.count <= MAX_LABELS:
                part.terms.insert(0, change.entry.text)
        for part in parts.values():
            part.terms = kinds[part.subject].shown(part.terms)
        rows[-1].parts = sorted(parts.values(), key=lambda part: -part.count)
    return ActionPage(rows, None, kept)


def _matching(kind: Kind[Any, Any], wanted: ActivityFilter, before: int | None) -> Iterator[tuple[Change, str]]:
    name, part = wanted.by.casefold(), fold(wanted.search)
    while changes := kind.latest_changes(TERMS_AT_ONCE, before=before):
        before = changes[-1].version
        labels = [change.entry.text for change in changes]
        for change, label in zip(changes, kind.shown(labels) if part else labels, strict=True):
            if (
                wanted.action in (None, change.action)
                and wanted.who in (None, "people" if change.by else "miner")
                and name in (change.by or "").casefold()
                and (not part or part in fold(label))
            ):
                yield change, kind.name
