"""A report on products straight from the rows of files, with no channel."""

import dataclasses
from collections.abc import Iterable, Sequence
from datetime import datetime, tzinfo
from pathlib import Path

from msgspec.structs import replace

from shengci.lexicon.folding import fold
from shengci.miner.products.knowledge import Knowledge
from shengci.miner.products.register import Register
from shengci.miner.products.report import product_report
from shengci.miner.products.rows import ProductQuestion, ProductReport
from shengci.miner.products.sightings import AT_ONCE
from shengci.miner.rows import Row
from shengci.miner.settings import Counting
from shengci.product_reading import read_products


def rows_products(
    rows: Sequence[Row],
    question: ProductQuestion,
    models: Sequence[str | Path],
    zone: tzinfo,
    *,
    counting: Counting = "texts",
    known: Iterable[str] = (),
    as_one_period: bool = False,
) -> ProductReport:
    """The `known` names are never news. With `as_one_period`, the period is as long as it must be to hold every row."""
    if as_one_period:
        rows, question = _in_one_period(rows, question, zone)
    register = Register(counting)
    for start in range(0, len(rows), AT_ONCE):
        register.add(read_products(rows[start : start + AT_ONCE], models, zone))
    return product_report(register, question, Knowledge(known=set(map(fold, known)).intersection), zone)


def _in_one_period(rows: Sequence[Row], question: ProductQuestion, zone: tzinfo) -> tuple[list[Row], ProductQuestion]:
    """The baseline is then the only past, so an undated row is of the day when it was read, as a live message is."""
    rows = [row if row.is_baseline or row.ts else replace(row, from_file=False) for row in rows]
    if times := [row.time for row in rows if not row.is_baseline]:
        first, last = (datetime.fromtimestamp(time, zone).date() for time in (min(times), max(times)))
        end = question.end or last
        question = dataclasses.replace(question, end=end, days=max((end - first).days + 1, 1))
    return rows, question
