"""One source neither seals nor stalls another's windows, on Apache's broker."""

import itertools
import json
import threading
import time

import pytest
from kafka import KafkaProducer

from tests.services.ingest.test_inbox import DAY, MONDAY
from tests.services.test_run import BRANDS, status, supports
from tests.support import Service, create_topic, eventually, produce, shengci
from tests.texts import listings

QUICK = {"SHENGCI_GRACE": "0s", "SHENGCI_IDLE": "2s", "SHENGCI_HOP": "1s", "SHENGCI_ROLES": "ingest,mine"}


def test_a_file_that_ends_while_a_partition_lags_makes_nothing_late(kafka, redis_url, tmp_path):
    topic, where = create_topic(kafka), ["--redis", redis_url]
    produce(kafka, topic, [{"text": "字" * 300_000, "ts": MONDAY + number * DAY} for number in range(12)])
    reading = ["--role", "ingest", "--hop", "1d", "--kafka", kafka, "--topic", topic, *where]
    with Service(tmp_path, *reading, env={"SHENGCI_BACKLOG_CAP": "1MB"}):
        eventually(lambda: (row := status(*where))["stored"] and row["lag"])
    (tmp_path / "titles.jsonl").write_text(json.dumps({"text": "文件", "ts": MONDAY + 30 * DAY}))
    shengci("run", "--once", "--role", "ingest", tmp_path / "titles.jsonl", *where)
    shengci("run", "--once", *reading)
    assert (status(*where)["stored"], status(*where)["late"]) == (13, 0)


@pytest.mark.parametrize("wrong_time", [lambda: MONDAY, lambda: time.time() - 8 * 3600], ids=["fixed", "8 hours"])
def test_a_topic_with_wrong_times_is_named_and_holds_no_window(kafka, redis_url, tmp_path, wrong_time):
    good, bad, where = create_topic(kafka), create_topic(kafka), ["--redis", redis_url]
    with Service(tmp_path, "--kafka", kafka, "--topic", good, "--topic", bad, *where, env=QUICK) as service:
        service.wait_until_ready()
        producer = KafkaProducer(bootstrap_servers=kafka)
        stop, texts = threading.Event(), itertools.cycle(listings(BRANDS[1]))

        def keep_sending():
            while not stop.wait(0.1):
                producer.send(bad, json.dumps({"text": next(texts), "ts": wrong_time()}).encode())
                producer.send(good, json.dumps({"text": "你好", "ts": time.time()}).encode())

        (sender := threading.Thread(target=keep_sending)).start()
        try:
            eventually(lambda: status(*where)["stored"])
            produce(kafka, good, [{"text": text, "ts": time.time()} for text in listings(BRANDS[0])])
            eventually(lambda: set(BRANDS[:2]) <= supports(*where).keys(), 60)
            assert eventually(lambda: status(*where)["behind"]).startswith(f"{bad}:0 by ")
            assert eventually(lambda: service.metric("shengci_source_behind_seconds", source=f"{bad}:0")) >= 8 * 3600
            assert f"{bad}:0 keeps sending" in service.log.read_text()
            assert good not in status(*where)["behind"] + service.log.read_text()
        finally:
            stop.set()
            sender.join()
            producer.close()
