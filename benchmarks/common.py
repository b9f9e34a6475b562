"""What every benchmark needs: its command line, the corpora, clocks, and a table for the result."""

import argparse
import random
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from shengci.core.corpora import Corpora
from shengci.core.json_lines import read_lines

SPEED_CORPORA = ("shop_titles", "shop_queries", "shop_reviews", "shop_deals", "hot_searches")
"""Together, 31 MB of text."""


def command_line(description):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="the folder of corpora")
    return parser


def corpus_rows(data, *names):
    """Each line as a dict, to send on as it is or for the fields that `Corpora` does not read."""
    for name in names:
        yield from read_lines(data / f"{name}.jsonl.gz", dict)


def corpus_texts(data, *names):
    return [record.text for name in names for record in Corpora(data).records(name)]


def megabytes(texts):
    return sum(len(text.encode()) for text in texts) / 1e6


def spliced(texts, count, rng):
    """Each is the start of one real text and the end of another, so new combinations never run out."""
    pairs = zip(rng.choices(texts, k=count), rng.choices(texts, k=count), strict=True)
    return [head[: len(head) // 2] + tail[len(tail) // 2 :] for head, tail in pairs]


def invented_terms(count, seed=0, length=4):
    rng, characters = random.Random(seed), [chr(code) for code in range(0x4E00, 0x6E00)]
    return ["".join(rng.choices(characters, k=length)) for _ in range(count)]


class Cost(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float


def measure(command):
    """A whole process, by GNU time: a child forked from here would start with this process's memory."""
    with tempfile.NamedTemporaryFile("r") as report:
        timed = ["time", "-f", "%e %U %S %M", "-o", report.name, *command]
        done = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        assert done.returncode == 0, done.stderr[-2000:]
        seconds, user, system, kilobytes = map(float, report.read().split())
    return Cost(seconds, user + system, kilobytes / 1000)


def timings(action, repeats):
    """The seconds that each call took, the quickest first."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - started)
    return sorted(seconds)


def print_table(header, rows):
    """In Markdown, as the docs quote it."""
    for cells in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, cells)), "|")
    print(flush=True)
