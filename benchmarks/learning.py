"""What a channel learns from bare text under default settings: its terms' types, and how much better it then tags."""

import json
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import contextmanager
from pathlib import Path

import shengci
from benchmarks.common import command_line, corpus_rows, corpus_texts, print_table
from shengci.core.corpora import Corpora
from shengci.lexicon.folding import fold
from shengci.recognizer.entities import BROADER_TYPES, COMMERCE_TYPES
from shengci.recognizer.evaluation import ALL_TYPES, score_spans
from shengci.recognizer.training.sentences import listed_brands
from shengci.services.defaults import default_models

FLOORS = {"whole": 0.95, "kept": 0.9, "typed right": 0.85, "type precision": 0.93, "brands and products": 0.9}
FLOORS |= {"all of a shop's types": 0.9, "typed in deals": 0.8}
FLOORS_AFTER = {"2026: uses of new works": 0.85, "2026: works": 0.54, "2026: people and works": 0.905}
# The shipped ranker's training text held these works, so they are not scored. Delete this when it is next retrained.
SEEN_BY_RANKER = (
    "冰湖重生|十日终焉|唐宫奇案|太平年|将门独后|小城大事|尚公主|归鸾|得闲谨制|惊蛰无声|成何体统|星河入梦|月鳞绮纪|"
    "玉茗茶骨|生命树|白日提灯|轧戏|逐玉|长安二十四计"
)
HELD_OUT_YEAR, LABELLED_MONTHS = "2023", ("2023-08", "2023-09")
AS_KINDS = BROADER_TYPES | {"model": "product", "series": "product"}
NAMES = ("person", "place", "org", "work", "product")
WORKS = dict.fromkeys(["work", "song", "album"], "work")
PEOPLE_AND_WORKS = WORKS | dict.fromkeys(["person", "singer"], "person")


@contextmanager
def new_channel(channel):
    """A scratch folder, and a way to run commands on a channel that is stored in it."""
    with tempfile.TemporaryDirectory() as name:

        def run(*arguments):
            command = [sys.executable, "-m", "shengci", *arguments, "--channel", channel, "--data-dir", f"{name}/data"]
            return subprocess.run(command, check=True, capture_output=True, text=True).stdout

        yield Path(name), run


@contextmanager
def having_read(rows, channel, *options):
    """The types of the channel's active terms, and its lexicon."""
    with new_channel(channel) as (folder, run):
        (folder / "texts.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
        run("run", "--once", folder / "texts.jsonl", *options)
        terms = map(json.loads, run("lexicon", "export", "--format", "jsonl").splitlines())
        with shengci.LiveLexicon(f"{folder}/data", channel) as lexicon:
            yield {fold(term["term"]): term.get("type") for term in terms}, lexicon


@contextmanager
def having_imported(words, kind):
    with new_channel("product") as (folder, run):
        rows = (json.dumps({"term": word, "type": kind}) + "\n" for word in words)
        (folder / "list.jsonl").write_text("".join(rows), "utf-8")
        run("lexicon", "import", folder / "list.jsonl")
        with shengci.LiveLexicon(f"{folder}/data", "product") as lexicon:
            yield lexicon


def mined_types(texts):
    return {fold(term.text): term.type for term in shengci.mine(texts)}


def before_and_after(texts, channel, lexicon, types):
    """F1 with no lexicon, and with this one."""
    recognizers = (shengci.Recognizer.load(*default_models(channel), lexicon=each) for each in (None, lexicon))
    found = (recognizer.tag_many(text.text for text in texts) for recognizer in recognizers)
    return [score_spans(each, texts, types)[ALL_TYPES]["f1"] for each in found]


def share(flags):
    flags = list(flags)
    return sum(flags) / len(flags)


def verdict_scores(types, judged):
    """`judged` gives each of some terms a kind: a name's, `word`, `event` or `junk`."""
    held = {term: kind for term, kind in judged.items() if term in types}
    right = {term: AS_KINDS.get(types[term], types[term]) == kind for term, kind in held.items()}
    return {
        "whole": share(kind != "junk" for kind in held.values()),
        "kept": share(term in held for term, kind in judged.items() if kind != "junk"),
        "typed right": share(right[term] for term, kind in held.items() if kind in NAMES),
        "type precision": share(right[term] for term, kind in held.items() if types[term] and kind != "event"),
    }


def typed_as_labelled(types, titles, kinds):
    """Over the terms that are labelled three times, and in two thirds of those as one of `kinds`."""
    labels = defaultdict(Counter)
    for title in titles:
        for each in title.entities:
            labels[fold(title.text[each.start : each.end])][each.type] += 1
    return share(
        types[term] == kind
        for term in types.keys() & labels.keys()
        for kind, count in labels[term].most_common(1)
        if labels[term].total() >= 3 and 3 * count >= 2 * labels[term].total() and kind in kinds
    )


def tagged_uses(works, texts, lexicon):
    """The share of all uses of these works that the social channel's models tag as one, whole."""
    texts = [text for text in texts if any(work in text for work in works)]
    found = shengci.Recognizer.load(*default_models("social"), lexicon=lexicon).tag_many(texts)
    tagged = sum(each.text in works and each.type in WORKS for entities in found for each in entities)
    return tagged / sum(text.count(work) for text in texts for work in works)


def gains_on_headlines(corpora):
    def labelled(name, labels):
        return corpora.labelled_apart(name, Path(__file__).with_name(labels))

    with having_read(corpus_rows(corpora.folder, "hot_searches_2026"), "social") as (_, lexicon):
        works = [work for work in corpora.new_names()["work"] if not re.search(SEEN_BY_RANKER, work)]
        stream = corpora.texts("hot_searches_2026")
        yield "2026: uses of new works", [tagged_uses(works, stream, each) for each in (None, lexicon)]
        texts = labelled("hot_searches_2026", "hot_search_2026_labels.tsv")
        texts = [text for text in texts if not re.search(SEEN_BY_RANKER, text.text)]
        yield "2026: works", before_and_after(texts, "social", lexicon, WORKS)
        yield "2026: people and works", before_and_after(texts, "social", lexicon, PEOPLE_AND_WORKS)
    rows = (row for row in corpus_rows(corpora.folder, "hot_searches") if row["ts"].startswith(LABELLED_MONTHS))
    with having_read(rows, "social") as (_, lexicon):
        texts = labelled("hot_searches", "hot_search_labels.tsv")
        yield "2023: people and works", before_and_after(texts, "social", lexicon, PEOPLE_AND_WORKS)


def gains_on_titles(corpora, figures):
    for name, kinds in ("alibaba_titles", ["brand", "product"]), ("jd_test", ["brand", "product", "model"]):
        titles = corpora.labelled(name)
        with having_read(({"text": title.text} for title in titles), "product") as (types, lexicon):
            yield name, before_and_after(titles, "product", lexicon, {kind: kind for kind in kinds})
            if name == "alibaba_titles":
                figures["brands and products"] = typed_as_labelled(types, titles, kinds)
    with having_imported(listed_brands(corpora), "brand") as lexicon:
        for name in "alibaba_titles", "jd_test":
            titles = corpora.labelled(name)
            yield f"{name}: brands, by a list", before_and_after(titles, "product", lexicon, {"brand": "brand"})


def figures_on_types(corpora):
    year = (row for row in corpus_rows(corpora.folder, "hot_searches") if row["ts"].startswith(HELD_OUT_YEAR))
    with having_read(year, "social", "--window", "14d", "--hop", "1d") as (types, _):
        lines = (corpora.folder / "headline_terms.tsv").read_text("utf-8").splitlines()
        figures = verdict_scores(types, {fold(term): kind for term, kind in (line.split("\t") for line in lines)})
    titles = corpora.labelled("jd_test_fine")
    figures["all of a shop's types"] = typed_as_labelled(mined_types(t.text for t in titles), titles, COMMERCE_TYPES)
    figures["typed in deals"] = share(map(bool, mined_types(corpus_texts(corpora.folder, "deals_2025")).values()))
    return figures


def main():
    parser = command_line(__doc__)
    parser.add_argument("--check", action="store_true", help="fail if a figure is under its floor, or reading costs")
    parser.add_argument("--quick", action="store_true", help="leave out the terms' types, which replay a year by days")
    arguments = parser.parse_args()
    corpora = Corpora(arguments.data)
    figures = {} if arguments.quick else figures_on_types(corpora)
    gains = dict([*gains_on_headlines(corpora), *gains_on_titles(corpora, figures)])
    print_table(list(figures), [[f"{figure:.3f}" for figure in figures.values()]])
    print_table(["", "Before", "After"], [[name, *(f"{f1:.3f}" for f1 in both)] for name, both in gains.items()])
    failed = [name for name, figure in figures.items() if figure < FLOORS[name]]
    failed += [name for name, (before, after) in gains.items() if round(after, 3) < round(before, 3)]
    failed += [name for name, floor in FLOORS_AFTER.items() if gains[name][1] < floor]
    if arguments.check and failed:
        sys.exit("Under the floor: " + ", ".join(failed))


if __name__ == "__main__":
    main()
