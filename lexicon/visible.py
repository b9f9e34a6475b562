"""Text as it looks: without invisible characters, and with accents composed. Unlike folding, this moves offsets."""

import re
import unicodedata

INVISIBLE = "\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2064\ufe00-\ufe0f\ufeff"
_ACCENTS = "\u0300-\u036f\u3099\u309a"
_VISIBLE = re.compile(f"[^{INVISIBLE}][{_ACCENTS}]*")
# Normalizing sorts a run of accents in quadratic time, and no character is composed of more than four.
_MOST_COMPOSED = 8

IRREGULAR = re.compile(f"[{INVISIBLE}{_ACCENTS}]")
"""A text without any of these is its own visible form."""


def visible_form(text: str) -> tuple[str, list[tuple[int, int]]]:
    """With the span of `text` that each character stands for. An accent that has no composed form is dropped."""
    visible = list(_VISIBLE.finditer(text))
    composed = (unicodedata.normalize("NFC", each[0][:_MOST_COMPOSED])[0] for each in visible)
    return "".join(composed), [each.span() for each in visible]


def composed_accents() -> dict[str, str]:
    """Each letter and accent that `visible_form` makes one character of, with that character."""
    forms = {unicodedata.normalize("NFD", chr(code)): chr(code) for code in range(0xC0, 0x3100)}
    return {old: new for old, new in forms.items() if len(old) > 1 and visible_form(old)[0] == new}
