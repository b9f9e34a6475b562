"""Panes: the records of one hop, packed."""

import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from operator import attrgetter
from typing import NamedTuple, get_args
from zoneinfo import ZoneInfo

import msgspec

from shengci.miner.rows import Row, current_rows
from shengci.miner.settings import Corpus
from shengci.services.windows.keys import PaneSet, StreamKeys

pack = msgspec.msgpack.Encoder().encode
unpack = msgspec.msgpack.Decoder(list[Row]).decode

LIVE_SECONDS = 3600
"""Older text is history."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_PANES_AT_ONCE, _BATCHES_AT_ONCE = 200, 64


class Pane(NamedTuple):
    """A sealed pane. Numbers rise in the order of sealing."""

    number: int
    end: float
    size: int

    @classmethod
    def of(cls, entry: bytes) -> "Pane":
        number, end, size = entry.split()
        return cls(int(number), float(end), int(size))


PaneRows = dict[Pane, list[list[Row]]]
"""The rows of some panes, in the batches in which they were stored."""


def pane_end(time: float, hop: float, zone: ZoneInfo) -> float:
    """The first boundary after `time`. Boundaries are whole hops on the zone's clock, to the millisecond."""
    offset = _utc_offset(time, zone)
    step = round(hop * 1000)
    on_clock = (math.floor((time + offset) * 1000) // step + 1) * step
    end = (on_clock - round(offset * 1000)) / 1000
    # The clock may be put forward or back in between, and midnight should still be the boundary.
    moved = (on_clock - round(_utc_offset(end, zone) * 1000)) / 1000
    if hop > 3600 and moved > time:
        return moved
    return end if end > time else round(end + step / 1000, 3)


def _utc_offset(time: float, zone: ZoneInfo) -> float:
    return ((_EPOCH + timedelta(seconds=time)).astimezone(zone).utcoffset() or timedelta()).total_seconds()


def sealed_panes(keys: StreamKeys, through: float = math.inf) -> list[Pane]:
    return list(map(Pane.of, keys.redis.zrangebyscore(keys["sealed"], 0, through)))


def read_rows(keys: StreamKeys, panes: Iterable[Pane]) -> Iterator[list[Row]]:
    return (unpack(batch) for _, _, batch in read_batches(keys, [f"pane:{pane.number}" for pane in panes]))


def pane_names(keys: StreamKeys) -> list[str]:
    """Of every pane, sealed or open. Only a pause keeps them from changing."""
    names = [f"pane:{pane.number}" for pane in sealed_panes(keys)]
    for pane_set in get_args(PaneSet):
        names += (f"{pane_set}open:{end.decode()}" for end in keys.redis.zrange(keys[f"{pane_set}open"], 0, -1))
    return names


def read_batches(keys: StreamKeys, names: Sequence[str]) -> Iterator[tuple[str, int, bytes]]:
    """Each packed batch, with its pane's name and its place in the pane.

    They come a few to a request, so that a huge pane blocks neither Redis nor our memory.
    """
    for first in range(0, len(names), _PANES_AT_ONCE):
        pipeline, some = keys.redis.pipeline(), names[first : first + _PANES_AT_ONCE]
        for name in some:
            pipeline.lrange(keys[name], 0, _BATCHES_AT_ONCE - 1)
        for name, batches in zip(some, pipeline.execute(), strict=True):
            read = 0
            while batches:
                yield from ((name, place, batch) for place, batch in enumerate(batches, read))
                read += len(batches)
                more = len(batches) == _BATCHES_AT_ONCE
                batches = more and keys.redis.lrange(keys[name], read, read + _BATCHES_AT_ONCE - 1)


def read_panes(keys: StreamKeys, panes: Iterable[Pane]) -> PaneRows:
    batches: dict[str, list[list[Row]]] = {}
    found = {pane: batches.setdefault(f"pane:{pane.number}", []) for pane in panes}
    for name, _, batch in read_batches(keys, list(batches)):
        batches[name].append(unpack(batch))
    return found


def rows_to_mine(read: PaneRows, panes: Iterable[Pane]) -> list[Row]:
    return [row for pane in panes for batch in read[pane] for row in batch if not row.is_returning]


def window_corpus(read: PaneRows, context: list[Pane], fresh: list[Pane]) -> Corpus:
    """A window's texts, each item as it last stood. Mining does not depend on their order."""

    def rows_of(panes: list[Pane]) -> list[Row]:
        rows = rows_to_mine(read, panes)
        # Of an item's rows with one version the last counts, and that must not be up to the order of arrival.
        listings = sorted(filter(attrgetter("item"), rows), key=attrgetter("time", "text"))
        return [row for row in rows if not row.item] + listings if listings else rows

    earlier = rows_of(context)
    rows = current_rows(every := earlier + rows_of(fresh))
    if len(rows) < len(every):
        kept = set(map(id, rows))
        earlier = [row for row in earlier if id(row) in kept]
    return corpus_of(rows, fresh_from=len(earlier))


def corpus_of(rows: list[Row], fresh_from: int = 0) -> Corpus:
    authors = [row.author or None for row in rows]
    return Corpus(
        [row.text for row in rows],
        authors=authors if any(authors) else None,
        counts=[row.count for row in rows],
        times=[row.ts or row.time for row in rows],
        fresh_from=fresh_from,
    )
