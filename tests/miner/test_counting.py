"""MC and FPC against a count by brute force, and the papers' examples."""

import random
from collections import Counter

import numpy as np
import pytest

import shengci
from shengci.lexicon.folding import Batch
from shengci.miner import parallel
from shengci.miner.counting import mc, patterns
from shengci.miner.counting.fpc import frequent_patterns
from shengci.miner.counting.items import BREAK, MAX_ITEMS, finest_items
from shengci.miner.counting.mc import MC_ITEMS, combinations
from shengci.miner.counting.patterns import Support
from shengci.miner.ranking.candidates import find_candidates
from shengci.miner.ranking.features import annotated_window
from shengci.miner.ranking.ranker import load_ranker
from shengci.miner.ranking.units import Link, places_of
from shengci.miner.settings import Corpus
from shengci.miner.texts import distinct_texts
from tests.texts import listings


def brute_force(items, starts, longest, least):
    texts, owners = {}, (np.searchsorted(starts, items.offsets, "right") - 1).tolist()
    ids = items.ids.tolist()
    for start in range(len(ids)):
        for end in range(start + 1, min(start + longest, len(ids)) + 1):
            if ids[end - 1] == BREAK:
                break
            texts.setdefault(tuple(ids[start:end]), set()).add(owners[start])
    return {run: len(owners) for run, owners in texts.items() if len(owners) >= least and len(run) > 1}


def test_counting_no_texts_reads_nothing_out_of_bounds(monkeypatch):
    # Only uncompiled code checks its indexes.
    monkeypatch.setattr(mc, "split", patterns.split.py_func)
    texts = distinct_texts(Corpus([]), "texts")
    monkeypatch.setattr(patterns, "prefetch", lambda *_: None)
    assert not len(mc.frequent_items(finest_items(texts.batch), Support(texts.weights, 3, False)).supports)


def test_each_place_knows_its_text_though_some_texts_have_no_place():
    batch = Batch.of(random.Random(0).choices(["", "。！", "甲", "（甲乙）", "ab 12", "丙" * 70], k=300))
    items = finest_items(batch)
    places = np.arange(1, len(items.ids), dtype=np.int32)
    assert np.array_equal(items.texts.at(places), np.searchsorted(batch.starts, items.offsets[places], "right") - 1)


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize(("find", "longest"), [(combinations, MC_ITEMS), (frequent_patterns, MAX_ITEMS)])
def test_supports_equal_a_brute_force_count(find, longest, seed, monkeypatch):
    if seed % 2:
        monkeypatch.setattr(parallel, "LEAST_SHARE", 20)
    rng = random.Random(seed)
    alphabet = "甲乙丙丁戊"[: rng.randint(2, 5)] * 4 + "，"
    lines = ["".join(rng.choices(alphabet, k=rng.randint(1, 18))) for _ in range(rng.randint(3, 60))]
    texts, least = distinct_texts(Corpus(lines), "texts"), rng.randint(2, 4)
    items, found = finest_items(texts.batch), Counter()
    for level in find(items, Support(texts.weights, least, False), 3):
        for first, length, support in zip(level.first_places(), level.lengths, level.supports, strict=True):
            if length > 1:
                found[tuple(items.ids[first : first + length].tolist())] += support
    assert found == brute_force(items, texts.batch.starts, longest, least)


@pytest.mark.parametrize("seed", range(3))
def test_candidates_keep_their_places_and_parts_though_runs_between_them_are_dropped(seed):
    rng = np.random.default_rng(seed)
    lines = ["".join(rng.choice(list("岚朵薇，"), 30, p=[0.6, 0.2, 0.15, 0.05])) for _ in range(60)]
    texts = distinct_texts(Corpus(lines), "texts")
    window = annotated_window(texts, Support(texts.weights, 3, False), load_ranker(None).gaps, 1)
    candidates, longest = find_candidates(window, lambda rows, *_: rng.random(len(rows)) < 0.4)
    ids, singles, (links, suffixes) = window.items.ids.tolist(), len(window.items.kinds), candidates.units
    bounds, places = places_of(longest, candidates.units, candidates.sizes)
    units = {(item,): item for item in range(singles)}
    for unit, own in enumerate(np.split(places, bounds[1:-1]), singles):
        run = ids[own[0] : own[0] + links[unit, Link.LENGTH]]
        assert own.tolist() == [place for place in range(len(ids)) if ids[place : place + len(run)] == run]
        units[tuple(run)] = unit
    assert max(map(len, units)) > MC_ITEMS
    for run, unit in list(units.items())[singles:]:
        assert links[unit, Link.PREFIX] == next(units[run[:-n]] for n in range(1, len(run)) if run[:-n] in units)
        assert suffixes[unit] == next(units[run[n:]] for n in range(1, len(run)) if run[n:] in units)

    is_wanted = rng.random(len(candidates.sizes)) < 0.5
    _, wanted = places_of(longest, candidates.units, candidates.sizes * is_wanted)
    assert np.array_equal(wanted, places[np.repeat(is_wanted, candidates.sizes)])


@pytest.mark.parametrize("algorithm", ["mc", "fpc", "ranked"])
@pytest.mark.parametrize("brand", ["圣丽奴", "施华洛世奇"])
def test_the_papers_examples_come_out_whole(algorithm, brand):
    found = {term.text for term in shengci.mine(listings(brand), algorithm=algorithm, models=())}
    assert {term for term in found if term in brand} == {brand}


@pytest.mark.parametrize("algorithm", ["mc", "fpc", "ranked"])
def test_long_repeats_give_few_candidates(algorithm):
    lines = ["哈" * 10_000 + ending for ending in "甲乙丙丁"] + ["呵嘿" * 5000 + ending for ending in "甲乙丙丁"]
    assert len(shengci.mine(lines, algorithm=algorithm, all=True, models=())) < 50


@pytest.mark.parametrize("algorithm", ["mc", "fpc", "ranked"])
@pytest.mark.parametrize("lines", [[], [""], ["。"], ["甲"], ["a b c"] * 5])
def test_nothing_in_nothing_out(algorithm, lines):
    assert shengci.mine(lines, algorithm=algorithm, all=True) == []
