"""Labelled text, to train on and to score against."""

import msgspec

from shengci.core.corpora import Label


class Labelled(msgspec.Struct, frozen=True, gc=False):
    text: str
    entities: list[Label] = []


class Example(msgspec.Struct, frozen=True):
    """A text for the teacher, with its labels for one or more tasks."""

    text: str
    labels: dict[str, list[Label]]
    unlabelled: tuple[str, ...] = ()
    """Types that its corpus does not label, and so may be in it unmarked."""
