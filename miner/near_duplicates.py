"""Which texts are copies of one text with small changes, and how few they count for. For mining and trends alike.

Texts are compared by their Han characters alone, so emoji, counters and codes make no difference. Texts with the same
Han characters are one group. So are the texts that differ from a shared template by a few Han characters, unless those
characters mostly form words: people who retell a story add words, while an advert's copies add strays.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shengci.core.kernels import inlined, kernel
from shengci.core.lanes import prefetch
from shengci.lexicon.dictionary import base_dictionary
from shengci.lexicon.folding import HAN, Batch, class_table
from shengci.lexicon.prefixes import EMPTY_PREFIX, extend
from shengci.miner.bit_sets import popcount
from shengci.miner.counting.patterns import bounds_of

NO_GROUP = -1
FLOOD_COUNTS_AS = 3
LARGEST_UNCUT_GROUP = 32
"""Up to so many near-duplicates may be the colours and sizes of one product, and count in full."""

_LEAST_CHARACTERS = 5
"""A text with fewer Han characters may be just a name, as a query often is. With one fewer it can still be a flood."""
_LONGER_THAN_A_NAME = 8
"""A shorter template may be a term, like 毛球修剪器 after one brand or another, unless it has a flood of copies."""
_LEAST_TEXTS, _LEAST_TO_SEARCH_FOR = 3, 4
_QUOTED_SHARE = 0.4
_LEAST_RECURRENCE, _TIMES_CHANCE = 3, 20
_MOST_TEMPLATES_TRIED, _AHEAD = 8, 8
_ALPHABET, _TABLE_BITS = 1 << 16, 16
_MIX = np.uint64(0x9E3779B97F4A7C15)


class _Strings(NamedTuple):
    """Strings of Han characters. String `i` is `codes[starts[i] : stops[i]]`."""

    codes: NDArray[np.uint16]
    starts: NDArray[np.int64]
    stops: NDArray[np.int64]
    signatures: NDArray[np.uint64]
    """Its characters as a set of 64 bits, which tells most unlike strings apart at once."""


def near_duplicate_groups(batches: Iterable[Batch]) -> NDArray[np.int32]:
    """For each text of one or more batches, its group or NO_GROUP. The texts' order has no effect."""
    codes, lengths, signatures, hashes = map(
        np.concatenate, zip(*(_han_only(*batch, class_table()) for batch in batches), strict=True)
    )
    long = np.flatnonzero(lengths >= _LEAST_CHARACTERS - 1)
    _, string_of_text, texts = np.unique(hashes[long], return_inverse=True, return_counts=True)
    some, bounds = np.empty(len(texts), np.int64), bounds_of(lengths + 1)
    some[string_of_text] = long
    strings = _Strings(codes, bounds[some], bounds[some + 1] - 1, signatures[some])

    template_of = _template_of_each(strings, texts)
    group_of = np.where(template_of == NO_GROUP, np.arange(len(texts)), len(texts) + template_of)
    least = np.where(lengths[some] < _LEAST_CHARACTERS, LARGEST_UNCUT_GROUP + 1, _LEAST_TEXTS)
    group_of[np.bincount(group_of, texts)[group_of] < least] = NO_GROUP
    groups = np.full(len(lengths), NO_GROUP, np.int32)
    groups[long] = group_of[string_of_text]
    return groups


class Floods(NamedTuple):
    is_flood: NDArray[np.bool_]
    """Whether each text is one of so many near-duplicates that only FLOOD_COUNTS_AS of them count."""
    is_quoted: NDArray[np.bool_]
    """Whether it is in a group, but counts for each of its authors: a query or a headline that they gave verbatim."""


def floods_among(groups: NDArray[np.int32], weights: NDArray[Any], authors: NDArray[Any]) -> Floods:
    """Each text adds its weight to the size of its group. `authors` says how many have written exactly that text."""
    sizes = np.bincount(groups + 1, weights)[groups + 1]
    is_large, is_grouped = sizes > LARGEST_UNCUT_GROUP, groups != NO_GROUP
    is_quoted = is_grouped & (authors > 1) & (~is_large | (authors >= _QUOTED_SHARE * sizes))
    return Floods(is_grouped & is_large & ~is_quoted, is_quoted)


def surplus(texts: NDArray[np.int64], floods: NDArray[Any]) -> NDArray[np.int64]:
    """Of some texts, each with the number of its flood, all but the first few of each flood."""
    order = np.argsort(floods, kind="stable")
    later = floods[order][FLOOD_COUNTS_AS:] == floods[order][:-FLOOD_COUNTS_AS]
    return np.asarray(texts[order[FLOOD_COUNTS_AS:][later]])


def _template_of_each(strings: _Strings, texts: NDArray[np.int64]) -> NDArray[np.int64]:
    """The template that each string is a copy of, or NO_GROUP. `texts` says how many texts have each string."""
    leaders = _leaders(strings)
    sizes = np.bincount(leaders, minlength=len(leaders))
    is_cluster = (sizes > 1) & (np.bincount(leaders, texts, len(leaders)) >= _LEAST_TEXTS)
    members = np.flatnonzero(is_cluster[leaders])
    members, bounds = members[np.argsort(leaders[members], kind="stable")], bounds_of(sizes[is_cluster])
    templates, template_of = _templates(strings, members, bounds)
    count = len(templates.starts)

    def copies(weights: NDArray[np.int64] | None = None) -> NDArray[Any]:
        return np.bincount(template_of + 1, weights, count + 1)[1:]

    def dissolve(unwanted: NDArray[np.bool_]) -> None:
        template_of[np.append(False, unwanted)[template_of + 1]] = NO_GROUP

    dissolve(_differ_by_words(strings, templates, template_of))
    # Clustering misses a few copies in a hundred, which of a large flood are still many.
    largest = np.argsort(-copies(), kind="stable")[: np.count_nonzero(copies() >= _LEAST_TO_SEARCH_FOR)]
    if len(largest):
        _find_copies(template_of, strings, templates, largest, members, bounds)
        dissolve(_differ_by_words(strings, templates, template_of))
    dissolve((templates.stops - templates.starts < _LONGER_THAN_A_NAME) & (copies(texts) <= LARGEST_UNCUT_GROUP))
    return template_of


def _differ_by_words(strings: _Strings, templates: _Strings, template_of: NDArray[np.int64]) -> NDArray[np.bool_]:
    """For each template, whether most of the characters that its strings add to it are in words.

    A word is a pair that the dictionary has, or a run that recurs far more often than its characters would meet by
    chance. The second keeps the unknown names that fill one slot of a template.
    """
    (places, owners), count = _additions(strings, templates, template_of), len(templates.starts)
    if not len(places):
        return np.zeros(count, np.bool_)
    added, in_word = strings.codes[places].astype(np.uint32), np.zeros(len(places), np.bool_)
    continues = np.append(False, np.diff(places) == 1)
    seconds = np.flatnonzero(continues)
    pairs = np.column_stack([added[seconds - 1], added[seconds], np.full(len(seconds), ord("\n"), np.uint32)])
    seconds = seconds[base_dictionary().table.get(Batch(pairs.ravel(), 3 * np.arange(len(pairs) + 1))) > 0]
    in_word[seconds] = in_word[seconds - 1] = True

    firsts, run_of = np.flatnonzero(~continues), np.cumsum(~continues) - 1
    offsets = (np.arange(len(places)) - firsts[run_of]).astype(np.uint64)
    recurrences = _times_seen(np.add.reduceat(added * _MIX ** (offsets + np.uint64(1)), firsts))
    totals = np.bincount(owners, minlength=count)
    shares = _times_seen(owners * _ALPHABET + added) / totals[owners]
    by_chance = np.multiply.reduceat(shares, firsts) * np.bincount(owners[firsts])[owners[firsts]]
    is_name = recurrences >= np.maximum(_LEAST_RECURRENCE, _TIMES_CHANCE * by_chance)
    in_word |= (is_name & (np.bincount(run_of) > 1))[run_of]
    return np.asarray(2 * np.bincount(owners, in_word, count) > totals)


def _times_seen(values: NDArray[Any]) -> NDArray[np.int64]:
    _, distinct, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[distinct]


@inlined
def _bit(code: np.uint16) -> np.uint64:
    return np.uint64(1) << (np.uint64(code) * _MIX >> np.uint64(58))


@inlined
def _most_strays(shared: int) -> int:
    return min(shared // 2, 8 + shared // 16)


@inlined
def _most_missing(template_length: int) -> int:
    return min(template_length // 4, _most_strays(template_length)) * (template_length >= _LONGER_THAN_A_NAME)


@inlined
def _shared(first: NDArray[np.uint16], second: NDArray[np.uint16], tally: NDArray[np.int32]) -> int:
    """How many characters the two have in common, in any order. `tally` is all zeros, before and after."""
    shared = 0
    for code in first:
        tally[code] += 1
    for code in second:
        shared += tally[code] > 0
        tally[code] -= tally[code] > 0
    for code in first:
        tally[code] = 0
    return shared


@inlined
def _fits(length: int, template_length: int, shared: int) -> bool:
    """Whether a string lacks little of a template, and adds little to it."""
    adds_little = length - shared <= _most_strays(template_length)
    return shared >= _LEAST_CHARACTERS and adds_little and template_length - shared <= _most_missing(template_length)


@kernel
def _han_only(
    codes: NDArray[np.uint32], starts: NDArray[np.int64], classes: NDArray[np.uint8]
) -> tuple[NDArray[np.uint16], NDArray[np.int64], NDArray[np.uint64], NDArray[np.uint64]]:
    """The texts' Han characters; and each text's number of them, their signature and their hash.

    Those of the higher planes, which are rare in any real text, are passed over like symbols. A 0 follows each text's,
    so that characters of two texts are never adjacent.
    """
    count, filled = len(starts) - 1, 0
    kept, lengths = np.empty(len(codes), np.uint16), np.empty(count, np.int64)
    signatures, hashes = np.empty(count, np.uint64), np.empty(count, np.uint64)
    for text in range(count):
        first, signature, state = filled, np.uint64(0), EMPTY_PREFIX
        for place in range(np.uint64(starts[text]), np.uint64(starts[text + 1])):
            kept[np.uint64(filled)] = codes[place]
            filled += (classes[codes[place]] == HAN) & (codes[place] < _ALPHABET)
        for code in kept[first:filled]:
            signature, state = signature | _bit(code), (state ^ np.uint64(code)) * _MIX
        lengths[text], signatures[text], hashes[text] = filled - first, signature, extend(state, np.uint32(0))
        kept[filled], filled = 0, filled + 1
    return kept[:filled], lengths, signatures, hashes


@kernel
def _leaders(strings: _Strings) -> NDArray[np.int64]:
    """Leader clustering: a string joins an earlier one that is like it, or leads a cluster of its own.

    It is compared only with the last leaders to have had its first four characters, its last four, or its run of three
    or of four with the smallest hash. A few changes seldom spoil all of these.
    """
    codes, starts, stops, signatures = strings
    # The table is small, so as to stay in the cache. A flood's copies come often enough to keep their place in it.
    size = 1 << max(int(np.log2(len(starts) + 1)) - 2, _TABLE_BITS)
    leaders, latest, latest_signatures = np.arange(len(starts)), np.full(size, -1, np.int32), np.zeros(size, np.uint64)
    keys, tally = np.empty(4, np.uint64), np.zeros(_ALPHABET, np.int32)
    for string, signature in enumerate(signatures):
        prefetch(codes, starts[min(string + _AHEAD, len(starts) - 1)])
        own, run = codes[starts[string] : stops[string]], np.uint64(0)
        for code in own[:4]:
            run = run << np.uint64(16) | np.uint64(code)
        keys[0], least_of_four, least_of_three = run, run * _MIX, (run << np.uint64(16)) * _MIX
        for code in own[4:]:
            run = run << np.uint64(16) | np.uint64(code)
            least_of_four = min(least_of_four, run * _MIX)
            least_of_three = min(least_of_three, (run << np.uint64(16)) * _MIX)
        keys[1], keys[2], keys[3] = run, least_of_four, least_of_three
        most = _most_strays(len(own))
        for kind in range(4):
            keys[kind] = extend(keys[kind], np.uint32(kind)) & np.uint64(size - 1)
        for key in keys:
            other, bits = latest[key], latest_signatures[key]
            if other < 0 or max(popcount(signature & ~bits), popcount(bits & ~signature)) > most:
                continue
            length = stops[other] - starts[other]
            if abs(length - len(own)) <= most:
                shared = _shared(own, codes[starts[other] : stops[other]], tally)
                if shared >= _LEAST_CHARACTERS and max(length, len(own)) - shared <= _most_strays(shared):
                    leaders[string] = other
                    break
        for key in keys:
            latest[key], latest_signatures[key] = leaders[string], signatures[leaders[string]]
    return leaders


@kernel
def _templates(
    strings: _Strings, members: NDArray[np.int64], bounds: NDArray[np.int64]
) -> tuple[_Strings, NDArray[np.int64]]:
    """Each cluster's template, which is the characters that most of its members have, in no order.

    Also the template that each string fits, if any.
    """
    codes, starts, stops, _ = strings
    room = (stops[members] - starts[members]).sum()
    made, made_bounds = np.empty(room, np.uint16), np.zeros(len(bounds), np.int64)
    signatures, template_of = np.zeros(len(bounds) - 1, np.uint64), np.full(len(starts), NO_GROUP, np.int64)
    tally, filled = np.zeros(_ALPHABET, np.int32), 0
    for cluster in range(len(signatures)):
        own = members[bounds[cluster] : bounds[cluster + 1]]
        for member in own:
            for code in codes[starts[member] : stops[member]]:
                tally[code] += 1
        for member in own:
            for code in codes[starts[member] : stops[member]]:
                # Its mean count, with a half rounded down.
                for _ in range((2 * tally[code] + len(own) - 1) // (2 * len(own))):
                    made[filled], filled = code, filled + 1
                    signatures[cluster] |= _bit(code)
                tally[code] = 0
        made_bounds[cluster + 1], template = filled, made[made_bounds[cluster] : filled]
        for member in own:
            string = codes[starts[member] : stops[member]]
            if _fits(len(string), len(template), _shared(string, template, tally)):
                template_of[member] = cluster
    return _Strings(made, made_bounds[:-1], made_bounds[1:], signatures), template_of


@kernel
def _additions(
    strings: _Strings, templates: _Strings, template_of: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The place of each character that a string adds to its template, and that template."""
    codes, starts, stops, _ = strings
    places, owners, tally = [0][:0], [0][:0], np.zeros(_ALPHABET, np.int32)
    for string, template in enumerate(template_of):
        if template == NO_GROUP:
            continue
        expected = templates.codes[templates.starts[template] : templates.stops[template]]
        for code in expected:
            tally[code] += 1
        for place in range(starts[string], stops[string]):
            if tally[codes[place]]:
                tally[codes[place]] -= 1
            else:
                places.append(place)
                owners.append(template)
        for code in expected:
            tally[code] = 0
    return np.array(places), np.array(owners)


@inlined
def _pair_slot(first: np.uint16, second: np.uint16, bits: int) -> np.uint64:
    return (np.uint64(first) << np.uint64(16) | np.uint64(second)) * _MIX >> np.uint64(64 - bits)


@kernel
def _find_copies(
    template_of: NDArray[np.int64],
    strings: _Strings,
    templates: _Strings,
    largest: NDArray[np.int64],
    members: NDArray[np.int64],
    bounds: NDArray[np.int64],
) -> None:
    """Give each string the first of the `largest` templates that it fits. They are found by pairs of characters."""
    codes, starts, stops, signatures = strings
    lengths = templates.stops - templates.starts
    bits = max(int(np.log2(lengths[largest].sum())) + 4, _TABLE_BITS)
    ranks, tally = np.full(1 << bits, len(largest), np.int32), np.zeros(_ALPHABET, np.int32)
    for rank, template in enumerate(largest):
        for member in members[bounds[template] : bounds[template + 1]][:_LEAST_TO_SEARCH_FOR]:
            for place in range(starts[member], stops[member] - 1):
                slot = _pair_slot(codes[place], codes[place + 1], bits)
                ranks[slot] = min(ranks[slot], rank)
    tried_for = np.full(len(largest), -1, np.int64)
    for string, signature in enumerate(signatures):
        prefetch(codes, starts[min(string + _AHEAD, len(starts) - 1)])
        own, best, tries = codes[starts[string] : stops[string]], len(largest), 0
        for place in range(len(own) - 1):
            rank = ranks[_pair_slot(own[place], own[place + 1], bits)]
            if rank >= best or tried_for[rank] == string:
                continue
            tried_for[rank], template = string, largest[rank]
            length = lengths[template]
            missing = popcount(templates.signatures[template] & ~signature)
            if missing > _most_missing(length) or abs(length - len(own)) > _most_strays(length):
                continue
            shared = _shared(own, templates.codes[templates.starts[template] : templates.stops[template]], tally)
            if _fits(len(own), length, shared):
                best, template_of[string] = rank, template
            if (tries := tries + 1) == _MOST_TEMPLATES_TRIED:
                break
