"""What rows say of goods, in columns: the form in which a channel stores its memory of products."""

from collections.abc import Sequence
from enum import IntEnum, IntFlag
from itertools import compress

import msgspec
import numpy as np
import zstandard
from numpy.typing import NDArray

from shengci.miner.products.traces import Traces, earliest, traces_of

PAST = 0
"""The day of a baseline's rows and of a file's undated ones."""


class Column(IntEnum):
    TIME = 0
    """`Row.time`, in whole seconds."""
    DAY = 1
    """As `date.toordinal` gives it, or PAST."""
    AUTHOR = 2
    """From `author_number`."""
    LINE = 3
    """The fingerprint of the row's line in the archive."""
    ITEM = 4
    """The fingerprint of `Row.item`; 0 for none."""
    COUNT = 5
    FLAGS = 6


class Flag(IntFlag):
    FURTHER = 1
    """Its row has named another product, in the sighting before it."""
    DELETED = 2
    BASELINE = 4
    POST = 8
    """Its text is running prose, not the title of a listing."""
    STATED_BRAND = 16
    GUESSED_BRAND = 32
    """No model found the brand: it is only the word that opens the title."""
    UNDATED = 64
    """Its row had no time of its own."""


class Part(IntEnum):
    """Of a line of `Sightings.names`. Each is as it was written, and any may be empty."""

    BRAND = 0
    OTHER_BRAND = 1
    """The name beside the brand's in another script."""
    MODEL = 2
    """With its series."""
    KIND = 3
    CATEGORY = 4


class Sightings(msgspec.Struct, array_like=True, gc=False):
    """One for each product that a row names, in the order of the rows. A row that names none has one with no name."""

    numbers: bytes = b""
    names: str = ""
    """A line for each sighting, with a tab after each Part but the last."""
    lines: str = ""
    """A line for each sighting: its row's text, as the archive has it. It is empty once the text has been dropped."""
    traces: bytes = b""
    """What is remembered of the texts that were dropped."""

    @classmethod
    def merged(cls, lots: Sequence["Sightings"]) -> "Sightings":
        """Of adjacent lots, in order. It gives the same reports as they do."""
        return cls(
            np.concatenate([cls().columns, *(lot.columns for lot in lots)], axis=1).tobytes(),
            "".join([lot.names for lot in lots]),
            "".join([lot.lines for lot in lots]),
            earliest(np.frombuffer(b"".join([lot.traces for lot in lots]), "<u8")).tobytes(),
        )

    @classmethod
    def unpack(cls, packed: bytes) -> "Sightings":
        return _decode(zstandard.decompress(packed))

    def pack(self) -> bytes:
        return zstandard.compress(msgspec.msgpack.encode(self), 1)

    def __len__(self) -> int:
        return len(self.numbers) // (8 * len(Column))

    @property
    def columns(self) -> NDArray[np.int64]:
        return np.frombuffer(self.numbers, "<i8").reshape(len(Column), len(self))

    @property
    def texts(self) -> list[str]:
        return self.lines.split("\n")[:-1]

    @property
    def name_lines(self) -> list[str]:
        return self.names.split("\n")[:-1]

    def has(self, flag: Flag) -> NDArray[np.bool_]:
        return np.asarray(self.columns[Column.FLAGS] & flag != 0)

    def where(self, chosen: NDArray[np.bool_]) -> "Sightings":
        """As if the others had never been read, but for the traces of texts that were dropped earlier."""
        names, lines = ("\n".join([*compress(each, chosen.tolist()), ""]) for each in (self.name_lines, self.texts))
        return Sightings(self.columns[:, chosen].tobytes(), names, lines, self.traces)

    def without_texts(self, chosen: NDArray[np.bool_]) -> "Sightings":
        """The chosen sightings still count, and nothing that their texts held can be news, but none can be quoted."""
        lines = "".join(
            ["\n" if is_chosen else f"{text}\n" for text, is_chosen in zip(self.texts, chosen.tolist(), strict=True)]
        )
        return Sightings(self.numbers, self.names, lines, earliest(self.where(chosen).all_traces()).tobytes())

    def all_traces(self) -> Traces:
        """Of the texts that it has, and of those that it has dropped."""
        of_texts = traces_of(self.lines, self.names, self.columns[Column.DAY], self.has(Flag.POST))
        return np.concatenate([np.frombuffer(self.traces, "<u8"), of_texts])


_decode = msgspec.msgpack.Decoder(Sightings).decode
