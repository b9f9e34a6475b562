"""The texts whose tags people have corrected, as readers hold them."""

from collections.abc import Iterable, Iterator, Sequence

import msgspec

from shengci.core.corpora import Label
from shengci.lexicon.personal import MASK, masked


class CorrectedText(msgspec.Struct, frozen=True, gc=False):
    """`entities` are in order, and are all that the text has of `types`. None stands for every type."""

    text: str
    entities: tuple[Label, ...] = ()
    types: tuple[str, ...] | None = None

    def is_complete_for(self, kind: str) -> bool:
        return self.types is None or kind in self.types

    def leaves(self, start: int, end: int, kind: str) -> bool:
        """Whether an entity from elsewhere may stand beside these."""
        return not (self.is_complete_for(kind) or any(each.start < end and start < each.end for each in self.entities))


class Corrections:
    """A channel's corrected texts at one `revision`, masked, and the oldest first. It never changes."""

    def __init__(self, texts: Iterable[CorrectedText] = (), revision: str = "") -> None:
        self.texts, self.revision = list(texts), revision
        self._by_text = {each.text: each for each in self.texts}
        self._masked_lengths = {len(text) for text in self._by_text if MASK in text}

    def among(self, texts: Sequence[str]) -> Iterator[tuple[int, CorrectedText]]:
        """The number of each text that was corrected, with its correction."""
        # Masking keeps a text's length, so few texts need it.
        numbers = [number for number, text in enumerate(texts) if len(text) in self._masked_lengths]
        as_stored = dict(zip(numbers, masked([texts[number] for number in numbers]), strict=True)) if numbers else {}
        for number, text in enumerate(texts):
            if corrected := self._by_text.get(as_stored.get(number, text)):
                yield number, corrected
