"""Ingest from files and standard input."""

import hashlib
import logging
import queue
import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from shengci.services.files.reader import STDIN, BadMessage, BadRow, read_records
from shengci.services.ingest.dead_letters import DeadLetter
from shengci.services.ingest.file_rows import FileBatch, FileRows, RowsLostError
from shengci.services.ingest.fingerprints import FileFingerprinter
from shengci.services.ingest.inbox import BacklogFullError, Inbox
from shengci.services.records.decoder import Record, RecordDecoder
from shengci.services.runtime import Runtime
from shengci.services.settings import Channel
from shengci.services.windows.closing import WindowCloser
from shengci.services.windows.keys import FILE_PANES, LIVE_PANES

_BATCH_ROWS = 5000
_BATCH_CHARACTERS = 1_000_000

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


def _dead_letter(
    path: Path, row: BadRow, *, ts: float | None = None, place: tuple[str, int] | None = None
) -> DeadLetter:
    is_message = isinstance(row, BadMessage)
    return DeadLetter.of(f"{path} {row.position}", row.reason, row.payload, is_message=is_message, ts=ts, row=place)


class FileIngest:
    """Each step stores one batch, and may be repeated after an outage."""

    def __init__(self, runtime: Runtime, channel: Channel, paths: Sequence[Path]) -> None:
        self.runtime, self.channel = runtime, channel
        self.inbox = Inbox(runtime, channel)
        self.stored, self.closer = FileRows(self.inbox), WindowCloser(runtime, channel)
        self.decoder = RecordDecoder.of(channel, runtime.settings.zone)
        self.done = False
        # Only a regular file can be read twice: once to identify it, and once for its rows.
        self._files = [path for path in paths if path != STDIN and path.is_file()]
        self._unread = list(self._files)
        regular = set(self._files)
        self._pipes = [path for path in paths if path not in regular]
        self._reader: _File | _Pipe | None = None
        self.dead_letters = 0

    def step(self) -> None:
        try:
            self._step()
        except BacklogFullError:
            self.runtime.stopping.wait(0.2)
        except RowsLostError:
            log.warning("Redis has lost its last writes, so the files are read again.")
            self._unread, self._reader, self.dead_letters = list(self._files), None, 0
            self.stored = FileRows(self.inbox)

    def close(self) -> None:
        if isinstance(self._reader, _Pipe):
            self._reader.drain()

    def rows(self, path: Path) -> Rows:
        return read_records(path, self.decoder, encoding=self.runtime.settings.encoding)

    def _step(self) -> None:
        if self._reader:
            if not self._reader.store_batch():
                if isinstance(self._reader, _Pipe) and self._reader.pane_set == LIVE_PANES:
                    self.closer.close_live()
                self._reader = None
        elif self._unread:
            self._reader = _File(self, self._unread.pop(0))
        else:
            self.stored.confirm()
            self.closer.close_files()
            if self._pipes:
                self._reader = _Pipe(self, self._pipes.pop(0))
                return
            if self.dead_letters:
                log.warning("%d rows could not be read: see `shengci dead-letters list`.", self.dead_letters)
            self.done = True


class _File:
    """Named by its content. Its rows may be in any order, so its panes stay open until the last file has ended."""

    def __init__(self, ingest: FileIngest, path: Path) -> None:
        self.ingest, self.path = ingest, path
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        digest.update((ingest.channel.text_field or "").encode())
        self.name, self.time = f"file:{digest.hexdigest()[:32]}", time.time()
        self.rows, self.fingerprinter = ingest.rows(path), FileFingerprinter(ingest.channel.counting)
        self.batch: FileBatch | None = None
        self.read = self.repeated = 0

    def store_batch(self) -> bool:
        """False at the end of the file."""
        self.batch = self.batch or self._next_batch()
        if self.batch is None:
            self._report()
            return False
        repeated, unreadable = self.ingest.stored.store(self.batch)
        self.repeated += repeated
        self.ingest.dead_letters += unreadable
        self.batch = None
        return True

    def _next_batch(self) -> FileBatch | None:
        if not (rows := _next_batch(self.rows)):
            return None
        numbers, fingerprints = range(self.read, self.read + len(rows)), self.fingerprinter.of(rows)
        self.read = numbers.stop
        return FileBatch(self.name, numbers, list(map(self._dated, rows, numbers)), fingerprints)

    def _dated(self, row: Record | BadRow, number: int) -> Record | DeadLetter:
        if isinstance(row, BadRow):
            return _dead_letter(self.path, row, ts=self.time, place=(self.name, number))
        if row.ts is None:
            row.ts = self.time
        return row

    def _report(self) -> None:
        if self.repeated:
            log.info("%s: %d of its %d rows were already stored.", self.path, self.repeated, self.read)
        if self.read > self.ingest.channel.max_file_rows:
            log.warning("%s has over max_file_rows rows: raise that, or a later export counts some again.", self.path)


class _Pipe:
    """A source that cannot be read again, so each batch keeps its id until it is stored."""

    def __init__(self, ingest: FileIngest, path: Path) -> None:
        self.ingest, self.path = ingest, path
        # A single run takes it as a file; a service, as a live source.
        self.pane_set = FILE_PANES if ingest.runtime.settings.once else LIVE_PANES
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
            records = [row for row in self.batch if isinstance(row, Record)]
            dead = [_dead_letter(self.path, row) for row in self.batch if isinstance(row, BadRow)]
            self.ingest.inbox.post(records, self.batch_id, dead=dead, pane_set=self.pane_set)
            self.ingest.dead_letters += len(dead)
            self.batch = []
        if self.ended and self.failure:
            raise self.failure
        return not self.ended

    def drain(self) -> None:
        """Store the rows that were taken from the pipe before the process began to stop."""
        while (self.batch or not self.arrived.empty()) and self.store_batch():
            pass
