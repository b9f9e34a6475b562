"""The backup file: a header, then frames. docs/storage.md gives the format."""

import gzip
import os
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import NamedTemporaryFile
from types import GenericAlias
from typing import Any, Literal

import msgspec

from shengci.core.errors import ShengciError
from shengci.lexicon.names import Reading
from shengci.lexicon.terms import Entry
from shengci.services.lexicon_store.decisions.aliases import Pair, StoredAlias
from shengci.services.lexicon_store.decisions.kinds import KINDS
from shengci.services.lexicon_store.stored import Release, StoredTerm

FORMAT_VERSION = 3

_MAGIC = b"shengci backup "


class RecordsFrame(msgspec.Struct, tag="records"):
    channel: str
    kind: str
    records: dict[str, Any]


class ReleaseFrame(msgspec.Struct, tag="released"):
    channel: str
    release: Release
    pinned: bool
    contents: dict[str, list[Any]]


class DeliveredFrame(msgspec.Struct, tag="delivered"):
    """What IK gets while no release is pinned."""

    channel: str
    entries: list[Entry]
    paused: bool


class NamesFrame(msgspec.Struct, tag="names"):
    channel: str
    verdicts: dict[str, Reading | None]


class MomentFrame(msgspec.Struct, tag="moment"):
    """Redis's time when the stream was copied."""

    channel: str
    at: float


KeyType = Literal["string", "list", "set", "hash", "zset", "stream"]


class KeyFrame(msgspec.Struct, tag="key"):
    """Part of a key of the stream or the archive, named without the channel's prefix."""

    channel: str
    name: str
    kind: KeyType
    items: list[list[bytes]]
    """Each is the arguments that add one member to it."""


class OlderTermsFrame(msgspec.Struct, tag="terms"):
    channel: str
    terms: dict[str, StoredTerm]


class OlderReleaseFrame(msgspec.Struct, tag="release"):
    channel: str
    release: Release
    pinned: bool
    entries: list[Entry]
    aliases: list[Pair] = []


class OlderAliasesFrame(msgspec.Struct, tag="aliases"):
    channel: str
    aliases: list[StoredAlias]


class OlderArchiveFrame(msgspec.Struct, tag="archive"):
    """In format 2: some chunks, each with its serial number, day and size."""

    channel: str
    chunks: list[tuple[int, int, int, bytes]]
    is_partial: bool = False


OlderFrame = OlderTermsFrame | OlderReleaseFrame | OlderAliasesFrame | OlderArchiveFrame
Frame = RecordsFrame | ReleaseFrame | DeliveredFrame | NamesFrame | MomentFrame | KeyFrame | OlderFrame

_unpack_frame = msgspec.msgpack.Decoder(Frame).decode


def write_frames(path: Path, frames: Iterable[Frame], version: int) -> None:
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


def read_frames(path: Path) -> Iterator[tuple[int, Frame]]:
    """Each with the file's format."""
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
                yield version, _typed(_unpack_frame(file.read(int.from_bytes(size))))
    except (gzip.BadGzipFile, EOFError, KeyError, ValueError, zlib.error, msgspec.DecodeError) as error:
        raise ShengciError(f"{path} is damaged or no backup ({error}): use a file from `shengci backup`.") from None


def _typed(frame: Frame) -> Frame:
    """Records and items get the types of their kind, which also checks them."""
    kinds = {kind.name: kind for kind in KINDS}
    if isinstance(frame, RecordsFrame):
        frame.records = msgspec.convert(frame.records, GenericAlias(dict, (str, kinds[frame.kind].record_type)))
    elif isinstance(frame, ReleaseFrame):
        for name, items in frame.contents.items():
            frame.contents[name] = msgspec.convert(items, GenericAlias(list, kinds[name].item_type))
    return frame
