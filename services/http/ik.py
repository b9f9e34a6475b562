"""A lexicon as IK's remote dictionary."""

import hashlib
import threading
from collections.abc import Iterable
from typing import NamedTuple

from shengci.lexicon.folding import fold
from shengci.lexicon.formats import dictionary_lines
from shengci.lexicon.terms import Entry


class Head(NamedTuple):
    digest: int
    size: int

    @property
    def etag(self) -> str:
        return f'"{self.digest:032x}"'


_EMPTY = Head(0, 0)


class IkFile:
    """One thread may `update` it while others read. A `kind` of None stands for all the terms.

    The digest is the XOR of each term's own: it depends on content alone, and a change costs the same at any size.
    """

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self._heads: dict[str | None, Head] = {}
        self._lines: dict[str, tuple[bytes, str | None]] = {}
        self._bodies: dict[str | None, tuple[Head, bytes]] = {}
        self._changing, self._joining = threading.Lock(), threading.Lock()
        self.words = 0
        self.update(entries)

    def head(self, kind: str | None = None) -> Head:
        return self._heads.get(kind, _EMPTY)

    def update(self, entries: Iterable[Entry]) -> None:
        with self._changing:
            heads, count = self._heads.copy(), self.words
            for entry in entries:
                key = fold(entry.text)
                if old := self._lines.pop(key, None):
                    _count(heads, *old, -1)
                    count -= old[0].count(b"\n")
                if entry.state == "active" and (words := sorted(dictionary_lines([entry], "ik", []))):
                    self._lines[key] = new = "\n".join([*words, ""]).encode(), entry.type
                    _count(heads, *new, 1)
                    count += len(words)
            self._heads, self.words = heads, count

    def read(self, kind: str | None = None) -> tuple[Head, bytes]:
        if self.head(kind) == _EMPTY:
            return _EMPTY, b""
        with self._joining:
            if kind not in self._bodies or self._bodies[kind][0] != self.head(kind):
                with self._changing:
                    head, lines = self.head(kind), list(self._lines.values())
                self._bodies[kind] = head, b"".join(sorted(each for each, own in lines if kind in (None, own)))
            return self._bodies[kind]


def _count(heads: dict[str | None, Head], lines: bytes, kind: str | None, sign: int) -> None:
    own = int.from_bytes(hashlib.blake2b(lines, digest_size=16).digest())
    for each in {None, kind}:
        digest, size = heads.get(each, _EMPTY)
        heads[each] = Head(digest ^ own, size + sign * len(lines))
