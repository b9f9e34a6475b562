"""What a query asks for: the parts that a title should hold, and what it may say instead of each."""

from itertools import pairwise

import msgspec

from shengci.miner.queries.titles import TitleIndex
from shengci.services.search.equivalents import Equivalent
from shengci.services.search.reading import ParsedQuery, TokenRange, overlap
from shengci.services.search.surroundings import Surroundings

_SHORT_NAME = 3


class Meaning(msgspec.Struct, gc=False):
    query: ParsedQuery
    equivalents: list[Equivalent]
    fillers: list[TokenRange]
    parts: list[TokenRange]
    """Without the fillers."""
    short_names: list[TokenRange]
    """Their parts, such as 桌 and 垫, must be near each other. A longer name is often two words."""
    surroundings: Surroundings | None = None
    """Of some titles that it should find, for an index of words."""

    @classmethod
    def of(cls, query: ParsedQuery, equivalents: list[Equivalent], fillers: list[TokenRange]) -> "Meaning":
        parts = list(pairwise(query.part_edges))
        names = [span for span, _ in query.names if span not in parts and 1 < span[1] - span[0] <= _SHORT_NAME]
        for filler in fillers:
            parts, names = ([span for span in each if not overlap(span, filler)] for each in (parts, names))
        return cls(query, equivalents, fillers, parts, names)

    def keep_known_splits(self, titles: TitleIndex) -> None:
        """For an index where each split of a Latin word costs a clause."""
        for each in self.equivalents:
            if each.reason == "split":
                each.forms = {form: text for form, text in each.forms.items() if titles.count([text])}

    def equivalents_in(self, span: TokenRange) -> list[Equivalent]:
        start, end = span
        return [each for each in self.equivalents if each.span[0] < end and start < each.span[1] and each.forms]

    def spellings(self, span: TokenRange) -> str:
        """As `TitleIndex` takes a word."""
        (start, end), tokens = span, self.query.tokens
        own = " ".join(tokens[start:end])
        for each in self.equivalents and self.equivalents_in(span):
            before, after = " ".join(tokens[start : each.span[0]]), " ".join(tokens[each.span[1] : end])
            own += "".join([f"|{before} {' '.join(form)} {after}" for form in each.forms])
        return own
