"""Past texts in memory, indexed so that finding a word costs as much as it has mentions, and no more."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.hashes import numbered
from shengci.core.kernels import kernel
from shengci.core.lanes import prefetch
from shengci.lexicon.folding import Batch, class_table, code_points, fold_table, string_of
from shengci.lexicon.occurrences import find_all
from shengci.lexicon.prefixes import hash_of
from shengci.lexicon.snapshot import ABSENT, Snapshot
from shengci.miner.counting.patterns import bounds_of
from shengci.miner.settings import Corpus, Counting
from shengci.miner.texts import fingerprints
from shengci.miner.trends.chains import empty_chains, find_keys, is_at, link_places
from shengci.miner.trends.chunks import Chunk, Column, Dating
from shengci.miner.trends.retention import ChunkInfo
from shengci.miner.trends.tally import Tally

Lines = NDArray[np.int64]
"""Numbers of an archive's lines."""

_BUCKETS, _BLOCK, _AHEAD = 1 << 20, 32, 8
_LINE_FEED = 10
_CHARACTERS_AT_ONCE = 1 << 20
_MIX = np.uint64(0x9E3779B97F4A7C15)
_LINE = np.dtype(
    [
        ("start", "i8"),
        ("serial", "i8"),
        ("first", "i8"),
        ("last", "i8"),
        ("count", "i8"),
        ("identity", "u8"),
        ("item", "i8"),
        ("version", "i4"),
        ("item_link", "i4"),
        ("day", "i4"),
        ("length", "i4"),
        ("link", "i4"),
        ("dated", "?"),
        ("has_own_time", "?"),
        ("is_returning", "?"),
        ("is_deleted", "?"),
        ("is_baseline", "?"),
        ("kept", "?"),
    ],
    align=True,
)


class Mentions(NamedTuple):
    """A row for each line that holds a key, by key and then from the last line back."""

    bounds: NDArray[np.int64]
    lines: Lines
    places: NDArray[np.int64]
    """Where in the archive the line's first mention is."""
    repeats: NDArray[np.int64]


class Archive:
    """Not for two threads at once. Position 0 and line 0 hold nothing, so that a link of 0 ends a chain."""

    def __init__(self, counting: Counting) -> None:
        self.counting = counting
        self.serial = self.texts = 0
        """The serial number of the last chunk, and the number of lines that are kept."""
        self._codes, self._links, self._filled = np.full(1, _LINE_FEED, np.uint32), np.zeros(1, np.int32), 1
        self._lines, self._line_count = np.zeros(1, _LINE), 1
        self._block_lines = np.zeros(1, np.int32)
        """For each block of positions, the line that its first one is in."""
        self._line_heads, self._item_heads = np.zeros((2, _BUCKETS), np.int32)
        self._chains, self._dropped_characters = empty_chains(), 0

    @property
    def lines(self) -> NDArray[Any]:
        """`identity` is the same for copies of a text by one author."""
        return self._lines[: self._line_count]

    def extend(self, serials: Sequence[int], chunks: Sequence[Chunk]) -> None:
        """Add the lines of chunks with these serial numbers. Merged chunks may also hold lines that it has."""
        if not chunks:
            return
        # As one chunk, in the order in which the lines were first added.
        whole, days = Chunk.merged(serials, chunks), np.repeat([chunk.day for chunk in chunks], list(map(len, chunks)))
        text, columns = whole.lines, whole.columns
        order = np.argsort(columns[Column.SERIAL], kind="stable")
        order = order[columns[Column.SERIAL, order] > self.serial]
        if not np.array_equal(order, np.arange(len(whole))):
            texts, columns, days = whole.texts, columns[:, order], days[order]
            text = "".join([f"{texts[line]}\n" for line in order.tolist()])
        codes, starts = _codes_and_starts(text)
        first_line, first_place = self._line_count, self._filled
        self._line_count, self._filled = first_line + len(order), first_place + len(codes)
        self._lines = _with_room(self._lines, first_line, self._line_count)
        self._codes = _with_room(self._codes, first_place, self._filled)
        self._links = _with_room(self._links, first_place, self._filled)
        self._codes[first_place : self._filled] = codes
        lines = self.lines[first_line:]
        lines["start"], lines["length"], lines["kept"] = starts[:-1] + first_place, np.diff(starts) - 1, True
        for column in set(Column) - {Column.AUTHOR, Column.DATING}:
            lines[column.name.lower()] = columns[column]
        lines["day"], lines["dated"] = days, (columns[Column.DATING] != Dating.NONE) & ~lines["is_deleted"]
        lines["has_own_time"] = columns[Column.DATING] == Dating.OWN
        lines["identity"] = _identities(codes, starts, columns)
        link_places(self._codes[: self._filled], first_place, fold_table(), self._chains, self._links)
        first_block, blocks = -(-first_place // _BLOCK), -(-self._filled // _BLOCK)
        self._block_lines = _with_room(self._block_lines, first_block, blocks)
        block_starts = np.arange(first_block, blocks) * _BLOCK - first_place
        self._block_lines[first_block:blocks] = np.searchsorted(starts, block_starts, "right") + (first_line - 1)
        _link_lines(self.lines, first_line, self._line_heads, self._item_heads)
        self.serial, self.texts = max(self.serial, *serials), self.texts + len(order)

    def keep_only(self, chunks: Sequence[ChunkInfo]) -> None:
        """Pass over the lines that have left the stored archive. Their memory stays in use.

        A day loses its last chunks or all of them, so a line is kept if its day still has a chunk as late as it.
        """
        lines = self.lines
        last_serials = np.zeros((max([lines["day"].max(), *(chunk.day for chunk in chunks)]) + 1, 2), np.int64)
        for chunk in sorted(chunks):
            last_serials[chunk.day, chunk.is_dated] = chunk.serial
        lines["kept"] &= lines["serial"] <= last_serials[lines["day"], lines["has_own_time"].astype(np.int8)]
        self.texts = int(np.count_nonzero(lines["kept"]))
        self._dropped_characters = int(lines["length"][~lines["kept"]].sum())

    def dropped_share(self) -> float:
        """The characters that are passed over, as a share of those that are kept."""
        return self._dropped_characters / max(self._filled - self._dropped_characters, 1)

    def lacking(self, chunks: Sequence[Chunk]) -> list[Chunk]:
        """Without the lines that it has: the same text by the same author, and of the same day if it is dated."""
        if not chunks:
            return []
        lines, sizes = self.lines[self.lines["kept"]], list(map(len, chunks))
        held = lines["identity"] + (lines["day"] * lines["has_own_time"]).astype(np.uint64) * _MIX
        whole = Chunk.merged([0] * len(chunks), chunks)
        days = np.repeat([chunk.day * chunk.is_dated for chunk in chunks], sizes).astype(np.uint64)
        is_new = ~np.isin(_identities(*_codes_and_starts(whole.lines), whole.columns) + days * _MIX, held)
        by_chunk = zip(chunks, np.split(is_new, np.cumsum(sizes)[:-1]), strict=True)
        return [chunk.where(wanted) for chunk, wanted in by_chunk if wanted.any()]

    def mentions(self, keys: Sequence[str], after: Sequence[int] | None = None) -> Mentions:
        """Of each key, in the chunks whose serial number is over the key's in `after`."""
        stops = np.ones(len(keys), np.int64) if after is None else self._places_after(after)
        (folded, starts), codes = Batch.of(keys), self._codes[: self._filled]
        found = find_keys(folded, starts, stops, codes, fold_table(), class_table(), self._chains, self._links)
        return Mentions(*_by_line(*found, self._block_lines, self.lines))

    def tallies(self, keys: Sequence[str], after: Sequence[int]) -> list[Tally]:
        """Support is counted as mining counts it, but over the whole archive. An item adds to it once, for good."""
        found, how = self.mentions(keys, after), (self.counting == "messages", self.counting == "occurrences")
        codes, tables = self._codes[: self._filled], (fold_table(), class_table())
        folded, starts = Batch.of(keys)
        is_repeat = _held_by_item_before(folded, starts, found.bounds, found.lines, codes, *tables, self.lines)
        sums = _sum_up(*found, is_repeat, self.lines, np.array(after) > 0, *how)
        return [
            Tally(
                support,
                None if first < 0 else float(first),
                None if last < 0 else float(last),
                bool(undated),
                self.serial,
            )
            for support, first, last, undated in sums.tolist()
        ]

    def terms_after(self, serial: int, snapshot: Snapshot) -> set[str]:
        """The keys of the active terms that later chunks hold, those inside longer terms too."""
        keys: set[str] = set()
        start, starts = int(self._places_after([serial])[0]), self.lines["start"]
        while start < self._filled:
            line = np.searchsorted(starts, start + _CHARACTERS_AT_ONCE)
            stop = int(starts[line]) if line < len(starts) else self._filled
            codes = fold_table()[self._codes[start:stop]]
            found = find_all(snapshot.table, codes)
            found = found[found[:, 2] > ABSENT]
            text, spans = string_of(codes), found[numbered(_hashes_of(codes, found))[1], :2]
            keys.update(map(text.__getitem__, map(slice, *spans.T.tolist())))
            start = stop
        return keys

    def weight_of(self, lines: Lines) -> int:
        """Their number, or that of their messages."""
        return int(self.lines["count"][lines].sum()) if self.counting == "messages" else len(lines)

    def folded(self, lines: Lines) -> Batch:
        chosen = self.lines[lines]
        starts = bounds_of(chosen["length"].astype(np.int64) + 1)
        places = np.arange(starts[-1]) + np.repeat(chosen["start"] - starts[:-1], np.diff(starts))
        return Batch(fold_table()[self._codes[places]], starts)

    def corpus(self, lines: Lines) -> Corpus:
        chosen = self.lines[lines]
        spans = zip(chosen["start"].tolist(), chosen["length"].tolist(), strict=True)
        return Corpus([self.spelled(start, start + length) for start, length in spans], counts=chosen["count"].tolist())

    def spelled(self, start: int, stop: int) -> str:
        return string_of(self._codes[start:stop])

    def excerpt(self, line: int, start: int, stop: int) -> str:
        """As much of a stretch as lies in a line, with its blanks closed up."""
        first, length = int(self.lines["start"][line]), int(self.lines["length"][line])
        return " ".join(self.spelled(max(start, first), min(stop, first + length)).split())

    def _places_after(self, serials: Sequence[int]) -> NDArray[np.int64]:
        lines = self.lines
        firsts = _first_lines_after(lines, np.array(serials, np.int64))
        return np.where(firsts < len(lines), lines["start"][np.minimum(firsts, len(lines) - 1)], self._filled)


def _codes_and_starts(lines: str) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    codes = code_points(lines)
    return codes, np.concatenate([[0], np.flatnonzero(codes == _LINE_FEED) + 1])


def _identities(codes: NDArray[np.uint32], starts: NDArray[np.int64], columns: NDArray[np.int64]) -> NDArray[np.uint64]:
    return np.asarray(fingerprints(codes, starts) ^ (columns[Column.AUTHOR] >> 32).astype(np.uint64))


def _with_room(array: NDArray[Any], used: int, needed: int) -> NDArray[Any]:
    if needed <= len(array):
        return array
    # Pages that are never written take no memory.
    larger = np.zeros(2 * needed, array.dtype)
    larger[:used] = array[:used]
    return larger


@kernel
def _hashes_of(codes: NDArray[np.uint32], spans: NDArray[np.int64]) -> NDArray[np.uint64]:
    hashes = np.empty(len(spans), np.uint64)
    for span in range(len(spans)):
        hashes[span] = hash_of(codes, spans[span, 0], spans[span, 1])
    return hashes


@kernel
def _link_lines(lines: NDArray[Any], start: int, heads: NDArray[np.int32], item_heads: NDArray[np.int32]) -> None:
    for line in range(start, len(lines)):
        bucket = lines[line].identity & np.uint64(_BUCKETS - 1)
        lines[line].link, heads[bucket] = heads[bucket], line
        if lines[line].item:
            item_bucket = lines[line].item & (_BUCKETS - 1)
            lines[line].item_link, item_heads[item_bucket] = item_heads[item_bucket], line


@kernel
def _first_lines_after(lines: NDArray[Any], serials: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.searchsorted(lines["serial"], serials, side="right")


@kernel
def _by_line(
    start_bounds: NDArray[np.int64], starts: NDArray[np.int32], block_lines: NDArray[np.int32], lines: NDArray[Any]
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
    """The Mentions that each key's occurrences make."""
    bounds, count = np.zeros_like(start_bounds), 0
    found, places, repeats = np.empty((3, len(starts)), np.int64)
    for key in range(len(bounds) - 1):
        for index in range(start_bounds[key], start_bounds[key + 1]):
            prefetch(block_lines, starts[min(index + 2 * _AHEAD, len(starts) - 1)] // _BLOCK)
            for ahead in range(3):
                prefetch(lines, block_lines[starts[min(index + _AHEAD, len(starts) - 1)] // _BLOCK] + ahead)
            start, line = starts[index], np.int64(block_lines[starts[index] // _BLOCK])
            while start > lines[line].start + lines[line].length:
                line += 1
            if count > bounds[key] and found[count - 1] == line:
                places[count - 1] = start
                repeats[count - 1] += 1
            elif lines[line].kept:
                found[count], places[count], repeats[count] = line, start, 1
                count += 1
        bounds[key + 1] = count
    return bounds, found[:count], places[:count], repeats[:count]


@kernel
def _held_by_item_before(
    keys: NDArray[np.uint32],
    key_starts: NDArray[np.int64],
    bounds: NDArray[np.int64],
    found: Lines,
    codes: NDArray[np.uint32],
    folding: NDArray[np.uint32],
    classes: NDArray[np.uint8],
    lines: NDArray[Any],
) -> NDArray[np.bool_]:
    """For each mention, whether an earlier line of the same item holds the key too."""
    held = np.zeros(len(found), np.bool_)
    for number in range(len(bounds) - 1):
        first, size = key_starts[number], key_starts[number + 1] - 1 - key_starts[number]
        for index in range(bounds[number], bounds[number + 1]):
            earlier = lines[found[index]].item_link
            while earlier and not held[index]:
                line = lines[earlier]
                if line.item == lines[found[index]].item and line.kept:
                    for start in range(line.start, line.start + line.length):
                        held[index] |= is_at(keys, first, size, start, codes, folding, classes)
                earlier = line.item_link
    return held


@kernel
def _sum_up(
    bounds: NDArray[np.int64],
    found: Lines,
    _places: NDArray[np.int64],
    repeats: NDArray[np.int64],
    is_repeat: NDArray[np.bool_],
    lines: NDArray[Any],
    has_past: NDArray[np.bool_],
    by_message: bool,
    by_occurrence: bool,
) -> NDArray[np.int64]:
    """Each key's support, first time, last time with a date (-1 for none), and whether a text had no date."""
    sums = np.zeros((len(bounds) - 1, 4), np.int64)
    for key in range(len(sums)):
        support, first, last, undated = 0, -1, -1, 0
        for index in range(bounds[key], bounds[key + 1]):
            prefetch(lines, found[min(index + 2 * _AHEAD, len(found) - 1)])
            prefetch(lines, lines[found[min(index + _AHEAD, len(found) - 1)]].link)
            line = lines[found[index]]
            first = line.first if first < 0 else min(first, line.first)
            if line.dated:
                last = max(last, line.last)
            else:
                undated = 1
            # A tally that goes on from an earlier one counted this text before it was dropped.
            if (line.is_returning and has_past[key]) or is_repeat[index]:
                continue
            if by_message:
                support += line.count
                continue
            earlier = line.link
            while earlier and not (lines[earlier].identity == line.identity and lines[earlier].kept):
                earlier = lines[earlier].link
            if not earlier:
                support += repeats[index] if by_occurrence else 1
        sums[key, 0], sums[key, 1], sums[key, 2], sums[key, 3] = support, first, last, undated
    return sums
