"""How a catalogue's titles write a stretch of a query. An index of words finds 男 only as 男士 or 男款."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from shengci.lexicon.folding import fold
from shengci.lexicon.search_tokens import token_form
from shengci.services.search.mapping import tokens_of

_LONGEST_ABSORBED = 2
"""An analyzer seldom puts an end of a longer word into another word."""
_LATIN_RUN = re.compile(r"[a-z0-9]+(?:[-._+][a-z0-9]+)*")


class Surroundings:
    def __init__(self, titles: Sequence[str] = ()) -> None:
        self._written = "\n".join(["", *titles, ""])
        self._folded = token_form(fold(self._written))

    def of(self, folded: str) -> list[str]:
        """It with the character before or after it, or the whole Latin word that it is in. The commonest come first."""
        counts = Counter(self._written[start:end] for start, end in self._spans(token_form(folded)))
        return [text for text, _ in counts.most_common()]

    def _spans(self, folded: str) -> Iterator[tuple[int, int]]:
        if folded.isascii():
            runs = _LATIN_RUN.finditer(self._folded)
            yield from (run.span() for run in runs if folded in run[0] and folded in tokens_of(run[0]))
            return
        start = self._folded.find(folded)
        while start >= 0:
            end = start + len(folded)
            yield start, end
            if len(folded) <= _LONGEST_ABSORBED:
                if _may_join(self._folded[start - 1]):
                    yield start - 1, end
                if _may_join(self._folded[end]):
                    yield start, end + 1
            start = self._folded.find(folded, end)


def _may_join(character: str) -> bool:
    return character.isalpha() and not character.isascii()
