"""What reaches Redis of people's data, and erasing it. The embedded server's log holds every write."""

import gzip
import json
import zlib
from contextlib import suppress

import pytest
import zstandard

from shengci.services.ingest.dead_letters import read_dead_letters
from shengci.services.ingest.inbox import Inbox
from shengci.services.ingest.replay import replay
from shengci.services.records.decoder import Record
from tests.services.ingest.test_inbox import DAY, MONDAY
from tests.services.test_run import status
from tests.support import Service, eventually, printed_rows, shengci
from tests.texts import listings

PHONE = "13900001111"
PERSONAL = ["138.1234.5679", "139 12 34 56 78", "wxid_k3m9x2q7", "李华在北京", "110105199003071234", "5栋302室"]
SAID = "138.1234.5679 或 139 12 34 56 78，wxid_k3m9x2q7 @李华在北京 110105199003071234，阳光小区5栋302室"
GOODS = "X300 110 120 130码 1999.00元"


def with_chunks_unpacked(content):
    pieces = [content]
    for frame in content.split(zstandard.FRAME_HEADER)[1:]:
        with suppress(zstandard.ZstdError):
            pieces.append(zstandard.ZstdDecompressor().decompressobj().decompress(zstandard.FRAME_HEADER + frame))
    return b"\n".join(pieces)


def on_disk(folder):
    return with_chunks_unpacked(b"\n".join(path.read_bytes() for path in folder.rglob("*") if path.is_file()))


def found(words, content):
    return [word for word in words if (word if isinstance(word, bytes) else word.encode()) in content]


def signed(texts, author, day=0):
    return [{"text": text, "ts": MONDAY + day * DAY, "author": author} for text in texts]


@pytest.mark.parametrize("history", ["3650d", "0s"])
def test_no_personal_data_is_ever_written_and_models_sizes_and_prices_are(tmp_path, jsonl, history):
    where = ["--data-dir", folder := tmp_path / "data"]
    paired = [f"Philips/飞利浦 {goods} {SAID}" for goods in ("电动牙刷 家用", "剃须刀 男士", "电吹风 大功率")]
    rows = signed([*paired, *(f"{SAID}，{text} {GOODS}" for text in listings("岚朵薇"))], PHONE)
    undated = {"text": f"好 {GOODS}", "ts": PHONE + "?", "user": {"id": "王小明"}}
    rows.append(undated)
    unreadable = [{"caption": SAID, "author": int(PHONE)}, undated | {"text": ["好"]}]
    (broken := tmp_path / "broken.jsonl").write_text(json.dumps({"text": SAID})[:-2])
    shengci("run", "--once", jsonl(rows + unreadable), broken, *where, env={"SHENGCI_HISTORY": history})
    shengci("backup", backup := tmp_path / "backup.gz", *where)
    assert "Philips" in str(printed_rows("alias", "list", *where))
    assert status(*where)["dead_letters"] == 3
    unwanted = [*PERSONAL, PHONE, "王小明", zlib.crc32(PHONE.encode()).to_bytes(8, "little"), r"\u674e\u534e"]
    for content in (on_disk(folder), with_chunks_unpacked(gzip.decompress(backup.read_bytes()))):
        assert found([*unwanted, GOODS], content) == [GOODS]


def test_an_author_has_another_hash_in_each_installation(stream):
    hashes = []
    for _ in range(2):
        (ours := stream()).keys.redis.flushall()
        ours.inbox.post([Record("好", MONDAY, author=PHONE)] * 2, "a")
        hashes += {row.author for row in ours.rows()}
    assert len({*hashes, PHONE}) == 3


def test_a_masked_dead_letter_replays_with_its_author_and_time(stream, jsonl):
    row = {"ts": int(MONDAY * 1000), "author": PHONE, "电话": 65520000}
    (ours := stream()).read(jsonl([row | {"text": "好用"}, row | {"caption": f"找我{PHONE}"}]))
    [(_, letter)] = read_dead_letters(ours.keys)
    assert json.loads(letter.payload)["电话"] == "********"
    mended = stream(text_field="caption")
    assert replay(Inbox(mended.runtime, mended.channel)) == (1, 0)
    first, second = ours.rows()
    assert (second.text, second.ts, second.author) == ("找我***********", MONDAY, first.author)


OTHERS = signed(listings("岚朵薇", 20), "buyer")
CUSTOMERS = [f"{text}，寄给欧阳芷" for text in listings("岚朵薇", 5, seed=1) + listings("珂缇娅", 9)]
ASKED = [["--author", PHONE], ["--containing", "歐陽芷"]]


@pytest.mark.parametrize("history", ["3650d", "0s"])
@pytest.mark.parametrize("asked", ASKED, ids=lambda asked: asked[0])
def test_forget_erases_texts_everywhere_and_counts_again(tmp_path, jsonl, asked, history):
    where, env = ["--data-dir", folder := tmp_path / "data"], {"SHENGCI_HISTORY": history, "SHENGCI_ALGORITHM": "mc"}
    paired = [f"Philips/飞利浦 {goods}，寄给欧阳芷" for goods in ("电动牙刷 家用", "剃须刀 男士", "电吹风 大功率")]
    letters = [{"caption": "寄给欧阳芷", "author": PHONE}, {"caption": "别人的", "author": "buyer"}]
    shengci("run", "--once", export := jsonl(OTHERS + signed(CUSTOMERS + paired, PHONE) + letters), *where, env=env)
    shengci("run", "--once", "--role", "ingest", jsonl(signed(["还没挖的，寄给欧阳芷"], PHONE, 1)), *where, env=env)

    def supports():
        return {row["term"]: row["support"] for row in printed_rows("lexicon", "list", "--state", "all", *where)}

    before = supports()
    assert (before["岚朵薇"], before["珂缇娅"], len(printed_rows("alias", "list", *where))) == (25, 9, 1)
    refused = shengci("forget", *asked, *where, stdin="n\n", check=False)
    assert "To erase 18 texts and 1 dead letter;" in refused.stdout
    assert (refused.returncode, "珂缇娅" in refused.stdout, supports()) == (1, True, before)

    shengci("forget", *asked, *where, *["--yes"] * (history != "0s"), stdin="y\n" * (history == "0s"))
    after = supports()
    assert (after["岚朵薇"], "珂缇娅" in after, printed_rows("alias", "list", *where)) == (20, False, [])
    assert found([*CUSTOMERS, *paired, "，寄给欧阳芷", "还没挖的", "别人的"], on_disk(folder)) == ["别人的"]
    if history != "0s":
        shengci("run", "--once", export, *where, env=env)
        assert supports() == after


def test_forgetting_an_author_whose_text_has_left_the_archive_still_removes_their_examples(stream, redis_url):
    ours = stream(history="0s")
    ours.inbox.post([Record(text, MONDAY, author=PHONE) for text in CUSTOMERS], "theirs")
    ours.post_and_mine(["很久以后"], MONDAY + 90 * DAY)
    assert "欧阳芷" in str(ours.terms()["珂缇娅"].evidence.term.examples)
    shengci("forget", "--author", PHONE, "--yes", "--redis", redis_url)
    assert ours.terms()["珂缇娅"].evidence.term.examples == ()


def test_a_result_that_was_mined_before_an_erasure_is_mined_again(stream, redis_url):
    ours = stream()
    for day, texts in enumerate([listings("岚朵薇"), CUSTOMERS, CUSTOMERS[::-1]]):
        ours.inbox.post([Record(text + "呀" * day, MONDAY + day * DAY) for text in texts], str(day))
    ours.sealer.seal_live()
    queue = ours.miner.queue
    jobs = [queue.take(60)[0] for _ in range(3)]
    results = list(map(ours.miner.mine, jobs))
    queue.finish(jobs[1], results[1])
    shengci("forget", "--containing", "欧阳芷", "--yes", "--redis", redis_url)
    assert [queue.finish(jobs[number], results[number]) for number in (0, 2)] == [False, False]
    ours.mine_all()
    assert (ours.terms()["岚朵薇"].counts.support, ours.progress.pending_jobs) == (30, 0)
    assert "欧阳芷" not in str([ours.terms(), ours.archived()])


def test_the_route_erases_while_the_service_runs(tmp_path, jsonl):
    folder = tmp_path / "data"
    with Service(tmp_path, "--data-dir", folder, "--algorithm", "mc") as service, service.api("product") as api:
        service.wait_until_ready()
        api.post("/files?name=a.jsonl", content=jsonl(OTHERS + signed(CUSTOMERS, PHONE)).read_bytes())
        eventually(lambda: api.get("/progress").json()["windows"] == 0)
        preview = api.post("/forget", json={"author": PHONE, "dry_run": True}).json()
        assert (preview["texts"], "珂缇娅" in preview["retracted"]) == (14, True)
        assert found(CUSTOMERS, on_disk(folder)) == CUSTOMERS
        assert api.post("/forget", json={"author": PHONE}).json() == preview
        assert found(CUSTOMERS, on_disk(folder)) == []
        eventually(lambda: "珂缇娅" not in api.post("/segment", json={"texts": ["珂缇娅"]}).json()["words"][0])
        for body in ({}, {"author": "甲", "containing": "乙"}, {"containing": " "}):
            assert api.post("/forget", json=body).status_code == 422


def test_a_broken_message_is_erased_by_an_author_that_was_masked_in_it(stream, tmp_path, redis_url):
    (path := tmp_path / "broken.jsonl").write_text(f'{{"author": "{PHONE}", "text": "欧阳\n{{"text": "别人', "utf-8")
    (ours := stream()).read(path)
    shengci("forget", "--author", PHONE, "--yes", "--redis", redis_url)
    assert [letter.payload.decode() for _, letter in read_dead_letters(ours.keys)] == ['{"text": "别人']
