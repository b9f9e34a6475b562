"""Making lots: of rows, of an older release's archive, and of sightings that have changed."""

from collections.abc import Iterable, Iterator
from datetime import tzinfo
from itertools import islice

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from shengci.miner.products.sightings import Column, Flag, Sightings
from shengci.miner.products.traces import TraceGatherer
from shengci.miner.rows import Row
from shengci.miner.trends import chunks
from shengci.product_reading import read_products
from shengci.services.archive.chunk_store import ArchiveState, ChunkStore
from shengci.services.register.lot_store import LotInfo, StoredLot
from shengci.services.settings import Channel

ROWS_AT_ONCE = 20_000


def lots_of_rows(rows: Iterable[Row], first: int, last: int, channel: Channel, zone: tzinfo) -> list[StoredLot]:
    """Those of some panes."""
    remaining = iter(rows)
    batches = iter(lambda: list(islice(remaining, ROWS_AT_ONCE)), [])
    return stored_lots((read_products(some, channel.models, zone) for some in batches), first, last, channel)


def stored_lots(found: Iterable[Sightings], first: int, last: int, channel: Channel) -> list[StoredLot]:
    """There is always one, which says that the panes have been read."""
    lots, gatherer = list[StoredLot](), TraceGatherer()
    for lot in found:
        if not channel.history:
            # The traces of a large hop are gathered and capped, since they could outgrow its text.
            lot = lot.without_texts(np.ones(len(lot), np.bool_))
            gatherer.add(lot.traces)
            lot.traces = b""
        lots.append(stored_lot(lot, first, last, len(lots)))
    traces = gatherer.packed()
    return [*lots, stored_lot(Sightings(traces=traces), first, last, len(lots))] if traces or not lots else lots


def sightings_of_archive(archive: ChunkStore, state: ArchiveState, zone: tzinfo) -> Iterator[Sightings]:
    """An older release kept no sightings, and its rows had no fields that the archive lacks."""
    lines = (
        line
        for some in archive.read(archive.index(through=state.serial))
        for stored in some
        for line in _rows_and_authors(chunks.Chunk.unpack(stored.packed))
    )
    while some := list(islice(lines, ROWS_AT_ONCE)):
        sightings = read_products([row for row, _ in some], archive.channel.models, zone)
        columns = sightings.columns.copy()
        columns[Column.AUTHOR] = np.array([author for _, author in some])[row_numbers(sightings)]
        yield replace(sightings, numbers=columns.tobytes())


def stored_lot(sightings: Sightings, first: int, last: int, part: int) -> StoredLot:
    packed, texts = sightings.pack(), sum(map(bool, sightings.texts))
    return StoredLot(LotInfo(first, last, part, len(sightings), texts, len(packed), checksum(sightings)), packed)


def in_place_of(info: LotInfo, sightings: Sightings) -> StoredLot:
    return stored_lot(sightings, info.first, info.last, info.part)


def checksum(sightings: Sightings) -> int:
    return int(((sightings.columns[Column.LINE] + sightings.columns[Column.TIME]) & 0xFFFFFFFF).sum())


def row_numbers(sightings: Sightings) -> NDArray[np.int64]:
    """For each sighting, which of the lot's rows it is of."""
    # Compacting may have parted a further sighting from the first of its row.
    lines = sightings.columns[Column.LINE]
    return np.asarray(np.cumsum(~sightings.has(Flag.FURTHER) | (np.diff(lines, prepend=~lines[:1]) != 0)) - 1)


def _rows_and_authors(chunk: chunks.Chunk) -> Iterator[tuple[Row, int]]:
    wanted = [chunks.Column.FIRST, chunks.Column.AUTHOR, chunks.Column.COUNT, chunks.Column.DATING]
    for text, time, author, count, dating in zip(chunk.texts, *chunk.columns[wanted].tolist(), strict=True):
        ts = time if dating == chunks.Dating.OWN else None
        yield Row(ts, text, count=count, arrived=time, from_file=dating == chunks.Dating.NONE), author
