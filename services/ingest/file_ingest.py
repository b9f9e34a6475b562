"""Ingest from files and standard input."""

import logging
import time
import uuid
from collections.abc import Sequence
from itertools import count, islice
from pathlib import Path

from shengci.core.plurals import number_of
from shengci.services.files.reader import read_records
from shengci.services.files.source import STDIN, BadRow
from shengci.services.files.texts import BadMessage
from shengci.services.ingest.dead_letters import DeadLetter
from shengci.services.ingest.file_rows import FileBatch, FileName, FileRows, RowsLostError
from shengci.services.ingest.fingerprints import FileFingerprinter
from shengci.services.ingest.inbox import BacklogFullError, Inbox
from shengci.services.ingest.pipes import PipeRows, Rows
from shengci.services.ingest.rereading import FileSettings, withdraw_other_reading
from shengci.services.records.decoder import Record, RecordDecoder
from shengci.services.runtime import Runtime
from shengci.services.settings import Channel
from shengci.services.windows.keys import DIRECT_PANES, FILE_PANES
from shengci.services.windows.progress import Progress
from shengci.services.windows.sealing import Sealer

_BATCH_ROWS = 5000
_BATCH_CHARACTERS = 1_000_000
_BATCHES_BETWEEN_CHECKS = 4

log = logging.getLogger("shengci")


def _next_rows(rows: Rows) -> list[Record | BadRow]:
    batch, size = [], 0
    for row in islice(rows, _BATCH_ROWS):
        batch.append(row)
        size += len(row.payload if isinstance(row, BadRow) else row.text)
        if size > _BATCH_CHARACTERS:
            break
    return batch


def _dead_letter(path: Path, row: BadRow, *, place: tuple[str, int] | None = None) -> DeadLetter:
    is_message = isinstance(row, BadMessage)
    return DeadLetter.of(f"{path} {row.position}", row.reason, row.payload, is_message=is_message, row=place)


class FileIngest:
    """Each step stores one batch, and may be repeated after an outage.

    Rows may be in any order, so the files' panes stay open until the last file has ended.
    """

    def __init__(
        self,
        runtime: Runtime,
        channel: Channel,
        paths: Sequence[Path],
        *,
        encoding: str | None = None,
        is_baseline: bool = False,
    ) -> None:
        self.runtime, self.channel, self.encoding = runtime, channel, encoding or runtime.settings.encoding
        self.inbox = Inbox(runtime, channel)
        self.stored, self.sealer = FileRows(self.inbox), Sealer(runtime, channel)
        self.decoder = RecordDecoder.of(channel, runtime.settings.zone, is_baseline=is_baseline)
        self.reading = FileSettings.of(channel, runtime.settings.zone, self.encoding, is_baseline=is_baseline)
        self.done = False
        # Only a regular file can be read again.
        self._files = [path for path in paths if path != STDIN and path.is_file()]
        self._unread, regular = list(self._files), set(self._files)
        self._pipes = [path for path in paths if path not in regular]
        self._reader: _File | _Pipe | None = None
        self._batches = count(1)
        self.dead_letters = self.repeated = 0

    def step(self) -> None:
        try:
            self._step()
        except BacklogFullError:
            self.runtime.stopping.wait(0.2)
        except RowsLostError:
            self.stored = FileRows(self.inbox)
            if not isinstance(self._reader, _Pipe):
                log.warning("Redis has lost its last writes, so the files are read again.")
                self._unread, self._reader, self.dead_letters, self.repeated = list(self._files), None, 0, 0

    def close(self) -> None:
        if isinstance(self._reader, _Pipe):
            self._reader.drain()

    def rows(self, path: Path) -> Rows:
        return read_records(path, self.decoder, encoding=self.encoding)

    def _step(self) -> None:
        if self._reader:
            if not self._reader.store_batch():
                self._reader = None
            # The mine role does this too, but none may be running.
            if next(self._batches) % _BATCHES_BETWEEN_CHECKS == 0:
                self.sealer.seal_if_too_large(Progress.read(self.inbox.keys))
        elif self._unread:
            self._reader = _File(self, self._unread[0])
            del self._unread[0]
        else:
            self.stored.confirm()
            self.sealer.flush(FILE_PANES)
            if self._pipes:
                self._reader = _Pipe(self, self._pipes.pop(0))
                return
            if self.dead_letters:
                log.warning(
                    "%s could not be read: see `shengci dead-letters list`.", number_of(self.dead_letters, "row")
                )
            self.done = True


class _Export:
    """The rows of one file, of which some may be stored already."""

    def __init__(self, ingest: FileIngest, path: Path, name: FileName) -> None:
        self.ingest, self.path, self.name, self.time = ingest, path, name, time.time()
        self.fingerprinter = FileFingerprinter(ingest.channel.counting, is_baseline=ingest.reading.is_baseline)
        self.batch: FileBatch | None = None
        self.read = self.repeated = self.returning = 0

    def take(self, rows: list[Record | BadRow]) -> None:
        if rows:
            numbers, fingerprints = range(self.read, self.read + len(rows)), self.fingerprinter.of(rows)
            self.read = numbers.stop
            self.batch = FileBatch(
                self.name,
                numbers,
                list(map(self._storable, rows, numbers)),
                fingerprints,
                read_at=self.time,
                reading=self.ingest.reading.packed(),
            )

    def store(self, *, confirmed: bool = False) -> None:
        if self.batch:
            repeated, returning, unreadable = self.ingest.stored.store(self.batch)
            if confirmed:
                self.ingest.stored.confirm()
            self.repeated += repeated
            self.returning += returning
            self.ingest.repeated += repeated
            self.ingest.dead_letters += unreadable
            self.batch = None

    def report(self) -> None:
        if self.repeated:
            log.info("%s: %d of its %d rows were already stored.", self.path, self.repeated, self.read)
        if self.returning:
            log.info(
                "%s: %d rows were counted before, and go back into the archive, which had dropped text of their days.",
                self.path,
                self.returning,
            )
        if self.read > self.ingest.channel.max_file_rows:
            log.warning(
                "%s has over max_file_rows rows: raise that, or a later export may count some again.", self.path
            )

    def _storable(self, row: Record | BadRow, number: int) -> Record | DeadLetter:
        return _dead_letter(self.path, row, place=(self.name.own, number)) if isinstance(row, BadRow) else row


class _File:
    def __init__(self, ingest: FileIngest, path: Path) -> None:
        name = withdraw_other_reading(ingest.runtime, ingest.stored, path, ingest.reading)
        self.export, self.rows = _Export(ingest, path, name), ingest.rows(path)

    def store_batch(self) -> bool:
        """False at the end of the file."""
        if not self.export.batch:
            self.export.take(_next_rows(self.rows))
        if not self.export.batch:
            self.export.report()
            return False
        self.export.store()
        return True


class _Pipe:
    """It cannot be read again, so each batch is kept until it is safe. To a single run it is a file; to a service, a
    live source.
    """

    def __init__(self, ingest: FileIngest, path: Path) -> None:
        self.ingest, self.path, self.name = ingest, path, uuid.uuid4().hex
        self.export = _Export(ingest, path, FileName(f"file:{self.name}+0")) if ingest.runtime.settings.once else None
        self.pipe = PipeRows(ingest.rows(path), ingest.runtime.stopping)
        self.batch: list[Record | BadRow] = []
        self.batches = 0

    def store_batch(self) -> bool:
        """False at the end of the input."""
        if not self.batch:
            self.batch = _next_rows(self.pipe.for_a_moment())
            if self.export:
                self.export.take(self.batch)
        if self.export:
            self.export.store(confirmed=True)
        elif self.batch:
            self._post()
        self.batch, self.batches = [], self.batches + 1
        if not self.pipe.ended:
            return True
        if self.pipe.failure:
            raise self.pipe.failure
        if self.export:
            self.export.report()
        else:
            self.ingest.sealer.flush(DIRECT_PANES)
        return False

    def drain(self) -> None:
        """Store the rows that were taken from the pipe before the process began to stop."""
        while (self.batch or self.pipe.has_waiting()) and self.store_batch():
            pass

    def _post(self) -> None:
        records = [row for row in self.batch if isinstance(row, Record)]
        dead = [_dead_letter(self.path, row) for row in self.batch if isinstance(row, BadRow)]
        self.ingest.inbox.post(records, f"{self.name} {self.batches}", dead=dead)
        self.ingest.dead_letters += len(dead)
