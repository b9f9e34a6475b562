"""A term's evidence, added up over windows."""

from operator import itemgetter
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from shengci.lexicon.terms import MAX_SPELLINGS, Term

MAX_POINTS = 60

_POINTS_A_WINDOW = 7 * 24 * 4
_WORDINGS_SAMPLED = 32
_LEAST_TYPED_SHARE = 0.4


class History(msgspec.Struct, kw_only=True, gc=False):
    term: Term
    """The term over all windows: its total support, its mean score, and whether the miner has promoted it."""
    points: list[tuple[float, int]] = []
    """Recent window ends, each with the support that was new in it. Empty if only a preview has found it."""
    began: float = 0.0
    """The end of its first window."""
    variety: float = 0.0
    """Its wordings beyond one for each window. Each text adds to it once."""
    verdicts: dict[str, float] = {}
    """For each type that windows have given it, the support that was new in them."""
    preview_support: int = 0
    """The support with which a preview promoted it, until a window finds it."""
    support_against: int = 0
    """Its uses in windows that did not find it plausible. They weigh in the mean score, but are not its support."""

    @property
    def is_unconfirmed(self) -> bool:
        return self.term.promoted and self.preview_support > 0


class LowScore(NamedTuple):
    """A window's evidence against a string that it does not report."""

    score: float
    fresh_support: int


def lowered(past: History, low: LowScore) -> History:
    """With uses in which a window did not find the term plausible. They change only its mean score."""
    score = mean_score(past, *low)
    return replace(past, term=replace(past.term, score=score), support_against=past.support_against + low.fresh_support)


def uncounted_support(past: History | None, term: Term) -> int:
    """If no window has counted the term, all of its support is new to it, even that of earlier panes."""
    return term.fresh_support if past and past.points else term.support


def extended(past: History | None, term: Term, window_end: float, span: float) -> History:
    """With one more window of any time. `promoted` is still by that window alone."""
    wordings = term.evidence.get("wordings", 1)
    if past is None or not past.points:
        points = [(window_end, uncounted_support(past, term))]
        return History(term=term, points=points, began=window_end, variety=wordings - 1)
    fresh_wordings = (wordings - 1) * min(term.fresh_support / min(max(term.support, 1), _WORDINGS_SAMPLED), 1)
    before = past.term
    support = before.support + term.fresh_support
    verdicts = dict(past.verdicts or ({before.type: before.support} if before.type else {}))
    if term.type:
        verdicts[term.type] = verdicts.get(term.type, 0) + term.fresh_support
    spellings = tuple(dict.fromkeys([*before.spellings, *term.spellings]))
    times = [time for each in (before, term) for time in (each.first_seen, each.last_seen) if time is not None]
    whole = replace(
        term,
        text=term.text if term.support >= support / 2 else before.text,
        score=mean_score(past, term.score, term.fresh_support),
        support=support,
        type=_verdict(verdicts, support),
        spellings=spellings[:MAX_SPELLINGS],
        first_seen=min(times, default=None),
        last_seen=max(times, default=None),
    )
    return History(
        term=whole,
        points=_with_point(past.points, window_end, term.fresh_support, span / _POINTS_A_WINDOW),
        began=min(past.began, window_end),
        variety=past.variety + fresh_wordings,
        verdicts=verdicts,
        support_against=past.support_against,
    )


def _with_point(points: list[tuple[float, int]], end: float, support: int, step: float) -> list[tuple[float, int]]:
    """Windows that end within one step share a point, or a minute's hops would crowd out all the earlier ones."""
    *earlier, (last_end, last_support) = points
    if last_end <= end and -last_end // step == -end // step:
        return [*earlier, (end, last_support + support)]
    return sorted([*points, (end, support)], key=itemgetter(0))[-MAX_POINTS:]


def mean_score(past: History, score: float, support: int) -> float:
    before, weight = past.term.score, past.term.support + past.support_against
    return round(before + (score - before) * support / max(weight + support, 1), 4)


def _verdict(verdicts: dict[str, float], support: int) -> str | None:
    """The commonest type, unless the term has mostly been read as an ordinary word."""
    typed = sum(verdicts.values())
    return max(verdicts, key=verdicts.__getitem__) if verdicts and typed >= _LEAST_TYPED_SHARE * support else None
