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
    """A span of a text. Offsets are code points in the text as given."""

    start: int
    end: int
    type: str
    text: str
    fits: bool = False
    """It names what the goods are made for, as 华为 does in the title of a case for a 华为 phone."""
