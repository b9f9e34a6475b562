"""What Redis keeps of a delivery, so that any server can go on with it. docs/storage.md lists the keys."""

import time
from collections.abc import Collection, Mapping
from itertools import islice
from typing import Literal

import msgspec

from shengci.core.errors import ShengciError
from shengci.services.lexicon_store.writing import TERMS_AT_ONCE, pack
from shengci.services.search.check import Harm
from shengci.services.store.connection import Store
from shengci.services.store.lease import Lease

_LEASE_SECONDS = 40

Phase = Literal["idle", "checking", "waiting", "reindexing"]
Sequences = dict[str, int]
"""A `_seq_no` for each shard."""


class Reindexing(msgspec.Struct):
    through: Sequences
    """Later writes were analysed with the new words."""
    done: Sequences = {}
    refused: dict[str, list[int]] = {}
    """For each shard, the `_seq_no` of documents up to `done` that the engine would not take back."""


class IndexState(msgspec.Struct):
    index: str
    marker: str
    """Of the words that the index has, or is being brought to."""
    processes: list[str]
    verified: Sequences
    """Documents up to here were analysed with the `indexed` words."""
    settled: bool = True
    reindexing: Reindexing | None = None
    flushed: Sequences = {}
    """A node that starts analyses later writes again, from its translog, with whatever words it has."""


class DeliveryProgress(msgspec.Struct):
    """`documents` were reindexed in the current delivery, or in the last. Times are epoch seconds."""

    phase: Phase = "idle"
    error: str | None = None
    stalled_since: float | None = None
    nodes: int = 0
    nodes_ready: int = 0
    documents: int = 0
    share_done: float = 0.0
    finished_at: float | None = None
    checked_version: int | None = None
    has_check_failed: bool = False
    """The error stands until a check passes, though the index itself is settled."""
    error_code: str | None = None
    error_values: list[str] = []

    def note_error(self, error: ShengciError) -> None:
        self.error, self.error_code, self.error_values = str(error), error.code, list(map(str, error.values))
        self.stalled_since = self.stalled_since or time.time()

    def clear_error(self) -> None:
        self.error = self.stalled_since = None


class HeldWord(Harm, kw_only=True):
    at: float


class DeliveryStore:
    def __init__(self, store: Store, channel: str) -> None:
        self._redis, self._base = store.client(channel), store.key(channel, "search:")
        self.lease = Lease(self._redis, self._base, "lease", seconds=_LEASE_SECONDS)
        """The right to deliver."""

    def state(self) -> IndexState | None:
        packed = self._redis.hget(self._base + "delivery", "state")
        return msgspec.msgpack.decode(packed, type=IndexState) if packed else None

    def words(self, which: Literal["indexed", "passing"]) -> set[str]:
        """`passing` are the others that IK may have had since the index was last settled."""
        packed = self._redis.hget(self._base + "delivery", which)
        return msgspec.msgpack.decode(packed, type=set[str]) if packed else set()

    def save(self, state: IndexState, **words: Collection[str]) -> None:
        """In one step."""
        fields = {"state": pack(state)} | {which: pack(each) for which, each in words.items()}
        self._redis.hset(self._base + "delivery", mapping=fields)

    def progress(self) -> DeliveryProgress:
        packed = self._redis.hget(self._base + "delivery", "progress")
        return msgspec.msgpack.decode(packed, type=DeliveryProgress) if packed else DeliveryProgress()

    def report(self, progress: DeliveryProgress) -> None:
        self._redis.hset(self._base + "delivery", "progress", pack(progress))

    def held(self) -> dict[str, HeldWord]:
        stored = self._redis.hscan_iter(self._base + "held", count=TERMS_AT_ONCE)
        return {word.decode(): msgspec.msgpack.decode(packed, type=HeldWord) for word, packed in stored}

    def count_held(self) -> int:
        return int(self._redis.hlen(self._base + "held"))

    def change_held(self, held: Mapping[str, HeldWord], dropped: Collection[str]) -> None:
        packed, words = ((word, pack(each)) for word, each in held.items()), iter(dropped)
        while some := dict(islice(packed, TERMS_AT_ONCE)):
            self._redis.hset(self._base + "held", mapping=some)
        while gone := list(islice(words, TERMS_AT_ONCE)):
            self._redis.hdel(self._base + "held", *gone)
