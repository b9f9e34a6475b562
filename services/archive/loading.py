"""A process's copy of a channel's archive. It reads each chunk once."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import NamedTuple
from weakref import WeakKeyDictionary

from shengci.miner.trends.archive import Archive
from shengci.miner.trends.chunks import Chunk
from shengci.miner.trends.retention import ChunkInfo
from shengci.services.archive.chunk_store import ArchiveState, ChunkStore
from shengci.services.settings import Channel
from shengci.services.store.connection import Store

_MOST_DROPPED_SHARE = 0.5
_BYTES_AT_ONCE = 4 * 10**6


class Current(NamedTuple):
    archive: Archive
    is_partial: bool


class _Copy:
    def __init__(self, channel: Channel) -> None:
        self.lock = threading.RLock()
        self.archive = Archive(channel.counting)
        self.edition = 0
        self.missing_texts = 0
        """Of chunks that Redis lists but no longer has, as after an eviction."""

    def catch_up(self, chunks: ChunkStore, state: ArchiveState) -> None:
        if self.archive.serial < state.serial:
            for infos in in_loading_order(chunks.index(self.archive.serial, state.serial)):
                stored = [each for some in chunks.read(infos) for each in some]
                self.archive.extend([each.info.serial for each in stored], [Chunk.unpack(e.packed) for e in stored])
            self.archive.serial = state.serial
        if self.archive.texts + self.missing_texts > state.texts:
            self.archive.keep_only(chunks.index())

    def matches(self, state: ArchiveState) -> bool:
        """False after a failover, a loss, a restore or an erasure, and once much of its memory holds dropped text."""
        archive = self.archive
        ours = archive.serial, archive.texts + self.missing_texts, self.edition
        return archive.dropped_share() <= _MOST_DROPPED_SHARE and ours == (state.serial, state.texts, state.edition)

    def reload(self, chunks: ChunkStore, state: ArchiveState) -> None:
        self.archive, self.missing_texts, self.edition = Archive(self.archive.counting), 0, state.edition
        self.catch_up(chunks, state)
        if chunks.state() == state:
            self.missing_texts = state.texts - self.archive.texts


def in_loading_order(infos: Sequence[ChunkInfo]) -> Iterator[list[ChunkInfo]]:
    """Lots of a few megabytes, such that every line of one lot was added before every line of the next."""
    lot: list[ChunkInfo] = []
    size = last = 0
    for info in sorted(infos, key=lambda info: info.first_serial or info.serial):
        if size > _BYTES_AT_ONCE and (info.first_serial or info.serial) > last:
            yield lot
            lot, size = [], 0
        lot.append(info)
        size, last = size + info.size, max(last, info.serial)
    yield lot


def newest_texts(chunks: ChunkStore, count: int) -> list[str]:
    """The distinct texts that were added last, the newest first. It reads no more chunks than they take."""
    texts: dict[str, None] = {}
    for info in reversed(chunks.index()):
        for stored in chain.from_iterable(chunks.read([info])):
            texts |= dict.fromkeys(reversed(Chunk.unpack(stored.packed).texts))
        if len(texts) >= count:
            break
    return list(texts)[:count]


_copies: WeakKeyDictionary[Store, dict[tuple[str, str], _Copy]] = WeakKeyDictionary()


@contextmanager
def current_archive(store: Store, channel: Channel) -> Iterator[Current]:
    """The archive as Redis has it now. The roles of a process share one copy, and take turns."""
    copies, key = _copies.setdefault(store, {}), (channel.name, channel.counting)
    copy, chunks = copies.get(key) or copies.setdefault(key, _Copy(channel)), ChunkStore(store, channel)
    with copy.lock:
        state = chunks.state()
        if copy.archive.serial and copy.edition == state.edition:
            copy.catch_up(chunks, state)
            if not copy.matches(state):
                # More likely another worker has trimmed it meanwhile.
                copy.catch_up(chunks, state := chunks.state())
        while not copy.matches(state):
            copy.reload(chunks, state := chunks.state())
        yield Current(copy.archive, bool(state.partial or copy.missing_texts > 0))
