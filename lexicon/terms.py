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
    """A word that mining has found in some texts.

    Attributes:
        text: Its most common spelling.
        score: With the algorithm "ranked", the probability that it is a whole word or name.
        support: How many texts contain it; or how many messages or uses, if `counting` says so.
        fresh_support: In a stream, the part of the support that no earlier window has counted.
        promoted: Whether these texts alone are enough to make it an active term.
        type: Its type, such as "brand", or None if it has none.
        algorithm: The algorithm that found it.
        spellings: The spellings that were seen, the most common first.
        first_seen: The time of its first text, in epoch seconds. None if the texts had no times.
        last_seen: The time of its last text, in the same way.
        evidence: The measures behind its score, such as "wordings".
        examples: A few excerpts of texts that use it.
    """

    text: str
    score: float = 0.0
    support: int = 0
    fresh_support: int = 0
    promoted: bool = False
    type: str | None = None
    algorithm: str = ""
    spellings: tuple[str, ...] = ()
    first_seen: float | None = None
    last_seen: float | None = None
    evidence: dict[str, float] = {}
    examples: tuple[str, ...] = ()


class Entry(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A term in a lexicon, such as `Entry("岚朵薇", type="brand", typed_by_person=True)`.

    Attributes:
        text: The term. It matches in any case or width, simplified or traditional.
        state: "active" to use it, or "rejected" to keep it from ever being tagged. To a reader, "candidate" is the
            same as no entry.
        type: Its type, such as "brand", or None if it has none.
        typed_by_person: Whether a person gave it that type. It is then tagged with it, whatever the context.
        spellings: The ways in which it is written, for tools such as jieba that match exactly.
        origin: "given" for a term that was given singly, "listed" for one from an imported list or a brand field, or
            "mined". This decides how far a recognizer trusts it.
    """

    text: str
    state: State = "active"
    type: str | None = None
    typed_by_person: bool = False
    spellings: tuple[str, ...] = ()
    origin: Origin = "given"
