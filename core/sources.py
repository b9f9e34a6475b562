"""Which of the package's source files a module depends on, and a digest that changes when any of them does."""

import hashlib
import re
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# Parsing the files with `ast` would slow every start. A test compares this with the import linter's graph.
_IMPORT = re.compile(rb"\n(?:from (shengci[\w.]*) import (\([^)]*|.*)|import (shengci[\w.]*))")


@cache
def source_digest(module: str) -> str:
    return hashlib.sha256(b"".join(_source(name) for name in sorted(dependencies(module)))).hexdigest()[:16]


def dependencies(module: str) -> set[str]:
    """The module, and all of the package that it imports at its top level, directly or not."""
    found, waiting = set(), {module}
    while waiting:
        found |= waiting
        waiting = {imported for name in waiting for imported in _imports(name)} - found
    return found


@cache
def _imports(module: str) -> set[str]:
    imported = set()
    for parent, names, whole in _IMPORT.findall(b"\n" + _source(module)):
        imported.add(name := (parent or whole).decode())
        if _path(name).name == "__init__.py":
            members = {f"{name}.{member.decode()}" for member in re.findall(rb"\w+", names)}
            imported |= {member for member in members if _path(member).is_file()}
    return imported


@cache
def _source(module: str) -> bytes:
    return _path(module).read_bytes()


@cache
def _path(module: str) -> Path:
    path = _PACKAGE.joinpath(*module.split(".")[1:])
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
