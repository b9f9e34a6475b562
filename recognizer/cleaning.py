"""What the recognizers must not see: invisible characters, markup and noise."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shengci.lexicon.folding import Batch, string_of
from shengci.lexicon.markup import ADDRESS, BRACKETED, LAUGHS, MARKUP
from shengci.lexicon.visible import IRREGULAR, visible_form
from shengci.recognizer.chain import LINE_FEED

_EMOJI = "\u2600-\u27bf\U0001f000-\U0001faff"
_CRIES = "哦噢喔嗯呃唉哎哇咦嗷诶欸"
_MARKS = "._=*·^-"
_MARKUP_OR_NOISE = re.compile(
    rf"({MARKUP})|[{_EMOJI}]+|([{LAUGHS}])(?<![《{LAUGHS}].)\2{{2,}}|(?<![\w《])[{_CRIES}][一-鿿](?!\w)"
)
_ANY_SIGN = re.compile(f"[<&\\[{IRREGULAR.pattern[1:-1]}{_EMOJI}{LAUGHS}{_CRIES}]")

# These are noise only by what else their line holds, or start before anything that marks them out.
_SIGN_IN_LINE = re.compile(rf"[\[:+{_MARKS}](?:(?<=\[)|(?<=[.:+])[a-z/]|(?<![:+])[{_MARKS}])")
_QUERY_FROM_AN_ADDRESS = r"^[a-z]+(?:\+[a-z]+){2,}$"
_NOISE_IN_ANY_LINE = f"{ADDRESS}|{_QUERY_FROM_AN_ADDRESS}|[{_MARKS}]{{2,}}"
_NOISE_IN_LISTING = re.compile(_NOISE_IN_ANY_LINE)
# Brackets that open a text hold its subject, as in [青禾]新歌上线.
_NOISE_IN_POST = re.compile(rf"{_NOISE_IN_ANY_LINE}|(?!^\[\w+\][^\W{LAUGHS}]){BRACKETED}")
_POST = re.compile(r"[我你他她了啊吧呢吗呀啦哈嘛。!?~]|^\D{0,24}$")


class Cleaned(NamedTuple):
    """Texts without their invisible characters, and with accents composed. What is masked becomes line feeds."""

    for_lexicon: Batch
    """Markup is masked."""
    for_models: Batch
    """So are emoji, laughter, cries, runs of marks and web addresses, which someone may still list as a term."""
    origins: dict[int, list[tuple[int, int]]]
    """For each text that lost characters, the span of the original that each one left stands for."""

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Cleaned":
        batch = Batch.of(texts)
        folded = string_of(batch.codes)
        if not (_ANY_SIGN.search(folded) or _SIGN_IN_LINE.search(folded)):
            return cls(batch, batch, {})
        origins = {}
        if IRREGULAR.search(folded):
            texts = list(texts)
            for number, text in enumerate(texts):
                if IRREGULAR.search(text):
                    texts[number], origins[number] = visible_form(text)
            batch = Batch.of(texts)
            folded = string_of(batch.codes)
        quiet = batch.codes.copy()
        for sign in _ANY_SIGN.finditer(folded):
            if quiet[sign.start()] != LINE_FEED and (match := _MARKUP_OR_NOISE.match(folded, sign.start())):
                quiet[match.start() : match.end()] = LINE_FEED
                if match[1]:
                    batch.codes[match.start() : match.end()] = LINE_FEED
        for start, end in _noise_in_lines(folded):
            quiet[start:end] = LINE_FEED
        return cls(batch, Batch(quiet, batch.starts), origins)


def _noise_in_lines(folded: str) -> Iterator[tuple[int, int]]:
    """Web addresses, runs of marks, and the emotes of a post that no list has. A listing's brackets hold words."""
    end = 0
    while sign := _SIGN_IN_LINE.search(folded, end):
        start, end = folded.rfind("\n", 0, sign.start()) + 1, folded.index("\n", sign.start())
        line = folded[start:end]
        for match in (_NOISE_IN_POST if _POST.search(line) else _NOISE_IN_LISTING).finditer(line):
            yield start + match.start(), start + match.end()
