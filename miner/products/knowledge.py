"""What a channel knows beside its texts. It is applied when a report is made, so it reaches earlier sightings too."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from shengci.miner.products.rulings import Rulings

Lookup = Callable[[list[str]], Collection[str]]
"""Gives those of some folded names that a list holds."""


def _none(_: list[str]) -> Collection[str]:
    return ()


@dataclass(frozen=True, kw_only=True)
class Knowledge:
    aliases: Sequence[tuple[str, str]] = ()
    """Pairs of names for one brand. Those that name no brand do no harm."""
    non_aliases: Sequence[tuple[str, str]] = ()
    """Pairs that a person has rejected."""
    known: Lookup = _none
    """Names that were imported or are `known`: never news."""
    rejected: Lookup = _none
    """Terms that a person has rejected: no brand, model or kind."""
    rulings: Rulings = field(default_factory=Rulings)
