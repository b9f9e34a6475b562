"""Which watched words have surged in the last day of an archive's text."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.miner.trends.archive import Archive, Lines
from shengci.miner.trends.floods import near_duplicates
from shengci.miner.trends.listings import Listings
from shengci.miner.trends.ranking import example_of, rise
from shengci.miner.trends.repeats import LEAST_GROWTH

DAY = 86400

_PAST_DAYS = 7
_LEAST_COUNT, _LEAST_RISE = 5, 3.0


class Surge(NamedTuple):
    term: str
    now: int
    before: int
    """Texts in the 24 hours up to `at`, and in the 24 before those."""
    at: int
    example: str


def surges_of(archive: Archive, words: Sequence[str]) -> list[Surge]:
    """By the test for a rising word, with days for periods and a higher bar."""
    listings = Listings(archive)
    listings.counts &= ~archive.lines["is_baseline"]
    times = archive.lines["first"][listings.counts]
    if not len(times) or times.max() - times.min() < DAY:
        return []
    at = int(times.max())
    day_count = min(int(at - times.min()) // DAY, _PAST_DAYS) + 1
    # It compares all of the week's texts, so it waits until a word has doubled.
    volumes = cache(partial(_volumes, listings, at, day_count))
    return [surge for word in words if (surge := _surge(listings, word, at, day_count, volumes))]


def _counted(listings: Listings, lines: Lines, at: int, day_count: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The indexes of those of some lines that count in the last days, and each line's day, the newest being 0."""
    archive = listings.archive
    days = (at - archive.lines["first"][lines]) // DAY
    recent = np.flatnonzero(listings.counts[lines] & (days < day_count))
    return recent[~near_duplicates(archive, lines[recent], days[recent]).is_surplus], days


def _volumes(listings: Listings, at: int, day_count: int) -> NDArray[Any]:
    archive = listings.archive
    lines = np.flatnonzero(archive.lines["kept"] & (archive.lines["version"] == 0))
    recent, days = _counted(listings, lines, at, day_count)
    weights = archive.lines["count"][lines[recent]] if archive.counting == "messages" else None
    return np.bincount(days[recent], weights, day_count)


def _surge(listings: Listings, word: str, at: int, day_count: int, volumes: Callable[[], NDArray[Any]]) -> Surge | None:
    archive, mentions = listings.archive, listings.mentions([word])
    held = archive.lines[mentions.lines]
    recent, days = _counted(listings, mentions.lines, at, day_count)
    counts: NDArray[Any]
    if archive.counting == "messages":
        counts = np.bincount(days[recent], held["count"][recent], day_count)
    else:
        distinct = np.unique(held["identity"][recent] + days[recent].astype(np.uint64), return_index=True)[1]
        counts = np.bincount(days[recent[distinct]], minlength=day_count)
    if counts[0] < max(_LEAST_COUNT, LEAST_GROWTH * counts[1]):
        return None
    if rise(counts[0], volumes()[0], counts[1:], volumes()[1:]) < _LEAST_RISE:
        return None
    latest = recent[np.argmax(held["first"][recent])]
    example = example_of(archive, word, mentions.lines[latest], mentions.places[latest])
    return Surge(word, int(counts[0]), int(counts[1]), at, example)
