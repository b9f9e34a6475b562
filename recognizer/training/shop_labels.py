"""The texts that `commerce` learns from: those with labels, and those that a teacher of its own labels."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from random import Random

from msgspec.structs import replace

from shengci.core.corpora import Corpora, Example, Label, Labelled
from shengci.lexicon.stated_brands import brand_names
from shengci.recognizer.entities import COMMERCE_TYPES, NAMING_TYPES
from shengci.recognizer.roles import MAIN, ROLES
from shengci.recognizer.training.consensus import with_roles
from shengci.recognizer.training.distillation import Labeller, Report
from shengci.recognizer.training.sentences import listed_brands, retyped, with_names_swapped
from shengci.recognizer.training.teacher_labels import HEADLINE_SPLITS, short_reviews
from shengci.recognizer.training.unscored import holds_scored_name, runs_of, unscored
from shengci.recognizer.training.written import written_words

DEAL_SPLITS = ("2025-07", "2025-09")
"""Months. Deals before the first are learned from, those up to the second choose settings, and the rest are scored."""

_LABELS = Path(__file__).with_name("labels")
_AS_WRITTEN = {kind: kind for kind in NAMING_TYPES}
_TASKS = {"types": COMMERCE_TYPES, "roles": ROLES[1:]}
# How many texts of each corpus the teacher labels.
_LISTINGS = {"deals_2025": 10_000, "shop_titles": 9000, "shop_queries": 18_000, "catalogue_office": 2000}
_LISTINGS |= {"catalogue_clothes": 1000}
_POSTS = {"hot_searches": 14_000, "shop_reviews": 1000}
_STREAMED, _STREAMED_AND_LABELLED = 8000, 1000


def model_labelled(corpora: Corpora, name: str, months: tuple[str, str] = ("", "9999")) -> list[Labelled]:
    """The lines of a corpus that a language model has labelled; if they are dated, those of some months."""
    lines = corpora.labelled_apart(name, _LABELS / f"{name}.tsv")
    return [
        Labelled(line.text, line.entities or [])
        for line in lines
        if not line.ts or months[0] <= f"{line.ts:%Y-%m}" < months[1]
    ]


class ShopLabels:
    def __init__(self, corpora: Corpora, *, pretrained: str, work: Path, report: Report) -> None:
        self.corpora = corpora
        scored = [text.text for text in model_labelled(corpora, "deals_2025", (DEAL_SPLITS[0], "9999"))]
        # Titles with a stated brand are scored on finding it. The rest are the only real titles of clothes at hand.
        scored += [line.text for line in corpora.records("catalogue_clothes") if brand_names(line.brand)]
        self._scored_runs = {run for text in scored for run in runs_of(text)}

        self.titles = corpora.labelled("jd_train_fine")
        self.deals = self._allowed(model_labelled(corpora, "deals_2025", ("", DEAL_SPLITS[0])))
        self.other_listings = self._model_labelled("shop_titles", "catalogue_office", "shop_queries")
        written = retyped(written_words("launches"), _AS_WRITTEN)
        self.posts = self._model_labelled("hot_searches", "shop_reviews") + self._allowed(written)
        self._labeller = Labeller(self._teacher_stages(), _TASKS, pretrained, work, report)

    def taught_listings(self) -> list[Labelled]:
        return self._taught_from(_LISTINGS)

    def written_titles(self) -> list[Labelled]:
        """They were written with brands, kinds and models. The teacher adds the attributes, and tells series apart."""
        written = self._allowed(retyped(written_words("shop_titles"), _AS_WRITTEN))
        return list(map(_completed, written, self.taught([text.text for text in written])))

    def taught_posts(self) -> list[Labelled]:
        return self._taught_from(_POSTS)

    def unseen_listings(self) -> list[tuple[list[Labelled], list[str]]]:
        """Deals and titles that `commerce` does not learn from: some labelled, and more of them bare."""
        streams = [self.unlabelled(name)[: -_STREAMED - 1 : -1] for name in ("deals_2025", "shop_titles")]
        return [(self.taught(texts[:_STREAMED_AND_LABELLED]), texts) for texts in streams]

    def _taught_from(self, counts: Mapping[str, int]) -> list[Labelled]:
        texts = [text for name, count in counts.items() for text in self.taught(self.unlabelled(name)[:count])]
        # Training counts names in folds of consecutive texts, so each fold must have texts of every kind.
        return Random(0).sample(texts, len(texts))

    def taught(self, texts: Sequence[str]) -> list[Labelled]:
        """As the teacher labels them."""
        examples = self._labeller.label_all_tasks(texts)
        return [with_roles(Labelled(each.text, each.labels["types"]), each.labels["roles"]) for each in examples]

    def unlabelled(self, name: str) -> list[str]:
        """A corpus's other texts that may be learned from, shuffled."""
        last = {"deals_2025": DEAL_SPLITS[0], "hot_searches": HEADLINE_SPLITS[0]}.get(name, "9999")
        later = {line.text for line in self.corpora.records(name) if line.ts and f"{line.ts:%Y-%m}" >= last}
        texts = [text for text in unscored(self.corpora, name) if text not in later and text not in self._labelled]
        if name == "shop_reviews":
            texts = short_reviews(texts)
        return list(filter(self.is_allowed, texts))

    def is_allowed(self, text: str) -> bool:
        """Not if it is much like a scored deal or catalogue title, or holds a scored name."""
        return self._scored_runs.isdisjoint(runs_of(text)) and not holds_scored_name(self.corpora, text)

    @cached_property
    def _labelled(self) -> set[str]:
        return {text.text for text in self.deals + self.other_listings + self.posts}

    def _allowed(self, texts: Iterable[Labelled]) -> list[Labelled]:
        return [text for text in texts if self.is_allowed(text.text)]

    def _model_labelled(self, *names: str) -> list[Labelled]:
        return self._allowed(text for name in names for text in model_labelled(self.corpora, name))

    def _teacher_stages(self) -> list[list[Example]]:
        # The last tenth of JD's titles is for choosing settings.
        random, titles = Random(0), self.titles[: len(self.titles) * 9 // 10]
        others = self.deals + self.other_listings + self.posts
        brands = {"brand": listed_brands(self.corpora)}
        swapped = [with_names_swapped(text, brands, random) for text in self.deals[::2] + self.other_listings[::2]]
        return [list(map(_as_example, texts)) for texts in (titles + others, titles + others + swapped + self.posts)]


def _completed(written: Labelled, taught: Labelled) -> Labelled:
    labels = []
    for own in written.entities:
        other = next((each for each in taught.entities if (each.start, each.end) == (own.start, own.end)), own)
        is_series = other.type == "series" and own.type != "product"
        labels.append(other if is_series else replace(own, role=other.role))
    taken = {position for own in labels for position in range(own.start, own.end)}
    labels += [
        each for each in taught.entities if each.type != "product" and taken.isdisjoint(range(each.start, each.end))
    ]
    return Labelled(written.text, sorted(labels))


def _as_example(text: Labelled) -> Example:
    roles = [Label(label.start, label.end, label.role) for label in text.entities if label.role != ROLES[MAIN]]
    return Example(text.text, {"types": text.entities, "roles": roles})
