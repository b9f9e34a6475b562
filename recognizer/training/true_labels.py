"""The labelled and the invented texts that the teacher and its students both learn from."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from random import Random

from shengci.core.corpora import Corpora, Example, Label, Labelled
from shengci.core.errors import ShengciError
from shengci.recognizer.entities import GENERAL_TYPES, RANKER_SHOP_TYPES
from shengci.recognizer.training.sentences import (
    filled,
    invented,
    listed_brands,
    retyped,
    strings_of,
    with_names_swapped,
    without_marks,
    written_lines,
)
from shengci.recognizer.training.unscored import holds_scored_name, is_scored
from shengci.recognizer.training.written import SHOP_TEXTS, WORD, WRITTEN_PROSE, known_works, written_words

TASKS = {
    "general": GENERAL_TYPES,
    "commerce": (*RANKER_SHOP_TYPES, "other"),
    "words": (WORD,),
}
AS_GENERAL = (
    dict.fromkeys(["person", "name", "nr", "PER.NAM", "singer"], "person")
    | dict.fromkeys(["place", "address", "scene", "ns", "GPE.NAM", "LOC.NAM"], "place")
    | dict.fromkeys(["org", "organization", "company", "government", "ORG.NAM", "band"], "org")
    | dict.fromkeys(["work", "book", "movie", "game", "song", "album"], "work")
)
"""What the corpora's labels are called in the general model."""
AS_COMMERCE = {kind: kind for kind in TASKS["commerce"]}

_TITLE_SHAPES = ("{B}{A}{P}{A}{A}{P}{A}", "{B} {A}{A}{P} {A}", "{A}{P}{A}{A}{A}{P}{P}", "{B}{P}{A}{A}{A}")
_QUERY_SHAPES = ("{B}{P}", "{A}{P}", "{P}{A}", "{B}{A}{P}", "{P} {A} {A}", "{P}", "{B}")


class TrueLabels:
    def __init__(self, corpora: Corpora) -> None:
        self.corpora = corpora
        for name in (*WRITTEN_PROSE, "shop_titles"):
            # A language model may recall a real headline word for word.
            if scored := [text.text for text in written_words(name) if is_scored(corpora, text.text)]:
                raise ShengciError(f"written/{name}.txt holds scored texts or names, as in {scored[0]}: delete them.")
        if scored := [title for title in known_works() + _well_known_works() if holds_scored_name(corpora, title)]:
            raise ShengciError(f"The lists of works hold scored names, such as {scored[0]}: delete them.")

    def general(self, name: str) -> list[Labelled]:
        """A corpus in the general types. Headlines seldom mark titles, so most texts lose their 《》."""
        random = Random(0)
        texts = [text for text in self.corpora.labelled(name, AS_GENERAL) if not is_scored(self.corpora, text.text)]
        return [without_marks(text, "《》") if random.random() < 0.6 else text for text in texts]

    def headlines(self, count: int) -> list[Labelled]:
        news, posts = self.general("cluener"), self.general("msra_train")

        def short(texts: list[Labelled], kind: str, longest: int) -> tuple[str, list[str]]:
            return kind, [name for name in strings_of(texts, kind) if re.fullmatch(rf"[\w·]{{2,{longest}}}", name)]

        performers = [name for kind, *names in written_lines("music_library.txt") if kind == "singer" for name in names]
        works = "work", _well_known_works()
        songs = short(self.general("music_commands_train"), "work", 8)
        fills = {
            "P": [short(news, "person", 4), short(posts, "person", 4), ("person", performers)],
            "C": [short(posts, "place", 3), short(posts, "place", 4)],
            "O": [short(news, "org", 4), short(news, "org", 6)],
            "W": [works, works, short(news, "work", 8), songs],
            "G": [songs],
            "N": [("", list(map(str, range(2, 60))))],
        }
        return invented("headline_sentences.txt", fills, count, Random(0), most_clauses=1)

    @cached_property
    def titles(self) -> list[Labelled]:
        return self.corpora.labelled("jd_train")

    def goods(self, count: int) -> list[Labelled]:
        """Titles and queries in the trades that the labelled titles lack."""
        random, trades = Random(0), list(self._trades.values())
        return [
            filled(random.choice(_TITLE_SHAPES + _QUERY_SHAPES), random.choice(trades), random) for _ in range(count)
        ]

    def reviews(self, count: int) -> list[Labelled]:
        fills = {key: [pool for trade in self._trades.values() for pool in trade[key]] for key in "BP"}
        return invented("shop_sentences.txt", fills, count, Random(0))

    @cached_property
    def _trades(self) -> dict[str, dict[str, list[tuple[str, list[str]]]]]:
        brands = [brand for brand in listed_brands(self.corpora) if re.fullmatch("[一-鿿]{2,4}|[A-Za-z]{3,9}", brand)]
        trades: dict[str, dict[str, list[tuple[str, list[str]]]]] = {}
        for trade, role, *words in written_lines("goods.txt"):
            trades.setdefault(trade, {"B": [("brand", brands)]})[role] = [
                ("product" if role == "P" else "other", words)
            ]
        return trades

    def teacher_stages(self) -> list[list[Example]]:
        """First the public corpora; then mostly text of the kinds that it is to label."""
        return [self._corpus_examples(), self._later_examples()]

    def _later_examples(self) -> list[Example]:
        twice = ("video_titles", "headlines", "shop_titles")
        random, examples = Random(1), written_examples(*WRITTEN_PROSE, "shop_titles", *twice)
        # Some of the corpora again, or it would forget their conventions.
        titles = random.sample(self.titles[: len(self.titles) * 9 // 10], 1100)
        examples += [Example(text.text, {"commerce": text.entities}) for text in titles]
        return examples + self._daily_examples(300, random)

    def _daily_examples(self, count: int, random: Random) -> list[Example]:
        daily = [line for line in self.corpora.records("daily_train") if 10 < len(line.text) < 80]
        daily = [line for line in daily if not is_scored(self.corpora, line.text)]
        return [Example(line.text, {"words": _as_words(line.words())}) for line in random.sample(daily, count)]

    def _corpus_examples(self) -> list[Example]:
        """About 0.7 million characters, of which the teacher reads most."""
        random = Random(0)
        news = self.general("cluener")
        with_works = [text for text in news if strings_of([text], "work")]
        other_news = random.sample([text for text in news if not strings_of([text], "work")], 3300)
        older = [text for text in self.general("msra_train") if text.entities and len(text.text) < 50]
        posts = [text for text in self.general("weibo_ner") if text.entities and len(text.text) < 110]
        general = [*random.sample(with_works, 2600), *other_news, *self.headlines(5500)]
        general += random.sample(self.general("music_commands_train"), 900)
        # The last tenth of the titles is for choosing settings.
        titles = self.titles[: len(self.titles) * 9 // 10]
        swapped = [with_names_swapped(title, {"brand": listed_brands(self.corpora)}, random) for title in titles[::6]]
        commerce = [*titles, *swapped, *self.goods(2200), *self.reviews(1200)]
        return [
            *(Example(text.text, {"general": text.entities}) for text in general),
            *(Example(text.text, {"general": text.entities}, ("work",)) for text in random.sample(older, 3300) + posts),
            *(Example(text.text, {"commerce": text.entities}) for text in commerce),
            *self._daily_examples(1300, random),
        ]


def written_examples(*names: str, general: Mapping[str, str] = AS_GENERAL) -> list[Example]:
    return [
        Example(text.text, {task: retyped([text], types)[0].entities, "words": _as_words(text.entities)})
        for name in names
        for task, types in [("commerce", AS_COMMERCE) if name in SHOP_TEXTS else ("general", general)]
        for text in written_words(name)
    ]


def _well_known_works() -> list[str]:
    return [title for line in written_lines("works.txt") for title in line]


def _as_words(labels: Iterable[Label]) -> list[Label]:
    return [Label(label.start, label.end, WORD) for label in labels]
