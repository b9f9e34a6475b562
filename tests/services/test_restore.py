"""A restore puts the whole channel back."""

import json
import threading

import pytest

from shengci.services.backup.channel_keys import ChannelKeys
from shengci.services.backup.restoring import restore_backup
from shengci.services.records.decoder import Record
from tests.services.archive.test_limits import days_of
from tests.services.ingest.test_inbox import DAY, MONDAY
from tests.services.test_run import status, supports
from tests.support import Service, create_topic, eventually, printed_rows, produce, shengci
from tests.texts import listings


@pytest.fixture
def backup(tmp_path, redis_url):
    """Takes one, and gives what restores it."""

    def take():
        shengci("backup", path := tmp_path / "backup.gz", "--redis", redis_url)
        return lambda *flags: shengci("restore", path, *flags, "--redis", redis_url, check=bool(flags))

    return take


def test_what_was_read_since_the_backup_is_gone_and_can_be_read_again(stream, jsonl, backup):
    ours, first = stream(counting="messages"), jsonl(days_of(MONDAY, 3))
    good, spam = jsonl(days_of(MONDAY + 3 * DAY, 2, "珂缇娅")), jsonl(days_of(MONDAY + 4 * DAY, 1, "芙翎瑟"))
    ours.read_and_mine(first)
    then, restore = ours.archived(), backup()
    ours.read_and_mine(good)
    wanted = ours.archived(), {key: stored.counts.support for key, stored in ours.terms().items()}
    ours.read_and_mine(spam)
    restore("--replace")
    assert (ours.archived(), ours.status()["stored"]) == (then, 60)
    assert ours.read_and_mine(first, good).repeated == 60
    assert (ours.archived(), {key: stored.counts.support for key, stored in ours.terms().items()}) == wanted


def test_text_and_results_that_were_waiting_are_mined_after_a_restore_into_an_empty_redis(stream, backup):
    ours = stream()
    for day, brand in enumerate(["岚朵薇", "珂缇娅", "芙翎瑟", "澜栖蔻"]):
        ours.inbox.post([Record(text, MONDAY + day * DAY, author="甲") for text in listings(brand)], brand)
        if day == 2:
            ours.sealer.seal_live()
    _taken, finished = ours.miner.queue.take(60)[0], ours.miner.queue.take(60)[0]
    ours.miner.queue.finish(finished, ours.miner.mine(finished))
    restore = backup()
    ours.keys.redis.flushall()
    restore("--replace")
    ours.post_and_mine([], MONDAY)
    assert {"岚朵薇", "珂缇娅", "芙翎瑟", "澜栖蔻"} <= ours.terms().keys()
    assert (ours.archived().total(), ours.progress.backlog, ours.progress.pending_jobs) == (120, 0, 0)


def test_a_batch_that_a_restore_undid_can_be_posted_again(stream, backup):
    inbox = stream().inbox
    inbox.post([Record("早")], "before")
    restore = backup()
    inbox.post([Record("晚")], "after")
    restore("--replace")
    assert [inbox.post([Record("再")], batch) for batch in ("before", "after", "after")] == [False, True, False]


def test_text_that_is_not_yet_mined_is_not_given_up_without_replace(stream, backup):
    ours = stream()
    ours.inbox.post([Record("早")], "before")
    restore = backup()
    ours.inbox.post([Record("晚")], "after")
    assert "--replace" in restore().stderr
    assert ours.status()["stored"] == 2


def test_a_job_that_was_being_mined_during_a_restore_writes_nothing(stream, backup):
    ours = stream()
    ours.post_and_mine(listings("岚朵薇"), MONDAY)
    restore = backup()
    ours.inbox.post([Record(text, MONDAY + DAY) for text in listings("芙翎瑟")], "spam")
    ours.sealer.seal_live()
    result = ours.miner.mine(job := ours.miner.queue.take(60)[0])
    restore("--replace")
    ours.post_and_mine(listings("珂缇娅"), MONDAY + DAY)
    assert not ours.miner.queue.finish(job, result)
    assert [brand in ours.terms() for brand in ("珂缇娅", "芙翎瑟")] == [True, False]


def test_a_backup_of_a_running_service_refuses_no_post_and_is_of_one_moment(tmp_path, redis_url, backup, stream):
    env = {"SHENGCI_HOP": "1s", "SHENGCI_GRACE": "0s", "SHENGCI_IDLE": "0s", "SHENGCI_ALGORITHM": "mc"}
    with Service(tmp_path, "--redis", redis_url, env=env).wait_until_ready() as service, service.api("product") as api:
        statuses, finished = [], threading.Event()

        def post():
            while not finished.wait(0.02):
                texts = [f"{text}{len(statuses)}" for text in listings("岚朵薇", 3, seed=len(statuses))]
                statuses.append(api.post("/texts", json={"texts": texts}).status_code)

        (posting := threading.Thread(target=post)).start()
        eventually(lambda: supports("--redis", redis_url))
        restore = backup()
        finished.set()
        posting.join()
    assert set(statuses) == {200}
    restore("--replace")
    (ours := stream()).post_and_mine([], MONDAY)
    row = ours.status()
    assert ours.archived().total() == row["stored"] + row["late"] > 0
    assert ours.terms()["岚朵薇"].counts.support == len(ours.archived())


def test_running_workers_read_kafka_again_from_where_the_backup_stood(kafka, tmp_path, redis_url, backup, stream):
    topic, where = create_topic(kafka), ["--redis", redis_url]
    env = {"SHENGCI_HOP": "1d", "SHENGCI_IDLE": "0s", "SHENGCI_ALGORITHM": "mc", "SHENGCI_COUNTING": "messages"}

    def send(day, brand):
        produce(kafka, topic, [json.dumps({"text": text, "ts": MONDAY + day * DAY}) for text in listings(brand)])
        eventually(lambda: brand in supports(*where))

    def actions():
        return [row["action"] for row in printed_rows("lexicon", "changes", *where) if row["term"] == "珂缇娅"]

    with Service(tmp_path, *where, "--kafka", kafka, "--topic", topic, "--role", "ingest", "--role", "mine", env=env):
        send(0, "岚朵薇")
        restore = backup()
        send(1, "珂缇娅")
        restore("--replace")
        eventually(lambda: actions() == ["promoted", "restored", "promoted"])
        eventually(lambda: status(*where)["pending_jobs"] == 0)
    assert (supports(*where)["珂缇娅"], stream(counting="messages").archived().total()) == (30, 60)


def test_a_restore_that_was_cut_short_shows_and_is_not_backed_up(stream, backup, monkeypatch, store, tmp_path):
    (ours := stream()).post_and_mine(listings("岚朵薇"), MONDAY)
    restore = backup()
    monkeypatch.setattr(ChannelKeys, "add", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        restore_backup(tmp_path / "backup.gz", store, ours.runtime.settings, replace=True, by="甲")
    assert ours.status()["restore_unfinished"]
    with pytest.raises(AssertionError, match="cut short"):
        backup()
    restore("--replace")
    assert (ours.status()["restore_unfinished"], ours.archived().total()) == (False, 30)
