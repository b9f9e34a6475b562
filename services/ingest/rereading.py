"""A file that is read again with corrected settings: what the first reading got wrong is taken back."""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import compress, islice
from pathlib import Path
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
from shengci.services.ingest.fingerprints import FINGERPRINT, FileFingerprinter, FingerprintCounter, Fingerprints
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


def withdraw_other_reading(runtime: Runtime, stored: FileRows, path: Path, reading: FileSettings) -> FileName:
    """Gives the name under which to store the file. It may be repeated after an outage."""
    field = reading.text_field or ""
    others = (msgspec.json.decode(each, type=FileSettings).text_field or "" for each in stored.readings())
    fields = list(dict.fromkeys([field, "", *field.split(","), *others]))
    names, is_replaced = stored.names_of(path, fields, is_baseline=reading.is_baseline), False
    for field, name in zip(fields, names, strict=True):
        file = name.own if stored.reading_of(name.own) is not None else name.grown_from
        if file and (packed := stored.reading_of(file)) is not None:
            guess = replace(reading, text_field=field or None)
            earlier = (
                msgspec.json.decode(packed, type=FileSettings) if packed else _guessed_reading(stored, path, guess)
            )
            is_replaced |= _withdraw(runtime, stored, path, file, earlier=earlier, reading=reading)
    return FileName(names[0].own) if is_replaced else names[0]


def _withdraw(
    runtime: Runtime, stored: FileRows, path: Path, file: str, *, earlier: FileSettings, reading: FileSettings
) -> bool:
    """Whether any rows were taken back. A reading of other columns altogether adds its texts, and replaces nothing."""
    if earlier.text_field != reading.text_field:
        was, now = (each.text_columns(path, stored.inbox.channel) for each in (earlier, reading))
        if was and now and was.isdisjoint(now):
            return False
    if earlier == reading or not (misread := _misread(stored, path, earlier, reading)):
        stored.note_reading(file, reading.packed())
        return False
    rows, numbers, fingerprints = misread
    if records := [row for row in rows if isinstance(row, Record)]:
        _erase(runtime, stored, list(followed(records, {})))
        forget_items(stored.keys, records)
    for letter_id, letter in read_dead_letters(stored.keys):
        if letter.row and letter.row[0] == file and letter.row[1] in numbers:
            stored.redis.xdel(stored.keys["dead"], letter_id)
    stored.withdraw(file, reading.packed(), fingerprints, records=len(records))
    log.info("%s was read before with other settings; this run replaces %d of those rows.", path, len(rows))
    return True


def _guessed_reading(stored: FileRows, path: Path, reading: FileSettings) -> FileSettings:
    """Format 2 kept no settings. They are the first of the likely ones that gives the most rows which were stored."""

    defaults = FileSettings(zone=reading.zone, counting=reading.counting, text_field=reading.text_field)
    by_names = [replace(each, goes_by_names=True) for each in (reading, defaults)]
    likely = [reading, *by_names, defaults, replace(by_names[0], ts_field=NO_FIELD)]
    best, most = reading, 0
    for guess in dict.fromkeys(
        likely + [replace(each, encoding=code) for code in _LIKELY_ENCODINGS for each in by_names]
    ):
        with suppress(ShengciError, StopIteration):
            is_stored = stored.knows(next(guess.batches(path, stored.inbox.channel))[1])
            if is_stored.all():
                return guess
            if is_stored.sum() > most:
                best, most = guess, int(is_stored.sum())
    return best


def _misread(
    stored: FileRows, path: Path, earlier: FileSettings, reading: FileSettings
) -> tuple[list[Record | BadRow], set[int], Fingerprints] | None:
    """The stored rows that only the earlier reading gives, if any, with their places and fingerprints."""
    # This comes first, so that settings which cannot read the file take nothing away.
    wanted, has_dates = FingerprintCounter(), False
    for rows, fingerprints in reading.batches(path, stored.inbox.channel):
        wanted.add(fingerprints)
        has_dates = has_dates or _has_dates(rows)
    misread, numbers, withdrawn, first = list[Record | BadRow](), set[int](), [np.empty(0, FINGERPRINT)], 0
    # If the earlier reading failed part of the way, it had stored the rows up to there.
    with suppress(ShengciError):
        for rows, fingerprints in earlier.batches(path, stored.inbox.channel):
            is_misread = stored.knows(fingerprints) & (wanted.counts(fingerprints) == 0)
            misread += compress(rows, is_misread.tolist())
            numbers.update((first + np.flatnonzero(is_misread)).tolist())
            withdrawn.append(fingerprints[is_misread])
            first += len(rows)
    if not (has_dates or reading.ts_field) and _has_dates(misread):
        raise ShengciError(
            f"{path} was read before with ts_field = {earlier.ts_field!r}, and without that it has no dates: "
            "set it again, or set it to none to give up those dates.",
            code="dates_lost",
            values=(earlier.ts_field,),
        )
    return (misread, numbers, np.concatenate(withdrawn)) if misread else None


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
