"""Exact-span scores of the shipped models by both methods, of the music recipe in five folds, and with mined terms."""

import sys
import tempfile
from pathlib import Path

from msgspec.structs import replace

import shengci
from benchmarks.common import command_line, print_table
from shengci.core.corpora import Corpora, Labelled
from shengci.recognizer.evaluation import ALL_TYPES, score_spans
from shengci.recognizer.model import load_model
from shengci.recognizer.paper.music import RULES_FILE
from shengci.recognizer.training.recipes.music import music_model, write_music
from shengci.recognizer.training.shop_labels import DEAL_SPLITS, model_labelled

FOLDS = 5
FLOORS = {"daily_test": 0.86, "msra_train, last tenth": 0.64, "jd_test": 0.82, "music_commands_test": 0.855}
FLOORS |= {"music_news, five folds": 0.8, "alibaba_titles": 0.66, "msra_train, last tenth: general": 0.7}
LEAST_FOR_A_MUSIC_TYPE = 0.65
SHOP_FLOORS = {("jd_test_fine", "six attributes"): 0.81, ("jd_test_fine", "series or model"): 0.66}
SHOP_FLOORS |= {("jd_test_fine", "fits"): 0.67, ("deals_2025", "six attributes"): 0.83}
SIX_ATTRIBUTES = ("spec", "material", "colour", "audience", "style", "function")
PERFORMERS = {"song": "song", "singer": "singer", "band": "singer"}
MUSIC_STAGES = {"HMM alone": ["rules", "correction"], "with rules": ["correction"], "with rules and correction": []}
STAGE_GAINS = [("daily_test", "core words", "with unigrams", "f1")]
for music in "music_commands_test", "music_news, five folds":
    STAGE_GAINS.append((music, "HMM alone", "with rules", "recall"))
    STAGE_GAINS.append((music, "with rules", "with rules and correction", "precision"))


def as_named(*types):
    return {kind: kind for kind in types}


def tagged(texts, model, **options):
    return shengci.Recognizer.load(model, **options).tag_many(text.text for text in texts)


def shipped_scores(corpora):
    daily, msra = corpora.labelled("daily_test"), corpora.labelled("msra_train")
    commands = corpora.labelled("music_commands_test")
    runs = [
        ("daily_test", "best", daily, "org", {}),
        ("daily_test", "paper: core words", daily, "org", {"method": "paper", "without": ["unigram"]}),
        ("daily_test", "paper: with unigrams", daily, "org", {"method": "paper"}),
        ("msra_train, last tenth", "best", msra[len(msra) * 9 // 10 :], "org", {}),
        ("msra_train, last tenth: general", "best", msra[len(msra) * 9 // 10 :], "general", {}),
        ("jd_test", "best", corpora.labelled("jd_test"), "commerce", {}),
        ("alibaba_titles", "best", corpora.labelled("alibaba_titles"), "commerce", {}),
        ("music_commands_test", "best", commands, "music", {}),
    ]
    for label, without in MUSIC_STAGES.items():
        runs.append(
            ("music_commands_test", f"paper: {label}", commands, "music", {"method": "paper", "without": without})
        )
    types = {"org": as_named("org"), "commerce": as_named("brand", "product", "model"), "music": PERFORMERS}
    types |= {"general": as_named("person", "place", "org"), "alibaba_titles": as_named("brand", "product")}
    for name, method, texts, model, options in runs:
        yield name, method, score_spans(tagged(texts, model, **options), texts, types.get(name, types[model]))
    yield from shop_scores("jd_test_fine", corpora.labelled("jd_test_fine"))
    yield from shop_scores("deals_2025", model_labelled(corpora, "deals_2025", (DEAL_SPLITS[1], "9999")))


def fitted_only(entities, is_fitted):
    return [replace(each, type="fits") for each in entities if is_fitted(each)]


def shop_scores(name, texts):
    """An attribute must have its type. What the goods fit may have any."""
    found = tagged(texts, "commerce")
    yield name, "six attributes", score_spans(found, texts, as_named(*SIX_ATTRIBUTES))
    yield name, "series or model", score_spans(found, texts, {"series": "model", "model": "model"})
    fitted = [Labelled(text.text, fitted_only(text.entities, lambda each: each.role == "fits")) for text in texts]
    found_fitted = [fitted_only(entities, lambda each: each.fits) for entities in found]
    yield name, "fits", score_spans(found_fitted, fitted, as_named("fits"))
    named = [Labelled(text.text, [each for each in text.entities if each.role != "part"]) for text in texts]
    yield name, "brand and product", score_spans(found, named, as_named("brand", "product"))


def fold_scores(corpora):
    news, general = corpora.labelled("music_news"), load_model("general")
    found = {method: [] for method in ["best", *(f"paper: {label}" for label in MUSIC_STAGES)]}
    for fold in range(FOLDS):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            others = [text for line, text in enumerate(news) if line % FOLDS != fold]
            write_music(music_model(corpora, general, others), corpora, others, folder)
            found["best"] += tagged(news[fold::FOLDS], folder / "music.npz")
            for label, without in MUSIC_STAGES.items():
                options = {"method": "paper", "without": without, "rules": folder / RULES_FILE}
                found[f"paper: {label}"] += tagged(news[fold::FOLDS], folder / "music.npz", **options)
    in_order = [text for fold in range(FOLDS) for text in news[fold::FOLDS]]
    for method, entities in found.items():
        yield (
            "music_news, five folds",
            method,
            score_spans(entities, in_order, as_named("singer", "band", "song", "album")),
        )


def with_mined_terms(corpora):
    """F1 with an empty lexicon, and with the terms mined from the set's own bare text."""
    for name, model, types in ("daily_test", "org", as_named("org")), ("music_commands_test", "music", PERFORMERS):
        texts = corpora.labelled(name)
        terms = shengci.mine([text.text for text in texts], models=[model])
        lexicons = [], [shengci.Entry(term.text, type=term.type, origin="mined") for term in terms]
        for method in "best", "paper":
            found = (tagged(texts, model, method=method, lexicon=lexicon) for lexicon in lexicons)
            yield name, method, *(score_spans(each, texts, types)[ALL_TYPES]["f1"] for each in found)


def main():
    parser = command_line(__doc__)
    parser.add_argument("--check", action="store_true", help="fail if a figure is under its floor")
    parser.add_argument("--no-folds", action="store_true", help="leave out music_news, which trains five models")
    arguments = parser.parse_args()
    corpora, rows, checks, figures = Corpora(arguments.data), [], {}, {}
    for name, method, scores in [*shipped_scores(corpora), *(() if arguments.no_folds else fold_scores(corpora))]:
        overall = scores.pop(ALL_TYPES)
        by_type = ", ".join(f"{kind} {score['f1']:.2f}" for kind, score in scores.items()) if len(scores) > 1 else ""
        rows.append([name, method, *(f"{overall[key]:.3f}" for key in ("precision", "recall", "f1")), by_type])
        figures[name, method] = overall
        if method == "best":
            checks[name] = overall["f1"] >= FLOORS[name]
            if name.startswith("music_news"):
                checks["each music type"] = min(score["f1"] for score in scores.values()) >= LEAST_FOR_A_MUSIC_TYPE
    checks |= {", ".join(key): figures[key]["f1"] >= floor for key, floor in SHOP_FLOORS.items()}
    print_table(["Set", "Method", "Precision", "Recall", "F1", "F1 by type"], rows)
    for name, before, after, measure in (stage for stage in STAGE_GAINS if (stage[0], "best") in figures):
        gain = figures[name, f"paper: {after}"][measure] - figures[name, f"paper: {before}"][measure]
        checks[f"{name}, {after}: {measure}"] = gain > 0
    rows = list(with_mined_terms(corpora))
    for name, method, before, after in rows:
        checks[f"{name}, {method}, with mined terms"] = after >= before if method == "best" else after > before
    rows = [[name, method, f"{before:.3f}", f"{after:.3f}"] for name, method, before, after in rows]
    print_table(["Set", "Method", "F1", "With mined terms"], rows)
    if arguments.check and not all(checks.values()):
        sys.exit("Under the floor: " + ", ".join(name for name, passed in checks.items() if not passed))


if __name__ == "__main__":
    main()
