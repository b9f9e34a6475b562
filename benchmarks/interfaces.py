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

import openpyxl

import shengci
from benchmarks.common import command_line, corpus_rows, corpus_texts, invented_terms, megabytes, print_table, timings
from tests import support

SIZES = (500, 50_000)
"""Texts; there are twice as many terms, and a twenty-fifth as many labelled texts."""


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


def actions(folder, texts, labelled, redis, api):
    suffixes, plain, words = write_formats(folder, texts), folder / "texts.txt", folder / "words.txt"
    words.write_text("\n".join(invented_terms(2 * len(texts))), "utf-8")
    (folder / "labelled.jsonl").write_text("\n".join(map(json.dumps, labelled)))
    recognizer = shengci.Recognizer.load("commerce")
    batches = [{"texts": texts[start : start + 5000]} for start in range(0, len(texts), 5000)]

    def command(*arguments):
        return partial(support.shengci, *arguments, env={"SHENGCI_REDIS": redis.url, "SHENGCI_CHANNEL": "cli"})

    def posted(path):
        return lambda: [api.post(path, json=batch).raise_for_status() for batch in batches]

    return {
        **{f"mine, CLI, .{suffix}": command("mine", folder / f"texts.{suffix}") for suffix in suffixes},
        "mine, Python": partial(shengci.mine, texts),
        "tag, CLI": command("tag", plain, "--model", "commerce", "--format", "jsonl"),
        "tag, Python": partial(recognizer.tag_many, texts),
        "tag, HTTP": posted("tag"),
        "run --once, CLI": command("run", "--once", plain),
        "post texts, HTTP": posted("texts"),
        "import, CLI": command("lexicon", "import", words),
        "import, HTTP": lambda: api.post("import", content=words.read_bytes()).raise_for_status(),
        "export, CLI": command("lexicon", "export"),
        "export, HTTP": lambda: api.get("export").raise_for_status(),
        "list all, CLI": command("lexicon", "list", "--format", "jsonl"),
        "list all, HTTP": lambda: api.get("export?format=jsonl").raise_for_status(),
        "train recognizer, CLI": command(
            "train", "recognizer", folder / "labelled.jsonl", "--output", folder / "m.npz"
        ),
    }


def seconds(texts, labelled):
    with (
        tempfile.TemporaryDirectory() as name,
        support.RedisServer(folder := Path(name)) as redis,
        support.Service(folder, "--role", "serve", "--redis", redis.url) as service,
        service.wait_until_ready().api("product") as api,
    ):
        api.post("tag", json={"texts": texts[:1]})
        timed = actions(folder, texts, labelled, redis, api)
        return {name: f"{timings(action, 1)[0]:.2f}" for name, action in timed.items()}


def main():
    data = command_line(__doc__).parse_args().data
    texts, labelled = corpus_texts(data, "shop_reviews"), list(corpus_rows(data, "cluener"))
    shengci.mine(texts[-500:])
    columns = [seconds(texts[:size], labelled[: size // 25]) for size in SIZES]
    sizes = [f"{megabytes(texts[:size]):.1f} MB, {2 * size:,} terms" for size in SIZES]
    print_table(["Seconds", *sizes], [[name, *(column[name] for column in columns)] for name in columns[0]])


if __name__ == "__main__":
    main()
