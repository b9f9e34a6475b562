"""How `commerce` is made."""

import re
from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np
from numpy.typing import NDArray

from shengci.core.corpora import Label, Labelled
from shengci.recognizer.entities import COMMERCE_TYPES, NAMING_TYPES, RANKER_SHOP_TYPES
from shengci.recognizer.model import Model
from shengci.recognizer.roles import FITS, PART, ROLES
from shengci.recognizer.term_features import rows_of_kind
from shengci.recognizer.training.consensus import with_second_opinion
from shengci.recognizer.training.crf import Descent
from shengci.recognizer.training.fitting import Recipe, TrainingSet, fit_model
from shengci.recognizer.training.recipes.shared import bare_texts, chat_sentences, has_only, shared_clusters
from shengci.recognizer.training.role_fitting import fit_roles
from shengci.recognizer.training.sentences import (
    led_by,
    listed_brands,
    retyped,
    strings_of,
    with_names_swapped,
    without_marks,
)
from shengci.recognizer.training.shop_labels import ShopLabels
from shengci.recognizer.training.term_weights import (
    Miner,
    Sample,
    learn_term_weights,
    lexicon_of,
    with_term_weights,
    with_voted_types,
)
from shengci.recognizer.training.true_labels import AS_GENERAL
from shengci.recognizer.training.written import SHORT_TEXTS, known_works, written_words

# With fourteen types each template is dear, so these are only the ones that pay.
_COMMERCE_TEMPLATES = (
    *("char", "char-1", "char+1", "char_2_before", "char_2_after", "char-1 char", "char char+1", "char-1 char char+1"),
    *("char_2_before char-1", "char+1 char_2_after", "class-1 class class+1", "cluster-1 cluster", "cluster cluster+1"),
    *("word place", "word_before place", "word_after place", "tag place suffix", "shape place", "shape word_before"),
    *("name", "name-1 name name+1", "name_ends-1 name_starts", "name_ends name_starts+1", "from_start name"),
    *("repeats char", "bracket", "phrase class", "coverage from_start place", "coverage name"),
    *("tag_before tag place", "tag tag_after place", "shares place", "name_ends"),
)
_PART = ROLES[PART]


def commerce_model(shop: ShopLabels, mine: Miner) -> Model:
    recipe = Recipe(
        types=COMMERCE_TYPES,
        hidden_types=[_PART],
        main_types=len(RANKER_SHOP_TYPES),
        templates=_COMMERCE_TEMPLATES,
        clusters=shared_clusters(shop.corpora),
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
        Sample(lexicon_of(with_voted_types(mine(stream), model)), _with_parts_typed(some))
        for some, stream in shop.unseen_listings()
    ]
    return with_term_weights(model, of_brands_only(learn_term_weights(model, recipe, streams)))


def of_brands_only(term_weights: NDArray[np.float32]) -> NDArray[np.float32]:
    """A brand is one wherever it stands. What any other word of a title is depends on the title: 手机, 适用手机."""
    rows = rows_of_kind(COMMERCE_TYPES.index("brand"))
    kept = np.zeros_like(term_weights)
    kept[rows] = term_weights[rows]
    return kept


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
    about_people, works = [text for text in short if has_only(text, "person", "work")], {"work": known_works()}
    about_people += [with_names_swapped(text, works, random) for text in about_people]
    no_goods = retyped(about_people, {}) + chat_sentences(600)
    no_goods += bare_texts(corpora, "daily_train", 1000) + bare_texts(corpora, "music_commands_train", 1000)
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


def _with_parts_typed(texts: Sequence[Labelled]) -> list[Labelled]:
    """The name of a part or a gift is of a type of its own, which is not reported."""

    def typed(label: Label) -> Label:
        return Label(label.start, label.end, _PART) if label.role == _PART and label.type in NAMING_TYPES else label

    return [Labelled(text.text, list(map(typed, text.entities))) for text in texts]


def _is_parted_by_han(title: Labelled) -> bool:
    """It has spaces, and none of them is all that keeps two Latin words or numbers apart."""
    return " " in title.text and not re.search("[A-Za-z0-9] +[A-Za-z0-9]", title.text)
