"""What is asked of a report on products, and what it holds. Light to import: no kernels."""

from dataclasses import dataclass
from datetime import date
from typing import Literal, get_args

import msgspec

from shengci.core.errors import ShengciError

News = Literal["brand", "product", "kind"]
RISING_TYPE = "rising"
TYPES = (*get_args(News), RISING_TYPE)
"""What a report can be narrowed to."""
NoticeCode = Literal["undated", "short_past", "no_text", "no_products"]

DEFAULT_LIMIT = 100


class Product(msgspec.Struct, gc=False):
    """`now` and `before` count its listings or posts in the period, and in the one before."""

    name: str
    spellings: list[str]
    brand: str | None
    kind: str | None
    category: str | None
    new: News | None
    """What had never been seen before the period. None if the product only rises."""
    first_seen: str | None
    """None if it was first in a baseline, or in text with no date."""
    now: int
    before: int
    example: str | None
    """None once its texts have left the archive."""
    key: str
    """What a decision names it by. It stays valid when brands are later found to be one."""


class ProductReport(msgspec.Struct, kw_only=True):
    """With a `notice`, there was too little text to tell what is new, and there are no products."""

    days: int
    start: date | None = None
    end: date | None = None
    since: date | None = None
    """The day of the oldest dated text that was ever read."""
    texts: int = 0
    """In the period."""
    known: int = 0
    """All the products that the channel has seen. It is filled in whatever the notice."""
    total: int = 0
    """The rows that match, whatever the limit and the offset."""
    counts: dict[str, int] = {}
    """The rows of each of TYPES that match the other filters."""
    products: list[Product] = []
    notice: str | None = None
    code: NoticeCode | None = None


@dataclass(frozen=True, kw_only=True)
class ProductQuestion:
    days: int = 7
    end: date | None = None
    types: tuple[str, ...] = ()
    """Some of TYPES; all, if empty."""
    containing: str = ""
    """Only products with this word in their name or in a text of the period."""
    brand: str = ""
    kind: str = ""
    category: str = ""
    search: str = ""
    """Any known product, new or not, with this key or with this in its name. The shortest names come first."""
    limit: int | None = DEFAULT_LIMIT
    offset: int = 0

    def __post_init__(self) -> None:
        if unknown := [kind for kind in self.types if kind not in TYPES]:
            raise ShengciError(
                f"The type is {unknown[0][:40]!r}; those of products are {', '.join(TYPES)}.", code="address"
            )
        if self.limit is not None and self.limit < 1:
            raise ShengciError(f"The limit is {self.limit}; it must be 1 or more.", code="request")
        if self.offset < 0:
            raise ShengciError(f"The offset is {self.offset}; it cannot be negative.", code="request")
