"""History and trends against a plain count of the dated corpora, and what they cost.

python -m benchmarks.trends --data DIR [--only truth million growth] [--keep DIR] [--lists FILE] [--labels FILE]
"""

import json
import random
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np
from msgspec.structs import asdict

from benchmarks.common import (
    SPEED_CORPORA,
    command_line,
    corpus_rows,
    corpus_texts,
    invented_terms,
    measure,
    megabytes,
    print_table,
)
from shengci.services.archive.chunk_store import ChunkStore
from shengci.services.archive.loading import current_archive
from shengci.services.backup.restoring import restore_backup
from shengci.services.backup.saving import write_backup
from shengci.services.ingest.inbox import Inbox
from shengci.services.lexicon_store.curation import Curator
from shengci.services.lexicon_store.reports import TermRow
from shengci.services.records.decoder import Record
from shengci.services.runtime import Runtime
from shengci.services.settings import load_settings
from shengci.services.store.connection import Store
from shengci.services.trends.reporting import channel_report
from shengci.services.trends.rows import Question
from shengci.services.windows import applying, archiving, committing
from shengci.services.windows.mine_worker import ChannelMiner
from tests.support import SHENGCI, RedisServer

CHANNELS = {"hot_searches": "social", "shop_deals": "product"}
SPRING_FESTIVALS = date(2021, 2, 12), date(2022, 2, 1), date(2023, 1, 22), date(2026, 2, 17)
DAY, GROWTH_DAYS = 86400, 16


class PlainCount:
    """By `str.find`, ignoring case."""

    def __init__(self, rows):
        self.rows = sorted({(row["ts"][:10], row["text"]) for row in rows})
        self.joined = "\n".join(lines := [text.lower() for _, text in self.rows])
        self.starts = np.cumsum([0, *(len(line) + 1 for line in lines)])

    def holding(self, term):
        places = [-1]
        while (place := self.joined.find(term.lower(), places[-1] + 1)) >= 0:
            places.append(place)
        return [self.rows[number - 1] for number in np.unique(np.searchsorted(self.starts, places[1:], "right"))]


class Channel:
    """One channel of an empty Redis, mined in this process, with the CPU seconds of what history adds."""

    def __init__(self, url, name, **settings):
        self.runtime = Runtime(load_settings(once=True, threads=1, **settings), Store(url, prefix="shengci"))
        self.settings, self.zone = self.runtime.settings.for_channel(name), self.runtime.settings.zone
        self.inbox, self.miner = Inbox(self.runtime, self.settings), ChannelMiner(self.runtime, self.settings)
        self.lexicon, self.cpu = self.miner.lexicon, Counter()
        self.inbox.redis.flushall()
        self.miner.warm_up()

    def mine(self, records):
        for start in range(0, len(records), 5000):
            self.inbox.post(records[start : start + 5000], f"{time.time()} {start}")
        self.miner.sealer.seal_live()
        tallier = self.miner.committer.tallier
        parts = (committing, "archive_panes"), (tallier, "catch_up"), (committing, "trim"), (applying, "tallies_of")
        with self._timing([*parts, (archiving, "_packed")]):
            started = time.process_time()
            while self.miner.mine_next():
                self.miner.commit_ready()
            self.cpu["all"] += time.process_time() - started

    @property
    def history_share(self):
        return f"{self.cpu['history'] / (self.cpu['all'] - self.cpu['history']):.1%}" if self.cpu else "not mined"

    def report_seconds(self, question):
        started = time.process_time()
        return channel_report(self.lexicon, question, self.zone), time.process_time() - started

    @contextmanager
    def _timing(self, parts):
        def timed(function):
            def call(*arguments, **options):
                started = time.process_time()
                result = function(*arguments, **options)
                self.cpu["history"] += time.process_time() - started
                return result

            return call

        originals = [(owner, name, getattr(owner, name)) for owner, name in parts]
        for owner, name, function in originals:
            setattr(owner, name, timed(function))
        yield
        for original in originals:
            setattr(*original)


def mined_corpus(url, options, name):
    """As `run --once` mines it, or from the backup of an earlier run."""
    rows, backup = list(corpus_rows(options.data, name)), options.keep / f"{name}.gz"
    records = sorted((Record(row["text"], datetime.fromisoformat(row["ts"]).timestamp()) for row in rows), key=_time)
    # Loads the kernels and the models, which is no cost of a hop or a report.
    (channel := Channel(url, CHANNELS[name])).mine(records[:2000])
    channel.report_seconds(Question(days=1))
    channel = Channel(url, CHANNELS[name])
    if backup.exists():
        restore_backup(backup, channel.runtime.store, channel.runtime.settings, replace=True, by="benchmark")
    else:
        channel.mine(records)
        write_backup([channel.lexicon], backup)
    channel.report_seconds(Question())
    return channel, PlainCount(rows)


def _time(record):
    return record.ts


def true_history(channel, plain):
    terms = [TermRow.of(stored, channel.zone) for _, stored in channel.lexicon.terms() if stored.state == "active"]
    right = Counter()
    for term in terms:
        held = plain.holding(term.term)
        support = len({text for _, text in held})
        right["date"] += bool(held) and held[0][0] == term.first_seen[:10]
        right["support"] += abs(term.support - support) <= support / 10
    return f"{len(terms):,}", *(f"{right[what] / len(terms):.1%}" for what in ("date", "support"))


def listed_rows(channel, plain, options):
    """On dates drawn from those with four weeks of steady text before them. `right` is by the plain count."""
    days = sorted(day for day, count in Counter(day for day, _ in plain.rows).items() if count > 30)
    for end in map(date.fromisoformat, sorted(random.Random(options.seed).sample(days[28:], options.dates))):
        for row in channel.report_seconds(Question(end=end))[0].trends:
            ages = [(end - date.fromisoformat(day)) // timedelta(7) for day, _ in plain.holding(row.term)]
            now, before, earlier = ages.count(0), ages.count(1), sum(age > 0 for age in ages)
            right = now >= 3 and (earlier <= 1 if row.trend == "new" else now >= 2 * before)
            yield {"channel": channel.settings.name, "end": str(end), "right": right} | asdict(row)


def shares(rows, labels):
    """Of one corpus's lists of one kind."""
    labelled = [row for row in rows if row["term"] in labels]
    by_date = [[labels[row["term"]] for row in some] for _, some in groupby(labelled, itemgetter("end"))]
    return [
        len(rows),
        f"{np.mean([row['right'] for row in rows]):.1%}",
        f"{np.mean([labels[row['term']] for row in labelled]):.0%}" if labelled else "",
        f"{sum(np.mean(some) >= 0.8 for some in by_date)} of {len(by_date)}",
        len(rows) - len(labelled),
    ]


def festival_goods(channel, plain):
    """For each Spring Festival, on how many of the 28 days before it the week's list has 年货."""
    for festival in SPRING_FESTIVALS:
        ends = [festival - timedelta(days) for days in range(1, 29)]
        if ends := [end for end in ends if plain.rows[0][0] <= str(end) <= plain.rows[-1][0]]:
            lists = ([row.term for row in channel.report_seconds(Question(end=end))[0].trends] for end in ends)
            places = [terms.index("年货") + 1 for terms in lists if "年货" in terms]
            yield festival, f"{len(places)} of {len(ends)}", min(places, default="")


def truth(url, options):
    lines = options.labels.read_text("utf-8").splitlines() if options.labels else []
    labels = {term: label == "1" for term, label in (line.split("\t") for line in lines)}
    histories, lists, festivals, listed = [], [], [], []
    for name in CHANNELS:
        channel, plain = mined_corpus(url, options, name)
        histories.append([name, *true_history(channel, plain), channel.history_share])
        listed += (rows := list(listed_rows(channel, plain, options)))
        for kind in ("new", "rising"):
            lists.append([name, kind, *shares([row for row in rows if row["trend"] == kind], labels)])
        festivals += ([name, *row] for row in festival_goods(channel, plain))
    print_table(["Corpus", "Active terms", "Right first day", "Support within a tenth", "CPU added"], histories)
    print_table(["Corpus", "List", "Rows", "True by the count", "Worth a glance", "Lists at 80%", "Unlabelled"], lists)
    print_table(["Corpus", "Spring Festival", "Days with 年货 listed", "Its best place"], festivals)
    if options.lists:
        options.lists.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in listed), "utf-8")


def million(url, options):
    channel, _ = mined_corpus(url, options, "hot_searches")
    Curator(channel.lexicon, by="benchmark").add(invented_terms(10**6))
    # A second store has a copy of its own, as a new process would.
    started = time.process_time()
    with current_archive(Store(url, prefix="shengci"), channel.settings):
        loading = time.process_time() - started
    reports = [f"{channel.report_seconds(Question(days=days))[1]:.2f}" for days in (1, 7, 28)]
    header = ["Terms", "Loading the archive, s", "A day's report, s", "A week's", "Four weeks'"]
    print_table(header, [[f"{sum(channel.lexicon.sizes().values()):,}", f"{loading:.2f}", *reports]])


def growth(url, options):
    """Ten times the text of the dated corpora, each text the start of one real text and the end of another."""
    real, rng, rows = corpus_texts(options.data, *SPEED_CORPORA), random.Random(0), []
    daily = 10 * megabytes(corpus_texts(options.data, *CHANNELS)) / GROWTH_DAYS
    count = round(len(real) * daily / megabytes(real))
    channel = Channel(url, "product", window="1d", hop="1d")
    chunks, redis = ChunkStore(channel.runtime.store, channel.settings), channel.inbox.redis
    for day in range(1, GROWTH_DAYS + 1):
        pairs = zip(rng.choices(real, k=count), rng.choices(real, k=count), strict=True)
        start = datetime(2026, 1, day, tzinfo=channel.zone).timestamp()
        texts = (head[: len(head) // 2] + tail[len(tail) // 2 :] for head, tail in pairs)
        channel.mine([Record(text, start + DAY * number / count) for number, text in enumerate(texts)])
        archived = sum(len(chunk.packed) for some in chunks.read(chunks.index()) for chunk in some)
        sizes = (f"{size / 1e6:.0f}" for size in (redis.info("memory")["used_memory"], chunks.state().size, archived))
        rows.append([day, *sizes, f"{sum(channel.lexicon.sizes().values()):,}", channel.history_share])
    header = f"Days of {daily:.1f} MB", "Redis, MB", "Against the cap", "Archive as stored", "Terms", "CPU added so far"
    print_table(header, rows)
    write_backup([channel.lexicon], options.keep / "growth.gz")
    channel.report_seconds(Question(days=1))
    costs = []
    for days in (1, 6):
        cost = measure([*SHENGCI, "trends", "--period", f"{days}d", "--redis", url])
        costs.append(
            [days, f"{channel.report_seconds(Question(days=days))[1]:.1f}", f"{cost.cpu:.1f}", round(cost.megabytes)]
        )
    print_table(["Period, days", "A report in a server, s", "The command, s", "Its memory, MB"], costs)


def main():
    parser, parts = command_line(__doc__), {"truth": truth, "million": million, "growth": growth}
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--seed", type=int, default=0, help="draws the dates")
    parser.add_argument("--dates", type=int, default=10, help="how many, for each corpus")
    parser.add_argument("--keep", type=Path, help="a folder for the mined corpora; empty it when mining changes")
    parser.add_argument("--labels", type=Path, help="lines of a term, a tab, and 1 if it is worth a glance or else 0")
    parser.add_argument("--lists", type=Path, help="where to write the rows of those dates, for labelling")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, RedisServer(Path(folder)) as redis:
        options.keep = options.keep or Path(folder)
        options.keep.mkdir(exist_ok=True)
        for name in options.only:
            parts[name](redis.url, options)


if __name__ == "__main__":
    main()
