"""Every rule that promotes or retracts a term, for `mine`, Python and the stream alike. Pure, and free of kernels.

In the order in which they act: within one window, by counts, scores and types; across windows; and in a
channel, which may have a tuning, or want a person's approval.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from msgspec.structs import replace

from shengci.lexicon.folding import fold
from shengci.lexicon.terms import Term
from shengci.miner.evidence import Evidence, LowScore, MinedTerm, extended, lowered, uncounted_support
from shengci.miner.noise import holds_laughter, looks_like_count
from shengci.miner.settings import Keep

PLAUSIBLE = 0.1
"""The score from which a stream keeps a candidate."""
LEAST_WORDINGS = 3
"""Fewer, and a string may be a phrase of one template or advert."""

_PROSE, _LEAST_NAMING_IN_PROSE = 0.9, 0.04
"""Below the second, a whole phrase of running text is an everyday one, like 见过 or 倒是."""
_WHOLLY_INSIDE = _NEARLY_ALL = 0.9
_MOSTLY = 0.5
_SHORTEST_CLAUSE = 4
"""A shorter string that always stands alone is a cry or a new word, not a sentence."""
_FREE_BITS, _CLEAN_EDGES = 1.5, 0.7
_NAMES = ("brand", "org", "work", "place")
"""What a string that looks like a count must be read as, to be a term."""
_AMPLE_WORDINGS = 8
_MOST_LENIENCE = 0.5
"""With ample wordings over several windows, the threshold falls by this share."""
_JUNK_SHARE = 0.55
"""Of the threshold. A term whose mean score falls below it is junk, whatever one window said."""
_FRAGMENT_SHARE = 0.8
_LIKELY = 0.5
"""The score from which a longer string is evidence against its parts, even with too few wordings to be promoted."""


class Findings(NamedTuple):
    """What mining makes of one body of texts."""

    terms: list[Term]
    implausible: dict[str, LowScore]
    """By key: the strings that stand free in these texts, and yet are passed over or not even plausible."""


class Tuned(NamedTuple):
    """What a tuning makes of a term on which it overrules the ranker."""

    score: float
    promoted: bool


def least_score(keep: Keep, threshold: float) -> float:
    """Below it, a candidate need not be reported."""
    return {"all": 0, "plausible": min(PLAUSIBLE, threshold), "promoted": threshold}[keep]


def promote_counted(terms: Sequence[Term]) -> None:
    """MC and FPC have no score: what passes the paper's filters is a word."""
    for term in terms:
        term.score, term.promoted = 1.0, True


class Signs(NamedTuple):
    """What the ranker knows of a term beside its score."""

    naming: float
    """The probability that it names something."""
    prose: float
    """Near 0 if its texts are listings, and 1 or more if they are running text."""
    in_known_word: bool
    opening: float
    """The share of its uses that open their text."""
    as_clause: float
    """The share that are a whole clause."""
    is_chat_mark: bool
    """A chat's face, such as /微笑, or the rest of a nickname that has a space in it."""


def promote_scored(terms: Sequence[Term], signs: Sequence[Signs], *, threshold: float) -> list[bool]:
    """Set `promoted` by one window's evidence. Returns whether each term is promoted or may yet be."""
    keys = [fold(term.text) for term in terms]
    eligible = [_is_eligible(*each) for each in zip(terms, keys, signs, strict=True)]
    for term, is_eligible in zip(terms, eligible, strict=True):
        term.promoted = is_eligible and term.score >= threshold and term.evidence["wordings"] >= LEAST_WORDINGS
    fragments = _fragments({key: term for key, term in zip(keys, terms, strict=True) if term.promoted})
    for index, key in enumerate(keys):
        if key in fragments:
            terms[index].promoted = eligible[index] = False
    return eligible


def passed_over(terms: Iterable[Term]) -> dict[str, LowScore]:
    """The evidence against terms that are not eligible. Whatever their scores, they are at best barely plausible."""
    return {
        fold(term.text): LowScore(min(term.score, PLAUSIBLE), term.fresh_support)
        for term in terms
        if term.fresh_support and _stands_free(term)
    }


def keys_needed(findings: Findings) -> list[str]:
    """The keys whose evidence `advance` may read or change."""
    keys = {fold(term.text): term for term in findings.terms}
    parts = (_parts_of(key) for key, term in keys.items() if _is_likely(term))
    return list(set(keys).union(findings.implausible, *parts))


def advance(
    stored: Mapping[str, Evidence], findings: Findings, window_end: float, span: float, threshold: float
) -> dict[str, Evidence]:
    """The evidence that one window, `span` seconds long, changes. The arguments stay as they are."""
    seen, changed = {fold(term.text): term for term in findings.terms}, {}
    for key, term in seen.items():
        past = stored.get(key)
        evidence = changed[key] = extended(past, term, window_end, span)
        if past and past.points:
            was_confirmed = past.term.promoted and not past.is_unconfirmed
            is_due = term.promoted or was_confirmed or _has_added_up(evidence, term, threshold)
            evidence.term.promoted = is_due and evidence.term.score >= _JUNK_SHARE * threshold
    for key in sorted(key for key, past in stored.items() if past.is_unconfirmed and key not in seen):
        # What earlier windows made of it still holds, but the score of a preview alone does not.
        past = stored[key]
        changed[key] = _retracted(past, score=past.term.score if past.points else 0.0)
    for key in [key for key, term in seen.items() if term.promoted]:
        # This window held each part as often as the whole, and did not find it even plausible.
        for part in sorted(part for part in _parts_of(key) if part in stored and part not in changed):
            past = stored[part]
            if past.term.promoted and _accounts_for(changed[key], past, span):
                changed[part] = _retracted(past)
    unreported = {key: past for key, past in stored.items() if past.term.promoted and key not in changed}
    wholes = {key: uncounted_support(stored.get(key), term) for key, term in seen.items() if _is_likely(term)}
    for key, low in sorted(_evidence_against(unreported, wholes, findings.implausible).items()):
        evidence = changed[key] = lowered(unreported[key], low)
        evidence.term.promoted = evidence.term.score >= _JUNK_SHARE * threshold
    return changed


def previewed(stored: Mapping[str, Evidence], terms: Sequence[Term], window_end: float) -> dict[str, Evidence]:
    """The evidence that a preview's promoted terms change. It adds to neither support nor mean score.

    It sees less text than windows do, so it overrules them only with twice the support that they had.
    """
    changed = {}
    for term in terms:
        past = stored.get(key := fold(term.text))
        least = 2 * max(past.term.weight, past.preview_support) if past else 0
        if not term.fresh_support or term.support < least or (past and past.term.promoted):
            continue
        if past and past.points:
            early = replace(past.term, promoted=True, type=term.type)
            changed[key] = replace(past, term=early, preview_support=term.support)
        else:
            changed[key] = Evidence(term=MinedTerm.of(term), began=window_end, preview_support=term.support)
    return changed


def is_liftable(term: MinedTerm) -> bool:
    """Whether a term lacks only the score, so that a tuning may promote it."""
    is_varied = term.measures.get("wordings", 0) >= LEAST_WORDINGS and has_free_edges(*_edges_of(term.measures))
    return bool(not term.promoted and term.score >= PLAUSIBLE and is_varied)


def takes_effect(term: MinedTerm | Tuned, *, already: bool, review: bool) -> bool:
    """Whether a promotion makes a term active. Under review it only keeps one that `already` is."""
    return term.promoted and (already or not review)


def waits_for_review(term: MinedTerm | Tuned, *, review: bool, threshold: float) -> bool:
    """Whether a candidate is one for a person to decide, and so must not expire."""
    return review and (term.promoted or term.score >= threshold)


def has_free_edges(left_entropy: Any, right_entropy: Any, clean_edges: Any) -> Any:
    """Whether a string's uses are its own, and not those of longer terms or across words. For numbers or arrays."""
    return (left_entropy >= _FREE_BITS) & (right_entropy >= _FREE_BITS) & (clean_edges >= _CLEAN_EDGES)


def _is_eligible(term: Term, key: str, signs: Signs) -> bool:
    is_stock_phrase = signs.as_clause >= _NEARLY_ALL and len(key) >= _SHORTEST_CLAUSE
    if signs.prose >= _PROSE and (signs.naming < _LEAST_NAMING_IN_PROSE or is_stock_phrase):
        return False
    if looks_like_count(key) and not (term.type in _NAMES or _opens_listings(term, signs)):
        return False
    return not (signs.in_known_word or signs.is_chat_mark or holds_laughter(key))


def _opens_listings(term: Term, signs: Signs) -> bool:
    """A brand leads its titles, whatever its number. An amount stands anywhere in them."""
    return signs.prose < _PROSE and signs.opening >= _MOSTLY and term.evidence["wordings"] >= _AMPLE_WORDINGS


def _retracted(evidence: Evidence, score: float = 0.0) -> Evidence:
    return replace(evidence, term=replace(evidence.term, promoted=False, score=score))


def _is_likely(term: Term) -> bool:
    return term.promoted or term.score >= _LIKELY


def _evidence_against(
    unreported: Mapping[str, Evidence], wholes: Mapping[str, int], implausible: Mapping[str, LowScore]
) -> dict[str, LowScore]:
    """A term's own uses if it stood free in this window, or else those of the commonest whole that it depends on."""
    inside: dict[str, LowScore] = {}
    for key, uses in wholes.items():
        for part in unreported.keys() & _parts_of(key):
            if _was_found_inside(key, unreported[part].term):
                low = LowScore(0.0, uses)
                inside[part] = max(inside.get(part, low), low)
    return inside | {key: implausible[key] for key in unreported.keys() & implausible.keys()}


def _was_found_inside(whole: str, part: MinedTerm) -> bool:
    """Whether a part depended on the whole even when it was last plausible, as 籽油 does on 菜籽油.

    It must have had few neighbours on one side, and edges that cut words. Either alone is common in true terms, such as
    a醇 in 维a醇 and 松露 in 黑松露, and texts that hold only the whole say nothing against those.
    """
    left, right, clean_edges = _edges_of(part.measures)
    is_bound = min(left, right) < _FREE_BITS and clean_edges < _CLEAN_EDGES
    return is_bound and any(whole in fold(example) for example in part.examples)


def _fragments(promoted: dict[str, Term]) -> set[str]:
    """Those that hardly occur outside a likelier term."""
    return {
        part
        for key, whole in promoted.items()
        if len(key) > 2
        for part in promoted.keys() & _parts_of(key)
        if whole.support >= _WHOLLY_INSIDE * promoted[part].support and _is_likelier(whole, promoted[part])
    }


def _is_likelier(whole: Term, part: Term) -> bool:
    """A part that has always the same neighbour on one side loses to a whole that stands free, whatever its score."""
    return whole.score > part.score or (_stands_free(whole) and not _stands_free(part))


def _has_added_up(evidence: Evidence, latest: Term, threshold: float) -> bool:
    bar = threshold * (1 - _MOST_LENIENCE * min(evidence.variety / _AMPLE_WORDINGS, 1))
    return evidence.variety >= LEAST_WORDINGS and min(evidence.term.score, latest.score) >= bar and _stands_free(latest)


def _accounts_for(whole: Evidence, part: Evidence, span: float) -> bool:
    """Whether the texts that gave a part its support can nearly all have been texts of the whole."""
    first, last = part.began - span, (part.points[-1][0] if part.points else part.began) + span
    meanwhile = sum(support for end, support in whole.points if first <= end <= last)
    return meanwhile >= _FRAGMENT_SHARE * part.term.weight


def _stands_free(term: Term) -> bool:
    return bool(has_free_edges(*_edges_of(term.evidence)))


def _edges_of(measures: Mapping[str, float]) -> list[float]:
    return [measures.get(name, 0) for name in ("left_entropy", "right_entropy", "clean_edges")]


def _parts_of(key: str) -> set[str]:
    return set(map(key.__getitem__, _slices_of_parts(len(key))))


@cache
def _slices_of_parts(size: int) -> list[slice]:
    return [slice(start, start + length) for length in range(2, size) for start in range(size - length + 1)]
