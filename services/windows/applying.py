"""Applying a mined window to a lexicon, exactly once.

A small window is one atomic step. A large one would block Redis, so it is first stored as a plan, whose parts any
worker can apply. Either way the last step deletes the key that stands for the window.
"""

from collections import Counter
from collections.abc import Mapping

import msgspec
from msgspec.structs import replace

from shengci.lexicon.folding import fold
from shengci.miner.evidence import Evidence, MinedTerm
from shengci.miner.promotion import Findings, Tuned, advance, keys_needed, previewed, takes_effect, waits_for_review
from shengci.miner.trends.tally import Tally
from shengci.miner.tuning.model import Tuning
from shengci.services.lexicon_store import indexes
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.stored import Action, Change, StoredTerm
from shengci.services.lexicon_store.tallies import tallies_of
from shengci.services.lexicon_store.writing import TERMS_AT_ONCE, Turn, pack
from shengci.services.settings import Channel
from shengci.services.windows.jobs import Job, JobQueue

CANDIDATE_WINDOWS = 4
SHORTEST_CANDIDATE_LIFE = 30 * 86400

Updates = list[tuple[str, Evidence | None]]
"""Keys with their new evidence. None expires a candidate."""

_unpack_updates = msgspec.msgpack.Decoder(Updates).decode


def plan_name(job: Job) -> str:
    """Among the lexicon's keys."""
    return f"plan::stream:terms:{job.id}"


class WindowApplier:
    def __init__(self, lexicon: Lexicon, queue: JobQueue, job: Job, clock: float, tuning: Tuning) -> None:
        """`clock` is how far the bulk of the channel's dated text has come."""
        self.lexicon, self.redis, self.channel = lexicon, lexicon.redis, lexicon.channel
        self.job, self.clock, self.tuning = job, clock, tuning
        self.window_end, self.consume = job.ts, queue.result_key(job)
        self.plan = plan_name(job)
        self.revision = lexicon.revision()
        """It follows this worker's own writes. While the lexicon has the same one, nobody else has written.

        Then the terms in `loaded` are still current, and a plan that this worker has stored need not be read back.
        """
        self.loaded: dict[str, StoredTerm] = {}
        self.counted_through: dict[str, int] = {}
        """For each term that `apply` has written, the last chunk of the archive that its tally counts."""
        self._tallies: dict[str, Tally | None] = {}
        self._has_planned = False

    def apply(self, findings: Findings) -> Counter[str]:
        """The changes that this call made, by action."""
        parts, counts = self._work_out(findings), Counter[str]()
        while turn := self.lexicon.write(lambda turn: self._step(turn, parts), replicated=False):
            if turn.revision == self.revision:
                self.revision = turn.next_revision
            counts.update(change.action for change in turn.changes)
            self.counted_through |= {key: tally.through for key, tally in self._tallies.items() if tally}
            if turn.consumed:
                break
        return counts

    def _work_out(self, findings: Findings) -> list[Updates]:
        """Needs no turn: only windows change evidence, and the result is dropped if another worker was first."""
        if self.job.preview:
            terms = findings.terms
            changed = previewed(self._load_evidence([fold(term.text) for term in terms]), terms, self.window_end)
        else:
            # A retried window lacks the text of the previews that came after it.
            unconfirmed = [] if self.job.retried else self.redis.zrange(self.lexicon.key(indexes.UNCONFIRMED), 0, -1)
            stored = self._load_evidence(list({*keys_needed(findings), *(key.decode() for key in unconfirmed)}))
            changed = advance(stored, findings, self.window_end, self.channel.window, self.channel.threshold)
        updates: Updates = list({**changed, **dict.fromkeys(self._expiring(changed))}.items())
        return [updates[start : start + TERMS_AT_ONCE] for start in range(0, len(updates) or 1, TERMS_AT_ONCE)]

    def _load_evidence(self, keys: list[str]) -> dict[str, Evidence]:
        self.loaded = self.lexicon.get(keys)
        return {key: stored.evidence for key, stored in self.loaded.items() if stored.evidence}

    def _expiring(self, changed: dict[str, Evidence]) -> list[str]:
        """The candidates that have gone unseen for too long by the expiry clock, and those over the cap."""
        index, cap = self.lexicon.key(indexes.EXPIRY), self.channel.max_candidates
        life = max(CANDIDATE_WINDOWS * self.channel.window, SHORTEST_CANDIDATE_LIFE)
        oldest = min(self.window_end, self.clock) - life
        held, stale = self.redis.pipeline().zcard(index).zcount(index, "-inf", oldest).execute()
        expiring = [key for key in self._first(index, stale) if key not in changed]
        if held - len(expiring) + len(changed) <= cap:
            return expiring
        ranks = {key: indexes.expiry_rank(self._advanced(self.loaded.get(key), new)) for key, new in changed.items()}
        fresh = sorted((rank, key) for key, rank in ranks.items() if rank is not None)
        moved = sum(indexes.expiry_rank(self.loaded[key]) is not None for key in changed.keys() & self.loaded.keys())
        excess = max(held - moved + len(fresh) - cap, len(expiring))
        unseen = [key for key in self._first(index, excess and excess + moved) if key not in changed]
        return [*unseen, *(key for _, key in fresh)][:excess]

    def _first(self, index: str, count: int) -> list[str]:
        return [key.decode() for key in self.redis.zrange(index, 0, count - 1)] if count else []

    def _step(self, turn: Turn, parts: list[Updates]) -> Turn | None:
        plan, self._tallies = self.lexicon.key(self.plan), {}
        is_due, planned = self.redis.pipeline().exists(self.consume).llen(plan).execute()
        if not is_due:
            return None
        if not planned and len(parts) > 1:
            turn.commands["RPUSH", self.plan], self._has_planned = list(map(pack, parts)), True
            return turn
        if turn.revision == self.revision and (self._has_planned or not planned):
            part = parts[-planned]
            stored = {key: self.loaded[key] for key, _ in part if key in self.loaded}
            stored |= self.lexicon.get([key for key, evidence in part if evidence is None])
        elif planned and not (packed := self.redis.lindex(plan, 0)):
            # Our turn has run out, and another worker has applied the last part.
            return None
        else:
            part = _unpack_updates(packed) if planned else parts[0]
            stored = self.lexicon.get([key for key, _ in part])
        extended = {key: self._extended(stored.get(key), evidence) for key, evidence in part if evidence}
        advanced = judged_terms(extended, self.tuning, self.channel, self.window_end)
        active = {key for key in advanced.keys() & stored.keys() if stored[key].state == "active"}
        self._tallies = tallies_of(self.lexicon, advanced, active)
        for key, _ in part:
            if new := advanced.get(key):
                new.tally = self._tallies[key]
                put_logged(turn, key, stored.get(key), new, self.window_end)
            else:
                self._expire(turn, key, stored.get(key))
        if planned:
            turn.commands["LPOP", self.plan] = []
        if planned <= 1:
            turn.consumed = self.consume
        return turn

    def _expire(self, turn: Turn, key: str, old: StoredTerm | None) -> None:
        if old and old.evidence and indexes.expiry_rank(old) is not None:
            # It may have been stored while `review` was off, or in format 1.
            waits = _waits(old.tuned or old.evidence.term, self.channel)
            turn.put(key, old, replace(old, waiting=True) if waits else None)
            turn.totals["dropped_candidates"] += not waits

    def _advanced(self, old: StoredTerm | None, evidence: Evidence) -> StoredTerm:
        """As if the channel had no tuning."""
        return _judged(self._extended(old, evidence), evidence.term, self.channel, self.window_end)

    def _extended(self, old: StoredTerm | None, evidence: Evidence) -> StoredTerm:
        old = old or StoredTerm()
        since = old.since if old.evidence or old.stated else self.window_end
        return replace(old, evidence=evidence, seen=max(old.seen, self.window_end), since=since, unused=None)


def judged_terms(terms: Mapping[str, StoredTerm], tuning: Tuning, channel: Channel, at: float) -> dict[str, StoredTerm]:
    """Promoted or not by their evidence. The tuning leaves alone a term that a person or a seller came to first."""
    mined = {key: stored.evidence.term for key, stored in terms.items() if stored.evidence}
    free = [key for key in mined if (terms[key].tuned or not terms[key].decisions) and not terms[key].stated]
    tuned = dict(zip(free, tuning.judge([mined[key] for key in free], channel.threshold), strict=True))
    return {key: _judged(terms[key], tuned.get(key) or term, channel, at) for key, term in mined.items()}


def _judged(old: StoredTerm, judgement: MinedTerm | Tuned, channel: Channel, at: float) -> StoredTerm:
    promoted = takes_effect(judgement, already=old.promoted, review=channel.review) or bool(old.stated and old.promoted)
    return replace(
        old,
        promoted=promoted,
        since=at if promoted > old.promoted else old.since,
        waiting=_waits(judgement, channel) or bool(old.stated and not promoted),
        tuned=judgement if isinstance(judgement, Tuned) else None,
    )


def _waits(judgement: MinedTerm | Tuned, channel: Channel) -> bool:
    return waits_for_review(judgement, review=channel.review, threshold=channel.threshold)


def put_logged(turn: Turn, key: str, old: StoredTerm | None, new: StoredTerm, ts: float) -> None:
    turn.put(key, old, new)
    if action := action_of(old, new):
        turn.log(key, Change(action, new.entry, ts))


def action_of(old: StoredTerm | None, new: StoredTerm) -> Action | None:
    """What a window did to a term, if readers can tell."""
    if new.state == "candidate":
        return "retracted" if old and old.state == "active" else None
    if old is None or old.state != new.state:
        return "promoted"
    if (old.type, old.origin) != (new.type, new.origin) and new.state == "active":
        return "retyped"
    return "respelled" if old.spellings != new.spellings else None
