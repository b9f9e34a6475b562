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
    """One row of a report on products.

    Attributes:
        name: The brand with its series and model, or with its kind if it has neither.
        spellings: Up to eight ways in which the name was written.
        brand: From the record's brand field if it has one, and otherwise from the title.
        kind: The title's word for the goods, such as 电饭煲.
        category: From the record's category field. It is never guessed.
        new: What had never been seen before the period: the "brand", else the "kind", else the "product". None if the
            product is not new.
        first_seen: When it was first seen. None if that was in a baseline, or in text with no date.
        now: The number of its listings or posts in the period.
        before: That number in the period before.
        example: One of its texts. None once all of them have left the archive.
        key: What a decision names it by. It stays valid when two brands are later found to be one.
    """

    name: str
    spellings: list[str]
    brand: str | None
    kind: str | None
    category: str | None
    new: News | None
    first_seen: str | None
    now: int
    before: int
    example: str | None
    key: str


class ProductReport(msgspec.Struct, kw_only=True):
    """With a `notice`, there was too little text to tell what is new, and there are no products."""

    days: int
    start: date | None = None
    end: date | None = None
    since: date | None = None
    """The day of the oldest dated text that was ever read."""
    texts: int = 0
    """In the period. One that comes again on the same day counts once."""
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
