"""A fitted tuning, and what it makes of a term."""

from collections.abc import Sequence

import msgspec
import numpy as np

from shengci.core.mlp import probability
from shengci.lexicon.folding import fold
from shengci.lexicon.terms import Term
from shengci.miner.evidence import MinedTerm
from shengci.miner.promotion import Findings, Tuned, is_liftable
from shengci.miner.tuning.traits import traits_of


class Classifier(msgspec.Struct, frozen=True):
    """Its logit is above 0 for a term on which people would overrule the ranker."""

    weights: bytes
    """A little-endian float32 for each slot."""
    bias: float

    def logits(self, terms: Sequence[MinedTerm]) -> list[float]:
        logits: list[float] = (traits_of(terms).times(np.frombuffer(self.weights, "<f4")) + self.bias).tolist()
        return logits


class Tuning(msgspec.Struct, frozen=True):
    """With neither classifier it changes nothing."""

    holding: Classifier | None = None
    """Finds the terms to hold back, among those that the ranker promotes."""
    lifting: Classifier | None = None
    """Finds the terms to promote, among those that it does not."""

    def judge(self, terms: Sequence[MinedTerm], threshold: float) -> list[Tuned | None]:
        """None where the ranker's word stands. A held term scores under half the threshold; a lifted one, over it."""
        judged: list[Tuned | None] = [None] * len(terms)
        for classifier, promoted in (self.holding, False), (self.lifting, True):
            if not classifier:
                continue
            if rows := [row for row, term in enumerate(terms) if (is_liftable(term) if promoted else term.promoted)]:
                sure = probability(np.array(classifier.logits([terms[row] for row in rows]))).tolist()
                for row, share in zip(rows, sure, strict=True):
                    score = threshold + (1 - threshold) * (2 * share - 1) if promoted else threshold * (1 - share)
                    judged[row] = Tuned(round(score, 4), promoted) if share > 0.5 else None
        return judged

    def applied(self, findings: Findings, threshold: float) -> list[Term]:
        """The terms of one body of texts as it scores and promotes them, best first."""
        terms = [term for term in findings.terms if fold(term.text) not in findings.implausible]
        for term, tuned in zip(terms, self.judge(list(map(MinedTerm.of, terms)), threshold), strict=True):
            if tuned:
                term.score, term.promoted = tuned
        return sorted(findings.terms, key=lambda term: -term.score)
