"""What a channel's tuning learns from: the mined terms, with what people have made of each."""

from shengci.miner.promotion import is_liftable
from shengci.miner.tuning.fitting import LEAST_DECISIONS, Precedent
from shengci.services.lexicon_store.decisions.terms import Terms
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.stored import StoredTerm


def precedents_of(lexicon: Lexicon) -> list[Precedent]:
    """A decision that a rollback went back past teaches nothing, even if it still stands."""
    if lexicon.redis.zcard(lexicon.key(Terms(lexicon).index)) < LEAST_DECISIONS:
        return []
    rolled_back, found = set[tuple[float, float]](), dict[str, tuple[Precedent, float]]()
    for key, stored in lexicon.terms():
        rolled_back.update((each.released_at, each.at) for each in stored.decisions if each.action == "rolled_back")
        if not stored.evidence:
            continue
        term, (wanted, at) = stored.evidence.term, _wish(stored)
        # Nobody was offered what a tuning overruled, so it means nothing that nobody has decided it.
        if wanted is not None or ((term.promoted or is_liftable(term)) and not (stored.tuned or stored.stated)):
            found[key] = Precedent(term, wanted, stored.evidence.began), at
    return [
        precedent._replace(wanted=None) if any(start < at < end for start, end in rolled_back) else precedent
        for precedent, at in found.values()
    ]


def _wish(stored: StoredTerm) -> tuple[bool | None, float]:
    """Whether a person wants the term, and since when. To import a list says nothing of the terms that it lacks."""
    for decision in reversed(stored.decisions):
        if decision.state == stored.state == "rejected" and decision.action in ("rejected", "imported"):
            return False, decision.at
        if decision.state == stored.state == "active" and decision.action in ("approved", "added"):
            return True, decision.at
    return None, 0.0
