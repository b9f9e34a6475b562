"""Counting terms in the archive, which gives each its support and its first and last dates."""

from collections.abc import Container, Mapping

from shengci.miner.trends.tally import Tally, added, of_partial_past
from shengci.services.archive.chunk_store import ChunkStore
from shengci.services.archive.loading import current_archive
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.stored import StoredTerm


def tallies_of(lexicon: Lexicon, terms: Mapping[str, StoredTerm], active: Container[str]) -> dict[str, Tally | None]:
    """Each term's tally with all that the archive holds; None for one that no text has mentioned.

    The keys that have been `active` were counted in each chunk before it could be dropped.
    To store them, call it within the same turn, so that they count no chunk that a failover has lost.
    """
    pasts = [stored.tally for stored in terms.values()]
    with current_archive(lexicon.store, lexicon.channel) as (archive, is_partial):
        counted = archive.tallies(list(terms), [past.through if past else 0 for past in pasts])
    dropped = ChunkStore(lexicon.store, lexicon.channel).state().dropped_serial if is_partial else 0
    tallies: dict[str, Tally | None] = {}
    for (key, stored), past, more in zip(terms.items(), pasts, counted, strict=True):
        if past:
            more = added(past, more)
        if is_partial and (not past or (past.through < dropped and key not in active)):
            more = of_partial_past(more, stored.evidence.term if stored.evidence else None)
        tallies[key] = more if more.support else None
    return tallies
