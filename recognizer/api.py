"""Text and a snapshot in, entities out."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from shengci.lexicon.folding import Batch
from shengci.lexicon.snapshot import Snapshot
from shengci.lexicon.terms import Entry
from shengci.recognizer.entities import UNTYPED_TERM, Entity, Method


class Recognizer:
    def __init__(self, lexicon: Snapshot) -> None:
        self.lexicon = lexicon

    @classmethod
    def load(
        cls, *models: str | Path, method: Method = "best", lexicon: Snapshot | Iterable[Entry | str] | None = None
    ) -> "Recognizer":
        return cls(lexicon if isinstance(lexicon, Snapshot) else Snapshot(lexicon or ()))

    def tag(self, text: str) -> list[Entity]:
        return self.tag_many([text])[0]

    def tag_many(self, texts: Iterable[str]) -> list[list[Entity]]:
        texts = list(texts)
        lexicon, batch = self.lexicon, Batch.of(texts)
        rows = lexicon.match(batch)
        owners = np.searchsorted(batch.starts, rows[:, 0], "right") - 1
        rows[:, :2] -= batch.starts[owners, None]
        entities: list[list[Entity]] = [[] for _ in texts]
        for owner, (start, end, kind) in zip(owners.tolist(), rows.tolist(), strict=True):
            entities[owner].append(Entity(start, end, lexicon.types[kind] or UNTYPED_TERM, texts[owner][start:end]))
        return entities
