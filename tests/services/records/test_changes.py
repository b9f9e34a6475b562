import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shengci.lexicon.stated_brands import brand_names
from shengci.miner.rows import current_rows
from shengci.recognizer.entities import Entity
from shengci.services.cli.inputs import rows_of_files
from shengci.services.files.reader import read_records
from shengci.services.records.decoder import Record, RecordDecoder, UnreadableError, each, rename_author
from shengci.services.records.rows import corpus_of_records, rows_of
from shengci.services.tagging.stated import with_stated_brand
from tests.services.records.feeds import WRITERS, canal, debezium, maxwell

ZONE, NOON, DAY = ZoneInfo("Asia/Shanghai"), 1767585600, 86400
MASK = {"id": 1, "title": "岚朵薇保湿面膜", "stock": 5}


def decoder(**settings):
    return RecordDecoder(**settings, zone=ZONE, max_bytes=10**6)


def read(*messages, key=None, **settings):
    decode, key = decoder(**settings).keyed_message, key and json.dumps(key).encode()
    values = (message and json.dumps(message).encode() for message in messages)
    return [record for value in values for record in each(decode(value, key, "db.shop.goods"))]


@pytest.mark.parametrize("field", [None, "title", "data.title", "data.0.title"])
def test_every_row_of_a_canal_message_has_its_own_id(field):
    records = read(canal("insert", [MASK, MASK | {"id": 2, "title": "云栖鹿精华"}], at=NOON), text_field=field)
    assert [(r.id, r.text, r.ts) for r in records] == [("1", MASK["title"], NOON), ("2", "云栖鹿精华", NOON)]


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_an_item_is_followed_from_its_listing_to_its_delete(write):
    sold, edited = MASK | {"stock": 4}, MASK | {"title": "岚朵薇修护面膜"}
    changes = [("insert", MASK), ("update", sold, MASK), ("update", edited, sold), ("delete", edited)]
    messages = [write(*change, at=NOON + day * DAY) for day, change in enumerate(changes)]
    rows = rows_of(read(*messages, *messages))
    assert [(row.text, row.ts, row.version, row.is_deleted) for row in rows] == [
        (MASK["title"], NOON, 0, False),
        (edited["title"], NOON + 2 * DAY, 1, False),
        ("", NOON + 3 * DAY, 2, True),
    ]
    assert len({row.item for row in rows}) == 1
    assert corpus_of_records(read(*messages[:3])).texts == [edited["title"]]
    assert corpus_of_records(read(*messages)).texts == []


@pytest.mark.parametrize(
    "message",
    [
        {"data": None, "database": "shop", "table": "goods", "isDdl": True, "type": "ALTER", "sql": "ALTER TABLE"},
        {"data": None, "database": "", "table": "", "isDdl": False, "type": "TIDB_WATERMARK"},
        {"database": "shop", "table": "goods", "type": "bootstrap-start", "ts": NOON, "data": {}},
        {"type": "database-create", "database": "shop", "ts": NOON * 1000, "sql": "create database shop"},
        {"op": "t", "source": {"table": "goods", "ts_ms": 1}, "ts_ms": 1},
        {"op": "m", "source": {"ts_ms": 1}, "message": {"prefix": "a", "content": "Yg=="}},
        {"schema": {}, "payload": {"ts_ms": NOON * 1000}},
        {"schema": None, "payload": None},
        {"source": {"db": "shop"}, "databaseName": "shop", "ddl": "DROP TABLE a", "tableChanges": []},
        {"status": "END", "id": "571", "event_count": 2, "data_collections": []},
        canal("insert", [{"id": 1, "goods_id": 1, "left": 3}], at=NOON, table="goods_stock"),
        canal("insert", [{"id": 1, "name": "王小明"}], at=NOON, table="users"),
        canal("insert", [{"id": 1, "name": "阿依古丽·买买提明"}], at=NOON, table="user_addresses"),
        canal("insert", [MASK], at=NOON, table="_goods_gho"),
        canal(
            "update",
            [{"id": 1, "spmc": MASK["title"], "stock": 4}],
            [{"id": 1, "spmc": MASK["title"], "stock": 5}],
            at=NOON,
        ),
        debezium("update", MASK | {"title": "__debezium_unavailable_value"}, at=NOON),
        canal("update", [MASK], [MASK | {"stock": 9}], at=NOON),
    ],
)
def test_what_lists_nothing_is_no_row_and_no_error(message):
    assert rows_of(read(message)) == []


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
@pytest.mark.parametrize("kind", ["insert", "update"])
def test_goods_under_an_unusual_name_are_kept_to_be_replayed(write, kind):
    message = write(
        kind, {"id": 1, "spmc": MASK["title"]}, {"id": 1, "spmc": "面膜"} if kind == "update" else None, at=NOON
    )
    with pytest.raises(UnreadableError, match="--field"):
        read(message)
    assert [record.text for record in read(message, text_field="spmc")] == [MASK["title"]]


def test_a_plain_message_with_such_names_is_a_text():
    plain = {"title": "岚朵薇", "type": "面膜", "table": "3", "data": {}}
    records = read(plain, plain | canal("insert", [MASK], at=NOON), {"op": "u", "after": "x", "text": "云栖鹿"})
    assert [record.text for record in records] == ["岚朵薇", MASK["title"], "云栖鹿"]


WALL_CLOCK = int(datetime(2026, 1, 5, 12, tzinfo=UTC).timestamp())


@pytest.mark.parametrize(
    ("created", "expected"),
    [
        *((WALL_CLOCK * unit, NOON) for unit in (10**3, 10**6, 10**9)),
        *((WALL_CLOCK // DAY, NOON - DAY / 2), (NOON, NOON), ("2026-01-05T04:00:00Z", NOON)),
        *((unusable, NOON + 9 * DAY) for unusable in (None, 0, "soon", 10**400, (WALL_CLOCK + 9 * DAY) * 1000)),
    ],
    ids=lambda value: str(value)[:20],
)
def test_debeziums_times(created, expected):
    assert read(debezium("insert", MASK | {"created_at": created}, at=NOON + 9 * DAY))[0].ts == expected


def test_a_schema_tells_an_epoch_time_from_a_wall_clock():
    schema = {"fields": [{"field": "after", "fields": [{"field": "ctime", "type": "int64"}]}]}
    [record] = read({"schema": schema, "payload": debezium("snapshot", MASK | {"ctime": NOON * 1000}, at=NOON + DAY)})
    assert (record.ts, record.is_baseline) == (NOON, False)
    assert read(debezium("snapshot", MASK, at=NOON))[0].is_baseline


def test_keys_come_from_kafka_and_a_tombstone_deletes():
    row, key = {"code": "A7", "title": MASK["title"]}, {"schema": {}, "payload": {"code": "A7"}}
    assert [each.is_deleted for each in rows_of(read(row | {"__op": "c"}, None, key=key))] == [False, True]
    assert [each.is_deleted for each in rows_of(read(MASK, MASK, None, key={"id": 1}))] == [False, True]
    assert read(maxwell("insert", row, at=NOON), key={"table": "goods", "pk.code": "A7"})[0].id == "A7"
    assert read(maxwell("insert", row, at=NOON) | {"primary_key": ["A7"]})[0].id == "A7"


def test_only_a_primary_key_makes_an_item():
    reviews = [{"item_id": 7, "content": text} for text in ("很好用的面膜", "不太好用")]
    messages = [*reviews, *(maxwell("insert", row, at=NOON, table="reviews") for row in reviews)]
    messages += [MASK, MASK | {"title": "云栖鹿"}]
    messages += [maxwell("insert", MASK, at=NOON, table=table) for table in ("goods", "posts")]
    assert len(corpus_of_records(read(*messages, key={"item_id": 7})).texts) == len(messages)


def test_a_flag_or_a_new_key_ends_an_item():
    listed = MASK | {"is_deleted": 0}
    for row, left in (listed | {"is_deleted": 1}, []), (listed | {"id": 2}, [MASK["title"]]):
        records = read(canal("insert", [listed], at=NOON), canal("update", [row], [listed], at=NOON))
        assert corpus_of_records(records).texts == left


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
@pytest.mark.parametrize(
    ("flag", "off", "on"), [("is_deleted", 0, 1), ("deleted_at", "0000-00-00 00:00:00", "2026-01-05 12:00:00")]
)
def test_an_item_is_gone_while_a_flag_that_was_off_is_on(write, flag, off, on):
    listed, hidden, edited = MASK | {flag: off}, MASK | {flag: on}, MASK | {flag: on, "title": "云栖鹿面膜"}
    changes = [("insert", listed), ("update", hidden, listed), ("update", edited, hidden), ("update", listed, edited)]
    messages = [write(*change, at=NOON + day * DAY) for day, change in enumerate(changes)]
    left = [corpus_of_records(read(*messages[:count])).texts for count in (2, 3, 4)]
    assert left == [[], [], [MASK["title"]]]
    always_on = write("insert", hidden, at=NOON), write("update", edited, hidden, at=NOON)
    assert corpus_of_records(read(*always_on)).texts == [edited["title"]]


def test_a_sku_with_the_same_id_leaves_a_baselines_item_alone():
    sku, named = {"id": 1, "goods_id": 7, "stock": 3}, {"id": 1, "sku_name": "云栖鹿精华 30ml"}
    for messages in (
        [debezium("delete", sku, at=NOON, table="goods_sku"), None],
        [canal("delete", [named], at=NOON, table="sku")],
        [canal("update", [named | {"sku_name": "云栖鹿精华"}], [named], at=NOON, table="sku")],
        [debezium("snapshot", named, at=NOON, table="sku")],
    ):
        rows = rows_of([Record(MASK["title"], item="1", is_baseline=True), *read(*messages, key={"id": 1})])
        assert current_rows(rows)[0].text == MASK["title"]


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_an_author_is_renamed_in_every_row_of_an_envelope(write):
    message = write("update", MASK | {"username": "ann"}, MASK | {"username": "bob"}, at=NOON)
    renamed = json.dumps(rename_author(message, None, str.upper))
    assert renamed == json.dumps(message).replace("ann", "ANN").replace("bob", "BOB")


def test_files_read_with_no_channel_go_on_from_their_baseline(jsonl, tmp_path):
    (lines := tmp_path / "known.txt").write_text("云栖鹿面膜\n", "utf-8")
    feed, known = jsonl([debezium("delete", {"id": 1}, at=NOON)]), [jsonl([{"商品ID": "1", "标题": "岚朵薇"}]), lines]
    rows = rows_of_files([feed], decoder(), encoding=None, skip_bad=False, show=len, baseline=known)
    assert [(row.is_baseline, row.item == rows[0].item) for row in rows] == [(True, True), (True, False), (False, True)]


def test_one_indented_message_in_a_file_is_no_wrapper(tmp_path):
    (path := tmp_path / "one.json").write_text(json.dumps(canal("delete", [MASK], at=NOON), indent=1))
    assert [record.is_deleted for record in read_records(path, decoder())] == [True]


NAMES = "op type data old after before source table database isDdl pkNames payload schema id title __op ts fields field"
LEAVES = st.sampled_from([None, True, 0, 1.5, 10**30, "", "c", "u", "d", "insert", "UPDATE", "id", "岚朵薇保湿面膜"])
JSON = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(NAMES.split()), inner)
)


@given(st.sampled_from(list(WRITERS.values())), st.dictionaries(st.sampled_from(NAMES.split()), JSON, max_size=2))
def test_a_damaged_message_is_read_or_refused(write, damage):
    try:
        assert all(row.text or row.is_deleted for row in rows_of(read(write("update", MASK, MASK, at=NOON) | damage)))
    except UnreadableError as error:
        assert str(error)  # noqa: PT017


@pytest.mark.parametrize(
    ("stated", "names"),
    [
        ("Landovi/岚朵薇", ("Landovi", "岚朵薇")),
        (" 云栖鹿（CLOUD/DEER） ", ("云栖鹿", "CLOUD/DEER")),
        ("Landovi 岚朵薇", ("Landovi", "岚朵薇")),
        *((whole, (whole,)) for whole in ("L/D", "MK小鹿", "无印鹿", "中华鹿", "361°", "3M", "Mother Deer")),
        *((stated, ("Landow",)) for stated in ("Landow（儿童）", "Landow/女装", "Landow(官方旗舰店)")),
        *((stated, ("岚朵薇",)) for stated in ("岚朵薇（无）", "岚朵薇（儿童）", "other/岚朵薇", "岚朵薇®")),
        *(
            (filler, ())
            for filler in ("其他", "other/其它", "无品牌", "OEM", "见描述", "详见包装", "N/A", "-", "", "1042")
        ),
        *(
            (filler, ())
            for filler in ("无品牌/无注册商标", "OTHER/其他家", "咨询客服", "自主研发", "详情见描述", "未填写")
        ),
    ],
)
def test_the_names_in_a_stated_brand(stated, names):
    assert brand_names(stated) == names


def test_brand_and_category_go_by_their_usual_names():
    rows = [
        {"标题": "面膜", "品牌": "岚朵薇", "类目": "护肤"},
        {"title": "面膜", "brand": 17, "brandName": "岚朵薇", "category": ["护肤"]},
        {"title": "面膜", "brand": {"id": 17, "name": "岚朵薇"}, "category_name": "护肤"},
    ]
    assert read(*rows) == [Record("面膜", brand="岚朵薇", category="护肤")] * 3
    assert (
        read({"title": "面膜", "brand": "17", "category": "4"}, {"title": "面膜", "品牌": "其他"})
        == [Record("面膜")] * 2
    )
    assert read({"title": "面膜", "maker": "岚朵薇"}, brand_field="maker")[0].brand == "岚朵薇"


def test_a_stated_brand_is_tagged_in_its_own_text():
    text, mask = "Deeper DEE岚朵薇面膜", Entity(13, 15, "product", "面膜")
    found = with_stated_brand([Entity(10, 12, "colour", "岚朵"), mask], text, "Dee/岚朵薇")
    assert found == [Entity(7, 10, "brand", "DEE"), Entity(10, 13, "brand", "岚朵薇"), mask]
