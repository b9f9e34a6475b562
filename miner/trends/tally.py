"""A term's counts in all the text that a channel has read. Light to import: no kernels."""

import msgspec
from msgspec.structs import replace

from shengci.miner.evidence import MinedTerm


class Tally(msgspec.Struct, frozen=True, array_like=True, gc=False):
    support: int = 0
    first_seen: float | None = None
    last_seen: float | None = None
    """Of the texts that had a date."""
    on_or_before: bool = False
    """Whether it may be older than `first_seen`: text was dropped before it was counted, or had no date."""
    through: int = 0
    """The serial number of the last chunk that is counted. Counting again from there adds nothing twice."""


def added(past: Tally, more: Tally) -> Tally:
    return Tally(
        past.support + more.support,
        min((time for time in (past.first_seen, more.first_seen) if time is not None), default=None),
        max((time for time in (past.last_seen, more.last_seen) if time is not None), default=None),
        past.on_or_before or more.on_or_before,
        max(past.through, more.through),
    )


def of_partial_past(counted: Tally, mined: MinedTerm | None) -> Tally:
    """A first tally in an archive that lacks some text, part of which mining may have seen."""
    seen = Tally(0, mined.first_seen, mined.last_seen) if mined else Tally()
    return replace(added(counted, seen), support=max(counted.support, mined.weight if mined else 0), on_or_before=True)
