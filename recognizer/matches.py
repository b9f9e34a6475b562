"""Where a lexicon's terms and names are in a batch, and how far each use is to be believed."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.lexicon.dictionary import base_dictionary
from shengci.lexicon.folding import HAN, Batch, class_table
from shengci.lexicon.names import Reading
from shengci.lexicon.occurrences import find_all
from shengci.lexicon.snapshot import Snapshot
from shengci.recognizer.chain import Spans, as_spans
from shengci.recognizer.columns import Words
from shengci.recognizer.entities import BROADER_TYPES
from shengci.recognizer.model import NO_KIND, Model
from shengci.recognizer.term_matching import find_terms, log_chances, words_at_edges

_BINDING_SURPRISE = 15.0
"""In nats. A listed word binds if a list of that length holds it by chance less often than this says."""
_NATS_A_LETTER = 3.3
"""jieba knows no Latin words, so the longer one is, the rarer it is taken to be."""
_EVERYDAY_LOG_CHANCE = -15.0
# jieba's parts of speech. Adverbs, pronouns, numerals, prepositions and conjunctions open a phrase.
_OPENING_TAGS = ("d", "zg", "r", "m", "p", "c")
# Particles, prepositions, suffixes such as 们 and words of position close one.
_CLOSING_TAGS = ("u", "y", "p", "k", "f")
_NO_SPANS = as_spans([])


class Matches(NamedTuple):
    lexicon: Snapshot
    spans: Spans
    """The terms. Each kind is the term's value in the lexicon's table. The next three have a value for each span."""
    binds: NDArray[np.bool_]
    """Its type stands, whatever the context."""
    stands_alone: NDArray[np.bool_]
    """It is tagged where no model has an entity."""
    surprises: NDArray[np.float64]
    """For a listed word that only counts where its context agrees: how unlikely it is there by chance. Else NaN."""
    names: Spans
    readings: Sequence[Reading]

    @classmethod
    def of(cls, lexicon: Snapshot, batch: Batch, words: Words | None, model_types: Collection[str] = ()) -> "Matches":
        """With no `words` there is no model: no name is looked for, and nothing could judge a context."""
        names, spans = lexicon.names, find_terms(lexicon.table, batch, words)
        found = find_terms(names.table, batch, words) if words and names.readings else _NO_SPANS
        binds, stands_alone = np.array(lexicon.by_person)[spans[:, 2]], np.ones(len(spans), np.bool_)
        surprises = np.full(len(spans), np.nan)
        if words and len(spans):
            values = list(zip(lexicon.types, lexicon.origins, strict=False))
            is_listed = np.array([origin == "listed" and kind in model_types for kind, origin in values])[spans[:, 2]]
            if is_listed.any():
                surprises[is_listed] = _surprises(lexicon, batch, words, spans[is_listed])
                binds[is_listed] = stands_alone[is_listed] = surprises[is_listed] >= _BINDING_SURPRISE
                surprises[binds] = np.nan
            is_mined = np.array([origin == "mined" for _, origin in values])[spans[:, 2]]
            if is_mined.any():
                stands_alone[is_mined] = ~_are_everyday_phrases(batch, words, spans[is_mined])
        return cls(lexicon, spans, binds, stands_alone, surprises, found, names.readings)

    def as_kinds_of(self, model: Model) -> Spans:
        spans = self.spans.copy()
        spans[:, 2] = np.array([kind_in(model, kind) for kind in self.lexicon.types])[spans[:, 2]]
        return spans


def may_bear_on(lexicon: Snapshot, batch: Batch) -> bool:
    """If not, the models find the same in these texts with the lexicon and without it."""
    if lexicon.corrections.texts or (lexicon.names.readings and len(find_all(lexicon.names.table, batch.codes))):
        return True
    return len(find_all(lexicon.table, batch.codes)) > 0


def kind_in(model: Model, kind: str | None) -> int:
    """To the general model, a singer is a person."""
    name = BROADER_TYPES.get(kind, kind) if kind and model.is_general else kind
    return model.types.index(name) if name in model.types else NO_KIND


def known_types(models: Sequence[Model]) -> set[str]:
    """Those for which some model can say whether a context agrees."""
    return {kind for model in models for kind in model.types}


def _surprises(lexicon: Snapshot, batch: Batch, words: Words, spans: Spans) -> NDArray[np.float64]:
    """0 for a word of jieba's dictionary, or a phrase of whole such words. A longer list matches more by chance."""
    lengths, (firsts, lasts) = spans[:, 1] - spans[:, 0], words_at_edges(words, spans)
    short_words = np.append(0, np.cumsum(np.diff(words.edges) == 1))
    han_characters = np.append(0, np.cumsum(class_table()[batch.codes] == HAN))
    han = han_characters[spans[:, 1]] - han_characters[spans[:, 0]]
    is_coined = (han < lengths) | (lasts > firsts) & (short_words[lasts + 1] > short_words[firsts])
    nats = np.where(han > 0, -log_chances(words, spans), _NATS_A_LETTER * lengths)
    values, places = np.unique(spans[:, 2], return_inverse=True)
    list_lengths = np.array([lexicon.count(value) for value in values.tolist()])[places]
    return np.asarray(np.maximum(nats - np.log(np.maximum(list_lengths, 1)), 0) * is_coined)


def _are_everyday_phrases(batch: Batch, words: Words, spans: Spans) -> NDArray[np.bool_]:
    """With a function word at one end (孩子们), a verb and its object (浪费钱), or of very common words (好用)."""
    firsts, lasts = words_at_edges(words, spans)
    first, last = words.tags[firsts], words.tags[lasts]
    has_function_word = _tags_like(_OPENING_TAGS)[first] | _tags_like(_CLOSING_TAGS)[last]
    has_object = _tags_like(("v",))[first] & _tags_like(("n",))[last] & (spans[:, 1] - spans[:, 0] == 3)
    is_phrase = (has_function_word | has_object) & (lasts - firsts < 3) | (
        log_chances(words, spans) > _EVERYDAY_LOG_CHANCE
    )
    return np.asarray(is_phrase & (class_table()[batch.codes[spans[:, 0]]] == HAN))


@cache
def _tags_like(prefixes: tuple[str, ...]) -> NDArray[np.bool_]:
    return np.array([name.startswith(prefixes) for name in base_dictionary().tag_names])
