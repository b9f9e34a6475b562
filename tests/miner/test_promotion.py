import pytest
from msgspec.structs import replace

from shengci.lexicon.terms import Term
from shengci.miner.evidence import LowScore
from shengci.miner.pipeline import mine
from shengci.miner.promotion import Findings, advance, keys_needed, previewed
from shengci.miner.settings import THRESHOLD, Corpus, MiningSettings
from tests.texts import listings

SETTINGS = MiningSettings()


def seen(text, *, score=0.5, support=4, fresh=None, promoted=False, wordings=4):
    evidence = {"wordings": wordings, "left_entropy": 2, "right_entropy": 2, "clean_edges": 1}
    fresh = support if fresh is None else fresh
    return Term(text=text, score=score, support=support, fresh_support=fresh, promoted=promoted, evidence=evidence)


def replay(*windows):
    stored = {}
    for end, window in enumerate(windows, 1):
        findings = window if isinstance(window, Findings) else Findings(window, {})
        needed = {key: stored[key] for key in keys_needed(findings) if key in stored}
        stored |= advance(needed, findings, end * 10.0, 10.0, THRESHOLD)
    return stored


def test_weak_evidence_adds_up():
    assert not replay([seen("岚朵")])["岚朵"].term.promoted
    assert replay(*[[seen("岚朵")]] * 4)["岚朵"].term.promoted


@pytest.mark.parametrize("weak", [seen("岚朵", score=0.15), seen("岚朵", score=0.99, wordings=1)])
def test_an_unlikely_string_or_one_wording_never_adds_up(weak):
    assert not replay(*[[weak]] * 50)["岚朵"].term.promoted


@pytest.mark.parametrize("hop", [5, 10, 20])
def test_each_text_counts_once_whatever_the_hop(hop):
    texts = list(dict.fromkeys(listings("岚朵薇", 80)))[:60]
    windows = [
        mine(Corpus(texts[max(end - 20, 0) : end], fresh_from=min(end, 20) - hop), SETTINGS, keep="plausible")
        for end in range(hop, 61, hop)
    ]
    evidence = replay(*windows)["岚朵薇"]
    assert evidence.term.weight == sum(support for _, support in evidence.points) == 60


def test_a_fragment_is_retracted_when_its_whole_appears():
    stored = replay([seen("岚朵", promoted=True)], [seen("岚朵薇", promoted=True, support=8, fresh=4)])
    assert [key for key, evidence in stored.items() if evidence.term.promoted] == ["岚朵薇"]


def test_a_word_with_a_life_of_its_own_is_not_a_fragment():
    assert replay([seen("岚朵", promoted=True, support=40)], [seen("岚朵薇", promoted=True)])["岚朵"].term.promoted


def test_a_term_is_judged_again_as_its_support_grows():
    lucky, usual = seen("被指", score=0.8, promoted=True), seen("被指", score=0.15)
    assert replay([lucky], [usual])["被指"].term.promoted
    assert not replay([lucky], *[[usual]] * 3)["被指"].term.promoted
    assert not replay(*[[usual]] * 5, [lucky])["被指"].term.promoted


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [("org person person", "person"), ("person person org", "person"), ("work - - -", None), ("- work", "work")],
)
def test_a_type_comes_from_all_windows(verdicts, expected):
    windows = [[replace(seen("岚朵"), type=kind.strip("-") or None)] for kind in verdicts.split()]
    assert replay(*windows)["岚朵"].term.type == expected


@pytest.mark.parametrize("earlier", [[], [seen("岚朵", score=0.3, support=2)]])
def test_a_preview_overrules_a_retraction_only_with_twice_the_support(earlier):
    stored = previewed(replay(earlier), [seen("岚朵", score=0.9, promoted=True)], 10.0)
    stored |= advance(stored, Findings([], {}), 20.0, 10.0, THRESHOLD)
    assert not stored["岚朵"].term.promoted
    assert previewed(stored, [seen("岚朵", score=0.9, support=7, promoted=True)], 30.0) == {}
    assert previewed(stored, [seen("岚朵", score=0.9, support=8, promoted=True)], 30.0)["岚朵"].is_unconfirmed


def test_a_preview_promotes_a_candidate_that_bursts_and_leaves_the_counting_to_the_window():
    stored = replay([seen("岚朵", score=0.3)])
    stored |= previewed(stored, [seen("岚朵", score=0.9, support=12, promoted=True)], 15.0)
    assert (stored["岚朵"].term.promoted, stored["岚朵"].term.weight) == (True, 4)
    window = Findings([seen("岚朵", score=0.7, support=16, fresh=12, wordings=16)], {})
    term = advance(stored, window, 20.0, 10.0, THRESHOLD)["岚朵"].term
    assert (term.promoted, term.weight) == (True, 16)


@pytest.mark.parametrize("earlier", [[], [seen("岚朵", score=0.3)], [seen("岚朵", score=0.45, support=2)]])
@pytest.mark.parametrize("score", [0.2, 0.45, 0.7, 0.9])
def test_a_window_gives_the_same_history_with_or_without_a_preview(earlier, score):
    window = Findings([seen("岚朵", score=score, support=8, promoted=score > THRESHOLD, wordings=3)], {})
    before = replay(earlier)
    early = previewed(before, [seen("岚朵", score=0.99, support=8, promoted=True)], 15.0)
    assert early["岚朵"].term.promoted
    assert advance(early, window, 20.0, 10.0, THRESHOLD) == advance(before, window, 20.0, 10.0, THRESHOLD)


def test_a_preview_that_no_window_confirms_leaves_a_candidate_its_score():
    early = previewed(replay([seen("岚朵", score=0.3)]), [seen("岚朵", score=0.9, support=8, promoted=True)], 15.0)
    term = advance(early, Findings([], {}), 20.0, 10.0, THRESHOLD)["岚朵"].term
    assert (term.promoted, term.score) == (False, 0.3)


def test_implausible_uses_lower_the_mean_by_their_number_and_add_no_support():
    lucky, low = seen("被指", score=0.9, support=6, promoted=True), Findings([], {"被指": LowScore(0.05, 3)})
    terms = [replay([lucky], *[low] * count)["被指"].term for count in (1, 2, 3)]
    assert [(term.promoted, term.weight) for term in terms] == [(True, 6), (True, 6), (False, 6)]
    assert terms[-1].score == pytest.approx((0.9 * 6 + 0.05 * 9) / 15, abs=1e-3)
    assert replay([lucky], *[low] * 3, [lucky])["被指"].term.score == pytest.approx(
        (0.9 * 12 + 0.05 * 9) / 21, abs=1e-3
    )


@pytest.mark.parametrize(
    ("left_entropy", "clean_edges", "example", "stays"),
    [(0.9, 0.3, "压榨菜籽油", False), (0.9, 0.3, "籽油一桶", True), (2, 0.3, "菜籽油", True), (0.9, 1, "菜籽油", True)],
)
def test_uses_in_a_longer_term_count_only_against_a_part_that_depended_on_it(left_entropy, clean_edges, example, stays):
    part = replace(seen("籽油", score=0.8, promoted=True), examples=("亚麻籽油", example))
    part.evidence |= {"left_entropy": left_entropy, "clean_edges": clean_edges}
    assert replay([part], [seen("菜籽油", score=0.95, support=20, fresh=1, wordings=2)])["籽油"].term.promoted == stays


def test_windows_a_minute_apart_share_a_point():
    stored = {}
    for minute in range(1, 32):
        stored |= advance(stored, Findings([seen("岚朵", support=1)], {}), 60.0 * minute, 7 * 86400.0, THRESHOLD)
    assert stored["岚朵"].points == [(900, 15), (1800, 15), (1860, 1)]
