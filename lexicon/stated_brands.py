"""The names in a brand as a seller states it, such as `Josiny/卓诗尼`. Light to import: no kernels."""

import re
import unicodedata
from functools import lru_cache

from shengci.core.regex import lazy_pattern

LONGEST_BRAND = 40

_HAN = "\u3400-\u9fff"
_HAS_HAN = lazy_pattern(f"[{_HAN}]")
_BRACKETED = lazy_pattern(r"([^(【\[]*)[(【\[]([^)】\]]*)[)】\]]?")
_SPACED = lazy_pattern(rf"([{_HAN}·]{{2,}}) ([^{_HAN}]{{3,}})|([^{_HAN}]{{3,}}) ([{_HAN}·]{{2,}})")
_NOT_WORDING = lazy_pattern(r"[\W_]+")
# What sellers write where a form demands a brand and the goods have none, or they will not say.
_FILLER = lazy_pattern(
    r"""(?:其[他它]|[无無沒没]有?|暂无|未知|不详|不限|默认|通用|中性|国[产内外]|进口|自[主有营制创家]|[韩日美中英法德泰][国本]
        |[杂白贴]牌|工厂|厂[家牌]|原厂|[定订][制做]|代工|现货|散装|非|多|各种?|任意|随机|未?注册|未(?:填写?|设置|标注)|待定|测试|知名|一线|小众|oem|odm)*
        (?:品牌|牌子?|商标|标)?(?:名称?|信息|数据|直[销供营]|研发|生产|设计)?
    |其[他它][家等]|(?:详情)?请?(?:咨询|联系)客服
    |(?:具体|详情)?请?(?:[详参]?见|如|看|参[考照]|以|按)
        (?:商品|产品|宝贝|实物|外)?(?:描述|详情页?|图片?|包装|标题|标签|吊牌|实物|说明|介绍|页面)(?:所示|为准)?
    |others?(?:brands?)?|no(?:ne|t?brand(?:ed)?|name|tapplicable|tspecified)?|un(?:known|branded|defined)|generic
    |doesnotapply|brand|default|test|null|nil|nan?|n|true|false""",
    re.VERBOSE,
)
# A brand's range or outlet, as in Nike(儿童).
_RANGE = lazy_pattern(
    "[男女童][装鞋包士款]|[儿男女婴]童|[母孕]婴|婴儿|成人|运动|户外|家电|官方|自营|国际|海外购?|正品|.*店"
    "|kids?|baby|(?:wo)?men|official",
    re.IGNORECASE,
)
_ID = lazy_pattern(r"[\d\s.,+-]+|(?=.*\d)[0-9a-f-]{16,}|(?:b|br|brand|pp)[_-]?\d{3,}", re.IGNORECASE)


@lru_cache(1 << 14)
def brand_names(stated: str) -> tuple[str, ...]:
    """One name, or a Chinese and a Latin one in the order stated. None for a filler such as 其他, or for an id."""
    if len(stated) > 3 * LONGEST_BRAND:
        return ()
    visible = "".join(each for each in " ".join(stated.split()) if each.isprintable() and each not in "®™©")
    names = [name for part in _parts(unicodedata.normalize("NFKC", visible).strip()) if _is_name(name := part.strip())]
    # In 耐克(儿童) and 华为/荣耀 the second is no other name for the first.
    others = (name for name in names[1:] if is_chinese(name) != is_chinese(names[0]) and not _RANGE.fullmatch(name))
    return (*names[:1], *filter(None, [next(others, None)]))


def is_chinese(name: str) -> bool:
    return bool(_HAS_HAN.search(name))


def _parts(stated: str) -> list[str]:
    if bracketed := _BRACKETED.fullmatch(stated):
        return [*_parts(bracketed[1].strip()), bracketed[2]]
    # A slash with no Chinese beside it is part of the name, as in U/TI.
    if "/" in stated and is_chinese(stated):
        return re.split(rf"(?<=[{_HAN}]) ?/|/(?=[^/]*[{_HAN}])", stated)
    spaced = _SPACED.fullmatch(stated)
    return list(filter(None, spaced.groups())) if spaced else [stated]


def _is_name(name: str) -> bool:
    wording = _NOT_WORDING.sub("", name).lower()
    if len(name) > LONGEST_BRAND or (len(wording) < 2 and not is_chinese(wording)):
        return False
    return not (_FILLER.fullmatch(wording) or _ID.fullmatch(name))
