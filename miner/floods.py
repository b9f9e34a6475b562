"""A window's texts as they are mined: near-duplicates in their groups, and only a few texts left of each flood."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from shengci.lexicon.folding import Batch
from shengci.miner.counting.patterns import stretches
from shengci.miner.near_duplicates import NO_GROUP, floods_among, near_duplicate_groups, surplus
from shengci.miner.settings import Counting
from shengci.miner.texts import Texts

_COUNTS = ("weights", "fresh_weights", "first_seen", "last_seen")


def without_floods(texts: Texts, counting: Counting) -> Texts:
    if counting == "messages":
        return texts
    groups = near_duplicate_groups([texts.batch])
    counts = {name: getattr(texts, name).copy() for name in _COUNTS}
    weights, fresh_weights, first_seen, last_seen = counts.values()
    is_flood, is_quoted = floods_among(groups, weights, weights)
    groups[is_quoted] = NO_GROUP

    # Copies that an earlier window has counted are kept first, so that later ones bring no fresh support.
    is_fresh, copies = fresh_weights == weights, np.flatnonzero(is_flood)
    copies = copies[np.argsort(is_fresh[copies], kind="stable")]
    _, flood_of = np.unique(groups[copies], return_inverse=True)
    is_kept = np.ones(len(groups), np.bool_)
    is_kept[surplus(copies, flood_of)] = False
    weights[copies], fresh_weights[copies] = 1, is_fresh[copies]
    for seen, extreme in (first_seen, np.fmin), (last_seen, np.fmax):
        of_flood = np.full(len(copies), np.nan)
        extreme.at(of_flood, flood_of, seen[copies])
        seen[copies] = of_flood[flood_of]
    return _only(replace(texts, groups=groups, **counts), is_kept)


def _only(texts: Texts, is_kept: NDArray[np.bool_]) -> Texts:
    if is_kept.all():
        return texts
    lengths, changes = np.diff(texts.batch.starts), np.diff(np.searchsorted(texts.changed, texts.batch.starts))
    starts, codes = stretches(texts.batch.codes, texts.batch.starts[:-1][is_kept], lengths[is_kept])
    shifts, stays = np.repeat(np.cumsum(lengths * ~is_kept, dtype=np.int32), changes), np.repeat(is_kept, changes)
    return Texts(
        batch=Batch(codes, starts),
        changed=(texts.changed - shifts)[stays],
        originals=texts.originals[stays],
        **{name: getattr(texts, name)[is_kept] for name in ("sources", "groups", *_COUNTS)},
    )
