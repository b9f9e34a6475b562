"""Liu Jie's two models: names that end in a core word, and by the unigram model, those that have none."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.lexicon.dictionary import base_dictionary
from shengci.lexicon.folding import BOUNDARY, class_table
from shengci.recognizer.chain import Spans
from shengci.recognizer.columns import Description
from shengci.recognizer.entities import Stage
from shengci.recognizer.lexicon_bias import LexiconBias, Matches
from shengci.recognizer.matching import without_overlaps
from shengci.recognizer.model import Model
from shengci.recognizer.unigram import ACCEPTED, AS_LAST, INSIDE, TOTAL, Unigram

_DISCOUNT, _UNSEEN = 0.04, 0.4
_LEAST_CORE_USES, _LEAST_CORE_SHARE = 3, 0.2
_NAME_SHARE = 0.85
_DELIMITER_SHARE = 0.03
_MOST_WORDS = 10
_NAMING_TAGS = ("nt", "j", "nz")


def find_organisations(
    model: Model, bias: LexiconBias, without: Collection[Stage], description: Description, matches: Matches
) -> Spans:
    unigram = bias.unigram(matches.lexicon)
    assert unigram
    found = core_word_names(description, unigram, model.arrays["tag_shares"], *model.arrays["thresholds"])
    terms = matches.as_kinds_of(model)
    found = np.concatenate([found, terms[terms[:, 2] == 0]])
    if "unigram" not in without:
        words = description.words
        naming = np.flatnonzero(np.isin(base_dictionary().tag_names, _NAMING_TAGS)[words.tags])
        short = np.concatenate([terms, np.stack([words.edges[naming], words.edges[naming + 1], naming], axis=1)])
        short[:, 2] = 0
        likely = (unigram.probabilities(words, short) > ACCEPTED) & (short[:, 1] - short[:, 0] > 1)
        found = np.concatenate([found, short[likely]])
    return without_overlaps(found, len(description.codes))


def core_word_names(
    description: Description, unigram: Unigram, tag_shares: NDArray[np.float64], by_words: float, by_tags: float
) -> Spans:
    """From the right, each core word's longest candidate whose P1 and P2 pass the two thresholds."""
    words = description.words
    counts = unigram.counts_of(words)
    totals = np.maximum(counts[:, TOTAL], 1)
    shares = np.where(counts[:, TOTAL] > 1, (1 - _DISCOUNT) * counts[:, INSIDE] / totals + _DISCOUNT * _UNSEEN, _UNSEEN)
    shares[(class_table()[description.codes[words.edges[:-1]]] == BOUNDARY) | (shares < _DELIMITER_SHARE)] = 0
    cores = (counts[:, AS_LAST] >= _LEAST_CORE_USES) & (counts[:, AS_LAST] >= _LEAST_CORE_SHARE * totals)
    listed = words.tags == base_dictionary().tag_names.index("nt")
    is_name = (listed | (counts[:, AS_LAST] > _NAME_SHARE * totals)) & (np.diff(words.edges) > 2)
    return _extend_leftwards(words.edges, cores | is_name, is_name, shares, tag_shares[words.tags], by_words, by_tags)


@kernel
def _extend_leftwards(
    edges: NDArray[np.int64],
    cores: NDArray[np.bool_],
    is_name: NDArray[np.bool_],
    shares: NDArray[np.float64],
    tag_shares: NDArray[np.float64],
    by_words: float,
    by_tags: float,
) -> Spans:
    """A core word alone is a name only if the dictionary or its counts say so, as of 国务院."""
    found, count = np.zeros((len(cores), 3), np.int64), 0
    last = len(cores) - 1
    while last >= 0:
        first = last
        if cores[last]:
            of_words, of_tags = shares[last], tag_shares[last]
            while first > max(last - _MOST_WORDS, 0):
                of_words, of_tags = of_words * shares[first - 1], of_tags * tag_shares[first - 1]
                if of_words <= by_words or of_tags <= by_tags:
                    break
                first -= 1
            if first < last or (is_name[last] and shares[last] >= _UNSEEN):
                found[count, 0], found[count, 1], count = edges[first], edges[last + 1], count + 1
        last = first - 1
    return found[:count]
