"""Denoising a teacher's labels: by what it said of the same string elsewhere, or by a second model's opinion."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from msgspec.structs import replace

from shengci.core.corpora import Label, Labelled
from shengci.lexicon.folding import Batch, fold
from shengci.lexicon.occurrences import find_all, table_of
from shengci.lexicon.segmentation import cut
from shengci.recognizer.chain import Spans, spans_of, states_of
from shengci.recognizer.columns import Description, Words
from shengci.recognizer.entities import GENERAL_TYPES
from shengci.recognizer.matching import without_overlaps
from shengci.recognizer.model import Model
from shengci.recognizer.term_matching import log_chances
from shengci.recognizer.training.counts import gold_spans

_LEAST_USES = 3
_NAME_SHARE, _STRAY_SHARE = 0.5, 0.2
_TITLE_LOG_CHANCE = -25.0
"""Words that meet by chance less often than this can hardly be anything but the title."""
_WORD_LOG_CHANCE = -16.0
_WORK = GENERAL_TYPES.index("work")
_LEANING = 1.0
"""In nats for each character."""
_TEXTS_AT_ONCE = 1000


def by_consensus(texts: Sequence[Labelled]) -> list[Labelled]:
    """A string that is mostly labelled takes its usual type everywhere. One that seldom is loses its labels."""
    votes = Counter((fold(text.text[each.start : each.end]), each.type) for text in texts for each in text.entities)
    types = sorted({kind for _, kind in votes})
    numbers = {name: number for number, name in enumerate(dict.fromkeys(name for name, _ in votes), 1)}
    tally = np.zeros((len(numbers) + 1, len(types)), np.int64)
    for (name, kind), count in votes.items():
        tally[numbers[name], types.index(kind)] = count

    batch = Batch.of([text.text for text in texts])
    given, uses = gold_spans(texts, batch, types), find_all(table_of(numbers), batch.codes)
    given_names = np.array([numbers[fold(text.text[e.start : e.end])] for text in texts for e in text.entities], int)
    totals = np.bincount(uses[:, 2], minlength=len(tally))
    shares = tally.sum(axis=1) / np.maximum(totals, 1)
    agreed = uses[((totals >= _LEAST_USES) & (shares >= _NAME_SHARE))[uses[:, 2]]]
    agreed[:, 2] = tally.argmax(axis=1)[agreed[:, 2]]
    spans = _longest_first([agreed, given[shares[given_names] >= _STRAY_SHARE]], batch)
    return _labelled_with(spans, texts, batch, types)


def with_known_titles(texts: Sequence[Labelled], titles: Iterable[str]) -> list[Labelled]:
    """Every use of a title is a work, unless a longer name holds it.

    An everyday word is a work only if it is one of the titles, and is often labelled so.
    """
    keys, batch = sorted(set(map(fold, titles))), Batch.of([text.text for text in texts])
    given = gold_spans(texts, batch, GENERAL_TYPES)
    uses = find_all(table_of({key: number for number, key in enumerate(keys, 1)}), batch.codes)
    work_ends = np.zeros(len(batch.codes), np.int64)
    work_ends[given[:, 0]] = given[:, 1] * (given[:, 2] == _WORK)
    totals, labelled = (np.bincount(uses[:, 2], each) for each in (None, work_ends[uses[:, 0]] == uses[:, 1]))
    is_often_labelled = (labelled >= np.maximum(_STRAY_SHARE * totals, 2))[uses[:, 2]]
    words = Words.of(batch.codes, cut(batch))
    is_whole = np.isin(uses[:, :2], words.edges).all(axis=1)
    uses = uses[is_often_labelled | is_whole & (log_chances(words, uses) < _TITLE_LOG_CHANCE)]
    uses[:, 2] = _WORK
    # A teacher takes many an everyday word for a song.
    given = given[(given[:, 2] != _WORK) | (log_chances(words, given) < _WORD_LOG_CHANCE)]
    return _labelled_with(_longest_first([uses, given], batch), texts, batch, GENERAL_TYPES)


def _longest_first(spans: Sequence[Spans], batch: Batch) -> Spans:
    """Without overlaps. Of equals, the earlier."""
    joined = np.concatenate(spans)
    return without_overlaps(joined[np.argsort(joined[:, 0] - joined[:, 1], kind="stable")], len(batch.codes))


def with_second_opinion(texts: Sequence[Labelled], model: Model, types: Sequence[str]) -> list[Labelled]:
    """As the model reads them when it leans towards their labels. Together, the two err less than either."""
    relabelled = []
    for first in range(0, len(texts), _TEXTS_AT_ONCE):
        some = texts[first : first + _TEXTS_AT_ONCE]
        batch = Batch.of([text.text for text in some])
        emissions = model.emissions(Description.of(batch))
        given = states_of(gold_spans(some, batch, types), len(emissions))
        emissions[np.arange(len(given)), given] += _LEANING * model.arrays["unit"]
        spans = spans_of(model.chain.decode(emissions, batch.codes), len(types))
        relabelled += _labelled_with(spans, some, batch, types)
    roles = ([replace(each, type=each.role) for each in text.entities] for text in texts)
    return list(map(with_roles, relabelled, roles))


def with_roles(text: Labelled, roles: Sequence[Label]) -> Labelled:
    """Each entity takes the role at its middle character. A role is given as a label's type."""
    at = {position: label.type for label in roles for position in range(label.start, label.end)}
    return Labelled(text.text, [replace(e, role=at.get((e.start + e.end) // 2, e.role)) for e in text.entities])


def _labelled_with(spans: Spans, texts: Sequence[Labelled], batch: Batch, types: Sequence[str]) -> list[Labelled]:
    relabelled, starts = [Labelled(text.text, []) for text in texts], batch.starts.tolist()
    owners = np.searchsorted(batch.starts, spans[:, 0], "right") - 1
    for owner, (start, end, kind) in zip(owners.tolist(), spans.tolist(), strict=True):
        relabelled[owner].entities.append(Label(start - starts[owner], end - starts[owner], types[kind]))
    return relabelled
