"""Kafka 2.2, whose topics have no ids, and its upgrade to 2.8, which gives them ids."""

import json
from contextlib import ExitStack, closing, suppress

import pytest
from kafka import KafkaAdminClient, KafkaConsumer, TopicPartition
from kafka.errors import KafkaError

from deploy.test_broker.old_broker import OldBroker
from shengci.services.ingest.inbox import PositionRange
from shengci.services.ingest.kafka_ingest import KafkaIngest
from shengci.services.kafka.client import Cluster
from shengci.services.runtime import KafkaOutageError, Runtime
from shengci.services.settings import load_settings, with_topics
from shengci.services.tagging.tagger import KafkaTagger
from tests.support import create_topic, eventually, produce
from tests.texts import listings


@pytest.fixture
def stack():
    with ExitStack() as opened:
        yield opened


@pytest.fixture
def start(stack, store):
    def start(role, address, topic, channel="product"):
        settings = load_settings(kafka=address, kafka_group=topic, kafka_session_timeout="4s", models=())
        settings = with_topics(settings, [f"{channel}={topic}"])
        store.register(channel)
        cluster = stack.enter_context(closing(Cluster(settings)))
        return stack.enter_context(closing(role(Runtime(settings, store), settings.for_channel(channel), cluster)))

    return start


def catch_up(reader, messages):
    """Until the reader stands at the end of a topic that holds this many."""

    def is_at_end():
        with suppress(KafkaOutageError, KafkaError):
            reader.step()
            return [(partition.end, position) for partition, position in reader.survey().items()] == [(messages,) * 2]

    eventually(is_at_end, 90)


def counted(reader):
    """How many messages were stored, and how many topics were taken for new ones."""
    stored, late, reset = (
        int(n or 0) for n in reader.keys.redis.hmget(reader.keys["totals"], "stored", "late", "reset")
    )
    return stored + late, reset


def tagged_offsets(address, topic):
    with closing(KafkaConsumer(bootstrap_servers=address)) as consumer:
        consumer.assign([key := TopicPartition(topic, 0)])
        consumer.seek(key, 0)
        count = consumer.end_offsets([key])[key]
        return [json.loads(next(consumer).value)["source"]["offset"] for _ in range(count)]


def make_again(address, topic):
    with closing(KafkaAdminClient(bootstrap_servers=address)) as admin:
        admin.delete_topics([topic])
        eventually(lambda: topic not in admin.list_topics())
    create_topic(address, name=topic)


def test_both_roles_work_on_2_2_and_read_nothing_twice_after_an_upgrade(needs_broker, tmp_path, stack, start, caplog):
    broker = stack.enter_context(OldBroker(tmp_path, "2.2.2"))

    def is_serving():
        with suppress(KafkaError), closing(KafkaAdminClient(bootstrap_servers=broker.address)) as admin:
            return admin.list_group_offsets("any")

    eventually(is_serving)
    topic = create_topic(broker.address)
    produce(broker.address, topic, listings("甲", 10))
    ingest, tagger = (start(role, broker.address, topic) for role in (KafkaIngest, KafkaTagger))
    stopped = start(KafkaIngest, broker.address, topic, "social")
    for reader in (ingest, tagger, stopped):
        catch_up(reader, 10)
    stopped.close()

    broker.upgrade("2.8.2")
    eventually(is_serving)
    produce(broker.address, topic, listings("乙", 5))
    restarted = start(KafkaIngest, broker.address, topic, "social")
    for reader in (ingest, tagger, restarted):
        catch_up(reader, 15)
    assert restarted.cluster.topic_ids([topic]) != {TopicPartition(topic, 0): "None"}
    assert [counted(ingest), counted(restarted)] == [(15, 0), (15, 0)]
    assert tagged_offsets(broker.address, tagger.channel.entities_topic) == list(range(15))
    assert not [message for message in caplog.messages if "new topic" in message or "was deleted" in message]


def stored_without_an_id(start, kafka, position, messages):
    """An ingest role on a topic that has an id, with a position as 0.1.0 stores it on a broker that gives none."""
    topic = create_topic(kafka)
    produce(kafka, topic, listings("甲", messages))
    reader = start(KafkaIngest, kafka, topic)
    reader.inbox.advance(PositionRange(f"kafka:{topic}:0@None", None, position))
    return reader, topic


def test_a_position_without_an_id_carries_over_to_one_topic_only(start, kafka):
    reader, topic = stored_without_an_id(start, kafka, 6, 10)
    catch_up(reader, 10)
    assert counted(reader) == (4, 0)
    reader.close()
    make_again(kafka, topic)
    produce(kafka, topic, listings("乙", 20))
    catch_up(start(KafkaIngest, kafka, topic), 20)
    assert counted(reader) == (24, 1)


def test_a_topic_that_ends_before_a_position_without_an_id_is_read_whole(start, kafka):
    reader, _ = stored_without_an_id(start, kafka, 50, 10)
    catch_up(reader, 10)
    assert counted(reader) == (10, 1)


@pytest.mark.parametrize("ids_first", [True, False])
def test_brokers_that_disagree_on_having_ids_restart_nothing(start, kafka, monkeypatch, ids_first):
    """As in a rolling upgrade. Each step is answered by the other kind, and so is a worker that starts then."""
    describe, gives_ids = KafkaAdminClient.describe_topics, ids_first

    def describe_topics(admin, topics):
        return [topic if gives_ids else topic | {"topic_id": None} for topic in describe(admin, topics)]

    monkeypatch.setattr(KafkaAdminClient, "describe_topics", describe_topics)
    topic = create_topic(kafka)
    reader = start(KafkaIngest, kafka, topic)
    for messages in (5, 10, 15):
        produce(kafka, topic, listings("甲", 5))
        assert messages == 5 or list(start(KafkaIngest, kafka, topic).survey().values()) == [messages - 5]
        catch_up(reader, messages)
        gives_ids = not gives_ids
    assert counted(reader) == (15, 0)
