"""The evidence that two names are of one thing, and the rule that promotes such a pair."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from enum import IntEnum
from functools import cache
from itertools import chain
from typing import Literal

import msgspec

from shengci.lexicon.folding import fold

MAX_TEXTS = 64

_LEAST_TEXTS = {"stated": 0, "declared": 1, "tagged": 2, "placed": 3}
_LEAST_SHARE, _SAME_START = 0.25, 2
_MOST_APART, _MOST_APART_IF_MARKED, _SELDOM_APART = 3, 20, 0.5
"""How many texts may hold one name without the other, for each text that holds both."""
_CODE = re.compile(r"\d\d|\d(?:k?g|m?l|[cm]m)?$|^x+[sl]$", re.IGNORECASE)
"""A model or a size, as T300G, M3 and XXL are. A brand may have one digit inside it, as H3C has."""
_FITS = re.compile("适用|适配|兼容")
"""What a seller writes between its own name and the brand that its goods fit."""

Basis = Literal["stated", "declared", "tagged", "placed"]
"""A brand field or a text says so; or a model reads both as names; or it reads one, and the other stands beside it."""

Sample = tuple[int, ...]
"""The smallest checksums of some texts, so a text counts once however often it is mined, and in whatever order."""


class Writing(IntEnum):
    """How a title writes a brand's two names. The higher, the likelier that they are of one brand."""

    CHINESE_FIRST = 0
    LATIN_FIRST = 1
    MARKED = 2
    """With brackets or a slash: 华为（HUAWEI）, HUAWEI/华为."""


class AliasEvidence(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Stored by position. The fields with defaults are for brands, and older releases did not write them."""

    names: tuple[str, str]
    type: str
    basis: Basis
    texts: Sample
    """The texts that pair them."""
    example: str
    writing: Writing | None = None
    """The highest that was seen."""
    fitting: Sample = ()
    """Those of `texts` whose goods the model reads as made for one of the names, as a case is for a phone."""
    with_both: Sample = ()
    with_latin: Sample = ()
    with_chinese_inside: Sample = ()
    """In the windows that paired them: the texts that hold both anywhere, the Latin, and the Chinese past the start."""

    def joined(self, other: "AliasEvidence") -> "AliasEvidence":
        shown = min(self, other, key=lambda pair: (pair.texts[0], pair.names, pair.type, pair.example))
        return msgspec.structs.replace(
            shown,
            basis=min(self.basis, other.basis, key=_LEAST_TEXTS.__getitem__),
            texts=sample_of(self.texts + other.texts),
            writing=max((pair.writing for pair in (self, other) if pair.writing is not None), default=None),
            fitting=sample_of(self.fitting + other.fitting),
            with_both=sample_of(self.with_both + other.with_both),
            with_latin=sample_of(self.with_latin + other.with_latin),
            with_chinese_inside=sample_of(self.with_chinese_inside + other.with_chinese_inside),
        )


def sample_of(checksums: Iterable[int]) -> Sample:
    return tuple(sorted(set(checksums))[:MAX_TEXTS])


def alias_key(first: str, second: str) -> str:
    return "\t".join(sorted((fold(first), fold(second))))


def promoted_aliases(evidence: Mapping[str, AliasEvidence]) -> set[str]:
    """The keys of the pairs that have texts enough, and are both names' strongest or have a fair share of their texts.

    A shop's own brand stands beside many words, and a famous brand beside many shops' names.
    """
    texts, most, partners = Counter[str](), Counter[str](), Counter[str]()
    uses: defaultdict[str, list[Sample]] = defaultdict(list)
    for key, pair in evidence.items():
        for name in key.split("\t"):
            texts[name] += len(pair.texts)
            most[name] = max(most[name], len(pair.texts))
            partners[name] += len(pair.texts) > 1
        if pair.type == "brand":
            # Pooled by name, so that what a window shows of OPPO counts against every seller ever paired with it.
            chinese, latin = map(fold, pair.names)
            uses[chinese].append(pair.with_chinese_inside)
            uses[latin] += pair.with_latin, pair.texts

    @cache
    def pooled(name: str) -> Sample:
        return sample_of(chain.from_iterable(uses[name]))

    def stands(key: str, pair: AliasEvidence) -> bool:
        names = key.split("\t")
        if pair.basis == "stated":
            return True
        if pair.type == "brand" and not _is_one_brand(pair, *(pooled(fold(name)) for name in pair.names)):
            return False
        if pair.basis == "placed":
            return all(partners[name] == 1 for name in names)
        if pair.basis == "declared" or all(len(pair.texts) == most[name] for name in names):
            return True
        return all(len(pair.texts) >= _LEAST_SHARE * texts[name] for name in names)

    enough = {key: pair for key, pair in evidence.items() if len(pair.texts) >= _LEAST_TEXTS[pair.basis]}
    return _without_product_lines({key: pair for key, pair in enough.items() if stands(key, pair)})


def _without_product_lines(pairs: Mapping[str, AliasEvidence]) -> set[str]:
    """What follows a Chinese name with no mark may be a line of its goods, as OpenRun is of 韶音.

    So such a pair gives way to one that is written in a likelier way, unless their names start alike.
    """
    likelier: defaultdict[str, set[str]] = defaultdict(set)
    for pair in pairs.values():
        if pair.writing or pair.basis == "stated":
            first, second = map(fold, pair.names)
            likelier[first].add(second[:_SAME_START])
            likelier[second].add(first[:_SAME_START])

    def gives_way(pair: AliasEvidence) -> bool:
        names = list(map(fold, pair.names))
        return pair.writing is Writing.CHINESE_FIRST and any(
            name in likelier and other[:_SAME_START] not in likelier[name] for name, other in (names, names[::-1])
        )

    return {key for key, pair in pairs.items() if not gives_way(pair)}


def _is_one_brand(pair: AliasEvidence, chinese_inside: Sample, with_latin: Sample) -> bool:
    """Not a brand beside a model or a size, nor a seller beside the brand that its goods fit.

    In Chinese titles a brand's Latin name seldom comes without its Chinese one. The Chinese name often comes alone, so
    that counts against a pair only where it follows other words, as it does in the titles of other sellers.
    """
    latin, both = pair.names[1], sample_of(pair.with_both + pair.texts)
    if _CODE.search(latin) or _FITS.match(pair.names[0]):
        return False
    latin_apart, chinese_apart = _apart(with_latin, both), _apart(chinese_inside, both)
    if pair.writing is Writing.MARKED:
        return latin_apart <= _MOST_APART_IF_MARKED
    if pair.writing is None:
        # From an older release, and not seen since.
        return latin_apart <= _MOST_APART
    if any(map(str.isdigit, latin)) and pair.writing is Writing.CHINESE_FIRST:
        return False
    if 2 * _size(pair.fitting) > min(_size(pair.texts), _size(pair.with_both)):
        return pair.writing is Writing.LATIN_FIRST and latin_apart <= _MOST_APART and chinese_apart <= _SELDOM_APART
    return latin_apart <= (_MOST_APART if chinese_apart <= _MOST_APART else _SELDOM_APART)


def _apart(with_name: Sample, both: Sample) -> float:
    """The texts that hold a name without its partner, for each that holds both."""
    either = sample_of(with_name + both)
    return _size(either) * len(set(either).difference(both)) / len(either) / _size(both)


def _size(sample: Sample) -> float:
    """How many texts there are. Checksums are spread evenly, so the more texts, the smaller the last one kept."""
    return len(sample) if len(sample) < MAX_TEXTS else max((MAX_TEXTS - 1) * 2**32 / sample[-1], MAX_TEXTS)
