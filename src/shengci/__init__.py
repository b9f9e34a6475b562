"""Finds unknown Chinese entity words and puts them to work. Names load on first use, so importing is quick."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from shengci.core.errors import ShengciError
    from shengci.discovery import mine
    from shengci.lexicon.segmentation import segment
    from shengci.lexicon.snapshot import Snapshot
    from shengci.lexicon.terms import Entry, Term
    from shengci.miner.products.rows import Product
    from shengci.recognizer.api import Recognizer
    from shengci.recognizer.entities import Entity
    from shengci.results import to_frame
    from shengci.services.client.live_lexicon import LiveLexicon
    from shengci.services.client.live_tokenizer import LiveTokenizer
    from shengci.services.products.api import products
    from shengci.services.search.rewriter import QueryRewriter
    from shengci.services.trends.api import trends
    from shengci.services.trends.rows import Trend

__all__ = [
    "Entity",
    "Entry",
    "LiveLexicon",
    "LiveTokenizer",
    "Product",
    "QueryRewriter",
    "Recognizer",
    "ShengciError",
    "Snapshot",
    "Term",
    "Trend",
    "mine",
    "products",
    "segment",
    "to_frame",
    "trends",
]

_MODULES = {
    "Entity": "recognizer.entities",
    "Entry": "lexicon.terms",
    "LiveLexicon": "services.client.live_lexicon",
    "LiveTokenizer": "services.client.live_tokenizer",
    "Product": "miner.products.rows",
    "QueryRewriter": "services.search.rewriter",
    "Recognizer": "recognizer.api",
    "ShengciError": "core.errors",
    "Snapshot": "lexicon.snapshot",
    "Term": "lexicon.terms",
    "Trend": "services.trends.rows",
    "mine": "discovery",
    "products": "services.products.api",
    "segment": "lexicon.segmentation",
    "to_frame": "results",
    "trends": "services.trends.api",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'shengci' has no attribute {name!r}")
    return getattr(import_module(f"shengci.{_MODULES[name]}"), name)
