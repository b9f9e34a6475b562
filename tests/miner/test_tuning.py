"""Fitting a tuning to decisions."""

import random

from shengci.core.trials import Trial
from shengci.lexicon.terms import Term
from shengci.miner.evidence import MinedTerm
from shengci.miner.tuning.fitting import Precedent, fit_tuning
from shengci.miner.tuning.model import Tuning
from tests.texts import invented_brands, listings

BRANDS = sorted(set(invented_brands(70)))[:60]
CODES = random.Random(0).sample([f"{letter}x{number}" for letter in "abcde" for number in range(10, 30)], 100)
FREE = {"wordings": 8, "left_entropy": 3, "right_entropy": 3, "clean_edges": 1}


def term(text, score=0.9, evidence=FREE):
    seen = {"support": 8, "fresh_support": 8, "evidence": evidence, "examples": tuple(listings(text, 3))}
    return Term(text=text, score=score, promoted=score >= 0.75, **seen)


def precedents(texts, wanted=None, score=0.9):
    return [Precedent(MinedTerm.of(term(text, score)), wanted) for text in texts]


def overruled(tuning, texts, *arguments):
    judged = tuning.judge([MinedTerm.of(term(text, *arguments)) for text in texts], 0.75)
    return {text: tuned.promoted for text, tuned in zip(texts, judged, strict=True) if tuned}


def test_rejections_alone_teach_it_in_any_order():
    known = precedents(CODES[:25], False) + precedents(CODES[25:50] + BRANDS[:50])
    tuning, trial = fit_tuning(known, 0.75)
    assert overruled(tuning, CODES[50:] + BRANDS[50:]) == dict.fromkeys(CODES[50:], False)
    assert fit_tuning(known[::-1], 0.75) == (tuning, trial)


def test_approvals_lift_like_candidates_but_no_fragment():
    known = precedents(CODES[:25], True, 0.4) + precedents(CODES[25:30] + BRANDS[:50], None, 0.4)
    tuning, _ = fit_tuning(known, 0.75)
    assert overruled(tuning, CODES[50:] + BRANDS[50:], 0.4) == dict.fromkeys(CODES[50:], True)
    assert not overruled(tuning, CODES[50:], 0.4, FREE | {"left_entropy": 0})


def test_terms_below_where_a_curator_stopped_are_not_taken_for_wanted():
    unread = precedents([f"{letter}x{number}" for letter in "abcde" for number in range(100, 200)], None, 0.8)
    tuning, _ = fit_tuning(precedents(CODES[:25], False) + precedents(BRANDS[:50]) + unread, 0.75)
    assert len(overruled(tuning, CODES[50:], 0.8)) == 50


def test_a_few_wrong_terms_do_not_condemn_their_kind():
    names = sorted(set(invented_brands(400, seed=1)))
    random.Random(0).shuffle(names)
    tuning, _ = fit_tuning(precedents(names[:22], False) + precedents(names[22:300] + CODES), 0.75)
    assert len(overruled(tuning, names[300:])) <= 0.05 * len(names[300:])


def test_a_tuning_that_does_worse_on_held_out_terms_is_not_used():
    trials = []
    for seed in range(6):
        texts = random.Random(seed).sample(BRANDS, 60)
        known = precedents(texts[:22], False) + precedents(texts[22:], True)
        tuning, trial = fit_tuning(known, 0.75)
        assert (tuning != Tuning()) == trial.passed
        trials.append(trial.passed)
    assert not all(trials)


def test_too_few_decisions_teach_nothing():
    assert fit_tuning(precedents(CODES[:19], False) + precedents(BRANDS, True), 0.75) == (Tuning(), Trial())


def many(count):
    return random.Random(1).sample([f"{a}{b}{number}" for a in "abcde" for b in "xyz" for number in range(400)], count)


def test_hundreds_of_rejections_of_one_kind_are_believed_though_most_of_it_is_undecided():
    codes, names = many(2600), sorted(set(invented_brands(3000, seed=2)))
    tuning, _ = fit_tuning(precedents(codes[:300], False) + precedents(codes[300:2500] + names), 0.75)
    assert len(overruled(tuning, codes[2500:])) >= 80
    assert not overruled(tuning, BRANDS)


def test_rejecting_the_doubtful_terms_of_a_kind_does_not_stop_the_sure_ones():
    codes = many(300)
    known = precedents(codes[:60], False, 0.8) + precedents(codes[60:200], None, 0.99) + precedents(BRANDS, None, 0.99)
    assert len(overruled(fit_tuning(known, 0.75)[0], codes[200:], 0.99)) <= 5
