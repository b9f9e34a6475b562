"""The kinds of thing that people decide on. To add one, subclass `Kind` in a file of this folder, and list it here."""

from typing import Any

from shengci.services.lexicon_store.decisions.aliases import Aliases
from shengci.services.lexicon_store.decisions.corrections import CorrectedTexts
from shengci.services.lexicon_store.decisions.kind import Kind
from shengci.services.lexicon_store.decisions.products import ProductDecisions
from shengci.services.lexicon_store.decisions.terms import Terms

KINDS: list[type[Kind[Any, Any]]] = [Terms, Aliases, ProductDecisions, CorrectedTexts]
