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

from shengci.core.errors import ShengciError
from shengci.lexicon.personal import masked
from shengci.miner.rows import Row
from shengci.miner.settings import Counting
from shengci.services.files.reader import read_records
from shengci.services.files.source import BadRow
from shengci.services.ingest.dead_letters import read_dead_letters
from shengci.services.ingest.file_rows import FileName, FileRows
from shengci.services.ingest.fingerprints import FINGERPRINT, FileFingerprinter, FingerprintCounter, Fingerprints
from shengci.services.ingest.item_store import forget_items
from shengci.services.ingest.masking import Pseudonyms
from shengci.services.records.decoder import Record, RecordDecoder
from shengci.services.records.items import followed
from shengci.services.runtime import Runtime
from shengci.services.settings import Channel

_ROWS_AT_ONCE = 5000
_LIKELY_ENCODINGS = (None, "utf-8", "gb18030", "gbk", "big5", "latin-1", "cp1252", "utf-16")

log = logging.getLogger("shengci")


class FileSettings(msgspec.Struct, frozen=True, kw_only=True):
    """The settings that decide which records a file gives. With another `text_field` it counts as another file."""

    zone: str
    counting: Counting
    encoding: str | None = None
    ts_field: str | None = None
    author_field: str | None = None
    count_field: str | None = None
    is_baseline: bool = False

    @classmethod
    def of(cls, channel: Channel, zone: ZoneInfo, encoding: str | None, *, is_baseline: bool = False) -> "FileSettings":
        fields = {name: getattr(channel, name) for name in ("counting", "ts_field", "author_field", "count_field")}
        return cls(zone=zone.key, encoding=encoding, is_baseline=is_baseline, **fields)

    def packed(self) -> str:
        return msgspec.json.encode(self).decode()

    def batches(self, path: Path, channel: Channel) -> Iterator[tuple[list[Record | BadRow], Fingerprints]]:
        options = channel.model_copy(update=msgspec.structs.asdict(self))
        decoder = RecordDecoder.of(options, ZoneInfo(self.zone), is_baseline=self.is_baseline)
        rows = read_records(path, decoder, encoding=self.encoding)
        fingerprinter = FileFingerprinter(self.counting, is_baseline=self.is_baseline)
        while some := list(islice(rows, _ROWS_AT_ONCE)):
            yield some, fingerprinter.of(some)


def withdraw_other_reading(runtime: Runtime, stored: FileRows, path: Path, reading: FileSettings) -> FileName:
    """Gives the name under which to store the file. It may be repeated after an outage."""
    name = stored.name_of(path, is_baseline=reading.is_baseline)
    file = name.own if stored.reading_of(name.own) is not None else name.grown_from
    if not file or (packed := stored.reading_of(file)) is None:
        return name
    earlier = msgspec.json.decode(packed, type=FileSettings) if packed else _guessed_reading(stored, path, reading)
    if earlier == reading or not (misread := _misread(stored, path, earlier, reading)):
        stored.note_reading(file, reading.packed())
        return name
    rows, numbers, fingerprints = misread
    if records := [row for row in rows if isinstance(row, Record)]:
        _erase(runtime, stored, list(followed(records, {})))
        forget_items(stored.keys, records)
    for letter_id, letter in read_dead_letters(stored.keys):
        if letter.row and letter.row[0] == file and letter.row[1] in numbers:
            stored.redis.xdel(stored.keys["dead"], letter_id)
    stored.withdraw(file, reading.packed(), fingerprints, records=len(records))
    log.info("%s was read before with other settings; this run replaces %d of those rows.", path, len(rows))
    return FileName(name.own)


def _guessed_reading(stored: FileRows, path: Path, reading: FileSettings) -> FileSettings:
    """Format 2 kept no settings. They are the first of the likely ones that gives the most rows which were stored."""

    def rows_stored(guess: FileSettings) -> int:
        with suppress(ShengciError, StopIteration):
            return int(stored.knows(next(guess.batches(path, stored.inbox.channel))[1]).sum())
        return 0

    defaults = FileSettings(zone=reading.zone, counting=reading.counting)
    others = (replace(each, encoding=encoding) for encoding in _LIKELY_ENCODINGS for each in (reading, defaults))
    return max(dict.fromkeys([reading, defaults, *others]), key=rows_stored)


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
