"""Learning what a string's uses say of it: first the cues of one use, and then the judge of all its uses."""

import re
from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from itertools import chain
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.adam import averaged, fit_mlp
from shengci.core.cache import Arrays
from shengci.core.corpora import Label, Labelled
from shengci.core.kernels import kernel
from shengci.core.mlp import Rows
from shengci.lexicon.folding import Batch
from shengci.lexicon.occurrences import find_all, table_of
from shengci.recognizer.entities import GENERAL_TYPES
from shengci.recognizer.model import CUE_STEPS, Model
from shengci.recognizer.training.counts import gold_spans
from shengci.recognizer.usage.cues import CUE_ROWS, Cues, context_cues, form_cues
from shengci.recognizer.usage.judging import Judgement, PastUses, judge_inputs, judge_usage, summed
from shengci.recognizer.usage.measuring import TYPES, Tagging, Usage, measure_usage
from shengci.recognizer.usage.strings import possible_names

TEXTS_A_WINDOW = 1200
_WINDOW_SECONDS = 3.5 * 86400
"""Under default settings a replay mines a window whenever half of its seven days are new."""
_CUE_EPOCHS, _CUE_RATE, _LEAST_CUE_LOGIT = 3, 0.15, 0.05
_NEAR_WINDOWS = 3
"""A string's target is from the labels of so many windows on each side."""
_SURE_SHARE = 0.7
_JUDGES, _JUDGE_WIDTH, _JUDGE_STEPS = 3, 32, 6000


class Stream(NamedTuple):
    """Texts in the order of time, and the labels of some of them."""

    texts: Sequence[str]
    labelled: Sequence[Labelled]
    unlabelled_types: Sequence[str] = ()
    """These may be in the labelled texts unmarked."""
    weight: float = 1.0

    def windows(self) -> Iterator[tuple[Sequence[str], list[Labelled]]]:
        """Each one's fresh texts, and those of them that are labelled."""
        labels = {text.text: text for text in self.labelled}
        for start in range(0, len(self.texts), TEXTS_A_WINDOW):
            texts = self.texts[start : start + TEXTS_A_WINDOW]
            yield texts, [labels[text] for text in texts if text in labels]

    def usages(self, model: Model) -> list[Usage]:
        fresh = [texts for texts, _ in self.windows()]
        return [measure_usage(texts, earlier, (), model) for texts, earlier in zip(fresh, [(), *fresh], strict=False)]


def with_works_renamed(stream: Stream, known: Container[str], titles: Sequence[str], random: Random) -> Stream:
    """The same talk, with other `titles` in place of the `known` works.

    These are surely works, even those that read like a person or a phrase, which a teacher would miss.
    """
    works = Counter(each.of(text.text) for text in stream.labelled for each in text.entities if each.type == "work")
    everything = "\n".join(text.text for text in stream.labelled)
    sure = [name for name, count in works.items() if name in known and count >= _SURE_SHARE * everything.count(name)]
    renamed = {name: random.choice(titles) for name in sorted(sure, key=len, reverse=True)}
    pattern = re.compile("|".join(map(re.escape, renamed)))

    def changed(text: str) -> str:
        return pattern.sub(lambda match: renamed[match[0]], text)

    labelled = []
    for text in stream.labelled:
        edges = ((len(changed(text.text[:edge])) for edge in (each.start, each.end)) for each in text.entities)
        labels = [Label(start, end, each.type) for (start, end), each in zip(edges, text.entities, strict=True)]
        labelled.append(Labelled(changed(text.text), [each for each in labels if each.start < each.end]))
    return stream._replace(texts=list(map(changed, stream.texts)), labelled=labelled)


def judgements(usages: Sequence[Usage], model: Model) -> Iterator[Judgement]:
    """Of one window after another, as in a channel."""
    past: dict[str, PastUses] = {}
    for number, usage in enumerate(usages):
        yield (judgement := judge_usage(usage, past, model, number=number, window_end=number * _WINDOW_SECONDS))
        past |= judgement.uses


def fit_cues(model: Model, streams: Sequence[Stream]) -> Arrays:
    """Logistic regression on each use of each possible name. A string that is often used counts for less each time."""
    contexts, forms, targets, strings = [], [], [], []
    for stream in streams:
        for _, labelled in Stream([text.text for text in stream.labelled], stream.labelled).windows():
            tagging = Tagging.of(batch := Batch.of([text.text for text in labelled]), model)
            (codes, words, _), gold = tagging.description, gold_spans(labelled, batch, GENERAL_TYPES)
            names = sorted(set(possible_names(codes, words, np.concatenate([tagging.spans, gold]), len(codes))))
            uses, truths = _labelled_uses(names, labelled, stream.unlabelled_types)
            contexts.append(context_cues(codes, words, tagging.spans, uses))
            forms.append(form_cues(codes, words, uses))
            targets.append(np.column_stack([truths, np.full(len(uses), stream.weight, np.float32)]))
            strings += [names[number - 1] for number in uses[:, 2].tolist()]
    counts, random = Counter(strings), np.random.default_rng(0)
    rarity, stacked = np.array([counts[each] for each in strings], np.float32), np.concatenate(targets)
    logits = np.zeros((CUE_ROWS, TYPES), np.float32)
    for cues, weights in (np.concatenate(contexts), rarity**-0.3), (np.concatenate(forms), rarity**-0.7):
        own, squares = np.zeros((2, CUE_ROWS, TYPES), np.float32)
        for _ in range(_CUE_EPOCHS):
            _cue_epoch(
                own, squares, cues, stacked[:, :TYPES], weights * stacked[:, TYPES], random.permutation(len(cues))
            )
        logits += own
    # Zeros make the file small.
    logits[np.abs(logits) < _LEAST_CUE_LOGIT] = 0
    return {"usage.cues": np.rint(logits * CUE_STEPS).clip(-127, 127).astype(np.int8)}


def fit_judge(model: Model, streams: Sequence[Stream], usages: Sequence[Sequence[Usage]]) -> Arrays:
    """`usages` are by the model, which must have seen neither these streams nor the names that are new in them."""
    truths = [_true_shares(stream, own) for stream, own in zip(streams, usages, strict=True)]

    def fit(remembered: Callable[[Sequence[Usage]], Iterator[dict[str, PastUses]]], seeds: int) -> Arrays:
        rows, targets, weights = [], [], []
        for stream, own, shares in zip(streams, usages, truths, strict=True):
            past: dict[str, PastUses] = {}
            for number, (usage, (target, uses), latest) in enumerate(zip(own, shares, remembered(own), strict=True)):
                counts, means = summed(usage, past, number, number * _WINDOW_SECONDS)
                is_judged = (uses > 0) & (np.array(usage.recurs) | (counts > np.array(usage.counts)))
                rows.append(judge_inputs(counts, means)[is_judged])
                targets.append(target[is_judged])
                # Most strings are plainly no names. Strings with many uses matter more, but not in proportion.
                weights.append(stream.weight * np.minimum(uses, np.minimum(counts, 9))[is_judged] ** 0.5)
                past |= latest
        examples = np.concatenate(rows), np.concatenate(targets), np.concatenate(weights)
        judge = averaged([fit_mlp(*examples, [_JUDGE_WIDTH], _JUDGE_STEPS, 0.1, seed) for seed in range(seeds)])
        return {"usage.limits": judge.limits, "usage.hidden": judge.layers[0], "usage.output": judge.layers[1]}

    # Which strings are remembered depends on the judge, so a first one learns from single windows.
    first = Model(model.arrays | fit(lambda own: ({} for _ in own), 1))
    return fit(lambda own: (each.uses for each in judgements(own, first)), _JUDGES)


def _labelled_uses(
    strings: Sequence[str], labelled: Sequence[Labelled], unlabelled_types: Sequence[str]
) -> tuple[NDArray[np.int64], Rows]:
    """Each use of the strings, numbered from 1; and for each type 1 if it is so labelled, 0 if not, or NaN."""
    batch = Batch.of([text.text for text in labelled])
    uses = find_all(table_of({string: number for number, string in enumerate(strings, 1)}), batch.codes)
    ends, kinds = np.zeros((2, len(batch.codes)), np.int64)
    starts, gold_ends, gold_kinds = gold_spans(labelled, batch, GENERAL_TYPES).T
    ends[starts], kinds[starts] = gold_ends, gold_kinds
    is_name = ends[uses[:, 0]] == uses[:, 1]
    truths = (is_name[:, None] & (kinds[uses[:, 0], None] == np.arange(TYPES))).astype(np.float32)
    truths[np.outer(~is_name, np.isin(GENERAL_TYPES, unlabelled_types))] = np.nan
    return uses, truths


def _true_shares(stream: Stream, usages: Sequence[Usage]) -> list[tuple[Rows, NDArray[np.int64]]]:
    """For each window's strings: the share of their labelled uses about then that have each type, and their number."""
    windows, shares = [labelled for _, labelled in stream.windows()], []
    for number, usage in enumerate(usages):
        near = list(chain.from_iterable(windows[max(number - _NEAR_WINDOWS, 0) : number + _NEAR_WINDOWS + 1]))
        uses, truths = _labelled_uses(usage.strings, near, stream.unlabelled_types)
        counts, sums = np.bincount(uses[:, 2] - 1, minlength=len(usage.strings)), np.zeros((len(usage.strings), TYPES))
        np.add.at(sums, uses[:, 2] - 1, truths)
        shares.append(((sums / np.maximum(counts, 1)[:, None]).astype(np.float32), counts))
    return shares


@kernel
def _cue_epoch(
    logits: Rows, squares: Rows, cues: Cues, targets: Rows, weights: NDArray[np.float32], order: NDArray[np.int64]
) -> None:
    """AdaGrad. A target of NaN teaches nothing."""
    for place in range(len(order)):
        use = order[place]
        for kind in range(TYPES):
            total = 0.0
            for cue in range(cues.shape[1]):
                total += logits[cues[use, cue], kind]
            error = (1 / (1 + np.exp(-total)) - targets[use, kind]) * weights[use]
            if abs(error) > 1e-4:
                for cue in range(cues.shape[1]):
                    row = cues[use, cue]
                    if row:
                        squares[row, kind] += error**2
                        logits[row, kind] -= _CUE_RATE * error / np.sqrt(squares[row, kind] + 0.1)
