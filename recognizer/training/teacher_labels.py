"""Which unlabelled texts the teacher labels for the ranker and `general`."""

import re
from collections import defaultdict
from functools import cached_property

from shengci.core.corpora import Corpora, Example, Label, Labelled
from shengci.recognizer.training.consensus import by_consensus, with_known_titles
from shengci.recognizer.training.distillation import Labeller
from shengci.recognizer.training.true_labels import AS_GENERAL, written_examples
from shengci.recognizer.training.unscored import unscored
from shengci.recognizer.training.written import WRITTEN_PROSE, known_works, written_words

# Months. Students learn from the text before the first; from there to the second, it stands for the stream.
HEADLINE_SPLITS = ("2022-10", "2022-12")
_DEAL_SPLITS = ("2026-01", "9999")
_HEADLINES, _LATER_HEADLINES, _DEALS, _TITLES, _QUERIES, _REVIEWS = 70_000, 4000, 5000, 5000, 16_000, 5000


class TeacherLabels:
    """It takes one core about half an hour. December 2022's headlines are for choosing settings."""

    def __init__(self, corpora: Corpora, labeller: Labeller) -> None:
        self._corpora, self._labeller, self._label = corpora, labeller, labeller.label

    @cached_property
    def _headlines(self) -> list[str]:
        earlier, later = self._split("hot_searches", *HEADLINE_SPLITS)
        return earlier[:_HEADLINES] + later[:_LATER_HEADLINES]

    @cached_property
    def headlines(self) -> list[Labelled]:
        return by_consensus(self._label(self._headlines, "general"))[:-_LATER_HEADLINES]

    def headline_stream(self, first_month: str) -> tuple[list[str], list[Labelled]]:
        """All headlines from that month on, in the order of their days; and those of them that are labelled.

        The labels agree within two months at a time, since an everyday word is a title only for a while.
        """
        months = {record.text: f"{record.ts:%Y-%m}" for record in reversed(self._corpora.records("hot_searches"))}
        allowed = {text for texts in self._split("hot_searches", *HEADLINE_SPLITS) for text in texts}
        texts = [
            text for text in self._corpora.texts("hot_searches") if text in allowed and months[text] >= first_month
        ]
        periods = defaultdict[tuple[str, int], list[Labelled]](list)
        for text in self._label(self._headlines, "general"):
            if (month := months[text.text]) >= first_month:
                periods[month[:4], int(month[5:]) // 2].append(text)
        return texts, [
            text for some in periods.values() for text in with_known_titles(by_consensus(some), known_works())
        ]

    def deals(self) -> list[Labelled]:
        earlier, _ = self._split("shop_deals", *_DEAL_SPLITS)
        return self._label(_without_promotions(earlier)[:_DEALS], "commerce")

    def titles(self) -> list[Labelled]:
        return self._label(unscored(self._corpora, "shop_titles")[:_TITLES], "commerce")

    def queries(self) -> list[Labelled]:
        return self._label(unscored(self._corpora, "shop_queries")[:_QUERIES], "commerce")

    def reviews(self, task: str) -> list[Labelled]:
        return self._label(self._reviews, task)

    def for_ranker(self) -> dict[str, list[Example]]:
        """By kind of text, what the teacher labelled and what was written. Headlines are in the order of their days."""
        days = {record.text: record.ts for record in self._corpora.records("hot_searches")}
        headlines = [
            Example(text.text, {"general": text.entities, "words": cut.entities})
            for text, cut in zip(self.headlines, self._label(self._headlines, "words"), strict=False)
        ]
        listings = self.deals() + self.titles() + self.queries()
        return {
            "headlines": sorted(headlines, key=lambda example: str(days[example.text])),
            "listings": [Example(text.text, {"commerce": text.entities}) for text in listings],
            "reviews": self._labeller.label_all_tasks(self._reviews),
            "written": written_examples(*WRITTEN_PROSE, general=AS_GENERAL | {"band": "band"}),
            "works": [Example(title, {"general": [Label(0, len(title), "work")]}) for title in known_works()],
            "written_listings": [
                Example(text.text, {"commerce": text.entities}) for text in written_words("shop_titles")
            ],
        }

    @cached_property
    def _reviews(self) -> list[str]:
        return short_reviews(unscored(self._corpora, "shop_reviews"))[:_REVIEWS]

    def _split(self, name: str, first: str, second: str) -> tuple[list[str], list[str]]:
        months = {record.text: f"{record.ts:%Y-%m}" for record in self._corpora.records(name)}
        texts = unscored(self._corpora, name)
        return [text for text in texts if months[text] < first], [
            text for text in texts if first <= months[text] < second
        ]


def short_reviews(reviews: list[str]) -> list[str]:
    """Those that are quick to label, and hold no markup."""
    return [text for text in reviews if re.fullmatch("[^&<]{8,45}", text)]


def _without_promotions(deals: list[str]) -> list[str]:
    """The few stock phrases that open most deals would take a fifth of the teacher's time."""
    return list(dict.fromkeys(re.sub("^[^： ]*：", "", deal) for deal in deals))
