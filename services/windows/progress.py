"""Where a channel's stream stands, read from Redis in one step."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, cast, get_args

from shengci.services.windows.keys import DIRECT, DIRECT_PANES, KAFKA_PANES, PaneSet, StreamKeys

ABANDONED_SECONDS = 600

_SCRIPT = Path(__file__).with_name("progress.lua")


class OpenPane(NamedTuple):
    end: float
    size: int
    opened: float
    pane_set: PaneSet = KAFKA_PANES


class Source(NamedTuple):
    name: str
    position: int
    end: float
    checked: float
    """When `end` was asked for."""
    watermark: float = -math.inf
    heard: float = -math.inf
    """When its watermark last moved, by a record that was not late."""
    gained: float = -math.inf
    """When its watermark last gained on the clock, as it does while history is sent."""
    sent: float = -math.inf
    """When it last brought a record."""

    @property
    def lag(self) -> float:
        return max(self.end - self.position, 0)

    @property
    def label(self) -> str:
        """As people know it: a topic and a partition."""
        return self.name.removeprefix("kafka:").partition("@")[0]

    @property
    def pane_set(self) -> PaneSet:
        return DIRECT_PANES if self.name == DIRECT else KAFKA_PANES

    @property
    def topic(self) -> str | None:
        return self.label.partition(":")[0] if self.name.startswith("kafka:") else None


@dataclass(frozen=True, kw_only=True)
class Progress:
    """Wall-clock times are Redis's, so that workers' clocks need not agree."""

    now: float
    panes: list[OpenPane]
    sources: list[Source]
    closed: dict[PaneSet, float] = field(default_factory=dict)
    """How far each set is sealed. A live record whose pane ends by then is late."""
    files_heard: float = -math.inf
    pending_jobs: int = 0
    parked_jobs: int = 0
    backlog: int = 0
    dead_letters: int = 0

    @classmethod
    def read(cls, keys: StreamKeys) -> "Progress":
        clock, fields, panes, rows, parked, dead = keys.script(_SCRIPT)(DIRECT, *get_args(PaneSet))
        now, state = _seconds(*map(int, clock)), _numbers(fields)
        sources = [_source(now, *row) for row in sorted(rows, key=lambda row: row[0])]
        return cls(
            now=now,
            panes=sorted(pane for pane_set in panes for pane in _open_panes(*pane_set)),
            sources=[source for source in sources if now - source.checked < ABANDONED_SECONDS],
            closed={name: state[key] for name in get_args(PaneSet) if (key := f"{name}closed".encode()) in state},
            files_heard=state.get(b"files:heard", -math.inf),
            pending_jobs=int(state.get(b"queued", 0) - state.get(b"applied", 0)),
            parked_jobs=parked,
            backlog=int(state.get(b"backlog", 0)),
            dead_letters=dead,
        )

    def only(self, pane_set: PaneSet) -> "Progress":
        return replace(
            self,
            panes=[pane for pane in self.panes if pane.pane_set == pane_set],
            sources=[source for source in self.sources if source.pane_set == pane_set],
            closed={name: time for name, time in self.closed.items() if name == pane_set},
        )

    @cached_property
    def newest(self) -> float:
        """How far it has come in event time."""
        return max([-math.inf, *self.closed.values(), *(source.watermark for source in self.sources)])


def _numbers(hash_reply: list[bytes]) -> dict[bytes, float]:
    return dict(zip(hash_reply[::2], map(float, hash_reply[1::2]), strict=True))


def _open_panes(pane_set: bytes, sizes: list[bytes], opened: list[bytes]) -> list[OpenPane]:
    times, name = _numbers(opened), cast(PaneSet, pane_set.decode())
    return [OpenPane(float(end), int(size), times[end], name) for end, size in _numbers(sizes).items()]


def _source(now: float, name: bytes, *fields: bytes | None) -> Source:
    watermark, position, end_and_checked, heard, delay = fields
    end, checked = map(float, end_and_checked.split()) if end_and_checked else (0, now)
    _, gained, sent = map(float, delay.split()) if delay else [float(heard or -math.inf)] * 3
    times = float(watermark or -math.inf), float(heard or -math.inf), gained, sent
    return Source(name.decode(), int(position or 0), end, checked, *times)


def redis_time(keys: StreamKeys) -> float:
    return _seconds(*keys.redis.time())


def _seconds(whole: int, microseconds: int) -> float:
    return whole + microseconds / 1e6


def note_ends(keys: StreamKeys, ends: dict[str, float], *, checked: float) -> None:
    """Tell whoever closes windows how far each source reaches. `checked` is a time from before they were asked."""
    keys.redis.hset(keys["ends"], mapping={source: f"{end} {checked}" for source, end in ends.items()})
