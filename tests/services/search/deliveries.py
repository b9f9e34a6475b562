"""A deliverer in this process, stepped by hand, and the delivery tests that every engine must pass."""

import json
import time
from unittest.mock import patch

import pytest

from deploy.test_engine.engine import IK_INDEX, plain_queries
from shengci.services.lexicon_store.curation import Curator
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.releases import Releases
from shengci.services.runtime import Runtime
from shengci.services.search.delivery import Deliverer
from shengci.services.search.delivery_store import DeliveryStore
from shengci.services.search.ik_words import marker_of, words_in
from shengci.services.settings import load_settings

WORD = "岚朵薇"
TITLES = ["岚朵薇 连衣裙", "岚朵薇 面膜", "纯棉 毛巾"]
TITLE = IK_INDEX["mappings"]["properties"]["title"]


def index_with(settings=(), **fields):
    return {"settings": dict(settings), "mappings": {"properties": {"title": TITLE, **fields}}}


def stored(engine, index):
    engine.http.post(f"/{index}/_refresh")
    hits = engine.http.post(f"/{index}/_search", json={"size": 100, "version": True, "seq_no_primary_term": True})
    return {hit["_id"]: hit for hit in hits.json()["hits"]["hits"]}


class Delivery:
    """Of WORD, to a stand-in for IK."""

    def __init__(self, ik, store, index, **flags):
        settings = load_settings(search_url=ik.url, search_index=index, **flags)
        self.ik, self.index, self.runtime = ik, index, Runtime(settings, store)
        lexicon = Lexicon(store, settings.for_channel("product"))
        self.releases, self._store, self._deliverer = (
            Releases(lexicon),
            DeliveryStore(store, "product"),
            Deliverer(self.runtime),
        )
        Curator(lexicon, by="test").add([WORD])

    def step(self, *, is_resting=False):
        """One pass, without the pauses before it. Returns the error that it leaves."""
        self._deliverer._watch_due, self._deliverer._check_due = 0, time.monotonic() + 60 if is_resting else 0
        with patch("shengci.services.search.reindexing._WRITES_IN_FLIGHT_SECONDS", 0):
            self._deliverer.step()
        return self.progress.error

    @property
    def progress(self):
        return self._store.progress()

    @property
    def published(self):
        return words_in(self.releases, self.releases.for_ik())

    @property
    def stalled_seconds(self):
        registry = self.runtime.metrics.registry
        return registry.get_sample_value("shengci_delivery_stalled_seconds", {"channel": "product"})

    def publish_and_load(self):
        assert (self.step(), self.published) == (None, {WORD})
        self.ik.load({WORD, marker_of({WORD})})

    def finish(self):
        self.publish_and_load()
        assert (self.step(), self.progress.phase) == (None, "idle")

    def refusal(self):
        """The error of a pass that must publish nothing and change no document."""
        before, error = stored(self.ik, self.index), self.step()
        assert (self.published, stored(self.ik, self.index)) == (set(), before)
        return error

    def hits(self):
        self.ik.http.post(f"/{self.index}/_refresh")
        return sorted(self.ik.hits(self.index, plain_queries([WORD]))[0])


def put(engine, path, body, **parameters):
    """A document can be searched at once."""
    content = body if isinstance(body, str) else json.dumps(body)
    parameters |= {"refresh": "true"} if "/_doc/" in path else {}
    reply = engine.http.put(path, content=content, params=parameters, headers={"Content-Type": "application/json"})
    assert reply.is_success, reply.text


def log_lines(caplog):
    return [record.getMessage() for record in caplog.records if record.levelname == "ERROR"]


class OnEveryEngine:
    """A subclass's module has the fixtures `stand_in`, and `deliver`, which makes a Delivery to an index."""

    def test_a_document_comes_back_byte_for_byte(self, stand_in, deliver):
        body = index_with({"number_of_shards": 2}, rest={"type": "object", "enabled": False})
        stand_in.create("whole", body, TITLES)
        source = (
            '{"title": "岚朵薇 雨伞", "rest": {"b": 1.10, "a": [12345678901234567890.5, 1e400, null, "\\u00e9\\n"]}}'
        )
        put(stand_in, "/whole/_doc/90", source, routing="a", version=2**53 + 1, version_type="external")
        delivery, before = deliver("whole"), stored(stand_in, "whole")
        delivery.publish_and_load()
        assert (delivery.hits(), stored(stand_in, "whole")) == ([], before)
        assert (delivery.step(), delivery.hits(), delivery.progress.documents) == (None, [0, 1, 90], 3)
        assert stand_in.http.get("/whole/_source/90?routing=a").text == source
        after = stored(stand_in, "whole")
        assert {key: (hit["_version"], hit.get("_routing")) for key, hit in after.items()} == {
            key: (hit["_version"], hit.get("_routing")) for key, hit in before.items()
        }
        assert after["2"] == before["2"]

    def test_a_change_or_a_deletion_during_reindexing_stands(self, stand_in, deliver):
        stand_in.create("raced", index_with(), TITLES)
        delivery = deliver("raced")
        delivery.publish_and_load()

        def write_meanwhile(reply):
            if len(reply["docs"]) == 2:
                put(stand_in, "/raced/_doc/0", {"title": "岚朵薇 半身裙"})
                stand_in.http.delete("/raced/_doc/1").raise_for_status()

        stand_in.edit["_mget"] = write_meanwhile
        assert delivery.step() is None
        titles = {key: hit["_source"]["title"] for key, hit in stored(stand_in, "raced").items()}
        assert titles == {"0": "岚朵薇 半身裙", "2": TITLES[2]}

    @pytest.mark.parametrize("block", ["write", "read_only", "read_only_allow_delete"])
    def test_nothing_is_published_while_writes_are_blocked(self, stand_in, deliver, block):
        stand_in.create(index := f"blocked_{block}", index_with(), TITLES)
        delivery = deliver(index)
        assert delivery.step(is_resting=True) is None
        put(stand_in, f"/{index}/_settings", {f"index.blocks.{block}": True})
        assert "lift the block" in delivery.refusal()
        put(stand_in, f"/{index}/_settings", {f"index.blocks.{block}": None})
        delivery.finish()
        assert (delivery.hits(), delivery.stalled_seconds) == ([0, 1], 0)

    def test_a_block_that_comes_during_the_check_stops_the_publishing(self, stand_in, deliver):
        stand_in.create("late_block", index_with(), TITLES)
        stand_in.edit["_analyze"] = lambda _: stand_in.http.put("/late_block/_block/write").raise_for_status()
        assert "lift the block" in deliver("late_block").refusal()

    def test_a_block_after_publishing_is_one_line_and_one_stall(self, stand_in, deliver, caplog):
        stand_in.create("stuck", index_with(), TITLES)
        delivery = deliver("stuck")
        delivery.publish_and_load()
        put(stand_in, "/stuck/_settings", {"index.blocks.write": True})
        stalls = {(delivery.step(), delivery.progress.stalled_since) for _ in range(3)}
        assert (len(stalls), len(log_lines(caplog))) == (1, 1)
        put(stand_in, "/stuck/_settings", {"index.blocks.write": None})
        assert (delivery.step(), delivery.hits(), delivery.stalled_seconds) == (None, [0, 1], 0)

    def test_a_check_that_keeps_failing_is_one_line_and_one_stall(self, stand_in, deliver, caplog):
        stand_in.create("unfilled", index_with())
        delivery = deliver("unfilled")
        error, since = delivery.step(), delivery.progress.stalled_since
        assert "has no document" in error
        for is_resting in False, True, False:
            assert (delivery.step(is_resting=is_resting), delivery.progress.stalled_since) == (error, since)
        assert time.time() - since <= delivery.stalled_seconds
        assert log_lines(caplog) == [error]
        put(stand_in, "/unfilled/_doc/0", {"title": TITLES[0]})
        assert (delivery.step(), delivery.stalled_seconds, delivery.published) == (None, 0, {WORD})

    def test_a_pause_ends_the_stall_of_a_check(self, stand_in, deliver):
        stand_in.create("paused", index_with())
        delivery = deliver("paused")
        assert delivery.step()
        delivery.releases.pause()
        assert (delivery.step(), delivery.stalled_seconds) == (None, 0)

    def test_a_profile_that_repeats_the_request_does_not_make_a_node_ready(self, stand_in, deliver):
        """Elasticsearch does so from 9.5 on."""
        stand_in.create("echoed", index_with(), TITLES)
        request = {"source": {"query": {"match": {"title": {"query": marker_of({WORD})}}}}, "indices": ["echoed"]}
        stand_in.edit["_search"] = lambda reply: reply.get("profile", {}).update(request=request)
        delivery, before = deliver("echoed"), stored(stand_in, "echoed")
        assert (delivery.step(), delivery.step(), delivery.published) == (None, None, {WORD})
        assert (delivery.progress.phase, delivery.progress.nodes_ready) == ("waiting", 0)
        assert stored(stand_in, "echoed") == before
        stand_in.load({WORD, marker_of({WORD})})
        assert (delivery.step(), delivery.hits()) == (None, [0, 1])

    def test_every_field_that_ik_indexes_is_reindexed(self, stand_in, deliver):
        text = {"type": "text", "analyzer": "ik_max_word"}
        fields = {
            "brand": text | {"search_analyzer": "whitespace"},
            "advice": {"type": "completion", "analyzer": "ik_max_word"},
            "offers": {"type": "nested", "properties": {"shop": text | {"search_analyzer": "standard"}}},
            "maker": {"type": "keyword", "copy_to": "everything"},
            "everything": text,
            "note": {"type": "text"},
        }
        stand_in.create("fields", index_with(**fields), TITLES)
        values = {"brand": WORD, "advice": WORD, "offers": [{"shop": WORD}], "maker": WORD, "note": WORD}
        for name, value in values.items():
            put(stand_in, f"/fields/_doc/{name}", {"title": "雨伞", name: value})
        before = stored(stand_in, "fields")
        deliver("fields").finish()
        written = {key for key, hit in stored(stand_in, "fields").items() if hit != before[key]}
        assert written == {"0", "1", "brand", "advice", "offers", "maker"}
        found = stand_in.http.post("/fields/_search", json={"query": {"match": {"brand": WORD}}}).json()
        assert [hit["_id"] for hit in found["hits"]["hits"]] == ["brand"]

    @pytest.mark.parametrize(
        ("analyzer", "published"), [("whitespace", {WORD}), ("keyword", {WORD}), ("standard", set())]
    )
    def test_queries_are_checked_with_the_fields_own_search_analyzer(self, stand_in, deliver, analyzer, published):
        """`standard` goes on asking for lone characters, which the new word would hide."""
        stand_in.create(f"searched_{analyzer}", index_with(title=TITLE | {"search_analyzer": analyzer}), TITLES)
        delivery = deliver(f"searched_{analyzer}")
        assert (delivery.step(), delivery.published) == (None, published)

    def test_a_document_that_the_mapping_now_refuses_holds_up_no_other(self, stand_in, deliver, caplog):
        stand_in.create("drifted", index_with(price={"type": "long", "ignore_malformed": True}), TITLES)
        put(stand_in, "/drifted/_doc/3", {"title": TITLES[0], "price": "面议"})
        put(stand_in, "/drifted/_doc/4", {"title": TITLES[1], "price": 9})
        put(stand_in, "/drifted/_mapping", {"properties": {"price": {"type": "long", "ignore_malformed": False}}})
        delivery = deliver("drifted", search_rate=3)
        delivery.publish_and_load()
        [(error, _)] = {(delivery.step(), delivery.progress.stalled_since) for _ in range(2)}
        assert "the document 3 of drifted" in error
        assert (delivery.hits(), log_lines(caplog)) == ([0, 1, 4], [error])
        put(stand_in, "/drifted/_doc/3", {"title": TITLES[0]})
        assert (delivery.step(), delivery.hits()) == (None, [0, 1, 3, 4])

    def test_large_documents_go_back_in_small_requests(self, stand_in, deliver):
        stand_in.create("large", index_with(picture={"type": "binary"}))
        for number in range(5):
            put(stand_in, f"/large/_doc/{number}", {"title": TITLES[0], "picture": "QUJD" * 600_000})
        delivery, sizes = deliver("large"), []
        delivery.publish_and_load()
        stand_in.edit["_bulk"] = lambda reply: sizes.append(len(reply.get("items", ())))
        assert (delivery.step(), delivery.hits()) == (None, [0, 1, 2, 3, 4])
        assert max(sizes) == 2

    def test_half_an_emoji_stops_nothing(self, stand_in, deliver):
        """A program that cuts titles to a length in UTF-16 leaves these."""
        stand_in.create("cut", index_with(), TITLES)
        put(
            stand_in,
            "/cut/_doc/3",
            source := '{"title": "岚朵薇 雨伞 \\ud83d...", "note": "\\uDE00\\ud83d\\ude00\\\\ud83d"}',
        )
        delivery = deliver("cut")
        delivery.finish()
        assert (delivery.hits(), stand_in.http.get("/cut/_source/3").text) == ([0, 1, 3], source)
