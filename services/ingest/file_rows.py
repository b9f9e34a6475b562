"""Storing each record of a channel's files once.

Two things are remembered: a log of records' fingerprints, which knows a record in any file; and for each file a bit for
each row, which outlasts that log. All files are one source, whose position is the log's last id.
"""

import hashlib
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain, compress
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from shengci.core.errors import ShengciError
from shengci.miner.trends.chunks import days_of
from shengci.services.archive.chunk_store import UNDATED, ChunkStore
from shengci.services.ingest.dead_letters import DeadLetter, read_dead_letters
from shengci.services.ingest.fingerprints import (
    BASELINE_MARK,
    FINGERPRINT,
    NO_TIME_MARK,
    FingerprintCounter,
    Fingerprints,
)
from shengci.services.ingest.inbox import Inbox, PositionRange, RowMarks
from shengci.services.records.decoder import Record

MAX_FILES = 10_000
BASELINE_FILE = "file:baseline:"
"""How the name of a file starts that was read as a baseline."""

_SOURCE = "files"
_ENTRY_BYTES = 32
_ENTRIES_AT_ONCE = 100
_LONGEST_PIECE = 1 << 20


class RowsLostError(ShengciError):
    """Redis has lost rows that it had taken. The files must be read again, with a new `FileRows`."""


class FileName(NamedTuple):
    own: str
    grown_from: str | None = None
    """The longest known file that this one starts with."""


class FileBatch(NamedTuple):
    file: FileName
    numbers: Sequence[int]
    """Each row's place in the file."""
    rows: Sequence[Record | DeadLetter]
    fingerprints: Fingerprints
    if_mended: Sequence[Fingerprints] = ()
    """For rows with dates such as 01/05/2026, their fingerprints under each order of day and month."""
    read_at: float | None = None
    reading: str = ""
    """The settings with which the file was read, to be remembered."""


class RowCounts(NamedTuple):
    repeated: int
    """Records that were stored before."""
    returning: int
    """Records that were stored before, and again now, since the archive has dropped text of their day."""
    unreadable: int


def _line_ends(path: Path) -> Iterator[int]:
    """The offsets before and after each line end."""
    with path.open("rb") as file:
        end = 0
        for line in iter(partial(file.readline, _LONGEST_PIECE), b""):
            yield end + len(line.rstrip(b"\r\n"))
            yield (end := end + len(line))


class FileRows:
    def __init__(self, inbox: Inbox) -> None:
        self.inbox, self.redis, self.keys = inbox, inbox.redis, inbox.keys
        self._max_bytes = inbox.channel.max_file_rows * FINGERPRINT.itemsize
        self._position: int | None = None
        self._recent, self._ageing = FingerprintCounter(), FingerprintCounter()

    def names_of(self, path: Path, fields: Sequence[str], *, is_baseline: bool = False) -> list[FileName]:
        """A file's name under each of these text fields. It is made of its content, that field, and its size."""
        known = {name.decode() for name in self.redis.zrange(self.keys["files:read"], 0, -1)}
        sizes, content = {name.partition("+")[2] for name in known}, hashlib.sha256()

        def name(field: str) -> str:
            digest = content.copy()
            digest.update(field.encode())
            return (BASELINE_FILE if is_baseline else "file:") + digest.hexdigest()[:32]

        starts, done = {field: list[str]() for field in fields}, 0
        with path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            # Format 1 kept no sizes, so one of its files may end at any line.
            ends = _line_ends(path) if "" in sizes else sorted(end for end in map(int, sizes) if 0 < end < size)
            file.seek(0)
            for end in chain(ends, [size]):
                piece = b""
                for start in range(done, end, _LONGEST_PIECE):
                    content.update(piece := file.read(min(end - start, _LONGEST_PIECE)))
                done = max(done, end)
                # The earlier file may have had no line end after its last row.
                if piece.endswith((b"\r", b"\n")) or file.peek(1)[:1] in b"\r\n":
                    for field, found in starts.items():
                        found += known.intersection([digest := name(field), f"{digest}+{end}"])
        owns = {f"{name(field)}+{done}": reversed(found) for field, found in starts.items()}
        return [FileName(own, next((each for each in found if each != own), None)) for own, found in owns.items()]

    def store(self, batch: FileBatch) -> RowCounts:
        """Store the rows that are new."""
        if self._position is None:
            self._catch_up()
        numbers, is_record = np.array(batch.numbers), np.array([isinstance(row, Record) for row in batch.rows])
        lacks_time = np.array([isinstance(row, Record) and row.lacks_time for row in batch.rows])
        first, last = int(numbers.min()) // 8, int(numbers.max()) // 8
        while True:
            bits, places = self._bits(batch.file.own, first, last), numbers - 8 * first
            before, was_stored = np.packbits(bits).tobytes(), bits[places] > 0
            if batch.file.grown_from:
                was_stored |= self._bits(batch.file.grown_from, first, last)[places] > 0
            if was_stored.any() and self._unstored:
                was_stored &= [not (isinstance(row, Record) and row.text in self._unstored) for row in batch.rows]
            for mended in batch.if_mended:
                was_stored |= self.knows(mended)
            is_recent = self._recent.counts(batch.fingerprints) > 0
            is_new = ~(is_recent | was_stored) & (self._ageing.counts(batch.fingerprints) == 0)
            bits[places[is_record | was_stored]] = 1
            # A record that comes again is logged again before it is forgotten, so a growing export never loses it.
            others = [mended[is_new & (mended != batch.fingerprints)] for mended in batch.if_mended]
            if batch.file.own.startswith(BASELINE_FILE):
                # A later export that holds the same rows brings no news either.
                others.append(batch.fingerprints[~is_recent] ^ BASELINE_MARK)
            if len(undated := batch.fingerprints[lacks_time & ~is_recent]):
                others.append(np.append(undated ^ NO_TIME_MARK, NO_TIME_MARK))
            logged, after = np.concatenate([batch.fingerprints[~is_recent], *others]), np.packbits(bits).tobytes()
            new = list(compress(batch.rows, is_new.tolist()))
            known = [row for row in compress(batch.rows, (~is_new).tolist()) if isinstance(row, Record)]
            returning = self._of_cut_days(known)
            marks = RowMarks(
                self._header(batch.file.own, batch.reading, offset=first),
                logged.tobytes(),
                after,
                batch.read_at,
                len(returning),
            )
            if not (len(logged) or after != before or returning) or self._append([*new, *returning], marks):
                self._recent.add(logged)
                return RowCounts(len(known) - len(returning), len(returning), int((~is_record & ~was_stored).sum()))
            self._catch_up()

    def reading_of(self, file: str) -> str | None:
        """What `FileBatch.reading` was; "" if that was not kept, and None for a file that is not known."""
        if self.redis.zscore(self.keys["files:read"], file) is None:
            return None
        return str((self.redis.hget(self.keys["files:readings"], file) or b"").decode())

    def readings(self) -> set[bytes]:
        return set(self.redis.hvals(self.keys["files:readings"])) - {b""}

    def has_unknown_readings(self) -> bool:
        """Whether any file was last read by a release that kept no settings."""
        files = set(self.redis.zrange(self.keys["files:read"], 0, -1))
        return not files.issubset(self.redis.hkeys(self.keys["files:readings"]))

    def knows(self, fingerprints: Fingerprints) -> NDArray[np.bool_]:
        if self._position is None:
            self._catch_up()
        return self._recent.counts(fingerprints) + self._ageing.counts(fingerprints) > 0

    def withdraw(self, file: str, reading: str, fingerprints: Fingerprints, *, records: int) -> None:
        """Forget these rows of a file, of which some were `records` and the rest unreadable, and the file's bits."""
        marks = RowMarks(self._header(file, reading, log_field="withdrawn"), fingerprints.tobytes())
        while not self._append([], marks, {"stored": -records}):
            self._catch_up()
        self._remove(fingerprints)

    def note_reading(self, file: str, reading: str) -> None:
        self.redis.hset(self.keys["files:readings"], file, reading)

    def confirm(self) -> None:
        """Returns once a failover would keep all that was stored."""
        while self._position and not self.inbox.confirm_files(PositionRange(_SOURCE, self._position, self._position)):
            self._catch_up()

    @cached_property
    def _unstored(self) -> set[str]:
        """Format 1 counted a file's bad rows among its stored ones. Their letters hold their cells, or their JSON."""
        texts: set[str] = set()
        for _, letter in read_dead_letters(self.keys):
            if not (letter.replayable or letter.row):
                texts.update(letter.payload.decode(errors="replace").split("\t"))
                with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
                    texts.update(map(str, msgspec.json.decode(letter.payload, type=dict).values()))
        return texts

    def _bits(self, file: str, first_byte: int, last_byte: int) -> NDArray[np.uint8]:
        packed = self.redis.getrange(self.keys[file], first_byte, last_byte)
        return np.unpackbits(np.frombuffer(packed.ljust(last_byte + 1 - first_byte, b"\0"), np.uint8))

    def _of_cut_days(self, records: list[Record]) -> list[Record]:
        cut = ChunkStore(self.inbox.store, self.inbox.channel).cut_days() if records else set()
        if not cut:
            return []
        days = days_of(np.array([record.ts or 0 for record in records], np.int64), self.inbox.zone).tolist()
        # A feed's row may have been an edit or have added nothing, and there is no telling now.
        return [
            replace(record, item="")
            for record, day in zip(records, days, strict=True)
            if (day if record.ts else UNDATED) in cut and not record.change
        ]

    def _header(
        self, file: str, reading: str, *, offset: int = 0, log_field: str = "fingerprints"
    ) -> dict[str, object]:
        limits = {"max_bytes": self._max_bytes, "entry_bytes": _ENTRY_BYTES, "max_files": MAX_FILES}
        return {"name": file, "reading": reading, "offset": offset, "log_field": log_field, **limits}

    def _append(self, rows: list[Record | DeadLetter], marks: RowMarks, totals: Mapping[str, int] = {}) -> bool:
        # Ids follow the clock, so that one which Redis has lost is never given out again.
        positions = PositionRange(_SOURCE, self._position, max((self._position or 0) + 1, time.time_ns() // 1000))
        records = [row for row in rows if isinstance(row, Record)]
        dead = [row for row in rows if isinstance(row, DeadLetter)]
        if stored := self.inbox.advance_files(positions, records, dead, marks, totals):
            self._position = positions.stop
        return stored

    def _remove(self, fingerprints: Fingerprints) -> None:
        self._recent.remove(fingerprints)
        self._ageing.remove(fingerprints)

    def _catch_up(self) -> None:
        """Read what has been logged since our position."""
        log = self.keys["files:rows"]
        if self._position and not self.redis.xrange(log, self._position, self._position):
            raise RowsLostError("Redis has lost its last writes: run this again.", code="writes_lost")
        size = 0 if self._position else int(self.redis.hget(self.keys["state"], "files:bytes") or 0)
        while entries := self.redis.xrange(log, (self._position or 0) + 1, count=_ENTRIES_AT_ONCE):
            for entry_id, fields in entries:
                [(field, packed)] = fields.items()
                counter = self._ageing if size > self._max_bytes / 2 else self._recent
                (self._remove if field == b"withdrawn" else counter.add)(np.frombuffer(packed, FINGERPRINT))
                size -= len(packed) + _ENTRY_BYTES
                self._position = int(entry_id.partition(b"-")[0])
