"""The features of one window's candidates, for mining and training alike."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from shengci.lexicon.snapshot import Snapshot
from shengci.miner.counting.items import finest_items
from shengci.miner.counting.patterns import Patterns, Support, gathered
from shengci.miner.parallel import Result, in_chunks
from shengci.miner.parts import Part
from shengci.miner.ranking import contexts
from shengci.miner.ranking.annotation import AnnotatedPart, annotate
from shengci.miner.ranking.candidates import (
    Candidates,
    Count,
    Prefilter,
    Window,
    find_candidates,
)
from shengci.miner.ranking.contexts import Context, Side
from shengci.miner.ranking.forms import Form, form_features
from shengci.miner.ranking.lattice import Unigram, Usage, fit_usage, window_lattice
from shengci.miner.ranking.mlp import Output, Rows, probability
from shengci.miner.ranking.network import LOGIT_STEPS, Network
from shengci.miner.ranking.overlaps import NEGLIGIBLE, best_scores_at_gaps, overlap_features
from shengci.miner.ranking.spans import USES, span_shares
from shengci.miner.texts import Texts


class Column(IntEnum):
    """Where each block of the scorer's inputs begins."""

    CONTEXTS = 0
    COUNTS = Context.PROSE
    UNIT_SHARES = COUNTS + len(Count)
    LOG_UNIT_SHARES = UNIT_SHARES + len(Unigram)
    LOG_UNIT_USES = LOG_UNIT_SHARES + len(Unigram)
    FORMS = LOG_UNIT_USES + len(Unigram)
    PROSE = FORMS + len(Form)


_CARRIED_OF_SIDES = (Side.ENTROPY, Side.TOP_NEIGHBOUR_SHARE, Side.OWN_IS_DIGIT, Side.OWN_IS_LETTER)
CARRIED = [
    Column.PROSE,
    *(Context.LENGTH, Context.LENGTH_CLASS, Context.WORDINGS, Context.CLEAN_EDGES, Context.WORDS),
    *(edge + each for edge in (Context.LEFT, Context.RIGHT) for each in _CARRIED_OF_SIDES),
    *(Column.COUNTS + count for count in (Count.SUPPORT, Count.INSEPARABILITY)),
    *(Column.UNIT_SHARES + Unigram.PLAIN, Column.LOG_UNIT_USES + Unigram.PLAIN),
    *(Column.FORMS + form for form in (Form.PERSON, Form.PLACE, Form.BRAND, Form.PRODUCT, Form.JARGON)),
    *(Context.AS_NAME, Context.AS_PERSON),
]
"""The scorer's inputs that the rescorer has too."""


def annotated_window(
    texts: Texts, support: Support, gaps: Network, threads: int | None, hidden: Snapshot | None = None
) -> Window:
    items, hidden = finest_items(texts.batch), hidden or Snapshot()
    return Window(texts, items, support, annotate(texts.batch, items, gaps, threads, hidden), hidden, threads)


class CandidateFeatures(ABC):
    """Its methods take candidates by number, and give a row for each. Subclasses say where the texts are held."""

    def __init__(
        self,
        parts: Iterable[Part],
        annotated: Iterable[AnnotatedPart],
        support: Support,
        candidates: Candidates,
        usage: Usage,
        forms: Network,
    ) -> None:
        self.parts, self.support = parts, support
        self._annotated, self._candidates, self._usage, self._forms = annotated, candidates, usage, forms
        self.unknown = np.flatnonzero(candidates.words == 0)

    @abstractmethod
    def patterns_of(self, chosen: NDArray[np.int64]) -> Patterns: ...

    @abstractmethod
    def map_scorer_rows(self, work: Callable[[Rows], Result], chosen: NDArray[np.int64]) -> list[Result]:
        """`work` on the scorer's inputs, in one or more chunks."""

    @abstractmethod
    def _in_batches(self, work: Callable[[NDArray[np.int64]], Result], chosen: NDArray[np.int64]) -> list[Result]:
        """`work` makes a pass over the texts for each batch."""

    @abstractmethod
    def _owners(self, places: NDArray[np.int32]) -> NDArray[np.int32]:
        """The text that holds each place."""

    def set_logits(self, of_unknown: Rows) -> None:
        """Take the scorer's logits, which `closer_rows` needs."""
        self.logits = np.full((len(self._candidates.words), len(Output)), -np.inf, np.float32)
        self.logits[self.unknown] = of_unknown
        self._scores = probability(self.logits)
        likely = np.flatnonzero(self._scores[:, Output.IS_TERM] > NEGLIGIBLE)
        self._at_gaps = best_scores_at_gaps(self.patterns_of(likely), self._scores[likely], len(self._usage.cuts))

    def closer_rows(self, chosen: NDArray[np.int64], spans: Network) -> tuple[Rows, Rows]:
        """Each candidate's own logits with the scores of those that overlap it; and the span network's shares."""
        of_all = (self._candidates.supports, self._candidates.words, self._scores)

        def work(batch: NDArray[np.int64]) -> tuple[Rows, Rows]:
            patterns = self.patterns_of(batch)
            overlaps = np.hstack(
                [self.logits[batch], overlap_features(patterns, *of_all, self._at_gaps, self._usage.lattice)]
            )
            return overlaps, span_shares(self._sample(patterns, USES), self._annotated, spans)

        overlaps, shares = zip(*self._in_batches(work, chosen), strict=True)
        return np.concatenate(overlaps), np.concatenate(shares)

    def _sample(self, patterns: Patterns, most: int) -> Patterns:
        return contexts.sample_uses(patterns, self._owners(patterns.places), self.support.weights, most)

    def _text_features(self, chosen: NDArray[np.int64]) -> tuple[Rows, NDArray[np.uint8]]:
        """What takes a pass over the texts: the context features, and the form network's outputs."""
        patterns = self._sample(self.patterns_of(chosen), contexts.SAMPLE)
        firsts, forms = patterns.first_few(1), np.empty((len(chosen), len(Form)), np.uint8)
        for part in self.parts:
            rows, here = part.occurrences(firsts)
            slots = form_features(part.texts.batch.codes, part.items, here.places, here.lengths)
            forms[rows] = self._forms.outputs(slots)
        return contexts.context_features(patterns, self._annotated, self._candidates.pair_pmi, self._usage.cuts), forms

    def _joined(self, chosen: NDArray[np.int64], around: Rows, forms: NDArray[np.uint8]) -> Rows:
        """The blocks of Column, side by side."""
        uses = self._usage.uses[chosen]
        shares = uses / self._usage.occurrences[chosen, None]
        blocks = [
            around[:, : Context.PROSE],
            self._candidates.counts[chosen],
            shares,
            np.log(shares + 1e-4),
            np.log1p(uses),
        ]
        form_logits = (forms.astype(np.float32) - 128) / LOGIT_STEPS
        return np.hstack([*blocks, form_logits, around[:, Context.PROSE :]])


class WindowFeatures(CandidateFeatures):
    """For a window that is held whole."""

    def __init__(self, window: Window, prefilter: Prefilter, forms: Network) -> None:
        self.window = window
        self.patterns, candidates = find_candidates(window, prefilter)
        usage = fit_usage(window.annotated, *window_lattice(window, self.patterns), candidates.words, window.threads)
        super().__init__([Part(window.texts, window.items)], window.annotated, window.support, candidates, usage, forms)

    def patterns_of(self, chosen: NDArray[np.int64]) -> Patterns:
        return self.patterns.take(chosen)

    def scorer_rows(self, chosen: NDArray[np.int64]) -> Rows:
        return self._joined(chosen, *self._text_features(chosen))

    def map_scorer_rows(self, work: Callable[[Rows], Result], chosen: NDArray[np.int64]) -> list[Result]:
        return in_chunks(lambda rows: work(self.scorer_rows(chosen[rows])), len(chosen), self.window.threads)

    def _in_batches(self, work: Callable[[NDArray[np.int64]], Result], chosen: NDArray[np.int64]) -> list[Result]:
        return in_chunks(lambda rows: work(chosen[rows]), len(chosen), self.window.threads)

    def _owners(self, places: NDArray[np.int32]) -> NDArray[np.int32]:
        return gathered(self.window.items.texts, places)


def is_in_known_word(rows: Rows) -> NDArray[np.bool_]:
    """Whether a candidate hardly occurs but inside longer words of the dictionary, as 稀里 does in 稀里哗啦."""
    starts_word = rows[:, Context.LEFT + Side.DICTIONARY_CUT] > 0.5
    return np.asarray((rows[:, Context.CLEAN_EDGES] < 0.1) & (rows[:, Context.WORDS] <= starts_word))


def evidence_of(rows: Rows) -> dict[str, Rows]:
    """The features that are reported as a term's evidence, under the names that `describe` knows."""
    return {
        "wordings": np.rint(np.exp2(rows[:, Context.WORDINGS])),
        "left_entropy": rows[:, Context.LEFT + Side.ENTROPY].copy(),
        "right_entropy": rows[:, Context.RIGHT + Side.ENTROPY].copy(),
        "cohesion": np.exp(rows[:, Column.COUNTS + Count.LEAST_PMI]),
        "clean_edges": rows[:, Context.CLEAN_EDGES].copy(),
        "as_unit": rows[:, Column.UNIT_SHARES + Unigram.WORDS].copy(),
    }
