"""`shengci corrections`: teach a channel the right tags of some texts, list them, and withdraw them."""

import logging
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from shengci.services.cli import inputs
from shengci.services.cli.options import By, Commands, RowFormat
from shengci.services.cli.place import Place
from shengci.services.cli.printing import print_chunks, progress, report
from shengci.services.cli.recognizer import LabelledFiles

if TYPE_CHECKING:
    from shengci.lexicon.corrections import CorrectedText
    from shengci.services.lexicon_store.lexicon import Lexicon

app = Commands(help="Correct the tags of texts. Every reader learns from them.", no_args_is_help=True)

log = logging.getLogger("shengci")


@app.command("add")
def add(
    place: Place,
    files: LabelledFiles,
    kinds: Annotated[
        list[str] | None,
        Option(
            "--type",
            help="A type that the files label completely; PER=person also renames it. Repeatable.",
            show_default="all",
        ),
    ] = None,
    encoding: inputs.Encoding = None,
    by: By = None,
) -> None:
    """Store the right entities of the texts in FILES, and say how much they teach."""
    from shengci.services.files.labelled import read_corrected
    from shengci.services.files.reader import expand
    from shengci.services.lexicon_store.checks import check_type

    renamed = {name.partition("=")[0]: check_type(name.rpartition("=")[2]) for name in kinds or ()}
    chosen_encoding = place.settings(encoding=encoding).encoding
    read = [each for path in expand(files) for each in read_corrected(path, encoding=chosen_encoding)]
    # A file may have a blank record, which teaches nothing.
    texts = [_with_types(each, renamed) for each in read if each.text.strip()]
    with place.curator(by) as curator:
        report(outcome := curator.correct(texts))
        if outcome.changed:
            log.info("To take them back: shengci lexicon undo --at %r", outcome.at)
        _warn_of_types(texts, curator.lexicon)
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


def _with_types(text: "CorrectedText", renamed: dict[str, str]) -> "CorrectedText":
    from msgspec.structs import replace

    if not renamed:
        return text
    entities = tuple(replace(each, type=renamed.get(each.type, each.type)) for each in text.entities)
    return replace(text, entities=entities, types=tuple(renamed.values()))


def _warn_of_types(texts: list["CorrectedText"], lexicon: "Lexicon") -> None:
    from shengci.recognizer.model import load_model

    given = {label.type for each in texts for label in each.entities}
    known = {kind for name in lexicon.channel.models for kind in load_model(name).types}
    if given and known - given and any(each.types is None for each in texts):
        log.warning(
            "The files have no %s, so they teach that these texts have none. If the files only leave those types "
            "out, undo this and add: %s",
            ", ".join(sorted(known - given)),
            " ".join(f"--type {kind}" for kind in sorted(given)),
        )
    taught = {label.type for each in texts for label in each.entities if each.is_complete_for(label.type)}
    if given - taught:
        untaught = ", ".join(sorted(given - taught))
        log.warning("No text is complete for %s, so those labels change only their own texts. See --type.", untaught)
    if new := sorted(taught - known):
        log.info(
            "New to the models: %s. If they have another name for it, give --type %s=NAME.", ", ".join(new), new[0]
        )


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
    elif trial.examples:
        log.info("There is no held-out score yet: the texts are too few, or the models tag them all this way.")
