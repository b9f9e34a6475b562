"""A file that was sent as a request's body, as a file on disk for the readers."""

import gzip
import io
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import msgspec
from fastapi import Query

from shengci.core.errors import ShengciError
from shengci.services.files.layout import FileLayout
from shengci.services.files.source import PARQUET_MAGIC
from shengci.services.files.workbooks import unpacked_size
from shengci.services.http.wire import MAX_BODY_BYTES, RefusedError, too_large

MAX_UNPACKED_BYTES = 10 * MAX_BODY_BYTES

Encoding = Annotated[str | None, Query(pattern=r"^[\w-]{1,32}$", description="If it is not UTF-8, GBK or UTF-16.")]
ColumnName = Annotated[str | None, Query(max_length=255, description="A column's name or number, or none.")]

_GZIP_MAGIC = b"\x1f\x8b"


class Layouts(msgspec.Struct):
    """One for a file, or one for each sheet of a workbook."""

    layouts: list[FileLayout]


def gunzipped(body: bytes) -> bytes:
    if not body.startswith(_GZIP_MAGIC):
        return body
    try:
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_UNPACKED_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ShengciError(
            f"The gzip data is damaged ({error}): copy the file again.", code="gzip_damaged", values=(error,)
        ) from None
    if len(unpacked) > MAX_UNPACKED_BYTES:
        raise too_large(MAX_UNPACKED_BYTES, "The unpacked file")
    return unpacked


@contextmanager
def uploaded(body: bytes, suffix: str, *, command: str) -> Iterator[Path]:
    """`command` reads what is refused here."""
    if body.startswith(_GZIP_MAGIC):
        raise RefusedError(415, f"The file is gzipped: unpack it, or use `{command}`.", code="packed")
    if body.startswith(PARQUET_MAGIC):
        raise RefusedError(415, f"The file is Parquet: save it as CSV, or use `{command}`.", code="packed")
    if unpacked_size(body) > MAX_UNPACKED_BYTES:
        raise too_large(MAX_UNPACKED_BYTES, "The unpacked file")
    with TemporaryDirectory() as folder:
        path = Path(folder, f"upload.{suffix}")
        path.write_bytes(body)
        try:
            yield path
        except ShengciError as error:
            if type(error) is not ShengciError:
                raise
            message = str(error).replace(str(path), "The file")
            raise ShengciError(message, code=error.code or "file", values=error.values) from None


def layouts_of(read: Callable[[list[FileLayout]], Iterable[object]]) -> Layouts:
    """Reads a whole file, and keeps only how it was read. A doubt about its columns is a question, and no error."""
    layouts: list[FileLayout] = []
    try:
        deque(read(layouts), maxlen=0)
    except ShengciError as error:
        if not (layouts and layouts[-1].columns and (error.code or "").startswith(("field", "state"))):
            raise
        layouts[-1].ask(error)
    return Layouts(layouts)
