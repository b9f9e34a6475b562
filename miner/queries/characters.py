"""Correcting Han characters: a noisy channel proposes edits, and a small network judges the best few.

An edit puts, for up to four typed characters, others that sound or look like them and that the titles have beside
their neighbours. If the rest of the query is familiar, any character may stand for one in no word.
An edit gains what the titles' grams make of the change, less the cost of the slip.
"""

from math import log, log1p, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import inlined, kernel
from shengci.lexicon.prefixes import EMPTY_PREFIX, slot_of
from shengci.lexicon.snapshot import ABSENT
from shengci.miner.queries.grams import (
    LONGEST_GRAM,
    as_whole,
    characters_between,
    gram_of,
    may_adjoin,
    occurrences,
    prefetch_gram,
    whole_occurrences,
)
from shengci.miner.queries.spelling_model import AFTER_HAN, COST_STEPS, SpellingModel, slips_of, usage_of
from shengci.miner.queries.titles import place_of, titles_with
from shengci.miner.queries.words import (
    Tokens,
    Words,
    is_rejected,
    likeliest_words,
    longest_over,
    possible_words,
    with_token,
)

FEATURES = 69

_MOST_EDITS, _JUDGED = 5, 6
_LEAST_GAIN, _CLEAR_GAIN = -7.0, 2.0
_FAMILIARITY = 68
"""The feature that is the share of the edited query's triples which the titles have."""
_USUAL_SLIPS = 64
_SLIPS_OPENING_A_RUN, _SLIPS_IN_A_RUN, _SLIPS_FOR_A_TERM = 24, 200, 24
"""The less likely the slip that opens a run, the fewer are tried after it: 66 after the first, and 7 after the last."""
_SWAP_COST, _RUN_DISCOUNT, _MOST_COST, _MOST_COST_FOR_A_TERM = 9.0, 2.5, 17.0, 8.0
_ANY_SLIP_COST, _MOST_BETWEEN = 14.0, 600
_USAGE_OF_A_WORD = 4
_TITLES_TRIED, _PAIRS_TRIED = 16, 8
_AS_TYPED, _NO_MORE = -1, -2
"""These stand among the rows of the slips that are to be tried."""
_GAIN, _COST, _PLACE, _SIZE, _MEANT = range(5)
"""The columns of an edit."""


class Sources(NamedTuple):
    """All that is known of words. It is flat, since a kernel takes a tuple of arrays much faster than nested ones."""

    slots: NDArray[np.uint64]
    pairs: NDArray[np.uint8]
    list_hashes: NDArray[np.uint64]
    list_numbers: NDArray[np.int32]
    lists: NDArray[np.void]
    pool: NDArray[np.int32]
    term_hashes: NDArray[np.uint64]
    term_values: NDArray[np.int32]
    tokens: int


@kernel
def correct_characters(tokens: Tokens, sources: Sources, words: Words, model: SpellingModel) -> None:
    """Change a query's tokens, from START to END, into those that were meant."""
    is_open = open_places(tokens, sources, words)
    for made in range(_MOST_EDITS):
        edits = propose(tokens, is_open, sources, words, model)
        features, best, widest = describe(tokens, edits, made, sources, words, model), -1, 0.0
        for edit in range(len(edits)):
            margin = _logit(features[edit], model) - _least_logit(features[edit, _FAMILIARITY], made)
            if margin > widest and not _gives_rejected(tokens, edits[edit], sources, words):
                best, widest = edit, margin
        if best < 0:
            break
        start, stop = apply_edit(tokens, edits[best])
        is_open[start:stop] = False
        is_open &= open_places(tokens, sources, words)
    _complete_terms(tokens, is_open, sources, words, model)


@inlined
def _least_logit(familiarity: float, made: int) -> float:
    """Right queries are mostly mistaken where they hold a name that the titles lack, so a familiar one needs less.

    So does a further edit, since a query that has one slip left is as wrong as it was.
    """
    return 0.6 - 2.0 * familiarity - 1.1 * (made > 0)


@inlined
def apply_edit(tokens: Tokens, edit: NDArray[np.float64]) -> tuple[int, int]:
    start, size = int(edit[_PLACE]), int(edit[_SIZE])
    for at in range(size):
        tokens[start + at] = np.uint64(edit[_MEANT + at])
    return start, start + size


@kernel
def open_places(tokens: Tokens, sources: Sources, words: Words) -> NDArray[np.bool_]:
    """Those that may be changed: in no term, in no four tokens that a title has, and in no word that one has."""
    size, slots = len(tokens), sources.slots
    is_open, held = np.ones(size, np.bool_), min(size - 2, LONGEST_GRAM)
    is_open[0] = is_open[-1] = False
    for at in range(1, size - held):
        if occurrences(slots, gram_of(tokens, at, at + held)):
            is_open[at : at + held] = False
    if not is_open.any():
        return is_open
    for start, stop in possible_words(words, tokens, False):
        if whole_occurrences(slots, gram_of(tokens, start, stop)):
            is_open[start:stop] = False
    for at in range(1, size - 1):
        if is_open[at] and longest_over(sources.term_hashes, sources.term_values, tokens, at)[0]:
            is_open[at] = False
    return is_open


@kernel
def _log_probability(tokens: Tokens, start: int, stop: int, slots: NDArray[np.uint64], total: int) -> float:
    """Of the tokens in a stretch and of those that have it as their context, by interpolated grams."""
    first, product = max(start - LONGEST_GRAM + 1, 0), 1.0
    # The hash and count of the grams of one, two and three tokens that end just before the current one.
    one = two = three = EMPTY_PREFIX
    ones = twos = threes = 0
    for at in range(first, min(stop + LONGEST_GRAM - 1, len(tokens))):
        token = tokens[at]
        new_one, new_two, new_three = with_token(EMPTY_PREFIX, token), with_token(one, token), with_token(two, token)
        new_ones = occurrences(slots, new_one)
        new_twos = occurrences(slots, new_two) if ones and new_ones else 0
        new_threes = occurrences(slots, new_three) if twos and new_twos else 0
        if at >= start:
            fours = occurrences(slots, with_token(three, token)) if threes and new_threes else 0
            chance = _smoothed(new_twos, ones, (new_ones + 0.5) / (total + 3000))
            product *= _smoothed(fours, threes, _smoothed(new_threes, twos, chance))
        one, two, three, ones, twos, threes = new_one, new_two, new_three, new_ones, new_twos, new_threes
    return log(max(product, 1e-300))


@inlined
def _smoothed(count: int, context: int, shorter: float) -> float:
    """As Witten and Bell's, with a guess for the number of different tokens that follow the context."""
    followers = 1.5 * sqrt(context)
    return (count + followers * shorter) / (context + followers) if context else shorter


@kernel
def propose(
    tokens: Tokens, is_open: NDArray[np.bool_], sources: Sources, words: Words, model: SpellingModel
) -> NDArray[np.float64]:
    """The edits that gain most, the best first."""
    slots, pairs, total, bounds, meant, costs = sources.slots, sources.pairs, sources.tokens, *model[:3]
    edits, trial = np.full((_JUDGED + 1, _MEANT + LONGEST_GRAM), _LEAST_GAIN), tokens.copy()
    spent, as_typed, most_slips = np.zeros(LONGEST_GRAM + 1), np.empty(LONGEST_GRAM), 0
    for token in tokens:
        first, after = slips_of(bounds, token)
        most_slips = max(most_slips, after - first)
    rows, tried = np.empty((LONGEST_GRAM, most_slips + 2), np.int64), np.empty(LONGEST_GRAM, np.int64)
    # Rare slips are slow to try, and are guessed wrongly unless the titles have most of the query.
    is_familiar = 3 * is_open.sum() <= len(tokens)
    for start in range(1, len(tokens) - 1):
        if not is_open[start]:
            continue
        # A depth-first search of the runs of characters that the titles have, from this place on.
        depth, tried[0], as_typed[:] = 0, 0, np.nan
        while depth >= 0:
            at = start + depth
            if not tried[depth]:
                first, after = slips_of(bounds, tokens[at])
                if depth == 0 and not is_familiar:
                    after = min(after, first + _USUAL_SLIPS)
                if depth == 1:
                    after = min(after, first + _SLIPS_IN_A_RUN // (tried[0] + 2))
                dearest = int((_MOST_COST + _RUN_DISCOUNT - spent[depth]) * COST_STEPS)
                _list_slips(rows[depth], first, after, dearest, trial, start, at, slots, pairs, meant, costs)
            row = rows[depth, tried[depth]]
            if row == _NO_MORE:
                trial[at] = tokens[at]
                depth -= 1
                continue
            tried[depth], is_slip = tried[depth] + 1, row != _AS_TYPED
            trial[at] = np.uint64(meant[row]) if is_slip else tokens[at]
            # A wrong pick in an input method changes a whole word at once, so a further slip costs less.
            cost = max(costs[row] / COST_STEPS - _RUN_DISCOUNT * (depth > 0), 1.0) if is_slip else 0.0
            spent[depth + 1] = spent[depth] + cost
            if spent[depth + 1] > _MOST_COST or (depth > 1 and not occurrences(slots, gram_of(trial, start, at + 1))):
                continue
            follows = start > 1 and may_adjoin(pairs, 0, tokens[start - 1], trial[start])
            precedes = may_adjoin(pairs, 1, tokens[at + 1], trial[at])
            first_held, last_held = 1 if follows else start, len(tokens) - 2 if precedes else at
            if is_slip and _is_held(trial, start, at + 1, first_held, last_held, slots):
                if np.isnan(as_typed[depth]):
                    as_typed[depth] = _log_probability(tokens, start, at + 1, slots, total)
                change = _log_probability(trial, start, at + 1, slots, total) - as_typed[depth]
                _offer(edits, change, spent[depth + 1], trial, start, depth + 1)
            if depth + 1 < LONGEST_GRAM and is_open[at + 1] and (depth or tried[0] <= _SLIPS_OPENING_A_RUN):
                depth += 1
                tried[depth] = 0
        if is_open[start + 1] and tokens[start] != tokens[start + 1] and tokens[start : start + 2].max() < AFTER_HAN:
            trial[start], trial[start + 1] = tokens[start + 1], tokens[start]
            if _is_held(trial, start, start + 2, 1, len(tokens) - 2, slots):
                change = _log_probability(trial, start, start + 2, slots, total)
                change -= _log_probability(tokens, start, start + 2, slots, total)
                _offer(edits, change, _SWAP_COST, trial, start, 2)
            trial[start], trial[start + 1] = tokens[start], tokens[start + 1]
    if is_familiar and edits[0, _GAIN] < _CLEAR_GAIN and len(tokens) > LONGEST_GRAM:
        for place in range(len(tokens)):
            if is_open[place] and tokens[place] < AFTER_HAN and not _is_in_a_word(tokens, place, words, model.usage):
                _offer_any_character(edits, tokens, place, sources, model)
    found = 0
    while found < _JUDGED and edits[found, _GAIN] > _LEAST_GAIN:
        found += 1
    return edits[:found]


@inlined
def _list_slips(
    rows: NDArray[np.int64],
    first: int,
    after: int,
    dearest: int,
    trial: Tokens,
    start: int,
    at: int,
    slots: NDArray[np.uint64],
    pairs: NDArray[np.uint8],
    meant: NDArray[np.uint16],
    costs: NDArray[np.uint8],
) -> None:
    """Write the rows from `first` to `after` that may go on with a run, and fetch the counts that they will need."""
    count, run, last = 0, gram_of(trial, start, at), trial[at - 1]
    for row in range(first, after):
        # With no branch, which the processor would often guess wrong.
        rows[np.uint64(count)] = row
        follows = may_adjoin(pairs, 0, last, np.uint64(meant[np.uint64(row)]))
        count += (at == start) | (follows & (costs[np.uint64(row)] <= dearest))
    for number in range(count if at > start else 0):
        longer = with_token(run, meant[rows[number]])
        prefetch_gram(slots, as_whole(longer) if at == start + 1 else longer)
    # After the slips comes the typed character itself, which may stand between two that are wrong.
    rows[count], rows[count + 1] = _AS_TYPED if start < at < start + LONGEST_GRAM - 1 else _NO_MORE, _NO_MORE


@kernel
def _is_in_a_word(tokens: Tokens, place: int, words: Words, usage: NDArray[np.uint8]) -> bool:
    """Of the dictionary, or of general text, as 狗粮 is. A stray character seldom makes one, so it was meant."""
    for start in range(place - 1, place + 1):
        if usage_of(usage, gram_of(tokens, start, start + 2)) >= _USAGE_OF_A_WORD:
            return True
    return longest_over(words.hashes, words.numbers, tokens, place)[0] > 1


@kernel
def _offer_any_character(
    edits: NDArray[np.float64], tokens: Tokens, place: int, sources: Sources, model: SpellingModel
) -> None:
    """One slip in ten neither sounds nor looks like what was meant. Four tokens that a title has can still tell."""
    slots, size, left, right = sources.slots, len(tokens), tokens[place - 1], tokens[place + 1]
    if may_adjoin(sources.pairs, 0, left, tokens[place]) and may_adjoin(sources.pairs, 1, right, tokens[place]):
        return
    between, trial = np.empty(_MOST_BETWEEN, np.uint64), tokens.copy()
    first, after = slips_of(model.bounds, tokens[place])
    for character in between[: characters_between(sources.pairs, left, right, between)]:
        trial[place] = character
        if not occurrences(slots, gram_of(trial, place - 1, place + 1)):
            continue
        held = False
        for at in range(max(place - 3, 0), min(place, size - 4) + 1):
            held = held or occurrences(slots, gram_of(trial, at, at + 4)) > 0
        if held and character != tokens[place] and character not in model.meant[first:after]:
            change = _log_probability(trial, place, place + 1, slots, sources.tokens)
            change -= _log_probability(tokens, place, place + 1, slots, sources.tokens)
            _offer(edits, change, _ANY_SLIP_COST, trial, place, 1)


@inlined
def _is_held(tokens: Tokens, start: int, stop: int, first: int, last: int, slots: NDArray[np.uint64]) -> bool:
    """Whether the titles have a stretch within a pair that may be a word, or within three or four tokens.

    Only the tokens from `first` to `last` are tried.
    """
    held, size = False, max(stop - start, 3)
    for at in range(max(stop - 2, first), min(start, last - 1) + 1):
        held = held or whole_occurrences(slots, gram_of(tokens, at, at + 2)) > 0
    for at in range(max(stop - size, first), min(start, last + 1 - size) + 1):
        held = held or occurrences(slots, gram_of(tokens, at, at + size)) > 0
    return held


@inlined
def _offer(edits: NDArray[np.float64], change: float, cost: float, trial: Tokens, place: int, size: int) -> None:
    rank = _JUDGED
    while rank and edits[rank - 1, _GAIN] < change - cost:
        for column in range(edits.shape[1]):
            edits[rank, column] = edits[rank - 1, column]
        rank -= 1
    edits[rank, _GAIN], edits[rank, _COST], edits[rank, _PLACE], edits[rank, _SIZE] = change - cost, cost, place, size
    for at in range(size):
        edits[rank, _MEANT + at] = trial[place + at]


@kernel
def describe(
    tokens: Tokens, edits: NDArray[np.float64], made: int, sources: Sources, words: Words, model: SpellingModel
) -> NDArray[np.float32]:
    """A row of features for each edit: of the query, of the edit, and of its stretch as typed and as meant.

    `made` edits came before these.
    """
    rows, size, slots = np.zeros((len(edits), FEATURES), np.float32), len(tokens), sources.slots
    if not len(edits):
        return rows
    held = size - 3 - _unheld(tokens, 2, slots)
    for edit in range(len(edits)):
        row, trial = rows[edit], tokens.copy()
        start, stop = apply_edit(trial, edits[edit])
        row[0], row[1], row[2] = log(sources.tokens), log(size), (held + 0.5) / (size - 2)
        row[3], row[4], row[5] = edits[edit, _GAIN], edits[edit, _COST], stop - start
        rival = elsewhere = _LEAST_GAIN
        for other in range(len(edits)):
            if edits[other, _PLACE] >= stop or edits[other, _PLACE] + edits[other, _SIZE] <= start:
                elsewhere = max(elsewhere, edits[other, _GAIN])
            elif other != edit:
                rival = max(rival, edits[other, _GAIN])
        row[64], row[65] = elsewhere, _log_probability(trial, 1, size, slots, sources.tokens) / size
        row[66], row[67] = _unheld(trial, 2, slots), _unheld(tokens, 2, slots)
        row[_FAMILIARITY] = (size - 4 - _unheld(trial, 3, slots)) / (size - 4) if size > 4 else 0
        row[6], row[7], row[8] = edits[edit, _GAIN] - rival, min(start, 3), min(size - stop, 3)
        for reach in range(1, LONGEST_GRAM):
            row[8 + reach] = _log_count(tokens, start - reach, start, slots)
            row[11 + reach] = _log_count(tokens, stop, stop + reach, slots)
        _describe_stretch(tokens, start, stop, sources, words, model.usage, row[20:41])
        _describe_stretch(trial, start, stop, sources, words, model.usage, row[41:62])
        row[15], row[20], row[41] = row[41] - row[20], made, (held + 0.5) / (size - 2) * log(size)
        row[16], row[17] = shared_pairs(trial, start, stop, sources)
        row[18] = _log_probability(trial, start, stop, slots, sources.tokens)
        row[19] = stop - start == 2 and trial[start] == tokens[start + 1] and trial[start + 1] == tokens[start]
        row[62], row[63] = _held_reach(trial, start, stop, slots)
    return rows


@kernel
def _unheld(tokens: Tokens, size: int, slots: NDArray[np.uint64]) -> int:
    unheld = 0
    for at in range(1, len(tokens) - size):
        unheld += occurrences(slots, gram_of(tokens, at, at + size)) == 0
    return unheld


@inlined
def _log_count(tokens: Tokens, start: int, stop: int, slots: NDArray[np.uint64]) -> float:
    return log1p(occurrences(slots, gram_of(tokens, start, stop))) if start >= 0 and stop <= len(tokens) else 0.0


@kernel
def _describe_stretch(
    tokens: Tokens,
    start: int,
    stop: int,
    sources: Sources,
    words: Words,
    usage: NDArray[np.uint8],
    row: NDArray[np.float32],
) -> None:
    slots, size = sources.slots, len(tokens)
    scores, sizes = np.empty(size + 1), np.empty(size + 1, np.int64)
    at = first = max(start - 4, 1)
    likeliest_words(words, tokens, first, min(stop + 4, size - 1), scores, sizes)
    while at + sizes[at] <= start:
        at += sizes[at]
    row[0], row[1], row[2] = scores[first], sizes[at], scores[at] - scores[at + sizes[at]]
    row[3] = _log_count(tokens, at, at + min(sizes[at], LONGEST_GRAM), slots)
    # The stretch itself, and the pairs and triples that reach over its edges.
    spans = (start, stop), (start - 1, start + 1), (stop - 1, stop + 1), (start - 2, start + 1), (stop - 1, stop + 2)
    for column, (begin, end) in enumerate((*spans, (start - 1, start + 2))):
        if begin >= 0 and end <= size:
            gram = gram_of(tokens, begin, end)
            row[4 + column], row[10 + column] = log1p(occurrences(slots, gram)), usage_of(usage, gram)
    for begin in range(stop - LONGEST_GRAM, start + 1):
        row[16] = max(row[16], _log_count(tokens, begin, begin + LONGEST_GRAM, slots))
    row[17] = log1p(whole_occurrences(slots, gram_of(tokens, start - 1, start + 1)))
    row[18] = log1p(whole_occurrences(slots, gram_of(tokens, start, start + 2)))
    row[19], row[20] = max(row[11], row[12]), max(row[13], row[14], row[15])


@inlined
def _held_reach(tokens: Tokens, start: int, stop: int, slots: NDArray[np.uint64]) -> tuple[float, float]:
    """How far around a stretch the titles have each three tokens: in tokens, and as a share of the query."""
    first, after = start, stop
    for at in range(start, 0, -1):
        if at + 3 < len(tokens) and occurrences(slots, gram_of(tokens, at, at + 3)):
            first, after = at, max(after, at + 3)
        elif at <= start - 2:
            break
    while after - first > 2 and after + 1 < len(tokens) and occurrences(slots, gram_of(tokens, after - 2, after + 1)):
        after += 1
    return min(after - first, 8), (after - first) / (len(tokens) - 2)


@kernel
def shared_pairs(tokens: Tokens, start: int, stop: int, sources: Sources) -> tuple[float, float]:
    """Of the query's other pairs, the most that one title has together with the stretch; and how many it lacks."""
    _, _, hashes, numbers, lists, pool, _, _, _ = sources
    own, own_count = pool[:0], -1.0
    for at in range(max(start - 1, 1), min(stop, len(tokens) - 2)):
        pair = gram_of(tokens, at, at + 2)
        count = whole_occurrences(sources.slots, pair) * 4 + occurrences(sources.slots, pair)
        if count > own_count:
            own, own_count = titles_with(pair, hashes, numbers, lists, pool), count
    if stop - start == 1 and tokens[start] >= AFTER_HAN:
        own = titles_with(gram_of(tokens, start, stop), hashes, numbers, lists, pool)
    own = own[:: len(own) // (4 * _TITLES_TRIED) + 1]
    shared, others = np.zeros(len(own) + 1, np.int64), 0
    for at in range(max(start - _PAIRS_TRIED, 1), min(stop + _PAIRS_TRIED - 1, len(tokens) - 2)):
        if at + 2 <= start or at >= stop:
            titles, place = titles_with(gram_of(tokens, at, at + 2), hashes, numbers, lists, pool), 0
            others += 1
            for number in range(len(own) if len(titles) else 0):
                place = place_of(titles, own[number], place)
                shared[number] += place < len(titles) and titles[place] == own[number]
    most = int(shared.max())
    return most, others - most


@inlined
def _logit(row: NDArray[np.float32], model: SpellingModel) -> float:
    limits, hidden, output = model.limits, model.hidden, model.output
    sums = hidden[-1].copy()
    for column in range(len(row)):
        value = min(max(row[column], limits[0, column]), limits[1, column])
        for unit in range(len(sums)):
            sums[unit] += value * hidden[column, unit]
    logit: float = output[-1, 0]
    for unit in range(len(sums)):
        logit += max(sums[unit], 0) * output[unit, 0]
    return logit


@inlined
def _gives_rejected(tokens: Tokens, edit: NDArray[np.float64], sources: Sources, words: Words) -> bool:
    trial = tokens.copy()
    start, stop = apply_edit(trial, edit)
    return is_rejected(words, sources.term_hashes, sources.term_values, trial, start, stop)


@kernel
def _complete_terms(
    tokens: Tokens, is_open: NDArray[np.bool_], sources: Sources, words: Words, model: SpellingModel
) -> None:
    """Mend a likely slip in a term of three characters or more, or in one that is the whole query.

    A term that a person has added may be in no title, so the titles' grams would never propose it.
    """
    hashes, values, size = sources.term_hashes, sources.term_values, len(tokens)
    for start in range(1, size - 2):
        prefix = EMPTY_PREFIX
        for at in range(start, size - 1):
            first, after = slips_of(model.bounds, tokens[at])
            for row in range(first, min(after, first + _SLIPS_FOR_A_TERM) if is_open[at] else first):
                if model.costs[row] > _MOST_COST_FOR_A_TERM * COST_STEPS:
                    continue
                longer, end = with_token(prefix, model.meant[row]), at + 1
                while end < size:
                    slot = slot_of(hashes, longer)
                    if hashes[slot] == 0:
                        break
                    is_long = end - start > 2 or end - start == size - 2
                    if is_long and values[slot] > ABSENT and _is_no_word(tokens, start, end, at, words, model.usage):
                        tokens[at], is_open[start:end] = model.meant[row], False
                        break
                    longer, end = with_token(longer, tokens[end]), end + 1
                if not is_open[at]:
                    break
            prefix = with_token(prefix, tokens[at])
            if hashes[slot_of(hashes, prefix)] == 0:
                break


@kernel
def _is_no_word(tokens: Tokens, start: int, stop: int, place: int, words: Words, usage: NDArray[np.uint8]) -> bool:
    """Whether a stretch is seldom written, and the character at a place is in no word of the dictionary."""
    scores, sizes, at = np.empty(len(tokens) + 1), np.empty(len(tokens) + 1, np.int64), 1
    likeliest_words(words, tokens, 1, len(tokens) - 1, scores, sizes)
    while at + sizes[at] <= place:
        at += sizes[at]
    first = max(start, min(place - 1, stop - 3))
    return bool(sizes[at] == 1 and usage_of(usage, gram_of(tokens, first, min(first + 3, stop))) < 3)
