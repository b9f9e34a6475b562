"""What a window measured of a term, in words. Light to import: no kernels."""

from collections.abc import Mapping
from typing import Literal

from shengci.lexicon.terms import JUDGED

_PHRASES = {
    "wordings": ("出现在 {:.0f} 种不同的说法中", "seen in {:.0f} different wordings"),
    "left_entropy": ("左邻字的熵为 {:.1f} 比特", "left neighbours vary by {:.1f} bits"),
    "right_entropy": ("右邻字的熵为 {:.1f} 比特", "right neighbours vary by {:.1f} bits"),
    "cohesion": ("各部分同现的次数是随机情况的 {:,.0f} 倍", "its parts meet {:,.0f} times as often as by chance"),
    "clean_edges": ("{:.0%} 的用例不切断已知词", "{:.0%} of uses cut no known word"),
    "as_unit": ("{:.0%} 的用例最宜读作一个词", "{:.0%} of uses read best as one word"),
    "as_type": ("{:.0%} 的用例可读作同一类名称", "{:.0%} of uses read as a name of one type"),
    JUDGED: ("综合全部用例，{:.0%} 属于这一类型", "by all its uses so far, {:.0%} are of its type"),
    "untuned_score": (
        "原得分为 {:.2f}，已按人们对同类词的决定调整",
        "scored {:.2f} before people's decisions on terms like it",
    ),
}


def describe(evidence: Mapping[str, float], language: Literal["en", "zh"] = "en") -> list[str]:
    """One short phrase for each piece of evidence."""
    return [phrases[language == "en"].format(evidence[name]) for name, phrases in _PHRASES.items() if name in evidence]
