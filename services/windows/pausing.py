"""Pausing a channel's workers, so that a backup, a restore, an erasure or a migration finds it standing still.

A pause is a lease, and the number of pauses so far is the channel's epoch. A worker notes the epoch before it reads,
and each of its writes is refused if the epoch has changed since. So nothing that it read before a pause is written
after it.
"""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from shengci.core.errors import ShengciError
from shengci.services.store.connection import Store
from shengci.services.store.lease import Lease
from shengci.services.windows.keys import StreamKeys

_LEASE_SECONDS = 30

log = logging.getLogger("shengci")


class Pause:
    def __init__(self, store: Store, channel: str) -> None:
        keys = StreamKeys(store, channel)
        self.redis, self.channel, self._lexicon_meta = keys.redis, channel, store.key(channel, "lexicon:meta")
        self._mining = Lease(keys.redis, keys.base, "pause", seconds=_LEASE_SECONDS)
        self._ingest = Lease(keys.redis, keys.base, "pause:ingest", seconds=_LEASE_SECONDS)

    def epoch(self) -> int:
        return self._mining.count()

    def epoch_unless_paused(self) -> int | None:
        return self._mining.count_if_free()

    @contextmanager
    def of_mining(self) -> Iterator[int]:
        """No pane is sealed, no job is taken or finished, and no result is committed. Gives the new epoch."""
        if self.epoch_unless_paused() is None:
            log.info(
                "Waiting for another command on %s; for %d s at most if it was killed.", self.channel, _LEASE_SECONDS
            )
        with self._mining.held() as epoch:
            # A worker that is in its turn to write must start that turn again, and then sees the new epoch.
            self.redis.hdel(self._lexicon_meta, "writer")
            yield epoch
            if self.epoch() != epoch:
                raise ShengciError(f"Channel {self.channel} did not stay paused, since Redis was away: run this again.")

    def of_ingest(self) -> AbstractContextManager[int]:
        """No text is stored. Use it within `of_mining`, and briefly, since POSTs wait for it."""
        return self._ingest.held()
