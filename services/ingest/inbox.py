"""The one way into a channel: records go to their panes in the same step that moves their source's position."""

import hashlib
import math
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from shengci.core.errors import ShengciError
from shengci.services.ingest.dead_letters import DeadLetter
from shengci.services.monitoring.metrics import start_at_zero
from shengci.services.records.decoder import Record
from shengci.services.runtime import Runtime
from shengci.services.settings import Channel
from shengci.services.windows.keys import DIRECT, StreamKeys
from shengci.services.windows.panes import Row, pack, pane_end

BATCH_ID_SECONDS = 3600

_CLOCK_SKEW_SECONDS = 5.0


class BacklogFullError(ShengciError):
    """Nothing was stored. The same batch can be sent again once mining has caught up."""


class Span(NamedTuple):
    """The stretch of a source that a batch covers. `start` is None for a source that has no position yet."""

    source: str
    start: int | None
    stop: int
    in_time_order: bool = True


class _Sorted(NamedTuple):
    panes: dict[float, list[Row]]
    watermark: float | None
    late: int
    future: int


class Inbox:
    def __init__(self, runtime: Runtime, channel: Channel) -> None:
        self.store, self.metrics, self.zone = runtime.store, runtime.metrics, runtime.settings.zone
        self.channel = channel
        self.keys = StreamKeys(runtime.store, channel.name)
        self._append = self.keys.script(Path(__file__).with_name("append.lua"))
        start_at_zero(self.metrics.messages, channel.name, ["stored", "late", "dead_letter", "tombstone"])
        for metric in (self.metrics.future_timestamps, self.metrics.paused):
            metric.labels(channel.name)

    def post(self, records: Sequence[Record], batch_id: str, *, dead: Sequence[DeadLetter] = ()) -> bool:
        """Store a batch that has no position. False if this id was stored within BATCH_ID_SECONDS."""
        digest = hashlib.sha256(batch_id.encode(errors="replace")).hexdigest()[:32]
        return self._store({"source": DIRECT, "id": digest, "id_seconds": BATCH_ID_SECONDS}, records, dead, {}, True)

    def advance(
        self,
        span: Span,
        records: Sequence[Record] = (),
        *,
        dead: Sequence[DeadLetter] = (),
        totals: Mapping[str, int] = {},
    ) -> bool:
        """Store a batch from a source. False, with nothing stored, unless the source stands at the span's start."""
        guard = {"source": span.source, "start": "" if span.start is None else str(span.start), "stop": str(span.stop)}
        return self._store(guard, records, dead, totals, span.in_time_order)

    def positions(self) -> dict[str, int]:
        stored = self.store.redis.hgetall(self.keys["positions"])
        return {source.decode(): int(position) for source, position in stored.items()}

    def has_room(self) -> bool:
        backlog = int(self.store.redis.hget(self.keys["state"], "backlog") or 0)
        room = backlog < self.channel.backlog_cap and not self.store.is_nearly_full()
        self.metrics.paused.labels(self.channel.name).set(not room)
        return room

    def _store(
        self,
        guard: dict[str, Any],
        records: Sequence[Record],
        dead: Sequence[DeadLetter],
        totals: Mapping[str, int],
        in_time_order: bool,
    ) -> bool:
        self.store.register(self.channel.name)
        # Read for each batch, never remembered: Redis may have come back a little behind.
        closed = float(self.store.redis.hget(self.keys["state"], "closed") or -math.inf)
        outcome = b"full" if records and self.store.is_nearly_full() else b"late"
        while outcome == b"late":
            batch = self._sort(records, closed)
            counts = Counter(
                {**totals, "stored": len(records) - batch.late, "late": batch.late, "dead_letter": len(dead)}
            )
            header = guard | {
                "panes": [f"{end:.3f}" for end in batch.panes],
                "totals": dict(+counts),
                "backlog_cap": self.channel.backlog_cap,
                "max_dead_letters": self.channel.max_dead_letters,
            }
            if in_time_order and batch.watermark is not None:
                header["watermark"] = repr(batch.watermark)
            outcome, *detail = self._append(
                msgspec.json.encode(header), *map(pack, batch.panes.values()), *map(pack, dead)
            )
            closed = float(detail[0]) if detail else closed
        self.metrics.paused.labels(self.channel.name).set(outcome == b"full")
        if outcome == b"full":
            raise BacklogFullError(f"Channel {self.channel.name} is full until mining catches up: send this again.")
        if outcome == b"stored":
            for name in ("stored", "late", "dead_letter", "tombstone"):
                self.metrics.messages.labels(self.channel.name, name).inc(counts[name])
            self.metrics.future_timestamps.labels(self.channel.name).inc(batch.future)
        return outcome == b"stored"

    def _sort(self, records: Sequence[Record], closed: float) -> _Sorted:
        now = time.time()
        hop, latest = self.channel.hop, now + _CLOCK_SKEW_SECONDS
        panes: defaultdict[float, list[Row]] = defaultdict(list)
        watermark, late, future = -math.inf, 0, 0
        # Neighbours mostly share a pane, so the last one's bounds are tried first.
        start, end, is_late = math.inf, -math.inf, False
        rows: list[Row] = []
        for record in records:
            ts = now if record.ts is None else record.ts
            is_future = ts > latest
            if is_future:
                ts = now
                future += 1
            if not start <= ts < end:
                start, end = ts, pane_end(ts, hop, self.zone)
                if pane_end(end - hop, hop, self.zone) == end:
                    start = min(start, end - hop)
                is_late = end <= closed
                rows = panes[pane_end(closed, hop, self.zone) if is_late else end]
            rows.append((ts, record.text, record.author or "", record.count))
            if is_late:
                late += 1
            elif ts > watermark and not is_future:
                watermark = ts
        return _Sorted(panes, watermark if watermark > -math.inf else None, late, future)
