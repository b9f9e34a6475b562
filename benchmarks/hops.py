"""What hops cost: a week of posts in 2-hour hops against one hop, and a small hop on a full window.

python -m benchmarks.hops --data DIR [--only posts titles]
"""

import json
import random
import resource
import tempfile
from pathlib import Path

from benchmarks.common import command_line, corpus_texts, measure, megabytes, print_table
from shengci.services.ingest.inbox import Inbox
from shengci.services.records.decoder import Record
from shengci.services.runtime import Runtime
from shengci.services.settings import load_settings
from shengci.services.store.connection import open_store
from shengci.services.windows.mine_worker import ChannelMiner
from tests.support import SHENGCI, RedisServer, json_lines, shengci

POSTS, SMALL_HOP, SMALL_HOPS = 100_000, 100, 40
WEEK = 7 * 86400
START = 2922 * WEEK - 8 * 3600
"""A boundary of weekly hops in the default zone."""
CORPORA = {"posts": ("social", "shop_reviews", "msra_train"), "titles": ("product", "shop_titles", "shop_queries")}


def cpu_of(client):
    """This process's and Redis's."""
    server, own = client.info("cpu"), resource.getrusage(resource.RUSAGE_SELF)
    return server["used_cpu_sys"] + server["used_cpu_user"] + own.ru_utime + own.ru_stime


def week(name, channel, texts, folder):
    path, rows, found = folder / "week.jsonl", [], []
    lines = ({"text": text, "ts": START + WEEK * number // len(texts)} for number, text in enumerate(texts))
    path.write_text("".join(f"{json.dumps(line, ensure_ascii=False)}\n" for line in lines), "utf-8")
    for hop in ("7d", "2h"):
        (data := folder / f"{name}-{hop}").mkdir()
        with RedisServer(data) as redis, open_store(load_settings(redis=redis.url)) as store:
            where = ["--channel", channel, "--redis", redis.url]
            cpu = measure([*SHENGCI, "run", "--once", "--hop", hop, path, *where]).cpu
            server = store.client(channel).info("cpu")
            changes = json_lines(shengci("lexicon", "changes", "--format", "jsonl", *where).stdout)
            found.append(set(shengci("lexicon", "export", "--format", "ik", *where).stdout.splitlines()))
        rows.append([hop, cpu + server["used_cpu_sys"] + server["used_cpu_user"], len(found[-1])])
        rows[-1] += [sum(change["action"] == "retracted" for change in changes), len(found[0] & found[-1])]
    print_table(
        [
            f"{name}, {megabytes(texts):.0f} MB: hop",
            "CPU seconds",
            "Times",
            "Terms",
            "Retractions",
            "Of one hop's terms",
        ],
        [
            [hop, f"{cpu:.1f}", f"{cpu / rows[0][1]:.1f}", f"{terms:,}", retracted, f"{shared / len(found[0]):.1%}"]
            for hop, cpu, terms, retracted, shared in rows
        ],
    )


def small_hops(name, channel, texts, later, folder):
    """In a running worker. The later hops have enough of the earlier ones to read back through."""
    (data := folder / f"{name}-small").mkdir()
    with RedisServer(data) as redis, open_store(settings := load_settings(redis=redis.url, idle="0s")) as store:
        runtime, options = Runtime(settings, store), settings.for_channel(channel)
        inbox, miner = Inbox(runtime, options), ChannelMiner(runtime, options)
        miner.warm_up()

        def hop(texts, minute):
            for start in range(0, len(texts), SMALL_HOP):
                records = [Record(text, START + 60 * minute) for text in texts[start : start + SMALL_HOP]]
                inbox.post(records, f"{minute} {start}")
            cpu = cpu_of(inbox.redis)
            miner.watch()
            assert miner.mine_next()
            miner.commit_ready()
            return cpu_of(inbox.redis) - cpu

        whole = hop(texts, 0)
        costs = [hop(later[number * SMALL_HOP :][:SMALL_HOP], number + 1) for number in range(SMALL_HOPS)]
    print_table(
        [f"{name}: a whole window, CPU seconds", f"The dearest of {SMALL_HOPS} hops of {SMALL_HOP} after it", "Share"],
        [[f"{whole:.2f}", f"{max(costs):.3f}", f"1/{whole / max(costs):.0f}"]],
    )


def main():
    parser = command_line(__doc__)
    parser.add_argument("--only", nargs="+", choices=CORPORA, default=list(CORPORA))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in options.only:
            channel, *corpora = CORPORA[name]
            texts = random.Random(0).sample(corpus_texts(options.data, *corpora), POSTS + SMALL_HOPS * SMALL_HOP)
            week(name, channel, texts[:POSTS], Path(folder))
            small_hops(name, channel, texts[:POSTS], texts[POSTS:], Path(folder))


if __name__ == "__main__":
    main()
