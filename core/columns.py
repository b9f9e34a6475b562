"""What each column of a table holds, judged by its cells, and which columns are the text. Names only break ties."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

from shengci.core.regex import lazy_pattern

# Within a tier no name is likelier than another; an earlier tier wins.
TEXT_NAMES = (
    "text 文本",
    "title content body review comment query sentence productname producttitle itemtitle goodsname reviewtext "
    "commenttext fulltext 标题 商品名称 商品标题 商品名 产品名称 宝贝标题 评论内容 评价内容 评论 评价 内容 正文 "
    "微博正文 微博内容 笔记内容 文本内容 搜索词 句子",
    "message msg name keyword description 名称 品名 关键词 描述 商品描述",
)
SURE_TERM_NAMES = "term terms 词条 术语 新词 词语 词汇 单词 词组 词 词条名称 詞語 詞彙 詞條 word words"
TERM_NAMES = f"{SURE_TERM_NAMES} keyword keywords 关键词 关键字 entity 实体 实体名称 text name 名称 品牌名称 品牌名"
TYPE_NAMES = "type 类型 实体类型 entitytype category 类别 分类 種類 類型 分類 类目 class label tag 标签 词性 pos nature"

Role = Literal["text", "time", "id", "author", "count", "brand", "category", "hits", "term", "type", "state"]
DateOrder = Literal["dmy", "mdy", "ymd"]
Holds = Literal["prose", "names", "labels", "dates", "numbers", "codes", "links", "nothing"]

_NO_VALUE = frozenset(["", "-", "--", "nan", "nat", "n/a", "#n/a", "na", "null", "none", "\\n", "无"])
_DECORATION = lazy_pattern(r"[\s_*:\ufeff\u200b-]|\([^()]*\)$")
# One character alone is more often a unit, as in 1月5日.
_HAN_RUN = lazy_pattern(r"[\u3400-\u9fff]{2,}")
_NUMBER = lazy_pattern(r"[-+¥￥$<>≤≥]?\d[\d\s.,:/%+~～千万萬亿億kwKW-]*+(?:[元条个件次人分星][\u4e00-\u9fff]{0,2})?")
_LINK = lazy_pattern(r"[\[\"']*(?:https?:)?//[!-~]+$")
_SENTENCE = lazy_pattern(r"[，。！？!?]|[的了很是我不吗吧啊].*[的了很是我不吗吧啊]|.[了很吗吧啊]")
_PROSE_CHARACTERS, _CHARACTERS_JUDGED = 8, 500
_TITLE = lazy_pattern("(?:title|标题|標題|^name|^名称|品名称?|(?:product|goods|item|sku)name)$")
_HEADLINE = lazy_pattern("^(?:note|post|video|笔记|帖子|文章|视频|新闻)?(?:title|标题|標題)$")
_BODY = lazy_pattern("(?:content|text|内容|內容|正文|文案)$")
_SUMMARY = lazy_pattern("desc|summary|intro|abstract|描述|简介|摘要|详情|卖点")
_OF_GOODS = lazy_pattern("product|goods|sku|brand|price|商品|产品|宝贝|品名|品牌|价格|[售单]价")
_OF_SOMEONE_ELSE = lazy_pattern("user|author|nick|sign|reply|parent|用户|作者|昵称|个人|签名|回复")


class Column(NamedTuple):
    name: str
    holds: Holds
    cells: list[str]
    """Those of a sample of rows that have a value."""
    size: float
    """Chinese characters a row. A cell that repeats counts once, so a column of labels is small."""

    @property
    def has_words(self) -> bool:
        return self.holds in ("prose", "names", "labels")

    @property
    def has_sentences(self) -> bool:
        """Reviews and posts do. Titles of goods, shops' names and addresses do not, however long they are."""
        return self.holds == "prose" and _is_mostly_sentences(self.cells)

    def is_called(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.search(plain_name(self.name)))


def is_missing(value: object) -> bool:
    """As databases, pandas and people write "no value"."""
    return value is None or (isinstance(value, str | float) and str(value).strip().lower() in _NO_VALUE)


def judged(name: str, sample: Sequence[str], is_date: Callable[[str], bool] = lambda _: False) -> Column:
    """By what most of its cells are."""

    def kind(cell: str) -> Holds:
        if is_date(cell):
            return "dates"
        if _NUMBER.fullmatch(cell):
            return "numbers"
        return "links" if _LINK.match(cell) else "codes" if cell.isascii() and " " not in cell else "names"

    cells = [cell[:_CHARACTERS_JUDGED] for cell in sample if not is_missing(cell)]
    holds = Counter(map(kind, cells)).most_common(1)[0][0] if cells else "nothing"
    distinct = set(cells)
    characters = sum(map(len, _HAN_RUN.findall("\n".join(distinct)))) if holds in ("names", "codes") else 0
    if holds == "names" and 3 * len(distinct) <= len(cells):
        holds = "labels"
    elif holds == "names" and (characters >= _PROSE_CHARACTERS * len(distinct) or _is_mostly_sentences(cells)):
        holds = "prose"
    return Column(name, holds, cells, characters / (len(sample) or 1))


def _is_mostly_sentences(cells: Sequence[str]) -> bool:
    return 2 * sum(bool(_SENTENCE.search(cell)) for cell in cells) >= len(cells)


def text_columns(columns: Sequence[Column]) -> tuple[list[Column], bool]:
    """The columns that are the text, and True; or those among which a person must choose, and False."""
    if len(columns) == 1:
        return list(columns), True
    possible = [each for each in columns if each.holds not in ("dates", "numbers", "links")]
    if sure := [each for each in possible if plain_name(each.name) in TEXT_NAMES[0].split()]:
        return sure[:1], True
    worded = [each for each in possible if each.has_words or (each.cells and text_candidates([each.name], None))]
    usual = text_candidates([each.name for each in worded], None)
    spoken = [each for each in worded if each.has_sentences and not each.is_called(_OF_SOMEONE_ELSE)]
    found = [each for each in worded if each.name in usual]
    # A product's title beside each of its reviews repeats, and `name` or 评价 may head buyers or ratings.
    found = [each for each in found if each.holds != "labels"] or ([] if spoken else found)
    if any(each.holds == "prose" for each in worded):
        found = [each for each in found if not _is_short_name(each, beside_sentences=bool(spoken))]
    if len(found := found or _saying_most(worded)) > 1 and not any(each.name in usual for each in found):
        return found, False
    if found:
        return _with_title_or_body(found, columns, spoken), True
    # With no Chinese anywhere in the sample, only a name is left to go by.
    usual = text_candidates([each.name for each in columns], None)
    return [each for each in columns if each.name in usual], len(usual) == 1


def _saying_most(columns: Sequence[Column]) -> list[Column]:
    """The column with the most Chinese, and its rivals: those with over half as much, or with sentences."""
    if not (first := max(columns, key=lambda each: each.size, default=None)) or not first.size:
        return []
    found = [
        each
        for each in columns
        if 2 * each.size > first.size or (each.has_sentences and 2 * len(each.cells) > len(first.cells))
    ]
    found = [each for each in found if not each.is_called(_OF_SOMEONE_ELSE)] or found
    for fitting in (
        [each for each in found if each.is_called(_BODY)],
        [each for each in found if each.is_called(_TITLE)],
        [each for each in found if each.has_sentences and first.has_sentences],
    ):
        if len(fitting) == 1:
            return fitting
    return found


def _is_short_name(column: Column, *, beside_sentences: bool) -> bool:
    is_doubtful = plain_name(column.name) in ("name", "名称", "评价", "keyword", "关键词") and column.holds != "prose"
    return is_doubtful and (beside_sentences or max(map(len, column.cells)) <= _PROSE_CHARACTERS / 2)


def _with_title_or_body(found: list[Column], columns: Sequence[Column], spoken: list[Column]) -> list[Column]:
    """A post's title and its body are one text. Goods are known by their titles, without their descriptions."""
    others = [each for each in columns if each.holds in ("prose", "names") and not each.is_called(_OF_SOMEONE_ELSE)]
    if all(each.is_called(_TITLE) for each in found):
        is_listing = any(each.is_called(_OF_GOODS) for each in columns)
        others = [
            each
            for each in others
            if (not is_listing if each.is_called(_SUMMARY) else each in spoken or each.is_called(_BODY))
        ]
    else:
        others = [each for each in others if each.is_called(_HEADLINE)][:1]
    # The title comes first in any order of columns, so that two exports give the same text.
    chosen = [each for each in columns if each in found or each in others]
    return sorted(chosen, key=lambda each: not each.is_called(_TITLE))


def plain_name(name: object) -> str:
    """`Created At`, `created_at` and `createdAt (UTC+8)` are one name."""
    return _DECORATION.sub("", unicodedata.normalize("NFKC", str(name)[:200]).strip().lower())


def named(names: Iterable[str], wanted: Sequence[str]) -> list[str]:
    """Those of `names` that are among the plain names `wanted`, in the order of `wanted`."""
    found = [(wanted.index(plain), name) for name in names if (plain := plain_name(name)) in wanted]
    return [name for _, name in sorted(found, key=lambda pair: pair[0])]


def text_candidates(names: Sequence[str], setting: str | None) -> list[str]:
    """The names that could hold the text, for a single message, which has no other rows to be judged by."""
    if setting in names:
        return [name for name in names if name == setting]
    tiers = [list(map(plain_name, [setting, *setting.split(",")]))] if setting else map(str.split, TEXT_NAMES)
    return next(filter(None, (named(names, tier) for tier in tiers)), [])
