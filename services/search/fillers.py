"""The words of a search that say nothing about the goods, such as 的 and 我想买."""

import re

from shengci.lexicon.folding import fold
from shengci.recognizer.entities import NAMING_TYPES
from shengci.services.search.reading import ParsedQuery, TokenRange

_WISH = (
    "我?(?:想要|想|要|需要|打算|准备)(?:购买|买|找|看看)?|(?:请|麻烦)?(?:帮|给)我(?:推荐|买|找|搜)?|求购|求推荐|购买|买"
)
_HOW_MANY = "(?:一?[个件款台双条些]|一[点下只套部把])"
_QUESTION = (
    "请问|有没有|有什么|在?哪[里儿](?:有卖|有|能买到|可以买|能买|买)?|(?:什么|哪个)牌子好?|哪[个种款]好|多少钱|怎么样"
)
_FILLER = re.compile(f"(?:{_WISH}|{_QUESTION}){_HOW_MANY}?|推荐|适合|一点|一些|[用穿戴吃喝]?的|[吗呢吧啊呀了和与或]")
_NAMED = frozenset(NAMING_TYPES)


def without_long_fillers(query: str) -> str:
    """With a space for each phrase such as 哪里有卖. A shorter filler may be part of a word, so it stays."""
    for found in reversed(list(_FILLER.finditer(fold(query)))):
        if len(found[0]) > 2:
            query = f"{query[: found.start()]} {query[found.end() :]}"
    return query.strip()


def fillers_of(query: ParsedQuery) -> list[TokenRange]:
    """Whole words that are not inside a name, as 的 is in 美的. A query of nothing else has none."""
    fillers, edges = [], query.word_edges
    for found in _FILLER.finditer(query.folded):
        start, end = query.span_of(*found.span())
        # Of 儿童用的 only 的 is a whole word, if the dictionary has 儿童用.
        start = start if start in edges or found[0][-1] != "的" else end - 1
        is_in_name = any(kind in _NAMED and a < end and start < b for (a, b), kind in query.typed)
        if start in edges and end in edges and not is_in_name:
            fillers.append((start, end))
    return fillers if sum(end - start for start, end in fillers) < len(query.tokens) else []
