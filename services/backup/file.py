"""The backup file: a header, then frames."""

import gzip
import os
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import NamedTemporaryFile
from types import GenericAlias

import msgspec

from shengci.core.errors import ShengciError
from shengci.services.backup.frames import RecordsFrame, ReleaseFrame
from shengci.services.backup.older import AnyFrame
from shengci.services.lexicon_store.decisions.kinds import KINDS

FORMAT_VERSION = 3

_MAGIC = b"shengci backup "

_unpack_frame = msgspec.msgpack.Decoder(AnyFrame).decode


def write_frames(path: Path, frames: Iterable[AnyFrame], version: int) -> None:
    """An earlier file is replaced only by a complete one."""
    with NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as unfinished:
        try:
            with gzip.GzipFile("", "wb", compresslevel=1, fileobj=unfinished) as file:
                file.write(b"%s%d\n" % (_MAGIC, version))
                for packed in map(msgspec.msgpack.encode, frames):
                    file.write(len(packed).to_bytes(4) + packed)
            unfinished.flush()
            os.fsync(unfinished.fileno())
            Path(unfinished.name).replace(path)
        finally:
            Path(unfinished.name).unlink(missing_ok=True)


def read_frames(path: Path) -> Iterator[AnyFrame]:
    try:
        with gzip.open(path) as file:
            header = file.readline(100)
            if not header.startswith(_MAGIC):
                raise ValueError("it has no header")
            if (version := int(header.removeprefix(_MAGIC))) > FORMAT_VERSION:
                raise ShengciError(
                    f"{path} has format {version}, and this release reads up to {FORMAT_VERSION}: upgrade shengci."
                )
            while size := file.read(4):
                yield _typed(_unpack_frame(file.read(int.from_bytes(size))))
    except (gzip.BadGzipFile, EOFError, KeyError, ValueError, zlib.error, msgspec.DecodeError) as error:
        raise ShengciError(f"{path} is damaged or no backup ({error}): use a file from `shengci backup`.") from None


def _typed(frame: AnyFrame) -> AnyFrame:
    """Records and items get the types of their kind, which also checks them."""
    kinds = {kind.name: kind for kind in KINDS}
    if isinstance(frame, RecordsFrame):
        frame.records = msgspec.convert(frame.records, GenericAlias(dict, (str, kinds[frame.kind].record_type)))
    elif isinstance(frame, ReleaseFrame):
        for name, items in frame.contents.items():
            frame.contents[name] = msgspec.convert(items, GenericAlias(list, kinds[name].item_type))
    return frame
