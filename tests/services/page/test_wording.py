"""The page can say, in both its languages, all that its scripts and the server may ask it to. No browser is needed."""

import ast
import re
from collections import Counter
from pathlib import Path
from typing import get_args

import pytest

from shengci.core.columns import Holds
from shengci.miner.products.rows import NoticeCode
from shengci.recognizer.entities import COMMERCE_TYPES
from shengci.services.files.dictionaries import SkipCode
from shengci.services.files.layout import Role
from shengci.services.http import search
from shengci.services.lexicon_store.decisions.kinds import KINDS
from shengci.services.lexicon_store.importing import Effect
from shengci.services.lexicon_store.releases import DifferenceKind
from shengci.services.lexicon_store.stored import RequestedAction

ROOT = Path(__file__).parents[3]
PAGE = ROOT / "services/http/page"
PAIRS = re.findall(
    r'^  "?([^":\n]+)"?: \[\s*"(.*?)",\s+"(.*?)",?\s*\],$',
    "".join(path.read_text() for path in PAGE.glob("phrases/*.js")),
    re.MULTILINE,
)
PHRASES = {name: texts for name, *texts in PAIRS}
AT_START = ("services/settings", "services/defaults", "services/store/", "services/http/guards", "miner/settings")
OF_PYTHON_CALLERS = ("core/frames", "core/json_lines", "recognizer/api", "recognizer/paper/", "src/shengci/")
WRAPPED = ("core/corpora", "services/files/confined", "services/files/pages", "services/files/workbooks")
OUTSIDE_REQUESTS = (*AT_START, *OF_PYTHON_CALLERS, *WRAPPED, "services/windows/pausing")
"""The server imports these modules, but their errors are not what a request from the page ends with."""


def nodes_of(source):
    return [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call | ast.ClassDef | ast.ImportFrom)]


def server_modules():
    """By path, every module of ours that the server imports, at once or later."""
    trees, waiting = {}, ["shengci.services.http.server"]
    while waiting:
        name = waiting.pop().removeprefix("shengci.").replace(".", "/") + ".py"
        path = name if "/" in name else f"src/shengci/{name}"
        if path not in trees and (ROOT / path).is_file():
            trees[path] = nodes_of((ROOT / path).read_text())
            for node in trees[path]:
                if isinstance(node, ast.ImportFrom) and node.module.startswith("shengci."):
                    waiting += [node.module, *(f"{node.module}.{each.name}" for each in node.names)]
    return trees


def errors_needing_a_code(trees):
    """ShengciError and its subclasses. One with a constructor of its own may set the code there."""
    classes = [node for tree in trees.values() for node in tree if isinstance(node, ast.ClassDef)]
    names = {"ShengciError"}
    while more := {each.name for each in classes if names & set(map(ast.unparse, each.bases))} - names:
        names |= more
    own = {each.name for each in classes if any(getattr(part, "name", "") == "__init__" for part in each.body)}
    # A row's reason for being unreadable is no reply by itself.
    return (names - own - {"UnreadableError"}) | {"ShengciError"}


def wording_faults(trees):
    errors = errors_needing_a_code(trees)
    for path, tree in trees.items():
        for call in (node for node in tree if isinstance(node, ast.Call)):
            # A row's line is put before the values of its error. test_layouts.py checks the codes of both kinds.
            if path.startswith(WRAPPED) or getattr(call.func, "id", "") == "UnreadableError":
                continue
            given = {each.arg: each.value for each in call.keywords}
            if "code" not in given:
                if getattr(call.func, "id", "") in errors and not path.startswith(OUTSIDE_REQUESTS):
                    yield f"{path}:{call.lineno} has no code"
                continue
            code, values = given["code"], given.get("values", ast.Tuple([]))
            choices = [code.body, code.orelse] if isinstance(code, ast.IfExp) else getattr(code, "values", [code])
            for name in (each.value for each in choices if isinstance(each, ast.Constant)):
                places = re.findall(r"\{(\d)", "".join(PHRASES.get(f"error {name}", ())))
                if f"error {name}" not in PHRASES:
                    yield f"{path}:{call.lineno} has the code {name}, which has no phrase"
                elif places and isinstance(values, ast.Tuple) and int(max(places)) >= len(values.elts):
                    yield f"{path}:{call.lineno} has too few values for {name}"


def test_every_error_that_the_server_can_raise_has_a_code_that_the_page_words():
    trees = server_modules()
    assert {"miner/trends/periods.py", "services/search/engine.py"} <= trees.keys()
    assert list(wording_faults(trees)) == []


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        ('raise ShengciError("No.")', "has no code"),
        ('class LateError(ShengciError): ...\nraise LateError("No.")', "has no code"),
        ('raise ShengciError("No.", code=None)', "no phrase"),
        ('raise engine.error("No.", code="unheard_of")', "no phrase"),
        ('raise ShengciError("No.", code="no_release")', "too few values"),
    ],
)
def test_an_error_that_the_page_could_not_word_is_found(source, fault):
    (found,) = wording_faults({"services/new.py": nodes_of(source)})
    assert fault in found


def test_every_phrase_is_given_once_in_both_languages():
    scripts = "".join(path.read_text() for path in PAGE.rglob("*.js"))
    used = {
        *re.findall(r'\bsay\("([^"]+)"', scripts),
        *(f"error {code}" for code in re.findall(r'\bcode: "(\w+)"', scripts)),
        *(f"error {code}" for code in get_args(search.NoticeCode)),
        *(f"{part} {code}" for code in get_args(NoticeCode) for part in ("notice", "remedy")),
        *(f"action {action}" for action in get_args(RequestedAction)),
        *(f"type {kind}" for kind in COMMERCE_TYPES),
        *(f"effect {effect}" for effect in get_args(Effect)),
        *(f"skip {code}" for code in get_args(SkipCode)),
        *(f"role {role}" for role in get_args(Role)),
        *(f"holds {holds}" for holds in get_args(Holds)),
        *(f"change {change}" for change in get_args(DifferenceKind)),
        *(f"subject {kind.name}" for kind in KINDS),
    }
    assert len(used) > 100
    assert used - PHRASES.keys() == set()
    assert [name for name, count in Counter(name for name, _, _ in PAIRS).items() if count > 1] == []
    assert {name for name, chinese, _ in PAIRS if chinese.isascii()} <= {"otherLanguage", "decidedBy"}
