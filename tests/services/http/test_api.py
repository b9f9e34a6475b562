import csv
import io
import re
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

import shengci
from shengci.services.http.guards import IK_PREFIX
from shengci.services.runtime import PROBE_PATHS
from tests.services.records.feeds import canal
from tests.services.register.test_channel_products import DRYER, KETTLE, TODAY, past_rows
from tests.support import Service, eventually
from tests.texts import listings


def decide(api, action, *terms, **more):
    return api.post("decisions?by=tester", json={"action": action, "terms": terms, **more}).raise_for_status().json()


def listed(api, **query):
    return [row["term"] for row in api.get("terms", params=query).raise_for_status().json()["terms"]]


def ik(service, channel, method="GET", **headers):
    return httpx.request(method, f"{service.url}/lexicons/{channel}/ik.txt", headers=headers, trust_env=False)


def test_posted_texts_become_a_term_with_evidence(api):
    batch = {"texts": listings("岚朵薇"), "batch_id": "one"}
    assert api.post("texts", json=batch).json() == {"stored": len(batch["texts"]), "duplicate": False}
    assert api.post("texts", json=batch).json() == {"stored": 0, "duplicate": True}
    eventually(lambda: "岚朵薇" in listed(api))
    detail = api.get("term", params={"text": "嵐朵薇"}).json()
    example = detail["examples"][0]
    assert example["text"][slice(*example["spans"][0])] == "岚朵薇"
    assert "岚朵薇" in example["after"]
    assert "岚朵薇" not in example["before"]
    assert detail["reasons"]
    assert sum(support for _, support in detail["term"]["trend"]) == detail["term"]["support"]


def test_a_posted_listing_is_a_new_product_in_the_route_the_metric_and_python(service, api, channel):
    rows = [*past_rows(), (KETTLE, TODAY), (DRYER, TODAY)]
    api.post("texts", json={"texts": [{"text": text, "ts": ts} for text, ts in rows]}).raise_for_status()
    eventually(lambda: service.metric("shengci_new_products", channel=channel) == 2)
    assert service.metric("shengci_products", channel=channel) == api.get("products").json()["known"] == 6
    for asked in {"brand": "九阳"}, {"kind": "电水壶"}, {"containing": "家用", "type": "brand,product"}:
        [row] = api.get("products", params=asked).json()["products"]
        assert (row["brand"], row["new"], row["now"], row["example"]) == ("九阳", "brand", 1, KETTLE)
    assert {row.brand for row in shengci.products(service.url, channel=channel)} == {"九阳", "松下"}
    assert shengci.products(service.url, channel=channel, kind="电水壶")[0].brand == "九阳"
    assert api.get("products?period=60d").json()["code"] == "short_past"
    for bad in ("period=1h", "type=shop", "limit=0", "offset=-1", f"brand={'长' * 1000}"):
        assert api.get(f"products?{bad}").status_code == 422


def test_a_batch_with_a_bad_text_stores_nothing(service, api, channel):
    refused = api.post("texts", json={"texts": ["好的", {"other": 1}]})
    assert (refused.status_code, refused.json()["detail"][:8]) == (422, "texts[1]")
    assert service.metric("shengci_messages_total", channel=channel) == 0


def test_a_decision_shows_in_its_authors_next_request(api):
    def segmented():
        return api.post("segment", json={"texts": ["买岚朵薇了"]}).json()["words"][0]

    decide(api, "add", "岚朵薇", type="brand")
    assert segmented() == ["买", "岚朵薇", "了"]
    added = api.get("changes").json()["version"]
    entities = api.post("tag", json={"texts": ["😀岚朵薇"]}).json()["entities"]
    assert entities == [[{"start": 1, "end": 4, "type": "brand", "text": "岚朵薇"}]]
    rejection = decide(api, "reject", "岚朵薇")
    assert "岚朵薇" not in segmented()
    decide(api, "undo", at=rejection["at"])
    assert "岚朵薇" in segmented()
    changes = api.get("changes", params={"since": added}).json()["changes"]
    assert [(each["action"], each["by"]) for each in changes] == [("rejected", "tester"), ("undone", "tester")]


def test_pages_cover_a_listing_and_a_search_once(api):
    terms = [f"岚{number}岚" for number in range(130)]
    decide(api, "add", *terms, "别的")
    for query, expected in ({}, [*terms, "别的"]), ({"search": "嵐"}, terms):
        seen, offset = [], 0
        while offset is not None:
            page = api.get("terms", params=query | {"offset": offset}).json()
            seen, offset = seen + [row["term"] for row in page["terms"]], page["next"]
        assert sorted(seen) == sorted(expected)


def test_the_ik_file_follows_the_protocol(service, api, channel):
    decide(api, "add", "岚朵薇", "iPhone 15")
    got, head = ik(service, channel), ik(service, channel, "HEAD")
    assert (got.text, got.headers["content-type"]) == ("岚朵薇\n", "text/plain; charset=utf-8")
    assert head.headers["content-length"] == got.headers["content-length"]
    etag = {"If-None-Match": head.headers["etag"]}
    decide(api, "retype", "岚朵薇", type="brand")
    assert ik(service, channel, "HEAD", **etag).status_code == 304
    decide(api, "reject", "岚朵薇")
    assert ik(service, channel, "HEAD", **etag).status_code == 200
    assert ik(service, channel).text == ""


def test_replicas_agree_and_outlast_redis(service, api, channel, tmp_path):
    decide(api, "add", "岚朵薇", "锈鹿电波")
    with Service(tmp_path, "--role", "serve", "--redis", service.redis.url, env={"SHENGCI_IK_LIVE": "true"}) as replica:
        first = ik(replica.wait_until_ready(), channel)
        assert first.headers["etag"] == ik(service, channel).headers["etag"]
        assert api.post("tag", json={"texts": ["岚朵薇"]}).status_code == 200
        service.redis.kill()
        try:
            assert ik(replica, channel).text == first.text
            assert api.post("tag", json={"texts": ["岚朵薇"]}).json()["entities"][0]
            assert api.post("texts", json={"texts": ["新的"]}).status_code == 503
        finally:
            service.redis.start()
    service.wait_until_ready()


def test_a_pinned_release_holds_ik_still_and_can_be_rolled_back_to(service, api, channel):
    decide(api, "add", "岚朵薇", "锈鹿电波")
    api.post("releases", json={"name": "spring"}).raise_for_status()
    assert api.post("releases", json={"name": "spring"}).status_code == 409
    api.put("pin", json={"release": "spring"}).raise_for_status()
    decide(api, "add", "显眼包")
    decide(api, "reject", "锈鹿电波")
    assert ik(service, channel).text.split() == ["岚朵薇", "锈鹿电波"]
    assert api.delete("releases/spring").status_code == 409
    differences = api.get("releases/spring/diff").json()["differences"]
    assert {row["term"]: row["change"] for row in differences} == {"显眼包": "added", "锈鹿电波": "removed"}
    api.put("pin", json={"release": None})
    assert ik(service, channel).text.split() == ["岚朵薇", "显眼包"]
    api.post("releases/spring/rollback").raise_for_status()
    assert sorted(listed(api)) == ["岚朵薇", "锈鹿电波"]


def test_imported_words_are_active_but_never_new(api):
    api.post("import?suffix=csv", content="词语,类型\r\n岚朵薇,brand\r\n".encode("gbk")).raise_for_status()
    assert listed(api, type="brand") == ["岚朵薇"]
    assert listed(api, order="newest") == []


def test_an_import_is_tried_reported_and_undone(api):
    content = "青禾 3 nt\n晚棠 5\n???\n".encode()
    tried = api.post("import?dry_run=true", content=content).json()
    assert api.get("terms").status_code == 404
    done = api.post("import", content=content).json()
    assert (tried["changed"], tried["files"]) == (done["changed"], done["files"])
    (file,) = done["files"]
    assert (file["format"], file["sample"][0]["type"], file["skipped"][0]["position"]) == ("jieba", "org", "line 3")
    assert api.post("decisions", json={"action": "undo", "at": done["at"]}).json()["changed"] != []
    assert "web page" in api.post("import", content=b"<html></html>").json()["detail"]
    assert api.get("terms").json()["terms"] == []


def test_exports_hold_no_formula_and_report_what_is_left_out(api):
    decide(api, "add", "=岚+1", "岚朵薇")
    table = api.get("export?format=csv").content
    assert table.startswith(b"\xef\xbb\xbf")
    assert {row["term"] for row in csv.DictReader(io.StringIO(table.decode("utf-8-sig")))} == {"'=岚+1", "岚朵薇"}
    assert api.get("export?format=jieba").headers["x-left-out"] == "1"
    assert [row["term"] for row in api.get("left-out").json()["left_out"]] == ["=岚+1"]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b" " * 8_000_001, 413),
        (b'{"texts": [' + b'"a",' * 10_000 + b'"a"]}', 422),
        (b'{"texts": [{"a":' + b"[" * 100_000, 422),
        (b'{"texts": ["\xff"]}', 422),
        (b'{"texts": ["\\ud800"]}', 422),
    ],
    ids=["large", "many", "deep", "bytes", "surrogate"],
)
def test_bodies_past_a_limit_are_refused(api, body, status):
    assert api.post("texts", content=body).status_code == status


def test_the_manuals_table_has_every_route_once_and_no_other(service):
    manual = Path(__file__).parents[3].joinpath("docs/http.md").read_text("utf-8")
    rows = re.findall(r"^\| `([A-Z]+) (\S+)` \|", manual.replace("…", "/api/channels/{channel}"), re.MULTILINE)
    described = httpx.get(f"{service.url}/api/openapi.json", trust_env=False).json()["paths"]
    routes = [(method.upper(), path) for path, methods in described.items() for method in methods]
    # OpenAPI leaves out what is not under /api.
    others = [("GET", path) for path in ("/", f"{IK_PREFIX}{{channel}}/ik.txt", *PROBE_PATHS)]
    assert sorted(rows) == sorted(routes + others)


def test_schemathesis_finds_no_server_error(service, tmp_path):
    options = "--checks not_a_server_error,response_schema_conformance --max-examples 25 --seed 1"
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/api/openapi.json", *options.split()]
    # Its `wait` is slow on purpose.
    (tmp_path / "schemathesis.toml").write_text('[parameters]\nwait = 0\nchannel = "product"\n')
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "passed" in done.stdout


def test_a_change_feed_may_be_posted(api):
    rows = [{"id": number, "title": f"岚朵薇面膜{number}"} for number in range(3)]
    messages = [canal("insert", rows, at=1767585600), {"isDdl": True, "type": "ALTER", "data": None}]
    assert api.post("/texts", json={"texts": messages}).json()["stored"] == 3
