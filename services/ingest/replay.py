"""Reading dead letters again, with the present settings."""

from collections import defaultdict
from contextlib import suppress
from itertools import islice

from msgspec.structs import replace

from shengci.core.columns import DateOrder
from shengci.services.ingest.dead_letters import DeadLetter, read_dead_letters
from shengci.services.ingest.file_rows import BASELINE_FILE, FileBatch, FileName, FileRows
from shengci.services.ingest.fingerprints import FileFingerprinter
from shengci.services.ingest.inbox import Inbox
from shengci.services.records.decoder import Decoded, Record, RecordDecoder, UnreadableError, each
from shengci.services.records.fields import NO_FIELD
from shengci.services.records.times import DATE_ORDERS, parse_time, year_first_readings

_LETTERS_AT_ONCE = 5000


def replay(inbox: Inbox) -> tuple[int, int]:
    """How many were stored, and how many are left. A letter is deleted only once its record is safe."""
    decoder, file_rows = RecordDecoder.of(inbox.channel, inbox.zone), FileRows(inbox)
    mending = {order: _in_order(inbox, order) for order in DATE_ORDERS}
    fingerprinters: defaultdict[tuple[str, str], FileFingerprinter]
    fingerprinters = defaultdict(lambda: FileFingerprinter(inbox.channel.counting))
    letters, stored, left = read_dead_letters(inbox.keys), 0, 0
    while some := dict(islice(letters, _LETTERS_AT_ONCE)):
        read = {name: record for name, letter in some.items() if (record := _read(letter, decoder)) is not None}
        by_file: defaultdict[str, dict[int, tuple[Record, DeadLetter]]] = defaultdict(dict)
        for name, record in read.items():
            letter = some[name]
            # A feed's rows need no place in their file: their items' states keep them from counting twice.
            if letter.row and isinstance(record, Record):
                record.is_baseline = letter.row[0].startswith(BASELINE_FILE)
                by_file[letter.row[0]][letter.row[1]] = record, letter
            else:
                stored += inbox.post(
                    [replace(one, ts=one.ts or letter.ts) for one in each(record)], f"dead letter {name}"
                )
        for file, rows in by_file.items():
            fingerprints = fingerprinters[file, ""].of([record for record, _ in rows.values()])
            if_mended = [
                fingerprinters[file, order].of(
                    [each(_read(letter, mender) or record)[0] for record, letter in rows.values()]
                )
                for order, mender in mending.items()
            ]
            records = [record for record, _ in rows.values()]
            batch = FileBatch(FileName(file), list(rows), records, fingerprints, if_mended)
            outcome = file_rows.store(batch)
            stored += len(rows) - outcome.repeated - outcome.returning
        file_rows.confirm()
        if read:
            inbox.redis.xdel(inbox.keys["dead"], *read)
        left += len(some) - len(read)
    return stored, left


def _in_order(inbox: Inbox, order: DateOrder) -> RecordDecoder:
    """Reads a row as it would be in a file whose dates were mended, or that has grown to settle their order."""
    decoder = RecordDecoder.of(inbox.channel, inbox.zone)
    if inbox.channel.ts_field == NO_FIELD:
        decoder.other_fields = {**decoder.other_fields, "time": None}
    decoder.reads_times = True

    def in_order(moment: object) -> float | None:
        with suppress(ValueError, OverflowError):
            return parse_time(year_first_readings(str(moment)).get(order), inbox.zone)
        return None

    decoder.file_time = in_order
    return decoder


def _read(letter: DeadLetter, decoder: RecordDecoder) -> Decoded | None:
    with suppress(UnreadableError):
        return decoder.message(letter.payload) if letter.replayable else None
    return None
