"""Products in a channel: each row counts once, is remembered after its text, and can be forgotten."""

import copy
import gc
import random
import weakref

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shengci.lexicon.terms import Entry
from shengci.miner.products.rows import ProductQuestion
from shengci.miner.products.sightings import Column, Flag, Sightings
from shengci.services.backup.restoring import restore_backup
from shengci.services.backup.saving import write_backup
from shengci.services.forgetting import Forget, forget
from shengci.services.ingest.file_ingest import FileIngest
from shengci.services.lexicon_store.curation import Curator
from shengci.services.lexicon_store.decisions.products import NamedProduct
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.records.decoder import Record
from shengci.services.register import lots as making
from shengci.services.register import trimming
from shengci.services.register.loading import current_register
from shengci.services.register.lot_store import Index, LotInfo
from shengci.services.register.reporting import channel_products
from shengci.services.windows import scheduling
from tests.services.ingest.test_inbox import DAY, MONDAY

OLD = [
    "美的 MB-RE529 电饭煲 家用4L",
    "海尔 BCD-470 冰箱",
    "飞利浦 HX6730 电动牙刷",
    "苏泊尔 SW-17S13 电水壶",
]
KETTLE, DRYER = "九阳 K15-F626 电水壶 家用", "松下 EH-NA98 电吹风 负离子"
TODAY = MONDAY + 42 * DAY


def post(ours, texts, ts, author=""):
    ours.inbox.post([Record(text, ts, author=author) for text in texts], f"{ts} {author} {texts[0]}"[:60])


def past_rows():
    return [
        (f"{title} 第{day}批 {n}号店", MONDAY + day * DAY) for day in range(0, 43, 7) for title in OLD for n in range(5)
    ]


def with_past(ours):
    ours.inbox.post([Record(text, ts) for text, ts in past_rows()], "past")
    return mined(ours)


def mined(ours):
    ours.sealer.seal_live()
    ours.mine_all()
    return ours


def report(ours, **asked):
    """That of the process's copy, which must be that of a process which has just started."""
    question, zone, store = ProductQuestion(**asked), ours.runtime.settings.zone, ours.runtime.store
    followed = channel_products(ours.miner.lexicon, question, zone)
    assert channel_products(Lexicon(copy.copy(store), ours.channel), question, zone) == followed
    return followed


def news(ours):
    return {product.brand: product.now for product in report(ours).products if product.new}


def stored(ours):
    lots = ours.miner.committer.lots
    return Sightings.merged([Sightings.unpack(packed) for _, packed in lots.read(lots.index().lots)])


def rows_stored(ours):
    lot = stored(ours)
    return int(lot.columns[Column.COUNT, ~lot.has(Flag.FURTHER)].sum())


@pytest.fixture
def shop(stream):
    return lambda **flags: stream(**{"models": ("commerce",), "window": "14d"} | flags)


@pytest.fixture
def previews(monkeypatch):
    """Even a tiny window is then too large to mine at every hop."""
    monkeypatch.setattr(scheduling, "PREVIEW_BYTES", 0)
    monkeypatch.setattr(scheduling, "_HISTORY_BYTES_A_SECOND", 0)


@pytest.fixture
def read(monkeypatch):
    """Every text that is read for products. One that is in `read.poison` fails."""

    class Read(list):
        poison = ()

    texts, original = Read(), making.read_products

    def read_products(rows, *rest):
        assert not any(row.text in texts.poison for row in rows)
        texts.extend(row.text for row in rows)
        return original(rows, *rest)

    monkeypatch.setattr(making, "read_products", read_products)
    return texts


def hop(ours, text, days):
    post(ours, [text], TODAY + days * DAY)
    ours.sealer._flush(ours.progress.panes, ours.progress)


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 4)), max_size=6), st.integers(0, 20), st.integers(0, 20))
def test_the_unread_runs_hold_just_the_panes_that_no_lot_has(spans, first, last):
    index = Index(None, sorted(LotInfo(start, start + more, 0, 0, 0, 0, 0) for start, more in spans))
    covered = {pane for lot in index.lots for pane in range(lot.first, lot.last + 1)}
    unread = [pane for start, stop in index.unread(first, last) for pane in range(start, stop + 1)]
    assert unread == [pane for pane in range(first, last + 1) if pane not in covered]


def test_one_listing_shows_after_its_preview_and_no_row_is_read_twice(shop, previews, read):
    ours = with_past(shop())
    assert news(ours) == {}
    hop(ours, KETTLE, 1)
    job, _ = ours.miner.queue.take(60)
    ours.miner.queue.finish(job, ours.miner.mine(job))
    ours.miner.commit_ready()
    assert (job.preview, news(ours)) == (True, {"九阳": 1})
    hop(ours, DRYER, 2)
    assert news(mined(ours)) == {"九阳": 1, "松下": 1}
    assert sorted(read) == sorted([KETTLE, DRYER, *(text for text, _ in past_rows())])
    assert rows_stored(ours) == len(read)


def test_three_workers_that_finish_in_any_order_give_the_report_of_one(shop, previews):
    found, rng = [], random.Random(0)
    for count in (1, 3):
        (ours := shop()).keys.redis.flushall()
        with_past(ours)
        for number in range(1, 7):
            hop(ours, f"{[KETTLE, DRYER][number % 2]} {number}号店", number)
        ours.sealer.seal_live()
        miners = [shop().miner for _ in range(count)]
        while taken := [(miner, job[0]) for miner in miners if (job := miner.queue.take(60))]:
            for miner, job in rng.sample(taken, len(taken)):
                miner.queue.finish(job, miner.mine(job))
                rng.choice(miners).commit_ready()
        found.append((report(ours), stored(ours)))
        assert news(ours) == {"九阳": 3, "松下": 3}
    assert found[0] == found[1]


def test_a_commit_that_dies_after_any_step_and_is_repeated_stores_each_row_once(shop, monkeypatch):
    ours = with_past(shop())
    post(ours, [KETTLE], TODAY + DAY)
    ours.sealer.seal_live()
    ours.miner.mine_next()
    committer = ours.miner.committer
    for owner, step in (committer, "_archive"), (committer, "_expiry_clock"), (committer.queue, "retire"):
        with monkeypatch.context() as patch:
            patch.setattr(owner, step, lambda *_, **__: 1 / 0)
            with pytest.raises(ZeroDivisionError):
                committer.commit_ready()
    assert (news(mined(ours)), rows_stored(ours)) == ({"九阳": 1}, len(past_rows()) + 1)


def test_a_window_that_was_mined_before_its_preview_failed_still_reads_the_previews_rows(shop, previews):
    ours, queue = with_past(shop()), shop().miner.queue
    hop(ours, KETTLE, 1)
    ours.sealer.seal_live()
    preview, window = queue.take(60)[0], queue.take(60)[0]
    queue.finish(window, ours.miner.mine(window))
    queue.finish(preview)
    ours.miner.commit_ready()
    assert (news(mined(ours)), ours.progress.pending_jobs, ours.progress.backlog) == ({"九阳": 1}, 0, 0)


def test_a_stated_brand_becomes_a_term_though_its_preview_failed(shop, previews):
    ours, queue = with_past(shop()), shop().miner.queue
    ours.inbox.post([Record("保湿面膜", TODAY + DAY, brand="Landovi/岚朵薇")], "stated")
    ours.sealer._flush(ours.progress.panes, ours.progress)
    ours.sealer.seal_live()
    preview, window = queue.take(60)[0], queue.take(60)[0]
    assert ours.miner.mine(preview).stated.terms.keys() == {"landovi", "岚朵薇"}
    queue.finish(window, ours.miner.mine(window))
    queue.finish(preview)
    ours.miner.commit_ready()
    assert mined(ours).terms()["岚朵薇"].state == "active"


def test_a_parked_jobs_products_come_when_it_is_retried(shop, previews, read, monkeypatch):
    monkeypatch.setattr(trimming, "_MOST_UNMERGED", 2)
    ours, read.poison = with_past(shop(job_attempts=1)), [KETTLE]
    for days, text in enumerate([KETTLE, DRYER], 1):
        hop(ours, text, days)
        mined(ours)
    assert (news(ours), ours.progress.parked_jobs) == ({"松下": 1}, 1)
    read.poison = ()
    ours.miner.queue.retry_parked()
    assert (news(mined(ours)), ours.progress.parked_jobs) == ({"九阳": 1, "松下": 1}, 0)
    assert rows_stored(ours) == len(past_rows()) + 2


def test_small_lots_are_merged_and_a_copy_reads_on_through_them(shop, monkeypatch):
    monkeypatch.setattr(trimming, "_MOST_UNMERGED", 3)
    ours, rng, registers = with_past(shop()), random.Random(0), []
    for number in range(1, 9):
        ours.post_and_mine([f"{KETTLE} {number}号店"], TODAY + number * 600)
        if rng.random() < 0.5 or number == 8:
            assert news(ours) == {"九阳": number}
            with current_register(ours.runtime.store, ours.channel, ours.runtime.settings.zone) as register:
                registers.append(register)
    assert len(ours.miner.committer.lots.index().lots) < 3
    assert len(set(map(id, registers))) == 1 < len(registers)


@pytest.mark.parametrize("history", ["0s", "10d"])
def test_a_product_is_remembered_but_not_quoted_after_its_text_has_left_the_archive(shop, history, monkeypatch):
    monkeypatch.setattr(trimming, "_LEAST_COMPACTED_BYTES", 1)
    ours = shop(history=history)
    post(ours, [KETTLE], MONDAY)
    with_past(ours).post_and_mine([f"{KETTLE} 新装", DRYER], TODAY + DAY)
    assert news(ours) == {"松下": 1}
    assert set(stored(ours).texts) - {""} == {text for text, _ in ours.archived()}
    assert KETTLE not in stored(ours).texts
    assert rows_stored(ours) == len(past_rows()) + 3 > len(stored(ours))


def test_past_the_limit_the_old_and_rare_names_are_forgotten_but_their_texts_still_count(shop, monkeypatch):
    ours = shop(history="0s", max_products=len(OLD) + 1)
    post(ours, [KETTLE, f"{KETTLE} 新装"], MONDAY)
    post(ours, [DRYER], TODAY + DAY)
    post(ours, [f"格力 KFR-{number}GW 空调" for number in range(100, 400)], MONDAY)
    before = report(with_past(ours))
    monkeypatch.setattr(trimming, "_LEAST_COMPACTED_BYTES", 1)
    ours.miner.committer.tidy(trims=True)
    assert {line.split("\t")[0] for line in stored(ours).name_lines} == {"", "松下", *(t.split()[0] for t in OLD)}
    assert ours.status()["dropped_products"] == 301
    assert rows_stored(ours) == len(past_rows()) + 303
    assert report(ours).texts == before.texts
    # Most of its texts now name nothing, and yet it is still known for a channel of titles.
    ours.post_and_mine(["小熊 DFH-B12E1 电热饭盒"], TODAY + DAY)
    assert news(ours) == {"松下": 1, "小熊": 1}


def test_a_register_that_is_replaced_is_freed_at_once(shop):
    ours = with_past(shop())
    report(ours)
    with current_register(ours.runtime.store, ours.channel, ours.runtime.settings.zone) as register:
        replaced = weakref.ref(register)
    del register
    lots = ours.miner.committer.lots
    # A worker makes few objects, so Python may not look for cycles for hours.
    gc.disable()
    try:
        lots.write(0, lots.state(), is_new_edition=True)
        report(ours)
        assert replaced() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("history", ["0s", "3650d"])
@pytest.mark.parametrize("asked", [{"author": "甲"}, {"containing": "九陽"}], ids=["author", "containing"])
def test_forget_reaches_the_register(shop, asked, history):
    ours = with_past(shop(history=history))
    post(ours, [KETTLE], TODAY + DAY, "甲")
    post(ours, [DRYER], TODAY + DAY, "乙")
    assert forget(mined(ours).runtime, ours.channel, Forget(**asked, dry_run=True)).sightings == 1
    assert news(ours) == {"九阳": 1, "松下": 1}
    forget(ours.runtime, ours.channel, Forget(**asked))
    assert news(ours) == {"松下": 1}
    assert "九阳" not in stored(ours).names + stored(ours).lines
    again = forget(ours.runtime, ours.channel, Forget(**asked, dry_run=True))
    assert (again.sightings, again.traces) == (0, 0)


@pytest.mark.parametrize("history", ["0s", "3650d"])
def test_a_file_that_is_read_again_or_corrected_counts_once(shop, jsonl, history):
    rows = [{"text": text, "listed": ts, "ts": TODAY} for text, ts in [*past_rows(), (KETTLE, TODAY)]]
    shop(history=history).read_and_mine(path := jsonl(rows))
    for _ in range(2):
        (ours := shop(history=history, ts_field="listed")).read_and_mine(path)
        assert (news(ours), rows_stored(ours)) == ({"九阳": 1}, len(rows))


def test_a_restore_puts_the_register_back(shop, tmp_path):
    (ours := with_past(shop())).post_and_mine([KETTLE], TODAY + DAY)
    then = report(ours), stored(ours)
    write_backup([ours.miner.lexicon], path := tmp_path / "backup.gz")
    ours.post_and_mine([DRYER], TODAY + 2 * DAY)
    assert news(ours) == {"九阳": 1, "松下": 1}
    restore_backup(path, ours.runtime.store, ours.runtime.settings, replace=True, by="甲")
    assert (report(ours), stored(ours)) == then


@pytest.mark.parametrize("has_job", [False, True])
def test_a_channel_with_an_archive_and_no_register_gets_one(shop, has_job):
    ours = shop()
    post(ours, [DRYER], TODAY, "甲")
    then = report(with_past(ours))
    ours.keys.redis.delete(*(ours.runtime.store.key("product", f"register:{name}") for name in ("state", "lots")))
    assert report(ours) == then
    if not has_job:
        ours.miner.committer.tidy(trims=False)
        assert (report(ours), rows_stored(ours)) == (then, len(past_rows()) + 1)
    ours.post_and_mine([KETTLE], TODAY + DAY)
    assert (news(ours), rows_stored(ours)) == ({"九阳": 1, "松下": 1}, len(past_rows()) + 2)
    forget(ours.runtime, ours.channel, Forget(author="甲"))
    assert news(ours) == {"九阳": 1}


def test_what_people_decide_shows_in_the_next_report(shop):
    (ours := with_past(shop())).post_and_mine([KETTLE, DRYER], TODAY + DAY)
    curator, rows = Curator(ours.miner.lexicon, by="甲"), {row.brand: row for row in report(ours).products}

    def kinds_of_news():
        return {row.key: row.new for row in report(ours).products}

    kettle, dryer = rows["九阳"].key, rows["松下"].key
    assert kinds_of_news() == {kettle: "brand", dryer: "brand"}
    curator.import_entries([Entry("九阳", "active", "brand")])
    assert kinds_of_news() == {kettle: "product", dryer: "brand"}
    curator.decide_products("reject", [NamedProduct(kettle, "九阳")])
    assert kinds_of_news() == {dryer: "brand"}
    curator.decide_aliases("add", [["松下", "海尔"]])
    assert list(kinds_of_news().values()) == ["kind"]
    curator.reject(["松下"])
    assert "松下" not in news(ours)


def test_the_metric_counts_new_products_once_there_is_a_past(shop):
    def shown():
        ours.miner.products.counts()
        ours.miner.count_products()
        samples = [sample for family in ours.runtime.metrics.registry.collect() for sample in family.samples]
        new, known = (
            sum(s.value for s in samples if s.name == f"shengci_{name}") for name in ("new_products", "products")
        )
        assert ours.status()["products"] == known
        return new, known

    (ours := shop()).post_and_mine(OLD, MONDAY)
    assert shown() == (0, 4)
    with_past(ours).post_and_mine([KETTLE, DRYER], TODAY + DAY)
    assert shown() == (2, 6)


def test_a_baseline_adds_nothing_to_the_metric(shop, jsonl):
    ours = shop()
    ingest = FileIngest(
        ours.runtime, ours.channel, [jsonl([(text, TODAY) for text in [*OLD, KETTLE]])], is_baseline=True
    )
    while not ingest.done:
        ingest.step()
    mined(ours).post_and_mine([KETTLE, DRYER], TODAY + DAY)
    assert ours.miner.products.counts() == {"known": 6, "brand": 1, "product": 0, "kind": 0}
