"""A file is read again with corrected settings, or after the archive has dropped its text."""

import pytest

from shengci.core.errors import ShengciError
from shengci.services.ingest.file_ingest import FileIngest
from shengci.services.lexicon_store.curation import Curator
from shengci.services.lexicon_store.reports import TermRow
from tests.services.archive.test_limits import days_of
from tests.services.ingest.test_inbox import DAY, MONDAY
from tests.services.windows.test_tallying import facts
from tests.support import printed_rows, shengci
from tests.texts import listings

TITLES = list(dict.fromkeys(listings("岚朵薇") + listings("珂缇娅")))


@pytest.fixture
def table(tmp_path):
    def write(titles=TITLES, encoding="utf-8"):
        lines = [
            "下单日,买家,标题",
            *(f"2026-01-{5 + at % 3:02},买家{at % 4},{text}" for at, text in enumerate(titles)),
        ]
        (path := tmp_path / f"orders-{len(titles)}.csv").write_text("\n".join(lines) + "\n", encoding)
        return path

    return write


def state(ours):
    rows = [TermRow.of(stored, ours.inbox.zone) for stored in ours.terms().values()]
    terms = {(row.term, row.state, row.support, row.first_seen, row.last_seen, row.on_or_before) for row in rows}
    return terms, ours.archived(), ours.status()["stored"], ours.status()["dead_letters"]


RIGHT = {"ts_field": "下单日", "author_field": "买家", "text_field": "标题"}
MISTAKES = {
    "dates unread": {"ts_field": "none"},
    "authors unread": {"author_field": None},
    "another zone": {"zone": "Pacific/Kiritimati"},
    "the wrong column for dates": {"ts_field": "买家"},
}


@pytest.mark.parametrize("counting", ["texts", "messages"])
@pytest.mark.parametrize("is_mined", [True, False], ids=["mined", "still waiting"])
@pytest.mark.parametrize("mistake", MISTAKES.values(), ids=MISTAKES)
def test_a_corrected_run_gives_what_it_would_have_given_first(stream, table, mistake, is_mined, counting):
    (fresh := stream(counting=counting, **RIGHT)).read_and_mine(path := table())
    expected = state(fresh)
    fresh.keys.redis.flushall()
    wrong = stream(counting=counting, **RIGHT | mistake)
    (wrong.read_and_mine if is_mined else wrong.read)(path)
    for repeated in (0, len(TITLES)):
        assert fresh.read_and_mine(path).repeated == repeated
        assert state(fresh) == expected


def test_a_run_under_the_wrong_encoding_is_replaced_with_its_garbled_terms(tmp_path, redis_url):
    # Two characters of UTF-8 mostly pass for three of GBK.
    pairs = [title.replace(" ", "")[: (len(title) - 1) // 2 * 2] for title in TITLES]
    (path := tmp_path / "titles.txt").write_text("\n".join(pairs), "utf-8")
    where = ["--redis", redis_url, "--algorithm", "mc"]

    def terms():
        return {row["term"] for row in printed_rows("lexicon", "list", "--state", "all", *where[:2])}

    shengci("run", "--once", path, "--encoding", "gb18030", *where)
    garbled = terms()
    log = shengci("run", "--once", path, *where).stderr
    assert f"replaces {len(TITLES)} of those rows" in log
    assert printed_rows("dead-letters", "list", *where[:2]) == []
    assert "already stored" not in log
    assert garbled
    assert not garbled & terms()
    assert {"岚朵薇", "珂缇娅"} <= terms()


def test_a_correction_can_be_taken_back_and_leaves_other_text_and_decisions(stream, table):
    undated, dated = stream(ts_field="none"), stream(ts_field="下单日")
    undated.post_and_mine(listings("岚朵薇", 9, seed=1), MONDAY - DAY)
    undated.read_and_mine(path := table())
    Curator(undated.miner.lexicon, by="甲").reject(["珂缇娅"])
    before = undated.archived()
    dated.read_and_mine(path)
    assert facts(dated) == (39, "2026-01-04", "2026-01-07", False)
    undated.read_and_mine(path)
    assert (undated.archived(), undated.terms()["珂缇娅"].state) == (before, "rejected")


@pytest.fixture
def posts(tmp_path):
    rows = (f"2026-01-05,2026-01-09,第{at}篇,{text}" for at, text in enumerate(TITLES[:20]))
    (path := tmp_path / "posts.csv").write_text("\n".join(["起,止,标题,文案", *rows]), "utf-8")
    return path


def test_dates_are_not_given_up_only_because_their_column_is_no_longer_named(stream, posts):
    stream(ts_field="起").read(posts)
    with pytest.raises(ShengciError, match="set it again"):
        stream().read(posts)


def test_other_text_columns_replace_a_reading_that_they_overlap(stream, posts):
    for field, texts in [(None, 20), ("标题", 20), ("文案", 40), ("标题,文案", 20), (None, 20), ("文案", 20)]:
        (ours := stream(text_field=field)).read_and_mine(posts)
        assert ours.archived().total() == ours.status()["stored"] == texts, field
    assert sorted(text for text, _ in ours.archived()) == sorted(TITLES[:20])


@pytest.mark.parametrize("overlaps", [[], [slice(2, None)], [slice(0, 15), slice(10, 18)]])
def test_what_an_earlier_release_read_by_its_headers_is_replaced_from_any_file(stream, posts, overlaps):
    posts.write_text(posts.read_text("utf-8").replace("止", "采集日"), "utf-8")
    ours = stream()
    earlier = FileIngest(ours.runtime, ours.channel, [posts])
    earlier.decoder.goes_by_names = True
    while not earlier.done:
        earlier.step()
    ours.keys.redis.delete(ours.keys["files:readings"])
    assert {(row.text[-1], row.ts) for row in ours.rows()} == {("篇", None)}
    header, *rows = posts.read_text("utf-8").splitlines()
    for some in overlaps:
        (export := posts.with_name("later.csv")).write_text("\n".join([header, *rows[some]]), "utf-8")
        ours.read_and_mine(export)
        assert ours.archived().total() == ours.status()["stored"] == 20
    ours.read_and_mine(posts)
    assert sorted(text.split(maxsplit=1)[1] for text, day in ours.archived().elements() if day) == sorted(TITLES[:20])
    assert ours.archived().total() == 20


def test_a_file_that_grew_and_is_corrected_replaces_its_start(stream, table):
    stream(ts_field="none").read_and_mine(table(TITLES[:40]))
    (ours := stream(ts_field="下单日")).read_and_mine(table())
    assert sorted(text for text, day in ours.archived().elements() if day) == sorted(TITLES)
    assert ours.archived().total() == ours.status()["stored"] == len(TITLES)


def test_settings_that_cannot_read_the_file_take_nothing_away(stream, table):
    (ours := stream()).read_and_mine(path := table())
    before, ingest = state(ours), FileIngest(ours.runtime, ours.channel, [path], encoding="utf-32")
    with pytest.raises(ShengciError):
        ingest.step()
    assert state(ours) == before


@pytest.mark.parametrize("counting", ["texts", "messages"])
@pytest.mark.parametrize("limit", [{"history": "5d"}, {"history_cap": "8KB"}, {"history": "0s"}])
def test_text_that_the_archive_has_dropped_is_stored_again_and_counts_once(stream, jsonl, limit, counting):
    path = jsonl([*days_of(MONDAY, 14), *((text, None) for text in listings("珂缇娅", 9))])
    (roomy := stream(counting=counting)).read_and_mine(path)
    whole, support = roomy.archived(), facts(roomy)[0]
    roomy.keys.redis.flushall()
    stream(counting=counting, **limit).read_and_mine(path)
    assert roomy.archived() < whole
    for _ in range(2):
        roomy.read_and_mine(path)
        assert (roomy.archived(), facts(roomy)[0], roomy.status()["stored"]) == (whole, support, whole.total())
