"""Keeping the tallies of active terms up to date.

A tally notes how far into the archive it has counted, so any worker may repeat any step.
"""

from collections.abc import Collection, Container
from functools import partial

from msgspec.structs import replace

from shengci.lexicon.snapshot import Snapshot
from shengci.miner.trends.tally import Tally
from shengci.services.archive.loading import current_archive
from shengci.services.lexicon_store.follower import LogFollower
from shengci.services.lexicon_store.indexes import UNTALLIED
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.tallies import tallies_of
from shengci.services.lexicon_store.writing import TERMS_AT_ONCE, Turn


class Tallier:
    """Keeps the active terms' tallies up with the archive."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon, self._active = lexicon, LogFollower(lexicon, Snapshot)

    def tallied_serial(self) -> int:
        """Every active term has been counted in the chunks up to this one."""
        return int(self.lexicon.redis.hget(self.lexicon.key("meta"), "tallied_serial") or 0)

    def catch_up(self, serial: int, already_counted: Collection[str] = ()) -> None:
        """Count the terms that people have made active, and the active terms that the chunks up to `serial` hold."""
        after = self.tallied_serial()
        while serial and self.lexicon.redis.exists(self.lexicon.key(UNTALLIED)):
            self.lexicon.write(self._tally_newly_active, replicated=False)
        if after == serial:
            return
        snapshot = self._active.current()
        with current_archive(self.lexicon.store, self.lexicon.channel) as (archive, _):
            keys = sorted(archive.terms_after(after, snapshot).difference(already_counted))
        earlier: dict[str, Tally] = {}
        for start in range(0, len(keys) or 1, TERMS_AT_ONCE):
            finishes = serial if start + TERMS_AT_ONCE >= len(keys) else None
            fill = partial(self._tally_active, keys[start : start + TERMS_AT_ONCE], earlier, finishes)
            if (written := self.lexicon.write(fill, replicated=False)) is None:
                return
            earlier = written or earlier

    def _tally_newly_active(self, turn: Turn) -> None:
        keys = [key.decode() for key in self.lexicon.redis.srandmember(self.lexicon.key(UNTALLIED), TERMS_AT_ONCE)]
        if keys:
            self._put_tallies(turn, keys, active=())
            turn.commands["SREM", UNTALLIED] = keys

    def _tally_active(
        self, keys: list[str], earlier: dict[str, Tally], finishes: int | None, turn: Turn
    ) -> dict[str, Tally] | None:
        """Gives one tally that it wrote, for the next turn's `earlier`. None if a failover has undone that one."""
        for key, stored in self.lexicon.get(list(earlier)).items():
            if not stored.tally or stored.tally.through < earlier[key].through:
                return None
        if finishes:
            turn.commands["HSET", "meta"] = ["tallied_serial", finishes]
        return self._put_tallies(turn, keys, active=set(keys))

    def _put_tallies(self, turn: Turn, keys: list[str], *, active: Container[str]) -> dict[str, Tally]:
        terms, last = self.lexicon.get(keys), {}
        for key, tally in tallies_of(self.lexicon, terms, active).items():
            if tally and tally != terms[key].tally:
                turn.put(key, terms[key], replace(terms[key], tally=tally))
                last = {key: tally}
        return last
