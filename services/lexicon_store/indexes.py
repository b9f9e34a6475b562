"""The sorted sets that a stored term belongs to, so that a page of any listing costs the same at any size."""

from functools import lru_cache
from typing import Literal

from shengci.lexicon.terms import State
from shengci.services.lexicon_store.stored import StoredTerm

Order = Literal["score", "newest"]

EXPIRY = "expiry"
UNCONFIRMED = "unconfirmed"
TUNED = "tuned"
UNTALLIED = "untallied"
"""A plain set: the terms that people have made active, until the mine role has counted them in the archive."""
SEAM = "\0"


@lru_cache(maxsize=1024)
def listing(order: Order, state: State, kind: str | None = None) -> str:
    return f"{order}:{state}:{kind}" if kind else f"{order}:{state}"


def endings(state: State) -> str:
    return f"endings:{state}"


def rotations(key: str) -> list[str]:
    """Each ending of a key, then a seam, then the rest. Those that start with a query lie side by side."""
    return [f"{key[start:]}{SEAM}{key[:start]}" for start in range(len(key))]


def expiry_rank(stored: StoredTerm) -> float | None:
    """The longest unseen go first, and of one window's the lowest scored. None for a term that never expires."""
    if stored.promoted or stored.waiting or stored.decisions or stored.evidence is None:
        return None
    score = max(stored.evidence.term.score, 0)
    return stored.seen + score / (1 + score) / 4


def ranks(stored: StoredTerm | None) -> dict[str, float]:
    """A term's rank in each sorted set that holds its key."""
    if stored is None:
        return {}
    state, kind, ruling, score = stored.state, stored.type, stored.ruling, stored.score
    found = {listing("score", state): score, listing("score", state, kind): score}
    if not stored.is_imported:
        first_seen = stored.tally.first_seen if stored.tally else None
        newest = first_seen if first_seen is not None else ruling.at if ruling else stored.since
        found[listing("newest", state)] = found[listing("newest", state, kind)] = newest
    if (rank := expiry_rank(stored)) is not None:
        found[EXPIRY] = rank
    if stored.evidence and stored.evidence.is_unconfirmed:
        found[UNCONFIRMED] = 0
    if stored.tuned:
        found[TUNED] = 0
    return found
