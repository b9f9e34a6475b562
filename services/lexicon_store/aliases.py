"""A channel's aliases in Redis: pairs of names for one thing, promoted by evidence unless a person has decided."""

import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import Self

import msgspec
from msgspec.structs import replace

from shengci.lexicon.terms import Entry, State
from shengci.miner.aliases import AliasEvidence, alias_key, promoted_aliases
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.stored import Action, Change, Decision
from shengci.services.lexicon_store.writing import TERMS_AT_ONCE, Turn, pack

MAX_MINED_ALIASES = 20_000
MAX_ALIASES = 50_000
"""People can add no pair beyond this many, since each server loads them all again when the active ones change."""

Pair = tuple[str, str]


class StoredAlias(msgspec.Struct, frozen=True, array_like=True, gc=False):
    names: Pair
    evidence: AliasEvidence | None = None
    promoted: bool = False
    decisions: tuple[Decision, ...] = ()
    """The last is in force; the others are what undoing returns to."""

    @property
    def state(self) -> State:
        return (self.decisions and self.decisions[-1].state) or ("active" if self.promoted else "candidate")

    @property
    def texts(self) -> int:
        return len(self.evidence.texts) if self.evidence else 0

    def decided(self, decisions: tuple[Decision, ...]) -> Self | None:
        """None if nothing is left of it."""
        return replace(self, decisions=decisions) if decisions or self.evidence else None


Changes = Mapping[str, StoredAlias | None]
Act = tuple[Action, str, float]
"""What was done, by whom and when."""

_unpack = msgspec.msgpack.Decoder(StoredAlias).decode
_unpack_change = msgspec.msgpack.Decoder(Change).decode


class Aliases:
    """They are few beside terms, so readers load them whole. A decision reads only its own."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon, self.redis = lexicon, lexicon.redis

    def revision(self) -> bytes:
        """Differs once the active ones do."""
        return self.redis.hget(self.lexicon.key("meta"), "alias_revision") or b""

    def all(self) -> dict[str, StoredAlias]:
        stored = self.redis.hscan_iter(self.lexicon.key("aliases"), count=TERMS_AT_ONCE)
        return dict(sorted((key.decode(), _unpack(value)) for key, value in stored))

    def get(self, keys: Sequence[str]) -> list[StoredAlias | None]:
        stored = self.redis.hmget(self.lexicon.key("aliases"), keys) if keys else []
        return [packed and _unpack(packed) for packed in stored]

    def count(self) -> int:
        return int(self.redis.hlen(self.lexicon.key("aliases")))

    def active(self) -> list[Pair]:
        return [alias.names for alias in self.all().values() if alias.state == "active"]

    def observe(self, found: Mapping[str, AliasEvidence]) -> None:
        """Add a window's evidence. Doing so twice changes nothing, and windows may come in any order."""

        def change(stored: dict[str, StoredAlias]) -> Changes:
            evidence = {key: alias.evidence for key, alias in stored.items() if alias.evidence}
            evidence |= {key: evidence[key].joined(new) if key in evidence else new for key, new in found.items()}
            promoted, changed = promoted_aliases(evidence), dict[str, StoredAlias | None]()
            for key, pair in evidence.items():
                old = stored.get(key) or StoredAlias(pair.names)
                stands = key in promoted and (old.promoted or not self.lexicon.channel.review)
                changed[key] = replace(old, evidence=pair, promoted=stands)
            weakest = sorted(evidence, key=lambda key: (key in promoted, len(evidence[key].texts), key in found))
            undecided = (key for key in weakest if not (key in stored and stored[key].decisions))
            return changed | dict.fromkeys(islice(undecided, max(len(evidence) - MAX_MINED_ALIASES, 0)))

        def count_dropped(turn: Turn, changes: Changes) -> None:
            turn.totals["dropped_aliases"] += sum(alias is None for alias in changes.values())

        if found:
            self.change(change, also=count_dropped)

    def undo_action(self, at: float | None, act: Act) -> list[str]:
        """Take back the decisions of one action where they still stand, and name those pairs."""

        def undo(stored: dict[str, StoredAlias]) -> Changes:
            last = {key: alias for key, alias in stored.items() if alias.decisions and alias.decisions[-1].at == at}
            return {key: alias.decided(alias.decisions[:-1]) for key, alias in last.items()}

        return [" = ".join(alias.names if alias else key.split("\t")) for key, alias in self.change(undo, act).items()]

    def restore(self, aliases: Iterable[StoredAlias]) -> None:
        """Make them exactly these."""
        wanted = {alias_key(*alias.names): alias for alias in aliases}
        self.change(lambda stored: dict.fromkeys(stored) | wanted)

    def latest_changes(self, limit: int, *, before: int | None = None) -> list[Change]:
        """People's decisions, the newest first. An entry's text is "NAME = NAME"."""
        highest = "+inf" if before is None else before - 1
        packed = self.redis.zrevrangebyscore(self.lexicon.key("alias_changes"), highest, "-inf", 0, limit)
        return list(map(_unpack_change, packed))

    def change(
        self,
        work_out: Callable[[dict[str, StoredAlias]], Changes],
        act: Act | None = None,
        also: Callable[[Turn, Changes], None] | None = None,
        *,
        keys: Sequence[str] | None = None,
    ) -> Changes:
        """In one step, from the stored ones among `keys`, or else all. None deletes one.

        Gives those that differ, first to `also`. A person's `act` is logged.
        """

        def fill(turn: Turn) -> Changes:
            if keys is None:
                stored = self.all()
            else:
                stored = {key: alias for key, alias in zip(keys, self.get(keys), strict=True) if alias}
            changes = {key: new for key, new in work_out(stored).items() if new != stored.get(key)}
            for key, new in changes.items():
                turn.commands["HSET" if new else "HDEL", "aliases"] += (key, pack(new)) if new else (key,)
            if any(_if_active(new) != _if_active(stored.get(key)) for key, new in changes.items()):
                turn.commands["HSET", "meta"] = ["alias_revision", secrets.token_hex(8)]
            if act and changes:
                self._log(turn, act, [new or StoredAlias(stored[key].names) for key, new in changes.items()])
            if also and changes:
                also(turn, changes)
            return changes

        return self.lexicon.write(fill)

    def _log(self, turn: Turn, act: Act, aliases: Sequence[StoredAlias]) -> None:
        """Apart from the change log, which readers apply as terms, but on its clock, so that the two can be merged."""
        (action, by, at), now = act, self.lexicon.store.version_now(self.lexicon.name)
        last = max(now, self.lexicon.version(), *(c.version for c in self.latest_changes(1)))
        for version, alias in enumerate(aliases, last + 1):
            change = Change(action, Entry(" = ".join(alias.names), alias.state), at, by, version)
            turn.commands["ZADD", "alias_changes"] += version, pack(change)
        turn.commands["ZREMRANGEBYRANK", "alias_changes"] = [0, -self.lexicon.channel.max_changes - 1]


def _if_active(alias: StoredAlias | None) -> Pair | None:
    return alias.names if alias and alias.state == "active" else None
