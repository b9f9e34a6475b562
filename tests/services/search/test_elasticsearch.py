"""On Elastic's own builds, with TLS and roles. IK is a stand-in, and so are the replies of 9.2 and later."""

import re
from contextlib import closing

import pytest

from deploy.test_engine import elasticsearch
from deploy.test_engine.certificates import authority
from deploy.test_engine.elasticsearch import PASSWORD
from deploy.test_engine.ik_stand_in import IkStandIn
from shengci import Entry, QueryRewriter
from shengci.services.search.engine import SearchEngine, SearchEngineError
from shengci.services.search.mapping import index_body
from shengci.services.search.rewriter import MAX_QUERY_CHARACTERS
from shengci.services.settings import load_settings
from tests.manual import DOCS
from tests.services.search.deliveries import TITLES, WORD, Delivery, OnEveryEngine, index_with, put, stored

MANUAL = DOCS / "ik.md"
PRIVILEGES = re.findall(r'"(\w+)"', re.search(r'"privileges": (\[.*?\])', MANUAL.read_text("utf-8"))[1])
VECTOR = {"type": "dense_vector", "dims": 2}
WEAK_ROLES = {
    "reader": {"privileges": ["read", "manage"]},
    "appender": {"privileges": ["read", "create_doc", "manage"]},
    "maintainer": {"privileges": ["read", "write", "view_index_metadata", "monitor", "maintenance"]},
    "sees_titles": {"privileges": PRIVILEGES, "field_security": {"grant": ["title"]}},
    "sees_some": {"privileges": PRIVILEGES, "query": '{"term": {"cost": 3}}'},
}
USERS = {
    "shengci": {"names": ["*"], "privileges": PRIVILEGES},
    "owner": {"names": ["own*"], "privileges": PRIVILEGES},
    **{name: {"names": ["*"], **role} for name, role in WEAK_ROLES.items()},
}


@pytest.fixture(scope="module", params=elasticsearch.JAVA_VERSIONS)
def node(request):
    if not elasticsearch.can_run():
        pytest.skip("the Elasticsearch tests need micromamba and Maven, to fetch Java and the engine")
    with elasticsearch.Elasticsearch(request.param, USERS) as running:
        running.is_version_9 = request.param.startswith("9.")
        yield running


@pytest.fixture
def stand_in(node):
    with IkStandIn(node) as proxy:
        yield proxy


@pytest.fixture
def deliver(stand_in, store):
    """With the role that the manual gives, unless another user is named."""
    login = {"search_username": "shengci", "search_password": PASSWORD}
    return lambda index, **flags: Delivery(stand_in, store, index, **login | flags)


class TestDelivery(OnEveryEngine):
    pass


def test_the_named_authority_is_trusted_and_no_other(node, tmp_path):
    node.create("trusted", {})

    def ask(ca_file, password=PASSWORD):
        login = {"search_username": "shengci", "search_password": password}
        settings = load_settings(search_url=node.url, search_index="trusted", search_ca_file=ca_file, **login)
        with closing(SearchEngine(settings)) as engine:
            return engine.call("trusted", "_count")["count"]

    assert ask(node.ca_file) == 0
    for wrong in None, authority(tmp_path, "other").file:
        with pytest.raises(SearchEngineError, match="CERTIFICATE_VERIFY_FAILED"):
            ask(wrong)
    with pytest.raises(SearchEngineError, match="refused the login"):
        ask(node.ca_file, "wrong")


def test_the_manuals_role_needs_only_the_one_index(stand_in, deliver):
    stand_in.create("own", index_with(), TITLES)
    stand_in.http.put("/own/_alias/own_alias").raise_for_status()
    delivery = deliver("own_alias", search_username="owner")
    delivery.finish()
    assert delivery.hits() == [0, 1]


@pytest.mark.parametrize("name", WEAK_ROLES)
def test_a_role_that_cannot_reindex_whole_documents_publishes_nothing(stand_in, deliver, name):
    stand_in.create(name, index_with(), TITLES)
    put(stand_in, f"/{name}/_doc/3", {"title": TITLES[0], "cost": 3})
    error = deliver(name, search_username=name).refusal()
    assert all(f"`{privilege}`" in error for privilege in PRIVILEGES), error


def test_a_role_that_hides_a_field_does_not_reindex_for_a_pin(stand_in, deliver):
    stand_in.create("pinned", index_with())
    put(stand_in, "/pinned/_doc/0", document := {"title": TITLES[0], "cost": 3})
    delivery = deliver("pinned", search_username="sees_titles")
    delivery.releases.cut("spring", by="test")
    delivery.releases.pin("spring")
    stand_in.load({WORD})
    error = delivery.step()
    assert stored(stand_in, "pinned")["0"]["_source"] == document
    assert "no field or document hidden" in error


def with_vectors(stand_in, index):
    """Version 7's build lacks the type, so its mapping only claims it."""
    vector = VECTOR if stand_in.is_version_9 else {"type": "float"}
    stand_in.create(index, index_with(looks={"type": "nested", "properties": {"vector": vector}}), TITLES)
    put(stand_in, f"/{index}/_doc/3", {"title": TITLES[0], "looks": [{"vector": [0.1, 0.7]}]})

    def describe(settings):
        def edit(reply):
            reply[index]["mappings"]["properties"]["looks"]["properties"]["vector"] = VECTOR
            reply[index]["settings"] |= settings

        stand_in.edit[""] = edit

    return describe


@pytest.mark.parametrize(
    ("index", "settings"),
    [
        ("before_9_2", {}),
        ("told_to_keep", {"index.version.created": "9039001", "index.mapping.exclude_source_vectors": "false"}),
    ],
)
def test_vectors_in_the_source_are_kept(stand_in, deliver, index, settings):
    with_vectors(stand_in, index)(settings)
    delivery = deliver(index)
    delivery.finish()
    assert 3 in delivery.hits()
    assert stored(stand_in, index)["3"]["_source"]["looks"] == [{"vector": [0.1, 0.7]}]


@pytest.mark.parametrize(
    ("index", "settings"),
    [
        ("since_9_2", {"index.version.created": "9039001"}),
        ("told_to_exclude", {"index.mapping.exclude_source_vectors": "true"}),
    ],
)
def test_an_index_that_leaves_vectors_out_is_refused(stand_in, deliver, index, settings):
    with_vectors(stand_in, index)(settings)
    assert "vectors of looks.vector" in deliver(index).refusal()


def test_vectors_that_are_missing_with_no_setting_to_say_so_are_noticed(stand_in, deliver):
    with_vectors(stand_in, "unannounced")({})
    stand_in.edit["_mget"] = lambda reply: [copy["_source"].pop("looks", None) for copy in reply["docs"]]
    assert "vectors of looks.vector" in deliver("unannounced").refusal()


def test_a_source_that_is_not_stored_as_it_was_sent_is_refused(stand_in, deliver, store):
    bodies = {"excluded": {"mappings": index_with()["mappings"] | {"_source": {"excludes": ["cost"]}}}}
    if stand_in.is_version_9:
        bodies |= {mode: index_with({"index.mapping.source.mode": mode}) for mode in ("synthetic", "disabled")}
    for index, body in bodies.items():
        stand_in.create(index, body, TITLES)
        assert "could change data" in deliver(index).refusal()
        store.client("product").delete(store.key("product", "search:lease"))


@pytest.mark.parametrize("operator", ["auto", "and", "or"])
def test_rewritten_queries_run_and_rank(node, operator):
    """This build lacks the mapping's filters. For these titles, `standard` gives the same tokens without them."""
    body = index_body("title")
    analysis = body["settings"]["analysis"]
    body["settings"]["analysis"] = {
        "filter": {"grams": analysis["filter"]["shengci_grams"]},
        "analyzer": {
            "shengci": {"tokenizer": "standard"},
            "shengci_exact": {"tokenizer": "standard"},
            "shengci_grams": {"tokenizer": "standard", "filter": ["grams"]},
        },
    }
    node.create(operator, body, ["云栖 手机壳 防摔", "云栖 智能手机 全网通", "landuowei 保湿面膜", "岚朵薇 保湿面膜"])
    longest = "".join(map(chr, range(0x5E00, 0x5E00 + MAX_QUERY_CHARACTERS)))
    terms = [Entry(text, type="product") for text in ("手机壳", *re.findall("..", longest))]
    rewriter = QueryRewriter(terms, aliases=[(WORD, "Landuowei")])
    queries = rewriter.rewrite(["手机", "手机壳", "岚朵薇面膜", "title:*", "", longest], operator=operator)
    phones, cases, masks, *others = node.hits(operator, [query.dsl for query in queries])
    assert (phones, cases[0], masks, others) == ([1, 0], 0, [3, 2], [[], [], []])
    for mode in "shengci", "existing":
        [query] = QueryRewriter(catalogue=["手机壳 防摔"]).rewrite(["5寸磨砂防摔手机壳"], operator=operator, mode=mode)
        assert node.hits(operator, [query.dsl])[0] == {"auto": [0], "and": [], "or": [0, 1]}[operator]
