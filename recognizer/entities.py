"""What recognition reports. Light to import: no kernels."""

from typing import Literal, get_args

import msgspec

Method = Literal["best", "paper"]
Stage = Literal["rules", "correction", "unigram"]
"""The parts of the published methods that can be left out."""

METHODS, STAGES = get_args(Method), get_args(Stage)

SHIPPED_MODELS = ("general", "org", "music", "commerce")
UNTYPED_TERM = "term"
GENERAL_TYPES = ("person", "place", "org", "work")
RANKER_SHOP_TYPES = ("brand", "product", "model")
"""The types of `commerce` that the ranker knows too. `product` is a kind of goods, such as 电饭煲."""
NAMING_TYPES = (*RANKER_SHOP_TYPES, "series")
"""Those that make up the name of a product."""
ATTRIBUTE_TYPES = ("spec", "material", "colour", "audience", "style", "function", "use", "form", "flavour", "origin")
COMMERCE_TYPES = (*NAMING_TYPES, *ATTRIBUTE_TYPES)
BROADER_TYPES = {"singer": "person", "band": "org", "brand": "org", "song": "work", "album": "work"}
"""The type of the general model that each of these refines."""


class Entity(msgspec.Struct, frozen=True, gc=False, omit_defaults=True, repr_omit_defaults=True):
    """A name or an attribute in a text.

    Attributes:
        start: Where it starts, in code points of the text as you gave it.
        end: Where it ends. The character at `end` is not part of it.
        type: Its type, such as "brand" or "person". A term of the lexicon that no model has typed is "term".
        text: The entity as the text spells it.
        fits: Whether it names what the goods are made for, as 华为 does in the title of a case for a 华为 phone.
    """

    start: int
    end: int
    type: str
    text: str
    fits: bool = False
