"""A term's evidence: what the windows have made of it, added up."""

from operator import itemgetter
from typing import NamedTuple

import msgspec
from msgspec import field
from msgspec.structs import replace

from shengci.lexicon.terms import JUDGED, MAX_SPELLINGS, Term

MAX_POINTS = 60

_POINTS_A_WINDOW = 7 * 24 * 4
_WORDINGS_SAMPLED = 32
_LEAST_TYPED_SHARE = 0.4


class MinedTerm(msgspec.Struct, kw_only=True, gc=False):
    """A `Term` over all windows. It has no support: a stored term has only one, which is counted in the archive."""

    text: str
    score: float = 0.0
    """The mean of the windows' scores."""
    weight: int = field(name="support", default=0)
    """Of that mean: the fresh support of each window that has reported the term, added up."""
    promoted: bool = False
    type: str | None = None
    spellings: tuple[str, ...] = ()
    first_seen: float | None = None
    last_seen: float | None = None
    measures: dict[str, float] = field(name="evidence", default={})
    examples: tuple[str, ...] = ()
    """These two are from the last window that reported it."""

    @classmethod
    def of(cls, term: Term) -> "MinedTerm":
        return cls(
            text=term.text,
            score=term.score,
            weight=term.support,
            promoted=term.promoted,
            type=term.type,
            spellings=term.spellings,
            first_seen=term.first_seen,
            last_seen=term.last_seen,
            measures=term.evidence,
            examples=term.examples,
        )


class Evidence(msgspec.Struct, kw_only=True, gc=False):
    term: MinedTerm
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
    weight_against: int = 0
    """Its uses in windows that did not find it plausible. They weigh in the mean score too."""

    @property
    def is_unconfirmed(self) -> bool:
        return self.term.promoted and self.preview_support > 0


class LowScore(NamedTuple):
    """A window's evidence against a string that it does not report."""

    score: float
    fresh_support: int


def lowered(past: Evidence, low: LowScore) -> Evidence:
    """With uses in which a window did not find the term plausible. They change only its mean score."""
    score = mean_score(past, *low)
    return replace(past, term=replace(past.term, score=score), weight_against=past.weight_against + low.fresh_support)


def uncounted_support(past: Evidence | None, term: Term) -> int:
    """If no window has counted the term, all of its support is new to it, even that of earlier panes."""
    return term.fresh_support if past and past.points else term.support


def extended(past: Evidence | None, term: Term, window_end: float, span: float) -> Evidence:
    """With one more window of any time. `promoted` is still by that window alone."""
    wordings = term.evidence.get("wordings", 1)
    if past is None or not past.points:
        return Evidence(
            term=MinedTerm.of(term), points=[(window_end, term.support)], began=window_end, variety=wordings - 1
        )
    fresh_wordings = (wordings - 1) * min(term.fresh_support / min(max(term.support, 1), _WORDINGS_SAMPLED), 1)
    before = past.term
    weight = before.weight + term.fresh_support
    verdicts = dict(past.verdicts or ({before.type: before.weight} if before.type else {}))
    if JUDGED in term.evidence:
        # The uses that earlier windows gave their verdicts on have been judged again.
        verdicts = {term.type: before.weight} if term.type else {}
    if term.type:
        verdicts[term.type] = verdicts.get(term.type, 0) + term.fresh_support
    spellings = tuple(dict.fromkeys([*before.spellings, *term.spellings]))
    times = (before.first_seen, before.last_seen, term.first_seen, term.last_seen)
    known_times = [time for time in times if time is not None]
    whole = replace(
        MinedTerm.of(term),
        text=term.text if term.support >= weight / 2 else before.text,
        score=mean_score(past, term.score, term.fresh_support),
        weight=weight,
        type=_verdict(verdicts, weight),
        spellings=spellings[:MAX_SPELLINGS],
        first_seen=min(known_times, default=None),
        last_seen=max(known_times, default=None),
    )
    return Evidence(
        term=whole,
        points=_with_point(past.points, window_end, term.fresh_support, span / _POINTS_A_WINDOW),
        began=min(past.began, window_end),
        variety=past.variety + fresh_wordings,
        verdicts=verdicts,
        weight_against=past.weight_against,
    )


def _with_point(points: list[tuple[float, int]], end: float, support: int, step: float) -> list[tuple[float, int]]:
    """Windows that end within one step share a point, or a minute's hops would crowd out all the earlier ones."""
    *earlier, (last_end, last_support) = points
    if last_end <= end and -last_end // step == -end // step:
        return [*earlier, (end, last_support + support)]
    return sorted([*points, (end, support)], key=itemgetter(0))[-MAX_POINTS:]


def mean_score(past: Evidence, score: float, support: int) -> float:
    before, weight = past.term.score, past.term.weight + past.weight_against
    return round(before + (score - before) * support / max(weight + support, 1), 4)


def _verdict(verdicts: dict[str, float], weight: int) -> str | None:
    """The commonest type, unless the term has mostly been read as an ordinary word."""
    typed = sum(verdicts.values())
    return max(verdicts, key=verdicts.__getitem__) if verdicts and typed >= _LEAST_TYPED_SHARE * weight else None
