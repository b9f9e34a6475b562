"""The part that a catalogue's items have in trends. The archive holds every version of each, and their deletes."""

from collections.abc import Sequence

import numpy as np

from shengci.miner.trends.archive import Archive, Mentions


class Listings:
    """An item counts once for each word that it now holds, on the day when it first held it."""

    def __init__(self, archive: Archive) -> None:
        self.archive, lines = archive, archive.lines
        self.counts = lines["kept"] & lines["dated"]
        """Whether each line has a part in trends."""
        self._is_current = np.ones(len(lines), np.bool_)
        changed = lines["item"][lines["kept"] & (lines["version"] > 0)]
        self._has_changed = lines["kept"] & np.isin(lines["item"], changed)
        versions = np.flatnonzero(self._has_changed)
        versions = versions[np.lexsort([lines["version"][versions], lines["item"][versions]])]
        items = lines["item"][versions]
        last = versions[np.searchsorted(items, items, "right") - 1]
        self._is_current[versions] = versions == last
        self.counts[versions] &= ~lines["is_deleted"][last]

    def mentions(self, keys: Sequence[str]) -> Mentions:
        """A baseline's lines are all among them, since what they held is known for good."""
        found, lines = self.archive.mentions(keys), self.archive.lines
        if not len(rows := np.flatnonzero(self._has_changed[found.lines])):
            return found
        key, line = np.searchsorted(found.bounds, rows, "right"), lines[found.lines[rows]]
        order = np.lexsort([line["version"], line["item"], key])
        rows, key, item = rows[order], key[order], line["item"][order]
        firsts = np.flatnonzero(np.append(True, (key[1:] != key[:-1]) | (item[1:] != item[:-1])))
        still_holds = self._is_current[found.lines[rows[np.append(firsts[1:], len(rows)) - 1]]]
        wanted = ~self._has_changed[found.lines] | lines["is_baseline"][found.lines]
        wanted[rows[firsts[still_holds]]] = True
        bounds = np.append(0, np.cumsum(wanted))[found.bounds]
        return Mentions(bounds, found.lines[wanted], found.places[wanted], found.repeats[wanted])
