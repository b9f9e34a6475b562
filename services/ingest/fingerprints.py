"""What makes a row the same record in two files, whatever their formats and other columns."""

import hashlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from shengci.miner.settings import Counting
from shengci.services.files.source import BadRow
from shengci.services.records.decoder import Record
from shengci.services.windows.panes import pack

Fingerprints = NDArray[np.uint64]

FINGERPRINT = np.dtype("<u8")
BASELINE_MARK = np.uint64(0xBA5E11AE00000001)
"""Mixed into a baseline's fingerprints: a row that was read as news must be read again to become known."""
NO_TIME_MARK = np.uint64(0x0DA7E1E550000001)
"""A row whose time could not be read is logged twice, once with this mixed in, so that a dated copy can replace it.
By itself in the log, it says that there are such rows."""

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


class FingerprintCounter:
    """A multiset in 8 bytes a member: sorted runs, each under half the size of the one before."""

    def __init__(self) -> None:
        self._runs: list[Fingerprints] = []

    def add(self, fingerprints: Fingerprints) -> None:
        run = np.sort(fingerprints)
        while self._runs and len(self._runs[-1]) <= 2 * len(run):
            run = np.sort(np.concatenate([self._runs.pop(), run]), kind="stable")
        self._runs.append(run)

    def remove(self, fingerprints: Fingerprints) -> None:
        """Every copy of each."""
        self._runs = [run[~np.isin(run, fingerprints)] for run in self._runs]

    def counts(self, fingerprints: Fingerprints) -> NDArray[np.int64]:
        counts = np.zeros(len(fingerprints), np.int64)
        for run in self._runs:
            counts += run.searchsorted(fingerprints, "right") - run.searchsorted(fingerprints)
        return counts


class FileFingerprinter:
    """For the rows of one file, in order. Rows that are alike within it are still separate records."""

    def __init__(self, counting: Counting, *, is_baseline: bool = False) -> None:
        self._mark = BASELINE_MARK if is_baseline else np.uint64(0)
        self._counts_messages = counting == "messages"
        self._earlier = FingerprintCounter()
        self._previous = b""
        self._time: float | None = None

    def of(self, rows: Sequence[Record | BadRow]) -> Fingerprints:
        contents = np.frombuffer(b"".join(map(self._digest, rows)), FINGERPRINT)
        order = np.argsort(contents, kind="stable")
        repeats = self._earlier.counts(contents)
        repeats[order] += np.arange(len(rows)) - contents[order].searchsorted(contents[order])
        self._earlier.add(contents)
        return np.asarray((contents + repeats.astype(np.uint64) * _GOLDEN_RATIO) ^ self._mark, FINGERPRINT)

    def _digest(self, row: Record | BadRow) -> bytes:
        content: tuple[object, ...]
        if isinstance(row, BadRow):
            content = (row.payload,)
        elif row.change:
            content = row.text, row.ts, row.item, row.change.table, row.change.operation, row.change.at, row.brand
        elif not self._counts_messages:
            # Not the id, which an export may number afresh.
            content = row.text, row.ts, row.author
        else:
            # Two logs may each have a query on the same day, or with no date. With no id to tell, it is the same
            # record only if the rows before it at that time are the same too.
            content = row.text, row.ts, row.author, row.count, row.id or (row.ts == self._time and self._previous)
            self._time = row.ts
        self._previous = hashlib.blake2b(pack(content), digest_size=FINGERPRINT.itemsize).digest()
        return self._previous
