"""How well reports find new products, and what they cost.

python -m benchmarks.products --data DIR [--only deals headlines catalogues cost] [--months 2025-07 ...] [--lists DIR]
"""

import calendar
import random
import re
import resource
import time
import zlib
from datetime import date, datetime
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np

from benchmarks.common import command_line, corpus_rows, corpus_texts, invented_terms, print_table
from shengci.core.corpora import Corpora
from shengci.lexicon.folding import fold
from shengci.lexicon.stated_brands import brand_names
from shengci.miner.products.knowledge import Knowledge
from shengci.miner.products.register import Register
from shengci.miner.products.report import product_report
from shengci.miner.products.rows import ProductQuestion
from shengci.miner.products.sightings import AT_ONCE, Flag
from shengci.miner.rows import Row
from shengci.product_reading import entities_of, read_products, sightings_of
from shengci.recognizer.model import load_model
from shengci.services.defaults import DEFAULT_ZONE, time_zone

ZONE = time_zone(DEFAULT_ZONE)
OPENING = re.compile(r"(?:[^ ]*:)? *([\u4e00-\u9fff]{2,6}|[a-z][a-z'&.-]{2,15}) +([^ ]+)")
TOP, DAY = 100, 86400


def plain(text):
    return re.sub(r"[\W_]+", "", fold(text))


def dated_rows(data, *names):
    return [Row(datetime.fromisoformat(row["ts"]).timestamp(), row["text"]) for row in corpus_rows(data, *names)]


def register_of(rows):
    register = Register()
    for start in range(0, len(rows), AT_ONCE):
        register.add(read_products(rows[start : start + AT_ONCE], (), ZONE))
    return register


def midnight(day):
    return datetime(day.year, day.month, day.day, tzinfo=ZONE).timestamp()


def report_on(rows, first, last):
    """As on the last day, when nothing later had been read."""
    register = register_of([row for row in rows if row.ts < midnight(last) + DAY])
    return product_report(
        register, ProductQuestion(days=(last - first).days + 1, end=last, limit=None), Knowledge(), ZONE
    )


def new_openings(rows, first, last):
    """With no tagger: the words that open a month's titles before a blank, and that no earlier title holds."""
    earlier = "\n".join(plain(row.text) for row in rows if row.ts < midnight(first))
    texts = [row.text for row in rows if midnight(first) <= row.ts < midnight(last) + DAY]
    openings = {plain(found[1]): text for text in texts if (found := OPENING.match(fold(text)))}
    return {word: text for word, text in openings.items() if word not in earlier}


def digest(name):
    """Labels are kept by this, so that their files hold no words of a corpus."""
    return f"{zlib.crc32(plain(name).encode()):08x}"


def labels_of(name):
    lines = Path(__file__).with_name(f"{name}.tsv").read_text().splitlines()
    return {(report, key): label == "1" for report, key, label in map(str.split, lines[1:])}


def share(found):
    return f"{np.mean(found):.2f} of {len(found)}" if found else "none labelled"


def right_at_top(name, report):
    """A row with no label counts as wrong."""
    labels = labels_of("product_rows")
    found = [labels.get((name, digest(row.name))) for row in report.products[:TOP]]
    return f"{share(list(map(bool, found)))}; {found.count(None)} with no label"


def save(lists, name, lines):
    if lists:
        (lists / f"{name}.tsv").write_text(
            "".join("\t".join(" ".join(str(cell).split()) for cell in line) + "\n" for line in lines)
        )


def deals(options):
    rows, labels, table = dated_rows(options.data, "deals_2025"), labels_of("new_brands"), []
    for month in options.months:
        first = date.fromisoformat(f"{month}-01")
        last = first.replace(day=calendar.monthrange(first.year, first.month)[1])
        report, openings = report_on(rows, first, last), new_openings(rows, first, last)
        named = [(row.brand or "", *row.spellings) for row in report.products if row.new == "brand"]
        listed = {plain(part) for names in named for name in names for part in (name, *name.split()[:2])}
        brands = [word in listed for word in openings if labels.get((month, digest(word)))]
        found = share([word in listed for word in openings]), share(brands), right_at_top(month, report)
        table.append((month, report.texts, *report.counts.values(), *found))
        save(options.lists, month, [(row.name, row.new, row.kind, row.now, row.example) for row in report.products])
        save(options.lists, f"{month}-openings", [(word, int(word in listed), text) for word, text in openings.items()])
    counts = "Titles", "Rows: brand", "product", "kind", "rising"
    print_table(("Month", *counts, "New openings listed", "Those labelled brands", "First 100 right"), table)


def headlines(options):
    rows = dated_rows(options.data, "hot_searches", "hot_searches_2026")
    report = report_on(rows, date(2026, 1, 1), date(2026, 3, 31))
    listed = {plain(name).removesuffix("系列") for row in report.products for name in (row.name, *row.spellings)}
    found = {name: plain(name) in listed for name in Corpora(options.data).new_names()["product"]}
    table = [(report.total, share(list(found.values())), right_at_top("2026", report))]
    print_table(("Rows", "Products listed by their exact names", "First 100 right"), table)
    print("Missed:", *(name for name, is_listed in found.items() if not is_listed), "\n")
    save(options.lists, "2026", [(row.name, row.new, row.now, row.example) for row in report.products])


def catalogues(options):
    """A stated name is scored where the title holds it. It is found if it is a whole part of the product's name."""
    table = []
    for name in "catalogue_clothes", "catalogue_devices":
        records = list(corpus_rows(options.data, name))
        lot = read_products([Row(None, record["title"]) for record in records], (), ZONE)
        brands, models = [], []
        for record, line in zip(records, lot.where(~lot.has(Flag.FURTHER)).name_lines, strict=True):
            title, (brand, other, model, *_) = plain(record["title"]), line.split("\t")
            if stated := {plain(each) for each in brand_names(record.get("brand") or "") if plain(each) in title}:
                brands.append(bool(stated & {plain(brand), plain(other), plain(brand + other)}))
            if name == "catalogue_devices":
                # The title is the device's name, so the model is all of it after the brand.
                models.append(bool(model) and title in (plain(brand + other + model), plain(model)))
            else:
                codes = {plain(each) for field in ("型号", "货号") for each in record["attributes"].get(field, ())}
                if codes := {code for code in codes if len(code) > 2 and re.search(r"\d", code) and code in title}:
                    models.append(bool(codes & {plain(model), *map(plain, model.split())}))
        table.append((name, share(brands), share(models)))
    print_table(("Catalogue", "Brand", "Model"), table)


def cpu(action):
    started = time.process_time()
    result = action()
    return time.process_time() - started, result


def cost(options):
    """Each product has a code of its own and one of 50,000 brands, before a real title."""
    titles = corpus_texts(options.data, "shop_titles")
    rng, brands, start = random.Random(0), invented_terms(50_000, length=3), midnight(date(2025, 1, 1))
    product_report(
        register_of([Row(start, title) for title in titles[:100]]), ProductQuestion(search="a"), Knowledge(), ZONE
    )
    tails = rng.sample(titles, AT_ONCE)
    entities = entities_of([f"某某牌 KX0000000 {tail}" for tail in tails], load_model("commerce"))
    before, register, adding = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, Register(), 0
    for first in range(0, options.products, AT_ONCE):
        rows = [
            Row(start + 365 * DAY * number / options.products, f"{brand} KX{number:07} {tail}", brand=brand)
            for number, brand, tail in zip(count(first), rng.choices(brands, k=AT_ONCE), tails)
        ]
        lot = sightings_of(rows, [row.text for row in rows], entities, ZONE)
        adding += cpu(partial(register.add, lot))[0]
    table = []
    for name, days, is_changed in ("7d", 7, True), ("7d, nothing read since", 7, False), ("30d", 30, True):
        register.memo = (None, None) if is_changed else register.memo
        seconds, report = cpu(partial(product_report, register, ProductQuestion(days=days), Knowledge(), ZONE))
        table.append((name, report.total, f"{seconds:.2f}"))
    memory = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1000
    print(f"{report.known:,} products: {adding:.1f} CPU s to add, {memory:.0f} MB at the peak")
    print_table(("Period", "Rows", "CPU s"), table)


def main():
    parts = {part.__name__: part for part in (deals, headlines, catalogues, cost)}
    parser = command_line(__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--months", nargs="+", default=["2025-10", "2025-11", "2025-12"])
    parser.add_argument("--products", type=int, default=1_000_000, help="how many the costed register holds")
    parser.add_argument("--lists", type=Path, help="a folder for the reports, to label them")
    options = parser.parse_args()
    for name in options.only:
        parts[name](options)


if __name__ == "__main__":
    main()
