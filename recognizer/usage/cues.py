"""Cues to whether a span is a name, and of which type: what stands around it, and the words that it is made of.

Each cue is hashed to a row of a table, which holds a logit for each type. The logits of a span's cues add up.
"""

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import inlined, kernel
from shengci.lexicon.prefixes import EMPTY_PREFIX, extend, hash_of
from shengci.recognizer.chain import LINE_FEED, Spans, states_of
from shengci.recognizer.columns import Words
from shengci.recognizer.term_matching import words_at_edges

Cues = NDArray[np.int32]
"""For each span, rows of the table. Row 0 is no cue."""

CUE_ROWS = 1 << 19
_WORDS_A_SIDE = 6
_NEAR_CUES, _FORM_CUES = 16, 10


def context_cues(codes: NDArray[np.uint32], words: Words, tagged: Spans, spans: Spans) -> Cues:
    """They say nothing of the span's own characters, so they hold for a name that has never been seen."""
    return _context_cues(codes, *words, states_of(tagged, len(codes)), spans, *words_at_edges(words, spans))


def form_cues(codes: NDArray[np.uint32], words: Words, spans: Spans) -> Cues:
    return _form_cues(codes, words.hashes, words.tags, spans, *words_at_edges(words, spans))


@kernel
def logits_of(table: NDArray[np.float32], cues: Cues) -> NDArray[np.float32]:
    logits = np.zeros((len(cues), table.shape[1]), np.float32)
    for span in range(len(cues)):
        for cue in range(cues.shape[1]):
            for kind in range(table.shape[1]):
                logits[span, kind] += table[cues[span, cue], kind]
    return logits


@inlined
def _row(template: int, first: int | np.uint32, second: int, third: int | np.uint32) -> int:
    key = extend(extend(EMPTY_PREFIX, np.uint32(template)), np.uint32(first))
    return int(1 + extend(extend(key, np.uint32(second)), np.uint32(third)) % np.uint64(CUE_ROWS - 1))


@inlined
def _beyond(codes: NDArray[np.uint32], position: int, code: int) -> int:
    """The character at `position`, unless `code`, the one nearer to the span, has ended the line."""
    return int(LINE_FEED if code == LINE_FEED else codes[position])


@kernel
def _context_cues(
    codes: NDArray[np.uint32],
    edges: NDArray[np.int64],
    hashes: NDArray[np.uint64],
    tags: NDArray[np.uint8],
    states: NDArray[np.int32],
    spans: Spans,
    firsts: NDArray[np.int64],
    lasts: NDArray[np.int64],
) -> Cues:
    cues = np.zeros((len(spans), _NEAR_CUES + 2 * _WORDS_A_SIDE), np.int32)
    for span in range(len(spans)):
        start, end, own = spans[span, 0], spans[span, 1], cues[span]
        left, right = int(codes[start - 1]), int(codes[end])
        left_2, right_2 = _beyond(codes, start - 2, left), _beyond(codes, end + 1, right)
        left_3, right_3 = _beyond(codes, start - 3, left_2), _beyond(codes, end + 2, right_2)
        # An entity's state, or at the edge of a line -1.
        before = -1 if left == LINE_FEED else states[start - 1]
        after = -1 if right == LINE_FEED else states[end]
        tag_before, tag_after = tags[firsts[span] - 1], tags[lasts[span] + 1]
        own[0], own[1], own[2] = _row(0, left, 0, 0), _row(1, left, left_2, 0), _row(2, left, left_2, left_3)
        own[3], own[4], own[5] = _row(3, right, 0, 0), _row(4, right, right_2, 0), _row(5, right, right_2, right_3)
        own[6], own[7], own[8] = _row(6, left, right, 0), _row(7, before, right, 0), _row(8, before, right, right_2)
        own[9], own[10] = _row(9, after, left, 0), _row(10, before, after, 0)
        own[11], own[12] = _row(11, before, tag_after, 0), _row(12, after, tag_before, 0)
        own[13], own[14] = _row(13, right_2, right_3, 0), _row(14, left_2, left_3, 0)
        own[15] = _row(15, 0, 0, 0)
        for side in range(2):
            word = lasts[span] if side else firsts[span]
            for distance in range(_WORDS_A_SIDE):
                word += 1 if side else -1
                if word < 0 or codes[edges[word]] == LINE_FEED:
                    break
                # Any person is as good a cue as another.
                kind = (states[edges[word]] + 3) // 4
                own[_NEAR_CUES + side * _WORDS_A_SIDE + distance] = _row(
                    16, side, kind, 0 if kind else np.uint32(hashes[word])
                )
    return cues


@kernel
def _form_cues(
    codes: NDArray[np.uint32],
    hashes: NDArray[np.uint64],
    tags: NDArray[np.uint8],
    spans: Spans,
    firsts: NDArray[np.int64],
    lasts: NDArray[np.int64],
) -> Cues:
    cues = np.zeros((len(spans), _FORM_CUES), np.int32)
    for span in range(len(spans)):
        start, end, first, last, own = spans[span, 0], spans[span, 1], firsts[span], lasts[span], cues[span]
        length, words = min(end - start, 8), min(last - first, 3)
        own[0], own[1] = _row(20, np.uint32(hash_of(codes, start, end)), 0, 0), _row(21, length, words, 0)
        own[2], own[3] = _row(22, codes[start], min(length, 4), 0), _row(23, codes[end - 1], min(length, 4), 0)
        own[4] = _row(24, codes[start], codes[start + 1], length > 2)
        own[5] = _row(25, codes[end - 2], codes[end - 1], length > 2)
        own[6], own[7] = (
            _row(26, np.uint32(hashes[first]), words > 0, 0),
            _row(27, np.uint32(hashes[last]), words > 0, 0),
        )
        own[8], own[9] = _row(28, tags[first], tags[last], words), _row(29, 0, 0, 0)
    return cues
