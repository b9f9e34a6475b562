import time

import pytest
from msgspec.structs import replace

from shengci.services.ingest.inbox import BacklogFullError
from shengci.services.records.decoder import Record
from shengci.services.windows import mine_worker
from shengci.services.windows.mine_worker import ChannelMiner
from shengci.services.windows.panes import sealed_panes
from tests.services.ingest.test_inbox import DAY, MONDAY
from tests.support import eventually, json_lines, shengci
from tests.texts import invented_brands, listings

BRANDS = invented_brands(6)


def fill(ours, days=6):
    for day, brand in enumerate(BRANDS[:days]):
        ours.inbox.post([Record(text, MONDAY + day * DAY) for text in listings(brand)], brand)
    ours.sealer.seal_live()


def promoted(redis_url):
    changes = json_lines(shengci("lexicon", "changes", "--redis", redis_url, "--format", "jsonl").stdout)
    return [(change["term"], change["ts"][:10]) for change in changes if change["term"] in BRANDS]


IN_ORDER = [(brand, f"2026-01-{6 + day:02}") for day, brand in enumerate(BRANDS)]


@pytest.fixture
def corpora(monkeypatch):
    """Every corpus that is mined."""
    seen, prepare = [], mine_worker.prepared_texts
    monkeypatch.setattr(mine_worker, "prepared_texts", lambda *given: seen.append(given[0]) or prepare(*given))
    return seen


def test_windows_overlap_and_old_panes_are_freed(stream, corpora):
    fill(ours := stream())
    ours.mine_all()
    assert [(len(corpus.texts), corpus.fresh_from) for corpus in corpora] == [(30, 0), (60, 30), *[(90, 60)] * 4]
    assert [pane.number for pane in sealed_panes(ours.keys)] == [4, 5, 6]
    assert len(ours.keys.redis.keys(ours.keys["pane:*"].replace("{", "[{]"))) == 3
    assert (ours.progress.backlog, ours.progress.pending_jobs) == (0, 0)


def test_jobs_finished_in_any_order_and_twice_are_applied_in_order_once(stream, redis_url):
    fill(ours := stream())
    queue = ours.miner.queue
    jobs = [queue.take(60)[0] for _ in BRANDS]
    for job in reversed(jobs):
        assert ours.miner.lexicon.sizes()["active"] == 0
        terms = ours.miner.mine(job)
        assert [queue.finish(job, terms), queue.finish(job, terms)] == [True, False]
        ours.work()
    assert promoted(redis_url) == IN_ORDER


def test_a_dead_workers_job_is_reclaimed(stream, redis_url):
    fill(ours := stream(job_timeout="1s"))
    assert ours.miner.queue.take(60)
    eventually(lambda: not ours.work() and ours.progress.pending_jobs == 0)
    assert promoted(redis_url) == IN_ORDER


def test_a_slow_worker_keeps_its_job(stream, monkeypatch):
    fill(ours := stream(job_timeout="2s"), days=1)
    stolen = []
    monkeypatch.setattr(
        ChannelMiner, "_discover", lambda *_: time.sleep(3) or stolen.append(ours.miner.queue.take(2)) or ([], {})
    )
    ours.mine_all()
    assert stolen == [None]


def test_a_failing_job_is_parked_and_can_be_retried(stream, redis_url, monkeypatch):
    fill(ours := stream(window="1d"))
    prepare = mine_worker.prepared_texts
    with monkeypatch.context() as patch:
        patch.setattr(mine_worker, "prepared_texts", lambda c, s: 1 / (BRANDS[1] not in c.texts[0]) and prepare(c, s))
        ours.mine_all()
    assert promoted(redis_url) == IN_ORDER[:1] + IN_ORDER[2:]
    [parked] = json_lines(shengci("jobs", "list", "--redis", redis_url, "--format", "jsonl").stdout)
    assert parked["failure"].startswith("ZeroDivisionError")
    assert "Queued 1 " in shengci("jobs", "retry", "--redis", redis_url).stderr
    assert ours.miner.queue.retry_parked() == 0
    ours.mine_all()
    assert promoted(redis_url)[-1][0] == BRANDS[1]
    assert (ours.progress.parked_jobs, ours.progress.backlog) == (0, 0)


@pytest.mark.parametrize("window_cap", ["10KB", "2KB"])
def test_a_hop_over_the_cap_gives_the_terms_of_one_under_it(stream, window_cap):
    texts = [text for number, brand in enumerate(invented_brands(60)) for text in listings(brand, 3 + number % 4)]
    found = []
    for cap in ("1MB", window_cap):
        ours = stream(window_cap=cap, algorithm="ranked")
        ours.keys.redis.flushall()
        ours.post_and_mine(texts, MONDAY)
        found.append({key: replace(term, tally=replace(term.tally, through=0)) for key, term in ours.terms().items()})
        assert ours.progress.backlog == 0
    assert sum(stored.promoted for stored in found[0].values()) > 20
    assert found[0] == found[1]


def test_a_small_redis_pauses_ingest_and_loses_nothing(stream, store, corpora):
    ours = stream(window_cap="200KB")
    texts = [f"{number} " + "x" * 2000 for number in range(3000)]
    refusals = 0
    store.client("product").config_set("maxmemory", store.client("product").info()["used_memory"] * 4 // 3 + 3_000_000)
    try:
        for start in range(0, len(texts), 50):
            while True:
                time.sleep(0.06)
                try:
                    ours.inbox.post([Record(text) for text in texts[start : start + 50]], str(start))
                    break
                except BacklogFullError:
                    refusals += 1
                    assert refusals < 50
                    ours.sealer.seal_due()
                    ours.mine_all()
    finally:
        store.client("product").config_set("maxmemory", 0)
    ours.sealer.seal_live()
    ours.mine_all()
    assert refusals
    assert sorted(text for corpus in corpora for text in corpus.texts[corpus.fresh_from :]) == sorted(texts)


def test_a_pane_over_the_cap_is_freed_once_it_is_mined(stream):
    (ours := stream(window_cap="1KB")).post_and_mine(listings(BRANDS[0]), MONDAY)
    assert (ours.terms()[BRANDS[0]].state, sealed_panes(ours.keys)) == ("active", [])
