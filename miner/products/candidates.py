"""The products that a report looks into."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from shengci.core.hashes import Hashes, Places
from shengci.core.kernels import kernel
from shengci.lexicon.dictionary import base_dictionary
from shengci.lexicon.folding import code_points, fold, string_of
from shengci.miner.products.identity import Products
from shengci.miner.products.knowledge import Lookup
from shengci.miner.products.names import Key, NameField, ParsedNames
from shengci.miner.products.register import Register
from shengci.miner.products.rows import TYPES
from shengci.miner.products.sightings import Flag
from shengci.miner.products.words import IS_CHINESE, keys_of

BRAND, PRODUCT, KIND, RISING = map(TYPES.index, ("brand", "product", "kind", "rising"))
NOTHING = len(TYPES)
SHORTEST_BRAND = 2

Mask = NDArray[np.bool_]


class Candidates:
    """Products, each by the sighting that names it best."""

    def __init__(self, register: Register, products: Products, sightings: Places) -> None:
        self.register, self.products, self.places = register, products, products.places[sightings]
        self.numbers = products.numbers[sightings]
        self.found = products.found.at(sightings)
        self.first_days = products.first_days[products.numbers[sightings]]
        self.names, self.flags = ParsedNames.of(register.names.joined(self.places)), register["flags"][self.places]

    def folded(self, field: NameField, among: Mask) -> list[str]:
        starts, stops = (each[among].tolist() for each in self.names.span(field))
        return list(map(self._folded.__getitem__, map(slice, starts, stops)))

    @cached_property
    def _folded(self) -> str:
        return string_of(self.names.words.codes)

    def are_words(self, field: NameField, among: Mask) -> Mask:
        """Whether the dictionary has each one's brand, say."""
        found = among.copy()
        found[among] = base_dictionary().knows(self.folded(field, among))
        return found

    @cached_property
    def name_sizes(self) -> NDArray[np.int64]:
        """The characters of each one's model, or else of its kind."""
        return np.where(self.has(Key.MODEL), self.size_of(NameField.MODEL), self.size_of(NameField.KIND))

    def size_of(self, field: NameField) -> NDArray[np.int64]:
        return self._counted(self.names.words.marks != 0, field)

    def model_holds(self, mark: int) -> NDArray[np.int64]:
        """How many words of a sort each one's model has."""
        return self._counted(self.names.words.marks == mark, NameField.MODEL)

    def model_holds_any(self, characters: str) -> Mask:
        return self._counted(np.isin(self.names.words.codes, code_points(characters)), NameField.MODEL) > 0

    def _counted(self, chosen: Mask, field: NameField) -> NDArray[np.int64]:
        return _counts_within(chosen, *self.names.span(field))

    def has(self, what: Flag | Key) -> Mask:
        return np.asarray((self.flags & int(what) if isinstance(what, Flag) else self.names.keys[what]) != 0)

    def listed(self, lookup: Lookup, among: Mask, part: NameField, *, with_brand: bool = False) -> Mask:
        """Whether a list holds a part. `with_brand` puts the brand before it, as it is written or as it is shown."""
        forms = [self.folded(part, among)]
        if with_brand:
            written = self.folded(NameField.BRAND, among)
            shown = list(map(fold, self.products.brands.written(self.found.brands[among])))
            forms = [
                list(map(blank.join, zip(brands, forms[0], strict=True)))
                for brands in (written, shown)
                for blank in ("", " ")
            ]
        held, found = lookup(list(set().union(*forms) - {""})), np.zeros(len(among), np.bool_)
        for names in forms:
            found[among] |= np.fromiter(map(held.__contains__, names), np.bool_, len(names))
        return found

    def brand_heads(self, among: Mask) -> tuple[Places, Places, Hashes]:
        """Each start of a Chinese brand that no record states: its candidate, its size, and the brand that it is."""
        among = among & ~self.has(Flag.STATED_BRAND) & (self.names.keys[Key.BRAND] & IS_CHINESE != 0)
        named = zip(np.flatnonzero(among).tolist(), self.folded(NameField.BRAND, among), strict=True)
        heads = [(place, name[:size]) for place, name in named for size in range(SHORTEST_BRAND, len(name))]
        places, sizes = np.array([(place, len(head)) for place, head in heads], np.int64).reshape(-1, 2).T
        return places, sizes, self.products.brands.root(keys_of([head for _, head in heads]))

    def held_before(self, start: int, part: NameField, among: Mask) -> Mask:
        """Whether any earlier text held a part, however that text was tagged."""
        (starts, stops), of_goods = self.names.span(part), not self.products.are_posts
        stops = np.where(among, stops, starts)
        return among & (self.register.wording.first_days(self.names.words, starts, stops, of_goods=of_goods) < start)


@kernel
def _counts_within(chosen: Mask, starts: Places, stops: Places) -> NDArray[np.int64]:
    counts = np.zeros(len(starts), np.int64)
    for span in range(len(starts)):
        for at in range(starts[span], stops[span]):
            counts[span] += chosen[at]
    return counts
