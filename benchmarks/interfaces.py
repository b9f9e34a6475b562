"""Each feature through each interface, and each file format, on a small and a large input. Kafka is in `stream`.

python -m benchmarks.interfaces --data DIR
"""

import csv
import gzip
import html
import json
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import openpyxl

import shengci
from benchmarks.common import command_line, corpus_rows, corpus_texts, invented_terms, print_table, timings
from tests import support

SHARES = (100, 1)
"""The small input has one in a hundred of the large one's rows."""
INTERFACES = ("CLI", "Python", "HTTP")


class Inputs(NamedTuple):
    deals: list[dict]
    headlines: list[str]
    catalogue: list[dict]
    queries: list[str]
    labelled: list[dict]
    terms: list[str]

    @classmethod
    def read(cls, data):
        return cls(
            list(corpus_rows(data, "deals_2025")),
            corpus_texts(data, "hot_searches_2026"),
            list(corpus_rows(data, "catalogue_clothes", "catalogue_office")),
            corpus_texts(data, "shop_queries")[:10_000],
            list(corpus_rows(data, "cluener"))[:2000],
            invented_terms(100_000),
        )


def write_formats(folder, texts):
    objects = [{"text": text} for text in texts]
    contents = {
        "txt": "\n".join(texts).encode(),
        "gbk.txt": "\n".join(texts).encode("gb18030"),
        "txt.gz": gzip.compress("\n".join(texts).encode()),
        "jsonl": "\n".join(json.dumps(each, ensure_ascii=False) for each in objects).encode(),
        "json": json.dumps(objects, ensure_ascii=False).encode(),
        "html": ("<meta charset=utf-8>" + "".join(f"<p>{html.escape(text)}" for text in texts)).encode(),
    }
    for suffix, content in contents.items():
        (folder / f"texts.{suffix}").write_bytes(content)
    rows, book = [("id", "text"), *enumerate(texts)], openpyxl.Workbook()
    with (folder / "texts.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    for row in rows:
        book.active.append(row)
    book.save(folder / "texts.xlsx")
    return [*contents, "csv", "xlsx"]


def write_lines(path, rows):
    lines = (row if isinstance(row, str) else json.dumps(row, ensure_ascii=False) for row in rows)
    path.write_text("\n".join(lines), "utf-8")
    return path


def actions(folder, given, redis, service):
    """For each feature, a call for each of INTERFACES that has it. Later ones use what earlier ones have stored."""
    texts = [row["text"] for row in given.deals]
    suffixes = write_formats(folder, texts)
    deals, catalogue, labelled = (
        write_lines(folder / f"{name}.jsonl", getattr(given, name)) for name in ("deals", "catalogue", "labelled")
    )
    headlines, terms = (write_lines(folder / f"{name}.txt", getattr(given, name)) for name in ("headlines", "terms"))
    commerce, general = map(shengci.Recognizer.load, ("commerce", "general"))

    def command(*arguments, channel="product", stdin=None):
        env = {"SHENGCI_REDIS": redis.url, "SHENGCI_CHANNEL": channel}
        return partial(support.shengci, *arguments, stdin=stdin, env=env)

    def sent(method, path, bodies=({},), channel="product"):
        def send():
            with service.api(channel) as api:
                for body in bodies:
                    api.request(method, path, **body).raise_for_status()

        return send

    def posted(path, items, key="texts", channel="product"):
        batches = [{"json": {key: items[start : start + 5000]}} for start in range(0, len(items), 5000)]
        return sent("POST", path, batches, channel)

    def uploaded(path, file, channel):
        return sent("POST", path, [{"content": file.read_bytes(), "params": {"name": file.name}}], channel)

    def rewrite():
        shengci.QueryRewriter(catalogue=texts).rewrite(given.queries)

    prefixes = [{"params": {"q": query[:2]}} for query in given.queries[:100]]
    return {
        **{f"mine, .{suffix}": [command("mine", folder / f"texts.{suffix}")] for suffix in suffixes},
        "mine deals": [command("mine", deals), partial(shengci.mine, texts)],
        "tag deals": [
            command("tag", deals, "--model", "commerce", "--format", "jsonl"),
            partial(commerce.tag_many, texts),
            posted("tag", texts),
        ],
        "tag headlines": [
            command("tag", headlines, "--model", "general", "--format", "jsonl"),
            partial(general.tag_many, given.headlines),
        ],
        "segment": [None, partial(shengci.segment, texts), posted("segment", texts)],
        "products of a file": [
            command("products", deals, "--baseline", catalogue),
            partial(shengci.products, deals, baseline=catalogue),
        ],
        "trends of a file": [command("trends", deals), partial(shengci.trends, deals)],
        "store a file's texts": [None, None, uploaded("files", deals, "files")],
        "store posted texts": [None, None, posted("texts", given.deals, channel="posts")],
        "store and mine": [command("run", "--once", deals, "--window", "30d", "--hop", "30d")],
        "products of a channel": [command("products"), None, sent("GET", "products")],
        "trends of a channel": [command("trends"), None, sent("GET", "trends")],
        "rewrite queries": [
            command("search", "query", stdin="\n".join(given.queries)),
            rewrite,
            posted("query", given.queries, "queries"),
        ],
        "100 suggestions": [None, None, sent("GET", "suggest", prefixes)],
        "add corrections": [
            command("corrections", "add", labelled, channel="cli"),
            None,
            posted("corrections", given.labelled, channel="http"),
        ],
        "import terms": [command("lexicon", "import", terms, channel="cli"), None, uploaded("import", terms, "http")],
        "export": [command("lexicon", "export", channel="cli"), None, sent("GET", "export", channel="http")],
        "list all terms": [
            command("lexicon", "list", "--format", "jsonl", channel="cli"),
            None,
            sent("GET", "export?format=jsonl", channel="http"),
        ],
        "train a recognizer": [command("train", "recognizer", labelled, "--output", folder / "model.npz")],
    }


def seconds(given):
    with (
        tempfile.TemporaryDirectory() as name,
        support.RedisServer(folder := Path(name)) as redis,
        support.Service(folder, "--role", "serve", "--redis", redis.url) as service,
        service.wait_until_ready().api("product") as api,
    ):
        api.post("tag", json={"texts": ["生词"]})
        return {
            (feature, interface): f"{timings(call, 1)[0]:.2f}"
            for feature, calls in actions(folder, given, redis, service).items()
            for interface, call in zip(INTERFACES, calls, strict=False)
            if call
        }


def main():
    everything = Inputs.read(command_line(__doc__).parse_args().data)
    # The first round only compiles and loads what the others need.
    _, small, large = (seconds(Inputs(*(rows[::share] for rows in everything))) for share in (SHARES[0], *SHARES))
    print(", ".join(f"{len(rows):,} {name}" for name, rows in everything._asdict().items()), "\n")
    rows = [
        [
            feature,
            *(
                "; ".join(size[feature, each] for size in (small, large) if (feature, each) in size)
                for each in INTERFACES
            ),
        ]
        for feature in dict.fromkeys(feature for feature, _ in small)
    ]
    print_table(["Seconds: small; large", *INTERFACES], rows)


if __name__ == "__main__":
    main()
