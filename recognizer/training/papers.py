"""Training the published methods, which is counting."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import compress, pairwise, product

import numpy as np
from numpy.typing import NDArray

from shengci.core.cache import Arrays
from shengci.core.corpora import Labelled
from shengci.lexicon.folding import Batch, fold
from shengci.lexicon.occurrences import find_all, table_of
from shengci.recognizer.chain import FIRST, LAST, MIDDLE, WHOLE, Spans, states_of
from shengci.recognizer.columns import Description
from shengci.recognizer.model import table_arrays
from shengci.recognizer.paper.music import CLASSES, ENTITY_STATES, SONG, STATES, Observed
from shengci.recognizer.paper.organisations import core_word_names, missed_candidates
from shengci.recognizer.paper.rules import PUNCTUATION, TYPES, Rule, Rules
from shengci.recognizer.training.counts import WordCounts, gold_spans
from shengci.recognizer.unigram import INSIDE, ORG, TOTAL, Unigram, rows_of

_THRESHOLDS = (0.2, 0.1, 0.07, 0.04, 0.02, 0.01, 0.003, 0.0007, 1e-4, 1e-5, 1e-7)
_FUSED_BEFORE, _FUSED_AFTER = 4, 5
_CONNECTORS = ("和", "与", "及", "跟", "、")
_CLASS_WEIGHT = 0.002


def count_organisations(texts: Sequence[Labelled]) -> Arrays:
    """The thresholds are fitted on the last fifth of the texts, with the counts of the rest."""
    split = len(texts) * 4 // 5
    description, gold = _described(texts[split:], [ORG])
    inside = states_of(gold, len(description.codes))[description.words.edges[:-1]] > 0
    tags = description.words.tags
    tag_shares = (np.bincount(tags, inside, 256) + 0.1) / (np.bincount(tags, minlength=256) + 1)
    earlier, wanted = _unigram(texts[:split]), set(map(tuple, gold.tolist()))

    def f1(thresholds: tuple[float, float]) -> float:
        found = set(map(tuple, core_word_names(description, earlier, tag_shares, *thresholds).tolist()))
        return len(found & wanted) / (len(found) + len(wanted))

    thresholds, unigram = max(product(_THRESHOLDS, _THRESHOLDS), key=f1), _unigram(texts)
    arrays: Arrays = {"counts": unigram.counts, "tag_shares": tag_shares, "thresholds": np.array(thresholds)}
    arrays["missed_counts"] = _missed_counts(texts, unigram, tag_shares, thresholds)
    return arrays | table_arrays("counted", unigram.table)


def _missed_counts(
    texts: Sequence[Labelled], unigram: Unigram, tag_shares: NDArray[np.float64], thresholds: tuple[float, float]
) -> NDArray[np.int32]:
    """Over what the core words leave, how often each word ends a candidate, and how often that is a name."""
    description, gold = _described(texts, [ORG])
    words, length = description.words, len(description.codes)
    found = core_word_names(description, unigram, tag_shares, *thresholds)
    spans, lasts = missed_candidates(description, found)
    is_name = np.isin(spans[:, 0] * length + spans[:, 1], gold[:, 0] * length + gold[:, 1])
    counts = np.zeros((len(unigram.counts), 2, 2), np.int32)
    places = rows_of(unigram.table, words.hashes)[lasts], spans[:, 2]
    np.add.at(counts[:, :, TOTAL], places, 1)
    np.add.at(counts[:, :, INSIDE], places, is_name)
    counts[0] = 0
    return counts


def _described(texts: Sequence[Labelled], types: Sequence[str]) -> tuple[Description, Spans]:
    batch = Batch.of([text.text for text in texts])
    return Description.of(batch), gold_spans(texts, batch, types)


def _unigram(texts: Sequence[Labelled]) -> Unigram:
    counts = WordCounts.of(texts, [ORG])
    words = [word for word, total in counts.total.items() if total > 1 or word in counts.inside]
    rows = [(0, 0, 0), *((counts.total[word], counts.inside[word], counts.last[word]) for word in words)]
    return Unigram(table_of({word: row for row, word in enumerate(words, 1)}), np.array(rows, np.int32))


def learn_rules(texts: Sequence[Labelled]) -> list[Rule]:
    """The word beside each entity, with the next if it is one character; the more probable half of each set."""
    (codes, words, _), gold = _described(texts, TYPES)
    text, edges = "".join(fold(each.text) + "\n" for each in texts), words.edges
    beside: Counter[tuple[int, bool, str]] = Counter()
    for start, end, kind in gold.tolist():
        before, after = np.searchsorted(edges, start) - 1, np.searchsorted(edges, end, "right")
        left = text[edges[max(before - (start - edges[before] == 1), 0)] : start]
        right = text[end : edges[min(after + (edges[after] - end == 1), len(edges) - 1)]]
        for is_right, word in (False, left), (True, right):
            if word and word.split() == [word] and word[0 if is_right else -1] not in PUNCTUATION:
                beside[kind, is_right, word] += 1
    # A mark that encloses titles is a rule by itself too.
    for start, end, kind in gold.tolist():
        if text[start - 1] + text[end] == "《》":
            beside.update([(kind, False, "《"), (kind, True, "》")])
    numbers = {word: number for number, word in enumerate(dict.fromkeys(word for _, _, word in beside), 1)}
    totals = np.bincount(find_all(table_of(numbers), codes)[:, 2], minlength=len(numbers) + 1)
    rules = []
    for kind, is_right in product(range(len(TYPES)), (False, True)):
        shares = {
            key[2]: count / (totals[numbers[key[2]]] + 2)
            for key, count in beside.items()
            if key[:2] == (kind, is_right)
        }
        for word in sorted(shares, key=lambda word: -shares[word])[: len(shares) // 2]:
            rules.append(
                Rule(TYPES[kind], "right" if is_right else "left", word, round(min(float(shares[word]), 1), 3))
            )
    return rules


def count_music(genres: Sequence[Sequence[Labelled]], library: Mapping[str, str]) -> Arrays:
    """Each half of the texts is seen twice: bare, and through the rules that the other half gives.

    The genres weigh the same. Otherwise the many unquoted songs of commands make every title in 《》 an album.
    """
    everything = [text for genre in genres for text in genre]
    names = {fold(text.text[each.start : each.end]): each.type for text in everything for each in text.entities}
    performers = {
        fold(name): TYPES.index(kind) + 1 for name, kind in (names | dict(library)).items() if kind in TYPES[:SONG]
    }
    performer_table = table_of(performers)
    pairs: defaultdict[tuple[str, int], float] = defaultdict(float)
    by_class, steps = np.full((CLASSES, len(STATES)), 0.01), np.full((len(STATES), len(STATES)), 0.001)
    rules = [Rules(learn_rules([text for genre in genres for text in genre[half::2]])) for half in (1, 0)]
    for texts, half, ruled in product(genres, (0, 1), (False, True)):
        weight = min(map(len, genres)) / len(texts)
        (codes, bare, _), gold = _described(texts[half::2], TYPES)
        text = "".join(fold(each.text) + "\n" for each in texts[half::2])
        words, classes = Observed.of(codes, (rules[half] if ruled else Rules([])).find(codes, text, bare.edges))
        strings = [text[start:end] for start, end in pairwise(words.edges.tolist())]
        path = _path(strings, words.edges, gold, performers)
        np.add.at(by_class, (classes, path), weight)
        np.add.at(steps, (np.roll(path, 1), path), weight)
        plain = classes < CLASSES - len(TYPES)
        for pair in compress(zip(strings, path.tolist(), strict=True), plain):
            pairs[pair] += weight
    rows = {word: row for row, word in enumerate(dict.fromkeys(word for word, _ in pairs), 1)}
    by_word = np.zeros((len(rows) + 1, len(STATES)))
    for (word, state), count in pairs.items():
        by_word[rows[word], state] = count
    uses = by_class.sum(axis=0)
    # Witten and Bell's smoothing: a state that has emitted many different words expects more new ones.
    novelty = (np.minimum(by_word, 1).sum(axis=0) + 1) / (uses + 1)
    by_class[: -len(TYPES)] *= _CLASS_WEIGHT * novelty
    arrays = {
        "hmm.emissions": by_word / uses,
        "hmm.classes": by_class / uses,
        "hmm.transitions": np.log(steps / steps.sum(axis=1, keepdims=True)),
    }
    tables = table_arrays("hmm.words", table_of(rows)) | table_arrays("library", performer_table)
    return {name: values.astype(np.float32) for name, values in arrays.items()} | tables


def _path(words: list[str], edges: NDArray[np.int64], gold: Spans, performers: Mapping[str, int]) -> NDArray[np.int64]:
    states = ["."] * len(words)
    runs = [
        (int(np.searchsorted(edges, start, "right")) - 1, int(np.searchsorted(edges, end)), start, end, kind)
        for start, end, kind in gold.tolist()
    ]
    for first, stop, _, _, kind in runs:
        context = max(kind - 1, 0)
        joins = states[first - 1] != "." and words[first - 1] in _CONNECTORS
        states[first - 1], states[stop] = "&" if joins else "UVW"[context], "XYZ"[context]
    for first, stop, start, end, kind in runs:
        letters = ENTITY_STATES[kind]
        states[first:stop] = [
            "N" if kind >= SONG and word in performers else letters[MIDDLE] for word in words[first:stop]
        ]
        states[first], states[stop - 1] = letters[FIRST], letters[LAST if stop - first > 1 else WHOLE]
        if kind < SONG and stop - first > 1:
            states[first] = letters[_FUSED_BEFORE if edges[first] < start else FIRST]
            states[stop - 1] = letters[_FUSED_AFTER if edges[stop] > end else LAST]
    return np.array([0 if word == "\n" else STATES.index(state) for word, state in zip(words, states, strict=True)])
