"""Tagging on one core beside jieba.posseg, and how soon a change in Redis shows with a million terms loaded.

python -m benchmarks.tagging --data DIR
"""

import random
import subprocess
import tempfile
import threading
import time
from functools import partial
from pathlib import Path
from statistics import median

import jieba.posseg

from benchmarks.common import command_line, corpus_texts, invented_terms, megabytes, print_table, timings
from shengci import Recognizer
from shengci.lexicon.snapshot import Snapshot
from shengci.services.lexicon_store.curation import Curator
from shengci.services.lexicon_store.follower import Follower
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.settings import load_settings
from shengci.services.store.connection import open_store
from tests.support import SHENGCI, RedisServer

CORPORA = {"commerce": "shop_titles", "org": "shop_reviews", "music": "hot_searches", "general": "hot_searches"}
SHORT = "歌手周杰伦在清华大学演唱了《晴天》"


def against_jieba(data):
    rows = []
    for model, corpus in CORPORA.items():
        texts = random.Random(0).sample(corpus_texts(data, corpus), 10_000)
        recognizer, size = Recognizer.load(model), megabytes(texts)
        ours = timings(partial(recognizer.tag_many, texts), 5)[0]
        theirs = timings(lambda texts=texts: [jieba.posseg.lcut(text) for text in texts], 2)[0]
        short = [median(timings(partial(tag, SHORT), 2000)) * 1e6 for tag in (recognizer.tag, jieba.posseg.lcut)]
        rates = [f"{size / ours:.1f}", f"{size / theirs:.2f}", f"{theirs / ours:.0f}"]
        rows.append([model, corpus, *rates, *(f"{each:.0f}" for each in short)])
    print_table(["Model", "Text", "MB/s", "posseg MB/s", "Ratio", "Short text, µs", "posseg, µs"], rows)


def live_changes(terms=1_000_000, changes=200):
    with tempfile.TemporaryDirectory() as folder, RedisServer(Path(folder)) as redis:
        words = "\n".join(invented_terms(terms)).encode()
        subprocess.run([*SHENGCI, "lexicon", "import", "-", "--redis", redis.url], input=words, check=True)
        settings = load_settings(redis=redis.url)
        with open_store(settings) as store:
            lexicon = Lexicon(store, settings.for_channel("product"))
            live, done = Follower(lexicon, Snapshot), threading.Event()
            live.step()

            def follow():
                while not done.is_set():
                    live.step()

            (follower := threading.Thread(target=follow)).start()
            recognizer, delays, pauses = Recognizer.load("commerce", lexicon=live.copy), [], []
            recognizer.tag(SHORT)
            for term in invented_terms(changes, seed=1, length=7):
                started, seen = time.perf_counter(), False
                Curator(lexicon, by="benchmark").add([term], kind="new")
                while not seen:
                    before = time.perf_counter()
                    seen = any(entity.type == "new" for entity in recognizer.tag(term))
                    pauses.append(time.perf_counter() - before)
                delays.append(time.perf_counter() - started)
            done.set()
            follower.join()
    row = [f"{terms:,}", f"{sorted(delays)[changes * 99 // 100] * 1000:.0f}", f"{max(pauses) * 1000:.0f}"]
    print_table(["Terms loaded", "Change to tag at p99, ms", "Longest call to tag, ms"], [row])


if __name__ == "__main__":
    against_jieba(command_line(__doc__).parse_args().data)
    live_changes()
