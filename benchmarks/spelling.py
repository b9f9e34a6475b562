"""Corrections of searches and suggestions: how often they are right, and what they cost.

python -m benchmarks.spelling --data DIR
"""

import gc
import random
import time
import tracemalloc
from statistics import mean

from pypinyin import lazy_pinyin

import shengci
from benchmarks.common import command_line, corpus_rows, corpus_texts, invented_terms, print_table
from benchmarks.search_sets import catalogue
from deploy.test_engine.engine import Engine
from shengci.core.corpora import Corpora
from shengci.lexicon.folding import fold
from shengci.miner.queries.suggestions import MOST_SUGGESTIONS, Suggestion, Suggestions
from shengci.miner.queries.titles import TitleIndex
from shengci.miner.training.speller import (
    HELD_OUT_PARTS,
    JUDGE_PARTS,
    SLIP_PARTS,
    SlipMaker,
    shop_queries,
    spellings_of,
)
from shengci.services.search.mapping import index_body

PARTS = ("slips", "pinyin", "cost")
WORDS, TIMED_QUERIES = 1000, 5000


def having_read(texts):
    """As a channel is once it has read them: with their titles, and the terms mined from them."""
    terms = [shengci.Entry(term.text, type=term.type) for term in shengci.mine(texts)]
    return shengci.QueryRewriter(terms, catalogue=texts)


def meant(rewriter, queries):
    return [fold(each.corrected or query) for query, each in zip(queries, rewriter.rewrite(queries), strict=True)]


def spelling_scores(spellings, outputs):
    """Over whole queries: a correction is right only if it gives exactly the right form."""
    rows = [(typed, right, output) for (typed, right), output in zip(spellings, outputs, strict=True)]
    mended = sum(typed != right == output for typed, right, output in rows)
    changed, wrong = sum(typed != output for typed, _, output in rows), sum(typed != right for typed, right, _ in rows)
    harmed = mean(output != right for typed, right, output in rows if typed == right)
    return f"{2 * mended / (changed + wrong):.3f}", f"{mended / changed:.3f}", f"{mended / wrong:.3f}", f"{harmed:.1%}"


def slip_sets(data, development):
    """Each has a name, the texts that were read, and queries as typed and as meant. None was trained on."""
    corpora = Corpora(data)
    if not development:
        medical = spellings_of(corpora, "spelling_medical")
        yield "spelling_medical", [right for _, right in medical[::2]], medical[1::2]
        return
    web = spellings_of(corpora, "spelling_web", HELD_OUT_PARTS)
    yield "spelling_web", [right for _, right in spellings_of(corpora, "spelling_web", SLIP_PARTS + JUDGE_PARTS)], web
    queries = shop_queries(corpora, HELD_OUT_PARTS)[:8000]
    yield "shop_queries", catalogue(data), SlipMaker(web, random.Random(0)).misspelt(queries, 0.5)


def slips(data, development):
    rows = [
        [
            name,
            len(spellings),
            *spelling_scores(spellings, meant(having_read(texts), [typed for typed, _ in spellings])),
        ]
        for name, texts, spellings in slip_sets(data, development)
    ]
    print_table(["Set", "Queries", "F1", "Precision", "Recall", "Right queries changed"], rows)


def labelled_words(rows, kind):
    """Distinct ones, so a word of one title counts as much as a common one."""
    found = {
        row["text"][each["start"] : each["end"]] for row in rows for each in row["entities"] if each["type"] == kind
    }
    words = sorted({fold(word) for word in found if len(word) > 1 and all("一" <= each <= "鿿" for each in word)})
    return random.Random(0).sample(words, min(len(words), WORDS))


def pinyin(data, development):
    """The first result is right if its title holds the word."""
    name, table = "jd_train" if development else "jd_test", []
    rows = list(corpus_rows(data, name))
    own = [row["text"] for row in rows]
    with Engine() as engine:
        for index, titles in (name, own), (f"{name}_among_shop_titles", own + catalogue(data)):
            engine.create(index, index_body("title"), titles)
            rewriter = having_read(titles)
            for kind in ("brand", "product"):
                words = labelled_words(rows, kind)
                rewritten = rewriter.rewrite(["".join(lazy_pinyin(word)) for word in words])
                firsts = engine.hits(index, [each.dsl for each in rewritten], 1)
                is_meant = mean(each.corrected == word for word, each in zip(words, rewritten, strict=True))
                is_first = mean(
                    any(word in fold(titles[at]) for at in hit) for word, hit in zip(words, firsts, strict=True)
                )
                table.append([index, kind, len(words), f"{is_meant:.3f}", f"{is_first:.3f}"])
    print_table(["Titles", "Pinyin of a", "Words", "Corrected to it", "First result right"], table)


def rate(action, inputs):
    """One at a time, for each CPU second."""
    action(inputs[0])
    started = time.process_time()
    for each in inputs:
        action(each)
    return f"{len(inputs) / (time.process_time() - started):,.0f}"


def built(build):
    """With its CPU seconds, and the megabytes that it keeps. It is built twice, since tracing memory is slow."""
    tracemalloc.start()
    result = build()
    megabytes = tracemalloc.get_traced_memory()[0] / 1e6
    tracemalloc.stop()
    started, result = time.process_time(), None
    result = build()
    return result, f"{time.process_time() - started:.1f}", f"{megabytes:,.0f}"


def cost(data, _development):
    gc.set_threshold(50_000)  # as the command and the service do
    corpora, titles, rng = Corpora(data), catalogue(data), random.Random(0)
    rewriter = having_read(titles)
    rewriter.update(invented_terms(1_000_000))
    right = shop_queries(corpora, HELD_OUT_PARTS)[: 2 * TIMED_QUERIES]
    maker = SlipMaker(spellings_of(corpora, "spelling_web", HELD_OUT_PARTS), rng)
    names = [name for name in corpus_texts(data, "names_shop", "names_thuocl") if len(name) > 1]
    kinds = {
        "As typed": right[:TIMED_QUERIES],
        "With a slip": [typed for typed, _ in maker.misspelt(right[TIMED_QUERIES:], 1)],
        "Pinyin": ["".join(lazy_pinyin(name)) for name in rng.sample(names, TIMED_QUERIES)],
    }
    rows = [
        [kind, *(rate(call, [[query] for query in queries]) for call in (rewriter.corrector.correct, rewriter.rewrite))]
        for kind, queries in kinds.items()
    ]
    print_table(["Queries, one at a time", "Corrected a CPU second", "Rewritten whole"], rows)

    many = corpus_texts(data, "shop_titles", "deals_2025", "shop_reviews", "hot_searches")
    rows = [[f"{len(some):,} texts", *built(lambda some=some: TitleIndex(some))[1:]] for some in (titles, many)]
    names = rng.sample(names, MOST_SUGGESTIONS)
    suggestions, *costs = built(
        lambda: Suggestions((rng.random(), Suggestion(name, "term", None, 1)) for name in names)
    )
    print_table(["Index of", "CPU seconds", "MB"], [*rows, [f"{len(names):,} suggestions", *costs]])

    def first_ten(typed):
        return list(zip(range(10), suggestions.completing(typed), strict=False))

    forms = {"Characters": list, "Pinyin": lazy_pinyin, "Initials": lambda name: [s[0] for s in lazy_pinyin(name)]}
    rows = [
        [form, rate(first_ten, ["".join(spell(name))[: rng.randint(1, 6)] for name in names[:TIMED_QUERIES]])]
        for form, spell in forms.items()
    ]
    print_table(["Prefixes in", "Completed a CPU second"], rows)


def main():
    parser = command_line(__doc__)
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--development", action="store_true", help="use the sets that the settings were chosen on")
    arguments = parser.parse_args()
    for part in (slips, pinyin, cost):
        if arguments.only in (None, part.__name__):
            part(arguments.data, arguments.development)


if __name__ == "__main__":
    main()
