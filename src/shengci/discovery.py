"""Mining, then typing: the pure functions behind `shengci mine`, `shengci.mine` and each window of the stream."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from shengci.core.errors import ShengciError
from shengci.core.frames import terms_of, texts_of
from shengci.lexicon.terms import Term
from shengci.miner import pipeline
from shengci.miner.parallel import in_chunks
from shengci.miner.promotion import Findings
from shengci.miner.ranking.ranker import load_ranker
from shengci.miner.settings import Algorithm, Corpus, Counting, Keep, MiningSettings
from shengci.miner.texts import Texts
from shengci.miner.tuning.model import Tuning
from shengci.recognizer.usage.judging import judge_usage
from shengci.recognizer.usage.measuring import Usage, judging_model, measure_usage
from shengci.recognizer.voting import CONTEXTS, TERMS_AT_ONCE, TypeChooser

DEFAULT_MODELS = ("music", "commerce", "general")
MAX_MEGABYTES = 500

_EXAMPLES_KEPT = 3


def discover(
    corpus: Corpus,
    settings: MiningSettings,
    *,
    models: Sequence[str | Path] = DEFAULT_MODELS,
    keep: Keep = "promoted",
) -> list[Term]:
    """The terms of a corpus, best first, each with one of the types of `models` or none."""
    texts = pipeline.prepared_texts(corpus, settings)
    # Its strings take a tenth of all the memory, and are freed here unless the caller holds them.
    del corpus
    terms = discover_in_window(texts, settings, models=models, keep=keep).terms
    if terms and (model := judging_model(models)):
        judge_usage(usage_in(texts, terms, models, terms_only=True), {}, model).retype(terms)
    return terms


def discover_in_window(texts: Texts, settings: MiningSettings, *, models: Sequence[str | Path], keep: Keep) -> Findings:
    """What `discover` gives, with the evidence against the strings that it leaves out. It takes `prepared_texts`."""
    tuning = load_ranker(settings.ranker).tuning if settings.algorithm == "ranked" else Tuning()
    if tuning == Tuning():
        return _typed_findings(texts, settings, models, keep)
    # A tuning may lift a term that the ranker alone would leave out.
    findings = _typed_findings(texts, settings, models, "plausible" if keep == "promoted" else keep)
    terms = tuning.applied(findings, settings.threshold)
    return findings._replace(terms=[term for term in terms if term.promoted or keep != "promoted"])


def usage_in(texts: Texts, terms: Sequence[Term], models: Sequence[str | Path], *, terms_only: bool = False) -> Usage:
    """How a window's fresh texts use its terms and other possible names. A large window is sampled."""
    if not (model := judging_model(models)):
        return Usage()
    is_fresh = texts.fresh_weights == texts.weights
    # The texts are in the order of their hashes, so the first of them are a fair sample.
    fresh, earlier = (map(texts.folded, np.flatnonzero(is_chosen).tolist()) for is_chosen in (is_fresh, ~is_fresh))
    return measure_usage(fresh, earlier, terms, model, terms_only=terms_only)


def _typed_findings(texts: Texts, settings: MiningSettings, models: Sequence[str | Path], keep: Keep) -> Findings:
    chooser = TypeChooser(models, has_verdicts=settings.algorithm == "ranked")
    findings = pipeline.mine_texts(texts, settings, keep=keep, examples=CONTEXTS if chooser.votes else _EXAMPLES_KEPT)
    terms = findings.terms
    types = in_chunks(lambda rows: chooser.types(terms[rows]), len(terms), settings.threads, TERMS_AT_ONCE)
    for term, kind in zip(terms, chain.from_iterable(types), strict=True):
        term.type, term.examples = kind, term.examples[:_EXAMPLES_KEPT]
    return findings


def mine(
    texts: Iterable[str],
    *,
    algorithm: Algorithm = "ranked",
    min_support: int = 3,
    counting: Counting = "texts",
    known: Iterable[str] = (),
    all: bool = False,
    models: Sequence[str | Path] = DEFAULT_MODELS,
    threads: int | None = None,
    max_megabytes: float = MAX_MEGABYTES,
) -> list[Term]:
    """Find the new words in some texts: those that neither jieba's dictionary nor `known` has.

    Args:
        texts: The texts, such as titles or posts: any iterable of strings, or a pandas Series or DataFrame.
        algorithm: "ranked" scores each word with trained models. "mc" and "fpc" are the published methods, which only
            count, and are less accurate.
        min_support: The fewest texts that a word must be in. It must be 2 or more.
        counting: What support counts. "texts" counts a repeated text once. "messages" counts every repeat, which
            suits a search log. "occurrences" counts every use, which suits one long document.
        known: Words that you already have, and do not want to be told about.
        all: Whether to give every candidate, and not only those that are good enough to promote.
        models: The recognizers that give each word its type: "general", "org", "music", "commerce", or the path of
            your own. They do not change which words are found.
        threads: How many threads to use. By default, one for each core.
        max_megabytes: The most text to hold in memory, as UTF-8. More raises ShengciError.

    Returns:
        A Term for each word, the best first.
    """
    for name, value in ("texts", texts), ("known", known), ("models", models):
        if isinstance(value, str | bytes):
            raise ShengciError(f"{name} is a single {type(value).__name__}; pass a list of strings.")
    settings = MiningSettings(
        algorithm=algorithm, min_support=min_support, counting=counting, known=tuple(terms_of(known)), threads=threads
    )
    return discover(Corpus(_gather(texts, max_megabytes)), settings, models=models, keep="all" if all else "promoted")


def _gather(texts: Iterable[str], max_megabytes: float) -> list[str]:
    gathered: list[str] = []
    room = max_megabytes * 1e6
    for number, text in enumerate(texts_of(texts)):
        if not isinstance(text, str):
            raise ShengciError(f"Text {number} is a {type(text).__name__}; every text must be a str.")
        room -= len(text.encode("utf-8", "surrogatepass")) + 1
        if room < 0:
            raise ShengciError(
                f"The texts are over {max_megabytes:g} MB; raise max_megabytes, or stream them with `shengci run`."
            )
        if text:
            gathered.append(text)
    return gathered
