"""Terms as a kind. There may be millions, so readers follow their change log, and a release holds them in parts."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import msgspec
from msgspec.structs import replace

from shengci.lexicon.folding import fold
from shengci.lexicon.terms import Entry
from shengci.services.lexicon_store.decisions.kind import Kind
from shengci.services.lexicon_store.follower import ActiveEntries
from shengci.services.lexicon_store.stored import Change, Release, StoredTerm, TermDecision
from shengci.services.lexicon_store.writing import TERMS_AT_ONCE, Turn, pack
from shengci.services.store.client import RedisOutageError

_UNFINISHED_SECONDS = 3600


class Terms(Kind[Entry, StoredTerm]):
    name, singular = "terms", "term"
    item_type, record_type, decision_type = Entry, StoredTerm, TermDecision
    replies_as_asked = False

    def key(self, item: Entry) -> str:
        return fold(item.text)

    def labels(self, item: Entry) -> list[str]:
        return [item.text]

    def item(self, record: StoredTerm) -> Entry:
        return _as_released(record.entry)

    def log_entry(self, record: StoredTerm) -> Entry:
        return record.entry

    def new_record(self, item: Entry) -> StoredTerm:
        return StoredTerm()

    def activated(self, record: StoredTerm, item: Entry, draft: TermDecision) -> TermDecision:
        # Putting back a term's type or spellings does not approve it.
        state = draft.state if record.state == "active" else "active"
        kind = item.type if item.typed_by_person else None
        return replace(draft, state=state, type=kind, spellings=item.spellings, released=item)

    def repeat_counts(self, record: StoredTerm, decision: TermDecision) -> bool:
        """A listed word that a person adds or types singly wins from then on, though its type stays the same."""
        return decision.action in ("added", "retyped") and bool(decision.type) and record.origin == "listed"

    def active(self) -> list[Entry]:
        return list(map(_as_released, ActiveEntries.of(self.lexicon).in_order()))

    def write(self, turn: Turn, old: Mapping[str, StoredTerm], new: Mapping[str, StoredTerm | None]) -> None:
        """Windows do not write through here, so the revision of terms is that of people's decisions on them."""
        super().write(turn, old, new)
        self.revise(turn)

    def put(self, turn: Turn, key: str, old: StoredTerm | None, new: StoredTerm | None) -> None:
        turn.put(key, old, new)

    def log(self, turn: Turn, changes: Mapping[str, Change]) -> None:
        for key, change in changes.items():
            turn.log(key, change)

    def latest_changes(self, limit: int, *, before: int | None = None) -> list[Change]:
        return self.lexicon.latest_changes(limit, before=before)

    def log_size(self) -> int:
        return int(self.redis.xlen(self.lexicon.key("changes")))

    def prepare_release(self, release: Release, items: Sequence[Entry]) -> Callable[[Turn], None]:
        """The parts are written now, and expire unless the turn keeps them."""
        parts, starts = self.lexicon.key(f"release:{release.id}"), range(0, len(items), TERMS_AT_ONCE)
        self.redis.unlink(parts)
        for start in starts:
            part = list(map(_as_released, items[start : start + TERMS_AT_ONCE]))
            pipeline = self.redis.pipeline(transaction=True).rpush(parts, pack(part))
            pipeline.expire(parts, _UNFINISHED_SECONDS).execute()

        def keep(turn: Turn) -> None:
            if self.redis.llen(parts) != len(starts):
                raise RedisOutageError("it lost a part of the release in a failover")
            turn.commands["PERSIST", f"release:{release.id}"] = []

        return keep

    def released(self, release: Release) -> Iterator[Entry]:
        for part in range(-(-release.terms // TERMS_AT_ONCE)):
            if not (packed := self.redis.lindex(self.lexicon.key(f"release:{release.id}"), part)):
                raise self.lexicon.no_release(release.name)
            yield from msgspec.msgpack.decode(packed, type=list[Entry])

    def delete_release(self, turn: Turn, release: Release) -> None:
        turn.commands["UNLINK", f"release:{release.id}"] = []


def _as_released(entry: Entry) -> Entry:
    """A release does not hold where a term is from, so a rollback does not see a change in that."""
    return replace(entry, origin="given")
