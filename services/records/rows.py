"""Records as the rows that a channel stores, for a channel and for commands that read files with none."""

import time
from collections.abc import Iterable, Sequence

from shengci.lexicon.personal import masked
from shengci.miner.rows import Row, current_rows
from shengci.miner.settings import Corpus, Feed
from shengci.services.records.items import followed
from shengci.services.records.record import Record, Run

_DAY = 86400


def masked_rows(records: Sequence[Record]) -> list[Row]:
    """With personal data starred out. The authors and the times are still as they were given."""
    texts = masked([record.text for record in records])
    rows = [
        Row(record.ts, text, record.author or "", record.count) for record, text in zip(records, texts, strict=True)
    ]
    listings = [
        (row, record)
        for row, record in zip(rows, records, strict=True)
        if record.item or record.brand or record.category or record.is_baseline
    ]
    if listings:
        stated = list({value for _, record in listings for value in (record.brand, record.category)})
        clean = dict(zip(stated, masked(stated), strict=True))
        for row, record in listings:
            row.item, row.version, row.is_deleted = record.item, record.version, record.is_deleted
            row.brand = record.brand if clean[record.brand] == record.brand else ""
            row.category, row.is_baseline = clean[record.category], record.is_baseline
    return rows


def corpus_of_records(reads: Iterable[Record | Run]) -> Corpus:
    """The items of a change feed come last, each as it stands in the end."""
    texts: list[str] = []
    authors: list[str | None] = []
    counts: list[int] = []
    times: list[float | None] = []
    changes: list[Record] = []

    def add(record: Record | Row) -> None:
        texts.append(record.text)
        authors.append(record.author or None)
        counts.append(record.count)
        times.append(record.ts)

    for read in reads:
        if isinstance(read, Run):
            texts += read.texts
            authors += read.authors or [None] * len(read.texts)
            counts += [1] * len(read.texts)
            times += read.times or [None] * len(read.texts)
        elif read.change:
            changes.append(read)
        elif read.text:
            add(read)
    plain, feed = len(texts), rows_of(changes) if changes else []
    for row in current_rows(feed):
        add(row)
    return Corpus(
        texts,
        authors if any(authors) else None,
        counts if counts.count(1) < len(counts) else None,
        times if times.count(None) < len(times) else None,
        feed=Feed(plain, feed) if feed else None,
    )


def rows_of(records: Iterable[Record]) -> list[Row]:
    """As a new channel would store these records of files: a change that adds nothing gives no row."""
    rows, now = masked_rows([each for each in followed(records, {}) if each.text or each.is_deleted]), time.time()
    for row in rows:
        if row.ts is None or row.ts > now + _DAY:
            row.ts, row.arrived, row.from_file = None, now, True
    return rows
