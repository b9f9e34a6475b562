"""How each shipped model is made. docs/model-cards.md says the same in words."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random

from shengci.recognizer.labelled import Labelled
from shengci.recognizer.model import Model
from shengci.recognizer.paper.music import RULES_FILE
from shengci.recognizer.paper.rules import TYPES as MUSIC_TYPES
from shengci.recognizer.paper.rules import write_rules
from shengci.recognizer.training.crf import Schedule
from shengci.recognizer.training.fitting import TEMPLATES, Recipe, TrainingSet, fit_model
from shengci.recognizer.training.papers import count_music, count_organisations, learn_rules
from shengci.recognizer.training.sources import Sources, invented, strings_of, with_names_swapped, written_lines

_ORG_TEMPLATES = (
    *(
        "core_ahead place",
        "core_score place",
        "core_score tag place",
        "word word_after place",
        "word_before word place",
    ),
    *("tag_2_before tag_before tag", "tag tag_after tag_2_after", "word_2_after place", "bracket"),
)
_COMMERCE_TEMPLATES = (
    *("from_start place", "from_start name", "to_end", "repeats char", "repeats-1 repeats repeats+1", "bracket"),
    *("char-1 char char+1", "name_ends-1 name_starts", "name_ends name_starts+1", "shape word_before"),
)
_MUSIC_TEMPLATES = (
    *("bracket", "bracket_before bracket", "bracket_after bracket", "bracket cue_before", "bracket cue_after"),
    *("bracket cues", "cue_before tag place", "cue_after tag place", "name_before bracket", "name_after tag"),
    *("name cues", "cues tag", "from_start", "to_end", "name_before cue_before", "word_2_before bracket"),
)
_TRADES = (
    "科技 电子 通信 电信 网络 软件 智能 数码 传媒 影业 文化 教育 医药 生物 制药 医疗 健康 能源 电力 石化 化工 "
    "钢铁 矿业 重工 机械 汽车 航空 物流 快递 地产 置业 建设 控股 股份 集团 实业 国际 资本 "
    "投资 证券 基金 保险 信托 银行 金融 食品 乳业 电器"
)
_OF_MUSIC = "[歌唱曲乐]|专辑"
_OF_ORGANISATIONS = "公司|大学|集团|[厂院局社队部]"


def organisation_model(sources: Sources) -> Model:
    people_and_places = {"person": "person", "nr": "person", "name": "person", "place": "place", "ns": "place"}
    organisations = dict.fromkeys(["org", "organization", "company", "government", "ORG.NAM"], "org")
    renamed = organisations | people_and_places | {"address": "place", "PER.NAM": "person", "GPE.NAM": "place"}
    daily, msra = sources.labelled("daily_train", renamed), sources.labelled("msra_train", renamed)
    news, random = sources.labelled("cluener", renamed), Random(0)
    stems = [brand for brand in sources.brands if re.fullmatch("[一-鿿]{2,3}", brand)]
    firms = [stem + random.choice(_TRADES.split()) for stem in stems]
    fills = {
        "O": [("org", firms), ("org", firms), ("org", stems), ("org", strings_of(news, "org"))],
        "P": [("person", strings_of(daily, "person"))],
        "C": [("place", strings_of(daily, "place"))],
        "T": [("", stems)],
    }
    model = fit_model(
        [
            TrainingSet(daily),
            TrainingSet(invented("org_sentences.txt", fills, 6000, random), visits=0.3, counted=False),
            TrainingSet(msra[: len(msra) * 9 // 10], convention=1),
            TrainingSet(news, visits=0.5, convention=2),
            TrainingSet(sources.labelled("weibo_ner", renamed), convention=2),
            TrainingSet(sources.bare("shop_titles", 3000, unless=_OF_ORGANISATIONS), visits=0.5, counted=False),
        ],
        Recipe(
            types=["org"],
            hidden_types=["person", "place"],
            templates=TEMPLATES + _ORG_TEMPLATES,
            clusters=sources.clusters,
            schedule=Schedule(epochs=16, miss=2, most_features=300_000),
        ),
    )
    return Model(model.arrays | count_organisations(daily))


def commerce_model(sources: Sources, titles: Sequence[Labelled] | None = None) -> Model:
    titles, random = titles or sources.labelled("jd_train"), Random(0)
    swapped = [with_names_swapped(title, {"brand": sources.brands}, random) for title in titles]
    return fit_model(
        [
            TrainingSet(titles),
            TrainingSet(swapped, visits=0.3, counted=False),
            TrainingSet(sources.bare("daily_train", 1500), visits=0.3, counted=False),
            TrainingSet(sources.bare("music_commands_train", 1000), visits=0.3, counted=False),
        ],
        Recipe(
            types=["brand", "product", "model"],
            hidden_types=["other"],
            templates=TEMPLATES + _COMMERCE_TEMPLATES,
            clusters=sources.clusters,
            # The same string is a product in one title and a use in the next: 手机, 适用手机.
            trust_in_votes=0.3,
            schedule=Schedule(epochs=20, most_features=200_000),
        ),
    )


def music_model(sources: Sources, news: Sequence[Labelled]) -> Model:
    """`news` is the part of music_news to learn from."""
    random, commands = Random(0), sources.labelled("music_commands_train")
    library = {entry: kind for kind, *entries in written_lines("music_library.txt") for entry in entries}
    works = dict.fromkeys(["book", "movie", "game"], "work")
    other_news = [
        text
        for text in sources.labelled("cluener", works | {"name": "person"})
        if not re.search(_OF_MUSIC, text.text) and not library.keys() & strings_of([text], "person")
    ]
    listed = {kind: sources.names("names_music", kind) for kind in MUSIC_TYPES[:2]}
    famous = {kind: [name for name in library if library[name] == kind] for kind in listed}
    people, titles = strings_of(other_news, "person"), strings_of(commands, "song") + strings_of(news, "song")
    singers = [("singer", famous["singer"]), ("singer", listed["singer"]), ("singer", people)]
    bands = [("band", famous["band"]), ("band", listed["band"]), ("band", listed["band"])]
    fills = {
        "S": singers,
        "B": bands,
        "A": [*singers, bands[0], ("band", [name for name in listed["band"] if name.endswith(("乐队", "乐团"))])],
        "G": [("song", titles)] * 5 + [("song", [name for name in listed["band"] if name.isascii()])],
        "L": [("album", titles)] * 5 + [("album", [name for name in listed["band"] if name.isascii()])],
        "P": [("person", people)],
        "W": [("work", strings_of(other_news, "work")), ("work", titles)],
        "D": [("", [f"{1980 + number}年{number % 12 + 1}月" for number in range(45)] + ["今年", "下月", "5月20日"])],
        "C": [("", ["北京", "上海", "广州", "成都", "台北", "香港", "东京", "伦敦", "武汉", "西安"])],
    }
    pools = {"singer": listed["singer"] + people, "band": listed["band"], "song": titles, "album": titles}
    swapped = [with_names_swapped(text, pools, random) for text in [*news] * 4]
    headlines = sources.bare("hot_searches", 3000, unless="|".join(map(re.escape, library)))
    model = fit_model(
        [
            TrainingSet(news, visits=2),
            TrainingSet(commands, visits=1.5),
            TrainingSet(swapped, visits=0.25, counted=False),
            TrainingSet(invented("music_sentences.txt", fills, 12_000, random), visits=0.2, counted=False),
            TrainingSet(other_news, visits=0.1, counted=False),
            TrainingSet(headlines + sources.bare("shop_titles", 1000, unless=_OF_MUSIC), visits=0.2, counted=False),
        ],
        Recipe(
            types=MUSIC_TYPES,
            hidden_types=["person", "work"],
            templates=TEMPLATES + _MUSIC_TEMPLATES,
            library=library,
            clusters=sources.clusters,
            schedule=Schedule(epochs=20, miss=1, most_features=120_000),
        ),
    )
    return Model(model.arrays | count_music([news, commands], library))


def write_music(sources: Sources, news: Sequence[Labelled], folder: Path) -> None:
    music_model(sources, news).save(folder / "music.npz")
    write_rules(folder / RULES_FILE, learn_rules([*news, *sources.labelled("music_commands_train")]))


def write_models(data: Path, folder: Path, report: Callable[[str], object]) -> None:
    sources = Sources(data)
    report("Training org")
    organisation_model(sources).save(folder / "org.npz")
    report("Training commerce")
    commerce_model(sources).save(folder / "commerce.npz")
    report("Training music")
    write_music(sources, sources.labelled("music_news"), folder)
