"""A lexicon in memory, changed in place, and the matching of its terms in text."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from enum import IntEnum
from itertools import islice
from weakref import WeakMethod

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from shengci.core.frames import typed_terms_of
from shengci.core.kernels import kernel
from shengci.lexicon.corrections import Corrections
from shengci.lexicon.folding import Batch, class_table, fold
from shengci.lexicon.names import Names
from shengci.lexicon.occurrences import splits_run
from shengci.lexicon.prefixes import EMPTY_PREFIX, PrefixTable, extend, slot_of
from shengci.lexicon.tags import type_of_tag
from shengci.lexicon.terms import Entry, Origin
from shengci.lexicon.visible import IRREGULAR, visible_form

REJECTED, ABSENT, UNTYPED = -1, 0, 1

_ENTRIES_AT_ONCE = 10_000


class Match(IntEnum):
    """The columns of `Snapshot.match`."""

    START = 0
    END = 1
    VALUE = 2


class Snapshot:
    """A lexicon in memory, for `Recognizer` and `segment`. One thread may `update` it while others read.

    `"岚朵薇" in snapshot` says whether a term is active.

    For the taggers, `table` holds REJECTED, ABSENT, or an active term's index in `types`, `by_person` and `origins`,
    which only grow. `people_changes` counts the changes to `typed_by_people`, the keys that people gave each type.

    Args:
        entries: The terms, as Entry objects or strings. A string is an active term with no type. It also takes a
            pandas Series of terms, or a DataFrame with the column `term`, and perhaps `type` and `state`.
        version: The version of the channel's lexicon that these terms are from, if any.
    """

    def __init__(self, entries: Iterable[Entry | str] = (), *, version: int = 0) -> None:
        self.version = version
        self.table = PrefixTable.with_room_for(0)
        self.types: list[str | None] = [None, None]
        self.by_person = [False, False]
        self.origins: list[Origin] = ["given", "given"]
        self.people_changes = 0
        self.names = Names({})
        self._corrections = Corrections()
        self._watchers: set[WeakMethod[Callable[[], None]]] = set()
        self._values: dict[tuple[str | None, bool, Origin], int] = {(None, False, "given"): UNTYPED}
        self._counts: dict[int, int] = {}
        self.typed_by_people: defaultdict[str, set[str]] = defaultdict(set)
        self._type_by_person: dict[str, str] = {}
        self._filled = 0
        if (typed := typed_terms_of(entries)) is not None:
            entries = [_entry_of_row(*row) for row in typed]
        self.update(Entry(entry) if isinstance(entry, str) else entry for entry in entries)

    @property
    def corrections(self) -> Corrections:
        return self._corrections

    @corrections.setter
    def corrections(self, corrections: Corrections) -> None:
        if corrections is not self._corrections:
            self._corrections = corrections
            for watcher in self._watchers.copy():
                if method := watcher():
                    method()

    def watch_corrections(self, method: Callable[[], None]) -> None:
        """Be told whenever the corrections are replaced.

        Args:
            method: A bound method with no arguments. It is called for as long as its object lives.
        """
        self._watchers.add(WeakMethod(method, self._watchers.discard))

    def update(self, entries: Iterable[Entry]) -> None:
        """Add, retype, reject or remove terms.

        Args:
            entries: The new state of each term, applied in order. The state "candidate" removes a term.
        """
        remaining = iter(entries)
        while chunk := list(islice(remaining, _ENTRIES_AT_ONCE)):
            if IRREGULAR.search("".join([entry.text for entry in chunk])):
                chunk = [form for entry in chunk for form in _with_visible_form(entry)]
            words = Batch.of([entry.text for entry in chunk])
            values = np.array([self._value(entry) for entry in chunk], np.int32)
            self.table = self.table.grown(self._filled + len(words.codes) - len(chunk))
            self._filled += self.table.put(words, values)
            for entry in chunk:
                self._note_who_typed(entry)
            self._counts = {}

    def count(self, value: int) -> int:
        """Count the terms that share one type and origin.

        Args:
            value: Their value in `table`.

        Returns:
            How many terms have it.
        """
        if value not in (counts := self._counts):
            counts[value] = int(np.count_nonzero(self.table.values == value))
        return counts[value]

    def __contains__(self, term: str) -> bool:
        return bool(self.table.get(Batch.of([term]))[0] > ABSENT)

    def match(self, batch: Batch) -> NDArray[np.int64]:
        """Find the active terms in some texts: the leftmost first, then the longest, and never overlapping.

        Args:
            batch: The texts, folded and joined.

        Returns:
            Rows of (start, end, index in `types`). The positions index `batch.codes`.
        """
        return _match(*self.table, batch.codes, class_table())

    def _value(self, entry: Entry) -> int:
        if entry.state != "active":
            return REJECTED if entry.state == "rejected" else ABSENT
        kind = (entry.type, entry.typed_by_person, entry.origin)
        if kind not in self._values:
            self._values[kind] = len(self.types)
            self.by_person.append(entry.typed_by_person)
            self.origins.append(entry.origin)
            self.types.append(entry.type)
        return self._values[kind]

    def _note_who_typed(self, entry: Entry) -> None:
        if entry.typed_by_person or self.typed_by_people:
            key = fold(entry.text)
            if earlier := self._type_by_person.pop(key, None):
                self.typed_by_people[earlier].remove(key)
                self.people_changes += 1
            if entry.typed_by_person and entry.type and entry.state == "active":
                self.typed_by_people[entry.type].add(key)
                self._type_by_person[key] = entry.type
                self.people_changes += 1


def _entry_of_row(term: str, tag: str, state: str) -> Entry:
    kind = type_of_tag(tag) or None
    return Entry(term, "rejected" if state.lower() == "rejected" else "active", kind, bool(kind), origin="listed")


def _with_visible_form(entry: Entry) -> list[Entry]:
    """Segmentation sees a text as it is written, and tagging as it looks."""
    visible = visible_form(entry.text)[0]
    return [entry, replace(entry, text=visible)] if visible and visible != entry.text else [entry]


@kernel
def _match(
    hashes: NDArray[np.uint64], values: NDArray[np.int32], codes: NDArray[np.uint32], classes: NDArray[np.uint8]
) -> NDArray[np.int64]:
    matches = np.empty((len(codes), 3), np.int64)
    count = start = 0
    while start < len(codes):
        end, value = start + 1, ABSENT
        if not splits_run(codes, classes, start):
            prefix = EMPTY_PREFIX
            for position in range(start, len(codes) - 1):
                prefix = extend(prefix, codes[position])
                slot = slot_of(hashes, prefix)
                if hashes[slot] == 0:
                    break
                if values[slot] > ABSENT and not splits_run(codes, classes, position + 1):
                    end, value = position + 1, values[slot]
        if value != ABSENT:
            matches[count, Match.START], matches[count, Match.END], matches[count, Match.VALUE] = start, end, value
            count += 1
        start = end
    return matches[:count].copy()
