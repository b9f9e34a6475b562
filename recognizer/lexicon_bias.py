"""How a lexicon's terms bear on one model: by the weights that it learned for them, or else by fixed pulls.

A typed term pulls towards its type, and any other towards staying whole. A person's term always does so.
"""

import numpy as np

from shengci.lexicon.snapshot import Snapshot
from shengci.recognizer.chain import Spans, as_spans
from shengci.recognizer.columns import Description
from shengci.recognizer.matches import Matches, kind_in
from shengci.recognizer.model import NO_KIND, Bias, Model
from shengci.recognizer.term_features import kind_of_name
from shengci.recognizer.unigram import ACCEPTED, ORG, Unigram

# In nats for each character.
_BY_PERSON, _BY_UNIGRAM, _WHOLENESS = 8.0, 1.0, 0.5
# In nats for a whole listed word: the least, and what each nat of its surprise adds.
_LISTED, _LISTED_BY_SURPRISE = 1.0, 0.05
_NO_BIAS = Bias(as_spans([]), np.zeros(0, np.float32))


class LexiconBias:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._cached: tuple[Snapshot, int, Unigram] | None = None

    def of(self, description: Description, matches: Matches) -> Bias:
        bias = self._of_terms(description, matches) if len(matches.spans) else _NO_BIAS
        if self._model.term_weights is None or not len(matches.names):
            return bias
        return bias._replace(learned=np.concatenate([bias.learned, self._names(matches)]))

    def _of_terms(self, description: Description, matches: Matches) -> Bias:
        terms, is_listed = matches.as_kinds_of(self._model), ~np.isnan(matches.surprises)
        is_typed = terms[:, 2] != NO_KIND
        pulls = np.where(is_typed, np.where(matches.binds, _BY_PERSON, self._model.trust_in_votes), _WHOLENESS)
        likely = np.zeros(len(terms), np.bool_)
        if unigram := self.unigram(matches.lexicon):
            untyped = np.array([kind is None for kind in matches.lexicon.types])[matches.spans[:, 2]]
            likely = untyped & (unigram.probabilities(description.words, terms) > ACCEPTED)
            terms[likely, 2], pulls[likely] = self._model.types.index(ORG), _BY_UNIGRAM
        is_hinted = is_listed & is_typed
        hints = (_LISTED + _LISTED_BY_SURPRISE * matches.surprises[is_hinted]).astype(np.float32)
        is_pulled = ~is_listed & (matches.binds | likely | (self._model.term_weights is None))
        learned = terms[~(is_listed | is_pulled)]
        return Bias(terms[is_pulled], pulls[is_pulled].astype(np.float32), terms[is_hinted], hints, learned)

    def _names(self, matches: Matches) -> Spans:
        """Those of the model's types, as kinds of `term_features`."""
        readings, spans = matches.names[:, 2] - 1, matches.names.copy()
        kinds = np.array([kind_in(self._model, reading.type) for reading in matches.readings], np.int64)[readings]
        certainties = np.array([reading.certainty for reading in matches.readings], np.int64)[readings]
        spans[:, 2] = kind_of_name(kinds, certainties, len(self._model.types))
        return np.asarray(spans[kinds != NO_KIND])

    def unigram(self, lexicon: Snapshot) -> Unigram | None:
        """The model's, with the counts of the names that people have typed as organisations."""
        if self._model.unigram is None:
            return None
        if self._cached is None or self._cached[:2] != (lexicon, lexicon.people_changes):
            names = lexicon.typed_by_people.get(ORG, set()).copy()
            self._cached = lexicon, lexicon.people_changes, self._model.unigram.with_names(names)
        return self._cached[2]
