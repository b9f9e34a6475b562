"""Rewritten queries in a real OpenSearch: what they find, the engine's time and size, and rewriting's speed.

[IK_PLUGIN=analysis-ik.zip] python -m benchmarks.search --data DIR

With the plugin, there are also rows for an index of IK's.
"""

import gc
import json
import math
import tempfile
import time
from itertools import islice
from pathlib import Path
from statistics import mean, median, quantiles

import shengci
from benchmarks import search_sets
from benchmarks.common import command_line, corpus_rows, corpus_texts, invented_terms, print_table, timings
from deploy.test_engine.engine import IK_INDEX, IK_PLUGIN, Engine, plain_queries
from shengci.services.search.mapping import index_body
from tests import support

QUERIES, BATCH, ROUNDS, MANY_HITS = 5000, 100, 3, 200
SLIPS = 3
"""Each query is mistyped so many times, in different ways."""
PARTS = ("real", "quality", "engine", "rewriting", "http")
OPERATORS = ("and", "or", "auto")


def mined(texts):
    return [shengci.Entry(term.text, type=term.type) for term in shengci.mine(texts)]


def rewritten(rewriter, texts, operator="auto", mode="shengci"):
    return [query.dsl for query in rewriter.rewrite(texts, operator=operator, mode=mode)]


def create_indexes(engine, name, titles):
    """Of one segment each, so that scores and times do not depend on when the engine merged."""
    for index, body in {name: index_body("title"), f"{name}_ik": IK_PLUGIN and IK_INDEX}.items():
        if body:
            engine.create(index, body, titles)
            engine.http.post(f"/{index}/_forcemerge?max_num_segments=1").raise_for_status()
            engine.http.post(f"/{index}/_refresh").raise_for_status()


def reciprocal_rank(hits, relevant):
    firsts = (
        next((1 / rank for rank, hit in enumerate(found[:10], 1) if hit in right), 0)
        for found, right in zip(hits, relevant, strict=True)
    )
    return f"{mean(firsts):.3f}"


def real_queries(engine, data, sets):
    rows = []
    for name, _, titles, texts, relevant in sets:
        create_indexes(engine, name, titles)
        lexicon, slips = mined(titles), list(search_sets.mistyped(data, texts * SLIPS))
        whole, half, none = (shengci.QueryRewriter(lexicon, catalogue=read) for read in (titles, titles[::2], ()))
        systems = {f"`{operator}`": (name, whole, operator) for operator in OPERATORS}
        systems |= {"`auto`, half of the titles read": (name, half, "auto"), "`auto`, none read": (name, none, "auto")}
        if IK_PLUGIN:
            systems |= {f"Plain IK, `{operator}`": (f"{name}_ik", None, operator) for operator in ("and", "or")}
            systems["`auto` on IK's index"] = (f"{name}_ik", whole, "auto", "existing")
        for system, (index, rewriter, *options) in systems.items():
            hits, mistyped = (
                engine.hits(index, rewritten(rewriter, some, *options) if rewriter else plain_queries(some, *options))
                for some in (texts, slips)
            )
            sizes = list(map(len, hits))
            shares = (f"{mean(each):.0%}" for each in ([not n for n in sizes], [n >= MANY_HITS for n in sizes]))
            ranks = reciprocal_rank(hits, relevant), reciprocal_rank(mistyped, relevant * SLIPS)
            rows.append([name, system, *ranks, *shares, f"{median(sizes):.0f}"])
    print_table(["Set", "Search", "MRR@10", "With a slip", "No hits", "200 or more", "Median hits"], rows)


def scores(hits, relevant):
    def gain(ranks):
        return sum(1 / math.log2(rank + 2) for rank in ranks if rank < 10)

    ranks = [
        [rank for rank, hit in enumerate(found) if hit in right] for found, right in zip(hits, relevant, strict=True)
    ]
    return (
        f"{mean(gain(at) / gain(range(len(right))) for at, right in zip(ranks, relevant, strict=True)):.4f}",
        f"{mean(len(at) / len(right) for at, right in zip(ranks, relevant, strict=True)):.3f}",
        f"{mean(len(at) / len(found) for at, found in zip(ranks, hits, strict=True) if found):.3f}",
        f"{mean(not found for found in hits):.1%}",
    )


def quality(engine, sets, folder):
    rows = []
    for name, operator, titles, texts, relevant in sets:
        create_indexes(engine, name, titles)
        rewriter = shengci.QueryRewriter(mined(titles), catalogue=titles)
        systems = {
            f"`{operator}`, empty lexicon": engine.hits(name, rewritten(shengci.QueryRewriter(), texts, operator)),
            **{f"`{each}`": engine.hits(name, rewritten(rewriter, texts, each)) for each in (operator, "auto")},
        }
        if IK_PLUGIN:
            systems[f"Plain IK, `{operator}`"] = engine.hits(f"{name}_ik", plain_queries(texts, operator))
            systems["`auto` on IK's index"] = engine.hits(f"{name}_ik", rewritten(rewriter, texts, mode="existing"))
        for system, hits in systems.items():
            rows.append([name, system, *scores(hits, relevant)])
            if folder:
                (folder / f"{name} {system}.jsonl").write_text("".join(json.dumps(found) + "\n" for found in hits))
    print_table(["Set", "Search", "nDCG@10", "Recall", "Precision", "No hits"], rows)


def cpu_seconds(engine, index, queries):
    """Of the engine's whole process, so reading the query counts too."""

    def used():
        time.sleep(1.1)  # it samples itself once a second
        [node] = engine.http.get("/_nodes/stats/process").json()["nodes"].values()
        return node["process"]["cpu"]["total_in_millis"] / 1000

    before = used()
    engine.hits(index, queries, 10)
    return used() - before


def engine_cost(engine, data, titles, lexicon):
    create_indexes(engine, "cost", titles)
    rewriter, rows = shengci.QueryRewriter(lexicon, catalogue=titles), []
    real = corpus_texts(data, "shop_queries")[:QUERIES]
    made_up = [row["query"] for row in corpus_rows(data, "search_shop") if "query" in row]
    systems = {
        f"`{each}`": ("cost", [rewritten(rewriter, some, each) for some in (real, made_up)]) for each in OPERATORS
    }
    if IK_PLUGIN:
        systems["Plain IK, `or`"] = "cost_ik", [plain_queries(some, "or") for some in (real, made_up)]
    rounds = [
        {
            system: [cpu_seconds(engine, index, some) / len(some) for some in sets]
            for system, (index, sets) in systems.items()
        }
        for _ in range(ROUNDS)
    ]
    for system, (index, _) in systems.items():
        segments = engine.http.get(f"/_cat/segments/{index}?format=json&bytes=b").json()
        size = sum(int(each["size"]) for each in segments if each["searchable"] == "true") / 1e6
        least = map(min, zip(*(each[system] for each in rounds), strict=True))
        rows.append([system, f"{size:.1f}", *(f"{1000 * seconds:.2f}" for seconds in least)])
    print_table(["Search", "Index, MB", "CPU ms, shop_queries", "CPU ms, search_shop's"], rows)


def rewriting_speed(data, titles, lexicon):
    gc.set_threshold(50_000)  # as the command and the service do
    rewriter = shengci.QueryRewriter([*lexicon, *invented_terms(1_000_000)], catalogue=titles)
    texts, rows = iter(corpus_texts(data, "shop_queries")), []
    rewriter.rewrite(list(islice(texts, QUERIES)))
    for operator in "and", "auto":
        rows.append([f"`{operator}`"])
        for size in 1, BATCH:
            calls = [list(islice(texts, size)) for _ in range(QUERIES // size)]
            started = time.process_time()
            for some in calls:
                rewriter.rewrite(some, operator=operator)
            rows[-1].append(f"{QUERIES / (time.process_time() - started):,.0f}")
    print_table(["Different queries a CPU second, with a million terms", "One a call", f"{BATCH} a call"], rows)


def http_delay(data, titles):
    with tempfile.TemporaryDirectory() as name, support.RedisServer(folder := Path(name)) as redis:
        env, texts = {"SHENGCI_REDIS": redis.url}, iter(corpus_texts(data, "shop_queries"))
        (folder / "titles.txt").write_text("\n".join(titles), "utf-8")
        support.shengci("run", "--once", folder / "titles.txt", env=env)
        support.shengci("lexicon", "import", "-", env=env, stdin="\n".join(invented_terms(1_000_000)))
        with support.Service(folder, "--role", "serve", env=env) as service, service.api("product") as api:
            service.wait_until_ready()
            support.eventually(
                lambda: api.post("query", json={"queries": list(islice(texts, 500))}).json().get("catalogue")
            )
            seconds = timings(lambda: api.post("query", json={"queries": [next(texts)]}).raise_for_status(), QUERIES)
    delays = [f"{1000 * each:.1f}" for each in (median(seconds), quantiles(seconds, n=100)[-1])]
    print_table(["Over HTTP, with a million terms", "Median, ms", "p99, ms"], [["`auto`", *delays]])


def main():
    parser = command_line(__doc__)
    parser.add_argument("--hits", type=Path, help="a folder for each system's hits")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument("--development", action="store_true", help="use the sets that the settings were chosen on")
    arguments = parser.parse_args()
    data, parts, is_development = arguments.data, set(arguments.only), arguments.development
    titles = search_sets.catalogue(data)
    lexicon = mined(titles) if parts & {"rewriting", "engine"} else []
    if "rewriting" in parts:
        rewriting_speed(data, titles, lexicon)
    if "http" in parts:
        http_delay(data, titles)
    if parts <= {"rewriting", "http"}:
        return
    with Engine(short_lived=False) as engine:
        if "real" in parts:
            written = search_sets.written_titles(data)
            sets = [written, *(search_sets.with_a_word_less(written, seed) for seed in (0, 1))]
            sets = sets if is_development else [search_sets.taobao(data)]
            real_queries(engine, data, sets)
        if "quality" in parts:
            sets = search_sets.development_sets(data) if is_development else search_sets.reported_sets(data)
            quality(engine, sets, arguments.hits)
        if "engine" in parts:
            engine_cost(engine, data, titles, lexicon)


if __name__ == "__main__":
    main()
