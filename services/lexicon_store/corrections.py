"""A corrected text as it is stored, and as readers fetch it."""

from typing import Self

import msgspec
from msgspec.structs import replace

from shengci.core.corpora import Label
from shengci.lexicon.corrections import CorrectedText
from shengci.lexicon.terms import State
from shengci.services.lexicon_store.stored import Decision


class CorrectionDecision(Decision, frozen=True):
    entities: tuple[Label, ...] = ()
    types: tuple[str, ...] | None = None


class StoredCorrection(msgspec.Struct, frozen=True, array_like=True, gc=False):
    text: str
    """Masked."""
    decisions: tuple[CorrectionDecision, ...] = ()

    def decided(self, decisions: tuple[CorrectionDecision, ...]) -> Self | None:
        return replace(self, decisions=decisions) if decisions else None

    @property
    def state(self) -> State:
        return (self.decisions and self.decisions[-1].state) or "candidate"

    @property
    def corrected(self) -> CorrectedText:
        return CorrectedText(self.text, self.decisions[-1].entities, self.decisions[-1].types)


class CorrectionSet(msgspec.Struct):
    """All that are in force, the oldest first. `texts` is null if the reader holds this `revision` already."""

    revision: str
    texts: list[CorrectedText] | None = None
