"""Products as a kind. Only what people have decided is stored here; a merge is the active state, as an alias is."""

from typing import NamedTuple, Self

import msgspec
from msgspec.structs import replace

from shengci.core.errors import ShengciError
from shengci.lexicon.folding import fold
from shengci.lexicon.terms import Entry, State
from shengci.miner.products.rulings import Rulings
from shengci.services.lexicon_store.decisions.kind import Kind
from shengci.services.lexicon_store.stored import Decision
from shengci.services.lexicon_store.writing import Turn

MAX_DECIDED_PRODUCTS = 50_000
"""Each server loads them all again when one changes."""


class NamedProduct(msgspec.Struct, frozen=True, gc=False):
    """A row of a report. Its `key` says which product is meant, and its `name` is what lists and the log show."""

    key: str
    name: str


class Merge(NamedTuple):
    product: NamedProduct
    into: NamedProduct | None = None
    """None in a request to reject the product, or to take a decision back."""


class ProductDecision(Decision, frozen=True):
    into: NamedProduct | None = None


class StoredProduct(msgspec.Struct, frozen=True, array_like=True, gc=False):
    product: NamedProduct
    decisions: tuple[ProductDecision, ...] = ()

    def decided(self, decisions: tuple[ProductDecision, ...]) -> Self | None:
        return replace(self, decisions=decisions) if decisions else None

    @property
    def state(self) -> State:
        return (self.decisions and self.decisions[-1].state) or "candidate"

    @property
    def into(self) -> NamedProduct | None:
        return self.decisions[-1].into if self.state == "active" else None


class ProductDecisions(Kind[Merge, StoredProduct]):
    name, singular = "products", "product"
    item_type, record_type, decision_type = Merge, StoredProduct, ProductDecision
    batch_size = 10_000

    def key(self, item: Merge) -> str:
        return item.product.key

    def labels(self, item: Merge) -> list[str]:
        return [item.product.name, item.product.key]

    def described(self, item: Merge) -> str:
        return item.product.name + (f" → {item.into.name}" if item.into else "")

    def item(self, record: StoredProduct) -> Merge:
        return Merge(record.product, record.into)

    def new_record(self, item: Merge) -> StoredProduct:
        return StoredProduct(item.product)

    def activated(self, record: StoredProduct, item: Merge, draft: ProductDecision) -> ProductDecision:
        return replace(draft, state="active", into=item.into)

    def log_entry(self, record: StoredProduct) -> Entry:
        return Entry(self.described(self.item(record)), record.state)

    def check_room(self, new: int) -> None:
        if new and self.redis.hlen(self.lexicon.key(self.name)) + new > MAX_DECIDED_PRODUCTS:
            raise ShengciError(
                f"A channel keeps decisions on at most {MAX_DECIDED_PRODUCTS:,} products: "
                "`shengci product undo` removes one.",
                code="products_full",
                values=(f"{MAX_DECIDED_PRODUCTS:,}",),
            )

    def put(self, turn: Turn, key: str, old: StoredProduct | None, new: StoredProduct | None) -> None:
        super().put(turn, key, old, new)
        # A rejection changes reports too, though it changes nothing that is active.
        self.revise(turn)

    def standing(self, search: str = "") -> list[StoredProduct]:
        """Those that are rejected or merged, the latest decision first. `search` is any part of either name."""
        found, part = [record for record in self.all().values() if record.state != "candidate"], fold(search)
        if part:
            found = [record for record in found if part in fold(self.log_entry(record).text)]
        return sorted(found, key=lambda record: -record.decisions[-1].at)

    def rulings(self) -> Rulings:
        """For a report. They hold for as long as `revision` stays the same."""
        records = self.standing()[::-1]
        return Rulings(
            [record.product.key for record in records if record.state == "rejected"],
            [(record.product.key, record.into.key) for record in records if record.into],
        )
