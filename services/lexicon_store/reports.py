"""Terms, aliases, decisions and changes as rows and as files, the same for the command line and the API."""

from collections.abc import Iterable, Iterator
from typing import Literal, Self
from zoneinfo import ZoneInfo

import msgspec
from typing_extensions import TypeIs

from shengci.core.corpora import Label
from shengci.core.errors import ShengciError
from shengci.lexicon.formats import DICTIONARY_FORMATS, DictionaryFormat, LeftOut, dictionary_lines
from shengci.lexicon.synonyms import OneWay, synonym_lines
from shengci.lexicon.terms import Entry, Origin, State
from shengci.miner.evidence import MinedTerm
from shengci.miner.measures import describe
from shengci.services.lexicon_store.browsing import Query, every_term, page
from shengci.services.lexicon_store.corrections import StoredCorrection
from shengci.services.lexicon_store.decisions.aliases import Aliases, StoredAlias
from shengci.services.lexicon_store.decisions.corrections import correction_id
from shengci.services.lexicon_store.decisions.products import StoredProduct
from shengci.services.lexicon_store.fresh_counts import with_fresh_counts
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.releases import Releases
from shengci.services.lexicon_store.stored import Action, Change, StoredTerm
from shengci.services.records.times import format_time
from shengci.services.tables import TableFormat, render, render_lines

ExportFormat = Literal[TableFormat, DictionaryFormat, "synonyms"]

_NEVER_MINED = MinedTerm(text="")
_TERM_COLUMNS_IN_A_TERMINAL = 6


class TermRow(msgspec.Struct, gc=False):
    term: str
    type: str | None
    state: State | Literal["known"]
    """`known` only among rising words, for one that a dictionary has and the lexicon does not."""
    score: float
    support: int
    decided_by: str | None
    decided_at: str | None
    imported: bool
    first_seen: str | None
    last_seen: str | None
    spellings: tuple[str, ...]
    evidence: dict[str, float]
    examples: tuple[str, ...]
    on_or_before: bool
    """Whether the term may be older than `first_seen`, and its support greater."""

    @classmethod
    def of(cls, stored: StoredTerm, zone: ZoneInfo) -> Self:
        entry, mined = stored.entry, stored.evidence.term if stored.evidence else _NEVER_MINED
        ruling, counts = stored.ruling, stored.counts
        return cls(
            entry.text,
            entry.type,
            entry.state,
            stored.score,
            counts.support,
            ruling.by if ruling else None,
            format_time(ruling.at, zone) if ruling else None,
            stored.is_imported,
            format_time(counts.first_seen, zone),
            format_time(counts.last_seen or counts.first_seen, zone),
            entry.spellings,
            mined.measures | {"untuned_score": mined.score} if stored.tuned else mined.measures,
            mined.examples,
            counts.on_or_before,
        )

    @property
    def first_seen_in_words(self) -> str:
        return "on or before " * self.on_or_before + self.first_seen if self.first_seen else ""


class AliasRow(msgspec.Struct, gc=False):
    """`texts` counts those that pair the names, up to 64. If `one_way`, only a search for the first finds both."""

    names: tuple[str, str]
    state: State
    type: str | None
    texts: int
    decided_by: str | None
    decided_at: str | None
    example: str | None
    one_way: bool = False

    @classmethod
    def of(cls, alias: StoredAlias, zone: ZoneInfo) -> Self:
        kind, example = (alias.evidence.type, alias.evidence.example) if alias.evidence else (None, None)
        by, at = (alias.decisions[-1].by, alias.decisions[-1].at) if alias.decisions else (None, None)
        (first, second), one_way = alias.alias, isinstance(alias.alias, OneWay)
        return cls((first, second), alias.state, kind, alias.texts, by, format_time(at, zone), example, one_way)


class DecidedProductRow(msgspec.Struct, gc=False):
    """`into` is the name of the product that it was merged into."""

    name: str
    state: Literal["rejected", "merged", "reinstated"]
    into: str | None
    decided_by: str
    decided_at: str | None
    key: str

    @classmethod
    def of(cls, stored: StoredProduct, zone: ZoneInfo) -> Self:
        product, into, last = stored.product, stored.into, stored.decisions[-1]
        return cls(
            name=product.name,
            state="merged" if into else "rejected" if stored.state == "rejected" else "reinstated",
            into=into.name if into else None,
            decided_by=last.by,
            decided_at=format_time(last.at, zone),
            key=product.key,
        )


class CorrectionRow(msgspec.Struct, gc=False):
    """`types` are those for which `entities` is complete, or null for all."""

    id: str
    text: str
    entities: tuple[Label, ...]
    types: tuple[str, ...] | None
    decided_by: str
    decided_at: str | None

    @classmethod
    def of(cls, stored: StoredCorrection, zone: ZoneInfo) -> Self:
        text, last = stored.text, stored.decisions[-1]
        return cls(correction_id(text), text, last.entities, last.types, last.by, format_time(last.at, zone))


class ChangeRow(msgspec.Struct, gc=False):
    version: int
    term: str
    action: Action
    ts: str | None
    state: State
    type: str | None
    by: str | None
    spellings: tuple[str, ...]
    typed_by_person: bool = False
    origin: Origin = "given"

    @classmethod
    def of(cls, change: Change, zone: ZoneInfo) -> Self:
        entry, ts = change.entry, format_time(change.ts, zone)
        last = change.by, entry.spellings, entry.typed_by_person, entry.origin
        return cls(change.version, entry.text, change.action, ts, entry.state, entry.type, *last)

    @property
    def entry(self) -> Entry:
        return Entry(self.term, self.state, self.type, self.typed_by_person, self.spellings, self.origin)


class ChangePage(msgspec.Struct):
    """`version` is the `since` of the next request."""

    changes: list[ChangeRow]
    version: int


class EntryRow(msgspec.Struct, gc=False):
    term: str
    state: State
    type: str | None
    spellings: tuple[str, ...]
    typed_by_person: bool = False
    origin: Origin = "given"

    @classmethod
    def of(cls, entry: Entry) -> Self:
        return cls(entry.text, entry.state, entry.type, entry.spellings, entry.typed_by_person, entry.origin)

    @property
    def entry(self) -> Entry:
        return Entry(self.term, self.state, self.type, self.typed_by_person, self.spellings, self.origin)


class EntryPage(msgspec.Struct):
    """`cursor` is 0 after the last page."""

    entries: list[EntryRow]
    cursor: int


class DecisionRow(msgspec.Struct):
    action: Action
    by: str
    ts: str | None
    type: str | None


class ReleaseRow(msgspec.Struct):
    name: str
    terms: int
    version: int
    by: str
    ts: str | None
    pinned: bool


def decision_rows(stored: StoredTerm, zone: ZoneInfo) -> list[DecisionRow]:
    return [DecisionRow(each.action, each.by, format_time(each.at, zone), each.type) for each in stored.decisions]


def release_rows(lexicon: Lexicon, zone: ZoneInfo) -> list[ReleaseRow]:
    releases = Releases(lexicon)
    pinned = releases.pinned()
    return [
        ReleaseRow(each.name, each.terms, each.version, each.by, format_time(each.at, zone), each == pinned)
        for each in releases.all()
    ]


def describe_term(stored: StoredTerm, zone: ZoneInfo) -> Iterator[str]:
    """Lines for a person."""
    row = TermRow.of(stored, zone)
    sections = {
        "term": [f"{row.term} ({row.state}, {row.type or 'no type'})"],
        "spellings": row.spellings[1:],
        "score": [f"{row.score:.2f}"] if stored.evidence else [],
        "support": [str(row.support)] if row.support else [],
        "first seen": [row.first_seen_in_words] if row.first_seen else [],
        "last seen": [row.last_seen] if row.last_seen else [],
        "evidence": describe(row.evidence),
        "examples": row.examples,
        "decisions": [f"{each.action} by {each.by} at {each.ts}" for each in decision_rows(stored, zone)],
    }
    for name, lines in sections.items():
        yield from (f"{'' if number else name:<11}{line}" for number, line in enumerate(lines))


def render_structs(
    kind: type[msgspec.Struct], rows: Iterable[msgspec.Struct], format: TableFormat, *, in_terminal: int | None = None
) -> Iterator[bytes]:
    """A terminal shows only the fields up to `in_terminal`."""
    shown = slice(in_terminal if format == "table" else None)
    return render(kind.__struct_fields__[shown], (msgspec.structs.astuple(row)[shown] for row in rows), format)


def render_changes(changes: Iterable[Change], format: TableFormat, zone: ZoneInfo) -> Iterator[bytes]:
    return render_structs(ChangeRow, (ChangeRow.of(change, zone) for change in changes), format, in_terminal=-2)


def render_corrections(rows: Iterable[CorrectionRow], format: TableFormat) -> Iterator[bytes]:
    """Only jsonl has offsets. The other formats write an entity as 岚朵薇/brand."""
    if format == "jsonl":
        return render_structs(CorrectionRow, rows, format)
    cells = (
        (
            row.id,
            row.text,
            [f"{each.of(row.text)}/{each.type}" for each in row.entities],
            row.types or "all",
            row.decided_by,
            row.decided_at,
        )
        for row in rows
    )
    return render(CorrectionRow.__struct_fields__, cells, format)


def is_dictionary(format: str) -> TypeIs[DictionaryFormat | Literal["synonyms"]]:
    return format in DICTIONARY_FORMATS or format == "synonyms"


class Export:
    """Terms in one format. Once the bytes have been read, `left_out` holds what the format could not express."""

    def __init__(self, lexicon: Lexicon, format: ExportFormat, zone: ZoneInfo) -> None:
        self.lexicon, self.format, self.zone = lexicon, format, zone
        self.left_out: list[LeftOut] = []

    def terms(self, query: Query, *, limit: int | None = None, release: str | None = None) -> Iterator[bytes]:
        """Of a release, only the query's type counts. As `synonyms`, the aliases are written instead."""
        if self.format == "synonyms":
            if query.type:
                raise ShengciError("Synonyms are not chosen by type: leave the type out.", code="request")
            pairs = Releases(self.lexicon).items(Aliases(self.lexicon), release)
            return render_lines(synonym_lines(pairs, self.left_out))
        if release:
            return self._entries(
                each for each in Releases(self.lexicon).entries(release) if query.type in (None, each.type)
            )
        if is_dictionary(self.format) and query == Query(states=("active",)) and limit is None:
            return self._entries(Releases(self.lexicon).entries(None))
        terms = every_term(self.lexicon, query) if limit is None else page(self.lexicon, query, limit=limit).terms
        if query.order == "newest" and self.format == "table":
            cells = ((row.term, row.type, row.state, row.support, row.first_seen_in_words) for row in self._rows(terms))
            return render(("term", "type", "state", "support", "first_seen"), cells, "table")
        return self.chosen(terms)

    def chosen(self, terms: Iterable[StoredTerm]) -> Iterator[bytes]:
        if is_dictionary(self.format):
            return self._entries(stored.entry for stored in terms)
        return render_structs(TermRow, self._rows(terms), self.format, in_terminal=_TERM_COLUMNS_IN_A_TERMINAL)

    def _rows(self, terms: Iterable[StoredTerm]) -> Iterator[TermRow]:
        return (TermRow.of(stored, self.zone) for stored in with_fresh_counts(self.lexicon, terms))

    def _entries(self, entries: Iterable[Entry]) -> Iterator[bytes]:
        assert self.format != "synonyms"
        if is_dictionary(self.format):
            return render_lines(dictionary_lines(entries, self.format, self.left_out))
        rows = ((entry.text, entry.type, entry.spellings) for entry in entries)
        return render(("term", "type", "spellings"), rows, self.format)
