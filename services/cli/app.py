"""The command tree, and the turning of errors into one line."""

import gc
import logging
import os
import signal
import sys
from importlib import import_module

from shengci.core.errors import ShengciError
from shengci.core.memory import share_one_heap
from shengci.services.cli.options import Commands

_COMMANDS = {
    "mine": "mine:mine",
    "tag": "tag:tag",
    "trends": "trends:trends",
    "products": "products:products",
    "queries": "trends:queries",
    "run": "run:run",
    "status": "operations:status",
    "lexicon": "lexicon:app",
    "product": "product:app",
    "corrections": "corrections:app",
    "alias": "alias:app",
    "search": "search:app",
    "jobs": "operations:jobs",
    "dead-letters": "operations:dead_letters",
    "backup": "backup:backup",
    "restore": "backup:restore",
    "forget": "forget:forget",
    "train ranker": "ranker:train_ranker",
    "train recognizer": "recognizer:train_recognizer",
    "train models": "recognizer:train_models",
    "train speller": "speller:train_speller",
    "evaluate terms": "ranker:evaluate_terms",
    "evaluate emerging": "ranker:evaluate_emerging",
    "evaluate spans": "recognizer:evaluate_spans",
}
_GROUPS = {
    "": "Find unknown Chinese entity words, and put them to work.",
    "train": "Train the ranker, a recognizer or the speller.",
    "evaluate": "Score results against labelled text.",
}


def build_app(first_word: str = "") -> Commands:
    """The whole tree, or only the branch that the command line names."""
    groups = {
        name: Commands(help=about, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
        for name, about in _GROUPS.items()
    }
    groups[""].callback()(lambda: None)
    branch = {path: source for path, source in _COMMANDS.items() if path.split()[0] == first_word}
    for path, source in (branch or _COMMANDS).items():
        group, _, name = path.rpartition(" ")
        module, attribute = source.split(":")
        command = getattr(import_module(f"shengci.services.cli.{module}"), attribute)
        if isinstance(command, Commands):
            groups[group].add_typer(command, name=name)
        else:
            groups[group].command(name)(command)
    for name in ("train", "evaluate"):
        groups[""].add_typer(groups[name], name=name)
    return groups[""]


def main() -> None:
    # Nothing here multiplies matrices, and starting OpenBLAS's threads slows every command.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and mining make many objects and few cycles.
    gc.set_threshold(50_000)
    if sys.argv[1:2] == ["mine"]:
        # A small file is then mined before any search for cycles.
        gc.set_threshold(1_000_000)
        share_one_heap()
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    logging.basicConfig(format="%(message)s")
    logging.getLogger("shengci").setLevel(logging.INFO)
    try:
        build_app(*sys.argv[1:2])(prog_name="shengci")
    except BrokenPipeError:
        os._exit(128 + signal.SIGPIPE)
    except OSError as error:
        sys.exit(
            f"shengci: {error.filename}: {error.strerror}. Check the path." if error.filename else f"shengci: {error}"
        )
    except ShengciError as error:
        sys.exit(f"shengci: {error}")
    finally:
        # Or Python would search numba's many objects for cycles as it exits.
        gc.freeze()
