"""Counting terms in the archive, which gives each its support and its first and last dates.

A tally notes how far into the archive it has counted, so any worker may repeat any step.
"""

from collections.abc import Collection, Container, Mapping
from functools import partial

from msgspec.structs import replace

from shengci.lexicon.snapshot import Snapshot
from shengci.miner.trends.tally import Tally, added, of_partial_past
from shengci.services.archive.chunk_store import ChunkStore
from shengci.services.archive.loading import current_archive
from shengci.services.lexicon_store.follower import LogFollower
from shengci.services.lexicon_store.indexes import UNTALLIED
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.stored import StoredTerm
from shengci.services.lexicon_store.writing import TERMS_AT_ONCE, Turn


def tallies_of(lexicon: Lexicon, terms: Mapping[str, StoredTerm], active: Container[str]) -> dict[str, Tally | None]:
    """Each term's tally with all that the archive holds; None for one that no text has mentioned.

    The keys that have been `active` were counted in each chunk before it could be dropped.
    Call it within the turn that stores them, so that they count no chunk that a failover has lost.
    """
    pasts = [stored.tally for stored in terms.values()]
    with current_archive(lexicon.store, lexicon.channel) as (archive, is_partial):
        counted = archive.tallies(list(terms), [past.through if past else 0 for past in pasts])
    dropped = ChunkStore(lexicon.store, lexicon.channel).state().dropped_serial if is_partial else 0
    tallies: dict[str, Tally | None] = {}
    for (key, stored), past, more in zip(terms.items(), pasts, counted, strict=True):
        if past:
            more = added(past, more)
        if is_partial and (not past or (past.through < dropped and key not in active)):
            more = of_partial_past(more, stored.evidence.term if stored.evidence else None)
        tallies[key] = more if more.support else None
    return tallies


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
