"""`help` on a public call explains each of its arguments, and what it returns."""

import inspect
import re
from collections.abc import Iterator

import pytest

import shengci


def public_calls() -> Iterator[tuple[str, object]]:
    """The functions and classes of the package, and the methods that those classes define."""
    for name in shengci.__all__:
        yield name, (call := getattr(shengci, name))
        if inspect.isclass(call):
            for member in vars(call):
                if not member.startswith("_") and inspect.isroutine(method := getattr(call, member)):
                    # A cached property passes for a routine, but nobody calls it.
                    yield from [(f"{name}.{member}", method)] * callable(method)


CALLS = dict(public_calls())


def test_methods_are_checked_too():
    assert {"mine", "Term", "Recognizer.load", "QueryRewriter.rewrite"} <= CALLS.keys()


@pytest.mark.parametrize("name", CALLS)
def test_a_public_call_explains_its_arguments_and_its_result(name):
    call = CALLS[name]
    signature, text = inspect.signature(call), inspect.cleandoc(call.__doc__ or "")
    listed = "".join(re.findall(r"^(?:Args|Attributes):\n((?: .*\n?)+)", text, re.MULTILINE))
    explained = set(re.findall(r"^    \*?(\w+): \S+ \S", listed, re.MULTILINE))
    assert explained == signature.parameters.keys() - {"self"}
    if not inspect.isclass(call) and signature.return_annotation is not None:
        assert re.search(r"^Returns:\n    \S", text, re.MULTILINE)
