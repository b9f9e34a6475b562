"""Which texts to erase."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from datetime import tzinfo

import numpy as np
from numpy.typing import NDArray

from shengci.lexicon.folding import fold
from shengci.miner.rows import Row
from shengci.miner.trends.chunks import Chunk, Column, author_number, chunks_of, lines_of


class Selection(ABC):
    """It is asked once about each row of the panes, and each chunk of the archive."""

    known: Sequence[Chunk] = ()
    """Texts to erase that are known from elsewhere, whether or not the channel still holds them."""
    may_be_in_any_example = False
    """Whether an example from a text that the channel no longer holds may be one to erase, with no way to tell."""

    @abstractmethod
    def has_row(self, row: Row) -> bool: ...

    @abstractmethod
    def copies_in(self, chunk: Chunk) -> NDArray[np.int64]:
        """How many of each line's copies to erase."""

    def has_text(self, text: str) -> bool:
        """Whether a string is to be erased wherever it stands."""
        return False


class ByAuthor(Selection):
    may_be_in_any_example = True

    def __init__(self, pseudonyms: Collection[str]) -> None:
        self._pseudonyms, self._numbers = pseudonyms, list(map(author_number, pseudonyms))

    def has_row(self, row: Row) -> bool:
        return row.author in self._pseudonyms

    def copies_in(self, chunk: Chunk) -> NDArray[np.int64]:
        return np.asarray(chunk.columns[Column.COUNT] * np.isin(chunk.columns[Column.AUTHOR], self._numbers))


class Containing(Selection):
    """In any width, case or script."""

    def __init__(self, word: str) -> None:
        self._key = fold(word)

    def has_row(self, row: Row) -> bool:
        return self.has_text(row.text)

    def copies_in(self, chunk: Chunk) -> NDArray[np.int64]:
        return np.asarray(chunk.columns[Column.COUNT] * list(map(self.has_text, chunk.texts)))

    def has_text(self, text: str) -> bool:
        return self._key in fold(text)


class MisreadRows(Selection):
    """These rows of a file, and no more copies of their texts than they are."""

    def __init__(self, rows: Sequence[Row], zone: tzinfo) -> None:
        self.known = chunks_of(rows, zone)
        self._rows = Counter((row.ts, row.text) for row in rows)
        self._times: defaultdict[str, Counter[int | None]] = defaultdict(Counter)
        for row, text in zip(rows, lines_of(rows), strict=True):
            self._times[text][int(row.ts) if row.ts else None] += row.count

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
