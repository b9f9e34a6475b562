"""The rows of a report, as a person reads them."""

import re
from collections import Counter, defaultdict
from datetime import datetime, tzinfo
from typing import cast

import numpy as np
from numpy.typing import NDArray

from shengci.core.groups import ranks_within
from shengci.core.hashes import Places, best, counted, tiebreak
from shengci.lexicon.folding import fold
from shengci.miner.products.candidates import RISING
from shengci.miner.products.identity import Products, row_key
from shengci.miner.products.names import Key, NameField, ParsedNames
from shengci.miner.products.register import Register
from shengci.miner.products.rows import TYPES, News, Product
from shengci.miner.products.sightings import PAST, Flag
from shengci.miner.products.words import IS_CHINESE

_SIGHTINGS_READ, _MOST_SPELLINGS = 50, 8
_LONGEST_EXAMPLE = 120
_LETTER_OR_DIGIT = re.compile(r"[A-Za-z\d]")


def rows_of(
    register: Register,
    products: Products,
    sightings: Places,
    types: NDArray[np.int64],
    counts: NDArray[np.int64],
    zone: tzinfo,
) -> list[Product]:
    """Each is named by one sighting. `counts` has a row for the period, and one for that before."""
    row_of = np.full(len(products.first_days), -1)
    row_of[products.numbers[sightings]] = np.arange(len(sightings))
    all_theirs = np.flatnonzero(row_of[products.numbers] >= 0)
    rows, places = row_of[products.numbers[all_theirs]], products.places[all_theirs]
    times = np.where(register["day"][places] == PAST, 0, register["time"][places])
    first_times = times[best(rows, -times, len(sightings))]
    # A row's key is that of its first sighting, so that it seldom changes.
    earliness = tiebreak(register["identity"][places]) - times - products.is_merged[all_theirs] * 2.0**32
    keys = register.names.at(places[best(rows, earliness, len(sightings))])
    order = np.lexsort((register["identity"][places], rows))
    order = order[products.is_counted[all_theirs[order]]]
    order = order[ranks_within(rows[order]) < _SIGHTINGS_READ]
    seen = defaultdict(list)
    for row, line in zip(rows[order].tolist(), register.names.at(places[order]), strict=True):
        seen[row].append(line.split("\t"))
    found, own = [], products.places[sightings]
    own_lines = [_usual(line.split("\t"), seen[row]) for row, line in enumerate(register.names.at(own))]
    for row, ((brand, name), line, text) in enumerate(
        zip(_names(register, own_lines, products, sightings), own_lines, register.texts.at(own), strict=True)
    ):
        _, _, model, kind, category = line.split("\t")
        spellings = Counter(_joined(*parts[:2], parts[2] or parts[3]) for parts in seen[row])
        first_seen = datetime.fromtimestamp(int(first_times[row]), zone) if first_times[row] else None
        found.append(
            Product(
                name=name,
                spellings=[spelling for spelling, _ in spellings.most_common(_MOST_SPELLINGS)],
                brand=brand or None,
                kind=kind or None,
                category=category or next((parts[4] for parts in seen[row] if parts[4]), None),
                new=cast(News, TYPES[types[row]]) if types[row] < RISING else None,
                first_seen=first_seen.isoformat() if first_seen else None,
                now=int(counts[0, row]),
                before=int(counts[1, row]),
                example=_excerpt(text, model or kind) or None,
                key=row_key(keys[row]),
            )
        )
    return found


def _usual(parts: list[str], others: list[list[str]]) -> str:
    """A line of names, with its model in the commonest case and spacing."""

    def plain(model: str) -> str:
        return fold(model).replace(" ", "").removesuffix("系列")

    models = Counter(
        other[NameField.MODEL] for other in others if plain(other[NameField.MODEL]) == plain(parts[NameField.MODEL])
    )
    models.setdefault(parts[NameField.MODEL], 1)
    parts[NameField.MODEL] = max(
        models, key=lambda model: (models[model], model.count(" "), model != model.lower(), model)
    )
    return "\t".join(parts)


def _names(register: Register, lines: list[str], products: Products, sightings: Places) -> list[tuple[str, str]]:
    """Each one's brand and name. The brand is under its usual name, and only once."""
    names, roots, brands = ParsedNames.of("\n".join([*lines, ""])), products.found.brands[sightings], products.brands
    has_other = (brands.root(names.keys[Key.OTHER_BRAND]) != roots) & (names.keys[Key.MODEL] != 0)
    has_other |= _may_be_lines(register, names)
    repeats = (brands.root(names.keys[Key.LEAD]) == roots) & (names.model_starts == names.bounds[:, Key.MODEL])
    found = []
    for line, brand, keeps_other, cut in zip(
        lines,
        brands.written(roots),
        has_other.tolist(),
        ((names.lead_stops - names.model_starts) * repeats).tolist(),
        strict=True,
    ):
        _, other, model, kind, _ = line.split("\t")
        model = model[cut * bool(brand) :].strip()
        # 雪吻 alone would tell a reader little.
        is_telling = products.are_posts or _LETTER_OR_DIGIT.search(model) or kind in model
        found.append((brand, _joined(brand, other * keeps_other, model, kind * (not (model and is_telling)))))
    return found


def _may_be_lines(register: Register, names: ParsedNames) -> NDArray[np.bool_]:
    """Whether a Latin second name only ever came before a number. It may then be a line and no name of the brand."""
    others, seconds = names.keys[Key.OTHER_BRAND], register.keys[Key.OTHER_BRAND]
    apart = counted(seconds[(seconds != 0) & ~register.has(Flag.NUMBER_FOLLOWS)]).get(others)
    is_latin = (others & IS_CHINESE == 0) & (others != names.keys[Key.PINYIN])
    return np.asarray(is_latin & (apart == 0) & (names.keys[Key.MODEL] != 0))


def _joined(*parts: str) -> str:
    return " ".join(filter(None, parts))


def _excerpt(text: str, name: str) -> str:
    text = " ".join(text.split())
    start = max(min(fold(text).find(fold(name)) - _LONGEST_EXAMPLE // 3, len(text) - _LONGEST_EXAMPLE), 0)
    stop = start + _LONGEST_EXAMPLE
    return "…" * (start > 0) + text[start:stop] + "…" * (stop < len(text))
