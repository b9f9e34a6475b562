"""What people may give as a term, a type, a correction or their own name."""

import re

from shengci.core.corpora import Label, checked_labels
from shengci.core.errors import ShengciError
from shengci.lexicon.corrections import CorrectedText
from shengci.lexicon.terms import Entry, State

MAX_TERM_CHARACTERS = 64
MAX_PRODUCT_CHARACTERS = 1000
MAX_CORRECTED_CHARACTERS = 5000

_UNPRINTABLE = r"\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff"
_TERM = re.compile(rf"[^{_UNPRINTABLE}]{{1,{MAX_TERM_CHARACTERS}}}")
_PRODUCT = re.compile(rf"[^{_UNPRINTABLE}]{{1,{MAX_PRODUCT_CHARACTERS}}}")
_TYPE = re.compile(r"[\w.-]{1,32}")
# What a paste from a web page or a spreadsheet brings along unseen.
_INVISIBLE = re.compile(r"^[\s\ufeff\u200b-\u200f]+|(?<![\s\ufeff\u200b-\u200f])[\s\ufeff\u200b-\u200f]+$")


def check_entry(text: str, kind: str | None = None, state: State = "active") -> Entry:
    text = _INVISIBLE.sub("", text)
    if not _TERM.fullmatch(text):
        message = f"{text[:80]!r} is no term: use 1 to {MAX_TERM_CHARACTERS} printable characters."
        raise ShengciError(message, code="term", values=(text[:80],))
    return Entry(text, state, None if kind is None else check_type(kind))


def check_type(kind: str) -> str:
    if not _TYPE.fullmatch(kind):
        message = f"{kind[:80]!r} is no type: use up to 32 letters, digits, '.', '-' and '_'."
        raise ShengciError(message, code="type", values=(kind[:80],))
    return kind


def check_product(text: str) -> None:
    """A product's key or its name."""
    if not _PRODUCT.fullmatch(text):
        raise ShengciError(
            f"{text[:80]!r} names no product: give the `key` and the `name` of a report's row.", code="request"
        )


def check_correction(given: CorrectedText, number: int) -> CorrectedText:
    """`number` counts from 1."""
    try:
        if not given.text.strip() or len(given.text) > MAX_CORRECTED_CHARACTERS:
            raise ShengciError(
                f"it is blank, or has over {MAX_CORRECTED_CHARACTERS:,} characters; cut a long one up",
                code="correction",
            )
        labels = checked_labels(given.text, (Label(each.start, each.end, each.type) for each in given.entities))
    except ShengciError as error:
        raise ShengciError(f"Text {number}: {error}. Nothing was stored.", code="correction") from None
    for label in labels:
        check_type(label.type)
    return CorrectedText(given.text, tuple(labels), given.types and tuple(sorted(set(map(check_type, given.types)))))


def check_person(name: str) -> str:
    if not _TERM.fullmatch(name):
        raise ShengciError(
            f"{name[:80]!r} is no name: use 1 to {MAX_TERM_CHARACTERS} printable characters.", code="name"
        )
    return name
