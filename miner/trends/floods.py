"""The near-duplicates among an archive's lines, and the lines that a flood of them leaves uncounted."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.lexicon.folding import Batch
from shengci.miner.near_duplicates import LARGEST_UNCUT_GROUP, NO_GROUP, floods_among, near_duplicate_groups, surplus
from shengci.miner.texts import fingerprints
from shengci.miner.trends.archive import Archive, Lines

_CHARACTERS_AT_ONCE = 1 << 20


class NearDuplicates(NamedTuple):
    """A value for each of the lines that were compared."""

    groups: NDArray[np.int32]
    is_large: NDArray[np.bool_]
    """Whether its group is a flood, or one text that as many authors have quoted."""
    is_surplus: NDArray[np.bool_]
    """Whether it is one of a flood, and not among the first few of its period."""


def near_duplicates(archive: Archive, lines: Lines, periods: NDArray[np.integer]) -> NearDuplicates:
    """`periods` has the number of each line's period. Where every message counts, no line is a near-duplicate."""
    is_surplus = np.zeros(len(lines), np.bool_)
    if archive.counting == "messages" or not len(lines):
        return NearDuplicates(np.full(len(lines), NO_GROUP, np.int32), is_surplus, is_surplus)
    identities = archive.lines["identity"][lines]
    _, firsts, distinct = np.unique(identities, return_index=True, return_inverse=True)
    # In the archive's order, which is the quickest to read.
    order, prints = np.argsort(firsts), []
    some = lines[firsts[order]]

    def batches() -> Iterator[Batch]:
        shares = np.cumsum(archive.lines["length"][some] + 1) // _CHARACTERS_AT_ONCE
        for share in np.split(some, np.flatnonzero(np.diff(shares)) + 1):
            prints.append(fingerprints(*(batch := archive.folded(share))))
            yield batch

    groups = near_duplicate_groups(batches())
    _, texts, authors = np.unique(np.concatenate(prints), return_inverse=True, return_counts=True)
    is_flood = floods_among(groups, np.ones(len(groups)), authors[texts]).is_flood
    is_large = is_flood | (authors[texts] > LARGEST_UNCUT_GROUP)
    rows = np.argsort(order)[distinct]
    groups, is_flood = groups[rows], is_flood[rows]
    copies = np.flatnonzero(is_flood)
    copies = copies[np.lexsort([identities[copies], archive.lines["first"][lines[copies]]])]
    is_surplus[surplus(copies, groups[copies].astype(np.int64) << 32 | periods[copies])] = True
    return NearDuplicates(groups, is_large[rows], is_surplus)
