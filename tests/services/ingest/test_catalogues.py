"""Change feeds, stated brands and baselines in a channel."""

import json
import random
import uuid
from contextlib import closing
from itertools import pairwise

import pytest
from kafka import KafkaConsumer, KafkaProducer

import shengci
from shengci.miner.rows import current_rows
from shengci.services.forgetting import Forget, forget
from shengci.services.ingest import inbox
from shengci.services.ingest.kafka_ingest import KafkaIngest
from shengci.services.ingest.replay import replay
from shengci.services.kafka.client import Cluster
from shengci.services.lexicon_store.curation import Curator
from shengci.services.lexicon_store.decisions.aliases import Aliases
from shengci.services.lexicon_store.review_queue import review_queue
from shengci.services.records.decoder import Record
from shengci.services.records.rows import rows_of
from shengci.services.tagging.tagger import KafkaTagger
from shengci.services.trends.reporting import channel_report
from shengci.services.trends.rows import Question
from tests.services.ingest.test_inbox import DAY, MONDAY
from tests.services.records.feeds import WRITERS, canal, debezium
from tests.services.records.test_changes import read
from tests.services.trends.conftest import usual_week
from tests.support import create_topic, eventually
from tests.texts import listings

PAST = [row for week in range(3) for row in usual_week(week)]
THIS_WEEK = MONDAY + 15 * DAY


def goods(brand, count, first=1):
    return [{"id": number, "title": title} for number, title in enumerate(listings(brand, count), first)]


def edits(row, at, count=4):
    versions = [row, *(row | {"title": f"{row['title']} 第{number}批"} for number in range(count))]
    return [canal("update", [new], [old], at=at + 60 * n) for n, (old, new) in enumerate(pairwise(versions), 1)]


def trends_of(ours):
    report = channel_report(ours.miner.lexicon, Question.of("7d", None, (), "", 30), ours.runtime.settings.zone)
    return {row.term: (row.trend, row.now) for row in report.trends}


def test_an_edited_item_counts_once_and_a_deleted_one_leaves_the_trends(stream, jsonl):
    ours, listed, old = stream(), goods("岚朵薇", 14), goods("琦芙栖", 14, first=100)
    feed = [canal("insert", old, at=MONDAY), canal("insert", listed, at=THIS_WEEK)]
    feed += [message for row in [*listed, *old] for message in edits(row, THIS_WEEK)]
    titles = [{"id": 200, "title": title} for title in listings("云栖鹿", 6)]
    feed += [debezium("update", row, at=THIS_WEEK + number) for number, row in enumerate(titles)]
    feed += [canal("delete", listed[:2], at=THIS_WEEK + DAY)]
    path = jsonl([*PAST, *feed])
    assert ours.read_and_mine(path).dead_letters == 0
    assert (ours.terms()["岚朵薇"].counts.support, ours.terms()["琦芙栖"].counts.support) == (14, 14)
    assert "云栖鹿" not in ours.terms()
    offline = {row.term: (row.trend, row.now) for row in shengci.trends(path, models=[])}
    for found in trends_of(ours), offline:
        assert found["岚朵薇"] == ("new", 12)
        assert not found.keys() & {"琦芙栖", "云栖鹿"}


def test_batches_and_repeats_have_no_effect(stream):
    ours, chance, messages = stream(), random.Random(0), []
    for number in range(60):
        row = {"id": chance.randrange(4), "title": chance.choice(["岚朵薇面膜", "云栖鹿面膜"])}
        messages.append(debezium(chance.choice(["update", "update", "delete"]), row, at=MONDAY + 100 * number))
    expected, start = rows_of(read(*messages)), 0
    while start < len(messages):
        stop = start + chance.randint(1, 9)
        ours.inbox.post(read(*messages[start:stop]), uuid.uuid4().hex)
        start = stop
    ours.inbox.post(read(*messages), "again")
    assert ours.rows() == expected


def test_of_two_writers_only_one_lists_an_item(stream, monkeypatch):
    ours, records = stream(), read(canal("insert", goods("岚朵薇", 1), at=MONDAY))

    def overtaken(keys, batch):
        monkeypatch.undo()
        judged = inbox.follow_items(keys, batch)
        ours.inbox.post(records, "first")
        return judged

    monkeypatch.setattr(inbox, "follow_items", overtaken)
    assert ours.inbox.post(records, "second")
    assert len(ours.rows()) == 1


def test_a_retry_masks_nothing_again(stream, monkeypatch):
    ours, masked, outcomes = stream(), [], [[b"overtaken"], [b"late", b"-inf"]]
    append, masked_rows = ours.inbox._append, inbox.masked_rows
    monkeypatch.setattr(inbox, "masked_rows", lambda records: masked.append(records) or masked_rows(records))
    monkeypatch.setattr(ours.inbox, "_append", lambda *a, **k: outcomes.pop() if outcomes else append(*a, **k))
    assert ours.inbox.post([Record("岚朵薇面膜 13812345679", MONDAY), Record("面膜", 4e9)], "batch")
    assert (len(masked), [row.ts for row in ours.rows()]) == (1, [MONDAY, None])
    assert "13812345679" not in ours.rows()[0].text


def test_items_are_kept_within_their_limit(stream):
    ours = stream(max_items=3)
    ours.inbox.post(read(canal("insert", goods("岚朵薇", 5), at=MONDAY)), "five")
    assert (ours.keys.redis.hlen(ours.keys["items"]), len(ours.rows())) == (3, 5)
    assert ours.keys.redis.hget(ours.keys["totals"], "dropped_items") == b"2"


def test_a_baseline_dated_this_week_makes_nothing_rise(stream, jsonl):
    ours = stream()
    ours.read_and_mine(jsonl([(text, THIS_WEEK + 20 * DAY) for text in listings("云栖鹿", 14)]), is_baseline=True)
    ours.read_and_mine(jsonl([(text, THIS_WEEK) for text in listings("岚朵薇", 14)]), is_baseline=True)
    ours.read_and_mine(jsonl([*PAST, *((text, THIS_WEEK) for text in listings("琦芙栖", 14))]))
    assert trends_of(ours) == {"琦芙栖": ("new", 14)}


def test_a_feed_read_again_with_another_zone_loses_nothing(stream, jsonl):
    path = jsonl([canal("insert", [{"id": 1, "title": "岚朵薇面膜", "created_at": "2026-01-05 08:00"}], at=THIS_WEEK)])
    stream(zone="UTC").read_and_mine(path)
    (ours := stream()).read_and_mine(path)
    assert ours.archived() == {("岚朵薇面膜", "2026-01-05"): 1}


def test_a_dead_letter_of_a_feed_is_replayed_row_by_row(stream, jsonl):
    rows = [{"id": number, "spmc": f"岚朵薇保湿面膜{number}"} for number in (1, 2)]
    assert stream().read(jsonl([canal("insert", rows, at=MONDAY)])).dead_letters == 1
    ours = stream(text_field="spmc")
    assert replay(ours.inbox) == (1, 0)
    assert [row.text for row in ours.rows()] == [row["spmc"] for row in rows]


def test_nothing_in_a_baseline_is_new_even_if_it_was_read_as_news_first(stream, jsonl):
    ours, dated = stream(), jsonl([(text, THIS_WEEK) for text in listings("岚朵薇", 14)])
    later = [(text, THIS_WEEK) for brand in ("琦芙栖", "云栖鹿", "蔻澜娅") for text in listings(brand, 14, seed=2)]
    ours.read_and_mine(jsonl([*PAST, *later]), dated)
    brands = ["岚朵薇", "琦芙栖", "云栖鹿", "蔻澜娅"]
    assert [trends_of(ours)[brand][0] for brand in brands] == ["new"] * 4
    undated = jsonl([{"id": 1, "title": "琦芙栖洁面乳"}, {"id": 2, "title": "保湿面膜", "brand": "云栖鹿"}])
    ours.read_and_mine(dated, undated, is_baseline=True)
    assert [term for term, (trend, _) in trends_of(ours).items() if trend == "new"] == ["蔻澜娅"]
    assert ours.terms()["岚朵薇"].counts.support == 14
    assert ours.read(dated, undated, is_baseline=True).repeated == 16


@pytest.mark.parametrize("name", ["canal", "debezium with no before"])
def test_a_feed_goes_on_from_its_baseline(stream, jsonl, name):
    ours, write, (kept, edited, gone) = stream(), WRITERS[name], (known := goods("岚朵薇", 3))
    ours.read(jsonl(known), jsonl(goods("云栖鹿", 2)), is_baseline=True)
    assert ours.read(jsonl(known)).repeated == 3
    feed = [
        write("insert", {"id": 1, "content": "很好用的面膜"}, at=MONDAY, table="reviews"),
        write("update", kept | {"stock": 1}, kept | {"stock": 2}, at=MONDAY),
        write("update", edited | {"title": "岚朵薇精华"}, edited, at=MONDAY),
        write("delete", gone, at=MONDAY),
    ]
    ours.read(jsonl(feed))
    assert [row.is_baseline for row in ours.rows()] == [True] * 5 + [False] * 3
    expected = [kept["title"], *listings("云栖鹿", 2), "很好用的面膜", "岚朵薇精华"]
    assert [row.text for row in current_rows(ours.rows())] == expected


def state(ours, brand, ts=MONDAY):
    ours.inbox.post([Record("岚朵薇保湿面膜", ts, brand=brand)], uuid.uuid4().hex)
    ours.sealer.seal_live()
    ours.mine_all()
    return {key: (term.state, term.type) for key, term in ours.terms().items()}


def test_a_stated_brand_is_a_term_until_a_person_says_otherwise(stream):
    ours = stream()
    assert state(ours, "Landovi/岚朵薇") == dict.fromkeys(["landovi", "岚朵薇"], ("active", "brand"))
    assert [(alias.names, alias.state) for alias in Aliases(ours.miner.lexicon).all().values()] == [
        (("岚朵薇", "Landovi"), "active")
    ]
    assert ours.terms()["岚朵薇"].counts.support == 1
    ours.post_and_mine(listings("岚朵薇", 5), MONDAY + DAY)
    ours.post_and_mine(listings("云栖鹿", 5), MONDAY + 90 * DAY)
    assert (ours.terms()["岚朵薇"].entry.state, ours.terms()["岚朵薇"].type) == ("active", "brand")
    curator = Curator(ours.miner.lexicon, by="ann")
    curator.reject(["Landovi"])
    assert state(ours, "LANDOVI", MONDAY + 91 * DAY)["landovi"][0] == "rejected"
    curator.undo(["Landovi"])
    assert ours.terms()["landovi"].state == "active"
    forget(ours.runtime, ours.channel, Forget(containing="landovi"))
    assert "landovi" not in ours.terms()


def test_only_a_coined_brand_binds_the_model(stream):
    ours = stream()
    for brand in "岚朵薇", "苹果", "时尚女装", "Fresh":
        state(ours, brand)
    assert {term.entry.origin for term in ours.terms().values()} == {"listed"}
    recognizer = shengci.Recognizer.load("commerce", lexicon=[term.entry for term in ours.terms().values()])
    found = recognizer.tag_many(["补水的岚朵薇面膜", "山东烟台红富士苹果5斤", "2026春季新款时尚女装连衣裙"])
    brands = {entity.text for entities in found for entity in entities if entity.type == "brand"}
    assert brands & ours.terms().keys() == {"岚朵薇"}


def test_under_review_a_stated_brand_waits(stream):
    ours = stream(review=True)
    assert state(ours, "岚朵薇") == {"岚朵薇": ("candidate", "brand")}
    assert [term.entry.text for family in review_queue(ours.miner.lexicon).families for term in family.terms] == [
        "岚朵薇"
    ]


def test_kafka_gives_a_row_and_a_result_for_each_of_a_feeds_rows(kafka, stream):
    topic, rows = create_topic(kafka, 1), [row | {"brand": "岚朵薇"} for row in goods("岚朵薇", 2)]
    flattened = {"code": 7, "title": "云栖鹿面膜", "__op": "c"}
    with closing(KafkaProducer(bootstrap_servers=kafka)) as producer:
        for key, value in (None, canal("insert", rows, at=MONDAY)), ({"code": 7}, flattened), ({"code": 7}, None):
            producer.send(topic, value and json.dumps(value).encode(), key and json.dumps(key).encode())
    own = {"topics": [topic], "entities_topic": f"{topic}-entities"}
    ours = stream(kafka=[kafka], kafka_group=topic, once=True, channels={"product": own})
    with closing(Cluster(ours.runtime.settings)) as cluster:
        for role in KafkaIngest, KafkaTagger:
            with closing(role(ours.runtime, ours.channel, cluster)) as reader:
                ours.runtime.keep_going("test", reader.step, until=lambda: reader.done)
    ours.sealer.seal_live([topic])
    assert [(row.brand, row.is_deleted) for row in ours.rows()] == [("岚朵薇", False)] * 2 + [("", False), ("", True)]
    results = []
    with closing(KafkaConsumer(own["entities_topic"], bootstrap_servers=kafka, auto_offset_reset="earliest")) as output:
        eventually(lambda: results.extend(m for some in output.poll(200).values() for m in some) or len(results) == 3)
    found = [(m.key.decode(), (value := json.loads(m.value))["id"], len(value["entities"])) for m in results]
    assert found == [(f"{topic}:0:0", "1", 1), (f"{topic}:0:0#1", "2", 1), (f"{topic}:0:1", "7", 0)]
