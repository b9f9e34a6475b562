"""What rows say of goods, in columns: the form in which a channel stores its memory of products."""

from collections.abc import Iterator, Sequence
from enum import IntEnum, IntFlag
from functools import reduce
from itertools import compress
from typing import Any

import msgspec
import numpy as np
import zstandard
from numpy.typing import NDArray

from shengci.core.hashes import Hashes, Places, best, least, numbered, paired
from shengci.lexicon.folding import code_points
from shengci.miner.products.names import Key, NameField, ParsedNames
from shengci.miner.products.traces import Traces, earliest, traces_of, without_word
from shengci.miner.products.words import LINE_FEED, SPACE, Words

PAST = 0
"""The day of a baseline's rows and of a file's undated ones."""
AT_ONCE = 20_000
"""Finding the traces of so many titles takes about 50 MB."""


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
    """From `item_number`."""
    COUNT = 5
    FLAGS = 6
    VERSION = 7
    """Of its item."""
    TEXTS = 8
    """1, unless the sightings of several texts have been folded into it."""
    FITTED_START = 9
    FITTED_END = 10
    """The stretch of its text that names what the goods are made for."""


class Flag(IntFlag):
    FURTHER = 1
    """It is not the first of its row, so it counts only in a post."""
    DELETED = 2
    BASELINE = 4
    NAMED = 8
    """It counts in a post too: its model follows its brand, or has none."""
    STATED_BRAND = 16
    GUESSED_BRAND = 32
    """No model found the brand: it is only the word that opens the title."""
    UNDATED = 64
    """Its row had no time of its own."""
    OPENS = 128
    """Its brand, or else its model, stands at the start of the title."""
    BRAND_APART = 256
    """A blank or a mark follows its brand."""
    SIDE_BY_SIDE = 512
    """Its two brands were written together."""
    KIND_APART = 1024
    """Its kind ends a phrase."""
    KINDS_DIFFER = 2048
    """Its title names another kind of goods too."""
    TRADE = 4096
    """Its text has a word of trade, such as 售价."""
    PROSE = 8192
    """Its text has a word that titles lack, such as 我, or came by a channel for posts."""
    MODEL_APART = 16384
    """Its model ends a phrase."""
    FAMILIAR = 32768
    """Its brand was one in the tagger's training."""
    KIND_OPENS = 1 << 16
    """No Chinese stands right before its kind."""
    MODEL_GOES_ON = 1 << 17
    """What follows its model may be a part of it."""
    MODEL_NAMES_GOODS = 1 << 18
    """Its model ends with a kind that was in the tagger's training, as 桂花奶茶 does."""
    NUMBER_FOLLOWS = 1 << 19
    """Its model is a number, or a variant such as Pro, right after its second brand. That may be the name of a line."""
    WAS_TITLE = 1 << 20
    """Its name has been forgotten, but its text read as a title."""


_FLAGS_OF_ROW = Flag.FURTHER | Flag.DELETED | Flag.UNDATED
_NO_NAME = "\t" * (len(NameField) - 1)


class Sightings(msgspec.Struct, array_like=True, gc=False):
    """One for each product that a row names, in the order of the rows. A row that names none has one with no name."""

    numbers: bytes = b""
    names: str = ""
    """A line for each sighting, with a tab after each `names.NameField` but the last."""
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

    def in_lots_of(self, size: int) -> Iterator["Sightings"]:
        """With no traces."""
        if 0 < len(self) <= size:
            yield Sightings(self.numbers, self.names, self.lines)
            return
        names, texts = self.name_lines, self.texts
        for start in range(0, len(self), size):
            some = slice(start, start + size)
            lines = ["\n".join([*each[some], ""]) for each in (names, texts)]
            yield Sightings(self.columns[:, some].tobytes(), lines[0], lines[1])

    def without_texts(self, chosen: NDArray[np.bool_]) -> "Sightings":
        """The chosen sightings still count, and nothing that their texts held can be news, but none can be quoted."""
        dropped, texts = self.where(chosen), zip(self.texts, chosen.tolist(), strict=True)
        lines = "".join(["\n" if is_chosen else f"{text}\n" for text, is_chosen in texts])
        traces = [earliest(some.text_traces(ParsedNames.of(some.names).keys)) for some in dropped.in_lots_of(AT_ONCE)]
        traces.append(np.frombuffer(self.traces, "<u8"))
        return Sightings(self.numbers, self.names, lines, earliest(np.concatenate(traces)).tobytes())

    def without_traces_of(self, word: str) -> "Sightings":
        traces = without_word(np.frombuffer(self.traces, "<u8"), Words.of(code_points(f"{word}\n")))
        return Sightings(self.numbers, self.names, self.lines, traces.tobytes())

    def compacted(self, before_day: int) -> "Sightings":
        """Sightings that have no text are folded into one for each name and day, or each name before `before_day`.

        An item keeps its last version, and the first of each name that it has had.
        """
        columns = self.columns.copy()
        is_dropped = np.array([not text for text in self.texts], np.bool_)
        bare = np.flatnonzero(is_dropped)
        times, days, items, flags = columns[[Column.TIME, Column.DAY, Column.ITEM, Column.FLAGS]][:, bare]
        groups = paired(np.where(items, items, np.maximum(days, before_day - 1)).view(np.uint64), flags.view(np.uint64))
        groups = paired(groups, self._name_hashes()[0][bare])
        numbers, firsts = numbered(groups)
        kept = bare[best(numbers, -np.where(days == PAST, 0, times), len(firsts))]
        is_dropped[kept] = False
        distinct, is_folded = numbered(paired(groups, self.identities[bare]))[1], items[firsts] == 0
        for column, some in (Column.TEXTS, distinct), (Column.COUNT, slice(None)):
            columns[column, kept[is_folded]] = np.bincount(numbers[some], columns[column, bare[some]])[is_folded]
        listed = np.flatnonzero(columns[Column.ITEM] * ~self.has(Flag.FURTHER))
        is_dropped[listed[last_versions(*columns[[Column.ITEM, Column.VERSION, Column.TIME]][:, listed])]] = False
        return Sightings(columns.tobytes(), self.names, self.lines, self.traces).where(~is_dropped)

    def with_most_names(self, most: int) -> tuple["Sightings", int]:
        """Also how many names are forgotten. Those seen last, which may be news, take turns with the commonest.

        A catalogue's are all kept. The sightings stay with no name, so that each day has as many texts as before.
        """
        (hashes, has_kind), columns = self._name_hashes(), self.columns
        some = np.flatnonzero((hashes != 0) & (columns[Column.ITEM] == 0) & ~self.has(Flag.BASELINE))
        numbers, firsts = numbered(hashes[some])
        if len(firsts) <= most:
            return self, 0
        texts = np.bincount(numbers, columns[Column.TEXTS, some])
        ages = least(numbers, -columns[Column.DAY, some], len(firsts))
        ties = hashes[some[firsts]]
        by_age, by_texts = (np.argsort(np.lexsort(keys)) for keys in ((ties, -texts, ages), (ties, ages, -texts)))
        going = some[np.isin(numbers, np.argsort(np.minimum(2 * by_age, 2 * by_texts + 1))[most:])]
        flags, names, columns = columns[Column.FLAGS, going], self.name_lines, columns.copy()
        columns[Column.FLAGS, going] = flags & _FLAGS_OF_ROW | are_titles(flags, has_kind[going]) * Flag.WAS_TITLE
        for place in going.tolist():
            names[place] = _NO_NAME
        return Sightings(columns.tobytes(), "\n".join([*names, ""]), self.lines, self.traces), len(firsts) - most

    def _name_hashes(self) -> tuple[Hashes, NDArray[np.bool_]]:
        """The same for the spellings of one name, and 0 for no name; and whether each has a kind."""
        hashes, has_kind = [np.zeros(0, np.uint64)], [np.zeros(0, np.bool_)]
        for some in self.in_lots_of(AT_ONCE):
            keys = ParsedNames.of(some.names).keys
            hashes.append(reduce(paired, keys[: len(NameField)]))
            has_kind.append(keys[Key.KIND] != 0)
        return np.concatenate(hashes), np.concatenate(has_kind)

    @property
    def identities(self) -> Hashes:
        """The same for the rows of one item, or else for one author's copies of a text."""
        line, author, item = self.columns[[Column.LINE, Column.AUTHOR, Column.ITEM]].view(np.uint64)
        return np.where(item, item, paired(line, author >> np.uint64(32)))

    def text_traces(self, keys: Hashes) -> Traces:
        """Of the texts that it still has. It takes the keys of its names.

        What the goods are made for leaves none, or a case that is listed first would keep its phone out of the news.
        """
        codes = code_points(self.lines).copy()
        bounds = np.append(0, np.flatnonzero(codes == LINE_FEED) + 1)
        starts, ends = self.columns[[Column.FITTED_START, Column.FITTED_END]] + bounds[:-1]
        for number in np.flatnonzero((starts < ends) & (ends < bounds[1:])).tolist():
            codes[starts[number] : ends[number]] = SPACE
        of_goods = (keys[Key.BRAND] | keys[Key.KIND]) != 0
        return traces_of(Words.of(codes), keys[Key.BRAND], self.columns[Column.DAY], of_goods)


def are_titles(flags: NDArray[Any], has_kind: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Whether the texts of some sightings read as titles of goods, and not as posts."""
    is_name = flags & int(Flag.OPENS | Flag.MODEL_APART | Flag.GUESSED_BRAND) == Flag.OPENS | Flag.MODEL_APART
    is_certain = flags & int(Flag.STATED_BRAND | Flag.WAS_TITLE) != 0
    return np.asarray((has_kind | is_name) & (flags & int(Flag.PROSE) == 0) | is_certain)


def last_versions(items: NDArray[Any], versions: NDArray[Any], times: NDArray[np.int64]) -> Places:
    """Where each item's current row is: that of the highest version, and of equals the latest."""
    numbers, firsts = numbered(items.view(np.uint64))
    return len(items) - 1 - best(numbers[::-1], (versions * 2.0**32 + times)[::-1], len(firsts))


_decode = msgspec.msgpack.Decoder(Sightings).decode
