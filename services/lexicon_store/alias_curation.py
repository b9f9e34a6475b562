"""People's decisions on aliases, and aliases as rows."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from math import comb
from typing import Literal, Self
from zoneinfo import ZoneInfo

import msgspec

from shengci.core.errors import ShengciError
from shengci.lexicon.folding import fold
from shengci.lexicon.terms import State
from shengci.miner.aliases import alias_key
from shengci.services.lexicon_store.aliases import MAX_ALIASES, Aliases, Changes, Pair, StoredAlias
from shengci.services.lexicon_store.curation import (
    MAX_UNDO,
    Conflict,
    LastDecision,
    Outcome,
    check_entry,
    check_person,
    conflict_over,
)
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.stored import Action, Decision
from shengci.services.lexicon_store.undo_stack import Step, UndoStack
from shengci.services.lexicon_store.writing import Turn
from shengci.services.records.times import format_time

MAX_GROUP = 9
MAX_PAIRS_AT_ONCE = 10_000

AliasAction = Literal["add", "approve", "reject", "undo"]

_DECISIONS: dict[AliasAction, tuple[Action, State]] = {
    "add": ("added", "active"),
    "approve": ("approved", "active"),
    "reject": ("rejected", "rejected"),
}


class AliasRow(msgspec.Struct, gc=False):
    """`texts` counts those that pair the names, up to 64."""

    names: Pair
    state: State
    type: str | None
    texts: int
    decided_by: str | None
    decided_at: str | None
    example: str | None

    @classmethod
    def of(cls, alias: StoredAlias, zone: ZoneInfo) -> Self:
        kind, example = (alias.evidence.type, alias.evidence.example) if alias.evidence else (None, None)
        by, at = (alias.decisions[-1].by, alias.decisions[-1].at) if alias.decisions else (None, None)
        return cls(alias.names, alias.state, kind, alias.texts, by, format_time(at, zone), example)


class ListedAlias(AliasRow):
    """The `at` of the last `decision` is what `seen` takes when deciding."""

    decision: LastDecision | None = None

    @classmethod
    def of(cls, alias: StoredAlias, zone: ZoneInfo) -> Self:
        return msgspec.structs.replace(super().of(alias, zone), decision=LastDecision.of(alias.decisions))


def matching_aliases(lexicon: Lexicon, states: Sequence[State], search: str) -> list[StoredAlias]:
    """Those in the most texts first."""
    part = fold(search)
    found = [alias for key, alias in Aliases(lexicon).all().items() if alias.state in states and part in key]
    return sorted(found, key=lambda alias: -alias.texts)


def alias_rows(lexicon: Lexicon, zone: ZoneInfo, states: Sequence[State], search: str = "") -> list[AliasRow]:
    return [AliasRow.of(alias, zone) for alias in matching_aliases(lexicon, states, search)]


def named_aliases(lexicon: Lexicon, zone: ZoneInfo, names: Sequence[str]) -> list[ListedAlias | None]:
    """Each is named as "NAME = NAME"."""
    found = Aliases(lexicon).get(list(map(_key_of, names)))
    return [ListedAlias.of(alias, zone) if alias else None for alias in found]


def _key_of(name: str) -> str:
    first, _, second = name.partition(" = ")
    return alias_key(first, second)


class AliasCurator:
    """An outcome's `changed`, and `seen`, name each pair as "NAME = NAME"."""

    def __init__(self, lexicon: Lexicon, *, by: str, seen: Mapping[str, float] = {}) -> None:
        self._seen = {_key_of(name): at for name, at in seen.items()}
        self._lexicon, self._aliases, self._by = lexicon, Aliases(lexicon), check_person(by)

    def decide(self, action: AliasAction, groups: Iterable[Sequence[str]]) -> Outcome:
        """On every pair within each group of names."""
        named = list(map(_distinct_names, groups))
        if (count := sum(comb(len(names), 2) for names in named)) > MAX_PAIRS_AT_ONCE:
            raise ShengciError(
                f"These groups make {count:,} pairs, and one action may have {MAX_PAIRS_AT_ONCE:,}: send them in parts."
            )
        pairs = {alias_key(*pair): pair for names in named for pair in combinations(names, 2)}
        self._lexicon.store.register(self._lexicon.name)
        if action != "undo":
            done, state = _DECISIONS[action]
            return self._settle(done, Outcome(done, time.time()), {key: (pair, state) for key, pair in pairs.items()})
        outcome = Outcome("undone", time.time())

        def undo(stored: dict[str, StoredAlias]) -> Changes:
            return {key: stored[key].decided(stored[key].decisions[:-1]) for key in pairs if key in stored}

        changes = self._aliases.change(undo, ("undone", self._by, outcome.at), keys=list(pairs))
        for key, pair in pairs.items():
            (outcome.changed if key in changes else outcome.skipped).append(" = ".join(pair))
        return outcome

    def roll_back(self, pairs: Iterable[Pair], outcome: Outcome) -> None:
        """Make exactly these active, as a part of the action that `outcome` names and reports."""
        wanted = {alias_key(*pair): pair for pair in pairs}
        active = {alias_key(*pair): pair for pair in self._aliases.active()}
        later: dict[str, tuple[Pair, State]] = {key: (active[key], "candidate") for key in active.keys() - wanted}
        self._settle("rolled_back", outcome, later | {key: (wanted[key], "active") for key in wanted.keys() - active})

    def _settle(self, action: Action, outcome: Outcome, wanted: dict[str, tuple[Pair, State]]) -> Outcome:
        conflicts: list[Conflict] = []

        def decided(stored: dict[str, StoredAlias]) -> Iterator[tuple[str, StoredAlias | None]]:
            conflicts.clear()
            # A rollback only brings back what the channel has had.
            if action != "rolled_back":
                self._check_room(len(wanted) - len(stored))
            for key, (pair, state) in wanted.items():
                old = stored.get(key) or StoredAlias(pair)
                if conflict := conflict_over(" = ".join(pair), old.decisions, self._by, self._seen.get(key)):
                    conflicts.append(conflict)
                elif not (old.decisions and old.state == state):
                    decision = Decision(action, self._by, outcome.at, state)
                    yield key, old.decided((*old.decisions, decision)[-MAX_UNDO:])

        def remember(turn: Turn, changes: Changes) -> None:
            changed = outcome.changed + [" = ".join(wanted[key][0]) for key in changes]
            step = Step(outcome.action, outcome.at, len(changed), changed, "terms" if outcome.changed else "aliases")
            UndoStack(self._lexicon, self._by).push(turn, step)

        act = action, self._by, outcome.at
        changes = self._aliases.change(lambda stored: dict(decided(stored)), act, remember, keys=list(wanted))
        outcome.conflicts += conflicts
        outcome.changed += [" = ".join(wanted[key][0]) for key in changes]
        outcome.unchanged += len(wanted) - len(changes) - len(conflicts)
        return outcome

    def _check_room(self, new: int) -> None:
        if new and (total := self._aliases.count() + new) > MAX_ALIASES:
            raise ShengciError(
                f"That would make {total:,} pairs of aliases, and a channel may have {MAX_ALIASES:,}: "
                "`shengci alias undo` removes a pair that a person added."
            )


def _distinct_names(group: Sequence[str]) -> list[str]:
    names = {fold(name): name for name in (check_entry(text).text for text in group)}
    if not 2 <= len(names) <= MAX_GROUP:
        raise ShengciError(
            f"An alias needs 2 to {MAX_GROUP} names that differ in more than case, width or script.", code="alias"
        )
    for name in names.values():
        if not any(map(str.isalnum, name)):
            raise ShengciError(f"{name!r} cannot be searched for: a name needs a letter or a digit.", code="alias")
    return list(names.values())
