"""Storing each record of a channel's files once.

Two things are remembered: a log of records' fingerprints, which knows a record in any file; and for each file a bit for
each row, which knows it under other settings too. All files are one source, whose position is the log's last id.
"""

import time
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from shengci.core.errors import ShengciError
from shengci.services.ingest.dead_letters import DeadLetter
from shengci.services.ingest.fingerprints import FINGERPRINT, FingerprintCounter, Fingerprints
from shengci.services.ingest.inbox import Inbox, RowMarks, Span
from shengci.services.records.decoder import Record

MAX_FILES = 10_000

_SOURCE = "files"
_ENTRY_BYTES = 32
_ENTRIES_AT_ONCE = 100


class RowsLostError(ShengciError):
    """Redis has lost rows that it had taken. The files must be read again, with a new `FileRows`."""


class FileBatch(NamedTuple):
    file: str
    numbers: Sequence[int]
    """Each row's place in the file."""
    rows: Sequence[Record | DeadLetter]
    fingerprints: Fingerprints


class FileRows:
    def __init__(self, inbox: Inbox) -> None:
        self.inbox, self.redis, self.keys = inbox, inbox.redis, inbox.keys
        self._max_bytes = inbox.channel.max_file_rows * FINGERPRINT.itemsize
        self._position: int | None = None
        self._recent, self._ageing = FingerprintCounter(), FingerprintCounter()

    def store(self, batch: FileBatch) -> tuple[int, int]:
        """Store the rows that are new. Gives how many records were stored before, and how many rows are unreadable."""
        if self._position is None:
            self._catch_up()
        numbers, is_record = np.array(batch.numbers), np.array([isinstance(row, Record) for row in batch.rows])
        first, last = int(numbers.min()) // 8, int(numbers.max()) // 8
        while True:
            before = self.redis.getrange(self.keys[batch.file], first, last).ljust(last + 1 - first, b"\0")
            bits, places = np.unpackbits(np.frombuffer(before, np.uint8)), numbers - 8 * first
            is_recent, was_stored = self._recent.counts(batch.fingerprints) > 0, bits[places] > 0
            is_new = ~(is_recent | was_stored) & (self._ageing.counts(batch.fingerprints) == 0)
            bits[places[is_record]] = 1
            # A record that comes again is logged again before it is forgotten, so a growing export never loses it.
            logged, after = batch.fingerprints[~is_recent], np.packbits(bits).tobytes()
            new = list(compress(batch.rows, is_new.tolist()))
            if not (len(logged) or after != before) or self._append(batch.file, new, logged, first, after):
                return int((is_record & ~is_new).sum()), int((~is_record & ~was_stored).sum())
            self._catch_up()

    def confirm(self) -> None:
        """Returns once a failover would keep all that was stored."""
        while self._position and not self.inbox.confirm_files(Span(_SOURCE, self._position, self._position)):
            self._catch_up()

    def _append(self, file: str, rows: list[Record | DeadLetter], logged: Fingerprints, at: int, bits: bytes) -> bool:
        # Ids follow the clock, so that one which Redis has lost is never given out again.
        span = Span(_SOURCE, self._position, max((self._position or 0) + 1, time.time_ns() // 1000))
        limits = {"max_bytes": self._max_bytes, "entry_bytes": _ENTRY_BYTES, "max_files": MAX_FILES}
        marks = RowMarks({"name": file, "offset": at, **limits}, logged.tobytes(), bits)
        records, dead = (
            [row for row in rows if isinstance(row, Record)],
            [row for row in rows if isinstance(row, DeadLetter)],
        )
        if stored := self.inbox.advance_files(span, records, dead, marks):
            self._position = span.stop
            self._recent.add(logged)
        return stored

    def _catch_up(self) -> None:
        """Read what has been logged since our position."""
        log = self.keys["files:rows"]
        if self._position and not self.redis.xrange(log, self._position, self._position):
            raise RowsLostError("Redis has lost its last writes: run this again.")
        size = 0 if self._position else int(self.redis.hget(self.keys["state"], "files:bytes") or 0)
        while entries := self.redis.xrange(log, (self._position or 0) + 1, count=_ENTRIES_AT_ONCE):
            for entry_id, fields in entries:
                packed = fields[b"fingerprints"]
                (self._ageing if size > self._max_bytes / 2 else self._recent).add(np.frombuffer(packed, FINGERPRINT))
                size -= len(packed) + _ENTRY_BYTES
                self._position = int(entry_id.partition(b"-")[0])
