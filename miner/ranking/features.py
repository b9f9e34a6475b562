"""The features of one window's candidates, for mining and training alike."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from shengci.lexicon.snapshot import Snapshot
from shengci.miner.counting.items import finest_items
from shengci.miner.counting.patterns import Support
from shengci.miner.ranking import contexts
from shengci.miner.ranking.annotation import annotate
from shengci.miner.ranking.candidates import (
    SET_PHRASE_INSEPARABILITY,
    SET_PHRASE_ITEMS,
    Count,
    Prefilter,
    Window,
    find_candidates,
)
from shengci.miner.ranking.contexts import Context, Side
from shengci.miner.ranking.forms import Form, form_features
from shengci.miner.ranking.lattice import Unigram, fit_usage
from shengci.miner.ranking.mlp import Output, Rows, probability
from shengci.miner.ranking.network import LOGIT_STEPS, PROBABILITIES, Network
from shengci.miner.ranking.overlaps import best_scores_at_gaps, overlap_features
from shengci.miner.texts import Texts


class Column(IntEnum):
    """Where each block of the scorer's inputs begins."""

    CONTEXTS = 0
    COUNTS = contexts.COLUMNS
    UNIT_SHARES = COUNTS + len(Count)
    LOG_UNIT_SHARES = UNIT_SHARES + len(Unigram)
    LOG_UNIT_USES = LOG_UNIT_SHARES + len(Unigram)
    FORMS = LOG_UNIT_USES + len(Unigram)
    PROSE = FORMS + len(Form)


def annotated_window(
    texts: Texts, support: Support, gaps: Network, threads: int | None, hidden: Snapshot | None = None
) -> Window:
    items, hidden = finest_items(texts.batch), hidden or Snapshot()
    return Window(texts, items, support, annotate(texts.batch, items, gaps, threads, hidden), hidden, threads)


class CandidateFeatures:
    """Its methods take indexes into `patterns`, and give a row for each."""

    def __init__(self, window: Window, prefilter: Prefilter, forms: Network) -> None:
        self.window, self._forms = window, forms
        self._candidates = find_candidates(window, prefilter)
        self._usage = fit_usage(window, self._candidates)
        self.patterns = self._candidates.patterns
        self.prose = contexts.prose_likeness(window.annotation.shapes)
        self.unknown = np.flatnonzero(self._candidates.words == 0)

    def scorer_rows(self, chosen: NDArray[np.int64]) -> Rows:
        window, patterns, usage = self.window, self.patterns, self._usage
        by_gap = (*window.annotation, self._candidates.pair_pmi, usage.cuts)
        around = contexts.context_features(
            chosen, patterns, window.items, window.support.weights, *by_gap, contexts.word_classes(), PROBABILITIES
        )
        firsts, uses = patterns.places[patterns.bounds[chosen]], usage.uses[chosen]
        forms = self._forms.outputs(
            form_features(window.texts.batch.codes, window.items, firsts, patterns.lengths[chosen])
        )
        shares = uses / usage.occurrences[chosen, None]
        parts = [around, self._candidates.counts[chosen], shares, np.log(shares + 1e-4), np.log1p(uses)]
        form_logits = (forms.astype(np.float32) - 128) / LOGIT_STEPS
        return np.hstack([*parts, form_logits, np.full((len(chosen), 1), self.prose, np.float32)])

    def uses_as_unit(self, chosen: NDArray[np.int64]) -> Rows:
        """By the window's counts alone."""
        return np.asarray(self._usage.uses[chosen, Unigram.PLAIN])

    def set_logits(self, of_unknown: Rows) -> None:
        """Take the scorer's logits, which `rescorer_rows` needs."""
        self.logits = np.full((len(self.patterns.lengths), len(Output)), -np.inf, np.float32)
        self.logits[self.unknown] = of_unknown
        self._scores = probability(self.logits)
        self._at_gaps = best_scores_at_gaps(self.patterns, self._scores, len(self.window.items.ids))

    def rescorer_rows(self, chosen: NDArray[np.int64]) -> Rows:
        """Each candidate's own logits, and the scores of those that overlap it."""
        words, lattice = self._candidates.words, self._usage.lattice
        overlaps = overlap_features(chosen, self.patterns, words, self._scores, self._at_gaps, lattice)
        return np.hstack([self.logits[chosen], overlaps])


def is_set_phrase(rows: Rows) -> NDArray[np.bool_]:
    """A long run whose parts hardly occur apart, used freely in many wordings, as a title like 去有风的地方 is.

    The labelled texts hold too few for the scorer to learn that function words inside do not count against them.
    """
    sides = np.array([Context.LEFT, Context.RIGHT])
    return np.asarray(
        (rows[:, Context.LENGTH] >= np.log2(SET_PHRASE_ITEMS - 0.5))
        & (rows[:, Column.COUNTS + Count.INSEPARABILITY] >= SET_PHRASE_INSEPARABILITY)
        & (rows[:, Context.WORDINGS] >= np.log2(5.5))
        & (rows[:, Context.CLEAN_EDGES] >= 0.7)
        & (rows[:, sides + Side.ENTROPY].min(axis=1) >= 2.3)
        & (rows[:, sides + Side.AT_BREAK].sum(axis=1) <= 1.2)
        & (rows[:, sides + Side.OWN_IS_LETTER].max(axis=1) == 0)
        & (rows[:, Column.PROSE] > 0.5)
    )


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
