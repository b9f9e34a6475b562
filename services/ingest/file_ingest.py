"""Ingest from files and standard input."""

import hashlib
import logging
import math
import queue
import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from shengci.services.files.reader import STDIN, BadRow, read_records
from shengci.services.ingest.dead_letters import DeadLetter
from shengci.services.ingest.inbox import BacklogFullError, Inbox, Span
from shengci.services.records.decoder import Record, RecordDecoder
from shengci.services.runtime import Runtime
from shengci.services.settings import Channel
from shengci.services.windows.closing import WindowCloser
from shengci.services.windows.progress import note_ends, redis_time

_BATCH_ROWS = 5000
_BATCH_CHARACTERS = 1_000_000
_READING = "files"

Rows = Iterator[Record | BadRow]

log = logging.getLogger("shengci")


def _next_batch(rows: Rows) -> list[Record | BadRow]:
    batch, size = [], 0
    for row in islice(rows, _BATCH_ROWS):
        batch.append(row)
        size += len(row.payload if isinstance(row, BadRow) else row.text)
        if size > _BATCH_CHARACTERS:
            break
    return batch


class FileIngest:
    """Each step stores one batch, and may be repeated after an outage."""

    def __init__(self, runtime: Runtime, channel: Channel, paths: Sequence[Path]) -> None:
        self.runtime, self.channel = runtime, channel
        self.inbox = Inbox(runtime, channel)
        self.decoder = RecordDecoder.of(channel, runtime.settings.zone)
        self.done = False
        self._paths = list(paths)
        self._reader: _File | _Pipe | None = None
        self.dead_letters = 0

    def step(self) -> None:
        if self._reader is None and self._paths:
            # Only a regular file can be read twice: once to identify it, and once for its rows.
            is_file = self._paths[0] != STDIN and self._paths[0].is_file()
            self._reader = (_File if is_file else _Pipe)(self, self._paths[0])
        elif self._reader:
            try:
                if not self._reader.store_batch():
                    self._reader = None
                    del self._paths[0]
            except BacklogFullError:
                self.runtime.stopping.wait(0.2)
        else:
            WindowCloser(self.runtime, self.channel).close_all()
            self.runtime.store.redis.hdel(self.inbox.keys["ends"], _READING)
            if self.dead_letters:
                log.warning("%d rows could not be read: see `shengci dead-letters list`.", self.dead_letters)
            self.done = True

    def close(self) -> None:
        if isinstance(self._reader, _Pipe):
            self._reader.drain()

    def rows(self, path: Path) -> Rows:
        return read_records(path, self.decoder, encoding=self.runtime.settings.encoding)

    def divide(self, path: Path, batch: list[Record | BadRow]) -> tuple[list[Record], list[DeadLetter]]:
        bad = [row for row in batch if isinstance(row, BadRow)]
        dead = [DeadLetter.of(f"{path} {row.position}", row.reason, row.payload, is_message=False) for row in bad]
        return [row for row in batch if not isinstance(row, BadRow)], dead


class _File:
    """A source named by its content, whose position counts rows."""

    def __init__(self, ingest: FileIngest, path: Path) -> None:
        self.ingest, self.inbox, self.path = ingest, ingest.inbox, path
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        digest.update((ingest.channel.text_field or "").encode())
        self.source = f"file:{digest.hexdigest()[:32]}"
        self._rewind()
        if self.position:
            log.info("%s: its first %d rows are already stored.", path, self.position)

    def _rewind(self) -> None:
        redis, times = self.inbox.store.redis, self.inbox.keys["file-times"]
        redis.hsetnx(times, self.source, time.time())
        self.time = float(redis.hget(times, self.source))
        self.position = self.inbox.positions().get(self.source)
        self.rows = islice(self.ingest.rows(self.path), self.position, None)
        self.batch: list[Record | BadRow] = []

    def store_batch(self) -> bool:
        """False at the end of the file."""
        # A file's rows may be in any order, so no window closes while it is read.
        note_ends(self.inbox.keys, {_READING: math.inf}, checked=redis_time(self.inbox.keys))
        self.batch = self.batch or _next_batch(self.rows)
        records, dead = self.ingest.divide(self.path, self.batch)
        for record in records:
            if record.ts is None:
                record.ts = self.time
        span = Span(self.source, self.position, (self.position or 0) + len(self.batch), in_time_order=False)
        if not self.inbox.advance(span, records, dead=dead):
            self._rewind()
            return True
        self.ingest.dead_letters += len(dead)
        self.position, self.batch = span.stop, []
        return bool(records or dead)


class _Pipe:
    """A source that cannot be read again, so each batch keeps its id until it is stored."""

    def __init__(self, ingest: FileIngest, path: Path) -> None:
        self.ingest, self.path = ingest, path
        self.arrived: queue.Queue[Record | BadRow | None] = queue.Queue(2 * _BATCH_ROWS)
        self.batch: list[Record | BadRow] = []
        self.batch_id = ""
        self.ended = False
        self.failure: Exception | None = None
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        try:
            for row in self.ingest.rows(self.path):
                self.arrived.put(row)
                if self.ingest.runtime.stopping.is_set():
                    break
        except Exception as error:
            self.failure = error
        self.arrived.put(None)

    def _rows_for_a_moment(self) -> Rows:
        deadline = time.monotonic() + 0.2
        while not self.ended and (left := deadline - time.monotonic()) > 0:
            try:
                row = self.arrived.get(timeout=left)
            except queue.Empty:
                return
            if row is None:
                self.ended = True
            else:
                yield row

    def store_batch(self) -> bool:
        """False at the end of the input."""
        if not self.batch:
            self.batch, self.batch_id = _next_batch(self._rows_for_a_moment()), uuid.uuid4().hex
        if self.batch:
            records, dead = self.ingest.divide(self.path, self.batch)
            self.ingest.inbox.post(records, self.batch_id, dead=dead)
            self.ingest.dead_letters += len(dead)
            self.batch = []
        if self.ended and self.failure:
            raise self.failure
        return not self.ended

    def drain(self) -> None:
        """Store the rows that were taken from the pipe before the process began to stop."""
        while (self.batch or not self.arrived.empty()) and self.store_batch():
            pass
