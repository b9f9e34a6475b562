"""What a window measured of a term, in words. Light to import: no kernels."""

from collections.abc import Mapping
from typing import Literal

_PHRASES = {
    "wordings": ("seen in {:.0f} different wordings", "出现在 {:.0f} 种不同的说法中"),
    "left_entropy": ("left neighbours vary by {:.1f} bits", "左邻字的熵为 {:.1f} 比特"),
    "right_entropy": ("right neighbours vary by {:.1f} bits", "右邻字的熵为 {:.1f} 比特"),
    "cohesion": ("its parts meet {:,.0f} times as often as by chance", "各部分同现的次数是随机情况的 {:,.0f} 倍"),
    "clean_edges": ("{:.0%} of uses cut no known word", "{:.0%} 的用例不切断已知词"),
    "as_unit": ("{:.0%} of uses read best as one word", "{:.0%} 的用例最宜读作一个词"),
    "as_type": ("{:.0%} of uses read as a name of one type", "{:.0%} 的用例可读作同一类名称"),
}


def describe(evidence: Mapping[str, float], language: Literal["en", "zh"] = "en") -> list[str]:
    """One short phrase for each piece of evidence."""
    return [phrases[language == "zh"].format(evidence[name]) for name, phrases in _PHRASES.items() if name in evidence]
