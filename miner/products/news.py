"""What is new about each product of a period, and how sure that is."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.lexicon.folding import fold
from shengci.miner.products.hashes import Places, Table, least, numbered
from shengci.miner.products.identity import Products
from shengci.miner.products.knowledge import Knowledge, Lookup
from shengci.miner.products.names import Key, Names, Part
from shengci.miner.products.register import Register
from shengci.miner.products.rows import TYPES
from shengci.miner.products.sightings import Flag
from shengci.miner.products.words import IS_CHINESE, NUMBER, Hashes, keys_of

BRAND, PRODUCT, KIND, RISING = map(TYPES.index, ("brand", "product", "kind", "rising"))
NOTHING = len(TYPES)

Mask = NDArray[np.bool_]

_LONGEST_BARE_NUMBER = 3
_SHORTEST_BRAND = 2


class Candidates:
    """Products, each by the sighting that names it best."""

    def __init__(self, register: Register, products: Products, sightings: Places) -> None:
        self.register, self.products, self.places = register, products, products.places[sightings]
        self.found = products.found.at(sightings)
        self.first_days = products.first_days[products.numbers[sightings]]
        lines = register.names.joined(self.places)
        self.names, self.flags = Names.of(lines), register["flags"][self.places]
        parts = fold(lines).replace("\n", "\t").split("\t")[:-1]
        self.parts = [parts[part :: len(Part)] for part in Part]
        """Folded."""

    @property
    def name_sizes(self) -> NDArray[np.int64]:
        """The characters of each one's model, or else of its kind."""
        totals = np.append(0, np.cumsum(self.names.words.marks != 0))
        starts, stops = np.where(self.has(Key.MODEL), self.names.span(Part.MODEL), self.names.span(Part.KIND))
        return np.asarray(totals[stops] - totals[starts])

    def has(self, what: Flag | Key) -> Mask:
        return np.asarray((self.flags & int(what) if isinstance(what, Flag) else self.names.keys[what]) != 0)

    def listed(self, lookup: Lookup, among: Mask, *parts: Part) -> Mask:
        """Whether a list holds the name that these parts make, with a blank between them or without."""
        places = np.flatnonzero(among).tolist()
        found = np.zeros(len(among), np.bool_)
        for blank in ("", " ")[: len(parts)]:
            names = list(
                map(blank.join, zip(*([self.parts[part][at] for at in places] for part in parts), strict=True))
            )
            held = lookup(list(set(names) - {""}))
            found[places] |= np.fromiter(map(held.__contains__, names), np.bool_, len(names))
        return found

    def held_before(self, start: int, part: Part) -> Mask:
        """Whether any earlier text held a part, however that text was tagged."""
        of_goods = not self.products.are_posts
        return self.register.wording.first_days(self.names.words, *self.names.span(part), of_goods=of_goods) < start


class Verdicts(NamedTuple):
    types: NDArray[np.int64]
    """Places in TYPES, or NOTHING."""
    sureness: NDArray[np.float64]
    """From 0 to 1: about the share of such rows that are whole, rightly named and new."""


def verdicts(some: Candidates, start: int, counts: NDArray[np.int64], knowledge: Knowledge) -> Verdicts:
    """Those that were seen before `start` get RISING: it is for the caller to pass only those that rise."""
    has_model, has_kind, is_unseen = some.has(Key.MODEL), some.has(Key.KIND), some.first_days >= start
    is_new_brand, is_misread = _new_brands(some, start, is_unseen, knowledge)
    is_new = is_unseen & (has_model | has_kind) & ~_was_listed(some, start)
    is_new &= ~some.listed(knowledge.known, is_new & has_model, Part.MODEL)
    for part, among in (Part.MODEL, has_model), (Part.KIND, ~has_model):
        is_new &= ~some.listed(knowledge.known, is_new & among, Part.BRAND, part)
    is_new_kind = is_new & has_kind & _are_new_kinds(some, start) & (not some.products.are_posts)
    is_new_kind &= ~some.listed(knowledge.known, is_new_kind, Part.KIND)
    is_rising = ~is_unseen & (has_model | has_kind)
    types = np.select([is_new_brand, is_new_kind, is_new, is_rising], [BRAND, KIND, PRODUCT, RISING], NOTHING)
    # The word that opens a title is a brand only if a model has read it so elsewhere, or it has never been used.
    is_brandless = some.has(Flag.GUESSED_BRAND) & ~is_new_brand & (some.products.brands.counts(some.found.brands) == 0)
    types[is_brandless | is_misread] = NOTHING
    for part, among in (
        (Part.BRAND, some.has(Key.BRAND)),
        (Part.MODEL, has_model),
        (Part.KIND, ~has_model | is_new_kind),
    ):
        types[some.listed(knowledge.rejected, (types != NOTHING) & among, part)] = NOTHING
    return Verdicts(types, _sureness(some, types, counts, start))


def _new_brands(some: Candidates, start: int, is_unseen: Mask, knowledge: Knowledge) -> tuple[Mask, Mask]:
    """Also those that only seem new, because a word was read into the name of an old one."""
    brands = some.products.brands
    is_new = is_unseen & some.has(Key.BRAND) & (brands.first_days(some.found.brands) >= start)
    is_new &= ~some.held_before(start, Part.BRAND)
    # A brand that had gone by its other name is not new.
    is_new &= ~(some.has(Key.OTHER_BRAND) & (brands.first_days(brands.root(some.names.keys[Key.OTHER_BRAND])) < start))
    places = np.flatnonzero(is_new)
    spellings = brands.spellings(some.found.brands[places])
    names = [fold(name) for name in brands.written(spellings.ravel())]
    held = knowledge.known(list(set(names) - {""}))
    is_new[places] = ~np.array([name in held for name in names], np.bool_).reshape(spellings.shape).any(axis=1)
    is_new &= ~np.isin(some.found.brands, _known_by_alias(some.found.brands[is_new], some, knowledge))
    places = np.flatnonzero(is_new & ~some.has(Flag.STATED_BRAND) & (some.names.keys[Key.BRAND] & IS_CHINESE != 0))
    heads = [
        (place, name[:size])
        for place in places.tolist()
        for name in [some.parts[Part.BRAND][place]]
        for size in range(_SHORTEST_BRAND, len(name))
    ]
    roots = brands.root(keys_of([head for _, head in heads]))
    is_old = (brands.first_days(roots) < start) & (brands.counts(roots) >= 3)
    is_misread = np.zeros(len(is_new), np.bool_)
    is_misread[np.array([place for place, _ in heads], np.int64)[is_old]] = True
    return is_new & ~is_misread, is_misread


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
    starts, stops = np.where(has_model, (names.model_starts, names.model_stops), names.span(Part.KIND))
    is_within = (some.found.makers != some.found.brands)[:, None]
    owners = np.hstack([brands.spellings(some.found.brands), brands.spellings(some.found.makers) * is_within])
    # Many texts of a brand hold 17 by chance, so such a model has to follow the brand.
    is_number = (stops - starts <= _LONGEST_BARE_NUMBER) & (names.words.marks[starts] == NUMBER)
    is_held = ~is_number & (wording.first_days_with(names.words, starts, stops, owners) < start)
    brand_starts = names.bounds[np.arange(len(starts)), some.has(Key.OTHER_BRAND).astype(np.int64)]
    starts = np.where(some.has(Key.REST) & some.has(Key.LEAD) & ~some.has(Key.BRAND), starts, brand_starts)
    is_held[has_model & (wording.first_days(names.words, starts, stops, of_goods=of_goods) < start)] = True
    return np.asarray(is_held)


def _are_new_kinds(some: Candidates, start: int) -> Mask:
    kinds = some.register.keys[Key.KIND]
    numbers, firsts = numbered(kinds)
    first_days = Table(kinds[firsts], least(numbers, some.register["day"], len(firsts)))
    return (first_days.get(some.names.keys[Key.KIND]) >= start) & ~some.held_before(start, Part.KIND)


def _sureness(some: Candidates, types: NDArray[np.int64], counts: NDArray[np.int64], start: int) -> NDArray[np.float64]:
    doubts = [
        (0.7, some.has(Flag.GUESSED_BRAND)),
        (0.5, ~some.has(Flag.OPENS)),
        (0.7, ~some.has(Flag.BRAND_APART)),
        (0.5, ~some.has(Key.KIND)),
        (0.9, counts == 1),
    ]
    return np.prod([np.where(holds, factor, 1) for factor, holds in doubts], axis=0)
