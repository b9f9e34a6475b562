"""The tags of other tools' dictionaries, as types."""

import re
from functools import lru_cache

# The tag sets of ICTCLAS, which jieba follows, and of HanLP and LAC.
_PARTS_OF_SPEECH = (
    "a ad ag al an b bg bl c cc d df dg dl e eng f g gb gbc gc gg gi gm gp h i j k l m mg mq n nb nba nbc nbp nf ng nh "
    "nhd nhm ni nic nis nit nl nm nmc nn nnd nnt nw nx nz o p pba pbei q qg qt qv r rg rr ry rys ryt ryv rz rzs rzt "
    "rzv s t tg u ud ude1 ude2 ude3 udeng udh ug uguo uj ul ule ulian uls usuo uv uyy uz uzhe uzhi v vd vf vg vi vl vn "
    "vq vshi vx vyou w x xc xu xx y yg z zg 名词 动词 形容词 专有名词"
)
_TAGS_OF_TYPES = {
    "person": "person per nr nr1 nr2 nrf nrfg nrj nrt 人名 人物",
    "place": "place loc ns nsf 地名 地点",
    "org": "org nt ntc ntcb ntcf ntch nth nto nts ntu 机构 机构名 组织",
    "brand": "brand 品牌 品牌名",
    "product": "product 产品 商品 品类",
    "model": "model 型号",
    "series": "系列",
    "work": "work 作品",
    "singer": "singer 歌手",
    "band": "band 乐队",
    "song": "song 歌曲",
    "album": "album 专辑",
}
_OTHER_TYPES = "slang time"
_TYPES: dict[str, str | None] = {
    **dict.fromkeys(_PARTS_OF_SPEECH.split()),
    **{tag: kind for kind, tags in _TAGS_OF_TYPES.items() for tag in tags.split()},
    **{kind: kind for kind in _OTHER_TYPES.split()},
}
_REFINED = re.compile("n[rstz]_(?=.)")

HANLP_TAGS = {"person": "nr", "singer": "nr", "place": "ns", "org": "nt", "band": "nt"}
# In capitals, two letters are more often part of a name: 维生素 C, AC/DC.
KNOWN_TAG = re.compile(
    f"(?:{_REFINED.pattern}\\S+|{'|'.join(tag if len(tag) < 3 else f'(?i:{tag})' for tag in _TYPES)})"
)


@lru_cache(1024)
def is_known(tag: str) -> bool:
    return bool(KNOWN_TAG.fullmatch(tag))


@lru_cache(1024)
def type_of_tag(tag: str) -> str | None:
    """None for a part of speech. A tag that we do not know is the user's own type."""
    if refined := _REFINED.match(tag):
        return tag[refined.end() :]
    return _TYPES[tag.lower()] if is_known(tag) else tag
