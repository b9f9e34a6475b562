"""Which sightings are of one product, and which of them count."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.hashes import Hashes, Places, Table, least, numbered, paired
from shengci.miner.products.brands import Brands
from shengci.miner.products.knowledge import Knowledge
from shengci.miner.products.names import Key, ParsedNames
from shengci.miner.products.register import Register
from shengci.miner.products.rulings import Rulings
from shengci.miner.products.sightings import Flag, are_titles, last_versions
from shengci.miner.products.words import joined

_LEAST_SHARE_OF_TITLES = 0.4
"""Of listings, that read as titles. Over nine in ten deals do, and under one headline in five."""
_LEAST_POSTS = 3
_BASELINE_AS_TITLES = 3
"""However large it is, since posts may be compared with a catalogue. It only settles how the first few texts read."""


class Identities(NamedTuple):
    products: Hashes
    brands: Hashes
    """As it is written, or else the one that its line belongs to; or 0."""
    makers: Hashes
    """The brand or line right before the model, such as the Redmi of 小米 Redmi K90."""
    is_led: NDArray[np.bool_]
    """Whether the maker is the word that opens the model."""

    def at(self, places: Places) -> "Identities":
        return Identities._make(each[places] for each in self)


def identities(keys: Hashes, brands: Brands) -> Identities:
    """So 苹果 iPhone 17 is the same product whether iPhone is read as a brand or as a model, and with no 苹果."""
    written, other, lead = (brands.root(keys[key]) for key in (Key.BRAND, Key.OTHER_BRAND, Key.LEAD))
    has_model, owner = keys[Key.MODEL] != 0, brands.owner(lead)
    if brands.are_posts:
        owner = np.where(owner, owner, brands.model_owner(keys[Key.MODEL]))
        # Whoever praises an iPhone stands where its brand would.
        written[(lead != 0) & (owner != 0) & (owner != written) & (brands.counts(written) < _LEAST_POSTS)] = 0
    makers = np.where(has_model & (other != 0), other, np.where(written, written, owner))
    is_led = (lead != 0) & ((makers == 0) | (makers == lead) | ((makers == owner) & (brands.counts(lead) > 0)))
    makers = np.where(is_led, lead, makers)
    models = np.where(is_led, keys[Key.REST], keys[Key.MODEL])
    # Joined, so that Kimi K3 is the same product however KimiK3 is cut, and so is OPPO Find N3.
    products = np.where(has_model, joined(makers, models), paired(makers, keys[Key.KIND]))
    lined = np.flatnonzero(brands.owner(makers) * has_model)
    products[lined] = joined(brands.owner(makers[lined]), products[lined])
    return Identities(products, np.where(written, written, np.where(owner, owner, makers)), makers, is_led)


def row_key(line: str) -> str:
    """The key of a row, from a line of names. `identities` can be applied to it with whatever is known later."""
    brand, other, model, kind, _ = line.replace(":", " ").split("\t")
    return f"{brand}:{other}:{model}" if model else f"{brand}:::{kind}"


def products_of(keys: list[str], brands: Brands) -> Hashes:
    """What the keys of rows stand for today."""
    return identities(ParsedNames.of("".join(map(_line_of, keys))).keys, brands).products


def _line_of(key: str) -> str:
    parts = " ".join(key.split()).split(":")
    return "\t".join([*parts, "", "", ""][:4]) + "\t\n"


class Products:
    """The sightings that name a product, numbered by product. Most arrays have an entry for each."""

    def __init__(self, register: Register, knowledge: Knowledge) -> None:
        self.text_counts = register.text_counts()
        """For every sighting of the register."""
        is_first = ~register.has(Flag.FURTHER | Flag.DELETED | Flag.BASELINE)
        is_title = are_titles(register["flags"], register.keys[Key.KIND] != 0) | (register["item"] != 0)
        weights = register["weight"] * is_first
        prior = _BASELINE_AS_TITLES * register.has(Flag.BASELINE).any()
        self.are_posts = bool(np.dot(weights, is_title) + prior < _LEAST_SHARE_OF_TITLES * (weights.sum() + prior))
        self.brands = Brands(register, knowledge, are_posts=self.are_posts)
        found = identities(register.keys, self.brands)
        self.places = places = np.flatnonzero(self._are_named(register, found))
        self.found = found.at(places)
        ruled = _ruled(knowledge.rulings, self.brands)
        targets = ruled.get(self.found.products, self.found.products)
        self.numbers, firsts = numbered(targets)
        self.is_merged = targets != self.found.products
        self.days, self.is_counted = self._counted(register, targets)
        self.is_counted &= targets != 0
        self.first_days = least(self.numbers, register["day"][places], len(firsts))
        self.hashes = targets[firsts]
        """These two have an entry for each product."""
        self.count = int(np.count_nonzero(np.bincount(self.numbers[self.is_counted])))

    @classmethod
    def of(cls, register: Register, knowledge: Knowledge) -> "Products":
        basis = len(register), knowledge.aliases, knowledge.non_aliases, knowledge.rulings
        if register.memo[0] != basis:
            register.memo = basis, cls(register, knowledge)
        products: Products = register.memo[1]
        return products

    def _are_named(self, register: Register, found: Identities) -> NDArray[np.bool_]:
        """In a listing with no brand, a model must be able to stand alone, as iPhone 17 can and CP13 cannot."""
        if self.are_posts:
            return register.has(Flag.NAMED)
        has_brand, is_alone = register.keys[Key.BRAND] != 0, register.keys[[Key.LEAD, Key.REST]].all(axis=0)
        is_alone &= register.has(Flag.OPENS) | (self.brands.counts(found.brands) > 0)
        return np.asarray(~register.has(Flag.FURTHER) & (has_brand | is_alone))

    def _counted(self, register: Register, products: Hashes) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
        """Only an item's last version counts, and on the day when the item first listed that product."""
        days, items = register["day"][self.places], register["item"]
        of_items = np.flatnonzero(items * ~register.has(Flag.FURTHER))
        is_current = items == 0
        is_current[of_items[last_versions(*(register[name][of_items] for name in ("item", "version", "time")))]] = True
        listed: Places = np.flatnonzero(items[self.places])
        numbers, firsts = numbered(paired(items[self.places[listed]], products[listed]))
        days[listed] = least(numbers, days[listed], len(firsts))[numbers]
        return days, is_current[self.places]


def _ruled(rulings: Rulings, brands: Brands) -> Table:
    """The product that each merged one joins, and 0 for each rejected one."""
    keys = list({*rulings.rejected, *(key for merge in rulings.merges for key in merge)})
    products = products_of(keys, brands)
    resolved = rulings.resolved(dict(zip(keys, map(str, products.tolist()), strict=True)).__getitem__)
    return Table(*(np.array([int(key or 0) for key in each], np.uint64) for each in (resolved, resolved.values())))
