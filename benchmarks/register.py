"""What products cost a channel: their share of a window's CPU, a report on a million, and a slow stream's years.

python -m benchmarks.register --data DIR [--only share million years] [--years 2]
"""

import os
import random
import re
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from benchmarks.common import command_line, corpus_texts, invented_terms, megabytes, print_table, spliced
from benchmarks.hops import START, cpu_of
from shengci.miner.rows import Row
from shengci.services.ingest.inbox import Inbox
from shengci.services.records.decoder import Record
from shengci.services.register.lot_store import LotStore
from shengci.services.register.lots import lots_of_rows
from shengci.services.register.trimming import trim_lots
from shengci.services.runtime import Runtime
from shengci.services.settings import load_settings
from shengci.services.store.connection import open_store
from shengci.services.windows.mine_worker import ChannelMiner
from tests.support import RedisServer, Service
from tests.texts import GOODS, QUALITIES

DAY, WINDOW_TEXTS, PRODUCTS = 86400, 50_000, 10**6
WINDOWS = {"deals_2025": "product", "hot_searches": "social", "shop_reviews": "social"}


@contextmanager
def runtime_with(**flags):
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer(Path(folder)) as redis,
        open_store(settings := load_settings(redis=redis.url, **flags)) as store,
    ):
        yield Runtime(settings, store), redis


def share(options):
    """One window in which every text is new, mined and committed, with Redis's CPU. The worker is warm."""
    rows = []
    for name, channel in WINDOWS.items():
        texts = corpus_texts(options.data, name)[-WINDOW_TEXTS:]
        with runtime_with(idle="0s") as (runtime, _):
            settings = runtime.settings.for_channel(channel)
            inbox, miner, spent = Inbox(runtime, settings), ChannelMiner(runtime, settings), []
            miner.warm_up()
            inbox.post([Record(text, START) for text in texts], name)
            miner.watch()
            miner._stage = miner.committer._stage = lambda stage, spent=spent, redis=inbox.redis: Stage(
                stage, spent, redis
            )
            cpu = cpu_of(inbox.redis)
            assert miner.mine_next()
            miner.commit_ready()
            whole = cpu_of(inbox.redis) - cpu
        products = sum(seconds for stage, seconds in spent if stage in ("products", "register"))
        words = whole - products
        rows.append(
            [f"{name}, {megabytes(texts):.1f} MB", f"{words:.2f}", f"{products:.2f}", f"{products / words:.0%}"]
        )
    print_table(["A window", "CPU seconds without products", "For products", "Added"], rows)


class Stage:
    """Stands in for a stage's histogram, which measures the clock."""

    def __init__(self, name, spent, redis):
        self.name, self.spent, self.redis = name, spent, redis

    @contextmanager
    def time(self):
        cpu = cpu_of(self.redis)
        yield
        self.spent.append((self.name, cpu_of(self.redis) - cpu))


def add(runtime, pane, rows):
    """As a commit does, without the mining of words."""
    lots, zone = LotStore(runtime.store, runtime.settings.for_channel("product")), runtime.settings.zone
    runtime.store.register("product")
    assert lots.write(0, lots.state(), added=lots_of_rows(rows, pane, pane, lots.channel, zone))
    trim_lots(lots, 0, zone)
    return sum(info.size for info in lots.index().lots) / 1e6


def million(_):
    """Each is listed once, by one of 20,000 brands, over 100 days."""
    rng, brands = random.Random(0), invented_terms(20_000, length=3)

    def listings(day, count):
        for _ in range(count):
            brand, model = (
                rng.choice(brands),
                f"{rng.choice('ABCDEFGHKMX')}{rng.choice('ABCDEFGHKMX')}-{rng.randrange(10**5)}",
            )
            title = f"{brand} {model} {rng.choice(GOODS)} {' '.join(rng.sample(QUALITIES, 4))}"
            yield Row(START + day * DAY + rng.randrange(DAY), title, brand=brand)

    with runtime_with() as (runtime, redis):
        stored = [add(runtime, day + 1, listings(day, PRODUCTS // 100)) for day in range(100)][-1]
        with Service(redis.folder, "--role", "serve", "--redis", redis.url) as service, service.api("product") as api:

            def resident():
                status = Path(f"/proc/{service.process.pid}/status").read_text()
                return [int(re.search(rf"{field}:\s*(\d+)", status)[1]) // 1000 for field in ("VmRSS", "VmHWM")]

            def ask(**asked):
                return api.get("/products", params=asked, timeout=600).raise_for_status().json()

            def cpu():
                ticks = Path(f"/proc/{service.process.pid}/stat").read_text().split()[13:15]
                return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

            def cost(**asked):
                before = cpu()
                ask(**asked)
                return cpu() - before

            idle, _ = service.wait_until_ready() and resident()
            first, again = cost(), median(cost() for _ in range(3))
            after_hops = []
            for pane in range(101, 104):
                add(runtime, pane, listings(99, 100))
                after_hops.append(cost())
            filtered = cost(kind=GOODS[0], period="30d")
            known, (held, peak) = ask()["known"], resident()
    print_table(
        [
            "Products",
            "Redis, MB",
            "Server, MB more (peak)",
            "First report, CPU seconds",
            "Again",
            "After a hop",
            "30 days of a kind",
        ],
        [
            [f"{known:,}", f"{stored:.0f}", f"{held - idle} ({peak - idle})"]
            + [f"{seconds:.2f}" for seconds in (first, again, median(after_hops), filtered)]
        ],
    )


def years(options):
    """A title a minute, with no text kept. Half are spliced, so that new wording never runs out."""
    rng, titles, sizes = random.Random(0), corpus_texts(options.data, "deals_2025"), []
    with runtime_with(history="0s") as (runtime, _):
        started = time.process_time()
        for week in range(52 * options.years):
            texts = rng.choices(titles, k=5040) + spliced(titles, 5040, rng)
            sizes.append(
                add(runtime, week + 1, (Row(START + 60 * (10080 * week + at), text) for at, text in enumerate(texts)))
            )
    halves = [max(sizes[week : week + 26]) for week in range(0, len(sizes), 26)]
    print_table(
        ["In half-year", *range(1, len(halves) + 1), "CPU seconds"],
        [["Redis at most, MB", *map(round, halves), round(time.process_time() - started)]],
    )


def main():
    parser, parts = command_line(__doc__), {part.__name__: part for part in (share, million, years)}
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--years", type=int, default=2)
    options = parser.parse_args()
    for name in options.only:
        parts[name](options)


if __name__ == "__main__":
    main()
