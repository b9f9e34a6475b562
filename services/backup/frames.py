"""What a backup is made of. docs/storage.md gives the format."""

from typing import Any, Literal

import msgspec

from shengci.lexicon.names import Reading
from shengci.lexicon.terms import Entry
from shengci.services.lexicon_store.stored import Release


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
    uses: dict[str, bytes] = {}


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


Frame = RecordsFrame | ReleaseFrame | DeliveredFrame | NamesFrame | MomentFrame | KeyFrame
