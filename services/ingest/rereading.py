"""Rows that come again with corrected settings or mended dates: what the first reading got wrong is taken back."""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import compress, islice
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import msgspec
import numpy as np
from msgspec.structs import replace

from shengci.core.columns import DateOrder
from shengci.core.errors import ShengciError
from shengci.lexicon.personal import masked
from shengci.miner.rows import Row
from shengci.miner.settings import Counting
from shengci.services.files.layout import FileLayout
from shengci.services.files.reader import read_records
from shengci.services.files.source import BadRow
from shengci.services.ingest.dead_letters import read_dead_letters
from shengci.services.ingest.file_rows import FileName, FileRows
from shengci.services.ingest.fingerprints import (
    FINGERPRINT,
    NO_TIME_MARK,
    FileFingerprinter,
    FingerprintCounter,
    Fingerprints,
)
from shengci.services.ingest.item_store import forget_items
from shengci.services.ingest.masking import Pseudonyms
from shengci.services.records.decoder import Record, RecordDecoder
from shengci.services.records.fields import NO_FIELD
from shengci.services.records.items import followed
from shengci.services.runtime import Runtime
from shengci.services.settings import Channel

_ROWS_AT_ONCE = 5000
_LIKELY_ENCODINGS = (None, "utf-8", "gb18030", "gbk", "big5", "latin-1", "cp1252", "utf-16")

log = logging.getLogger("shengci")


class FileSettings(msgspec.Struct, frozen=True, kw_only=True):
    """The settings that decide which records a file gives."""

    zone: str
    counting: Counting
    encoding: str | None = None
    text_field: str | None = None
    ts_field: str | None = None
    year: int | None = None
    date_order: DateOrder | None = None
    author_field: str | None = None
    count_field: str | None = None
    is_baseline: bool = False
    goes_by_names: bool = False
    """Releases up to format 2 chose a file's columns by their names alone."""

    @classmethod
    def of(cls, channel: Channel, zone: ZoneInfo, encoding: str | None, *, is_baseline: bool = False) -> "FileSettings":
        fields = {name: getattr(channel, name) for name in cls.__struct_fields__ if name in Channel.model_fields}
        return cls(zone=zone.key, encoding=encoding, is_baseline=is_baseline, **fields)

    def packed(self) -> str:
        return msgspec.json.encode(self).decode()

    def text_columns(self, path: Path, channel: Channel) -> set[int]:
        """By their places, since a wrong encoding garbles their names. A file of plain lines has none."""
        layouts: list[FileLayout] = []
        with suppress(ShengciError):
            next(self._rows(path, channel, layouts), None)
        return {at for layout in layouts for at, column in enumerate(layout.columns) if column.role == "text"}

    def _rows(self, path: Path, channel: Channel, layouts: list[FileLayout]) -> Iterator[Record | BadRow]:
        options = channel.model_copy(update=msgspec.structs.asdict(self))
        decoder = RecordDecoder.of(options, ZoneInfo(self.zone), is_baseline=self.is_baseline)
        decoder.goes_by_names = self.goes_by_names
        return read_records(path, decoder, encoding=self.encoding, layouts=layouts)

    def batches(self, path: Path, channel: Channel) -> Iterator[tuple[list[Record | BadRow], Fingerprints]]:
        rows = self._rows(path, channel, [])
        fingerprinter = FileFingerprinter(self.counting, is_baseline=self.is_baseline)
        while some := list(islice(rows, _ROWS_AT_ONCE)):
            yield some, fingerprinter.of(some)

    def first_rows(self, path: Path, channel: Channel) -> Fingerprints:
        """No rows, if the file cannot be read so."""
        with suppress(ShengciError, StopIteration):
            return next(self.batches(path, channel))[1]
        return np.empty(0, FINGERPRINT)


class _Misread(NamedTuple):
    """Stored rows that are to be replaced, with their places in the file."""

    rows: list[Record | BadRow]
    numbers: set[int]
    fingerprints: list[Fingerprints]


def withdraw_other_reading(runtime: Runtime, stored: FileRows, path: Path, reading: FileSettings) -> FileName:
    """Gives the name under which to store the file. It may be repeated after an outage."""
    channel, field, was_upgraded = stored.inbox.channel, reading.text_field or "", stored.has_unknown_readings()
    others = (msgspec.json.decode(each, type=FileSettings).text_field or "" for each in stored.readings())
    fields = list(dict.fromkeys([field, "", *field.split(","), *others]))
    names, replaced = stored.names_of(path, fields, is_baseline=reading.is_baseline), 0

    def withdraw(file: str, misread: _Misread) -> int:
        if records := [row for row in misread.rows if isinstance(row, Record)]:
            _erase(runtime, stored, list(followed(records, {})))
            forget_items(stored.keys, records)
        if misread.rows:
            for letter_id, letter in read_dead_letters(stored.keys):
                if letter.row and letter.row[0] == file and letter.row[1] in misread.numbers:
                    stored.redis.xdel(stored.keys["dead"], letter_id)
            stored.withdraw(file, reading.packed(), np.concatenate(misread.fingerprints), records=len(records))
        return len(misread.rows)

    for field, name in zip(fields, names, strict=True):
        file = name.own if stored.reading_of(name.own) is not None else name.grown_from
        if not file or (packed := stored.reading_of(file)) is None:
            continue
        guess = replace(reading, text_field=field or None)
        earlier = msgspec.json.decode(packed, type=FileSettings) if packed else _guessed_reading(stored, path, guess)
        if earlier.text_field != reading.text_field:
            was, now = (each.text_columns(path, channel) for each in (earlier, reading))
            # A reading of other columns altogether adds its texts, and replaces nothing.
            if was and now and was.isdisjoint(now):
                continue
        if earlier != reading:
            replaced += withdraw(file, _misread(stored, path, earlier, reading))
        stored.note_reading(file, reading.packed())
    # Other files may have held some of these rows, with no dates or with only their titles.
    by_names = replace(reading, goes_by_names=True)
    if was_upgraded and not np.array_equal(by_names.first_rows(path, channel), reading.first_rows(path, channel)):
        replaced += withdraw(names[0].own, _misread(stored, path, by_names, reading))
    if stored.reading_of(names[0].own) is None and stored.knows(np.array([NO_TIME_MARK]))[0]:
        replaced += withdraw(names[0].own, _mended(stored, path, reading))
    if replaced:
        log.info("%s holds rows that were read differently before; this run replaces %d of those rows.", path, replaced)
    return FileName(names[0].own) if replaced else names[0]


def _guessed_reading(stored: FileRows, path: Path, reading: FileSettings) -> FileSettings:
    """Format 2 kept no settings. They are the first of the likely ones that gives the most rows which were stored."""
    defaults = FileSettings(zone=reading.zone, counting=reading.counting, text_field=reading.text_field)
    by_names = [replace(each, goes_by_names=True) for each in (reading, defaults)]
    likely = [reading, *by_names, defaults, replace(by_names[0], ts_field=NO_FIELD)]
    best, most = reading, 0
    for guess in dict.fromkeys(
        likely + [replace(each, encoding=code) for code in _LIKELY_ENCODINGS for each in by_names]
    ):
        is_stored = stored.knows(guess.first_rows(path, stored.inbox.channel))
        if is_stored.any() and is_stored.all():
            return guess
        if is_stored.sum() > most:
            best, most = guess, int(is_stored.sum())
    return best


def _misread(stored: FileRows, path: Path, earlier: FileSettings, reading: FileSettings) -> _Misread:
    """The stored rows that only the earlier reading gives."""
    # This comes first, so that settings which cannot read the file take nothing away.
    wanted, has_dates = FingerprintCounter(), False
    for rows, fingerprints in reading.batches(path, stored.inbox.channel):
        wanted.add(fingerprints)
        has_dates = has_dates or _has_dates(rows)
    misread, first = _Misread([], set(), []), 0
    # If the earlier reading failed part of the way, it had stored the rows up to there.
    with suppress(ShengciError):
        for rows, fingerprints in earlier.batches(path, stored.inbox.channel):
            is_misread = stored.knows(fingerprints) & (wanted.counts(fingerprints) == 0)
            misread.rows.extend(compress(rows, is_misread.tolist()))
            misread.numbers.update((first + np.flatnonzero(is_misread)).tolist())
            misread.fingerprints.append(fingerprints[is_misread])
            first += len(rows)
    if not (has_dates or reading.ts_field) and _has_dates(misread.rows):
        raise ShengciError(
            f"{path} was read before with ts_field = {earlier.ts_field!r}, and without that it has no dates: "
            "set it again, or set it to none to give up those dates.",
            code="dates_lost",
            values=(earlier.ts_field,),
        )
    return misread


def _mended(stored: FileRows, path: Path, reading: FileSettings) -> _Misread:
    """The rows that were stored with no date since their times could not be read, and that this file dates."""
    fingerprinter = FileFingerprinter(reading.counting, is_baseline=reading.is_baseline)
    found, mended = list[tuple[Record, np.uint64]](), set[str]()
    for rows, fingerprints in reading.batches(path, stored.inbox.channel):
        is_new = ~stored.knows(fingerprints)
        before = [
            replace(row, ts=None) if new and isinstance(row, Record) else row
            for row, new in zip(rows, is_new.tolist(), strict=True)
        ]
        undated = fingerprinter.of(before)
        for at in np.flatnonzero(stored.knows(undated) & stored.knows(undated ^ NO_TIME_MARK)).tolist():
            if isinstance(row := before[at], Record) and not row.change:
                found.append((row, undated[at]))
                mended.update([row.text] * bool(is_new[at]))
    # Copies of a text are known by their order, so those that still have no date are stored afresh too.
    found = [each for each in found if each[0].text in mended]
    return _Misread([row for row, _ in found], set(), [np.array([each for _, each in found], FINGERPRINT)])


def _has_dates(rows: list[Record | BadRow]) -> bool:
    return any(isinstance(row, Record) and row.ts for row in rows)


def _erase(runtime: Runtime, stored: FileRows, records: list[Record]) -> None:
    # These load the kernels, which ingest otherwise does without.
    from shengci.services.erasing.erasure import erase
    from shengci.services.erasing.selections import MisreadRows

    now, pseudonyms = time.time(), Pseudonyms(stored.keys)
    rows = [
        Row(None if (record.ts or now) >= now else record.ts, text, pseudonyms[record.author], record.count, now, True)
        for record, text in zip(records, masked([record.text for record in records]), strict=True)
    ]
    erase(runtime, stored.inbox.channel, MisreadRows(rows, runtime.settings.zone))
