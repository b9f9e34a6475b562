"""A term's dates and support are those of all the text that its channel has read."""

import json
from contextlib import suppress
from itertools import count

import pytest

from shengci.services.archive import loading
from shengci.services.archive.chunk_store import ChunkStore
from shengci.services.archive.loading import current_archive
from shengci.services.backup.restoring import restore_backup
from shengci.services.backup.saving import write_backup
from shengci.services.lexicon_store.browsing import Query, page
from shengci.services.lexicon_store.curation import Curator
from shengci.services.lexicon_store.reports import TermRow, describe_term
from shengci.services.records.decoder import Record
from shengci.services.store.client import RedisOutageError, Script
from shengci.services.windows import archiving
from tests.services.ingest.test_inbox import DAY, MONDAY
from tests.texts import listings

TEXTS = list(dict.fromkeys(listings("岚朵薇", 60)))


def facts(ours, term="岚朵薇"):
    row = TermRow.of(ours.miner.lexicon.term(term), ours.inbox.zone)
    return row.support, row.first_seen[:10], row.last_seen[:10], row.on_or_before


def mention_then_promote(ours):
    ours.post_and_mine(TEXTS[:1], MONDAY)
    ours.post_and_mine(TEXTS[1:2], MONDAY + 10 * DAY)
    ours.post_and_mine(TEXTS[2:22], MONDAY + 20 * DAY)


def move_clock(ours, day):
    """Only enough text, of three days, makes older text expire."""
    for each in (day - 1, day, day + 1):
        ours.post_and_mine([f"{each}天{number}" for number in range(10)], MONDAY + each * DAY)


def read(ours, path, rows):
    path.write_text("\n".join(map(json.dumps, rows)))
    ours.read(path)
    ours.mine_all()


def test_mentions_count_before_a_term_is_noticed_and_when_they_are_too_few_to_mine(stream):
    mention_then_promote(ours := stream())
    assert facts(ours) == (22, "2026-01-05", "2026-01-25", False)
    ours.post_and_mine([TEXTS[22], TEXTS[0]], MONDAY + 40 * DAY)
    assert facts(ours) == (23, "2026-01-05", "2026-02-14", False)


def test_hops_that_queue_up_are_all_counted_before_any_is_dropped(stream):
    ours = stream(history="5d")
    ours.post_and_mine(TEXTS[:20], MONDAY)
    ours.inbox.post([Record(text, MONDAY + 10 * DAY * (at + 1)) for at, text in enumerate(TEXTS[20:24])], "queued")
    ours.inbox.post([Record("后来", MONDAY + day * DAY) for day in (50, 51, 52)] * 10, "enough to move the clock")
    ours.sealer.seal_live()
    assert ours.progress.pending_jobs == 7
    ours.mine_all()
    assert facts(ours) == (24, "2026-01-05", "2026-02-14", False)
    assert {text for text, _ in ours.archived()} == {"后来"}


def test_late_and_old_text_counts_in_its_own_time(stream, tmp_path):
    mention_then_promote(ours := stream())
    ours.post_and_mine(TEXTS[22:23], MONDAY - DAY)
    assert facts(ours) == (23, "2026-01-04", "2026-01-25", False)
    read(ours, tmp_path / "old.jsonl", [{"text": TEXTS[23], "ts": "2020-03-01"}])
    assert facts(ours) == (24, "2020-03-01", "2026-01-25", False)


def test_the_newest_terms_are_those_first_mentioned_last(stream):
    ours = stream()
    ours.post_and_mine(TEXTS[:1], MONDAY)
    ours.post_and_mine(listings("珂缇娅"), MONDAY + 10 * DAY)
    ours.post_and_mine(TEXTS, MONDAY + 20 * DAY)
    listed = [term.entry.text for term in page(ours.miner.lexicon, Query(order="newest"), limit=1000).terms]
    assert listed.index("珂缇娅") < listed.index("岚朵薇")


def test_a_term_that_a_person_adds_gets_its_past(stream):
    ours = stream()
    ours.post_and_mine(["雾屿岛真好看"], MONDAY)
    Curator(ours.miner.lexicon, by="甲").add(["雾屿岛"])
    ours.miner.committer.tidy(trims=False)
    assert facts(ours, "雾屿岛") == (1, "2026-01-05", "2026-01-05", False)


def test_a_file_with_no_dates_gives_no_false_date(stream, tmp_path):
    mention_then_promote(ours := stream())
    read(ours, tmp_path / "undated.jsonl", [{"text": TEXTS[30]}])
    assert facts(ours) == (23, "2026-01-05", "2026-01-25", True)


@pytest.mark.parametrize("limit", [{"history": "5d"}, {"history_cap": "1500"}])
def test_past_a_limit_a_date_is_on_or_before(stream, limit):
    ours = stream(**limit)
    ours.post_and_mine([*listings("珂缇娅", 20), TEXTS[0]], MONDAY)
    move_clock(ours, 10)
    ours.post_and_mine(TEXTS[1:2], MONDAY + 12 * DAY)
    ours.post_and_mine(TEXTS[2:12], MONDAY + 15 * DAY)
    assert facts(ours) == (11, "2026-01-17", "2026-01-20", True)
    assert "first seen on or before 2026-01-17" in "\n".join(
        describe_term(ours.miner.lexicon.term("岚朵薇"), ours.inbox.zone)
    )
    ours.post_and_mine(["珂缇娅又来了"], MONDAY + 30 * DAY)
    assert facts(ours, "珂缇娅") == (21, "2026-01-05", "2026-02-04", False)


def test_a_term_whose_mentions_were_dropped_while_it_was_not_active_has_no_false_date(stream, tmp_path):
    ours = stream(history="30d")
    ours.post_and_mine([*TEXTS[:20], *listings("珂缇娅", 20)], MONDAY)
    (curator := Curator(ours.miner.lexicon, by="甲")).reject(["岚朵薇"])
    move_clock(ours, 2)
    read(ours, tmp_path / "old.jsonl", [{"text": "岚朵薇和珂缇娅", "ts": "2020-03-01"}] * 20)
    curator.approve(["岚朵薇"])
    ours.miner.committer.tidy(trims=False)
    assert facts(ours) == (20, "2026-01-05", "2026-01-05", True)
    ours.post_and_mine(["珂缇娅又来了"], MONDAY + 4 * DAY)
    assert facts(ours, "珂缇娅") == (22, "2020-03-01", "2026-01-09", False)


def test_an_archive_whose_chunks_were_evicted_is_partial(stream, store):
    ours = stream()
    ours.post_and_mine(TEXTS[:1], MONDAY)
    ours.keys.redis.delete(store.key("product", "history:chunks"))
    loading._copies.clear()
    ours.post_and_mine(TEXTS[1:21], MONDAY + 10 * DAY)
    assert facts(ours) == (20, "2026-01-15", "2026-01-15", True)


@pytest.mark.parametrize("lost_reply", [False, True])
def test_a_worker_that_dies_at_any_write_counts_nothing_twice(stream, monkeypatch, lost_reply):
    monkeypatch.setattr(archiving, "_CHARACTERS_AT_ONCE", 1)
    ours, call, left = stream(counting="messages"), Script.__call__, [0]

    def call_or_die(script, *arguments, **options):
        left[0] -= b'"cursor"' in repr(arguments[:1]).encode() or "HSET" in arguments
        if left[0]:
            return call(script, *arguments, **options)
        left[0] = -1
        if lost_reply:
            call(script, *arguments, **options)
        ours.keys.redis.delete(ours.miner.lexicon.key("turn"))
        raise RedisOutageError

    monkeypatch.setattr(Script, "__call__", call_or_die)
    for fatal_write in count(1):
        ours.keys.redis.flushall()
        left[0] = -1
        for number, (day, texts) in enumerate([(0, TEXTS[:1]), (9, TEXTS[:9]), (9, TEXTS[9:20]), (20, TEXTS[:1])]):
            ours.inbox.post([Record(text, MONDAY + day * DAY) for text in texts], str(number))
        ours.sealer.seal_live()
        left[0] = fatal_write
        with suppress(RedisOutageError):
            ours.mine_all()
        has_survived, left[0] = left[0] > 0, -1
        ours.mine_all()
        assert facts(ours) == (22, "2026-01-05", "2026-01-25", False)
        if has_survived:
            break
    assert fatal_write > 6


def test_a_copy_of_the_archive_forgets_what_redis_has_lost(stream, store):
    mention_then_promote(ours := stream())
    ours.keys.redis.flushall()
    ours.post_and_mine(TEXTS[30:50], MONDAY + 30 * DAY)
    assert facts(ours) == (20, "2026-02-04", "2026-02-04", False)
    with current_archive(store, ours.channel) as (archive, _):
        assert archive.texts == ChunkStore(store, ours.channel).state().texts


def test_dates_stay_true_after_a_restore(stream, store, tmp_path):
    ours = stream()
    ours.post_and_mine(["珂缇娅上新", *TEXTS[:20]], MONDAY)
    write_backup([ours.miner.lexicon], backup := tmp_path / "backup.gz")
    ours.keys.redis.flushall()
    ours.post_and_mine(TEXTS[19:21], MONDAY + 10 * DAY)
    restore_backup(backup, store, ours.runtime.settings, replace=True, by="甲")
    ours.post_and_mine(listings("珂缇娅", 20), MONDAY + 20 * DAY)
    assert facts(ours) == (20, "2026-01-05", "2026-01-05", False)
    assert facts(ours, "珂缇娅") == (21, "2026-01-05", "2026-01-25", False)
