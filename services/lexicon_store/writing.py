"""The one way to change a lexicon: take the turn, read, and commit terms, indexes and log in one step.

Writers take turns, so neither the miner nor people can starve. A turn's lease only says when another writer may
step in; safety comes from the commit, which is refused once one has.
"""

import secrets
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from shengci.services.lexicon_store import indexes
from shengci.services.lexicon_store.stored import Change, StoredTerm
from shengci.services.store.client import RedisOutageError

TERMS_AT_ONCE = 2000

_LEASE_MS = 3000
_PATIENCE_MS = 250
_RETRY_SECONDS = 0.003
# Lua's stack holds 8,000 values. An even number, so that no pair is split.
_ARGUMENTS_AT_ONCE = 4000

Returned = TypeVar("Returned")

pack = msgspec.msgpack.Encoder().encode
rank_text = lru_cache(maxsize=1 << 14)(str)
"""Printing a float is slow. Scores have four decimals, and all the records of one action have the same time."""


class Turn:
    """The writes of one atomic step. Keys are named without the lexicon's prefix."""

    def __init__(self, revision: bytes, token: str = "") -> None:
        self.revision = revision
        """Names the last commit: what was read at this revision still holds."""
        self.next_revision = token.encode()
        """The revision that the lexicon will have once this turn is committed."""
        self.commands: defaultdict[tuple[str, str], list[Any]] = defaultdict(list)
        self.changes: list[Change] = []
        self.types: Counter[str] = Counter()
        self.totals: Counter[str] = Counter()
        """To add to the channel's totals."""
        self.consumed: str | None = None
        """A full key to delete."""

    def put(self, key: str, old: StoredTerm | None, new: StoredTerm | None) -> None:
        """Replace or delete a term, once a turn. The caller logs a change if readers need one."""
        commands = self.commands
        if new:
            commands["HSET", "terms"] += key, pack(new)
        else:
            commands["HDEL", "terms"].append(key)
        before, after = indexes.ranks(old), indexes.ranks(new)
        for name, rank in after.items():
            if before.pop(name, None) != rank:
                commands["ZADD", name] += rank_text(rank), key
        for name in before:
            commands["ZREM", name].append(key)
        if not (old and new and old.state == new.state):
            rotations = indexes.rotations(key)
            if old:
                commands["ZREM", indexes.endings(old.state)] += rotations
            if new:
                commands["ZADD", indexes.endings(new.state)] += [part for each in rotations for part in ("0", each)]
        for stored, step in ((old, -1), (new, 1)):
            if stored and (kind := stored.type):
                self.types[kind] += step

    def log(self, key: str, change: Change) -> None:
        """Tell readers of a term's new standing."""
        self.changes.append(change)
        if change.by and change.entry.state == "active" and change.action != "retyped":
            self.commands["SADD", indexes.UNTALLIED].append(key)
        if change.entry.state == "candidate":
            self.commands["HDEL", "entries"].append(key)
        else:
            self.commands["HSET", "entries"] += key, pack(change.entry)


class Writer:
    def __init__(
        self, redis: Any, prefix: str, *, totals_key: str, max_changes: int, before_writing: Callable[[], None]
    ) -> None:
        self._prefix, self._totals_key, self._max_changes = prefix, totals_key, max_changes
        self._before_writing = before_writing
        self._take_turn = redis.script(Path(__file__).with_name("take_turn.lua"), prefix)
        self._commit = redis.script(Path(__file__).with_name("commit.lua"), prefix)

    def write(self, fill: Callable[[Turn], Returned], *, replicated: bool = True) -> Returned:
        """Call `fill` with the lexicon standing still, and commit what it wrote. It may be called again.

        Only a write that would be made again after a failover need not be `replicated`.
        """
        while True:
            token = secrets.token_hex(8)
            while (revision := self._take_turn(token, _LEASE_MS, _PATIENCE_MS)) is None:
                time.sleep(_RETRY_SECONDS)
            turn = Turn(revision, token)
            try:
                self._before_writing()
                result = fill(turn)
            except Exception:
                with suppress(RedisOutageError):
                    self._end(token, Turn(revision), replicated=False)
                raise
            if self._end(token, turn, replicated=replicated):
                return result

    def _end(self, token: str, turn: Turn, *, replicated: bool) -> bool:
        for (command, _), arguments in turn.commands.items():
            if command == "ZADD":
                # Members that come in order find their way through a large set in the processor's cache.
                pairs = sorted(zip(arguments[::2], arguments[1::2], strict=True), key=itemgetter(1))
                arguments[:] = chain.from_iterable(pairs)
        commands = [
            (command, self._prefix + name, arguments[start : start + _ARGUMENTS_AT_ONCE])
            for (command, name), arguments in turn.commands.items()
            for start in range(0, len(arguments) or 1, _ARGUMENTS_AT_ONCE)
        ]
        commands += [("HINCRBY", self._prefix + "types", [kind, step]) for kind, step in turn.types.items() if step]
        commands += [("HINCRBY", self._totals_key, [name, step]) for name, step in turn.totals.items() if step]
        if turn.consumed:
            commands.append(("UNLINK", turn.consumed, []))
        steps = [(command, _packed_for_lua(arguments)) for command, _, arguments in commands]
        values = token, self._max_changes, _packed_for_lua(map(pack, turn.changes)), *chain.from_iterable(steps)
        return bool(self._commit(*values, keys=[key for _, key, _ in commands], replicated=replicated))


def _packed_for_lua(values: Iterable[object]) -> bytes:
    """One array of strings, since redis-py is slow over each argument.

    Lua's MessagePack has no type for bytes, so they get the header of a string: 0xDB, then a four-byte length.
    """
    raw = msgspec.Raw
    return pack([raw(b"\xdb" + len(each).to_bytes(4) + each) if type(each) is bytes else str(each) for each in values])
