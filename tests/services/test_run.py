"""`shengci run` on files, as users call it."""

import json
import os
import signal
import socket
import subprocess

import pytest

from deploy.test_broker.broker import free_port
from tests.support import SHENGCI, Service, eventually, json_lines, printed_rows, shengci
from tests.texts import invented_brands, listings

BRANDS = invented_brands(3)
TEXTS = [text for brand in BRANDS for text in listings(brand)]


def status(*where):
    rows = printed_rows("status", *where)
    return rows[0] if rows else {"stored": 0}


def supports(*where):
    return {row["term"]: row["support"] for row in printed_rows("lexicon", "list", *where)}


def test_one_window_equals_mine_and_the_same_file_counts_once(tmp_path):
    where = ["--data-dir", tmp_path / "data"]
    for name in ("titles.txt", "copy.txt"):
        (tmp_path / name).write_text("\n".join(TEXTS), "utf-8")
        shengci("run", "--once", tmp_path / name, *where)
    mined = json_lines(shengci("mine", tmp_path / "titles.txt", "--format", "jsonl").stdout)
    assert supports(*where) == {row["term"]: row["support"] for row in mined}
    assert set(BRANDS) <= {row["term"] for row in mined}
    assert status(*where)["stored"] == len(TEXTS)


def test_an_unreadable_row_is_dead_lettered_and_the_rest_flows_on(tmp_path, redis_url):
    lines = [json.dumps({"text": text}) for text in TEXTS]
    (tmp_path / "titles.jsonl").write_text("\n".join([*lines[:5], '{"text": "断', *lines[5:]]), "utf-8")
    done = shengci("run", "--once", tmp_path / "titles.jsonl", "--redis", redis_url, "--role", "ingest")
    [letter] = json_lines(shengci("dead-letters", "list", "--redis", redis_url, "--format", "jsonl").stdout)
    assert "1 row could not be read" in done.stderr
    assert (letter["position"][-1], letter["payload"]) == ("6", '{"text": "断')
    assert status("--redis", redis_url)["stored"] == len(TEXTS)


def test_a_pipe_is_mined_while_it_is_open_through_a_killed_server_and_sigterm_ends_cleanly(tmp_path):
    where = ["--data-dir", tmp_path / "data"]
    command = [*SHENGCI, "run", "-", *map(str, where), "--hop", "1s", "--role", "ingest", "--role", "mine"]
    quick = {"SHENGCI_GRACE": "0s", "SHENGCI_IDLE": "0s"}
    with subprocess.Popen(command, stdin=subprocess.PIPE, encoding="utf-8", env=os.environ | quick) as process:
        try:
            for brand in BRANDS[:2]:
                print(*listings(brand), sep="\n", file=process.stdin, flush=True)
                eventually(lambda brand=brand: brand in supports(*where))
                os.kill(int((tmp_path / "data/redis.pid").read_text()), signal.SIGKILL)
        finally:
            process.terminate()
        assert process.wait(60) == 0
    assert status(*where)["stored"] == 60


def test_workers_find_ports_of_their_own(tmp_path, redis_url):
    command = [*SHENGCI, "run", "--role", "ingest", "--redis", redis_url]
    workers = [subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") for _ in range(2)]
    try:
        addresses = {worker.stderr.readline().split()[-1] for worker in workers}
    finally:
        for worker in workers:
            worker.terminate()
            worker.communicate()
    assert len(addresses) == 2
    assert all(address.startswith("http://127.0.0.1:") for address in addresses)


def test_a_worker_has_health_metrics_and_json_logs(tmp_path, redis_url):
    with Service(tmp_path, "--role", "ingest", "--redis", redis_url, env={"SHENGCI_LOG_FORMAT": "json"}) as service:
        service.wait_until_ready()
        assert (service.get("/healthz"), service.get("/")[0]) == ((200, "ok\n"), 404)
        assert service.metric("shengci_role_up", role="ingest") == 1
        assert service.stop() == 0
    assert json_lines(service.log.read_text())[0]["level"] == "info"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["missing.txt"], "missing.txt"),
        (["--window", "soon"], "such as 30s"),
        (["--redis", "redis://user:open-sesame@127.0.0.1:{closed}/0"], "Cannot use Redis at 127.0.0.1"),
        (["--redis", "127.0.0.1"], "redis://HOST:PORT"),
        (["--kafka", "127.0.0.1:{closed}", "--topic", "product=titles"], "Cannot use Kafka at 127.0.0.1"),
        (["--topic", "product=titles"], "add --kafka"),
        (["--role", "tag"], "no topic to read"),
        (["--config", "missing.toml"], "missing.toml"),
        (["--port", "{taken}"], "Change --port"),
    ],
)
def test_a_fault_at_the_start_is_one_line(tmp_path, arguments, words):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        arguments = [word.format(closed=free_port(), taken=taken.getsockname()[1]) for word in arguments]
        done = shengci("run", "--once", "--data-dir", tmp_path, *arguments, check=False)
    assert done.returncode == 1
    assert [words in line for line in done.stderr.splitlines()] == [True]
    assert "open-sesame" not in done.stderr
