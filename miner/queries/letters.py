"""Correcting letters that no title has: pinyin, its initials, and slips in a Latin word."""

from math import log

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import inlined, kernel
from shengci.core.lanes import prefetch
from shengci.lexicon.prefixes import EMPTY_PREFIX, PrefixTable, hash_of, slot_of
from shengci.lexicon.snapshot import ABSENT, REJECTED
from shengci.miner.queries.characters import Sources
from shengci.miner.queries.grams import END, LONGEST_GRAM, START, gram_of, may_adjoin, occurrences, whole_occurrences
from shengci.miner.queries.pinyin import LONGEST_SYLLABLE, Readings
from shengci.miner.queries.words import LONGEST_WORD, Tokens, Words, with_token

Codes = NDArray[np.uint32]

_A, _Z = ord("a"), ord("z")
_MOST_PREFIXES = 4096
_TERM_BONUS, _WORD_BONUS, _OPENING_WEIGHT = 2.0, 0.5, 3
_LONE_COST, _LEAST_SHARE_ALONE = 4.0, 0.002
"""A syllable is read as a word of one character only if that is as common as 男 or 鞋 are in titles."""
_LEAST_SHARE_FOR_INITIALS, _USES_OF_A_WORD = 1e-5, 10
_END, _SIZE, _COUNT = range(3)


@inlined
def _is_letter(code: np.uint32) -> bool:
    return bool(_A <= code <= _Z)


@inlined
def _value_of(hashes: NDArray[np.uint64], values: NDArray[np.int32], prefix: np.uint64) -> int:
    return values[slot_of(hashes, prefix)]  # type: ignore[no-any-return]


@inlined
def _is_prefix(hashes: NDArray[np.uint64], prefix: np.uint64) -> bool:
    return bool(hashes[slot_of(hashes, prefix)] != 0)


@kernel
def is_known(run: np.uint64, sources: Sources) -> bool:
    """Whether a run of letters is in a title, or is a term."""
    is_term = _value_of(sources.term_hashes, sources.term_values, run) > ABSENT
    return is_term or occurrences(sources.slots, with_token(EMPTY_PREFIX, run)) > 0


@kernel
def is_joined(letters: Codes, sources: Sources) -> bool:
    """Whether they are two Latin words of the titles, written as one: typec, appleiphone."""
    for cut in range(1, len(letters)):
        first, second = hash_of(letters, 0, cut), hash_of(letters, cut, len(letters))
        is_pair = occurrences(sources.slots, with_token(with_token(EMPTY_PREFIX, first), second)) > 0
        if is_pair or (min(cut, len(letters) - cut) > 3 and is_known(first, sources) and is_known(second, sources)):
            return True
    return False


@inlined
def syllable_number(readings: Readings, prefix: np.uint64) -> int:
    return _value_of(readings.hashes, readings.numbers, prefix)


@kernel
def _lattice(codes: Codes, readings: Readings) -> NDArray[np.int64]:
    """For each place and each size, the syllable that starts there if the rest can be read too, or else 0."""
    found, reads_on = np.zeros((len(codes), LONGEST_SYLLABLE + 1), np.int64), np.ones(len(codes) + 1, np.bool_)
    for start in range(len(codes) - 1, -1, -1):
        reads_on[start], prefix = reads_on[start + 1] and not _is_letter(codes[start]), EMPTY_PREFIX
        for size in range(1, min(LONGEST_SYLLABLE, len(codes) - start) + 1):
            prefix = with_token(prefix, codes[start + size - 1])
            if reads_on[start + size] and syllable_number(readings, prefix):
                found[start, size], reads_on[start] = syllable_number(readings, prefix), True
    return found if reads_on[0] else found[:0]


@kernel
def _word_score(word: Tokens, count: int, sources: Sources, words: Words) -> float:
    """About the log probability of two or more characters as a word; -inf if they are none, or are rejected."""
    gram, slots = gram_of(word, 0, len(word)), sources.slots
    state, is_word = (
        _value_of(sources.term_hashes, sources.term_values, gram),
        _value_of(words.hashes, words.numbers, gram),
    )
    if len(word) == 2 and not is_word and state <= ABSENT:
        count = whole_occurrences(slots, gram)
    if state == REJECTED or (count == 0 and state == ABSENT):
        return -np.inf
    # What opens a title is mostly a brand.
    opening = with_token(EMPTY_PREFIX, START)
    for token in word[: LONGEST_GRAM - 1]:
        opening = with_token(opening, token)
    weight = max(count, 0.5) + _OPENING_WEIGHT * min(occurrences(slots, opening), count)
    return log(weight / (sources.tokens + 3000)) + _TERM_BONUS * (state > ABSENT) + _WORD_BONUS * (is_word > 0)


@inlined
def _count_with(spelled: Tokens, size: int, count: int, sources: Sources) -> int:
    """How often the titles have a prefix, given the `count` of the one that is a character shorter."""
    if not count or (size > 1 and not may_adjoin(sources.pairs, 0, spelled[size - 2], spelled[size - 1])):
        return 0
    return min(count, occurrences(sources.slots, gram_of(spelled, max(size - LONGEST_GRAM, 0), size)))


@kernel
def read_pinyin(codes: Codes, sources: Sources, words: Words, readings: Readings) -> Tokens:
    """The likeliest words for pinyin among Han characters, as one character for each of those and each syllable.

    Empty if it is no pinyin, or spells no words of the channel. A space or a mark between syllables is passed over.
    """
    lattice, size = _lattice(codes, readings), len(codes)
    if not len(lattice):
        return np.zeros(0, np.uint64)
    best, paths, lengths = (
        np.full(size + 1, -np.inf),
        np.zeros((size + 1, size), np.uint64),
        np.zeros(size + 1, np.int64),
    )
    prefixes, costs = np.empty((_MOST_PREFIXES, 3), np.int64), np.empty(_MOST_PREFIXES)
    spelled, best[0] = np.empty((_MOST_PREFIXES, LONGEST_WORD), np.uint64), 0.0
    for start in range(size):
        prefixes[0, _END], prefixes[0, _SIZE], prefixes[0, _COUNT], costs[0] = start, 0, sources.tokens, 0.0
        done, filled = 0, 1 if best[start] > -np.inf else 0
        while done < filled:
            at, length, count = prefixes[done, _END], prefixes[done, _SIZE], prefixes[done, _COUNT]
            if length:
                if length > 1:
                    score = _word_score(spelled[done, :length], count, sources, words)
                else:
                    share = (count + 0.5) / (sources.tokens + 3000)
                    is_common = share > _LEAST_SHARE_ALONE and at - start > 2
                    score = log(share) - _LONE_COST if is_common or not _is_letter(codes[start]) else -np.inf
                if best[start] + score - costs[done] > best[at]:
                    best[at], lengths[at] = best[start] + score - costs[done], lengths[start] + length
                    for place in range(lengths[at]):
                        is_earlier = place < lengths[start]
                        paths[at, place] = paths[start, place] if is_earlier else spelled[done, place - lengths[start]]
            if at < size and length < LONGEST_WORD:
                filled = _go_on(codes, lattice, done, filled, prefixes, costs, spelled, sources, readings)
            done += 1
    return paths[size, : lengths[size]]


@kernel
def _go_on(
    codes: Codes,
    lattice: NDArray[np.int64],
    parent: int,
    filled: int,
    prefixes: NDArray[np.int64],
    costs: NDArray[np.float64],
    spelled: Tokens,
    sources: Sources,
    readings: Readings,
) -> int:
    """Add each prefix of a term or of a title's words that is one character longer than the parent."""
    at, length, count = prefixes[parent, _END], prefixes[parent, _SIZE], prefixes[parent, _COUNT]
    word, terms, characters = spelled[parent], sources.term_hashes, readings.characters
    gram, context = gram_of(word, 0, length), gram_of(word, max(length + 1 - LONGEST_GRAM, 0), length)
    may_be_term, is_han = not length or _is_prefix(terms, gram), not _is_letter(codes[at])
    for size in range(1, 2 if is_han else LONGEST_SYLLABLE + 1):
        end, syllable = at + size, lattice[at, size]
        while end < len(codes) and codes[end] < _A:
            end += 1
        first = readings.bounds[syllable]
        after = first + 1 if is_han else readings.bounds[syllable + 1]
        # A syllable has up to 400 characters, and a large lexicon is not in the processor's cache.
        for row in range(first, after if may_be_term and not is_han else first):
            prefetch(terms, with_token(gram, characters[row]) & np.uint64(len(terms) - 1))
        for row in range(first, after if count or may_be_term else first):
            character, longer = np.uint64(codes[at] if is_han else characters[row]), 0
            if count and (not length or may_adjoin(sources.pairs, 0, word[length - 1], character)):
                longer = min(count, occurrences(sources.slots, with_token(context, character)))
            is_wanted = longer or (is_han and not length)
            if filled < _MOST_PREFIXES and (
                is_wanted or (may_be_term and _is_prefix(terms, with_token(gram, character)))
            ):
                prefixes[filled, _END], prefixes[filled, _SIZE], prefixes[filled, _COUNT] = end, length + 1, longer
                costs[filled] = costs[parent] + (0.0 if is_han else readings.costs[row])
                for place in range(length):
                    spelled[filled, place] = word[place]
                spelled[filled, length] = character
                filled += 1
    return filled


@kernel
def read_initials(letters: Codes, sources: Sources, words: Words, readings: Readings) -> tuple[Tokens, bool]:
    """The likeliest common word with these initials, if there is one; and whether it is known to be a word."""
    size, least = len(letters), max(int(_LEAST_SHARE_FOR_INITIALS * sources.tokens), 1)
    spelled, counts = np.empty((2, _MOST_PREFIXES, size), np.uint64), np.full((2, _MOST_PREFIXES), sources.tokens)
    found, word = 1, np.zeros(size, np.uint64)
    for at in range(size):
        common, kinds = np.empty(len(readings.characters), np.uint64), 0
        for row in range(readings.letter_bounds[letters[at] - _A], readings.letter_bounds[letters[at] - _A + 1]):
            common[kinds] = readings.characters[row]
            kinds += (
                readings.costs[row] < 2 and occurrences(sources.slots, with_token(EMPTY_PREFIX, common[kinds])) >= least
            )
        old, new, filled = at % 2, 1 - at % 2, 0
        for parent in range(found):
            for place in range(at):
                word[place] = spelled[old, parent, place]
            for kind in range(kinds):
                if at and not may_adjoin(sources.pairs, 0, word[at - 1], common[kind]):
                    continue
                word[at] = common[kind]
                count = _count_with(word, at + 1, counts[old, parent], sources)
                if count >= least and filled < _MOST_PREFIXES:
                    for place in range(at + 1):
                        spelled[new, filled, place] = word[place]
                    counts[new, filled] = count
                    filled += 1
        found = filled
    best, best_rank = word[:0], (False, -np.inf)
    for number in range(found):
        each = spelled[size % 2, number]
        score, gram = _word_score(each, counts[size % 2, number], sources, words), gram_of(each, 0, size)
        is_term = _value_of(sources.term_hashes, sources.term_values, gram) > ABSENT
        is_usual = size == 3 and whole_occurrences(sources.slots, gram) >= _USES_OF_A_WORD
        rank = (is_term or is_usual or _value_of(words.hashes, words.numbers, gram) > 0, score)
        if score > -np.inf and rank > best_rank:
            best, best_rank = each, rank
    return best.copy(), best_rank[0]


@kernel
def nearest_word(letters: Codes, left: np.uint64, right: np.uint64, sources: Sources) -> tuple[Codes, bool]:
    """The likeliest known word that is one slip away, if any; and whether a title has it beside a neighbour."""
    size, slots, terms = len(letters), sources.slots, PrefixTable(sources.term_hashes, sources.term_values)
    best, best_score, is_beside, trial = letters[:0].copy(), -np.inf, False, np.empty(size + 1, np.uint32)
    for at in range(size + 1):
        # Each slip puts some letters for some: none for one, two for two that are swapped, one for none, one for one.
        for taken, given, cost in ((1, 0, 1.0), (2, 2, 0.0), (0, 1, 0.5), (1, 1, 1.5)):
            if at + taken > size:
                continue
            length = size - taken + given
            for place in range(length):
                is_given = at <= place < at + given
                source = place if place < at else 2 * at + 1 - place if is_given else place - given + taken
                trial[place] = letters[min(source, size - 1)]
            for letter in range(_A, _Z + 1 if given == 1 else _A + 1):
                if given == 1:
                    trial[at] = letter
                run = hash_of(trial, 0, length)
                alone, state = with_token(EMPTY_PREFIX, run), _value_of(terms.hashes, terms.values, run)
                count = occurrences(slots, alone)
                if (count or state > ABSENT) and state != REJECTED:
                    beside = occurrences(slots, with_token(with_token(EMPTY_PREFIX, left), run)) * (left != START)
                    beside += occurrences(slots, with_token(alone, right)) * (right != END)
                    score = log(count + 1) + 3 * log(beside + 1) - cost
                    if score > best_score:
                        best, best_score, is_beside = trial[:length].copy(), score, beside > 0
    return best, is_beside
