"""Labelled text, to train on and to score against."""

import msgspec


class Label(msgspec.Struct, frozen=True, order=True, gc=False):
    start: int
    end: int
    type: str


class Labelled(msgspec.Struct, frozen=True, gc=False):
    text: str
    entities: list[Label] = []
