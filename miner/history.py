"""A term's life across windows: evidence adds up, candidates are promoted, fragments are retracted."""

import math
from collections.abc import Mapping, Sequence

import msgspec
from msgspec.structs import replace

from shengci.lexicon.folding import fold
from shengci.lexicon.terms import MAX_SPELLINGS, Term
from shengci.miner.settings import MiningSettings

MAX_POINTS = 60
LEAST_WORDINGS = 3
"""Fewer, and a string may be a phrase of one template or advert."""

_WORDINGS_SAMPLED = 32
_AMPLE_WORDINGS = 8
_MOST_LENIENCE = 0.6
"""With ample wordings over several windows, the threshold falls by this share."""
_FREE_BITS, _CLEAN_EDGES = 1.5, 0.7
_FRAGMENT_SHARE = 0.8


class History(msgspec.Struct, kw_only=True, gc=False):
    term: Term
    """The term over all windows: its total support, its mean score, and in `promoted` the miner's standing verdict."""
    points: list[tuple[float, int]] = []
    """Recent window ends, each with the support that was new in it."""
    rising: float = 0.0
    """By how many standard deviations the last window's support is above the term's own past."""
    began: float = 0.0
    """The end of its first window."""
    variety: float = 0.0
    """Its wordings beyond one for each window. Each text adds to it once."""


def parts_of(key: str) -> set[str]:
    return {key[start:end] for start in range(len(key)) for end in range(start + 2, len(key) + 1)} - {key}


def keys_needed(terms: Sequence[Term]) -> list[str]:
    """The keys whose histories `advance` may read or change."""
    keys = {fold(term.text): term for term in terms}
    return list(set(keys).union(*(parts_of(key) for key, term in keys.items() if term.promoted)))


def advance(
    histories: Mapping[str, History], terms: Sequence[Term], window_end: float, span: float, settings: MiningSettings
) -> dict[str, History]:
    """The histories that the terms of one window, `span` seconds long, change. The arguments stay as they are."""
    seen = {fold(term.text): term for term in terms}
    changed = {key: _advanced(histories.get(key), term, window_end, span, settings) for key, term in seen.items()}
    for key in [key for key, term in seen.items() if term.promoted]:
        # This window held each part as often as the whole, and did not find it even plausible.
        for part in sorted(part for part in parts_of(key) if part in histories and part not in seen):
            past = histories[part]
            if past.term.promoted and _accounts_for(changed[key], past, span):
                changed[part] = replace(past, term=replace(past.term, promoted=False, score=0.0), rising=0.0)
    return changed


def _accounts_for(whole: History, part: History, span: float) -> bool:
    """Whether the texts that gave a part its support can nearly all have been texts of the whole."""
    first, last = part.began - span, part.points[-1][0] + span
    meanwhile = sum(support for end, support in whole.points if first <= end <= last)
    return meanwhile >= _FRAGMENT_SHARE * part.term.support


def stands_free(term: Term) -> bool:
    evidence = term.evidence
    sides = min(evidence.get("left_entropy", 0), evidence.get("right_entropy", 0))
    return sides >= _FREE_BITS and evidence.get("clean_edges", 0) >= _CLEAN_EDGES


def _advanced(past: History | None, term: Term, window_end: float, span: float, settings: MiningSettings) -> History:
    wordings = term.evidence.get("wordings", 1)
    fresh_wordings = (wordings - 1) * min(term.fresh_support / min(max(term.support, 1), _WORDINGS_SAMPLED), 1)
    if past is None:
        # No window has counted the term, so all of its support is new to it.
        points = [(window_end, term.support)]
        return History(term=term, points=points, rising=term.support, began=window_end, variety=wordings - 1)
    before, variety = past.term, past.variety + fresh_wordings
    support = before.support + term.fresh_support
    score = before.score + (term.score - before.score) * term.fresh_support / max(support, 1)
    bar = settings.threshold * (1 - _MOST_LENIENCE * min(variety / _AMPLE_WORDINGS, 1))
    earned = variety >= LEAST_WORDINGS and min(score, term.score) >= bar and stands_free(term)
    usual = max(support - term.support, 0) / max((window_end - past.began) / span, 1)
    spellings = tuple(dict.fromkeys([*before.spellings, *term.spellings]))
    whole = replace(
        term,
        text=term.text if term.support >= support / 2 else before.text,
        score=round(score, 4),
        support=support,
        promoted=before.promoted or term.promoted or earned,
        type=term.type if term.type and (term.support >= support / 2 or not before.type) else before.type,
        spellings=spellings[:MAX_SPELLINGS],
        first_seen=term.first_seen if before.first_seen is None else before.first_seen,
    )
    return History(
        term=whole,
        points=[*past.points, (window_end, term.fresh_support)][-MAX_POINTS:],
        rising=max(term.support - usual, 0) / math.sqrt(usual + 1),
        began=past.began,
        variety=variety,
    )
