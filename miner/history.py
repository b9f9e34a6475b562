"""A term's life across windows: evidence adds up, candidates are promoted, fragments are retracted."""

from collections.abc import Mapping, Sequence

import msgspec

from shengci.lexicon.folding import fold
from shengci.lexicon.terms import Term
from shengci.miner.settings import MiningSettings

MAX_POINTS = 60


class History(msgspec.Struct, kw_only=True, gc=False):
    term: Term
    """The term over all windows: its support is the total, and `promoted` is the miner's standing verdict."""
    points: list[tuple[float, int]] = []
    """Recent window ends, each with the support that was new in it."""
    rising: float = 0.0


def keys_needed(terms: Sequence[Term]) -> list[str]:
    """The keys whose histories `advance` may read or change."""
    return [fold(term.text) for term in terms]


def advance(
    histories: Mapping[str, History], terms: Sequence[Term], window_end: float, settings: MiningSettings
) -> dict[str, History]:
    """The histories that one window's terms change, by key. Pure: the arguments stay as they are."""
    changed = {}
    for term in terms:
        key = fold(term.text)
        points = [(window_end, term.fresh_support)]
        if past := histories.get(key):
            points = [*past.points, *points][-MAX_POINTS:]
            term = msgspec.structs.replace(
                term,
                support=past.term.support + term.fresh_support,
                promoted=past.term.promoted or term.promoted,
                first_seen=past.term.first_seen,
            )
        changed[key] = History(term=term, points=points)
    return changed
