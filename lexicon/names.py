"""The names that a channel's recognizers keep finding, known words among them. They help tagging, and are not terms."""

from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

from shengci.lexicon.occurrences import table_of

MAX_NAMES = 50_000
MAX_NAME_CHARACTERS = 64
"""Also of an entity that a model finds. Searching a text for names costs up to this much for each character."""
CERTAINTIES = 4


class Reading(NamedTuple):
    type: str
    certainty: int
    """From 0, if few of the name's uses were read so, up to CERTAINTIES - 1."""


Verdicts = Mapping[str, Reading | None]
"""On folded strings, the oldest first. None says that a string is no name."""


class Names:
    """`table` holds each name's index in `readings`, plus 1. It never changes."""

    def __init__(self, verdicts: Verdicts, revision: int = 0) -> None:
        self._verdicts, self.revision = verdicts, revision
        self.readings = list(filter(None, dict.fromkeys(verdicts.values())))
        numbers = {reading: number for number, reading in enumerate(self.readings, 1)}
        # Redis may still hold longer names, stored before there was a limit.
        usable = {name: reading for name, reading in verdicts.items() if reading and len(name) <= MAX_NAME_CHARACTERS}
        self.table = table_of({name: numbers[reading] for name, reading in usable.items()})

    def after(self, latest: Verdicts, revision: int) -> "Names":
        """A later verdict replaces an earlier one. Over MAX_NAMES, the oldest go."""
        merged = {name: reading for name, reading in self._verdicts.items() if name not in latest} | dict(latest)
        return Names(dict(islice(merged.items(), max(len(merged) - MAX_NAMES, 0), None)), revision)
