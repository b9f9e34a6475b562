"""Measuring each use of each possible name in a window. The model reads with no lexicon, so no guess feeds itself."""

from collections.abc import Container, Iterable, Sequence
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.core.mlp import Rows, probability
from shengci.lexicon.dictionary import base_dictionary
from shengci.lexicon.folding import BOUNDARY, HAN, Batch, class_table, fold
from shengci.lexicon.names import MAX_NAME_CHARACTERS
from shengci.lexicon.occurrences import find_all, table_of
from shengci.lexicon.segmentation import cut
from shengci.lexicon.terms import Term
from shengci.recognizer.chain import FIRST, LAST, MIDDLE, Spans, spans_of, state_of
from shengci.recognizer.cleaning import Cleaned
from shengci.recognizer.columns import Description, Words
from shengci.recognizer.entities import GENERAL_TYPES
from shengci.recognizer.model import Model, load_model
from shengci.recognizer.term_matching import log_chances, words_at_edges
from shengci.recognizer.usage.cues import context_cues, form_cues, logits_of
from shengci.recognizer.usage.strings import possible_names, same_neighbour_shares

TYPES = len(GENERAL_TYPES)


class Measure(IntEnum):
    """The columns of a use's measures. Each of the first six starts a run of columns, one for each type."""

    CONTEXT_PROBABILITY = 0
    CLEAR_CONTEXT = TYPES
    CONTEXT_LOGIT = 2 * TYPES
    FORM_LOGIT = 3 * TYPES
    TAGGED = 4 * TYPES
    MARGIN = 5 * TYPES
    """By how many nats the model's reading of these characters beats this type, as a negative number."""
    HOLDS_ENTITY = 6 * TYPES
    CUTS_ENTITY = HOLDS_ENTITY + 1
    SAME_LEFT = HOLDS_ENTITY + 2
    SAME_RIGHT = HOLDS_ENTITY + 3
    CUTS_WORD = HOLDS_ENTITY + 4
    MARKS_BESIDE = HOLDS_ENTITY + 5
    LOG_LENGTH = HOLDS_ENTITY + 6
    IS_LATIN = HOLDS_ENTITY + 7
    IS_WORD = HOLDS_ENTITY + 8
    LOG_PROBABILITY = HOLDS_ENTITY + 9
    """Of its words, by jieba's dictionary."""


MEASURES = max(Measure) + 1
_MOST_CHARACTERS = 300_000
_LEAST_LOGIT, _LEAST_MARGIN, _LEAST_LOG_PROBABILITY = -10, -25, -50


class Usage(msgspec.Struct, array_like=True):
    """How a window's fresh texts use some folded strings."""

    strings: list[str] = []
    counts: list[int] = []
    recurs: list[bool] = []
    """Whether the window, with its earlier texts, has the string more than once."""
    packed_means: bytes = b""
    typed_terms: list[int] = []
    """Which of the strings are terms with a type. The judge has a say on those, however unlike names they are."""

    @property
    def means(self) -> Rows:
        """For each string, the mean of each measure over its uses."""
        return np.frombuffer(self.packed_means, "<f2").reshape(-1, MEASURES).astype(np.float32)


class Tagging(NamedTuple):
    """Texts as the general model reads them."""

    description: Description
    nats: NDArray[np.float32]
    states: NDArray[np.int32]
    spans: Spans

    @classmethod
    def of(cls, batch: Batch, model: Model) -> "Tagging":
        description = Description.of(batch)
        emissions = model.emissions(description)
        states = model.chain.decode(emissions, batch.codes)
        return cls(description, emissions / np.float32(model.arrays["unit"]), states, spans_of(states, TYPES))


def judging_model(names: Iterable[str | Path]) -> Model | None:
    """Only `general` can judge usage."""
    return load_model("general") if "general" in names else None


def measure_usage(
    fresh: Iterable[str], earlier: Iterable[str], terms: Sequence[Term], model: Model, *, terms_only: bool = False
) -> Usage:
    """Of the `terms`, and of every other string that may be a name. Only the first texts of each kind are read."""
    texts = first_distinct(fresh)
    if not texts:
        return Usage()
    whole = Cleaned.of([*texts, *first_distinct(earlier, set(texts))]).for_models
    fresh_end = int(whole.starts[len(texts)])
    tagging = Tagging.of(Batch(whole.codes[:fresh_end], whole.starts[: len(texts) + 1]), model)
    found = (
        [] if terms_only else possible_names(whole.codes, Words.of(whole.codes, cut(whole)), tagging.spans, fresh_end)
    )
    strings = sorted(
        {each for each in (*found, *(fold(term.text) for term in terms)) if 1 < len(each) <= MAX_NAME_CHARACTERS}
    )
    uses = _uses_of(strings, whole.codes)
    numbers, is_fresh = uses[:, 2] - 1, uses[:, 0] < fresh_end
    measures = _measures(tagging, uses[is_fresh], model.cue_logits)
    measures[:, Measure.SAME_LEFT : Measure.SAME_RIGHT + 1] = same_neighbour_shares(whole.codes, uses, numbers)[
        is_fresh
    ]
    counts = np.bincount(numbers[is_fresh], minlength=len(strings))
    sums = np.column_stack([np.bincount(numbers[is_fresh], column, len(strings)) for column in measures.T])
    used = np.flatnonzero(counts)
    strings, means = [strings[number] for number in used.tolist()], sums[used] / counts[used, None]
    means[:, Measure.IS_WORD] = base_dictionary().knows(strings)
    recurs = np.bincount(numbers)[used] > 1
    typed = {fold(term.text) for term in terms if term.type}
    typed_terms = [number for number, each in enumerate(strings) if each in typed]
    return Usage(strings, counts[used].tolist(), recurs.tolist(), means.astype("<f2").tobytes(), typed_terms)


def first_distinct(texts: Iterable[str], unless: Container[str] = ()) -> list[str]:
    """As many as a model reads in a moment."""
    kept: dict[str, None] = {}
    room = _MOST_CHARACTERS
    for text in texts:
        if room <= 0:
            break
        if text not in kept and text not in unless:
            kept[text[:room]], room = None, room - len(text) - 1
    return list(kept)


def _uses_of(strings: Sequence[str], codes: NDArray[np.uint32]) -> Spans:
    """With each string's place, plus 1, as the kind. In a run such as 好好好好, a string is used once."""
    uses = find_all(table_of({each: number for number, each in enumerate(strings, 1)}), codes)
    order = np.argsort(uses[:, 2], kind="stable")
    earlier, later = order[:-1], order[1:]
    overlaps = (uses[earlier, 2] == uses[later, 2]) & (uses[later, 0] < uses[earlier, 1])
    return np.delete(uses, later[overlaps], axis=0)


def _measures(tagging: Tagging, uses: Spans, cue_logits: NDArray[np.float32]) -> Rows:
    (codes, words, _), classes = tagging.description, class_table()
    starts, ends, (firsts, lasts) = uses[:, 0], uses[:, 1], words_at_edges(words, uses)
    measures = np.zeros((len(uses), MEASURES), np.float32)
    context = logits_of(cue_logits, context_cues(codes, words, tagging.spans, uses))
    form = logits_of(cue_logits, form_cues(codes, words, uses))
    likely = probability(context)
    by_type = [likely, likely**3, np.maximum(context, _LEAST_LOGIT), np.maximum(form, _LEAST_LOGIT)]
    measures[:, : Measure.TAGGED] = np.hstack(by_type)
    _compare_with_tags(measures, uses, tagging.nats, tagging.states)
    measures[:, Measure.CUTS_WORD] = (words.edges[firsts] != starts) | (words.edges[lasts + 1] != ends)
    measures[:, Measure.MARKS_BESIDE] = (classes[np.stack([codes[starts - 1], codes[ends]])] == BOUNDARY).mean(axis=0)
    measures[:, Measure.LOG_LENGTH] = np.log(ends - starts)
    measures[:, Measure.IS_LATIN] = classes[codes[starts]] != HAN
    measures[:, Measure.LOG_PROBABILITY] = np.maximum(log_chances(words, uses), _LEAST_LOG_PROBABILITY)
    return measures


@kernel
def _compare_with_tags(measures: Rows, uses: Spans, nats: NDArray[np.float32], states: NDArray[np.int32]) -> None:
    for use in range(len(uses)):
        start, end = uses[use, 0], uses[use, 1]
        is_exact = False
        for kind in range(TYPES):
            margin, agrees = 0.0, True
            for position in range(start, end):
                state = state_of(kind, FIRST if position == start else LAST if position == end - 1 else MIDDLE)
                margin += nats[position, state] - nats[position, states[position]]
                agrees &= state == states[position]
            measures[use, Measure.TAGGED.value + kind] = agrees
            measures[use, Measure.MARGIN.value + kind] = max(margin, _LEAST_MARGIN)
            is_exact |= agrees
        opens_inside = states[start] > 0 and (states[start] - 1) % 4 in (MIDDLE, LAST)
        closes_inside = states[end - 1] > 0 and (states[end - 1] - 1) % 4 in (FIRST, MIDDLE)
        measures[use, Measure.CUTS_ENTITY.value] = opens_inside or closes_inside
        measures[use, Measure.HOLDS_ENTITY.value] = (
            not (is_exact or opens_inside or closes_inside) and states[start:end].any()
        )
