"""All the evidence that one window holds about its candidates. Mining and training both see it through this class."""

import numpy as np
from numpy.typing import NDArray

from shengci.lexicon.snapshot import Snapshot
from shengci.miner.counting.items import finest_items
from shengci.miner.counting.patterns import Support
from shengci.miner.ranking import contexts
from shengci.miner.ranking.candidates import (
    COUNTS,
    SET_PHRASE_INSEPARABILITY,
    SET_PHRASE_ITEMS,
    Sieve,
    Window,
    find_candidates,
)
from shengci.miner.ranking.forms import form_features
from shengci.miner.ranking.judge import Rows, probability
from shengci.miner.ranking.lattice import fit_usage
from shengci.miner.ranking.network import LOGIT_STEPS, PROBABILITIES, Network
from shengci.miner.ranking.reading import read
from shengci.miner.ranking.rivals import claims, rival_evidence
from shengci.miner.texts import Texts

_COHESION = contexts.COLUMNS + COUNTS.index("weakest_bond")
_INSEPARABILITY = contexts.COLUMNS + COUNTS.index("inseparability")
_AS_UNIT = contexts.COLUMNS + len(COUNTS) + 1


def read_window(
    texts: Texts, support: Support, gaps: Network, threads: int | None, hidden: Snapshot | None = None
) -> Window:
    items, hidden = finest_items(texts.batch), hidden or Snapshot()
    return Window(texts, items, support, read(texts.batch, items, gaps, threads, hidden), hidden, threads)


class Survey:
    """Its methods take indexes into `patterns`, and give a row for each."""

    def __init__(self, window: Window, sieve: Sieve, forms: Network) -> None:
        self.window, self._forms = window, forms
        self._candidates = find_candidates(window, sieve)
        self._usage = fit_usage(window, self._candidates)
        self.patterns = self._candidates.patterns
        self.prose = contexts.prose_likeness(window.reading.shapes)
        self.unknown = np.flatnonzero(self._candidates.words == 0)

    def evidence(self, chosen: NDArray[np.int64]) -> Rows:
        window, patterns, usage = self.window, self.patterns, self._usage
        by_gap = (*window.reading, self._candidates.bonds, usage.cuts)
        around = contexts.context_evidence(
            chosen, patterns, window.items, window.support.weights, *by_gap, contexts.word_classes(), PROBABILITIES
        )
        firsts, uses = patterns.places[patterns.bounds[chosen]], usage.uses[chosen]
        forms = self._forms.outputs(
            form_features(window.texts.batch.codes, window.items, firsts, patterns.lengths[chosen])
        )
        shares = uses / usage.occurrences[chosen, None]
        parts = [around, self._candidates.counts[chosen], shares, np.log(shares + 1e-4), np.log1p(uses)]
        form_logits = (forms.astype(np.float32) - 128) / LOGIT_STEPS
        return np.hstack([*parts, form_logits, np.full_like(uses[:, :1], self.prose)])

    def uses_as_unit(self, chosen: NDArray[np.int64]) -> Rows:
        """By the window's counts alone."""
        return np.asarray(self._usage.uses[chosen, 0])

    def note_logits(self, of_unknown: Rows) -> None:
        """Take the first judge's logits, which `rivalry` needs."""
        self.logits = np.full((len(self.patterns.lengths), 2), -np.inf, np.float32)
        self.logits[self.unknown] = of_unknown
        self._verdicts = probability(self.logits)
        self._claims = claims(self.patterns, self._verdicts, len(self.window.items.ids))

    def rivalry(self, chosen: NDArray[np.int64]) -> Rows:
        """How each candidate fared with the first judge, and how its rivals did."""
        words, lattice = self._candidates.words, self._usage.lattice
        rivals = rival_evidence(chosen, self.patterns, words, self._verdicts, self._claims, lattice)
        return np.hstack([self.logits[chosen], rivals])


def is_set_phrase(evidence: Rows) -> NDArray[np.bool_]:
    """A long run whose parts hardly occur apart, used freely in many wordings, as a title like 去有风的地方 is.

    The labelled texts hold too few for a judge to learn that function words inside do not count against them.
    """
    sides = [0, contexts.SIDE]
    return np.asarray(
        (evidence[:, contexts.LENGTH] >= np.log2(SET_PHRASE_ITEMS - 0.5))
        & (evidence[:, _INSEPARABILITY] >= SET_PHRASE_INSEPARABILITY)
        & (evidence[:, contexts.WORDINGS] >= np.log2(5.5))
        & (evidence[:, contexts.CLEAN_EDGES] >= 0.7)
        & (evidence[:, np.add(sides, contexts.ENTROPY)].min(axis=1) >= 2.3)
        & (evidence[:, np.add(sides, contexts.AT_BREAK)].sum(axis=1) <= 1.2)
        & (evidence[:, np.add(sides, contexts.OWN_KIND)].max(axis=1) == 0)
        & (evidence[:, -1] > 0.5)
    )


def readable(evidence: Rows) -> dict[str, Rows]:
    """The evidence that a person can read, under the names that `describe` knows."""
    return {
        "wordings": np.rint(np.exp2(evidence[:, contexts.WORDINGS])),
        "left_entropy": evidence[:, contexts.ENTROPY].copy(),
        "right_entropy": evidence[:, contexts.SIDE + contexts.ENTROPY].copy(),
        "cohesion": np.exp(evidence[:, _COHESION]),
        "clean_edges": evidence[:, contexts.CLEAN_EDGES].copy(),
        "as_unit": evidence[:, _AS_UNIT].copy(),
    }
