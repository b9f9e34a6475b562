import gzip
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from shengci.lexicon.errors import ShengciError
from shengci.lexicon.formats import parse_dictionary
from shengci.lexicon.terms import Entry
from shengci.services.records import Record, RecordDecoder, UnreadableError

STDIN = Path("-")


class BadRow(msgspec.Struct, gc=False):
    position: str
    reason: str
    payload: bytes


def expand(paths: Iterable[Path]) -> list[Path]:
    files: list[Path] = []
    for path in paths:
        if path != STDIN and not path.exists():
            raise ShengciError(f"{path}: no such file or folder. Check the path.")
        files += sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
    return files


def _lines(path: Path) -> Iterator[bytes]:
    with sys.stdin.buffer if path == STDIN else gzip.open(path) if path.suffix == ".gz" else path.open("rb") as stream:
        for line in stream:
            yield line.rstrip(b"\r\n")


def read_records(path: Path, decoder: RecordDecoder, *, encoding: str | None = None) -> Iterator[Record | BadRow]:
    for number, line in enumerate(_lines(path), 1):
        try:
            if line.strip():
                yield decoder.message(line)
        except UnreadableError as error:
            yield BadRow(f"line {number}", str(error), line)


def read_lines(path: Path, *, encoding: str | None = None) -> Iterator[str]:
    return (line.decode(encoding or "utf-8-sig") for line in _lines(path))


def read_dictionary(path: Path, *, encoding: str | None = None) -> Iterator[Entry]:
    return parse_dictionary(read_lines(path, encoding=encoding))
