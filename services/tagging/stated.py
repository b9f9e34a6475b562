"""Tagging the brand that a record states in its own text, where no model could know better."""

import re

from shengci.lexicon.folding import fold
from shengci.lexicon.stated_brands import brand_names
from shengci.recognizer.entities import Entity

_LETTERS = re.compile("[a-z]{2}")


def with_stated_brand(entities: list[Entity], text: str, stated: str) -> list[Entity]:
    """Only each name's first use, since a later 苹果 may be the fruit."""
    for name in brand_names(stated) if stated else ():
        if len(name) > 1 and (start := _first_use(fold(name), fold(text))) >= 0:
            end = start + len(name)
            if not any((each.start, each.end, each.type) == (start, end, "brand") for each in entities):
                before = [each for each in entities if each.end <= start]
                after = [each for each in entities if each.start >= end]
                entities = [*before, Entity(start, end, "brand", text[start:end]), *after]
    return entities


def _first_use(key: str, text: str) -> int:
    """Not inside a longer Latin word. -1 if there is none."""
    start = text.find(key)
    while start >= 0 and any(_LETTERS.match(text, edge - 1) for edge in (start, start + len(key)) if edge):
        start = text.find(key, start + 1)
    return start
