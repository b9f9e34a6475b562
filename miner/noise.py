"""What is never a term: markup, addresses, handles, personal numbers, prices and quantities."""

import re
from collections.abc import Sequence

import numpy as np

from shengci.lexicon.folding import Batch, fold, string_of
from shengci.lexicon.markup import ADDRESS, BRACKETED, LAUGHS, MARKUP

# All patterns match folded text, and every repeat is bounded or anchored, so that matching takes linear time.
_EMAIL = r"(?<![a-z0-9._%+-])[a-z0-9._%+-]{1,64}@[a-z0-9-]{1,63}(?:\.[a-z0-9-]{1,63})+"
_NUMBER = r"(?<!\d)(?:\d{3,6}(?:[ -]\d{3,8}){2,4}(?:[ -]\d{1,3})?x?|\d{3,4}[ -]\d{7,8}|\d{7,}x?)"
_HANDLE = r"@[\w·-]{1,30}"

NOISE = re.compile("|".join([MARKUP, _EMAIL, ADDRESS, _HANDLE, BRACKETED, _NUMBER]))
_MARKUP_OR_LINK = re.compile("|".join([MARKUP, ADDRESS, BRACKETED]))
# A pattern that starts with one set of characters is searched for faster than a choice of three.
_SIGN_OF_MARKUP_OR_LINK = re.compile(r"[\[<&.:](?:(?<![.:])|(?<=\.)[a-z]|(?<=:)/)")

_UNITS = "ml|mg|kg|mm|cm|km|oz|lb|kb|mb|gb|tb|kw|mah|hz|ghz|mhz|pcs"
_LETTER_UNITS = "[lgmtwvpx]"
_MONEY = "元|块|毛钱|美元|美金|日元|欧元|港币|折|rmb"
_MEASURES = (
    "[万亿千百多余]|毫|英寸|公[斤里分]|厘米|千克|平方|分钟|小时|周年|"
    "[升克斤吨米寸度匹瓦点分秒天日号周月年岁个件只支瓶盒包袋箱罐片条张双枚粒卷抽本套名位人例次台根页色层款杯桶颗块]"
)
_AMOUNT = r"(?<![a-z\d.])[\d.]+ ?"
_NEVER = re.compile(
    rf"^[\d .+&-]*$|{_AMOUNT}(?:(?:{_UNITS})(?![a-z])|[万亿千百多余]*(?:{_MONEY}))"
    r"|(?:价|满|减|省|券后|到手|售|付|仅|需|低至|rmb)\d"
)
# 3G to 6G are networks.
_COUNT = re.compile(rf"(?![3-6]g(?![a-z])){_AMOUNT}(?:{_MEASURES}|{_LETTER_UNITS}(?![a-z])|比\d)|第\d")
_LAUGHTER = re.compile(rf"([{LAUGHS}])\1\1")


def is_never_a_candidate(key: str) -> bool:
    """Whether a folded string is only a number, or holds a price or a quantity like 500ml."""
    return bool(_NEVER.search(key))


def looks_like_count(key: str) -> bool:
    """Whether it may hold an amount, a score or a rank, as 12支装 and 2比1 do. So do the brands 361度 and 3M."""
    return bool(_COUNT.search(key))


def holds_laughter(key: str) -> bool:
    return bool(_LAUGHTER.search(key))


def without_markup_and_links(texts: Sequence[str]) -> list[str]:
    """Each text with a tab for every character of markup, emote codes and web addresses."""
    result, (codes, starts) = list(texts), Batch.of(texts)
    signs = [sign.start() for sign in _SIGN_OF_MARKUP_OR_LINK.finditer(string_of(codes))]
    for number in set((np.searchsorted(starts, signs, "right") - 1).tolist()):
        characters = list(texts[number])
        for match in _MARKUP_OR_LINK.finditer(fold(texts[number])):
            characters[match.start() : match.end()] = "\t" * len(match[0])
        result[number] = "".join(characters)
    return result
