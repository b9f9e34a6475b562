"""`shengci train recognizer`, `shengci train models` and `shengci evaluate spans`."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from shengci.core.errors import ShengciError
from shengci.services.cli import inputs, tag
from shengci.services.cli.options import Config
from shengci.services.cli.printing import progress
from shengci.services.cli.ranker import print_scores
from shengci.services.cli.teachers import PRETRAINED, Pretrained, WorkFolder, work_folder

if TYPE_CHECKING:
    from shengci.core.corpora import Labelled
    from shengci.lexicon.terms import Term

LabelledFiles = Annotated[list[Path], Argument(help="JSON Lines with `text` and `entities`, or CoNLL BIO.")]

log = logging.getLogger("shengci")


def train_recognizer(
    files: LabelledFiles,
    *,
    output: Annotated[Path, Option(help="Where to write the model.")],
    epochs: Annotated[int, Option(min=1, help="Passes over the texts.")] = 20,
    unlabelled: Annotated[
        list[Path] | None, Option(help="Text for a teacher to label; needs the `training` extra. Repeatable.")
    ] = None,
    pretrained: Pretrained = PRETRAINED,
    work: WorkFolder = None,
    field: inputs.TextField = None,
    encoding: inputs.Encoding = None,
    config: Config = None,
) -> None:
    """Train a model of your own entity types."""
    from shengci.recognizer.training.fitting import TrainingSet
    from shengci.recognizer.training.own_models import distil_own, fit_own, own_recipe

    inputs.check_writable(output)
    chosen = inputs.chosen_settings(config, None, text_field=field, encoding=encoding)
    texts = labelled_texts(files, chosen.get("encoding"))
    recipe = own_recipe(texts, epochs)
    with progress() as show:
        if unlabelled:
            bare = list(inputs.read_texts(unlabelled, chosen, skip_bad=False, show=show).texts)
            model = distil_own(
                texts, bare, recipe, pretrained=pretrained, work=work_folder(work), mine=_mine, report=show
            )
        else:
            model = fit_own([TrainingSet(texts)], recipe, show)
    model.save(output)
    log.info("Wrote %s: %s, from %s texts. Use it with --model.", output, ", ".join(recipe.types), len(texts))


def train_models(
    *,
    data: Annotated[Path, Option(help="The folder of corpora.")],
    output: Annotated[Path, Option(help="The folder to write to.")],
    pretrained: Pretrained = PRETRAINED,
    work: WorkFolder = None,
) -> None:
    """Rebuild the shipped recognizers. Needs the `training` extra. Run it again to resume."""
    from shengci.recognizer.training.recipes.shipped import write_models

    output.mkdir(parents=True, exist_ok=True)
    with progress() as show:
        write_models(data, output, pretrained=pretrained, work=work_folder(work), mine=_mine, report=show)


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
    config: Config = None,
) -> None:
    """Print a model's exact-span precision, recall and F1."""
    from shengci.recognizer.evaluation import score_spans

    if not (model or lexicon):
        raise tag.nothing_to_tag_with()
    recognizer = tag.load_recognizer(model, method, without, rules, inputs.dictionary_entries(lexicon))
    texts = labelled_texts(files, inputs.chosen_settings(config, None, encoding=encoding).get("encoding"))
    types = {name.partition("=")[0]: name.rpartition("=")[2] for name in kind or recognizer.types}
    if not any(label.type in types for text in texts for label in text.entities):
        raise ShengciError(f"No label has one of the types to score ({', '.join(types)}). Name others with --type.")
    print_scores(score_spans(recognizer.tag_many(text.text for text in texts), texts, types))


def labelled_texts(files: list[Path], encoding: str | None) -> list["Labelled"]:
    from shengci.services.files.labelled import read_labelled
    from shengci.services.files.reader import expand

    return [text for path in expand(files) for text in read_labelled(path, encoding=encoding)]


def _mine(texts: Sequence[str]) -> list["Term"]:
    from shengci.miner.pipeline import mine
    from shengci.miner.settings import Corpus, MiningSettings
    from shengci.recognizer.voting import CONTEXTS

    return mine(Corpus(list(texts)), MiningSettings(), examples=CONTEXTS)
