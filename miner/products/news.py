"""What is new about each product of a period."""

import numpy as np
from numpy.typing import NDArray

from shengci.core.hashes import Hashes, Table, least, numbered
from shengci.lexicon.dictionary import base_dictionary
from shengci.lexicon.folding import fold
from shengci.lexicon.stated_brands import brand_names
from shengci.miner.products.candidates import BRAND, KIND, NOTHING, PRODUCT, RISING, SHORTEST_BRAND, Candidates, Mask
from shengci.miner.products.knowledge import Knowledge
from shengci.miner.products.names import Key, NameField
from shengci.miner.products.sightings import Flag
from shengci.miner.products.words import IS_CHINESE, NUMBER, keys_of

_LONGEST_BARE_NUMBER = 3
_WELL_KNOWN = 3


def types_of(some: Candidates, start: int, knowledge: Knowledge) -> NDArray[np.int64]:
    """Places in TYPES, or NOTHING. Those seen before `start` get RISING: the caller knows whether they rise."""
    has_model, has_kind, is_unseen = some.has(Key.MODEL), some.has(Key.KIND), some.first_days >= start
    is_new_brand, is_misread = _new_brands(some, start, is_unseen, knowledge)
    is_new = is_unseen & (has_model | has_kind) & ~_was_listed(some, start)
    is_new_kind = _are_new_kinds(some, start, is_new & has_kind & (not some.products.are_posts))
    is_new_kind &= ~some.listed(knowledge.known, is_new_kind, NameField.KIND)
    is_rising = ~is_unseen & (has_model | has_kind)
    types = np.select([is_new_brand, is_new_kind, is_new, is_rising], [BRAND, KIND, PRODUCT, RISING], NOTHING)
    # The word that opens a title is a brand if a model has read it so elsewhere, or if it is no word of the language.
    is_brandless = some.has(Flag.GUESSED_BRAND) & (some.products.brands.counts(some.found.brands) == 0)
    is_brandless &= ~is_new_brand | _are_wording(some, is_brandless & is_new_brand & ~some.has(Flag.BRAND_APART))
    is_unstated = is_new_brand & ~some.has(Flag.STATED_BRAND)
    is_brandless[is_unstated] |= ~np.array(
        [bool(brand_names(name)) for name in some.folded(NameField.BRAND, is_unstated)], np.bool_
    )
    types[is_brandless | is_misread] = NOTHING
    return types


def are_barred(some: Candidates, types: NDArray[np.int64], among: Mask, knowledge: Knowledge) -> Mask:
    """Whether a list already holds a new product's name, or a person has rejected a part of a name."""
    has_model, is_new = some.has(Key.MODEL), among & ((types == PRODUCT) | (types == KIND))
    return (
        some.listed(knowledge.known, is_new & has_model, NameField.MODEL)
        | some.listed(knowledge.known, is_new & has_model, NameField.MODEL, with_brand=True)
        | some.listed(knowledge.known, is_new & ~has_model, NameField.KIND, with_brand=True)
        | some.listed(knowledge.rejected, among, NameField.BRAND)
        | some.listed(knowledge.rejected, among, NameField.MODEL)
        | some.listed(knowledge.rejected, among & (~has_model | (types == KIND)), NameField.KIND)
    )


def _new_brands(some: Candidates, start: int, is_unseen: Mask, knowledge: Knowledge) -> tuple[Mask, Mask]:
    """Also those that only seem new, because an old word was read into an old name, as in 九阳豆浆."""
    brands = some.products.brands
    is_new = is_unseen & some.has(Key.BRAND) & (brands.first_days(some.found.brands) >= start)
    is_new &= ~some.held_before(start, NameField.BRAND, is_new)
    # A brand that had gone by its other name is not new.
    is_new &= ~(some.has(Key.OTHER_BRAND) & (brands.first_days(brands.root(some.names.keys[Key.OTHER_BRAND])) < start))
    starts, stops = some.names.span(NameField.OTHER_BRAND)
    is_distinct = (some.names.keys[Key.OTHER_BRAND] & IS_CHINESE != 0) & (stops - starts > SHORTEST_BRAND)
    is_new &= ~some.held_before(start, NameField.OTHER_BRAND, is_new & is_distinct)
    places = np.flatnonzero(is_new)
    spellings = brands.spellings(some.found.brands[places])
    names = [fold(name) for name in brands.written(spellings.ravel())]
    held = knowledge.known(list(set(names) - {""}))
    is_new[places] = ~np.array([name in held for name in names], np.bool_).reshape(spellings.shape).any(axis=1)
    is_new &= ~np.isin(some.found.brands, _known_by_alias(some.found.brands[is_new], some, knowledge))
    places, sizes, heads = some.brand_heads(is_new)
    starts, stops = some.names.span(NameField.BRAND)
    tails = some.register.wording.first_days(some.names.words, starts[places] + sizes, stops[places], of_goods=True)
    is_misread = np.zeros(len(is_new), np.bool_)
    is_misread[
        places[(np.maximum(brands.first_days(heads), tails) < start) & (brands.counts(heads) >= _WELL_KNOWN)]
    ] = True
    return is_new & ~is_misread, is_misread


def _are_wording(some: Candidates, among: Mask) -> Mask:
    """Whether each one's brand starts or ends with a word of the dictionary."""
    names, found = some.folded(NameField.BRAND, among), np.zeros(len(among), np.bool_)
    for end in slice(SHORTEST_BRAND), slice(-SHORTEST_BRAND, None):
        found[among] |= base_dictionary().knows([name[end] for name in names])
    return found


def _known_by_alias(roots: Hashes, some: Candidates, knowledge: Knowledge) -> Hashes:
    """Those that a list holds under a name that no text has used."""
    names = [name for pair in knowledge.aliases for name in pair]
    of_names = some.products.brands.root(keys_of(names))
    asked = {fold(names[place]): of_names[place] for place in np.flatnonzero(np.isin(of_names, roots)).tolist()}
    return np.array([asked[name] for name in knowledge.known(list(asked))], np.uint64)


def _was_listed(some: Candidates, start: int) -> Mask:
    """Whether an earlier text held the model, or else the kind, with the same brand."""
    names, wording, brands = some.names, some.register.wording, some.products.brands
    has_model, of_goods = some.has(Key.MODEL), not some.products.are_posts
    starts, stops = np.where(has_model, (names.model_starts, names.model_stops), names.span(NameField.KIND))
    is_within = (some.found.makers != some.found.brands)[:, None]
    owners = np.hstack([brands.spellings(some.found.brands), brands.spellings(some.found.makers) * is_within])
    # Many texts of a brand hold 17 by chance, so such a model has to follow the brand.
    is_number = (stops - starts <= _LONGEST_BARE_NUMBER) & (names.words.marks[starts] == NUMBER)
    is_held = ~is_number & (wording.first_days_with(names.words, starts, stops, owners) < start)
    brand_starts = names.bounds[np.arange(len(starts)), some.has(Key.OTHER_BRAND).astype(np.int64)]
    starts = np.where(some.has(Key.REST) & some.has(Key.LEAD) & ~some.has(Key.BRAND), starts, brand_starts)
    stops = np.where(has_model & ~is_held, stops, starts)
    is_held[has_model & (wording.first_days(names.words, starts, stops, of_goods=of_goods) < start)] = True
    return np.asarray(is_held)


def _are_new_kinds(some: Candidates, start: int, among: Mask) -> Mask:
    kinds = some.register.keys[Key.KIND]
    numbers, firsts = numbered(kinds)
    first_days = Table(kinds[firsts], least(numbers, some.register["day"], len(firsts)))
    is_new = among & (first_days.get(some.names.keys[Key.KIND]) >= start)
    return is_new & ~some.held_before(start, NameField.KIND, is_new)
