"""How sure a row is to be whole, rightly named and new. Each doubt lowers that by a factor."""

import numpy as np
from numpy.typing import NDArray

from shengci.lexicon.dictionary import base_dictionary
from shengci.lexicon.folding import DIGIT, LETTER, class_table
from shengci.miner.products.candidates import BRAND, KIND, PRODUCT, Candidates, Mask
from shengci.miner.products.hashes import counted
from shengci.miner.products.names import Key, NameField
from shengci.miner.products.sightings import Flag
from shengci.miner.products.words import CHINESE, LETTERS, NUMBER, Words

Sureness = NDArray[np.float64]

SURE = 0.6

_LEAST_TRADE_TEXTS, _LEAST_TRADE_SHARE = 3, 0.08
_WELL_KNOWN, _HEAD = 3, 2
_LONGEST_NUMBER, _YEAR = 5, 4
_SHORTEST_LINE = 3
"""Letters, as in GPT5."""


def of_listings(some: Candidates, types: NDArray[np.int64], counts: NDArray[np.int64], start: int) -> Sureness:
    names, brands, register = some.names, some.products.brands, some.register
    has_model, has_kind = some.has(Key.MODEL), some.has(Key.KIND)
    has_number, has_letters, has_chinese = (some.model_holds(mark) > 0 for mark in (NUMBER, LETTERS, CHINESE))
    is_code, follows_brand = has_number & has_letters, some.has(Flag.NAMED)
    is_series = names.model_stops < names.span(NameField.MODEL)[1]
    is_unproven = (brands.counts(some.found.brands) < _WELL_KNOWN) | (types == BRAND)
    kind_counts = counted(register.keys[Key.KIND]).get(names.keys[Key.KIND])
    # The last two characters of a kind are most often its head: the 啤酒 of 精酿啤酒.
    starts, stops = names.span(NameField.KIND)
    heads = names.words, np.where(has_model & (types != KIND), stops, np.maximum(starts, stops - _HEAD)), stops
    has_old_head = register.wording.first_days(*heads, of_goods=True) < start
    had_such_goods = register.wording.first_days_with(*heads, brands.spellings(some.found.brands)) < start
    return _product(
        (0.8, some.has(Flag.GUESSED_BRAND) & is_unproven),
        (0.8, some.has(Flag.GUESSED_BRAND) & is_unproven & ~some.has(Flag.BRAND_APART)),
        (0.85, (types == KIND) & ~base_dictionary().knows(some.parts[NameField.KIND])),
        (0.85, has_number & ~has_letters & ~has_chinese),
        (0.5, ~some.has(Flag.OPENS)),
        (0.7, ~some.has(Flag.BRAND_APART) & is_unproven),
        (0.5, ~has_kind),
        (0.75, has_kind & ~some.has(Flag.KIND_APART)),
        (0.75, some.has(Flag.KINDS_DIFFER)),
        (0.7, has_kind & (kind_counts <= counts + 1) & (types != KIND)),
        (0.7, has_old_head & (types == KIND)),
        (0.9, ~has_model & (types == PRODUCT)),
        (0.5, ~has_model & had_such_goods & (types == PRODUCT)),
        (0.6, has_model & ~has_number & ~is_series),
        (0.9, has_model & ~follows_brand & ~is_series),
        (0.6, has_number & ~is_code & ~follows_brand),
        (0.7, has_number & ~has_letters & ~has_chinese & (some.name_sizes > _LONGEST_NUMBER)),
        (0.7, is_code & has_chinese & ~follows_brand),
        (0.95, counts == 1),
    )


def of_posts(some: Candidates, counts: NDArray[np.int64]) -> Sureness:
    """0 for what no post speaks of as goods, since a singer and a song look just like a brand and a model."""
    register, products = some.register, some.products
    is_trade, makers = register.has(Flag.TRADE), products.brands.root(register.keys[Key.BRAND])
    makers[products.places] = products.found.brands
    is_post = ~register.has(Flag.BASELINE)
    of_maker, trade_of_maker = (counted(makers[each]).get(some.found.brands) for each in (is_post, is_post & is_trade))
    is_maker = trade_of_maker >= np.maximum(_LEAST_TRADE_TEXTS, _LEAST_TRADE_SHARE * of_maker)
    posts, trade = (np.bincount(products.numbers, each)[some.numbers] for each in (None, is_trade[products.places]))
    is_traded = trade >= _LEAST_TRADE_SHARE * posts
    has_model, has_number, has_letters = (
        some.has(Key.MODEL),
        *(some.model_holds(mark) > 0 for mark in (NUMBER, LETTERS)),
    )
    # A model that is only a brand's name is none.
    has_model &= ~(some.found.is_led & ~some.has(Key.REST) & (some.found.makers == some.found.brands))
    is_familiar = some.has(Flag.FAMILIAR) & has_model & (has_number | (posts > 1))
    is_shapely, is_talked_of = has_number | has_letters, is_traded & (trade > 1)
    starts = some.names.model_starts
    is_bare_code = (
        ~some.has(Key.LEAD) & (some.found.brands == 0) & ~_open_with(some.names.words, starts, LETTER, _SHORTEST_LINE)
    )
    is_bare_code |= ~some.has(Key.BRAND) & (some.names.words.marks[starts] == NUMBER)
    is_year = _open_with(some.names.words, starts, DIGIT, _YEAR)
    has_lines = counted(products.found.brands[register.keys[Key.REST, products.places] != 0]).get(some.found.brands) > 0
    return _product(
        (0, ~(is_maker | is_familiar | is_talked_of | (is_traded & has_number & (some.found.brands != 0)))),
        (0, is_bare_code | (is_year & ~is_traded) | (~has_model & (has_lines | ~is_maker))),
        (0, ~has_number & ~is_traded & (posts == 1)),
        (0.7, ~is_maker & ~is_talked_of),
        (0.7, ~is_maker & ~is_traded),
        (0.85, ~is_traded),
        (0.8, ~is_shapely),
        (0.9, ~has_number),
        (0.8, has_number & ~has_letters & ~is_traded),
        (0.8, counts == 1),
        (0.9, counts < _WELL_KNOWN),
    )


def after_thin_past(some: Candidates, types: NDArray[np.int64]) -> Sureness:
    """A household name or an everyday kind is then more likely to have been missing from the past than to be new."""
    brands, kinds = (base_dictionary().knows(some.parts[part]) for part in (NameField.BRAND, NameField.KIND))
    return _product((0.5, (types == BRAND) & (some.has(Flag.FAMILIAR) | brands)), (0.5, (types == KIND) & kinds))


def _open_with(words: Words, starts: NDArray[np.int64], of_class: int, size: int) -> Mask:
    openings = words.codes[np.minimum(starts[:, None] + range(size), len(words.codes) - 1)]
    return np.asarray((class_table()[openings] == of_class).all(axis=1))


def _product(*doubts: tuple[float, Mask]) -> Sureness:
    return np.asarray(np.prod([np.where(holds, factor, 1.0) for factor, holds in doubts], axis=0))
