"""An archive's dated lines by period, the newest first, and how busy each period was."""

from datetime import date

import numpy as np
from numpy.typing import NDArray

from shengci.core.errors import ShengciError
from shengci.core.plurals import number_of
from shengci.lexicon.folding import HAN, class_table
from shengci.miner.near_duplicates import NO_GROUP
from shengci.miner.trends.archive import Archive, Lines
from shengci.miner.trends.bulk import LONGEST_GAP_DAYS, bulk_span, clock_day
from shengci.miner.trends.floods import near_duplicates
from shengci.miner.trends.listings import Listings

PERIODS = 8
"""The length of a series."""

LEAST_VOLUME_SHARE = 0.05
_COMMON_CHARACTERS, _FEWEST_COMMON, _LEAST_USES = 300, 30, 3
_LINES_SAMPLED = 20_000
MIX = np.uint64(0x9E3779B97F4A7C15)
_NONE_DATED = "There is no dated text: trends need a time on each record, in `ts_field`."
_NONE_KEPT = (
    "No dated text is kept: it was read by 0.1.0, or has passed `history` or `history_cap`. "
    "Trends need two periods of text within those."
)


class TooLittleTextError(ShengciError):
    """There is nothing to compare. The message says why, in place of a list."""


def dated_span(archive: Archive) -> tuple[date, date] | None:
    """The days of the oldest and the newest dated text, leaving out strays."""
    lines = archive.lines
    is_dated = lines["kept"] & lines["dated"]
    return span_of(lines["day"][is_dated], lines["has_own_time"][is_dated])


def span_of(days: NDArray[np.int32], has_own_time: NDArray[np.bool_]) -> tuple[date, date] | None:
    """The same from each dated text's day."""
    texts, own, arrived = map(_texts_by_day, (days, days[has_own_time], days[~has_own_time]))
    # One batch that was posted with no times, long after the dated text, is not yet a stream.
    if own and arrived and not clock_day(arrived) and min(arrived) > max(own) + LONGEST_GAP_DAYS:
        texts = own
    return (date.fromordinal((span := bulk_span(texts))[0]), date.fromordinal(span[1])) if texts else None


def _texts_by_day(days: NDArray[np.int32]) -> dict[int, int]:
    return dict(zip(*(each.tolist() for each in np.unique(days, return_counts=True)), strict=True))


class Periods:
    """Period 0 is the `days` that end with `end`. Each line has a `number`: its period's, or -1 to be left out."""

    def __init__(self, archive: Archive, *, days: int, end: date | None, containing: str, is_partial: bool) -> None:
        lines = archive.lines
        self.listings = Listings(archive)
        if not (span := dated_span(archive)):
            if is_partial and not lines["kept"].any():
                raise TooLittleTextError(_NONE_KEPT, code="none_kept")
            raise TooLittleTextError(_NONE_DATED, code="none_dated")
        first_day, last_day = (day.toordinal() for day in span)
        if not (is_news := lines["kept"] & lines["dated"] & ~lines["is_baseline"]).any():
            raise TooLittleTextError(
                "All the dated text is of a baseline, which is no news. Add later text.", code="only_baseline"
            )
        last_day = min(last_day, int(lines["day"][is_news].max()))
        self.archive, self.days, self.since = archive, days, date.fromordinal(first_day)
        self.end = end or date.fromordinal(last_day)
        self.count = min((self.end.toordinal() - first_day + 1) // days, PERIODS)
        self.start = date.fromordinal(max(self.end.toordinal() - days + 1, 1))
        newest = date.fromordinal(last_day)
        if self.count < 2:
            is_outside = self.end < self.since or self.start > newest
            raise self._empty_period(newest) if is_outside else self._short_past(newest, is_partial)
        self.number = np.where(self.listings.counts, np.maximum((self.end.toordinal() - lines["day"]) // days, -1), -1)
        # A baseline may be the past, but never what rises: its dates may be those of the export.
        self.number[lines["is_baseline"] & (self.number == 0)] = -1
        recent = self._recent()
        self.groups, self.is_large = np.full(len(lines), NO_GROUP, np.int32), np.zeros(len(lines), np.bool_)
        """The near-duplicates that each line is one of, and whether they are very many."""
        self.groups[recent], self.is_large[recent], is_surplus = near_duplicates(archive, recent, self.number[recent])
        self.number[recent[is_surplus]] = -1
        now, before = (np.count_nonzero(self.number == number) for number in (0, 1))
        if not now:
            raise self._empty_period(newest)
        if before < LEAST_VOLUME_SHARE * now:
            raise TooLittleTextError(
                f"The past is too short: the {days}d before {self.start} have {number_of(int(before), 'text')}, "
                f"too few to compare with {now:,}. Add older text, or choose another period.",
                code="thin_past",
                values=(self.start, f"{before:,}", f"{now:,}"),
            )
        if containing:
            holds = np.zeros(len(lines), np.bool_)
            holds[archive.mentions([containing]).lines] = True
            self.number[~holds] = -1
            if not (self.number == 0).any():
                message = f"No text from {self.start} to {self.end} holds {containing!r}."
                raise TooLittleTextError(message, code="word_absent", values=(containing, self.start, self.end))
            if not (self.number > 0).any():
                raise TooLittleTextError(
                    f"There is nothing to compare with: no text before {self.start} holds {containing!r}. "
                    "Leave the word out to see whether it is new itself.",
                    code="word_without_past",
                    values=(containing, self.start),
                )
        recent = self._recent()
        self.daily = self._weights(recent, lines["day"][recent])
        """What each line adds to a count, in which a text stands once for each day that it came."""
        self.distinct = self._weights(recent, self.number[recent])
        """The same with a text once in a period, which is what a test may take as independent."""
        # An edit may bring a new word, but it is no new text.
        is_listing = lines["version"][recent] == 0
        searched = recent[(self.distinct[recent] > 0) & (is_listing | (self.number[recent] == 0))]
        self._lines: list[Lines] = [searched[self.number[searched] == number] for number in range(self.count)]
        self.texts = np.bincount(self.number[recent], self.daily[recent] * is_listing, self.count).astype(np.int64)
        self.volumes = self._volumes()
        self.past_volume = self.volumes[1:].sum() + archive.weight_of(np.flatnonzero(self.number >= self.count))

    def lines(self, number: int) -> Lines:
        """A period's distinct texts. Those of period 0 include the edits of items."""
        return self._lines[number]

    def holding(self, key: str) -> tuple[Lines, NDArray[np.int64]]:
        """The lines that make up a word's count in period 0, the newest first, and where each has it."""
        found = self.listings.mentions([key])
        counted = np.flatnonzero((self.number[found.lines] == 0) & (self.daily[found.lines] > 0))
        counted = counted[np.argsort(-self.archive.lines["last"][found.lines[counted]], kind="stable")]
        return found.lines[counted], found.places[counted]

    def _empty_period(self, newest: date) -> TooLittleTextError:
        return TooLittleTextError(
            f"There is no text from {self.start} to {self.end}; the oldest is of {self.since}, "
            f"and the newest is of {newest}. Choose another end.",
            code="empty_period",
            values=(self.start, self.end, self.since, newest),
        )

    def _short_past(self, newest: date, is_partial: bool) -> TooLittleTextError:
        """A shorter period is advised only if there are two days to compare."""
        end = min(self.end, newest)
        longest, keep = ((end - self.since).days + 1) // 2, ", or raise `history` and `history_cap`" * is_partial
        if not longest:
            message = f"The past is too short: no text is dated before {end}. Add text of another day{keep}."
            return TooLittleTextError(message, code="one_day", values=(end,))
        return TooLittleTextError(
            f"The past is too short: the text starts on {self.since}, and a period of {self.days}d to {self.end} "
            f"needs as long again before it. Add older text, or shorten the period to {longest}d, up to {end}{keep}.",
            code="short_past",
            values=(self.since, self.days, longest, end),
        )

    def _recent(self) -> Lines:
        return np.flatnonzero((self.number >= 0) & (self.number < self.count))

    def _weights(self, chosen: Lines, groups: NDArray[np.int32]) -> NDArray[np.int64]:
        lines, weights = self.archive.lines, np.zeros(len(self.number), np.int64)
        if self.archive.counting == "messages":
            weights[chosen] = lines["count"][chosen]
        else:
            weights[chosen[np.unique(lines["identity"][chosen] + groups.astype(np.uint64) * MIX, True)[1]]] = 1
        return weights

    def _volumes(self) -> NDArray[np.float64]:
        """Each period's, in texts of period 0: the median ratio of the counts of common characters (as in DESeq).

        Unlike the number of texts, that is not moved by a flood of one advert.
        """
        listed = self._lines[0][self.archive.lines["version"][self._lines[0]] == 0]
        periods = [listed if len(listed) else self._lines[0], *self._lines[1:]]
        sizes = np.array([self.distinct[lines].sum() for lines in periods], np.float64)
        uses = np.zeros((self.count, 1 << 16))
        for number, lines in enumerate(periods):
            if len(lines):
                # By identity, so that the order of arrival has no effect.
                some = lines[np.argsort(self.archive.lines["identity"][lines])[:_LINES_SAMPLED]]
                codes, starts = self.archive.folded(some)
                weights = np.repeat(self.distinct[some], np.diff(starts)) * (class_table()[codes] == HAN)
                uses[number] = np.bincount(codes & 0xFFFF, weights, 1 << 16) * sizes[number] / self.distinct[some].sum()
        least = uses[:2].min(axis=0)
        common = np.argsort(-least, kind="stable")[: min(np.count_nonzero(least >= _LEAST_USES), _COMMON_CHARACTERS)]
        if len(common) < _FEWEST_COMMON:
            return sizes
        return np.asarray(sizes[0] * np.median(uses[:, common] / uses[0, common], axis=1))
