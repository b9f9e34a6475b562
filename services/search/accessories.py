"""Telling goods from what only fits them, by a catalogue's titles: one with 手机 and 钢化膜 does not sell a phone."""

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from shengci.lexicon.folding import fold
from shengci.miner.queries.titles import TitleIndex, Titles
from shengci.recognizer.api import Recognizer
from shengci.recognizer.entities import Entity
from shengci.services.search.mapping import Tokens, tokens_of
from shengci.services.search.reading import PRODUCT

_CUES = ("适用", "适配", "兼容", "配件")
"""What such titles say, whatever the goods. With no catalogue these are all that is known."""
_ROUNDS, _TITLES_A_ROUND = 4, 24
_LEAST_SHARE_FITTING = 0.2
"""Of the titles that name a kind of goods. With fewer, it has no accessories to speak of."""
_MOST_SHARE_OF_OWN = 0.25
_OWN_MARKS, _LEAST_SHARE_OF_OWN, _TIMES_RARER = 6, 0.3, 5
_GROWTH_TO_RELEARN = 1.25
_CACHED_WORDS = 20_000


class Marks(NamedTuple):
    """Words that tell whether a title with some product word sells those goods."""

    of_others: tuple[Tokens, ...] = ()
    """For 电视: 挂架, 音响."""
    of_goods: tuple[Tokens, ...] = ()
    """For 电视: 英寸, 液晶."""

    def without(self, query: str) -> "Marks":
        """What a query asks for is no sign of something else."""
        return Marks(tuple([word for word in self.of_others if "".join(word) not in query]), self.of_goods)


class Accessories:
    """Learns a product word's marks at its first search, and again when its titles have grown by a quarter."""

    def __init__(self, titles: TitleIndex, tagger: Recognizer) -> None:
        self.titles, self._tagger = titles, tagger
        self._known: dict[str, tuple[int, Marks]] = {}

    def marks(self, product: str) -> Marks:
        """`product` is folded."""
        holding = self.titles.holding([product])
        size, marks = self._known.get(product, (0, None))
        if marks is None or not size <= _GROWTH_TO_RELEARN * len(holding) <= _GROWTH_TO_RELEARN**2 * size:
            if len(self._known) >= _CACHED_WORDS:
                self._known = {}
            _, marks = self._known[product] = len(holding), self._learn(product, holding)
        return marks

    def _learn(self, product: str, unread: Titles) -> Marks:
        """Each round reads some titles that have none of the marks so far, so it reaches a phone among 100 cases."""
        own: list[str] = []
        others: list[str] = []
        endings, marks = dict.fromkeys(_CUES), list(_CUES)
        for number in range(_ROUNDS):
            if not len(unread):
                break
            step = -(-len(unread) // _TITLES_A_ROUND)
            texts = [self.titles.texts[title] for title in unread[::step].tolist()]
            goods = [[each for each in found if each.type == PRODUCT] for found in self._tagger.tag_many(texts)]
            fitting = sum(_fits(product, each) for each in goods)
            if not number and fitting < _LEAST_SHARE_FITTING * len(texts):
                return Marks()
            for text, named in zip(map(fold, texts), goods, strict=True):
                (own if (sells := _sells(product, named)) else others).append(text)
                if not sells:
                    # The end of a name says what it is, and covers more titles: 护套 for 保护套 and 硅胶护套.
                    endings |= dict.fromkeys(_ending(each.text) for each in named if not each.fits)
            marks = _marks_of_others([word for word in endings if len(word) > 1 and word not in product], own, others)
            unread = np.delete(unread, slice(None, None, step))
            if len(unread):
                unread = np.setdiff1d(unread, self.titles.holding(["|".join(marks)]), assume_unique=True)
        return Marks(
            tuple([tokens for word in marks if (tokens := tuple(tokens_of(word)))]), _marks_of_goods(own, others)
        )


def _fits(product: str, goods: list[Entity]) -> bool:
    """Whether a title names the product as what its goods fit, as 手机 通用 支架 and 手机壳 do."""
    return any(product in (name := fold(each.text)) and (each.fits or not name.endswith(product)) for each in goods)


def _sells(product: str, goods: list[Entity]) -> bool:
    """Titles name their goods several times, so most of a title's names end in the same character."""
    uses = [each for each in goods if fold(each.text).endswith(product)]
    endings = Counter(fold(each.text[-1]) for each in goods if not each.fits)
    return bool(uses) and not any(each.fits for each in uses) and endings[product[-1]] == max(endings.values())


def _ending(name: str) -> str:
    return fold(name if name[-2:].isascii() else name[-2:])


def _marks_of_others(words: list[str], own: list[str], others: list[str]) -> list[str]:
    """Not 电池 for a phone, if phones' titles often have it too."""
    all_own, marks = "\n".join(own), []
    for word in words:
        in_own = sum(word in text for text in own) if word in all_own else 0
        if not in_own or (in_own <= _MOST_SHARE_OF_OWN * len(own) and 2 * in_own <= sum(word in t for t in others)):
            marks.append(word)
    return marks


def _marks_of_goods(own: list[str], others: list[str]) -> tuple[Tokens, ...]:
    counts = Counter(pair for text in own for pair in dict.fromkeys(pairwise(tokens_of(text))))
    all_others, marks = "\n".join(others), list[Tokens]()
    for pair, count in counts.most_common():
        if count < max(_LEAST_SHARE_OF_OWN * len(own), 3) or len(marks) == _OWN_MARKS:
            break
        if _TIMES_RARER * all_others.count("".join(pair)) * len(own) <= count * len(others):
            marks.append(pair)
    return tuple(marks)
