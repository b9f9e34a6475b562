"""Rows as an archive keeps them: a day's texts in one string, with no markup or web address."""

import hashlib
import zlib
from collections.abc import Sequence
from datetime import datetime, tzinfo
from enum import IntEnum
from itertools import compress, count

import msgspec
import numpy as np
import zstandard
from numpy.typing import NDArray

from shengci.miner.noise import without_markup_and_links
from shengci.miner.rows import Row

_BYTES_PER_LINE = 16
_QUARTER_HOUR = 900


class Column(IntEnum):
    FIRST = 0
    LAST = 1
    """The whole seconds of the earliest and the latest copy of the text."""
    AUTHOR = 2
    """From `author_number`."""
    COUNT = 3
    DATING = 4
    SERIAL = 5
    """That of the chunk that the line first came in, if it has been merged into another; else 0."""
    IS_RETURNING = 6
    ITEM = 7
    """From `item_number`."""
    VERSION = 8
    IS_DELETED = 9
    IS_BASELINE = 10


class Dating(IntEnum):
    """Where a line's time comes from."""

    NONE = 0
    """It is only when its file was read, so the line is in no trend."""
    OWN = 1
    ARRIVAL = 2


class Chunk(msgspec.Struct, array_like=True, gc=False):
    day: int
    """As `date.toordinal` gives it."""
    size: int
    """What it counts for against the archive's cap."""
    lines: str
    """Each text ends with a line feed."""
    numbers: bytes

    @classmethod
    def of(cls, day: int, texts: Sequence[str], columns: NDArray[np.int64]) -> "Chunk":
        lines = "\n".join([*texts, ""])
        return cls(day, len(lines.encode()) + _BYTES_PER_LINE * len(texts), lines, columns.astype("<i8").tobytes())

    @classmethod
    def merged(cls, serials: Sequence[int], chunks: Sequence["Chunk"]) -> "Chunk":
        """Of one day. Each line keeps its serial number, by which a term's tally knows whether it has counted it."""
        columns = np.concatenate([chunk.columns for chunk in chunks], axis=1)
        own = np.repeat(serials, [len(chunk) for chunk in chunks])
        columns[Column.SERIAL] = np.where(columns[Column.SERIAL], columns[Column.SERIAL], own)
        lines = "".join([chunk.lines for chunk in chunks])
        return cls(chunks[0].day, sum(chunk.size for chunk in chunks), lines, columns.tobytes())

    @classmethod
    def unpack(cls, packed: bytes) -> "Chunk":
        chunk = _decode(zstandard.decompress(packed))
        # Format 2 lacks the last columns.
        chunk.numbers = chunk.numbers.ljust(8 * len(Column) * chunk.lines.count("\n"), b"\0")
        return chunk

    def pack(self) -> bytes:
        return zstandard.compress(msgspec.msgpack.encode(self), 1)

    def __len__(self) -> int:
        return len(self.numbers) // (8 * len(Column))

    @property
    def texts(self) -> list[str]:
        return self.lines.split("\n")[:-1]

    @property
    def columns(self) -> NDArray[np.int64]:
        return np.frombuffer(self.numbers, "<i8").reshape(len(Column), len(self))

    @property
    def is_dated(self) -> bool:
        """Either all of its texts had a time of their own, or none had."""
        return bool(self.columns[Column.DATING, 0] == Dating.OWN)

    def where(self, chosen: NDArray[np.bool_]) -> "Chunk":
        return Chunk.of(self.day, list(compress(self.texts, chosen.tolist())), self.columns[:, chosen])

    def with_counts(self, counts: NDArray[np.int64]) -> "Chunk":
        """Lines whose count is 0 are left out."""
        columns = self.columns.copy()
        columns[Column.COUNT] = counts
        return Chunk(self.day, self.size, self.lines, columns.tobytes()).where(counts > 0)


_decode = msgspec.msgpack.Decoder(Chunk).decode


def author_number(author: str) -> int:
    """A hash; 0 for no author. Its high half tells authors apart in counts, and all of it in an erasure.

    Of a pseudonym, each half comes from one of its two parts.
    """
    first, _, second = author.encode().partition(b"~")
    return (zlib.crc32(first) >> 1 << 32) | zlib.crc32(second)


def item_number(item: str) -> int:
    """A hash; 0 for no item."""
    return int.from_bytes(hashlib.blake2b(item.encode(), digest_size=8).digest(), signed=True) if item else 0


def chunks_of(rows: Sequence[Row], zone: tzinfo) -> list[Chunk]:
    """For each day, one of the dated rows and one of the others. Copies of a text by one author become one line."""
    if not rows:
        return []
    texts = lines_of(rows)
    numbers = {author: author_number(author) for author in {row.author for row in rows}}
    columns = np.zeros((len(Column), len(rows)), np.int64)
    columns[Column.FIRST] = columns[Column.LAST] = np.array([row.ts or row.time for row in rows])
    columns[Column.AUTHOR] = [numbers[row.author] for row in rows]
    columns[Column.COUNT] = [row.count for row in rows]
    columns[Column.IS_RETURNING] = [row.is_returning for row in rows]
    if any(row.item or row.is_baseline for row in rows):
        listed = [(item_number(row.item), row.version, row.is_deleted, row.is_baseline) for row in rows]
        columns[Column.ITEM :] = np.array(listed, np.int64).T
    columns[Column.DATING] = Dating.OWN
    for place in [place for place, row in enumerate(rows) if row.ts is None]:
        columns[Column.DATING, place] = Dating.NONE if rows[place].from_file else Dating.ARRIVAL
    days = days_of(columns[Column.FIRST], zone)
    groups = 2 * days + (columns[Column.DATING] == Dating.OWN)
    order = np.argsort(groups, kind="stable")
    return [
        _without_copies(int(days[some[0]]), [texts[row] for row in some.tolist()], columns[:, some])
        for some in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    ]


def lines_of(rows: Sequence[Row]) -> list[str]:
    return without_markup_and_links([row.text.strip().replace("\n", "\t") for row in rows])


def days_of(seconds: NDArray[np.int64], zone: tzinfo) -> NDArray[np.int64]:
    # Every zone's midnight falls on a quarter hour.
    quarters, inverse = np.unique(seconds // _QUARTER_HOUR, return_inverse=True)
    days = [datetime.fromtimestamp(quarter * _QUARTER_HOUR, zone).toordinal() for quarter in quarters.tolist()]
    return np.array(days, np.int64)[inverse]


def _without_copies(day: int, texts: list[str], columns: NDArray[np.int64]) -> Chunk:
    # Each text is known by the place of its first copy.
    places: dict[str, int] = {}
    copies = np.fromiter(map(places.setdefault, texts, count()), np.int64, len(texts))
    if len(places) == len(texts):
        return Chunk.of(day, texts, columns)
    for column in columns[[Column.AUTHOR, Column.DATING, Column.ITEM, Column.VERSION, Column.IS_BASELINE]]:
        if (column != column[0]).any():
            pairs = copies * len(texts) + np.unique(column, return_inverse=True)[1]
            _, firsts, numbers = np.unique(pairs, return_index=True, return_inverse=True)
            copies = firsts[numbers]
    is_first = copies == np.arange(len(texts))
    merged, lines = columns[:, is_first], np.cumsum(is_first)[copies] - 1
    np.minimum.at(merged[Column.FIRST], lines, columns[Column.FIRST])
    np.maximum.at(merged[Column.LAST], lines, columns[Column.LAST])
    merged[Column.COUNT] = np.bincount(lines, columns[Column.COUNT])
    return Chunk.of(day, list(compress(texts, is_first.tolist())), merged)
