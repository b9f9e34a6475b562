"""The features of one window's candidates, for mining and training alike."""

from collections.abc import Callable
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from shengci.core.memory import release_freed_memory
from shengci.core.mlp import Rows, probability
from shengci.lexicon.snapshot import Snapshot
from shengci.miner.counting.items import finest_items
from shengci.miner.counting.patterns import Patterns, Support
from shengci.miner.parallel import Returned, in_chunks
from shengci.miner.ranking import contexts
from shengci.miner.ranking.annotation import annotate
from shengci.miner.ranking.candidates import Count, Prefilter, Window, find_candidates
from shengci.miner.ranking.contexts import Context, Side
from shengci.miner.ranking.forms import Form, form_features
from shengci.miner.ranking.lattice import Unigram, fit_usage
from shengci.miner.ranking.network import LOGIT_STEPS, Network
from shengci.miner.ranking.overlaps import OVERLAP_COLUMNS, best_scores_at_gaps, overlap_features
from shengci.miner.ranking.spans import USES, SpanHead, span_shares
from shengci.miner.ranking.units import Link, places_of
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


class WindowFeatures:
    """Its methods take candidates by number, and give a row for each."""

    def __init__(self, window: Window, prefilter: Prefilter, forms: Network) -> None:
        self.window, self._forms = window, forms
        candidates, longest = find_candidates(window, prefilter)
        release_freed_memory(len(window.texts.batch.codes))
        self._candidates, self._usage = candidates, fit_usage(window, candidates, longest)
        self.unknown = np.flatnonzero(candidates.words == 0)
        lengths = candidates.units.links[len(window.items.kinds) :, Link.LENGTH].copy()
        # A known word is not scored, so it needs no places.
        listed = places_of(longest, candidates.units, candidates.sizes * (candidates.words == 0))
        self.patterns = Patterns(lengths, candidates.supports, *listed)

    def as_found(self, chosen: NDArray[np.int64]) -> NDArray[np.int64]:
        """The same candidates, shortest first."""
        return np.asarray(chosen[np.argsort(self._candidates.ranks[chosen])])

    def scorer_rows(self, chosen: NDArray[np.int64]) -> Rows:
        """The blocks of Column, side by side."""
        window, sample = self.window, contexts.sample_uses(self.patterns.take(chosen), self.window, contexts.SAMPLE)
        around = contexts.context_features(sample, window, self._candidates.pair_pmi, self._usage.cuts)
        slots = form_features(window.texts.batch.codes, window.items, sample.first_places(), sample.lengths)
        form_logits = (self._forms.outputs(slots).astype(np.float32) - 128) / LOGIT_STEPS
        uses = self._usage.uses[chosen]
        shares = uses / self._usage.occurrences[chosen, None]
        counts = self._candidates.counts[chosen], shares, np.log(shares + 1e-4), np.log1p(uses)
        return np.hstack([around[:, : Context.PROSE], *counts, form_logits, around[:, Context.PROSE :]])

    def map_scorer_rows(self, work: Callable[[Rows], Returned], chosen: NDArray[np.int64]) -> list[Returned]:
        """`work` on the scorer's inputs, in one or more chunks."""
        return in_chunks(lambda rows: work(self.scorer_rows(chosen[rows])), len(chosen), self.window.threads)

    def overlap_rows(self, chosen: NDArray[np.int64], logits: Rows) -> Rows:
        """Each candidate's own logits with the scores of those that overlap it. `logits` has every candidate's."""
        release_freed_memory(len(self.window.texts.batch.codes))
        scores = probability(logits)
        at_gaps = best_scores_at_gaps(self.patterns, scores, len(self._usage.cuts))
        of_all = (self.patterns.supports, self._candidates.words, scores, at_gaps, self._candidates.units)

        def overlaps(some: NDArray[np.int64]) -> Rows:
            return np.hstack([logits[some], overlap_features(self.patterns.take(some), some, *of_all)])

        return self._by_chunk(overlaps, chosen, logits.shape[1] + OVERLAP_COLUMNS)

    def span_rows(self, chosen: NDArray[np.int64], spans: Network) -> Rows:
        """The span network's shares."""

        def shares(some: NDArray[np.int64]) -> Rows:
            return span_shares(contexts.sample_uses(self.patterns.take(some), self.window, USES), self.window, spans)

        return self._by_chunk(shares, chosen, len(SpanHead))

    def _by_chunk(self, work: Callable[[NDArray[np.int64]], Rows], chosen: NDArray[np.int64], columns: int) -> Rows:
        rows = np.empty((len(chosen), columns), np.float32)
        in_chunks(lambda some: np.copyto(rows[some], work(chosen[some])), len(chosen), self.window.threads)
        return rows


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
