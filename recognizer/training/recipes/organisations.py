"""How `org` is made."""

from random import Random

import numpy as np
from numpy.typing import NDArray

from shengci.core.corpora import Corpora, Labelled
from shengci.recognizer.model import Model
from shengci.recognizer.training.crf import Descent
from shengci.recognizer.training.fitting import TEMPLATES, Recipe, TrainingSet, fit_model
from shengci.recognizer.training.papers import count_organisations
from shengci.recognizer.training.personal_names import about_uncommon_names
from shengci.recognizer.training.recipes.shared import (
    AS_ORG,
    bare_texts,
    chat_sentences,
    firm_sentences,
    has_only,
    shared_clusters,
    tagged_headlines,
)
from shengci.recognizer.training.term_weights import Miner, learn_term_weights, samples_along, with_term_weights
from shengci.recognizer.training.usage_fitting import Stream, judgements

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
_OF_ORGANISATIONS = "公司|大学|集团|[厂院局社队部]"


def organisation_model(corpora: Corpora, general: Model, mine: Miner) -> Model:
    daily, msra = corpora.labelled("daily_train", AS_ORG), corpora.labelled("msra_train", AS_ORG)
    about_people = [text for text in tagged_headlines(corpora, general, 12_000) if has_only(text, "person", "work")]
    recipe = Recipe(
        types=["org"],
        hidden_types=["person", "place"],
        templates=TEMPLATES + _ORG_TEMPLATES,
        clusters=shared_clusters(corpora),
        descent=Descent(epochs=16, miss=2, most_features=300_000),
    )
    model = fit_model(
        [
            TrainingSet(daily),
            TrainingSet(firm_sentences(corpora, 6000), visits=0.3, counted=False),
            TrainingSet(msra[: len(msra) - len(corpora.held_out("msra_train"))], convention=1),
            TrainingSet(corpora.labelled("cluener", AS_ORG), visits=0.5, convention=2),
            TrainingSet(corpora.labelled("weibo_ner", AS_ORG), convention=2),
            TrainingSet(bare_texts(corpora, "shop_titles", 3000, unless=_OF_ORGANISATIONS), visits=0.5, counted=False),
            TrainingSet(about_uncommon_names(daily, 3000, Random(0)), visits=0.3, counted=False),
            TrainingSet(about_people + chat_sentences(1000), visits=0.3, counted=False),
        ],
        recipe,
    )
    model = Model(model.arrays | count_organisations(daily) | {"legal_names": np.array(True)})
    return with_term_weights(model, _term_weights(daily, recipe, general, mine))


def _term_weights(daily: list[Labelled], recipe: Recipe, general: Model, mine: Miner) -> NDArray[np.float32]:
    """The model has seen all the news, so a lesser one that has seen only the earlier days learns these.

    That one needs a lexicon more than the model does, so they are halved.
    """
    earlier, later = daily[: len(daily) * 3 // 4], daily[len(daily) * 3 // 4 :]
    lesser = Model(fit_model([TrainingSet(earlier)], recipe).arrays | count_organisations(earlier))
    stream = Stream([text.text for text in later], later)
    judged = list(judgements(stream.usages(general), general))
    return learn_term_weights(lesser, recipe, samples_along(stream, mine(stream.texts), judged)) * np.float32(0.5)
