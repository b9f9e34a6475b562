"""Windows of many kinds and sizes to train the scorers on, each with its targets."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import jieba
import numpy as np
from numpy.typing import NDArray

from shengci.core.mlp import Rows
from shengci.lexicon.folding import DIGIT, HAN, Batch, class_table, fold
from shengci.lexicon.occurrences import find_all, table_of
from shengci.lexicon.prefixes import PrefixTable
from shengci.miner.counting.patterns import Patterns
from shengci.miner.noise import looks_like_count
from shengci.miner.ranking.candidates import Window
from shengci.miner.ranking.outputs import Output
from shengci.miner.ranking.spans import TYPES
from shengci.miner.reporting import excerpts
from shengci.miner.training.texts import (
    LISTINGS,
    SHOP,
    TYPE_OF_KIND,
    TrainingText,
    TrainingTexts,
    dictionary_entries,
    hidden_words,
)
from shengci.miner.training.variants import (
    BRAND_AND_MODEL,
    RARE_BRANDS,
    about_one_name,
    branded_models,
    name_pools,
    with_recurring_names,
)


class Target(NamedTuple):
    """What each Output should be for a string. NaN where the labels cannot tell."""

    is_term: float
    is_name: float
    shares: tuple[float, ...] = (np.nan,) * len(TYPES)
    """Of its labelled uses, those of each of TYPES."""


UNLABELLED = Target(np.nan, np.nan)
NEGATIVE = Target(0, np.nan)
GLUED = Target(0.7, 0)
"""Above any longer phrase, but short of promotion."""
_TITLE = Target(1, 1, tuple(float(kind == "work") for kind in TYPES))

_LONG_TITLE = re.compile("[一-鿿]{5,10}")
_WHOLE_SHARE = 0.5
_RECURRING_WEIGHT = 0.7
_TOPIC_SIZES, _EMPHASIS = (6, 12, 25, 50) * 5, 5
_MODEL_CODE = re.compile("[a-z]{1,5}[0-9]{1,4}")
_MIXED = re.compile("[a-z][ 一-鿿]|[一-鿿][a-z]")


def _numbered(keys: Iterable[str]) -> PrefixTable:
    return table_of({key: number for number, key in enumerate(keys, 1)})


class Labels:
    """A string that is not listed is NEGATIVE."""

    def __init__(self, targets: dict[str, Target]) -> None:
        self._table = _numbered(targets)
        self._targets = np.array(
            [(*outputs, *shares) for *outputs, shares in (NEGATIVE, *targets.values())], np.float32
        )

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
    emphasis: float = 1
    """The weight of a term against that of any other candidate."""

    def targets(self, window: Window, firsts: NDArray[np.int32], lengths: NDArray[np.int32] | int) -> Rows:
        offsets = window.items.offsets
        keys = excerpts(window.texts.batch.codes, offsets[firsts].astype(np.int64), offsets[firsts + lengths])
        targets, kinds = self.labels(keys), class_table()[keys.codes]
        if self.source not in LISTINGS and len(firsts):
            # Only the shop labels say anything of strings with no Han character; others make words of dates.
            targets[~np.logical_or.reduceat(kinds == HAN, keys.starts[:-1])] = np.nan
            is_plain = ~(targets[:, Output.IS_NAME] > 0.5) & ~np.isnan(targets[:, Output.IS_TERM])
            targets[np.logical_or.reduceat(kinds == DIGIT, keys.starts[:-1]) & is_plain, Output.IS_TERM] = 0
        return targets

    def labels_cover(self, window: Window, patterns: Patterns) -> NDArray[np.bool_]:
        """Whether the labelled texts hold each pattern often enough to have labelled it, were it a term."""
        labelled = window.texts.sources[window.items.texts.at(patterns.places)] >= self.unlabelled
        return np.asarray(np.diff(np.append(0, np.cumsum(labelled))[patterns.bounds]) >= 3)


def labelled_windows(training: TrainingTexts) -> Iterator[TrainingWindow]:
    random = Random(0)
    for half in (0, 1):
        yield from _shop_windows(training, half, random)
        yield from _news_windows(training, half, random)
        yield from _headline_windows(training, half, random)
        yield from _recurring_windows(training, half, random)
        yield from _topic_windows(training, half, random)
    for characters, size in [(300, 400), (800, 2000), (3000, 30_000)]:
        alphabet = [chr(code) for code in random.sample(range(0x4E00, 0x9FA6), characters)]
        yield TrainingWindow("random", 0, ["".join(random.choices(alphabet, k=20)) for _ in range(size)], Labels({}))


def _shop_windows(training: TrainingTexts, half: int, random: Random) -> Iterator[TrainingWindow]:
    labelled, hidden = training.labelled(SHOP), hidden_words(half, 2)
    labels = Labels(dict.fromkeys(hidden, UNLABELLED) | _targets(labelled, least=3))
    texts = [text.text for text in labelled if text.half == half]
    yield TrainingWindow(SHOP, half, texts, labels, weight=2)
    yield TrainingWindow(SHOP, half, texts, labels, hidden)
    # In a small window a string is whole whether or not the rest of the set has it three times.
    for size in (1000, 500, 200):
        yield TrainingWindow(SHOP, half, random.sample(texts, size), labels)
    others = random.sample(training.corpora.texts("shop_titles"), [6000, 25_000][half])
    yield TrainingWindow(SHOP, half, others + texts, labels, unlabelled=len(others))
    listings = training.labelled("listings")
    labels = Labels(dict.fromkeys(hidden, UNLABELLED) | _agreed_targets(listings))
    texts = [text.text for text in listings if text.half == half]
    for size in (len(texts), 3000):
        yield TrainingWindow("listings", half, random.sample(texts, size), labels)


def _news_windows(training: TrainingTexts, half: int, random: Random) -> Iterator[TrainingWindow]:
    for source, sizes in [("daily_train", [4000, 1200, 600, 200]), ("cluener", [5000]), ("reviews", [900])]:
        labelled = training.labelled(source)
        texts = [text.text for text in labelled if text.half == half]
        hidden = hidden_words(half, 2)
        labels = Labels(_glued(labelled) | dict.fromkeys(hidden, UNLABELLED) | _targets(labelled, least=2))
        for size in sizes:
            first = random.randrange(len(texts) - size)
            some = hidden_words(half, 6 if size > 2000 else 2)
            yield TrainingWindow(
                source, half, texts[first : first + size], labels, some, weight=0.5 if size > 2000 else 1
            )


def _targets(labelled: Sequence[TrainingText], least: int) -> dict[str, Target]:
    """A string is whole if it is labelled in `least` texts. Labels split a brand from its model, and people may not."""
    uses: defaultdict[str, Counter[str]] = defaultdict(Counter)
    targets = {}
    for text, spans, words, _ in labelled:
        folded = fold(text)
        kinds = {span.of(folded): span.type for span in [*words, *spans] if span.end - span.start > 1}
        for key, kind in kinds.items():
            uses[key][kind] += 1
        targets.update(dict.fromkeys(branded_models(text, spans), UNLABELLED))
    for key, counts in uses.items():
        total, shares = counts.total(), dict.fromkeys(TYPES, 0.0)
        for kind in counts.keys() & TYPE_OF_KIND.keys():
            shares[TYPE_OF_KIND[kind]] += counts[kind] / total
        naming = sum(shares.values()) + counts["noun"] / total
        targets[key] = Target(1, naming, tuple(shares.values())) if total >= least else UNLABELLED
    return targets


def _glued(labelled: Sequence[TrainingText]) -> dict[str, Target]:
    """What jieba's HMM often takes for a word, as it does 做过 and 我妈. Segmenters disagree on these."""
    texts = Counter(word for text in labelled for word in set(jieba.cut(fold(text.text))))
    return {word: GLUED for word, count in texts.items() if count >= 3 and len(word) > 1}


def _agreed_targets(labelled: Sequence[TrainingText]) -> dict[str, Target]:
    """A model's labels stray, so a string is whole only as far as they agree over its uses."""
    units = Counter(fold(span.of(text)) for text, spans, words, _ in labelled for span in words or spans)
    found = find_all(_numbered(units), Batch.of([text.text for text in labelled]).codes)[:, 2]
    uses = dict(zip(units, np.bincount(found, minlength=len(units) + 1)[1:].tolist(), strict=True))
    return {
        key: target._replace(is_term=min(units[key] / max(uses[key], 1) / _WHOLE_SHARE, 1)) if key in units else target
        for key, target in _targets(labelled, least=1).items()
    }


def _headline_windows(training: TrainingTexts, half: int, random: Random) -> Iterator[TrainingWindow]:
    labelled, hidden = training.labelled("headlines"), hidden_words(half, 2)
    targets, texts = _agreed_targets(labelled), [text.text for text in labelled if text.half == half]
    titles = [title for title in name_pools(training, 1 - half)["title"] if _LONG_TITLE.fullmatch(title)]
    names = sorted({span.of(text) for text, spans, _, _ in labelled for span in spans if span.type == "title"})
    names = [name for name in names if len(name) > 2 and targets[fold(name)].is_term == 1]
    labels = Labels(dict.fromkeys(hidden, UNLABELLED) | targets | dict.fromkeys(titles, _TITLE))
    for number, size in enumerate((1000, 2000, 3000, 3000, 3000, 3000, 6000, 8000, 30_000)):
        first = random.randrange(len(texts) - size)
        window = texts[first : first + size]
        if number % 2:
            # Long titles are too rare to learn from, so they replace some of the others.
            window = _swapped(window, {name: random.choice(titles) for name in random.sample(names, len(names) // 2)})
        yield TrainingWindow("headlines", half, window, labels, hidden if number % 3 == 0 else frozenset())


def _recurring_windows(training: TrainingTexts, half: int, random: Random) -> Iterator[TrainingWindow]:
    """Labelled text holds too few long or odd names that recur, so these windows are given some."""
    pools = name_pools(training, 1 - half)
    for source, sizes in [("written", [5000, 1500, 400, 150, 150]), ("written_listings", [1000, 300, 100])]:
        labelled = [text for text in training.labelled(source) if text.half == half]
        plain = _agreed_targets(training.labelled(source))
        for size in sizes * 2:
            texts = with_recurring_names(random.sample(labelled, min(size, len(labelled))), pools, random)
            labels = Labels(plain | _agreed_targets(texts))
            yield TrainingWindow(source, half, [text.text for text in texts], labels, weight=_RECURRING_WEIGHT)


def _topic_windows(training: TrainingTexts, half: int, random: Random) -> Iterator[TrainingWindow]:
    """A few texts on one subject, as comments on a show are. There the subject's PMI is low, since it is everywhere."""
    pools = name_pools(training, 1 - half)
    titles = list(filter(_LONG_TITLE.fullmatch, pools["title"]))
    subjects = [("written", "title", titles, "title")] * 4 + [("written", "person", titles, "title")] * 2
    subjects += [("written", kind, pools[kind], kind) for kind in ("person", "band", "org")]
    subjects += [("written_listings", "brand", pools[pool], kind) for pool, kind in RARE_BRANDS]
    subjects += [("written_listings", "brand", pools[BRAND_AND_MODEL], "model")] * 3
    subjects += [("written_listings", "brand", list(filter(_MODEL_CODE.fullmatch, pools["model"])), "model")] * 3
    subjects += [("written_listings", kind, pools[kind], kind) for kind in ("brand", "brand", "product")]
    # Around a known subject, a phrase that recurs is no title.
    known = [word for word, (count, tag) in dictionary_entries().items() if count > 500 and tag in ("n", "ns")]
    known = [word for word in known if len(word) > 1]
    subjects += [("written", kind, known, "word") for kind in ("title", "person", "org", "place") * 2]
    subjects += [("written_listings", "brand", known, "other")] * 2
    # An amount is a phrase of its title too, and must not be typed as a brand.
    amounts = list(filter(looks_like_count, pools["other"]))
    subjects += [("written_listings", "other", [name for name in amounts if len(name) <= 4], "other")] * 3
    for kind, longest in ("product", 8), ("model", 12), ("other", 8), ("other", 2), ("product", 2):
        mixed = [name for name in pools[kind] if _MIXED.search(name) and len(name) <= longest]
        subjects.append(("written_listings", "brand", mixed, kind))
    for source, replaced, names, kind in subjects:
        labelled = [text for text in training.labelled(source) if text.half == half]
        fitting = [text for text in labelled if any(span.type == replaced for span in text.spans)]
        for count in _TOPIC_SIZES:
            # From few sources, the texts repeat their phrases as templates do.
            sources = random.choices(fitting, k=max(count // random.choice([1, 3]), 6))
            texts = about_one_name(sources, replaced, (random.choice(names), kind), count, random)
            texts += random.sample(labelled, random.choice([0, 0, 30, 150]))
            labels = Labels(_agreed_targets(texts))
            yield TrainingWindow(source, half, [text.text for text in texts], labels, weight=0.25, emphasis=_EMPHASIS)


def _swapped(texts: Sequence[str], swaps: Mapping[str, str]) -> list[str]:
    return re.sub("|".join(map(re.escape, swaps)), lambda match: swaps[match[0]], "\n".join(texts)).split("\n")
