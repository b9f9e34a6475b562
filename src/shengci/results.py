"""Results as a pandas DataFrame."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import astuple

from shengci.core.errors import ShengciError
from shengci.lexicon.terms import Term
from shengci.recognizer.entities import Entity

if TYPE_CHECKING:
    from pandas import DataFrame

_ENTITY_COLUMNS = ["start", "end", "type", "entity", "fits"]


def to_frame(results: Sequence[Any], rows: Any = None) -> "DataFrame":
    """Turn the results of another call into a pandas DataFrame.

    Args:
        results: What `mine`, `products`, `trends`, `segment`, `Recognizer.tag` or `Recognizer.tag_many` gave.
        rows: For `tag_many` and `segment`, the Series or DataFrame that held the texts. Its columns then come first
            in the result. If it has a column of the same name as a new one, the new one ends in `_found`.

    Returns:
        A row for each term, product, trend, entity or word. The index of an entity or a word is the number of its
        text, or that text's index in `rows`.
    """
    try:
        import pandas
    except ImportError:
        raise ShengciError("A DataFrame needs pandas: pip install pandas.") from None
    first = results[0] if results else Term(text="")
    if rows is None and isinstance(first, Struct) and not isinstance(first, Entity):
        frame = pandas.DataFrame(map(astuple, results), columns=first.__struct_fields__)
        if isinstance(first, Term):
            for name in ("first_seen", "last_seen"):
                frame[name] = pandas.to_datetime(frame[name].astype(float), unit="s", utc=True)
        return frame.rename(columns={"text": "term"})
    by_text = [results] if isinstance(first, Entity) else results
    if not all(isinstance(each, list) for each in by_text):
        raise ShengciError("Pass what mine, tag, tag_many or segment gave; only the last two go with rows.")
    numbers = [number for number, found in enumerate(by_text) for _ in found]
    items = [item for found in by_text for item in found]
    if items and isinstance(items[0], str):
        frame = pandas.DataFrame({"word": items}, index=numbers)
    else:
        frame = pandas.DataFrame(map(astuple, items), index=numbers, columns=_ENTITY_COLUMNS)
    if rows is None:
        return frame
    if len(rows) != len(by_text):
        raise ShengciError(f"There are {len(rows)} rows but results for {len(by_text)}; pass the rows that were read.")
    kept = pandas.DataFrame(rows).iloc[numbers]
    # By position, since an index may repeat.
    return kept.assign(**{name + "_found" * (name in kept): frame[name].array for name in frame})
