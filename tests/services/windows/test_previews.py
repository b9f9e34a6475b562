"""Hops between whole windows. `mc` promotes whatever recurs, so these do not depend on the ranker."""

import json
import random
import time
import uuid

import pytest

from shengci.services.backup.restoring import restore_backup
from shengci.services.backup.saving import write_backup
from shengci.services.records.decoder import Record
from shengci.services.windows import job_panes, scheduling
from shengci.services.windows.mine_worker import ChannelMiner
from shengci.services.windows.panes import sealed_panes
from tests.services.ingest.test_inbox import DAY, MONDAY
from tests.support import eventually
from tests.texts import invented_brands, listings

BRAND, OTHER = invented_brands(2)
HOUR = 3600


@pytest.fixture
def ours(stream, monkeypatch):
    """A channel whose window is too large to mine at every hop."""
    for module in (scheduling, job_panes):
        monkeypatch.setattr(module, "PREVIEW_BYTES", 3000)
    return stream(window="7d", hop="1m", grace="0s", idle="0s", max_pending_jobs=1000)


def noise(count, seed=0):
    """Texts in which nothing recurs, of about 80 bytes in a pane."""
    rng = random.Random(seed)
    return ["".join(chr(rng.randrange(0x4E00, 0x9FA0)) for _ in range(20)) for _ in range(count)]


def hop(ours, texts, ts):
    """As a running service does it."""
    ours.inbox.post([Record(text, ts) for text in texts], uuid.uuid4().hex)
    ours.sealer.seal_due()


def jobs(ours):
    """Each job that is queued, as whether it is a preview and its first and last pane. All are then applied."""
    taken = []
    while job := (ours.miner.queue.take(60) or [None])[0]:
        ours.miner.queue.finish(job, ours.miner.mine(job))
        taken.append((job.preview, job.first, job.last))
    ours.mine_all()
    return taken


def test_a_small_hop_promotes_a_new_term_at_once_and_its_window_counts_it_once(ours, monkeypatch):
    hop(ours, noise(1000), MONDAY)
    assert jobs(ours) == [(False, 1, 1)]
    sizes, discover = [], ChannelMiner._discover
    monkeypatch.setattr(
        ChannelMiner, "_discover", lambda *given: sizes.append(len(given[1].weights)) or discover(*given)
    )
    texts = sorted(set(listings(BRAND)))
    hop(ours, texts[:15], MONDAY + 60)
    hop(ours, texts[15:], MONDAY + 120)
    assert jobs(ours) == [(True, 2, 2), (True, 3, 3)]
    assert sizes == [15, len(texts)]
    early = ours.terms()[BRAND]
    assert (early.state, early.counts.support) == ("active", len(texts))

    ours.sealer.seal_live()
    assert jobs(ours) == [(False, 2, 3)]
    later = ours.terms()[BRAND]
    assert (later.state, later.since, later.evidence.term.weight) == ("active", early.since, len(texts))
    assert (ours.progress.backlog, later.evidence.is_unconfirmed) == (0, False)


def test_the_window_finds_what_previews_could_not_see_and_retracts_what_it_does_not_find(ours):
    spread = ["新款" + OTHER + "面膜", "正品" + OTHER + "口红", "包邮" + OTHER + "雨伞"]
    # Within the window, the brand is always part of something commoner.
    crossing = [f"{text[:5]}，{BRAND[-1]}{goods}" for text in noise(40, seed=1) for goods in ("台灯", "耳机", "书包")]
    hop(ours, noise(1000) + spread[:2] + crossing, MONDAY)
    hop(ours, [f"特价{BRAND}台灯", f"进口{BRAND}耳机", f"热卖{BRAND}书包", spread[2], *noise(20, seed=2)], MONDAY + 60)
    jobs(ours)
    assert (ours.terms()[BRAND].state, OTHER in ours.terms()) == ("active", False)
    ours.sealer.seal_live()
    jobs(ours)
    assert (ours.terms()[BRAND].state, ours.terms()[OTHER].state) == ("candidate", "active")


@pytest.mark.parametrize("seed", range(3))
def test_windows_count_every_pane_once_and_cost_a_few_times_the_text(ours, seed):
    rng, ts, sizes = random.Random(seed), MONDAY, []
    for number in range(60):
        ts += rng.choice([60, 60, 60, 120]) + 5 * DAY * (number == 40)
        sizes.append(rng.randint(20, 60))
        hop(ours, noise(sizes[-1], seed=number), ts)
    ours.sealer.seal_live()
    windows = []
    while job := (ours.miner.queue.take(60) or [None])[0]:
        windows += [] if job.preview else [range(job.first, job.last + 1)]
    assert [pane for window in windows for pane in window] == list(range(1, 61))
    assert 40 in [window[-1] for window in windows]
    assert sum(sum(sizes[: window[-1]]) for window in windows) < 5 * sum(sizes)


@pytest.mark.parametrize(("age", "is_preview"), [(HOUR / 2, False), (2 * HOUR, True)])
def test_live_text_gets_whole_windows_far_sooner_than_history(ours, age, is_preview):
    start = time.time() - age
    hop(ours, noise(1000), start)
    hop(ours, noise(5, seed=1), start + 60)
    assert jobs(ours) == [(False, 1, 1), (is_preview, 2, 2)]


def test_a_run_that_ends_with_a_little_text_still_checks_what_its_preview_promoted(ours):
    crossing = [f"{text[:5]}，{BRAND[-1]}{goods}" for text in noise(40, seed=1) for goods in ("台灯", "耳机", "书包")]
    hop(ours, noise(5000) + crossing, MONDAY)
    hop(ours, [f"特价{BRAND}台灯", f"进口{BRAND}耳机", f"热卖{BRAND}书包", *noise(20, seed=2)], MONDAY + 60)
    ours.sealer.seal_live()
    assert jobs(ours) == [(False, 1, 1), (True, 2, 2), (False, 2, 2)]
    assert ours.terms()[BRAND].state == "candidate"


def test_a_little_text_in_a_running_service_waits_until_the_clock_has_paid_for_a_window(ours):
    hop(ours, noise(2000), MONDAY)
    hop(ours, noise(3, seed=1), MONDAY + 60)
    assert jobs(ours) == [(False, 1, 1), (True, 2, 2)]
    assert eventually(lambda: ours.sealer.seal_due() and jobs(ours), 30) == [(False, 2, 2)]


def test_a_failing_preview_is_not_parked_and_leaves_its_window_parked(ours):
    hop(ours, noise(1000), MONDAY)
    jobs(ours)
    hop(ours, listings(BRAND), MONDAY + 60)
    ours.sealer.seal_live()
    queue = ours.miner.queue
    preview, window = queue.take(60)[0], queue.take(60)[0]
    for job in (window, preview):
        ours.miner._park(job, "out of memory")
    ours.mine_all()
    assert [(job.preview, job.first) for job in queue.parked()] == [(False, 2)]
    queue.retry_parked()
    ours.mine_all()
    assert (ours.terms()[BRAND].state, ours.progress.backlog) == ("active", 0)


def test_a_retried_window_does_not_retract_what_a_later_preview_found(ours):
    hop(ours, noise(1000), MONDAY)
    ours.miner._park(ours.miner.queue.take(60)[0], "out of memory")
    hop(ours, listings(BRAND), MONDAY + 60)
    ours.miner.queue.retry_parked()
    assert jobs(ours) == [(True, 2, 2), (False, 1, 1)]
    assert ours.terms()[BRAND].state == "active"


def test_what_a_preview_found_is_confirmed_after_a_restore(ours, store, tmp_path):
    hop(ours, noise(1000), MONDAY)
    hop(ours, listings(BRAND), MONDAY + 60)
    assert jobs(ours)[-1] == (True, 2, 2)
    write_backup([ours.miner.lexicon], backup := tmp_path / "backup.gz")
    ours.keys.redis.flushall()
    restore_backup(backup, store, ours.runtime.settings, replace=True, by="甲")
    ours.sealer.seal_live()
    assert jobs(ours) == [(False, 2, 2)]
    assert ours.terms()[BRAND].state == "active"


def test_the_window_is_not_taken_for_a_small_one_after_an_upgrade(ours):
    hop(ours, noise(1000), start := time.time() - HOUR / 2)
    ours.keys.redis.delete(ours.keys["mined"])
    hop(ours, noise(5, seed=1), start + 60)
    assert json.loads(ours.keys.redis.get(ours.keys["mined"]))["size"] == sum(
        pane.size for pane in sealed_panes(ours.keys)
    )


def test_by_default_live_text_has_panes_of_a_minute_and_history_of_fifteen(stream):
    ours, start = stream(hop=None), time.time() // 900 * 900 - 900
    ours.inbox.post([Record("生词", ts + 61 * minute) for ts in (MONDAY, start) for minute in range(3)], "batch")
    assert [pane.end for pane in ours.progress.panes] == [MONDAY + 900, start + 60, start + 120, start + 180]
