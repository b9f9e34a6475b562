"""Which of a channel's products a person means by a name."""

from datetime import tzinfo

from shengci.core.errors import ShengciError
from shengci.miner.products.rows import ProductQuestion
from shengci.services.lexicon_store.decisions.products import NamedProduct, ProductDecisions
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.register.reporting import channel_products
from shengci.services.trends.new_products import plain_name

_SUGGESTED = 5


def product_named(lexicon: Lexicon, name: str, zone: tzinfo) -> NamedProduct:
    """By its whole name, a spelling or its key. Decided ones go first, since no report holds them."""

    def is_meant(key: str, *names: str) -> bool:
        return key == name or plain_name(name) in map(plain_name, names)

    decided = (record.product for record in ProductDecisions(lexicon).standing())
    rows = channel_products(lexicon, ProductQuestion(search=name), zone).products if name.strip() else []
    found = [product for product in decided if is_meant(product.key, product.name)] or [
        NamedProduct(row.key, row.name) for row in rows if is_meant(row.key, row.name, *row.spellings)
    ]
    if len(found) == 1:
        return found[0]
    if found:
        keys = ", ".join(repr(product.key) for product in found[:_SUGGESTED])
        raise ShengciError(f"{len(found)} products are named {name[:80]!r}: give the key of one, as in {keys}.")
    similar = ", ".join(repr(row.name) for row in rows[:_SUGGESTED])
    remedy = f"give a whole name, as in {similar}" if rows else "`shengci products --search PART` finds names"
    raise ShengciError(f"No product of {lexicon.name} is named {name[:80]!r}: {remedy}.")
