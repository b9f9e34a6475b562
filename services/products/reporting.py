"""A report on products straight from the rows of files, with no channel."""

from collections.abc import Iterable, Sequence
from datetime import tzinfo
from pathlib import Path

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
) -> ProductReport:
    """The `known` names are never news."""
    register = Register(counting)
    for start in range(0, len(rows), AT_ONCE):
        register.add(read_products(rows[start : start + AT_ONCE], models, zone))
    return product_report(register, question, Knowledge(known=set(map(fold, known)).intersection), zone)
