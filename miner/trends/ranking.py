"""Which words are new or rising in a period, best first."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.lexicon.dictionary import base_dictionary
from shengci.lexicon.folding import Batch, fold
from shengci.lexicon.segmentation import INSIDE, cut
from shengci.lexicon.snapshot import Snapshot
from shengci.lexicon.terms import State
from shengci.lexicon.titles import LONGEST_PROMOTION, promotion_sizes
from shengci.miner.near_duplicates import NO_GROUP
from shengci.miner.trends.archive import Archive, Lines
from shengci.miner.trends.periods import MIX, Periods
from shengci.miner.trends.repeats import LEAST_COUNT, LEAST_GROWTH, doubled_strings

Direction = Literal["new", "rising"]
Standing = State | Literal["known"]

LEAST_SCORE = 0.5
"""Of a candidate that is taken for a word."""
MOST_EARLIER_MENTIONS = 1
"""Of a word that is still new."""

_BASELINE_PERIODS = 4
_PRIOR_MENTIONS = 0.5
_NEW_DEVIANCE = 2 * math.log(1 + _BASELINE_PERIODS)
"""What each mention adds to the test when there is no past, and the volume is steady."""
LEAST_RISE, _LEAST_UNTYPED_INTEREST = 2.0, 2.5
_UNTYPED, _UNTYPED_IN_LISTINGS, _UNTYPED_KNOWN, _EVERYDAY, _CANDIDATE = 0.8, 0.75, 0.85, 0.6, 0.9
_ATTRIBUTE = 0.55
_EVERYDAY_LOG_PROBABILITY = -11.0
_SHARE_OF_SMALLER, _SHARE_OF_LARGER, _MOST, _MANY_MORE = 0.5, 0.2, 0.75, 10
_CONTEXT, _CONTEXTS_SAMPLED, _TEXTS_PER_WORDING, _LEAST_WORDINGS = 4, 64, 3, 2
_LEAST_WHOLE_SHARE = 0.6
_EXAMPLES, _EXAMPLE_MARGIN = 5, 24
_NAMING_TAGS = frozenset(["n", "nr", "nrfg", "nrt", "ns", "nt", "nz", "j", "vn", "l", "t"])
_OPENINGS_SAMPLED = 8
_NOT_WORDING = re.compile(r"[\W\d_]+")


class Word(NamedTuple):
    """What a lexicon knows of a string."""

    text: str
    type: str | None = None
    state: Standing = "known"
    first_seen: float | None = None


Vocabulary = Callable[[list[str]], Mapping[str, Word]]
"""Gives those of some keys that are words beyond jieba's, or are rejected."""


@dataclass
class Mover:
    key: str
    word: Word
    direction: Direction
    series: list[int]
    """Period 0 first."""
    rise: float
    """In standard deviations."""
    support: int
    first_seen: float
    last_seen: float
    has_undated: bool
    was_opening: bool
    """Whether it stood at the start of its texts, before a colon, in the period before."""
    lines: Lines
    places: NDArray[np.int64]
    """Its distinct texts in the period, and where each has it."""
    examples: list[str] = field(default_factory=list)
    related: list[str] = field(default_factory=list)
    is_imported: bool = False
    """Whether a team's list holds it. Such a word may rise, but is never new."""


def movers(periods: Periods, vocabulary: Vocabulary, recent_keys: Callable[[], Iterable[str]]) -> list[Mover]:
    """The words that are new or rising, in no order. `recent_keys` gives words to count even if a sample lacks them."""
    strings, is_sampled = doubled_strings(periods)
    if is_sampled:
        strings = list({*strings, *recent_keys()})
    found = vocabulary(strings)
    words = {key: Word(key) for key in compress(strings, base_dictionary().knows(strings))} | dict(found)
    keys = sorted(words)
    mentions, moving = periods.listings.mentions(keys), []
    for key, start, stop in zip(keys, mentions.bounds.tolist(), mentions.bounds[1:].tolist(), strict=False):
        if mover := _mover(periods, key, words[key], mentions.lines[start:stop], mentions.places[start:stop]):
            moving.append(mover)
    snapshot = Snapshot(key for key, word in found.items() if word.state != "rejected")
    return _used_as_words(periods, _without_rejected(moving), snapshot)


def rise(count: float, volume: float, past_counts: NDArray[Any], past_volumes: NDArray[Any]) -> float:
    """How far a count is over what its volume and the past, newest first, lead one to expect: the root of a G-test.

    The rate expected is the last period's or that of the last few, whichever is higher. A word that has fallen by
    more than chance is one that comes and goes, and its rise is divided accordingly, as in a quasi-Poisson model.
    """
    exposure = float(past_volumes[:_BASELINE_PERIODS].sum())
    if not (exposure and volume):
        return 0.0
    past = max(past_counts[:_BASELINE_PERIODS].sum(), past_counts[0] * exposure / (past_volumes[0] or math.inf))
    past += _PRIOR_MENTIONS
    rate = (count + past) / (volume + exposure)
    if count <= rate * volume:
        return 0.0
    deviance = 2 * (count * math.log(count / (rate * volume)) + past * math.log(past / (rate * exposure)))
    pairs, pair_volumes = past_counts[:-1] + past_counts[1:], past_volumes[:-1] + past_volumes[1:]
    shares = past_volumes[:-1] / np.maximum(pair_volumes, 1)
    falls = np.minimum(past_counts[:-1] - pairs * shares, 0)
    dispersion = (falls**2 / np.maximum(pairs * shares * (1 - shares), 1)).sum() / max(len(pairs), 1)
    return math.sqrt(deviance / max(dispersion, 1))


def _mover(periods: Periods, key: str, word: Word, lines: Lines, places: NDArray[np.int64]) -> Mover | None:
    numbers = periods.number[lines]
    recent = (numbers >= 0) & (numbers < periods.count)
    daily, distinct = (
        np.bincount(numbers[recent], weights[lines[recent]], periods.count)
        for weights in (periods.daily, periods.distinct)
    )
    if any(counts[0] < max(LEAST_COUNT, LEAST_GROWTH * counts[1]) for counts in (daily, distinct)):
        return None
    is_older = word.first_seen is not None and word.first_seen < periods.archive.lines["first"][lines].min()
    earlier = daily[1:].sum() + periods.archive.weight_of(lines[numbers >= periods.count])
    is_known = is_older or periods.archive.lines["is_baseline"][lines].any()
    is_new = not is_known and earlier <= MOST_EARLIER_MENTIONS
    now = np.flatnonzero((numbers == 0) & (periods.distinct[lines] > 0))
    # An identity's author is in its low bits. Unless they are mixed in, a sample holds one text by all its authors.
    now = now[np.argsort(periods.archive.lines["identity"][lines[now]] * MIX, kind="stable")]
    count = distinct[0]
    if periods.archive.counting != "messages":
        count *= _independent_share(periods, key, lines[now], places[now])
    if is_new:
        # All the past is its baseline. Beyond a few periods, a longer one makes it no more striking.
        height = rise(count, periods.volumes[0], np.array([earlier]), np.array([periods.past_volume]))
        height = min(height, math.sqrt(_NEW_DEVIANCE * count))
    else:
        height = rise(count, periods.volumes[0], distinct[1:], periods.volumes[1:])
    if height < LEAST_RISE:
        return None
    direction: Direction = "new" if is_new else "rising"
    past = periods.archive.lines[lines[numbers >= 0]]
    support = int(past["count"].sum()) if periods.archive.counting == "messages" else len(np.unique(past["identity"]))
    seen = word.first_seen if is_older and word.first_seen else float(past["first"].min()), float(past["last"].max())
    series, has_undated = daily.astype(int).tolist(), not periods.archive.lines["dated"][lines].all()
    was_opening = _opens(periods.archive, key, lines[numbers == 1])
    return Mover(
        key, word, direction, series, height, support, *seen, has_undated, was_opening, lines[now], places[now]
    )


def _opens(archive: Archive, key: str, lines: Lines) -> bool:
    if len(lines) < LEAST_COUNT:
        return False
    some = archive.lines[lines]
    starts = some["start"][np.argsort(some["identity"])[:_OPENINGS_SAMPLED]].tolist()
    texts = [archive.spelled(start, start + LONGEST_PROMOTION + 1).partition("\n")[0] for start in starts]
    promotions = [fold(text[:size]) for text, size in zip(texts, promotion_sizes(texts), strict=True)]
    return sum(key in promotion for promotion in promotions) >= _MOST * len(starts)


def example_of(archive: Archive, key: str, line: int, place: int, margin: int = _EXAMPLE_MARGIN) -> str:
    start, stop, whole = place - margin, place + len(key) + margin, archive.lines[line]
    is_cut = int(start > whole["start"]), int(stop < whole["start"] + whole["length"])
    return "…" * is_cut[0] + archive.excerpt(line, start, stop) + "…" * is_cut[1]


def _without_rejected(moving: list[Mover]) -> list[Mover]:
    """Nor may a part of a rejected word take its place, unless that is a term itself."""
    rejected = [mover for mover in moving if mover.word.state == "rejected"]
    return [
        mover
        for mover in moving
        if mover.word.state == "active"
        or not any(mover.key in each.key and len(each.lines) >= _MOST * len(mover.lines) for each in rejected)
    ]


def _independent_share(periods: Periods, key: str, lines: Lines, places: NDArray[np.int64]) -> float:
    """Of a word's texts. Those that share a wording count for a few at most, and one wording alone for nothing.

    Near-duplicates are one wording. A flood and one more text are not enough, since any word has a chance mention.
    """
    archive, sampled, wordings, groups = periods.archive, min(len(lines), _CONTEXTS_SAMPLED), set(), set()
    least = _LEAST_WORDINGS + int(periods.is_large[lines].any())
    some = lines[:sampled]
    for line, place, group in zip(some.tolist(), places[:sampled].tolist(), periods.groups[some].tolist(), strict=True):
        if group != NO_GROUP and group in groups:
            continue
        groups.add(group)
        wordings.add(_NOT_WORDING.sub("", archive.excerpt(line, place - _CONTEXT, place + len(key) + _CONTEXT)))
        if len(wordings) >= max(least, sampled / _TEXTS_PER_WORDING):
            return 1.0
    return _TEXTS_PER_WORDING * len(wordings) / sampled if len(wordings) >= least else 0.0


def _used_as_words(periods: Periods, moving: list[Mover], snapshot: Snapshot) -> list[Mover]:
    """Not 生化 in 花生化妆品. Also gives each its examples and its commonest spelling."""
    if not moving:
        return []
    archive = periods.archive
    lines = np.unique(np.concatenate([mover.lines[:_CONTEXTS_SAMPLED] for mover in moving]))
    batch = archive.folded(lines)
    edges, whole = np.array([cut(batch), cut(batch, snapshot)]) != INSIDE, []
    for mover in moving:
        some, places, size = mover.lines[:_CONTEXTS_SAMPLED], mover.places[:_CONTEXTS_SAMPLED], len(mover.key)
        starts = batch.starts[np.searchsorted(lines, some)] + places - archive.lines["start"][some]
        stands = (edges[:, starts] & edges[:, starts + size]).any(axis=0)
        if stands.mean() >= _LEAST_WHOLE_SHARE:
            chosen = list(zip(some[stands].tolist(), places[stands].tolist(), strict=True))[:_EXAMPLES]
            mover.examples = [example_of(archive, mover.key, line, at) for line, at in chosen]
            if mover.word.state == "known":
                [(spelling, _)] = Counter(archive.spelled(at, at + size) for _, at in chosen).most_common(1)
                mover.word = mover.word._replace(text=spelling)
            whole.append(mover)
    return whole


def ranked(moving: Sequence[Mover], *, shop_types: Collection[str], attributes: Collection[str]) -> list[Mover]:
    """Those worth a reader's glance, best first. The other words of a phrase or a story go under `related`.

    A word whose type is one of `attributes` only describes goods, and must rise further than a name.
    """
    kinds = [mover.word.type for mover in moving if mover.word.type]
    in_listings = sum(kind in shop_types for kind in kinds) > len(kinds) / 2
    moving = _without_banners(moving) if in_listings else moving
    names = {mover.key for mover in moving if mover.word.type and mover.word.type not in attributes}
    weights = _weights(moving, names, in_listings)
    interest = {mover.key: mover.rise * weight for mover, weight in zip(moving, weights, strict=True)}
    stories: list[list[Mover]] = []
    stories_of_line: dict[int, list[int]] = {}
    for mover in sorted(moving, key=lambda mover: (-interest[mover.key], -len(mover.key), mover.key)):
        lines = mover.lines.tolist()
        shared = Counter(number for line in lines for number in stories_of_line.get(line, ())).most_common()
        story = next(
            (stories[number] for number, count in shared if _is_one_story(stories[number][0], mover, count)), []
        )
        if story and interest[mover.key]:
            story.append(mover)
        elif interest[mover.key] >= (LEAST_RISE if mover.key in names else _LEAST_UNTYPED_INTEREST):
            for line in lines:
                stories_of_line.setdefault(line, []).append(len(stories))
            stories.append([mover])
    return [_told(story, names) for story in stories]


def _without_banners(moving: Sequence[Mover]) -> Sequence[Mover]:
    """What already opened listings is a shop's standing banner, unless that is where the shop writes its brands."""
    others = [mover for mover in moving if not mover.was_opening]
    brands, other_brands = (sum(mover.word.type == "brand" for mover in some) for some in (moving, others))
    return others if other_brands >= brands / 2 else moving


def _weights(moving: Sequence[Mover], names: set[str], in_listings: bool) -> list[float]:
    """Names count in full. Other words count for less in listings, where they are attributes, and if everyday."""
    dictionary, weights = base_dictionary(), []
    numbers = dictionary.table.get(Batch.of([mover.key for mover in moving])).tolist()
    for mover, number in zip(moving, numbers, strict=True):
        word, is_name = mover.word, mover.key in names
        weight = 1.0 if is_name else _ATTRIBUTE if word.type else _UNTYPED_IN_LISTINGS if in_listings else _UNTYPED
        if word.state == "known" and not is_name and number:
            weight *= dictionary.tag_names[dictionary.tags[number]] in _NAMING_TAGS
            weight *= _EVERYDAY if dictionary.log_probabilities[number] > _EVERYDAY_LOG_PROBABILITY else _UNTYPED_KNOWN
        weights.append(weight * (_CANDIDATE if word.state == "candidate" else 1))
    return weights


def _is_one_story(head: Mover, other: Mover, shared: int) -> bool:
    smaller, larger = sorted([len(head.lines), len(other.lines)])
    is_part = head.key in other.key or other.key in head.key
    return shared >= _SHARE_OF_SMALLER * smaller and (is_part or shared >= _SHARE_OF_LARGER * larger)


def _told(story: list[Mover], names: set[str]) -> Mover:
    """Under its best word, unless a longer one has most of its texts, or a part of it has many more of its own."""
    best = story[0]
    rivals = [each for each in story if each.key in names or best.key not in names]
    wholes = (each for each in rivals if best.key in each.key and len(each.lines) >= _MOST * len(best.lines))
    parts = (each for each in rivals if each.key in best.key and len(each.lines) >= len(best.lines) + _MANY_MORE)
    head = next(parts, None) or max(wholes, key=lambda each: len(each.key))
    imported = [each for each in story if each.is_imported and len(each.lines) >= _MOST * len(head.lines)]
    # Nor is an imported brand new under its other name, or with a word added.
    if any(each is head or each.word.type == head.word.type == "brand" for each in imported):
        head.direction = "rising"
    keys = [each.key for each in story]
    # 氮化 adds nothing to 氮化镓.
    head.related = [each.word.text for each in story if each is not head and sum(each.key in key for key in keys) == 1]
    return head
