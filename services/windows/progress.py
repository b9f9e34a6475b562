"""Where a channel's stream stands, read from Redis in one step."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from shengci.services.windows.keys import DIRECT, StreamKeys

ABANDONED_SECONDS = 600


class OpenPane(NamedTuple):
    end: float
    size: int
    opened: float


class Source(NamedTuple):
    name: str
    position: int
    end: float
    checked: float
    """When `end` was asked for."""
    watermark: float = -math.inf
    heard: float = -math.inf
    """When it last brought a record that was neither late nor from the future."""

    @property
    def lag(self) -> float:
        return max(self.end - self.position, 0)


@dataclass(frozen=True, kw_only=True)
class Progress:
    """Wall-clock times are Redis's, so that workers' clocks need not agree."""

    now: float
    panes: list[OpenPane]
    sources: list[Source]
    closed: float | None = None
    pending_jobs: int = 0
    parked_jobs: int = 0
    backlog: int = 0
    dead_letters: int = 0

    @classmethod
    def read(cls, keys: StreamKeys) -> "Progress":
        with keys.store.redis.pipeline() as pipeline:
            pipeline.time()
            for name in ("state", "sizes", "opened", "ends", "heard", "positions"):
                pipeline.hgetall(keys[name])
            pipeline.zrange(keys["watermarks"], 0, -1, withscores=True)
            pipeline.hlen(keys["parked"])
            pipeline.xlen(keys["dead"])
            clock, state, sizes, opened, ends, heard, positions, marks, parked, dead = pipeline.execute()
        now = _seconds(*clock)
        marks = dict(marks)
        if DIRECT.encode() in heard:
            ends[DIRECT.encode()] = b"0 %f" % now
        sources = [
            Source(
                name.decode(),
                int(positions.get(name, 0)),
                end=float(end.split()[0]),
                checked=float(end.split()[1]),
                watermark=marks.get(name, -math.inf),
                heard=float(heard.get(name, -math.inf)),
            )
            for name, end in sorted(ends.items())
        ]
        return cls(
            now=now,
            panes=sorted(OpenPane(float(end), int(size), float(opened[end])) for end, size in sizes.items()),
            sources=[source for source in sources if now - source.checked < ABANDONED_SECONDS],
            closed=float(state[b"closed"]) if b"closed" in state else None,
            pending_jobs=int(state.get(b"queued", 0)) - int(state.get(b"applied", 0)),
            parked_jobs=parked,
            backlog=int(state.get(b"backlog", 0)),
            dead_letters=dead,
        )


def redis_time(keys: StreamKeys) -> float:
    return _seconds(*keys.store.redis.time())


def _seconds(whole: int, microseconds: int) -> float:
    return whole + microseconds / 1e6


def note_ends(keys: StreamKeys, ends: dict[str, float], *, checked: float) -> None:
    """Tell whoever closes windows how far each source reaches. `checked` is a time from before they were asked."""
    keys.store.redis.hset(keys["ends"], mapping={source: f"{end} {checked}" for source, end in ends.items()})
