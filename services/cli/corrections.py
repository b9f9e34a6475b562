"""`shengci corrections`: teach a channel the right tags of some texts, list them, and withdraw them."""

import logging
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from shengci.services.cli import inputs
from shengci.services.cli.options import By, Commands, RowFormat
from shengci.services.cli.place import Place
from shengci.services.cli.printing import print_chunks, progress, report
from shengci.services.cli.recognizer import LabelledFiles, labelled_texts

if TYPE_CHECKING:
    from shengci.services.lexicon_store.lexicon import Lexicon

app = Commands(help="Correct the tags of texts. Every reader learns from them.", no_args_is_help=True)

log = logging.getLogger("shengci")


@app.command("add")
def add(
    place: Place,
    files: LabelledFiles,
    kinds: Annotated[
        list[str] | None,
        Option("--type", help="A type that the files label completely. Repeatable.", show_default="all"),
    ] = None,
    encoding: inputs.Encoding = None,
    by: By = None,
) -> None:
    """Store the right entities of the texts in FILES, and say how much they teach."""
    from shengci.lexicon.corrections import CorrectedText

    labelled, types = labelled_texts(files, place.settings(encoding=encoding).encoding), tuple(kinds or ()) or None
    # A file may have a blank record, which teaches nothing.
    texts = [CorrectedText(each.text, tuple(each.entities), types) for each in labelled if each.text.strip()]
    with place.curator(by) as curator:
        report(outcome := curator.correct(texts))
        if outcome.changed:
            log.info("To take them back: shengci lexicon undo --at %r", outcome.at)
        given = sorted({label.type for each in texts for label in each.entities})
        if not types and given and (others := _types_besides(given, curator.lexicon)):
            log.warning(
                "The files have no %s, so they teach that these texts have none. If the files only leave those types "
                "out, undo this and add: %s",
                ", ".join(others),
                " ".join(f"--type {kind}" for kind in given),
            )
        if types and (untaught := [kind for kind in given if kind not in types]):
            log.warning("--type leaves out %s, so those labels change only their own texts.", ", ".join(untaught))
        _judge(curator.lexicon)


@app.command("list")
def list_corrections(
    place: Place,
    search: Annotated[str, Option(help="Any part of a text, or an id.", show_default=False)] = "",
    form: RowFormat = "table",
) -> None:
    """Show the corrected texts, the latest first. As jsonl, `add` and `train recognizer` read them."""
    from shengci.services.lexicon_store.decisions.corrections import CorrectedTexts
    from shengci.services.lexicon_store.reports import CorrectionRow, render_corrections

    with place.open() as (lexicon, settings):
        rows = [CorrectionRow.of(each, settings.zone) for each in CorrectedTexts(lexicon).standing(search)]
        print_chunks(render_corrections(rows, form))


@app.command("withdraw")
def withdraw(
    place: Place, ids: Annotated[list[str], Argument(metavar="ID...", help="As `list` shows them.")], by: By = None
) -> None:
    """Stop tagging by some corrections, and learning from them."""
    with place.curator(by) as curator:
        outcome = curator.withdraw(ids)
        if outcome.changed:
            _judge(curator.lexicon)
        report(outcome, "no such correction", skipping_fails=True)


def _types_besides(given: list[str], lexicon: "Lexicon") -> list[str]:
    from shengci.recognizer.model import load_model

    return sorted({kind for name in lexicon.channel.models for kind in load_model(name).types} - {*given})


def _judge(lexicon: "Lexicon") -> None:
    """Each reader learns for itself. This does the same, to tell the person, and `status` if no reader is running."""
    from shengci.lexicon.corrections import Corrections
    from shengci.recognizer.api import Recognizer
    from shengci.services.lexicon_store.decisions.corrections import CorrectedTexts
    from shengci.services.lexicon_store.trials import Trials

    recognizer = Recognizer.load(*lexicon.channel.models)
    with progress() as show:
        show("Learning")
        recognizer.lexicon.corrections = Corrections(lexicon.corrections_unless("").texts or ())
        trial = recognizer.trial(wait=True)
    assert trial is not None
    Trials(lexicon.store, lexicon.name).record(CorrectedTexts.name, trial)
    if trial.held_out:
        verdict = "It is in use" if trial.passed else "That is worse, so only the corrected texts themselves change"
        scores = trial.before, trial.after, trial.held_out, trial.examples, verdict
        log.info("Learning takes F1 from %.3f to %.3f on %d held out of %d corrected texts. %s.", *scores)
