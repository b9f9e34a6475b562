"""A term's evidence, added up over windows."""

import math
from operator import itemgetter

import msgspec
from msgspec.structs import replace

from shengci.lexicon.terms import MAX_SPELLINGS, Term

MAX_POINTS = 60

_WORDINGS_SAMPLED = 32


class History(msgspec.Struct, kw_only=True, gc=False):
    term: Term
    """The term over all windows: its total support, its mean score, and whether the miner has promoted it."""
    points: list[tuple[float, int]] = []
    """Recent window ends, each with the support that was new in it."""
    rising: float = 0.0
    """By how many standard deviations the last window's support is above the term's own past."""
    began: float = 0.0
    """The end of its first window."""
    variety: float = 0.0
    """Its wordings beyond one for each window. Each text adds to it once."""


def extended(past: History | None, term: Term, window_end: float, span: float) -> History:
    """With one more window of any time, `span` seconds long. `promoted` is still by that window alone."""
    wordings = term.evidence.get("wordings", 1)
    if past is None:
        # No window has counted the term, so all of its support is new to it.
        points = [(window_end, term.support)]
        return History(term=term, points=points, rising=term.support, began=window_end, variety=wordings - 1)
    fresh_wordings = (wordings - 1) * min(term.fresh_support / min(max(term.support, 1), _WORDINGS_SAMPLED), 1)
    before = past.term
    support = before.support + term.fresh_support
    score = before.score + (term.score - before.score) * term.fresh_support / max(support, 1)
    usual = max(support - term.support, 0) / max((window_end - past.began) / span, 1)
    spellings = tuple(dict.fromkeys([*before.spellings, *term.spellings]))
    times = [time for each in (before, term) for time in (each.first_seen, each.last_seen) if time is not None]
    whole = replace(
        term,
        text=term.text if term.support >= support / 2 else before.text,
        score=round(score, 4),
        support=support,
        type=term.type if term.type and (term.support >= support / 2 or not before.type) else before.type,
        spellings=spellings[:MAX_SPELLINGS],
        first_seen=min(times, default=None),
        last_seen=max(times, default=None),
    )
    is_newest = window_end >= past.points[-1][0]
    return History(
        term=whole,
        points=sorted([*past.points, (window_end, term.fresh_support)], key=itemgetter(0))[-MAX_POINTS:],
        rising=max(term.support - usual, 0) / math.sqrt(usual + 1) if is_newest else past.rising,
        began=min(past.began, window_end),
        variety=past.variety + fresh_wordings,
    )
