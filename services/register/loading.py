"""A process's register of a channel's products. It reads each sighting once."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import tzinfo
from weakref import WeakKeyDictionary

import numpy as np

from shengci.miner.products.register import Register
from shengci.miner.products.sightings import Sightings
from shengci.miner.settings import Counting
from shengci.services.archive.chunk_store import ArchiveState, ChunkStore
from shengci.services.register.lot_store import Index, LotStore, RegisterState
from shengci.services.register.lots import checksum, sightings_of_archive
from shengci.services.settings import Channel
from shengci.services.store.connection import Store


class _Copy:
    def __init__(self, counting: Counting) -> None:
        self.lock, self.counting = threading.RLock(), counting
        self._empty()

    def follow(self, lots: LotStore, zone: tzinfo) -> None:
        while self.state != lots.state():
            index = lots.index()
            if not (self.state and self.state.edition == index.state.edition and self._catch_up(lots, index)):
                # After a failover, a restore, an erasure, or a parked job whose lots belong among the earlier ones.
                self._empty()
                if not self._catch_up(lots, index):
                    continue
            break
        if self.state and not self.state.revision:
            self._follow_archive(ChunkStore(lots.store, lots.channel), zone)

    def _empty(self) -> None:
        self.register, self.sightings, self.checksum = Register(self.counting), 0, 0
        self.state: RegisterState | None = None
        self.archive: ArchiveState | None = None

    def _catch_up(self, lots: LotStore, index: Index) -> bool:
        """False if what it holds is not the start of what is stored."""
        while True:
            held, wanted = self.sightings, index.lots
            while wanted and held and wanted[0].sightings <= held:
                held, wanted = held - wanted[0].sightings, wanted[1:]
            for info, stored in zip(wanted, lots.read(wanted), strict=False):
                if stored.info != info:
                    break
                self._add(Sightings.unpack(stored.packed), held)
                held, wanted = 0, wanted[1:]
            if not wanted:
                self.state = index.state
                return (self.sightings, self.checksum) == (
                    sum(info.sightings for info in index.lots),
                    sum(info.checksum for info in index.lots),
                )
            # Lots were merged while they were being read.
            edition, index = index.state.edition, lots.index()
            if index.state.edition != edition:
                self.state = None
                return False

    def _add(self, lot: Sightings, held: int) -> None:
        """It has the first `held` sightings, since their lot has been merged with later ones."""
        if held:
            lot = lot.where(np.arange(len(lot)) >= held)
        self.register.add(lot)
        self.sightings, self.checksum = self.sightings + len(lot), self.checksum + checksum(lot)

    def _follow_archive(self, archive: ChunkStore, zone: tzinfo) -> None:
        """An older release stored this channel, and no mine worker has filled in its lots yet."""
        if (state := archive.state()) != self.archive:
            # No lots have this checksum, so the first that are stored replace all this.
            self.register, self.checksum, self.archive = Register(self.counting), -1, None
            for sightings in sightings_of_archive(archive, state, zone):
                self.register.add(sightings)
            self.archive = state


_copies: WeakKeyDictionary[Store, dict[tuple[str, str], _Copy]] = WeakKeyDictionary()


@contextmanager
def current_register(store: Store, channel: Channel, zone: tzinfo) -> Iterator[Register]:
    """The register as Redis has it now. The roles of a process share one copy, and take turns."""
    copies, key = _copies.setdefault(store, {}), (channel.name, channel.counting)
    copy = copies.get(key) or copies.setdefault(key, _Copy(channel.counting))
    with copy.lock:
        copy.follow(LotStore(store, channel), zone)
        yield copy.register
