"""What a search was meant to be, by the words of a channel."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from shengci.lexicon.folding import Batch, fold
from shengci.lexicon.snapshot import REJECTED, Snapshot
from shengci.miner.queries.titles import TitleIndex


class Correction(NamedTuple):
    """`text` is what `query[start:end]` was meant to be."""

    start: int
    end: int
    text: str


def corrected(query: str, corrections: Sequence[Correction]) -> str | None:
    """The whole query as it was meant, or None if there is nothing to correct."""
    for start, end, text in reversed(corrections):
        query = query[:start] + text + query[end:]
    return query if corrections else None


class Corrector:
    def __init__(self, snapshot: Snapshot, titles: TitleIndex) -> None:
        self.snapshot, self.titles = snapshot, titles

    def correct(self, queries: Sequence[str]) -> list[list[Correction]]:
        """Each query's corrections, in order. They never overlap."""
        return [self._homophone(fold(query)) if len(self.titles) else [] for query in queries]

    def _homophone(self, query: str) -> list[Correction]:
        """The first three characters that no title holds, though one does with a homophone for one of them."""
        for start in range(len(query) - 2):
            if not self.titles.count([typed := query[start : start + 3]]):
                for at, character in enumerate(typed):
                    for other in _homophones().get(character, ""):
                        meant = typed[:at] + other + typed[at + 1 :]
                        if self.titles.count([meant]) and self.snapshot.table.get(Batch.of([meant]))[0] != REJECTED:
                            return [Correction(start + at, start + at + 1, other)]
        return []


@cache
def _homophones() -> dict[str, list[str]]:
    from pypinyin import lazy_pinyin

    groups = defaultdict(list)
    for character in map(chr, range(0x4E00, 0x9FA6)):
        if character.encode("gb2312", "ignore"):
            groups[lazy_pinyin(character)[0]].append(character)
    return {character: group for group in groups.values() for character in group}
