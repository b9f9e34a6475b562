"""The fields that a query searches, with their boosts."""

import re
from collections.abc import Sequence

from shengci.core.errors import ShengciError
from shengci.services.search.mapping import check_field

MAX_FIELDS = 8

Boosts = dict[str, float]
"""By field. The greatest is 1, so that boosts do not outweigh the bonuses, which are fixed."""

_BOOST = re.compile(r"[0-9]{1,4}(\.[0-9]{1,3})?")


def boosts_of(field: str | None, fields: Sequence[str] | None) -> Boosts:
    """Each of `fields` is a name, or a name and a boost as the engine writes them: `title^3`."""
    if fields is None:
        return {"title" if field is None else check_field(field): 1.0}
    if field is not None:
        raise ShengciError("Both field and fields are given: put every field in fields.", code="request")
    if isinstance(fields, str):
        raise ShengciError('fields is a single str; pass a list, as in ["title^3", "brand"].', code="request")
    if not 0 < len(fields) <= MAX_FIELDS:
        raise ShengciError(f"There are {len(fields)} fields: give 1 to {MAX_FIELDS}.", code="request")
    boosts = {}
    for each in fields:
        name, has_boost, boost = each.partition("^")
        if has_boost and not (_BOOST.fullmatch(boost) and float(boost)):
            raise ShengciError(
                f"{each[:80]!r} has no boost after ^: give a number from 0.001 to 9999, as in title^3.", code="request"
            )
        boosts[check_field(name)] = float(boost or 1)
    return {name: round(boost / max(boosts.values()), 7) for name, boost in boosts.items()}
