"""What `make run` does: mine the sample (or the file in $INPUT), show what it finds, then serve the page."""

import csv
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC
from pathlib import Path

from shengci import QueryRewriter, Recognizer, Snapshot, products, segment
from shengci.miner.rows import Row
from shengci.miner.trends.archive import Archive
from shengci.miner.trends.chunks import chunks_of
from shengci.services.tables import harmless

SHENGCI = [sys.executable, "-m", "shengci"]
HERE = Path(__file__).parent
SHOWN = 20
MISTYPED = "我想买冲电宝"


def shengci(*arguments: str) -> str:
    done = subprocess.run([*SHENGCI, *arguments], stdout=subprocess.PIPE, encoding="utf-8")
    if done.returncode:
        sys.exit(done.returncode)
    return done.stdout


def show(channel: str, path: str) -> None:
    print(f"\n== {channel}: {path}", flush=True)
    shengci("run", "--once", "--channel", channel, "--", path)
    listed = shengci("lexicon", "list", "--channel", channel, "--format", "jsonl")
    terms = [json.loads(line) for line in listed.splitlines()]
    print(
        f"{len(terms)} new terms:",
        harmless("  ".join(term["term"] for term in terms[:SHOWN])),
        "..." * (len(terms) > SHOWN),
    )
    examples = [example for term in terms[:SHOWN] for example in term["examples"]]
    pairs = zip(segment(examples), segment(examples, Snapshot(term["term"] for term in terms)), strict=True)
    if best := max(pairs, key=lambda pair: len(pair[0]) - len(pair[1]), default=None):
        for name, words in zip(("before", "after"), best, strict=True):
            print(f"{name:>6}:", harmless(" / ".join(word for word in words if word.strip())))


def shop_lines() -> list[str]:
    """The sample shop's new products, and a search of its catalogue."""
    catalogue, changes = sample("goods.csv"), sample("goods-changes.jsonl")
    news = products(changes, baseline=catalogue)
    with Path(catalogue).open(encoding="utf-8", newline="") as file:
        [query] = QueryRewriter(catalogue=[row["title"] for row in csv.DictReader(file)]).rewrite([MISTYPED])
    return [
        f"\n== What {changes} adds to {catalogue}",
        *(f"new {row.new}: {row.name}" for row in news),
        f"\n== A search of {catalogue}",
        f"    typed: {MISTYPED}",
        f"corrected: {query.corrected or MISTYPED}",
    ]


def sample(name: str) -> str:
    return os.path.relpath(HERE / name)


def compile_later_stages() -> None:
    Recognizer.load("general", "org", lexicon=["生词"]).tag("生词")
    archive = Archive("texts")
    archive.extend([1], chunks_of([Row(None, "生词", arrived=time.time())], UTC))
    archive.tallies(["生词"], [0])


def main() -> None:
    own = os.environ.get("INPUT")
    # The sample's invented brands stay out of the folder that your own text goes to.
    os.environ.setdefault("SHENGCI_DATA_DIR", "shengci-data" if own else ".build/sample-data")
    inputs = {"product": own} if own else {name: sample(f"{name}.txt") for name in ("product", "social")}
    # On a first run, this thread compiles the later stages' kernels while mining compiles its own.
    meanwhile = ThreadPoolExecutor(1)
    meanwhile.submit(compile_later_stages)
    shop = None if own else meanwhile.submit(shop_lines)
    for channel, path in inputs.items():
        show(channel, str(Path(path).expanduser()))
    if shop:
        print(*shop.result(), sep="\n")
    print("\nServing the review page; Ctrl-C stops it.", flush=True)
    os.execv(sys.executable, [*SHENGCI, "run"])


if __name__ == "__main__":
    main()
