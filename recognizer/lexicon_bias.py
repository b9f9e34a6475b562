"""How a lexicon's terms bear on one model: by the weights that it learned for them, or else by fixed pulls.

A typed term pulls towards its type, and any other towards staying whole. A person's term always does so.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.lexicon.snapshot import Snapshot
from shengci.recognizer.chain import Spans
from shengci.recognizer.columns import Description
from shengci.recognizer.entities import BROADER_TYPES
from shengci.recognizer.model import LEARNED, NO_KIND, Model
from shengci.recognizer.unigram import ACCEPTED, ORG, Unigram

# In nats for each character.
_BY_PERSON, _BY_UNIGRAM, _WHOLENESS = 8.0, 1.0, 0.5
_NO_NATS = np.zeros(0, np.float32)


class Matches(NamedTuple):
    """A lexicon, and where its terms are in a batch."""

    lexicon: Snapshot
    spans: Spans

    def by_person(self) -> NDArray[np.bool_]:
        return np.array(self.lexicon.by_person)[self.spans[:, 2]]

    def as_kinds_of(self, model: Model) -> Spans:
        """To the general model, a singer is a person."""
        names = (BROADER_TYPES.get(kind, kind) if kind and model.is_general else kind for kind in self.lexicon.types)
        kinds = [model.types.index(name) if name in model.types else NO_KIND for name in names]
        spans = self.spans.copy()
        spans[:, 2] = np.array(kinds)[spans[:, 2]]
        return spans


class LexiconBias:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._cached: tuple[Snapshot, int, Unigram] | None = None

    def of(self, description: Description, matches: Matches) -> tuple[Spans, NDArray[np.float32]]:
        if not len(matches.spans):
            return matches.spans, _NO_NATS
        terms, by_person = matches.as_kinds_of(self._model), matches.by_person()
        nats = np.where(terms[:, 2] == NO_KIND, _WHOLENESS, np.where(by_person, _BY_PERSON, self._model.trust_in_votes))
        if self._model.term_weights is not None:
            nats[~by_person] = LEARNED
        elif unigram := self.unigram(matches.lexicon):
            untyped = np.array([kind is None for kind in matches.lexicon.types])[matches.spans[:, 2]]
            likely = untyped & (unigram.probabilities(description.words, terms) > ACCEPTED)
            terms[likely, 2], nats[likely] = self._model.types.index(ORG), _BY_UNIGRAM
        return terms, nats.astype(np.float32)

    def unigram(self, lexicon: Snapshot) -> Unigram | None:
        """The model's, with the counts of the names that people have typed as organisations."""
        if self._model.unigram is None:
            return None
        if self._cached is None or self._cached[:2] != (lexicon, lexicon.people_changes):
            names = lexicon.typed_by_people.get(ORG, set()).copy()
            self._cached = lexicon, lexicon.people_changes, self._model.unigram.with_names(names)
        return self._cached[2]
