"""Bringing terms' counts up to date as they are read.

The mine role counts a term that is not active only when a window finds it again. A candidate that has had one text a
week since then would show its old number of texts, and its old last date.
"""

from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec.structs import replace

from shengci.lexicon.folding import fold
from shengci.services.archive.chunk_store import ChunkStore
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.stored import StoredTerm
from shengci.services.lexicon_store.writing import TERMS_AT_ONCE


def with_fresh_counts(lexicon: Lexicon, terms: Iterable[StoredTerm]) -> Iterator[StoredTerm]:
    """The same terms in the same order, with the texts that were archived since each was last counted."""
    remaining = iter(terms)
    while batch := list(islice(remaining, TERMS_AT_ONCE)):
        yield from _recounted(lexicon, batch)


def _recounted(lexicon: Lexicon, terms: list[StoredTerm]) -> list[StoredTerm]:
    if all(stored.state == "active" for stored in terms):
        return terms
    serial = ChunkStore(lexicon.store, lexicon.channel).state().serial
    keys = [fold(each.entry.text) if each.state != "active" and each.counts.through < serial else "" for each in terms]
    if not any(keys):
        return terms
    # Imported here because it loads the archive's kernels, which a listing of active terms should not wait for.
    from shengci.services.lexicon_store.tallies import tallies_of

    tallies = tallies_of(lexicon, {key: stored for key, stored in zip(keys, terms, strict=True) if key}, active=())
    return [replace(stored, tally=tallies.get(key) or stored.tally) for key, stored in zip(keys, terms, strict=True)]
