"""How characters are read, from pypinyin. It is slow to load, so only the first process does."""

from collections import Counter, defaultdict
from functools import cache
from importlib.metadata import version
from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.cache import Arrays, cached_arrays
from shengci.lexicon.folding import Batch, fold
from shengci.lexicon.prefixes import PrefixTable
from shengci.miner.queries.spelling_model import AFTER_HAN, FIRST_HAN

LONGEST_SYLLABLE = 6

_RARE_READING = 8.0


class Readings(NamedTuple):
    hashes: NDArray[np.uint64]
    numbers: NDArray[np.int32]
    """A `PrefixTable` from a syllable to its number. They are numbered from 1, in alphabetical order."""
    bounds: NDArray[np.int32]
    """The rows of `characters` and `costs` for each syllable."""
    characters: NDArray[np.uint16]
    costs: NDArray[np.float32]
    """About -log P(syllable | character)."""
    letter_bounds: NDArray[np.int32]
    """The rows of the syllables that start with each letter from a to z."""


@cache
def readings() -> Readings:
    return Readings(*map(_arrays().__getitem__, Readings._fields))


@cache
def syllables() -> list[str]:
    """By number."""
    return _arrays()["syllables"].tolist()  # type: ignore[no-any-return]


@cache
def usual_readings() -> dict[str, str]:
    return _readings_where(readings().costs == 0)


@cache
def other_readings() -> dict[str, str]:
    """A second one that is in real use, as 重 has in 重庆."""
    return _readings_where((readings().costs > 0) & (readings().costs < _RARE_READING))


def _readings_where(is_wanted: NDArray[np.bool_]) -> dict[str, str]:
    """Each character's likeliest among these."""
    table, rows = readings(), np.flatnonzero(is_wanted)
    rows, names = rows[np.argsort(-table.costs[rows], kind="stable")], np.repeat(syllables(), np.diff(table.bounds))
    return dict(zip(map(chr, table.characters[rows].tolist()), names[rows].tolist(), strict=True))


@cache
def _arrays() -> Arrays:
    return cached_arrays("readings", f"2-{version('pypinyin')}", _build)


def _build() -> Arrays:
    from pypinyin.contrib.tone_convert import to_normal
    from pypinyin.phrases_dict import phrases_dict
    from pypinyin.pinyin_dict import pinyin_dict

    plain = cache(to_normal)
    uses = Counter(
        (character, plain(read[0]))
        for phrase, reading in phrases_dict.items()
        for character, read in zip(phrase, reading, strict=False)
    )
    rows = defaultdict[str, list[tuple[int, float]]](list)
    for code in range(FIRST_HAN, AFTER_HAN):
        if code in pinyin_dict and fold(character := chr(code)) == character:
            own = dict.fromkeys(map(plain, pinyin_dict[code].split(",")))
            most = max(uses[character, syllable] for syllable in own)
            for rank, syllable in enumerate(own):
                used = uses[character, syllable]
                cost = 0.0 if not rank else min(0.5 + 1.5 * log(most / used), _RARE_READING) if used else _RARE_READING
                # ê, m, n and ng are interjections that nobody types; and lüe and nüe are also typed with a u.
                if syllable.isascii() and not set(syllable).isdisjoint("aeiouv"):
                    for typed in {syllable, syllable.replace("ve", "ue")}:
                        rows[typed].append((code, cost))
    names = sorted(rows)
    table = PrefixTable.with_room_for(sum(map(len, names)))
    table.put(Batch.of(names), np.arange(1, len(names) + 1, dtype=np.int32))
    bounds = np.cumsum([0, 0, *(len(rows[name]) for name in names)]).astype(np.int32)
    characters, costs = zip(*(row for name in names for row in rows[name]), strict=True)
    return {
        "hashes": table.hashes,
        "numbers": table.values,
        "bounds": bounds,
        "characters": np.array(characters, np.uint16),
        "costs": np.array(costs, np.float32),
        "letter_bounds": bounds[1 + np.searchsorted(names, list("abcdefghijklmnopqrstuvwxyz{"))],
        "syllables": np.array(["", *names]),
    }
