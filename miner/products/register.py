"""All the sightings of a channel, in memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shengci.core.hashes import Hashes, Places, numbered, paired
from shengci.miner.products.names import Key, ParsedNames
from shengci.miner.products.sightings import AT_ONCE, Column, Flag, Sightings
from shengci.miner.products.traces import Wording
from shengci.miner.products.words import LINE_FEED
from shengci.miner.settings import Counting

_COLUMNS = {
    "time": (Column.TIME, np.int64),
    "day": (Column.DAY, np.int32),
    "item": (Column.ITEM, np.uint64),
    "version": (Column.VERSION, np.int32),
    "flags": (Column.FLAGS, np.int32),
}


class _Growing:
    """An array that grows along its last axis."""

    def __init__(self, empty: NDArray[Any]) -> None:
        self._room, self.filled = empty, empty

    def extend(self, more: NDArray[Any]) -> None:
        used = self.filled.shape[-1]
        if (needed := used + more.shape[-1]) > self._room.shape[-1]:
            # Pages that are never written take no memory.
            self._room = np.zeros((*more.shape[:-1], 2 * needed), self._room.dtype)
            self._room[..., :used] = self.filled
        self._room[..., used:needed] = more
        self.filled = self._room[..., :needed]


class StringColumn:
    """A string for each sighting, with no object for each."""

    def __init__(self) -> None:
        self._bytes, self._bounds = bytearray(), _Growing(np.zeros(1, np.int64))

    def extend(self, lines: str) -> None:
        encoded = lines.encode(errors="replace")
        self._bounds.extend(np.flatnonzero(np.frombuffer(encoded, np.uint8) == LINE_FEED) + len(self._bytes) + 1)
        self._bytes += encoded

    def joined(self, places: Places) -> str:
        """Each with a line feed after it."""
        bounds = self._bounds.filled
        # Neighbours are copied as one stretch.
        opens = np.flatnonzero(np.diff(places, prepend=-2) != 1)
        starts, stops = bounds[places[opens]], bounds[places[np.roll(opens, -1) - 1] + 1]
        return b"".join(map(self._bytes.__getitem__, map(slice, starts.tolist(), stops.tolist()))).decode()

    def at(self, places: Places) -> list[str]:
        return self.joined(places).split("\n")[:-1]

    def sizes(self, places: Places) -> NDArray[np.int64]:
        """In bytes."""
        return np.asarray(self._bounds.filled[places + 1] - self._bounds.filled[places] - 1)


class Register:
    """Not for two threads at once. It only grows: after an erasure, make another from the lots that are left."""

    def __init__(self, counting: Counting = "texts") -> None:
        self.counting = counting
        self.names, self.texts, self.wording = StringColumn(), StringColumn(), Wording()
        self._keys = _Growing(np.zeros((len(Key), 0), np.uint64))
        kinds = {name: kind for name, (_, kind) in _COLUMNS.items()} | {"identity": np.uint64, "weight": np.int64}
        self._columns = {name: _Growing(np.zeros(0, kind)) for name, kind in kinds.items()}
        self.memo: tuple[object, Any] = None, None
        """What the last report worked out, and from what, for the next to use."""

    def __len__(self) -> int:
        """The number of sightings."""
        return len(self["day"])

    def __getitem__(self, name: str) -> NDArray[Any]:
        """A column. `weight` is what a sighting adds to a count."""
        return self._columns[name].filled

    @property
    def keys(self) -> Hashes:
        """A row for each Key."""
        return self._keys.filled

    def has(self, flag: Flag) -> NDArray[np.bool_]:
        return np.asarray(self["flags"] & int(flag) != 0)

    def text_counts(self) -> NDArray[np.int64]:
        """What each sighting adds to the number of its day's texts. As in trends, a text counts once a day."""
        some, counts = np.flatnonzero(~self.has(Flag.FURTHER | Flag.DELETED)), np.zeros(len(self), np.int64)
        if self.counting != "messages":
            some = some[numbered(paired(self["identity"][some], self["day"][some].astype(np.uint64)))[1]]
        counts[some] = self["weight"][some]
        return counts

    def add(self, lot: Sightings) -> None:
        self.wording.add(np.frombuffer(lot.traces, "<u8"))
        for some in lot.in_lots_of(AT_ONCE):
            keys = ParsedNames.of(some.names).keys
            self.wording.add(some.text_traces(keys))
            self._keys.extend(keys)
            self.names.extend(some.names)
            self.texts.extend(some.lines)
            for name, (column, _) in _COLUMNS.items():
                self._columns[name].extend(some.columns[column])
            self._columns["identity"].extend(some.identities)
            self._columns["weight"].extend(some.columns[Column.COUNT if self.counting == "messages" else Column.TEXTS])
