"""How `music` is made."""

import re
from collections.abc import Sequence
from pathlib import Path
from random import Random

from shengci.core.corpora import Corpora, Labelled
from shengci.recognizer.model import Model
from shengci.recognizer.paper.music import RULES_FILE
from shengci.recognizer.paper.rules import TYPES as MUSIC_TYPES
from shengci.recognizer.paper.rules import write_rules
from shengci.recognizer.training.crf import Descent
from shengci.recognizer.training.fitting import TEMPLATES, Recipe, TrainingSet, fit_model
from shengci.recognizer.training.papers import count_music, learn_rules
from shengci.recognizer.training.personal_names import about_uncommon_names
from shengci.recognizer.training.recipes.shared import (
    OF_MUSIC,
    bare_texts,
    chat_sentences,
    music_library,
    music_sentences,
    other_news,
    shared_clusters,
    tagged_headlines,
)
from shengci.recognizer.training.sentences import invented, retyped, strings_of, with_names_swapped
from shengci.recognizer.training.written import SHORT_TEXTS, written_words

_MUSIC_TEMPLATES = (
    *("bracket", "bracket_before bracket", "bracket_after bracket", "bracket cue_before", "bracket cue_after"),
    *("bracket cues", "cue_before tag place", "cue_after tag place", "name_before bracket", "name_after tag"),
    *("name cues", "cues tag", "from_start", "to_end", "name_before cue_before", "word_2_before bracket"),
)


def music_model(corpora: Corpora, general: Model, news: Sequence[Labelled]) -> Model:
    """`news` is all or part of music_news. There is too little text to learn better term weights than fixed pulls."""
    random, library, commands = Random(0), music_library(), corpora.labelled("music_commands_train")
    others = other_news(corpora)
    written = retyped(written_words("music"), {kind: kind for kind in (*MUSIC_TYPES, "person", "work")})
    listed = {kind: corpora.names("names_music", kind) for kind in MUSIC_TYPES[:2]}
    people, titles = strings_of(others, "person"), strings_of([*commands, *news, *written], "song")
    pools = {"singer": listed["singer"] + people, "band": listed["band"], "song": titles, "album": titles}
    swapped = [with_names_swapped(text, pools, random) for text in [*news] * 4 + written]
    musical = "|".join([OF_MUSIC, *map(re.escape, library)])
    headlines = tagged_headlines(corpora, general, 5000, unless=musical)
    short = retyped(
        [text for name in SHORT_TEXTS for text in written_words(name)], {"person": "person", "work": "work"}
    )
    shop = bare_texts(corpora, "shop_titles", 1000, unless=OF_MUSIC)
    fills = {"P": [("person", people)], "W": [("work", strings_of(others, "work")), ("work", titles)]}
    of_works = invented("work_sentences.txt", fills, 1500, random, most_clauses=2)
    recipe = Recipe(
        types=MUSIC_TYPES,
        hidden_types=["person", "work"],
        templates=TEMPLATES + _MUSIC_TEMPLATES,
        library=library,
        clusters=shared_clusters(corpora),
        descent=Descent(epochs=20, miss=0.5, most_features=120_000),
    )
    model = fit_model(
        [
            TrainingSet(news, visits=2),
            TrainingSet(commands, visits=4),
            TrainingSet(written, visits=1.5),
            TrainingSet(swapped, visits=0.25, counted=False),
            TrainingSet(music_sentences(corpora, titles, 12_000), visits=0.2, counted=False),
            TrainingSet(others, visits=0.2, counted=False),
            TrainingSet(about_uncommon_names(others, 2000, random), visits=0.3, counted=False),
            TrainingSet([text for text in short if not re.search(musical, text.text)], visits=0.5, counted=False),
            TrainingSet(headlines + shop + of_works + chat_sentences(600), visits=0.4, counted=False),
        ],
        recipe,
    )
    return Model(model.arrays | count_music([news, commands], library))


def write_music(model: Model, corpora: Corpora, news: Sequence[Labelled], folder: Path) -> None:
    """With the rules of the published method. `news` is the part of music_news that the model has learned from."""
    model.save(folder / "music.npz")
    write_rules(folder / RULES_FILE, learn_rules([*news, *corpora.labelled("music_commands_train")]))
