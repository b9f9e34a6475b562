"""Sets of titles and queries: some to report, and others like them to choose settings on."""

import random
from collections import Counter, defaultdict
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import corpus_rows, corpus_texts
from shengci.core.corpora import Corpora
from shengci.lexicon.folding import fold
from shengci.lexicon.segmentation import segment
from shengci.miner.training.speller import HELD_OUT_PARTS, spellings_of

QUERIES, SHOP_TITLES, HEADLINES = 2000, 3132, 23_000
CATALOGUE, SHARED_CHARACTERS = 30_000, 0.5


class SearchSet(NamedTuple):
    name: str
    operator: str
    """The one that `auto` is compared with."""
    titles: list[str]
    queries: list[str]
    relevant: list[set[int]]


def reported_sets(data):
    for name, operator in ("search_shop", "and"), ("search_web", "or"):
        rows = list(corpus_rows(data, name))
        titles, queries = [row["text"] for row in rows if "text" in row], [row for row in rows if "query" in row]
        yield SearchSet(
            name, operator, titles, [row["query"] for row in queries], [set(row["relevant"]) for row in queries]
        )


def development_sets(data):
    return modifiers_and_products(data), same_events(data)


def modifiers_and_products(data):
    """As search_shop is made from jd_test. The recognizer was trained on these titles, so it scores higher here."""
    rows, rng = list(islice(corpus_rows(data, "jd_train"), SHOP_TITLES)), random.Random(0)
    labels = [
        sorted(
            {(row["text"][each["start"] : each["end"]].lower(), each["type"] == "product") for each in row["entities"]}
        )
        for row in rows
    ]
    holders, queries = defaultdict(set), {}
    for number, labelled in enumerate(labels):
        for word, _ in labelled:
            holders[word].add(number)
    for labelled in rng.sample(labels, len(labels)):
        choices = [
            [word for word, is_product in labelled if is_product == kind and len(word) > 1] for kind in (False, True)
        ]
        if all(choices) and len(queries) < QUERIES:
            modifier, product = map(rng.choice, choices)
            queries[modifier + product] = holders[modifier] & holders[product]
    return SearchSet("jd_train", "and", [row["text"] for row in rows], list(queries), list(queries.values()))


def same_events(data):
    """A headline is the query. Relevant are those within a day of it that have half its characters."""
    days = {}
    for row in corpus_rows(data, "hot_searches"):
        days.setdefault(row["text"], datetime.fromisoformat(row["ts"]).toordinal())
        if len(days) == HEADLINES + 2 * QUERIES:
            break
    texts = random.Random(0).sample(sorted(days), len(days))
    titles, holders, queries = texts[:HEADLINES], defaultdict(list), {}
    for number, title in enumerate(titles):
        for character in set(title):
            holders[days[title], character].append(number)
    for query in texts[HEADLINES:]:
        near = [(days[query] + offset, character) for offset in (-1, 0, 1) for character in set(query)]
        shared = Counter(number for key in near for number in holders[key])
        if relevant := {number for number, count in shared.items() if count >= SHARED_CHARACTERS * len(set(query))}:
            queries[query] = relevant
    return SearchSet("hot_searches", "or", titles, list(queries)[:QUERIES], list(queries.values())[:QUERIES])


def catalogue(data):
    return corpus_texts(data, "shop_titles")[:CATALOGUE]


def taobao(data):
    """Real queries, each with a relevant title and some others, among a catalogue."""
    rows, relevant = list(corpus_rows(data, "search_taobao")), defaultdict(set)
    titles = [*catalogue(data), *dict.fromkeys(text for row in rows for text in (row["relevant"], *row["distractors"]))]
    for row in rows:
        relevant[row["query"]].add(titles.index(row["relevant"], CATALOGUE))
    queries = [row["query"] for row in rows]
    return SearchSet("search_taobao", "or", titles, queries, [relevant[query] for query in queries])


def written_titles(data):
    """Like `taobao`, with other real queries. Written titles say more of their queries than sellers' do."""
    lines = Path(__file__).with_name("search_titles.tsv").read_text("utf-8").splitlines()[1:]
    numbers, titles = zip(*(line.split("\t") for line in lines), strict=True)
    queries, relevant = corpus_texts(data, "shop_queries"), [{CATALOGUE + number} for number in range(len(titles))]
    return SearchSet("written", "or", [*catalogue(data), *titles], [queries[int(n)] for n in numbers], relevant)


def with_a_word_less(written, seed):
    """Each relevant title loses one of its query's words, or all but that word's first character."""
    rng, titles = random.Random(seed), written.titles[:CATALOGUE]
    for words, title in zip(segment(written.queries), map(fold, written.titles[CATALOGUE:]), strict=True):
        if len(held := [word for word in map(fold, words) if word.strip() and word in title]) > 1:
            word = rng.choice(held)
            title = title.replace(word, word[0] if len(word) > 1 and rng.random() < 0.4 else "")
        titles.append(title)
    return written._replace(name=f"written_less_{seed}", titles=titles)


def mistyped(data, queries):
    """In each, one Han character is replaced as someone replaced it in spelling_web. A query with none such stays.

    The slips are from the part of that set which the corrector was not trained on.
    """
    slips, rng = defaultdict(list), random.Random(0)
    for query, correct in spellings_of(Corpora(data), "spelling_web", HELD_OUT_PARTS):
        if len(query) == len(correct):
            for typed, meant in zip(query, correct, strict=True):
                if typed != meant and all("一" <= each <= "鿿" for each in typed + meant):
                    slips[meant].append(typed)
    for query in queries:
        if places := [at for at, character in enumerate(query) if character in slips]:
            at = rng.choice(places)
            query = query[:at] + rng.choice(slips[query[at]]) + query[at + 1 :]
        yield query
