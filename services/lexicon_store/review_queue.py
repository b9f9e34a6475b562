"""The candidates that wait for a person: the most useful first, each with its family."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from shengci.lexicon.folding import fold
from shengci.lexicon.segmentation import segment
from shengci.miner.promotion import waits_for_review
from shengci.services.lexicon_store import browsing
from shengci.services.lexicon_store.fresh_counts import with_fresh_counts
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.stored import StoredTerm

MAX_QUEUED = 2000
"""Only this many of the best scored are ranked, so a page costs the same however many wait behind them."""
MAX_FAMILY = 10
"""As many as one can take in before deciding them at once."""


class Family(NamedTuple):
    stem: str | None
    """The word that they share. None for a term on its own."""
    terms: list[StoredTerm]


class Queue(NamedTuple):
    families: list[Family]
    is_whole: bool
    waiting: list[str]
    """Every term that waits, the skipped ones too, the best scored first."""


def review_queue(lexicon: Lexicon, kind: str | None = None, *, skip: Iterable[str] = ()) -> Queue:
    """The terms in `skip` are in no family."""
    page = browsing.page(lexicon, browsing.Query(states=("candidate",), type=kind), limit=MAX_QUEUED)
    waiting = [stored for stored in page.terms if _waits(stored, lexicon.channel.threshold)]
    is_whole = page.next is None or not _waits(page.terms[-1], lexicon.channel.threshold)
    texts, skipped = [stored.entry.text for stored in waiting], set(skip)
    ranked = with_fresh_counts(
        lexicon, (each for each, text in zip(waiting, texts, strict=True) if text not in skipped)
    )
    return Queue(families_of(sorted(ranked, key=_usefulness, reverse=True)), is_whole, texts)


def _waits(stored: StoredTerm, threshold: float) -> bool:
    if stored.ruling:  # a rollback made it a candidate
        return True
    if stored.stated:
        return True
    return bool(stored.judgement and waits_for_review(stored.judgement, review=True, threshold=threshold))


def _usefulness(stored: StoredTerm) -> tuple[bool, float]:
    """Those that the miner would promote come first, by the number of texts that they can be expected to mend."""
    is_sure = bool(stored.stated or (stored.judgement and stored.judgement.promoted))
    return is_sure, stored.score * stored.counts.support


def families_of(terms: list[StoredTerm]) -> list[Family]:
    """In the order of their first members. Each term that is still free gathers the largest family that it can."""
    keys = [fold(stored.entry.text) for stored in terms]
    queued = set(keys)
    stems = [_stems(key, words, queued) for key, words in zip(keys, segment(keys), strict=True)]
    free: defaultdict[str, dict[int, None]] = defaultdict(dict)
    for number, own in enumerate(stems):
        for stem in own:
            free[stem][number] = None
    families = []
    for number, key in enumerate(keys):
        if number in free[key]:
            stem = max(stems[number], key=lambda each: (len(free[each]), len(each), each))
            members = list(free[stem])[:MAX_FAMILY]
            for member in members:
                for each in stems[member]:
                    del free[each][member]
            # 官宣 is seldom decided as RNG官宣 and JDG官宣 are, so it stands by itself, just before them.
            longer = [terms[member] for member in members if keys[member] != stem]
            families += [Family(None, [terms[member]]) for member in members if keys[member] == stem]
            families += [Family(stem if len(longer) > 1 else None, longer)] * bool(longer)
    return families


def _stems(key: str, words: list[str], queued: set[str]) -> set[str]:
    """The term itself, its first and last word, and any queued term that it starts or ends with."""
    ends = {
        part for cut in range(1, len(key)) if not key[cut - 1 : cut + 1].isascii() for part in (key[:cut], key[cut:])
    }
    return {key} | {stem for stem in (*words[:1], *words[-1:], *(ends & queued)) if len(stem) > 1}
