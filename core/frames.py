"""Texts and terms that come as a pandas Series or DataFrame. pandas itself is never imported."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from shengci.core.columns import TERM_NAMES, TYPE_NAMES, judged, named, text_columns
from shengci.core.errors import ShengciError

_ROWS_SAMPLED = 1000
_NAMES_SHOWN = 12

Other = TypeVar("Other")


def texts_of(texts: Iterable[str]) -> Iterable[str]:
    """A Series, or the text column of a DataFrame, with a missing value as an empty text. Anything else as it is."""
    if _is_pandas(texts, "DataFrame"):
        return _strings(_text_column(texts))
    return _strings(texts) if _is_pandas(texts, "Series", "Index") else texts


def terms_of(terms: Iterable[Other]) -> Iterable[Other | str]:
    """A Series, or the term column of a DataFrame, without missing values. Anything else as it is."""
    return terms if (typed := typed_terms_of(terms)) is None else [term for term, *_ in typed]


def typed_terms_of(terms: Any) -> list[tuple[str, str, str]] | None:
    """Each term of a Series or a DataFrame, with its type and its state, or else blanks. None for anything else."""
    if _is_pandas(terms, "Series", "Index"):
        return [(term, "", "") for term in map(str.strip, _strings(terms)) if term]
    if not _is_pandas(terms, "DataFrame"):
        return None
    names = list(map(str, terms.columns))
    if not (found := named(names, TERM_NAMES.split()) or names * (len(names) == 1)):
        raise ShengciError(f"The DataFrame has no term column among {_listed(names)}; pass frame[NAME].")
    columns = [
        map(str.strip, _strings(terms.iloc[:, names.index(each[0])])) if each else [""] * len(terms)
        for each in (found, named(names, TYPE_NAMES.split()), named(names, ["state"]))
    ]
    return [(term, kind, state) for term, kind, state in zip(*columns, strict=True) if term]


def _is_pandas(value: object, *classes: str) -> bool:
    pandas = sys.modules.get("pandas")
    return bool(pandas) and isinstance(value, tuple(getattr(pandas, name) for name in classes))


def _strings(column: Any) -> list[str]:
    """Among texts, a number is one that a spreadsheet took for a number."""
    cells = column.astype(object).where(column.notna(), "").tolist()
    if all(isinstance(cell, str) for cell in cells):
        return list(cells)
    if column.dtype.kind != "O" or not all(isinstance(cell, str | int | float) for cell in cells):
        raise ShengciError(f"The column {column.name!r} holds values that are not text; pass a column of strings.")
    return list(map(str, cells))


def _text_column(frame: Any) -> Any:
    names = list(map(str, frame.columns))
    sample = frame.iloc[:: len(frame) // _ROWS_SAMPLED + 1]
    columns = [[str(each) if isinstance(each, str | int) else "" for each in cells] for _, cells in sample.items()]
    found = [column.name for column in text_columns(list(map(judged, names, columns)))[0]]
    if len(found) != 1:
        problem = (
            f"several that could be the text, {_listed(found)}" if found else f"none with text among {_listed(names)}"
        )
        raise ShengciError(f"Of its columns, the DataFrame has {problem}; pass frame[NAME].")
    return frame.iloc[:, names.index(found[0])]


def _listed(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:40]) for name in names[:_NAMES_SHOWN])
    return shown + ", ..." * (len(names) > _NAMES_SHOWN) or "no columns"
