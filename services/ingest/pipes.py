"""Rows from a pipe, taken as they arrive."""

import queue
import threading
import time
from collections.abc import Iterator

from shengci.services.files.source import BadRow
from shengci.services.records.decoder import Record

Rows = Iterator[Record | BadRow]

_MOST_WAITING = 10_000
_MOMENT_SECONDS = 0.2


class PipeRows:
    """A thread reads, since a read may wait for ever."""

    def __init__(self, rows: Rows, stopping: threading.Event) -> None:
        self._arrived: queue.Queue[Record | BadRow | None] = queue.Queue(_MOST_WAITING)
        self.ended = False
        self.failure: Exception | None = None
        threading.Thread(target=self._read, args=[rows, stopping], daemon=True).start()

    def for_a_moment(self) -> Rows:
        deadline = time.monotonic() + _MOMENT_SECONDS
        while not self.ended and (left := deadline - time.monotonic()) > 0:
            try:
                row = self._arrived.get(timeout=left)
            except queue.Empty:
                return
            if row is None:
                self.ended = True
            else:
                yield row

    def has_waiting(self) -> bool:
        return not self._arrived.empty()

    def _read(self, rows: Rows, stopping: threading.Event) -> None:
        try:
            for row in rows:
                self._arrived.put(row)
                if stopping.is_set():
                    break
        except Exception as error:
            self.failure = error
        self._arrived.put(None)
