"""What a channel's tags gain from the brands that a catalogue states, and what other titles lose by them."""

import shengci
from benchmarks.common import command_line, corpus_rows, print_table
from benchmarks.learning import having_read
from shengci.core.corpora import Corpora
from shengci.lexicon.folding import fold
from shengci.lexicon.stated_brands import brand_names
from shengci.recognizer.evaluation import ALL_TYPES, score_spans
from shengci.services.tagging.stated import with_stated_brand


def brand_scores(goods, found):
    """Of the titles that hold their stated brand: the share in which it is tagged, and other brands in each 100."""
    titles = right = others = 0
    for row, entities in zip(goods, found, strict=True):
        names = set(map(fold, brand_names(row["brand"])))
        if any(name in fold(row["title"]) for name in names):
            brands = [fold(entity.text) for entity in entities if entity.type == "brand"]
            titles, right = titles + 1, right + bool(names.intersection(brands))
            others += sum(brand not in names for brand in brands)
    return f"{right / titles:.3f}", f"{100 * others / titles:.1f}"


def main():
    data = command_line(__doc__).parse_args().data
    goods = [{"title": row["title"], "brand": row.get("brand") or ""} for row in corpus_rows(data, "catalogue_clothes")]
    others, table = Corpora(data).labelled("jd_test"), []

    def measure(name, lexicon, *, with_field=False):
        recognizer = shengci.Recognizer.load("commerce", lexicon=lexicon)
        found = recognizer.tag_many(row["title"] for row in goods)
        if with_field:
            found = [
                with_stated_brand(each, row["title"], row["brand"]) for each, row in zip(found, goods, strict=True)
            ]
        scores = score_spans(recognizer.tag_many(text.text for text in others), others, {"brand": "brand"})
        table.append([name, *brand_scores(goods, found), f"{scores[ALL_TYPES]['f1']:.3f}"])

    measure("nothing", None)
    with having_read(goods, "product", "--brand-field", "none") as (_, lexicon):
        measure("its titles", lexicon)
    with having_read(goods, "product") as (_, lexicon):
        measure("its titles and brands", lexicon)
        measure("the same, and each title comes with its brand", lexicon, with_field=True)
    print_table(
        ["The channel has read", "Stated brand tagged", "Other brands in 100 titles", "jd_test, brand F1"], table
    )


if __name__ == "__main__":
    main()
