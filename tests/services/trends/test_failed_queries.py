import pytest

from shengci.core.errors import ShengciError
from shengci.services.records.decoder import Record
from shengci.services.trends.failed_queries import channel_catalogue, failed_words, query_log
from tests.services.ingest.test_inbox import DAY, MONDAY
from tests.support import json_lines, shengci
from tests.texts import listings

LOG = [
    ("岚朵薇面膜", 50, 0),
    ("岚朵薇 口红", 20, 0),
    ("岚朵薇", 5, 12),
    ("珂缇娅香水", 90, 0),
    ("岚朵薇 珂缇娅", 7, 0),
    ("沐莱茜毛巾", 900, 3),
    ("红色雨伞", 400, 0),
]


def test_a_gap_in_the_dictionary_is_told_from_one_in_the_range(tmp_path):
    (log := tmp_path / "log.csv").write_text(
        "".join(f"{a},{b},{c}\n" for a, b, c in [("搜索词", "PV", "结果数"), *LOG])
    )
    (titles := tmp_path / "titles.txt").write_text("\n".join(texts := listings("岚朵薇")))
    rows = json_lines(shengci("queries", log, "--catalogue", titles, "--format", "jsonl").stdout)
    assert [
        [row[name] for name in ("term", "failed", "searches", "gap", "in_catalogue", "queries")] for row in rows
    ] == [
        ["珂缇娅", 97, 97, "range", 0, ["珂缇娅香水", "岚朵薇 珂缇娅"]],
        ["岚朵薇", 70, 82, "dictionary", len(set(texts)), ["岚朵薇面膜", "岚朵薇 口红"]],
    ]


def test_a_log_with_no_hits_is_all_failures_and_a_channel_is_a_catalogue(stream):
    ours, log = stream(), query_log(Record(query, count=count) for query, count, _ in LOG)
    assert channel_catalogue(ours.miner.lexicon) is None
    ours.post_and_mine([*listings("岚朵薇"), "沐莱茜只有这一件"], MONDAY)
    words = failed_words(log, channel_catalogue(ours.miner.lexicon), ours.miner.mining, ["commerce"])
    gaps = [("沐莱茜", "dictionary"), ("珂缇娅", "range"), ("岚朵薇", "dictionary")]
    assert [(word.term, word.gap) for word in words] == gaps


@pytest.mark.parametrize("days_later", [7, pytest.param(10, id="a stray")])
def test_a_channel_that_has_lost_text_claims_no_gap_in_the_range(stream, days_later):
    ours, log = stream(history="5d"), query_log(Record(query) for query, _, _ in LOG)
    ours.post_and_mine(["珂缇娅只有这一件"], MONDAY)
    # The two busiest days do not move the expiry clock.
    for day in range(days_later, days_later + 3):
        ours.post_and_mine(listings("岚朵薇", seed=day), MONDAY + day * DAY)
    words = failed_words(log, channel_catalogue(ours.miner.lexicon), ours.miner.mining, ["commerce"])
    assert {("珂缇娅", None), ("岚朵薇", "dictionary")} <= {(word.term, word.gap) for word in words}


def test_hits_are_read_as_people_write_them():
    none, some, unknown = ["0", "０", "0.0", " 0条"], ["10", "1,000", "0.5万", "100+", "1 200"], ["-", "NULL"]
    assert list(query_log(Record(hits, id=hits) for hits in none + some + unknown).failed) == list(map(str.strip, none))


def test_hits_that_are_no_number_are_refused():
    with pytest.raises(ShengciError, match="--hits-field"):
        query_log([Record("岚朵薇", id="很多")])


def test_a_misspelling_is_told_from_a_gap_and_given_its_right_word(stream):
    ours = stream()
    ours.post_and_mine([*listings("岚朵薇"), "青禾不锈钢保温杯", "雾屿羽绒服 女"], MONDAY)
    log = query_log(map(Record, ["兰朵薇", "兰朵薇 珂缇娅", "不锈钢保稳杯", "yurongfu 女"]))
    words = failed_words(log, channel_catalogue(ours.miner.lexicon), ours.miner.mining, ["commerce"])
    assert [(word.term, word.gap, word.meant, word.failed, bool(word.in_catalogue)) for word in words] == [
        ("兰朵薇", "misspelling", "岚朵薇", 2, True),
        ("yurongfu", "misspelling", "羽绒服", 1, True),
        ("保稳杯", "misspelling", "保温杯", 1, True),
        ("珂缇娅", "range", None, 1, False),
    ]


def test_a_wish_or_a_quantity_is_neither_a_slip_nor_a_gap(stream):
    ours = stream()
    ours.post_and_mine([f"{each} {size}" for each in ("小米数据线", "青禾保温杯") for size in range(40)], MONDAY)
    log = query_log(map(Record, ["哪里有卖保温杯", "我想买一米数据线", "哪里有卖珂缇娅"]))
    words = failed_words(log, channel_catalogue(ours.miner.lexicon), ours.miner.mining, ["commerce"])
    assert [(word.term, word.gap) for word in words if word.gap != "dictionary"] == [("珂缇娅", "range")]
