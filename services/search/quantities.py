"""The other ways to write a quantity: 500毫升 is 500ml, 5公斤 is 10斤, and 五号 is 5号."""

import re
from collections.abc import Container, Iterator
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

# For each thing that is measured, the names of each unit, by its size in the smallest.
_MEASURES: list[dict[int, str]] = [
    {1: "mg 毫克", 1000: "g 克", 500_000: "斤", 1_000_000: "kg 千克 公斤"},
    {1: "ml 毫升", 1000: "l 升"},
    {1: "mm 毫米", 10: "cm 厘米 公分", 1000: "m 米"},
    {1: "w 瓦", 1000: "kw 千瓦"},
    *({1: names} for names in ("gb g", "tb t", "寸 英寸 吋", "v 伏", "mah 毫安 毫安时", "hz 赫兹", "p 匹")),
]
_COUNTERS = "号个只件套支片包盒瓶罐袋卷张条双对粒枚层格门人座口孔位头轮档段代年月岁天码度核芯线针联开折级"
_UNITS = {name for measure in _MEASURES for names in measure.values() for name in names.split()} | set(_COUNTERS)
_DIGITS, _POWERS = "零一二三四五六七八九", {"十": 10, "百": 100, "千": 1000, "万": 10_000}
_NUMERAL = "[一二两三四五六七八九十][零一二两三四五六七八九十百千万]{0,7}?"
_QUANTITY = re.compile(
    rf"(?:(?<![0-9.])([0-9]{{1,6}}(?:\.[0-9]{{1,3}})?) ?|({_NUMERAL}|半))"
    f"({'|'.join(name + '(?![a-z])' * name.isascii() for name in sorted(_UNITS, key=lambda name: (-len(name), name)))})"
)
# Nobody lists 0.005kg or 150000mm.
_SMALLEST, _LARGEST = Decimal("0.1"), 10_000
_HALF = Decimal("0.5")


class Quantity(NamedTuple):
    start: int
    end: int
    others: tuple[str, ...]


def quantities_in(folded: str, word_ends: Container[int] = ()) -> Iterator[Quantity]:
    """A 半 after the unit adds a half if it ends a word: in 一匹半空调, but not in 8公斤半自动."""
    for found in _QUANTITY.finditer(folded):
        (start, end), number = found.span(), found[1] or found[2]
        has_half = folded.startswith("半", end) and end + 1 in word_ends and number != "半" and "." not in number
        yield Quantity(start, end + has_half, _other_forms(number, found[3], "半" * has_half))


@lru_cache(10_000)
def _other_forms(number: str, unit: str, half: str) -> tuple[str, ...]:
    value = (Decimal(number) if number.isascii() else _value_of(number)) + _HALF * len(half)
    amounts = [(value, unit)]
    for measure in _MEASURES:
        if own_size := next((size for size, names in measure.items() if unit in names.split()), 0):
            for size, names in measure.items():
                if _is_usual(converted := value * own_size / size) or size == own_size:
                    amounts += [(converted, name) for name in names.split()]
    forms = [f"{amount.normalize():f}{name}" for amount, name in amounts]
    if not unit.isascii():
        forms += [numeral + unit for numeral in _numerals(value)]
        forms += [f"{numeral}{unit}半" for numeral in _numerals(value - _HALF)]
    return tuple(form for form in dict.fromkeys(forms) if form != number + unit + half)


def _is_usual(amount: Decimal) -> bool:
    return _SMALLEST <= amount <= _LARGEST and amount == round(amount, 2)


def _value_of(numeral: str) -> Decimal:
    if numeral == "半":
        return _HALF
    total = digit = 0
    for character in numeral.replace("两", "二"):
        if character in _POWERS:
            total, digit = total + (digit or 1) * _POWERS[character], 0
        else:
            digit = _DIGITS.index(character)
    # 一百五 is 150, but 一百零五 is 105.
    return Decimal(total + digit * _POWERS.get(numeral[-2:-1], 10) // 10)


def _numerals(value: Decimal) -> list[str]:
    """Titles write larger numbers in digits."""
    if value != int(value) or not 0 < value < 100:
        return []
    tens, ones = divmod(int(value), 10)
    numeral = _DIGITS[tens] * (tens > 1) + "十" * (tens > 0) + _DIGITS[ones] * (ones > 0)
    return [numeral, "两"] if value == 2 else [numeral]
