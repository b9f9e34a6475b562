"""Aliases as a kind: pairs of names for one thing, promoted by evidence unless a person has decided."""

from collections.abc import Callable, Mapping
from itertools import islice
from typing import NamedTuple, Self, cast

import msgspec
from msgspec.structs import replace

from shengci.core.errors import ShengciError
from shengci.lexicon.folding import fold
from shengci.lexicon.synonyms import OneWay
from shengci.lexicon.terms import State
from shengci.miner.aliases import AliasEvidence, alias_key, promoted_aliases
from shengci.services.lexicon_store.decisions.kind import Kind
from shengci.services.lexicon_store.stored import Decision
from shengci.services.lexicon_store.writing import Turn

MAX_MINED_ALIASES = 20_000
MAX_ALIASES = 50_000
"""People can add no pair beyond this many, since each server loads them all again when the active ones change."""

_JOINT = " = "
_MAX_LABEL_CHARACTERS = 200


class Pair(NamedTuple):
    first: str
    second: str


Alias = Pair | OneWay


class AliasDecision(Decision, frozen=True):
    typed: str | None = None
    """For a one-way alias, the key of the name whose search also accepts the other."""


class StoredAlias(msgspec.Struct, frozen=True, array_like=True, gc=False):
    names: Pair
    evidence: AliasEvidence | None = None
    promoted: bool = False
    decisions: tuple[AliasDecision, ...] = ()

    def decided(self, decisions: tuple[AliasDecision, ...]) -> Self | None:
        return replace(self, decisions=decisions) if decisions or self.evidence else None

    @property
    def state(self) -> State:
        return (self.decisions and self.decisions[-1].state) or ("active" if self.promoted else "candidate")

    @property
    def alias(self) -> Alias:
        if not (typed := self.decisions and self.decisions[-1].typed):
            return self.names
        return OneWay(*sorted(self.names, key=lambda name: fold(name) != typed))

    @property
    def texts(self) -> int:
        return len(self.evidence.texts) if self.evidence else 0


Changes = Mapping[str, StoredAlias | None]


class Aliases(Kind[Alias, StoredAlias]):
    name, singular = "aliases", "alias"
    item_type, record_type, decision_type = cast(type[Alias], Alias), StoredAlias, AliasDecision
    batch_size = 10_000

    def key(self, item: Alias) -> str:
        return alias_key(*item)

    def labels(self, item: Alias) -> list[str]:
        return [_JOINT.join(item), _JOINT.join(reversed([*item]))]

    def described(self, item: Alias) -> str:
        return (" => " if isinstance(item, OneWay) else _JOINT).join(item)

    def item(self, record: StoredAlias) -> Alias:
        return record.alias

    def new_record(self, item: Alias) -> StoredAlias:
        return StoredAlias(Pair(*item))

    def activated(self, record: StoredAlias, item: Alias, draft: AliasDecision) -> AliasDecision:
        return replace(draft, state="active", typed=fold(item.typed) if isinstance(item, OneWay) else None)

    def check_room(self, new: int) -> None:
        if new and (total := self.redis.hlen(self.lexicon.key(self.name)) + new) > MAX_ALIASES:
            raise ShengciError(
                f"That would make {total:,} pairs of aliases, and a channel may have {MAX_ALIASES:,}: "
                "`shengci alias undo` removes a pair that a person added.",
                code="aliases_full",
                values=(f"{MAX_ALIASES:,}",),
            )

    def labelled(self, labels: list[str]) -> list[StoredAlias | None]:
        """A name may itself hold " = ", so every cut of a label is tried. None unless exactly one is stored."""

        def keys(label: str) -> set[str]:
            cuts = range(len(label) if len(label) <= _MAX_LABEL_CHARACTERS else 0)
            return {alias_key(label[:at], label[at + len(_JOINT) :]) for at in cuts if label.startswith(_JOINT, at)}

        readings = list(map(keys, labels))
        stored = self.get([key for each in readings for key in each])
        return [stored[found.pop()] if len(found := stored.keys() & each) == 1 else None for each in readings]

    def observe(self, found: Mapping[str, AliasEvidence]) -> None:
        """Add a window's evidence. Doing so twice changes nothing, and windows may come in any order."""

        def fill(turn: Turn) -> None:
            stored = self.all()
            evidence = {key: alias.evidence for key, alias in stored.items() if alias.evidence}
            evidence |= {key: evidence[key].joined(new) if key in evidence else new for key, new in found.items()}
            promoted, changed = promoted_aliases(evidence), dict[str, StoredAlias | None]()
            for key, pair in evidence.items():
                old = stored.get(key) or StoredAlias(Pair(*pair.names))
                stands = key in promoted and (old.promoted or not self.lexicon.channel.review)
                changed[key] = replace(old, evidence=pair, promoted=stands)
            weakest = sorted(evidence, key=lambda key: (key in promoted, len(evidence[key].texts), key in found))
            undecided = (key for key in weakest if not (key in stored and stored[key].decisions))
            dropped = dict.fromkeys(islice(undecided, max(len(evidence) - MAX_MINED_ALIASES, 0)))
            turn.totals["dropped_aliases"] += len(dropped.keys() & stored)
            self.write(turn, stored, changed | dropped)

        if found:
            self.lexicon.write(fill)

    def change(self, work_out: Callable[[dict[str, StoredAlias]], Changes]) -> None:
        """Write, in one turn, the changes that follow from all the stored aliases."""
        self.lexicon.write(lambda turn: self.write(turn, stored := self.all(), work_out(stored)))
