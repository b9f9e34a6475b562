"""Making all the shipped recognizers, in the order in which they depend on each other."""

from pathlib import Path

from shengci.core.corpora import Corpora
from shengci.recognizer.training.distillation import Labeller, Report
from shengci.recognizer.training.recipes.commerce import commerce_model
from shengci.recognizer.training.recipes.general import general_model
from shengci.recognizer.training.recipes.music import music_model, write_music
from shengci.recognizer.training.recipes.organisations import organisation_model
from shengci.recognizer.training.shop_labels import ShopLabels
from shengci.recognizer.training.teacher_labels import TeacherLabels
from shengci.recognizer.training.term_weights import Miner
from shengci.recognizer.training.true_labels import TASKS, TrueLabels


def teacher_labels(corpora: Corpora, *, pretrained: str, work: Path, report: Report) -> TeacherLabels:
    return TeacherLabels(corpora, Labeller(TrueLabels(corpora).teacher_stages(), TASKS, pretrained, work, report))


def write_models(data: Path, folder: Path, *, pretrained: str, work: Path, mine: Miner, report: Report) -> None:
    corpora = Corpora(data)
    true, taught = TrueLabels(corpora), teacher_labels(corpora, pretrained=pretrained, work=work, report=report)
    report("Training general")
    general = general_model(true, taught, mine)
    general.save(folder / "general.npz")
    report("Training commerce")
    commerce_model(ShopLabels(corpora, pretrained=pretrained, work=work, report=report), mine).save(
        folder / "commerce.npz"
    )
    report("Training org")
    organisation_model(corpora, general, mine).save(folder / "org.npz")
    report("Training music")
    news = corpora.labelled("music_news")
    write_music(music_model(corpora, general, news), corpora, news, folder)
