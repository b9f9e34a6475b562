"""The one way into a channel. Records are masked, and go to their panes in the step that moves their source on."""

import hashlib
import math
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from shengci.core.errors import ShengciError
from shengci.miner.rows import Row
from shengci.services.ingest.dead_letters import DeadLetter
from shengci.services.ingest.item_store import follow_items
from shengci.services.ingest.masking import Pseudonyms, masked_letters
from shengci.services.monitoring.metrics import start_at_zero
from shengci.services.records.decoder import Record
from shengci.services.records.rows import masked_rows
from shengci.services.runtime import Runtime
from shengci.services.settings import Channel
from shengci.services.windows.keys import (
    DIRECT,
    DIRECT_PANES,
    FILE_PANES,
    KAFKA_PANES,
    LIVE_PANE_SETS,
    PaneSet,
    StreamKeys,
)
from shengci.services.windows.panes import LIVE_SECONDS, pack, pane_end

BATCH_ID_SECONDS = 3600

_OUTCOMES = ("stored", "late", "dead_letter", "tombstone", "passed_over")
_CLOCK_SKEW_SECONDS = 5.0
_LEAST_GAIN_SECONDS = 1.0
_PAUSE_PATIENCE_SECONDS, _RETRY_SECONDS = 15.0, 0.1


class BacklogFullError(ShengciError):
    """Nothing was stored. The same batch can be sent again once mining has caught up."""


class PositionRange(NamedTuple):
    """The positions of a source that a batch covers. `start` is None for a source that has no position yet."""

    source: str
    start: int | None
    stop: int

    @property
    def guard(self) -> dict[str, Any]:
        return {"source": self.source, "start": "" if self.start is None else str(self.start), "stop": str(self.stop)}


class RowMarks(NamedTuple):
    """What is remembered of a batch of a file's rows, for append.lua."""

    header: Mapping[str, object] | None = None
    fingerprints: bytes = b""
    bits: bytes = b""
    read_at: float | None = None
    """When the file was opened, which puts all of its undated rows in one pane."""
    returning: int = 0
    """How many records, at the batch's end, were stored before and may have left the archive since."""


_NO_MARKS = RowMarks()


class _Sorted(NamedTuple):
    panes: dict[float, list[Row]]
    newest: float
    """Of the times that are not in the future."""
    late: int
    future: int


def _last_change(records: Sequence[Record]) -> float:
    """Changes that add nothing still show how far their feed has come."""
    latest, times = time.time() + _CLOCK_SKEW_SECONDS, (record.change.at for record in records if record.change)
    return max((at for at in times if at and at <= latest), default=-math.inf)


class Inbox:
    def __init__(self, runtime: Runtime, channel: Channel) -> None:
        self.store, self.metrics, self.zone = runtime.store, runtime.metrics, runtime.settings.zone
        self.channel = channel
        self.keys = StreamKeys(runtime.store, channel.name)
        self.redis = self.keys.redis
        self._append = self.keys.script(Path(__file__).with_name("append.lua"))
        start_at_zero(self.metrics.messages, channel.name, _OUTCOMES)
        for metric in (self.metrics.future_timestamps, self.metrics.paused):
            metric.labels(channel.name)

    def post(self, records: Sequence[Record], batch_id: str, *, dead: Sequence[DeadLetter] = ()) -> bool:
        """Store a batch that cannot be read again. False if this id was stored within BATCH_ID_SECONDS."""
        digest = hashlib.sha256(batch_id.encode(errors="replace")).hexdigest()[:32]
        guard = {"source": DIRECT, "id": digest, "id_seconds": BATCH_ID_SECONDS}
        return self._store(guard, DIRECT_PANES, records, dead, replicated=True)

    def advance(
        self,
        positions: PositionRange,
        records: Sequence[Record] = (),
        *,
        dead: Sequence[DeadLetter] = (),
        totals: Mapping[str, int] = {},
    ) -> bool:
        """Store a batch from a source. False, with nothing stored, unless the source stands at the range's start."""
        return self._store(positions.guard, KAFKA_PANES, records, dead, totals=totals)

    def advance_files(
        self,
        positions: PositionRange,
        records: Sequence[Record],
        dead: Sequence[DeadLetter],
        marks: RowMarks,
        totals: Mapping[str, int] = {},
    ) -> bool:
        """As `advance`, for a file's rows."""
        return self._store(positions.guard, FILE_PANES, records, dead, marks=marks, totals=totals)

    def confirm_files(self, positions: PositionRange) -> bool:
        """Whether files stand where they should, once a failover would keep them there."""
        return self._store(positions.guard, FILE_PANES, (), (), replicated=True)

    def positions(self) -> dict[str, int]:
        stored = self.redis.hgetall(self.keys["positions"])
        return {source.decode(): int(position) for source, position in stored.items()}

    def has_room(self) -> bool:
        backlog = int(self.redis.hget(self.keys["state"], "backlog") or 0)
        room = backlog < self.channel.backlog_cap and not self.redis.is_nearly_full()
        self.metrics.paused.labels(self.channel.name).set(not room)
        return room

    def _store(
        self,
        guard: dict[str, Any],
        pane_set: PaneSet,
        records: Sequence[Record],
        dead: Sequence[DeadLetter],
        *,
        totals: Mapping[str, int] = {},
        marks: RowMarks = _NO_MARKS,
        replicated: bool = False,
    ) -> bool:
        self.store.register(self.channel.name)
        # Read for each batch, never remembered: Redis may have come back a little behind.
        is_live = pane_set in LIVE_PANE_SETS
        closed = float((is_live and self.redis.hget(self.keys["state"], f"{pane_set}closed")) or -math.inf)
        outcome = b"full" if records and self.redis.is_nearly_full() else b"late"
        deadline = time.monotonic() + _PAUSE_PATIENCE_SECONDS
        kept: Sequence[Record] = ()
        rows, pseudonyms = list[Row](), None
        while outcome in (b"late", b"overtaken") or (outcome == b"paused" and time.monotonic() < deadline):
            # A restore, for which ingest is paused, may bring another key.
            if pseudonyms is None or outcome == b"paused":
                pseudonyms = Pseudonyms(self.keys)
                letters = masked_letters(dead, pseudonyms, self.channel.author_field) if dead else []
            # Masking is the slowest step, and a retry mostly keeps the same records.
            kept_before, (kept, items) = kept, follow_items(self.keys, records)
            rows = rows if kept == kept_before else masked_rows(kept)
            batch = self._sort(kept, rows, pseudonyms, closed, marks)
            counts = Counter(stored=len(kept) - batch.late - marks.returning, late=batch.late, dead_letter=len(dead))
            counts.update(totals, passed_over=len(records) - len(kept))
            header = guard | {
                "pane_set": pane_set,
                "is_live": is_live,
                "panes": [f"{end:.3f}" for end in batch.panes],
                "totals": {name: count for name, count in counts.items() if count},
                "backlog_cap": self.channel.backlog_cap,
                "max_dead_letters": self.channel.max_dead_letters,
            }
            if marks.header:
                header["file"] = marks.header
            if items:
                header["max_items"] = self.channel.max_items
            if (newest := max(batch.newest, _last_change(records) if items else -math.inf)) > -math.inf:
                least_gain = max(self.channel.idle, _LEAST_GAIN_SECONDS)
                header |= {"newest": repr(newest), "on_time": batch.late < len(records), "least_gain": least_gain}
            chunks = *map(pack, batch.panes.values()), *map(pack, letters)
            outcome, *detail = self._append(
                msgspec.json.encode(header), marks.fingerprints, marks.bits, items, *chunks, replicated=replicated
            )
            closed = float(detail[0]) if detail else closed
            if outcome == b"paused":
                time.sleep(_RETRY_SECONDS)
        if outcome == b"paused":
            raise BacklogFullError(
                f"Channel {self.channel.name} is paused for a backup or a restore: send this again.",
                code="channel_paused",
            )
        self.metrics.paused.labels(self.channel.name).set(outcome == b"full")
        if outcome == b"full":
            raise BacklogFullError(
                f"Channel {self.channel.name} is full until mining catches up: send this again.", code="backlog_full"
            )
        if outcome == b"stored":
            for name in _OUTCOMES:
                self.metrics.messages.labels(self.channel.name, name).inc(max(counts[name], 0))
            self.metrics.future_timestamps.labels(self.channel.name).inc(batch.future)
        return outcome == b"stored"

    def _sort(
        self, records: Sequence[Record], masked: list[Row], pseudonyms: Pseudonyms, closed: float, marks: RowMarks
    ) -> _Sorted:
        now = time.time()
        latest, arrived, from_file = now + _CLOCK_SKEW_SECONDS, marks.read_at or now, marks.header is not None
        panes: defaultdict[float, list[Row]] = defaultdict(list)
        newest, late, future = -math.inf, 0, 0
        # Neighbours mostly share a pane, so the last one's bounds are tried first.
        start, end, is_late = math.inf, -math.inf, False
        rows: list[Row] = []
        first_returning = len(records) - marks.returning
        for number, (record, row) in enumerate(zip(records, masked, strict=True)):
            ts, row.author = row.ts, pseudonyms[record.author]
            if ts is None or ts > latest:
                future += record.ts is not None
                newest = max(newest, arrived) if record.ts is None else newest
                ts, row.ts, row.arrived, row.from_file = arrived, None, arrived, from_file
            else:
                # A row keeps the date of its listing, but its feed has come as far as the change.
                if record.change and ts < (record.change.at or 0) <= latest:
                    ts = record.change.at or ts
                if ts > newest:
                    newest = ts
            if number >= first_returning:
                row.is_returning = True
            if not start <= ts < end:
                hop = self.channel.hop if now - ts < LIVE_SECONDS else self.channel.history_hop
                start, end = ts, pane_end(ts, hop, self.zone)
                if pane_end(end - hop, hop, self.zone) == end:
                    start = min(start, end - hop)
                is_late = end <= closed
                rows = panes[pane_end(closed, self.channel.hop, self.zone) if is_late else end]
            rows.append(row)
            late += is_late
        return _Sorted(panes, newest, late, future)
