"""Labelled sentences that are filled in from templates, or made by changing other labelled sentences."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from random import Random

from msgspec.structs import replace

from shengci.core.corpora import Corpora, Label, Labelled

_HERE = Path(__file__).parent

Fills = Mapping[str, Sequence[tuple[str, Sequence[str]]]]


@cache
def listed_brands(corpora: Corpora) -> list[str]:
    """An entry such as 华为（HUAWEI） gives two."""
    names = (name for entry in corpora.names("names_shop", "brand") for name in re.split("[（）]", entry))
    return [name for name in names if 1 < len(name) < 12]


def strings_of(texts: Sequence[Labelled], kind: str) -> list[str]:
    return sorted({each.of(text.text) for text in texts for each in text.entities if each.type == kind})


def written_lines(name: str) -> list[list[str]]:
    """One of the files beside this one, as the words of each line."""
    lines = (_HERE / name).read_text("utf-8").splitlines()
    return [[word.replace("_", " ") for word in line.split()] for line in lines if not line.startswith("#")]


def invented(name: str, fills: Fills, count: int, random: Random, most_clauses: int = 3) -> list[Labelled]:
    """Sentences of clauses from a file beside this one."""
    clauses = [clause for line in written_lines(name) for clause in line]
    sentences = (
        "，".join(random.sample(clauses, random.randint(1, most_clauses)))
        + random.choice(["。"[: most_clauses - 1], ""])
        for _ in range(count)
    )
    return [filled(sentence, fills, random) for sentence in sentences]


def filled(template: str, fills: Fills, random: Random) -> Labelled:
    """Each {X} becomes a string from one of its pools, with that pool's type if it has one."""
    text, labels = "", []
    for index, piece in enumerate(re.split("[{}]", template)):
        if index % 2:
            kind, pool = random.choice(fills[piece])
            piece = random.choice(pool)
            if kind:
                labels.append(Label(len(text), len(text) + len(piece), kind))
        text += piece
    return Labelled(text, labels)


def with_names_swapped(text: Labelled, pools: Mapping[str, Sequence[str]], random: Random) -> Labelled:
    """The same sentence about other entities of the same types."""
    swapped, labels, end = "", [], 0
    for label in text.entities:
        swapped += text.text[end : label.start]
        name = random.choice(pools[label.type]) if label.type in pools else label.of(text.text)
        labels.append(Label(len(swapped), len(swapped) + len(name), label.type, label.role))
        swapped, end = swapped + name, label.end
    return Labelled(swapped + text.text[end:], labels)


def led_by(name: str, kind: str, text: Labelled) -> Labelled:
    moved = [replace(each, start=each.start + len(name), end=each.end + len(name)) for each in text.entities]
    return Labelled(name + text.text, [Label(0, len(name), kind), *moved])


def retyped(texts: Iterable[Labelled], names: Mapping[str, str]) -> list[Labelled]:
    """With only the types in `names`, called as it says."""
    return [
        Labelled(
            text.text, [Label(each.start, each.end, names[each.type]) for each in text.entities if each.type in names]
        )
        for text in texts
    ]


def without_marks(text: Labelled, marks: str) -> Labelled:
    """The text without these characters, wherever they are outside its entities."""
    inside = {position for label in text.entities for position in range(label.start, label.end)}
    kept = [position for position, mark in enumerate(text.text) if mark not in marks or position in inside]
    labels = [replace(e, start=bisect_left(kept, e.start), end=bisect_left(kept, e.end)) for e in text.entities]
    return Labelled("".join(text.text[position] for position in kept), labels)
