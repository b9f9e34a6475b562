"""What a channel learns from bare text under default settings: its terms' types, and how much better it then tags."""

import json
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import contextmanager
from pathlib import Path

import shengci
from benchmarks.common import command_line, corpus_rows, corpus_texts, print_table
from benchmarks.recognition_accuracy import MOST_LOST
from shengci.core.corpora import Corpora
from shengci.lexicon.folding import fold
from shengci.recognizer.entities import BROADER_TYPES, COMMERCE_TYPES
from shengci.recognizer.evaluation import ALL_TYPES, score_spans
from shengci.services.defaults import default_models

FLOORS = {"whole": 0.95, "kept": 0.9, "typed right": 0.85, "type precision": 0.93, "brands and products": 0.9}
FLOORS |= {"all of a shop's types": 0.9, "typed in deals": 0.8}
HELD_OUT_YEAR = "2023"
AS_KINDS = BROADER_TYPES | {"model": "product", "series": "product"}
NAMES = ("person", "place", "org", "work", "product")
PEOPLE_AND_WORKS = {kind: AS_KINDS.get(kind, kind) for kind in ("person", "singer", "work", "song", "album")}


@contextmanager
def having_read(rows, channel, *options):
    """The types of the channel's active terms, and its lexicon."""
    with tempfile.TemporaryDirectory() as name:
        texts = Path(name, "texts.jsonl")
        texts.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")

        def run(*arguments):
            command = [sys.executable, "-m", "shengci", *arguments, "--channel", channel, "--data-dir", f"{name}/data"]
            return subprocess.run(command, check=True, capture_output=True, text=True).stdout

        run("run", "--once", texts, *options)
        terms = map(json.loads, run("lexicon", "export", "--format", "jsonl").splitlines())
        with shengci.LiveLexicon(f"{name}/data", channel) as lexicon:
            yield {fold(term["term"]): term.get("type") for term in terms}, lexicon


def mined_types(texts):
    return {fold(term.text): term.type for term in shengci.mine(texts)}


def before_and_after(texts, channel, lexicon, types):
    for each in None, lexicon:
        found = shengci.Recognizer.load(*default_models(channel), lexicon=each).tag_many(text.text for text in texts)
        yield score_spans(found, texts, types)[ALL_TYPES]["f1"]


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


def main():
    parser = command_line(__doc__)
    parser.add_argument("--check", action="store_true", help="fail if a figure is under its floor")
    arguments = parser.parse_args()
    rows, gains = list(corpus_rows(arguments.data, "hot_searches")), {}
    year = [row for row in rows if row["ts"].startswith(HELD_OUT_YEAR)]
    with having_read(year, "social", "--window", "14d", "--hop", "1d") as (types, lexicon):
        lines = (arguments.data / "headline_terms.tsv").read_text("utf-8").splitlines()
        figures = verdict_scores(types, {fold(term): kind for term, kind in (line.split("\t") for line in lines)})
        texts = Corpora(arguments.data).labelled_apart(
            "hot_searches", Path(__file__).with_name("hot_search_labels.tsv")
        )
        gains["600 hot searches"] = list(before_and_after(texts, "social", lexicon, PEOPLE_AND_WORKS))
    for name, kinds in ("alibaba_titles", ["brand", "product"]), ("jd_test", ["brand", "product", "model"]):
        titles = Corpora(arguments.data).labelled(name)
        with having_read(({"text": title.text} for title in titles), "product") as (types, lexicon):
            gains[name] = list(before_and_after(titles, "product", lexicon, {kind: kind for kind in kinds}))
            if name == "alibaba_titles":
                figures["brands and products"] = typed_as_labelled(types, titles, kinds)
    titles = Corpora(arguments.data).labelled("jd_test_fine")
    figures["all of a shop's types"] = typed_as_labelled(mined_types(t.text for t in titles), titles, COMMERCE_TYPES)
    figures["typed in deals"] = share(map(bool, mined_types(corpus_texts(arguments.data, "deals_2025")).values()))
    print_table(list(figures), [[f"{figure:.3f}" for figure in figures.values()]])
    print_table(["F1", "Before", "After"], [[name, *(f"{f1:.3f}" for f1 in both)] for name, both in gains.items()])
    failed = [name for name, figure in figures.items() if figure < FLOORS[name]]
    failed += [name for name, (before, after) in gains.items() if after < before - MOST_LOST]
    if arguments.check and failed:
        sys.exit("Under the floor: " + ", ".join(failed))


if __name__ == "__main__":
    main()
