"""The stream on Apache's broker."""

import json
import random
import shutil
import subprocess
from contextlib import ExitStack, closing

import pytest
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.coordinator.consumer import ConsumerCoordinator

from shengci.services.ingest.kafka_ingest import KafkaIngest
from shengci.services.kafka import group_reader
from shengci.services.kafka.client import Cluster
from shengci.services.runtime import KafkaOutageError, Runtime
from shengci.services.settings import load_settings, with_topics
from tests.services.ingest.test_inbox import DAY, MONDAY
from tests.services.test_run import status, supports
from tests.support import RedisServer, Service, create_topic, eventually, json_lines, produce, shengci
from tests.texts import invented_brands, listings

QUICK = {"SHENGCI_GRACE": "0s", "SHENGCI_IDLE": "1s"}


class Results:
    """An entities topic, by the id of the message tagged."""

    def __init__(self, kafka, topic):
        self.consumer = KafkaConsumer(topic, bootstrap_servers=kafka, auto_offset_reset="earliest")
        self.by_id, self.close = {}, self.consumer.close

    def of(self, wanted):
        def arrived():
            for messages in self.consumer.poll(200).values():
                for message in messages:
                    result = json.loads(message.value) | {"key": message.key.decode()}
                    self.by_id.setdefault(result["id"], []).append(result)
            return self.by_id.get(wanted)

        return eventually(arrived)


def ingest(kafka, topic, redis_url, **options):
    arguments = ["--kafka", kafka, "--topic", f"product={topic}", "--redis", redis_url]
    return shengci("run", "--once", "--role", "ingest", *arguments, **options)


def test_the_whole_loop_on_two_channels_and_through_a_redis_outage(kafka, tmp_path):
    topics = {channel: create_topic(kafka, 2) for channel in ("product", "social")}
    output = f"{topics['product']}-entities"
    env = QUICK | {"SHENGCI_CHANNELS__PRODUCT__ENTITIES_TOPIC": output, "SHENGCI_MODELS": ","}
    brand, other = invented_brands(2)
    sentence = f"😄我想买{brand}的面膜"
    reading = [word for channel, topic in topics.items() for word in ("--topic", f"{channel}={topic}")]
    with (
        RedisServer(tmp_path) as redis,
        Service(tmp_path, "--kafka", kafka, *reading, "--redis", redis.url, "--hop", "1s", env=env) as service,
    ):
        service.wait_until_ready()
        with closing(Results(kafka, output)) as results:

            def tag(name, text=sentence):
                produce(kafka, topics["product"], [{"text": text, "id": name}], partition=1)
                return results.of(name)[0]

            before = tag("before")
            assert before["entities"] == []
            assert before["source"] == {"topic": topics["product"], "partition": 1, "offset": 0}
            assert before["key"] == f"{topics['product']}:1:0"

            produce(kafka, topics["product"], listings(brand))
            produce(kafka, topics["social"], listings(other))
            eventually(lambda: brand in supports("--redis", redis.url))
            attempts = map(str, range(1000))
            after = eventually(lambda: (result := tag(next(attempts)))["entities"] and result)
            assert [(entity["start"], entity["end"], entity["text"]) for entity in after["entities"]] == [(4, 7, brand)]
            assert after["lexicon_version"] > before["lexicon_version"]
            eventually(lambda: other in supports("--redis", redis.url, "--channel", "social"))
            assert other not in supports("--redis", redis.url)

            redis.kill()
            eventually(lambda: service.get("/readyz")[0] == 503)
            assert tag("during")["entities"] == after["entities"]
            assert service.get("/healthz")[0] == 200
            redis.start()
            service.wait_until_ready()

            tag("long", f"{brand}，" * 20_000)
            eventually(
                lambda: results.of("long") and results.of(tag(next(attempts))["id"]) and len(results.by_id["long"]) == 5
            )
            assert sum(len(part["entities"]) for part in results.by_id["long"]) == 20_000
        assert service.stop() == 0


def test_a_file_one_worker_and_three_give_the_same_lexicon(kafka, redis_url, tmp_path):
    rng = random.Random(0)
    texts = [(text, day) for day, brand in enumerate(invented_brands(12)) for text in listings(brand, 40)]
    messages = [{"text": text, "ts": MONDAY + (day + rng.uniform(0, 3)) * DAY} for text, day in texts]
    messages.sort(key=lambda message: message["ts"])
    (tmp_path / "titles.jsonl").write_text("\n".join(map(json.dumps, messages)))
    topic = create_topic(kafka, 4)
    produce(kafka, topic, messages)
    common = ["--once", "--hop", "1d", "--redis", redis_url]
    reading = ["--kafka", kafka, "--topic", f"product={topic}"]

    def own(name):
        return {"SHENGCI_KEY_PREFIX": name, "SHENGCI_KAFKA_GROUP": topic + name}

    shengci("run", *common, tmp_path / "titles.jsonl", env=own("file"))
    shengci("run", *common, *reading, env=own("one"))
    with ExitStack() as stack:
        workers = [stack.enter_context(Service(tmp_path, *common, *reading, env=own("three"))) for _ in range(3)]
        assert [worker.process.wait(200) for worker in workers] == [0, 0, 0]
    file, one, three = (
        shengci("lexicon", "list", "--redis", redis_url, "--format", "jsonl", env=own(name)).stdout
        for name in ("file", "one", "three")
    )
    assert len(file.splitlines()) >= 10
    assert file == one == three


@pytest.fixture
def reader(kafka, store, request):
    """The ingest role in this process, on a topic of its own."""
    topic, flags = create_topic(kafka), getattr(request, "param", {})
    settings = with_topics(load_settings(kafka=kafka, kafka_group=topic, **flags), [topic])
    with (
        closing(Cluster(settings)) as cluster,
        closing(KafkaIngest(Runtime(settings, store), settings.for_channel("product"), cluster)) as reader,
    ):
        yield reader


def read_until(reader, messages):
    eventually(lambda: reader.step() or sum(reader.inbox.positions().values()) == messages, 60)


def test_a_rebalance_that_outlasts_a_poll_is_finished(reader, kafka, monkeypatch):
    join = ConsumerCoordinator._do_join_and_sync_async

    async def join_slowly(coordinator):
        assignment = await join(coordinator)
        await coordinator._net.sleep(0.45)
        return assignment

    monkeypatch.setattr(ConsumerCoordinator, "_do_join_and_sync_async", join_slowly)
    [topic] = reader.channel.topics
    produce(kafka, topic, ["之前"])
    read_until(reader, 1)
    reader.cluster.admin.create_partitions({topic: 2})
    eventually(lambda: len(reader.cluster.leaders([topic])) == 2)
    produce(kafka, topic, ["之后"], partition=1)
    read_until(reader, 2)


@pytest.mark.parametrize("reader", [{"kafka_session_timeout": "2s"}], indirect=True)
def test_a_join_that_is_never_answered_is_given_up(reader, kafka, monkeypatch):
    produce(kafka, reader.channel.topics[0], ["之前"])
    with monkeypatch.context() as patch:
        patch.setattr(ConsumerCoordinator, "_do_join_and_sync_async", lambda coordinator: coordinator._net.sleep(300))
        patch.setattr(group_reader, "TIMEOUT_MS", 0)
        with pytest.raises(KafkaOutageError, match="joining the group"):
            reader.step()
    read_until(reader, 1)


def test_unreadable_messages_are_dead_lettered_and_can_be_replayed(kafka, redis_url):
    topic = create_topic(kafka)
    unreadable = [
        b"\xff\xfe",
        b'{"text": "\\ud800"}',
        b'{"text":' + b"[" * 100_000,
        {"caption": "好物"},
        b"x" * 1_000_001,
    ]
    produce(kafka, topic, ["先到", *unreadable, None, "后到"])
    ingest(kafka, topic, redis_url)
    letters = json_lines(shengci("dead-letters", "list", "--redis", redis_url, "--format", "jsonl").stdout)
    assert [letter["position"] for letter in letters] == [f"{topic}:0:{offset}" for offset in range(1, 6)]
    for letter, cause in zip(letters, ["UTF-8", "surrogate", "nested", "text field", "limit"], strict=True):
        assert cause in letter["reason"]
    for _ in range(2):
        shengci("dead-letters", "replay", "--redis", redis_url, "--field", "caption")
    row = status("--redis", redis_url)
    assert (row["stored"] + row["late"], row["tombstone"], row["dead_letters"], row["lag"]) == (3, 1, 4, 0)


def test_every_codec_and_only_committed_transactions_are_read(kafka, redis_url):
    topic = create_topic(kafka)
    for codec in ("gzip", "snappy", "lz4", "zstd"):
        produce(kafka, topic, listings(codec, 50), compression_type=codec)
    with closing(KafkaProducer(bootstrap_servers=kafka, transactional_id=topic)) as producer:
        producer.init_transactions()
        for finish in (producer.commit_transaction, producer.abort_transaction):
            producer.begin_transaction()
            producer.send(topic, "事务".encode()).get(30)
            finish()
    produce(kafka, topic, ["之后"])
    eventually(lambda: ingest(kafka, topic, redis_url) and status("--redis", redis_url)["stored"] >= 202, 30)
    assert status("--redis", redis_url)["stored"] == 202


@pytest.mark.skipif(not shutil.which("kcat"), reason="needs kcat: apt-get install kcat")
def test_messages_from_kcat_are_read(kafka, redis_url):
    topic = create_topic(kafka)
    lines = '冰丝阔腿裤\n{"text": "显眼包"}\n'.encode()
    subprocess.run(["kcat", "-b", kafka, "-t", topic, "-P", "-z", "lz4"], input=lines, check=True)
    ingest(kafka, topic, redis_url)
    assert status("--redis", redis_url)["stored"] == 2


def test_rewinds_deleted_offsets_and_a_recreated_topic(kafka, redis_url, store, tmp_path):
    topic, where = create_topic(kafka), ["--redis", redis_url]
    produce(kafka, topic, listings("甲", 10))
    ingest(kafka, topic, redis_url)
    produce(kafka, topic, listings("乙", 10))
    with closing(KafkaAdminClient(bootstrap_servers=kafka)) as admin:
        admin.delete_records({TopicPartition(topic, 0): 14})
        with Service(tmp_path, "--role", "ingest", "--kafka", kafka, "--topic", topic, *where) as service:
            eventually(lambda: status(*where)["stored"] == 16)
            assert (status(*where)["lost"], service.metric("shengci_lost_messages_total")) == (4, 4)

            # As if Redis had come back without its last write.
            positions = store.key("product", "stream:positions")
            store.client("product").hset(positions, store.client("product").hkeys(positions)[0], 17)
            eventually(lambda: status(*where)["stored"] == 19)

            admin.delete_topics([topic])
            eventually(lambda: topic not in admin.list_topics())
            produce(kafka, create_topic(kafka, name=topic), listings("丙", 30))
            eventually(lambda: status(*where)["stored"] == 49)
            assert (status(*where)["reset"], service.metric("shengci_source_resets_total")) == (1, 1)
    assert "deleted 4 offsets" in service.log.read_text()


def test_a_single_run_refuses_a_missing_topic(kafka, redis_url):
    done = ingest(kafka, "no-such-topic", redis_url, check=False)
    assert (done.returncode, done.stderr.count("\n"), "no topic no-such-topic" in done.stderr) == (1, 1, True)
