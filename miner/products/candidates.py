"""The products that a report looks into."""

import numpy as np
from numpy.typing import NDArray

from shengci.lexicon.folding import fold
from shengci.miner.products.hashes import Places
from shengci.miner.products.identity import Products
from shengci.miner.products.knowledge import Lookup
from shengci.miner.products.names import Key, NameField, ParsedNames
from shengci.miner.products.register import Register
from shengci.miner.products.rows import TYPES
from shengci.miner.products.sightings import Flag

BRAND, PRODUCT, KIND, RISING = map(TYPES.index, ("brand", "product", "kind", "rising"))
NOTHING = len(TYPES)

Mask = NDArray[np.bool_]


class Candidates:
    """Products, each by the sighting that names it best."""

    def __init__(self, register: Register, products: Products, sightings: Places) -> None:
        self.register, self.products, self.places = register, products, products.places[sightings]
        self.numbers = products.numbers[sightings]
        self.found = products.found.at(sightings)
        self.first_days = products.first_days[products.numbers[sightings]]
        lines = register.names.joined(self.places)
        self.names, self.flags = ParsedNames.of(lines), register["flags"][self.places]
        parts = fold(lines).replace("\n", "\t").split("\t")[:-1]
        self.parts = [parts[part :: len(NameField)] for part in NameField]
        """Folded."""

    @property
    def name_sizes(self) -> NDArray[np.int64]:
        """The characters of each one's model, or else of its kind."""
        totals = np.append(0, np.cumsum(self.names.words.marks != 0))
        starts, stops = np.where(self.has(Key.MODEL), self.names.span(NameField.MODEL), self.names.span(NameField.KIND))
        return np.asarray(totals[stops] - totals[starts])

    def model_holds(self, mark: int) -> NDArray[np.int64]:
        """How many words of a sort each one's model has."""
        totals = np.append(0, np.cumsum(self.names.words.marks == mark))
        starts, stops = self.names.span(NameField.MODEL)
        return np.asarray(totals[stops] - totals[starts])

    def has(self, what: Flag | Key) -> Mask:
        return np.asarray((self.flags & int(what) if isinstance(what, Flag) else self.names.keys[what]) != 0)

    def listed(self, lookup: Lookup, among: Mask, part: NameField, *, with_brand: bool = False) -> Mask:
        """Whether a list holds a part. `with_brand` puts the brand before it, as it is written or as it is shown."""
        places = np.flatnonzero(among).tolist()
        forms = [[self.parts[part][at] for at in places]]
        if with_brand:
            written = [self.parts[NameField.BRAND][at] for at in places]
            shown = list(map(fold, self.products.brands.written(self.found.brands[among])))
            forms = [
                list(map(blank.join, zip(brands, forms[0], strict=True)))
                for brands in (written, shown)
                for blank in ("", " ")
            ]
        held, found = lookup(list(set().union(*forms) - {""})), np.zeros(len(among), np.bool_)
        for names in forms:
            found[places] |= np.fromiter(map(held.__contains__, names), np.bool_, len(names))
        return found

    def held_before(self, start: int, part: NameField, among: Mask) -> Mask:
        """Whether any earlier text held a part, however that text was tagged."""
        (starts, stops), of_goods = self.names.span(part), not self.products.are_posts
        stops = np.where(among, stops, starts)
        return among & (self.register.wording.first_days(self.names.words, starts, stops, of_goods=of_goods) < start)
