"""All the sightings of a channel, in memory."""

from shengci.miner.products.sightings import Sightings


class Register:
    """Not for two threads at once. It only grows: after an erasure, make another from the lots that are left."""

    def __init__(self) -> None:
        self.lots: list[Sightings] = []

    def __len__(self) -> int:
        """The number of sightings."""
        return sum(map(len, self.lots))

    def add(self, lot: Sightings) -> None:
        """In the order of reading, since an item's later row replaces its earlier one."""
        self.lots.append(lot)
