"""The products, brands and kinds of goods that a register has seen most."""

from collections.abc import Iterator
from datetime import UTC

import numpy as np

from shengci.core.hashes import best, tiebreak
from shengci.miner.products.candidates import NOTHING
from shengci.miner.products.identity import Products
from shengci.miner.products.knowledge import Knowledge
from shengci.miner.products.names import Key, NameField
from shengci.miner.products.register import Register
from shengci.miner.products.rows import Product
from shengci.miner.products.sightings import Flag
from shengci.miner.products.spelling import rows_of


def commonest_products(register: Register, knowledge: Knowledge, limit: int) -> list[Product]:
    """Their `now` counts all their texts. Rejected products are left out, and merged ones count as one."""
    products = Products.of(register, knowledge)
    counted = np.flatnonzero(products.is_counted)
    if not len(counted):
        return []
    places = products.places[counted]
    _, numbers = np.unique(products.numbers[counted], return_inverse=True)
    counts = np.bincount(numbers, register["weight"][places]).astype(np.int64)
    merits = tiebreak(register["identity"][places]) - products.is_merged[counted] * 2.0
    commonest = np.argsort(-counts, kind="stable")[:limit]
    sightings = counted[best(numbers, merits, len(counts))[commonest]]
    order, types = np.argsort(sightings), np.full(len(sightings), NOTHING)
    return rows_of(register, products, sightings[order], types, np.stack([counts[commonest[order]]] * 2), UTC)


def commonest_parts(register: Register, part: NameField, limit: int) -> Iterator[tuple[str, int]]:
    """Brands or kinds, with their numbers of texts. A kind counts even where its goods have no brand."""
    keys = register.keys[Key(part)]
    places = np.flatnonzero((keys != 0) & ~register.has(Flag.DELETED))
    _, firsts, counts = np.unique(keys[places], return_index=True, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:limit]
    names = (line.split("\t")[part] for line in register.names.at(places[firsts[commonest]]))
    return zip(names, counts[commonest].tolist(), strict=True)
