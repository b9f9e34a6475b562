"""Which products a question is about."""

import re

import numpy as np
from numpy.typing import NDArray

from shengci.core.hashes import Places, numbered
from shengci.lexicon.folding import code_points, fold, fold_table, string_of
from shengci.lexicon.stated_brands import brand_names
from shengci.miner.products.identity import Products, products_of
from shengci.miner.products.names import NameField
from shengci.miner.products.period import Period
from shengci.miner.products.register import Register, StringColumn
from shengci.miner.products.rows import ProductQuestion
from shengci.miner.products.words import LINE_FEED, keys_of

Mask = NDArray[np.bool_]

_LINES_AT_ONCE = 100_000


def matching(register: Register, products: Products, question: ProductQuestion, period: Period) -> Mask:
    """For each product, whether one of its sightings meets every filter."""
    is_now = (products.days >= period.start) & (products.days <= period.end)
    some = np.flatnonzero(products.is_counted & (is_now | bool(question.search)))
    if question.brand:
        some = some[_are_of(products, some, question.brand)]
    for part, word in (NameField.KIND, question.kind), (NameField.CATEGORY, question.category):
        if word:
            numbers, firsts = numbered(register.keys[part, products.places[some]])
            values = [fold(line.split("\t")[part]) for line in register.names.at(products.places[some[firsts]])]
            # 手机 is a kind of its own, and the end of 折叠屏手机, but 手机壳 is none of it.
            holds = str.endswith if part == NameField.KIND else str.__contains__
            some = some[np.array([holds(value, fold(word.strip())) for value in values], np.bool_)[numbers]]
    if question.containing:
        places = products.places[some]
        some = some[
            _hold(register.texts, places, question.containing) | _hold(register.names, places, question.containing)
        ]
    return np.bincount(products.numbers[some], minlength=len(products.first_days)) > 0


def searched(register: Register, products: Products, name: str) -> Mask:
    """For each product, whether it has a name that holds this. A brand at its start stands for all its spellings."""
    name, some = name.strip(), np.flatnonzero(products.is_counted)
    if name.count(":") >= 2:
        is_found = products.found.products[some] == products_of([name], products.brands)[0]
    else:
        is_found = _hold(register.names, products.places[some], name)
    heads = products.brands.root(keys_of([name[:size] for size in range(len(name) + 1)]))
    if size := int(np.flatnonzero(np.append(1, products.brands.counts(heads)[1:]))[-1]):
        of_brand = np.flatnonzero(_are_of(products, some, name[:size]))
        is_found[of_brand] |= _hold(register.names, products.places[some[of_brand]], name[size:])
    return np.bincount(products.numbers[some[is_found]], minlength=len(products.first_days)) > 0


def _are_of(products: Products, sightings: Places, brand: str) -> Mask:
    """It may be written as a catalogue states it, with both of its names."""
    roots = products.brands.root(keys_of([brand, *brand_names(brand)]))
    return np.isin(products.found.brands[sightings], roots) | np.isin(products.found.makers[sightings], roots)


def _hold(lines: StringColumn, places: Places, word: str) -> Mask:
    """Whatever its case, its blanks and the hyphens within it."""
    letters = re.sub(r"\s|(?<=.)-(?=.)", "", fold(word))
    pattern = re.compile(r"[ \t-]{0,3}".join(map(re.escape, letters)) + r".*\n")
    holds = np.zeros(len(places), np.bool_)
    for first in range(0, len(places), _LINES_AT_ONCE):
        codes = fold_table()[code_points(lines.joined(places[first : first + _LINES_AT_ONCE]))]
        found = [match.start() for match in pattern.finditer(string_of(codes))]
        holds[first + np.searchsorted(np.flatnonzero(codes == LINE_FEED), found)] = True
    return holds
