"""The routes behind the page: conflicts, each person's undo stack, mending, files and activity."""

import gzip
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import eventually
from tests.texts import invented_brands, listings


def decide(api, by, action, *terms, **more):
    return api.post("decisions", params={"by": by}, json={"action": action, "terms": terms, **more}).json()


def standings(api, *terms):
    found = [each["term"] for each in api.post("lookup", json={"terms": terms}).json()["terms"]]
    return [row and (row["state"], row["type"]) for row in found]


def undo(api, by):
    last = api.get("undo", params={"by": by}).json()["last"]
    return last and api.post("undo", params={"by": by}, json={"at": last["at"]}).json()


def test_of_people_who_decide_one_term_at_once_exactly_one_succeeds(api):
    seen = {"岚朵薇": decide(api, "Ann", "add", "岚朵薇")["at"]}
    with ThreadPoolExecutor(6) as threads:
        outcomes = list(threads.map(lambda by: decide(api, by, "reject", "嵐朵薇", seen=seen), "uvwxyz"))
    (winner,) = (by for by, outcome in zip("uvwxyz", outcomes, strict=True) if outcome["changed"])
    assert [conflict["by"] for outcome in outcomes for conflict in outcome["conflicts"]] == [winner] * 5
    again = decide(api, winner, "reject", "岚朵薇", seen=seen)
    assert (again["unchanged"], again["conflicts"]) == (1, [])


@pytest.mark.parametrize("seed", range(3))
def test_undoing_every_action_in_turn_retraces_them(api, seed):
    rng, terms, past = random.Random(seed), sorted(set(invented_brands(6))), []
    decide(api, "Bo", "add", *terms[:3])
    for _ in range(9):
        before, (first, *others) = standings(api, *terms), rng.sample(terms, 3)
        action, kind = rng.choice(["add", "approve", "reject", "retype", "mend"]), rng.choice(["brand", "org"])
        chosen = {"terms": [first], "into": others} if action == "mend" else {"terms": [first, *others]}
        if decide(api, "Ann", action, type=kind, **chosen)["changed"]:
            past.append(before)
    for before in reversed(past):
        undo(api, "Ann")
        assert standings(api, *terms) == before
    assert undo(api, "Ann") is None


def test_an_undo_is_one_s_own_can_be_sent_twice_and_takes_back_a_bulk_of_any_size(api):
    first, many = decide(api, "Ann", "add", "岚朵薇"), [f"晚棠{number}号" for number in range(4100)]
    bulk = decide(api, "Ann", "add", *many)
    assert api.get("undo?by=Ann").json()["last"]["count"] == 4100
    assert api.post("undo?by=Bo", json={"at": first["at"]}).json()["changed"] == []
    assert [len(api.post("undo?by=Ann", json={"at": bulk["at"]}).json()["changed"]) for _ in range(2)] == [4100, 0]
    assert [row["term"] for row in api.get("terms").json()["terms"]] == ["岚朵薇"]


def test_undoing_a_rollback_brings_back_terms_and_aliases(api):
    decide(api, "Bo", "add", "岚朵薇")
    api.post("releases", json={"name": "双十一"})
    decide(api, "Bo", "add", "珂缇娅")
    api.post("aliases", json={"action": "add", "aliases": [["珂缇娅", "Cotia"]]})
    api.post("releases/双十一/rollback?by=Ann")
    assert [row["term"] for row in api.get("queue").json()["terms"]] == ["珂缇娅"]
    assert undo(api, "Ann")["changed"] == ["珂缇娅", "珂缇娅 = Cotia"]


def test_a_mend_is_all_or_nothing(api):
    decide(api, "Bo", "add", "岚朵薇面", "面膜", type="product")
    refused = decide(api, "Ann", "mend", "岚朵薇面", into=["岚朵薇"], seen={"岚朵薇面": 0})
    assert (refused["changed"], standings(api, "岚朵薇")) == ([], [None])
    assert decide(api, "Ann", "mend", "岚朵薇面", into=["嵐朵薇面"])["code"] == "mend"
    decide(api, "Ann", "mend", "岚朵薇面", into=["岚朵薇", "面膜"], type="brand")
    assert standings(api, "岚朵薇", "面膜") == [("active", "brand"), ("active", "product")]
    (row,) = api.get("actions?by=ann").json()["actions"]
    assert {part["action"]: part["terms"] for part in row["parts"]} == {"added": ["岚朵薇"], "rejected": ["岚朵薇面"]}


def test_pages_of_the_queue_hold_each_term_once_and_no_family_is_parted(api):
    decide(api, "Bo", "add", "显眼包")
    api.post("releases", json={"name": "first"})
    terms = [brand + goods for brand in ("岚朵薇", "珂缇娅", "沐莱茜") for goods in ("面膜", "雨伞")] + [
        "琦芙栖",
        "雨伞",
    ]
    decide(api, "Bo", "add", *terms)
    api.post("releases/first/rollback")
    pages, offset = [], 0
    while offset is not None:
        page = api.get("queue", params={"offset": offset, "limit": 1}).json()
        pages.append({row["term"]: row["family"] for row in page["terms"]})
        offset = page["next"]
    assert sorted(term for page in pages for term in page) == sorted(terms)
    assert dict.fromkeys(terms[0:6:2], "面膜") in pages
    assert pages[pages.index({"雨伞": None}) + 1] == dict.fromkeys(terms[1:6:2], "雨伞")


def test_a_file_is_mined_at_once_and_counts_once(api):
    rows = [f"{text},2026-01-05 {number % 24:02}:{number:02}" for number, text in enumerate(listings("岚朵薇"))]
    table = "\r\n".join(["标题,时间", *rows, "多,余,的"]).encode("gbk")
    stored = api.post("files?name=Titles.CSV", content=table).json()
    assert (stored["texts"], stored["repeated"], stored["unreadable"], stored["windows"] <= 2) == (30, 0, 1, True)
    assert api.post("files?name=titles.csv.gz", content=gzip.compress(table)).json()["repeated"] == 30
    eventually(lambda: not api.get("progress").json()["windows"])
    assert api.get("term?text=岚朵薇").json()["term"]["support"] == 30


def test_a_layout_is_shown_and_changed_before_anything_is_stored(api):
    table = "问,答,日\n青禾好用吗？,很好用，不漏水,03月02日\n晚棠亮吗？,很亮，不刺眼,03月03日\n多,余,的,格\n".encode()
    (asked,) = api.post("files/layout?name=a.csv", content=table).json()["layouts"]
    assert (asked["question"]["code"], asked["rows"][1][0]) == ("field_choice", "晚棠亮吗？")
    assert api.post("files?name=a.csv", content=table).json()["code"] == "field_choice"
    (chosen,) = api.post("files/layout?name=a.csv&field=问&field=2", content=table).json()["layouts"]
    assert [each["role"] for each in chosen["columns"]] == ["text", "text", "time"]
    assert (chosen["texts"], chosen["undated"], chosen["notices"][0]["code"]) == (2, 2, "year_unknown")
    assert [(row["code"], row["values"]) for row in chosen["bad_rows"]] == [("row_cells", ["4", "4", "3"])]
    (terms,) = api.post("import/layout?suffix=csv", content="品牌,产地\n青禾,杭州".encode()).json()["layouts"]
    assert (terms["question"]["code"], terms["rows"]) == ("field_term", [["青禾", "杭州"]])
    assert api.get("terms").status_code == 404
    assert api.post("files?name=a.csv&field=答&year=2026", content=table).json()["layouts"][0]["undated"] == 0


@pytest.mark.parametrize(
    ("name", "content", "status", "code"),
    [
        ("a.txt", b"\n\n", 422, "no_text"),
        ("a.png", b"\x89PNG\0\0\0\0", 422, "encoding"),
        ("a.json", '[{"text": "岚朵薇"}, {"te'.encode(), 422, "json_broken"),
        ("a.jsonl", b'{"price": 1}\n{"price": 2}\n', 422, "field"),
        ("a.gz", gzip.compress(b"abc")[:-6], 422, "gzip_damaged"),
        ("a.gz", gzip.compress(b" " * 1_000_000) * 81, 413, "too_large"),
    ],
    ids=["empty", "picture", "cut", "fields", "damaged", "large"],
)
def test_a_bad_file_is_refused_with_a_code_and_leaves_nothing(api, name, content, status, code):
    reply = api.post("files", params={"name": name}, content=content)
    assert (reply.status_code, reply.json()["code"]) == (status, code)
    assert api.get("terms").status_code == 404


def test_what_went_live_is_in_that_order_and_leaves_out_imports_and_terms_that_were_active_already(api):
    decide(api, "Bo", "add", "岚朵薇", "珂缇娅", "沐莱茜")
    api.post("import", content="琦芙栖\n晚棠\n").raise_for_status()
    assert api.get("went-live").json()["total"] == 3
    decide(api, "Ann", "reject", "岚朵薇", "珂缇娅")
    decide(api, "Ann", "approve", "岚朵薇", "琦芙栖", "沐莱茜", type="brand")
    page = api.get("went-live", params={"type": "brand", "since": "2020-01-01"}).json()
    assert ([row["term"] for row in page["terms"]], page["known_from"]) == (["岚朵薇", "沐莱茜"], None)
    assert api.get("went-live?since=2999-01-01").json()["total"] == 0
