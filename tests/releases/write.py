"""Has a release store things as its users do, and keeps them with what it printed for them.

python -m tests.releases.write PATH/TO/THAT/RELEASE/bin/shengci tests/releases/VERSION
"""

import gzip
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.releases.questions import CUSTOMER, PERSONAL, QUESTIONS, answers, command_in
from tests.support import eventually, json_lines
from tests.texts import in_clear_contexts, invented_brands, listings, posts

BRANDS = list(dict.fromkeys(invented_brands(41)))
SAMPLES = Path(__file__).parents[2] / "samples"
DOSAGES = [("每天服用", "两次"), ("医生开了", "和维生素"), ("", "不能空腹吃"), ("请问", "有副作用吗")]


def write_inputs(folder):
    def write(name, lines):
        (folder / name).write_text("".join(f"{line}\n" for line in lines), "utf-8")

    def dated(texts, day):
        rows = ({"text": text, "ts": f"2026-01-{day:02}T08:{minute % 60:02}:00"} for minute, text in enumerate(texts))
        return [json.dumps(row, ensure_ascii=False) for row in rows]

    def labelled(name, before, after):
        entity = {"start": len(before), "end": len(before + name), "type": "药品"}
        return json.dumps({"text": before + name + after, "entities": [entity]})

    sample = (SAMPLES / "product.txt").read_text("utf-8").splitlines()[:60]
    spelled = [*listings("Lumo岚", 12), *listings("LUMO岚", 8), *listings("Vexa", 12), *listings("VEXA", 8)]
    unreadable = ['{"text": "没有结尾', '{"text": "日期不明", "ts": "1/5/2026"}']
    write(
        "titles.jsonl",
        [*dated([*sample, *spelled], 5), *unreadable, *dated(listings("岚朵薇") + listings("珂缇娅"), 6)],
    )
    write("posts.jsonl", dated([*in_clear_contexts("锈鹿电波", "band"), *in_clear_contexts("恒驰科技", "org")], 5))
    write("queued.jsonl", dated(posts("显眼包"), 20))
    write("open.jsonl", dated(posts("雾屿岛"), 28))
    write("shop.jsonl", shop_rows())
    write("shop-undated.txt", listings("芙翎瑟"))
    write("shop-undated.csv", ["下单日,标题", *(f"2026-01-09,{text}" for text in listings("澜栖蔻"))])
    write("shop-queued.jsonl", dated([f"{text} {PERSONAL[0]}" for text in listings("沐莱茜")], 25))
    write("words.txt", ["茶小蔓 100 nz", "苔米熊 0"])
    write("brands.txt", (text for brand in BRANDS for text in listings(brand, 8)))
    # Rejecting sound brands gives a ranker that cannot be mistaken for the shipped one.
    write("rejected.txt", BRANDS)
    write("labelled.jsonl", (labelled(name, *DOSAGES[number % 4]) for number, name in enumerate(BRANDS)))
    write("dosages.txt", (before + name + after for name in invented_brands(2, seed=1) for before, after in DOSAGES))


def shop_rows():
    """Three weeks of signed titles, with a brand's two names, a word that rises, and a customer's own data."""
    private = " ".join(PERSONAL)
    days = {day: listings("岚朵薇", 12, seed=day) + listings("珂缇娅", 8 * (day > 14), day) for day in range(1, 22)}
    rows = [
        {"text": text, "ts": f"2026-01-{day:02}T09:00", "author": f"buyer{number % 5}"}
        for day, texts in days.items()
        for number, text in enumerate(texts)
    ]
    paired = [f"Philips/飞利浦 {goods} {private}" for goods in ("电动牙刷 家用", "剃须刀 男士", "电吹风 大功率")]
    own = [*paired, *(f"{text} {data}" for text, data in zip(listings("萱瑟菲"), PERSONAL * 5, strict=False))]
    rows += [{"text": text, "ts": "2026-01-20T10:00", "author": CUSTOMER} for text in own]
    rows.append({"text": f"日期不明 {private}", "ts": "1/5/2026", "author": CUSTOMER})
    return [json.dumps(row, ensure_ascii=False) for row in rows]


def store(program, folder):
    shengci = command_in(program, folder)
    shengci("run --once titles.jsonl")
    shengci("run --once posts.jsonl --channel social --review")
    for decision in [
        "import words.txt --by importer",
        "release create spring --by publisher",
        "add 𠮷野屿 A字岚裙 --type product --by curator",
        "retype 岚朵薇 --type 品牌 --by curator",
        "reject 岚朵薇 --by reviewer",
        "retype 珂缇娅 --type shop --by curator",
        "release create summer --by publisher",
        "release pin spring",
        "reject 珂缇娅 A字岚裙 --by reviewer",
        "approve 锈鹿电波 --channel social --by curator",
        "release create spring --channel social --by publisher",
    ]:
        shengci(f"lexicon {decision}")
    shengci("run --once shop.jsonl shop-undated.txt shop-undated.csv --channel shop")
    shengci("alias add 番茄 西红柿 --channel shop --by curator")
    shengci("backup backup.gz")
    shengci("run --once shop-queued.jsonl --channel shop --role ingest")
    shengci("run --once queued.jsonl --channel social --role ingest")

    def social():
        return json_lines(shengci("status --channel social --format jsonl"))[0]

    # A pipe that has not ended leaves its panes open.
    command = [*program, "run", "-", "--channel", "social", "--role", "ingest"]
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE) as ingest:
        before, rows = social()["stored"], (folder / "open.jsonl").read_bytes()
        ingest.stdin.write(rows)
        ingest.stdin.flush()
        eventually(lambda: social()["stored"] == before + rows.count(b"\n"))
        ingest.terminate()
        ingest.wait()
    assert social()["open_panes"]
    assert social()["pending_jobs"]
    shengci("train ranker brands.txt --rejected rejected.txt --output ranker.npz")
    shengci("train recognizer labelled.jsonl --output recognizer.npz")


def main():
    program, kept = [sys.argv[1]], Path(sys.argv[2])
    # It could put this checkout's code in the release's place.
    os.environ.pop("PYTHONPATH", None)
    kept.mkdir()
    with tempfile.TemporaryDirectory() as name:
        write_inputs(folder := Path(name))
        store(program, folder)
        inputs = "titles.jsonl", "brands.txt", "dosages.txt", "shop.jsonl", "shop-undated.csv"
        for file in ("backup.gz", "ranker.npz", "recognizer.npz", *inputs):
            shutil.copyfile(folder / file, kept / file)
        with tarfile.open(kept / "data.tar.gz", "w:gz") as archive:
            # The log names the machine.
            archive.add(
                folder / "shengci-data",
                "shengci-data",
                filter=lambda each: None if each.name.endswith(".log") else each,
            )
    printed = {}
    for name in QUESTIONS:
        with tempfile.TemporaryDirectory() as copy:
            printed[name] = answers(program, kept, Path(copy), name)
    (kept / "printed.json.gz").write_bytes(gzip.compress(json.dumps(printed, ensure_ascii=False, indent=1).encode()))


if __name__ == "__main__":
    main()
