"""A channel learns from its decisions which terms to promote."""

import pytest

from shengci.services.lexicon_store.curation import Curator
from shengci.services.lexicon_store.releases import Releases
from shengci.services.windows import tuning
from shengci.services.windows.mine_worker import ChannelMiner
from tests.miner.test_tuning import BRANDS, CODES, term
from tests.services.windows.test_applying import apply_window, finish_window

EARLIER = [*BRANDS[:40], *CODES[:40]]
LATER = [*BRANDS[40:], *CODES[40:]]


def active(ours):
    return {key for key, stored in ours.terms().items() if stored.state == "active"}


@pytest.fixture
def curated(stream):
    """A channel in which 30 of 40 codes are rejected, its curator, and that action."""
    ours = stream()
    apply_window(ours, 0, list(map(term, EARLIER)))
    curator = Curator(ours.miner.lexicon, by="甲")
    Releases(ours.miner.lexicon).cut("before", by="甲")
    return ours, curator, curator.reject(CODES[:30])


def test_rejections_hold_back_later_terms_of_their_kind(curated):
    ours, curator, _ = curated
    curator.retype([CODES[31]], kind="model")
    apply_window(ours, 1, list(map(term, [*LATER, CODES[30], CODES[31]])))
    assert active(ours) == {*BRANDS, *CODES[31:40]}
    held = ours.terms()[CODES[40]]
    assert (held.state, held.evidence.term.score) == ("candidate", 0.9)
    assert held.score < 0.4
    status = ours.status()
    assert status["ranker_in_use"]
    assert status["ranker_score_after"] > status["ranker_score_before"]


def test_an_undo_brings_back_what_was_held_without_more_text(curated, monkeypatch):
    ours, curator, rejection = curated
    apply_window(ours, 1, list(map(term, LATER)))
    curator.undo_action(rejection.at)
    monkeypatch.setattr(tuning, "_QUIET_SECONDS", 0)
    for _ in range(2):
        ours.miner.committer.tidy(trims=False)
    assert active(ours) == {*BRANDS, *CODES}
    assert not ours.status()["ranker_in_use"]


def test_a_rollback_takes_back_the_tuning_of_rejections_that_still_stand_until_it_is_undone(curated):
    ours, curator, rejection = curated
    curator.undo_action(rejection.at)
    apply_window(ours, 1, list(map(term, CODES[40:90])))
    curator.reject(CODES[:90])
    rollback = Releases(ours.miner.lexicon).roll_back("before", by="甲")
    apply_window(ours, 2, list(map(term, CODES[90:])))
    assert active(ours) == {*EARLIER, *CODES[90:]}
    assert not ours.status().get("ranker_in_use")
    curator.undo_action(rollback.at)
    apply_window(ours, 3, list(map(term, CODES[90:])))
    assert active(ours) == set(BRANDS[:40])


def test_a_job_is_tuned_as_it_is_committed_and_by_the_stored_tuning(curated):
    ours, _, _ = curated
    finish_window(ours, 1, list(map(term, LATER[:-1])))
    finish_window(ours, 2, [term(LATER[-1])])
    other = ChannelMiner(ours.runtime, ours.channel)
    first = other.committer.tuner.current()
    ours.miner.commit_ready()
    assert active(ours) == {*BRANDS, *CODES[30:40]}
    assert ours.miner.committer.tuner.current() == first


def test_under_review_what_is_held_back_does_not_wait(stream):
    ours = stream(review=True)
    apply_window(ours, 0, list(map(term, EARLIER)))
    Curator(ours.miner.lexicon, by="甲").reject(CODES[:30])
    apply_window(ours, 1, list(map(term, LATER)))
    assert {key for key in LATER if ours.terms()[key].waiting} == set(BRANDS[40:])
