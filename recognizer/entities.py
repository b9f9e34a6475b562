"""What recognition reports. Light to import: no kernels."""

from typing import Literal

import msgspec

Method = Literal["best", "paper"]

SHIPPED_MODELS = ("org", "music", "commerce")
UNTYPED_TERM = "term"


class Entity(msgspec.Struct, frozen=True, gc=False):
    """A span of a text. Offsets are code points in the text as given."""

    start: int
    end: int
    type: str
    text: str
