"""How sure a row is to be whole, rightly named and new. Each doubt lowers that by a factor."""

import numpy as np
from numpy.typing import NDArray

from shengci.core.hashes import counted, numbered
from shengci.lexicon.folding import DIGIT, LETTER, class_table, fold
from shengci.miner.products.candidates import BRAND, KIND, PRODUCT, Candidates, Mask
from shengci.miner.products.names import Key, NameField, cores
from shengci.miner.products.sightings import Flag
from shengci.miner.products.words import CHINESE, IS_CHINESE, LETTERS, NUMBER, Words

Sureness = NDArray[np.float64]

SURE = 0.6

_LEAST_TRADE_TEXTS, _LEAST_TRADE_SHARE = 3, 0.08
_WELL_KNOWN, _HEAD = 3, 2
_LONGEST_NUMBER, _YEAR = 5, 4
_LONGEST_CODE, _LONGEST_SERIES, _LONGEST_LINE, _RARE_MODEL = 14, 6, 3, 6
_SHORTEST_LINE = 3
"""Letters, as in GPT5."""


def of_listings(some: Candidates, types: NDArray[np.int64], counts: NDArray[np.int64], start: int) -> Sureness:
    names, brands, register = some.names, some.products.brands, some.register
    has_model, has_kind = some.has(Key.MODEL), some.has(Key.KIND)
    numbers = some.model_holds(NUMBER)
    has_number, has_letters, has_chinese = numbers > 0, some.model_holds(LETTERS) > 0, some.model_holds(CHINESE) > 0
    is_code, follows_brand = has_number & has_letters, some.has(Flag.NAMED)
    is_series = names.model_stops < names.span(NameField.MODEL)[1]
    is_unproven = (brands.counts(some.found.brands) < _WELL_KNOWN) | (types == BRAND)
    kind_counts = counted(register.keys[Key.KIND]).get(names.keys[Key.KIND])
    # The last two characters of a kind are most often its head: the 啤酒 of 精酿啤酒.
    starts, stops = names.span(NameField.KIND)
    heads = names.words, np.where(has_model & (types != KIND), stops, np.maximum(starts, stops - _HEAD)), stops
    has_old_head = register.wording.first_days(*heads, of_goods=True) < start
    had_such_goods = register.wording.first_days_with(*heads, brands.spellings(some.found.brands)) < start
    is_word = some.are_words(NameField.KIND, types == KIND)
    stands_alone = some.has(Flag.KIND_OPENS) & some.has(Flag.KIND_APART)
    of_wording = _product(
        (0.8, some.has(Flag.GUESSED_BRAND) & is_unproven),
        (0.8, some.has(Flag.GUESSED_BRAND) & is_unproven & ~some.has(Flag.BRAND_APART)),
        (0.85, (types == KIND) & ~is_word),
        (0.6, (types == KIND) & ~is_word & ~stands_alone & (kind_counts <= counts)),
        (0.6, _end_as_old_kinds(some, (types == KIND) & ~is_word, start)),
        (0.85, (types == KIND) & ~stands_alone),
        (0.85, has_number & ~has_letters & ~has_chinese),
        (0.5, ~some.has(Flag.OPENS)),
        (0.7, ~some.has(Flag.BRAND_APART) & is_unproven),
        (0.5, ~has_kind),
        (0.75, has_kind & ~some.has(Flag.KIND_APART)),
        (0.75, some.has(Flag.KINDS_DIFFER)),
        (0.7, has_kind & (kind_counts <= counts + 1) & (types != KIND)),
        (0.7, has_old_head & (types == KIND)),
        (0.8, ~has_model & (types == PRODUCT)),
        (0.5, ~has_model & had_such_goods & (types == PRODUCT)),
        (0.6, has_model & ~has_number & ~is_series),
        (0.85, has_model & ~follows_brand & ~is_series),
        (0.6, has_number & ~is_code & ~follows_brand),
        (0.7, has_number & ~has_letters & ~has_chinese & (some.name_sizes > _LONGEST_NUMBER)),
        (0.7, is_code & has_chinese & ~follows_brand),
        (0.8, some.has(Flag.MODEL_GOES_ON)),
        (0.9, has_model & ~has_number),
        (0.85, has_model & (some.name_sizes > np.where(has_number, _LONGEST_CODE, _LONGEST_SERIES))),
        (0.85, (numbers > 1) & (some.model_holds_any(" ") | has_chinese)),
        (0.85, has_number & (some.model_holds(CHINESE) > _LONGEST_LINE)),
        (0.7, some.model_holds_any("/_")),
        (0.95, counts == 1),
    )
    # Listings that agree on a model make up for one another's doubts.
    of_wording[is_code & (counts >= _WELL_KNOWN)] **= 0.5
    return of_wording * _of_respellings(some, types, start)


def _end_as_old_kinds(some: Candidates, among: Mask, start: int) -> Mask:
    """So 暖春卡 is more likely the name of a card than a new kind of goods."""
    register, found = some.register, among.copy()
    earlier = np.flatnonzero(register["day"] < start)
    numbers, firsts = numbered(register.keys[Key.KIND, earlier])
    lines = register.names.at(earlier[firsts[np.bincount(numbers, minlength=len(firsts)) >= _WELL_KNOWN]])
    ends = {fold(line.split("\t")[NameField.KIND][-1:]) for line in lines}
    found[among] = [kind[-1:] in ends for kind in some.folded(NameField.KIND, among)]
    return found


def _of_respellings(some: Candidates, types: NDArray[np.int64], start: int) -> Sureness:
    """The doubts that a name is an old one with a word added, or under another name."""
    names, brands, is_brand = some.names, some.products.brands, types == BRAND
    places, _, heads = some.brand_heads(is_brand)
    has_old_head = np.zeros(len(types), np.bool_)
    has_old_head[places[brands.first_days(heads) < start]] = True
    brand, other = names.keys[Key.BRAND], names.keys[Key.OTHER_BRAND]
    is_distinct = is_brand & (other != 0) & (some.size_of(NameField.OTHER_BRAND) >= _SHORTEST_LINE)
    starts, stops = cores(names)
    some_cores = np.flatnonzero((types == PRODUCT) & (stops > starts))
    spellings, has_old_core = brands.spellings(some.found.brands[some_cores]), np.zeros(len(types), np.bool_)
    days = some.register.wording.earliest_days_with(names.words, starts[some_cores], stops[some_cores], spellings)
    has_old_core[some_cores] = days < start
    lead = brands.root(names.keys[Key.LEAD])
    is_others = (brands.counts(lead) >= _WELL_KNOWN) & (lead != some.found.brands) & (brands.owner(lead) == 0)
    return _product(
        (0.7, has_old_head),
        (0.7, some.held_before(start, NameField.OTHER_BRAND, is_distinct)),
        (0.85, is_brand & ((brand | other) & IS_CHINESE == 0)),
        (0.6, (other != 0) & ((brand ^ other) & IS_CHINESE == 0) & (is_brand | ~some.has(Key.MODEL))),
        (0.7, has_old_core),
        (0.7, is_others),
        (0.7, some.held_before(start, NameField.MODEL, (types == PRODUCT) & (some.name_sizes >= _RARE_MODEL))),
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
    names_goods = some.has(Flag.MODEL_NAMES_GOODS)
    is_familiar = some.has(Flag.FAMILIAR) & has_model & (has_number | ((posts > 1) & (has_letters | names_goods)))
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
    brands, kinds = some.are_words(NameField.BRAND, types == BRAND), some.are_words(NameField.KIND, types == KIND)
    return _product((0.5, (types == BRAND) & (some.has(Flag.FAMILIAR) | brands)), (0.5, kinds))


def _open_with(words: Words, starts: NDArray[np.int64], of_class: int, size: int) -> Mask:
    openings = words.codes[np.minimum(starts[:, None] + range(size), len(words.codes) - 1)]
    return np.asarray((class_table()[openings] == of_class).all(axis=1))


def _product(*doubts: tuple[float, Mask]) -> Sureness:
    return np.asarray(np.prod([np.where(holds, factor, 1.0) for factor, holds in doubts], axis=0))
