"""A file that was sent as a request's body, as a file on disk for the readers."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import Query

from shengci.core.errors import ShengciError
from shengci.services.files.source import PARQUET_MAGIC
from shengci.services.files.workbooks import unpacked_size
from shengci.services.http.wire import MAX_BODY_BYTES, RefusedError, too_large

MAX_UNPACKED_BYTES = 10 * MAX_BODY_BYTES

Encoding = Annotated[str | None, Query(pattern=r"^[\w-]{1,32}$", description="If it is not UTF-8, GBK or UTF-16.")]

_GZIP_MAGIC = b"\x1f\x8b"
_MENDING_OPTION = re.compile(r"--(encoding|field|format)\b")


def gunzipped(body: bytes) -> bytes:
    if not body.startswith(_GZIP_MAGIC):
        return body
    try:
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_UNPACKED_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ShengciError(f"The gzip data is damaged ({error}): copy the file again.", code="file") from None
    if len(unpacked) > MAX_UNPACKED_BYTES:
        raise too_large(MAX_UNPACKED_BYTES, "The unpacked file")
    return unpacked


@contextmanager
def uploaded(body: bytes, suffix: str, *, command: str) -> Iterator[Path]:
    """`command` reads what is refused here. A reader's error gets the code of the option that would mend it."""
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
            options = _MENDING_OPTION.findall(str(error))
            code = error.code or (options[-1] if options else "file")
            raise ShengciError(str(error).replace(str(path), "The file"), code=code) from None
