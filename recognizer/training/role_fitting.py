"""Training the chain that gives each name in a title its role."""

from collections.abc import Sequence

import numpy as np

from shengci.core.cache import Arrays
from shengci.lexicon.folding import Batch
from shengci.recognizer.columns import Description
from shengci.recognizer.entities import COMMERCE_TYPES
from shengci.recognizer.features import parse_templates
from shengci.recognizer.roles import MAIN, ROLES, EntityColumn, entity_features
from shengci.recognizer.training import crf
from shengci.recognizer.training.counts import gold_spans
from shengci.recognizer.training.fitting import TrainingSet

_TEMPLATES = (
    *("text type", "start type", "ending type same_ending", "before type after", "pair_after type"),
    *("from_start type type+1", "gap type type-1", "gap+1 type type+1", "cue type", "cue cue_distance"),
    *("bracket type from_start", "brands_before type same_type", "next_product type", "next_ending type"),
    *("last_product type", "usual_product type", "usual_ending type", "usual_ending text", "text-1 type"),
    *("text+1 type", "text next_ending", "usual_ending ending type"),
)
_DESCENT = crf.Descent(epochs=10, margin=1.0, miss=1.0, most_features=60_000)


def fit_roles(sources: Sequence[TrainingSet]) -> Arrays:
    templates = parse_templates(_TEMPLATES, EntityColumn)
    keys, states, lengths, visits = [], [], [], []
    for source in sources:
        batch = Batch.of([text.text for text in source.texts])
        spans = gold_spans(source.texts, batch, COMMERCE_TYPES)
        features, _, rows = entity_features(Description.of(batch), spans, templates)
        roles = [
            ROLES.index(label.role) for text in source.texts for label in text.entities if label.type in COMMERCE_TYPES
        ]
        keys.append(features)
        states.append(np.array([*roles, MAIN], np.int32)[rows])
        lengths.append(np.diff(np.flatnonzero(rows < 0), prepend=-1))
        visits.append(np.full(len(lengths[-1]), source.visits, np.float64))
    starts = np.append(0, np.cumsum(np.concatenate(lengths)))
    lines = crf.Lines(np.hstack(keys), np.hstack(states), starts, np.zeros(len(starts), np.uint32), np.hstack(visits))
    learned = crf.fit(lines, np.ones((len(ROLES), len(ROLES)), np.bool_), _DESCENT, lambda: None)
    fitted = learned.quantised(_DESCENT.most_features)
    return {f"roles.{name}": np.asarray(value) for name, value in {"templates": _TEMPLATES, **fitted._asdict()}.items()}
