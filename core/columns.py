"""Which column of a table holds the text, the term or its type: by its name, or else by what is in it."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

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

_DECORATION = re.compile(r"[\s_*:\ufeff\u200b-]|\([^()]*\)$")
# One character alone is more often a unit, as in 1月5日.
_HAN_RUN = re.compile(r"[\u3400-\u9fff]{2,}")
_SURELY_PROSE = 8
# These head people's names and ratings such as 好评 as often as texts.
_DOUBTFUL_NAMES = ("name", "名称", "评价")
_LONGEST_LABEL = 4
_COUNT = re.compile(r"[\d,.]*[万kw]?\+?")


def plain_name(name: object) -> str:
    """`Created At`, `created_at` and `createdAt (UTC+8)` are one name."""
    return _DECORATION.sub("", unicodedata.normalize("NFKC", str(name)[:200]).strip().lower())


def named(names: Iterable[str], wanted: Sequence[str]) -> list[str]:
    """Those of `names` that are among the plain names `wanted`, in the order of `wanted`."""
    found = [(wanted.index(plain), name) for name in names if (plain := plain_name(name)) in wanted]
    return [name for _, name in sorted(found, key=lambda pair: pair[0])]


def text_candidates(names: Sequence[str], setting: str | None) -> list[str]:
    """The names that could hold the text. More than one is a choice for the user."""
    if setting in names:
        return [name for name in names if name == setting]
    tiers = [[plain_name(setting)]] if setting else [tier.split() for tier in TEXT_NAMES]
    return next(filter(None, (named(names, tier) for tier in tiers)), [])


def text_columns(names: Sequence[str], columns: Sequence[Sequence[str]]) -> list[int]:
    """Those that could hold the text, by their names and a sample of each. More than one is a choice for the user."""
    usual = set(text_candidates(names, None))
    places, prose = [place for place, name in enumerate(names) if name in usual], _prose_columns(columns)
    if not places:
        return [0] if len(columns) == 1 else prose
    if not prose or named(usual, TEXT_NAMES[0].split()):
        return places
    # 评论 also heads the number of comments.
    worded = [place for place in places if not (any(columns[place]) and all(map(_COUNT.fullmatch, columns[place])))]
    if len(worded) == 1 and named([names[worded[0]]], _DOUBTFUL_NAMES):
        longest = [max(map(len, cells), default=0) for cells in columns]
        if longest[worded[0]] <= _LONGEST_LABEL:
            return worded + [place for place in prose if longest[place] >= _SURELY_PROSE]
    return worded or prose


def _prose_columns(columns: Iterable[Sequence[str]]) -> list[int]:
    """Those that say much in Chinese, or not far less than the one that says most. A repeated label says it once."""
    sizes = [sum(map(len, _HAN_RUN.findall("\n".join(set(cells))))) / (len(cells) or 1) for cells in columns]
    most = max(sizes, default=0)
    return [place for place, size in enumerate(sizes) if size >= _SURELY_PROSE or size > most / 2]
