"""What is known of a term: as mining reports it, and as readers of a lexicon need it."""

from typing import Literal

import msgspec

State = Literal["candidate", "active", "rejected"]
Origin = Literal["given", "listed", "mined"]
"""Where a term is from: a person who gave it singly; an imported list or a seller's brand field; or only the miner."""

MAX_SPELLINGS = 16
JUDGED = "in_all_uses"
"""In a term's evidence if all its uses so far have settled its type: the share of them that are taken to have it."""


class Term(msgspec.Struct, kw_only=True, gc=False):
    """A term as found in one body of texts. Times are epoch seconds, and absent when the texts had none."""

    text: str
    """The commonest spelling."""
    score: float = 0.0
    """From `ranked`, the probability that this is a whole word or name."""
    support: int = 0
    fresh_support: int = 0
    """The part of the support that no earlier window has counted."""
    promoted: bool = False
    """Whether these texts alone are enough to promote it."""
    type: str | None = None
    algorithm: str = ""
    spellings: tuple[str, ...] = ()
    """Every spelling seen, the commonest first."""
    first_seen: float | None = None
    last_seen: float | None = None
    evidence: dict[str, float] = {}
    examples: tuple[str, ...] = ()


class Entry(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A term's standing in a lexicon. To a reader, a candidate is the same as no entry."""

    text: str
    state: State = "active"
    type: str | None = None
    typed_by_person: bool = False
    spellings: tuple[str, ...] = ()
    origin: Origin = "given"
