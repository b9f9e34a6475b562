"""Format 2, with its archive, aliases and customers' data, on its way to today's."""

import gzip
import json
import shutil
import threading
import zlib
from pathlib import Path

import pytest
import redis

from shengci.services.backup.restoring import restore_backup
from shengci.services.ingest.file_ingest import FileIngest
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.migration.migrating import open_to_write
from shengci.services.runtime import Runtime
from shengci.services.settings import load_settings
from shengci.services.store.connection import FORMAT_VERSION, open_store
from shengci.services.windows.mine_worker import ChannelMiner
from tests.releases.questions import CUSTOMER, PERSONAL, SHOP_ALIASES, SHOP_TERMS, SHOP_TRENDS, command_in
from tests.releases.test_stored import assert_same_rows
from tests.services.erasing.test_privacy import found, on_disk
from tests.support import SHENGCI, RedisServer, Service, eventually, json_lines, printed_rows, shengci

KEPT = Path(__file__).with_name("0.2.0")
PRINTED = json.loads(gzip.decompress((KEPT / "printed.json.gz").read_bytes()))["folder_shop"]
UNWANTED = [*PERSONAL, ".1234.5679", CUSTOMER, zlib.crc32(CUSTOMER.encode()).to_bytes(8, "little")]


@pytest.fixture
def run(tmp_path):
    shutil.copytree(KEPT, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.npz"))
    return command_in(SHENGCI, tmp_path)


@pytest.fixture
def folder(tmp_path):
    shutil.unpack_archive(KEPT / "data.tar.gz", tmp_path, filter="data")
    return tmp_path / "shengci-data"


def without_examples(rows):
    return [row | {"example": None, "examples": None, "related": None} for row in rows]


def test_commands_that_only_read_show_older_data_and_leave_it_as_it_is(run, folder):
    for command, rows in PRINTED.items():
        assert_same_rows(command, without_examples(rows), without_examples(json_lines(run(command))))
    assert json_lines(run("products --format jsonl --channel shop"))
    run("status")
    run("backup again.gz")
    with open_store(load_settings(data_dir=folder)) as store:
        assert store.format == 2
    run("restore again.gz --data-dir other")
    restored = json_lines(run(f"{SHOP_TRENDS} --data-dir other"))
    assert without_examples(restored) == without_examples(PRINTED[SHOP_TRENDS])


@pytest.mark.parametrize("way", ["folder", "backup"])
def test_everything_is_there_but_personal_data(run, request, tmp_path, way):
    if way == "folder":
        assert len(found(UNWANTED, on_disk(request.getfixturevalue("folder")))) == len(UNWANTED)
    run("restore backup.gz" if way == "backup" else "jobs retry")
    assert found(UNWANTED, on_disk(tmp_path / "shengci-data")) == []
    for command, rows in PRINTED.items():
        kept = [row for row in rows if row.get("term") not in ("k3m9x2q7", "5栋")]
        assert_same_rows(command, without_examples(kept), without_examples(json_lines(run(command))))
    assert "Philips/飞利浦 剃须刀 男士 ***" in run(SHOP_ALIASES)
    assert "萱瑟菲" in run(SHOP_TERMS)
    assert "Erased 28 texts" in run(f"forget --author {CUSTOMER} --yes --channel shop")
    assert "萱瑟菲" not in run(SHOP_TERMS)
    assert "Philips" not in run(SHOP_ALIASES)


def test_readers_are_told_where_each_older_term_is_from(folder):
    with open_to_write(settings := load_settings(data_dir=folder)) as store:
        lexicon = Lexicon(store, settings.for_channel("product"))
        cursor, entries = lexicon.entries()
    assert cursor == 0
    assert {entry.origin for entry in entries} == {"given", "listed", "mined"}


def test_a_file_that_is_read_again_after_restoring_an_older_backup_counts_once(run):
    run("restore backup.gz --channel shop")
    run("run --once shop.jsonl --channel shop")
    supports = {row["term"]: row["support"] for row in json_lines(run(SHOP_TERMS))}
    then = {row["term"]: row["support"] for row in PRINTED[SHOP_TERMS]}
    assert [supports[brand] for brand in ("岚朵薇", "珂缇娅")] == [then[brand] for brand in ("岚朵薇", "珂缇娅")]
    assert json_lines(run("status --channel shop --format jsonl"))[0]["archived_texts"] < 450


def test_queued_text_is_mined_and_an_older_reading_of_a_file_can_be_corrected(run, folder, tmp_path):
    (tmp_path / "dates.toml").write_text('ts_field = "下单日"', "utf-8")
    run("run --once shop.jsonl --channel shop")
    run("run --once shop-undated.csv --channel shop --config dates.toml")
    terms = {row["term"]: row for row in json_lines(run(SHOP_TERMS))}
    then = {row["term"]: row for row in PRINTED[SHOP_TERMS]}
    assert (terms["沐莱茜"]["support"], terms["岚朵薇"]["support"]) == (30, then["岚朵薇"]["support"])
    corrected = terms["澜栖蔻"]
    assert (corrected["support"], corrected["first_seen"][:10], corrected["on_or_before"]) == (30, "2026-01-09", False)


def test_the_goods_of_an_older_archive_are_not_new_and_count_once_when_read_again(store, redis_url, tmp_path):
    def brands():
        rows = printed_rows("products", "--channel", "shop", "--redis", redis_url, env={"SHENGCI_COUNTING": "messages"})
        return {row["key"]: (row["brand"], row["new"], row["now"]) for row in rows}

    runtime = Runtime(settings := load_settings(once=True, algorithm="mc"), store)
    restore_backup(KEPT / "backup.gz", store, settings, only="shop", replace=False, by="甲")
    from_archive = brands()
    new_brands = {brand for brand, new, _ in from_archive.values() if new == "brand"}
    assert "飞利浦" in new_brands
    assert "岚朵薇" not in new_brands
    # The release archived a text with personal data otherwise than today's code, so it would not be known again.
    lines = (KEPT / "shop.jsonl").read_text("utf-8").splitlines(keepends=True)
    (again := tmp_path / "again.jsonl").write_text("".join(line for line in lines if CUSTOMER not in line), "utf-8")
    ingest = FileIngest(runtime, channel := settings.for_channel("shop"), [again])
    while not ingest.done:
        ingest.step()
    miner = ChannelMiner(runtime, channel)
    while miner.mine_next():
        miner.commit_ready()
    read_again = [lot.sightings for lot in miner.committer.lots.index().lots if lot.first > 0]
    assert set(read_again) == {0}
    assert brands() == from_archive


def test_a_migration_waits_for_an_older_worker_to_stop(folder, tmp_path):
    with RedisServer(folder) as server, redis.Redis.from_url(server.url) as client:
        stopped = threading.Event()

        def poll_as_the_mine_role_does():
            while not stopped.wait(0.05):
                client.xlen("shengci:{product}:stream:jobs")

        (worker := threading.Thread(target=poll_as_the_mine_role_does)).start()
        with Service(tmp_path, "--redis", server.url, "--role", "ingest") as service:
            try:
                eventually(lambda: "Waiting for the workers of an older release" in service.log.read_text())
                shengci("status", "--redis", server.url)
                assert client.get("shengci:format") == b"2"
            finally:
                stopped.set()
                worker.join()
            eventually(lambda: shengci("status", "--redis", server.url) and client.get("shengci:format") != b"2")
            assert int(client.get("shengci:format")) == FORMAT_VERSION
            service.wait_until_ready()
