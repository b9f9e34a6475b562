"""How likely each character is to be typed for another, from their sounds, their shapes and slips that people made."""

import bz2
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.lexicon.folding import fold
from shengci.miner.queries.pinyin import readings, syllables
from shengci.miner.queries.spelling_model import AFTER_HAN, COST_STEPS, FIRST_HAN

_LOOK_ALIKES, _MOST_FOR_ONE = 40, 128
_MOST_COST, _PART_RELATIONS = 13.0, 4
_PRIOR_SLIPS = 0.3
_PIXELS = 32
_MERGERS = (("(?<=[zcs])h", ""), ("ng$", "n"), ("^[nr]", "l"), ("^f", "h"), ("v", "u"))
"""Sounds that many speakers do not tell apart."""


class Shapes(NamedTuple):
    """The files that say which characters look alike."""

    font: Path
    unihan: Path
    """Unicode's Unihan_DictionaryLikeData.txt.bz2."""


def fit_slips(
    pairs: Sequence[tuple[str, str]], uses: Counter[str], shapes: Shapes
) -> tuple[NDArray[np.int32], NDArray[np.uint16], NDArray[np.uint8]]:
    """From queries as typed and as meant, the `bounds`, `meant` and `costs` of a `SpellingModel`.

    `uses` counts the characters of general text. A Poisson regression gives each two characters a rate of slips,
    which those that were seen then adjust.
    """
    everyday = [chr(code) for code in range(FIRST_HAN, AFTER_HAN) if chr(code).encode("gb2312", "ignore")]
    common = [*uses, *"".join(query for query, _ in pairs)]
    characters = sorted(
        {each for each in everyday + common if FIRST_HAN <= ord(each) < AFTER_HAN and fold(each) == each}
    )
    number = {character: at for at, character in enumerate(characters)}
    exposures, seen = np.zeros(len(characters)), np.zeros((len(characters), len(characters)), np.uint16)
    for query, correct in pairs:
        for written, right in zip(query, correct, strict=True) if len(query) == len(correct) else ():
            if right in number:
                exposures[number[right]] += 1
                if written in number and written != right:
                    seen[number[written], number[right]] += 1
    sounds, pictures = _sound_relations(characters), _pictures(characters, shapes.font)
    likeness, parts = pictures @ pictures.T, _part_relations(characters, shapes.unihan)
    related = (sounds > 0) | (seen > 0) | (parts > 0)
    np.put_along_axis(related, np.argpartition(-likeness, _LOOK_ALIKES)[:, : _LOOK_ALIKES + 1], True, axis=1)
    np.fill_diagonal(related, False)
    typed, meant = np.nonzero(related)
    usage = (np.log1p([uses[character] for character in characters]) - 6) / 3
    sound, alike, counts = sounds[typed, meant], likeness[typed, meant], seen[typed, meant]
    columns = [sound == kind for kind in range(5)] + [usage[typed], usage[meant], usage[typed] ** 2]
    columns += [np.maximum(alike - least, 0) * is_far for least in (0.2, 0.45, 0.65) for is_far in (1, sound < 2)]
    shared = parts[typed, meant]
    columns += [(shared >> bit & 1) * is_far for bit in range(_PART_RELATIONS) for is_far in (1, sound < 2)]
    features = np.column_stack(columns).astype(np.float64)
    # A pair that is here only because it was seen would bias the fit.
    least_alike = -np.partition(-likeness, _LOOK_ALIKES)[:, _LOOK_ALIKES]
    is_fair = (sound > 0) | (shared > 0) | (alike >= least_alike[typed])
    prior = np.exp(features @ _poisson_weights(features[is_fair], counts[is_fair], exposures[meant][is_fair]))
    costs = -np.log((counts + _PRIOR_SLIPS) / (exposures[meant] + _PRIOR_SLIPS / prior))
    order = np.lexsort([costs - 2.5 * usage[meant], typed])
    order = order[costs[order] < _MOST_COST]
    order = order[np.arange(len(order)) - np.searchsorted(typed[order], typed[order]) < _MOST_FOR_ONE]
    codes = np.array(list(map(ord, characters)), np.uint16)
    bounds = np.searchsorted(codes[typed[order]], np.arange(FIRST_HAN, AFTER_HAN + 1)).astype(np.int32)
    # Half a nat is fine enough, and makes the file smaller.
    return bounds, codes[meant[order]], (np.rint(np.maximum(costs[order], 1) * 2) * COST_STEPS / 2).astype(np.uint8)


def _poisson_weights(
    features: NDArray[np.float64], counts: NDArray[np.uint16], exposures: NDArray[np.float64]
) -> NDArray[np.float64]:
    weights, ridge = np.zeros(features.shape[1]), 0.01 * np.eye(features.shape[1])
    weights[:5] = np.log(counts.sum() / exposures.sum())
    for _ in range(30):
        expected = exposures * np.exp(features @ weights)
        step = np.linalg.solve(features.T @ (features * expected[:, None]) + ridge, features.T @ (counts - expected))
        weights += step / max(np.abs(step).max() / 2, 1)
    return weights


def _sound_relations(characters: list[str]) -> NDArray[np.uint8]:
    """4 for the same usual reading, 3 for any same reading, 2 for a merger, and 1 for a letter's difference."""
    names, table = syllables(), readings()
    number, groups = {ord(character): at for at, character in enumerate(characters)}, defaultdict(set)
    for syllable, name in enumerate(names):
        merged = name
        for pattern, plain in _MERGERS:
            merged = re.sub(pattern, plain, merged)
        shortened = {name[:at] + name[at + 1 :] for at in range(1, len(name))} | {name, "_" + name[1:]}
        rows = slice(table.bounds[syllable], table.bounds[syllable + 1])
        for code, cost in zip(table.characters[rows].tolist(), table.costs[rows].tolist(), strict=True):
            if code in number:
                usual = [(4, name), (2, merged), *((1, each) for each in shortened)] if cost < 2 else []
                for key in [(3, name), *usual]:
                    groups[key].add(number[code])
    relations = np.zeros((len(characters), len(characters)), np.uint8)
    for (kind, _), members in sorted(groups.items()):
        relations[np.ix_(list(members), list(members))] = kind
    return relations


def _part_relations(characters: list[str], unihan: Path) -> NDArray[np.uint8]:
    """A bit for each sign that two characters have a part in common, as 谦 and 廉 have.

    Pictures miss that, since the part lies elsewhere in each. Cangjie codes spell a character part by part.
    """
    number, groups = {f"U+{ord(character):X}": at for at, character in enumerate(characters)}, defaultdict(set)
    with bz2.open(unihan, "rt", encoding="utf-8") as lines:
        rows = [line.split() for line in lines if line.partition("\t")[0] in number]
    for code, field, *values in rows:
        for value in values:
            keys = [(0, value.rstrip("*"))] if field == "kPhonetic" else []
            if field == "kCangjie":
                shorter = [value[:at] + value[at + 1 :] for at in range(len(value))]
                keys = [(1, value[-3:]), (2, value[0] + value[-2:]), *((3, each) for each in (value, *shorter))]
            for key in keys:
                groups[key].add(number[code])
    relations = np.zeros((len(characters), len(characters)), np.uint8)
    for (bit, part), members in groups.items():
        if len(part) > 1 or not bit:
            relations[np.ix_(list(members), list(members))] |= 1 << bit
    return relations


def _pictures(characters: list[str], font: Path) -> NDArray[np.float32]:
    """Each character's blurred picture, less the mean one, as a vector of length 1."""
    from PIL import Image, ImageDraw, ImageFilter, ImageFont

    face, pictures = ImageFont.truetype(font, _PIXELS, index=2 * (font.suffix == ".ttc")), []
    for character in characters:
        picture = Image.new("L", (_PIXELS, _PIXELS))
        ImageDraw.Draw(picture).text((_PIXELS / 2, _PIXELS / 2), character, fill=255, font=face, anchor="mm")
        pictures.append(np.asarray(picture.filter(ImageFilter.GaussianBlur(1)), np.float32).ravel())
    left, strengths, _ = np.linalg.svd(np.array(pictures) - np.mean(pictures, axis=0), full_matrices=False)
    # The strongest components are the common radicals, which say least about which character it is.
    shapes = left[:, :160] * np.sqrt(strengths[:160])
    return np.asarray(shapes / np.linalg.norm(shapes, axis=1, keepdims=True), np.float32)
