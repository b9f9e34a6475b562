"""`shengci train recognizer`, `shengci train models` and `shengci evaluate spans`."""

import logging
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from shengci.core.errors import ShengciError
from shengci.services.cli import inputs, tag
from shengci.services.cli.ranker import print_scores

if TYPE_CHECKING:
    from shengci.recognizer.labelled import Labelled

LabelledFiles = Annotated[list[Path], Argument(help="JSON Lines with `text` and `entities`, or CoNLL BIO.")]

log = logging.getLogger("shengci")


def train_recognizer(
    files: LabelledFiles,
    *,
    output: Annotated[Path, Option(help="Where to write the model.")],
    epochs: Annotated[int, Option(min=1, help="Passes over the texts.")] = 20,
    encoding: inputs.Encoding = None,
) -> None:
    """Train a model of your own entity types."""
    from shengci.recognizer.model import load_model
    from shengci.recognizer.training.crf import Schedule
    from shengci.recognizer.training.fitting import MAX_TYPES, Recipe, TrainingSet, fit_model

    inputs.check_writable(output)
    texts = _read(files, encoding)
    types = sorted({label.type for text in texts for label in text.entities})
    if not 0 < len(types) <= MAX_TYPES:
        raise ShengciError(f"The texts have {len(types)} entity types; a model needs 1 to {MAX_TYPES}.")
    recipe = Recipe(types=types, clusters=load_model("org").evidence.clusters, schedule=Schedule(epochs=epochs))
    with inputs.progress() as show:
        passes = count(1)
        model = fit_model([TrainingSet(texts)], recipe, lambda: show(f"Training: pass {next(passes)} of {epochs}"))
    model.save(output)
    log.info("Wrote %s: %s, from %s texts. Use it with --model.", output, ", ".join(types), len(texts))


def train_models(
    *,
    data: Annotated[Path, Option(help="The folder of corpora.")],
    output: Annotated[Path, Option(help="The folder to write to.")],
) -> None:
    """Rebuild the shipped recognizers."""
    from shengci.recognizer.training.recipes import write_models

    output.mkdir(parents=True, exist_ok=True)
    with inputs.progress() as show:
        write_models(data, output, show)


def evaluate_spans(
    files: LabelledFiles,
    *,
    model: tag.Models = None,
    kind: Annotated[
        list[str] | None, Option("--type", help="Score only this type; band=singer counts one as another. Repeatable.")
    ] = None,
    method: tag.MethodName = "best",
    without: tag.Without = None,
    rules: tag.RulesFile = None,
    lexicon: tag.Dictionaries = None,
    encoding: inputs.Encoding = None,
) -> None:
    """Print a model's exact-span precision, recall and F1."""
    from shengci.recognizer.evaluation import score_spans

    recognizer, texts = tag.load_recognizer(model, method, without, rules, lexicon), _read(files, encoding)
    types = {name.partition("=")[0]: name.rpartition("=")[2] for name in kind or recognizer.types}
    if not any(label.type in types for text in texts for label in text.entities):
        raise ShengciError(f"No label has one of the types to score ({', '.join(types)}). Name others with --type.")
    print_scores(score_spans(recognizer.tag_many(text.text for text in texts), texts, types))


def _read(files: list[Path], encoding: str | None) -> list["Labelled"]:
    from shengci.services.files.labelled import read_labelled
    from shengci.services.files.reader import expand

    return [text for path in expand(files) for text in read_labelled(path, encoding=encoding)]
