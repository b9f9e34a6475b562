"""Rows in, sightings of products out."""

from collections.abc import Sequence
from datetime import tzinfo
from pathlib import Path

import numpy as np

from shengci.lexicon.folding import joined_code_points
from shengci.miner.products.sightings import PAST, Column, Flag, Sightings
from shengci.miner.rows import Row
from shengci.miner.texts import fingerprints
from shengci.miner.trends.chunks import author_number, days_of, lines_of
from shengci.recognizer.api import Recognizer


def read_products(rows: Sequence[Row], models: Sequence[str | Path], zone: tzinfo) -> Sightings:
    """Each row is read on its own and with no lexicon, so how rows are split into lots has no effect."""
    lines, names = lines_of(rows), []
    for row, entities in zip(rows, Recognizer.load("commerce").tag_many(lines), strict=True):
        first = {entity.type: " ".join(entity.text.split()) for entity in entities[::-1]}
        parts = row.brand or first.get("brand"), "", first.get("model"), first.get("product"), row.category
        names.append("\t".join(" ".join((part or "").split()) for part in parts))
    columns = np.zeros((len(Column), len(rows)), np.int64)
    columns[Column.TIME] = [row.time for row in rows]
    is_past = [row.is_baseline or (row.ts is None and row.from_file) for row in rows]
    columns[Column.DAY] = np.where(is_past, PAST, days_of(columns[Column.TIME], zone))
    columns[Column.AUTHOR] = [author_number(row.author) for row in rows]
    columns[Column.LINE] = fingerprints(*joined_code_points(lines)).view(np.int64)
    items = fingerprints(*joined_code_points([row.item for row in rows])).view(np.int64)
    columns[Column.ITEM] = items * [bool(row.item) for row in rows]
    columns[Column.COUNT] = [row.count for row in rows]
    columns[Column.FLAGS] = [
        Flag.DELETED * row.is_deleted | Flag.BASELINE * row.is_baseline | Flag.UNDATED * (row.ts is None)
        for row in rows
    ]
    return Sightings(columns.tobytes(), "\n".join([*names, ""]), "\n".join([*lines, ""]))
