"""Adding a window's usage to what is remembered, and judging from the sum whether each string is a name."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from shengci.core.mlp import Rows, probability
from shengci.lexicon.folding import fold
from shengci.lexicon.names import Reading
from shengci.lexicon.terms import JUDGED, Term
from shengci.recognizer.entities import BROADER_TYPES, COMMERCE_TYPES, GENERAL_TYPES
from shengci.recognizer.model import Model
from shengci.recognizer.usage.measuring import MEASURES, TYPES, Measure, Usage

CERTAINTY_SHARES = (0.25, 0.5, 0.75, 0.9)
"""The share of a string's uses that are expected to be of one type, from which its reading has each certainty."""

_MOST_USES = 100
"""The past weighs as so many uses at most, so that a string that changes its meaning is judged anew."""
_HALF_LIFE = 14 * 86400
"""Of the past uses of an everyday word, which is a name only while its film or series is talked about."""
_EVERYDAY_LOG_PROBABILITY = -20
_LEAST_KEPT_SHARE = 0.03
_AMPLE_USES = 10
_TYPING_SHARE = 0.4
_RULED_OUT_SHARE, _TELLING_USES = 0.05, 5
"""A term loses a type that has less than this share. From so many uses on, it must have a name's share."""


class PastUses(msgspec.Struct, array_like=True, gc=False):
    """A string's uses in all windows so far."""

    count: float
    packed_means: bytes
    number: int
    window_end: float
    """These two are of the last window that was added."""


NO_USES = PastUses(0, np.zeros(MEASURES, "<f2").tobytes(), -1, 0)
"""For a name that an older release remembered. It kept no uses, so the name is judged by those that come next."""


class Judgement(NamedTuple):
    """Of the strings that are worth remembering."""

    uses: dict[str, PastUses]
    shares: Rows
    """For each of them, the share of its uses that are expected to be of each of the general types."""

    def readings(self) -> dict[str, Reading | None]:
        certainties = np.searchsorted(CERTAINTY_SHARES, self.shares.max(axis=1), "right") - 1
        return {
            string: Reading(GENERAL_TYPES[kind], certainty) if certainty >= 0 else None
            for string, kind, certainty in zip(
                self.uses, self.shares.argmax(axis=1).tolist(), certainties.tolist(), strict=True
            )
        }

    def retype(self, terms: Iterable[Term]) -> None:
        """Give each term the general type that its uses agree on, or none if they rule its own out.

        A narrower type that fits stays, as singer does for a person. So does a shop's type.
        """
        rows = {string: row for row, string in enumerate(self.uses)}
        for term in terms:
            family = BROADER_TYPES.get(term.type or "", term.type)
            if (row := rows.get(fold(term.text))) is None or not _is_judged_type(term.type):
                continue
            if (count := self.uses[fold(term.text)].count) < min(term.support, _AMPLE_USES) / 2:
                # The sample of a large window has too few of its uses to overrule the miner.
                continue
            shares = dict(zip(GENERAL_TYPES, self.shares[row].tolist(), strict=True))
            best = max(shares, key=shares.__getitem__)
            # A narrower type has had a second model's vote.
            must_be_name = count >= _TELLING_USES and term.type == family
            if shares[best] >= _TYPING_SHARE:
                term.type = term.type if family == best else best
            elif family and shares[family] < (CERTAINTY_SHARES[0] if must_be_name else _RULED_OUT_SHARE):
                term.type = None
            else:
                continue
            term.evidence = term.evidence | {JUDGED: round(shares[best] if term.type else 0, 2)}


def judge_usage(
    usage: Usage, past: Mapping[str, PastUses], model: Model, *, number: int = 0, window_end: float = 0
) -> Judgement:
    """A string starts to be remembered when it recurs and may be a name. From then on every use of it counts."""
    counts, means = summed(usage, past, number, window_end)
    shares = probability(model.judge.logits(judge_inputs(counts, means)))
    is_known = np.array([string in past for string in usage.strings], np.bool_)
    is_known[usage.typed_terms] = True
    kept = np.flatnonzero(is_known | (np.array(usage.recurs, np.bool_) & (shares.max(axis=1) >= _LEAST_KEPT_SHARE)))
    packed = means.astype("<f2")
    uses = {
        usage.strings[row]: PastUses(float(counts[row]), packed[row].tobytes(), number, window_end)
        for row in kept.tolist()
    }
    return Judgement(uses, shares[kept])


def _is_judged_type(kind: str | None) -> bool:
    return kind is None or (BROADER_TYPES.get(kind, kind) in GENERAL_TYPES and kind not in COMMERCE_TYPES)


def summed(
    usage: Usage, past: Mapping[str, PastUses], number: int, window_end: float
) -> tuple[NDArray[np.float32], Rows]:
    """Each string's number of uses and mean measures, with the past's. A window that was added before is not again."""
    counts, means = np.array(usage.counts, np.float32), usage.means
    rows = [row for row, string in enumerate(usage.strings) if string in past]
    earlier = [past[usage.strings[row]] for row in rows]
    past_means = np.frombuffer(b"".join(each.packed_means for each in earlier), "<f2").reshape(-1, MEASURES)
    ages = np.abs(window_end - np.array([each.window_end for each in earlier]))
    is_everyday = means[rows, Measure.LOG_PROBABILITY] > _EVERYDAY_LOG_PROBABILITY
    weights = np.minimum([each.count for each in earlier], _MOST_USES) * 0.5 ** (is_everyday * ages / _HALF_LIFE)
    counts[rows] += weights
    means[rows] += (past_means - means[rows]) * (weights / counts[rows])[:, None]
    for row, each, stored in zip(rows, earlier, past_means, strict=True):
        if each.number == number:
            counts[row], means[row] = each.count, stored
    # Rounded as they are stored, so that judging them again gives the same.
    return counts, means.astype("<f2").astype(np.float32)


def judge_inputs(counts: NDArray[np.float32], means: Rows) -> Rows:
    """Beside the means, the totals: a few clear uses among many unclear ones say much."""
    clear = means[:, Measure.CLEAR_CONTEXT : Measure.CLEAR_CONTEXT + TYPES]
    tagged = means[:, Measure.TAGGED : Measure.TAGGED + TYPES]
    totals = np.log1p(np.hstack([clear, tagged]) * counts[:, None])
    return np.column_stack([means, totals, np.log(counts), 1 / counts]).astype(np.float32)
