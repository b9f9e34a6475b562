"""Importing dictionaries as one action, and the report of what was read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeVar, get_args

import msgspec

from shengci.core.errors import ShengciError
from shengci.core.plurals import number_of
from shengci.lexicon.folding import fold
from shengci.lexicon.terms import Entry, State
from shengci.services.files.dictionaries import Dictionary, SkipCode, SkippedLine
from shengci.services.files.layout import FileLayout
from shengci.services.lexicon_store.checks import check_entry, check_type
from shengci.services.lexicon_store.curation import Curator, Shift
from shengci.services.lexicon_store.decisions.engine import Outcome
from shengci.services.tables import harmless

_ROWS_SHOWN = 5
_CHARACTERS_SHOWN = 80

_TERMS_LISTED, _TERMS_NAMED = 200, 10

_Row = TypeVar("_Row")

Effect = Literal["new", "approved", "retyped", "rejected", "kept"]
"""An `approved` term was a candidate. A `kept` one stays active with its type, and is now marked as imported."""


class AffectedTerm(msgspec.Struct):
    term: str
    type: str | None
    type_before: str | None


class Affected(msgspec.Struct):
    """`terms` are the first 200 of `count`."""

    count: int = 0
    terms: list[AffectedTerm] = []


class ReadRow(msgspec.Struct):
    position: str
    term: str
    type: str | None
    state: State


class SkippedRow(msgspec.Struct):
    position: str
    text: str
    reason: str
    code: SkipCode


class FileReport(msgspec.Struct):
    """Of a file, or of one sheet. `sample` has a few of its `terms`, from its start to its end."""

    name: str
    format: str
    terms: int
    sample: list[ReadRow]
    skipped: list[SkippedRow]
    has_aliases: bool = False
    """The file also pairs names, and they were not made aliases: `shengci alias import` does that."""
    layout: FileLayout | None = None


@dataclass
class ImportReport(Outcome):
    dry_run: bool = False
    files: list[FileReport] = field(default_factory=list)
    effects: dict[Effect, Affected] = field(default_factory=dict)
    """Each term of `changed` is under one of these."""


def import_dictionaries(curator: Curator, dictionaries: Sequence[Dictionary], *, kind: str | None) -> ImportReport:
    """Make a team's words active, or rejected where their file says so. `kind` is for new ones with no type."""
    checked = list(map(_checked, dictionaries))
    entries = (entry for each in checked for entry in each.entries)
    outcome, shifts = curator.import_entries(entries, kind=check_type(kind) if kind else None)
    rejected_here = set(outcome.skipped)
    files = [_report(each, rejected_here, shifts) for each in checked]
    skipped = [row.text for file in files for row in file.skipped]
    # A term is changed twice if two of its spellings lie far apart in the file.
    changed = {fold(term): term for term in outcome.changed}
    effects = {effect: Affected() for effect in get_args(Effect)}
    for key, term in changed.items():
        affected = effects[_effect(shift := shifts[key])]
        affected.count += 1
        if affected.count <= _TERMS_LISTED:
            affected.terms.append(AffectedTerm(term, shift.type, shift.type_before))
    terms = list(changed.values())
    return ImportReport(outcome.action, outcome.at, terms, outcome.unchanged, skipped, curator.dry_run, files, effects)


def _effect(shift: Shift) -> Effect:
    if shift.state == "rejected":
        return "rejected"
    if shift.state_before is None:
        return "new"
    if shift.type != shift.type_before:
        return "retyped"
    return "kept" if shift.state_before == "active" else "approved"


def _checked(read: Dictionary) -> Dictionary:
    """With an entry for each spelling, and without what cannot be a term."""
    checked = replace(read, entries=[], numbers=[], skipped=list(read.skipped))
    for number, entry in zip(read.numbers, read.entries, strict=True):
        if entry.state == "candidate":
            checked.skipped.append(SkippedLine(number, entry.text, "marked as a candidate", "candidate"))
            continue
        try:
            for text in dict.fromkeys((entry.text, *entry.spellings)) if entry.spellings else (entry.text,):
                checked.add(number, check_entry(text, entry.type, entry.state))
        except ShengciError as error:
            checked.skipped.append(
                SkippedLine(number, entry.text, str(error).rstrip("."), "type" if error.code == "type" else "term")
            )
    return checked


def _report(read: Dictionary, rejected_here: set[str], shifts: dict[str, Shift]) -> FileReport:
    kept: list[tuple[int, Entry]] = []
    skipped = list(read.skipped)
    for number, entry in zip(read.numbers, read.entries, strict=True):
        if entry.text in rejected_here and entry.state != "rejected":
            reason = "rejected in this channel; `lexicon add` overrules that"
            skipped.append(SkippedLine(number, entry.text, reason, "rejected"))
        else:
            kept.append((number, entry))
    return FileReport(
        read.name,
        read.format,
        len(kept),
        [
            ReadRow(f"{read.unit} {number}", entry.text, shifts.get(fold(entry.text), entry).type, entry.state)
            for number, entry in spread(kept)
        ],
        [
            SkippedRow(f"{read.unit} {number}", text[:_CHARACTERS_SHOWN], why, code)
            for number, text, why, code in sorted(skipped)
        ],
        read.has_aliases,
        read.layout,
    )


def spread(rows: Sequence[_Row]) -> list[_Row]:
    """A few to show, from the first to the last."""
    places = {step * (len(rows) - 1) // (_ROWS_SHOWN - 1) for step in range(_ROWS_SHOWN) if rows}
    return [rows[place] for place in sorted(places)]


def describe_import(report: ImportReport) -> Iterator[str]:
    """Lines for a person."""
    for file in report.files:
        yield f"Read {file.name} as {file.format}: {number_of(file.terms, 'term')}."
        if file.layout and len(file.layout.columns) > 1 and file.layout.has_header:
            yield f"  Columns: {file.layout.describe()}."
        for row in file.sample:
            notes = ", ".join(filter(None, [row.type, None if row.state == "active" else row.state]))
            yield harmless(f"  {row.position}: {row.term}" + f" ({notes})" * bool(notes))
        for skipped in file.skipped:
            yield harmless(f"  Skipped {skipped.position}, {skipped.text!r}: {skipped.reason}.")
        if file.has_aliases:
            yield "  It also pairs names, and they are no aliases yet: give it to `shengci alias import` too."
    yield from map(harmless, _describe_effects(report.effects))
    yield describe_outcome(report, len(report.skipped), dry_run=report.dry_run)


def _describe_effects(effects: dict[Effect, Affected]) -> Iterator[str]:
    counts = {effect: f"{each.count:,} {effect}" for effect, each in effects.items()}
    counts["approved"] = f"{number_of(effects['approved'].count, 'candidate')} approved"
    counts["kept"] = f"{effects['kept'].count:,} active already"
    yield ", ".join(counts.values()) + "."
    retyped = [f"{each.term} ({each.type_before or 'no type'} to {each.type})" for each in effects["retyped"].terms]
    rejected = [each.term for each in effects["rejected"].terms]
    for name, terms, affected in ("Retyped", retyped, effects["retyped"]), ("Rejected", rejected, effects["rejected"]):
        if terms:
            more = affected.count - _TERMS_NAMED
            yield f"  {name}: {', '.join(terms[:_TERMS_NAMED])}" + f" and {more} more" * (more > 0) + "."


def describe_outcome(outcome: Outcome, skipped: int, *, dry_run: bool) -> str:
    counts = f"{len(outcome.changed)}" + f"; {outcome.unchanged} already so" * bool(outcome.unchanged)
    counts += f"; skipped {skipped}" * bool(skipped)
    if dry_run:
        return f"Would import {counts}. Nothing has changed."
    return f"Imported {counts}." + f" To take it back: shengci lexicon undo --at {outcome.at}" * bool(outcome.changed)
