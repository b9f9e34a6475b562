"""A corpus as arrays: each distinct text once, with its weight, in an order that only its content decides."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.core.lanes import prefetch
from shengci.lexicon.folding import DIGIT, LETTER, Batch, class_table, fold_table, joined_code_points, string_of
from shengci.lexicon.prefixes import hash_of
from shengci.miner.counting.patterns import bounds_of
from shengci.miner.near_duplicates import NO_GROUP
from shengci.miner.noise import NOISE
from shengci.miner.parallel import in_shares
from shengci.miner.settings import Corpus, Counting

BLANK = ord("\t")
_AHEAD = 4
_DOT, _COLON, _SLASH, _SPACE, _HYPHEN = map(ord, ".:/ -")
_OPENERS = tuple(map(ord, "@[<&"))


@dataclass(frozen=True)
class Texts:
    batch: Batch
    """Folded, with noise blanked out."""
    changed: NDArray[np.int32]
    originals: NDArray[np.uint32]
    """The positions that folding or blanking changed, and what was written there."""
    sources: NDArray[np.int64]
    """Each text's first index in the corpus."""
    weights: NDArray[np.int64]
    fresh_weights: NDArray[np.int64]
    first_seen: NDArray[np.float64]
    last_seen: NDArray[np.float64]
    groups: NDArray[np.int32]
    """The near-duplicates with which each text makes one wording, or NO_GROUP. `without_floods` sets them."""

    @cached_property
    def spelled(self) -> NDArray[np.uint32]:
        """The batch as it was written. Made late, since only reports need it."""
        codes = self.batch.codes.copy()
        codes[self.changed] = self.originals
        return codes

    def folded(self, text: int) -> str:
        return string_of(self.batch.codes[self.batch.starts[text] : self.batch.starts[text + 1] - 1])


def distinct_texts(corpus: Corpus, counting: Counting, threads: int | None = None) -> Texts:
    written = Batch(*joined_code_points(corpus.texts))
    prints = in_shares(
        lambda first, stop: fingerprints(written.codes, written.starts[first : stop + 1]), written.starts, threads
    )
    sources, distinct = _first_of_each(np.concatenate(prints))
    batch, changed, originals = _folded(written, sources, threads)
    counted = _counted(corpus, counting, distinct, sources)
    weights = np.bincount(distinct, counted, len(sources)).astype(np.int64)
    fresh = np.bincount(distinct[corpus.fresh_from :], counted[corpus.fresh_from :], len(sources)).astype(np.int64)
    first_seen = last_seen = np.broadcast_to(np.nan, len(sources))
    if corpus.times is not None:
        first_seen, last_seen = first_seen.copy(), last_seen.copy()
        times = np.array(corpus.times, np.float64)
        np.fmin.at(first_seen, distinct, times)
        np.fmax.at(last_seen, distinct, times)
    groups = np.full(len(sources), NO_GROUP, np.int32)
    return Texts(batch, changed, originals, sources, weights, fresh, first_seen, last_seen, groups)


def _first_of_each(prints: NDArray[np.uint64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Where each distinct value first is, and each one's number. `np.unique` would use a slower, stable sort."""
    values, distinct = np.unique(prints, return_inverse=True)
    firsts = np.full(len(values), len(prints))
    np.minimum.at(firsts, distinct, np.arange(len(prints)))
    return firsts, distinct


def _folded(
    written: Batch, sources: NDArray[np.int64], threads: int | None
) -> tuple[Batch, NDArray[np.int32], NDArray[np.uint32]]:
    """Some texts, folded and with noise blanked out; the positions that this changed, and what was written there."""
    starts = bounds_of(np.diff(written.starts)[sources])
    codes = np.empty(starts[-1], np.uint32)

    def fold_share(first: int, stop: int) -> tuple[NDArray[np.int32], NDArray[np.uint32]]:
        own, bounds = codes[starts[first] : starts[stop]], starts[first : stop + 1] - starts[first]
        spelled, noisy = _gather(own, bounds, *written, sources[first:stop], fold_table(), class_table())
        for start, end in zip(bounds[:-1][noisy].tolist(), bounds[1:][noisy].tolist(), strict=True):
            for match in NOISE.finditer(string_of(own[start:end])):
                own[start + match.start() : start + match.end()] = BLANK
        changed = np.flatnonzero(own != spelled)
        return (changed + starts[first]).astype(np.int32), spelled[changed]

    changed, originals = map(np.concatenate, zip(*in_shares(fold_share, starts, threads), strict=True))
    return Batch(codes, starts), changed, originals


def _counted(
    corpus: Corpus, counting: Counting, distinct: NDArray[np.int64], sources: NDArray[np.int64]
) -> NDArray[np.float64]:
    """What each record adds to its text's weight."""
    if counting == "messages":
        return np.ones(len(distinct)) if corpus.counts is None else np.array(corpus.counts, np.float64)
    counted = np.zeros(len(distinct))
    if corpus.authors is not None and any(corpus.authors):
        counted[_records_by_further_authors(distinct, corpus.authors)] = 1
    counted[sources] = 1
    return counted


def _records_by_further_authors(distinct: NDArray[np.int64], authors: Sequence[str | None]) -> NDArray[np.int64]:
    """Records whose known author is new to their text, but for its first: an unsigned copy may be that author's."""
    copies = np.flatnonzero(np.bincount(distinct)[distinct] > 1)
    names = [authors[record] or "" for record in copies.tolist()]
    codes, starts = joined_code_points(names)
    is_signed = np.diff(starts) > 1
    signed = copies[is_signed]
    # A text's number is added to the hash of its author's name, which gives one value to each pair of them.
    firsts, _ = _first_of_each(fingerprints(codes, starts)[is_signed] + distinct[signed].astype(np.uint64))
    new_to_text = signed[np.sort(firsts)]
    return np.delete(new_to_text, _first_of_each(distinct[new_to_text].astype(np.uint64))[0])


@kernel
def fingerprints(codes: NDArray[np.uint32], starts: NDArray[np.int64]) -> NDArray[np.uint64]:
    prints = np.empty(len(starts) - 1, np.uint64)
    for text in range(len(prints)):
        prints[text] = hash_of(codes, starts[text], starts[text + 1])
    return prints


@kernel
def _gather(
    codes: NDArray[np.uint32],
    starts: NDArray[np.int64],
    written: NDArray[np.uint32],
    written_starts: NDArray[np.int64],
    sources: NDArray[np.int64],
    folding: NDArray[np.uint32],
    classes: NDArray[np.uint8],
) -> tuple[NDArray[np.uint32], NDArray[np.bool_]]:
    """Fold the chosen texts into `codes`. Returns them as written, and flags the few in which NOISE could match."""
    spelled, noisy = np.empty(len(codes), np.uint32), np.zeros(len(sources), np.bool_)
    for text, source in enumerate(sources):
        prefetch(written_starts, sources[min(text + 2 * _AHEAD, len(sources) - 1)])
        for line in range(3):
            prefetch(written, written_starts[sources[min(text + _AHEAD, len(sources) - 1)]] + 16 * line)
        shift = written_starts[source] - starts[text]
        digits, before = 0, np.uint32(0)
        for position in range(np.uint64(starts[text]), np.uint64(starts[text + 1])):
            spelled[position] = written[np.uint64(np.int64(position) + shift)]
            code = codes[position] = folding[spelled[position]]
            kind = classes[code]
            if kind == DIGIT:
                digits += 1
            elif code != _SPACE and code != _HYPHEN:
                digits = 0
            address = (before == _DOT and kind == LETTER) or (before == _COLON and code == _SLASH)
            if (code < 128 and code in _OPENERS) or address or digits >= 7:
                noisy[text] = True
            before = code
    return spelled, noisy
