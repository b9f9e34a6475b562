"""The keys of a channel's stream, archive and register, copied as they are. Only for a channel that is paused."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, get_args

from shengci.services.backup.frames import KeyFrame, KeyType
from shengci.services.store.connection import Store
from shengci.services.windows.applying import plan_name
from shengci.services.windows.jobs import JobQueue
from shengci.services.windows.keys import JOB_GROUP, PaneSet, StreamKeys
from shengci.services.windows.panes import pane_names

_ITEMS_AT_ONCE, _BYTES_AT_ONCE = 100, 4 * 10**6
_ADDING = {"string": "SET", "list": "RPUSH", "set": "SADD", "hash": "HSET", "zset": "ZADD", "stream": "XADD"}
_OF_ARCHIVE = ("state", "serials", "chunks", "calendar", "cut")
_OF_REGISTER = ("state", "lots", "counts")
_OF_MINING = ("sealed", "mined", "jobs", "done", "parked")
_OF_INGEST = (
    *("state", "totals", "positions", "watermarks", "heard", "delays", "ends", "dead", "author_key"),
    *("first_topic_ids", "items"),
    *("files:rows", "files:read", "files:readings"),
    *(pane_set + name for pane_set in get_args(PaneSet) for name in ("open", "opened", "sizes")),
)


class ChannelKeys:
    def __init__(self, store: Store, channel: str) -> None:
        self.channel, self.stream = channel, StreamKeys(store, channel)
        self.redis, self._prefix = self.stream.redis, store.key(channel, "")

    def written_by_ingest(self) -> list[str]:
        files = map(bytes.decode, self.redis.zrange(self.stream["files:read"], 0, -1))
        panes = (name for name in pane_names(self.stream) if not name.startswith("pane:"))
        return [f"stream:{name}" for name in (*_OF_INGEST, *files, *panes)]

    def written_by_mining(self) -> list[str]:
        panes = (name for name in pane_names(self.stream) if name.startswith("pane:"))
        finished = (queue := JobQueue(self.stream)).finished()
        return [
            *(f"stream:{name}" for name in (*_OF_MINING, *panes)),
            *(queue.result_key(job).removeprefix(self._prefix) for job in finished),
            *(f"lexicon:{plan_name(job)}" for job in finished),
            *(f"history:{name}" for name in _OF_ARCHIVE),
            *(f"register:{name}" for name in _OF_REGISTER),
        ]

    def frames(self, names: list[str]) -> Iterator[KeyFrame]:
        for name in names:
            kind, items, size = self.redis.type(self._prefix + name).decode(), [], 0
            for item in self._items(self._prefix + name, kind):
                items.append(item)
                if (size := size + sum(map(len, item))) > _BYTES_AT_ONCE:
                    yield KeyFrame(self.channel, name, kind, items)
                    items, size = [], 0
            if items:
                yield KeyFrame(self.channel, name, kind, items)

    def delete(self) -> None:
        # In the order of listing, the indexes would go before the keys that they name.
        for name in reversed([*self.written_by_ingest(), *self.written_by_mining()]):
            self.redis.unlink(self._prefix + name)

    def add(self, frame: KeyFrame) -> None:
        command, key = _ADDING[frame.kind], self._prefix + frame.name
        for arguments in frame.items if frame.kind == "stream" else [chain.from_iterable(frame.items)]:
            self.redis.execute_command(command, key, *arguments)
        if frame.name == "stream:jobs" and not self.redis.xinfo_groups(key):
            self.redis.xgroup_create(key, JOB_GROUP, 0)

    def _items(self, key: str, kind: KeyType) -> Iterator[list[bytes]]:
        redis: Any = self.redis
        match kind:
            case "string":
                yield [redis.get(key)]
            case "set":
                yield from ([member] for member in redis.sscan_iter(key, count=_ITEMS_AT_ONCE))
            case "hash":
                yield from map(list, redis.hscan_iter(key, count=_ITEMS_AT_ONCE))
            case "zset":
                yield from ([repr(score).encode(), member] for member, score in redis.zscan_iter(key))
            case "list":
                for start in range(0, redis.llen(key), _ITEMS_AT_ONCE):
                    yield from ([value] for value in redis.lrange(key, start, start + _ITEMS_AT_ONCE - 1))
            case "stream":
                after = b"-"
                while entries := redis.xrange(key, after, count=_ITEMS_AT_ONCE):
                    yield from ([entry_id, *chain(*fields.items())] for entry_id, fields in entries)
                    after = b"(" + entries[-1][0]
