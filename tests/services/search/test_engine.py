"""On one real OpenSearch. The tests named `test_ik_` need the IK plugin; the others use it if it is there.

IK polls only each minute, so a test that can do so restarts the engine instead.
"""

import http.server
import json
import random
import threading
import time
from contextlib import contextmanager
from unittest.mock import patch

import httpx
import pytest

from deploy.test_broker.broker import free_port
from deploy.test_engine import engine as opensearch
from deploy.test_engine.engine import IK_INDEX, plain_queries
from deploy.test_engine.ik_stand_in import IkStandIn
from shengci import Entry, QueryRewriter
from shengci.lexicon.folding import fold
from shengci.lexicon.formats import dictionary_lines
from shengci.lexicon.synonyms import synonym_lines
from shengci.lexicon.visible import visible_form
from shengci.services.lexicon_store.curation import Curator
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.lexicon_store.releases import ReleaseConflictError, Releases
from shengci.services.runtime import Runtime
from shengci.services.search.check import Check
from shengci.services.search.delivery import Deliverer
from shengci.services.search.delivery_store import DeliveryProgress, DeliveryStore
from shengci.services.search.engine import SearchEngine
from shengci.services.search.ik_tokens import WordFinder, analyse, predict
from shengci.services.search.index_mode import index_mode
from shengci.services.search.layout import read_layout
from shengci.services.search.mapping import sign_table, tokens_of
from shengci.services.search.reindexing import IndexKeeper
from shengci.services.search.reports import dry_run, held_rows
from shengci.services.search.rewriter import MAX_QUERY_CHARACTERS
from shengci.services.settings import load_settings
from tests.manual import DOCS, follow
from tests.services.search.deliveries import Delivery, OnEveryEngine, index_with, stored
from tests.services.search.searches import Searches
from tests.support import Service, eventually, json_lines, shengci
from tests.texts import listings

LOCAL_WORDS = ["A字半裙", "𠮷野家", "Ｔ恤裙", "霁蓝盏", "蓝盏托", "手作霁蓝"]
TITLES = [
    "岚朵薇连衣裙",
    "岚朵薇 保湿面膜",
    "家用剪毛球器",
    "充电式 剪毛 球 器",
    "珂缇娅口红",
    "纯棉毛巾",
]
QUERIES = ["岚朵薇", "岚朵薇面膜", "剪毛球器", "珂口红", "毛巾"]


@pytest.fixture(scope="module")
def engine():
    if not opensearch.can_run():
        pytest.skip("the search tests need micromamba, to fetch OpenSearch")
    port, local = free_port(), "\n".join(dictionary_lines(map(Entry, LOCAL_WORDS), "ik", []))
    with opensearch.Engine(f"http://127.0.0.1:{port}/lexicons/product/ik.txt", local_dictionary=local.encode()) as node:
        node.service_port = port
        yield node


@pytest.fixture
def real_ik(engine):
    if not opensearch.IK_PLUGIN:
        pytest.skip("these tests need the IK plugin: set IK_PLUGIN to its zip file")
    return engine


@pytest.fixture
def stand_in(engine):
    with IkStandIn(engine, LOCAL_WORDS) as proxy:
        yield proxy


@pytest.fixture
def ik(engine, stand_in):
    return engine if opensearch.IK_PLUGIN else stand_in


@pytest.fixture
def deliver(stand_in, store):
    return lambda index, **flags: Delivery(stand_in, store, index, **flags)


class TestDelivery(OnEveryEngine):
    pass


class TestSearches(Searches):
    pass


def test_a_source_that_is_derived_from_the_fields_is_refused(stand_in, deliver):
    stand_in.create("derived", index_with({"index.derived_source.enabled": True}), TITLES)
    assert "could change data" in deliver("derived").refusal()


def tokens(engine, text, analyzer="ik_smart", index=""):
    found = engine.http.post(f"{index}/_analyze", json={"analyzer": analyzer, "text": text}).json()
    return [token["token"] for token in found["tokens"]]


@pytest.mark.timeout(600)
def test_delivery_from_the_check_through_a_crash_to_a_rollback(ik, redis_url, store, tmp_path):
    deliveries = DeliveryStore(store, "product")
    env = {"SHENGCI_REDIS": redis_url, "SHENGCI_SEARCH_URL": ik.url, "SHENGCI_SEARCH_INDEX": "shop"}

    @contextmanager
    def serve():
        with Service(tmp_path, "--role", "serve", env=env, port=ik.service_port) as service:
            yield service.wait_until_ready()

    def hits():
        ik.http.post("/shop/_refresh")
        return [sorted(found) for found in ik.hits("shop", plain_queries(QUERIES))]

    def delivered_since(api, earlier):
        def finished():
            if not opensearch.IK_PLUGIN:
                ik.load(service.get("/lexicons/product/ik.txt")[1].split())
            return (at := api.get("delivery").json()["finished_at"]) != earlier and at

        return eventually(finished, 200)

    shengci("search", "pause", env=env)
    shengci("lexicon", "add", "岚朵薇", "剪毛球器", "珂缇娅", env=env)
    with serve() as service, service.api("product") as api:
        api.post("query", json={"queries": ["珂口红"]}).raise_for_status()
        ik.http.put("/_ingest/pipeline/stamp", json={"processors": [{"append": {"field": "stamps", "value": 1}}]})
        ik.create("shop", IK_INDEX | {"settings": {"number_of_shards": 2, "default_pipeline": "stamp"}}, TITLES)
        odd = '{"title": "岚朵薇\\n雨伞",\n "price": 1.10, "id": 12345678901234567890.0}'
        put = "/shop/_doc/90?routing=a&version=7&version_type=external&pipeline=_none"
        ik.http.put(put, content=odd, headers={"Content-Type": "application/json"}).raise_for_status()
        before, documents = hits(), stored(ik, "shop")
        assert before == [[0, 1, 90], [1], [2, 3], [4], [5]]

        report = eventually(lambda: (found := api.get("delivery/check").json())["queries_losing"] == 2 and found)
        assert (report["added"], report["documents"], report["reindexed"]) == (3, 7, 5)
        assert [(row["query"], row["after"]) for row in report["queries"]] == [("珂口红", 0), ("剪毛球器", 1)]
        assert service.get("/lexicons/product/ik.txt") == (200, "")

        api.post("delivery/resume").raise_for_status()
        first = delivered_since(api, None)
        assert (tokens(ik, "岚朵薇", index="/shop"), hits()) == (["岚朵薇"], before)
        held = {row["word"]: row["reason"] for row in api.get("delivery/held").json()["held"]}
        assert held.keys() == {"剪毛球器", "珂缇娅"}
        assert "珂口红 would lose 1 of its 1 hit," in held["珂缇娅"]
        now = stored(ik, "shop")
        assert {key for key in now if now[key].pop("_seq_no") != documents[key].pop("_seq_no")} == {"0", "1", "90"}
        for hit in (*now.values(), *documents.values()):
            del hit["_primary_term"]  # The stand-in loads words by reopening the index.
        assert now == documents
        assert '"price": 1.10' in ik.http.get("/shop/_source/90?routing=a").text
        assert service.metric("shengci_reindexed_documents_total") == 3
        # Seen by the service, but not flushed: the engine will analyse it again as it starts.
        verified = deliveries.state().verified
        ik.http.put("/shop/_doc/92?refresh=true", json={"title": "岚朵薇手套"}).raise_for_status()
        eventually(lambda: deliveries.state().verified != verified)
        service.process.kill()

    ik.kill()
    ik.start()
    if not opensearch.IK_PLUGIN:
        ik.load([])
    ik.http.put("/shop/_doc/91", json={"title": "岚朵薇围巾"}).raise_for_status()
    assert tokens(ik, "岚朵薇", index="/shop") == ["岚", "朵", "薇"]
    store.client("product").delete(store.key("product", "search:lease"))  # as its expiry would
    with serve() as service, service.api("product") as api:
        second = delivered_since(api, first)
        assert (tokens(ik, "岚朵薇", index="/shop"), hits()[0]) == (["岚朵薇"], [0, 1, 90, 91, 92])
        assert api.get("delivery").json()["reindexed"] == 2

        assert api.post("delivery/rollback").json()["paused"]
        if opensearch.IK_PLUGIN:
            ik.kill()
            ik.start()
        delivered_since(api, second)
        assert (tokens(ik, "岚朵薇", index="/shop"), hits()[1:]) == (["岚", "朵", "薇"], before[1:])
        assert hits()[0] == [0, 1, 90, 91, 92]


def test_reindexing_is_throttled_and_resumes_where_it_was_cut_off(ik, store):
    ik.create("resumed", IK_INDEX, ["霁蓝盏"] * 6 + ["毛巾"])
    client = SearchEngine(load_settings(search_url=ik.url, search_index="resumed"))
    counts, pauses = [], []

    def settle(cut_off_after):
        def wait(seconds):
            pauses.append(seconds)
            if sum(counts) == cut_off_after:
                raise KeyboardInterrupt

        keeper = IndexKeeper(
            client, DeliveryStore(store, "product"), DeliveryProgress(), rate=2, wait=wait, count=counts.append
        )
        # A word of the local dictionary stands in for the marker.
        return keeper.settle(read_layout(client), {"霁蓝盏"}, "霁蓝盏")

    with pytest.raises(KeyboardInterrupt):
        settle(4)
    ik.http.delete("/resumed/_doc/5")
    assert settle(None)
    assert (sum(counts), max(counts)) in ((5, 2), (6, 2))
    assert max(pauses) > 1
    assert sorted(stored(ik, "resumed")) == ["0", "1", "2", "3", "4", "6"]
    assert stored(ik, "resumed")["6"]["_seq_no"] == 6


def test_an_index_that_takes_over_the_name_is_reindexed_once(ik, store):
    for index in "blue", "green":
        ik.create(index, IK_INDEX, ["霁蓝盏", "毛巾"])
    client, counts = SearchEngine(load_settings(search_url=ik.url, search_index="current")), []
    deliveries = DeliveryStore(store, "product")
    keeper = IndexKeeper(client, deliveries, DeliveryProgress(), rate=9, wait=lambda _: None, count=counts.append)
    for index in "blue", "green":
        ik.http.put(f"/{index}/_alias/current").raise_for_status()
        for _ in range(2):
            assert keeper.settle(read_layout(client), {"霁蓝盏"}, "霁蓝盏")
        assert {key: hit["_seq_no"] for key, hit in stored(ik, index).items()} == {"0": 2, "1": 1}
        ik.http.delete(f"/{index}/_alias/current").raise_for_status()
    assert counts == [1, 1]


def test_every_hit_of_a_query_is_checked(ik):
    ik.create("many", IK_INDEX, [f"珂缇娅口红 珂 {number}" for number in range(300)] + ["珂缇娅口红"])
    client = SearchEngine(load_settings(search_url=ik.url, search_index="many"))
    harm = Check(client, read_layout(client), added=["珂缇娅"], removed=[], queries=["珂口红"]).harms()["珂缇娅"]
    assert (harm.query, harm.hits, harm.lost) == ("珂口红", 301, 1)


def test_ik_a_word_stays_if_its_leaving_would_cost_a_hit(real_ik, store):
    """Without 霁蓝盏 the query needs a lone 蓝, which the title hides in 蓝盏托."""
    real_ik.create("leaving", IK_INDEX, ["霁蓝盏托", "A字半裙"])
    settings = load_settings(search_url=real_ik.url, search_index="leaving")
    lexicon = Lexicon(store, settings.for_channel("product"))
    releases = Releases(lexicon)
    releases.deliver([Entry("霁蓝盏"), Entry("A字半裙")])
    for _ in range(2):
        deliverer = Deliverer(Runtime(settings, store))
        # The engine has these words as its local dictionary, so there is no marker to wait for.
        with patch("shengci.services.search.delivery.marker_of", return_value=""):
            deliverer.step()
        store.client("product").delete(store.key("product", "search:lease"))
        assert [entry.text for entry in releases.delivered_entries()] == ["霁蓝盏"]
        [row] = held_rows(lexicon)
        assert row.reason.startswith("it stays in IK, since without it the query 霁蓝盏 would lose 1 of its 1 hit,")


def test_a_dry_run_is_refused_while_a_node_lacks_the_delivered_words(ik, store):
    ik.create("loading", IK_INDEX, ["霁蓝盏托"])
    settings = load_settings(search_url=ik.url, search_index="loading")
    lexicon = Lexicon(store, settings.for_channel("product"))
    Releases(lexicon).deliver([Entry("霁蓝盏")])
    assert dry_run(lexicon, settings, None).removed == 1  # nobody delivers, so the file has no marker
    DeliveryStore(store, "product").lease.take(600)
    with pytest.raises(ReleaseConflictError, match="IK is loading other words"):
        dry_run(lexicon, settings, None)
    with patch("shengci.services.search.reports.marker_of", return_value="霁蓝盏"):
        assert dry_run(lexicon, settings, None).removed == 1


@pytest.mark.parametrize("tokenizer", ["ik_smart", "ik_max_word"])
def test_ik_tokens_are_predicted(real_ik, tokenizer):
    """With two characters changed, a text lacks the local words, and the engine shows its tokens without them."""
    real_ik.http.put("/predicted")
    client, rng = SearchEngine(load_settings(search_url=real_ik.url, search_index="predicted")), random.Random(0)
    pieces = ["霁蓝盏", "蓝盏托", "手作霁蓝", "a字半裙", "托盘", "蓝色", "茶", "3个", " ", "𠮷野家", "手机"]
    texts = ["".join(rng.choices(pieces, k=4)) for _ in range(300)]
    others = [text.translate(str.maketrans("霁盏", "靐盨")) for text in texts]
    having, lacking = (analyse(client, "predicted", each, tokenizer) for each in (texts, others))
    finder, agreed = WordFinder({"霁蓝盏", "蓝盏托", "手作霁蓝"}), 0
    for text, has, lacks in zip(texts, having, lacking, strict=True):
        spans = list(finder.spans(text))
        agreed += set(predict(text, lacks, spans, [], tokenizer)) == set(has.tokens)
        agreed += set(predict(text, has, [], spans, tokenizer)) == set(lacks.tokens)
    # `ik_smart` tries only some paths, so now and then it misses the one that it would prefer.
    assert agreed / (2 * len(texts)) >= (0.98 if tokenizer == "ik_smart" else 1)


class _WantsLogin(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.authorization = self.headers["Authorization"]
        self.send_error(401)


def test_a_wrong_setting_is_one_line_and_nothing_is_published(ik, store, caplog):
    ik.create("partial", {"mappings": IK_INDEX["mappings"] | {"_source": {"excludes": ["secret"]}}}, TITLES)
    ik.create("right", IK_INDEX, TITLES)
    ik.create("empty", IK_INDEX)
    ik.create("forgetful", IK_INDEX | {"settings": {"gc_deletes": "500ms"}}, TITLES)
    guarded = http.server.HTTPServer(("127.0.0.1", 0), _WantsLogin)
    threading.Thread(target=guarded.serve_forever, daemon=True).start()
    cases = {
        "cannot be reached": {"search_url": f"http://me:sesame@127.0.0.1:{free_port()}"},
        "is no address": {"search_url": "me:sesame@127.0.0.1"},
        "refused the login": {"search_url": f"http://127.0.0.1:{guarded.server_port}", "search_username": "me"},
        "has no index wrong": {"search_index": "wrong"},
        "set search_field to one of title": {"search_field": "name"},
        "could change data": {"search_index": "partial"},
        "`gc_deletes` under a minute": {"search_index": "forgetful"},
        "has no document": {"search_index": "empty"},
    }
    for cause, flags in cases.items():
        settings = load_settings(**{"search_url": ik.url, "search_index": "right", "search_password": "sesame"} | flags)
        lexicon, runtime = Lexicon(store, settings.for_channel("product")), Runtime(settings, store)
        Curator(lexicon, by="test").add(["岚朵薇"])
        caplog.clear()
        Deliverer(runtime).step()
        store.client("product").delete(store.key("product", "search:lease"))
        [line] = [record.getMessage() for record in caplog.records if record.name == "shengci"]
        assert cause in line
        assert "sesame" not in line
        assert Releases(lexicon).for_ik() is None
        time.sleep(0.01)
        assert runtime.metrics.registry.get_sample_value("shengci_delivery_stalled_seconds", {"channel": "product"})
    guarded.shutdown()
    assert guarded.authorization == httpx.BasicAuth("me", "sesame")._auth_header


def test_ik_an_existing_index_gets_corrections_relaxing_and_aliases(real_ik):
    real_ik.create("kept", IK_INDEX, TITLES)
    rewriter = QueryRewriter(aliases=[("口红", "唇膏")], catalogue=TITLES)
    queries = rewriter.rewrite(["lianyiqun", "加厚纯棉毛巾", "珂缇娅唇膏"], mode="existing")
    assert real_ik.hits("kept", [each.dsl for each in queries]) == [[0], [5], [4]]
    needed = index_mode(load_settings(search_url=real_ik.url, search_index="kept"))
    assert (needed.mode, needed.uses_ik) == ("existing", True)


def test_ik_matches_the_export_as_a_local_dictionary(real_ik):
    assert [tokens(real_ik, word) for word in ("A字半裙", "𠮷野家", "T恤裙")] == [["a字半裙"], ["𠮷野家"], ["t恤裙"]]


def test_ik_loads_the_synonym_file(real_ik):
    groups = [("岚朵薇", "Lan Duo"), ("#1号", "e,b=>c\\d"), ("昂跑", "On"), ("北坡", "The North Slope")]
    synonyms = {"type": "synonym_graph", "synonyms": list(synonym_lines(groups, []))}
    analyzers = {name: {"tokenizer": name, "filter": ["aliases"]} for name in ("ik_smart", "standard")}
    analysis = {"filter": {"aliases": synonyms}, "analyzer": {f"my_{name}": each for name, each in analyzers.items()}}
    real_ik.create("synonyms", {"settings": {"analysis": analysis}})
    assert {"lan", "duo"} < set(tokens(real_ik, "岚朵薇", "my_ik_smart", "/synonyms"))
    assert "c" in tokens(real_ik, "1号", "my_standard", "/synonyms")


GOODS = [
    "云栖 手机壳 防摔",
    "云栖 智能手机 全网通 超长待机",
    "云栖 手机 全网通 超长待机 大屏",
    "LANDUOWEI 保湿面膜",
    "岚朵薇 保湿面膜",
    "ＵＳＢ 藍牙耳機 Caf\u0065\u0301版",
    "红色 毛巾 红色",
    "蓝色 连衣裙",
    "冰丝 衬衫 阔腿 长裤 裤",
    "夏季 新款 宽松 冰丝阔腿裤 女装 显瘦",
    "家用 厨房 电器",
    "星轨Ⅲ™ 地垫10㎡ ❷号",
    "星轨II 地垫10m ①号",
]


@pytest.fixture(scope="module")
def found(engine):
    body = json.loads(shengci("search", "mapping", "--field", "title").stdout)
    engine.create("goods", body, GOODS + [title for brand in ("琦芙", "缇澜") for title in listings(brand)])

    def search(query, *lexicon, operator="and", aliases=()):
        rewritten = QueryRewriter(lexicon, aliases=aliases).rewrite([query], operator=operator)
        return engine.hits("goods", [rewritten[0].dsl])[0]

    return search


@pytest.mark.parametrize("operator", ["auto", "and", "or"])
def test_a_phone_case_is_not_a_phone(found, operator):
    assert found("手机", Entry("手机壳", type="product"), operator=operator)[2] == 0
    assert found("手机壳", Entry("手机壳", type="product"), operator=operator)[0] == 0


def test_a_term_ranks_its_documents_first_and_costs_no_hit(found):
    assert found("冰丝阔腿裤", "冰丝阔腿裤") == [9, 8]
    rng = random.Random(0)
    for title in GOODS + listings("琦芙", 10):
        query = title.replace(" ", "")[:6]
        start = rng.randrange(4)
        assert set(found(query)) <= set(found(query, query[start : start + 3]))


def test_words_that_a_query_runs_together_are_found_apart(found):
    assert (found("usbcafé"), found("家用电器")) == ([5], [10])


@pytest.mark.parametrize("operator", ["and", "or"])
def test_an_alias_finds_the_other_name_and_ranks_it_second(found, operator):
    aliases = [("岚朵薇", "Landuowei")]
    assert found("岚朵薇面膜", aliases=aliases, operator=operator)[:2] == [4, 3]
    assert set(found("landuowei面膜", aliases=aliases, operator=operator)[:2]) == {3, 4}
    assert found("岚朵薇面膜") == [4]


def test_numerals_and_units_match_however_they_are_written(found):
    for query in "星轨Ⅲ", "星轨iii", "地垫10㎡", "地垫10m²", "地垫10m2", "② 地垫", "2 地垫":
        assert found(query) == [11], query
    assert found("星轨Ⅱ™") == found("❶ 地垫") == [12]
    assert found("Ⅲ", operator="or") == [11]


def test_case_width_script_and_accents_match(found, engine):
    assert found("usb蓝牙耳机") == found("Usb 藍牙\u200b耳機") == found("CAFÉ版") == [5]
    text = "".join(
        map(chr, [*range(0x20, 0x250), *range(0x370, 0xD800, 7), *range(0xF900, 0x2B000, 31), *sign_table()])
    )
    for start in range(0, len(text), 120):
        some = "".join(each for each in text[start : start + 120] if visible_form(f"a{each}")[0] == f"a{each}")
        assert tokens(engine, some, "shengci", "/goods") == tokens_of(fold(some))


@pytest.mark.parametrize("operator", ["auto", "and", "or"])
def test_no_text_is_syntax_and_the_longest_query_runs(found, operator):
    for query in ['"', "*", "", "title:*", "\\", "a OR b) AND {", "\x00"]:
        assert len(found(query, operator=operator)) == 0
    rng = random.Random(0)
    text = "".join(map(chr, rng.sample(range(0x4E00, 0x9000), MAX_QUERY_CHARACTERS)))
    terms = [Entry(text[at : at + 2], type="product") for at in range(0, len(text), 2)]
    aliases = [[name, *(f"{name}{number}" for number in range(20))] for name in text]
    signs = "".join(map(chr, sorted(sign_table(), key=lambda code: -len(sign_table()[code]))))
    for longest in text, ("x" * 23 + "y ") * 8, "".join(listings("琦芙")).replace(" ", ""), signs:
        longest = longest[:MAX_QUERY_CHARACTERS]
        assert len(found(longest, *terms, aliases=aliases, operator=operator)) <= 200 * (operator != "and")


def test_the_command_and_the_route_give_one_query(found, engine, redis_url, tmp_path):
    shengci("alias", "add", "岚朵薇", "Landuowei", "--redis", redis_url)
    done = shengci("search", "query", "--redis", redis_url, stdin="岚朵薇面膜\n")
    [printed] = json_lines(done.stdout)
    with Service(tmp_path, "--role", "serve", "--redis", redis_url) as service, service.api("product") as api:
        service.wait_until_ready()
        reply = api.post("query", json={"queries": ["岚朵薇面膜"]}).json()
        assert (reply["queries"], reply["catalogue"]) == ([printed], 0)
        assert "has read no catalogue" in reply["notice"]
        assert reply["notice"] in done.stderr
        assert api.post("query", json={"queries": [], "fields": ["title^0"]}).status_code == 422
    assert (engine.hits("goods", [printed["dsl"]]), printed["aliases"]) == ([[4, 3]], {"岚朵薇": ["Landuowei"]})


def test_the_walk_through_prints_what_it_shows(engine, tmp_path):
    follow(DOCS / "guides/search.md", tmp_path, {9200: f"127.0.0.1:{engine.port}"})
