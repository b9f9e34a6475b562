import re
from datetime import date
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shengci.lexicon.folding import fold
from shengci.lexicon.snapshot import Snapshot
from shengci.miner.rows import Row
from shengci.miner.trends.archive import Archive
from shengci.miner.trends.chunks import Chunk, chunks_of
from shengci.miner.trends.listings import Listings
from shengci.miner.trends.retention import ChunkInfo

ZONE, DAY, MONDAY = ZoneInfo("Asia/Shanghai"), 86400, 1767542400
LETTERS = "岚朵薇嵐aAb1𠮷"

rows = st.tuples(
    st.integers(MONDAY, MONDAY + 3 * DAY),
    st.text(LETTERS + "，", max_size=6),
    st.sampled_from(["", "甲", "乙"]),
    st.integers(1, 3),
)


def archive_of(batches, counting="texts"):
    archive = Archive(counting)
    for batch in batches:
        add(archive, batch)
    return archive


def add(archive, batch):
    chunks = [Chunk.unpack(chunk.pack()) for chunk in chunks_of([Row(*row) for row in batch], ZONE)]
    archive.extend(range(archive.serial + 1, archive.serial + 1 + len(chunks)), chunks)


def occurrences(key, text):
    edges = [next((run for run in ("[a-z]", r"\d") if re.match(run, end)), "(?!)") for end in (key[0], key[-1])]
    return len(re.findall(f"(?<!{edges[0]})(?={key}(?!{edges[1]}))", fold(text)))


@pytest.mark.parametrize("counting", ["texts", "messages", "occurrences"])
@given(st.lists(st.lists(rows, max_size=12), max_size=4), st.text(LETTERS, min_size=1, max_size=3).map(fold))
def test_a_tally_made_batch_by_batch_is_a_plain_count(counting, batches, key):
    archive, support = Archive(counting), 0
    for batch in batches:
        serial = archive.serial
        add(archive, batch)
        support += archive.tallies([key], [serial])[0].support
        assert archive.terms_after(serial, Snapshot([key])) == {key for row in batch if occurrences(key, row[1])}
    holding = [row for batch in batches for row in batch if occurrences(key, row[1])]
    distinct = {(text, author) for _, text, author, _ in holding}
    expected = {
        "texts": len(distinct),
        "messages": sum(row[3] for row in holding),
        "occurrences": sum(occurrences(key, text) for text, _ in distinct),
    }
    [whole], times = archive.tallies([key], [0]), [row[0] for row in holding]
    assert support == whole.support == expected[counting]
    assert (whole.first_seen, whole.last_seen) == (min(times, default=None), max(times, default=None))


def test_a_dropped_day_is_not_counted_unless_it_comes_again():
    archive = archive_of([[(MONDAY, "岚朵", "", 1), (MONDAY + DAY, "岚朵薇", "", 1)]])
    archive.keep_only([ChunkInfo(archive.serial, date(2026, 1, 6).toordinal(), 0)])
    assert archive.tallies(["岚朵"], [0])[0].first_seen == MONDAY + DAY
    add(archive, [(MONDAY, "岚朵", "", 1)])
    assert archive.tallies(["岚朵"], [0])[0].support == 2


@given(st.lists(st.lists(rows, min_size=1, max_size=5), min_size=1, max_size=6), st.data())
def test_merged_chunks_load_as_their_pieces_did(batches, data):
    pieces = list(enumerate((c for batch in batches for c in chunks_of([Row(*row) for row in batch], ZONE)), 1))
    whole, loaded = archive_of(batches), Archive("texts")
    known = pieces[: data.draw(st.integers(0, len(pieces)))]
    loaded.extend([serial for serial, _ in known], [chunk for _, chunk in known])
    days = [[piece for piece in pieces if piece[1].day == day] for day in {chunk.day for _, chunk in pieces}]
    merged = [Chunk.unpack(Chunk.merged(*zip(*day, strict=True)).pack()) for day in days]
    loaded.extend([day[-1][0] for day in days], merged)
    assert loaded.lines.tolist() == whole.lines.tolist()
    assert loaded.corpus(range(1, whole.texts + 1)) == whole.corpus(range(1, whole.texts + 1))


def test_markup_and_links_are_left_out_and_numbers_stay():
    text = "岚朵薇 <b>110 120 130</b> [哈哈] ｈｔｔｐｓ://example.com/x 6901234567892"
    [chunk] = chunks_of([Row(MONDAY, text, "王小明")], ZONE)
    assert chunk.lines.split() == ["岚朵薇", "110", "120", "130", "6901234567892"]
    assert "王小明".encode() not in chunk.numbers


@given(
    st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from(["岚朵", "岚朵薇", "朵薇", None])), max_size=8), st.data()
)
def test_an_item_counts_once_in_whatever_order_its_versions_come(changes, data):
    histories = {item: [text for own, text in changes if own == item] for item in "ab"}
    versions = [
        Row(MONDAY + version * DAY, f"{text}，{item}" if text else "", item=item, version=version, is_deleted=not text)
        for item, texts in histories.items()
        for version, text in enumerate(texts)
    ]
    archive, support = Archive("texts"), 0
    for row in data.draw(st.permutations(versions)):
        archive.extend([archive.serial + 1], chunks_of([row], ZONE))
        support += archive.tallies(["岚朵"], [archive.serial - 1])[0].support
    holding = {item: ["岚朵" in (text or "") for text in texts] for item, texts in histories.items()}
    assert support == archive.tallies(["岚朵"], [0])[0].support == sum(map(any, holding.values()))
    found = Listings(archive).mentions(["无", "岚朵", "朵薇"])
    first_held = [MONDAY + holds.index(True) * DAY for holds in holding.values() if holds and holds[-1]]
    assert sorted(archive.lines["first"][found.lines[found.bounds[1] : found.bounds[2]]]) == sorted(first_held)
