"""Where tags differ from people's corrections. A text counts only for the types that it is complete for."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple, Self

from shengci.lexicon.corrections import CorrectedText
from shengci.recognizer.entities import UNTYPED_TERM, Entity


class Mistakes(NamedTuple):
    """By type: the entities that only one side has, and those that both have."""

    wrong: Counter[str]
    right: Counter[str]

    @classmethod
    def of(cls, found: Sequence[Sequence[Entity]], texts: Sequence[CorrectedText]) -> Self:
        wrong, right = Counter[str](), Counter[str]()
        for entities, text in zip(found, texts, strict=True):
            ours, theirs = (
                {(e.start, e.end, e.type) for e in side if text.is_complete_for(e.type) and e.type != UNTYPED_TERM}
                for side in (entities, text.entities)
            )
            wrong.update(kind for _, _, kind in ours ^ theirs)
            right.update(kind for _, _, kind in ours & theirs)
        return cls(wrong, right)

    def only(self, types: Collection[str]) -> Self:
        return type(self)(*(Counter({kind: counts[kind] for kind in types}) for counts in self))

    @property
    def f1(self) -> float:
        """With no entity on either side, nothing is wrong."""
        wrong, right = self.wrong.total(), self.right.total()
        return 2 * right / (2 * right + wrong) if wrong else 1.0

    def wrong_types(self) -> list[str]:
        """That with most mistakes first."""
        return sorted(self.wrong, key=lambda kind: (-self.wrong[kind], kind))
