"""What every benchmark needs: its command line, the corpora, and a table for the result."""

import argparse
import gzip
import json
from pathlib import Path

SPEED_CORPORA = ("shop_titles", "shop_queries", "shop_reviews", "shop_deals", "hot_searches")
"""Together, 31 MB of text."""


def command_line(description):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="the folder of corpora")
    return parser


def corpus_rows(data, *names):
    for name in names:
        with gzip.open(data / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
            yield from map(json.loads, lines)


def corpus_texts(data, *names):
    return [row["text"] for row in corpus_rows(data, *names)]


def print_table(header, rows):
    """In Markdown, as the docs quote it."""
    for cells in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, cells)), "|")
    print(flush=True)
