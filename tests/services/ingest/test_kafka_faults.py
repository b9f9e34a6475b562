"""Ingest and tag on topics that are small, compacted, deleted or partly offline."""

import json
import struct
import subprocess
import time
import uuid
from collections import Counter
from contextlib import ExitStack, closing, suppress

import pytest
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.admin import ACL, ACLOperation, ACLPermissionType, ConfigResource, ResourcePattern, ResourceType
from kafka.errors import KafkaError
from kafka.record import MemoryRecords

from deploy.test_broker.broker import Broker
from deploy.test_broker.second_broker import SecondBroker
from shengci.services.windows.keys import StreamKeys
from shengci.services.windows.progress import Progress
from tests.services.ingest.test_inbox import DAY, MONDAY
from tests.services.test_run import status
from tests.support import Service, create_topic, eventually, json_lines, produce, shengci
from tests.texts import invented_brands, listings

BRAND = "岚朵薇"
PROPERTIES = {
    "log.cleaner.backoff.ms": 100,
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "allow.everyone.if.no.acl.found": "true",
}


@pytest.fixture(scope="module")
def broker(needs_broker, tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("faults"), properties=PROPERTIES) as running:
        yield running


class Loop:
    """An input topic, its entities topic, and the settings of a process that reads the one and writes the other."""

    def __init__(self, broker, admin, redis_url):
        self.kafka, self.admin = broker.address, admin
        self.topic = f"titles-{uuid.uuid4().hex[:8]}"
        self.output = f"{self.topic}-entities"
        env = {"KAFKA": self.kafka, "KAFKA_GROUP": self.topic, "REDIS": redis_url, "MODELS": ","}
        env |= {"CHANNELS__PRODUCT__TOPICS": json.dumps([self.topic]), "CHANNELS__PRODUCT__ENTITIES_TOPIC": self.output}
        self.env = {f"SHENGCI_{name}": value for name, value in env.items()}
        self.where = ["--redis", redis_url]

    def create(self, *, inputs=1, outputs=1):
        create_topic(self.kafka, inputs, self.topic)
        create_topic(self.kafka, outputs, self.output)

    def configure(self, topic, settings):
        self.admin.alter_configs([ConfigResource("topic", topic, {name: str(v) for name, v in settings.items()})])

    def send(self, messages, **options):
        produce(self.kafka, self.topic, messages, **options)

    def once(self, *roles, check=True, **env):
        return shengci("run", "--once", *(f"--role={role}" for role in roles), env=self.env | env, check=check)

    def wait_until_tagged(self):
        def is_tagged():
            with suppress(KafkaError):
                ends, committed = self.offsets(self.topic), self.admin.list_group_offsets(group)[group]
                return all(end == (committed[key].offset if key in committed else 0) for key, end in ends.items())

        group = f"{self.topic}-tag-product"
        eventually(is_tagged, 60)

    def offsets(self, topic):
        """Where the partitions that are online end."""
        [found] = self.admin.describe_topics([topic])
        keys = [
            TopicPartition(topic, each["partition_index"]) for each in found["partitions"] if each["leader_id"] >= 0
        ]
        return {key: end.offset for key, end in self.admin.list_partition_offsets(dict.fromkeys(keys, -1)).items()}

    def results(self):
        """All that the entities topic holds. Nothing may be there twice."""
        ends, results = self.offsets(self.output), []
        with KafkaConsumer(bootstrap_servers=self.kafka, auto_offset_reset="earliest") as consumer:
            consumer.assign(list(ends))
            while len(results) < sum(ends.values()):
                results += [json.loads(each.value) for polled in consumer.poll(200).values() for each in polled]
        assert set(Counter((*result["source"].values(), result["part"]) for result in results).values()) <= {1}
        return results


@pytest.fixture
def loop(broker, redis_url):
    with KafkaAdminClient(bootstrap_servers=broker.address, metadata_max_age_ms=500) as admin:
        yield Loop(broker, admin, redis_url)


@pytest.mark.parametrize("may_read_limit", [True, False])
def test_results_are_fitted_to_the_limit_as_it_changes(loop, tmp_path, may_read_limit):
    loop.create(outputs=3)
    shengci("lexicon", "add", BRAND, "--type", "brand", *loop.where)
    if not may_read_limit:
        topic = ResourcePattern(ResourceType.TOPIC, loop.output)
        rights = {ACLOperation.ALL: ACLPermissionType.ALLOW, ACLOperation.DESCRIBE_CONFIGS: ACLPermissionType.DENY}
        loop.admin.create_acls([ACL("User:ANONYMOUS", "*", *right, topic) for right in rights.items()])

    def limit(size):
        setting = ConfigResource("topic", loop.output, {"max.message.bytes": str(size)})
        loop.admin.alter_configs([setting], raise_on_unknown=False)
        # A broker applies a setting a moment after the controller has it.
        time.sleep(0.5)

    small = [f"{BRAND}面膜{number}" for number in range(3000)]
    limit(100_000)
    loop.send([BRAND + "好" * 40_000, BRAND + "好" * 30_000, f"{BRAND}，" * 9000, *small])
    with Service(tmp_path, "--role", "tag", env=loop.env) as service:
        loop.wait_until_tagged()
        assert service.metric("shengci_tagged_messages_total", outcome="too_large") == 2
        limit(3000)
        loop.send([{"text": BRAND, "id": "\x01" * 5000}, f"{BRAND}，" * 500, *small])
        loop.wait_until_tagged()

        limit(150)
        loop.send([BRAND])
        eventually(lambda: service.get("/readyz")[0] == 503, 30)
        limit(100_000)
        loop.wait_until_tagged()
        service.wait_until_ready()
    assert "raise its max.message.bytes" in service.log.read_text()
    results, entities = loop.results(), Counter()
    for result in results:
        entities[result["source"]["offset"]] += len(result["entities"])
    assert [entities[offset] for offset in range(6006)] == [1, 1, 9000, *[1] * 3001, 500, *[1] * 3001]
    parts = Counter(result["source"]["offset"] for result in results)
    assert all(result["parts"] == parts[result["source"]["offset"]] for result in results)
    assert {result["source"]["offset"] for result in results if result["text"] is None} - {6005} == {0, 2, 3003, 3004}


def test_a_deleted_entities_topic_is_made_again(loop, tmp_path):
    loop.create(inputs=2, outputs=4)
    with Service(tmp_path, "--role", "tag", env=loop.env) as service:
        loop.send(["之前"])
        loop.wait_until_tagged()
        loop.admin.delete_topics([loop.output])
        loop.send(texts := listings(BRAND, 200))
        loop.wait_until_tagged()
        assert sorted(result["text"] for result in loop.results()) == sorted(texts)
    assert "was deleted" in service.log.read_text()


def test_a_compacted_topic_with_transactions_is_read_as_kcat_reads_it(loop, broker):
    loop.create()
    compact = {"cleanup.policy": "compact", "delete.retention.ms": 0, "min.cleanable.dirty.ratio": 0, "segment.ms": 1}
    loop.configure(loop.topic, compact)

    def has_empty_marker():
        """One more segment, so that the cleaner has another round."""
        producer.send(loop.topic, "最新".encode(), key=b"item").get(30)
        logs = (broker.folder / "data" / f"{loop.topic}-0").glob("*.log")
        try:
            batches = [batch for log in logs for batch in MemoryRecords(log.read_bytes())]
        except FileNotFoundError:
            return False
        return any(batch.is_control_batch and not batch.records_count for batch in batches)

    with ExitStack() as stack:
        # The second producer named b aborts what the first left open. The cleaner keeps that marker, emptied.
        for name, key in [("a", b"item"), ("b", b"other"), ("b", None), ("c", b"kept")]:
            producer = KafkaProducer(bootstrap_servers=loop.kafka, transactional_id=loop.topic + name)
            stack.enter_context(producer).init_transactions()
            if key:
                producer.begin_transaction()
                producer.send(loop.topic, f"事务{name}".encode(), key=key).get(30)
            if name != "b":
                producer.commit_transaction()
    with closing(KafkaProducer(bootstrap_servers=loop.kafka)) as producer:
        eventually(has_empty_marker, 60)
    loop.configure(loop.topic, {"cleanup.policy": "delete"})
    loop.once("ingest", "tag")
    kcat = ["kcat", "-C", "-e", "-q", "-b", loop.kafka, "-t", loop.topic]
    texts = subprocess.run(kcat, capture_output=True, encoding="utf-8", check=True).stdout.split()
    assert set(texts) == {"事务c", "最新"}
    assert [result["text"] for result in loop.results()] == texts
    assert status(*loop.where)["stored"] == len(texts)


def test_framed_json_is_read_and_framed_avro_is_a_dead_letter(loop):
    loop.create()
    frame, title = struct.pack(">bI", 0, 7), "冰丝阔腿裤".encode()
    loop.send([frame + b'{"title": "%b"}' % title, frame + b"\x1e" + title])
    loop.once("ingest", "tag")
    assert [result["text"] for result in loop.results()] == [title.decode()]
    [letter] = json_lines(shengci("dead-letters", "list", *loop.where, "--format", "jsonl").stdout)
    assert (letter["position"], "Avro or protobuf" in letter["reason"]) == (f"{loop.topic}:0:1", True)


@pytest.fixture(scope="module")
def second_broker(broker):
    with SecondBroker(broker) as running:
        yield running


@pytest.fixture
def second(second_broker):
    if second_broker.process.poll() is not None:
        second_broker.bring_back()
    return second_broker


def test_the_others_go_on_while_a_partition_is_offline_and_the_lexicon_is_the_same(loop, second, store, tmp_path):
    loop.create(inputs=2, outputs=2)
    second.hold(loop.topic, 1)
    second.hold(loop.output, 0)
    days = [
        [{"text": text, "ts": MONDAY + day * DAY + number} for number, text in enumerate(listings(brand, 40))]
        for day, brand in enumerate(invented_brands(4))
    ]
    env = loop.env | {"SHENGCI_HOP": "1d", "SHENGCI_GRACE": "0s", "SHENGCI_IDLE": "1s"}
    env |= {"SHENGCI_KAFKA_SESSION_TIMEOUT": "5s"}
    keys = StreamKeys(store, "product")
    for messages in days:
        loop.send(messages[1::2], partition=1)
    second.take_offline()
    for messages in days:
        loop.send(messages[::2], partition=0)
    done = shengci("run", "--once", env=env, check=False)
    assert (done.returncode, f"Kafka has {loop.topic}:1 offline" in done.stderr) == (1, True), done.stderr
    assert status(*loop.where)["stored"] == 80

    with Service(tmp_path, "--role=ingest", "--role=mine", "--role=tag", env=env) as service:
        service.wait_until_ready()
        loop.wait_until_tagged()
        assert len(loop.results()) == 80
        for topic, partition, roles in [(loop.topic, 1, 2), (loop.output, 0, 1)]:
            assert service.metric("shengci_partition_offline", topic=topic, partition=partition) == roles
            assert f"{topic}:{partition} is offline" in service.log.read_text()
        started = Progress.read(keys).now
        eventually(lambda: max(source.checked for source in Progress.read(keys).sources) > started + 2)
        progress = Progress.read(keys)
        assert (progress.closed, len(progress.panes)) == ({}, 4)
        # Dated from the start of the outage, so that it is given up in the end.
        assert [source.checked < started for source in progress.sources if source.lag] == [True]

        second.bring_back()
        loop.wait_until_tagged()
        eventually(lambda: (row := status(*loop.where))["stored"] == 160 and not row["backlog_bytes"])
        assert (len(loop.results()), service.metric("shengci_partition_offline")) == (160, 0)
    calm = {"SHENGCI_KEY_PREFIX": "calm", "SHENGCI_KAFKA_GROUP": "calm"}
    shengci("run", "--once", env=env | calm)
    ours, without = (shengci("lexicon", "list", "--format", "jsonl", env=env | own).stdout for own in ({}, calm))
    assert len(ours.splitlines()) >= 4
    assert ours == without


def test_a_broker_dies_under_running_roles_after_the_groups_have_left_it(loop, second, tmp_path):
    loop.create(inputs=2, outputs=2)
    for topic in (loop.topic, loop.output, "__consumer_offsets"):
        second.hold(topic, 0)
    with Service(tmp_path, "--role=ingest", "--role=tag", env=loop.env) as service:
        for partition in (0, 1):
            loop.send(listings(BRAND, 50), partition=partition)
        loop.wait_until_tagged()
        second.hold("__consumer_offsets")
        second.kill()
        loop.send(listings(BRAND, 50), partition=1)
        eventually(lambda: service.metric("shengci_messages_total") == 150, 60)
        eventually(lambda: service.metric("shengci_partition_offline") == 3, 60)
        # The test's own client still takes the dead broker for the group's coordinator.
        with KafkaAdminClient(bootstrap_servers=loop.kafka) as loop.admin:
            loop.wait_until_tagged()
            assert sum(result["source"]["offset"] >= 50 for result in loop.results()) == 50
        service.wait_until_ready()
