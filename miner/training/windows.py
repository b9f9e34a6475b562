"""Windows of many kinds and sizes to train the scorers on, each with its targets."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.lexicon.folding import DIGIT, HAN, Batch, class_table, fold
from shengci.lexicon.prefixes import PrefixTable
from shengci.miner.counting.patterns import Patterns
from shengci.miner.ranking.candidates import Window
from shengci.miner.ranking.mlp import Output, Rows
from shengci.miner.reporting import excerpts
from shengci.miner.training.corpora import SHOP, Corpora, Labelled, half_of, hidden_words


class Target(NamedTuple):
    """What each Output should be for a string. NaN where the labels cannot tell."""

    is_term: float
    is_name: float


UNLABELLED = Target(np.nan, np.nan)
NEGATIVE = Target(0, np.nan)
POSITIVE = Target(1, np.nan)

_POSITIVE_SCORE, _NEGATIVE_SCORE = 0.7, 0.1
_SHORT_NAME, _LONG_TITLE = re.compile("[一-鿿]{3}"), re.compile("[一-鿿]{4,9}")
_ENTITY_KINDS = {"brand", "product", "model", "person", "place", "org", "title", "noun"}


class Labels:
    """A string that is not listed is NEGATIVE."""

    def __init__(self, targets: dict[str, Target]) -> None:
        keys = Batch.of(list(targets))
        self._table = PrefixTable.with_room_for(len(keys.codes))
        self._table.put(keys, np.arange(1, len(targets) + 1, dtype=np.int32))
        self._targets = np.array([NEGATIVE, *targets.values()], np.float32)

    def __call__(self, keys: Batch) -> Rows:
        return self._targets[self._table.get(keys)]


@dataclass(frozen=True)
class TrainingWindow:
    source: str
    half: int
    """The half of the labelled texts that this window's networks must not have been trained on."""
    texts: Sequence[str]
    labels: Labels
    hidden: frozenset[str] = frozenset()
    """Dictionary words to treat as unknown."""
    unlabelled: int = 0
    """So many of the first texts are only there to make the window large."""
    weight: float = 1

    def targets(self, window: Window, firsts: NDArray[np.int32], lengths: NDArray[np.int32] | int) -> Rows:
        offsets = window.items.offsets
        keys = excerpts(window.texts.batch.codes, offsets[firsts].astype(np.int64), offsets[firsts + lengths])
        targets, kinds = self.labels(keys), class_table()[keys.codes]
        if self.source != SHOP and len(firsts):
            # Only the shop labels say anything of strings with no Han character; others make words of dates.
            targets[~np.logical_or.reduceat(kinds == HAN, keys.starts[:-1])] = UNLABELLED
            targets[(kinds[keys.starts[:-1]] == DIGIT) & (targets[:, Output.IS_TERM] > 0)] = UNLABELLED
        return targets

    def labels_cover(self, window: Window, patterns: Patterns) -> NDArray[np.bool_]:
        """Whether the labelled texts hold each pattern often enough to have labelled it, were it a term."""
        labelled = window.texts.sources[window.items.texts[patterns.places]] >= self.unlabelled
        return np.asarray(np.diff(np.append(0, np.cumsum(labelled))[patterns.bounds]) >= 3)


def labelled_windows(corpora: Corpora) -> Iterator[TrainingWindow]:
    random = Random(0)
    for half in (0, 1):
        yield from _shop_windows(corpora, half, random)
        yield from _news_windows(corpora, half, random)
    for characters, size in [(300, 400), (800, 2000), (3000, 30_000)]:
        alphabet = [chr(code) for code in random.sample(range(0x4E00, 0x9FA6), characters)]
        yield TrainingWindow("random", 0, ["".join(random.choices(alphabet, k=20)) for _ in range(size)], Labels({}))


def _shop_windows(corpora: Corpora, half: int, random: Random) -> Iterator[TrainingWindow]:
    labelled, hidden = corpora.labelled(SHOP), hidden_words(half, 2)
    labels = Labels(dict.fromkeys(hidden, UNLABELLED) | _targets(labelled, least=3))
    texts = [text for text, _, _ in labelled if half_of(text) == half]
    yield TrainingWindow(SHOP, half, texts, labels, weight=2)
    yield TrainingWindow(SHOP, half, texts, labels, hidden)
    # In a small window a string is whole whether or not the rest of the set has it three times.
    for size in (1000, 500, 200):
        yield TrainingWindow(SHOP, half, random.sample(texts, size), labels)
    others = random.sample(corpora.texts("shop_titles"), [6000, 25_000][half])
    yield TrainingWindow(SHOP, half, others + texts, labels, unlabelled=len(others))


def _news_windows(corpora: Corpora, half: int, random: Random) -> Iterator[TrainingWindow]:
    for source, sizes in [("daily_train", [4000, 1200, 600, 200]), ("cluener", [5000])]:
        labelled = corpora.labelled(source)
        texts = [text for text, _, _ in labelled if half_of(text) == half]
        hidden = hidden_words(half, 2)
        labels = Labels(dict.fromkeys(hidden, UNLABELLED) | _targets(labelled, least=2))
        for size in sizes:
            first = random.randrange(len(texts) - size)
            some = hidden_words(half, 6 if size > 2000 else 2)
            yield TrainingWindow(
                source, half, texts[first : first + size], labels, some, weight=0.5 if size > 2000 else 1
            )


def _targets(labelled: Sequence[Labelled], least: int) -> dict[str, Target]:
    """A string is whole if it is labelled in `least` texts."""
    texts: Counter[str] = Counter()
    naming: Counter[str] = Counter()
    for text, spans, words in labelled:
        folded = fold(text)
        kinds = {folded[start:end]: kind for start, end, kind in [*words, *spans] if end - start > 1}
        texts.update(kinds.keys())
        naming.update(key for key, kind in kinds.items() if kind in _ENTITY_KINDS)
    return {key: Target(1, naming[key] / count) if count >= least else UNLABELLED for key, count in texts.items()}


def headline_windows(corpora: Corpora, teacher_scores: Mapping[str, float]) -> Iterator[TrainingWindow]:
    """Headlines have no labels. Their targets come from hidden words, listed names, and a teacher's scores."""
    random, texts = Random(0), [record.text for record in corpora.headlines]
    listed = {name for names in corpora.names.values() for name in names}
    pseudo_labels = {
        key: POSITIVE if score > _POSITIVE_SCORE or key in listed else UNLABELLED
        for key, score in teacher_scores.items()
        if score > _NEGATIVE_SCORE
    }
    spans = [(text[start:end], kind) for text, spans, _ in corpora.labelled("cluener") for start, end, kind in spans]
    titles = sorted({fold(span) for span, kind in spans if kind == "title" and _LONG_TITLE.fullmatch(span)})
    names = sorted(key for key, score in teacher_scores.items() if score > 0.95 and _SHORT_NAME.fullmatch(key))
    for half in (0, 1):
        hidden = hidden_words(half, 2)
        labels = Labels(pseudo_labels | dict.fromkeys(hidden, POSITIVE) | dict.fromkeys(titles, Target(1, 1)))
        for size in (1000, 2000, 4000, 4000, 4000, 8000, 30_000):
            first = random.randrange(len(texts) - size)
            # Long titles are too rare to learn from, so they replace some of the names.
            swaps = {name: random.choice(titles) for name in random.sample(names, len(names) // 3)}
            window = _swapped(texts[first : first + size], swaps)
            yield TrainingWindow("headlines", half, window, labels, hidden, weight=0.5)


def _swapped(texts: Sequence[str], swaps: Mapping[str, str]) -> list[str]:
    return re.sub("|".join(swaps), lambda match: swaps[match[0]], "\n".join(texts)).split("\n")
