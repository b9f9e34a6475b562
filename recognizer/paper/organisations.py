"""Liu Jie's two models: names that end in a core word, and by the unigram model, those that have none."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import kernel
from shengci.lexicon.dictionary import base_dictionary
from shengci.lexicon.folding import BOUNDARY, class_table
from shengci.recognizer.chain import Spans, states_of
from shengci.recognizer.columns import Description
from shengci.recognizer.entities import Stage
from shengci.recognizer.lexicon_bias import LexiconBias
from shengci.recognizer.matches import Matches
from shengci.recognizer.matching import without_overlaps
from shengci.recognizer.model import Model
from shengci.recognizer.unigram import ACCEPTED, AS_LAST, INSIDE, ORG, TOTAL, Unigram, rows_of

_DISCOUNT, _UNSEEN = 0.04, 0.4
_LEAST_CORE_USES, _LEAST_CORE_SHARE = 3, 0.2
_NAME_SHARE = 0.85
_DELIMITER_SHARE = 0.03
_MOST_WORDS = 10
_LEAST_CERTAINTY = 2
"""Of a remembered name. This method cannot weigh one against its context."""
_NAMING_TAGS = ("nt", "j", "nz")


def find_organisations(
    model: Model, bias: LexiconBias, without: Collection[Stage], description: Description, matches: Matches
) -> Spans:
    unigram = bias.unigram(matches.lexicon)
    assert unigram
    found = core_word_names(description, unigram, model.arrays["tag_shares"], *model.arrays["thresholds"])
    terms = matches.as_kinds_of(model)
    is_sure = np.array([each.type == ORG and each.certainty >= _LEAST_CERTAINTY for each in matches.readings], np.bool_)
    found = np.concatenate([found, terms[terms[:, 2] == 0], matches.names[is_sure[matches.names[:, 2] - 1]]])
    found[:, 2] = 0
    if "unigram" not in without:
        words = description.words
        likely = terms[(unigram.probabilities(words, terms) > ACCEPTED) & (terms[:, 1] - terms[:, 0] > 1)]
        if "missed_counts" in model.arrays:
            spans, lasts = missed_candidates(description, found)
            counts = model.arrays["missed_counts"][rows_of(unigram.table, words.hashes[lasts]), spans[:, 2]]
            shares = counts[:, INSIDE] / (counts[:, TOTAL] + 1)
        else:
            naming = np.flatnonzero(np.isin(base_dictionary().tag_names, _NAMING_TAGS)[words.tags])
            spans = np.stack([words.edges[naming], words.edges[naming + 1], naming], axis=1)
            shares = unigram.probabilities(words, spans)
        found = np.concatenate([found, likely, spans[(shares > ACCEPTED) & (spans[:, 1] - spans[:, 0] > 1)]])
        found[:, 2] = 0
    return without_overlaps(found, len(description.codes))


def missed_candidates(description: Description, found: Spans) -> tuple[Spans, NDArray[np.int64]]:
    """Each word outside `found`, with the number of that word. Kind 1 takes in a proper noun before it: 约旦政府."""
    edges, tags = description.words.edges, description.words.tags
    free = states_of(found, len(description.codes))[edges[:-1]] == 0
    is_proper = np.isin(base_dictionary().tag_names, ("ns", *_NAMING_TAGS))[tags] & free
    lasts = np.flatnonzero(free)
    joined = is_proper[lasts - 1]
    return np.stack([edges[lasts - joined], edges[lasts + 1], joined], axis=1), lasts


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
