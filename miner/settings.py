"""What mining takes in. Light to import: no kernels."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from shengci.lexicon.errors import ShengciError

Algorithm = Literal["ranked", "mc", "fpc"]
Counting = Literal["texts", "messages", "occurrences"]


@dataclass(frozen=True, kw_only=True)
class MiningSettings:
    algorithm: Algorithm = "ranked"
    min_support: int = 3
    counting: Counting = "texts"
    """Support counts distinct texts, or every message (for query logs), or occurrences within one long text."""
    threshold: float | None = None
    """The score that promotes a term; by default the ranker's own."""
    ranker: Path | None = None
    known: Sequence[str] = ()
    """Words that are not news, beside jieba's."""
    threads: int | None = None
    """By default, one for each core."""

    def __post_init__(self) -> None:
        if self.min_support < 2:
            raise ShengciError(f"min_support is {self.min_support}; set it to 2 or more.")


@dataclass(frozen=True)
class Corpus:
    """Texts, and what else is known of each."""

    texts: Sequence[str]
    authors: Sequence[str | None] | None = None
    counts: Sequence[int] | None = None
    times: Sequence[float | None] | None = None
    fresh_from: int = 0
    """An earlier window has already counted the texts before this index, and any later repeats of them."""
