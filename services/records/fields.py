"""Which column or JSON field holds what, by a setting or by its usual names."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

NO_FIELD = "none"
"""The setting that leaves a field unread."""

# Within a tier no name is likelier than another; an earlier tier wins.
TEXT_NAMES = (
    "text 文本",
    "title content body review comment query sentence productname producttitle itemtitle goodsname reviewtext "
    "commenttext fulltext 标题 商品名称 商品标题 商品名 产品名称 宝贝标题 评论内容 评价内容 评论 评价 内容 正文 "
    "微博正文 微博内容 笔记内容 文本内容 搜索词 句子",
    "message msg name keyword description 名称 品名 关键词 描述 商品描述",
)
TIME_NAMES = (
    "ts timestamp @timestamp datetime createdat createtime createdtime publishtime publishedat pubtime eventtime "
    "时间戳 发布时间 评论时间 评价时间 创建时间 上架时间 搜索时间 time 时间"
)
DAY_NAMES = "date 日期 发布日期 评论日期 评价日期"
ID_NAMES = "id 编号"
AUTHOR_NAMES = "author authorid userid uid 用户id user username 作者 用户 用户名 用户昵称 昵称"
COUNT_NAMES = "count 次数 搜索次数"
TERM_NAMES = "term 词条 术语 新词 词语 词 word keyword 关键词 text name 名称 品牌名称 品牌名"
TYPE_NAMES = "type 类型 实体类型 category 类别 label tag 标签"

_USUAL_NAMES = frozenset(
    " ".join([*TEXT_NAMES, TIME_NAMES, DAY_NAMES, ID_NAMES, AUTHOR_NAMES, COUNT_NAMES, TERM_NAMES, TYPE_NAMES]).split()
)
_DECORATION = re.compile(r"[\s_*:\ufeff\u200b-]|\([^()]*\)$")


def plain_name(name: object) -> str:
    """`Created At`, `created_at` and `createdAt (UTC+8)` are one name."""
    return _DECORATION.sub("", unicodedata.normalize("NFKC", str(name)[:200]).strip().lower())


def is_usual_name(name: str) -> bool:
    return plain_name(name) in _USUAL_NAMES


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
