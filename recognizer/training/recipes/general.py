"""How `general` is made, with its judge of usage."""

from collections.abc import Iterable, Sequence
from random import Random
from typing import NamedTuple

from shengci.core.corpora import Label, Labelled
from shengci.recognizer.entities import GENERAL_TYPES
from shengci.recognizer.model import Model
from shengci.recognizer.training.consensus import with_known_titles
from shengci.recognizer.training.crf import Descent
from shengci.recognizer.training.fitting import TEMPLATES, Recipe, TrainingSet, fit_model
from shengci.recognizer.training.personal_names import about_uncommon_names
from shengci.recognizer.training.recipes.shared import chat_sentences, firm_sentences, music_sentences, shared_clusters
from shengci.recognizer.training.sentences import retyped, strings_of, with_names_swapped
from shengci.recognizer.training.teacher_labels import TeacherLabels
from shengci.recognizer.training.term_weights import (
    Miner,
    learn_term_weights,
    pulls_of_names,
    pulls_of_terms,
    samples_along,
    with_term_weights,
)
from shengci.recognizer.training.true_labels import AS_GENERAL, TrueLabels
from shengci.recognizer.training.usage_fitting import Stream, fit_cues, fit_judge, judgements, with_works_renamed
from shengci.recognizer.training.written import SHORT_TEXTS, known_works, written_words

_GENERAL_TEMPLATES = (
    *("from_start cluster", "to_end cluster", "bracket", "tag_2_before tag_before tag", "tag tag_after tag_2_after"),
)
_FIRST_STREAMED_MONTH = "2022-03"
_SPARE_TITLES, _RENAMED_STREAMS = 5, 5
_EXTRA_PULL_OF_WORKS = (1, 3, 5, 5)
"""In nats a character, by certainty. The teacher misses many works, so its labels teach too weak a pull."""
_EXTRA_PULL_OF_FIRMS = 2
"""Of a term. A new firm's name often reads like a person's, which the firms in the streams seldom do."""


def general_model(true: TrueLabels, taught: TeacherLabels, mine: Miner) -> Model:
    """A lesser model, to which some streams and their names are new, shows how far to believe usage and a lexicon."""
    streams = _general_streams(true, taught)
    seen = _general_texts(true, taught)
    spare_titles = [title for title in known_works()[::_SPARE_TITLES] if len(title) > 1]
    unseen = _without_streams(seen, streams, spare_titles)
    known = set(known_works())
    streams += [with_works_renamed(streams[0], known, spare_titles, Random(seed)) for seed in range(_RENAMED_STREAMS)]
    lesser, recipe = _fit_general(true, taught, unseen)
    lesser = Model(lesser.arrays | (cues := fit_cues(lesser, _cue_streams(unseen))))
    usages = [stream.usages(lesser) for stream in streams]
    lesser = Model(lesser.arrays | (judge := fit_judge(lesser, streams, usages)))
    samples = [
        sample
        for stream, own in zip(streams, usages, strict=True)
        for sample in samples_along(stream, mine(stream.texts), list(judgements(own, lesser)))
    ]
    model = Model(_fit_general(true, taught, seen)[0].arrays | cues | judge)
    weights = learn_term_weights(lesser, recipe, samples) + pulls_of_names(model, "work", _EXTRA_PULL_OF_WORKS)
    return with_term_weights(model, weights + pulls_of_terms(model, "org", _EXTRA_PULL_OF_FIRMS))


class _GeneralTexts(NamedTuple):
    headlines: list[Labelled]
    short: list[Labelled]
    prose: list[Labelled]
    news: list[Labelled]
    posts: list[Labelled]
    older_news: list[Labelled]
    reviews: list[Labelled]
    titles: list[Labelled]
    works: list[Labelled]
    """The well-known titles, each as a text."""


def _general_texts(true: TrueLabels, taught: TeacherLabels) -> _GeneralTexts:
    # Neither of these labels works, so their texts that may hold one are left out.
    unquoted = {text for name in ("msra_train", "weibo_ner") for text in true.corpora.texts(name) if "《" not in text}
    return _GeneralTexts(
        headlines=with_known_titles(taught.headlines, known_works()),
        short=retyped([text for name in SHORT_TEXTS for text in written_words(name)], AS_GENERAL),
        prose=retyped(written_words("music") + written_words("technical"), AS_GENERAL),
        news=true.general("cluener"),
        posts=[text for text in true.general("weibo_ner") if text.text in unquoted],
        older_news=[text for text in true.general("msra_train") if text.text in unquoted],
        reviews=taught.reviews("general"),
        titles=retyped(true.titles[::2] + written_words("shop_titles"), {"brand": "org"}),
        works=[Labelled(title, [Label(0, len(title), "work")]) for title in known_works()],
    )


def _general_streams(true: TrueLabels, taught: TeacherLabels) -> list[Stream]:
    def last_part(texts: list[Labelled], parts: int, unlabelled_types: Sequence[str] = ()) -> Stream:
        own = texts[-len(texts) // parts :]
        return Stream([text.text for text in own], own, unlabelled_types, weight=0.3)

    texts = _general_texts(true, taught)
    return [
        Stream(*taught.headline_stream(_FIRST_STREAMED_MONTH)),
        last_part(texts.news, 4),
        last_part(texts.posts, 2),
        last_part(texts.older_news, 8, ["work"]),
        last_part(texts.reviews, 2),
        last_part(texts.titles[: len(true.titles) // 2], 2, ["org"]),
    ]


def _without_streams(texts: _GeneralTexts, streams: Sequence[Stream], titles: Iterable[str]) -> _GeneralTexts:
    """Without the streams' texts, and any text that names a person or a work that is new in the headlines' stream."""
    streamed = {text for stream in streams for text in stream.texts}
    earlier = [text for text in texts.headlines if text.text not in streamed]
    new = {
        name
        for kind in ("person", "work")
        for name in {*strings_of(streams[0].labelled, kind)} - {*strings_of(earlier, kind)}
    }
    new.update(titles)
    return _GeneralTexts._make(
        [text for text in some if text.text not in streamed and new.isdisjoint(e.of(text.text) for e in text.entities)]
        for some in texts
    )


def _cue_streams(texts: _GeneralTexts) -> list[Stream]:
    return [
        Stream((), texts.headlines),
        Stream((), texts.short, weight=2),
        Stream((), texts.prose + texts.news + texts.posts + texts.reviews),
        Stream((), texts.older_news[::5], ["work"], weight=0.5),
        Stream((), texts.titles[::2], ["org"], weight=0.5),
    ]


def _fit_general(true: TrueLabels, taught: TeacherLabels, texts: _GeneralTexts) -> tuple[Model, Recipe]:
    corpora, random, headlines, short = true.corpora, Random(0), texts.headlines, texts.short
    works, older = [title.text for title in texts.works], [text for text in texts.older_news if text.entities]
    names = {"person": strings_of(headlines, "person"), "work": strings_of(headlines, "work") + works}
    swapped = [with_names_swapped(text, names, random) for text in headlines + short * 3 if text.entities]
    commands = true.general("music_commands_train")
    written = firm_sentences(corpora, 4000) + music_sentences(corpora, strings_of(commands, "work"), 4000)
    uncommon = about_uncommon_names(headlines + short + texts.news + older, 12_000, random)
    recipe = Recipe(
        types=GENERAL_TYPES,
        templates=TEMPLATES + _GENERAL_TEMPLATES,
        library=dict.fromkeys(works, "work"),
        clusters=shared_clusters(corpora),
        trust_in_votes=2.0,
        descent=Descent(epochs=10, miss=1, most_features=250_000),
    )
    sets = [
        TrainingSet(headlines),
        TrainingSet(swapped, visits=0.3, counted=False),
        TrainingSet(short, visits=2),
        TrainingSet(texts.prose),
        TrainingSet(texts.news),
        TrainingSet(texts.posts),
        TrainingSet(older, visits=0.3, convention=1),
        TrainingSet(commands, visits=0.3, convention=2, counted=False),
        TrainingSet(retyped(written, AS_GENERAL) + uncommon, visits=0.5, counted=False),
        TrainingSet(texts.reviews + chat_sentences(600), visits=0.5, counted=False),
        TrainingSet(texts.titles, visits=0.3, counted=False),
    ]
    return fit_model(sets, recipe), recipe
