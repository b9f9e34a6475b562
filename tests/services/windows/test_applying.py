"""What windows do to the stored terms."""

import json

import pytest

from shengci.lexicon.terms import Term
from shengci.services.lexicon_store.curation import Curator
from shengci.services.lexicon_store.writing import TERMS_AT_ONCE
from shengci.services.records.decoder import Record
from shengci.services.register.lots import lots_of_rows
from shengci.services.store.client import RedisOutageError
from shengci.services.windows.applying import SHORTEST_CANDIDATE_LIFE, WindowApplier
from shengci.services.windows.jobs import Result
from tests.services.ingest.test_inbox import DAY, MONDAY
from tests.texts import listings, posts


def term(text, score=0.11, *, promoted=False, **more):
    return Term(text=text, score=score, support=3, fresh_support=3, promoted=promoted, **more)


def finish_window(ours, day, terms):
    """A window that is mined, with these terms, and not yet applied."""
    ours.inbox.post([Record("字", MONDAY + day * DAY)] * 10, f"day {day}")
    ours.sealer.seal_live()
    job, _ = ours.miner.queue.take(60)
    lots = lots_of_rows([], job.first, job.last, ours.miner.channel, ours.miner.settings.zone)
    ours.miner.queue.finish(job, Result(terms, lots=lots))
    return job


def apply_window(ours, day, terms):
    finish_window(ours, day, terms)
    ours.mine_all()


@pytest.mark.parametrize("phrase", ["又被", "不太"], ids=["scored under 0.1", "an everyday phrase"])
@pytest.mark.parametrize("is_approved", [False, True])
def test_windows_that_find_a_term_implausible_retract_it_unless_a_person_approved_it(stream, phrase, is_approved):
    ours = stream(algorithm="ranked")
    apply_window(ours, 0, [term(phrase, 0.8, promoted=True)])
    if is_approved:
        Curator(ours.miner.lexicon, by="甲").approve([phrase])
    ours.post_and_mine(posts(phrase, 60) + posts("岚朵薇"), MONDAY + DAY)
    assert ours.terms()[phrase].state == ("active" if is_approved else "candidate")


@pytest.mark.parametrize("longer", ["岚朵薇", "山岚朵朵"], ids=["in a longer term", "across words"])
def test_a_term_stays_though_later_texts_hold_it_only_inside_something_else(stream, longer):
    ours = stream(algorithm="ranked", window="1d")
    ours.post_and_mine(listings("岚朵", 8), MONDAY)
    for day in (20, 40):
        ours.post_and_mine(listings(longer, 60, seed=day), MONDAY + day * DAY)
    assert ours.terms()["岚朵"].state == "active"


def test_a_fragment_is_retracted_when_later_texts_hold_only_its_whole(stream):
    ours = stream(algorithm="ranked", window="1d")
    apply_window(ours, 0, [term("朵薇", 0.8, promoted=True, examples=("新款岚朵薇面膜", "正品琦朵薇口红"))])
    ours.post_and_mine(listings("岚朵薇"), MONDAY + 20 * DAY)
    assert [ours.terms()[key].state for key in ("朵薇", "岚朵薇")] == ["candidate", "active"]


def test_a_candidate_expires_when_it_has_long_gone_unseen(stream):
    ours, life = stream(), SHORTEST_CANDIDATE_LIFE // DAY
    apply_window(ours, 0, [term("旧的"), term("常见"), term("入选", 0.9, promoted=True), term("定过")])
    Curator(ours.miner.lexicon, by="甲").retype(["定过"], kind="brand")
    for day in (life - 1, life + 2, life + 3):
        apply_window(ours, day, [term("常见")])
        assert "旧的" in ours.terms()
    apply_window(ours, life + 4, [])
    assert ours.terms().keys() == {"常见", "入选", "定过"}
    assert ours.miner.lexicon.sizes() == {"active": 1, "candidate": 2, "rejected": 0}
    assert ours.status()["dropped_candidates"] == 1


def test_at_the_cap_the_longest_unseen_go_first_and_of_those_the_lowest_scored(stream):
    ours = stream(max_candidates=3)
    apply_window(ours, 0, [term("甲甲", 0.2), term("乙乙", 0.6), term("丙丙", 0.4)])
    apply_window(ours, 1, [term("丁丁"), term("戊戊")])
    assert (ours.terms().keys(), ours.status()["dropped_candidates"]) == ({"乙乙", "丁丁", "戊戊"}, 2)


@pytest.mark.parametrize("found_under_review", [True, False])
@pytest.mark.parametrize("later_day", [1, 900], ids=["at the cap", "old data, then live text"])
def test_what_waits_for_a_person_stays(stream, later_day, found_under_review):
    waiting = [term("高分", 0.99), *[term("够格", 0.6, promoted=True)] * found_under_review]
    apply_window(stream(review=found_under_review), 0, [*waiting, term("低分")])
    ours = stream(review=True, max_candidates=2)
    for day in range(later_day, later_day + 3):
        finish_window(ours, day, [term(f"新{day}{number}") for number in range(5)])
        ours.mine_all()
    states = {key: stored.state for key, stored in ours.terms().items() if not key.startswith("新")}
    assert states == {each.text: "candidate" for each in waiting}
    assert len(ours.terms()) == len(waiting) + 2


@pytest.mark.parametrize("writes", [1, 2, 3])
def test_a_large_window_is_applied_once_though_its_worker_dies_between_the_parts(stream, monkeypatch, writes):
    ours, terms = stream(), [term(f"词{number}号", 0.9, promoted=True) for number in range(2 * TERMS_AT_ONCE + 5)]
    apply_window(ours, 0, terms[::2])
    finish_window(ours, 1, terms)
    step, left = WindowApplier._step, iter(range(writes))

    def step_until_killed(*arguments):
        if next(left, None) is None:
            raise RedisOutageError
        return step(*arguments)

    with monkeypatch.context() as patch, pytest.raises(RedisOutageError):
        patch.setattr(WindowApplier, "_step", step_until_killed) or ours.mine_all()
    Curator(ours.miner.lexicon, by="甲").reject([terms[-1].text])
    (other := stream()).mine_all()
    stored = other.terms()
    assert [stored[each.text].evidence.term.weight for each in terms] == [*[6, 3] * TERMS_AT_ONCE, 6, 3, 6, 3, 6]
    assert other.miner.lexicon.sizes() == {"active": len(terms) - 1, "candidate": 0, "rejected": 1}
    assert (other.progress.pending_jobs, other.keys.redis.keys("*plan*")) == (0, [])


def test_a_decision_between_the_parts_of_a_workers_own_plan_stands(stream, monkeypatch):
    monkeypatch.setattr("shengci.services.windows.applying.TERMS_AT_ONCE", 2)
    ours, terms = stream(), [term(f"词{number}号", 0.9, promoted=True) for number in range(6)]
    apply_window(ours, 0, terms)
    finish_window(ours, 1, terms)
    lexicon = ours.miner.committer.lexicon
    write = lexicon.write

    def write_then_reject(*arguments, **options):
        turn = write(*arguments, **options)
        if ours.keys.redis.keys("*plan*") and not lexicon.sizes()["rejected"]:
            Curator(ours.miner.lexicon, by="甲").reject([each.text for each in terms])
        return turn

    monkeypatch.setattr(lexicon, "write", write_then_reject)
    ours.mine_all()
    assert [(each.state, each.evidence.term.weight) for each in ours.terms().values()] == [("rejected", 6)] * 6


def test_old_text_from_a_file_counts_in_its_own_time_and_leaves_the_live_context(stream, tmp_path):
    ours, texts = stream(), list(dict.fromkeys(listings("岚朵薇", 60)))
    ours.post_and_mine(texts[:20], MONDAY)
    rows = [{"text": text, "ts": MONDAY - (20 - number % 3) * DAY} for number, text in enumerate(texts[20:])]
    (tmp_path / "old.jsonl").write_text("\n".join(map(json.dumps, rows)))
    ours.read(tmp_path / "old.jsonl")
    ours.mine_all()
    ours.post_and_mine(texts[:20], MONDAY + DAY)
    evidence = ours.terms()["岚朵薇"].evidence
    assert (evidence.term.weight, evidence.term.first_seen) == (len(texts), MONDAY - 20 * DAY)
    assert (evidence.term.last_seen, evidence.points) == (MONDAY, sorted(evidence.points))
