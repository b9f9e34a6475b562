"""The names that a channel remembers, in Redis."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from shengci.lexicon.names import MAX_NAMES, Reading, Verdicts
from shengci.services.lexicon_store.writing import TERMS_AT_ONCE, pack

_unpack = msgspec.msgpack.Decoder(Reading | None).decode


class NamePage(msgspec.Struct):
    """The verdicts that follow some revision, the oldest first."""

    revision: int
    verdicts: dict[str, Reading | None]


class NameStore:
    def __init__(self, redis: Any, prefix: str) -> None:
        self._redis, self._prefix = redis, prefix
        self._script = redis.script(Path(__file__).with_name("names.lua"), prefix)

    def remember(self, verdicts: Verdicts, uses: Mapping[str, bytes] | None = None) -> None:
        """With the packed past uses that each verdict rests on. Doing so twice changes nothing."""
        rows = [(name.encode(), pack(reading), (uses or {}).get(name, b"")) for name, reading in verdicts.items()]
        for start in range(0, len(rows), TERMS_AT_ONCE):
            self._script(MAX_NAMES, *chain.from_iterable(rows[start : start + TERMS_AT_ONCE]))

    def uses(self, names: Sequence[str]) -> dict[str, bytes]:
        """Of those that are remembered."""
        return self._fields("names:uses", names)

    def names_among(self, strings: Sequence[str]) -> list[str]:
        return [string for string, packed in self._fields("names", strings).items() if _unpack(packed)]

    def remove(self, names: Iterable[str]) -> None:
        """Without a trace. Readers that are running keep them."""
        for name in names:
            self._redis.hdel(f"{self._prefix}names", name)
            self._redis.hdel(f"{self._prefix}names:uses", name)
            self._redis.zrem(f"{self._prefix}names:order", name)

    def after(self, revision: int) -> NamePage:
        rows = self._redis.zrangebyscore(f"{self._prefix}names:order", f"({revision}", "+inf", withscores=True)
        if not rows:
            return NamePage(revision, {})
        names = [name for name, _ in rows]
        readings = self._redis.hmget(f"{self._prefix}names", names)
        verdicts = {name.decode(): packed and _unpack(packed) for name, packed in zip(names, readings, strict=True)}
        return NamePage(int(rows[-1][1]), verdicts)

    def _fields(self, key: str, names: Sequence[str]) -> dict[str, bytes]:
        pipeline = self._redis.pipeline()
        for start in range(0, len(names), TERMS_AT_ONCE):
            pipeline.hmget(self._prefix + key, names[start : start + TERMS_AT_ONCE])
        found = chain.from_iterable(pipeline.execute())
        return {name: packed for name, packed in zip(names, found, strict=True) if packed}
