"""Labelled text that a language model wrote for this project. No line is a text that is scored.

A line is a text, cut into words by spaces. A name is followed by /type, and _ stands for a space in the text.
"""

import re
from pathlib import Path

from shengci.core.corpora import Label, Labelled

WORD = "word"
SHORT_TEXTS = ("headlines", "video_titles", "posts")
SHOP_TEXTS = ("shop_titles", "shop_reviews")
WRITTEN_PROSE = (*SHORT_TEXTS, "technical", "music", "shop_reviews")

_TOKEN = re.compile(r"(\S+?)(?:/(person|place|org|work|singer|band|song|album|brand|product|series|model))?(?!\S)")


def written_words(name: str) -> list[Labelled]:
    """With a label for every word: its type, or WORD."""
    # In a title, as in the labelled ones, whatever is no name is a modifier.
    untyped = "other" if name == "shop_titles" else WORD
    return [_parsed(line, untyped) for line in _read(name).splitlines()]


def known_works() -> list[str]:
    return [title.replace("_", " ") for title in _read("known_works").split()]


def _read(name: str) -> str:
    return Path(__file__).with_name(f"{name}.txt").read_text("utf-8")


def _parsed(line: str, untyped: str) -> Labelled:
    text, labels = "", []
    for word, kind in _TOKEN.findall(line):
        if word != "_":
            labels.append(Label(len(text), len(text) + len(word), kind or (untyped if word[0].isalnum() else WORD)))
        text += word.replace("_", " ")
    return Labelled(text, labels)
