"""How each shipped model is made. docs/model-cards.md says the same in words."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random

import numpy as np
from numpy.typing import NDArray

from shengci.core.corpora import Corpora, Label, Labelled
from shengci.recognizer.api import Recognizer
from shengci.recognizer.entities import COMMERCE_TYPES, GENERAL_TYPES, NAMING_TYPES, RANKER_SHOP_TYPES
from shengci.recognizer.model import Model
from shengci.recognizer.paper.music import RULES_FILE
from shengci.recognizer.paper.rules import TYPES as MUSIC_TYPES
from shengci.recognizer.paper.rules import write_rules
from shengci.recognizer.roles import FITS, PART, ROLES
from shengci.recognizer.training.clusters import character_clusters
from shengci.recognizer.training.consensus import with_second_opinion
from shengci.recognizer.training.crf import Descent
from shengci.recognizer.training.distillation import Labeller, Report
from shengci.recognizer.training.fitting import TEMPLATES, Recipe, TrainingSet, fit_model
from shengci.recognizer.training.papers import count_music, count_organisations, learn_rules
from shengci.recognizer.training.role_fitting import fit_roles
from shengci.recognizer.training.sentences import (
    Fills,
    invented,
    led_by,
    listed_brands,
    retyped,
    strings_of,
    with_names_swapped,
    without_marks,
    written_lines,
)
from shengci.recognizer.training.shop_labels import ShopLabels
from shengci.recognizer.training.teacher_labels import TeacherLabels
from shengci.recognizer.training.term_weights import (
    Miner,
    Stream,
    learn_term_weights,
    with_term_weights,
    with_voted_types,
)
from shengci.recognizer.training.true_labels import AS_GENERAL, TASKS, TrueLabels
from shengci.recognizer.training.unscored import unscored
from shengci.recognizer.training.written import (
    SHORT_TEXTS,
    known_works,
    written_words,
)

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
_GENERAL_TEMPLATES = (
    *("from_start cluster", "to_end cluster", "bracket", "tag_2_before tag_before tag", "tag tag_after tag_2_after"),
)
# With fourteen types each template is dear, so these are only the ones that pay.
_COMMERCE_TEMPLATES = (
    *("char", "char-1", "char+1", "char_2_before", "char_2_after", "char-1 char", "char char+1", "char-1 char char+1"),
    *("char_2_before char-1", "char+1 char_2_after", "class-1 class class+1", "cluster-1 cluster", "cluster cluster+1"),
    *("word place", "word_before place", "word_after place", "tag place suffix", "shape place", "shape word_before"),
    *("name", "name-1 name name+1", "name_ends-1 name_starts", "name_ends name_starts+1", "from_start name"),
    *("repeats char", "bracket", "phrase class", "coverage from_start place", "coverage name"),
    *("tag_before tag place", "tag tag_after place", "shares place", "name_ends"),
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
_LEGAL_FORMS = ("有限公司", "有限公司", "股份有限公司", "管理有限公司", "合伙企业", "产业基金", "研究院")
_AS_ORG = {label: kind for label, kind in AS_GENERAL.items() if kind != "work" and label not in ("scene", "LOC.NAM")}
_CLUSTERED = ("hot_searches", "shop_titles", "shop_queries", "shop_reviews", "msra_train", "cluener")
_PART = ROLES[PART]
_OF_MUSIC = "[歌唱曲乐]|专辑"
_OF_ORGANISATIONS = "公司|大学|集团|[厂院局社队部]"


def general_model(true: TrueLabels, taught: TeacherLabels, mine: Miner) -> Model:
    corpora, random = true.corpora, Random(0)
    headlines, news = taught.headlines, true.general("cluener")
    # Neither of these labels works, so their texts that may hold one are left out.
    unquoted = {text for name in ("msra_train", "weibo_ner") for text in corpora.texts(name) if "《" not in text}
    older = [text for text in true.general("msra_train") if text.text in unquoted and text.entities]
    posts = [text for text in true.general("weibo_ner") if text.text in unquoted]
    short = retyped([text for name in SHORT_TEXTS for text in written_words(name)], AS_GENERAL)
    prose = retyped(written_words("music") + written_words("technical"), AS_GENERAL)
    names = {"person": strings_of(headlines, "person"), "work": strings_of(headlines, "work") + known_works()}
    swapped = [with_names_swapped(text, names, random) for text in headlines + short * 3 if text.entities]
    commands = true.general("music_commands_train")
    written = _firm_sentences(corpora, 4000) + _music_sentences(corpora, strings_of(commands, "work"), 4000)
    recipe = Recipe(
        types=GENERAL_TYPES,
        templates=TEMPLATES + _GENERAL_TEMPLATES,
        library=dict.fromkeys(known_works(), "work"),
        clusters=_clusters(corpora),
        trust_in_votes=2.0,
        descent=Descent(epochs=10, miss=1, most_features=250_000),
    )
    model = fit_model(
        [
            TrainingSet(headlines),
            TrainingSet(swapped, visits=0.3, counted=False),
            TrainingSet(short, visits=2),
            TrainingSet(prose),
            TrainingSet(news),
            TrainingSet(posts),
            TrainingSet(older, visits=0.3, convention=1),
            TrainingSet(commands, visits=0.3, convention=2, counted=False),
            TrainingSet(retyped(written, AS_GENERAL), visits=0.5, counted=False),
            TrainingSet(taught.reviews("general") + _chat(600), visits=0.5, counted=False),
            TrainingSet(
                retyped(true.titles[::2] + written_words("shop_titles"), {"brand": "org"}), visits=0.3, counted=False
            ),
        ],
        recipe,
    )
    labelled, stream = taught.later_headlines()
    nats = learn_term_weights(model, recipe, [Stream(stream, mine(stream), labelled)])
    return with_term_weights(model, nats)


def commerce_model(shop: ShopLabels, mine: Miner) -> Model:
    recipe = Recipe(
        types=COMMERCE_TYPES,
        hidden_types=[_PART],
        main_types=len(RANKER_SHOP_TYPES),
        templates=_COMMERCE_TEMPLATES,
        clusters=_clusters(shop.corpora),
        # The same string is a product in one title and a use in the next: 手机, 适用手机.
        trust_in_votes=0.3,
        descent=Descent(epochs=12, most_features=250_000),
    )

    def fit(sets: list[TrainingSet]) -> Model:
        return fit_model([replace(each, texts=_with_parts_typed(each.texts)) for each in sets], recipe)

    untaught = fit(_commerce_sets(shop, [], []))
    taught = map(_with_parts_typed, (shop.taught_listings(), shop.taught_posts()))
    sets = _commerce_sets(shop, *(with_second_opinion(texts, untaught, recipe.all_types) for texts in taught))
    model = Model(fit(sets).arrays | fit_roles([each for each in sets if each.counted]))
    streams = [
        Stream(stream, with_voted_types(mine(stream), model), _with_parts_typed(some))
        for some, stream in shop.unseen_listings()
    ]
    return with_term_weights(model, learn_term_weights(model, recipe, streams))


def _commerce_sets(shop: ShopLabels, listings: list[Labelled], posts: list[Labelled]) -> list[TrainingSet]:
    """`listings` and `posts` are labelled by the teacher."""
    corpora, random, brands = shop.corpora, Random(0), listed_brands(shop.corpora)
    # JD's labels divide the names of what goods fit differently, and have far more of them.
    others = [title for title in shop.other_listings if all(label.role != ROLES[FITS] for label in title.entities)]
    written = shop.written_titles()
    labelled = shop.deals + others + written
    titles = shop.titles + labelled + listings[::3]
    swapped = [with_names_swapped(title, {"brand": brands}, random) for title in titles]
    # Many shops set nothing apart with spaces, and put their own brand first.
    swapped += [without_marks(title, " ") for title in labelled + swapped[::2] if _is_parted_by_han(title)]
    unbranded = [title for title in shop.titles + labelled + listings if not strings_of([title], "brand")]
    swapped += [led_by(random.choice(brands), "brand", title) for title in unbranded if len(title.text) > 15]
    # In a post, a launch must be told by its context, since its name is new. So must a person or a work.
    names = {kind: strings_of(shop.posts + shop.deals, kind) for kind in ("series", "model")}
    renamed = [with_names_swapped(post, names, random) for post in shop.posts * 3 + posts if post.entities]
    short = retyped([text for name in SHORT_TEXTS for text in written_words(name)], AS_GENERAL)
    about_people, works = [text for text in short if _only_of(text, "person", "work")], {"work": known_works()}
    about_people += [with_names_swapped(text, works, random) for text in about_people]
    no_goods = retyped(about_people, {}) + _chat(600)
    no_goods += _bare(corpora, "daily_train", 1000) + _bare(corpora, "music_commands_train", 1000)
    return [
        TrainingSet(shop.titles, visits=2.5),
        *(TrainingSet(texts, visits=2) for texts in (shop.deals, others, written)),
        TrainingSet(retyped(written_words("shop_reviews"), {kind: kind for kind in COMMERCE_TYPES})),
        TrainingSet(shop.posts, visits=2),
        TrainingSet(listings, visits=0.6),
        TrainingSet(posts, visits=0.6),
        TrainingSet(swapped, visits=0.2, counted=False),
        TrainingSet([post for post in renamed if shop.is_allowed(post.text)] + no_goods, visits=0.3, counted=False),
    ]


def organisation_model(corpora: Corpora, general: Model, mine: Miner) -> Model:
    daily, msra = corpora.labelled("daily_train", _AS_ORG), corpora.labelled("msra_train", _AS_ORG)
    about_people = [text for text in _headlines(corpora, general, 12_000) if _only_of(text, "person", "work")]
    recipe = Recipe(
        types=["org"],
        hidden_types=["person", "place"],
        templates=TEMPLATES + _ORG_TEMPLATES,
        clusters=_clusters(corpora),
        descent=Descent(epochs=16, miss=2, most_features=300_000),
    )
    model = fit_model(
        [
            TrainingSet(daily),
            TrainingSet(_firm_sentences(corpora, 6000), visits=0.3, counted=False),
            TrainingSet(msra[: len(msra) - len(corpora.held_out("msra_train"))], convention=1),
            TrainingSet(corpora.labelled("cluener", _AS_ORG), visits=0.5, convention=2),
            TrainingSet(corpora.labelled("weibo_ner", _AS_ORG), convention=2),
            TrainingSet(_bare(corpora, "shop_titles", 3000, unless=_OF_ORGANISATIONS), visits=0.5, counted=False),
            TrainingSet(about_people + _chat(1000), visits=0.3, counted=False),
        ],
        recipe,
    )
    model = Model(model.arrays | count_organisations(daily) | {"legal_names": np.array(True)})
    return with_term_weights(model, _org_term_weights(daily, recipe, mine))


def _org_term_weights(daily: list[Labelled], recipe: Recipe, mine: Miner) -> NDArray[np.float32]:
    """The model has seen all the news, so a lesser one that has seen only the earlier days learns these."""
    earlier, later = daily[: len(daily) * 3 // 4], daily[len(daily) * 3 // 4 :]
    lesser = Model(fit_model([TrainingSet(earlier)], recipe).arrays | count_organisations(earlier))
    texts = [text.text for text in later]
    return learn_term_weights(lesser, recipe, [Stream(texts, mine(texts), later)])


def music_model(corpora: Corpora, news: Sequence[Labelled], general: Model) -> Model:
    """`news` is the part of music_news to learn from."""
    random, commands, library = Random(0), corpora.labelled("music_commands_train"), _music_library()
    other_news = _other_news(corpora)
    written = retyped(written_words("music"), {kind: kind for kind in (*MUSIC_TYPES, "person", "work")})
    listed = {kind: corpora.names("names_music", kind) for kind in MUSIC_TYPES[:2]}
    people, titles = strings_of(other_news, "person"), strings_of([*commands, *news, *written], "song")
    pools = {"singer": listed["singer"] + people, "band": listed["band"], "song": titles, "album": titles}
    swapped = [with_names_swapped(text, pools, random) for text in [*news] * 4 + written]
    musical = "|".join([_OF_MUSIC, *map(re.escape, library)])
    headlines = _headlines(corpora, general, 5000, unless=musical)
    short = retyped(
        [text for name in SHORT_TEXTS for text in written_words(name)], {"person": "person", "work": "work"}
    )
    shop = _bare(corpora, "shop_titles", 1000, unless=_OF_MUSIC)
    fills = {"P": [("person", people)], "W": [("work", strings_of(other_news, "work")), ("work", titles)]}
    of_works = invented("work_sentences.txt", fills, 1500, random, most_clauses=2)
    model = fit_model(
        [
            TrainingSet(news, visits=2),
            TrainingSet(commands, visits=2.5),
            TrainingSet(written, visits=1.5),
            TrainingSet(swapped, visits=0.25, counted=False),
            TrainingSet(_music_sentences(corpora, titles, 12_000), visits=0.2, counted=False),
            TrainingSet(other_news, visits=0.1, counted=False),
            TrainingSet([text for text in short if not re.search(musical, text.text)], visits=0.5, counted=False),
            TrainingSet(headlines + shop + of_works + _chat(600), visits=0.2, counted=False),
        ],
        Recipe(
            types=MUSIC_TYPES,
            hidden_types=["person", "work"],
            templates=TEMPLATES + _MUSIC_TEMPLATES,
            library=library,
            clusters=_clusters(corpora),
            descent=Descent(epochs=20, miss=0.5, most_features=120_000),
        ),
    )
    return Model(model.arrays | count_music([news, commands], library))


def write_music(corpora: Corpora, news: Sequence[Labelled], general: Model, folder: Path) -> None:
    music_model(corpora, news, general).save(folder / "music.npz")
    write_rules(folder / RULES_FILE, learn_rules([*news, *corpora.labelled("music_commands_train")]))


def teacher_labels(corpora: Corpora, *, pretrained: str, work: Path, report: Report) -> TeacherLabels:
    return TeacherLabels(corpora, Labeller(TrueLabels(corpora).teacher_stages(), TASKS, pretrained, work, report))


def write_models(data: Path, folder: Path, *, pretrained: str, work: Path, mine: Miner, report: Report) -> None:
    corpora = Corpora(data)
    true, taught = TrueLabels(corpora), teacher_labels(corpora, pretrained=pretrained, work=work, report=report)
    report("Training general")
    general = general_model(true, taught, mine)
    general.save(folder / "general.npz")
    report("Training commerce")
    commerce_model(ShopLabels(corpora, pretrained=pretrained, work=work, report=report), mine).save(
        folder / "commerce.npz"
    )
    report("Training org")
    organisation_model(corpora, general, mine).save(folder / "org.npz")
    report("Training music")
    write_music(corpora, corpora.labelled("music_news"), general, folder)


@cache
def _clusters(corpora: Corpora) -> NDArray[np.uint8]:
    return character_clusters([text for name in _CLUSTERED for text in unscored(corpora, name)])


def _bare(corpora: Corpora, name: str, count: int, unless: str = "(?!)") -> list[Labelled]:
    """Some texts that are taken to hold no entity."""
    return [Labelled(text) for text in unscored(corpora, name) if not re.search(unless, text)][:count]


def _with_parts_typed(texts: Sequence[Labelled]) -> list[Labelled]:
    """The name of a part or a gift is of a type of its own, which is not reported."""

    def typed(label: Label) -> Label:
        return Label(label.start, label.end, _PART) if label.role == _PART and label.type in NAMING_TYPES else label

    return [Labelled(text.text, list(map(typed, text.entities))) for text in texts]


def _is_parted_by_han(title: Labelled) -> bool:
    """It has spaces, and none of them is all that keeps two Latin words or numbers apart."""
    return " " in title.text and not re.search("[A-Za-z0-9] +[A-Za-z0-9]", title.text)


def _only_of(text: Labelled, *types: str) -> bool:
    return bool(text.entities) and all(label.type in types for label in text.entities)


def _headlines(corpora: Corpora, general: Model, count: int, unless: str = "(?!)") -> list[Labelled]:
    """As the general model labels them, so that the others learn what its people and works look like."""
    texts = [text.text for text in _bare(corpora, "hot_searches", count, unless)]
    return [
        Labelled(text, [Label(entity.start, entity.end, entity.type) for entity in entities])
        for text, entities in zip(texts, Recognizer([general]).tag_many(texts), strict=True)
    ]


def _chat(count: int) -> list[Labelled]:
    return invented("chat_sentences.txt", {}, count, Random(0), most_clauses=2)


def _firm_sentences(corpora: Corpora, count: int) -> list[Labelled]:
    random, daily = Random(0), corpora.labelled("daily_train", _AS_ORG)
    stems = [brand for brand in listed_brands(corpora) if re.fullmatch("[一-鿿]{2,3}", brand)]
    firms = [stem + random.choice(_TRADES.split()) for stem in stems]
    places = strings_of(daily, "place")
    towns = ["", *(place for place in places if re.fullmatch("..市", place))]
    registered = [random.choice(["", random.choice(towns)]) + firm + random.choice(_LEGAL_FORMS) for firm in firms]
    news = strings_of(corpora.labelled("cluener", _AS_ORG), "org")
    fills = {
        "O": [("org", names) for names in (firms, firms, stems, news, registered)],
        "P": [("person", strings_of(daily, "person"))],
        "C": [("place", places)],
        "T": [("", stems)],
    }
    return invented("org_sentences.txt", fills, count, random)


def _music_library() -> dict[str, str]:
    return {entry: kind for kind, *entries in written_lines("music_library.txt") for entry in entries}


def _other_news(corpora: Corpora) -> list[Labelled]:
    """News of people and works that have nothing to do with music."""
    library, works = _music_library(), dict.fromkeys(["book", "movie", "game"], "work")
    return [
        text
        for text in corpora.labelled("cluener", works | {"name": "person"})
        if not re.search(_OF_MUSIC, text.text) and not library.keys() & strings_of([text], "person")
    ]


def _music_sentences(corpora: Corpora, titles: Sequence[str], count: int) -> list[Labelled]:
    library, other_news = _music_library(), _other_news(corpora)
    listed = {kind: corpora.names("names_music", kind) for kind in MUSIC_TYPES[:2]}
    famous = {kind: [name for name in library if library[name] == kind] for kind in listed}
    people = strings_of(other_news, "person")
    singers = [("singer", famous["singer"]), ("singer", listed["singer"]), ("singer", people)]
    bands = [("band", famous["band"]), ("band", listed["band"]), ("band", listed["band"])]
    fills: Fills = {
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
    return invented("music_sentences.txt", fills, count, Random(0))
