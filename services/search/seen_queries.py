"""The queries that new words are checked against: those that were rewritten, and every channel's short texts."""

import time
from collections.abc import Callable, Iterable
from itertools import islice

from shengci.lexicon.personal import masked
from shengci.services.store.connection import Store
from shengci.services.windows.keys import StreamKeys
from shengci.services.windows.panes import read_rows, sealed_panes

MAX_QUERIES = 200_000
LONGEST_QUERY = 24

_AT_ONCE = 2000


class SeenQueries:
    """The most recently seen are kept."""

    def __init__(self, store: Store, channel: str) -> None:
        self._store, self._redis = store, store.client(channel)
        self._queries, self._cursors = store.key(channel, "search:queries"), store.key(channel, "search:panes")

    def add(self, texts: Iterable[str]) -> None:
        short = (text for text in texts if 0 < len(text) <= LONGEST_QUERY)
        while some := dict.fromkeys(masked(list(islice(short, _AT_ONCE))), time.time()):
            self._redis.zadd(self._queries, some)
            self._redis.zremrangebyrank(self._queries, 0, -MAX_QUERIES - 1)

    def read_stream(self, tick: Callable[[], None] = lambda: None) -> None:
        """Take in the panes that were sealed since the last call."""
        for channel in self._store.channels():
            keys, last = StreamKeys(self._store, channel), int(self._redis.hget(self._cursors, channel) or 0)
            sealed = sealed_panes(keys)
            # After a restore, panes are numbered from an earlier point again.
            last = 0 if sealed and sealed[-1].number < last else last
            if panes := [pane for pane in sealed if pane.number > last]:
                for rows in read_rows(keys, panes):
                    self.add(row.text for row in rows)
                    tick()
                self._redis.hset(self._cursors, channel, panes[-1].number)

    def remove(self, queries: Iterable[str]) -> None:
        unwanted = iter(queries)
        while some := list(islice(unwanted, _AT_ONCE)):
            self._redis.zrem(self._queries, *some)

    def all(self) -> list[str]:
        return [query.decode() for query, _ in self._redis.zscan_iter(self._queries, count=_AT_ONCE)]
