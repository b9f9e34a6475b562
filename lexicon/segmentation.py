"""jieba's most-probable-path segmentation, without its HMM, that also respects a snapshot."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from shengci.core.frames import texts_of
from shengci.core.kernels import kernel
from shengci.lexicon.dictionary import base_dictionary
from shengci.lexicon.folding import LETTER, Batch, class_table
from shengci.lexicon.prefixes import EMPTY_PREFIX, PrefixTable, extend, prefetch_slot, slot_of
from shengci.lexicon.snapshot import REJECTED, Match, Snapshot

INSIDE = -1

# A term is never cut, so this only decides between it and a longer dictionary word that holds it.
_TERM_LOG_PROBABILITY = -11.0
# jieba cuts off a lone character that is no word only where no word starts with it.
_LAST_RESORT = -1e4
_POSITIONS_AT_ONCE = 512
_LONGEST_WORD = 32
"""jieba's longest has 16 characters."""
_SHORT = 3
"""Words up to this length are tried at every position, which is quicker than asking whether there is one."""
_NO_TERMS = PrefixTable.with_room_for(0)


def cut(batch: Batch, snapshot: Snapshot | None = None, held: NDArray[np.int64] | None = None) -> NDArray[np.int32]:
    """For each position, INSIDE, or the dictionary number (0 if none) of the word that starts there.

    The spans in `held` stay whole. They are rows like `Snapshot.match`'s, and by default those.
    """
    if held is None:
        held = np.empty((0, 3), np.int64) if snapshot is None else snapshot.match(batch)
    dictionary = base_dictionary()
    terms = _NO_TERMS if snapshot is None else snapshot.table
    return _cut(*batch, class_table(), *dictionary.table, dictionary.log_probabilities, *terms, held)


def segment(texts: Iterable[str], snapshot: Snapshot | None = None) -> list[list[str]]:
    """Cut texts into words by jieba's dictionary, keeping your own terms whole.

    Args:
        texts: A list of strings, or a pandas Series or DataFrame.
        snapshot: Your terms, as a Snapshot or a LiveLexicon. By default, only jieba's dictionary is used.

    Returns:
        For each text, a list of its words, spelled as in the text.
    """
    texts = list(texts_of(texts))
    batch = Batch.of(texts)
    edges = np.flatnonzero(cut(batch, snapshot) != INSIDE)
    joined = "\n".join(texts)
    words = [joined[start:end] for start, end in pairwise(edges.tolist())]
    return [words[first : after - 1] for first, after in pairwise(np.searchsorted(edges, batch.starts).tolist())]


@kernel
def _cut(
    codes: NDArray[np.uint32],
    starts: NDArray[np.int64],
    classes: NDArray[np.uint8],
    hashes: NDArray[np.uint64],
    numbers: NDArray[np.int32],
    log_probabilities: NDArray[np.float64],
    term_hashes: NDArray[np.uint64],
    term_values: NDArray[np.int32],
    held: NDArray[np.int64],
) -> NDArray[np.int32]:
    words = np.zeros(len(codes), np.int32)
    longest = 1
    for text in range(len(starts) - 1):
        longest = max(longest, starts[text + 1] - starts[text])
    best, lengths = np.empty(longest, np.float64), np.empty(longest, np.int64)
    room = min(len(codes), _POSITIONS_AT_ONCE)
    found, chances = np.empty((_LONGEST_WORD + 1, room), np.int32), np.empty((_LONGEST_WORD + 1, room), np.float64)
    reaches, span, listed_from = np.empty(room, np.int64), len(held) - 1, len(codes)
    tables = hashes, numbers, log_probabilities, term_hashes, term_values
    for text in range(len(starts) - 2, -1, -1):
        first, stop = starts[text], starts[text + 1] - 1
        # The scores from the next three positions on stay in registers.
        best[stop - first], after_1, after_2, after_3 = 0.0, 0.0, -np.inf, -np.inf
        for start in range(stop - 1, first - 1, -1):
            if start < listed_from:
                listed_from = max(start + 1 - room, 0)
                _list_words(found, chances, reaches, codes[listed_from:], *tables)
            here, row = np.uint64(start - first), np.uint64(start - listed_from)
            while span >= 0 and held[span, Match.START] > start:
                span -= 1
            if span >= 0 and held[span, Match.START] < start < held[span, Match.END]:
                best[here], after_1, after_2, after_3 = -np.inf, -np.inf, after_1, after_2
                continue
            by_2, by_3 = after_2 + chances[2, row], after_3 + chances[3, row]
            score = max(after_1 + chances[1, row], max(by_2, by_3))
            length = max(1 + (by_2 == score), 3 * (by_3 == score))
            for size in range(_SHORT + 1, min(reaches[row], stop - start) + 1):
                through = best[here + np.uint64(size)] + chances[np.uint64(size), row]
                if through >= score:
                    score, length = through, size
            word = found[np.uint64(length), row]
            if score == -np.inf:
                score, length, word = after_1 + log_probabilities[0], 1, 0
            elif score < after_1 + _LAST_RESORT:
                score, length, word = after_1 + _LAST_RESORT, 1, 0
            if span >= 0 and held[span, Match.START] == start:
                size = held[span, Match.END] - start
                through = best[here + np.uint64(size)] + _TERM_LOG_PROBABILITY
                if through > score:
                    score, word, length = through, word if length == size else 0, size
            best[here], lengths[here], words[np.uint64(start)] = score, length, word
            after_1, after_2, after_3 = score, after_1, after_2

        next_word, in_run = first, False
        for start in range(first, stop):
            at, length, is_start = np.uint64(start), lengths[np.uint64(start - first)], start == next_word
            joins_run = is_start & (length == 1) & (classes[codes[at]] >= LETTER)
            words[at] |= INSIDE * ((not is_start) | (in_run & joins_run))
            next_word, in_run = next_word + length * is_start, joins_run
    return words


@kernel
def _list_words(
    found: NDArray[np.int32],
    chances: NDArray[np.float64],
    reaches: NDArray[np.int64],
    codes: NDArray[np.uint32],
    hashes: NDArray[np.uint64],
    numbers: NDArray[np.int32],
    log_probabilities: NDArray[np.float64],
    term_hashes: NDArray[np.uint64],
    term_values: NDArray[np.int32],
) -> None:
    """By length and position, the number and log probability of each word that starts in the first few `codes`.

    `reaches` gets the length up to which they are filled in. What a lookup finds cannot be foreseen, and a branch on it
    would cost more than the lookup. So all positions go a step at a time, in lists that keep those that go on.
    """
    count, mask, one = np.uint64(len(reaches)), np.uint64(len(hashes) - 1), np.uint64(1)
    rows, prefixes, slots, hit_rows, hit_slots = np.empty((5, len(reaches)), np.uint64)
    for row in range(count):
        rows[row], prefixes[row], reaches[row] = row, EMPTY_PREFIX, 0
        for size in range(1, _SHORT + 1):
            chances[size, row] = -np.inf
    for size in range(1, _LONGEST_WORD + 1):
        for index in range(count):
            prefix = extend(prefixes[index], codes[min(rows[index] + np.uint64(size - 1), np.uint64(len(codes) - 1))])
            prefixes[index], slots[index] = prefix, prefix & mask
            prefetch_slot(hashes, numbers, prefix)
        hits = np.uint64(0)
        while count:
            probing, count = count, np.uint64(0)
            for index in range(probing):
                row, prefix, slot = rows[index], prefixes[index], slots[index]
                there = hashes[slot]
                hit_rows[hits], hit_slots[hits] = row, slot
                rows[count], prefixes[count], slots[count] = row, prefix, (slot + one) & mask
                hits += np.uint64(there == prefix)
                count += np.uint64((there != prefix) & (there != 0))
        if not (count := hits):
            return
        for index in range(count):
            row, slot = hit_rows[index], hit_slots[index]
            number, prefix = numbers[slot], hashes[slot]
            is_rejected = size > 1 and term_values[slot_of(term_hashes, prefix)] == REJECTED
            chance = log_probabilities[np.uint32(number)]
            found[size, row], chances[size, row] = number, -np.inf if (number == 0) | is_rejected else chance
            rows[index], prefixes[index], reaches[row] = row, prefix, size
