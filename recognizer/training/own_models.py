"""A model of a user's own types, from labelled text and, through a teacher, from unlabelled text."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path

from shengci.core.corpora import Example, Labelled
from shengci.core.errors import ShengciError
from shengci.recognizer.model import Model, load_model
from shengci.recognizer.training.crf import Descent
from shengci.recognizer.training.distillation import Labeller, Report, passages
from shengci.recognizer.training.fitting import MAX_TYPES, Recipe, TrainingSet, fit_model
from shengci.recognizer.training.term_weights import Miner, Sample, learn_term_weights, lexicon_of, with_term_weights
from shengci.recognizer.voting import vote_types

_TASK = "entities"
_TEACHER_PASSES = 3


def own_recipe(texts: Sequence[Labelled], epochs: int) -> Recipe:
    types = sorted({label.type for text in texts for label in text.entities})
    if not 0 < len(types) <= MAX_TYPES:
        raise ShengciError(f"The texts have {len(types)} entity types; a model needs 1 to {MAX_TYPES}.")
    return Recipe(types=types, clusters=load_model("org").gazetteer.clusters, descent=Descent(epochs=epochs))


def fit_own(sets: Sequence[TrainingSet], recipe: Recipe, report: Report) -> Model:
    passes = count(1)
    return fit_model(sets, recipe, lambda: report(f"Training: pass {next(passes)} of {recipe.descent.epochs}"))


def distil_own(
    texts: Sequence[Labelled],
    unlabelled: Sequence[str],
    recipe: Recipe,
    *,
    pretrained: str,
    work: Path,
    mine: Miner,
    report: Report,
) -> Model:
    """The last tenth of the unlabelled text stands for the stream: it teaches only how far to believe a lexicon."""
    bare = passages(unlabelled)
    if not bare:
        raise ShengciError("The unlabelled files hold no text. Give others, or leave out --unlabelled.")
    examples = [Example(text.text, {_TASK: text.entities}) for text in texts] * _TEACHER_PASSES
    taught = Labeller([examples], {_TASK: recipe.types}, pretrained, work, report).label(bare, _TASK)
    split = len(taught) * 9 // 10
    model = fit_own([TrainingSet(texts), TrainingSet(taught[:split], visits=0.5)], recipe, report)
    terms = mine(bare)
    for term, kind in zip(terms, vote_types(terms, [model]), strict=True):
        term.type = kind
    return with_term_weights(model, learn_term_weights(model, recipe, [Sample(lexicon_of(terms), taught[split:])]))
