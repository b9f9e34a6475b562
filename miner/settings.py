"""What mining takes in. Light to import: no kernels."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from shengci.core.errors import ShengciError

if TYPE_CHECKING:
    from shengci.miner.rows import Row

Algorithm = Literal["ranked", "mc", "fpc"]
Counting = Literal["texts", "messages", "occurrences"]
Keep = Literal["promoted", "plausible", "all"]
"""Which terms mining reports. `plausible` is for a stream: those with fresh support that may yet be promoted."""

THRESHOLD = 0.75


@dataclass(frozen=True, kw_only=True)
class MiningSettings:
    algorithm: Algorithm = "ranked"
    min_support: int = 3
    counting: Counting = "texts"
    """Support counts distinct texts, or every message (for query logs), or occurrences within one long text."""
    threshold: float = THRESHOLD
    """The score that promotes a term within one window."""
    ranker: Path | None = None
    known: Sequence[str] = ()
    """Known words, beside jieba's."""
    threads: int | None = None
    """By default, one for each core."""

    def __post_init__(self) -> None:
        if self.min_support < 2:
            raise ShengciError(f"min_support is {self.min_support}; set it to 2 or more.")
        if not 0 < self.threshold <= 1:
            raise ShengciError(f"threshold is {self.threshold}; set it above 0 and up to 1.")


class Feed(NamedTuple):
    """The changes of a catalogue's items. A corpus's texts from `start` on are those items as they stand in the end."""

    start: int
    rows: Sequence["Row"]


@dataclass(frozen=True)
class Corpus:
    """Texts, and what else is known of each."""

    texts: Sequence[str]
    authors: Sequence[str | None] | None = None
    counts: Sequence[int] | None = None
    times: Sequence[float | None] | None = None
    fresh_from: int = 0
    """An earlier window has already counted the texts before this index, and any later repeats of them."""
    feed: Feed | None = None
