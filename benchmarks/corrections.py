"""What corrections add to a channel's merged tags, how long learning takes, and how fast tagging stays.

python -m benchmarks.corrections --data DIR [--check]

Settings were chosen on daily_test, jd_test, and the first halves of alibaba_titles, cluener and msra's last tenth. Of
these, only the row for the whole last tenth scores any.
"""

import random
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean

import jieba.posseg
import msgspec

from benchmarks.common import command_line, corpus_texts, print_table
from shengci import LiveLexicon, Recognizer
from shengci.core.corpora import Corpora, Label, Labelled
from shengci.lexicon.corrections import CorrectedText, Corrections
from shengci.lexicon.personal import masked
from shengci.recognizer.doubt import most_doubtful
from shengci.recognizer.entities import BROADER_TYPES
from shengci.recognizer.evaluation import ALL_TYPES, score_spans
from shengci.services.defaults import default_models
from tests.support import RedisServer, Service, eventually

DRAWS = {50: 5, 200: 3, 1000: 1}
"""For each number of corrections, how many separate draws are averaged."""
LEAST_TIMES_POSSEG, MOST_SECONDS, MOST_SECONDS_TO_LIVE = 20, 60, 20
PRODUCT, SOCIAL = default_models("product"), default_models("social")
WEIBO_NAMES = {"PER.NAM": "person", "GPE.NAM": "place", "LOC.NAM": "place", "ORG.NAM": "org"}
WEIBO_NOUNS = {"PER.NOM": "person", "GPE.NOM": "place", "LOC.NOM": "place", "ORG.NOM": "org"}
CLUENER_OTHERS = ("game", "book", "movie", "position", "scene", "company", "government")
FLOORS = {("alibaba_titles", 1000): 0.04, ("cluener's other types", 1000): 0.68, ("weibo_ner, names", 1000): 0.04}
FLOORS |= {("weibo_ner, names and nouns", 1000): 0.18, ("msra's last tenth", 1000): 0.08}
"""Of the gain, by set and number of corrections."""


def as_named(*types):
    return {kind: kind for kind in types}


def labelled_sets(corpora):
    """Each with its models, the texts to draw corrections from, and the texts to score."""
    for name, corpus, types, models, first in [
        ("alibaba_titles", "alibaba_titles", as_named("brand", "product"), PRODUCT, 0.5),
        ("cluener's other types", "cluener", as_named(*CLUENER_OTHERS), SOCIAL, 0.5),
        ("weibo_ner, names", "weibo_ner", WEIBO_NAMES, SOCIAL, 0),
        ("weibo_ner, names and nouns", "weibo_ner", WEIBO_NAMES | WEIBO_NOUNS, SOCIAL, 0),
    ]:
        texts = distinct(corpora.labelled(corpus, types))
        texts = shuffled(texts[int(len(texts) * first) :])
        yield name, models, sorted({*types.values()}), texts[:1000], texts[1000:3000]
    msra, scored = corpora.labelled("msra_train", as_named("org")), corpora.held_out("msra_train")
    rest, unseen = msra[: -len(scored)], set(scored)
    pool = shuffled([each for each in distinct(rest) if each.text not in unseen])
    yield "msra's last tenth", ("org",), ["org"], pool[:1000], msra[len(rest) :]
    # `org` was trained on the rest, and a user's corrections are texts that it has never seen.
    earlier, later = msra[len(rest) : -(len(scored) // 2)], msra[-(len(scored) // 2) :]
    unseen = {each.text for each in later}
    pool = shuffled([each for each in distinct(earlier) if each.text not in unseen])
    yield "msra's last twentieth, from the one before", ("org",), ["org"], pool[:1000], later


def as_on_the_page(models, texts, types):
    """A curator fixes these types, and saves the tags of the others as the models have them."""
    found = Recognizer.load(*models).tag_many(each.text for each in texts)
    for each, entities in zip(texts, found, strict=True):
        fixed = CorrectedText(each.text, tuple(each.entities), tuple(types))
        left = [Label(e.start, e.end, e.type) for e in entities if fixed.leaves(e.start, e.end, e.type)]
        yield Labelled(each.text, sorted([*each.entities, *left]))


def distinct(texts):
    return list({each.text: each for each in texts}.values())


def shuffled(texts):
    return random.Random(0).sample(texts, len(texts))


def taught(models, texts, types):
    recognizer = Recognizer.load(*models)
    corrected = [CorrectedText(each.text, tuple(each.entities), types and tuple(types)) for each in texts]
    recognizer.lexicon.corrections = Corrections(corrected)
    recognizer.trial(wait=True)
    return recognizer


def f1(recognizer, texts, types):
    """A singer counts as a person, so that renaming one is no gain."""
    counted = {narrow: broad for narrow, broad in BROADER_TYPES.items() if broad in types} | as_named(*types)
    return score_spans(recognizer.tag_many(each.text for each in texts), texts, counted)[ALL_TYPES]["f1"]


def gains(corpora, checks):
    rows, sets = [], [(*each, each[2]) for each in labelled_sets(corpora)]
    name, models, types, pool, scored, _ = sets[0]
    sets.insert(1, (f"{name}, as on the page", models, types, list(as_on_the_page(models, pool, types)), scored, None))
    for name, models, types, pool, scored, complete in sets:
        before, cells = f1(Recognizer.load(*models), scored, types), []
        for size, draws in DRAWS.items():
            recognizers = [taught(models, pool[draw * size :][:size], complete) for draw in range(draws)]
            added = [f1(each, scored, types) - before for each in recognizers]
            cells.append(f"{mean(added):+.3f}" + f" (worst {min(added):+.3f})" * (draws > 1))
            checks[f"{name}, {size}"] = mean(added) >= FLOORS.get((name, size), 0)
        by_suggested = taught(models, suggested(models, pool, complete), complete)
        cells.append(f"{f1(by_suggested, scored, types) - before:+.3f}")
        rows.append([name, f"{before:.3f}", *cells])
    print_table(["Set", "F1", *(f"After {size:,}" for size in DRAWS), "After 200 suggested"], rows)


def suggested(models, pool, types, rounds=8, each_round=25):
    left, chosen = {each.text: each for each in pool}, []
    for _ in range(rounds):
        chosen += map(left.pop, most_doubtful(taught(models, chosen, types), list(left), each_round))
    return chosen


def cpu_seconds(action):
    started = time.process_time()
    action()
    return time.process_time() - started


def costs(data, corpora, checks):
    shop = corpora.labelled("alibaba_titles") + corpora.labelled("jd_test_fine") + corpora.labelled("jd_train_fine")
    rows = []
    for models, labelled, types, corpus in [
        (PRODUCT, shop, ["brand", "product"], "shop_titles"),
        (PRODUCT, shop, None, "shop_titles"),
        (("general",), corpora.labelled("msra_train"), None, "hot_searches"),
        (SOCIAL, corpora.labelled("cluener"), None, "hot_searches"),
    ]:
        texts, labelled = random.Random(0).sample(corpus_texts(data, corpus), 5000), distinct(labelled)
        recognizers, seconds = [Recognizer.load(*models)], []
        for size in 1000, 10_000:
            seconds.append(cpu_seconds(lambda: recognizers.append(taught(models, labelled[:size], types))))  # noqa: B023
        assert all(each.adaptation() for each in recognizers[1:]), "the speed would be that of the models alone"
        jieba.initialize()
        theirs = cpu_seconds(lambda: [jieba.posseg.lcut(text) for text in texts])  # noqa: B023
        ratios = [theirs / min(cpu_seconds(lambda: each.tag_many(texts)) for _ in range(5)) for each in recognizers]  # noqa: B023
        name = f"{', '.join(models)}: {' and '.join(types or ['all types'])}"
        checks[f"{name}, time to learn"] = seconds[-1] < MOST_SECONDS
        checks[f"{name}, speed"] = min(ratios) > LEAST_TIMES_POSSEG
        rows.append([name, *(f"{each:.1f}" for each in seconds), *(f"{each:.0f}" for each in ratios)])
    header = ["Models and types", "CPU seconds for 1,000", "For 10,000", "Times jieba.posseg", "With 1,000", "10,000"]
    print_table(header, rows)


def delays(corpora, checks):
    """From a POST of 1,000 corrections until a server and a program beside it both tag other texts by them."""
    rows = []
    for channel, (_, models, types, pool, scored) in zip(["product", "social"], labelled_sets(corpora), strict=False):
        others = [each.text for each in scored[:20]]
        # Readers learn from the texts as they are stored, which is masked.
        stored = map(Labelled, masked([each.text for each in pool]), (each.entities for each in pool))
        wanted = taught(models, list(stored), types).tag_many(others)
        assert wanted != Recognizer.load(*models).tag_many(others)
        rows.append([channel, f"{(seconds := seconds_until_live(channel, pool, types, others, wanted)):.1f}"])
        checks[f"{channel}, seconds until live"] = seconds < MOST_SECONDS_TO_LIVE
    print_table(["Channel", "Seconds until live"], rows)


def seconds_until_live(channel, corrected, types, others, wanted):
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer(Path(folder)) as redis,
        Service(Path(folder), "--role", "serve", "--channel", channel, env={"SHENGCI_REDIS": redis.url}) as service,
        service.wait_until_ready().api(channel) as api,
        LiveLexicon(service.url, channel) as lexicon,
    ):
        reader, started = Recognizer.load(*default_models(channel), lexicon=lexicon), time.perf_counter()
        api.post("corrections", content=msgspec.json.encode({"texts": corrected, "types": types})).raise_for_status()
        eventually(lambda: reader.tag_many(others) == wanted, 120)
        as_json = msgspec.json.decode(msgspec.json.encode(wanted))
        eventually(lambda: api.post("tag", json={"texts": others}).json()["entities"] == as_json, 120)
        return time.perf_counter() - started


def main():
    parser = command_line(__doc__)
    parser.add_argument("--check", action="store_true", help="fail if a figure is under its floor")
    parser.add_argument("--only", choices=["gains", "costs", "delays"])
    arguments = parser.parse_args()
    corpora, checks = Corpora(arguments.data), {}
    if arguments.only in (None, "gains"):
        gains(corpora, checks)
    if arguments.only in (None, "costs"):
        costs(arguments.data, corpora, checks)
    if arguments.only in (None, "delays"):
        delays(corpora, checks)
    if arguments.check and not all(checks.values()):
        sys.exit("Under the floor: " + "; ".join(name for name, passed in checks.items() if not passed))


if __name__ == "__main__":
    main()
