"""Texts that more than one recipe learns from."""

import re
from collections.abc import Sequence
from functools import cache
from random import Random

import numpy as np
from numpy.typing import NDArray

from shengci.core.corpora import Corpora, Label, Labelled
from shengci.recognizer.api import Recognizer
from shengci.recognizer.model import Model
from shengci.recognizer.paper.rules import TYPES as MUSIC_TYPES
from shengci.recognizer.training.clusters import character_clusters
from shengci.recognizer.training.sentences import Fills, invented, listed_brands, strings_of, written_lines
from shengci.recognizer.training.true_labels import AS_GENERAL
from shengci.recognizer.training.unscored import unscored

_TRADES = (
    "科技 电子 通信 电信 网络 软件 智能 数码 传媒 影业 文化 教育 医药 生物 制药 医疗 健康 能源 电力 石化 化工 "
    "钢铁 矿业 重工 机械 汽车 航空 物流 快递 地产 置业 建设 控股 股份 集团 实业 国际 资本 "
    "投资 证券 基金 保险 信托 银行 金融 食品 乳业 电器"
)
_LEGAL_FORMS = ("有限公司", "有限公司", "股份有限公司", "管理有限公司", "合伙企业", "产业基金", "研究院")
AS_ORG = {label: kind for label, kind in AS_GENERAL.items() if kind != "work" and label not in ("scene", "LOC.NAM")}
_CLUSTERED = ("hot_searches", "shop_titles", "shop_queries", "shop_reviews", "msra_train", "cluener")
OF_MUSIC = "[歌唱曲乐]|专辑"


@cache
def shared_clusters(corpora: Corpora) -> NDArray[np.uint8]:
    return character_clusters([text for name in _CLUSTERED for text in unscored(corpora, name)])


def bare_texts(corpora: Corpora, name: str, count: int, unless: str = "(?!)") -> list[Labelled]:
    """Some texts that are taken to hold no entity."""
    return [Labelled(text) for text in unscored(corpora, name) if not re.search(unless, text)][:count]


def has_only(text: Labelled, *types: str) -> bool:
    return bool(text.entities) and all(label.type in types for label in text.entities)


def tagged_headlines(corpora: Corpora, general: Model, count: int, unless: str = "(?!)") -> list[Labelled]:
    """As the general model labels them, so that the others learn what its people and works look like."""
    texts = [text.text for text in bare_texts(corpora, "hot_searches", count, unless)]
    return [
        Labelled(text, [Label(entity.start, entity.end, entity.type) for entity in entities])
        for text, entities in zip(texts, Recognizer([general]).tag_many(texts), strict=True)
    ]


def chat_sentences(count: int) -> list[Labelled]:
    return invented("chat_sentences.txt", {}, count, Random(0), most_clauses=2)


def firm_sentences(corpora: Corpora, count: int) -> list[Labelled]:
    random, daily = Random(0), corpora.labelled("daily_train", AS_ORG)
    stems = [brand for brand in listed_brands(corpora) if re.fullmatch("[一-鿿]{2,3}", brand)]
    firms = [stem + random.choice(_TRADES.split()) for stem in stems]
    places = strings_of(daily, "place")
    towns = ["", *(place for place in places if re.fullmatch("..市", place))]
    registered = [random.choice(["", random.choice(towns)]) + firm + random.choice(_LEGAL_FORMS) for firm in firms]
    news = strings_of(corpora.labelled("cluener", AS_ORG), "org")
    fills = {
        "O": [("org", names) for names in (firms, firms, stems, news, registered)],
        "P": [("person", strings_of(daily, "person"))],
        "C": [("place", places)],
        "T": [("", stems)],
    }
    return invented("org_sentences.txt", fills, count, random)


def music_library() -> dict[str, str]:
    return {entry: kind for kind, *entries in written_lines("music_library.txt") for entry in entries}


def other_news(corpora: Corpora) -> list[Labelled]:
    """News of people and works that have nothing to do with music."""
    library, works = music_library(), dict.fromkeys(["book", "movie", "game"], "work")
    return [
        text
        for text in corpora.labelled("cluener", works | {"name": "person"})
        if not re.search(OF_MUSIC, text.text) and not library.keys() & strings_of([text], "person")
    ]


def music_sentences(corpora: Corpora, titles: Sequence[str], count: int) -> list[Labelled]:
    library, news = music_library(), other_news(corpora)
    listed = {kind: corpora.names("names_music", kind) for kind in MUSIC_TYPES[:2]}
    famous = {kind: [name for name in library if library[name] == kind] for kind in listed}
    people = strings_of(news, "person")
    singers = [("singer", famous["singer"]), ("singer", listed["singer"]), ("singer", people)]
    bands = [("band", famous["band"]), ("band", listed["band"]), ("band", listed["band"])]
    fills: Fills = {
        "S": singers,
        "B": bands,
        "A": [*singers, bands[0], ("band", [name for name in listed["band"] if name.endswith(("乐队", "乐团"))])],
        "G": [("song", titles)] * 5 + [("song", [name for name in listed["band"] if name.isascii()])],
        "L": [("album", titles)] * 5 + [("album", [name for name in listed["band"] if name.isascii()])],
        "P": [("person", people)],
        "W": [("work", strings_of(news, "work")), ("work", titles)],
        "D": [("", [f"{1980 + number}年{number % 12 + 1}月" for number in range(45)] + ["今年", "下月", "5月20日"])],
        "C": [("", ["北京", "上海", "广州", "成都", "台北", "香港", "东京", "伦敦", "武汉", "西安"])],
    }
    return invented("music_sentences.txt", fills, count, Random(0))
