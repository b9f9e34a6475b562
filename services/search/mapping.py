"""An index that needs no plugin and no dictionary, and the tokens that it makes of a text."""

import re
import unicodedata
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shengci.core.errors import ShengciError
from shengci.lexicon.folding import BOUNDARY, DIGIT, HAN, LETTER, class_table, fold
from shengci.lexicon.search_tokens import token_classes, token_form, token_table
from shengci.lexicon.visible import INVISIBLE, composed_accents
from shengci.miner.queries.edges import places_of_tokens

FIELD_PATTERN = r"^[\w@-]{1,64}(\.[\w@-]{1,64}){0,7}$"
GRAMS = "grams"
"""The subfield that holds each run of two to LONGEST_GRAM tokens, joined by spaces."""
LONGEST_GRAM = 3
EXACT = "exact"
"""The subfield that tells 5米 from 1.5米, and C++ from C#. It only ranks, so an index may lack it."""
EXACT_PATTERN = re.compile(r"[0-9]+(?:\.[0-9]+)*|[a-z]+|(?<=[a-z0-9+])[+#]|(?:(?<=[0-9])|(?<=[0-9] ))[\u4e00-\u9fff]")
"""A whole number, a Latin word, a sign after either, or the character after a number. The engine compiles it too."""

Tokens = tuple[str, ...]

_LAST_SIGN = 0x1F2FF
# They say nothing about the goods, and titles leave them out.
_TRADE_MARKS = "™℠🅪🅫🅬"


def check_field(field: str) -> str:
    if not re.fullmatch(FIELD_PATTERN, field):
        raise ShengciError(
            f"{field[:80]!r} is no field name: use letters, digits, '_', '-' and '@', with '.' between.", code="request"
        )
    return field


@cache
def token_pattern() -> re.Pattern[str]:
    """A Han, kana or Hangul character, a run of letters, or a run of digits. The engine compiles the same pattern."""
    return _pattern(token_classes())


def first_mapping_tokens(folded: str) -> Tokens:
    """In an index made by version 0.2, which keeps accents and regional characters, and does not cut kana or Hangul."""
    return tuple(_first_pattern().findall(spelled_out(folded)))


@cache
def sign_table() -> dict[int, str]:
    """The tokens, between spaces, of each sign that folding leaves though it stands for some: Ⅲ, ①, ㎡, ½, ℃."""
    table = {}
    for code in np.flatnonzero(class_table()[: _LAST_SIGN + 1] == BOUNDARY).tolist():
        sign = chr(code)
        if (plain := unicodedata.normalize("NFKC", sign)) == sign and sign.isnumeric():
            plain = f"{unicodedata.numeric(sign):.12g}"
        is_sign = plain != sign == fold(sign) and sign not in _TRADE_MARKS
        if is_sign and (tokens := token_pattern().findall(fold(plain))):
            table[code] = f" {' '.join(tokens)} "
    return table


def spelled_out(folded: str) -> str:
    return folded if folded.isalpha() else _sign_pattern().sub(lambda sign: sign[0].translate(sign_table()), folded)


def tokens_of(folded: str) -> list[str]:
    return token_pattern().findall(spelled_out(token_form(folded)))


def token_places(codes: NDArray[np.uint32]) -> NDArray[np.int64]:
    """Where each of `tokens_of` starts and ends. The tokens of a sign, such as m and 2 of ㎡, all have its place."""
    return places_of_tokens(codes, token_classes(), _token_counts())


def index_body(*fields: str) -> dict[str, Any]:
    """What to PUT to create an index with these text fields."""
    folded = token_table()
    changed = np.flatnonzero(folded != np.arange(len(folded))).tolist()
    replacements = {chr(code): chr(folded[code]) for code in changed}
    rules = [f"{_escaped(old)}=>{_escaped(new)}" for old, new in replacements.items() if new.isalnum()]
    rules += [f"{_escaped(chr(code))}=>{_escaped(tokens)}" for code, tokens in sign_table().items()]
    accents = [f"{_escaped(old)}=>{_escaped(token_form(fold(new)))}" for old, new in composed_accents().items()]
    analyzer = {"char_filter": ["shengci_invisible", "shengci_fold", "shengci_accents"], "tokenizer": "shengci"}
    analysis = {
        "char_filter": {
            "shengci_invisible": {"type": "pattern_replace", "pattern": f"[{INVISIBLE}]", "replacement": ""},
            "shengci_fold": {"type": "mapping", "mappings": rules},
            "shengci_accents": {"type": "mapping", "mappings": accents},
        },
        "tokenizer": {
            "shengci": {"type": "pattern", "pattern": token_pattern().pattern, "group": 0},
            "shengci_exact": {"type": "pattern", "pattern": EXACT_PATTERN.pattern, "group": 0},
        },
        "filter": {
            "shengci_grams": {"type": "shingle", "max_shingle_size": LONGEST_GRAM, "output_unigrams": False},
            # A longer token would make the engine refuse its document.
            "shengci_truncate": {"type": "truncate", "length": 255},
        },
        "analyzer": {
            "shengci": analyzer | {"filter": ["shengci_truncate"]},
            "shengci_grams": analyzer | {"filter": ["shengci_truncate", "shengci_grams"]},
            "shengci_exact": analyzer | {"tokenizer": "shengci_exact", "filter": ["shengci_truncate"]},
        },
    }
    grams = {"type": "text", "analyzer": "shengci_grams", "index_options": "freqs"}
    exact = {"type": "text", "analyzer": "shengci_exact", "norms": False}
    text = {"type": "text", "analyzer": "shengci", "fields": {GRAMS: grams, EXACT: exact}}
    return {
        "settings": {"analysis": analysis},
        "mappings": {"properties": dict.fromkeys(map(check_field, fields), text)},
    }


@cache
def _sign_pattern() -> re.Pattern[str]:
    """Every sign, and some other characters: a set is quick only if it has few items past U+FFFF."""
    signs = "".join(map(chr, sign_table()))
    return re.compile(f"[{''.join(each for each in signs if each <= chr(0xFFFF))}\U00010000-{signs[-1]}]")


@cache
def _token_counts() -> NDArray[np.uint8]:
    counts: NDArray[np.uint8] = (class_table() != BOUNDARY).astype(np.uint8)
    counts[list(sign_table())] = [len(tokens.split()) for tokens in sign_table().values()]
    return counts


@cache
def _first_pattern() -> re.Pattern[str]:
    return _pattern(class_table())


def _pattern(classes: NDArray[np.uint8]) -> re.Pattern[str]:
    han, letters, digits = (_ranges(classes == kind) for kind in (HAN, LETTER, DIGIT))
    return re.compile(f"[{han}]|[{letters}]+|[{digits}]+")


def _ranges(is_wanted: NDArray[np.bool_]) -> str:
    """The largest first, since the engine tries them in order."""
    edges = np.flatnonzero(np.diff(is_wanted, prepend=False, append=False)).tolist()
    spans = sorted(zip(edges[::2], edges[1::2], strict=True), key=lambda span: (span[0] > 127, span[0] - span[1]))
    return "".join(f"{chr(start)}-{chr(stop - 1)}" for start, stop in spans)


def _escaped(text: str) -> str:
    return "".join(each if each.isalnum() or ord(each) > 0xFFFF else f"\\u{ord(each):04x}" for each in text)
