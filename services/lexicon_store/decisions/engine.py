"""Deciding, undoing and rolling back, with conflicts, dry runs and each person's undo stack, for every kind."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any, Self

import msgspec
from msgspec.structs import replace

from shengci.lexicon.folding import fold
from shengci.lexicon.terms import Entry
from shengci.services.lexicon_store.checks import check_person
from shengci.services.lexicon_store.decisions.kind import Item, Kind, Stored
from shengci.services.lexicon_store.decisions.kinds import KINDS
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.stored import Action, Change, Decision, RequestedAction, TermDecision
from shengci.services.lexicon_store.writing import Turn, pack

MAX_UNDO = 10
"""Decisions kept for each record."""
MAX_STEPS, MAX_STEP_LABELS, STEPS_KEPT_SECONDS = 100, 2000, 30 * 86400

Decisions = tuple[Decision, ...]
Rule = Callable[[Stored, Item, Any], Decision | None]
"""Fills in a draft, which is the decision in force with the new action, person and time. None skips the item."""


class LastDecision(msgspec.Struct, gc=False):
    action: Action
    by: str
    at: float

    @classmethod
    def of(cls, decisions: Decisions) -> Self | None:
        return cls(decisions[-1].action, decisions[-1].by, decisions[-1].at) if decisions else None


class Conflict(LastDecision):
    """Someone else's decision, which the person did not know of. It stands."""

    term: str
    key: str


@dataclass
class Outcome:
    action: RequestedAction
    at: float = field(default_factory=time.time)
    """The action's id, for `undo`."""
    changed: list[str] = field(default_factory=list)
    unchanged: int = 0
    skipped: list[str] = field(default_factory=list)
    conflicts: list[Conflict] = field(default_factory=list, kw_only=True)


class Step(msgspec.Struct, frozen=True):
    """One action on a person's undo stack. `terms` are the first of the `count` changed, and `subject` their kind."""

    action: RequestedAction
    at: float
    count: int
    terms: Sequence[str]
    subject: str


class Engine:
    """One person's decisions on one channel. Repeating an action changes nothing, so any of them can be retried.

    In a `dry_run` each action gives the outcome that it would have, and nothing is written. `seen` maps labels to the
    `at` of the last decision that the person knows of. If someone else has decided one since, that is a conflict.
    """

    def __init__(self, lexicon: Lexicon, *, by: str, dry_run: bool = False, seen: Mapping[str, float] = {}) -> None:
        self.lexicon, self.by, self.dry_run = lexicon, check_person(by), dry_run
        self._kinds = [kind(lexicon) for kind in KINDS]
        self._seen, self._stack, self._subject = {fold(label): at for label, at in seen.items()}, f"undo:{by}", ""
        self._unwritten: defaultdict[str, dict[str, Any]] = defaultdict(dict)

    def decide(
        self,
        kind: Kind[Item, Stored],
        action: Action,
        items: Iterable[Item],
        rule: Rule[Stored, Item] | None = None,
        *,
        part_of: Outcome | None = None,
    ) -> Outcome:
        """By default `rejected` rejects the items, and any other action makes them active."""
        outcome = part_of or Outcome(action)
        first_draft = kind.decision_type(action, self.by, outcome.at)
        settle = rule or (_rejected if action == "rejected" else kind.activated)

        def pushed(record: Stored, item: Item) -> Decisions | None:
            earlier = record.decisions
            draft = replace(earlier[-1], action=action, by=self.by, at=outcome.at) if earlier else first_draft
            if (decision := settle(record, item, draft)) is None:
                return None
            if replace(decision, action=action) == draft and not kind.repeat_counts(record, decision):
                return earlier
            # Two spellings of one item in one action are one decision.
            return (*(earlier[:-1] if earlier and earlier[-1].at == outcome.at else earlier), decision)[-MAX_UNDO:]

        return self._apply(kind, outcome, items, pushed)

    def roll_back(self, released: Mapping[str, Iterable[Any]], *, released_at: float = 0.0) -> Outcome:
        """Make exactly these items active, by the name of their kind. Those that are not among them wait for review."""
        outcome = Outcome("rolled_back")
        for kind in self._kinds:
            wanted, active = ({kind.key(item): item for item in each} for each in (released[kind.name], kind.active()))
            later = [item for key, item in active.items() if key not in wanted]
            changed = [item for key, item in wanted.items() if active.get(key) != item]
            for items, rule in (later, _made_candidate), (changed, kind.activated):
                self.decide(kind, "rolled_back", items, partial(_dated, rule, released_at), part_of=outcome)
        return outcome

    def undo_items(self, items: Mapping[Kind[Any, Any], Iterable[Any]], *, at: float | None = None) -> Outcome:
        """Take back each item's last decision; with `at`, only where that action is still the last."""

        def popped(record: Any, _: object) -> Decisions | None:
            return record.decisions[:-1] if record.decisions and at in (None, record.decisions[-1].at) else None

        outcome = Outcome("undone")
        for kind, some in items.items():
            self._apply(kind, outcome, {kind.key(item): item for item in some}.values(), popped)
        return outcome

    def undo_action(self, at: float | None = None) -> Outcome:
        """Take back a whole action, by default the latest that still stands, whoever made it."""
        at = max(kind.latest_at() for kind in self._kinds) if at is None else at
        return self.undo_items({kind: kind.decided_at(at) for kind in self._kinds}, at=at)

    def undo_own(self, at: float) -> Outcome:
        """Take back an action from this person's stack. What has been decided again since is skipped."""
        if not (step := self.own_step(at)):
            return Outcome("undone")
        standing = {kind: kind.decided_at(at) for kind in self._kinds}
        labels = {fold(label) for kind, items in standing.items() for item in items for label in kind.labels(item)}
        outcome, places = self.undo_items(standing, at=at), {label: place for place, label in enumerate(step.terms)}
        outcome.changed.sort(key=lambda label: places.get(label, len(places)))
        outcome.skipped += [label for label in step.terms if fold(label) not in labels]
        if not self.dry_run:
            self.lexicon.redis.zremrangebyscore(self.lexicon.key(self._stack), at, at)
        return outcome

    def own_step(self, at: float | None = None) -> Step | None:
        """From this person's undo stack; by default, the latest."""
        return next(iter(self.own_steps(1, at=at)), None)

    def own_steps(self, limit: int, *, at: float | None = None) -> list[Step]:
        """The latest first."""
        highest, lowest = ("+inf", "-inf") if at is None else (at, at)
        found = self.lexicon.redis.zrevrangebyscore(self.lexicon.key(self._stack), highest, lowest, 0, limit)
        return [msgspec.msgpack.decode(each, type=Step) for each in found]

    def shown(self, step: Step, limit: int) -> Step:
        """With its first labels, as a person reads them."""
        kind = next(kind for kind in self._kinds if kind.name == step.subject)
        return replace(step, terms=kind.shown(step.terms[:limit]))

    def _apply(
        self,
        kind: Kind[Item, Stored],
        outcome: Outcome,
        items: Iterable[Item],
        decisions_after: Callable[[Stored, Item], Decisions | None],
    ) -> Outcome:
        """Each batch is one turn, which writes the records, their index, the log and the undo stack together."""

        def fill(turn: Turn) -> Outcome:
            part, keys = Outcome(outcome.action), list(map(kind.key, batch))
            stored = kind.get(keys)
            current: dict[str, Stored | None] = {key: unwritten.get(key, stored.get(key)) for key in keys}
            changes, labels = dict[str, Change](), dict[str, str]()
            for key, item in zip(keys, batch, strict=True):
                old, asked = current[key] or kind.new_record(item), kind.labels(item)
                if self._seen and (conflict := self._conflict(key, asked, old.decisions)):
                    part.conflicts.append(conflict)
                elif (decisions := decisions_after(old, item)) is None:
                    part.skipped.append(asked[0])
                elif decisions == old.decisions:
                    part.unchanged += 1
                else:
                    current[key] = new = old.decided(decisions)
                    entry = kind.log_entry(new) if new else Entry(kind.log_entry(old).text, "candidate")
                    action = "undone" if outcome.action == "undone" else decisions[-1].action
                    changes[key] = Change(action, entry, outcome.at, self.by)
                    labels[key] = asked[0] if kind.replies_as_asked else entry.text
            # A mend is all or nothing.
            if not changes or (part.conflicts and outcome.action == "mended"):
                return part
            # A rollback only brings back what the channel has had.
            if outcome.action != "rolled_back":
                kind.check_room(len(changes.keys() - stored))
            part.changed, records = list(labels.values()), {key: current[key] for key in changes}
            if self.dry_run:
                unwritten.update(records)
            else:
                kind.write(turn, stored, records)
                kind.log(turn, changes)
                self._push_step(turn, kind.name, outcome, part.changed)
            return part

        if not self.dry_run:
            self.lexicon.store.register(self.lexicon.name)
        remaining, unwritten = iter(items), self._unwritten[kind.name]
        while batch := list(islice(remaining, kind.batch_size)):
            part = fill(Turn(b"")) if self.dry_run else self.lexicon.write(fill)
            outcome.changed += part.changed
            outcome.unchanged += part.unchanged
            outcome.skipped += part.skipped
            outcome.conflicts += part.conflicts
        return outcome

    def _conflict(self, key: str, labels: list[str], decisions: Decisions) -> Conflict | None:
        seen = [self._seen[label] for label in map(fold, labels) if label in self._seen]
        if not (seen and decisions) or (last := decisions[-1]).by == self.by or last.at in seen:
            return None
        return Conflict(last.action, last.by, last.at, labels[0], key)

    def _push_step(self, turn: Turn, subject: str, outcome: Outcome, changed: list[str]) -> None:
        """Each later batch of an action replaces its step."""
        if outcome.action != "undone":
            self._subject = self._subject if outcome.changed else subject
            first = (outcome.changed[:MAX_STEP_LABELS] + changed)[:MAX_STEP_LABELS]
            step = Step(outcome.action, outcome.at, len(outcome.changed) + len(changed), first, self._subject)
            turn.commands["ZREMRANGEBYSCORE", self._stack] = [step.at, step.at]
            turn.commands["ZADD", self._stack] = [step.at, pack(step)]
            turn.commands["ZREMRANGEBYRANK", self._stack] = [0, -MAX_STEPS - 1]
            turn.commands["EXPIRE", self._stack] = [STEPS_KEPT_SECONDS]


def _rejected(record: object, item: object, draft: Decision) -> Decision:
    return replace(draft, state="rejected")


def _dated(rule: Rule[Any, Any], released_at: float, record: object, item: object, draft: Decision) -> Decision | None:
    """A term's decision says how far back the rollback went, so that the tuning can go back as far."""
    decision = rule(record, item, draft)
    return replace(decision, released_at=released_at) if isinstance(decision, TermDecision) else decision


def _made_candidate(record: object, item: object, draft: Decision) -> Decision:
    return replace(draft, state="candidate")
