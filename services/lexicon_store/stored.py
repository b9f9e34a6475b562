"""What a lexicon stores, and how the miner's promotions and people's decisions make a record's standing."""

from typing import Literal, Self

import msgspec

from shengci.lexicon.terms import Entry, Origin, State
from shengci.miner.evidence import Evidence, MinedTerm
from shengci.miner.promotion import Tuned
from shengci.miner.trends.tally import Tally, of_partial_past

Action = Literal[
    "promoted",
    "retracted",
    "retyped",
    "respelled",
    "added",
    "approved",
    "rejected",
    "imported",
    "undone",
    "rolled_back",
    "restored",
    "merged",
    "reinstated",
    "corrected",
    "withdrawn",
]
RequestedAction = Literal[Action, "mended"]
"""What a person did at once. Mending is logged as the rejection and the additions that it is made of."""

_SINGLY = ("added", "approved", "retyped")


class Decision(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """All that people had settled about a record after one action. What is None is left to the miner."""

    action: Action
    by: str
    at: float
    """The same for all the decisions of one action, so it is also that action's id."""
    state: State | None = None


class TermDecision(Decision, frozen=True):
    type: str | None = None
    spellings: tuple[str, ...] = ()
    imported: bool = False
    released: Entry | None = None
    """After a rollback, the type and spellings that the release had. They stand in for the miner's."""
    released_at: float = 0.0
    """For a rollback, when that release was cut."""


class StatedBrand(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A record's brand field has named the term. No window retracts or retypes it."""

    text: str
    in_baseline: bool = False


class StoredTerm(msgspec.Struct, array_like=True, gc=False):
    evidence: Evidence | None = None
    promoted: bool = False
    """By the miner, as far as the channel lets that count."""
    seen: float = 0.0
    """The end of the last window that changed its evidence."""
    since: float = 0.0
    """The end of the window that first found it, or that promoted it."""
    unused: float | None = None
    """Fields are stored by position, and format 1 had a rank here."""
    decisions: tuple[TermDecision, ...] = ()
    """The last is in force; the others are what undoing returns to."""
    waiting: bool = False
    """Whether it waits for a person's review."""
    tally: Tally | None = None
    stated: StatedBrand | None = None
    tuned: Tuned | None = None
    """Only while the channel's tuning overrules its evidence."""

    @property
    def judgement(self) -> MinedTerm | Tuned | None:
        """Its score, and whether it is worth promoting."""
        return self.tuned or (self.evidence.term if self.evidence else None)

    @property
    def counts(self) -> Tally:
        """Until a term is tallied, all that is known of it is what mining saw."""
        return self.tally or (of_partial_past(Tally(), self.evidence.term) if self.evidence else Tally())

    @property
    def score(self) -> float:
        return 1.0 if self.stated else judgement.score if (judgement := self.judgement) else 0.0

    @property
    def decision(self) -> TermDecision | None:
        return self.decisions[-1] if self.decisions else None

    @property
    def ruling(self) -> TermDecision | None:
        """The decision that set its state, if a person did. Giving it a type does not approve it."""
        if not (self.decisions and self.decisions[-1].state):
            return None
        return next((each for each in reversed(self.decisions) if each.action != "retyped"), self.decisions[0])

    @property
    def is_imported(self) -> bool:
        return bool((ruling := self.ruling) and ruling.imported)

    def decided(self, decisions: tuple[TermDecision, ...]) -> Self | None:
        return msgspec.structs.replace(self, decisions=decisions) if decisions or self.evidence or self.stated else None

    @property
    def state(self) -> State:
        return (self.decisions and self.decisions[-1].state) or ("active" if self.promoted else "candidate")

    @property
    def type(self) -> str | None:
        decision = self.decision
        if decision and decision.type:
            return decision.type
        if decision and decision.released:
            return decision.released.type
        if self.stated:
            return "brand"
        return self.evidence.term.type if self.evidence else None

    @property
    def spellings(self) -> tuple[str, ...]:
        decision = self.decision
        spellings = decision.spellings if decision else ()
        if decision and decision.released:
            spellings = tuple(dict.fromkeys((*decision.released.spellings, *spellings)))
        elif self.evidence:
            mined = self.evidence.term
            spellings = tuple(dict.fromkeys((*spellings, mined.text, *sorted(mined.spellings))))
        if self.stated and not (decision and decision.released):
            spellings = tuple(dict.fromkeys((*spellings, self.stated.text)))
        return spellings

    @property
    def entry(self) -> Entry:
        decision, spellings = self.decision, self.spellings
        return Entry(spellings[0], self.state, self.type, bool(decision and decision.type), spellings, self.origin)

    @property
    def origin(self) -> Origin:
        """A person who has dealt with the term singly, while it had this type, outranks any list."""
        if not (decision := self.decision):
            return "listed" if self.stated else "mined"
        if any(each.action in _SINGLY and each.type == decision.type for each in self.decisions):
            return "given" if decision.type or not self.stated else "listed"
        return "listed" if decision.imported or self.stated else "given" if decision.type else "mined"


class Change(msgspec.Struct, array_like=True, gc=False):
    """A line of the change log. It holds the term's whole new standing, so applying it twice does no harm."""

    action: Action
    entry: Entry
    ts: float
    by: str | None = None
    version: int = 0


class Release(msgspec.Struct, frozen=True):
    name: str
    version: int
    terms: int
    by: str
    at: float
    id: str
    """Differs between two releases that had one name."""
