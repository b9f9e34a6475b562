"""Which of a text's entities name its products.

A text is read in two ways at once, since only a whole channel shows whether its texts are listings or posts. As a
listing it has one product: its first brand, model and kind. As a post it has one for each model that it names.
"""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import inlined, kernel
from shengci.lexicon.folding import code_points, string_of
from shengci.miner.products.hashes import Places
from shengci.miner.products.sightings import Flag
from shengci.miner.products.words import (
    CHINESE,
    INSIDE,
    LETTERS,
    LINE_FEED,
    NUMBER,
    SPACE,
    TAB,
    Codes,
    Marks,
    Words,
    field_bounds,
    key_of,
)


class Role(IntEnum):
    """Of an entity in the name of a product."""

    NONE = 0
    BRAND = 1
    MODEL = 2
    """Or series: taggers tell the two apart badly, and sellers do not."""
    KIND = 3


_BRAND, _MODEL, _KIND = Role.BRAND.value, Role.MODEL.value, Role.KIND.value
_FURTHER, _NAMED, _STATED = Flag.FURTHER.value, Flag.NAMED.value, Flag.STATED_BRAND.value
_GUESSED, _OPENS, _APART = Flag.GUESSED_BRAND.value, Flag.OPENS.value, Flag.BRAND_APART.value
_SIDE_BY_SIDE = Flag.SIDE_BY_SIDE.value
_MOST_PRODUCTS = 8
_WIDEST_GAP, _LONGEST_BANNER, _LONGEST_MODEL = 3, 32, 48
_LONGEST_GUESS, _LONGEST_LATIN_GUESS = 6, 16
_SHORTEST_LATIN_HALF, _SHORTEST_CHINESE_HALF = 3, 2
_COLON, _OPENING_BRACKET, _CLOSING_BRACKET = map(ord, ":【】")
_STATED_FIELDS = 3
_PIECES = 6
"""The spans that a line of names is made of: one for each part, and a second for the model."""


def picked(lines: str, stated: str, entities: NDArray[np.int64]) -> tuple[Places, NDArray[np.int64], str]:
    """Each sighting's text and flags, and their lines of names.

    `stated` has a line for each text: two names of its brand and its category, with tabs between them. `entities` has
    rows of a text's number, a start, an end and a Role, in order.
    """
    written = code_points(lines + stated)
    words = Words.of(written)
    starts = np.concatenate([[0], np.flatnonzero(written[: len(lines)] == LINE_FEED) + 1])
    spans = np.column_stack([entities[:, 1:3] + starts[entities[:, :1]], entities[:, 3]])
    firsts = np.searchsorted(entities[:, 0], np.arange(len(starts)))
    fields = field_bounds(written[len(lines) :], _STATED_FIELDS) + len(lines)
    texts, flags, pieces = _pick(*words, starts, fields, spans, firsts)
    return texts, flags, string_of(_spelled(written, words.codes, pieces))


@kernel
def _pick(
    codes: Codes, marks: Marks, starts: Places, fields: Places, spans: Places, firsts: Places
) -> tuple[Places, Places, Places]:
    room, count = len(fields) + np.count_nonzero(spans[:, 2] == _MODEL), 0
    texts, flags, pieces = np.zeros(room, np.int64), np.zeros(room, np.int64), np.zeros((room, _PIECES, 2), np.int64)
    for text in range(len(fields)):
        own, listing = spans[firsts[text] : firsts[text + 1]], count
        texts[count], opening = text, _after_banner(codes, starts[text], starts[text + 1] - 1)
        flags[count] = _read_listing(codes, marks, own, opening, pieces[count])
        flags[count] = _with_stated(codes, marks, fields[text], pieces[count], flags[count])
        count += 1
        entity = _next_of(own, _MODEL, 0)
        while entity < len(own) and count - listing < _MOST_PRODUCTS:
            after, start, stop = _model_from(marks, own, entity)
            first_brand = _brands_before(marks, own, entity)
            is_listed = start == pieces[listing, 2, 0] and not pieces[listing, 3, 1]
            if is_listed and pieces[listing, 0, 0] == (own[first_brand, 0] if first_brand < entity else 0):
                flags[listing] |= _NAMED
            elif first_brand < entity or marks[start] != NUMBER:
                texts[count], flags[count] = text, _FURTHER | _NAMED
                if first_brand < entity:
                    flags[count] |= _read_brands(marks, own, first_brand, pieces[count])
                pieces[count, 2, 0], pieces[count, 2, 1] = start, stop
                count += 1
            entity = _next_of(own, _MODEL, after)
    return texts[:count], flags[:count], pieces[:count]


@kernel
def _read_listing(codes: Codes, marks: Marks, own: Places, opening: int, pieces: Places) -> int:
    flags, first = 0, 0
    while first < len(own) and own[first, 1] <= opening:
        first += 1
    brand, guess = _next_of(own, _BRAND, first), _opening_word(codes, marks, opening)
    if brand < len(own):
        flags = _read_brands(marks, own, brand, pieces)
    elif guess > opening and (first == len(own) or own[first, 0] >= guess):
        flags, pieces[0, 0], pieces[0, 1] = _GUESSED, opening, guess
    model, kind = _next_of(own, _MODEL, first), _next_of(own, _KIND, first)
    # A series may stand far from its number, so a second piece is taken if only that has one.
    for piece in (2, 3):
        if model == len(own):
            break
        after, start, stop = _model_from(marks, own, model)
        has_number = _holds(marks, start, stop, NUMBER)
        if piece == 2 or has_number:
            pieces[piece, 0], pieces[piece, 1] = start, stop
        if has_number:
            break
        model = _next_of(own, _MODEL, after)
    if kind < len(own):
        pieces[4, 0], pieces[4, 1] = own[kind, 0], own[kind, 1]
    head = 0 if pieces[0, 1] else 2
    if pieces[head, 1] and _touch(marks, opening, pieces[head, 0]):
        flags |= _OPENS
    if pieces[0, 1] and not marks[max(pieces[0, 1], pieces[1, 1])]:
        flags |= _APART
    return flags


@kernel
def _read_brands(marks: Marks, own: Places, entity: int, pieces: Places) -> int:
    """One brand and the one beside it. A tagger may give Midea美的 as one entity, or as two."""
    start, stop = own[entity, 0], own[entity, 1]
    pieces[0, 0], pieces[0, 1] = start, stop
    is_chinese, middle = marks[start] == CHINESE, start
    while middle < stop and (not marks[middle] or (marks[middle] == CHINESE) == is_chinese):
        middle += 1
    end = middle
    while end > start and not marks[end - 1]:
        end -= 1
    chinese, latin = (end - start, stop - middle) if is_chinese else (stop - middle, end - start)
    is_split = chinese >= _SHORTEST_CHINESE_HALF and latin >= _SHORTEST_LATIN_HALF
    if is_split and marks[middle if is_chinese else start] == LETTERS:
        pieces[0, 1], pieces[1, 0], pieces[1, 1] = end, middle, stop
    elif entity + 1 < len(own) and own[entity + 1, 2] == _BRAND and _touch(marks, stop, own[entity + 1, 0]):
        pieces[1, 0], pieces[1, 1] = own[entity + 1, 0], own[entity + 1, 1]
    else:
        return 0
    return _SIDE_BY_SIDE


@kernel
def _with_stated(codes: Codes, marks: Marks, fields: Places, pieces: Places, flags: int) -> int:
    """The stated brand comes first. Another in the title may be a brand within it."""
    pieces[5, 0], pieces[5, 1] = fields[2], fields[3] - 1
    if fields[1] - 1 == fields[0]:
        return flags
    names = key_of(codes, marks, fields[0], fields[1] - 1), key_of(codes, marks, fields[1], fields[2] - 1)
    other, matches = (0, 0), 0
    for piece in range(0 if flags & _GUESSED else 2):
        key = key_of(codes, marks, pieces[piece, 0], pieces[piece, 1])
        if key:
            matches += key in names
            other = other if key in names else (pieces[piece, 0], pieces[piece, 1])
    is_beside = other[1] > 0 and matches > 0
    if not (is_beside or (other[1] and pieces[2, 1] and _touch(marks, other[1], pieces[2, 0]))):
        other, is_beside = (fields[1], fields[2] - 1), names[1] != 0
    pieces[0, 0], pieces[0, 1], pieces[1, 0], pieces[1, 1] = fields[0], fields[1] - 1, other[0], other[1]
    return _STATED | _OPENS | _APART | (_SIDE_BY_SIDE if is_beside else 0)


@inlined
def _next_of(own: Places, role: int, entity: int) -> int:
    while entity < len(own) and own[entity, 2] != role:
        entity += 1
    return entity


@kernel
def _model_from(marks: Marks, own: Places, entity: int) -> tuple[int, int, int]:
    """The entity after a run of series and models, and the run's span, which ends where a word does."""
    start, stop = own[entity, 0], own[entity, 1]
    entity += 1
    while entity < len(own) and own[entity, 2] == _MODEL and own[entity, 1] - start <= _LONGEST_MODEL:
        if not _touch(marks, stop, own[entity, 0]):
            break
        stop, entity = own[entity, 1], entity + 1
    while stop - start < _LONGEST_MODEL and (
        marks[stop] == INSIDE or (not marks[stop] and marks[min(stop + 1, len(marks) - 1)] == INSIDE)
    ):
        stop += 1
    return entity, start, stop


@inlined
def _brands_before(marks: Marks, own: Places, entity: int) -> int:
    """The first of up to two brands that stand right before an entity; else the entity."""
    first = entity
    while first > max(entity - 2, 0) and own[first - 1, 2] == _BRAND:
        if not _touch(marks, own[first - 1, 1], own[first, 0]):
            break
        first -= 1
    return first


@kernel
def _touch(marks: Marks, stop: int, start: int) -> bool:
    """Whether only a little punctuation lies between the end of one span and the start of the next."""
    is_clear = 0 <= start - stop <= _WIDEST_GAP
    for at in range(stop, start if is_clear else stop):
        is_clear &= not marks[at]
    return is_clear


@inlined
def _holds(marks: Marks, start: int, stop: int, mark: int) -> bool:
    at = start
    while at < stop and marks[at] != mark:
        at += 1
    return at < stop


@kernel
def _after_banner(codes: Codes, start: int, stop: int) -> int:
    """Where the title proper starts, after 今日必买： or 【现货】."""
    opening = start
    for at in range(start, min(start + _LONGEST_BANNER, stop - 1)):
        if codes[at] == SPACE and at > opening:
            break
        is_time = ord("0") <= codes[at - 1] <= ord("9") and ord("0") <= codes[at + 1] <= ord("9")
        if (
            codes[at] == SPACE
            or (codes[at] == _COLON and not is_time)
            or (codes[at] == _CLOSING_BRACKET and codes[opening] == _OPENING_BRACKET)
        ):
            opening = at + 1
    return opening


@kernel
def _opening_word(codes: Codes, marks: Marks, start: int) -> int:
    """Its end, if it is as short as a brand, in one script, and has a blank after it; else `start`."""
    stop, is_chinese = start, marks[start] == CHINESE
    while marks[stop] == (CHINESE if is_chinese else LETTERS if stop == start else INSIDE):
        stop += 1
    fits = 2 <= stop - start <= _LONGEST_GUESS if is_chinese else 3 <= stop - start <= _LONGEST_LATIN_GUESS
    return stop if fits and codes[stop] == SPACE else start


@kernel
def _spelled(written: Codes, codes: Codes, pieces: Places) -> Codes:
    """With single blanks."""
    lines, size = np.empty((pieces[:, :, 1] - pieces[:, :, 0] + 1).sum(), np.uint32), 0
    for sighting in range(len(pieces)):
        for piece in range(_PIECES):
            start = pieces[sighting, piece, 0]
            for at in range(start, pieces[sighting, piece, 1]):
                if codes[at] > SPACE or (at > start and codes[at - 1] > SPACE):
                    lines[size] = written[at] if codes[at] > SPACE else SPACE
                    size += 1
            if piece != 2 or pieces[sighting, 3, 1]:
                lines[size] = SPACE if piece == 2 else LINE_FEED if piece == _PIECES - 1 else TAB
                size += 1
    return lines[:size]
