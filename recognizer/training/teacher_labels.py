"""Which unlabelled texts the teacher labels for the shipped models."""

import re
from functools import cached_property

from shengci.recognizer.labelled import Labelled
from shengci.recognizer.training.consensus import by_consensus
from shengci.recognizer.training.distillation import Labeller
from shengci.recognizer.training.sources import Sources

# Months. Students learn from the text before the first; from there to the second, it stands for the stream.
_HEADLINE_SPLITS = ("2022-10", "2022-12")
_DEAL_SPLITS = ("2026-01", "9999")
_HEADLINES, _LATER_HEADLINES, _DEALS, _TITLES, _QUERIES, _REVIEWS = 70_000, 4000, 5000, 3000, 20_000, 2000


class TeacherLabels:
    """It takes one core about 35 minutes. December 2022's headlines are for choosing settings."""

    def __init__(self, sources: Sources, labeller: Labeller) -> None:
        self._sources, self._label = sources, labeller.label

    @cached_property
    def _headlines(self) -> tuple[list[str], list[str]]:
        return self._split("hot_searches", *_HEADLINE_SPLITS)

    @cached_property
    def _agreed_headlines(self) -> list[Labelled]:
        earlier, later = self._headlines
        return by_consensus(self._label(earlier[:_HEADLINES] + later[:_LATER_HEADLINES], "general"))

    @property
    def headlines(self) -> list[Labelled]:
        return self._agreed_headlines[:-_LATER_HEADLINES]

    def later_headlines(self) -> tuple[list[Labelled], list[str]]:
        """Some labelled, and all of them bare."""
        return self._agreed_headlines[-_LATER_HEADLINES:], self._headlines[1]

    def deals(self) -> list[Labelled]:
        earlier, _ = self._split("shop_deals", *_DEAL_SPLITS)
        return self._label(_without_promotions(earlier)[:_DEALS], "commerce")

    def titles(self) -> list[Labelled]:
        return self._label(self._sources.unscored("shop_titles")[:_TITLES], "commerce")

    def queries(self) -> list[Labelled]:
        return self._label(self._sources.unscored("shop_queries")[:_QUERIES], "commerce")

    def reviews(self, task: str) -> list[Labelled]:
        texts = [text for text in self._sources.unscored("shop_reviews") if re.fullmatch("[^&<]{8,45}", text)]
        return self._label(texts[:_REVIEWS], task)

    def _split(self, name: str, first: str, second: str) -> tuple[list[str], list[str]]:
        months = {record.text: f"{record.ts:%Y-%m}" for record in self._sources.records(name)}
        texts = self._sources.unscored(name)
        return [text for text in texts if months[text] < first], [
            text for text in texts if first <= months[text] < second
        ]


def _without_promotions(deals: list[str]) -> list[str]:
    """The few stock phrases that open most deals would take a fifth of the teacher's time."""
    return list(dict.fromkeys(re.sub("^[^： ]*：", "", deal) for deal in deals))
