"""Masking personal data in texts. docs/privacy.md lists what is masked and what is not.

Titles are full of model numbers, sizes, prices and barcodes, so a number is masked only if it has the shape of a
personal one, or follows a word that says it is one.
"""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from shengci.core.regex import lazy_pattern
from shengci.lexicon.folding import code_points, fold, fold_table, joined_code_points

MASK = "*"

# The patterns match folded text. Every repeat is bounded, so matching takes linear time.
_SEPARATORS = " \t\n\u00a0.-_·~—–()\u200b\u200c\u200d\u2060\ufeff\ufe0f\u20e3"
_LIST_SEPARATORS = "/,、*"
"""Sizes and prices are listed with these."""
_GAP = f"[{re.escape(_SEPARATORS)}]{{1,3}}"
_ANY_GAP = f"[{re.escape(_SEPARATORS + _LIST_SEPARATORS)}]{{0,3}}"
_NUMERALS = "〇零一幺二两三四五六七八九壹贰叁肆伍陆柒捌玖⓪①②③④⑤⑥⑦⑧⑨"
_NO_UNIT = r"(?!\d|[cm]m)"

_MOBILE_GROUPS = [(3, 4, 4), (4, 4, 3), (4, 3, 4), (3, 3, 5), (3, 5, 3), (3, 2, 2, 2, 2), (1,) * 11]
_MOBILE_GROUPS += [(size, 11 - size) for size in range(3, 9)]
_GROUPED = "|".join(_GAP.join(rf"\d{{{size}}}" for size in sizes) for sizes in _MOBILE_GROUPS)
_LISTED = rf"\d{{3}}[{_LIST_SEPARATORS}](?!\d{{3}}[059].\d{{3}}[059])\d{{4}}[{_LIST_SEPARATORS}]\d{{4}}"
_NOT_ROUND = r"(?!\d{3,4}(?: \d{1,2}(?:00|50|99)){2}(?!\d))"
_CHINA = rf"(?:\(?(?:\+|00)?86(?:{_GAP})?)?"
_MOBILE = rf"{_CHINA}\(?(?=1(?:{_GAP})?[3-9])(?:\d{{11}}(?!\d)|{_NOT_ROUND}(?:{_GROUPED}|{_LISTED}){_NO_UNIT})"
_LANDLINE = rf"(?:\(?0|\+86{_ANY_GAP})(?:10|2\d|[3-9]\d\d)(?:{_GAP})?[2-9]\d{{2,3}}(?:{_GAP})?\d{{4}}(?!\d)"
_FOREIGN = rf"(?<![a-z])\+[1-9](?:[ ()-]{{0,2}}\d){{8,14}}{_NO_UNIT}"
_BIRTH = r"(?:0[1-9]|1[0-2])[ -]?[0-3]\d"
_ID_CARD = rf"[1-9]\d{{5}}[ -]?(?:(?:19|20)\d\d[ -]?{_BIRTH}[ -]?\d{{3}}[\dx]|[3-9]\d{_BIRTH}\d{{3}})(?!\d)"
# Four sizes or models in a row have this shape too, so `_is_card` has the last word.
_BANK_CARD = r"(?P<card>6\d{3}(?:[ -]?\d{4}){3}(?:[ -]?\d{1,3})?|[3-59]\d{3}(?:[ -]?\d{4}){3})(?!\d)"
_NUMBER = rf"(?<!\d)(?:{_ID_CARD}|{_MOBILE}|{_LANDLINE}|{_BANK_CARD}|{_FOREIGN})"
_SPELLED_MOBILE = (
    rf"(?<!\d)(?=(?:\d ?){{0,9}}[{_NUMERALS}])[1一幺壹①] ?[3-9三四五六七八九叁肆伍陆柒捌玖③-⑨]"
    rf"(?:(?:{_GAP})?[\d{_NUMERALS}]){{9}}"
)

_LINK = r"(?:号码?|id)?[ :是为]{0,3}"
_SAYS_NUMBER = (
    "电话|手机(?=号|:)|座机|致电|联系(?:方式|我)?|微信|扣扣|群(?=号)|卡(?=号)|[账帐]户?(?=号)|单(?=号)|身份证"
    "|(?<![a-z])(?:qq群?|tel|phone(?=:)|vx|wx)"
)
_NAMED_NUMBER = (
    rf"(?:{_SAYS_NUMBER}){_LINK}(?P<number>\d(?:{_ANY_GAP}\d){{6,23}}+x?)"
    rf"|(?:护照|单(?=号)){_LINK}(?P<lettered>[a-z]{{1,3}}\d{{7,20}})"
)
_SAYS_ACCOUNT = "[微薇威v]信|(?<![a-z])(?:wechat|weixin|vx|wx)"
_ANNOUNCES_ACCOUNT = "|".join(
    [
        rf"加我?(?:{_SAYS_ACCOUNT})|(?:加|(?<![a-z0-9])\+)[v微薇](?![a-z]{{1,3}}\d{{0,2}}(?![a-z0-9_]))",
        rf"(?:{_SAYS_ACCOUNT}|旺旺|(?<![a-z0-9])v)(?=号|:|是|id)",
        # With no such word, what follows may be a product, as in 支持微信iphone15.
        r"(?:(?<!支持)(?<!企业)[微薇威v]信|(?<![a-z])[vw]x(?= ))(?= ?[a-z]{1,18}(?:_|\d\d))",
    ]
)
_NAMED_ACCOUNT = rf"(?:{_ANNOUNCES_ACCOUNT}){_LINK}(?P<account>[a-z][a-z0-9_-]{{5,19}})"
_WECHAT_ID = r"wxid_[a-z0-9_-]{4,40}"
_EMAIL = r"(?<![a-z0-9._%+-])[a-z0-9._%+-]{1,64}@[a-z0-9-]{1,63}(?:\.[a-z0-9-]{1,63}){0,5}\.[a-z]{2,24}"
# Not the rate, price or model in 4k@60hz, @39.9元 and @i7-8565u.
_HANDLE = r"@(?=\d{1,9}[\u4e00-\u9fff]{2}|(?![a-z]{0,2}\d))[\w·-]{1,30}"

_COUNT = rf"(?:[a-z]?\d{{1,5}}(?:-\d{{1,4}})?|[{_NUMERALS}十]{{1,4}})"
_BUILDING = rf"(?<![第\d])(?:{_COUNT}|(?<![a-z])[a-z]) ?(?:号楼|号院|栋|幢|座|单元|弄|[期区组门]|楼(?=\d门))"
_FLOOR = rf"{_COUNT} ?[楼层]"
_DOOR_NUMBER = r"\d{3,4}(?![\d.a-z元块岁年平米多版码款])"
_DOOR = rf"{_COUNT} ?[室号房户]|(?:\d{{1,2}}-){{0,2}}{_DOOR_NUMBER}|[{_NUMERALS}]{{3,4}}"
_NAME = "(?:(?![省市区县镇])[\u4e00-\u9fff]){0,6}"
_STREET = f"{_NAME}(?:路|街|道|巷|胡同|村)(?:[东南西北中一二三四五]段)?"
_ESTATE = f"[a-z]{{0,8}}{_NAME}(?:小区|园|大厦|公寓|广场|中心|苑|村|城)"
_STREET_NUMBER = rf"{_STREET} ?{_COUNT} ?[号弄](?![线楼院])"
_DETAIL = rf"(?:[ ,-]?(?:{_ESTATE})?(?:{_BUILDING}|{_FLOOR}|{_DOOR}))"
_FLAT = rf"(?:{_BUILDING}[ -]?){{1,4}}(?:{_FLOOR})?(?:{_DOOR})"
_ADDRESS = "|".join(
    [
        r"(?:地址|住址) ?[:是] ?(?P<address>[\u4e00-\u9fff][^\n,;。!?]{4,60}(?:\d[室号楼层]?|[室楼层]))",
        rf"(?<=[市区县镇乡]){_STREET_NUMBER}{_DETAIL}{{0,6}}",
        rf"{_STREET_NUMBER}{_DETAIL}{{1,6}}",
        rf"{_ESTATE}(?:{_FLAT}|{_COUNT}室|(?:\d{{1,2}}-){{1,2}}{_DOOR_NUMBER})",
        rf"(?=.{{0,24}}?(?:号楼|栋|幢|单元))(?:{_STREET})?{_FLAT}",
    ]
)

# A sign is a short string that a text must hold to match a pattern. It is written in these letters, each of which
# stands for some characters, and leaves out separators.
_SIGN_LETTERS = {
    "0": "0123456789十" + _NUMERALS,
    " ": _SEPARATORS + _LIST_SEPARATORS,
    "v": "vw微薇威",
    "x": "x信",
    "r": "路街道巷同村段",
    "h": "号弄室单期组门",
    "l": "楼院元",
    "p": "区园厦寓场心苑城",
    "b": "栋幢",
    "z": "座",
    "a": "址",
    "+": "加+",
    "w": "旺",
    ":": ":是",
    **{letter: letter for letter in "@ceid"},
}
_SIGNS = {
    "|".join([_NAMED_NUMBER, _NUMBER, _SPELLED_MOBILE]): rb"0000000",
    "|".join([_EMAIL, _HANDLE]): rb"@",
    "|".join([_WECHAT_ID, _NAMED_ACCOUNT]): rb"v(?:x|ec|eix|:|h|id|(?<=\+v))|ww",
    _ADDRESS: rb"r(?:.?0++h|0000|.?0*+[zp]0)|hl|b|a|p(?:0000|.?0*+[zph]0|.?0++[hl])",
}
_COMPILED = [(lazy_pattern(pattern), lazy_pattern(sign)) for pattern, sign in _SIGNS.items()]


def masked(texts: Sequence[str]) -> list[str]:
    """Each text with a star for every character of personal data, so that offsets hold.

    Every message passes through here, so the patterns are tried only on the few texts that have one of their signs.
    """
    result = list(texts)
    codes, starts = joined_code_points(texts)
    letters = _sign_table().take(codes, mode="clip")
    letters[starts[1:] - 1] = ord("\n")
    signs = letters.tobytes().translate(None, b" ")
    ends = np.flatnonzero(np.frombuffer(signs, np.uint8) == ord("\n"))
    for pattern, sign in _COMPILED:
        for number in set(np.searchsorted(ends, [found.start() for found in sign.finditer(signs)]).tolist()):
            result[number] = _starred(result[number], pattern)
    return result


def _starred(text: str, pattern: re.Pattern[str]) -> str:
    pieces, end = list[str](), 0
    for match in pattern.finditer(fold(text)):
        if match.lastgroup != "card" or _is_card(match[0]):
            # A word that announces a number, an account or an address stays.
            start, stop = match.span(match.lastgroup or 0)
            pieces += text[end:start], MASK * (stop - start)
            end = stop
    return "".join([*pieces, text[end:]])


def _is_card(number: str) -> bool:
    """UnionPay's, or with a right check digit by Luhn's formula. Round or close numbers in a row are models."""
    groups = re.split("[ -]", number)
    if len(groups) > 3 and (sum(group[-1] == "0" for group in groups) > 2 or len({group[:2] for group in groups}) == 1):
        return False
    digits = [int(character) for character in reversed(number) if character.isdecimal()]
    total = sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    return number.startswith("62") or total % 10 == 0


@cache
def _sign_table() -> NDArray[np.uint8]:
    """For each code point of the basic plane, its letter in a sign. The last entry stands for all higher ones."""
    letters = np.full(1 << 16, ord("?"), np.uint8)
    for letter, characters in _SIGN_LETTERS.items():
        letters[code_points(characters)] = ord(letter)
    return letters.take(fold_table()[: 1 << 16], mode="clip")
