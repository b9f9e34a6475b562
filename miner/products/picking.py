"""Which of a text's entities name its products.

A text is read in two ways at once, since only a whole channel shows whether its texts are listings or posts. As a
listing it has one product: a brand, a model and a kind. As a post it has one for each model that it names.
"""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from shengci.core.hashes import Places
from shengci.core.kernels import inlined, kernel
from shengci.lexicon.folding import code_points, string_of
from shengci.lexicon.occurrences import find_all
from shengci.lexicon.titles import title_start
from shengci.miner.products.cues import FILLER, PROSE, TRADE, VAGUE, cue_table
from shengci.miner.products.sightings import Flag
from shengci.miner.products.words import (
    CHINESE,
    HYPHEN,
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
    span_key,
)

Mask = NDArray[np.bool_]


class NameRole(IntEnum):
    """Of an entity in the name of a product."""

    NONE = 0
    BRAND = 1
    MODEL = 2
    """Or series: taggers tell the two apart badly, and sellers do not."""
    KIND = 3
    FITTED = 4
    """A brand, series or model that the goods are only made for."""


_BRAND, _MODEL, _KIND = NameRole.BRAND.value, NameRole.MODEL.value, NameRole.KIND.value
_NONE, _FITTED = NameRole.NONE.value, NameRole.FITTED.value
_FURTHER, _NAMED, _STATED = Flag.FURTHER.value, Flag.NAMED.value, Flag.STATED_BRAND.value
_GUESSED, _OPENS, _APART = Flag.GUESSED_BRAND.value, Flag.OPENS.value, Flag.BRAND_APART.value
_SIDE_BY_SIDE, _KIND_APART, _KINDS_DIFFER = Flag.SIDE_BY_SIDE.value, Flag.KIND_APART.value, Flag.KINDS_DIFFER.value
_MODEL_APART, _MODEL_GOES_ON, _KIND_OPENS = Flag.MODEL_APART.value, Flag.MODEL_GOES_ON.value, Flag.KIND_OPENS.value

_NUMBER_FOLLOWS = Flag.NUMBER_FOLLOWS.value

_PIECES = 6
_FIRST_BRAND, _OTHER_BRAND, _FIRST_MODEL, _LATER_MODEL, _GOODS, _CATEGORY = range(_PIECES)
"""The spans that a line of names is made of. One that is missing starts and stops at 0."""
_STATED_FIELDS, _FILLER_SIZE = 3, 2

_MOST_PRODUCTS = _MOST_KINDS = 8
_WIDEST_GAP, _LONGEST_NAME = 3, 48
_LONGEST_GUESS, _LONGEST_LATIN_GUESS = 6, 16
_SHORTEST_LATIN, _SHORTEST_CHINESE = 3, 2
_ASIDE_OPENS, _ASIDE_CLOSES, _PLUS, _ZERO, _NINE = map(ord, "()+09")
_LONGEST_LINE, _SHORTEST_ITEM_NUMBER = 4, 6
_EDITIONS, _NETWORKS, _G = tuple(map(ord, "版款代")), tuple(map(ord, "45")), ord("g")
_GIFTS, _CONJUNCTIONS = tuple(map(ord, "赠送")), tuple(map(ord, "与和及或比"))


def picked(lines: str, stated: str, entities: NDArray[np.int64]) -> tuple[Places, NDArray[np.int64], str]:
    """Each sighting's text and flags, and their lines of names.

    `stated` has a line for each text: two names of its brand and its category, with tabs between them. `entities` has
    rows of a text's number, a start, an end and a NameRole, in order.
    """
    written = code_points(lines + stated)
    words = Words.of(written)
    starts = np.concatenate([[0], np.flatnonzero(written[: len(lines)] == LINE_FEED) + 1])
    cues = find_all(cue_table(), words.codes[: len(lines)])
    ends = entities[:, 2] + starts[entities[:, 0]]
    is_vague = np.isin(ends, cues[cues[:, 2] & VAGUE != 0, 1], kind="table")
    spans = np.column_stack([entities[:, 1] + starts[entities[:, 0]], ends, entities[:, 3], is_vague]).astype(np.int64)
    # A cut between two small letters, as in AirPo|ds, is no end of a brand.
    is_small = (written >= ord("a")) & (written <= ord("z"))
    is_cut = is_small[ends - 1] & is_small[ends] & ~is_small[spans[:, 0]]
    spans[is_cut & (spans[:, 2] == _BRAND), 2] = _MODEL
    firsts = np.searchsorted(entities[:, 0], np.arange(len(starts)))
    fields = field_bounds(written[len(lines) :], _STATED_FIELDS) + len(lines)
    is_filler = np.zeros(len(written), np.bool_)
    is_filler[cues[cues[:, 2] & FILLER != 0, 0]] = True
    texts, flags, pieces = _pick(*words, is_filler, starts, fields, spans, firsts)
    for cue, flag in (TRADE, Flag.TRADE), (PROSE, Flag.PROSE):
        flags[np.isin(texts, np.searchsorted(starts, cues[cues[:, 2] & cue != 0, 0], "right") - 1)] |= flag
    return texts, flags, string_of(_spelled(written, words.codes, pieces))


@kernel
def _pick(
    codes: Codes, marks: Marks, is_filler: Mask, starts: Places, fields: Places, spans: Places, firsts: Places
) -> tuple[Places, Places, Places]:
    room, count = len(fields) + np.count_nonzero(spans[:, 2] == _MODEL), 0
    texts, flags, pieces = np.zeros(room, np.int64), np.zeros(room, np.int64), np.zeros((room, _PIECES, 2), np.int64)
    for text in range(len(fields)):
        own, listing, listed = spans[firsts[text] : firsts[text + 1]], count, pieces[count]
        texts[listing], opening = text, title_start(codes, starts[text], starts[text + 1] - 1)
        _mark_stated(codes, marks, fields[text], own)
        flags[listing] = _read_listing(codes, marks, is_filler, own, opening, listed)
        if flags[listing] & _OPENS and _read_bare_name(codes, marks, own, starts[text + 1] - 1, listed):
            flags[listing] |= _MODEL_APART
        flags[listing] = _with_stated(codes, marks, fields[text], listed, flags[listing])
        flags[listing] |= _read_kind(codes, marks, own, opening, listed)
        flags[listing] |= _MODEL_GOES_ON * _may_go_on(codes, marks, own, listed)
        count += 1
        entity, brand = _next_of(own, _MODEL, 0), listed[_FIRST_BRAND, 0]
        # Taggers take a name such as ChatGPT for a brand as often as for a model.
        is_lone = entity == len(own) and not listed[_GOODS, 1] and not listed[_OTHER_BRAND, 1]
        is_lone = is_lone and CHINESE not in marks[brand : listed[_FIRST_BRAND, 1]]
        model = marks[listed[_FIRST_MODEL, 0] : listed[_FIRST_MODEL, 1]]
        is_lone = is_lone and (not len(model) or (NUMBER in model and CHINESE not in model))
        if is_lone and listed[_FIRST_BRAND, 1] and marks[brand] == LETTERS and not flags[listing] & _GUESSED:
            flags[listing] |= _NAMED
        while entity < len(own) and count - listing < _MOST_PRODUCTS:
            after, start, stop = _model_from(codes, marks, own, entity)
            first = _brands_before(marks, own, entity)
            has_its_brand = brand == own[first, 0] if first < entity else not listed[_FIRST_BRAND, 1]
            is_listed = start == listed[_FIRST_MODEL, 0] and stop == listed[_FIRST_MODEL, 1]
            # The 2.0 of one post is not that of another.
            is_telling = first < entity or (codes[start:stop] > _NINE).any()
            if has_its_brand and is_listed and is_telling and not listed[_LATER_MODEL, 1]:
                flags[listing] |= _NAMED
            elif first < entity or marks[start] != NUMBER:
                texts[count], flags[count] = text, _FURTHER | _NAMED
                if first < entity:
                    flags[count] |= _read_brands(marks, own, first, pieces[count])
                pieces[count, _FIRST_MODEL, 0], pieces[count, _FIRST_MODEL, 1] = start, stop
                count += 1
            entity = _next_of(own, _MODEL, after)
    return texts[:count], flags[:count], pieces[:count]


@kernel
def _read_listing(codes: Codes, marks: Marks, is_filler: Mask, own: Places, opening: int, pieces: Places) -> int:
    """Its brand and its model. Where no brand is tagged, the word that opens the title may be one."""
    while is_filler[opening]:
        opening += _FILLER_SIZE
        opening += codes[opening] == SPACE
    guess = _opening_word(codes, marks, opening)
    first, later, flags = int((own[:, 1] <= opening).sum()), int((own[:, 0] < guess).sum()), 0
    brand, has_kind_later = _next_of(own, _BRAND, first), _next_of(own, _KIND, later) < len(own)
    if brand < len(own):
        flags = _read_brands(marks, own, brand, pieces)
        # The tagger has found only a part of the opening word.
        if brand == first == later - 1 and guess - 1 <= pieces[_FIRST_BRAND, 1] <= guess and marks[opening] == CHINESE:
            pieces[_FIRST_BRAND, 0], pieces[_FIRST_BRAND, 1] = opening, guess
    elif guess > opening and (
        later == first
        or (has_kind_later and marks[opening] == CHINESE and own[later - 1, 2] != _KIND and own[later - 1, 1] <= guess)
    ):
        flags, first, pieces[_FIRST_BRAND, 0], pieces[_FIRST_BRAND, 1] = _GUESSED, later, opening, guess
    elif _is_coded_brand(codes, marks, own, first, opening):
        flags, pieces[_FIRST_BRAND, 0], pieces[_FIRST_BRAND, 1] = _GUESSED, opening, own[first, 1]
        first = len(own) - 1
    elif has_kind_later:
        # A series with no brand before it and no number after it is more likely a brand.
        is_series = (
            own[first, 2] == _MODEL and own[first, 0] == opening and marks[own[first, 1]] == marks[opening] == CHINESE
        )
        stop = _untagged_opening(marks, is_filler, opening, own[first, int(is_series)])
        if stop > opening:
            first += is_series
            flags, pieces[_FIRST_BRAND, 0], pieces[_FIRST_BRAND, 1] = _GUESSED, opening, stop
    model = _next_of(own, _MODEL, first)
    # A series may stand far from its number, so a later piece is taken if only that has one.
    for piece in (_FIRST_MODEL, _LATER_MODEL):
        if model == len(own):
            break
        after, start, stop = _model_from(codes, marks, own, model)
        has_number = NUMBER in marks[start:stop]
        if piece == _FIRST_MODEL or has_number:
            pieces[piece, 0], pieces[piece, 1] = start, stop
        model = len(own) if has_number else _next_of(own, _MODEL, after)
    head = _FIRST_BRAND if pieces[_FIRST_BRAND, 1] else _FIRST_MODEL
    if pieces[head, 1] and _touch(marks, opening, pieces[head, 0]):
        flags |= _OPENS
    end = max(pieces[_FIRST_BRAND, 1], pieces[_OTHER_BRAND, 1])
    # A Latin name may go on after a blank.
    is_open = end == pieces[_FIRST_BRAND, 1] and marks[end - 1] == INSIDE and end + 1 != pieces[_FIRST_MODEL, 0]
    if end and not marks[end] and not (is_open and codes[end] == SPACE and marks[end + 1] == LETTERS):
        flags |= _APART
    if pieces[_FIRST_MODEL, 1] and marks[pieces[_FIRST_MODEL, 1]] != CHINESE:
        flags |= _MODEL_APART
    start = pieces[_FIRST_MODEL, 0]
    if pieces[_OTHER_BRAND, 1] and _touch(marks, pieces[_OTHER_BRAND, 1], start) and marks[start] >= NUMBER:
        flags |= _NUMBER_FOLLOWS
    return flags


@inlined
def _is_coded_brand(codes: Codes, marks: Marks, own: Places, first: int, opening: int) -> bool:
    """Whether a short code opens the title and an item number closes it, as in K2 连衣裙 KD20931."""
    last = len(own) - 1
    if first >= last or own[first, 0] != opening or own[first, 2] != _MODEL or own[last, 2] != _MODEL:
        return False
    is_short = own[first, 1] - opening < _SHORTEST_ITEM_NUMBER <= own[last, 1] - own[last, 0]
    is_closing = codes[own[last, 1]] == LINE_FEED and marks[own[last, 0] : own[last, 1]].min() > CHINESE
    has_kind = _next_of(own, _KIND, first) < last
    return bool(is_short and is_closing and has_kind and marks[opening] == LETTERS and marks[own[first, 1]] != INSIDE)


@kernel
def _read_bare_name(codes: Codes, marks: Marks, own: Places, stop: int, pieces: Places) -> bool:
    """A title that is only a name, such as 岚朵 手环 9 青春版, has all that follows its brand for its model.

    Such a title gives a tagger little to go by. It has no kind but in the name, no quantity, and no other Chinese.
    """
    start = max(pieces[_FIRST_BRAND, 1], pieces[_OTHER_BRAND, 1]) or pieces[_FIRST_MODEL, 0]
    while start < stop and not marks[start]:
        start += 1
    code = start
    while code < stop and marks[code] <= CHINESE:
        code += 1
    if code == stop or marks[start] == INSIDE or stop - start > _LONGEST_NAME:
        return False
    is_in_name, is_aside, is_edition = np.zeros(stop - start, np.bool_), False, False
    for at in range(stop - 1, code - 1, -1):
        is_aside = codes[at] == _ASIDE_CLOSES or (is_aside and codes[at] != _ASIDE_OPENS)
        is_edition = codes[at] != SPACE and (is_edition or (codes[at] in _EDITIONS and not marks[at + 1]))
        is_in_name[at - start] = is_aside or is_edition
    is_in_name[: code - start] = np.count_nonzero(marks[start:code]) <= _LONGEST_LINE
    after = code + 1 + (marks[code + 1] == INSIDE and _ZERO <= codes[code + 1] <= _NINE)
    is_generation = marks[code] == NUMBER and not marks[after]
    for entity in own[own[:, 0] >= start]:
        first, end, role = entity[0], entity[1], entity[2]
        is_network = end - first == 2 and codes[first] in _NETWORKS and codes[first + 1] == _G
        is_quantity = marks[first] == NUMBER and not is_network and not is_in_name[first - start]
        if role == _FITTED or (role == _NONE and (is_quantity or first < code)):
            return False
        if role == _KIND and (end > code or not is_generation):
            return False
        if role == _MODEL:
            is_in_name[first - start : end - start] = True
    if (~is_in_name & (marks[start:stop] == CHINESE)).any():
        return False
    while not marks[stop - 1] and codes[stop - 1] != _ASIDE_CLOSES:
        stop -= 1
    pieces[_FIRST_MODEL, 0], pieces[_FIRST_MODEL, 1], pieces[_LATER_MODEL] = start, stop, 0
    return True


@kernel
def _may_go_on(codes: Codes, marks: Marks, own: Places, pieces: Places) -> bool:
    """Whether an unexplained number or Latin word follows the model, or another model stands before the kind."""
    stop = max(pieces[_FIRST_MODEL, 1], pieces[_LATER_MODEL, 1])
    later = own[own[:, 0] >= stop]
    if stop and marks[stop] == NUMBER:
        return not (len(later) and later[0, 0] == stop and later[0, 2] == _NONE)
    if stop and codes[stop] == SPACE and marks[stop + 1] == LETTERS:
        return not (len(later) and later[0, 0] == stop + 1 and later[0, 2] == _KIND)
    return bool(stop and ((later[:, 2] == _MODEL) & (later[:, 0] < pieces[_GOODS, 0])).any())


@kernel
def _mark_stated(codes: Codes, marks: Marks, fields: Places, own: Places) -> None:
    """An entity that is the stated brand is a brand, whatever it looks like."""
    for field in range(_STATED_FIELDS - 1):
        name = span_key(codes, marks, fields[field], fields[field + 1] - 1)
        for entity in range(len(own) if name else 0):
            if span_key(codes, marks, own[entity, 0], own[entity, 1]) == name:
                own[entity, 2] = _BRAND


@kernel
def _read_brands(marks: Marks, own: Places, entity: int, pieces: Places) -> int:
    """One brand and the one beside it. A tagger may give Midea美的 as one entity, or as two."""
    start, stop = own[entity, 0], own[entity, 1]
    is_chinese, middle = marks[start] == CHINESE, start
    # All the letters before a Chinese brand are its Latin name, however they were tagged.
    for later in range(entity + 1, entity + 1 if is_chinese else len(own)):
        between = marks[stop : own[later, 0]]
        if own[later, 1] - start > _LONGEST_NAME or CHINESE in between or NUMBER in between:
            break
        if own[later, 2] == _BRAND and marks[own[later, 0]] == CHINESE and LETTERS in between:
            stop, entity = own[later, 1], later
            break
    while middle < stop and (not marks[middle] or (marks[middle] == CHINESE) == is_chinese):
        middle += 1
    end = middle
    while end > start and not marks[end - 1]:
        end -= 1
    chinese, latin = (end - start, stop - middle) if is_chinese else (stop - middle, end - start)
    if chinese >= _SHORTEST_CHINESE and latin >= _SHORTEST_LATIN and marks[middle if is_chinese else start] == LETTERS:
        stop, pieces[_OTHER_BRAND, 0], pieces[_OTHER_BRAND, 1] = end, middle, stop
    elif entity + 1 < len(own) and own[entity + 1, 2] == _BRAND and _touch(marks, stop, own[entity + 1, 0]):
        pieces[_OTHER_BRAND, 0], pieces[_OTHER_BRAND, 1] = own[entity + 1, 0], own[entity + 1, 1]
    pieces[_FIRST_BRAND, 0], pieces[_FIRST_BRAND, 1] = start, stop
    return _SIDE_BY_SIDE if pieces[_OTHER_BRAND, 1] else 0


@kernel
def _with_stated(codes: Codes, marks: Marks, fields: Places, pieces: Places, flags: int) -> int:
    """The stated brand comes first. Another in the title may be a brand within it."""
    pieces[_CATEGORY, 0], pieces[_CATEGORY, 1] = fields[2], fields[3] - 1
    if fields[1] - 1 == fields[0]:
        return flags
    names = span_key(codes, marks, fields[0], fields[1] - 1), span_key(codes, marks, fields[1], fields[2] - 1)
    other, matches = (0, 0), 0
    for piece in range(0 if flags & _GUESSED else _OTHER_BRAND + 1):
        key = span_key(codes, marks, pieces[piece, 0], pieces[piece, 1])
        if key:
            matches += key in names
            other = other if key in names else (pieces[piece, 0], pieces[piece, 1])
    is_beside = other[1] > 0 and matches > 0
    if not (is_beside or (other[1] and pieces[_FIRST_MODEL, 1] and _touch(marks, other[1], pieces[_FIRST_MODEL, 0]))):
        other, is_beside = (fields[1], fields[2] - 1), names[1] != 0
    pieces[_FIRST_BRAND, 0], pieces[_FIRST_BRAND, 1] = fields[0], fields[1] - 1
    pieces[_OTHER_BRAND, 0], pieces[_OTHER_BRAND, 1] = other
    return _STATED | _OPENS | _APART | (_SIDE_BY_SIDE if is_beside else 0)


@kernel
def _read_kind(codes: Codes, marks: Marks, own: Places, opening: int, pieces: Places) -> int:
    """The kind that ends as the stated category does; else one that ends a phrase, and ends as other kinds do."""
    kinds, at, is_aside, is_extra = own[(own[:, 2] == _KIND) & (own[:, 0] >= opening)][:_MOST_KINDS], opening, 0, 0
    leaf, category_stop = pieces[_CATEGORY, 1], pieces[_CATEGORY, 1]
    while leaf > pieces[_CATEGORY, 0] and marks[leaf - 1]:
        leaf -= 1
    highest, flags = -1, 0
    if leaf < category_stop and marks[category_stop - 1] == CHINESE:
        pieces[_GOODS, 0], pieces[_GOODS, 1] = leaf, category_stop
    for kind in range(len(kinds)):
        start, stop, is_vague = kinds[kind, 0], kinds[kind, 1], kinds[kind, 3]
        while at < start:
            is_aside = int(codes[at] == _ASIDE_OPENS or (is_aside and codes[at] != _ASIDE_CLOSES))
            is_extra |= (codes[at] in _GIFTS and (kind > 0 or not marks[at - 1])) or (kind > 0 and codes[at] == _PLUS)
            at += 1
        agreeing = differing = 0
        for other in range(len(kinds)):
            is_alike = codes[kinds[other, 1] - 1] == codes[stop - 1]
            agreeing += is_alike
            # The 牛肉 of 牛肉丸子 is no other kind.
            differing += not is_alike and kinds[other, 1] != start and not kinds[other, 3]
        is_apart, is_last = marks[stop] != CHINESE, kind + 1 == len(kinds) or kinds[kind + 1, 0] > stop
        is_stated = leaf < category_stop and codes[stop - 1] == codes[category_stop - 1]
        score = 0 if is_aside or is_extra or is_vague else 8 * is_stated + 2 * is_apart + is_last + min(agreeing, 3)
        if score > highest:
            highest, pieces[_GOODS, 0], pieces[_GOODS, 1] = score, start, stop
            is_doubtful = not score or (differing > 0 and not is_stated)
            flags = _KIND_APART * (is_apart or is_stated) + _KINDS_DIFFER * is_doubtful
            flags += _KIND_OPENS * (marks[start - 1] != CHINESE)
    return flags


@inlined
def _next_of(own: Places, role: int, entity: int) -> int:
    while entity < len(own) and own[entity, 2] != role:
        entity += 1
    return entity


@kernel
def _model_from(codes: Codes, marks: Marks, own: Places, entity: int) -> tuple[int, int, int]:
    """The entity after a run of series and models, and the run's span, which ends where a word does."""
    start, stop = own[entity, 0], own[entity, 1]
    entity += 1
    while entity < len(own) and own[entity, 2] == _MODEL and own[entity, 1] - start <= _LONGEST_NAME:
        if not _touch(marks, stop, own[entity, 0]):
            break
        stop, entity = own[entity, 1], entity + 1
    while stop - start < _LONGEST_NAME and (
        marks[stop] == INSIDE or (codes[stop] in (SPACE, HYPHEN) and marks[stop + 1] == INSIDE)
    ):
        stop += 1
    if codes[stop] == _ASIDE_CLOSES and _ASIDE_OPENS in codes[start:stop]:
        stop += 1
    for at in range(start + 1, stop - 1):
        if codes[at] in _CONJUNCTIONS and marks[at - 1] > CHINESE:
            return entity, start, at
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
    return 0 <= start - stop <= _WIDEST_GAP and not marks[stop:start].any()


@kernel
def _opening_word(codes: Codes, marks: Marks, start: int) -> int:
    """Its end, if it is as short as a brand, in one script, and has a blank after it; else `start`."""
    stop, is_chinese = start, marks[start] == CHINESE
    while marks[stop] == (CHINESE if is_chinese else LETTERS if stop == start else INSIDE):
        stop += 1
    fewest, most = (_SHORTEST_CHINESE, _LONGEST_GUESS) if is_chinese else (_SHORTEST_LATIN, _LONGEST_LATIN_GUESS)
    return stop if fewest <= stop - start <= most and codes[stop] == SPACE else start


@kernel
def _untagged_opening(marks: Marks, is_filler: Mask, start: int, first_entity: int) -> int:
    """The same where there is no blank: the word ends at the first entity, or at a filler."""
    stop, is_chinese = start, marks[start] == CHINESE
    while marks[stop] == (CHINESE if is_chinese else LETTERS if stop == start else INSIDE):
        if stop >= first_entity or is_filler[stop]:
            break
        stop += 1
    return (
        stop if _SHORTEST_CHINESE <= stop - start <= (_LONGEST_GUESS if is_chinese else _LONGEST_LATIN_GUESS) else start
    )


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
            if piece != _FIRST_MODEL or pieces[sighting, _LATER_MODEL, 1]:
                lines[size] = SPACE if piece == _FIRST_MODEL else LINE_FEED if piece == _CATEGORY else TAB
                size += 1
    return lines[:size]
