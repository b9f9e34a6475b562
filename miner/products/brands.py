"""Which names are one brand, and which brand a line such as iPhone belongs to."""

import numpy as np
from numpy.typing import NDArray

from shengci.core.groups import ranks_within
from shengci.core.hashes import Hashes, Places, Table, best, commonest, counted, least, numbered, paired, tiebreak
from shengci.miner.products.knowledge import Knowledge
from shengci.miner.products.names import Key
from shengci.miner.products.register import Register
from shengci.miner.products.sightings import Flag
from shengci.miner.products.words import IS_CHINESE, keys_of

_LEAST_PAIRED_SHARE = 0.25
"""Of a Latin name's uses. A seller who writes its name beside vivo has far fewer of them, and so has a
brand beside one of its lines, which mostly opens a model."""
_LEAST_OWNED_SHARE = 0.6
_CHINESE_PREFERENCE = 3
_SPELLINGS = 3


class Brands:
    """A brand is known by the key of the name that it is shown under: its commonest, and Chinese if that is common."""

    def __init__(self, register: Register, knowledge: Knowledge, *, are_posts: bool) -> None:
        # Not the register itself, which keeps this. Such a circle would hold a replaced register in memory for long.
        self._names, self._sightings = register.names, len(register)
        self.are_posts, keys = are_posts, register.keys
        written = keys[: Key.OTHER_BRAND + 1].ravel()
        uses = np.flatnonzero(written)
        aliases = keys_of([name for pair in knowledge.aliases for name in pair]).reshape(-1, 2)
        aliases = aliases[aliases.all(axis=1)]
        numbers, firsts = numbered(np.concatenate([written[uses], aliases.ravel()]))
        names, is_written = np.concatenate([written[uses], aliases.ravel()])[firsts], firsts < len(uses)
        counts = np.bincount(numbers[: len(uses)], minlength=len(names))
        places = uses % max(len(register), 1)
        earliness = tiebreak(register["identity"][places]) - register["time"][places]
        self._first_uses = Table(names[is_written], uses[best(numbers[: len(uses)], earliness, int(is_written.sum()))])
        found = self._found_pairs(register, Table(names, counts), knowledge)
        pairs = Table(names, np.arange(len(names))).get(np.concatenate([aliases, found]).ravel()).reshape(-1, 2)
        groups, distinct = numbered(_components(pairs, len(names)).view(np.uint64))
        scores = counts * np.where(names & IS_CHINESE, _CHINESE_PREFERENCE, 1) + tiebreak(names)
        roots = names[best(groups, scores, len(distinct))]
        self._roots = Table(names, roots[groups])
        self._spellings = np.zeros((len(roots) + 1, _SPELLINGS), np.uint64)
        ranks = ranks_within(groups, np.argsort(-scores, kind="stable"))
        self._spellings[groups[ranks < _SPELLINGS], ranks[ranks < _SPELLINGS]] = names[ranks < _SPELLINGS]
        self._groups = Table(roots, np.arange(len(roots)))
        of_uses = groups[numbers[: len(uses)]]
        self._first_days = np.append(least(of_uses, register["day"][places], len(roots)), np.iinfo(np.int64).max)
        is_found = ~register.has(Flag.GUESSED_BRAND)[places]
        self._found_counts = np.bincount(of_uses[is_found], minlength=len(roots) + 1)
        self._owners = self._line_owners(register)
        # A post may leave out the brand of a model that others have named in full.
        named = np.flatnonzero(~register.has(Flag.GUESSED_BRAND) & (keys[Key.BRAND] != 0) & are_posts)
        named = named[keys[Key.MODEL, named] != 0]
        self._model_owners = _owners(keys[Key.MODEL, named], self.root(keys[Key.BRAND, named]))

    def root(self, names: Hashes) -> Hashes:
        return self._roots.get(names, names)

    def owner(self, lines: Hashes) -> Hashes:
        """The brand under which most of a line is listed; else 0. It takes roots."""
        return self._owners.get(lines)

    def model_owner(self, models: Hashes) -> Hashes:
        return self._model_owners.get(models)

    def spellings(self, roots: Hashes) -> Hashes:
        """A row of each one's commonest names."""
        return self._spellings[self._places(roots)]

    def first_days(self, roots: Hashes) -> NDArray[np.int64]:
        return self._first_days[self._places(roots)]

    def counts(self, roots: Hashes) -> NDArray[np.int64]:
        """How often each was stated, or found by a model."""
        return self._found_counts[self._places(roots)]

    def written(self, names: Hashes) -> list[str]:
        """As each was first written; empty if it never was."""
        uses = self._first_uses.get(names, -1)
        parts, places = np.divmod(np.maximum(uses, 0), self._sightings)
        lines = zip(self._names.at(places), parts.tolist(), uses.tolist(), strict=True)
        return [line.split("\t")[part] if use >= 0 else "" for line, part, use in lines]

    def _places(self, roots: Hashes) -> Places:
        """The last is for a name that is no brand."""
        return self._groups.get(roots, -1)

    @staticmethod
    def _found_pairs(register: Register, counts: Table, knowledge: Knowledge) -> Hashes:
        """A Chinese name and a Latin one that are each other's commonest neighbours, or have the same pinyin."""
        first, second, pinyin = (register.keys[key] for key in (Key.BRAND, Key.OTHER_BRAND, Key.PINYIN))
        beside = np.flatnonzero(register.has(Flag.SIDE_BY_SIDE) & ((first ^ second) & IS_CHINESE != 0) & (second != 0))
        first, second = first[beside], second[beside]
        chinese, latin = np.where(first & IS_CHINESE, (first, second), (second, first))
        places, together = commonest(latin, chinese)
        leads = register.keys[Key.LEAD]
        uses = counts.get(latin[places]) + counted(leads[leads != 0]).get(latin[places])
        places = places[together >= _LEAST_PAIRED_SHARE * uses]
        places = np.intersect1d(places, commonest(chinese, latin)[0])
        spoken = np.flatnonzero(counts.get(pinyin))
        spoken = spoken[commonest(pinyin[spoken], register.keys[Key.BRAND, spoken])[0]]
        by_pinyin = np.column_stack([register.keys[Key.BRAND, spoken], pinyin[spoken]])
        # Where Xiaomi is in use, the Redmi beside 小米 is a brand within it. And WAHIN 华凌 is no 瓦欣.
        has_pinyin = counts.get(Table(*by_pinyin.T.copy()).get(chinese[places])) >= counts.get(latin[places]) / 2
        pairs = np.column_stack([chinese, latin])[places[~has_pinyin]]
        pairs = np.concatenate([pairs, by_pinyin[~np.isin(by_pinyin[:, 1], pairs[:, 1])]])
        rejected = keys_of([name for pair in knowledge.non_aliases for name in pair]).reshape(-1, 2)
        return pairs[~np.isin(paired(*pairs.T), paired(*np.concatenate([rejected, rejected[:, ::-1]]).T))]

    def _line_owners(self, register: Register) -> Table:
        keys, is_found = register.keys, ~register.has(Flag.GUESSED_BRAND) & (register.keys[Key.BRAND] != 0)
        led, within = (np.flatnonzero(is_found & (keys[key] != 0)) for key in (Key.LEAD, Key.OTHER_BRAND))
        lines = self.root(np.concatenate([keys[Key.LEAD, led], keys[Key.OTHER_BRAND, within]]))
        brands = self.root(keys[Key.BRAND, np.concatenate([led, within])])
        lines, brands = _owners(lines[lines != brands], brands[lines != brands])
        # A brand of its own is no line of a smaller one that names it.
        is_line = self.counts(brands) >= self.counts(lines)
        return Table(lines[is_line], brands[is_line])


def _owners(names: Hashes, brands: Hashes) -> Table:
    places, together = commonest(names, brands)
    places = places[together >= _LEAST_OWNED_SHARE * counted(names).get(names[places])]
    return Table(names[places], brands[places])


def _components(pairs: Places, size: int) -> Places:
    """The least number that each is linked to."""
    labels = np.arange(size)
    while (labels[pairs[:, 0]] != labels[pairs[:, 1]]).any():
        ends = labels[pairs]
        np.minimum.at(labels, ends.max(axis=1), ends.min(axis=1))
        while ((shorter := labels[labels]) != labels).any():
            labels = shorter
    return labels
