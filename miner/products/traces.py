"""What is remembered of wording: a hash of each run of up to three words, with the first day on which it was seen.

So a name is not new merely because a tagger passed over it before, even if that text has left the archive. Each run is
remembered for the channel, and those of one or two words also for the brand of their text.
"""

import numpy as np
from numpy.typing import NDArray

from shengci.core.hashes import Hashes, Places, least, paired
from shengci.core.kernels import kernel
from shengci.lexicon.prefixes import EMPTY_PREFIX, extend
from shengci.miner.products.words import CHINESE, INSIDE, LINE_FEED, Codes, Marks, Words

Traces = NDArray[np.uint64]
"""From the high bits down: a rank, a hash and a day. So when they are sorted, those that matter least come last."""

NEVER = (1 << 20) - 1
"""The day of what has not been seen."""

_MOST_TRACES = 4_000_000
"""Of 8 bytes each."""
_DAY = np.uint64(NEVER)
_SHORT, _TRIPLE, _BRANDED = range(3)
_RANK_SHIFT, _HASH = np.uint64(62), np.uint64((1 << 62) - 1 - NEVER)
_LONGEST_RUN, _OPENING = 3, 16
_LEAST_RATIO = 4


def traces_of(words: Words, brands: Hashes, days: NDArray[np.int64], of_goods: NDArray[np.bool_]) -> Traces:
    """Of lines. Runs of three Chinese characters are very many, so unless a line is `of_goods` only its first count."""
    stops = np.flatnonzero(words.codes == LINE_FEED)
    starts = np.concatenate([[0], stops + 1])[:-1]
    runs, lines, is_triple = _runs(*words, starts, stops, np.where(of_goods, stops, starts + _OPENING))
    branded = np.flatnonzero(~is_triple & (brands[lines] != 0))
    runs = np.concatenate([_ranked(runs, is_triple), _with_brands(runs[branded], brands[lines[branded]])])
    return np.asarray(runs | days.astype(np.uint64)[np.concatenate([lines, lines[branded]])])


def earliest(traces: Traces) -> Traces:
    """One for each hash, in order."""
    traces = np.sort(traces)
    is_first = np.ones(len(traces), np.bool_)
    is_first[1:] = traces[1:] ^ traces[:-1] > _DAY
    return traces[is_first]


def without_word(traces: Traces, word: Words) -> Traces:
    """Without the runs of one word, as the channel remembers them."""
    stops = np.array([len(word.codes)])
    runs, _, is_triple = _runs(*word, 0 * stops, stops, stops)
    return traces[~np.isin(traces & ~_DAY, _ranked(runs, is_triple))]


class TraceGatherer:
    """Keeps as many of some lots' traces as are remembered, and never holds many more."""

    def __init__(self) -> None:
        self._kept, self._waiting = np.zeros(0, np.uint64), list[Traces]()

    def add(self, packed: bytes) -> None:
        traces = np.frombuffer(packed, "<u8")
        self._waiting.append(traces[traces <= self._kept[-1]] if len(self._kept) == _MOST_TRACES else traces)
        if sum(map(len, self._waiting)) > _MOST_TRACES:
            self._merge()

    def packed(self) -> bytes:
        self._merge()
        return self._kept.tobytes()

    def _merge(self) -> None:
        self._kept, self._waiting = earliest(np.concatenate([self._kept, *self._waiting]))[:_MOST_TRACES], []


class Wording:
    """Traces in a few sorted arrays, each far smaller than the one before, so that adding a few costs little."""

    def __init__(self) -> None:
        self._levels: list[Traces] = []

    def add(self, traces: Traces) -> None:
        traces = earliest(traces)
        while self._levels and len(self._levels[-1]) < _LEAST_RATIO * len(traces):
            traces = _merged(self._levels.pop(), traces)
        if len(traces):
            self._levels.append(traces)

    def first_days(self, words: Words, starts: Places, stops: Places, *, of_goods: bool) -> NDArray[np.int64]:
        """For each span, the day by which all its runs had been seen; 0 if it has none."""
        runs, spans, is_triple = _runs(*words, starts, stops, stops if of_goods else starts)
        return _latest(spans, self._days(_ranked(runs, is_triple)), len(starts))

    def first_days_with(self, words: Words, starts: Places, stops: Places, brands: Hashes) -> NDArray[np.int64]:
        """The same, in the texts of a brand. `brands` has a row of names for each span, filled up with 0."""
        return _latest(*self._days_with(words, starts, stops, brands), len(starts))

    def earliest_days_with(self, words: Words, starts: Places, stops: Places, brands: Hashes) -> NDArray[np.int64]:
        """The same for any one of its runs."""
        return least(*self._days_with(words, starts, stops, brands), len(starts))

    def _days_with(self, words: Words, starts: Places, stops: Places, brands: Hashes) -> tuple[Places, Places]:
        runs, spans, is_triple = _runs(*words, starts, stops, starts)
        runs, spans = runs[~is_triple], spans[~is_triple]
        days = np.full(len(runs), NEVER)
        for names in brands.T:
            some = np.flatnonzero(names[spans])
            days[some] = np.minimum(days[some], self._days(_with_brands(runs[some], names[spans[some]])))
        return spans, days

    def _days(self, runs: Hashes) -> NDArray[np.int64]:
        # Searches in order stay in the processor's cache.
        order = np.argsort(runs)
        runs, days = runs[order], np.full(len(runs), _DAY)
        for level in self._levels:
            days = np.minimum(days, level[np.minimum(np.searchsorted(level, runs), len(level) - 1)] ^ runs)
        found = np.empty(len(runs), np.int64)
        found[order] = days
        return found


def _ranked(runs: Hashes, is_triple: NDArray[np.bool_]) -> Hashes:
    return runs & _HASH | np.where(is_triple, _TRIPLE, _SHORT).astype(np.uint64) << _RANK_SHIFT


def _with_brands(runs: Hashes, brands: Hashes) -> Hashes:
    return paired(brands, runs) & _HASH | np.uint64(_BRANDED) << _RANK_SHIFT


def _latest(spans: Places, days: NDArray[np.int64], size: int) -> NDArray[np.int64]:
    latest = np.zeros(size, np.int64)
    np.maximum.at(latest, spans, days)
    return latest


@kernel
def _merged(first: Traces, second: Traces) -> Traces:
    """`earliest` of two such arrays, in linear time and with no further copy."""
    merged, count, left, right = np.empty(len(first) + len(second), np.uint64), 0, 0, 0
    for _ in range(len(merged)):
        is_left = right == len(second) or (left < len(first) and first[left] < second[right])
        merged[count] = first[left] if is_left else second[right]
        left, right = left + is_left, right + (not is_left)
        count += count == 0 or merged[count] ^ merged[count - 1] > _DAY
    return merged[:count]


@kernel
def _runs(
    codes: Codes, marks: Marks, starts: Places, stops: Places, triple_stops: Places
) -> tuple[Hashes, Places, NDArray[np.bool_]]:
    """Each run's hash and span, and whether it is of three words. One Chinese character is no run."""
    room, count = _LONGEST_RUN * (stops - starts).sum(), 0
    runs, spans, is_triple = np.empty(room, np.uint64), np.empty(room, np.int64), np.empty(room, np.bool_)
    for span in range(len(starts)):
        one = two = three = EMPTY_PREFIX
        words = chinese = 0
        for at in range(starts[span], stops[span] + 1):
            is_over = at == stops[span]
            if not (is_over or marks[at]):
                continue
            if is_over or marks[at] != INSIDE or not words:
                for size, run in ((1, one), (2, two), (3, three)):
                    if size <= words and (chinese < size or size == 2 or (size == 3 and at <= triple_stops[span])):
                        runs[count], spans[count], is_triple[count] = run, span, size == 3
                        count += 1
                if is_over:
                    break
                one, two, three = EMPTY_PREFIX, one, two
                words, chinese = words + 1, chinese + 1 if marks[at] == CHINESE else 0
            one, two, three = extend(one, codes[at]), extend(two, codes[at]), extend(three, codes[at])
    return runs[:count], spans[:count], is_triple[:count]
