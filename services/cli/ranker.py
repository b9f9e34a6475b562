"""`shengci train ranker`, `shengci evaluate terms` and `shengci evaluate emerging`."""

import json
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from shengci.core.errors import ShengciError
from shengci.core.plurals import number_of
from shengci.services.cli import inputs
from shengci.services.cli.place import Place
from shengci.services.cli.printing import progress
from shengci.services.cli.teachers import PRETRAINED, Pretrained, WorkFolder, work_folder

if TYPE_CHECKING:
    from shengci.miner.settings import Corpus
    from shengci.miner.tuning.model import Tuning

log = logging.getLogger("shengci")


def train_ranker(
    place: Place,
    files: Annotated[list[Path] | None, Argument(help="The texts in which the decided terms were found.")] = None,
    *,
    output: Annotated[Path, Option(help="Where to write the ranker.")],
    approved: Annotated[list[Path] | None, Option(metavar="DICT", help="Right terms.")] = None,
    rejected: Annotated[list[Path] | None, Option(metavar="DICT", help="Wrong terms.")] = None,
    data: Annotated[Path | None, Option(help="Instead, train the shipped ranker from this folder of corpora.")] = None,
    pretrained: Pretrained = PRETRAINED,
    work: WorkFolder = None,
    field: inputs.TextField = None,
    encoding: inputs.Encoding = None,
    skip_bad: inputs.SkipBad = False,
) -> None:
    """Adapt the ranker to your approvals and rejections: those in two files, or else those in a channel's lexicon."""
    from shengci.core.corpora import Corpora
    from shengci.miner.ranking.ranker import load_ranker
    from shengci.miner.training.recipe import train_from_corpora
    from shengci.miner.training.texts import TrainingTexts
    from shengci.recognizer.training.recipes.shipped import teacher_labels

    if bool(files) == bool(data):
        raise ShengciError("Give either FILES of your own texts, or --data with the folder of corpora.")
    inputs.check_writable(output)
    with progress() as show:
        if data:
            corpora = Corpora(data)
            taught = teacher_labels(corpora, pretrained=pretrained, work=work_folder(work), report=show)
            ranker = train_from_corpora(TrainingTexts(corpora, taught.for_ranker()), show)
        else:
            if approved or rejected:
                right, wrong = (
                    [each.text for each in inputs.dictionary_entries(paths)] for paths in (approved, rejected)
                )
            else:
                right, wrong = _decisions(place)
            chosen = inputs.chosen_settings(
                place.config, place.channel, text_field=field, author_field=None, encoding=encoding, models=None
            )
            corpus = inputs.read_texts(files or [], chosen, skip_bad=skip_bad, show=show)
            ranker = load_ranker(None)._replace(tuning=_tuning(corpus, chosen.get("models"), right, wrong))
    ranker.save(output)
    log.info("Wrote %s. Use it with `mine --ranker`, or a channel's `ranker` setting.", output)


def _tuning(corpus: "Corpus", models: Sequence[str] | None, right: list[str], wrong: list[str]) -> "Tuning":
    from shengci.discovery import DEFAULT_MODELS, discover
    from shengci.lexicon.folding import fold
    from shengci.miner.evidence import MinedTerm
    from shengci.miner.settings import THRESHOLD, MiningSettings
    from shengci.miner.tuning.fitting import LEAST_DECISIONS, Precedent, fit_tuning

    wanted = dict.fromkeys(map(fold, right), True) | dict.fromkeys(map(fold, wrong), False)
    terms = discover(corpus, MiningSettings(), models=DEFAULT_MODELS if models is None else models, keep="plausible")
    precedents = [Precedent(MinedTerm.of(term), wanted.get(fold(term.text))) for term in terms]
    if (decided := sum(each.wanted is not None for each in precedents)) < LEAST_DECISIONS:
        raise ShengciError(
            f"These texts have only {decided} of the {number_of(len(wanted), 'decided term')} as candidates, and "
            f"training needs {LEAST_DECISIONS}. Give the texts in which the terms were found."
        )
    tuning, trial = fit_tuning(precedents, THRESHOLD)
    if not trial.examples:
        log.warning(
            "Fewer than %d decisions go against the ranker in one direction, so it is unchanged.", LEAST_DECISIONS
        )
    else:
        unchanged = "" if trial.passed else " That is worse, so the ranker is unchanged."
        log.info("Agreement on held-out terms: %.3f before, %.3f after.%s", trial.before, trial.after, unchanged)
    return tuning


def _decisions(place: Place) -> tuple[list[str], list[str]]:
    with place.open(may_be_new=True) as (lexicon, _):
        states = {key: stored.state for key, stored in lexicon.terms() if stored.ruling}
    return [key for key in states if states[key] == "active"], [key for key in states if states[key] == "rejected"]


def evaluate_terms(
    ranked: Annotated[Path, Argument(help="Terms, best first, as from `mine --all --format tsv`.")],
    labelled: Annotated[Path, Argument(help="JSON Lines with `entities` or `tokens`.")],
    seen: Annotated[Path | None, Argument(help="Leave out the terms labelled in this set.")] = None,
) -> None:
    """Print the average precision of a list of terms."""
    from shengci.core.corpora import read_corpus
    from shengci.miner.evaluation import score_terms

    print_scores(score_terms(_first_column(ranked), read_corpus(labelled), read_corpus(seen) if seen else ()))


def evaluate_emerging(
    changes: Annotated[Path, Argument(help="From `lexicon changes --format jsonl`.")],
    terms: Annotated[Path, Argument(help="The terms that should be found, one a line.")],
    stream: Annotated[Path, Argument(help="The JSON Lines, with `ts`, that were replayed.")],
) -> None:
    """Print how early a stream promoted some terms."""
    from shengci.core.corpora import read_corpus
    from shengci.core.json_lines import read_lines
    from shengci.miner.evaluation import ListedChange, score_emerging

    print_scores(score_emerging(read_lines(changes, ListedChange), _first_column(terms), read_corpus(stream)))


def _first_column(path: Path) -> list[str]:
    from shengci.services.files.reader import read_lines

    return [line.split("\t")[0] for line in read_lines(path) if line.strip()]


def print_scores(scores: Mapping[str, object]) -> None:
    print(
        json.dumps(json.loads(json.dumps(scores), parse_float=lambda text: round(float(text), 4)), ensure_ascii=False)
    )
