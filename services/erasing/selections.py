"""Which texts to erase."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from datetime import tzinfo

import numpy as np
from numpy.typing import NDArray

from shengci.lexicon.folding import fold, joined_code_points
from shengci.miner.products import sightings
from shengci.miner.products.sightings import Flag, Sightings
from shengci.miner.rows import Row
from shengci.miner.texts import fingerprints
from shengci.miner.trends.chunks import Chunk, Column, author_number, chunks_of, lines_of


class Selection(ABC):
    """It is asked once about each row of the panes, each chunk of the archive, and each lot of sightings."""

    known: Sequence[Chunk] = ()
    """Texts to erase that are known from elsewhere, whether or not the channel still holds them."""
    may_be_in_any_example = False
    """Whether an example from a text that the channel no longer holds may be one to erase, with no way to tell."""

    @abstractmethod
    def has_row(self, row: Row) -> bool: ...

    @abstractmethod
    def copies_in(self, chunk: Chunk) -> NDArray[np.int64]:
        """How many of each line's copies to erase."""

    @abstractmethod
    def sightings_in(self, lot: Sightings) -> NDArray[np.bool_]:
        """Which to erase, whether or not they still have their text. A row goes whole if any of its own is chosen."""

    def has_text(self, text: str) -> bool:
        """Whether a string is to be erased wherever it stands."""
        return False

    def without_traces(self, lot: Sightings) -> Sightings:
        """Traces record no author and no row, so only a word can be taken out of them."""
        return lot


class ByAuthor(Selection):
    may_be_in_any_example = True

    def __init__(self, pseudonyms: Collection[str]) -> None:
        self._pseudonyms, self._numbers = pseudonyms, list(map(author_number, pseudonyms))

    def has_row(self, row: Row) -> bool:
        return row.author in self._pseudonyms

    def copies_in(self, chunk: Chunk) -> NDArray[np.int64]:
        return np.asarray(chunk.columns[Column.COUNT] * np.isin(chunk.columns[Column.AUTHOR], self._numbers))

    def sightings_in(self, lot: Sightings) -> NDArray[np.bool_]:
        return np.isin(lot.columns[sightings.Column.AUTHOR], self._numbers)


class Containing(Selection):
    """In any width, case or script."""

    def __init__(self, word: str) -> None:
        self._key = fold(word)

    def has_row(self, row: Row) -> bool:
        return any(map(self.has_text, filter(None, (row.text, row.brand, row.category))))

    def copies_in(self, chunk: Chunk) -> NDArray[np.int64]:
        return np.asarray(chunk.columns[Column.COUNT] * list(map(self.has_text, chunk.texts)))

    def sightings_in(self, lot: Sightings) -> NDArray[np.bool_]:
        both = zip(lot.texts, lot.name_lines, strict=True)
        return np.array([self.has_text(f"{text}\t{names}") for text, names in both], np.bool_)

    def has_text(self, text: str) -> bool:
        return self._key in fold(text)

    def without_traces(self, lot: Sightings) -> Sightings:
        return lot.without_traces_of(self._key)


class MisreadRows(Selection):
    """These rows of a file, and no more copies of their texts than they are."""

    def __init__(self, rows: Sequence[Row], zone: tzinfo) -> None:
        self.known = chunks_of(rows, zone)
        self._rows = Counter((row.ts, row.text) for row in rows)
        self._times: defaultdict[str, Counter[int | None]] = defaultdict(Counter)
        for row, text in zip(rows, lines := lines_of(rows), strict=True):
            self._times[text][int(row.ts) if row.ts else None] += row.count
        hashes = fingerprints(*joined_code_points(lines)).view(np.int64).tolist()
        self._sighted = Counter(
            (line, int(row.ts or 0), row.is_baseline) for line, row in zip(hashes, rows, strict=True)
        )

    def has_row(self, row: Row) -> bool:
        if found := self._rows[row.ts, row.text] > 0:
            self._rows[row.ts, row.text] -= 1
        return found

    def copies_in(self, chunk: Chunk) -> NDArray[np.int64]:
        """By their times, since the zone that decides their day may be what was wrong."""
        copies, is_dated = np.zeros(len(chunk), np.int64), chunk.is_dated
        for line, text in enumerate(chunk.texts):
            if times := self._times.get(text):
                first, last, count = chunk.columns[[Column.FIRST, Column.LAST, Column.COUNT], line].tolist()
                for ts in [ts for ts in times if ts and first <= ts <= last] if is_dated else [None]:
                    copies[line] += (erased := min(times[ts], count - int(copies[line])))
                    times[ts] -= erased
        return copies

    def sightings_in(self, lot: Sightings) -> NDArray[np.bool_]:
        times = lot.columns[sightings.Column.TIME] * ~lot.has(Flag.UNDATED)
        columns = lot.columns[sightings.Column.LINE], times, lot.has(Flag.BASELINE)
        rows = list(zip(*(column.tolist() for column in columns), strict=True))
        chosen = np.zeros(len(lot), np.bool_)
        # One that others have been folded into stands for their texts too.
        for place in np.flatnonzero(~lot.has(Flag.FURTHER) & (lot.columns[sightings.Column.TEXTS] == 1)).tolist():
            if self._sighted[rows[place]] > 0:
                self._sighted[rows[place]] -= 1
                chosen[place] = True
        return chosen
