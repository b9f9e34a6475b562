"""Rows in, sightings of products out."""

import sys
from collections.abc import Sequence
from datetime import tzinfo
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from shengci.core.groups import ranks_within
from shengci.core.hashes import Places
from shengci.lexicon.folding import Batch, code_points, fold_table, joined_code_points
from shengci.lexicon.occurrences import find_all
from shengci.lexicon.stated_brands import brand_names
from shengci.miner.products.cues import telling_passages
from shengci.miner.products.names import NameField
from shengci.miner.products.picking import NameRole, picked
from shengci.miner.products.sightings import PAST, Column, Flag, Sightings
from shengci.miner.products.words import field_bounds
from shengci.miner.rows import Row
from shengci.miner.texts import fingerprints
from shengci.miner.trends.chunks import author_number, days_of, item_number, lines_of
from shengci.recognizer.api import Recognizer
from shengci.recognizer.gazetteer import BORROWED_SHIFT
from shengci.recognizer.model import Model, load_model

_ROLES = {"brand": NameRole.BRAND, "series": NameRole.MODEL, "model": NameRole.MODEL, "product": NameRole.KIND}
_LONGEST_CATEGORY, _SHARE_BITS, _LONGEST_WHOLE_POST = 200, 3, 40


def read_products(rows: Sequence[Row], models: Sequence[str | Path], zone: tzinfo) -> Sightings:
    """Each row is read on its own and with no lexicon, so how rows are split into lots has no effect.

    The tagger is the first of `models` that knows brands and kinds of goods, or else `commerce`. If the first of them
    is `general`, as the social channel's is, the rows are posts.
    """
    if not rows:
        return Sightings()
    lines, loaded = lines_of(rows), [load_model(name) for name in (*models, "commerce")]
    model = next(each for each in loaded if {"brand", "product"} <= set(each.types))
    is_post = [loaded[0].is_general and not (row.item or row.brand or row.is_baseline) for row in rows]
    lot = sightings_of(rows, lines, entities_of(lines, model, np.flatnonzero(is_post).tolist()), zone)
    columns = lot.columns.copy()
    columns[Column.FLAGS] |= _flags_from_training(lot.names, model)
    columns[Column.FLAGS] |= loaded[0].is_general * Flag.PROSE
    return replace(lot, numbers=columns.tobytes())


def sightings_of(rows: Sequence[Row], lines: list[str], entities: NDArray[np.int64], zone: tzinfo) -> Sightings:
    """From the rows' lines, and their entities as `picked` takes them."""
    stated = list(map(attrgetter("brand", "category"), rows))
    stated_lines = {each: _stated_line(*each) for each in set(stated)}
    texts, flags, names = picked("\n".join([*lines, ""]), "".join(map(stated_lines.__getitem__, stated)), entities)
    columns, fitted = _columns(rows, lines, zone), entities[entities[:, 3] == NameRole.FITTED]
    # Of several values for one text, the last stays.
    columns[Column.FITTED_START, fitted[::-1, 0]] = fitted[::-1, 1]
    columns[Column.FITTED_END, fitted[:, 0]] = fitted[:, 2]
    columns = columns[:, texts]
    columns[Column.FLAGS] |= flags
    return Sightings(columns.tobytes(), names, "\n".join([*map(lines.__getitem__, texts.tolist()), ""]))


def _flags_from_training(names: str, model: Model) -> NDArray[np.int64]:
    codes = fold_table()[code_points(names)]
    bounds = field_bounds(codes, len(NameField))
    brands = model.gazetteer.names.get(Batch(codes, np.append(bounds[:, :-1], len(codes))))[:: len(NameField)]
    # The last two characters of each model, and the tab after them.
    ends = codes[bounds[:, NameField.MODEL + 1, None] + np.arange(-3, 0)].ravel()
    heads = model.gazetteer.names.get(Batch(ends, np.arange(0, len(ends) + 1, 3)))
    return _were(brands, "brand", model) * Flag.FAMILIAR | _were(heads, "product", model) * Flag.MODEL_NAMES_GOODS


def _were(values: NDArray[Any], type: str, model: Model) -> NDArray[np.bool_]:
    """Whether names, by their values in the model's gazetteer, were mostly of a type in its training."""
    return np.asarray((values & (1 << BORROWED_SHIFT) - 1) >> _SHARE_BITS == model.types.index(type) + 1)


def entities_of(lines: list[str], model: Model, posts: Sequence[int] = ()) -> NDArray[np.int64]:
    """What the goods are made for has no part in their name. `posts` are the numbers of the lines that are posts."""
    owners, starts, passages = _passages(lines, model, posts)
    # Shops repeat their titles, so each is tagged once.
    numbers = {passage: number for number, passage in enumerate(dict.fromkeys(passages))}
    recognizer, of_passages = Recognizer([model]), np.array(list(map(numbers.__getitem__, passages)), np.int64)
    spans = recognizer.spans(numbers)
    roles = np.array([_ROLES.get(kind, NameRole.NONE) for kind in recognizer.types])[spans[:, 3]]
    spans[:, 3] = np.where(spans[:, 4], np.isin(roles, (NameRole.BRAND, NameRole.MODEL)) * NameRole.FITTED, roles)
    firsts, stops = (np.searchsorted(spans[:, 0], of_passages, side) for side in ("left", "right"))
    of_spans = np.repeat(np.arange(len(passages)), stops - firsts)
    spans = spans[firsts[of_spans] + ranks_within(of_spans), :4]
    spans[:, 0] = owners[of_spans]
    spans[:, 1:3] += starts[of_spans, None]
    return spans


def _passages(lines: list[str], model: Model, posts: Sequence[int]) -> tuple[Places, Places, list[str]]:
    """What is worth tagging, each with its line and its start there. Most of a long post names no goods."""
    long = np.array([post for post in posts if len(lines[post]) > _LONGEST_WHOLE_POST], np.int64)
    batch = Batch.of([lines[post] for post in long.tolist()])
    names = find_all(model.gazetteer.names, batch.codes)
    owners, starts, stops = telling_passages(batch, names[_were(names[:, 2], "brand", model), 0])
    whole = np.delete(np.arange(len(lines)), long)
    owners, starts = np.append(long[owners], whole), np.append(starts, 0 * whole)
    stops, order = np.append(stops, np.full(len(whole), sys.maxsize)), np.argsort(owners, kind="stable")
    places = np.column_stack([owners, starts, stops])[order].T
    return places[0], places[1], [lines[owner][start:stop] for owner, start, stop in zip(*places.tolist(), strict=True)]


def _stated_line(brand: str, category: str) -> str:
    first, second, *_ = *brand_names(brand), "", ""
    return f"{first}\t{second}\t{' '.join(category[:_LONGEST_CATEGORY].split())}\n"


def _columns(rows: Sequence[Row], lines: list[str], zone: tzinfo) -> NDArray[np.int64]:
    def numbers(field: str) -> NDArray[np.int64]:
        return np.fromiter(map(attrgetter(field), rows), np.int64, len(rows))

    def strings(field: str) -> list[str]:
        return list(map(attrgetter(field), rows))

    columns, authors = np.zeros((len(Column), len(rows)), np.int64), strings("author")
    is_undated, is_baseline = np.array([row.ts is None for row in rows]), numbers("is_baseline")
    columns[Column.TIME] = [row.ts or row.time for row in rows]
    is_past = is_baseline | is_undated & numbers("from_file")
    columns[Column.DAY] = np.where(is_past, PAST, days_of(columns[Column.TIME], zone))
    columns[Column.AUTHOR] = list(map({author: author_number(author) for author in set(authors)}.__getitem__, authors))
    columns[Column.LINE] = fingerprints(*joined_code_points(lines)).view(np.int64)
    columns[Column.ITEM] = list(map(item_number, items)) if any(items := strings("item")) else 0
    columns[Column.COUNT], columns[Column.VERSION], columns[Column.TEXTS] = numbers("count"), numbers("version"), 1
    columns[Column.FLAGS] = (
        numbers("is_deleted") * Flag.DELETED | is_baseline * Flag.BASELINE | is_undated * Flag.UNDATED
    )
    return columns
