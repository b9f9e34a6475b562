"""Files of records whose shape is fixed, such as corpora."""

import gzip
from pathlib import Path
from typing import TypeVar

import msgspec

from shengci.core.errors import ShengciError

Line = TypeVar("Line")


def read_lines(path: Path, kind: type[Line]) -> list[Line]:
    """A JSON Lines file, gzipped or not."""
    try:
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        return msgspec.json.Decoder(kind).decode_lines(content.decode("utf-8-sig"))
    except OSError as error:
        raise ShengciError(f"Cannot read {path}: {error.strerror or error}. Check the path.") from error
    except (msgspec.DecodeError, UnicodeDecodeError, EOFError) as error:
        raise ShengciError(f"Cannot use {path}: {error}. Give UTF-8 JSON Lines, one object a line.") from error
