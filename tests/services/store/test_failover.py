"""Sentinel and Cluster, on real servers."""

import json
import signal
import threading

import pytest

import shengci as library
from shengci.core.errors import ShengciError
from shengci.services.ingest.file_ingest import FileIngest
from shengci.services.settings import load_settings
from shengci.services.store.connection import Store, open_store
from tests.redis_setups import ClusterSetup, SentinelSetup
from tests.services.conftest import Stream
from tests.services.http.conftest import QUICK
from tests.services.ingest.test_inbox import DAY, MONDAY
from tests.services.test_run import status, supports
from tests.support import Service, eventually, shengci
from tests.texts import invented_brands, listings

BRANDS = invented_brands(4)


@pytest.fixture
def sentinel(tmp_path):
    with SentinelSetup(tmp_path) as setup:
        yield setup


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ClusterSetup(tmp_path_factory.mktemp("cluster"), 3, node_timeout=3) as setup:
        yield setup


def post(api, brand):
    """As a careful client does: the same batch, until it is acknowledged."""
    eventually(lambda: api.post("/texts", json={"texts": listings(brand), "batch_id": brand}).is_success)


def add(api, term):
    return api.post("/decisions", json={"action": "add", "terms": [term]})


def active(api):
    reply = api.get("/terms")
    return {row["term"]: row["support"] for row in reply.json()["terms"]} if reply.is_success else {}


def assert_each_counted_once(api, brands):
    eventually(lambda: set(brands) <= active(api).keys())
    assert [active(api)[brand] for brand in brands] == [len(set(listings(brand))) for brand in brands]


def test_a_service_and_a_tokenizer_ride_out_a_sentinel_failover(sentinel, tmp_path):
    with Service(tmp_path, "--redis", sentinel.url, env=QUICK) as service, service.api("product") as api:
        service.wait_until_ready()
        with library.LiveTokenizer(sentinel.url) as tokenizer:
            post(api, BRANDS[0])
            assert add(api, "锈鹿电波").is_success
            sentinel.primary().kill()
            post(api, BRANDS[1])
            assert_each_counted_once(api, BRANDS[:2])
            assert "锈鹿电波" in active(api)
            eventually(lambda: tokenizer.lcut(f"{BRANDS[1]}面膜", HMM=False)[0] == BRANDS[1])
        assert service.stop() == 0


def test_nothing_is_acknowledged_that_a_failover_would_drop(sentinel, tmp_path):
    with Service(tmp_path, "--role", "serve", "--redis", sentinel.url) as service, service.api("product") as api:
        service.wait_until_ready()
        assert api.post("/texts", json={"texts": ["先"]}).is_success
        assert add(api, "先").is_success

        replica = sentinel.replica()
        replica.process.send_signal(signal.SIGSTOP)
        try:
            posted = [api.post("/texts", json={"texts": ["后"], "batch_id": "b"}).status_code for _ in range(2)]
            assert [*posted, add(api, "后").status_code] == [503] * 3
        finally:
            replica.process.send_signal(signal.SIGCONT)

        # The old primary takes writes for some seconds after a failover that it did not cause.
        eventually(lambda: not sentinel.sentinel.sentinel_slaves("words")[0]["is_sdown"])
        sentinel.sentinel.execute_command("SENTINEL", "FAILOVER", "words")
        acknowledged, terms = [], (f"岚{number}" for number in range(10**6))
        while len(acknowledged) < 3 or sentinel.primary() is not replica or acknowledged[-1] not in active(api):
            if add(api, term := next(terms)).is_success:
                acknowledged.append(term)
        assert set(acknowledged) <= supports("--redis", replica.url).keys()


def test_a_file_is_read_again_when_a_failover_drops_its_rows(sentinel, tmp_path):
    rows = [{"text": f"第{number}行", "ts": MONDAY + number % 3 * DAY} for number in range(12_000)]
    (path := tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with open_store(load_settings(redis=sentinel.url)) as store:
        ours = Stream(store)
        ingest, primary, replica = FileIngest(ours.runtime, ours.channel, [path]), *sentinel.nodes
        for _ in range(2):
            ingest.step()
        primary.client.set("marker", 1)
        eventually(lambda: replica.client.get("marker"))
        replica.cut_from_primary()
        ingest.step()
        primary.kill()
        ours.runtime.keep_going("ingest", ingest.step, until=lambda: ingest.done)
        assert sorted(row.text for row in ours.rows()) == sorted(row["text"] for row in rows)


def test_channels_spread_over_shards_and_go_on_through_a_resharding_and_a_failover(cluster, tmp_path):
    channels = ["product", "social", "reviews"]
    assert len({cluster.shard_of(channel)[0] for channel in channels}) > 1
    with Service(tmp_path, "--redis", cluster.url, env=QUICK) as service, service.api("product") as api:
        service.wait_until_ready()
        for channel in channels:
            with service.api(channel) as other:
                post(other, BRANDS[0])
                assert_each_counted_once(other, BRANDS[:1])

        before, posting = cluster.shard_of("product")[0], threading.Thread(target=post, args=[api, BRANDS[1]])
        cluster.move_slot("product", halfway=lambda: (posting.start(), posting.join(1.5)))
        posting.join()
        assert cluster.shard_of("product")[0] is not before
        assert_each_counted_once(api, BRANDS[:2])

        post(api, BRANDS[2])
        assert add(api, "锈鹿电波").is_success
        (primary := cluster.shard_of("product")[0]).kill()
        post(api, BRANDS[3])
        assert_each_counted_once(api, BRANDS)
        assert "锈鹿电波" in active(api)
        primary.start()
        assert service.stop() == 0
    cluster.settle()
    row = status("--redis", cluster.url, "--channel", "product")
    assert row["stored"] + row["late"] == 30 * len(BRANDS)


def test_every_command_works_on_a_cluster(cluster, tmp_path):
    env = {"SHENGCI_REDIS": cluster.url, "SHENGCI_KEY_PREFIX": "commands"}
    (tmp_path / "titles.txt").write_text("\n".join(listings(BRANDS[0])), "utf-8")
    shengci("run", "--once", tmp_path / "titles.txt", env=env)
    shengci("lexicon", "release", "create", "spring", env=env)
    shengci("backup", tmp_path / "backup.gz", env=env)
    env["SHENGCI_KEY_PREFIX"] = "restored"
    shengci("restore", tmp_path / "backup.gz", env=env)
    assert BRANDS[0] in shengci("lexicon", "export", "--release", "spring", env=env).stdout
    assert BRANDS[0] in shengci("lexicon", "list", "--search", BRANDS[0][1:], env=env).stdout


@pytest.mark.parametrize(
    "url",
    [
        "redis+sentinel://127.0.0.1:1",
        "redis+sentinel://127.0.0.1:x/words",
        "redis+sentinel://127.0.0.1:1,/words",
        "redis+cluster://127.0.0.1:1/3",
        "redis+cluster://",
        "redis+ring://127.0.0.1:1",
    ],
)
def test_a_bad_url_is_refused_with_the_right_forms(url):
    with pytest.raises(ShengciError, match=r"redis\+sentinel://HOST:PORT,HOST:PORT/NAME"):
        Store(url, prefix="shengci")


def test_a_wrong_kind_of_address_is_one_line(cluster, sentinel):
    for url, words in [
        (cluster.shard_of("shengci:format")[1].url, "redis+cluster://"),
        (f"redis+cluster://:open-sesame@127.0.0.1:{sentinel.primary().port}", "Cannot use Redis"),
        (sentinel.url.replace("words", "other").replace("//", "//:open-sesame@"), "No master found for 'other'"),
        (f"{sentinel.url}?sentinel_password=open-sesame", "Correct the user and the password"),
    ]:
        done = shengci("status", "--redis", url, check=False)
        assert (done.returncode, [words in line for line in done.stderr.splitlines()]) == (1, [True]), done.stderr
        assert "open-sesame" not in done.stderr
        assert len(done.stderr) < 500
