"""What a real Redis does when it is in trouble, and how the roles take it."""

import signal
import threading
from contextlib import contextmanager, suppress

import pytest
import redis

import shengci as library
from shengci.services.lexicon_store.curation import Curator
from shengci.services.lexicon_store.follower import ActiveEntries, Follower
from tests.redis_setups import Node
from tests.services.http.conftest import QUICK
from tests.services.store.test_failover import BRANDS, active, add, assert_each_counted_once, post
from tests.services.test_run import status
from tests.support import Service, create_topic, eventually, produce, shengci


@pytest.fixture
def node(tmp_path):
    with Node(tmp_path) as running:
        yield running


@pytest.fixture(autouse=True)
def live_ik(monkeypatch):
    monkeypatch.setenv("SHENGCI_IK_LIVE", "true")


def ik(service):
    return service.get("/lexicons/product/ik.txt")


@contextmanager
def busy(node):
    def spin():
        with suppress(redis.RedisError):
            node.client.eval("while true do end", 0)

    node.client.config_set("busy-reply-threshold", 50)
    threading.Thread(target=spin).start()
    yield "BUSY"
    redis.Redis("127.0.0.1", node.port, protocol=2, driver_info=None).script_kill()


@contextmanager
def unable_to_save(node):
    (in_the_way := node.folder / "dump.rdb").unlink(missing_ok=True)
    (in_the_way / "file").mkdir(parents=True)
    node.client.config_set("save", "3600 1")
    node.client.bgsave()
    yield "MISCONF"
    node.client.config_set("save", "")


@contextmanager
def short_of_replicas(node):
    node.client.config_set("min-replicas-to-write", 1)
    yield "NOREPLICAS"
    node.client.config_set("min-replicas-to-write", 0)


@contextmanager
def failed_over(node):
    (folder := node.folder / "replica").mkdir()
    with Node(folder, "--replicaof", "127.0.0.1", node.port) as replica:
        eventually(replica.is_in_step)
        node.ask("FAILOVER")
        eventually(replica.is_primary)
        yield "waiting for redis"
        eventually(node.is_in_step)
        replica.ask("FAILOVER")
        eventually(node.is_primary)


@contextmanager
def frozen(node):
    node.process.send_signal(signal.SIGSTOP)
    try:
        yield "does not answer"
    finally:
        node.process.send_signal(signal.SIGCONT)


def test_each_refusal_is_an_outage_like_any_other(node, tmp_path):
    with Service(tmp_path, "--redis", node.url, env=QUICK) as service, service.api("product") as api:
        service.wait_until_ready()
        add(api, "锈鹿电波")
        for trouble in (busy, short_of_replicas, failed_over, unable_to_save, frozen):
            with trouble(node) as cause:
                eventually(lambda cause=cause: cause in service.get("/readyz")[1], 14)
                assert (service.get("/readyz")[0], ik(service)) == (503, (200, "锈鹿电波\n"))
                assert trouble is frozen or add(api, "不行").status_code == 503
            service.wait_until_ready()
        post(api, BRANDS[0])
        assert_each_counted_once(api, BRANDS[:1])
        assert service.stop() == 0


def test_status_and_a_fresh_server_work_while_redis_is_full(node, tmp_path):
    shengci("lexicon", "add", "锈鹿电波", "--redis", node.url)
    node.client.config_set("maxmemory", 100_000)
    assert status("--redis", node.url)["active"] == 1
    with Service(tmp_path, "--role", "serve", "--channel", "new", "--redis", node.url) as service:
        service.wait_until_ready()
        with service.api("product") as api:
            assert (ik(service), list(active(api))) == ((200, "锈鹿电波\n"), ["锈鹿电波"])
            assert api.get("/terms", params={"search": "电波"}).json()["terms"]
            assert (service.get("/api/channels/product")[0], add(api, "不行").status_code) == (200, 503)


def test_a_tag_role_that_starts_during_a_loss_waits(stream, kafka, redis_url, tmp_path):
    lexicon, topic = stream().miner.lexicon, create_topic(kafka)
    lexicon.report_loss(1)
    produce(kafka, topic, ["锈鹿电波"])
    with Service(tmp_path, "--role", "tag", "--kafka", kafka, "--topic", topic, "--redis", redis_url) as service:
        eventually(lambda: "accept-loss" in service.get("/readyz")[1])
        assert service.metric("shengci_tagged_messages_total") == 0
        lexicon.accept_loss()
        eventually(lambda: service.metric("shengci_tagged_messages_total") == 1)


def test_losing_only_a_channels_first_terms_is_no_loss_of_the_lexicon(stream):
    lexicon = stream().miner.lexicon
    lexicon.store.register("product")
    before = lexicon.redis.dump(lexicon.key("meta"))
    Curator(lexicon, by="甲").add(["锈鹿电波"])
    (reader := Follower(lexicon, ActiveEntries)).step()
    lexicon.redis.delete(*lexicon.redis.keys("*:lexicon:*"))
    lexicon.redis.restore(lexicon.key("meta"), 0, before)
    Curator(lexicon, by="甲").add(["新的"])
    reader.step()
    assert list(reader.copy.by_key) == ["新的"]


@pytest.mark.parametrize("remedy", ["restore", "accept-loss"])
def test_readers_keep_their_words_when_redis_comes_back_empty(node, tmp_path, remedy):
    where = ["--redis", node.url]
    shengci("lexicon", "add", "锈鹿电波", *where)
    if remedy == "restore":
        shengci("lexicon", "release", "create", "spring", *where)
        shengci("lexicon", "release", "pin", "spring", *where)
    shengci("backup", tmp_path / "backup.gz", *where)
    with Service(tmp_path, "--role", "serve", *where) as service, service.api("product") as api:
        service.wait_until_ready()
        with library.LiveTokenizer(node.url) as direct, library.LiveTokenizer(service.url) as over_http:

            def kept_whole():
                return [each.lcut("锈鹿电波", HMM=False) == ["锈鹿电波"] for each in (direct, over_http)]

            node.client.flushall()
            eventually(lambda: service.metric("shengci_lexicon_lost") == 1)
            shengci("lexicon", "add", "新的", *where)
            assert ik(service) == (200, "锈鹿电波\n")
            assert api.post("/segment", json={"texts": ["锈鹿电波"]}).json()["words"] == [["锈鹿电波"]]
            assert [api.get(route).status_code for route in ("/entries", "/export")] == [503, 503]
            assert status(*where)["lexicon_lost"] is True
            assert "accept-loss" in service.log.read_text()
            for refused in (["lexicon", "export"], ["backup", tmp_path / "backup.gz"]):
                assert "accept-loss" in shengci(*refused, *where, check=False).stderr
            with Service(tmp_path, "--role", "serve", *where) as fresh:
                assert ik(fresh.wait_until_ready())[0] == 503
            eventually(lambda: direct._failing and over_http._failing)
            assert kept_whole() == [True, True]

            if remedy == "restore":
                shengci("restore", tmp_path / "backup.gz", "--replace", *where)
            else:
                shengci("lexicon", "accept-loss", *where)
            eventually(lambda: service.metric("shengci_lexicon_lost") == 0)
            eventually(lambda: not (direct._failing or over_http._failing))
            assert ik(service) == (200, "锈鹿电波\n" if remedy == "restore" else "新的\n")
            eventually(lambda: kept_whole() == [remedy == "restore"] * 2)
            assert status(*where)["lexicon_lost"] is False
